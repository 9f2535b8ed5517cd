//! Where runs have shown numbers and graphics that change by themselves, on any of their screens.

use std::collections::HashSet;
use std::ops::Range;

use super::checkpoint::Checkpoint;
use crate::Pos;
use crate::screen::Screen;

#[derive(Default)]
pub struct Meters {
    cells: HashSet<Pos>,
    /// Each with its row.
    labels: HashSet<(u16, String)>,
    /// Whether any screen had a number or a gauge, other than a clock, that changed by itself.
    pub has_live_readings: bool,
}

impl Meters {
    pub fn learn(&mut self, point: &Checkpoint) {
        self.has_live_readings |= point.has_live_readings;
        self.cells.extend(point.noise.iter());
        let on_screen = point.noise.spans().filter(|(row, _)| *row < point.screen.size().rows);
        self.labels
            .extend(on_screen.map(|(row, cols)| (row, label(&point.screen, row, cols.start))));
    }

    /// Whether one has been in these cells.
    pub fn touches(&self, row: u16, mut cols: Range<u16>) -> bool {
        cols.any(|col| self.cells.contains(&Pos { col, row }))
    }

    /// Whether one has followed the same word as this cell does.
    pub fn has_label_of(&self, screen: &Screen, row: u16, col: u16) -> bool {
        self.labels.contains(&(row, label(screen, row, col)))
    }
}

/// The last word to the left of a cell, backwards.
fn label(screen: &Screen, row: u16, col: u16) -> String {
    let left = screen.row(row).iter().take(col.into()).rev().map(|cell| cell.glyph.base());
    left.skip_while(|c| !c.is_alphabetic()).take_while(|c| c.is_alphabetic()).collect()
}
