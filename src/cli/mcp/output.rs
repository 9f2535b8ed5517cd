//! A tool's result: findings first, as text and as structured content, within a size limit.

use std::ops::Range;
use std::path::PathBuf;

use frameaudit_analyzers::{Finding, Inconclusive, Verdict, text};
use rmcp::model::{CallToolResult, ContentBlock};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::body::Body;
use crate::report::escape_controls;
use crate::report::print::{self, TextOptions};
use crate::server::protocol::schema;
use crate::server::text::join_sections;

/// Of the whole result as JSON, with both of its forms. That is about 2,000 tokens.
const DEFAULT_MAX_BYTES: usize = 8000;
/// Room for a summary, one finding and the hint.
const MIN_MAX_BYTES: usize = 2000;
/// An agent fixes the first few faults and then runs the app again.
const MAX_FINDINGS: usize = 8;
const MAX_DETAIL_LINES: usize = 12;
/// Messages and notes quote the app, which may write without limit.
const MAX_SENTENCE_LENGTH: usize = 500;

/// The result of a tool.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct ToolOutput {
    /// The outcome, in one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// "pass" or "fail".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// Errors first. From `start` and `do`, only the new ones.
    #[schemars(with = "Vec<schema::Finding>")]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<schema::Inconclusive>")]
    pub inconclusive: Vec<Inconclusive>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The run directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The screen, or the lines of a report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The screen, if `format` is "json".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Value>,
    /// What was left out, and the call that returns it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more: Vec<String>,
}

/// Which part of a result to return.
#[derive(Clone, Copy)]
pub struct Page {
    /// The tool that returns what is left out.
    pub tool: &'static str,
    /// The number of the body's lines to skip.
    pub offset: Option<usize>,
    pub max_bytes: Option<usize>,
    /// Whether the body's last lines matter most, as in a screen below its history.
    pub prefers_end: bool,
}

impl Page {
    pub fn new(tool: &'static str) -> Self {
        Self { tool, offset: None, max_bytes: None, prefers_end: false }
    }
}

impl ToolOutput {
    /// The result with as much of the findings, and then of `body`, as the size limit allows.
    pub fn build_result(mut self, mut body: Body, page: Page) -> CallToolResult {
        let max_bytes = page.max_bytes.unwrap_or(DEFAULT_MAX_BYTES).max(MIN_MAX_BYTES);
        let start = page.offset.unwrap_or(0).min(body.count_lines());
        let available = body.count_lines() - start;
        // The findings leave a body at least a third of the result.
        let findings_bytes = if available == 0 { max_bytes } else { max_bytes * 2 / 3 };
        self.fit_findings(findings_bytes, if page.tool == "screen" { "audit" } else { page.tool });

        let build_page = |output: &Self, body: &Body, count: usize| {
            let skipped =
                if page.prefers_end && page.offset.is_none() { available - count } else { 0 };
            let lines = start + skipped..start + skipped + count;
            let mut output = output.clone();
            if count < available {
                output.more.push(format_page_hint(page.tool, &lines, body.count_lines()));
            }
            body.write_lines(lines, &mut output);
            output.to_result()
        };
        // Every line takes a byte, so this bounds the work on a long body.
        let max_count = available.min(max_bytes);
        let whole = build_page(&self, &body, max_count);
        if count_bytes(&whole) <= max_bytes {
            return whole;
        }
        self.more.extend(body.condense());
        let fits = |count| count_bytes(&build_page(&self, &body, count)) <= max_bytes;
        // The last line removes the hint, so all lines may fit where fewer do not.
        let count = match fits(max_count) {
            true => max_count,
            false => Vec::from_iter(1..max_count).partition_point(|&count| fits(count)),
        };
        build_page(&self, &body, count)
    }

    /// Removes details, and then the last findings, until the result is within `max_bytes`.
    fn fit_findings(&mut self, max_bytes: usize, tool: &str) {
        let messages = self.findings.iter_mut().map(|finding| &mut finding.message);
        let reasons = self.inconclusive.iter_mut().map(|check| &mut check.reason);
        for sentence in messages.chain(reasons).chain(&mut self.notes) {
            if sentence.chars().count() > MAX_SENTENCE_LENGTH {
                *sentence = text::excerpt(sentence, MAX_SENTENCE_LENGTH);
            }
        }
        let limit = |count: usize, detail_line_count: usize| {
            let mut limited = self.clone();
            limited.findings.truncate(count);
            limited.inconclusive.truncate(count);
            limited.notes.truncate(count.max(1));
            let checks = limited.inconclusive.iter_mut().map(|check| &mut check.detail);
            for detail in
                limited.findings.iter_mut().map(|finding| &mut finding.detail).chain(checks)
            {
                let lines = detail.iter().flat_map(|detail| detail.lines());
                let kept = Vec::from_iter(lines.take(detail_line_count)).join("\n");
                *detail = Some(kept).filter(|detail| !detail.is_empty());
            }
            let count_items = |Self { findings, inconclusive, notes, .. }: &Self| {
                let details = findings.iter().map(|finding| &finding.detail);
                let details =
                    details.chain(inconclusive.iter().map(|check| &check.detail)).flatten();
                let line_count = details.flat_map(|detail| detail.lines()).count();
                findings.len() + inconclusive.len() + notes.len() + line_count
            };
            if count_items(&limited) < count_items(self) {
                limited.more.push(format!(
                    "This has {} of {}, shortened; `{tool}` with `full` returns everything.",
                    limited.findings.len(),
                    text::count(self.findings.len(), "finding"),
                ));
            }
            limited
        };
        let with_details =
            [MAX_DETAIL_LINES, MAX_DETAIL_LINES / 3].map(|lines| (MAX_FINDINGS, lines));
        let limits =
            with_details.into_iter().chain((1..=MAX_FINDINGS).rev().map(|count| (count, 0)));
        let mut candidates = limits.map(|(count, lines)| limit(count, lines));
        let fitting = candidates.find(|output| count_bytes(&output.to_result()) <= max_bytes);
        *self = fitting.unwrap_or_else(|| limit(0, 0));
    }

    fn to_result(&self) -> CallToolResult {
        let text = match &self.json {
            // The text must parse as JSON, so the hints go inside it.
            Some(json) if self.more.is_empty() => json.to_string(),
            Some(json) => {
                let mut json = json.clone();
                json["more"] = json!(self.more);
                json.to_string()
            }
            None => {
                let (findings, inconclusive) = (self.findings.clone(), self.inconclusive.clone());
                join_sections([
                    escape_controls(&self.summary),
                    print::format_verdict(&Verdict { findings, inconclusive }, TextOptions::PLAIN),
                    escape_controls(&self.notes.join("\n")),
                    self.text.clone().unwrap_or_default(),
                    self.more.iter().map(|hint| format!("[{hint}]\n")).collect(),
                ])
            }
        };
        let text = Some(text.trim_end()).filter(|text| !text.is_empty()).unwrap_or("(blank)");
        self.to_result_with(ContentBlock::text(text))
    }

    pub fn to_result_with(&self, content: ContentBlock) -> CallToolResult {
        let mut result = CallToolResult::success(vec![content]);
        result.structured_content = Some(json!(self));
        result
    }
}

pub fn build_error_result(error: &anyhow::Error) -> CallToolResult {
    let mut message = escape_controls(&format!("{error:#}"));
    // It may quote an argument of any length. JSON doubles a quote or a backslash.
    message.truncate(message.floor_char_boundary(DEFAULT_MAX_BYTES / 3));
    CallToolResult::error(vec![ContentBlock::text(message)])
}

fn format_page_hint(tool: &str, lines: &Range<usize>, line_count: usize) -> String {
    let Range { start, end } = *lines;
    let narrowing = match tool {
        "screen" => "a `region`, ",
        "audit" => "`frame_seq`, `stage`, `route`, `pid`, ",
        _ => "",
    };
    let (shown, offset) = match lines.is_empty() {
        true => (format!("Line {} of {line_count} does not fit", start + 1), start + 1),
        false => (format!("Lines {}-{end} of {line_count}", start + 1), end),
    };
    let offset = if offset >= line_count { start.saturating_sub(lines.len()) } else { offset };
    format!(
        "{shown}; for more call `{tool}` with `offset` {offset}, {narrowing}or a larger `max_bytes`."
    )
}

fn count_bytes(result: &CallToolResult) -> usize {
    serde_json::to_vec(result).map_or(0, |bytes| bytes.len())
}
