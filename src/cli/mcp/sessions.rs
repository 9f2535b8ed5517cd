//! The tools that drive sessions, as adapters over the protocol's `session.*` methods.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::CallToolResult;

use super::arguments::{Do, Extent, Start, Stop};
use super::body::Body;
use super::output::{Page, ToolOutput};
use super::summary::summarize_report;
use crate::report::Status;
use crate::server::methods::{DoSteps, Method, ReportFormat, StartSession, StepInput, StopSession};
use crate::server::{Caller, Reply, Rows, ScreenText, SessionRegistry, Text, text};

pub fn start_session(
    sessions: &SessionRegistry,
    Start { command, session, size, env, cwd, settings, max_bytes }: Start,
    caller: &Arc<dyn Caller>,
) -> Result<CallToolResult> {
    let request =
        StartSession { command, session, size, env, cwd, settings, ..StartSession::default() };
    let reply = request.execute(sessions, caller)?;
    let name = &reply.session;
    let summary = match &reply.screen {
        Some(screen) => format!("Started session `{name}` at {}.", screen.size),
        None => format!("Started session `{name}`. See its window with `screen` as an image."),
    };
    Ok(build_reply_result(summary, reply, Page { max_bytes, ..Page::new("screen") }))
}

pub fn run_steps(
    sessions: &SessionRegistry,
    Do { session, steps, screen, history, max_bytes }: Do,
    caller: &Arc<dyn Caller>,
) -> Result<CallToolResult> {
    let screen = match screen {
        Extent::None => Rows::None,
        Extent::Changed if !history => Rows::Changed,
        Extent::Changed | Extent::Full => Rows::All,
    };
    let steps = steps.into_iter().map(StepInput::Line).collect();
    let request =
        DoSteps { session, steps, screen, history, findings: None, cwd: None, secrets: None };
    let reply = request.execute(sessions, caller)?;
    let (has_failed, screen) = (reply.has_failed_step(), reply.screen.as_ref());
    let sentences = [
        reply
            .steps
            .last()
            .map(|last| format!("Step {} {}.", last.step, if last.ok { "done" } else { "failed" })),
        screen.and_then(|screen| screen.cursor).map(|cell| format!("Cursor at {cell}.")),
        screen
            .filter(|screen| matches!(&screen.text, Text::Changed(rows) if rows.is_empty()))
            .map(|_| "No row changed.".to_owned()),
    ];
    let summary = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    let page = Page { max_bytes, prefers_end: history, ..Page::new("screen") };
    let mut result = build_reply_result(summary, reply, page);
    result.is_error = Some(has_failed);
    Ok(result)
}

pub fn stop_session(
    sessions: &SessionRegistry,
    Stop { session }: Stop,
    caller: &Arc<dyn Caller>,
) -> Result<CallToolResult> {
    let request = StopSession { session, format: Some(ReportFormat::Json), ..Default::default() };
    let report = request.execute(sessions, caller)?.report.unwrap_or_default();
    summarize_report(serde_json::from_str(&report)?, Page::new("audit"))
}

fn build_reply_result(summary: String, reply: Reply, page: Page) -> CallToolResult {
    let status = if reply.has_failed() { Status::Fail } else { Status::Pass };
    let notes = text::list_remarks(&reply);
    let Reply { session, screen, mut findings, path, .. } = reply;
    if screen.is_some() {
        text::remove_screens(&mut findings);
    }
    let (status, session, path) = (Some(status.to_string()), Some(session), Some(path));
    let output =
        ToolOutput { summary, status, findings, notes, session, path, ..Default::default() };
    output.build_result(screen.map_or(Body::EMPTY, build_screen_body), page)
}

fn build_screen_body(ScreenText { size, history, text, .. }: ScreenText) -> Body {
    let is_numbered = matches!(text, Text::Changed(_));
    let rows = match text {
        Text::Rows(rows) => history.into_iter().flatten().chain(rows).map(Some).collect(),
        Text::Changed(changed) => {
            let mut rows = vec![None; size.rows.into()];
            changed.into_iter().for_each(|row| rows[usize::from(row.row) - 1] = Some(row.text));
            rows
        }
    };
    Body::Screen { rows, first_row: 1, is_numbered }
}
