//! Follows a recording, and holds each screen against the frames that had been submitted by then.
//!
//! Output carries no frame boundaries. A read may end inside a frame or hold several, so a screen
//! may be any submitted frame from the last one seen on, or lie between two consecutive ones.
//! The newest completed frame is required only once the recorder has certainly read its output.

use std::iter::Peekable;

use super::attribution::{Circumstances, attribute_mismatch};
use super::candidates::{Candidate, Candidates, Explanation, Observation};
use super::execution::{ExecutedFrame, Execution, Submissions};
use crate::recording::{Event, Note, Verb};
use crate::screen::{CellSet, Screen};
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::verification::{IntendedScreen, Precision, Unverified, Verification, build_finding};
use crate::{Finding, Layer, Location, Repeated, Rule, Size};

/// The log's clock and the recording's agree to within a millisecond, on an idle machine.
const CLOCK_TOLERANCE: i64 = 5_000;
/// A log's times may be rounded down to the millisecond.
const REST_DELAY: i64 = 1_000;
/// A recorder that is polling reads output within this time, even on a loaded machine.
const READ_DELAY: i64 = 250_000;
/// After a resize the engine may draw for the old size, and the app may need this long to redraw.
const RESIZE_GRACE: i64 = 1_000_000;
/// The frames that can be in flight during a resize.
const RESIZE_FRAME_COUNT: usize = 4;
/// Lines printed above an inline region pass through its rows, and a read may end among them.
const MIN_INLINE_STREAK: u32 = 3;
/// A PTY delivers 4,095 bytes at a time, so a read of that size may end inside a stretch of text.
const FULL_READ_BYTES: usize = 4095;

/// The frame that a screen shows, or should show.
pub struct ScreenLink {
    pub frame: u64,
    pub step: u32,
    /// In `Submissions::frames`.
    pub index: usize,
}

enum Outcome {
    Verified,
    Unverified(Unverified),
    Mismatched(Box<Finding>),
}

struct Resize {
    time: i64,
    executed_count: usize,
    has_verified_screen: bool,
}

/// What is known of the app that has the terminal. It is reset when the app gives it back.
#[derive(Default)]
struct Tenure {
    /// Whether its first verified screen was on the main screen.
    is_inline: Option<bool>,
    erased_by: Option<usize>,
    unexplained_streak: u32,
    /// The last screen that matched exactly, and the serial number of the last write before it.
    verified: Option<(Screen, u64)>,
    /// The cells and the layer of the last mismatch since then.
    mismatch: Option<(CellSet, Layer)>,
    /// The serial number of the first write of each read since then that began with text.
    leading_serials: Vec<u64>,
}

pub struct Matcher<'a> {
    pub verification: Verification,
    pub invalid_drawlists: Repeated,
    pub links: Vec<ScreenLink>,
    /// The index of each frame that changed the intended screen.
    pub changes: Vec<usize>,
    /// By the index of each executed frame.
    pub drawn_sizes: Vec<(usize, Option<Size>)>,
    submissions: &'a Submissions<'a>,
    execution: Peekable<Execution<'a>>,
    precision: Precision,
    /// By run: whether its first fill after a `CLEAR` is its viewport.
    draws_backgrounds: &'a [bool],
    candidates: Candidates,
    tenure: Tenure,
    resize: Option<Resize>,
    /// Of the screen that is shown. It is counted when the next one comes.
    outcome: Option<Outcome>,
    /// A frame that was missing at rest. It stands unless output comes before the given time.
    overdue: Option<(Outcome, i64)>,
    burst_start: Option<i64>,
    last_activity: i64,
    is_sleeping: bool,
    was_read_full: bool,
}

impl AsRef<Verification> for Matcher<'_> {
    fn as_ref(&self) -> &Verification {
        &self.verification
    }
}

impl<'a> Matcher<'a> {
    pub fn new(
        submissions: &'a Submissions<'a>,
        precision: Precision,
        draws_backgrounds: &'a [bool],
    ) -> Self {
        Self {
            verification: Verification::default(),
            invalid_drawlists: Repeated::default(),
            links: Vec::new(),
            changes: Vec::new(),
            drawn_sizes: Vec::new(),
            submissions,
            execution: submissions.execute().peekable(),
            precision,
            draws_backgrounds,
            candidates: Candidates::default(),
            tenure: Tenure::default(),
            resize: None,
            outcome: None,
            overdue: None,
            burst_start: None,
            last_activity: i64::MIN,
            is_sleeping: false,
            was_read_full: false,
        }
    }

    /// Makes candidates of the frames that were submitted by `time`.
    fn execute_until(&mut self, time: i64) {
        let (frames, limit) = (&self.submissions.frames, time.saturating_add(CLOCK_TOLERANCE));
        while let Some(executed) = self.execution.next_if(|it| frames[it.index].time <= limit) {
            let ExecutedFrame { index, rendering, gap, refusal } = executed;
            let submission = &frames[index];
            let (origin, run_index) = (submission.get_location(), submission.run_index);
            if let Some(reason) = refusal {
                let seq = submission.frame.id.seq;
                let message = format!("the drawlist of frameSeq {seq} is invalid: {reason}");
                let finding = Finding::new(Rule::InvalidDrawlist, message).at(origin.clone());
                self.invalid_drawlists.hit(|| finding.blame(Layer::Renderer));
            }
            let drawn_size = rendering.drawn_size.filter(|_| self.draws_backgrounds[run_index]);
            self.drawn_sizes.push((index, drawn_size));
            let completion_time = submission.get_completion_time();
            self.last_activity = completion_time.unwrap_or(submission.time);
            let (screen, uncertain, precision) =
                (rendering.screen, rendering.uncertain, self.precision);
            let candidate = Candidate {
                index,
                run_index,
                intended: IntendedScreen { screen, top: 0, uncertain, precision, origin },
                completion_time,
                gap,
                defines_cursor: rendering.defines_cursor,
                drawn_size,
                viewport: drawn_size.or(submission.frame.viewport),
            };
            if self.candidates.push(candidate) {
                self.changes.push(index);
            }
        }
    }

    /// The app has given the terminal back, so its frames so far no longer describe the screen.
    fn release_terminal(&mut self, time: i64) {
        let run_index = self.candidates.queue.front().map(|candidate| candidate.run_index);
        self.execute_until(time);
        self.candidates.queue.retain(|candidate| Some(candidate.run_index) != run_index);
        (self.tenure, self.overdue) = (Tenure::default(), None);
    }

    fn count_outcome(&mut self) {
        match self.outcome.take() {
            Some(Outcome::Verified) => self.verification.screens.verified += 1,
            Some(Outcome::Unverified(reason)) => self.verification.screens.add_unverified(reason),
            Some(Outcome::Mismatched(finding)) => self.verification.add_mismatch(*finding),
            None => {}
        }
    }

    fn is_resizing(&self, time: i64) -> bool {
        self.resize.as_ref().is_some_and(|resize| {
            let has_redrawn = self.drawn_sizes.len() >= resize.executed_count + RESIZE_FRAME_COUNT;
            time < resize.time + RESIZE_GRACE || !(resize.has_verified_screen || has_redrawn)
        })
    }

    fn build_mismatch(
        &mut self,
        intended: &IntendedScreen,
        cells: CellSet,
        was_presenting: bool,
        at: Location,
        terminal: &Emulator,
    ) -> Outcome {
        let (actual, verified) = (terminal.screen(), self.tenure.verified.as_ref());
        let layer = match &self.tenure.mismatch {
            // Wrong cells stay until something overwrites them.
            Some((earlier, layer)) if cells.iter().any(|pos| earlier.contains(pos)) => *layer,
            _ => {
                let circumstances = Circumstances {
                    verified_serial: verified.map_or(0, |(_, serial)| *serial),
                    has_changed: verified
                        .map_or(actual.count_text_cells() > 0, |(screen, _)| screen != actual),
                    was_presenting,
                    leading_serials: &self.tenure.leading_serials,
                };
                attribute_mismatch(intended, &cells, terminal, &circumstances)
            }
        };
        self.tenure.mismatch = Some((cells.clone(), layer));
        Outcome::Mismatched(Box::new(build_finding(intended, actual, cells, terminal, at, layer)))
    }

    /// The mismatch, if the screen lacks the newest frame that was complete `delay` before now.
    fn check_due_frame(
        &mut self,
        delay: i64,
        now: &PlaybackState,
        terminal: &Emulator,
    ) -> Option<Outcome> {
        let (time, is_inline) = (now.time as i64, !terminal.modes().has(Mode::AlternateScreen));
        self.execute_until(time);
        let awaits_redraw = self.resize.as_ref().is_some_and(|resize| !resize.has_verified_screen);
        if self.burst_start.is_some() && !terminal.pending().is_empty()
            || matches!(self.outcome, Some(Outcome::Mismatched(_)))
            || self.tenure.is_inline.is_some_and(|expected| expected != is_inline)
            || (awaits_redraw && self.is_resizing(time))
            || terminal.visible_cursor() != terminal.screen().cursor
        {
            return None;
        }
        let due = self.candidates.find_due(time - delay)?;
        let due_index = self.candidates.queue[due].index;
        // The terminal has changed its cells since that frame, even if its size is the same again.
        if self.resize.as_ref().is_some_and(|it| self.submissions.frames[due_index].time < it.time)
            && awaits_redraw
        {
            return None;
        }
        let erased_by = self.tenure.erased_by.map(Some);
        let seen = Observation { screen: terminal.screen(), is_inline, erased_by, due: Some(due) };
        let (position, Explanation::None(intended, cells)) = self.candidates.explain(&seen) else {
            return None;
        };
        let index = self.candidates.queue[position].index;
        self.links.last_mut().into_iter().for_each(|link| link.index = index);
        Some(self.build_mismatch(&intended, cells, true, now.location(), terminal))
    }

    /// Settles an overdue frame, once it is known that no output came before `time`.
    fn confirm_overdue(&mut self, time: i64) {
        if let Some((outcome, _)) = self.overdue.take().filter(|(_, limit)| time >= *limit) {
            self.outcome = Some(outcome);
        }
    }
}

impl Observer for Matcher<'_> {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        let time = now.time as i64;
        let has_polled = match event {
            Event::Note(Note::StepEnd(outcome)) => self.is_sleeping || outcome.settled.is_some(),
            Event::Note(Note::Stop) => now.step == 0,
            _ => false,
        };
        if has_polled && let Some(outcome) = self.check_due_frame(READ_DELAY, now, terminal) {
            (self.outcome, self.overdue) = (Some(outcome), None);
        }
        match event {
            Event::Step(action) => self.is_sleeping = action.is(Verb::Sleep),
            Event::Output(bytes) => {
                // Serial numbers are 0 unless writes are traced.
                let serial = terminal.write_serial();
                if serial > 0
                    && bytes.first().is_some_and(|&byte| byte >= b' ')
                    && !self.was_read_full
                {
                    self.tenure.leading_serials.push(serial + 1);
                }
                self.was_read_full = bytes.len() >= FULL_READ_BYTES;
                self.confirm_overdue(time);
                self.burst_start.get_or_insert(time);
            }
            Event::Resize(_) => {
                self.execute_until(time);
                let executed_count = self.drawn_sizes.len();
                self.resize = Some(Resize { time, executed_count, has_verified_screen: false });
            }
            // The app may have written just before it was seen at rest. That output would be read
            // before it submits another frame.
            Event::Note(Note::Rest) if self.overdue.is_none() => {
                let frames = &self.submissions.frames;
                let next = frames.get(frames.partition_point(|frame| frame.time <= time));
                let limit = next.map_or(time + READ_DELAY, |frame| frame.time);
                self.overdue =
                    self.check_due_frame(REST_DELAY, now, terminal).map(|it| (it, limit));
            }
            Event::Note(Note::Tty(tty))
                if tty.canonical && now.tty.is_some_and(|old| !old.canonical) =>
            {
                self.release_terminal(time);
            }
            _ => {}
        }
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        self.count_outcome();
        let (time, is_inline) = (frame.time as i64, !terminal.modes().has(Mode::AlternateScreen));
        let burst_start = self.burst_start.take().unwrap_or(time);
        if self.tenure.is_inline.is_some_and(|expected| expected != is_inline) {
            return self.release_terminal(time);
        }
        self.execute_until(time);
        // A frame with unknown cells explains any screen, so it must not outlast its successor.
        let due = self.candidates.find_due(burst_start - RESIZE_GRACE).unwrap_or(0);
        let gaps = self.candidates.queue.range(..due).rposition(|it| it.gap.is_some());
        self.candidates.queue.drain(..gaps.map_or(0, |position| position + 1));
        if self.candidates.queue.is_empty() {
            return;
        }
        let (damage, actual) = (terminal.committed().0, terminal.screen());
        let has_erased = damage.erased || damage.moved || damage.replaced;
        let erased_by = match has_erased || self.tenure.verified.is_none() {
            true => Some(None),
            false => self.tenure.erased_by.map(Some),
        };
        let (position, explanation) = self.candidates.explain(&Observation {
            screen: actual,
            is_inline,
            erased_by,
            due: None,
        });
        let index = self.candidates.queue[position].index;
        let streak = std::mem::take(&mut self.tenure.unexplained_streak) + 1;
        let is_exact = matches!(explanation, Explanation::Exact);
        self.outcome = match explanation {
            Explanation::Exact => {
                let verified = Some((actual.clone(), terminal.write_serial()));
                // A blank screen says nothing about where the app draws.
                let is_inline =
                    self.tenure.is_inline.or((actual.count_text_cells() > 0).then_some(is_inline));
                self.tenure = Tenure { is_inline, verified, ..Tenure::default() };
                if let Some(resize) = &mut self.resize {
                    resize.has_verified_screen |= self.submissions.frames[index].time > resize.time;
                }
                Some(Outcome::Verified)
            }
            Explanation::Partial => {
                self.tenure.erased_by = erased_by.map(|by| by.unwrap_or(index));
                Some(Outcome::Verified)
            }
            Explanation::Unverifiable(reason) => Some(Outcome::Unverified(reason)),
            Explanation::None(..)
                if self.is_resizing(time) || (is_inline && streak < MIN_INLINE_STREAK) =>
            {
                self.tenure.unexplained_streak = streak;
                Some(Outcome::Unverified(Unverified::Transition))
            }
            Explanation::None(intended, cells) => {
                self.tenure.unexplained_streak = streak;
                let was_presenting = position > 0 || self.last_activity > burst_start - READ_DELAY;
                Some(self.build_mismatch(
                    &intended,
                    cells,
                    was_presenting,
                    now.location(),
                    terminal,
                ))
            }
        };
        self.links.push(ScreenLink { frame: frame.number, step: now.step, index });
        let kept = if is_exact { position } else { self.candidates.find_previous(position) };
        self.candidates.queue.drain(..kept);
    }

    fn end(&mut self, now: &PlaybackState, _: &Emulator) {
        self.confirm_overdue(now.time as i64);
        self.count_outcome();
        self.execute_until(i64::MAX);
    }
}
