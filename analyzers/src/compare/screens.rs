//! How the screens of two sides differ at one checkpoint, beyond the noise.

use super::checkpoint::Checkpoint;
use super::meters::Meters;
use crate::baseline::{Change, WINDOW, is_same_scene, shifted};
use crate::recording::Micros;
use crate::screen::{CellSet, Difference, Mask, Screen};
use crate::{Pos, Size};

/// How far one run's timers may be behind another's.
pub const DRIFT: Micros = 1_000_000;

/// One checkpoint as every run has it.
pub struct AlignedCheckpoint<'a> {
    pub labels: [&'a str; 2],
    /// Each side has a run at least. What its runs disagree on is noise.
    pub sides: [&'a [Checkpoint]; 2],
    /// Runs that belong to neither side, and show what the screen does by itself.
    pub witnesses: &'a [Checkpoint],
    pub meters: &'a Meters,
}

pub enum Outcome {
    Same,
    /// One side ended on what the other had shown just before, in so many cells.
    Behind(usize),
    /// So many cells differ, and the runs were too brief to show whether they are animated.
    Animating(usize),
    /// Too much of the screen is noise to tell.
    Noise,
    /// The runs of this side show other screens, so there is no telling what it should show.
    Unstable(usize),
    Differs(Box<Difference>),
}

impl AlignedCheckpoint<'_> {
    fn runs(&self) -> impl Iterator<Item = &Checkpoint> {
        self.sides.into_iter().flatten().chain(self.witnesses)
    }

    fn pairs(&self) -> impl Iterator<Item = (&Checkpoint, &Checkpoint)> {
        self.sides[0].iter().flat_map(|a| self.sides[1].iter().map(move |b| (a, b)))
    }

    fn controls(&self) -> impl Iterator<Item = (&Checkpoint, &Checkpoint)> {
        self.sides.into_iter().flat_map(|side| side[1..].iter().map(|other| (&side[0], other)))
    }

    fn noise(&self, size: Size) -> CellSet {
        let mut noise = CellSet::new(size);
        self.runs().for_each(|run| noise.add(&run.noise));
        for (a, b) in self.controls().filter(|(a, b)| a.screen.size() == b.screen.size()) {
            noise.add(&Change::of(&a.screen.diff(&b.screen), &a.screen, &b.screen).cells);
        }
        noise
    }

    /// The numbers and graphics that differ where other screens have a meter. On a screen that was
    /// watched and kept still, it must also have the meter's label.
    fn known_readings(&self, a: &Screen, b: &Screen) -> CellSet {
        let was_watched = self.sides.into_iter().flatten().all(|run| run.watched >= WINDOW);
        let mut known = CellSet::new(a.size());
        for (row, cols) in Change::of(&a.diff(b), a, b).readings.spans() {
            if self.meters.touches(row, cols.clone())
                && (!was_watched || self.meters.has_label_of(a, row, cols.start))
            {
                known.insert_span(row, cols);
            }
        }
        known
    }

    /// The cells that may differ only by the phase of an animation, where no run stayed on the
    /// screen long enough to show its noise: those in motion, and the readings of a live display.
    fn find_animated_cells(&self, a: &Screen, b: &Screen) -> CellSet {
        let mut animated = CellSet::new(a.size());
        if !self.witnesses.is_empty() || self.runs().all(|run| run.watched >= WINDOW) {
            return animated;
        }
        let change = Change::of(&a.diff(b), a, b);
        self.runs().for_each(|run| animated.add(&run.moving));
        for (row, cols) in change.readings.spans() {
            if self.meters.has_live_readings
                || cols.clone().any(|col| animated.contains(Pos { col, row }))
            {
                animated.insert_span(row, cols);
            }
        }
        animated
    }

    /// The numbers and graphics that change between the successive still screens of one run.
    fn find_slow_readings(&self, size: Size) -> CellSet {
        let (mut readings, none) = (CellSet::new(size), CellSet::new(size));
        for run in self.runs() {
            readings.add(&run.noise);
            let screens = run.stills.iter().map(|(_, screen)| screen).chain([&run.screen]);
            for (a, b) in screens.clone().zip(screens.skip(1)) {
                if is_same_scene(a, b, &none) {
                    readings.add(&Change::of(&a.diff(b), a, b).readings);
                }
            }
        }
        readings
    }

    /// The first earlier still screen that differs, if every run had as many and each side agrees on it.
    pub fn earlier_difference(&self) -> Option<(u64, Difference)> {
        let [first, second] = self.sides.map(|side| &side[0]);
        let is_aligned =
            self.sides.into_iter().flatten().all(|run| run.stills.len() == first.stills.len());
        let pairs = first.stills.iter().zip(&second.stills).enumerate().filter(|_| is_aligned);
        let slow_readings = self.find_slow_readings(first.screen.size());
        pairs.into_iter().find_map(|(nth, ((_, a), (frame, b)))| {
            let is_agreed =
                self.controls().all(|(one, other)| one.stills[nth].1 == other.stills[nth].1);
            if !is_agreed || a.size() != b.size() {
                return None;
            }
            let mut ignored = Mask::cells(&[&first.masks[..], &second.masks].concat(), &[a, b]);
            for (row, cols) in Change::of(&a.diff(b), a, b).readings.spans() {
                let is_clock_or_meter =
                    |pos: Pos| a.cell(pos).glyph.base() == ':' || slow_readings.contains(pos);
                if self.meters.touches(row, cols.clone())
                    || cols.clone().any(|col| is_clock_or_meter(Pos { col, row }))
                {
                    ignored.insert_span(row, cols);
                }
            }
            ignored.add(&shifted(a, b, &ignored));
            let difference = Difference::between(self.labels, a, b, &ignored)?;
            (!difference.cells.is_empty()).then_some((*frame, difference))
        })
    }

    pub fn evaluate(&self) -> Outcome {
        let [a, b] = self.sides.map(|side| &side[0].screen);
        if a.size() != b.size() {
            return Outcome::Differs(Box::new(Difference::of(self.labels, a, b, a.diff(b))));
        }
        if a == b {
            return Outcome::Same;
        }
        let mut ignored = CellSet::new(a.size());
        self.sides.iter().for_each(|side| ignored.add(&Mask::cells(&side[0].masks, &[a, b])));
        let is_stable = |side: &[Checkpoint]| {
            side.iter().all(|run| is_same_scene(&side[0].screen, &run.screen, &ignored))
        };
        let unstable = self.sides.iter().position(|side| !is_stable(side));
        let noise = self.noise(a.size()).without(&ignored);
        let is_mostly_noise = noise.len() * 2 > a.size().area() - ignored.len();
        ignored.add(&noise);
        ignored.add(&self.known_readings(a, b));
        ignored.add(&shifted(a, b, &ignored));
        let differing = a.diff(b).without(&ignored);
        let behind = differing.filter(|pos| self.is_timing(pos));
        ignored.add(&behind);
        let mut animated = self.find_animated_cells(a, b);
        if !animated.is_empty() {
            animated.add(&shifted(a, b, &animated));
        }
        let animated = differing.filter(|pos| animated.contains(pos) && !behind.contains(pos));
        ignored.add(&animated);
        let cursor_is_noise = !behind.is_empty()
            || !animated.is_empty()
            || self.runs().any(|run| run.restless_cursor)
            || self.controls().any(|(a, b)| a.screen.cursor != b.screen.cursor);
        let difference = Difference::between(self.labels, a, b, &ignored)
            .filter(|difference| !difference.cells.is_empty() || !cursor_is_noise);
        match difference {
            _ if self.runs().any(|run| run.churns) => Outcome::Noise,
            _ if let Some(side) = unstable => Outcome::Unstable(side),
            Some(difference) => Outcome::Differs(Box::new(difference)),
            _ if is_mostly_noise => Outcome::Noise,
            _ if !animated.is_empty() => Outcome::Animating(animated.len()),
            _ if !behind.is_empty() => Outcome::Behind(behind.len()),
            _ => Outcome::Same,
        }
    }

    /// Whether the two sides could differ in a cell only because they were stopped at other moments.
    fn is_timing(&self, pos: Pos) -> bool {
        self.pairs().any(|(a, b)| {
            let on_screen = a.screen.size().contains(pos) && b.screen.size().contains(pos);
            on_screen && {
                let values = [a.screen.cell(pos), b.screen.cell(pos)];
                let saw_both = |witness: &Checkpoint| {
                    values.iter().all(|value| witness.showed(pos, value, Micros::MAX))
                };
                a.showed(pos, values[1], DRIFT)
                    || b.showed(pos, values[0], DRIFT)
                    || self.witnesses.iter().any(saw_both)
            }
        })
    }
}
