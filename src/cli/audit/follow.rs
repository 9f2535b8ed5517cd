//! `audit --follow`: findings as they come, and the report at Ctrl-C.

use std::process::ExitCode;

use anyhow::{Context, Result};
use frameaudit_analyzers::log::{AppLog, Auditor, Epoch, Log, Options};
use frameaudit_analyzers::{Finding, FindingCursor, Rule, Verdict};

use super::Args;
use super::input::Source;
use super::tail::{self, Growth, Tail};
use crate::cli::output::{self, Format};
use crate::report::{Report, ReportBuilder, escape_controls, print};

/// The interval at which a run's frame count is printed, by the log's own clock.
const PRINT_INTERVAL: Epoch = 1_000_000;

pub fn follow_log(args: &Args, source: Source) -> Result<ExitCode> {
    let path = source.file("--follow")?;
    // The app log grows too, so it is read afresh for each verdict.
    let options = args.options_with(None);
    let finish_audit = |auditor: Auditor| {
        let app_log = args.app_log.as_deref().filter(|path| path.exists()).map(AppLog::read);
        anyhow::Ok(
            auditor.finish_with(&Options { app_log: app_log.transpose()?, ..options.clone() }),
        )
    };
    let (mut tail, mut auditor) = (Tail::new(path), Auditor::new(&options));
    let (mut whole, mut printed) = (Log::default(), Printed::default());
    let is_live = args.output.format == Format::Table;
    let print_live = |text: &str| if is_live { output::write(text.as_bytes()) } else { Ok(()) };
    print_live(&escape_controls(&format!(
        "Following {source}; Ctrl-C ends it with the report.\n\n"
    )))?;
    tail::until_interrupted(|| {
        let mut has_grown = false;
        loop {
            match tail.look()? {
                Growth::Lines(lines) => {
                    auditor.read(&lines[..]).with_context(|| format!("cannot read {source}"))?;
                    has_grown = true;
                }
                // Frames that were under way have lost records, so nothing carries over.
                Growth::Truncated => {
                    let log =
                        finish_audit(std::mem::replace(&mut auditor, Auditor::new(&options)))?;
                    print_live(
                        &(printed.format_update(args, &log)?
                            + "The log was truncated; reading from its start.\n"),
                    )?;
                    whole.append(log, options.select);
                    printed = Printed::default();
                }
                Growth::Nothing if has_grown && is_live => {
                    return print_live(
                        &printed.format_update(args, &finish_audit(auditor.clone())?)?,
                    );
                }
                Growth::Nothing => return Ok(()),
            }
        }
    })?;
    auditor.read(&tail.into_unterminated_line()[..])?;
    whole.append(finish_audit(auditor)?, options.select);
    print_live("\n")?;
    args.output.emit(args.build_log_report(whole, &source)?)
}

/// What has been printed of a log so far.
#[derive(Default)]
struct Printed {
    findings: FindingCursor,
    until: Option<Epoch>,
}

impl Printed {
    fn format_update(&mut self, args: &Args, log: &Log) -> Result<String> {
        let mut text = String::new();
        let is_due = |ended: Option<Epoch>| ended >= self.until.map(|until| until + PRINT_INTERVAL);
        let busy = log.runs.iter().filter(|run| run.all.frames > 0 && run.ended.is_some());
        let due: Vec<_> = busy.filter(|run| is_due(run.ended)).collect();
        for run in due {
            let pid = run.pid.map_or_default(|pid| format!("pid {pid}: "));
            text += &format!("{pid}{}\n", print::log::format_outcome(run));
            self.until = self.until.max(run.ended);
        }
        let mut verdict = Verdict { findings: log.verdict.findings.clone(), ..Verdict::default() };
        // A route may yet get frames, and `--max-latency` its first completed frame.
        verdict.findings.retain(|Finding { rule, at, .. }| {
            *rule != Rule::RouteNotRendered && (*rule != Rule::FrameSlow || at.frame_seq.is_some())
        });
        verdict.findings = self.findings.take_new(verdict.findings);
        let report =
            ReportBuilder::build_verdict(Report::default(), verdict, &args.output.policy())?;
        Ok(text + &print::format_verdict(&report.verdict, output::get_text_options()))
    }
}
