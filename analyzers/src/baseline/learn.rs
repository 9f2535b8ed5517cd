//! Learns a baseline's noise from the frames of one run and the screens of later runs.

use std::collections::VecDeque;

use super::align::has_same_tokens;
use super::infer::{RowEvidence, deduplicate};
use super::widen::find_graphics;
use super::{Baseline, NoiseSampler, WINDOW, is_same_scene};
use crate::Region;
use crate::recording::Micros;
use crate::screen::{Cell, CellSet, Mask, Screen};

/// Four seconds at 60 frames a second, and a bound on the memory for a large, busy screen.
const MAX_FRAMES: usize = 240;
/// A cursor blinks between two states. With more than this, it follows the drawing.
const MAX_CURSOR_STATES: usize = 4;
/// Every subset of the outliers is tried, so only the latest are.
const MAX_COMBINED_OUTLIERS: usize = 3;

/// The distinct frames of a [`NoiseSampler`], each with the time at which it was last seen.
#[derive(Default)]
pub struct Frames(VecDeque<(Micros, Screen)>);

impl Frames {
    pub fn push(&mut self, time: Micros, screen: &Screen) {
        self.0.pop_back_if(|(_, last)| last == screen);
        self.0.push_back((time, screen.clone()));
        if self.0.len() > MAX_FRAMES {
            self.0.pop_front();
        }
    }
}

/// A baseline, and the evidence for its noise.
#[derive(Clone)]
pub struct Learner {
    pub baseline: Baseline,
    animation: Vec<Screen>,
    reruns: Vec<Screen>,
    /// Screens of later runs that differ in more than noise, as far as the runs so far show.
    outliers: Vec<Screen>,
    graphics: CellSet,
    clocks: CellSet,
}

impl Learner {
    /// Starts from a screen that does not change. `clocks` are its cells that show the time.
    pub fn new(baseline: Baseline, clocks: &CellSet) -> Self {
        let screen = &baseline.screen;
        let mut learner = Self {
            animation: Vec::new(),
            reruns: Vec::new(),
            outliers: Vec::new(),
            graphics: CellSet::new(screen.size()),
            clocks: (clocks.without(&baseline.unchecked()))
                .without(&Mask::cells(&baseline.masks, &[screen])),
            baseline,
        };
        learner.infer_rows(&learner.clocks.clone());
        learner
    }

    /// Adds what changed by itself during `watch`, which ended on the baseline's screen.
    pub fn add_animation(&mut self, watch: &NoiseSampler, frames: &Frames) {
        let (noise, reference) = (watch.noise(), self.baseline.screen.clone());
        let mut ignored = noise.clone();
        ignored.add(&watch.ignored);
        let end = frames.0.back().map_or(0, |(time, _)| *time);
        // Until then the screen may still have been loading.
        let steady_since = end.saturating_sub(WINDOW).min(end - watch.duration().min(end) + WINDOW);
        let mut is_loading = vec![false; reference.size().rows.into()];
        let (mut changed, mut cursors) = (CellSet::new(reference.size()), vec![reference.cursor]);
        for (time, frame) in frames.0.iter().rev() {
            if !is_same_scene(watch.screen(), frame, &ignored) {
                continue;
            }
            let mut sample = self.baseline.normalize(frame, &self.baseline.masks).0;
            if time + WINDOW >= end && watch.has_restless_cursor() {
                cursors.push(sample.cursor);
            }
            let differing = reference.diff(&sample);
            let constant = differing.without(&noise);
            for row in (0..reference.size().rows).filter(|&row| differing.touches_row(row)) {
                let is_noise = (*time >= steady_since && !constant.touches_row(row))
                    || (differing.spans_in(row).ne(constant.spans_in(row))
                        && has_same_tokens(reference.row(row), sample.row(row)));
                is_loading[usize::from(row)] |= !is_noise;
                if is_loading[usize::from(row)] {
                    sample.row_mut(row).clone_from_slice(reference.row(row));
                }
            }
            changed.add(&self.add_graphics(&sample));
            self.animation.push(sample);
        }
        let cursors = deduplicate(cursors);
        if cursors.len() > MAX_CURSOR_STATES {
            self.baseline.any_cursor = true;
        } else {
            self.baseline.other_cursors = cursors[1..].to_vec();
        }
        self.infer_rows(&changed);
    }

    /// Adds the screen of a later run that does not match. It changes the baseline only if the runs
    /// so far show that all its differences are noise. Otherwise it becomes an outlier.
    pub fn add_rerun(&mut self, screen: &Screen) {
        let latest = &self.outliers[self.outliers.len().saturating_sub(MAX_COMBINED_OUTLIERS)..];
        let mut subsets: Vec<u32> = (0..1 << latest.len()).collect();
        subsets.sort_by_key(|subset| subset.count_ones());
        let extended = subsets.into_iter().find_map(|subset| {
            let chosen = (0..).zip(latest).filter(|(index, _)| subset >> index & 1 == 1);
            self.try_reruns(chosen.map(|(_, outlier)| outlier).chain([screen]).collect())
        });
        let Some(extended) = extended else { return self.outliers.push(screen.clone()) };
        *self = extended;
        self.outliers.retain(|outlier| !self.baseline.accepts(outlier));
    }

    /// The screens of later runs that have taught no noise.
    pub fn get_outliers(&self) -> &[Screen] {
        &self.outliers
    }

    fn try_reruns(&self, screens: Vec<&Screen>) -> Option<Self> {
        let (mut extended, size) = (self.clone(), self.baseline.screen.size());
        let mut changed = CellSet::new(size);
        for screen in &screens {
            if screen.size() != size {
                return None;
            }
            let sample = self.baseline.normalize(screen, &self.baseline.masks).0;
            changed.add(&extended.add_graphics(&sample));
            extended.reruns.push(sample);
        }
        let is_noise = extended.infer_rows(&changed)
            && screens.iter().all(|screen| extended.baseline.accepts(screen));
        is_noise.then_some(extended)
    }

    /// Returns the cells that `sample` changes, with the whole of each graphic among them.
    fn add_graphics(&mut self, sample: &Screen) -> CellSet {
        let reference = &self.baseline.screen;
        let mut changed = reference.diff(sample);
        let graphics = find_graphics(&changed.without(&self.graphics), reference, sample);
        let graphics = graphics.without(&self.baseline.unchecked());
        self.graphics.add(&graphics);
        changed.add(&graphics);
        changed
    }

    /// Infers the fields of each row that has one of `cells`. Returns whether all rows have some.
    fn infer_rows(&mut self, cells: &CellSet) -> bool {
        let screen = self.baseline.screen.clone();
        let mut is_complete = true;
        for row in Region::whole(screen.size()).rows().filter(|&row| cells.touches_row(row)) {
            let get_versions = |samples| get_row_versions(samples, &screen, row);
            let evidence = RowEvidence {
                row,
                reference: screen.row(row),
                animation: get_versions(&self.animation),
                reruns: get_versions(&self.reruns),
                graphics: &self.graphics,
                clocks: &self.clocks,
            };
            match evidence.infer_fields() {
                Some(fields) => self.baseline.replace_fields(row, fields),
                None => is_complete = false,
            }
        }
        is_complete
    }
}

fn get_row_versions<'a>(samples: &'a [Screen], reference: &Screen, row: u16) -> Vec<&'a [Cell]> {
    let differing = samples.iter().filter(|sample| !sample.same_row(reference, row));
    deduplicate(differing.map(|sample| sample.row(row)))
}
