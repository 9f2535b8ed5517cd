//! The app's own log: what it was asked to do, and how it started and ended.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::malformed::Malformed;
use super::record::{self, Epoch};
use super::run::Run;
use super::{name, reader};
use crate::{Finding, Size, source, text};

/// An app may log its start after the backend's first record, though not by much.
const START_ORDER: i64 = 2_000_000;

#[derive(Clone, Debug)]
pub struct AppLog {
    pub(super) path: PathBuf,
    pub(super) sessions: Vec<Session>,
    /// The routes that its commands name.
    pub(super) routes: BTreeSet<String>,
    pub(super) unreadable: Option<Finding>,
    has_records: bool,
}

/// What one start of the app logged.
#[derive(Clone, Debug, Default)]
pub(super) struct Session {
    pid: Option<i64>,
    /// None if the log does not show the start.
    start: Option<Epoch>,
    pub size: Option<Size>,
    pub events: Vec<Logged>,
}

#[derive(Clone, Debug)]
pub(super) struct Logged {
    pub what: What,
    pub time: Option<Epoch>,
    pub line: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum What {
    Route(String),
    Theme,
    Quit,
    /// Any other command.
    Command,
    Fatal(Option<String>),
}

impl What {
    fn of_command(command: &str) -> Self {
        const RELATIVE: [&str; 5] = ["next", "prev", "previous", "back", "forward"];
        let names_route = |to: &&str| !RELATIVE.contains(&to.split('-').next().unwrap_or(to));
        match command {
            "cycle-theme" => Self::Theme,
            "quit" => Self::Quit,
            _ => command
                .strip_prefix("go-")
                .filter(names_route)
                .map_or(Self::Command, |to| Self::Route(to.into())),
        }
    }
}

/// Parses an app log in parts, each of whole lines.
#[derive(Clone, Default)]
pub(crate) struct AppLogParser {
    sessions: Vec<Session>,
    malformed: Malformed,
    routes: BTreeSet<String>,
    has_records: bool,
    line_count: u64,
}

impl AppLogParser {
    pub fn read(&mut self, part: impl Read + Send) -> Result<()> {
        let Self { sessions, malformed, routes, has_records, line_count } = self;
        *line_count = reader::read(text::decoded(part), *line_count, |line, record| {
            let record = match record {
                Ok(record) => record,
                Err(invalid) => return malformed.add(line, invalid),
            };
            *has_records = true;
            let [scope, command, size @ ..] = record.fields(["scope", "command", "cols", "rows"]);
            let what = match scope.string().as_deref() {
                Some("runtime.bootstrap") => {
                    let size = record::size(size).filter(|size| size.area() > 0);
                    let (pid, start) = (record.pid, record.time);
                    return sessions.push(Session { pid, start, size, events: Vec::new() });
                }
                Some("runtime.command") => name(command).as_deref().map(What::of_command),
                Some("runtime.fatal") => {
                    Some(What::Fatal(record.cause().map(|cause| text::excerpt(&cause, 200))))
                }
                _ => None,
            };
            let Some(what) = what else { return };
            if let What::Route(route) = &what {
                routes.insert(route.clone());
            }
            if sessions.is_empty() {
                sessions.push(Session::default());
            }
            if let Some(session) = sessions.last_mut() {
                session.events.push(Logged { what, time: record.time, line });
            }
        })?;
        Ok(())
    }

    pub fn finish(self, path: &Path) -> AppLog {
        let Self { sessions, malformed, routes, has_records, .. } = self;
        let unreadable = malformed.finding().map(|mut finding| {
            (finding.message, finding.at.line) =
                (format!("in the app log, {}", finding.message), None);
            finding
        });
        AppLog { path: path.into(), sessions, routes, unreadable, has_records }
    }
}

impl AppLog {
    pub fn read(path: &Path) -> Result<Self> {
        let mut parser = AppLogParser::default();
        parser
            .read(source::open(path)?)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(parser.finish(path))
    }

    /// Refuses a file that is not an app log at all.
    pub fn with_records(self) -> Result<Self> {
        ensure!(
            self.has_records,
            "{} is not an app log of one JSON object a line: {}",
            source::get_name(&self.path),
            self.unreadable.as_ref().map_or("it is empty", |finding| &finding.message)
        );
        Ok(self)
    }

    /// Drops the complaint about lines that are not JSON, if none is: an app may log plain text.
    pub(crate) fn in_any_format(self) -> Self {
        Self { unreadable: self.unreadable.filter(|_| self.has_records), ..self }
    }

    /// When the app logged each command, and whether it changes the theme.
    pub(crate) fn commands(&self) -> impl Iterator<Item = (Epoch, bool)> {
        let events = self.sessions.iter().flat_map(|session| &session.events);
        let commands = events.filter(|event| !matches!(event.what, What::Fatal(_)));
        commands.filter_map(|event| Some((event.time?, event.what == What::Theme)))
    }

    /// The part of the log that `run` wrote.
    pub(super) fn session_of(&self, run: &Run) -> Option<&Session> {
        let is_its = |session: &&Session| {
            let same_pid = session.pid.zip(run.pid).is_none_or(|(a, b)| a == b);
            let (earliest, latest) = match session.start {
                Some(_) => (run.origin, run.started),
                None => (run.origin.or(run.started), run.ended),
            };
            let time = session.start.or_else(|| session.events.last()?.time);
            same_pid
                && time.zip(earliest).is_none_or(|(time, earliest)| time >= earliest - START_ORDER)
                && time.zip(latest).is_none_or(|(time, latest)| time <= latest + START_ORDER)
        };
        let distance = |session: &&Session| {
            session.start.zip(run.started).map_or(u64::MAX, |(a, b)| a.abs_diff(b))
        };
        self.sessions.iter().filter(is_its).min_by_key(distance)
    }
}
