//! Prints a warning that several runs of a suite share only once.

use std::collections::HashMap;

use frameaudit_analyzers::{Finding, Location, Severity, Verdict, text};

use crate::report::format_location;

/// The matrix names the rules of every run, so a few names are enough here.
const MAX_NAMED_RUNS: usize = 5;

/// `verdict` with only the first of each repeated warning, whose message names the other runs.
pub fn fold_warnings(verdict: &Verdict) -> Verdict {
    let mut first_indices = HashMap::new();
    let mut groups: Vec<(Finding, Vec<String>)> = Vec::new();
    for finding in &verdict.findings {
        let key = (finding.rule, finding.layer, remove_counts(&finding.message));
        let index = match finding.severity {
            Severity::Warning => *first_indices.entry(key).or_insert(groups.len()),
            _ => groups.len(),
        };
        let run = format_run(&finding.at);
        match groups.get_mut(index) {
            Some((first, other_runs)) if format_run(&first.at) != run => other_runs.push(run),
            _ => groups.push((finding.clone(), Vec::new())),
        }
    }
    let findings = groups.into_iter().map(|(mut finding, mut other_runs)| {
        other_runs.dedup();
        if !other_runs.is_empty() {
            let count = text::count(other_runs.len(), "other run");
            let ellipsis = if other_runs.len() > MAX_NAMED_RUNS { "; ..." } else { "" };
            other_runs.truncate(MAX_NAMED_RUNS);
            finding.message += &format!("\nalso in {count}: {}{ellipsis}", other_runs.join("; "));
        }
        finding
    });
    Verdict { findings: findings.collect(), inconclusive: verdict.inconclusive.clone() }
}

/// The scenario, variant and size of `at`.
fn format_run(at: &Location) -> String {
    let mut run = Location::default();
    (run.scenario, run.variant, run.size) = (at.scenario.clone(), at.variant.clone(), at.size);
    format_location(&run)
}

/// Counts, times and positions differ between runs of one fault. Digits in quoted text and in
/// escape sequences identify the fault, and stay.
fn remove_counts(message: &str) -> String {
    let parts = message.split(['"', '`']).enumerate().map(|(index, part)| match index % 2 {
        0 => part.replace(|c: char| c.is_ascii_digit(), ""),
        _ => part.to_owned(),
    });
    parts.collect()
}
