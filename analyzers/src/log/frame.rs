//! What the records say of one frame, and the fate that follows from it.

use std::sync::Arc;

use super::latency::Legs;
use super::record::Epoch;
use super::stage::{Scope, Stage};
use crate::Micros;
use crate::drawlist::Hash32;
use crate::{Layer, Location, Size};

/// A healthy frame takes milliseconds. One that the log outlives by this long is not on its way.
const MAX_FLIGHT: Micros = 2_000_000;
/// An executor may hold a frame until its next tick, and a newer one may arrive meanwhile. This is
/// one tick at 10 frames a second.
const MAX_REPLACEMENT_DELAY: Micros = 100_000;

/// How a submitted frame ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Fate {
    Completed,
    /// A newer frame took its place before it was drawn.
    Coalesced,
    DroppedAtShutdown,
    /// The log ends before it could finish.
    InFlight,
    Failed,
    Lost,
}

/// A submitted frame.
#[derive(Clone, Debug)]
pub struct Frame {
    pub id: FrameId,
    /// The line of its `frame.submitted`.
    pub line: u64,
    pub time: Option<Epoch>,
    /// Microseconds since its process started.
    pub(super) clock: Option<i64>,
    pub hash: Option<Hash32>,
    pub bytes: u64,
    /// The size that the app believed the terminal to have.
    pub viewport: Option<Size>,
    pub fate: Fate,
    pub latency_us: Option<Micros>,
}

#[derive(Clone, Debug, Default)]
pub struct FrameId {
    pub seq: i64,
    pub route: Option<Arc<str>>,
}

impl FrameId {
    pub fn at(&self, line: u64) -> Location {
        let route = self.route.as_deref().map(String::from);
        Location { frame_seq: Some(self.seq), route, line: Some(line), ..Location::default() }
    }
}

/// A hash, and the line that gave it.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub hash: Hash32,
    pub line: u64,
}

/// A record that says that something went wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    pub scope: Scope,
    pub stage: Stage,
    pub line: u64,
    /// On the run's own clock.
    pub at: Option<i64>,
    pub cause: String,
    /// Overrides the layer that `scope` and `stage` imply.
    pub layer: Option<Layer>,
    /// Its cause is that the app was quitting.
    pub is_shutdown: bool,
}

impl Failure {
    pub fn is_fault(&self) -> bool {
        !self.is_shutdown
    }
}

/// What the log has shown so far that frames get through.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// The highest frame that completed, and the line that submitted it.
    pub completed: Option<(i64, u64)>,
    /// When the first frame was submitted that no completion has followed.
    pub stalled_since: Option<i64>,
    /// When the frame after the one being evaluated was submitted.
    pub next_submitted_at: Option<i64>,
    pub now: Option<i64>,
}

/// A frame whose records may still be coming. Its times are on the run's own clock.
#[derive(Clone, Default)]
pub struct Pending {
    pub submission: Option<Frame>,
    pub submitted_at: Option<i64>,
    pub payload_at: Option<i64>,
    pub taken_at: Option<i64>,
    pub presented_at: Option<i64>,
    pub completed_at: Option<i64>,
    /// The executor's first hash, and its first that differs from that.
    pub executor_hashes: [Option<Mark>; 2],
    pub opcodes: Vec<(u16, u64)>,
    /// The first record that calls its command stream broken.
    pub invalid_stream: Option<(Stage, u64)>,
    pub furthest: Option<Stage>,
    pub completed: bool,
    pub executor_is_done: bool,
    pub coalesced: bool,
    /// The time of the executor's last record that it had the frame.
    pub held_at: Option<i64>,
    /// When a record first said that a newer frame had replaced it.
    pub replaced_at: Option<i64>,
    /// That record is the executor's.
    pub replaced_by_executor: bool,
    /// A record that puts its end down to a shutdown.
    pub stopped: Option<Box<Failure>>,
    pub failure: Option<Box<Failure>>,
}

impl Pending {
    pub fn id(&self, seq: i64) -> FrameId {
        FrameId { seq, route: self.submission.as_ref().and_then(|frame| frame.id.route.clone()) }
    }

    pub fn suffer(&mut self, failure: Option<Failure>) {
        if let Some(failure) = failure {
            let first = if failure.is_shutdown { &mut self.stopped } else { &mut self.failure };
            first.get_or_insert(Box::new(failure));
        }
    }

    pub fn hashed_by_executor(&mut self, mark: Mark) {
        match &mut self.executor_hashes {
            [first @ None, _] => *first = Some(mark),
            [Some(first), second @ None] if first.hash != mark.hash => *second = Some(mark),
            _ => {}
        }
    }

    /// Whether no more records are to be expected, stragglers apart.
    pub fn is_finished(&self) -> bool {
        self.submission.is_some() && (self.executor_is_done || self.coalesced)
    }

    pub fn fate(&self, seq: i64, progress: Progress) -> Fate {
        let (completed_seq, completed_line) = progress.completed.unwrap_or((i64::MIN, 0));
        let is_overdue = |age: Option<Micros>| age.is_some_and(|age| age > MAX_FLIGHT);
        let is_stalled = is_overdue(between(progress.stalled_since, progress.now));
        match &self.stopped {
            _ if self.failure.is_some() => Fate::Failed,
            _ if self.completed => Fate::Completed,
            // Nothing took its place on the screen.
            _ if self.coalesced && completed_seq < seq && is_stalled => Fate::Lost,
            _ if self.get_replacement_delay(progress).is_some() => Fate::Lost,
            _ if self.coalesced => Fate::Coalesced,
            // It was no shutdown if the app went on drawing.
            Some(stop) if completed_line > stop.line => Fate::Failed,
            _ if is_overdue(self.age(progress)) => Fate::Lost,
            Some(_) => Fate::DroppedAtShutdown,
            None if completed_seq > seq => Fate::Lost,

            None => Fate::InFlight,
        }
    }

    /// For a frame logged as coalesced with no newer one to replace it, how much later one came.
    ///
    /// The backend logs `frame.coalesced` for each frame before one that was accepted, whatever the
    /// executor did with it. So without the executor's own record, its last one is the discard.
    pub fn get_replacement_delay(&self, progress: Progress) -> Option<Micros> {
        let replaced_at = self.replaced_at?;
        let discarded_at = self.held_at.filter(|_| !self.replaced_by_executor);
        let exceeding =
            |start, limit| between(start, progress.next_submitted_at).filter(|&time| time > limit);
        exceeding(discarded_at.or(Some(replaced_at)), MAX_REPLACEMENT_DELAY)
            .or(exceeding(self.submitted_at, MAX_FLIGHT))
    }

    /// How long it has been under way, or was when a shutdown dropped it.
    pub fn age(&self, progress: Progress) -> Option<Micros> {
        between(self.submitted_at, self.stopped.as_ref().map_or(progress.now, |stop| stop.at))
    }

    pub fn latency(&self) -> Legs<Option<Micros>> {
        Legs {
            queue: between(self.submitted_at, self.payload_at),
            submit: between(self.payload_at, self.taken_at),
            present: between(self.taken_at, self.presented_at),
            total: between(self.submitted_at, self.completed_at),
        }
    }
}

fn between(start: Option<i64>, end: Option<i64>) -> Option<Micros> {
    Some((end? - start?).max(0) as Micros)
}
