//! Follows the frames of one run from record to record.

mod verdict;

use std::collections::BTreeMap;

use strum::EnumCount;

use super::Options;
use super::empty_table::Tables;
use super::faults::{Boundary, Faults};
use super::frame::{Failure, Fate, Frame, FrameId, Mark, Pending};
use super::json::{self, Value};
use super::native::NativeTrace;
use super::pairing::Pairing;
use super::record::{self, Epoch, Record};
use super::run::Run;
use super::stage::{Scope, Stage};
use super::tally::Tally;
use crate::Micros;
use crate::drawlist::Hash32;

/// A finished frame waits for stragglers while this many more begin.
const STRAGGLERS: usize = 32;
/// An unfinished one waits this long. Rezi allows 4 in flight.
const MAX_PENDING: usize = 1024;
/// What a backend says of the frames that it gives up when the app quits.
const SHUTDOWN_WORDS: [&str; 3] = ["stopped", "shutdown", "disposed"];

#[derive(Clone)]
pub struct Tracker {
    pub run: Run,
    max_latency: Option<Micros>,
    keep_frames: bool,
    pending: BTreeMap<i64, Pending>,
    /// The highest frame that is no longer pending.
    retired: Option<i64>,
    /// The highest frame that the executor, and that the backend, saw complete, and its line.
    completed: [Option<(i64, u64)>; 2],
    /// The best guess at when the process started: `ts` is rounded down, so the latest.
    origin: Option<Epoch>,
    now: Option<i64>,
    stalled_since: Option<i64>,
    counts: [[u64; Scope::COUNT]; Stage::COUNT],
    /// The line that turned the native trace on, or failed to.
    native_trace: Option<u64>,
    native: NativeTrace,
    pairing: Pairing,
    last_built: Option<(i64, Hash32)>,
    tables: Tables,
    tally: Tally,
    faults: Faults,
    /// How often the core called its own drawlist broken, and the first line that did.
    built_invalid: Option<(u64, u64)>,
    /// The first `fatal` record, and the first error that names no frame.
    fatal: Option<Failure>,
    error: Option<Failure>,
    /// The first record that speaks of a shutdown, until a later frame shows that there was none.
    stop: Option<Failure>,
}

impl Tracker {
    pub fn new(pid: Option<i64>, options: &Options) -> Self {
        Self {
            run: Run { pid, ..Run::default() },
            max_latency: options.max_latency,
            keep_frames: options.keep_frames,
            pending: BTreeMap::new(),
            retired: None,
            completed: [None; 2],
            origin: None,
            now: None,
            stalled_since: None,
            counts: [[0; Scope::COUNT]; Stage::COUNT],
            native_trace: None,
            native: NativeTrace::default(),
            pairing: Pairing::default(),
            last_built: None,
            tables: Tables::default(),
            tally: Tally::new(options.list_required_routes()),
            faults: Faults::default(),
            built_invalid: None,
            fatal: None,
            error: None,
            stop: None,
        }
    }

    /// Whether a submission is one that was seen, written twice.
    pub fn repeats(&self, record: &Record) -> bool {
        let pending =
            record.seq.and_then(|seq| self.pending.last_key_value().filter(|last| *last.0 == seq));
        pending
            .is_some_and(|(_, frame)| !frame.completed && frame.submitted_at == self.clock(record))
    }

    pub fn record(&mut self, record: &Record, line: u64) {
        self.run.records += 1;
        if record.stage == Stage::Other {
            return;
        }
        self.counts[record.stage as usize][record.scope as usize] += 1;
        self.run.mode = self.run.mode.or(record.scope.mode());
        self.run.started = self.run.started.into_iter().chain(record.time).min();
        self.run.ended = self.run.ended.max(record.time);
        self.run.origin = self.run.origin.or(record.origin());
        self.origin = self.origin.max(record.origin());
        self.now = self.now.max(self.clock(record));
        self.pairing.in_step |= record.starts_run();
        if matches!(record.stage, Stage::Built | Stage::Submitted) {
            self.tables.frame += 1;
        }
        match record.stage {
            Stage::TableLayout => self.tables.layout(record, line),
            Stage::Built => self.built(record, line),
            Stage::NativeEnable | Stage::NativeEnableError => self.native_trace = Some(line),
            Stage::NativeDisable => self.native_trace = None,
            Stage::NativeSummary | Stage::NativePayload => self.native_record(record, line),
            Stage::NativeDiffPath => self.native.confirm_present(),
            Stage::Fatal | Stage::Throw | Stage::CoreAcceptedError | Stage::CoreCompletedError => {
                self.error(record, line);
            }
            // The raw renderer's numbers are its own.
            Stage::Request | Stage::CoreAccepted | Stage::CoreCompleted => {}
            _ => record.seq.into_iter().for_each(|seq| self.frame_record(seq, record, line)),
        }
    }

    /// When a record was written, on a clock that does not jump if it has one.
    fn clock(&self, record: &Record) -> Option<i64> {
        record.clock.map(|clock| clock + self.run.origin.unwrap_or(0)).or(record.time)
    }

    fn built(&mut self, record: &Record, line: u64) {
        // A log that is mirrored into itself has each line twice.
        let built = record.clock.zip(record.hash);
        if built.is_some() && std::mem::replace(&mut self.last_built, built) == built {
            return;
        }

        if record.invalid_stream {
            self.built_invalid.get_or_insert((0, line)).0 += 1;
        }
        if let Some(hash) = record.hash {
            self.pairing.built(Mark { hash, line });
            self.pair(false);
        }
    }

    fn pair(&mut self, at_end: bool) {
        while let Some((marks, id)) = self.pairing.next_mismatch(at_end) {
            // A core that draws into a shared slot hashes it after the backend has published it.
            let [built, submitted] = marks;
            let (boundary, marks) = match built.line > submitted.line {
                true => (Boundary::SharedSlot, [submitted, built]),
                false => (Boundary::CoreToBackend, marks),
            };
            self.faults.hashes_differ(boundary, &id, marks);
        }
    }

    fn frame_record(&mut self, seq: i64, record: &Record, line: u64) {
        let failure = self.failure(record, line);
        if self.retired >= Some(seq) {
            self.error = self.error.take().or(failure.filter(Failure::is_fault));
            return;
        }
        if record.stage == Stage::Submitted {
            self.submitted(seq, record, line);
        }
        let at = self.clock(record);
        let frame = self.pending.entry(seq).or_default();
        // The backend logs `frame.accepted` for skipped frames too.
        let is_acknowledgement = (record.scope, record.stage) == (Scope::Backend, Stage::Accepted);
        if record.stage <= Stage::PresentResult && !is_acknowledgement {
            frame.furthest = frame.furthest.max(Some(record.stage));
            if record.stage >= Stage::Received {
                frame.held_at = at;
            }
        }
        if record.invalid_stream {
            frame.invalid_stream.get_or_insert((record.stage, line));
        }
        if record.scope != Scope::Backend
            && let Some(hash) = record.hash
        {
            frame.hashed_by_executor(Mark { hash, line });
        }
        frame.suffer(failure);
        match record.stage {
            Stage::Payload if frame.payload_at.is_none() => {
                (frame.payload_at, frame.opcodes) = (at, histogram(record.opcodes));
                self.native.payload(seq, record, line);
            }
            Stage::SubmitResult => frame.taken_at = at,
            Stage::PresentResult => {
                frame.presented_at = at;
                self.native.note_present(seq, line);
            }
            Stage::Completed => {
                let by_backend = record.scope == Scope::Backend;
                frame.completed_at = frame.completed_at.into_iter().chain(at).min();
                frame.completed = true;
                frame.executor_is_done |= !by_backend;
                let submitted = frame.submission.as_ref().map_or(0, |frame| frame.line);
                let highest = &mut self.completed[usize::from(by_backend)];
                *highest = (*highest).max(Some((seq, submitted)));
                self.stalled_since = None;
                if let Some(stop) = self.stop.take_if(|stop| stop.line < submitted) {
                    self.run.stopping = None;
                    self.fatal = self.fatal.take().or((stop.stage == Stage::Fatal).then_some(stop));
                }
            }
            Stage::Coalesced | Stage::Overwritten if !frame.coalesced => {
                (frame.coalesced, frame.replaced_at) = (true, at);
                frame.replaced_by_executor = record.scope.executes();
            }
            // The core has reclaimed its slot for a frame that it may still be building.
            Stage::SubmitStale => frame.coalesced = true,
            _ => {}
        }
        while self.pending.len() > STRAGGLERS
            && let Some((_, oldest)) = self.pending.first_key_value()
            && (oldest.is_finished() || self.pending.len() > MAX_PENDING)
        {
            self.retire_oldest();
        }
    }

    fn submitted(&mut self, seq: i64, record: &Record, line: u64) {
        let at = self.clock(record);
        let frame = self.pending.entry(seq).or_default();
        if frame.submission.is_some() {
            return;
        }
        let (id, hash) = (FrameId { seq, route: self.tally.route(record.route) }, record.hash);
        hash.into_iter().for_each(|hash| self.pairing.submitted(Mark { hash, line }, id.clone()));
        if frame.opcodes.is_empty() {
            frame.opcodes = histogram(record.opcodes);
        }
        frame.submitted_at = at;
        self.stalled_since = self.stalled_since.or(at);
        frame.submission = Some(Frame {
            id,
            line,
            time: record.time,
            clock: record.clock,
            hash,
            bytes: record.bytes.unwrap_or(0).max(0) as u64,
            viewport: record::size(record.viewport),
            fate: Fate::InFlight,
            latency_us: None,
        });
        self.pair(false);
    }

    fn native_record(&mut self, record: &Record, line: u64) {
        let failure = self.failure(record, line);
        if let Some((seq, skipped)) = self.native.take_skipped_present(record, line)
            && let Some(frame) = self.pending.get_mut(&seq)
        {
            frame.suffer(Some(skipped));
        }
        let answer = self.native.answer(record, line);
        match answer.and_then(|(seq, sides)| Some((seq, sides, self.pending.get_mut(&seq)?))) {
            Some((seq, sides, frame)) => {
                frame.suffer(failure);
                if let Some(sides) = sides {
                    self.faults.mismatch(Boundary::ExecutorToNative, &frame.id(seq), sides);
                }
            }
            None => self.error = self.error.take().or(failure.filter(Failure::is_fault)),
        }
    }

    fn error(&mut self, record: &Record, line: u64) {
        let failure = self.failure(record, line);
        // The inline backend does not say which frame threw, but it has only one at a time.
        if record.stage == Stage::Throw
            && let Some(frame) = self.pending.values_mut().next_back().filter(|f| !f.completed)
        {
            return frame.suffer(failure);
        }
        let first = if record.stage == Stage::Fatal { &mut self.fatal } else { &mut self.error };
        *first = first.take().or(failure.filter(Failure::is_fault));
    }

    /// What went wrong, if the record says that something did.
    fn failure(&mut self, record: &Record, line: u64) -> Option<Failure> {
        if !record.failed && !record.stage.is_error() {
            return None;
        }
        let cause = record.negative_result().or_else(|| Some(record.cause()?.into()));
        let cause = cause.unwrap_or_else(|| "the record gives no cause".into());
        // The words of a fatal error are free, as in "cannot read a disposed buffer".
        let is_shutdown = SHUTDOWN_WORDS.iter().any(|word| match record.stage {
            Stage::Fatal => cause.ends_with(word),
            _ => cause.contains(word),
        });
        let code = record.get_fatal_code().map_or_default(|code| format!(", code {code}"));
        let (cause, at) = (crate::text::excerpt(&cause, 200) + &code, self.clock(record));
        let (scope, stage) = (record.scope, record.stage);
        let failure = Failure { scope, stage, line, at, cause, layer: None, is_shutdown };
        if is_shutdown && self.stop.is_none() {
            (self.stop, self.run.stopping) = (Some(failure.clone()), record.time);
        }
        Some(failure)
    }
}

fn histogram(value: Value) -> Vec<(u16, u64)> {
    /// Far more than there are opcodes.
    const MAX_OPCODES: usize = 64;
    let mut counts = Vec::new();
    value.members(|opcode, count| {
        let opcode = json::digits(opcode).and_then(|opcode| u16::try_from(opcode).ok());
        let count = count.integer().and_then(|count| u64::try_from(count).ok());
        counts.extend(
            opcode.zip(count).filter(|(_, count)| *count > 0 && counts.len() < MAX_OPCODES),
        );
    });
    counts
}
