//! One launch of the app, driven by generated steps. The search and all replays use it.

use std::time::Duration;

use anyhow::Result;
use frameaudit_analyzers::audit::{self, Audit};
use frameaudit_analyzers::recording::{ExitStatus, Settled};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::terminal::Mode;
use frameaudit_analyzers::{Finding, Rule, Size};

use super::step::GeneratedStep;
use crate::runner::run;
use crate::scenario::input::Key;
use crate::scenario::{Input, Step};
use crate::session::{Recorded, RunConfig, Session};
use crate::target::SessionError;

/// Keys that abort, after which an app may say so and exit with any code.
const ABORT_KEYS: [&str; 4] = ["ctrl+c", "ctrl+d", "ctrl+g", "esc"];
/// Keys that quit or confirm, and the codes with which pickers, dialogs and editors then mean "cancelled".
const QUIT_KEYS: [&str; 5] = ["q", "Q", "ctrl+q", "f10", "enter"];
const CANCEL_CODES: [i32; 3] = [1, 130, 255];

pub struct Launch {
    pub session: Session,
    /// Each generated step with its number in the recording. A probe's resizes have that of the step before.
    pub history: Vec<(u32, GeneratedStep)>,
    /// Why the app takes no further step, other than its exit.
    pub failure: Option<String>,
    pub settled: Option<Settled>,
    /// From before the last step: the last screen of the initial size, and the cells written.
    previous: Option<(Screen, u64)>,
}

/// A launch that is over.
pub struct Outcome {
    /// It has only the findings that exploration reports.
    pub audit: Audit,
    pub history: Vec<(u32, GeneratedStep)>,
    /// Describes a failing exit status that the last step asked for.
    pub requested_exit: Option<String>,
}

impl Outcome {
    /// How many steps of `history` had been done by the end of step `number`, without its probe.
    pub fn count_steps_until(&self, number: u32) -> usize {
        let earlier = self.history.partition_point(|(own, _)| *own < number);
        earlier + usize::from(self.history.get(earlier).is_some_and(|(own, _)| *own == number))
    }

    /// How many steps of `history` led to `finding`.
    pub fn count_steps_before(&self, finding: &Finding) -> usize {
        match (finding.at.step, finding.at.frame) {
            (None, None) => self.history.len(),
            (number, _) => self.history.partition_point(|(own, _)| *own <= number.unwrap_or(0)),
        }
    }
}

impl Launch {
    pub fn start(config: RunConfig) -> Result<Self> {
        let session = Session::start(config)?;
        Ok(Self { session, history: Vec::new(), failure: None, settled: None, previous: None })
    }

    /// Does the scenario's own steps, and waits until the app takes keys.
    pub fn run_prefix(&mut self) -> Result<()> {
        for step in self.session.config.steps.clone() {
            if self.failure.is_none() {
                self.apply_step(&step)?;
            }
        }
        if self.is_running() {
            let input = Input::Keys { keys: vec![Key::typing('a')], hold: None };
            match self.session.prepare(Some(&input), self.session.config.options.get_timeout()) {
                Err(SessionError::StepFailed(reason)) => self.failure = Some(reason),
                settled => self.settled = settled?,
            }
            // The first sample tells a launcher's child, which is the app, from later children.
            self.session.target.is_handed_over(&mut self.session.recorder)?;
        }
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.failure.is_none() && self.session.recorder.ending().is_none()
    }

    /// Whether a full-screen app has left the terminal to a child.
    pub fn is_handed_over(&mut self) -> Result<bool> {
        let Session { target, recorder, .. } = &mut self.session;
        Ok(recorder.terminal().has_left_full_screen() && target.is_handed_over(recorder)?)
    }

    /// Whether `step` fits the terminal's size and modes.
    pub fn accepts(&mut self, step: &GeneratedStep) -> bool {
        let terminal = self.session.recorder.terminal();
        let tracking = terminal.modes().mouse_tracking();
        match step {
            GeneratedStep::Click(at) => tracking.is_some() && terminal.size().contains(*at),
            GeneratedStep::Scroll { .. } => tracking.is_some_and(|mode| mode != Mode::MouseX10),
            // Outside a text field, an unbracketed paste is a burst of commands that no check can tell apart.
            GeneratedStep::Paste(_) => {
                terminal.modes().has(Mode::BracketedPaste)
                    || terminal.modes().has(Mode::CursorVisible)
            }
            GeneratedStep::Focus { .. } => terminal.modes().has(Mode::FocusEvents),
            _ => true,
        }
    }

    pub fn apply(&mut self, generated: &GeneratedStep, timeout: Option<Duration>) -> Result<()> {
        let (mut screen, cell_count) =
            (self.session.screen(), self.session.recorder.cells_written());
        if screen.size() != self.session.config.launch.size
            && let Some((earlier, _)) = self.previous.take()
        {
            screen = earlier;
        }
        self.previous = Some((screen, cell_count));
        self.history.push((self.session.recorder.now().step + 1, generated.clone()));
        self.apply_step(&Step { timeout, ..generated.to_step() })
    }

    fn apply_step(&mut self, step: &Step) -> Result<()> {
        self.session.observe_animation(step)?;
        let outcome = self.session.apply(step)?;
        (self.settled, self.failure) =
            (outcome.settled, outcome.finding.map(|finding| finding.message));
        Ok(())
    }

    /// Probes for stale cells, and returns whether the app repainted.
    pub fn probe(&mut self) -> Result<bool> {
        let (size, before) =
            (self.session.recorder.terminal().size(), self.session.recorder.now().clone());
        let sizes = [Size::new(size.cols + 1, size.rows), size].repeat(2);
        let timeout = self.session.config.options.get_timeout();
        run::probe(&mut self.session, timeout)?;
        self.history
            .extend(sizes.into_iter().map(|size| (before.step, GeneratedStep::Resize(size))));
        Ok(self.session.recorder.now().frames > before.frames)
    }

    /// Ends the app. `after` may add evidence to the run directory before it is audited. After a
    /// cancellation, the outcome is that of the recording so far.
    pub fn finish(mut self, after: impl FnOnce(&Recorded) -> Result<()>) -> Result<Outcome> {
        let RunConfig { directory, cancel, options, steps, .. } = self.session.config.clone();
        let request = self.get_exit_request();
        let audit = self.session.finish().map_err(Into::into).and_then(|recorded| {
            after(&recorded)?;
            recorded.audit()
        });
        let mut audit = if cancel.is_cancelled() { audit::recording(&directory)? } else { audit? };
        let findings = &mut audit.verdict.findings;
        let crash = findings.iter().find(|finding| finding.rule == Rule::AppCrashed).cloned();
        let is_requested = crash.as_ref().is_some_and(|crash| match request {
            ExitRequest::Signal => true,
            ExitRequest::Key => !crash.get_fault_fingerprint().has_origin(),
            ExitRequest::None => false,
        });
        findings.retain(|finding| {
            let is_at_crash = crash.as_ref().is_some_and(|crash| finding.at.step >= crash.at.step);
            options.policy.is_reported(finding.rule)
                && match finding.rule {
                    Rule::AppCrashed => !is_requested,
                    // A generated step fails if the app has exited or has left the state that it fitted.
                    Rule::StepFailed => !is_at_crash && finding.at.step <= Some(steps.len() as u32),
                    Rule::RunIncomplete | Rule::FrameLost if cancel.is_cancelled() => false,
                    // A route that the steps did not visit says nothing about the app.
                    Rule::RouteNotRendered if !options.expect_route.is_empty() => false,
                    // The rest is a consequence of the crash, such as a terminal that is not restored.
                    _ => !is_at_crash,
                }
        });
        let requested_exit =
            crash.filter(|_| is_requested).zip(self.history.last()).map(|(crash, (_, last))| {
                format!(
                    "{} after `{}`",
                    crash.message.split(',').next().unwrap_or_default(),
                    last.to_step()
                )
            });
        Ok(Outcome { audit, history: self.history, requested_exit })
    }

    /// Whether the last step asked for the app's exit, whatever its status.
    fn get_exit_request(&mut self) -> ExitRequest {
        let recorder = &mut self.session.recorder;
        let (Some(status), Some((screen, cell_count)), Some((_, last))) =
            (recorder.ending().cloned(), &self.previous, self.history.last())
        else {
            return ExitRequest::None;
        };
        match status {
            // A process manager can send itself a signal from its menu.
            ExitStatus::Signal { .. } if screen.text().matches("SIG").count() > 2 => {
                ExitRequest::Signal
            }
            ExitStatus::Code { code } => {
                let is_restored = !recorder.terminal().modes().has(Mode::AlternateScreen)
                    && recorder.now().tty.is_some_and(|tty| tty.canonical);
                let is_cancel = last
                    .sends_any(&QUIT_KEYS.map(|name| name.parse().expect("the name is valid")))
                    && CANCEL_CODES.contains(&code)
                    && recorder.cells_written() == *cell_count;
                let is_requested = is_restored && (is_cancel || last.is_key(&ABORT_KEYS));
                if is_requested { ExitRequest::Key } else { ExitRequest::None }
            }
            ExitStatus::Signal { .. } => ExitRequest::None,
        }
    }
}

#[derive(Clone, Copy)]
enum ExitRequest {
    None,
    /// Unless the app printed an error.
    Key,
    Signal,
}
