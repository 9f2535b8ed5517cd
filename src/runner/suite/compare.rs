//! `--compare` and `--repeat`: the further runs that they need, and what they find.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use frameaudit_analyzers::baseline::Baseline;
use frameaudit_analyzers::compare::{
    Comparison, NoiseModel, PICTURE_FILE, SAMPLING_TIME, Side, compare_repeats, compare_runs,
    explain_terminals, rerun,
};
use frameaudit_analyzers::pixels::Fuzz;
use frameaudit_analyzers::recording::{Manifest, Verb, file};
use frameaudit_analyzers::{Finding, Rule, Verdict};

use super::locate;
use super::matrix::{Group, snapshot_steps};
use super::pool::Pool;
use crate::runner::run;
use crate::scenario::Step;
use crate::session::Session;
use crate::session::config::RunConfig;
use crate::session::snapshot;
use crate::target::SessionError;

/// A control that fails a step shows nothing of the later screens, so it is made again.
const CONTROL_ATTEMPTS: usize = 3;
/// A logged frame is assigned to its input by its time, so the next input must have a later one.
const LOG_TIME_RESOLUTION: Duration = Duration::from_millis(1);

/// The hook of a run that idles before each input, so that the noise shows, unless the app is quiescent.
pub fn sample_noise(session: &mut Session, after: Option<&Step>) -> Result<()> {
    let next = session.config.steps.get(session.recorder.now().step as usize);
    let is_before_input = next.map_or(after.is_some(), |next| next.action.is_input());
    // An app that is on its way out is timed from here.
    if !is_before_input || session.recorder.terminal().has_left_full_screen() {
        return Ok(());
    }
    // The next step reports that the app is not ready.
    let prepared = session.prepare(None, session.config.options.get_timeout());
    if SessionError::ignore_step_failure(prepared)?.is_some()
        && session.observe_screen(Duration::from_micros(SAMPLING_TIME))?
        && session.logs.get_lengths().iter().any(|&length| length > 0)
    {
        session.idle(LOG_TIME_RESOLUTION)?;
    }
    Ok(())
}

/// The same run again, in a subdirectory of its own. Attempts count from 1.
pub fn build_control_config(config: &RunConfig, attempt: usize) -> RunConfig {
    config.again(config.directory.join(format!("control-{attempt}")))
}

pub fn run_control(control: &RunConfig) -> Result<PathBuf> {
    Ok(run::once(control, sample_noise)?.directory)
}

/// Adds to `runs` a control that got as far as the run's own run, and makes it if need be.
fn add_control(
    runs: &mut Vec<PathBuf>,
    config: &RunConfig,
    pool: &Pool,
    rule: Rule,
) -> Result<Verdict> {
    // A control checks no snapshots.
    let count_passed_steps = |run: &Path| -> Result<usize> {
        let steps = Manifest::read(run)?.steps;
        Ok(steps.iter().take_while(|entry| entry.ok || entry.step.is(Verb::Snapshot)).count())
    };
    let unused = (1..)
        .map(|attempt| build_control_config(config, attempt))
        .filter(|control| !runs.contains(&control.directory));
    for control in unused.take(CONTROL_ATTEMPTS).collect::<Vec<_>>() {
        if !control.directory.join(file::CAST).exists() {
            pool.run_extra(&control, run_control)?;
        }
        if count_passed_steps(&control.directory)? >= count_passed_steps(&config.directory)? {
            runs.push(control.directory);
            return Ok(Verdict::default());
        }
    }
    let directory = build_control_config(config, 1).directory;
    Ok(locate(rerun::report_failed_controls(rule, CONTROL_ATTEMPTS, &directory), config))
}

/// The noise in the run's baselines. One that cannot be read has been reported by its step.
fn read_noise_model(config: &RunConfig) -> NoiseModel {
    let read =
        |(step, name)| Some((step, Baseline::read(&snapshot::path(config, name)).ok()?.noise));
    let noise = snapshot_steps(config).filter_map(read).collect();
    NoiseModel { noise, fuzz: Fuzz::percent(config.options.fuzz), ..NoiseModel::default() }
}

fn list_directories(configs: &[RunConfig]) -> Vec<PathBuf> {
    configs.iter().map(|config| config.directory.clone()).collect()
}

/// Compares the runs of a group, which have all been made, the first variant's control included.
pub fn evaluate_group(group: &Group, pool: &Pool) -> Result<Comparison> {
    let mut all = Comparison::default();
    for repeats in group.variants.iter().filter(|repeats| repeats.len() > 1) {
        let (runs, mut model) = (list_directories(repeats), read_noise_model(&repeats[0]));
        let mut verdict = compare_repeats(&runs, &model)?;
        if !group.compares() && verdict != Default::default() {
            all.verdict.merge(add_control(&mut model.witnesses, &repeats[0], pool, Rule::Flaky)?);
            verdict = compare_repeats(&runs, &model)?;
        }
        all.verdict.merge(locate(verdict, &repeats[0]));
    }
    if !group.compares() {
        return Ok(all);
    }
    let side = |repeats: &[RunConfig]| Side {
        label: crate::report::abbreviate_variant(&repeats[0].variant_name().unwrap_or_default()),
        runs: list_directories(repeats),
    };
    let (mut first, model) = (side(&group.variants[0]), read_noise_model(group.first()));
    if first.runs.len() == 1 {
        all.verdict.merge(add_control(&mut first.runs, group.first(), pool, Rule::Differs)?);
    }
    let mut verdicts = Vec::new();
    for repeats in &group.variants[1..] {
        let (mut second, picture) = (side(repeats), repeats[0].directory.join(PICTURE_FILE));
        let mut comparison = compare_runs([&first, &second], &model, Some(&picture))?;
        let initial = comparison.verdict.findings.first().cloned();
        for run_count in 2..=rerun::MAX_RUNS_PER_SIDE {
            if run_count <= rerun::get_required_run_count(&comparison.verdict) {
                for (side, config) in [(&mut first, group.first()), (&mut second, &repeats[0])] {
                    if side.runs.len() < run_count {
                        let verdict = add_control(&mut side.runs, config, pool, Rule::Differs)?;
                        all.verdict.merge(verdict);
                    }
                }
                comparison = compare_runs([&first, &second], &model, Some(&picture))?;
            }
        }
        rerun::evaluate_recurrence(initial, &mut comparison.verdict);
        let [a, b] = [group.first(), &repeats[0]].map(|config| &config.launch);
        if let (Some(first), Some(second)) = (a.terminal, b.terminal)
            && first != second
            && a.variant == b.variant
        {
            explain_terminals(&mut comparison.verdict, &repeats[0].directory, [first, second])?;
        }
        verdicts.push(comparison.verdict);
        all.notes.extend(comparison.notes);
    }
    rerun::attribute_outlier(&mut verdicts, &first.label);
    for (mut verdict, repeats) in verdicts.into_iter().zip(&group.variants[1..]) {
        let is_of_first = |finding: &mut Finding| finding.at.variant.as_ref() == Some(&first.label);
        let findings = verdict.findings.extract_if(.., is_of_first).collect();
        all.verdict.merge(locate(Verdict { findings, ..Verdict::default() }, group.first()));
        all.verdict.merge(locate(verdict, &repeats[0]));
    }
    Ok(all)
}
