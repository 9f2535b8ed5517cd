//! One worker's search: launches the app again and again, and chooses each step.
//!
//! No choice depends on a clock or on another worker, so a seed gives the same steps.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fastrand::Rng;
use frameaudit_analyzers::checks::stale_cells;
use frameaudit_analyzers::recording::{Settled, file};
use frameaudit_analyzers::{Rule, Size};

use super::Exploration;
use super::actions::{ActionId, ActionTable, Effect};
use super::faults::{self, Candidate, Evidence};
use super::graph::{Route, StateGraph, StateId};
use super::launch::{Launch, Outcome};
use super::signature::SignatureModel;
use super::step::GeneratedStep;
use crate::session::RunConfig;

/// A launch ends at either limit, which bounds its recording and the steps to shrink. The first
/// launches are shorter, so that the common faults get short histories.
const LAUNCH_STEP_LIMITS: [usize; 4] = [150, 300, 600, 1200];
const MAX_LAUNCH_OUTPUT: u64 = 32 << 20;
/// The graph starts anew past this, at about 10 MB.
const MAX_STATE_COUNT: usize = 4096;
/// After this many launches in a row that take no step, the next will take none either.
const MAX_FAILED_LAUNCH_COUNT: u32 = 3;
/// One trial in this many is followed by a resize, a suspension, or repeats of its action.
const RESIZE_PERIOD: u32 = 20;
const SUSPEND_PERIOD: u32 = 200;
const REPEAT_PERIOD: u32 = 40;
/// Enough to reach the end of a list that fills the screen.
const MAX_REPEAT_COUNT: usize = 40;
/// One trial in this many is made in the current state, whatever its score.
const RANDOM_WALK_PERIOD: u32 = 8;
/// A probe is four resizes, so after the first few there is one for each this many steps.
const INITIAL_PROBE_COUNT: u64 = 4;
const STEPS_PER_PROBE: u64 = 40;
/// An app that has ignored this many probes in a row does not repaint on a resize.
const MAX_IGNORED_PROBE_COUNT: u32 = 2;
/// Spinners and progress bars draw several frames in this time.
const ANIMATION_SAMPLE_TIME: Duration = Duration::from_millis(300);
/// Animations are sampled on new screens, with twice the interval after each sample.
const INITIAL_ANIMATION_INTERVAL: u64 = 16;

/// A worker adds another if most of its first this many steps have waited.
const SCALING_STEP_COUNT: u64 = 8;
/// What ends a pager, a "press Enter" prompt, a shell, nano and vi, in the order of trying.
const CHILD_EXIT_KEYS: [&str; 6] = ["q", "enter", "ctrl+d", "ctrl+x", "esc : q ! enter", "ctrl+c"];

pub struct Limits {
    pub max_step_count: u64,
    pub deadline: Option<Instant>,
}

pub struct Search<'a, 'b> {
    exploration: &'b Exploration<'a>,
    config: &'a RunConfig,
    limits: Limits,
    /// Holds the current launch, under the name by which the probes of a run are found.
    directory: PathBuf,
    rng: Rng,
    actions: ActionTable,
    graph: StateGraph,
    signatures: SignatureModel,
    /// The route that the next launch starts with.
    pending_route: Option<Route>,
    /// For the current launch, the length of its history and its state after each action.
    trace: Vec<(usize, StateId)>,
    step_count: u64,
    /// The steps that ended by a timeout, and not because the app was at rest.
    waiting_step_count: u64,
    probe_count: u64,
    ignored_probe_count: u32,
    next_animation_sample: u64,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(
        exploration: &'b Exploration<'a>,
        config: &'a RunConfig,
        rng: Rng,
        limits: Limits,
    ) -> Self {
        Self {
            exploration,
            config,
            limits,
            directory: exploration.create_scratch_path(),
            rng,
            actions: ActionTable::new(
                &exploration.plan.included_keys,
                &exploration.plan.excluded_keys,
            ),
            graph: StateGraph::default(),
            signatures: SignatureModel::default(),
            pending_route: None,
            trace: Vec::new(),
            step_count: 0,
            waiting_step_count: 0,
            probe_count: 0,
            ignored_probe_count: 0,
            next_animation_sample: 0,
        }
    }

    /// Fails if the app takes no step at all.
    pub fn run(&mut self) -> Result<()> {
        let mut failed_count = 0;
        for index in 0.. {
            let step_count = self.step_count;
            let result =
                self.run_launch(LAUNCH_STEP_LIMITS[(LAUNCH_STEP_LIMITS.len() - 1).min(index)]);
            super::remove_directory(&self.directory)?;
            let reason = result?;
            failed_count = if self.step_count > step_count { 0 } else { failed_count + 1 };
            if let Some(reason) =
                reason.filter(|_| self.step_count == 0 || failed_count >= MAX_FAILED_LAUNCH_COUNT)
            {
                bail!("{reason}");
            }
            if self.is_over() {
                break;
            }
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.step_count >= self.limits.max_step_count
            || self.limits.deadline.is_some_and(|deadline| Instant::now() >= deadline)
            || self.config.cancel.is_cancelled()
    }

    /// Returns why the app was not ready for a first step, if it was not.
    fn run_launch(&mut self, step_limit: usize) -> Result<Option<String>> {
        if self.graph.get_state_count() > MAX_STATE_COUNT {
            (self.graph, self.pending_route) = Default::default();
            self.actions.retain_common();
        }
        self.trace.clear();
        let config = self.config;
        let mut launch = Launch::start(config.again(self.directory.join(file::PROBE)))?;
        self.exploration.counters.launch_count.fetch_add(1, Ordering::Relaxed);
        let (probe_count, mut reason) = (self.probe_count, None);
        let result = launch.run_prefix().and_then(|()| {
            if launch.is_running() {
                return self.drive(&mut launch, step_limit);
            }
            reason = launch
                .session
                .recorder
                .ending()
                .map(|status| format!("the app {status} before any generated step"));
            reason = reason.take().or(launch.failure.clone());
            Ok(())
        });
        if !config.cancel.is_cancelled() {
            result?;
        }
        self.record_faults(&launch.finish(|_| Ok(()))?, self.probe_count > probe_count)?;
        Ok(reason)
    }

    fn drive(&mut self, launch: &mut Launch, step_limit: usize) -> Result<()> {
        let initial = self.identify_state(launch)?;
        self.graph.mark_initial(initial);
        let mut route = self.pending_route.take();
        while self.can_continue(launch) && launch.history.len() < step_limit {
            let current = self.get_current_state();
            if route.is_none() && self.rng.u32(..RANDOM_WALK_PERIOD) > 0 {
                route = Some(self.graph.choose_route(current, &mut self.rng));
                if !launch.history.is_empty()
                    && route.as_ref().is_some_and(|route| route.needs_launch)
                {
                    self.pending_route = route;
                    break;
                }
            }
            if let Some(Route { target, actions, .. }) = route.take() {
                actions
                    .into_iter()
                    .try_for_each(|action| self.perform_action(launch, action).map(drop))?;
                if self.get_current_state() != target {
                    self.graph.mark_unreached(target);
                }
            }
            self.run_trial(launch)?;
            self.exploration.report_progress(Some(&launch.session));
        }
        Ok(())
    }

    fn can_continue(&self, launch: &Launch) -> bool {
        launch.is_running() && launch.session.recorder.output < MAX_LAUNCH_OUTPUT && !self.is_over()
    }

    fn get_current_state(&self) -> StateId {
        self.trace.last().expect("a launch starts with a state").1
    }

    /// Tries one action in the current state, and sometimes a disturbance after it.
    fn run_trial(&mut self, launch: &mut Launch) -> Result<()> {
        let action = self.choose_action()?;
        if self.perform_action(launch, action)? == Effect::Changed {
            self.probe_if_due(launch)?;
            if self.rng.u32(..REPEAT_PERIOD) == 0 {
                for _ in 0..self.rng.usize(..MAX_REPEAT_COUNT) {
                    if self.perform_action(launch, action)? != Effect::Changed {
                        break;
                    }
                }
            }
        }
        let suspend = GeneratedStep::Key("ctrl+z".into());
        if self.rng.u32(..RESIZE_PERIOD) == 0 {
            self.try_other_size(launch)?;
        } else if self.rng.u32(..SUSPEND_PERIOD) == 0
            && !suspend.sends_any(&self.exploration.plan.excluded_keys)
        {
            self.apply_steps(launch, &[suspend, GeneratedStep::Resume])?;
        } else {
            return Ok(());
        }
        if launch.is_running() {
            self.identify_state(launch)?;
        }
        Ok(())
    }

    fn choose_action(&mut self) -> Result<ActionId> {
        match self.graph.choose_action(self.get_current_state(), &self.actions, &mut self.rng) {
            Some(action) => Ok(action),
            None => bail!("--exclude-keys leaves no action"),
        }
    }

    /// Resizes, does a few actions, and resizes back. The screens in between are not states, since a
    /// small terminal shows many states alike.
    fn try_other_size(&mut self, launch: &mut Launch) -> Result<()> {
        let original = launch.session.recorder.terminal().size();
        let mut choose_side = |side: u16| match self.rng.u8(..8) {
            0 | 1 => 1,
            2 | 3 => self.rng.u16(2..=8),
            4 | 5 => self.rng.u16(1..=side),
            6 => side,
            _ => self.rng.u16(side..=side * 2),
        };
        let size = Size::new(choose_side(original.cols), choose_side(original.rows));
        let Ok(size) = size.for_terminal() else { return Ok(()) };
        let mut steps = vec![GeneratedStep::Resize(size)];
        for _ in 0..self.rng.usize(..5) {
            let action =
                self.graph.sample_action(self.get_current_state(), &self.actions, &mut self.rng);
            steps.extend(
                action.into_iter().flat_map(|action| self.actions.get_steps(action).to_vec()),
            );
        }
        steps.push(GeneratedStep::Resize(original));
        self.apply_steps(launch, &steps)
    }

    fn perform_action(&mut self, launch: &mut Launch, action: ActionId) -> Result<Effect> {
        if !self.can_continue(launch) {
            return Ok(Effect::Exited);
        }
        let from = self.get_current_state();
        let steps = self.actions.get_steps(action).to_vec();
        self.apply_steps(launch, &steps)?;
        let to = launch.is_running().then(|| self.identify_state(launch)).transpose()?;
        let effect =
            to.map_or(Effect::Exited, |to| if to == from { Effect::None } else { Effect::Changed });
        self.graph.add_transition(from, action, to);
        self.actions.record_effect(action, effect);
        Ok(effect)
    }

    /// Applies `steps`, and leaves any editor, pager or shell that they start: its faults are not the app's.
    fn apply_steps(&mut self, launch: &mut Launch, steps: &[GeneratedStep]) -> Result<()> {
        self.send_steps(launch, steps)?;
        let mut attempts = CHILD_EXIT_KEYS.iter();
        while self.can_continue(launch) && launch.is_handed_over()? {
            let Some(names) = attempts.next() else {
                launch.failure = Some("a child of the app keeps the terminal".into());
                break;
            };
            let keys = Vec::from_iter(names.split(' ').map(|name| GeneratedStep::Key(name.into())));
            if !keys.iter().any(|key| key.sends_any(&self.exploration.plan.excluded_keys)) {
                self.send_steps(launch, &keys)?;
            }
        }
        Ok(())
    }

    /// Skips those of `steps` that do not fit the terminal's state.
    fn send_steps(&mut self, launch: &mut Launch, steps: &[GeneratedStep]) -> Result<()> {
        for step in steps {
            if !self.can_continue(launch) || !launch.accepts(step) {
                continue;
            }
            self.step_count += 1;
            self.exploration.counters.step_count.fetch_add(1, Ordering::Relaxed);
            launch.apply(step, None)?;
            self.waiting_step_count +=
                u64::from(matches!(launch.settled, Some(Settled::Animating | Settled::Quiet)));
            if self.step_count == SCALING_STEP_COUNT
                && self.waiting_step_count > SCALING_STEP_COUNT / 2
            {
                self.exploration.gate.add_worker();
            }
            // The app may have stopped itself. If not, it hangs, and each further step would time out.
            if launch.settled == Some(Settled::Unread) && launch.is_running() {
                if !launch.session.recorder.checks.verdict().has(Rule::AppUnresponsive) {
                    launch.apply(&GeneratedStep::Resume, None)?;
                }
                if launch.settled == Some(Settled::Unread) {
                    launch.failure = Some("the app does not read its input".into());
                }
            }
        }
        Ok(())
    }

    /// Appends the state of the current screen to the trace.
    fn identify_state(&mut self, launch: &mut Launch) -> Result<StateId> {
        let mut screen = launch.session.screen();
        let mut signature = self.signatures.compute_signature(&screen);
        if self.graph.find_state(&signature).is_none()
            && launch.settled != Some(Settled::Rest)
            && self.step_count >= self.next_animation_sample
        {
            self.next_animation_sample = self.step_count * 2 + INITIAL_ANIMATION_INTERVAL;
            let end = Instant::now() + ANIMATION_SAMPLE_TIME;
            while Instant::now() < end && launch.is_running() {
                launch.session.poll_events(end)?;
                let frame = launch.session.recorder.terminal().screen().clone();
                self.signatures
                    .learn_animation(&std::mem::replace(&mut screen, frame.clone()), &frame);
            }
            signature = self.signatures.compute_signature(&screen);
        }
        let id = self.graph.find_state(&signature).unwrap_or_else(|| {
            self.exploration.counters.add_screen(signature.hash);
            let modes = launch.session.recorder.terminal().modes();
            self.graph
                .add_state(&signature, self.actions.list_for_screen(&screen, modes, &mut self.rng))
        });
        self.trace.push((launch.history.len(), id));
        Ok(id)
    }

    fn probe_if_due(&mut self, launch: &mut Launch) -> Result<()> {
        let is_due = self.probe_count < INITIAL_PROBE_COUNT + self.step_count / STEPS_PER_PROBE
            && self.ignored_probe_count < MAX_IGNORED_PROBE_COUNT
            && self.config.options.policy.is_reported(Rule::StaleCells);
        if is_due && self.can_continue(launch) && self.graph.mark_probed(self.get_current_state()) {
            self.probe_count += 1;
            self.ignored_probe_count =
                if launch.probe()? { 0 } else { self.ignored_probe_count + 1 };
            if launch.is_running() {
                self.identify_state(launch)?;
            }
        }
        Ok(())
    }

    fn record_faults(&self, outcome: &Outcome, has_probes: bool) -> Result<()> {
        let suspects =
            if has_probes { stale_cells::find_suspects(&self.directory)? } else { Vec::new() };
        let mut table = self.exploration.faults.lock().unwrap();
        for suspect in suspects {
            let candidate =
                self.create_candidate(outcome, outcome.count_steps_until(suspect.step()));
            table.add(Rule::StaleCells.into(), candidate);
        }
        for finding in &outcome.audit.verdict.findings {
            let candidate = self.create_candidate(outcome, outcome.count_steps_before(finding));
            let steps = candidate.steps.clone();
            let fault = table.add(finding.get_fault_fingerprint(), candidate);
            if let Some(fault) = fault.filter(|fault| fault.evidence.is_none()) {
                let directory = self.exploration.create_scratch_path();
                faults::copy_run(&self.directory.join(file::PROBE), &directory)?;
                let (finding, audit) = (finding.clone(), outcome.audit.clone());
                fault.evidence =
                    Some(Evidence { config: self.config, directory, steps, finding, audit });
            }
        }
        outcome.requested_exit.iter().for_each(|exit| table.add_requested_exit(exit.clone()));
        Ok(())
    }

    /// The candidate of the first `step_count` steps of the launch.
    fn create_candidate(&self, outcome: &Outcome, step_count: usize) -> Candidate<'a> {
        let steps: Vec<GeneratedStep> =
            outcome.history[..step_count].iter().map(|(_, step)| step.clone()).collect();
        let trace = &self.trace[..self.trace.partition_point(|(length, _)| *length < step_count)];
        let last_visits: HashMap<StateId, usize> =
            trace.iter().enumerate().map(|(index, visit)| (visit.1, index)).collect();
        let (mut shortcut, mut index) = (Vec::new(), 0);
        while let Some((_, state)) = trace.get(index) {
            index = last_visits[state] + 1;
            shortcut.extend_from_slice(
                &steps[trace[index - 1].0..trace.get(index).map_or(step_count, |visit| visit.0)],
            );
        }
        Candidate { config: self.config, steps, shortcut }
    }
}
