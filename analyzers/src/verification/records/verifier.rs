//! Pairs markers with records, and compares the screen at each marker.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::frame::{IntendedFrame, Outcome, Renderer};
use super::reader::{FrameKey, LoggedRecord, RecordReader};
use super::record::Record;
use super::stray::{OutputSinceMarker, find_stray_text, quote_stray_text};
use crate::log::Epoch;
use crate::recording::{Event, ExitStatus, Micros, Note};
use crate::terminal::{Emulator, Mode, Notice};
use crate::timeline::{Observer, PlaybackState};
use crate::verification::{Unverified, Verification, build_finding};
use crate::{Finding, Layer, Location, Rule, Verdict, text};

/// The output of an app that is killed may go unread, but not for longer than this.
const MAX_UNREAD_TIME: Micros = 1_000_000;

#[derive(Default)]
struct Process {
    frame: IntendedFrame,
    last_marker: Option<FrameKey>,
    /// [`Verifier::resize_count`] at its last marker.
    resize_count: u64,
}

/// The first frame that could not be verified for one reason, and the number of such frames.
struct Problem {
    message: String,
    at: Location,
    count: u64,
}

pub struct Verifier {
    verification: Verification,
    reader: RecordReader,
    processes: BTreeMap<i64, Process>,
    renderer: Option<Renderer>,
    output: OutputSinceMarker,
    resize_count: u64,
    /// `renderer` holds the frame of the last marker, which did not mismatch, and has its size still.
    is_frame_shown: bool,
    /// The layer of the last marker's mismatch, which later frames inherit while it lasts.
    mismatch_layer: Option<Layer>,
    /// For text that was printed over the last frame. The next marker confirms or refutes it.
    stray_finding: Option<Finding>,
    problems: BTreeMap<Unverified, Problem>,
    /// Records from this time on may have lost their markers when the app was killed.
    unread_since: Option<Micros>,
    last_rest: Micros,
    error: Option<anyhow::Error>,
}

impl Verifier {
    pub fn new(log_path: PathBuf) -> Self {
        Self {
            verification: Verification::default(),
            reader: RecordReader::new(log_path),
            processes: BTreeMap::new(),
            renderer: None,
            output: OutputSinceMarker::default(),
            resize_count: 0,
            is_frame_shown: false,
            mismatch_layer: None,
            stray_finding: None,
            problems: BTreeMap::new(),
            unread_since: None,
            last_rest: 0,
            error: None,
        }
    }

    /// Accounts for the records that no marker has claimed. `start` is when the run began.
    pub fn finish(mut self, start: Epoch, verdict: &mut Verdict) -> Result<Verification> {
        self.error.take().map_or(Ok(()), Err)?;
        let unread_since = self.unread_since.map(|time| start + time as Epoch);
        while let Some(record) = self.reader.take_any()? {
            let has_markers =
                record.origin.pid.is_some_and(|pid| self.processes.contains_key(&pid));
            // `ts` is rounded down to a millisecond.
            let is_unread =
                record.time.zip(unread_since).is_some_and(|(ts, since)| ts + 1000 >= since);
            if !(has_markers && is_unread) {
                self.add_missing_marker(&record);
            }
        }
        if let Some((line, count)) = self.reader.unidentified {
            let at = Location { line: Some(line), ..Location::default() };
            self.note_invalid_record("`pid` or `frameSeq` is not a whole number", &at);
            (0..count).for_each(|_| self.count_unverified(Unverified::InvalidRecord));
        }
        if let Some(finding) = self.stray_finding.take() {
            self.verification.add_mismatch(finding);
        }
        for Problem { mut message, at, count } in self.problems.into_values() {
            if count > 1 {
                message += &format!(" (the first of {count})");
            }
            verdict.undecided(Rule::FrameMismatch, message, at);
        }
        Ok(self.verification)
    }

    fn count_unverified(&mut self, reason: Unverified) {
        self.verification.screens.add_unverified(reason);
    }

    fn note_problem(
        &mut self,
        reason: Unverified,
        at: &Location,
        describe: impl FnOnce() -> String,
    ) {
        let create = || Problem { message: describe(), at: at.clone(), count: 0 };
        self.problems.entry(reason).or_insert_with(create).count += 1;
    }

    fn note_invalid_record(&mut self, cause: &str, origin: &Location) {
        let line = origin.line.unwrap_or(0);
        self.note_problem(Unverified::InvalidRecord, origin, || {
            format!("the frame.intended record on line {line} of the audit log is invalid: {cause}")
        });
    }

    fn add_missing_marker(&mut self, record: &LoggedRecord) {
        let [pid, seq] =
            [record.origin.pid, record.origin.frame_seq].map(Option::unwrap_or_default);
        self.count_unverified(Unverified::MissingMarker);
        self.note_problem(Unverified::MissingMarker, &record.origin, || {
            format!(
                "the frame.intended record of frameSeq {seq} has no marker in the output; write \
                 `ESC _ frameaudit;{pid};{seq} ESC \\` after the frame, through the same writer, and \
                 flush it"
            )
        });
    }

    /// Applies `record` to the frame of `pid`. False if it is invalid as a whole.
    fn apply_record(&mut self, pid: i64, record: LoggedRecord) -> bool {
        let frame = &mut self.processes.entry(pid).or_default().frame;
        let (is_valid, cause) = match Record::parse(record.fields) {
            Ok(mut parsed) => {
                let cause = parsed.row_error.take();
                frame.apply(parsed);
                (true, cause)
            }
            Err(error) => {
                frame.invalidate(Unverified::InvalidRecord);
                (false, Some(error.to_string()))
            }
        };
        cause.inspect(|cause| self.note_invalid_record(cause, &record.origin));
        is_valid
    }

    /// Applies the records of `pid` up to the marker `seq`, and returns the origin of the last.
    fn apply_records(
        &mut self,
        pid: i64,
        seq: i64,
        at: &Location,
    ) -> Result<Result<Location, Unverified>> {
        let process = self.processes.entry(pid).or_default();
        let key = *process.last_marker.insert(FrameKey::following(process.last_marker, seq));
        while let Some(record) = self.reader.take_up_to(pid, key)? {
            let origin = (record.key == key).then(|| record.origin.clone());
            if origin.is_none() {
                self.add_missing_marker(&record);
            }
            let is_valid = self.apply_record(pid, record);
            if let Some(origin) = origin {
                return Ok(if is_valid { Ok(origin) } else { Err(Unverified::InvalidRecord) });
            }
        }
        self.processes.entry(pid).or_default().frame.invalidate(Unverified::MissingRecord);
        let at = Location { pid: Some(pid), frame_seq: Some(seq), ..at.clone() };
        self.note_problem(Unverified::MissingRecord, &at, || {
            format!(
                "the marker of pid {pid} and frameSeq {seq} has no frame.intended record; append the \
                 record to the file that REZI_FRAME_AUDIT_LOG names before writing the marker"
            )
        });
        Ok(Err(Unverified::MissingRecord))
    }

    /// Brings `renderer` up to the frame of the marker `payload`, or says why there is none.
    fn render_frame(
        &mut self,
        payload: &str,
        at: &Location,
        terminal: &Emulator,
    ) -> Result<(), Unverified> {
        let parse = |(pid, seq): (&str, &str)| pid.parse().ok().zip(seq.parse().ok());
        let Some((pid, seq)) = payload.split_once(';').and_then(parse) else {
            self.note_problem(Unverified::MissingRecord, at, || {
                let payload = text::excerpt(payload, 40);
                format!("the marker `frameaudit;{payload}` is not `frameaudit;PID;SEQ`, so it has no record")
            });
            return Err(Unverified::MissingRecord);
        };
        let get_size = |process: &Process| Some(process.frame.viewport.as_ref()?.size);
        let previous_size = self.processes.get(&pid).and_then(get_size);
        let origin = self.apply_records(pid, seq, at).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Err(Unverified::MissingRecord)
        })?;
        let process = self.processes.entry(pid).or_default();
        let viewport = process.frame.viewport.clone().expect("a valid record has set it");
        let size = terminal.size();
        if viewport.size != size || viewport.rows.end > size.rows || viewport.cols.end > size.cols {
            return Err(Unverified::OtherSize);
        }
        // The terminal was resized and restored, which the app may not have seen.
        let resize_count = std::mem::replace(&mut process.resize_count, self.resize_count);
        if resize_count != self.resize_count && previous_size == Some(size) {
            process.frame.taint_all_rows(Unverified::Transition);
        }
        self.renderer.take_if(|renderer| (renderer.pid, &renderer.viewport) != (pid, &viewport));
        let renderer = self.renderer.get_or_insert_with(|| {
            Renderer::new(pid, viewport, terminal.capabilities(), &mut process.frame)
        });
        renderer.intended.origin = origin.clone();
        if let Some(row) = renderer.update(&mut process.frame) {
            self.note_invalid_record(&format!("row {row} is wider than the viewport"), &origin);
        }
        Ok(())
    }

    fn check_marker(&mut self, payload: &str, now: &PlaybackState, terminal: &Emulator) {
        let at = locate_screen(now, terminal);
        let rendered = self.render_frame(payload, &at, terminal);
        let (output, stray_finding) = (self.output.take_frame(), self.stray_finding.take());
        let previous_layer = self.mismatch_layer.take();
        self.is_frame_shown = false;
        if let Err(reason) = rendered {
            return self.count_unverified(reason);
        }
        let Renderer { pid, intended, .. } = self.renderer.as_ref().expect("it has rendered");
        let actual = terminal.peek_whole();
        match self.processes.entry(*pid).or_default().frame.evaluate(intended, &actual) {
            Outcome::Verified => self.verification.screens.verified += 1,
            Outcome::Unverified(reason) => self.count_unverified(reason),
            Outcome::Mismatched(cells) => {
                let stray_text = find_stray_text(output, &intended.screen);
                let layer = match stray_text {
                    Some(_) => Layer::App,
                    None => previous_layer.unwrap_or(Layer::Renderer),
                };
                self.mismatch_layer = Some(layer);
                let mut findings = self.verification.findings.iter();
                let finding = match stray_finding.filter(|_| layer == Layer::App) {
                    // Only the first finding of a layer is kept.
                    _ if findings.any(|finding| finding.layer == Some(layer)) => {
                        Finding::new(Rule::FrameMismatch, "").blame(layer)
                    }
                    Some(earlier) => earlier,
                    None => quote_stray_text(
                        build_finding(intended, &actual, cells, terminal, at, layer),
                        stray_text,
                    ),
                };
                return self.verification.add_mismatch(finding);
            }
        }
        self.is_frame_shown = true;
    }

    /// Looks for text that was printed over the last frame of a full-screen app. Any other output
    /// may be a frame that the app did not record, or a child process.
    fn check_rest(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let is_full_screen = terminal.modes().has(Mode::AlternateScreen)
            && now.tty.is_some_and(|tty| !tty.canonical && !tty.echo);
        if self.is_frame_shown
            && is_full_screen
            && self.stray_finding.is_none()
            && let Some(Renderer { pid, intended, .. }) = &self.renderer
            && let Some(output) = self.output.get_plain_text()
            && let stray_text @ Some(_) = find_stray_text(output, &intended.screen)
            && let (actual, Some(process)) = (terminal.peek_whole(), self.processes.get_mut(pid))
            && let Outcome::Mismatched(cells) = process.frame.evaluate(intended, &actual)
        {
            let at = locate_screen(now, terminal);
            let finding = build_finding(intended, &actual, cells, terminal, at, Layer::App);
            self.stray_finding = Some(quote_stray_text(finding, stray_text));
        }
    }
}

/// The step, and the frame that has or will have the terminal's current screen.
fn locate_screen(now: &PlaybackState, terminal: &Emulator) -> Location {
    if terminal.pending().is_empty() { now.location() } else { now.location_in_frame() }
}

impl AsRef<Verification> for Verifier {
    fn as_ref(&self) -> &Verification {
        &self.verification
    }
}

impl Observer for Verifier {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Output(bytes) => self.output.extend(bytes),
            Event::Resize(_) => {
                (self.resize_count, self.is_frame_shown) = (self.resize_count + 1, false)
            }
            Event::Note(Note::Rest) => {
                self.last_rest = now.time;
                self.check_rest(now, terminal);
            }
            _ => {}
        }
    }

    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {
        if let Notice::FrameMarker(payload) = notice {
            self.check_marker(payload, now, terminal);
        }
    }

    fn end(&mut self, now: &PlaybackState, _: &Emulator) {
        if !matches!(now.ending, Some(ExitStatus::Code { .. })) {
            self.unread_since = Some(now.time.saturating_sub(MAX_UNREAD_TIME).max(self.last_rest));
        }
    }
}
