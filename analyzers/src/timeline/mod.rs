//! Plays events through the terminal, cuts the output into frames, and tells observers.
//!
//! A live run and a saved one go through the same [`Timeline`], so they give the same findings.

mod profiles;

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use memchr::memmem::Finder;

pub use profiles::{Cause, Property, explain_difference};

use crate::recording::{Event, ExitStatus, Manifest, Micros, Note, Recording, Tty};
use crate::screen::{Palette, Screen};
use crate::terminal::{Emulator, HistoryMark, Mode, Notice, Profile, Terminal};
use crate::{Location, Size};

/// Output that never pauses is cut into frames of this length.
const MAX_FRAME: Micros = 250_000;
/// An app may draw from scratch several times while it finds its layout.
const FRESH_FOR: Micros = 250_000;
static UPDATE_END: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\x1b[?2026l"));
pub(crate) const CTRL_L: [&[u8]; 3] = [b"\x0c", b"\x1b[108;5u", b"\x1b[27;5;108~"];

/// Where a run stands.
#[derive(Clone, Debug, Default)]
pub struct PlaybackState {
    pub time: Micros,
    /// 0 until the first step.
    pub step: u32,
    /// How many frames have ended.
    pub frames: u64,
    pub tty: Option<Tty>,
    pub ending: Option<ExitStatus>,
    /// The steps are over, and the app is being stopped.
    pub is_stopped: bool,
    /// The app is starting, or was resized or asked to redraw, so it may draw from scratch.
    pub fresh: bool,
    pub last_output: Micros,
}

/// Step 0 is the start-up, which has no step number.
pub(crate) fn locate_step(step: u32) -> Location {
    Location { step: Some(step).filter(|&step| step > 0), ..Location::default() }
}

impl PlaybackState {
    /// The step, and the last frame that has ended.
    pub fn location(&self) -> Location {
        Location { frame: Some(self.frames).filter(|&n| n > 0), ..locate_step(self.step) }
    }

    /// The step, and the frame that is being drawn.
    pub(crate) fn location_in_frame(&self) -> Location {
        Location { frame: Some(self.frames + 1), ..self.location() }
    }
}

/// A synchronized update, or a burst of output that touched or recoloured a cell, or moved the cursor.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub number: u64,
    /// When its last byte came.
    pub time: Micros,
    pub bytes: u64,
    pub synchronized: bool,
    pub moved_cursor: bool,
}

/// A read-only consumer of a run. For each event, the callbacks come in this order:
///
/// 1. `frame_ending`, then `frame`, if the event ends the pending frame.
/// 2. `event`, before the event changes the terminal or the [`PlaybackState`], apart from its time.
/// 3. For output, `notice` directly after each sequence that causes one. If that sequence begins or
///    ends a synchronized update, the frame that it ends is reported first. [`Notice::Edit`] comes
///    directly before its sequence.
///
/// After the last event, the pending frame is reported, and then `end` is called once.
#[allow(unused_variables)]
pub trait Observer {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {}
    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {}
    /// `terminal.screen()` is still the previous frame, and `terminal.pending()` is the damage.
    fn frame_ending(&mut self, now: &PlaybackState, terminal: &Emulator) {}
    /// `terminal.screen()` is the new frame, and `terminal.committed()` is its damage.
    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {}
    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {}
}

impl Observer for () {}

pub struct Timeline {
    terminal: Terminal,
    segmenter: FrameSegmenter,
}

#[derive(Default)]
struct FrameSegmenter {
    now: PlaybackState,
    /// When the output that no frame holds yet began, and how long it is.
    burst: Option<Micros>,
    bytes: u64,
    /// The time of the first frame since the screen became fresh.
    fresh_since: Option<Micros>,
}

impl Timeline {
    pub fn new(manifest: &Manifest) -> Self {
        Self::with_profile(manifest, manifest.get_profile())
    }

    /// A timeline whose terminal follows `profile`, whatever `manifest` names.
    pub(crate) fn with_profile(manifest: &Manifest, profile: Profile) -> Self {
        let size = if manifest.window { Size::new(1, 1) } else { manifest.size };
        let segmenter = FrameSegmenter {
            now: PlaybackState { fresh: true, ..PlaybackState::default() },
            ..FrameSegmenter::default()
        };
        let create_palette = || Arc::new(Palette::new(manifest.capabilities.palette));
        let palette = manifest.theme.clone().unwrap_or_else(create_palette);
        let terminal = Terminal::with_profile(size, manifest.capabilities, profile, palette);
        Self { terminal, segmenter }
    }

    /// Plays a whole recording.
    pub fn replay(recording: Recording, observer: &mut impl Observer) -> Result<Self> {
        Self::new(&recording.manifest).play(recording, observer)
    }

    /// Like [`replay`](Self::replay), with the bytes behind each cell remembered.
    pub fn replay_traced(recording: Recording, observer: &mut impl Observer) -> Result<Self> {
        let mut timeline = Self::new(&recording.manifest);
        timeline.terminal().start_tracing();
        timeline.play(recording, observer)
    }

    fn play(mut self, recording: Recording, observer: &mut impl Observer) -> Result<Self> {
        for timed in recording {
            let (time, event) = timed?;
            self.apply(time, &event, observer);
        }
        self.end(observer);
        Ok(self)
    }

    pub fn now(&self) -> &PlaybackState {
        &self.segmenter.now
    }

    pub fn terminal(&mut self) -> &mut Emulator {
        &mut self.terminal.emulator
    }

    /// What steps read: the screen now, or the last screen of an app that has ended.
    pub fn screen(&self) -> Screen {
        screen(&self.segmenter.now, &self.terminal.emulator)
    }

    pub fn get_emulator(&self) -> &Emulator {
        &self.terminal.emulator
    }

    /// The rows of history, then [`screen`](Self::screen).
    pub fn get_screen_with_history(&self) -> Screen {
        self.terminal.emulator.add_history(&self.screen())
    }

    /// The present point in history, for [`get_screen_since`](Self::get_screen_since) and
    /// [`Emulator::get_text_since`].
    pub fn get_history_mark(&self) -> HistoryMark {
        self.terminal.emulator.get_history().get_mark()
    }

    /// The rows that entered history after `mark`, then [`screen`](Self::screen).
    pub fn get_screen_since(&self, mark: HistoryMark) -> Screen {
        self.terminal.emulator.add_history_since(&self.screen(), mark)
    }

    pub fn apply(&mut self, time: Micros, event: &Event, observer: &mut impl Observer) {
        let (segmenter, terminal) = (&mut self.segmenter, &mut self.terminal.emulator);
        let ends_frame = match event {
            Event::Output(_) => segmenter.burst.is_some_and(|start| time > start + MAX_FRAME),
            Event::Note(Note::Pause) => !terminal.modes().has(Mode::SynchronizedUpdate),
            Event::Input(_) | Event::Resize(_) => true,
            Event::Note(note) => matches!(
                note,
                Note::Rest | Note::Stop | Note::Exit(_) | Note::ProbeStart | Note::ProbeEnd
            ),
            Event::Step(_) => false,
        };
        if ends_frame {
            segmenter.end_frame(terminal.modes().has(Mode::SynchronizedUpdate), terminal, observer);
        }
        segmenter.now.time = time.max(segmenter.now.time);
        segmenter.now.fresh &= segmenter.fresh_since.is_none_or(|since| time < since + FRESH_FOR);
        observer.event(event, &segmenter.now, terminal);
        match event {
            Event::Output(bytes) => {
                // One read may hold several updates, and each is charged its own bytes.
                let ends = UPDATE_END.find_iter(bytes).map(|at| at + UPDATE_END.needle().len());
                let mut start = 0;
                for end in ends.chain([bytes.len()]) {
                    if end > start {
                        self.output(&bytes[start..end], observer);
                    }
                    start = end;
                }
            }
            Event::Input(bytes) if CTRL_L.contains(&&bytes[..]) => segmenter.refresh(),
            Event::Input(_) => segmenter.now.fresh &= segmenter.fresh_since.is_none(),
            Event::Resize(size) => {
                terminal.resize(*size);
                terminal.commit();
                segmenter.refresh();
            }
            Event::Step(_) => segmenter.now.step += 1,
            Event::Note(Note::Tty(tty)) => segmenter.now.tty = Some(*tty),
            Event::Note(Note::Exit(ending)) => segmenter.now.ending = Some(ending.clone()),
            Event::Note(Note::StepEnd(_)) => terminal.restart_seek(),
            Event::Note(Note::Stop) => segmenter.now.is_stopped = true,
            Event::Note(_) => {}
        }
    }

    pub fn end(&mut self, observer: &mut impl Observer) {
        let is_open = self.terminal().modes().has(Mode::SynchronizedUpdate);
        self.segmenter.end_frame(is_open, &mut self.terminal.emulator, observer);
        observer.end(&self.segmenter.now, &self.terminal.emulator);
    }

    fn output(&mut self, bytes: &[u8], observer: &mut impl Observer) {
        let segmenter = &mut self.segmenter;
        segmenter.now.last_output = segmenter.now.time;
        segmenter.burst.get_or_insert(segmenter.now.time);
        segmenter.bytes += bytes.len() as u64;
        self.terminal.emulator.label_writes(segmenter.now.frames + 1, segmenter.now.step);
        self.terminal.feed(bytes, |notice, terminal| {
            let ends_update = notice == Notice::UpdateEnded;
            if ends_update || (notice == Notice::UpdateBegan && !terminal.pending().is_empty()) {
                segmenter.end_frame(ends_update, terminal, observer);
                segmenter.burst = Some(segmenter.now.time);
                terminal.label_writes(segmenter.now.frames + 1, segmenter.now.step);
            }
            observer.notice(&notice, &segmenter.now, terminal);
        });
    }
}

/// The screen in mid-frame, or the last screen of an app that has ended.
pub fn screen(now: &PlaybackState, terminal: &Emulator) -> Screen {
    if now.ending.is_some() { terminal.last_screen().clone() } else { terminal.peek() }
}

impl FrameSegmenter {
    fn refresh(&mut self) {
        (self.now.fresh, self.fresh_since) = (true, None);
    }

    fn end_frame(
        &mut self,
        synchronized: bool,
        terminal: &mut Emulator,
        observer: &mut impl Observer,
    ) {
        if self.burst.take().is_none() {
            return;
        }
        let moved_cursor = terminal.visible_cursor() != terminal.screen().cursor;
        terminal.mark_palette_damage();
        let damage = terminal.pending();
        // Setting modes and clearing the screen come before a first frame, and are not one.
        let draws = match self.now.frames {
            0 => damage.written > 0,
            _ => !damage.is_empty() || damage.replaced || moved_cursor,
        };
        if damage.replaced {
            self.refresh();
        }
        if !draws {
            return terminal.commit();
        }
        observer.frame_ending(&self.now, terminal);
        terminal.commit();
        self.now.frames += 1;
        let (number, time) = (self.now.frames, self.now.last_output);
        let frame = Frame {
            number,
            time,
            bytes: std::mem::take(&mut self.bytes),
            synchronized,
            moved_cursor,
        };
        observer.frame(&frame, &self.now, terminal);
        self.fresh_since.get_or_insert(time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Observer for Vec<(u64, bool)> {
        fn frame(&mut self, frame: &Frame, _: &PlaybackState, _: &Emulator) {
            self.push((frame.bytes, frame.synchronized));
        }
    }

    /// The length of each frame and whether it was synchronized, with a pause after each read.
    fn frames(reads: &[&str]) -> Vec<(u64, bool)> {
        let (mut timeline, mut frames) = (Timeline::new(&Manifest::default()), Vec::new());
        for read in reads {
            timeline.apply(0, &Event::Output(read.as_bytes().into()), &mut frames);
            timeline.apply(0, &Event::Note(Note::Pause), &mut frames);
        }
        frames
    }

    #[test]
    fn updates_are_frames_however_the_reads_fall() {
        let reads = ["\x1b[?2026ha\x1b[?2026l\x1b[?2026hb", "c\x1b[?2026l"];
        assert_eq!(frames(&reads), [(17, true), (18, true)]);
    }

    #[test]
    fn output_that_draws_nothing_is_no_frame() {
        assert_eq!(frames(&["\x1b[2J", "a", "\x1b[m", "\r"]), [(5, false), (4, false)]);
    }
}
