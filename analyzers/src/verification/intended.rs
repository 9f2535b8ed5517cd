//! A screen that an app intended, and the cells in which the terminal differs from it.

use super::Precision;
use crate::screen::{CellSet, Screen};
use crate::{Location, Pos};

#[derive(Clone, Debug)]
pub struct IntendedScreen {
    /// The rows that the app draws, which may be fewer than the terminal's.
    pub screen: Screen,
    /// The terminal's row that shows row 0 of `screen`.
    pub top: u16,
    /// Cells of `screen` that a correct terminal may show differently.
    pub uncertain: CellSet,
    pub precision: Precision,
    /// The pid, route, `frameSeq` and log line of its frame.
    pub origin: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    /// Only uncertain cells differ.
    Uncertain,
    /// The other cells that differ, at their positions on the terminal.
    Different(CellSet),
}

impl IntendedScreen {
    /// One that starts at the terminal's first row, and must match exactly.
    pub fn new(screen: Screen, origin: Location) -> Self {
        let uncertain = CellSet::new(screen.size());
        Self { screen, top: 0, uncertain, precision: Precision::Exact, origin }
    }

    /// The columns of row `row` of `screen` that `actual` has and shows differently.
    fn find_differing_columns(&self, actual: &Screen, row: u16) -> impl Iterator<Item = u16> {
        let actual_row = row.checked_add(self.top).filter(|&row| row < actual.size().rows);
        let (intended, actual) = (self.screen.row(row), actual_row.map(|row| actual.row(row)));
        let pairs = intended.iter().zip(actual.filter(|&actual| actual != intended).unwrap_or(&[]));
        // Neighbouring cells are mostly equal, and the comparison of reduced colours is slow.
        let mut previous = None;
        (0..).zip(pairs).filter_map(move |(col, pair)| {
            let is_match = match previous {
                Some((previous_pair, is_match)) if previous_pair == pair => is_match,
                _ => self.precision.is_match(pair.0, pair.1),
            };
            previous = Some((pair, is_match));
            (!is_match).then_some(col)
        })
    }

    /// Whether row `row` of `screen` differs from `actual` in uncertain cells at most.
    pub fn is_row_shown(&self, actual: &Screen, row: u16) -> bool {
        self.find_differing_columns(actual, row)
            .all(|col| self.uncertain.contains(Pos { col, row }))
    }

    /// Compares the cells that both screens have. The cursor is not compared.
    pub fn compare(&self, actual: &Screen) -> Comparison {
        let (mut cells, mut has_uncertain_difference) = (CellSet::new(actual.size()), false);
        for row in 0..self.screen.size().rows {
            for col in self.find_differing_columns(actual, row) {
                match self.uncertain.contains(Pos { col, row }) {
                    true => has_uncertain_difference = true,
                    false => cells.insert(Pos::new(col, row + self.top)),
                }
            }
        }
        match (cells.is_empty(), has_uncertain_difference) {
            (false, _) => Comparison::Different(cells),
            (true, true) => Comparison::Uncertain,
            (true, false) => Comparison::Equal,
        }
    }

    /// `actual` with the intended cursor, and with the intended content in `cells`, which
    /// [`compare`](Self::compare) has returned.
    pub fn overlay_on(&self, actual: &Screen, cells: &CellSet) -> Screen {
        let mut screen = actual.clone();
        for pos in cells.iter() {
            let cell = self.screen.cell(Pos::new(pos.col, pos.row - self.top));
            screen.row_mut(pos.row)[usize::from(pos.col)] = cell.clone();
        }
        if cells.is_empty() {
            screen.cursor = self.screen.cursor;
            screen.cursor.iter_mut().for_each(|cursor| cursor.pos.row += self.top);
        }
        screen
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    #[test]
    fn a_region_is_compared_at_its_top_row_without_its_uncertain_cells() {
        let region = IntendedScreen::new(screen("4x2", "ab\r\ncd"), Location::default());
        let mut intended = IntendedScreen { top: 1, ..region };
        assert_eq!(intended.compare(&screen("4x3", "$\r\nab\r\ncd")), Comparison::Equal);

        let actual = screen("4x3", "$\r\nab\r\ncx");
        let Comparison::Different(cells) = intended.compare(&actual) else { panic!("equal") };
        assert_eq!(Vec::from_iter(cells.iter()), [Pos::new(1, 2)]);
        assert_eq!(intended.overlay_on(&actual, &cells).row_text(2), "cd");

        intended.uncertain.insert(Pos::new(1, 1));
        assert_eq!(intended.compare(&actual), Comparison::Uncertain);
    }
}
