//! Decides whether the differences between a screen and its repaint are a suspect.

use std::sync::LazyLock;

use super::probe::{Probe, Repaint};
use crate::screen::{CellSet, Difference, Pattern, Screen};
use crate::{Pos, Region};

/// Editors and pagers show messages in this many bottom rows, and a resize drops them.
const MESSAGE_ROWS: u16 = 3;
/// Cells that the step wrote are stale if at least this many differ, and nearly all of them are as
/// they were before the input: the app drew its old state again.
const MIN_OUTDATED_CELLS: usize = 8;
const MIN_OUTDATED_PERCENT: usize = 90;
/// They are also stale if the step blanked this many that the repaint has text in. A resize drops
/// transient text, and does not add any.
const MIN_MISSING_CELLS: usize = 4;

/// A clock with seconds can tick between the screen and its first repaint, and not again.
static CLOCK: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::regex(r"[0-9]+:[0-5][0-9]:[0-5][0-9]").expect("the pattern is fixed")
});

pub enum Outcome {
    Clean,
    /// The reason, and the cells that differ if any could be compared.
    Inconclusive(&'static str, Option<CellSet>),
    Suspect(CellSet),
}

fn find_clock_cells(screen: &Screen) -> CellSet {
    let mut cells = CellSet::new(screen.size());
    let regions = screen.find(&CLOCK, Region::whole(screen.size())).into_iter().flatten();
    regions.for_each(|region| cells.insert_region(region));
    cells
}

impl Probe {
    fn is_written_by_step(&self, pos: Pos) -> bool {
        self.get_write(pos).serial > self.serial_before_step
    }

    /// The cells that the first repaint painted differently, apart from animation.
    fn find_differing_cells(&self, first: &Repaint, second: &Repaint) -> CellSet {
        let (painted, first, second) = (&first.painted, &first.screen, &second.screen);
        let is_steady: Vec<bool> = (0..self.before.size().rows)
            .map(|row| first.same_row(second, row) && !self.animated.touches_row(row))
            .collect();
        // In an animated row, only old text that both repaints erase is evidence.
        let is_text = |c: char| c.is_alphanumeric() || c.is_ascii_punctuation();
        let is_leftover = |pos: Pos| {
            first.cell(pos).glyph.is_blank()
                && first.cell(pos) == second.cell(pos)
                && is_text(self.before.cell(pos).glyph.base())
                && !self.animated.contains(pos)
                && !self.is_written_by_step(pos)
        };
        let cells = self.before.diff(first).filter(|pos| {
            painted.contains(pos) && (is_steady[usize::from(pos.row)] || is_leftover(pos))
        });
        if cells.is_empty() {
            return cells;
        }
        let [old_clock, new_clock] = [&self.before, first].map(find_clock_cells);
        cells.filter(|pos| !(old_clock.contains(pos) && new_clock.contains(pos)))
    }

    /// Whether `cells`, of which the step wrote some, show old state or lack text.
    fn is_outdated_or_missing(&self, cells: &CellSet, repaint: &Screen) -> bool {
        let previous = self.before_input.as_ref().filter(|old| old.size() == self.before.size());
        let is_outdated =
            |&pos: &Pos| previous.is_some_and(|old| old.cell(pos) == self.before.cell(pos));
        let is_missing = |pos: Pos| {
            self.before.cell(pos).glyph.is_blank() && !repaint.cell(pos).glyph.is_blank()
        };
        let count = cells.len();
        (count >= MIN_OUTDATED_CELLS
            && cells.iter().filter(is_outdated).count() * 100 >= count * MIN_OUTDATED_PERCENT)
            || (count >= MIN_MISSING_CELLS && cells.iter().all(is_missing))
    }

    pub fn evaluate(&self) -> Outcome {
        let size = self.before.size();
        let [first, second] = &self.repaints[..] else {
            return Outcome::Inconclusive("the app exited during the probe", None);
        };
        if [first.screen.size(), second.screen.size(), self.animated.size()] != [size; 3] {
            return Outcome::Inconclusive("the terminal size changed during the probe", None);
        }
        let differing = self.find_differing_cells(first, second);
        let build_inconclusive = |reason| Outcome::Inconclusive(reason, Some(differing.clone()));
        let is_covered = first.covers_live_area(&self.before)
            || (differing.is_empty() && first.covers_from(0, &self.before));
        if !is_covered && first.painted.len() * 2 < size.area() {
            return build_inconclusive(
                "after a resize the app repaints less than 50% of the cells, and no whole live area",
            );
        }

        // An inline app has no message rows or command line: its whole live area may be at the bottom.
        let is_full_screen = first.live_area_top.is_none_or(|top| top == 0);
        let has_messages = is_full_screen && size.rows >= 2 * MESSAGE_ROWS;
        let is_message = |pos: Pos| has_messages && pos.row + MESSAGE_ROWS >= size.rows;
        // vim leaves a command on its line after Enter, and no repaint brings it back.
        let is_command = |pos: Pos| {
            is_full_screen
                && self.enter_row == Some(pos.row)
                && first.screen.cell(pos).glyph.is_blank()
        };
        let has_new_message =
            differing.iter().any(|pos| is_message(pos) && self.is_written_by_step(pos));
        let cells =
            differing.filter(|pos| !(is_message(pos) && (has_new_message || is_command(pos))));
        if cells.is_empty() {
            return Outcome::Clean;
        }
        if self.step == 0 {
            return build_inconclusive("the first screen changes when the terminal is resized");
        }
        if self.before.cursor.zip(first.screen.cursor).is_some_and(|(a, b)| a.pos != b.pos) {
            return build_inconclusive(
                "the resize moved the cursor, so it changed the app's state",
            );
        }
        let cells = cells.filter(|pos| !is_command(pos));
        if cells.is_empty() {
            return build_inconclusive("the repaint dropped a command that had just been entered");
        }
        if !cells.iter().any(|pos| self.is_written_by_step(pos)) {
            return Outcome::Suspect(cells);
        }
        let cells = cells.filter(|pos| !is_message(pos));
        if self.is_outdated_or_missing(&cells, &first.screen) {
            return Outcome::Suspect(cells);
        }
        build_inconclusive(
            "the repaint changed cells that the step had just written, such as a popup",
        )
    }

    /// Those of `cells` that a fresh run shows too, before and after its own probe.
    pub fn find_confirmed_cells(&self, other: &Self, cells: &CellSet) -> Option<CellSet> {
        let Outcome::Suspect(again) = other.evaluate() else { return None };
        let (ours, theirs) = (&self.repaints[0].screen, &other.repaints[0].screen);
        let steady = cells.filter(|pos| {
            other.before.size().contains(pos)
                && (again.contains(pos) || !other.animated.touches_row(pos.row))
        });
        let agrees = |pos: Pos| {
            again.contains(pos)
                && self.before.cell(pos) == other.before.cell(pos)
                && ours.cell(pos) == theirs.cell(pos)
        };
        (!steady.is_empty() && steady.iter().all(agrees)).then_some(steady)
    }

    /// The screen and its first repaint, with `cells` marked.
    pub fn build_difference(&self, cells: CellSet) -> Difference {
        Difference::of(["on screen", "repainted"], &self.before, &self.repaints[0].screen, cells)
    }
}
