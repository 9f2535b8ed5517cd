//! The frames of one run, kept for stepping through them in any order, within a budget.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use frameaudit_analyzers::screen::{CellSet, Cursor, Screen};
use frameaudit_analyzers::steps::StepCost;
use frameaudit_analyzers::timeline::Frame;
use frameaudit_analyzers::{Location, Region, Size};

use super::frame_details::{DetailStore, DetailTracker, ShotDetails};
use super::playback::{Source, View, each_frame};
use super::row_store::RowStore;

/// About what a shot takes in JSON, and each row and region that it lists.
const SHOT_BYTES: usize = 80;
const ENTRY_BYTES: usize = 14;

/// One frame that was kept.
pub struct Shot {
    pub frame: Frame,
    pub step: u32,
    pub size: Size,
    pub cursor: Option<Cursor>,
    /// The rows that differ from the shot before, each with its number in the store.
    pub rows: Vec<(u16, u32)>,
    /// The cells that the frame wrote or erased.
    pub touched: Vec<Region>,
    pub changed: usize,
    /// How many cells it wrote or erased and left as they were.
    pub rewritten: usize,
    /// In a window, the PNG file that stands for all of the above.
    pub capture: Option<PathBuf>,
    pub details: ShotDetails,
}

#[derive(Default)]
pub struct FrameStore {
    pub shots: Vec<Shot>,
    pub steps: Vec<StepCost>,
    /// How many frames the run had, kept or not.
    pub frames: u64,
    /// The index of the shot that the app is remembered by.
    pub last_screen: usize,
    /// Roughly, as JSON, with the rows that it added to the store.
    pub bytes: usize,
    pub details: DetailStore,
}

/// A frame waits for the next, which tells whether it was the last of its step.
struct Candidate {
    frame: Frame,
    step: u32,
    view: View,
    cells: [CellSet; 2],
    /// It is not the empty screen before the app drew, or after it left.
    shows_app: bool,
}

impl FrameStore {
    /// Plays the run directory or cast at `path`. As `budget` bytes are used up, ever fewer frames
    /// are kept; the `pinned` ones and those just before them always are.
    pub fn load(
        path: &Path,
        store: &mut RowStore,
        budget: usize,
        pinned: &BTreeSet<u64>,
    ) -> Result<Self> {
        Loader { reel: Self::default(), store, before: None, tracker: None }
            .load(path, budget, pinned)
    }

    /// Like [`load`](Self::load), with the details of each shot.
    pub fn load_with_details(
        path: &Path,
        store: &mut RowStore,
        budget: usize,
        pinned: &BTreeSet<u64>,
    ) -> Result<Self> {
        let tracker = Some(DetailTracker::default());
        Loader { reel: Self::default(), store, before: None, tracker }.load(path, budget, pinned)
    }

    /// The index of the shot that a location points at: its frame, or the last of its step.
    pub fn locate(&self, at: &Location) -> Option<usize> {
        let after = match (at.frame, at.step) {
            (Some(number), _) => self.shots.partition_point(|shot| shot.frame.number <= number),
            (None, Some(step)) => self.shots.partition_point(|shot| shot.step <= step),
            (None, None) => at.region.map(|_| self.last_screen + 1)?,
        };
        (!self.shots.is_empty()).then(|| after.saturating_sub(1))
    }

    /// The cells and the cursor of a shot, in the default palette.
    pub fn screen(&self, index: usize, store: &RowStore) -> Screen {
        let shot = &self.shots[index];
        let mut screen = Screen::blank(shot.size, Arc::default());
        screen.cursor = shot.cursor;
        let mut unread: BTreeSet<u16> = (0..shot.size.rows).collect();
        for &(row, number) in self.shots[..=index].iter().rev().flat_map(|shot| &shot.rows) {
            if unread.remove(&row) {
                store.read(number, screen.row_mut(row));
            } else if unread.is_empty() {
                break;
            }
        }
        screen
    }
}

/// Each time that the rest of the budget halves, a quarter as many frames are kept.
fn is_sampled(number: u64, used: usize, budget: usize) -> bool {
    let halvings = budget.checked_div(budget.saturating_sub(used)).map(usize::ilog2);
    halvings.is_some_and(|halvings| number.trailing_zeros() >= 2 * halvings)
}

impl Candidate {
    fn new(frame: Frame, step: u32, source: Source) -> Self {
        let (view, cells, shows_app) = match source {
            Source::Window(file) => {
                (View::Window(file), [0; 2].map(|_| CellSet::new(Size::new(0, 0))), true)
            }
            Source::Terminal(terminal) => {
                let (screen, (damage, changed)) = (terminal.screen(), terminal.committed());
                let shows_app = !screen.is_empty() && screen == terminal.last_screen();
                (View::Screen(screen.clone()), [damage.touched.clone(), changed.clone()], shows_app)
            }
        };
        Self { frame, step, view, cells, shows_app }
    }
}

struct Loader<'a> {
    reel: FrameStore,
    store: &'a mut RowStore,
    before: Option<(Screen, Vec<u32>)>,
    /// At the frame of the waiting candidate.
    tracker: Option<DetailTracker>,
}

impl Loader<'_> {
    fn load(mut self, path: &Path, budget: usize, pinned: &BTreeSet<u64>) -> Result<FrameStore> {
        let mut waiting: Option<Candidate> = None;
        let steps = each_frame(path, None, self.tracker.is_some(), |frame, step, source| {
            let terminal =
                if let Source::Terminal(terminal) = source { Some(terminal) } else { None };
            let next = Candidate::new(*frame, step, source);
            if let Some(candidate) = waiting.take() {
                let (number, used) =
                    (candidate.frame.number, self.reel.bytes + self.reel.details.bytes);
                let ends_something =
                    (candidate.step, candidate.shows_app) != (next.step, next.shows_app);
                // The ends of steps are what people look for, so they may go a little further.
                if pinned.range(number..=number + 1).next().is_some()
                    || (ends_something && used < budget + budget / 4)
                    || is_sampled(number, used, budget)
                {
                    self.keep(candidate)?;
                }
            }
            if let Some((tracker, terminal)) = self.tracker.as_mut().zip(terminal) {
                tracker.add_frame(terminal);
            }
            waiting = Some(next);
            Ok(())
        })?;
        waiting.map(|last| self.keep(last)).transpose()?;
        Ok(FrameStore { steps, ..self.reel })
    }

    fn keep(&mut self, candidate: Candidate) -> Result<()> {
        let Candidate { frame, step, view, cells: [touched, changed], shows_app } = candidate;
        let mut shot = Shot {
            frame,
            step,
            size: touched.size(),
            cursor: None,
            rows: Vec::new(),
            touched: touched.regions(),
            changed: changed.len(),
            rewritten: touched.without(&changed).len(),
            capture: None,
            details: ShotDetails::default(),
        };
        match view {
            View::Window(file) => {
                let metadata =
                    file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
                self.reel.bytes += metadata.len() as usize / 3 * 4;
                shot.capture = Some(file);
            }
            View::Screen(screen) => {
                let stored = self.store.bytes;
                let numbers = self.store.add(&screen, self.before.as_ref());
                let old = self.before.as_ref().filter(|(old, _)| old.size() == screen.size());
                let is_new = |&(row, number): &(u16, u32)| {
                    old.is_none_or(|(_, old)| old[usize::from(row)] != number)
                };
                shot.rows = (0..).zip(numbers.iter().copied()).filter(is_new).collect();
                shot.cursor = screen.cursor;
                if let Some(tracker) = &mut self.tracker {
                    let cells = [changed.regions(), touched.without(&changed).regions()];
                    shot.details = self.reel.details.add_shot(tracker, cells, self.store);
                }
                self.reel.bytes += self.store.bytes - stored;
                self.before = Some((screen, numbers));
            }
        }
        self.reel.bytes += SHOT_BYTES + ENTRY_BYTES * (shot.rows.len() + shot.touched.len());
        self.reel.frames = frame.number;
        if shows_app {
            self.reel.last_screen = self.reel.shots.len();
        }
        self.reel.shots.push(shot);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_small_budget_thins_the_frames_and_keeps_those_that_matter() {
        let mut cast = tempfile::NamedTempFile::new().unwrap();
        writeln!(cast, r#"{{"version":3,"term":{{"cols":20,"rows":3}}}}"#).unwrap();
        for number in 1..=5000 {
            writeln!(cast, r#"[0.1,"o","\r\nline {number}"]"#).unwrap();
            if number == 3001 {
                writeln!(cast, r#"[0.1,"m","key a"]"#).unwrap();
            }
        }
        let mut store = RowStore::default();
        let reel = FrameStore::load(cast.path(), &mut store, 20_000, &[4321].into()).unwrap();
        assert!(reel.frames == 5000 && reel.bytes < 25_000, "{} bytes", reel.bytes);
        for number in [3, 3001, 4320, 4321, 5000] {
            let index = reel.locate(&Location::new(None, Some(number))).unwrap();
            assert_eq!(reel.screen(index, &store).row_text(2), format!("line {number}"));
        }
    }
}
