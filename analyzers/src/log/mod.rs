//! The frame-audit log: a fate for every frame, and the layer to blame.
//!
//! A log is read once, in memory that does not grow with its frames. `reader` turns chunks into
//! [`Record`]s, `splitter` gives each to the `tracker` of its run, and a tracker ends as a [`Run`]
//! and its findings. `expectations` then holds each run against what is known from outside the log.

mod app_log;
pub mod classic;
mod compare;
mod empty_table;
mod expectations;
mod faults;
mod frame;
mod json;
mod latency;
mod latest;
mod malformed;
mod native;
mod pairing;
mod prefix;
mod reader;
mod record;
pub mod records;
mod run;
mod splitter;
mod stage;
mod tally;
#[cfg(test)]
mod tests;
mod tracker;

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use app_log::AppLog;
pub(crate) use app_log::AppLogParser;
pub use compare::{compare, compare_files};
pub use empty_table::Table;
pub(crate) use expectations::evaluate_viewports;
pub use frame::{Fate, Frame};
pub use record::Epoch;
pub(crate) use record::TS_RESOLUTION;
pub use run::{Native, Run, Summary, iso};
pub use stage::{Mode, Scope, Stage};

use crate::Micros;
use crate::{Rule, Size, Verdict, source, text};
use splitter::Splitter;

/// How many routes, tables or sizes of one run are told apart.
const MAX_NAMES: usize = 1024;

/// Which runs of a log to evaluate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Select {
    #[default]
    All,
    /// The run that wrote last.
    Latest,
    Pid(i64),
}

/// What is known of the terminal that the app ran in.
#[derive(Clone, Debug, Default)]
pub enum Terminal {
    #[default]
    Unknown,
    Fixed(Size),
    Recorded(History),
}

/// What a recording shows of a run.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Each size of the terminal, from the time that it began.
    pub sizes: Vec<(Epoch, Size)>,
    /// When each input was sent.
    pub inputs: Vec<Epoch>,
    /// The indices of the inputs that are the same as the one before.
    pub repeated_inputs: BTreeSet<usize>,
    /// When a signal was sent or the tty left raw mode, as it does when an app leaves.
    pub disturbances: Vec<Epoch>,
    /// When the app was first told to end by something that its log does not show.
    pub interrupted: Option<Epoch>,
    pub ended: Epoch,
    pub crashed: bool,
}

impl History {
    /// How long an app that was up at `time` is known to have stayed so.
    fn undisturbed_until(&self, time: Epoch) -> Epoch {
        // Leaving, it may give the terminal back before it writes its last record.
        const LEAVING: i64 = 250_000;
        self.disturbances.iter().copied().find(|&at| at > time - LEAVING).unwrap_or(self.ended)
    }
}

impl Terminal {
    pub(crate) fn history(&self) -> Option<&History> {
        if let Self::Recorded(history) = self { Some(history) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub select: Select,
    pub terminal: Terminal,
    pub app_log: Option<AppLog>,
    pub expect_routes: Vec<String>,
    pub max_latency: Option<Micros>,
    /// Fills [`Run::frames`]. A recorded terminal needs it.
    pub keep_frames: bool,
}

impl Options {
    /// The routes that the user expects, and those that the app log has a command for.
    fn list_required_routes(&self) -> BTreeSet<String> {
        let commanded = self.app_log.iter().flat_map(|log| &log.routes);
        self.expect_routes.iter().chain(commanded).cloned().collect()
    }
}

/// An audited log.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub runs: Vec<Run>,
    pub verdict: Verdict,
    records: u64,
    pub(crate) has_intended_records: bool,
    other_pids: Vec<i64>,
    /// With [`Select::Latest`], an unreadable line after that run, which may be of a newer one.
    unreadable_tail: Option<u64>,
}

/// Audits the log in a file or a pipe.
pub fn audit(path: &Path, options: &Options) -> Result<Log> {
    let log = match options.select {
        Select::Latest if is_seekable(path) => latest::audit(&text::open(path)?, options),
        _ => audit_stream(source::open(path)?, options),
    };
    log.with_context(|| format!("cannot read {}", source::get_name(path)))
}

fn is_seekable(path: &Path) -> bool {
    let mut head = [0; 2];
    !source::is_pipe(path)
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && source::detect_unseekable_encoding(&head).is_none()
}

pub fn audit_stream(source: impl Read + Send, options: &Options) -> Result<Log> {
    let mut auditor = Auditor::new(options);
    auditor.read(source)?;
    Ok(auditor.finish())
}

/// An audit that takes its log in parts, each of whole lines.
#[derive(Clone)]
pub struct Auditor {
    splitter: Splitter,
    lines: u64,
}

impl Auditor {
    pub fn new(options: &Options) -> Self {
        Self { splitter: Splitter::new(options), lines: 0 }
    }

    /// Replaces the options, for a terminal history or an app log that has grown.
    pub(crate) fn set_options(&mut self, options: &Options) {
        self.splitter.options = options.clone();
    }

    pub fn read(&mut self, part: impl Read + Send) -> Result<()> {
        self.lines = reader::read(text::decoded(part), self.lines, |line, record| {
            self.splitter.line(line, record)
        })?;
        Ok(())
    }

    pub fn finish(self) -> Log {
        let options = self.splitter.options.clone();
        self.finish_with(&options)
    }

    /// Like [`finish`](Self::finish), with what has been learned of the terminal or the app since.
    pub fn finish_with(self, options: &Options) -> Log {
        self.finish_with_doubt(options).0
    }

    /// Also whether the latest run could be told wrongly from a log without its start.
    fn finish_with_doubt(mut self, options: &Options) -> (Log, bool) {
        let (records, other_pids) =
            (self.splitter.records, std::mem::take(&mut self.splitter.other_pids));
        let mut unreadable_tail =
            self.splitter.last_lost_line.filter(|_| options.select == Select::Latest);
        let has_intended_records = self.splitter.has_intended_records;
        let (mut runs, mut malformed) = self.splitter.finish();
        let mut doubtful = false;
        if options.select == Select::Latest
            && let Some(index) = (0..runs.len()).max_by_key(|&index| runs[index].lines.last)
        {
            let latest = runs.swap_remove(index);
            let mut rivals = runs.iter().filter(|other| other.run.pid == latest.run.pid);
            doubtful = latest.lines.doubtful || rivals.any(|r| r.lines.last > latest.lines.first);
            malformed = latest.lines.malformed.clone();
            unreadable_tail = unreadable_tail.filter(|&line| line > latest.lines.last);
            runs = vec![latest];
        }
        let mut verdict = Verdict::default();
        let evaluated = runs.into_iter().map(|closed| {
            verdict.merge(closed.verdict);
            verdict.merge(expectations::evaluate_run(&closed.run, options));
            closed.run
        });
        let runs: Vec<Run> = evaluated.collect();
        expectations::evaluate_routes(&runs, options, &mut verdict);
        expectations::evaluate_app_log(&runs, options, &mut verdict);
        verdict.findings.extend(malformed.finding());
        (
            Log { runs, verdict, records, has_intended_records, other_pids, unreadable_tail },
            doubtful,
        )
    }
}

impl Log {
    /// Adds the log that took this one's place in its file.
    pub fn append(&mut self, next: Self, select: Select) {
        if select == Select::Latest && next.has_frames() {
            *self = Self::default();
        }
        self.runs.extend(next.runs);
        self.verdict.merge(next.verdict);
        self.records += next.records;
        self.has_intended_records |= next.has_intended_records;
        self.other_pids.extend(next.other_pids);
        self.unreadable_tail = next.unreadable_tail.or(self.unreadable_tail);
    }

    /// Refuses the run that [`Select::Latest`] chose if unreadable lines may hide a newer one.
    /// `name` is the log's.
    pub fn ensure_latest_is_known(&self, name: &str) -> Result<()> {
        let Some((line, run)) = self.unreadable_tail.zip(self.runs.last()) else { return Ok(()) };
        let pid = run.pid.map_or_default(|pid| format!(", or select that run with --pid {pid}"));
        bail!(
            "{name}:{line}: this line follows the last readable run and cannot be read, so \
             --latest-pid cannot tell which run wrote last; repair or delete the line{pid}"
        )
    }

    fn has_frames(&self) -> bool {
        self.runs.iter().any(|run| run.all.frames > 0)
    }

    /// Refuses a log that has nothing to evaluate, with the likely cause. `name` is the log's.
    pub fn with_frames(self, name: &str, select: Select) -> Result<Self> {
        self.ensure_latest_is_known(name)?;
        let message_of = |rule| {
            let finding = self.verdict.findings.iter().find(|finding| finding.rule == rule);
            finding.map(|finding| &finding.message)
        };
        let records = text::count(self.runs.iter().map(|run| run.records).sum::<u64>(), "record");
        let holder = match (select, self.runs.first().and_then(|run| run.pid)) {
            (Select::All, _) | (_, None) => name.to_owned(),
            (_, Some(pid)) => format!("the run with pid {pid} in {name}"),
        };
        match (select, message_of(Rule::FrameFailed), message_of(Rule::MalformedRecord)) {
            _ if self.has_frames() => Ok(self),
            (_, _, Some(unreadable)) if self.records == 0 => {
                bail!("{name} is not a frame-audit log of one JSON object a line: {unreadable}")
            }
            _ if self.records == 0 => bail!(
                "{name} holds no records; was the app run with REZI_FRAME_AUDIT=1, and with \
                 REZI_FRAME_AUDIT_LOG naming this file?"
            ),
            (Select::Pid(pid), ..) if self.runs.is_empty() && !self.other_pids.is_empty() => bail!(
                "{name} has no run with pid {pid}, but has {}; under a launcher such as npx, the \
                 app is a child with a pid of its own",
                text::list(&self.other_pids)
            ),
            _ if self.runs.is_empty() && self.has_intended_records => bail!(
                "{name} has only frame.intended records, which are verified against the terminal's \
                 output; audit the whole run directory, without --pid or --latest-pid"
            ),
            _ if self.runs.is_empty() => bail!(
                "{name} has no logged frames, and no record with a known `stage`; if it is the app's own \
                 log, give it with --app-log"
            ),
            (_, Some(failure), _) => bail!("{holder} has no logged frames: {failure}"),
            _ if self.runs.iter().any(|run| run.stages.count(Stage::Built) > 0) => bail!(
                "{holder} has no logged frames: the core built drawlists, but no backend logged \
                 frame.submitted, so the backend may be too old to log"
            ),
            _ => {
                bail!(
                    "{holder} has {records} and no logged frames: the app may have exited before it drew"
                )
            }
        }
    }
}

/// Gives each finding that is about a log the command that lists its records in `path`.
pub fn suggest_records(verdict: &mut Verdict, path: &Path) {
    let path = text::quote_path(path);
    for finding in verdict.findings.iter_mut().filter(|finding| finding.more.is_none()) {
        let filter = match (finding.rule, finding.at.frame_seq) {
            (Rule::EmptyTable, ..) => "--stage table.layout".into(),
            (Rule::NativeTraceMissing, ..) => "--stage native".into(),
            (Rule::RouteNotRendered, ..) => "--stage frame.submitted".into(),
            (_, Some(seq)) => format!("--frame {seq}"),
            _ => continue,
        };
        let pid = finding.at.pid.map_or_default(|pid| format!(" --pid {pid}"));
        finding.more = Some(format!("frameaudit audit {path} --records{pid} {filter}"));
    }
}

/// The name of a route, a table or a command, cut to a length that any real one fits.
fn name(value: json::Value) -> Option<String> {
    const MAX_NAME_LENGTH: usize = 200;
    value.name().map(|name| name.chars().take(MAX_NAME_LENGTH).collect())
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, capacity: usize) {
    if queue.len() == capacity {
        queue.pop_front();
    }
    queue.push_back(item);
}
