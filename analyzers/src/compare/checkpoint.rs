//! A recording cut at each input: the screens that runs are compared by.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;

use anyhow::Result;

use super::history::HistoryGrowth;
use super::{NoiseModel, SAMPLING_TIME};
use crate::baseline::{Clock, MAX_SCENES, NoiseSampler, WINDOW, is_large, is_same_scene};
use crate::recording::{Action, Event, ExitStatus, Micros, Note, Recording, Verb};
use crate::screen::{Cell, CellSet, Mask, Screen};
use crate::terminal::{Emulator, HistoryMark, Mode};
use crate::timeline::{Frame, Observer, PlaybackState, Timeline};
use crate::{Location, Pos, text};

/// Past this many replaced values, the old ones are forgotten.
const MAX_PASSED: usize = 1 << 19;
const MAX_STILLS: usize = 64;
/// A bare cast does not say when the app had answered its input.
const SETTLES_IN: Micros = 500_000;
/// A cell that an animation changed this recently may not have its final value.
const MOTION_WINDOW: Micros = 500_000;

/// The time from one input to the next, or from the start to the first.
pub struct Checkpoint {
    /// 0 for start-up. In a cast without steps, inputs are counted.
    pub step: u32,
    pub text: String,
    /// The last screen, and its frame.
    pub screen: Screen,
    pub frame: u64,
    /// None while the app shows the alternate screen.
    pub history: Option<HistoryGrowth>,
    pub masks: Vec<Mask>,
    pub epoch_us: Range<Micros>,
    /// The cells that kept changing by themselves.
    pub noise: CellSet,
    /// The cells that changed three times or more after the last input, and until shortly before
    /// the end. Two changes are a placeholder and its result.
    pub moving: CellSet,
    /// Whether a number or a gauge, other than a clock, changed by itself.
    pub has_live_readings: bool,
    pub restless_cursor: bool,
    /// How long the last screen was watched, including `skipped_time`.
    pub watched: Micros,
    /// How long after its end the screen is known to be unchanged, because the app was quiescent.
    skipped_time: Micros,
    /// For start-up, the first thing that the app drew.
    pub first_frame: Option<(u64, Screen)>,
    /// The frame of a screen that was drawn and then replaced, and how many cells that took.
    pub transient: Option<(u64, usize)>,
    /// The screen was still being replaced again and again at the end.
    pub churns: bool,
    pub failed: bool,
    pub ending: Option<ExitStatus>,
    /// The earlier screens that stood still for a whole window, each with its frame.
    pub stills: Vec<(u64, Screen)>,
    /// When each value that a cell showed for a while was replaced.
    passed: foldhash::HashMap<u64, Micros>,
}

fn key(pos: Pos, cell: &Cell) -> u64 {
    foldhash::quality::FixedState::default().hash_one((pos, cell))
}

impl Checkpoint {
    /// Whether `pos` held `cell` at the end, or at most `within` before it.
    pub fn showed(&self, pos: Pos, cell: &Cell, within: Micros) -> bool {
        let recent = |replaced: &Micros| self.epoch_us.end + self.skipped_time - replaced <= within;
        (self.screen.size().contains(pos) && self.screen.cell(pos) == cell)
            || self.passed.get(&key(pos, cell)).is_some_and(recent)
    }
}

/// Where a checkpoint of cells or of pixels is in its run.
pub trait Position {
    /// Its step, the text of that step, and its last frame.
    fn get_position(&self) -> (u32, &str, u64);

    /// "at start-up", or "after step 2 (`key 3`)".
    fn describe_step(&self) -> String {
        match self.get_position() {
            (0, ..) => "at start-up".to_owned(),
            (step, input, _) => format!("after step {step} (`{}`)", text::excerpt(input, 40)),
        }
    }

    fn get_location(&self) -> Location {
        let (step, _, frames) = self.get_position();
        PlaybackState { step, frames, ..PlaybackState::default() }.location()
    }
}

impl Position for Checkpoint {
    fn get_position(&self) -> (u32, &str, u64) {
        (self.step, &self.text, self.frame)
    }
}

/// The checkpoints of a recording, read as they are needed.
pub struct Checkpoints {
    recording: Option<Recording>,
    timeline: Timeline,
    segmenter: CheckpointSegmenter,
}

impl Checkpoints {
    pub fn new(recording: Recording) -> Self {
        let timeline = Timeline::new(&recording.manifest);
        let started = recording.manifest.started_epoch_us;
        let segmenter = CheckpointSegmenter {
            started,
            clock: Clock::of(&recording.manifest),
            open: Some(Open::new(0, String::new(), &timeline.screen(), started)),
            action: Action::default(),
            masks: Vec::new(),
            known_noise: Vec::new(),
            last: None,
            history_mark: HistoryMark::default(),
            closed: VecDeque::new(),
        };
        Self { recording: Some(recording), timeline, segmenter }
    }

    pub fn with_noise(mut self, model: &NoiseModel) -> Self {
        (self.segmenter.known_noise, self.segmenter.masks) =
            (model.noise.clone(), model.masks.clone());
        self.segmenter.apply_masks();
        self
    }
}

impl Iterator for Checkpoints {
    type Item = Result<Checkpoint>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.segmenter.closed.is_empty() {
            match self.recording.as_mut()?.next() {
                Some(Ok((time, event))) => self.timeline.apply(time, &event, &mut self.segmenter),
                Some(Err(error)) => return Some(Err(error)),
                None => {
                    self.recording = None;
                    self.timeline.end(&mut self.segmenter);
                }
            }
        }
        self.segmenter.closed.pop_front().map(Ok)
    }
}

/// A checkpoint whose end has not come yet. Its times are those of the epoch.
struct Open {
    point: Checkpoint,
    watch: NoiseSampler,
    watched_since: Micros,
    last_change: Micros,
    has_settled: bool,
    /// The cells that have been drawn since the input.
    drawn: CellSet,
    /// The cells that changed at least once, and at least twice, since the step's last input.
    changed_cells: [CellSet; 2],
    /// The further changes of those cells within [`MOTION_WINDOW`], each with its time.
    motion: Vec<(Micros, CellSet)>,
    /// The last frame of each scene that the watch may choose.
    frames: Vec<(Screen, u64)>,
    is_full_screen: bool,
}

impl Open {
    fn new(step: u32, text: String, screen: &Screen, time: Micros) -> Self {
        let none = CellSet::new(screen.size());
        let point = Checkpoint {
            step,
            text,
            screen: screen.clone(),
            frame: 0,
            history: None,

            masks: Vec::new(),
            epoch_us: time..time,
            noise: none.clone(),
            moving: none.clone(),
            has_live_readings: false,
            restless_cursor: false,
            watched: 0,
            skipped_time: 0,
            first_frame: None,
            transient: None,
            churns: false,
            failed: false,
            ending: None,
            stills: Vec::new(),
            passed: Default::default(),
        };
        Self {
            point,
            watch: NoiseSampler::new(screen.clone()),
            watched_since: time,
            last_change: time,
            has_settled: false,
            changed_cells: [none.clone(), none.clone()],
            motion: Vec::new(),
            drawn: none,
            frames: Vec::new(),
            is_full_screen: false,
        }
    }

    fn watch_afresh(&mut self, time: Micros) {
        let old = std::mem::replace(&mut self.watch, NoiseSampler::new(self.point.screen.clone()));
        (self.watch.ignored, self.watched_since) = (old.ignored, time);
    }

    fn see(&mut self, screen: &Screen, frame: u64, time: Micros) {
        let before = std::mem::replace(&mut self.point.screen, screen.clone());
        let changed = before.diff(screen);
        if !changed.is_empty()
            && time >= std::mem::replace(&mut self.last_change, time) + WINDOW
            && !self.drawn.is_empty()
            && self.point.stills.len() < MAX_STILLS
        {
            self.point.stills.push((frame - 1, before.clone()));
        }
        // What was there before the input is no sign that the app answered it.
        let has_settled = self.has_settled || time > self.point.epoch_us.start + SETTLES_IN;
        let shown = changed.iter().filter(|&pos| has_settled || self.drawn.contains(pos));
        self.point.passed.extend(shown.map(|pos| (key(pos, before.cell(pos)), time)));
        if self.point.passed.len() > MAX_PASSED {
            self.point.passed.retain(|_, replaced| *replaced == time);
        }
        if !is_same_scene(&before, screen, &self.watch.ignored) {
            let redrawn = changed.iter().filter(|&pos| self.drawn.contains(pos)).count();
            if is_large(redrawn, screen) {
                self.point.transient.get_or_insert((frame - 1, redrawn));
            }
            self.frames.drain(..self.frames.len().saturating_sub(MAX_SCENES));
            self.frames.push((before, frame - 1));
        }
        self.watch.see(time - self.watched_since, screen);
        self.drawn.add(&changed);
        let [once, twice] = &mut self.changed_cells;
        self.motion.retain(|(changed_at, _)| changed_at + MOTION_WINDOW >= time);
        self.motion.push((time, changed.filter(|pos| twice.contains(pos))));
        twice.add(&changed.filter(|pos| once.contains(pos)));
        once.add(&changed);
    }

    fn close(mut self, last: &Screen, frame: u64, time: Micros) -> Checkpoint {
        let sampling_end = time + self.point.skipped_time;
        self.watch.see(sampling_end - self.watched_since, &self.point.screen);
        // A run may go on in the middle of a flash.
        let earlier = self.frames.iter().rfind(|(screen, _)| screen == self.watch.screen());
        let earlier = earlier.filter(|_| *last == self.point.screen && last != self.watch.screen());
        let (screen, frame) = earlier.map_or((last, frame), |(screen, frame)| (screen, *frame));
        self.point
            .passed
            .extend(last.diff(screen).iter().map(|pos| (key(pos, last.cell(pos)), time)));
        let (noise, mut moving) = (self.watch.restless(), CellSet::new(screen.size()));
        let mut animated = moving.clone();
        let recent =
            self.motion.iter().filter(|(changed_at, _)| changed_at + MOTION_WINDOW >= sampling_end);
        recent.for_each(|(_, cells)| moving.add(cells));
        animated.add(&noise);
        animated.add(&moving);
        Checkpoint {
            has_live_readings: has_readings(screen, &animated),
            moving,
            screen: screen.clone(),
            frame,
            epoch_us: self.point.epoch_us.start..time,
            noise,
            restless_cursor: self.watch.has_restless_cursor(),
            watched: self.watch.duration(),
            churns: self.watch.churns(),
            ..self.point
        }
    }
}

/// Whether `cells` hold a digit or a block element, outside a time of day.
fn has_readings(screen: &Screen, cells: &CellSet) -> bool {
    cells.spans().any(|(row, cols)| {
        let characters = || cols.clone().map(|col| screen.cell(Pos { col, row }).glyph.base());
        characters().any(|c| matches!(c, '0'..='9' | '\u{2580}'..='\u{259f}'))
            && characters().all(|c| c != ':')
    })
}

struct CheckpointSegmenter {
    started: Micros,
    clock: Clock,
    open: Option<Open>,
    action: Action,
    masks: Vec<Mask>,
    known_noise: Vec<(u32, CellSet)>,
    /// The screen and the noise of the checkpoint before.
    last: Option<(Screen, CellSet)>,
    history_mark: HistoryMark,
    closed: VecDeque<Checkpoint>,
}

impl CheckpointSegmenter {
    fn close(&mut self, screen: &Screen, now: &PlaybackState, terminal: &Emulator) {
        let Some(open) = self.open.take() else { return };
        let replaced = open.point.screen != *screen;
        let mut point = open.close(screen, now.frames, self.started + now.time);
        (point.masks, point.ending) = (self.masks.clone(), now.ending.clone());
        point.noise.add(&self.clock.showing(now.time, &point.screen));
        if !terminal.modes().has(Mode::AlternateScreen) {
            let mark = std::mem::replace(&mut self.history_mark, terminal.get_history().get_mark());
            point.history =
                Some(HistoryGrowth::new(terminal, mark, |rows| self.clock.showing(now.time, rows)));
        }
        let known =
            self.known_noise.iter().filter(|(step, _)| (point.step..=now.step).contains(step));
        known.for_each(|(_, cells)| point.noise.add(cells));
        // A screen that was hardly watched has the noise that it had before the input.
        if let Some((before, noise)) = &self.last
            && (point.watched < WINDOW || replaced)
            && is_same_scene(before, &point.screen, &Mask::cells(&self.masks, &[before]))
        {
            point.noise.add(noise);
        }
        self.last = Some((point.screen.clone(), point.noise.clone()));
        self.closed.push_back(point);
    }

    fn input(&mut self, bytes: &[u8], now: &PlaybackState, terminal: &Emulator) {
        let (Some(open), screen) = (&mut self.open, terminal.screen()) else { return };
        let (step, text) = match now.step {
            0 if is_reply(bytes) => return,
            0 => (open.point.step + 1, String::from_utf8_lossy(bytes).into_owned()),
            step if step == open.point.step => {
                open.point.skipped_time = 0;
                return open.changed_cells.iter_mut().for_each(CellSet::clear);
            }
            step => (step, self.action.to_string()),
        };
        self.close(screen, now, terminal);
        self.open = Some(Open::new(step, text, screen, self.started + now.time));
        self.apply_masks();
    }

    fn apply_masks(&mut self) {
        if let Some(open) = &mut self.open {
            open.watch.ignored = Mask::cells(&self.masks, &[&open.point.screen]);
        }
    }
}

/// Whether input is the terminal's answer to a query, which other recorders store as input.
fn is_reply(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x1b, b'P' | b']' | b'_', _, ..]
            | [0x1b, b'[', b'?' | b'>', ..]
            | [0x1b, b'[', _, .., b'R' | b't' | b'n' | b'y']
            | [0x1b, b'[', b'I' | b'O']
    )
}

impl Observer for CheckpointSegmenter {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Step(action) => self.action.clone_from(action),
            Event::Input(bytes) => self.input(bytes, now, terminal),
            Event::Resize(size) => self.input(format!("resize {size}").as_bytes(), now, terminal),
            Event::Note(Note::Signal { .. }) => self.input(b"signal", now, terminal),
            Event::Note(Note::Quiescent) if let Some(open) = &mut self.open => {
                open.point.skipped_time = SAMPLING_TIME
            }
            Event::Output(_) if let Some(open) = &mut self.open => open.point.skipped_time = 0,
            Event::Note(Note::Mask { mask }) => {
                self.masks.push(mask.clone());
                self.apply_masks();
            }
            Event::Note(Note::StepEnd(outcome)) => {
                let Some(open) = &mut self.open else { return };
                let stops_run = |finding: &crate::Finding| finding.rule == crate::Rule::StepFailed;
                open.point.failed |= outcome.finding.as_deref().is_some_and(stops_run);
                let step = &self.action;
                if step.is_input() || matches!(step.verb, Some(Verb::Wait | Verb::Expect)) {
                    open.has_settled = true;
                    open.watch_afresh(self.started + now.time);
                }
            }
            // What an app draws while it is being stopped is no answer to a step.
            Event::Note(Note::Stop) => self.close(terminal.last_screen(), now, terminal),
            _ => {}
        }
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let Some(open) = &mut self.open else { return };
        let screen = terminal.screen();
        open.see(screen, frame.number, self.started + now.time);
        // A launcher may draw on the main screen before the app does.
        let is_full_screen = terminal.modes().has(Mode::AlternateScreen);
        let is_first = open.point.first_frame.is_none() || (is_full_screen && !open.is_full_screen);
        if open.point.step == 0 && is_first && screen.count_text_cells() > 0 {
            open.point.first_frame = Some((frame.number, screen.clone()));
            open.is_full_screen = is_full_screen;
        }
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.close(terminal.last_screen(), now, terminal);
    }
}
