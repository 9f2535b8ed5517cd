//! Reports as text for people.

pub mod junit;
pub mod log;
pub mod matrix;
mod repeated;
pub mod steps;

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use crossterm::style::{Color, Stylize};
use frameaudit_analyzers::recording::Micros;
use frameaudit_analyzers::{Severity, Verdict, text};

use super::text::{format_finding_with, format_location_field};
use super::{Report, Status, escape_controls};

#[derive(Clone, Copy, Debug)]
pub struct TextOptions {
    /// In columns.
    pub width: u16,
    pub has_color: bool,
}

/// The sections of a report. The status is last, where a terminal leaves it in view.
pub(super) fn format_report(report: &Report, options: TextOptions) -> String {
    let steps = steps::format_steps(&report.steps, options);
    let tables = match report.results.len() {
        0 => vec![steps, log::format_runs(&report.runs, options)],
        1 => vec![steps, log::format_runs_briefly(&report.runs, options)],
        _ => vec![matrix::format_matrix(report, options)],
    };
    let (notes, verdict) = (
        escape_controls(&report.notes.join("\n")),
        format_verdict(&repeated::fold_warnings(&report.verdict), options),
    );
    let screens =
        if report.screens.is_empty() { String::new() } else { report.screens.to_string() };
    let summary = format_summary(report, options);
    let sections = tables.into_iter().chain([screens, notes, verdict, summary]);
    let sections: Vec<String> =
        sections.map(|text| text.trim_end().to_owned()).filter(|text| !text.is_empty()).collect();
    sections.join("\n\n")
}

/// The findings, then the inconclusive checks, each followed by an empty line.
pub fn format_verdict(verdict: &Verdict, options: TextOptions) -> String {
    let wrapping = textwrap::Options::new(options.width.into())
        .initial_indent("  ")
        .subsequent_indent("  ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let format_head = |heading: &str, color, paragraphs: &[String]| {
        let body = textwrap::fill(&escape_controls(&paragraphs.join("\n")), &wrapping);
        format!("{}\n{body}", options.paint(heading, color))
    };
    let findings = verdict.findings.iter().map(|finding| {
        let color = if finding.severity == Severity::Error { Color::Red } else { Color::Yellow };
        format_finding_with(finding, |heading, paragraphs| format_head(heading, color, paragraphs))
    });
    let checks = verdict.inconclusive.iter().map(|check| {
        let paragraphs = [check.reason.clone()].into_iter().chain(format_location_field(&check.at));
        let heading = format!("inconclusive {}", check.rule);
        let head = format_head(&heading, Color::Cyan, &Vec::from_iter(paragraphs));
        let lines = check.detail.iter().flat_map(|detail| detail.lines());
        lines.fold(head, |text, line| text + format!("\n  | {}", escape_controls(line)).trim_end())
    });
    findings.chain(checks).map(|text| text + "\n\n").collect()
}

fn format_summary(report: &Report, options: TextOptions) -> String {
    let findings = &report.verdict.findings;
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let mut counts =
        vec![text::count(errors, "error"), text::count(findings.len() - errors, "warning")];
    if !report.verdict.inconclusive.is_empty() {
        counts.push(format!("{} inconclusive", report.verdict.inconclusive.len()));
    }
    let status = match report.status {
        Status::Pass => options.paint("PASS", Color::Green),
        Status::Fail => options.paint("FAIL", Color::Red),
    };
    let directory = report.path.as_ref().filter(|path| path.is_dir() && !report.results.is_empty());
    let paths = [("run directory", directory), ("report", report.html.as_ref())];
    let paths = paths.iter().filter_map(|(label, path)| {
        path.map(|path| format!("{label}: {}\n", text::printable(&path.to_string_lossy())))
    });
    format!("{}{status}: {}", paths.collect::<String>(), counts.join(", "))
}

impl TextOptions {
    /// For a file or a pipe: a width that any CI page shows.
    pub const PLAIN: Self = Self { width: 80, has_color: false };

    /// A table of at most `width`. Columns whose heading starts with `>` are aligned right.
    pub fn create_table(self, headings: &[&str]) -> Table {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table
            .force_no_tty()
            .set_width(self.width)
            .set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((0, 1));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }

    /// Makes `text` bold and coloured, if `has_color`.
    fn paint(self, text: &str, color: Color) -> String {
        if self.has_color { text.with(color).bold().to_string() } else { text.to_owned() }
    }
}

/// A duration with three digits at most.
pub fn format_duration(micros: Micros) -> String {
    match micros {
        0..9_950 => format!("{:.1}ms", micros as f64 / 1e3),
        9_950..999_500 => format!("{:.0}ms", micros as f64 / 1e3),
        _ => format!("{:.1}s", micros as f64 / 1e6),
    }
}

/// A count with four digits at most.
pub fn format_count(count: u64) -> String {
    match count {
        0..10_000 => count.to_string(),
        10_000..9_999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.0}M", count as f64 / 1e6),
    }
}
