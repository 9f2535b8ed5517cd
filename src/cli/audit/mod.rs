//! `frameaudit audit`

mod follow;
mod input;
mod records;
mod tail;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::audit;
use frameaudit_analyzers::log::{self, AppLog, Log, Options, Select, Terminal};
use frameaudit_analyzers::recording::{Manifest, Recording};
use frameaudit_analyzers::source::{self, Kind};
use frameaudit_analyzers::{Size, drawlist, text};

use super::output::{self, Format, Output};
use crate::report::{Report, ReportBuilder};
use frameaudit_analyzers::terminal::ProfileName;
use input::Source;

const EXAMPLES: &str = "\
Examples:
  frameaudit audit audit.ndjson                       Audit each run in a log
  frameaudit audit audit.ndjson --latest-pid          Only the run that wrote last
  frameaudit audit audit.ndjson --records --frame 12  The records of frameSeq 12
  frameaudit audit audit.ndjson --follow              Watch a live log until Ctrl-C";

#[derive(clap::Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A frame-audit log or an asciicast (gzipped too; `-` for stdin), a run directory or dumps
    path: PathBuf,
    /// Only the run that wrote last
    #[arg(long)]
    latest_pid: bool,
    /// Only the runs with this pid; it wins over --latest-pid
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    pid: Option<i64>,
    /// The app's own log, for its commands, its size and its fatal errors
    #[arg(long, value_name = "FILE")]
    app_log: Option<PathBuf>,
    /// The size of the terminal that the app ran in
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<Size>,
    /// Play a run or a cast in this terminal profile [default: the one that recorded it]
    #[arg(long, value_name = "NAME")]
    terminal: Option<ProfileName>,
    /// Fail if this route has no logged frames
    #[arg(long, value_name = "NAME")]
    expect_route: Vec<String>,
    /// Fail if a logged frame takes longer from submission to completion, such as 50ms
    #[arg(long, value_name = "DURATION", value_parser = crate::scenario::words::duration)]
    max_latency: Option<Duration>,
    /// Keep reading as the log grows, until Ctrl-C
    #[arg(long)]
    follow: bool,
    #[command(flatten)]
    listing: records::Args,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(path) = args.app_log.as_deref().filter(|_| !args.follow) {
        let kind = Kind::detect(path)?;
        ensure!(
            kind == Kind::Log,
            "--app-log takes a log, and {} is {kind}",
            source::get_name(path)
        );
    }
    let is_classic = args.output.format == Format::Classic;
    if !(args.listing.is_asked() || args.follow || is_classic) {
        return args.output.emit(args.build_report()?);
    }
    let (source, app_log) = Source::of_log(&args.path, args.follow)?;
    if is_classic {
        ensure!(
            !args.listing.is_asked() && !args.follow && args.find_check_flag().is_none(),
            "`--format classic` accepts only --pid and --latest-pid"
        );
        let report = log::classic::report(source.open()?, args.select());
        let report = report.with_context(|| format!("cannot read {source}"))?;
        return output::write(report.as_bytes()).map(|()| ExitCode::SUCCESS);
    }
    let args = Args { app_log: args.app_log.or(app_log), ..args };
    match args.listing.is_asked() {
        true => records::list(&args, source).map(|()| ExitCode::SUCCESS),
        false => follow::follow_log(&args, source),
    }
}

/// What `audit PATH` finds with no flags.
pub(super) fn report(path: &Path) -> Result<Report> {
    Args { path: path.into(), ..Args::default() }.build_report()
}

impl Args {
    fn select(&self) -> Select {
        let otherwise = if self.latest_pid { Select::Latest } else { Select::All };
        self.pid.map_or(otherwise, Select::Pid)
    }

    /// A flag that was given and that asks for a check on a log.
    fn find_check_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--size", self.size.is_some()),
            ("--app-log", self.app_log.is_some()),
            ("--expect-route", !self.expect_route.is_empty()),
            ("--max-latency", self.max_latency.is_some()),
        ];
        flags.into_iter().find_map(|(flag, given)| given.then_some(flag))
    }

    fn options(&self) -> Result<Options> {
        let app_log = self.app_log.as_deref().map(|path| AppLog::read(path)?.with_records());
        Ok(self.options_with(app_log.transpose()?))
    }

    fn options_with(&self, app_log: Option<AppLog>) -> Options {
        Options {
            select: self.select(),
            terminal: self.size.map_or_default(Terminal::Fixed),
            app_log,
            expect_routes: self.expect_route.clone(),
            max_latency: self.max_latency.map(|limit| limit.as_micros() as u64),
            keep_frames: false,
        }
    }

    fn build_report(&self) -> Result<Report> {
        let (path, kind) = (&self.path, Kind::detect(&self.path)?);
        let name = source::get_name(path);
        let selects = (self.select() != Select::All).then_some("--pid or --latest-pid");
        match (kind, self.find_check_flag().or(selects)) {
            (Kind::Log, _) | (_, None) => {}
            (Kind::Run, _) if self.size.is_none() => {}
            (_, Some(flag)) => bail!("{flag} is for a log, and {name} is {kind}"),
        }
        ensure!(
            self.terminal.is_none() || matches!(kind, Kind::Run | Kind::Cast),
            "--terminal is for one run or cast, and {name} is {kind}"
        );
        match kind {
            Kind::Log => {
                self.build_log_report(log::audit(path, &self.options()?)?, &Source(path.clone()))
            }
            Kind::Snapshot | Kind::Png => {
                bail!("{name} is {kind}, which has nothing to audit; `compare` takes two of them")
            }
            Kind::Run | Kind::Cast => {
                let audit = audit::recording_with(path, self.terminal, self.options()?)?;
                let Manifest { size, policy, .. } = Recording::open(path)?.manifest;
                ReportBuilder::build_run(path, size, audit, &policy.and(&self.output.policy()))
            }
            Kind::Runs => crate::runner::suite::audit(path, &self.output.policy()),
            Kind::Dumps => {
                let (verdict, count) = drawlist::audit(path)?;
                let mut report = Report::new(path);
                let dumps = text::count(count, "drawlist");
                report.notes.push(format!("Checked the hashes and command streams of {dumps}."));
                report.summaries.insert("dumps".into(), count.into());
                ReportBuilder::build_verdict(report, verdict, &self.output.policy())
            }
        }
    }

    fn build_log_report(&self, log: Log, source: &Source) -> Result<Report> {
        let Log { mut verdict, runs, .. } = log.with_frames(&source.to_string(), self.select())?;
        if !source::is_pipe(&source.0) {
            log::suggest_records(&mut verdict, &source.0);
        }
        let base = Report { runs, ..Report::new(&self.path) };
        ReportBuilder::build_verdict(base, verdict, &self.output.policy())
    }
}
