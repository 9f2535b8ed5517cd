//! Picks records out of a log, by what they say and by the frame that they are about.
//!
//! Many records name no frame or route: the core's, the engine's and the worker's. They are traced
//! to the submission that does.

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;

use anyhow::Result;

use super::json::{self, Value};
use super::record::{Epoch, Record};
use super::run::Run;
use super::stage::{Scope, Stage};
use super::{name, push_bounded, reader};
use crate::drawlist::Hash32;
use crate::text;

/// Records about a frame come while it is among this many of the newest.
const RECENT_FRAMES: usize = 64;
const MAX_PIDS: usize = 256;

/// Which records to keep. An empty list keeps all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub pid: Option<i64>,
    pub since: Option<Epoch>,
    /// Stages or their leading parts, such as `frame.submit`. An app log has scopes instead.
    pub stages: Vec<String>,
    pub routes: Vec<String>,
    pub frames: Vec<i64>,
}

impl Filter {
    /// Narrows it to the records of the latest run, whose app may log on after its last frame.
    pub fn of_latest(self, run: &Run) -> Self {
        Self { pid: run.pid, since: run.origin.or(run.started), ..self }
    }

    fn keeps(&self, entry: &Entry) -> bool {
        let is_stage = |expected: &String| {
            let rest = entry.stage.strip_prefix(expected.trim_end_matches(['*', '.']));
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with('.') || expected.ends_with('*')
            })
        };

        self.pid.zip(entry.pid).is_none_or(|(expected, pid)| expected == pid)
            && entry.time.zip(self.since).is_none_or(|(time, since)| time >= since)
            && (self.stages.is_empty() || self.stages.iter().any(is_stage))
            && (self.routes.is_empty()
                || entry.route.as_ref().is_some_and(|r| self.routes.contains(r)))
            && (self.frames.is_empty() || entry.frame.is_some_and(|seq| self.frames.contains(&seq)))
    }
}

/// A record, with the frame and route that it was traced to.
#[derive(Clone, Debug)]
pub struct Entry {
    pub line: u64,
    pub time: Option<Epoch>,
    pub pid: Option<i64>,
    /// The line at which its run began, which tells apart runs that share a pid.
    pub run: u64,
    pub scope: Option<String>,
    /// In an app log, its scope.
    pub stage: String,
    pub frame: Option<i64>,
    pub route: Option<String>,
    /// The JSON object, as it was written.
    pub text: String,
}

/// Lists the records of a log that it takes in parts, each of whole lines.
pub struct Lister<'a> {
    filter: &'a Filter,
    lines: u64,
    /// How many records it has read of the pid that was asked for.
    pub records: u64,
    pid: Option<i64>,
    traces: BTreeMap<Option<i64>, Trace>,
}

impl<'a> Lister<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        Self { filter, lines: 0, records: 0, pid: None, traces: BTreeMap::new() }
    }

    pub fn read(
        &mut self,
        part: impl Read + Send,
        mut visit: impl FnMut(Entry) + Send,
    ) -> Result<()> {
        let filter = self.filter;
        let mut keep = |entry: Entry| filter.keeps(&entry).then(|| visit(entry));
        self.lines = reader::read(text::decoded(part), self.lines, |line, record| {
            let Ok(record) = record else { return };
            self.pid = record.pid.or(self.pid);
            self.records += u64::from(filter.pid.is_none_or(|pid| self.pid == Some(pid)));
            if self.traces.len() > MAX_PIDS || record.starts_run() {
                let pid = self.pid;
                let crowded = self.traces.len() > MAX_PIDS;
                self.traces.retain(|other, _| (*other == pid) == crowded);
            }
            let trace = self
                .traces
                .entry(self.pid)
                .or_insert_with(|| Trace { began: line, ..Trace::default() });
            let entry = Entry::of(record, line, self.pid, trace.began);
            trace.follow(record, entry, &mut |entry| _ = keep(entry));
        })?;
        Ok(())
    }

    /// The records that were held back for a submission that never came.
    pub fn finish(self) -> impl Iterator<Item = Entry> {
        let held = self.traces.into_values().filter_map(|trace| Some(trace.early_build?.0));
        held.filter(|entry| self.filter.keeps(entry))
    }
}

impl Entry {
    /// Each key with its value as it is spelled, but without the quotes of a single word.
    pub fn fields(&self) -> Vec<(String, String)> {
        let mut fields = Vec::new();
        // The line was read once already.
        let _ = json::members(self.text.as_bytes(), |key, value| {
            let word =
                Some(value.unquoted()).filter(|word| !word.is_empty() && !word.contains(&b' '));
            let [key, value] = [key, word.unwrap_or(value.spelling())].map(String::from_utf8_lossy);
            fields.push((key.into(), value.into()));
        });
        fields
    }

    fn of(record: &Record, line: u64, pid: Option<i64>, run: u64) -> Self {
        let [scope, stage] = record.fields(["scope", "stage"]).map(name);
        let (scope, stage) = if stage.is_some() { (scope, stage) } else { (None, scope) };
        Self {
            line,
            time: record.time,
            pid,
            run,
            scope,
            stage: stage.unwrap_or_default(),
            frame: None,
            route: name(record.route),
            text: String::from_utf8_lossy(record.text.trim_ascii()).into(),
        }
    }
}

struct Recent {
    seq: i64,
    route: Option<String>,
    hash: Option<Hash32>,
    /// The core's number for it, once its `drawlist.built` is known.
    tick: Option<Option<i64>>,
}

/// The newest frames of one process.
#[derive(Default)]
struct Trace {
    began: u64,
    recent: VecDeque<Recent>,
    /// A `drawlist.built` that waits for its submission, and its tick.
    early_build: Option<(Entry, Option<i64>)>,
    /// The frame that the engine was given last.
    executing: Option<i64>,
}

impl Trace {
    fn follow(&mut self, record: &Record, mut entry: Entry, visit: &mut dyn FnMut(Entry)) {
        let is_core =
            matches!(record.scope, Scope::WidgetRenderer | Scope::RawRenderer | Scope::Core);
        let tick = || record.fields(["tick"])[0].integer().or(record.seq);
        entry.frame = match (record.stage, record.seq) {
            (Stage::Built, _) => {
                self.early_build.take().into_iter().for_each(|(entry, _)| visit(entry));
                // A frame that was built in place is submitted first, so its hash is known.
                let is_lone = self.recent.iter().rev().nth(1).is_some_and(|f| f.tick.is_some());
                let unbuilt = self.recent.back_mut().filter(|frame| frame.tick.is_none());
                match unbuilt.filter(|frame| is_lone || frame.hash == record.hash) {
                    Some(frame) => {
                        frame.tick = Some(tick());
                        Some(frame.seq)
                    }
                    None => return self.early_build = Some((entry, tick())),
                }
            }
            (Stage::Submitted, Some(seq)) => {
                let built = self.early_build.take().map(|(built, tick)| {
                    visit(Entry { frame: Some(seq), route: entry.route.clone(), ..built });
                    tick
                });
                let frame =
                    Recent { seq, route: entry.route.clone(), hash: record.hash, tick: built };
                push_bounded(&mut self.recent, frame, RECENT_FRAMES);
                Some(seq)
            }
            _ if is_core => {
                let tick = tick().map(Some);
                self.recent.iter().rfind(|f| tick.is_some() && f.tick == tick).map(|f| f.seq)
            }
            (Stage::FrameStatus, _) => {
                record.fields(["completedSeq", "acceptedSeq"]).into_iter().find_map(Value::integer)
            }
            (_, None) if entry.stage.starts_with("native.") || record.stage == Stage::Throw => {
                self.executing
            }
            (_, seq) => seq,
        };
        if record.stage == Stage::Payload {
            self.executing = record.seq;
        }
        if let Some(frame) = self.recent.iter().rfind(|frame| Some(frame.seq) == entry.frame) {
            entry.route = frame.route.clone().or(entry.route);
        }
        visit(entry);
    }
}
