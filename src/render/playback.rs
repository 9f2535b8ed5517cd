//! Plays a recording for someone to look at: frame after frame, or up to one moment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::pixels::resolve_capture_path;
use frameaudit_analyzers::recording::{Event, Note, Recording};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::steps::{StepCost, StepTable};
use frameaudit_analyzers::terminal::{Emulator, ProfileName};
use frameaudit_analyzers::timeline::{self, Frame, Observer, PlaybackState, Timeline};
use frameaudit_analyzers::{source, text};

/// Where a frame can be seen.
pub enum Source<'a> {
    Terminal(&'a Emulator),
    /// A PNG file.
    Window(PathBuf),
}

/// Calls `see` with each frame of a run directory or a cast, and the step that it belongs to.
/// Returns the steps. With `is_traced`, the terminal knows the write behind each cell.
pub fn each_frame(
    path: &Path,
    terminal: Option<ProfileName>,
    is_traced: bool,
    see: impl FnMut(&Frame, u32, Source) -> Result<()>,
) -> Result<Vec<StepCost>> {
    struct Frames<'a, F> {
        directory: &'a Path,
        see: F,
        captures: u64,
        steps: StepTable,
        outcome: Result<()>,
    }
    impl<F: FnMut(&Frame, u32, Source) -> Result<()>> Observer for Frames<'_, F> {
        fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
            self.steps.event(event, now, terminal);
            if let (Event::Note(Note::Capture { file }), Ok(())) = (event, &self.outcome) {
                self.captures += 1;
                let (number, time) = (self.captures, now.time);
                let frame =
                    Frame { number, time, bytes: 0, synchronized: false, moved_cursor: false };
                self.outcome = resolve_capture_path(self.directory, file)
                    .and_then(|file| (self.see)(&frame, now.step, Source::Window(file)));
            }
        }

        fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
            self.steps.frame(frame, now, terminal);
            if self.outcome.is_ok() {
                self.outcome = (self.see)(frame, now.step, Source::Terminal(terminal));
            }
        }
    }
    let mut frames =
        Frames { directory: path, see, captures: 0, steps: StepTable::default(), outcome: Ok(()) };
    let replay = if is_traced { Timeline::replay_traced } else { Timeline::replay };
    replay(Recording::open(path)?.with_terminal(terminal), &mut frames)?;
    frames.outcome.map(|()| frames.steps.rows)
}

/// A moment of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// The end of a step. Step 0 is the start-up.
    Step(u32),
    Frame(u64),
    Last,
}

/// What there was to see at one moment.
pub enum View {
    Screen(Screen),
    /// A PNG file.
    Window(PathBuf),
}

/// One moment of a run directory or a cast. What comes after it is not read.
pub fn view_at(
    path: &Path,
    terminal: Option<ProfileName>,
    when: When,
    has_history: bool,
) -> Result<View> {
    let recording = Recording::open(path)?.with_terminal(terminal);
    let is_window = recording.manifest.window;
    let mut timeline = Timeline::new(&recording.manifest);
    ensure!(
        !(is_window && has_history),
        "{} is a run in a window, which has no history",
        path.display()
    );
    let mut seeker = Seeker { has_history, ..Seeker::new(when) };
    for timed in recording {
        let (time, event) = timed?;
        timeline.apply(time, &event, &mut seeker);
        if seeker.found.is_some() {
            break;
        }
    }
    timeline.end(&mut seeker);
    let (screen, capture) = (seeker.screen(path)?.clone(), seeker.capture);
    if !is_window {
        return Ok(View::Screen(screen));
    }
    let file = capture.context("the window had not been captured by then")?;
    Ok(View::Window(resolve_capture_path(path, &file)?))
}

/// Waits for one moment, and keeps its screen.
pub(super) struct Seeker {
    when: When,
    has_history: bool,
    pub found: Option<Screen>,
    /// The steps' texts so far.
    pub steps: Vec<String>,
    frames: u64,
    capture: Option<String>,
}

impl Seeker {
    pub fn new(when: When) -> Self {
        Self { when, has_history: false, found: None, steps: Vec::new(), frames: 0, capture: None }
    }

    /// The screen, once the recording has been played.
    pub fn screen(&self, path: &Path) -> Result<&Screen> {
        let (expected, known) = match (&self.found, self.when) {
            (Some(screen), _) => return Ok(screen),
            (None, When::Step(step)) => {
                (format!("step {step}"), text::count(self.steps.len(), "step"))
            }
            (None, When::Frame(frame)) => {
                (format!("frame {frame}"), text::count(self.frames, "frame"))
            }
            (None, When::Last) => unreachable!("every recording has an end"),
        };
        bail!("there is no {expected}: {} has {known}", source::get_name(path))
    }

    fn keep_screen(&mut self, screen: &Screen, terminal: &Emulator) {
        self.found =
            Some(if self.has_history { terminal.add_history(screen) } else { screen.clone() });
    }

    fn count_frame(&mut self, terminal: &Emulator) {
        self.frames += 1;
        if self.when == When::Frame(self.frames) {
            self.keep_screen(terminal.screen(), terminal);
        }
    }
}

impl Observer for Seeker {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            _ if self.found.is_some() => {}
            // The start-up, and the markers of a bare cast, end only where the next step begins.
            Event::Step(_) | Event::Note(Note::StepEnd(_)) if self.when == When::Step(now.step) => {
                self.keep_screen(&timeline::screen(now, terminal), terminal);
            }
            Event::Step(text) => self.steps.push(text.to_string()),
            Event::Note(Note::Capture { file }) => {
                self.capture = Some(file.clone());
                self.count_frame(terminal);
            }
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, _: &PlaybackState, terminal: &Emulator) {
        self.count_frame(terminal);
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        if self.found.is_none() && [When::Last, When::Step(now.step)].contains(&self.when) {
            self.keep_screen(terminal.last_screen(), terminal);
        }
    }
}
