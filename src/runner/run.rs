//! One run of a scenario from start to end, and its probes for stale cells.

use std::fs;

use std::time::Duration;

use anyhow::Result;
use frameaudit_analyzers::checks::stale_cells::{self, Suspect};
use frameaudit_analyzers::recording::{Note, Verb};
use frameaudit_analyzers::{Rule, Size};

use crate::runner::concurrency::map_concurrently;
use crate::scenario::{Input, Step};
use crate::session::config::RunConfig;
use crate::session::{Recorded, Session};

/// Long enough for a message to time out or a slow poller to redraw, which would clear the cells.
const CONFIRMATION_IDLE_TIME: Duration = Duration::from_millis(2500);
/// A confirmation run mostly sleeps, so this many overlap even on one processor.
pub const CONFIRMATION_CONCURRENCY: usize = 6;

/// Does the run's steps until one fails. `after` is called at the launch, with no step, and after
/// each step that the run goes on from.
pub fn once(
    config: &RunConfig,
    mut after: impl FnMut(&mut Session, Option<&Step>) -> Result<()>,
) -> Result<Recorded> {
    let mut session = Session::start(config.clone())?;
    after(&mut session, None)?;
    if config.steps.is_empty() {
        session.idle(config.options.get_timeout())?;
    }
    for step in &config.steps {
        session.observe_animation(step)?;
        // A snapshot that differs does not change what the later steps will find.
        if session.apply(step)?.finding.is_some_and(|finding| finding.rule == Rule::StepFailed) {
            break;
        }
        after(&mut session, Some(step))?;
    }
    Ok(session.finish()?)
}

/// The first `step_count` steps of `config`, to be run in its subdirectory `name`.
fn build_probe_config(config: &RunConfig, name: &str, step_count: usize) -> RunConfig {
    let mut probe_config = config.again(config.directory.join(name));
    // A log that the user named would otherwise gain the probes' records.
    (probe_config.launch.audit_log, probe_config.launch.app_log, probe_config.launch.dump) =
        (None, None, None);
    probe_config
        .launch
        .env
        .retain(|variable| !crate::session::logs::NAMING.contains(&variable.name.as_str()));
    probe_config.options.policy.deny.clear();
    probe_config.steps.truncate(step_count);
    probe_config
}

/// Runs the run again with probes, and once more for each suspect that they show. Up to
/// `concurrency` of those confirmation runs overlap.
pub fn run_probes(config: &RunConfig, main: &Recorded, concurrency: usize) -> Result<()> {
    let failed = |step: &Step, ok: bool| !ok && !step.action.is(Verb::Snapshot);
    let step_count = config
        .steps
        .iter()
        .zip(&main.manifest.steps)
        .take_while(|(step, entry)| !failed(step, entry.ok))
        .count();
    // A probe can change the app's state so that a later step fails. A new run resumes there.
    let mut next_step = Some(0);
    while let Some(first_step) = next_step {
        let name = stale_cells::format_probe_name(first_step);
        let failed_step =
            probe_from_step(&build_probe_config(config, &name, step_count), first_step)?;
        next_step = failed_step.filter(|&step| step > first_step);
    }

    let suspects = stale_cells::find_suspects(&config.directory)?;
    let results =
        map_concurrently(&suspects, concurrency, |suspect| confirm_suspect(config, suspect));
    let has_overlap = concurrency.min(suspects.len()) > 1;
    for (suspect, result) in suspects.iter().zip(results) {
        result?;
        // Instances that share a file or a port disturb each other, so such a run is repeated alone.
        if has_overlap && !suspect.is_state_reproduced(&config.directory)? {
            let name = stale_cells::format_confirmation_name(suspect.step());
            fs::remove_dir_all(config.directory.join(name))?;
            confirm_suspect(config, suspect)?;
        }
    }
    Ok(())
}

/// Runs `config` with probes from `first_step` on. Returns the step that failed, unless it is `exit`.
fn probe_from_step(config: &RunConfig, first_step: u32) -> Result<Option<u32>> {
    let timeout = config.options.get_timeout();
    let mut session = Session::start(config.clone())?;
    for (number, step) in (1..).zip(&config.steps) {
        let is_exit = step.action.is(Verb::Exit);
        // Steps that only wait or look come first, so that the probe is of the screen they were about.
        if (is_exit || step.action.is_input())
            && can_probe(&mut session, timeout)?
            && number > first_step
        {
            probe(&mut session, timeout)?;
        }
        if session.apply(step)?.finding.is_some() {
            session.finish()?;
            return Ok((!is_exit).then_some(number));
        }
    }
    if can_probe(&mut session, timeout)? {
        probe(&mut session, timeout)?;
    }
    session.finish()?;
    Ok(None)
}

/// False while a child has the terminal: the app may then draw over the child, or miss the resize.
fn can_probe(session: &mut Session, timeout: Duration) -> Result<bool> {
    session.prepare(None, timeout)?;
    Ok(!session.target.is_handed_over(&mut session.recorder)?)
}

fn confirm_suspect(config: &RunConfig, suspect: &Suspect) -> Result<()> {
    let step = suspect.step();
    let fresh =
        build_probe_config(config, &stale_cells::format_confirmation_name(step), step as usize);
    once(&fresh, |session, _| {
        if session.recorder.now().step == step {
            session.observe_screen(CONFIRMATION_IDLE_TIME)?;
            probe(session, config.options.get_timeout())?;
        }
        Ok(())
    })?;
    Ok(())
}

/// Makes the terminal one column wider and back, twice.
pub(super) fn probe(session: &mut Session, timeout: Duration) -> Result<()> {
    session.prepare(None, timeout)?;
    if session.recorder.ending().is_some() {
        return Ok(());
    }
    let size = session.recorder.terminal().size();
    let Ok(wider) = Size::new(size.cols + 1, size.rows).for_terminal() else { return Ok(()) };
    session.recorder.note(Note::ProbeStart)?;
    for size in [wider, size, wider, size] {
        if session.recorder.ending().is_none() {
            session.send(&Input::Resize(size), timeout)?;
        }
    }
    session.recorder.note(Note::ProbeEnd)
}
