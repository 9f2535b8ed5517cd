//! Erasing, scrolling, inserting and deleting, with their effects on history and soft wraps.

use std::ops::Range;

use super::Behavior::*;
use super::reflow::get_content_length;
use super::{Emulator, Mode, Notice};
use crate::screen::Color;
use crate::{Pos, Region};

impl Emulator {
    /// The number of the style that erased cells get.
    #[inline]
    fn get_erase_style(&mut self) -> u32 {
        if self.cursor.pen.bg == Color::Default {
            return 0;
        }
        self.pen_number = None;
        self.grid.style_number(&self.cursor.pen.background())
    }

    #[inline]
    pub(super) fn has_side_margins(&self) -> bool {
        self.side_margins != (0..self.size.cols)
    }

    #[inline]
    fn save_rows(&mut self, rows: Range<u16>) {
        rows.for_each(|row| self.history.push(|copy| self.grid.copy_row_into(row, copy)));
    }

    /// Moves `rows` up by `lines`, or down if that is negative, between the side margins. If
    /// `saves`, the rows that leave the top of the main screen enter history.
    #[inline]
    pub(super) fn scroll(&mut self, rows: Range<u16>, lines: i32, saves: bool) {
        let style = self.get_erase_style();
        if self.has_side_margins() {
            return self.move_region(rows, self.side_margins.start, lines, 0, style);
        }
        let count = lines.unsigned_abs().min(rows.len() as u32) as u16;
        if lines > 0
            && saves
            && (rows.start == 0 || self.has(AnyRegionSaves))
            && !self.modes.has(Mode::AlternateScreen)
        {
            self.save_rows(rows.start..rows.start + count);
        } else {
            // xterm.js keeps the flag on the row that continues, so it moves up with that row.
            let continues = lines > 0
                && self.has(LineFeedUnwraps)
                && self.grid.get_row_info(true, rows.start + count - 1).is_wrapped;
            self.set_wrapped_above(rows.start, continues);
        }
        self.grid.scroll(rows, lines, style);
    }

    #[cold]
    fn move_region(&mut self, rows: Range<u16>, col: u16, lines: i32, cells: i32, style: u32) {
        let last = Pos::new(self.side_margins.end - 1, rows.end - 1);
        self.grid.move_region(
            Region { first: Pos::new(col, rows.start), last },
            lines,
            cells,
            style,
        );
    }

    /// IL, or DL if `lines` is positive.
    pub(super) fn edit_lines(&mut self, lines: i32) {
        let Pos { col, row } = self.cursor.pos;
        if self.margins.contains(&row) && self.side_margins.contains(&col) {
            self.scroll(row..self.margins.end, lines, self.has(DeleteLineSaves));
            if !self.has(LineEditKeepsColumn) {
                self.set_col(self.side_margins.start);
            }
        }
    }

    /// Inserts blanks at the cursor, or deletes cells there if `cells` is negative.
    pub(super) fn shift_cells(&mut self, cells: i32) {
        let Pos { col, row } = self.cursor.pos;
        self.shift_rows(row..row + 1, col, cells);
        self.cursor.past_edge = false;
    }

    /// Inserts or deletes whole columns between the margins.
    pub(super) fn shift_columns(&mut self, col: u16, cells: i32) {
        if self.margins.contains(&self.cursor.pos.row) {
            self.shift_rows(self.margins.clone(), col, cells);
        }
    }

    fn shift_rows(&mut self, rows: Range<u16>, col: u16, cells: i32) {
        let style = self.get_erase_style();
        if !self.has_side_margins() {
            for row in rows {
                self.grid.shift(Pos { col, row }, cells, style);
                if cells < 0 && self.has(EraseToEndUnwraps) {
                    self.grid.set_wrapped(row, false);
                }
            }
        } else if self.side_margins.contains(&self.cursor.pos.col) {
            self.move_region(rows, col, 0, cells, style);
        }
    }

    /// Sets whether the row above `row`, which may be in history, continues on `row`.
    fn set_wrapped_above(&mut self, row: u16, is_wrapped: bool) {
        if row > 0 {
            self.grid.set_wrapped(row - 1, is_wrapped);
        } else if !self.modes.has(Mode::AlternateScreen)
            && let Some(newest) = self.history.rows.back_mut()
        {
            newest.info.is_wrapped = is_wrapped;
        }
    }

    fn erase_in_row(&mut self, row: u16, cols: Range<u16>, style: u32) {
        if cols.end == self.size.cols {
            if self.has(if cols.start == 0 { EraseRowUnwraps } else { EraseToEndUnwraps }) {
                self.grid.set_wrapped(row, false);
            }
            if cols.start == 0 && self.has(EraseContinuationUnwraps) {
                self.set_wrapped_above(row, false);
            }
        }
        self.grid.erase(row, cols, style);
    }

    pub(super) fn erase_rows(&mut self, rows: Range<u16>, style: u32) {
        if rows.is_empty() {
            return;
        }
        let unwraps_above = self.has(EraseContinuationUnwraps);
        if unwraps_above {
            self.set_wrapped_above(rows.start, false);
        }
        if self.has(EraseRowUnwraps) {
            self.grid.unwrap_rows(rows.clone());
        } else if unwraps_above {
            self.grid.unwrap_rows(rows.start..rows.end - 1);
        }
        self.grid.erase_rows(rows, style);
    }

    pub(super) fn erase_cols(&mut self, cols: Range<u16>) {
        let style = self.get_erase_style();
        self.erase_in_row(self.cursor.pos.row, cols, style);
        self.cursor.past_edge = false;
    }

    /// EL. `skips_pending_wrap` makes part 0 do nothing while a wrap is pending.
    pub(super) fn erase_line(&mut self, part: u16, skips_pending_wrap: bool) {
        match part {
            0 if skips_pending_wrap && self.cursor.past_edge => {}
            0 => self.erase_cols(self.cursor.pos.col..self.size.cols),
            1 => self.erase_cols(0..self.cursor.pos.col + 1),
            2 => self.erase_cols(0..self.size.cols),
            _ => {}
        }
    }

    /// ED.
    pub(super) fn erase_display(&mut self, part: u16) {
        let rows = match part {
            0 => self.cursor.pos.row + 1..self.size.rows,
            1 => 0..self.cursor.pos.row,
            2 => 0..self.size.rows,
            3 => {
                self.history.clear();
                return self.notices.push(Notice::HistoryErased);
            }
            _ => return,
        };
        let is_from_home = part == 0 && self.cursor.pos == Pos::default();
        if (part == 2 && self.has(EraseDisplaySaves))
            || (is_from_home && self.has(EraseFromHomeSaves))
        {
            self.save_screen();
        }
        self.erase_line(part, self.has(PendingWrapSkipsEraseDisplay));
        let style = self.get_erase_style();
        self.erase_rows(rows, style);
    }

    /// Moves the main screen's rows into history, up to the last one with content.
    pub(super) fn save_screen(&mut self) {
        if self.modes.has(Mode::AlternateScreen) {
            return;
        }
        // Alacritty's search for the last content ends on the first row if history is empty.
        let fallback = (self.has(ReflowTrimsSpaces) && self.history.is_empty()).then_some(0);
        let has_content = |&row: &u16| {
            self.grid.is_row_used(row)
                && get_content_length(&self.grid.copy_row(row), self.behaviors) > 0
        };
        if let Some(last) = (0..self.size.rows).rfind(has_content).or(fallback) {
            self.save_rows(0..last + 1);
            self.history.scrolled_row_count = 0;
            self.grid.renew_rows(0..last + 1);
        }
    }
}
