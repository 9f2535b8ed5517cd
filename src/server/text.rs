//! A reply as text, for a shell and for a model.

use std::path::Path;

use frameaudit_analyzers::recording::Settled;
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::{Finding, Rule, Verdict, text};

use crate::report::escape_controls;
use crate::report::print::{self, TextOptions};
use crate::server::Reply;

/// The screen, then the findings and the state of the app.
pub fn reply(reply: Reply, options: TextOptions) -> String {
    let remarks = list_remarks(&reply).join("\n");
    let Reply { screen, mut findings, .. } = reply;
    if screen.is_some() {
        remove_screens(&mut findings);
    }
    join_sections([
        screen.map_or_default(|screen| escape_controls(&screen.lines())),
        print::format_verdict(&Verdict { findings, inconclusive: Vec::new() }, options),
        remarks,
    ])
}

/// The message of a failed test: the findings, the screen and the run directory.
pub fn format_failure(mut verdict: Verdict, screen: Option<Screen>, directory: &Path) -> String {
    let screen = screen.map_or_default(|screen| {
        let shown = screen.text();
        for finding in &mut verdict.findings {
            finding.detail.take_if(|detail| detail.trim_end() == shown.trim_end());
        }
        let rows = shown.trim_end().lines().map(|row| format!("\n| {}", text::printable(row)));
        format!("screen, {}:{}", screen.size(), String::from_iter(rows))
    });
    join_sections([
        print::format_verdict(&verdict, TextOptions::PLAIN),
        screen,
        format!("run directory: {}", text::printable(&directory.to_string_lossy())),
    ])
}

/// Sentences on the state of the app and of the steps.
pub fn list_remarks(Reply { steps, skipped, exit, .. }: &Reply) -> Vec<String> {
    let remarks = [
        steps.last().and_then(|step| match step.settled? {
            Settled::Busy => Some("The app is still busy, so the screen may change.".to_owned()),
            Settled::Unread => Some("The app has not read this input yet.".to_owned()),
            _ => None,
        }),
        (*skipped > 0)
            .then(|| format!("Skipped {} after the failed step.", text::count(skipped, "step"))),
        exit.as_ref().map(|status| format!("The app {status}.")),
    ];
    remarks.into_iter().flatten().collect()
}

/// Removes the details that only repeat the screen of the reply.
pub fn remove_screens(findings: &mut [Finding]) {
    let shows_screen = |rule| [Rule::StepFailed, Rule::AppCrashed].contains(&rule);
    let repeats = findings.iter_mut().filter(|finding| shows_screen(finding.rule));
    repeats.for_each(|finding| (finding.detail, finding.more) = (None, None));
}

/// The sections that are not empty, with an empty line between them.
pub fn join_sections(sections: impl IntoIterator<Item = String>) -> String {
    let sections = sections.into_iter().filter(|text| !text.trim_end().is_empty());
    sections.map(|text| format!("{}\n", text.trim_end())).collect::<Vec<_>>().join("\n")
}
