//! A report's JSON form, reduced to what an agent acts on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use frameaudit_analyzers::{Verdict, text};
use rmcp::model::CallToolResult;
use serde::Deserialize;
use serde_json::Value;

use super::body::Body;
use super::output::{Page, ToolOutput};

/// The latest runs of a log are those that the agent has just made.
const MAX_RUNS: usize = 4;

#[derive(Deserialize)]
struct Report {
    status: String,
    #[serde(flatten)]
    verdict: Verdict,
    runs: Vec<Run>,
    notes: Vec<String>,
    path: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Run {
    pid: Option<i64>,
    mode: Option<String>,
    frames: u64,
    fates: BTreeMap<String, u64>,
    routes: Value,
}

pub fn summarize_report(report: Value, page: Page) -> Result<CallToolResult> {
    let Report { status, verdict, runs, mut notes, path } = serde_json::from_value(report)?;
    let Verdict { findings, inconclusive } = verdict;
    notes.extend(runs.iter().rev().take(MAX_RUNS).rev().map(Run::format_line));
    let output = ToolOutput {
        summary: format!("{}: {}", status.to_uppercase(), text::count(findings.len(), "finding")),
        status: Some(status),
        findings,
        inconclusive,
        notes,
        path,
        ..ToolOutput::default()
    };
    Ok(output.build_result(Body::EMPTY, page))
}

impl Run {
    fn format_line(&self) -> String {
        let fates = self.fates.iter().filter(|(_, count)| **count > 0);
        let fates: Vec<String> = fates.map(|(fate, count)| format!("{count} {fate}")).collect();
        let routes: Vec<&str> =
            self.routes.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        let facts = [
            self.pid.map(|pid| format!("pid {pid}")),
            self.mode.clone(),
            Some(format!("{} ({})", text::count(self.frames, "frame"), fates.join(", "))),
            (!routes.is_empty()).then(|| format!("routes {}", routes.join(" "))),
        ];
        format!("Log: {}", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
