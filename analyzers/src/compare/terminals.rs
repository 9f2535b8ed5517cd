//! Names the properties of two terminal profiles that make their runs differ.

use std::path::Path;

use anyhow::Result;

use crate::terminal::ProfileName;
use crate::timeline::{Property, explain_difference};
use crate::{Rule, Verdict};

/// Each explanation replays the run several times, and later findings mostly have the same cause.
const MAX_EXPLAINED_FINDINGS: usize = 3;

/// Adds the causes to the `differs` findings of `verdict`. `run` was made in one of `profiles`.
pub fn explain_terminals(
    verdict: &mut Verdict,
    run: &Path,
    profiles: [ProfileName; 2],
) -> Result<()> {
    let findings = verdict.findings.iter_mut().filter(|finding| finding.rule == Rule::Differs);
    for finding in findings.take(MAX_EXPLAINED_FINDINGS) {
        let mut causes = explain_difference(run, profiles, Some(finding.at.step.unwrap_or(0)))?;
        // The finding has the step of the input, and the output may have come in a later wait.
        if !causes.iter().any(|cause| matches!(cause.property, Property::Behavior(_))) {
            causes = explain_difference(run, profiles, None)?;
        }
        if !causes.is_empty() {
            let causes = Vec::from_iter(causes.iter().map(ToString::to_string));
            finding.message += &format!(". Cause: {}", causes.join("; "));
        }
    }
    Ok(())
}
