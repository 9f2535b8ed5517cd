//! Reruns the edges of a sweep's failing intervals, to tell a flaky failure from one that depends
//! on the size.

use std::collections::BTreeMap;

use anyhow::Result;
use frameaudit_analyzers::audit::Audit;
use frameaudit_analyzers::compare::rerun::Failure;
use frameaudit_analyzers::compare::sweep::list_neighbours;
use frameaudit_analyzers::recording::Verb;
use frameaudit_analyzers::{Size, Verdict};

use super::locate;
use super::pool::Pool;
use crate::runner::run;
use crate::scenario::Step;
use crate::session::config::RunConfig;

/// A failure that hits one run in ten repeats this often at one edge in a hundred.
const RERUN_COUNT: usize = 2;
/// Once a sweep has a flaky failure. One that hits every other run repeats at one edge in 256.
const FLAKY_RERUN_COUNT: usize = 8;

fn find_failure(config: &RunConfig, verdict: &Verdict) -> Option<Failure> {
    // A rerun skips these steps, so it shows nothing about their failure.
    let is_skipped =
        |step: &Step| matches!(step.action.verb, Some(Verb::Snapshot | Verb::Screenshot));
    let is_rerun =
        |number| config.steps.get(number as usize - 1).is_some_and(|step| !is_skipped(step));
    Failure::find(verdict, &config.options.policy, is_rerun)
}

/// One size of a sweep.
struct Case<'a> {
    config: &'a RunConfig,
    failure: Option<Failure>,
    rerun_count: usize,
    is_flaky: bool,
}

/// A `flaky` finding for each size whose crash or failed step did not recur in a rerun.
pub fn find_flaky_sizes<'a>(
    results: &[(&'a RunConfig, Result<Audit>)],
    pool: &Pool,
) -> Vec<(&'a RunConfig, Verdict)> {
    let mut sweeps = BTreeMap::<_, BTreeMap<Size, Case>>::new();
    // `--repeat` already runs each size several times.
    for (config, audit) in
        results.iter().filter(|(config, _)| config.matrix.repeat.unwrap_or(1) == 1)
    {
        let Ok(audit) = audit else { continue };
        let failure = find_failure(config, &audit.verdict);
        let sweep = sweeps.entry((config.scenario_name(), config.variant_name())).or_default();
        sweep.insert(config.launch.size, Case { config, failure, rerun_count: 0, is_flaky: false });
    }
    sweeps.values_mut().for_each(|sweep| rerun_edges(sweep, pool));
    let flaky = sweeps.values().flat_map(BTreeMap::values).filter(|case| case.is_flaky);
    let report =
        |case: &Case| Some(locate(case.failure?.report_flaky(case.rerun_count), case.config));
    flaky.filter_map(|case| Some((case.config, report(case)?))).collect()
}

/// A flaky size makes its failing neighbours edges, so this repeats until no edge is left to rerun.
fn rerun_edges(sweep: &mut BTreeMap<Size, Case>, pool: &Pool) {
    loop {
        let has_flaky_size = sweep.values().any(|case| case.is_flaky);
        let max_rerun_count = if has_flaky_size { FLAKY_RERUN_COUNT } else { RERUN_COUNT };
        let edges = sweep.iter().filter_map(|(&size, case)| {
            let failure = case.failure?;
            let is_different = |other: &Case| other.is_flaky || other.failure != case.failure;
            let mut neighbours =
                list_neighbours(size).filter_map(|size| sweep.get(&size)).peekable();
            let is_edge = match neighbours.peek() {
                Some(_) => neighbours.any(is_different),
                // In a list of sizes only a crash is rerun, since a failed step costs its timeout.
                None => failure == Failure::Crash && sweep.values().any(is_different),
            };
            let directory = case.config.directory.join(format!("rerun-{}", case.rerun_count + 1));
            (is_edge && !case.is_flaky && case.rerun_count < max_rerun_count)
                .then(|| (failure, case.config.again(directory)))
        });
        let edges: Vec<(Failure, RunConfig)> = edges.collect();
        if edges.is_empty() {
            return;
        }
        let results = pool.map(&edges, |(failure, config)| {
            let audit = pool.run_extra(config, |config| run::once(config, |_, _| Ok(()))?.audit());
            // A rerun that could not be made leaves the failure as it was reported.
            audit.is_ok_and(|audit| failure.is_passed_by(find_failure(config, &audit.verdict)))
        });
        for ((_, config), is_flaky) in edges.iter().zip(results) {
            let case =
                sweep.get_mut(&config.launch.size).expect("each edge is a size of the sweep");
            (case.rerun_count, case.is_flaky) = (case.rerun_count + 1, is_flaky);
        }
    }
}
