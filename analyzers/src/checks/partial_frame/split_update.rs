//! One redraw was sent as two synchronized updates, so a terminal presents its first part alone.

use crate::recording::Micros;
use crate::screen::Screen;
use crate::terminal::Damage;
use crate::{Pos, Region};

/// Below the interval of a 120 Hz render loop, so the two updates are not two frames of the app.
const MAX_GAP: Micros = 5_000;
/// Smaller updates are independent widgets, such as a clock and a status line.
const MIN_ROWS: usize = 3;

/// An update that drew from top to bottom.
#[derive(Clone, Copy)]
pub struct UpdateExtent {
    pub region: Region,
    start: Pos,
    /// The position after its last cell.
    end: Pos,
    /// It replaced text. Appending below earlier output shows no mix of two frames.
    overwrites_text: bool,
}

impl UpdateExtent {
    /// None if the update is small, scrolled, or was not drawn from top to bottom.
    pub fn measure(damage: &Damage, before: &Screen) -> Option<Self> {
        let [first, .., last] = damage.operations.as_slice() else { return None };
        let rows = (0..before.size().rows).filter(|&row| damage.touched.touches_row(row));
        if damage.moved
            || rows.clone().any(|row| row < first.row || row > last.row)
            || rows.count() < MIN_ROWS
        {
            return None;
        }
        Some(Self {
            region: damage.touched.bounds()?,
            start: Pos::new(first.cols.start, first.row),
            end: Pos::new(last.cols.end, last.row),
            overwrites_text: damage.touched.iter().any(|pos| !before.cell(pos).glyph.is_blank()),
        })
    }

    /// Whether this update, which began `gap` after `previous` ended, starts where that stopped.
    pub fn continues(&self, previous: &Self, gap: Micros) -> bool {
        let is_adjacent = match self.start.row.checked_sub(previous.end.row) {
            Some(0) => self.start.col >= previous.end.col,
            Some(1) => self.start.col <= previous.region.last.col,
            _ => false,
        };
        is_adjacent && gap <= MAX_GAP && self.overwrites_text
    }
}
