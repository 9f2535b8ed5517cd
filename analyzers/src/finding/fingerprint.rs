//! The one definition of "the same finding".

use std::collections::HashMap;

use super::{Finding, Location, Rule, Severity};
use crate::Size;

impl Finding {
    /// What stays equal when the same fault is found again, in a repeat or as its run goes on.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> Fingerprint {
        let Location { scenario, variant, size, step, frame, route, .. } = self.at.clone();
        // The log may add a route to a finding about a screen, once its records have been written.
        let route = route.filter(|_| frame.is_none());
        Fingerprint {
            rule: self.rule,
            is_error: self.severity == Severity::Error,
            case: (scenario, variant, size),
            step,
            route,
        }
    }
}

/// See [`Finding::fingerprint`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    rule: Rule,
    is_error: bool,
    case: (Option<String>, Option<String>, Option<Size>),
    step: Option<u32>,
    route: Option<String>,
}

/// Yields each finding of a run in progress once.
#[derive(Default)]
pub struct FindingCursor(HashMap<(Fingerprint, Option<i64>), usize>);

impl FindingCursor {
    /// Those of `findings` that no earlier call has returned. Findings that share a fingerprint
    /// and a pid are told apart by their order.
    pub fn take_new(&mut self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let mut counts = HashMap::new();
        findings.retain(|finding| {
            let key =
                (finding.fingerprint(), finding.at.pid.filter(|_| finding.at.frame.is_none()));
            let count = *counts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
            let returned = self.0.entry(key).or_default();
            std::mem::replace(returned, count.max(*returned)) < count
        });
        findings
    }
}
