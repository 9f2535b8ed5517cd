//! Turns a fault into a reproducer: shrinks its steps, and replays them to confirm it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use frameaudit_analyzers::checks::stale_cells;
use frameaudit_analyzers::recording::file;
use frameaudit_analyzers::{FaultFingerprint, Reproduction, Rule, Severity};

use super::faults::{Candidate, Evidence, Fault};
use super::launch::Launch;
use super::shrink::{Replay, shrink_steps};
use super::step::GeneratedStep;
use super::{Exploration, remove_directory};
use crate::runner::run;
use crate::session::RunConfig;

/// The time to shrink an error and a warning, and the replays that a slow app gets in any case.
const ERROR_SHRINK_LIMITS: (Duration, u32) = (Duration::from_secs(20), 16);
const WARNING_SHRINK_LIMITS: (Duration, u32) = (Duration::from_secs(5), 6);
/// The step timeout while a hang is shrunk. The confirmation waits for the whole timeout.
const HANG_TIMEOUT: Duration = Duration::from_secs(1);
/// A finding in each of the first few replays is taken as reliable. Otherwise more give its rate.
const RELIABLE_REPLAY_COUNT: u32 = 3;
const MAX_REPLAY_COUNT: u32 = 10;
/// No replay starts after this time for confirmation.
const CONFIRMATION_TIME: Duration = Duration::from_secs(5);

struct Reproducer<'a, 'b> {
    exploration: &'b Exploration<'a>,
    fingerprint: &'b FaultFingerprint,
    config: &'a RunConfig,
}

/// The best run that has the fault, with the result of its replays. None for a suspect of a probe
/// that was not confirmed. After a cancellation it returns what it has.
pub fn reproduce_fault<'a>(
    exploration: &Exploration<'a>,
    fingerprint: &FaultFingerprint,
    mut fault: Fault<'a>,
) -> Result<Option<(Evidence<'a>, Reproduction)>> {
    let is_error = fingerprint.rule.severity() == Severity::Error;
    let (time, min_replay_count) =
        if is_error { ERROR_SHRINK_LIMITS } else { WARNING_SHRINK_LIMITS };
    // A suspect of a probe often turns out to be no fault.
    let min_replay_count =
        if fault.evidence.is_some() { min_replay_count } else { WARNING_SHRINK_LIMITS.1 };
    let mut budget =
        ShrinkBudget { deadline: Instant::now() + time, min_replay_count, is_exhausted: false };
    for candidate in &fault.candidates {
        let reproducer = Reproducer { exploration, fingerprint, config: candidate.config };
        let Some(steps) = reproducer.shrink(candidate, &mut budget)? else { continue };
        if let (Some(evidence), reproduction) = reproducer.confirm(&steps)? {
            fault.evidence.iter().try_for_each(|first| remove_directory(&first.directory))?;
            return Ok(Some((
                evidence,
                Reproduction { minimal: !budget.is_exhausted, ..reproduction },
            )));
        }
        if let Some(first) = fault.evidence.as_mut().filter(|_| reproducer.is_cancelled()) {
            (first.steps, first.config) = (steps, candidate.config);
        }
    }
    let Some(first) = fault.evidence else { return Ok(None) };
    let reproducer = Reproducer { exploration, fingerprint, config: first.config };
    let (confirmed, reproduction) = reproducer.confirm(&first.steps)?;
    if confirmed.is_some() {
        remove_directory(&first.directory)?;
    }
    Ok(Some((confirmed.unwrap_or(first), reproduction)))
}

struct ShrinkBudget {
    deadline: Instant,
    /// The replays that may still start after the deadline.
    min_replay_count: u32,
    is_exhausted: bool,
}

impl<'a> Reproducer<'a, '_> {
    fn is_cancelled(&self) -> bool {
        self.config.cancel.is_cancelled()
    }

    fn shrink(
        &self,
        candidate: &Candidate,
        budget: &mut ShrinkBudget,
    ) -> Result<Option<Vec<GeneratedStep>>> {
        shrink_steps(&candidate.steps, &candidate.shortcut, self.config.launch.size, |steps| {
            if steps.iter().any(|step| step.sends_any(&self.exploration.plan.excluded_keys)) {
                return Ok(Replay::NotReproduced);
            }
            if self.is_cancelled()
                || (budget.min_replay_count == 0 && Instant::now() >= budget.deadline)
            {
                budget.is_exhausted = true;
                return Ok(Replay::Skipped);
            }
            budget.min_replay_count = budget.min_replay_count.saturating_sub(1);
            let directory = self.exploration.create_scratch_path();
            let result = self.replay_quickly(steps, &directory);
            remove_directory(&directory)?;
            if self.is_cancelled() { Ok(Replay::Skipped) } else { result }
        })
    }

    fn replay(
        &self,
        steps: &[GeneratedStep],
        config: RunConfig,
        timeout: Option<Duration>,
    ) -> Result<Launch> {
        self.exploration.report_progress(None);
        let mut launch = Launch::start(config)?;
        launch.run_prefix()?;
        for step in steps {
            if launch.is_running() {
                launch.apply(step, timeout)?;
            }
        }
        Ok(launch)
    }

    /// Skips the waits that only a confirmation needs.
    fn replay_quickly(&self, steps: &[GeneratedStep], directory: &Path) -> Result<Replay> {
        let config = self.config.again(directory.join(file::PROBE));
        let is_hang = self.fingerprint.rule == Rule::AppUnresponsive;
        let timeout = is_hang.then(|| HANG_TIMEOUT.min(config.options.get_timeout()));
        let mut launch = self.replay(steps, config, timeout)?;
        let is_probed = self.fingerprint.rule == Rule::StaleCells && launch.is_running();
        if is_probed {
            launch.probe()?;
        }
        let outcome = launch.finish(|_| Ok(()))?;
        if is_probed && !stale_cells::find_suspects(directory)?.is_empty() {
            return Ok(Replay::Reproduced(steps.len()));
        }
        let mut findings = outcome.audit.verdict.findings.iter();
        let finding = findings.find(|finding| finding.get_fault_fingerprint() == *self.fingerprint);
        Ok(finding.map_or(Replay::NotReproduced, |finding| {
            Replay::Reproduced(outcome.count_steps_before(finding))
        }))
    }

    /// Replays `steps` as `run` would, and keeps the first run that has the finding.
    fn confirm(&self, steps: &[GeneratedStep]) -> Result<(Option<Evidence<'a>>, Reproduction)> {
        let (mut kept, mut reproduction, start) = (None, Reproduction::default(), Instant::now());
        while !self.is_cancelled() {
            let directory = self.exploration.create_scratch_path();
            let result = self.replay_fully(steps, &directory);
            let evidence = if self.is_cancelled() { None } else { result? };
            reproduction.replays += u32::from(!self.is_cancelled());
            reproduction.reproduced += u32::from(evidence.is_some());
            match evidence.filter(|_| kept.is_none()) {
                Some(evidence) => kept = Some(evidence),
                None => remove_directory(&directory)?,
            }
            let is_reliable = reproduction.reproduced == reproduction.replays;
            let required = if is_reliable { RELIABLE_REPLAY_COUNT } else { MAX_REPLAY_COUNT };
            if reproduction.replays >= required || start.elapsed() >= CONFIRMATION_TIME {
                break;
            }
        }
        Ok((kept, reproduction))
    }

    fn replay_fully(
        &self,
        steps: &[GeneratedStep],
        directory: &Path,
    ) -> Result<Option<Evidence<'a>>> {
        let config = self.config.again(directory.to_owned());
        let outcome = self.replay(steps, config.clone(), None)?.finish(|recorded| {
            if self.fingerprint.rule != Rule::StaleCells {
                return Ok(());
            }
            let steps = config
                .steps
                .iter()
                .cloned()
                .chain(steps.iter().map(GeneratedStep::to_step))
                .collect();
            run::run_probes(&RunConfig { steps, ..config }, recorded, self.exploration.job_count)
        })?;
        let mut findings = outcome.audit.verdict.findings.iter();
        let finding =
            findings.find(|finding| finding.get_fault_fingerprint() == *self.fingerprint).cloned();
        let (directory, steps) = (directory.to_owned(), steps.to_vec());
        Ok(finding.map(|finding| Evidence {
            config: self.config,
            directory,
            steps,
            finding,
            audit: outcome.audit,
        }))
    }
}
