//! Holds what the engine says it was given against what the executor handed it.
//!
//! The engine numbers frames in its own way, so its records pair with the payloads before them.

use std::collections::VecDeque;

use super::frame::Failure;
use super::push_bounded;
use super::record::{self, Record};
use super::stage::Stage;
use crate::Layer;
use crate::drawlist::{Hash32, PREFIX};

/// The engine's trace is drained after each frame, so it is rarely behind by more than one.
const MAX_BEHIND: usize = 8;

#[derive(Clone, Copy)]
struct Payload {
    seq: i64,
    line: u64,
    bytes: Option<i64>,
    commands: Option<i64>,
    prefix: Option<Hash32>,
}

/// The payloads that no native record of each kind has answered yet.
#[derive(Clone, Default)]
pub struct NativeTrace {
    unsummarized: VecDeque<Payload>,
    unhashed: VecDeque<Payload>,
    /// The `frameId` of the last summary. The engine increments it at each present.
    engine_frame_id: Option<u32>,
    /// The frame and line of a `frame.present.result` since that summary, until the engine traces it.
    unconfirmed_present: Option<(i64, u64)>,
}

/// The frame that a native record is about and, if the two disagree, what each side saw.
pub type Answer = (i64, Option<[(String, u64); 2]>);

impl NativeTrace {
    pub fn payload(&mut self, seq: i64, record: &Record, line: u64) {
        let (bytes, commands, prefix) =
            (record.bytes, record.commands, record::hash(record.prefix_hash));
        let payload = Payload { seq, line, bytes, commands, prefix };
        push_bounded(&mut self.unsummarized, payload, MAX_BEHIND);
        push_bounded(&mut self.unhashed, payload, MAX_BEHIND);
    }

    pub fn note_present(&mut self, seq: i64, line: u64) {
        self.unconfirmed_present = Some((seq, line));
    }

    pub fn confirm_present(&mut self) {
        self.unconfirmed_present = None;
    }

    /// The frame whose present did not reach the engine, if `record` is a summary that proves it.
    ///
    /// A missing `native.perf.diffPath` is no proof by itself, since the trace's ring may overflow.
    pub fn take_skipped_present(&mut self, record: &Record, line: u64) -> Option<(i64, Failure)> {
        if record.stage != Stage::NativeSummary {
            return None;
        }
        let previous_id = std::mem::replace(&mut self.engine_frame_id, record.engine_frame_id);
        let (seq, present_line) = self.unconfirmed_present.take()?;
        let id = previous_id.filter(|_| previous_id == record.engine_frame_id)?;
        let cause = format!(
            "the present is logged as successful, but never reached the engine, which traced no \
             native.perf.diffPath and is still at frameId {id} on line {line}"
        );
        let failure = Failure {
            scope: record.scope,
            stage: Stage::PresentResult,
            line: present_line,
            at: None,
            cause,
            layer: Some(Layer::Executor),
            is_shutdown: false,
        };
        Some((seq, failure))
    }

    pub fn answer(&mut self, record: &Record, line: u64) -> Option<Answer> {
        match record.stage {
            Stage::NativeSummary => self.summary(record, line),
            _ => self.bytes(record, line),
        }
    }

    fn summary(&mut self, record: &Record, line: u64) -> Option<Answer> {
        let Record { bytes, commands, .. } = *record;
        // The counts of a drawlist that the engine refused mean nothing.
        let agrees = |payload: &Payload| {
            record.failed || (agree(payload.bytes, bytes) && agree(payload.commands, commands))
        };
        let (payload, agreed) = take(&mut self.unsummarized, agrees)?;
        let spell = |bytes: Option<i64>, commands: Option<i64>| {
            let [bytes, commands] =
                [bytes, commands].map(|n| n.map_or("?".into(), |n| n.to_string()));
            format!("{bytes} bytes, {commands} commands")
        };
        let sides = || {
            [(spell(payload.bytes, payload.commands), payload.line), (spell(bytes, commands), line)]
        };
        Some((payload.seq, (!agreed).then(sides)))
    }

    fn bytes(&mut self, record: &Record, line: u64) -> Option<Answer> {
        let ([size], prefix) = (record.fields(["payloadSize"]), record.prefix_hash);
        let size = size.integer().unwrap_or(PREFIX as i64);
        let hash = record.hash.filter(|_| size <= PREFIX as i64).or(record::hash(prefix))?;
        let agrees = |payload: &Payload| {
            let is_shorter = payload.bytes.is_some_and(|bytes| size < bytes.min(PREFIX as i64));
            is_shorter || agree(payload.prefix, Some(hash))
        };
        let (payload, agreed) = take(&mut self.unhashed, agrees)?;
        let spell = |hash: Hash32| format!("prefix hash {hash}");
        let sides = |prefix| [(spell(prefix), payload.line), (spell(hash), line)];
        Some((payload.seq, payload.prefix.filter(|_| !agreed).map(sides)))
    }
}

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

/// Takes the latest payload that agrees, or else the latest, with all that came before it.
fn take(
    waiting: &mut VecDeque<Payload>,
    agrees: impl Fn(&Payload) -> bool,
) -> Option<(Payload, bool)> {
    let agreeing = waiting.iter().rposition(agrees);
    let payload = waiting.drain(..agreeing.map_or(waiting.len(), |index| index + 1)).next_back()?;
    Some((payload, agreeing.is_some()))
}
