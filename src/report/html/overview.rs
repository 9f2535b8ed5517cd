//! Assigns each finding to a run, and builds the page's overview.

use std::collections::BTreeSet;
use std::path::Path;

use frameaudit_analyzers::recording::Manifest;
use frameaudit_analyzers::{Finding, Location, Severity, text};

use super::{logs, schema};
use crate::report::{Report, RunResult, Status, escape_controls, format_location};

/// Nobody reads further down a list. What is cut is counted in a note.
const MAX_LISTED_FINDINGS: usize = 200;
const MAX_FINDINGS_PER_RUN: usize = 50;
const MAX_RUNS: usize = 2000;

/// A finding, or an inconclusive check in the form of one.
pub struct Item {
    pub finding: Finding,
    is_inconclusive: bool,
    pub is_listed: bool,
    pub run: usize,
}

pub struct PageRun {
    /// None for the entry that holds the findings about a log or two files.
    pub result: Option<RunResult>,
    pub name: String,
    /// Indices into [`Contents::items`].
    pub items: Vec<usize>,
}

pub struct Contents<'a> {
    pub report: &'a Report,
    pub runs: Vec<PageRun>,
    pub items: Vec<Item>,
    notes: Vec<String>,
}

impl<'a> Contents<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut contents =
            Self { report, runs: Vec::new(), items: Vec::new(), notes: report.notes.clone() };
        contents.add_runs();
        let verdict = &report.verdict;
        for finding in contents.truncate(&verdict.findings, MAX_LISTED_FINDINGS, "findings") {
            contents.add_listed_item(finding.clone(), false);
        }
        for check in
            contents.truncate(&verdict.inconclusive, MAX_LISTED_FINDINGS, "inconclusive checks")
        {
            contents.add_listed_item(check.to_finding(), true);
        }
        (0..contents.runs.len()).for_each(|run| contents.add_folded_items(run));
        contents
    }

    fn truncate<'b, T>(&mut self, items: &'b [T], limit: usize, plural: &str) -> &'b [T] {
        if items.len() > limit {
            let count = items.len();
            self.notes.push(format!(
                "This page has {limit} of {count} {plural}; `--format json` has all."
            ));
        }
        &items[..items.len().min(limit)]
    }

    fn add_runs(&mut self) {
        let results = &self.report.results;
        let mut indices = Vec::from_iter(0..results.len());
        indices.sort_by_key(|&index| results[index].status == Status::Pass);
        let mut indices = self.truncate(&indices, MAX_RUNS, "runs").to_vec();
        indices.sort_unstable();
        for index in indices {
            let mut result = results[index].clone();
            if results.len() == 1 && result.steps.is_empty() {
                result.steps.clone_from(&self.report.steps);
            }
            let name = name_run(&result, results);
            self.runs.push(PageRun { result: Some(result), name, items: Vec::new() });
        }
    }

    pub fn list_results(&self) -> impl Iterator<Item = (usize, &RunResult)> {
        self.runs.iter().enumerate().filter_map(|(index, run)| Some((index, run.result.as_ref()?)))
    }

    /// Among the repeats of a case, the first that has a finding of the same rule.
    fn find_run(&self, finding: &Finding) -> Option<usize> {
        let Location { scenario, variant, size, .. } = &finding.at;
        let in_case = self.list_results().filter(|(_, result)| {
            (scenario.is_none() || *scenario == result.scenario)
                && size.is_none_or(|size| size == result.size)
        });
        let rank =
            |result: &RunResult| (*variant != result.variant, !result.verdict.has(finding.rule));
        in_case.min_by_key(|(_, result)| rank(result)).map(|(index, _)| index)
    }

    fn add_listed_item(&mut self, finding: Finding, is_inconclusive: bool) {
        let run = self.find_run(&finding).unwrap_or_else(|| {
            if self.runs.last().is_none_or(|run| run.result.is_some()) {
                self.runs.push(PageRun {
                    result: None,
                    name: self.name_input(),
                    items: Vec::new(),
                });
            }
            self.runs.len() - 1
        });
        self.add_item(Item { finding, is_inconclusive, is_listed: true, run });
    }

    fn add_item(&mut self, item: Item) {
        self.runs[item.run].items.push(self.items.len());
        self.items.push(item);
    }

    /// Adds the run's own findings that the report counted under another size or repeat.
    fn add_folded_items(&mut self, run: usize) {
        let PageRun { result: Some(result), items, .. } = &self.runs[run] else { return };
        let get_key =
            |finding: &Finding| (finding.rule, finding.at.step, finding.at.frame, finding.at.line);
        let listed =
            BTreeSet::from_iter(items.iter().map(|&index| get_key(&self.items[index].finding)));
        let folded =
            result.verdict.findings.iter().filter(|finding| !listed.contains(&get_key(finding)));
        for finding in Vec::from_iter(folded.take(MAX_FINDINGS_PER_RUN).cloned()) {
            self.add_item(Item { finding, is_inconclusive: false, is_listed: false, run });
        }
    }

    fn name_input(&self) -> String {
        let name = self.report.path.as_deref().and_then(Path::file_name);
        name.map_or("Comparison".into(), |name| text::excerpt(&name.to_string_lossy(), 100))
    }

    /// The command, if all runs had the same one, and otherwise the name of what was audited.
    fn build_title(&self) -> String {
        let read_command = |(_, result): (_, &RunResult)| {
            Manifest::read(&result.directory).ok().map(|manifest| manifest.command)
        };
        match &Vec::from_iter(BTreeSet::from_iter(self.list_results().map(read_command)))[..] {
            [Some(words)] if !words.is_empty() => {
                let program =
                    Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
                let words = [&*program].into_iter().chain(words[1..].iter().map(String::as_str));
                text::excerpt(&shell_words::join(words), 100)
            }
            _ if self.report.results.len() > 1 => text::count(self.report.results.len(), "run"),
            _ => self.name_input(),
        }
    }

    pub fn build_overview(&self) -> schema::Overview {
        let Report { verdict, failing_sizes, screens, status, .. } = self.report;
        let count = |severity| {
            verdict.findings.iter().filter(|finding| finding.severity == severity).count()
        };
        let mut notes = self.notes.clone();
        notes.extend(
            (!failing_sizes.is_empty())
                .then(|| format!("Failing sizes: {}", failing_sizes.join(", "))),
        );
        notes.extend((!screens.is_empty()).then(|| screens.to_string()));
        let logs = logs::summarize_logs(self, &mut notes);
        schema::Overview {
            version: env!("CARGO_PKG_VERSION").into(),
            title: self.build_title(),
            status: status.to_string(),
            error_count: count(Severity::Error),
            warning_count: count(Severity::Warning),
            inconclusive_count: verdict.inconclusive.len(),
            notes: notes.iter().map(|note| escape_controls(note)).collect(),
            findings: self.items.iter().map(convert_item).collect(),
            runs: self.runs.iter().map(convert_run).collect(),
            logs,
        }
    }
}

fn convert_item(Item { finding, is_inconclusive, is_listed, run }: &Item) -> schema::Finding {
    let reproducer = finding
        .reproducer
        .as_ref()
        .map(|path| format!("# {path}\n{}", std::fs::read_to_string(path).unwrap_or_default()));
    schema::Finding {
        severity: if *is_inconclusive {
            "inconclusive".into()
        } else {
            finding.severity.to_string()
        },
        rule: finding.rule.to_string(),
        message: escape_controls(&finding.message),
        count: finding.count,
        location: escape_controls(&format_location(&finding.at)),
        layer: finding.layer.map(|layer| layer.to_string()),
        detail: finding.detail.as_deref().map(escape_controls),
        reproducer: reproducer.as_deref().map(escape_controls),
        is_listed: *is_listed,
        run: *run,
    }
}

fn convert_run(PageRun { result, name, items }: &PageRun) -> schema::Run {
    let run = schema::Run { name: name.clone(), findings: items.clone(), ..Default::default() };
    let Some(result) = result else { return run };
    let last_step = result.steps.last();
    schema::Run {
        scenario: result.scenario.as_deref().map_or_default(escape_controls),
        variant: result.variant.as_deref().map_or_default(escape_controls),
        size: result.size.to_string(),
        status: Some(result.status.to_string()),
        duration_us: last_step.and_then(|step| Some(step.start_us + step.duration_us?)),
        step_count: result.steps.len().saturating_sub(1),
        ..run
    }
}

/// What tells `result` from the others in `all`.
fn name_run(result: &RunResult, all: &[RunResult]) -> String {
    let is_same_case = |other: &&RunResult| {
        (other.size, &other.scenario, &other.variant)
            == (result.size, &result.scenario, &result.variant)
    };
    let parts = Vec::from_iter([&result.scenario, &result.variant].into_iter().flatten().cloned());
    let name =
        if all.iter().filter(is_same_case).count() > 1 || (all.len() == 1 && parts.is_empty()) {
            result.directory.file_name().unwrap_or_default().display().to_string()
        } else {
            [parts, vec![result.size.to_string()]].concat().join(", ")
        };
    text::excerpt(&name, 120)
}
