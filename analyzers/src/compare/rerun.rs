//! How many reruns a difference or a failure needs, and what their results mean.

use std::path::Path;

use crate::baseline::is_large;
use crate::{Finding, Location, Policy, Rule, Verdict};

pub const MAX_RUNS_PER_SIDE: usize = 3;

/// How many runs of each side must show a difference. One run may have met a toast that the others
/// missed, and a busy app may lose the same key twice and so be on another screen.
pub fn get_required_run_count(verdict: &Verdict) -> usize {
    let get_count = |finding: &Finding| match (&finding.difference, finding.at.step) {
        (Some(both), Some(_)) if is_large(both.cells.len(), &both.screens[0]) => MAX_RUNS_PER_SIDE,
        _ => 2,
    };
    verdict.findings.iter().map(get_count).max().unwrap_or(0)
}

/// Makes `verdict` inconclusive if it is empty after reruns, though the first runs gave `initial`.
pub fn evaluate_recurrence(initial: Option<Finding>, verdict: &mut Verdict) {
    if let Some(initial) = initial.filter(|_| *verdict == Verdict::default()) {
        let reason = format!("a difference did not recur in a rerun: {}", initial.message);
        verdict.undecided(Rule::Differs, reason, initial.at);
    }
}

pub fn report_failed_controls(rule: Rule, run_count: usize, first_directory: &Path) -> Verdict {
    let mut verdict = Verdict::default();
    let reason = format!(
        "a step failed in each of {run_count} control runs, which idle before each input, so \
         noise may be reported as a difference; see {}",
        first_directory.display()
    );
    verdict.undecided(rule, reason, Location::default());
    verdict
}

/// Where two or more variants all differ from the first in the same way, the first is the outlier
/// and gets one finding. `verdicts` has the comparison of each other variant with the first.
pub fn attribute_outlier(verdicts: &mut [Verdict], first_label: &str) {
    let [second, others @ ..] = verdicts else { return };
    if others.is_empty() {
        return;
    }
    for finding in &mut second.findings {
        let is_same = |other: &Finding| {
            let differences = finding.difference.as_ref().zip(other.difference.as_ref());
            finding.at.step == other.at.step
                && differences.is_some_and(|(a, b)| {
                    let [a_screen, b_screen] = [&a.screens[1], &b.screens[1]];
                    a.cells == b.cells
                        && a_screen.size() == b_screen.size()
                        && a_screen.diff(b_screen).iter().all(|pos| !a.cells.contains(pos))
                })
        };
        if others.iter().all(|other| other.findings.iter().any(is_same)) {
            others.iter_mut().for_each(|other| other.findings.retain(|other| !is_same(other)));
            if finding.at.variant.replace(first_label.to_owned()).is_none() {
                // These numbers are of the second variant's recording.
                (finding.at.frame, finding.at.frame_seq) = (None, None);
            }
        }
    }
}

/// What ended a run before its last step.
#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    /// It has no step, since the step during which a crash is noticed varies from run to run.
    Crash,
    Step(u32),
}

impl Failure {
    /// `is_rerun` says whether a rerun performs the step with a given number.
    pub fn find(
        verdict: &Verdict,
        policy: &Policy,
        is_rerun: impl Fn(u32) -> bool,
    ) -> Option<Self> {
        verdict.findings.iter().find_map(|finding| match finding.rule {
            rule if !policy.is_reported(rule) => None,
            Rule::AppCrashed => Some(Self::Crash),
            Rule::StepFailed => finding.at.step.filter(|&number| is_rerun(number)).map(Self::Step),
            _ => None,
        })
    }

    /// The verdict for a size of a sweep whose rerun `rerun_number` got past this failure.
    pub fn report_flaky(self, rerun_number: usize) -> Verdict {
        let (failure, step) = match self {
            Self::Step(step) => (format!("step {step} failed"), Some(step)),
            Self::Crash => ("the app crashed".to_owned(), None),
        };
        let message = format!(
            "{failure} in one run and not in rerun {rerun_number} at the same size, so the size is not the cause"
        );
        let finding =
            Finding::new(Rule::Flaky, message).at(Location { step, ..Location::default() });
        Verdict { findings: vec![finding], ..Verdict::default() }
    }

    /// Whether a rerun that ended with `rerun` got past this failure.
    pub fn is_passed_by(self, rerun: Option<Self>) -> bool {
        match (self, rerun) {
            (_, None) | (Self::Crash, Some(Self::Step(_))) => true,
            (_, Some(Self::Crash)) => false,
            (Self::Step(step), Some(Self::Step(rerun_step))) => rerun_step > step,
        }
    }
}
