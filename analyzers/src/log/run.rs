//! What one run of an app did, as its log tells it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use strum::VariantArray;

use super::empty_table::Table;
use super::faults::Fault;
use super::frame::{Fate, Frame};
use super::latency::{Legs, Percentiles};
use super::record::Epoch;
use super::stage::{Mode, Scope, Stage};
use crate::drawlist::Opcode;
use crate::{Location, Size};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    pub pid: Option<i64>,
    pub mode: Option<Mode>,
    /// The time of its earliest record.
    #[serde(serialize_with = "timestamp")]
    pub started: Option<Epoch>,
    /// The time of its latest record.
    #[serde(serialize_with = "timestamp")]
    pub ended: Option<Epoch>,
    pub records: u64,
    /// All of its frames, with a route or not.
    #[serde(flatten)]
    pub all: Summary,
    pub routes: BTreeMap<Arc<str>, Summary>,
    pub stages: Stages,
    pub native: Native,
    pub tables: Vec<Table>,
    /// Each frame, if [`Options::keep_frames`](super::Options::keep_frames) asked for them.
    #[serde(skip)]
    pub frames: Vec<Frame>,
    /// The first frame of each stretch that was built for one size, and the stretch's length.
    #[serde(skip)]
    pub(crate) viewports: Vec<(Frame, u64)>,
    #[serde(skip)]
    pub(crate) faults: Vec<Fault>,
    /// When its process started.
    #[serde(skip)]
    pub(crate) origin: Option<Epoch>,
    /// When the last frame that completed was submitted.
    #[serde(skip)]
    pub(crate) last_completed: Option<Epoch>,
    /// When a frame was first given up because the app was stopping.
    #[serde(skip)]
    pub(crate) stopping: Option<Epoch>,
}

impl Run {
    /// The kept frames that were submitted in a span of time, in microseconds since 1970.
    pub(crate) fn frames_in(&self, span: Range<Epoch>) -> impl Iterator<Item = &Frame> + Clone {
        let before = |time| self.frames.partition_point(|frame| frame.time < Some(time));
        self.frames[before(span.start.min(span.end))..before(span.end)].iter()
    }

    /// Whether kept frames can be joined to a recording.
    pub(crate) fn has_timed_frames(&self) -> bool {
        self.frames.iter().any(|frame| frame.time.is_some())
    }

    pub(crate) fn location(&self) -> Location {
        Location { pid: self.pid, ..Location::default() }
    }
}

/// Totals over some frames.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// How many were submitted.
    pub frames: u64,
    pub fates: Fates,
    pub bytes: u64,
    /// The commands of the drawlists that reached the executor, the most frequent first.
    #[serde(serialize_with = "as_map")]
    pub opcodes: Vec<(Opcode, u64)>,
    pub latency_us: Legs<Option<Percentiles>>,
    pub viewports: BTreeSet<Size>,
}

/// How many frames met each fate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fates(pub(super) [u64; Fate::VARIANTS.len()]);

impl Fates {
    pub fn of(&self, fate: Fate) -> u64 {
        self.0[fate as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Fate, u64)> + use<> {
        Fate::VARIANTS.iter().copied().zip(self.0)
    }
}

impl Serialize for Fates {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter().map(|(fate, count)| (fate.to_string(), count)))
    }
}

/// How many records each scope wrote of each stage, in the order of a frame's life.
#[derive(Clone, Debug, Default)]
pub struct Stages(pub Vec<(Stage, Scope, u64)>);

impl Stages {
    pub fn count(&self, stage: Stage) -> u64 {
        self.0.iter().filter(|entry| entry.0 == stage).map(|entry| entry.2).sum()
    }
}

impl Serialize for Stages {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let by_stage = self.0.chunk_by(|a, b| a.0 == b.0).map(|entries| {
            let scopes = entries.iter().map(|(_, scope, count)| (scope.to_string(), count));
            (entries[0].0.to_string(), scopes.collect::<BTreeMap<_, _>>())
        });
        to.collect_map(by_stage)
    }
}

/// The records of the engine's own trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Native {
    pub headers: u64,
    pub summaries: u64,
    pub payloads: u64,
}

fn as_map<S: Serializer>(counts: &[(Opcode, u64)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(counts.iter().map(|(opcode, count)| (opcode.to_string(), count)))
}

fn timestamp<S: Serializer>(time: &Option<Epoch>, to: S) -> Result<S::Ok, S::Error> {
    time.map(iso).serialize(to)
}

/// A time as a log writes it.
pub fn iso(time: Epoch) -> String {
    format!("{:.3}", jiff::Timestamp::from_microsecond(time).unwrap_or_default())
}
