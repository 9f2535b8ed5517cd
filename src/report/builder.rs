//! Builds a [`Report`] from raw findings. `--allow` and `--deny` are applied here, once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use frameaudit_analyzers::audit::Audit;
use frameaudit_analyzers::compare::sweep;
use frameaudit_analyzers::recording::file;
use frameaudit_analyzers::{
    Finding, Fingerprint, Inconclusive, Location, Policy, Rule, Size, Verdict,
};

use super::{Report, RunResult, Status};

/// A scenario, a variant and a size.
type Case = (Option<String>, Option<String>, Option<Size>);

fn get_case(at: &Location) -> Case {
    (at.scenario.clone(), at.variant.clone(), at.size)
}

impl RunResult {
    fn get_case(&self) -> Case {
        (self.scenario.clone(), self.variant.clone(), Some(self.size))
    }

    /// Sets the scenario, variant and size of each location in `verdict` to those of this run.
    pub fn locate(&self, mut verdict: Verdict) -> Verdict {
        verdict.locations().for_each(|at| (at.scenario, at.variant, at.size) = self.get_case());
        verdict
    }
}

#[derive(Default)]
pub struct ReportBuilder {
    report: Report,
    /// The indices of each case's results.
    repeats: HashMap<Case, Vec<usize>>,
    /// The index of each fault's first finding, and of the result that it is from.
    faults: HashMap<Fingerprint, (usize, usize)>,
}

impl ReportBuilder {
    /// `base` has the fields that no policy affects, such as `path` and `notes`.
    pub fn new(base: Report) -> Self {
        Self { report: base, ..Self::default() }
    }

    /// The report on the single run in `directory`, which may be a cast.
    pub fn build_run(
        directory: &Path,
        size: Size,
        audit: Audit,
        policy: &Policy,
    ) -> Result<Report> {
        let result = RunResult { size, directory: directory.into(), ..RunResult::default() };
        let mut builder = Self::new(Report::new(directory));
        builder.add_run(result, audit, policy);
        builder.build()
    }

    /// `base` with a verdict that is about no run: that of a log, of dumps or of two compared files.
    pub fn build_verdict(base: Report, verdict: Verdict, policy: &Policy) -> Result<Report> {
        let mut builder = Self::new(base);
        builder.add_verdict(verdict, policy);
        builder.build()
    }

    /// A finding that an earlier repeat had too only adds to that one's count.
    pub fn add_run(&mut self, mut result: RunResult, audit: Audit, policy: &Policy) {
        let mut verdict = result.locate(audit.verdict);
        self.apply_policy(&mut verdict, policy);
        let (all, index) = (&mut self.report.verdict, self.report.results.len());
        for finding in &mut verdict.findings {
            finding.suggest_show_command(&result.directory);
            match *self.faults.entry(finding.fingerprint()).or_insert((all.findings.len(), index)) {
                (first, origin) if origin != index => all.findings[first].count += finding.count,
                _ => all.add(finding.clone()),
            }
        }
        let repeats = self.repeats.entry(result.get_case()).or_default();
        let earlier = || repeats.iter().flat_map(|&i| &self.report.results[i].verdict.inconclusive);
        let is_new = |new: &&Inconclusive| earlier().all(|old| old.rule != new.rule);
        all.inconclusive.extend(verdict.inconclusive.iter().filter(is_new).cloned());
        repeats.push(index);
        result.status = Status::evaluate(&verdict, policy);
        let log_runs = self.report.runs.len()..self.report.runs.len() + audit.runs.len();
        self.report.results.push(RunResult { steps: audit.steps, verdict, log_runs, ..result });
        self.report.runs.extend(audit.runs);
        self.report.screens.merge(&audit.screens);
    }

    /// Adds what is from no single run. Each item also counts for the case in its location.
    pub fn add_verdict(&mut self, mut verdict: Verdict, policy: &Policy) {
        self.apply_policy(&mut verdict, policy);
        for finding in &verdict.findings {
            self.update_case(&finding.at, policy, |own| own.add(finding.clone()));
        }
        for check in &verdict.inconclusive {
            self.update_case(&check.at, policy, |own| own.inconclusive.push(check.clone()));
        }
        self.report.verdict.merge(verdict);
    }

    pub fn has_case(&self, at: &Location) -> bool {
        self.repeats.contains_key(&get_case(at))
    }

    fn apply_policy(&mut self, verdict: &mut Verdict, policy: &Policy) {
        policy.apply(verdict);
        if policy.fails(verdict) {
            self.report.status = Status::Fail;
        }
    }

    /// Updates the result that represents a case: the first that failed, or else the first.
    fn update_case(&mut self, at: &Location, policy: &Policy, update: impl FnOnce(&mut Verdict)) {
        let results = &mut self.report.results;
        let repeats = self.repeats.get(&get_case(at)).into_iter().flatten();
        if let Some(&index) = repeats.min_by_key(|&&index| results[index].status == Status::Pass) {
            update(&mut results[index].verdict);
            results[index].status = Status::evaluate(&results[index].verdict, policy);
        }
    }

    pub fn build(self) -> Result<Report> {
        let mut report = self.report;
        match &mut report.results[..] {
            [only] if Some(&only.directory) == report.path.as_ref() => {
                report.steps = std::mem::take(&mut only.steps);
                let locations = report.verdict.locations();
                locations.for_each(|at| (at.scenario, at.variant, at.size) = Case::default());
            }
            _ if self.repeats.len() > 1 => fold_sweeps(&mut report)?,
            _ => {}
        }
        report.verdict.findings.sort_by_key(|finding| finding.severity);
        Ok(report)
    }
}

/// Merges the findings of neighbouring sizes, and sets `failing_sizes`.
fn fold_sweeps(report: &mut Report) -> Result<()> {
    let mut sweeps = BTreeMap::<_, (BTreeMap<Size, &Path>, Vec<Finding>)>::new();
    for result in &report.results {
        let (runs, _) =
            sweeps.entry((result.scenario.clone(), result.variant.clone())).or_default();
        // A run that could not start has no screens.
        if result.directory.join(file::CAST).exists() {
            runs.entry(result.size).or_insert(&result.directory);
        }
    }
    for finding in report.verdict.findings.drain(..) {
        sweeps
            .entry((finding.at.scenario.clone(), finding.at.variant.clone()))
            .or_default()
            .1
            .push(finding);
    }
    let mut failing = BTreeSet::new();
    for ((scenario, variant), (runs, findings)) in sweeps {
        if runs.len() <= 1 {
            report.verdict.findings.extend(findings);
            continue;
        }
        let results = report.results.iter();
        let results: Vec<&RunResult> =
            results.filter(|run| run.scenario == scenario && run.variant == variant).collect();
        // Under `--repeat`, the other repeats of a flaky size still show its faults.
        let is_repeated = results.windows(2).any(|pair| pair[0].size == pair[1].size);
        let flaky = results.iter().filter(|run| !is_repeated && run.verdict.has(Rule::Flaky));
        let flaky: BTreeSet<Size> = flaky.map(|run| run.size).collect();
        let failed = results.iter().filter(|run| run.status == Status::Fail);
        let intervals = sweep::bridge_intervals(failed.map(|run| run.size), &flaky);
        failing.extend(intervals.into_iter().flat_map(sweep::Interval::sizes));
        report.verdict.findings.extend(sweep::fold(findings, &runs, &flaky)?);
    }
    report.failing_sizes = sweep::intervals(failing).iter().map(ToString::to_string).collect();
    Ok(())
}
