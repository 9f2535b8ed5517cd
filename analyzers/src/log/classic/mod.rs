//! The counters that Rezi's `frame-audit-report.mjs` prints, for the people and scripts that grep
//! them.
//!
//! This keeps the script's reading of a log, where it misleads too: runs are pooled, frames are
//! known by pid and number, and a field of another type than expected is absent.

mod print;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use anyhow::Result;
use foldhash::HashMap;

use super::json::{Invalid, Value};
use super::record::Record;
use super::stage::{Scope, Stage};
use super::{Select, reader};
use crate::text;

const UNKNOWN: &str = "<unknown>";

/// Reads a log and gives the report.
pub fn report(source: impl Read + Send, select: Select) -> Result<String> {
    let (mut sessions, mut latest) = (BTreeMap::<i64, Session>::new(), None);
    // The latest pid is known only at the end, so until then each is counted by itself.
    let mut counts = HashMap::<Option<i64>, Counts>::default();
    reader::read(text::decoded(source), 0, |_, record| {
        let record = match record {
            Ok(record) => record,
            Err(Invalid::Array) => &Record::default(),
            Err(_) => return,
        };
        let [pid, ts, mode] = record.fields(["pid", "ts", "executionMode"]);
        let pid = integer(pid);
        pid.into_iter().for_each(|pid| sessions.entry(pid).or_default().add(ts, mode));
        latest = pid.or(latest);
        let key = if select == Select::All { None } else { pid };
        if !matches!(select, Select::Pid(expected) if pid != Some(expected)) {
            counts.entry(key).or_default().add(record, pid);
        }
    })?;
    let filter = match select {
        Select::All => None,
        Select::Latest => latest,
        Select::Pid(pid) => Some(pid),
    };
    let counts = counts.remove(&filter).unwrap_or_default();
    Ok(print::Report { filter, sessions, counts }.to_string())
}

fn number(value: Value) -> Option<f64> {
    value.number().filter(|_| !value.is_string())
}

fn integer(value: Value) -> Option<i64> {
    value.integer().filter(|_| !value.is_string())
}

#[derive(Default)]
struct Session {
    records: u64,
    times: Option<(String, String)>,
    modes: BTreeSet<String>,
}

impl Session {
    fn add(&mut self, ts: Value, mode: Value) {
        self.records += 1;
        if let Some(ts) = ts.string() {
            let (first, last) = self.times.get_or_insert_with(|| (ts.to_string(), ts.to_string()));
            if *ts < **first {
                (*ts).clone_into(first);
            } else if *ts > **last {
                (*ts).clone_into(last);
            }
        }
        self.modes
            .extend(mode.name().filter(|mode| !self.modes.contains(&**mode)).map(String::from));
    }
}

/// Values by name, in the order in which they were first seen.
#[derive(Default)]
struct Named<T> {
    values: Vec<(String, T)>,
    indices: HashMap<String, u32>,
}

impl<T: Default> Named<T> {
    fn index(&mut self, name: &str) -> u32 {
        self.indices.get(name).copied().unwrap_or_else(|| {
            self.values.push((name.into(), T::default()));
            *self.indices.entry(name.into()).or_insert(self.values.len() as u32 - 1)
        })
    }

    fn entry(&mut self, name: &str) -> &mut T {
        let index = self.index(name);
        &mut self.values[index as usize].1
    }
}

#[derive(Default)]
struct Route {
    submitted: u64,
    completed: u64,
    bytes: f64,
    commands: f64,
    command_samples: u64,
    invalid_streams: u64,
    opcodes: Named<f64>,
}

/// A hash or a length. Nearly all fit in 32 bits; the rest are kept as they are spelled.
#[derive(Clone, Copy, PartialEq)]
enum Packed {
    Absent,
    Usual(u32),
    Spelled(u32),
}

#[derive(Default)]
struct Frame {
    /// The hash and length of the last submission, and of the last payload.
    submitted: Option<[Packed; 2]>,
    payload: Option<[Packed; 2]>,
    /// How many frames the backend had submitted before this one.
    order: u32,
    route: Option<u32>,
    accepted: bool,
    completed: bool,
    /// Its route has counted it, from whichever scope.
    counted_submitted: bool,
    counted_completed: bool,
}

#[derive(Default)]
struct Counts {
    records: u64,
    stages: Named<u64>,
    frames: BTreeMap<(Option<i64>, i64), Frame>,
    submitted: u32,
    route_names: Named<()>,
    spellings: Named<()>,
    routes: Named<Route>,
    opcodes: Named<f64>,
    /// Payloads, summaries and headers.
    native: [u64; 3],
    has_core_records: bool,
}

impl Counts {
    fn add(&mut self, record: &Record, pid: Option<i64>) {
        use Stage::*;
        self.records += 1;
        *self.stages.entry(&match record.stage {
            Other => record.fields(["stage"])[0].string().unwrap_or(UNKNOWN.into()),
            known => <&str>::from(known).into(),
        }) += 1;
        match (record.scope, record.stage) {
            (Scope::Worker, NativePayload) => self.native[0] += 1,
            (Scope::Worker, NativeSummary) => self.native[1] += 1,
            (Scope::Worker, NativeHeader) => self.native[2] += 1,
            (Scope::Core, Built | CoreCompleted) => self.has_core_records = true,
            (_, Submitted | Completed) => self.frame_record(record, pid),
            (scope, Payload | Accepted) if scope.executes() => self.frame_record(record, pid),
            _ => {}
        }
    }

    fn frame_record(&mut self, record: &Record, pid: Option<i64>) {
        let [seq, hash, bytes, commands, valid] =
            record.fields(["frameSeq", "hash32", "byteLen", "cmdCount", "cmdStreamValid"]);
        let fingerprint = self.pack(hash, bytes);
        let mut nameless = Frame::default();
        let key = integer(seq).map(|seq| (pid, seq));
        let frame = key.map_or(&mut nameless, |key| self.frames.entry(key).or_default());
        let own_route = record.route.name();
        if record.stage == Stage::Submitted
            && matches!(record.scope, Scope::Backend | Scope::BackendInline)
            && key.is_some()
        {
            if frame.submitted.replace(fingerprint).is_none() {
                (frame.order, self.submitted) = (self.submitted, self.submitted + 1);
            }
            let named = own_route.as_deref().filter(|route| *route != UNKNOWN);
            frame.route = named.map(|route| self.route_names.index(route)).or(frame.route);
        }
        let submitted_route = frame.route.map(|index| &*self.route_names.values[index as usize].0);
        let route = own_route.as_deref().or(submitted_route).unwrap_or(UNKNOWN);
        match record.stage {
            Stage::Accepted => frame.accepted = true,
            Stage::Payload => {
                frame.payload = Some(fingerprint);
                add_opcodes(
                    record.opcodes,
                    [&mut self.opcodes, &mut self.routes.entry(route).opcodes],
                );
            }
            Stage::Completed => {
                frame.completed |= record.scope.executes();
                if !std::mem::replace(&mut frame.counted_completed, true) {
                    self.routes.entry(route).completed += 1;
                }
            }
            _ if std::mem::replace(&mut frame.counted_submitted, true) => {}
            _ => {
                let route = self.routes.entry(route);
                route.submitted += 1;
                route.bytes += number(bytes).unwrap_or(0.0);
                route.commands += number(commands).unwrap_or(0.0);
                route.command_samples += u64::from(number(commands).is_some());
                route.invalid_streams += u64::from(valid.spelling() == b"false");
            }
        }
    }

    fn pack(&mut self, hash: Value, bytes: Value) -> [Packed; 2] {
        let hash = hash.string().map_or(Packed::Absent, |hash| {
            let usual =
                hash.parse::<crate::drawlist::Hash32>().ok().filter(|h| h.to_string() == hash);
            let spelled = || serde_json::to_string(&hash).unwrap_or_default();
            usual.map_or_else(
                || Packed::Spelled(self.spellings.index(&spelled())),
                |h| Packed::Usual(h.0),
            )
        });
        let bytes = match integer(bytes).map(u32::try_from) {
            Some(Ok(bytes)) => Packed::Usual(bytes),
            _ if bytes.spelling().is_empty() => Packed::Absent,
            _ => Packed::Spelled(self.spellings.index(&String::from_utf8_lossy(bytes.spelling()))),
        };
        [hash, bytes]
    }
}

fn add_opcodes(histogram: Value, sums: [&mut Named<f64>; 2]) {
    let mut counts = Vec::new();
    histogram.members(|opcode, count| {
        let count = count.number().filter(|count| *count > 0.0);
        counts.extend(count.map(|count| (String::from_utf8_lossy(opcode).into_owned(), count)));
    });
    // JavaScript lists the whole-number keys of an object first, in rising order.
    counts.sort_by_key(|(opcode, _)| opcode.parse().unwrap_or(u64::MAX));
    for sums in sums {
        counts.iter().for_each(|(opcode, count)| *sums.entry(opcode) += count);
    }
}
