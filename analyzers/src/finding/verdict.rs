//! The collected results of checks.

use serde::{Deserialize, Serialize};

use super::{Finding, Location, Rule};

/// A check that could not decide. It is neither a pass nor a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inconclusive {
    /// The check.
    pub rule: Rule,
    /// Why it could not decide.
    pub reason: String,
    /// What it could not decide on.
    #[serde(flatten)]
    pub at: Location,
    /// Lines of text that show what was undecided, such as the rows that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Inconclusive {
    /// For a report that lists it among the findings.
    #[doc(hidden)]
    pub fn to_finding(&self) -> Finding {
        Finding {
            detail: self.detail.clone(),
            ..Finding::new(self.rule, &self.reason).at(self.at.clone())
        }
    }
}

/// The findings and the inconclusive checks of a run, a log or a comparison.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub inconclusive: Vec<Inconclusive>,
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self { findings: vec![finding], inconclusive: Vec::new() }
    }
}

impl Verdict {
    /// For a run of a suite that could not start.
    pub fn from_start_error(error: &anyhow::Error) -> Self {
        Finding::new(Rule::StepFailed, format!("the run could not start: {error:#}")).into()
    }

    /// For a saved suite that lists `run_count` runs and has `recording_count` of them. `stored` is
    /// its manifest's verdict, which an interrupted suite lacks.
    pub fn from_saved_suite(
        stored: Option<Self>,
        recording_count: usize,
        run_count: usize,
    ) -> Self {
        let counts = format!("{recording_count} of its {run_count} runs have a recording");
        let Some(mut verdict) = stored else {
            let message = format!("the suite did not finish, so it has no verdict; {counts}");
            return Finding::new(Rule::RunIncomplete, message).into();
        };
        // A run that could not start has a stored finding instead of a recording.
        let unstarted = verdict.findings.iter().filter(|finding| finding.rule == Rule::StepFailed);
        if recording_count + unstarted.count() < run_count && !verdict.has(Rule::RunIncomplete) {
            verdict.add(Finding::new(
                Rule::RunIncomplete,
                format!("the suite is incomplete: {counts}"),
            ));
        }
        verdict
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub fn undecided(&mut self, rule: Rule, reason: impl Into<String>, at: Location) {
        self.inconclusive.push(Inconclusive { rule, reason: reason.into(), at, detail: None });
    }

    pub fn merge(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.inconclusive.extend(other.inconclusive);
    }

    pub fn locations(&mut self) -> impl Iterator<Item = &mut Location> {
        let findings = self.findings.iter_mut().map(|finding| &mut finding.at);
        findings.chain(self.inconclusive.iter_mut().map(|undecided| &mut undecided.at))
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.findings.iter().any(|finding| finding.rule == rule)
    }
}

/// Folds the repeats of one fault into its first finding.
#[derive(Clone, Debug, Default)]
pub struct Repeated(Option<Box<Finding>>);

impl Repeated {
    pub fn hit(&mut self, first: impl FnOnce() -> Finding) {
        match &mut self.0 {
            Some(finding) => finding.count += 1,
            None => self.0 = Some(Box::new(first())),
        }
    }

    pub fn count(&self) -> u64 {
        self.0.as_ref().map_or(0, |finding| finding.count)
    }

    pub fn report(&self, verdict: &mut Verdict) {
        verdict.findings.extend(self.0.as_deref().cloned());
    }
}
