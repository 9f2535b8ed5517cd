//! Reads `frame.intended` records from the audit log, only as far as the markers have come.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use anyhow::Result;
use memchr::memmem;
use serde_json::{Map, Value};

use super::record::parse_integer;
use crate::Location;
use crate::log::{Epoch, Stage};
use crate::text::Lines;

/// Orders the frames of one pid: how often `frameSeq` has restarted, as after `exec`, then `frameSeq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameKey(u64, i64);

impl FrameKey {
    /// The key of the frame `seq` that follows the frame `previous`.
    pub fn following(previous: Option<Self>, seq: i64) -> Self {
        Self(previous.map_or(0, |Self(restarts, last)| restarts + u64::from(seq <= last)), seq)
    }
}

pub struct LoggedRecord {
    pub key: FrameKey,
    pub time: Option<Epoch>,
    /// Its pid, `frameSeq` and line.
    pub origin: Location,
    pub fields: Map<String, Value>,
}

#[derive(Default)]
struct Queue {
    records: VecDeque<LoggedRecord>,
    last_key: Option<FrameKey>,
}

pub struct RecordReader {
    path: PathBuf,
    /// None until the app has created the log.
    lines: Option<Lines>,
    /// By pid, the records that have been read and not taken.
    queues: BTreeMap<i64, Queue>,
    /// The first line of a record without a whole `pid` and `frameSeq`, and the number of those.
    pub unidentified: Option<(u64, u64)>,
}

impl RecordReader {
    pub fn new(path: PathBuf) -> Self {
        Self { path, lines: None, queues: BTreeMap::new(), unidentified: None }
    }

    /// The next record of `pid`, unless its key is past `limit`.
    pub fn take_up_to(&mut self, pid: i64, limit: FrameKey) -> Result<Option<LoggedRecord>> {
        while self.queues.get(&pid).is_none_or(|queue| queue.records.is_empty()) {
            if self.read_record()?.is_none() {
                return Ok(None);
            }
        }
        let queue = self.queues.get_mut(&pid).expect("it has a record");
        Ok(queue.records.pop_front_if(|record| record.key <= limit))
    }

    /// The next record of any pid.
    pub fn take_any(&mut self) -> Result<Option<LoggedRecord>> {
        while let Some(mut queue) = self.queues.first_entry() {
            match queue.get_mut().records.pop_front() {
                Some(record) => return Ok(Some(record)),
                None => _ = queue.remove(),
            }
        }
        let pid = self.read_record()?;
        Ok(pid.and_then(|pid| self.queues.get_mut(&pid)?.records.pop_front()))
    }

    /// Queues one more record and returns its pid. None at the end of the log.
    fn read_record(&mut self) -> Result<Option<i64>> {
        if self.lines.is_none() && self.path.is_file() {
            self.lines = Some(Lines::open(&self.path)?);
        }
        let Some(lines) = &mut self.lines else { return Ok(None) };
        let stage: &str = Stage::Intended.into();
        let finder = memmem::Finder::new(stage);
        while lines.advance()? {
            // The log audit reports a line that is not JSON.
            let parse = |_| serde_json::from_slice::<Map<String, Value>>(lines.line()).ok();
            let fields = finder.find(lines.line()).and_then(parse);
            let is_intended = |fields: &Map<_, _>| fields.get("stage").is_some_and(|s| s == stage);
            let Some(fields) = fields.filter(is_intended) else { continue };
            let [pid, frame_seq] = ["pid", "frameSeq"].map(|key| parse_integer(fields.get(key)?));
            let Some((id, seq)) = pid.zip(frame_seq) else {
                self.unidentified.get_or_insert((lines.number(), 0)).1 += 1;
                continue;
            };
            let queue = self.queues.entry(id).or_default();
            let key = *queue.last_key.insert(FrameKey::following(queue.last_key, seq));
            let time = fields.get("ts").and_then(|ts| ts.as_str()?.parse().ok());
            let time = time.map(jiff::Timestamp::as_microsecond);
            let origin =
                Location { pid, frame_seq, line: Some(lines.number()), ..Location::default() };
            queue.records.push_back(LoggedRecord { key, time, origin, fields });
            return Ok(pid);
        }
        Ok(None)
    }
}
