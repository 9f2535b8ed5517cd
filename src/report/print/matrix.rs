//! Several results as one table.

use std::collections::BTreeSet;

use frameaudit_analyzers::compare::sweep::intervals;
use frameaudit_analyzers::{Finding, Rule, Severity, Size, text};

use super::TextOptions;
use crate::report::{Report, RunResult, Status, abbreviate_variant};

/// More variants than this do not fit side by side, and get a row each.
const MAX_COLUMNS: usize = 4;

/// One scenario at one size in one variant, with all its repeats.
pub struct Case<'a> {
    /// The first repeat that failed, or else the first.
    pub shown: &'a RunResult,
    pub runs: usize,
    pub failed: usize,
}

pub fn list_cases(report: &Report) -> Vec<Case<'_>> {
    let repeats = report
        .results
        .chunk_by(|a, b| (&a.scenario, a.size, &a.variant) == (&b.scenario, b.size, &b.variant));
    let cases = repeats.map(|repeats| {
        let failed = || repeats.iter().filter(|result| result.status == Status::Fail);
        Case {
            shown: failed().next().unwrap_or(&repeats[0]),
            runs: repeats.len(),
            failed: failed().count(),
        }
    });
    cases.collect()
}

/// The rules of the findings that have this severity, each once.
fn format_rules(findings: &[Finding], severity: Severity) -> String {
    let chosen = findings.iter().filter(|finding| finding.severity == severity);
    let rules: BTreeSet<_> = chosen.map(|finding| finding.rule).collect();
    text::list(rules)
}

impl Case<'_> {
    fn format_cell(&self) -> String {
        let (status, severity, counted) = match self.failed {
            0 => ("pass", Severity::Warning, self.runs),
            failed => ("FAIL", Severity::Error, failed),
        };
        // That repeats disagree is no fault of any one of them.
        let is_flaky =
            format_rules(&self.shown.verdict.findings, Severity::Error) == Rule::Flaky.to_string();
        let share = (self.runs > 1 && !is_flaky).then(|| format!(" {counted}/{}", self.runs));
        let rules = Some(format_rules(&self.shown.verdict.findings, severity))
            .filter(|rules| !rules.is_empty());
        let rules = rules.map(|rules| format!(" ({rules})"));
        format!("{status}{}{}", share.unwrap_or_default(), rules.unwrap_or_default())
    }
}

/// The cases of one scenario that read the same at each of some sizes.
struct Row<'a> {
    scenario: Option<&'a str>,
    variant: Option<&'a str>,
    sizes: Vec<Size>,
    cells: Vec<String>,
    is_flaky: bool,
}

pub fn format_matrix(report: &Report, options: TextOptions) -> String {
    // Of two things that were compared, neither has passed or failed.
    if report.summaries.contains_key("compared") {
        return String::new();
    }
    let cases = list_cases(report);
    let mut variants: Vec<Option<&str>> = Vec::new();
    for case in &cases {
        let variant = case.shown.variant.as_deref();
        if !variants.contains(&variant) && variants.len() <= MAX_COLUMNS {
            variants.push(variant);
        }
    }
    let side_by_side = variants.len() <= MAX_COLUMNS;
    let mut rows: Vec<Row> = Vec::new();
    for case in &cases {
        let (scenario, own) = (case.shown.scenario.as_deref(), case.shown.variant.as_deref());
        let (variant, sizes) = (own.filter(|_| !side_by_side), vec![case.shown.size]);
        let is_own =
            |row: &Row| (row.scenario, row.variant, &row.sizes) == (scenario, variant, &sizes);
        if !rows.last().is_some_and(is_own) {
            let cells = vec![String::new(); if side_by_side { variants.len() } else { 1 }];
            rows.push(Row { scenario, variant, sizes, cells, is_flaky: false });
        }
        let column = variants.iter().position(|known| side_by_side && *known == own).unwrap_or(0);
        let row = rows.last_mut().expect("one was just added");
        row.cells[column] = case.format_cell();
        row.is_flaky |= case.shown.verdict.has(Rule::Flaky);
    }
    // Flaky sizes go last, so that they do not split the intervals of the others.
    for scenario_rows in rows.chunk_by_mut(|a, b| a.scenario == b.scenario) {
        scenario_rows.sort_by_cached_key(|row| row.is_flaky.then(|| row.cells.clone()));
    }
    rows.dedup_by(|next, row| {
        let same =
            (row.scenario, row.variant, &row.cells) == (next.scenario, next.variant, &next.cells);
        row.sizes.extend(next.sizes.iter().filter(|_| same));
        same
    });

    let named = rows.iter().any(|row| row.scenario.is_some());
    let columns = match side_by_side {
        true => variants
            .iter()
            .map(|variant| {
                text::printable(&abbreviate_variant(variant.unwrap_or("result"))).into_owned()
            })
            .collect(),
        false => vec!["variant".into(), "result".into()],
    };
    let mut headings: Vec<&str> = named.then_some("scenario").into_iter().chain(["size"]).collect();
    headings.extend(columns.iter().map(|column| column.as_str()));
    let mut matrix = options.create_table(&headings);
    for row in rows {
        let shown = |name: Option<&str>| text::printable(name.unwrap_or("")).into_owned();
        let mut cells: Vec<String> = named.then(|| shown(row.scenario)).into_iter().collect();
        cells.push(text::list(intervals(row.sizes)));
        cells.extend((!side_by_side).then(|| shown(row.variant)));
        matrix.add_row(cells.into_iter().chain(row.cells));
    }
    let failed = report.results.iter().filter(|result| result.status == Status::Fail).count();
    let passed = report.results.len() - failed;
    let mut lines = vec![matrix.trim_fmt(), format!("\n{passed} passed, {failed} failed")];
    if !report.failing_sizes.is_empty() {
        lines.push(format!("failing sizes: {}", text::list(&report.failing_sizes)));
    }
    lines.join("\n")
}
