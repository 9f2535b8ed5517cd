//! The frame that one process intends, built up from its records.

use std::collections::{BTreeMap, BTreeSet};

use super::record::{Record, Row, Viewport};
use crate::screen::{Cell, CellSet, Screen};
use crate::terminal::{Capabilities, Terminal};
use crate::verification::{Comparison, IntendedScreen, Precision, Unverified};
use crate::{Location, Pos, Size};

/// Columns past the terminal's width, in which a row that is too wide shows itself.
const OVERFLOW_COLUMNS: u16 = 4;

pub enum Outcome {
    Verified,
    Unverified(Unverified),
    Mismatched(CellSet),
}

/// The rows that the records of one process have given so far.
#[derive(Default)]
pub struct IntendedFrame {
    pub viewport: Option<Viewport>,
    has_colors: bool,
    rows: BTreeMap<u16, Row>,
    /// Why a row that is not in `rows` is unknown. Without a reason it is blank.
    absence_reason: Option<Unverified>,
    /// For each row that a legitimate cause may have corrupted, the first such column and that cause.
    /// A diffing renderer does not repair the row, so the entry lasts until the row matches.
    tainted_rows: BTreeMap<u16, (u16, Unverified)>,
    /// The row and column of each blank that was half of a wide character, until it matches. A
    /// renderer may leave it to the terminal to erase that half, and terminals differ in its style.
    orphaned_halves: BTreeSet<(u16, u16)>,
    /// The rows that have changed since they were rendered.
    dirty_rows: BTreeSet<u16>,
}

impl IntendedFrame {
    pub fn apply(&mut self, record: Record) {
        let height = record.viewport.rows.len() as u16;
        self.dirty_rows.extend(self.rows.split_off(&height).into_keys());
        self.tainted_rows.split_off(&height);
        self.dirty_rows.extend(record.rows.iter().map(|(index, _)| index));
        self.rows.extend(record.rows);
        self.absence_reason.take_if(|_| self.rows.len() == usize::from(height));
        (self.viewport, self.has_colors) = (Some(record.viewport), record.has_colors);
    }

    /// After a record that is missing or invalid, no row is known until a later record has it.
    pub fn invalidate(&mut self, reason: Unverified) {
        self.rows.clear();
        self.absence_reason = Some(reason);
    }

    pub fn taint_all_rows(&mut self, reason: Unverified) {
        let height = self.viewport.as_ref().map_or(0, |viewport| viewport.rows.len() as u16);
        self.tainted_rows.extend((0..height).map(|row| (row, (0, reason))));
    }

    fn taint_row(&mut self, row: u16, col: u16) {
        let entry = self.tainted_rows.entry(row).or_insert((col, Unverified::UnmodelledCell));
        entry.0 = entry.0.min(col);
    }

    fn find_unknown_reason(&self, pos: Pos) -> Option<Unverified> {
        match self.rows.get(&pos.row) {
            None => self.absence_reason,
            Some(Row::Unknown(reason)) => Some(*reason),
            Some(Row::Text { unknown_spans, .. }) => {
                let is_unknown = |[start, end]: &[u16; 2]| (start..end).contains(&&pos.col);
                unknown_spans.iter().any(is_unknown).then_some(Unverified::UnmodelledCell)
            }
        }
    }

    /// The reason for which the frame cannot count as verified, even if no cell differs.
    fn find_incomplete_reason(&self) -> Option<Unverified> {
        self.absence_reason.or(self.rows.values().find_map(|row| match row {
            Row::Unknown(reason) => Some(*reason),
            Row::Text { unknown_spans, .. } => {
                (!unknown_spans.is_empty()).then_some(Unverified::UnmodelledCell)
            }
        }))
    }

    /// Compares `actual` with `intended`, which a [`Renderer`] has brought up to date.
    pub fn evaluate(&mut self, intended: &IntendedScreen, actual: &Screen) -> Outcome {
        let cols = self.viewport.as_ref().map_or(0..0, |viewport| viewport.cols.clone());
        let mut reason = self.find_incomplete_reason();
        let Comparison::Different(cells) = intended.compare(actual) else {
            self.tainted_rows.clear();
            self.orphaned_halves.clear();
            return reason.map_or(Outcome::Verified, Outcome::Unverified);
        };
        let cells = cells.filter(|pos| cols.contains(&pos.col));
        let height = intended.screen.size().rows;
        self.tainted_rows.retain(|&row, _| row < height && cells.touches_row(row + intended.top));
        self.orphaned_halves.retain(|&(row, col)| {
            let (pos, intended_pos) =
                (Pos::new(col, row.saturating_add(intended.top)), Pos::new(col, row));
            intended.screen.size().contains(intended_pos)
                && cells.contains(pos)
                && [actual.cell(pos), intended.screen.cell(intended_pos)]
                    .iter()
                    .all(|cell| cell.glyph.is_blank())
        });
        let mut mismatched = CellSet::new(actual.size());
        for pos in cells.iter() {
            let row = pos.row - intended.top;
            let taint = self.tainted_rows.get(&row).filter(|(start, _)| pos.col >= *start);
            // The recording has `*` where the app drew a secret.
            let is_redacted = actual.cell(pos).glyph.as_str() == "*";
            let cell_reason = (self.find_unknown_reason(Pos::new(pos.col - cols.start, row)))
                .or(taint.map(|(_, reason)| *reason))
                .or(self
                    .orphaned_halves
                    .contains(&(row, pos.col))
                    .then_some(Unverified::UnmodelledCell))
                .or(is_redacted.then_some(Unverified::Secret));
            match cell_reason {
                Some(_) => reason = reason.or(cell_reason),
                None => mismatched.insert(pos),
            }
        }
        match mismatched.is_empty() {
            true => reason.map_or(Outcome::Verified, Outcome::Unverified),
            false => Outcome::Mismatched(mismatched),
        }
    }
}

/// Turns the rows of one process and viewport into cells, as the run's terminal measures them.
pub struct Renderer {
    pub pid: i64,
    pub viewport: Viewport,
    pub intended: IntendedScreen,
    terminal: Terminal,
}

impl Renderer {
    /// `viewport` is that of `frame`, and lies inside its terminal.
    pub fn new(
        pid: i64,
        viewport: Viewport,
        capabilities: Capabilities,
        frame: &mut IntendedFrame,
    ) -> Self {
        let size = Size::new(viewport.size.cols, viewport.rows.len() as u16);
        let mut terminal = Terminal::new(Size::new(size.cols + OVERFLOW_COLUMNS, 1), capabilities);
        terminal.feed(b"\x1b[?7l", |_, _| {});
        let screen = Screen::blank(size, terminal.emulator.screen().palette.clone());
        let top = viewport.rows.start;
        let intended = IntendedScreen { top, ..IntendedScreen::new(screen, Location::default()) };
        frame.dirty_rows.extend(frame.rows.keys());
        Self { pid, viewport, intended, terminal }
    }

    /// Renders the dirty rows of `frame`. Returns the index of one that is wider than the viewport.
    pub fn update(&mut self, frame: &mut IntendedFrame) -> Option<u16> {
        self.intended.precision = Precision::Partial { has_colors: frame.has_colors };
        let (Viewport { size, rows, cols }, mut overflowing_row) = (self.viewport.clone(), None);
        for &index in std::mem::take(&mut frame.dirty_rows).range(..rows.len() as u16) {
            let (width, text) = match frame.rows.get(&index) {
                Some(Row::Text { width, text, .. }) => (*width, text.as_str()),
                _ => (0, ""),
            };
            let reset = format!("\x1b[m\x1b]8;;\x1b\\\x1b[2K\x1b[{}G", cols.start + 1);
            self.terminal.feed(reset.as_bytes(), |_, _| {});
            self.terminal.feed(text.as_bytes(), |_, _| {});
            self.terminal.emulator.commit();
            let cells = self.terminal.emulator.screen().row(0);
            let old_cells = self.intended.screen.row_mut(index);
            for (col, (old, new)) in (0..).zip(old_cells.iter().zip(cells)) {
                if old.glyph.width() != 1 && new.glyph.is_blank() {
                    frame.orphaned_halves.insert((index, col));
                }
            }
            old_cells.clone_from_slice(&cells[..size.cols.into()]);

            let end = self.terminal.emulator.position().col;
            let is_disputed = end.saturating_sub(cols.start) != width;
            match cells.iter().position(may_have_disputed_width).filter(|_| is_disputed) {
                // Text that passes the last column wraps, and in the last row it scrolls.
                Some(_) if end > size.cols && rows.start + index + 1 == size.rows => {
                    frame.taint_all_rows(Unverified::UnmodelledCell);
                }
                Some(col) => {
                    frame.taint_row(index, col as u16);
                    if end > size.cols && usize::from(index) + 1 < rows.len() {
                        frame.taint_row(index + 1, 0);
                    }
                }
                None if end > cols.end => {
                    frame.rows.insert(index, Row::Unknown(Unverified::InvalidRecord));
                    overflowing_row.get_or_insert(index);
                }
                None => {}
            }
        }
        overflowing_row
    }
}

/// False for a lone Latin, box-drawing or block character, which every framework gives one column.
fn may_have_disputed_width(cell: &Cell) -> bool {
    let mut characters = cell.glyph.as_str().chars();
    !matches!(characters.next(), None | Some(..='\u{24f}' | '\u{2500}'..='\u{259f}'))
        || characters.next().is_some()
}
