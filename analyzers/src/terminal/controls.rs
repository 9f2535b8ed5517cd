//! C0 controls, two-byte escapes, and the movements and resets that they share with CSI.

use std::ops::Range;

use super::Behavior::*;
use super::charset::Charset;
use super::emulator::Cursor;
use super::grid::DeferredScreen;
use super::tabs::Tabs;
use super::{Emulator, Mode, Modes, Notice};
use crate::Pos;

impl Emulator {
    #[inline]
    pub(super) fn control(&mut self, byte: u8) {
        match byte {
            0x07 => self.notices.push(Notice::Bell),
            0x08 => self.backspace(),
            b'\t' => self.tab(1),
            b'\n' | 0x0b | 0x0c => self.line_feed(),
            b'\r' => self.carriage_return(),
            0x0e => self.cursor.charsets.shifted_to = 1,
            0x0f => self.cursor.charsets.shifted_to = 0,
            _ => {}
        }
    }

    pub(super) fn escape(&mut self, intermediate: u8, action: u8, raw: &[u8]) {
        match (intermediate, action) {
            (0, b'7') => self.save_cursor(),
            (0, b'8') => self.restore_cursor(),
            (0, b'D') => self.index(),
            (0, b'E') => {
                self.index();
                self.carriage_return();
            }
            (0, b'H') => self.tabs.set(self.cursor.pos.col),
            (0, b'M') => self.reverse_index(),
            (0, b'Z') => self.respond_with_attributes(),
            (0, b'c') => self.reset(),
            (0, b'=' | b'>') => self.modes.set(Mode::Keypad, action == b'='),
            (0, b'n' | b'o') => self.cursor.charsets.shifted_to = 2 + usize::from(action - b'n'),
            (0, b'N' | b'O' | b'k' | b'l' | b'm') if self.profile.is_format_1 => {
                self.unsupported(raw)
            }
            (0, b'N' | b'O') if self.has(SingleShifts) => {
                self.cursor.charsets.single_shift = Some(2 + action - b'N')
            }
            // Memory lock keeps the rows above the cursor from scrolling.
            (0, b'l' | b'm') if self.has(PrinterAndMemoryLock) => {
                let top = if action == b'l' { self.cursor.pos.row } else { 0 };
                self.margins.start = top.min(self.margins.end - 1);
            }
            (0, b'N' | b'O' | b'k' | b'l' | b'm') => {}
            (b'#', b'8') => self.alignment_pattern(),
            (b'('..=b'+', _) => match Charset::designated(action) {
                Some(charset) => {
                    self.cursor.charsets.slots[usize::from(intermediate - b'(')] = charset
                }
                None => self.unsupported(raw),
            },
            // The string terminator, a visual bell, single width, 7-bit replies and UTF-8 change nothing.
            (0, b'\\' | b'g') | (b'#', b'5') | (b' ', b'F') | (b'%', b'G') => {}
            _ => self.unsupported(raw),
        }
    }

    #[inline]
    fn line_feed(&mut self) {
        let Pos { row, .. } = self.cursor.pos;
        if self.has(LineFeedUnwraps) && row + 1 != self.margins.end {
            self.grid.set_wrapped(row, false);
        }
        let past_edge = self.cursor.past_edge && self.has(LineFeedKeepsPendingWrap);
        self.index();
        self.cursor.past_edge = past_edge;
        if self.modes.has(Mode::Newline) {
            self.carriage_return();
        }
    }

    #[inline]
    pub(super) fn carriage_return(&mut self) {
        let is_origin = self.modes.has(Mode::Origin);
        self.set_col(if is_origin { self.side_margins.start } else { self.get_left_limit() });
    }

    /// The first column that the cursor can reach: the left margin, unless it is left of that.
    #[inline]
    fn get_left_limit(&self) -> u16 {
        if self.cursor.pos.col >= self.side_margins.start { self.side_margins.start } else { 0 }
    }

    /// The end of the columns that the cursor can reach.
    #[inline]
    pub(super) fn get_right_limit(&self) -> u16 {
        if self.cursor.pos.col < self.side_margins.end {
            self.side_margins.end
        } else {
            self.size.cols
        }
    }

    pub(super) fn reset_margins(&mut self) {
        (self.margins, self.side_margins) = (0..self.size.rows, 0..self.size.cols);
    }

    /// `col` counts from the left margin in origin mode.
    #[inline]
    pub(super) fn address_col(&mut self, col: u16) {
        let cols = self.get_addressable_cols();
        self.set_col(cols.start.saturating_add(col).min(cols.end - 1));
    }

    #[inline]
    pub(super) fn get_addressable_cols(&self) -> Range<u16> {
        if self.modes.has(Mode::Origin) { self.side_margins.clone() } else { 0..self.size.cols }
    }

    #[inline]
    pub(super) fn set_col(&mut self, col: u16) {
        self.cursor.pos.col = col.min(self.size.cols - 1);
        self.cursor.past_edge = false;
        self.disputed = None;
    }

    /// `row` counts from the top margin in origin mode.
    #[inline]
    pub(super) fn set_row(&mut self, row: u16) {
        let rows = self.addressable_rows();
        self.cursor.pos.row = rows.start.saturating_add(row).min(rows.end - 1);
        self.cursor.past_edge = false;
    }

    #[inline]
    pub(super) fn addressable_rows(&self) -> Range<u16> {
        if self.modes.has(Mode::Origin) { self.margins.clone() } else { 0..self.size.rows }
    }

    pub(super) fn home(&mut self) {
        self.set_row(0);
        self.address_col(0);
    }

    pub(super) fn up(&mut self, count: u16) {
        let row = self.cursor.pos.row;
        let top = if row >= self.margins.start { self.margins.start } else { 0 };
        self.cursor.pos.row = row.saturating_sub(count).max(top);
        self.cursor.past_edge = false;
    }

    pub(super) fn down(&mut self, count: u16) {
        let row = self.cursor.pos.row;
        let end = if row < self.margins.end { self.margins.end } else { self.size.rows };
        self.cursor.pos.row = row.saturating_add(count).min(end - 1);
        self.cursor.past_edge = false;
    }

    fn backspace(&mut self) {
        let Pos { col, row } = self.cursor.pos;
        let is_after_wrap =
            || col == 0 && row > 0 && self.grid.get_row_info(true, row - 1).is_wrapped;
        if self.has(BackspaceCrossesWrap) && is_after_wrap() {
            self.cursor.pos.row -= 1;
            return self.set_col(self.size.cols - 1);
        }
        self.back(1);
    }

    pub(super) fn back(&mut self, count: u16) {
        let (Pos { col, row }, left) = (self.cursor.pos, self.get_left_limit());
        if !(self.modes.has(Mode::ReverseWrap) && self.modes.has(Mode::Autowrap)) {
            let col = col + u16::from(self.cursor.past_edge && self.has(PendingWrapTakesColumn));
            return self.set_col(col.saturating_sub(count).max(left));
        }
        let is_in_margins = self.margins.contains(&row) && !self.profile.is_format_1;
        let rows = if is_in_margins { self.margins.clone() } else { 0..self.size.rows };
        let width = u32::from(self.get_right_limit() - left);
        let from = u32::from(row - rows.start) * width
            + u32::from(col - left + u16::from(self.cursor.past_edge));
        // From the top left corner of the margins, the cursor wraps to their bottom right.
        let area = width * rows.len() as u32;
        let to = (from + area - u32::from(count) % area) % area;
        self.cursor.pos.row = rows.start + (to / width) as u16;
        self.set_col(left + (to % width) as u16);
    }

    pub(super) fn tab(&mut self, count: u16) {
        self.cursor.pos.col =
            self.tabs.after(self.cursor.pos.col, count).min(self.side_margins.end - 1);
        self.disputed = None;
    }

    #[inline]
    pub(super) fn index(&mut self) {
        let Pos { col, row } = self.cursor.pos;
        if row + 1 == self.margins.end && self.side_margins.contains(&col) {
            if self.modes.has(Mode::AlternateScreen)
                && !self.has_margins()
                && self.grid.damage.operations.has_text_in_row(0)
            {
                self.notices.push(Notice::TopRowScrolledOff);
            }
            self.scroll(self.margins.clone(), 1, true);
        }
        self.down(1);
    }

    fn reverse_index(&mut self) {
        let Pos { col, row } = self.cursor.pos;
        if row == self.margins.start && self.side_margins.contains(&col) {
            self.scroll(self.margins.clone(), -1, false);
        }
        self.up(1);
    }

    pub(super) fn save_cursor(&mut self) {
        let slot = usize::from(self.modes.has(Mode::AlternateScreen));
        let saved_row = Some(self.grid.get_row_info(true, self.cursor.pos.row).id);
        self.saved[slot] =
            (Cursor { saved_row, ..self.cursor.clone() }, self.modes.has(Mode::Origin));
    }

    pub(super) fn restore_cursor(&mut self) {
        let (cursor, origin) =
            self.saved[usize::from(self.modes.has(Mode::AlternateScreen))].clone();
        let has_scrolled =
            cursor.saved_row != Some(self.grid.get_row_info(true, cursor.pos.row).id);
        let drops_wrap =
            !self.has(RestoresPendingWrap) || (has_scrolled && self.has(ScrollDropsSavedWrap));
        self.cursor =
            Cursor { past_edge: cursor.past_edge && !drops_wrap, saved_row: None, ..cursor };
        self.modes.set(Mode::Origin, origin);
        (self.pen_number, self.disputed) = (None, None);
    }

    pub(super) fn switch_screen(&mut self, to_alternate: bool) {
        if to_alternate == self.modes.has(Mode::AlternateScreen) {
            return;
        }
        let cleared = self.before_clearing.take().filter(|_| self.grid.damage.written == 0);
        let leaving = (!to_alternate).then(|| {
            // The cursor has by now been moved and shown for the shell.
            let cursor = self.screen().cursor.filter(|_| self.grid.damage.written == 0);
            let Some(mut screen) = cleared else {
                return self.grid.capture_screen(self.peeks_whole(), cursor, self.palette.clone());
            };
            screen.cursor = cursor;
            DeferredScreen::new(Box::new(|| screen))
        });
        self.grid.swap_buffers();
        self.restart_seek();
        self.modes.set(Mode::AlternateScreen, to_alternate);
        self.left = leaving.map(|alternate| {
            (alternate, self.grid.capture_screen(true, None, self.palette.clone()))
        });
    }

    /// DECSTR.
    pub(super) fn soft_reset(&mut self) {
        for mode in [Mode::Insert, Mode::Origin, Mode::CursorKeys, Mode::Keypad, Mode::ReverseWrap]
        {
            self.modes.set(mode, false);
        }
        self.modes.set(Mode::CursorVisible, true);
        self.modes.set(Mode::Autowrap, true);
        self.modes.set(Mode::SideMargins, false);
        self.reset_margins();
        self.cursor = Cursor { pos: self.cursor.pos, ..Cursor::default() };
        self.saved[usize::from(self.modes.has(Mode::AlternateScreen))] = Default::default();
        self.pen_number = None;
    }

    /// RIS.
    fn reset(&mut self) {
        self.switch_screen(false);
        self.set_mode(Mode::SynchronizedUpdate, false);
        self.set_mode(Mode::ReverseVideo, false);
        self.soft_reset();
        (self.modes, self.tabs, self.saved) = (Modes::default(), Tabs::new(), Default::default());
        self.home();
        self.behaviors = self.profile.behaviors;
        if self.has(ResetKeepsHistory) {
            self.save_screen();
        } else {
            self.history.clear();
        }
        self.erase_rows(0..self.size.rows, 0);
    }

    /// DECALN.
    fn alignment_pattern(&mut self) {
        self.reset_margins();
        self.home();
        let letters = "E".repeat(self.size.cols.into());
        (0..self.size.rows)
            .for_each(|row| self.grid.put(Pos::new(0, row), 0, &letters, self.size.cols));
    }
}
