//! Selects the runs whose frames go into the page.

use std::collections::BTreeSet;

use frameaudit_analyzers::compare::sweep::list_neighbours;

use super::overview::Contents;
use crate::report::{RunResult, Status};

/// Bytes of frames in one page. A browser opens this much in under a second.
pub const BUDGET: usize = 24 << 20;
/// Each run is replayed for the page, so a large suite has the frames of only some.
const MAX_RUNS_WITH_FRAMES: usize = 48;

/// Whether two results differ only in their variant.
pub fn is_same_case(a: &RunResult, b: &RunResult) -> bool {
    (&a.scenario, a.size) == (&b.scenario, b.size)
}

fn is_adjacent_size(a: &RunResult, b: &RunResult) -> bool {
    (&a.scenario, &a.variant) == (&b.scenario, &b.variant)
        && list_neighbours(a.size).any(|size| size == b.size)
}

/// First the runs of the listed findings, then their other variants and both sides of each edge of
/// a sweep's failing interval, then other runs with findings, then the rest.
pub fn select_runs(contents: &Contents) -> BTreeSet<usize> {
    let is_listed =
        |run: usize| contents.runs[run].items.iter().any(|&item| contents.items[item].is_listed);
    let mut runs = Vec::from_iter(contents.list_results());
    runs.sort_by_cached_key(|&(index, result)| {
        let is_context = contents.list_results().any(|(other_index, other)| {
            let is_edge = other.status != result.status
                || other.verdict.findings.is_empty() != result.verdict.findings.is_empty();
            (is_edge && is_adjacent_size(result, other))
                || (is_same_case(result, other) && is_listed(other_index))
        });
        (
            !is_listed(index),
            !is_context,
            result.status == Status::Pass,
            contents.runs[index].items.is_empty(),
        )
    });
    runs.into_iter().take(MAX_RUNS_WITH_FRAMES).map(|(index, _)| index).collect()
}
