//! Evaluates each frame as it leaves the tracker, and the run at its end.

use strum::VariantArray;

use super::Tracker;
use crate::log::History;
use crate::log::faults::{Boundary, Fault};
use crate::log::frame::{Fate, Frame, FrameId, Mark, Pending, Progress};
use crate::log::record::TS_RESOLUTION;
use crate::log::run::{Native, Run, Stages};
use crate::log::stage::{Mode, Scope, Stage};
use crate::{Finding, Layer, Location, Rule, Verdict, text};

/// More changes of size than anyone makes by dragging a window.
const MAX_VIEWPORTS: usize = 4096;

impl Tracker {
    /// The progress for the frame that was last removed from `pending`.
    fn progress(&self) -> Progress {
        // The worker skips frames in silence. Only when the backend hears that a later one is
        // through does it log them as coalesced.
        let [by_executor, by_backend] = self.completed;
        Progress {
            completed: by_backend.or(by_executor),
            stalled_since: self.stalled_since,
            next_submitted_at: self.pending.values().find_map(|frame| frame.submitted_at),
            now: self.now,
        }
    }

    pub(super) fn retire_oldest(&mut self) {
        let Some((seq, mut pending)) = self.pending.pop_first() else { return };
        self.retired = Some(seq);
        let progress = self.progress();
        let (id, fate) = (pending.id(seq), pending.fate(seq, progress));
        if let Some(failure) = pending.failure.as_ref().or(pending.stopped.as_ref())
            && fate == Fate::Failed
        {
            self.faults.failed(&id, failure);
        }
        if let Some((stage, line)) = pending.invalid_stream {
            self.invalid_stream(&id, stage, line);
        }
        // A log that was cut starts with the last records of frames that it did not see begin.
        let Some(frame) = pending.submission.take() else { return };
        let frame = Frame { fate, latency_us: pending.latency().total, ..frame };
        self.evaluate_frame(&frame, &pending, progress);
        self.tally.add(&frame, &pending);
        if fate == Fate::Completed {
            self.run.last_completed = frame.time;
        }
        let has_room = self.run.viewports.len() < MAX_VIEWPORTS;
        match self.run.viewports.last_mut() {
            Some((first, count)) if first.viewport == frame.viewport => *count += 1,
            _ if has_room && frame.viewport.is_some() => {
                self.run.viewports.push((frame.clone(), 1))
            }
            _ => {}
        }
        if self.keep_frames {
            self.run.frames.push(frame);
        }
    }

    fn evaluate_frame(&mut self, frame: &Frame, pending: &Pending, progress: Progress) {
        let is_inline = self.run.mode == Some(Mode::Inline);
        if let Some(hash) = frame.hash
            && let Some(other) = pending.executor_hashes.iter().flatten().find(|m| m.hash != hash)
        {
            let boundary =
                if is_inline { Boundary::BackendToInline } else { Boundary::BackendToWorker };
            self.faults.hashes_differ(
                boundary,
                &frame.id,
                [Mark { hash, line: frame.line }, *other],
            );
        }
        if frame.fate == Fate::Lost {
            let furthest = pending.furthest.unwrap_or(Stage::Submitted);
            let delay = pending.get_replacement_delay(progress);
            self.faults.lost(&frame.id, frame.line, furthest, is_inline, delay);
        }
        let is_cut_short = matches!(frame.fate, Fate::InFlight | Fate::DroppedAtShutdown);
        let so_far = pending.age(progress).filter(|_| is_cut_short);
        if let Some((took, limit)) = frame.latency_us.or(so_far).zip(self.max_latency)
            && took > limit
        {
            let legs = pending.latency();
            let [parts @ .., _total] = legs.named();
            let longest = parts.into_iter().find(|(_, part)| **part > Some(took / 2));
            self.faults.slow(&frame.id, frame.line, [took, limit], longest.map(|(leg, _)| leg));
        }
    }

    fn invalid_stream(&mut self, id: &FrameId, stage: Stage, line: u64) {
        let arrived_broken = stage == Stage::Submitted || self.built_invalid.is_some();
        let built_well = self.counts[Stage::Built as usize].iter().any(|&count| count > 0);
        let layer = if built_well && !arrived_broken { Layer::Transport } else { Layer::Renderer };
        self.faults.hit(Rule::InvalidDrawlist, stage, id, || {
            let since = if self.built_invalid.is_some() { Stage::Built } else { stage };
            let message =
                format!("frameSeq {} has an invalid command stream since {since}", id.seq);
            Finding::new(Rule::InvalidDrawlist, message).at(id.at(line)).blame(layer)
        });
    }

    /// Adds the errors that belong to no frame, unless a frame's finding has told of them.
    fn evaluate_run(&mut self) {
        let mut alone = Vec::new();
        match (self.faults.first(Rule::FrameFailed), &self.fatal) {
            (Some(first), Some(fatal)) => {
                first.detail = Some(format!("fatal, line {}: {}", fatal.line, fatal.cause));
            }
            (Some(_), None) => {}
            (None, fatal) => {
                let first = fatal.as_ref().or(self.error.as_ref());
                alone.extend(first.map(|failure| (failure.stage, failure.finding("the run"))));
            }
        }
        if let Some((count, line)) = self.built_invalid
            && self.faults.first(Rule::InvalidDrawlist).is_none()
        {
            let finding =
                Finding::new(Rule::InvalidDrawlist, "the core built an invalid command stream");
            let finding = finding.at(on_line(line)).blame(Layer::Renderer);
            alone.push((Stage::Built, Finding { count, ..finding }));
        }
        let taken = self.run.stages.count(Stage::PresentResult);
        if let Some(line) = self.native_trace
            && taken > 0
            && self.run.native == Native::default()
        {
            let frames = text::count(taken, "logged frame");
            let message = format!(
                "the native trace is enabled, but the engine presented {frames} and wrote no trace record; \
                 the addon may lack tracing, or REZI_FRAME_AUDIT_NATIVE_RING may be too small"
            );
            let finding = Finding::new(Rule::NativeTraceMissing, message).at(on_line(line));
            alone.push((Stage::NativeEnable, finding.blame(Layer::Native)));
        }
        let fault = |(stage, finding)| Fault { stage, routes: [None].into(), finding };
        self.faults.0.extend(alone.into_iter().map(fault));
    }

    pub fn finish(mut self, history: Option<&History>) -> (Run, Verdict) {
        // An app that waits for a frame logs nothing more, so only the recording shows how long it waited.
        if let Some((history, last)) = history.zip(self.run.ended) {
            self.now = self.now.map(|now| now + (history.undisturbed_until(last) - last).max(0));
        }
        self.pair(true);
        while !self.pending.is_empty() {
            self.retire_oldest();
        }
        let counts = Stage::VARIANTS.iter().zip(&self.counts).flat_map(|(stage, counts)| {
            Scope::VARIANTS.iter().zip(counts).map(|(scope, count)| (*stage, *scope, *count))
        });
        let stages = Stages(counts.filter(|(_, _, count)| *count > 0).collect());
        let [headers, summaries, payloads] =
            [Stage::NativeHeader, Stage::NativeSummary, Stage::NativePayload]
                .map(|s| stages.count(s));
        (self.run.stages, self.run.native) = (stages, Native { headers, summaries, payloads });
        self.evaluate_run();
        self.faults.0.sort_by_key(|fault| fault.finding.at.line);
        let findings = self.faults.0.iter().map(|fault| fault.finding.clone()).collect();
        let mut verdict = Verdict { findings, inconclusive: Vec::new() };
        let mut run =
            Run { tables: self.tables.finish(&mut verdict), faults: self.faults.0, ..self.run };
        self.tally.finish(&mut run);
        // The process's own clock places a frame within the millisecond that its `ts` shows.
        for frame in &mut run.frames {
            let finer = self.origin.zip(frame.clock).map(|(origin, clock)| origin + clock);
            frame.time = frame
                .time
                .map(|time| finer.filter(|finer| finer - time < TS_RESOLUTION).unwrap_or(time));
        }
        run.frames.sort_by_key(|frame| frame.time);
        verdict.locations().for_each(|at| at.pid = run.pid);
        (run, verdict)
    }
}

fn on_line(line: u64) -> Location {
    Location { line: Some(line), ..Location::default() }
}
