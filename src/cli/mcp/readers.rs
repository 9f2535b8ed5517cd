//! The tools that read evidence, as adapters over the protocol's `run.*` methods.

use std::sync::Arc;

use anyhow::Result;
use frameaudit_analyzers::Region;
use rmcp::model::{CallToolResult, ContentBlock};

use super::arguments::{Audit, Compare, Form, Screen};
use super::body::Body;
use super::output::{Page, ToolOutput};
use super::summary::summarize_report;
use crate::server::methods::{AuditRun, CompareRuns, Document, Method, ShowFormat, ShowRun};
use crate::server::{Caller, SessionRegistry};

pub fn show_screen(
    sessions: &SessionRegistry,
    arguments: Screen,
    caller: &Arc<dyn Caller>,
) -> Result<CallToolResult> {
    let Screen { session, format, step, frame, region, cell, history, offset, max_bytes } =
        arguments;
    let format = match format {
        Form::Text => ShowFormat::Text,
        Form::Image => ShowFormat::Png,
        Form::Json => ShowFormat::Json,
    };
    let area = region.as_deref().and_then(|region| region.parse::<Region>().ok());
    let (first_row, is_cell) =
        (area.map_or(1, |area| usize::from(area.first.row) + 1), cell.is_some());
    let request = ShowRun { session, format, step, frame, region, cell, history };
    let body = match request.execute(sessions, caller)? {
        Document::Text(text) if is_cell => Body::Lines(text.lines().map(str::to_owned).collect()),
        Document::Text(text) => {
            let rows = text.trim_end().lines().map(|row| Some(row.to_owned())).collect();
            Body::Screen { rows, first_row, is_numbered: false }
        }
        Document::Json(screen) => Body::Json(screen),
        Document::Png(image) => {
            return Ok(
                ToolOutput::default().to_result_with(ContentBlock::image(image, "image/png"))
            );
        }
    };
    let page = Page { tool: "screen", offset, max_bytes, prefers_end: history };
    Ok(ToolOutput::default().build_result(body, page))
}

pub fn audit_run(
    sessions: &SessionRegistry,
    arguments: Audit,
    caller: &Arc<dyn Caller>,
) -> Result<CallToolResult> {
    let Audit { session, full, frame_seq, stage, route, pid, latest_pid, offset, max_bytes } =
        arguments;
    let text =
        full || offset.is_some() || frame_seq.is_some() || stage.is_some() || route.is_some();
    let request = AuditRun { session, text, frame_seq, stage, route, pid, latest_pid };
    let page = Page { offset, max_bytes, ..Page::new("audit") };
    build_report_result(request.execute(sessions, caller)?, page)
}

pub fn compare_runs(
    sessions: &SessionRegistry,
    Compare { a, b, full, offset, max_bytes }: Compare,
    caller: &Arc<dyn Caller>,
) -> Result<CallToolResult> {
    let request = CompareRuns { a, b, text: full || offset.is_some() };
    let page = Page { offset, max_bytes, ..Page::new("compare") };
    build_report_result(request.execute(sessions, caller)?, page)
}

fn build_report_result(document: Document, page: Page) -> Result<CallToolResult> {
    match document {
        Document::Json(report) => summarize_report(report, page),
        Document::Text(text) | Document::Png(text) => {
            let body = Body::Lines(move_findings_first(text.lines().map(str::to_owned).collect()));
            Ok(ToolOutput::default().build_result(body, page))
        }
    }
}

/// A printed report has its tables first, where a terminal scrolls them away.
fn move_findings_first(mut lines: Vec<String>) -> Vec<String> {
    let is_heading = |(index, line): (usize, &String)| {
        let starts_paragraph = index == 0 || lines[index - 1].is_empty();
        let headings = ["error ", "warning ", "inconclusive "];
        starts_paragraph && headings.iter().any(|heading| line.starts_with(heading))
    };
    if let Some(index @ 1..) = lines.iter().enumerate().position(is_heading) {
        lines.push(String::new());
        lines.rotate_left(index);
    }
    lines
}
