//! Control sequences.

use super::Behavior::*;
use super::lexer::Csi;
use super::tabs::Tabs;
use super::{Emulator, Mode, Notice, sgr};
use crate::Pos;

impl Emulator {
    #[inline]
    pub(super) fn csi(&mut self, csi: &Csi, raw: &[u8]) {
        match (csi.private, csi.intermediate, csi.action) {
            (0, 0, b'm') => {
                self.grid.damage.operations.assigned |= sgr::apply(csi, &mut self.cursor.pen);
                self.pen_number = None;
            }
            (0, 0, b'H' | b'f') => {
                self.set_row(csi.count(0) - 1);
                self.address_col(csi.count(1) - 1);
            }
            _ => self.rarer_csi(csi, raw),
        }
    }

    fn rarer_csi(&mut self, csi: &Csi, raw: &[u8]) {
        let Pos { col, row } = self.cursor.pos;
        let count = csi.count(0);
        let signed = |forward: bool| if forward { i32::from(count) } else { -i32::from(count) };
        match (csi.private, csi.intermediate, csi.action) {
            (0, 0, b'A') => self.up(count),
            (0, 0, b'B') => self.down(count),
            (0, 0, b'C' | b'a') => {
                let end = if csi.action == b'C' {
                    self.get_right_limit()
                } else {
                    self.get_addressable_cols().end
                };
                self.cursor.pos.col = col.saturating_add(count).min(end - 1);
                self.cursor.past_edge = false;
            }
            (0, 0, b'D') => self.back(count),
            (0, 0, b'E' | b'F') => {
                if csi.action == b'E' {
                    self.down(count)
                } else {
                    self.up(count)
                }
                self.carriage_return();
            }
            (0, 0, b'G' | b'`') => self.address_col(count - 1),
            (0, 0, b'd') => self.set_row(count - 1),
            (0, 0, b'e') => self
                .set_row(row.saturating_sub(self.addressable_rows().start).saturating_add(count)),
            (0, 0, b'I') => self.tab(count),
            // As in xterm, tabs in either direction leave a pending wrap pending.
            (0, 0, b'Z') => {
                let stop = self.tabs.before(col, count).max(self.get_addressable_cols().start);
                (self.cursor.pos.col, self.disputed) = (stop, None)
            }
            (0, 0, b'g') => match csi.param(0) {
                0 => self.tabs.clear(col),
                3 => self.tabs.clear_all(),
                _ => {}
            },
            (b'?', 0, b'W') if csi.param(0) == 5 => self.tabs = Tabs::new(),
            (0 | b'?', 0, b'J') => self.erase_display(csi.param(0)),
            (0 | b'?', 0, b'K') => {
                self.erase_line(csi.param(0), self.has(PendingWrapSkipsEraseLine))
            }
            (0, 0, b'X') => self.erase_cols(col..col.saturating_add(count).min(self.size.cols)),
            (0, 0, b'@' | b'P') => self.shift_cells(signed(csi.action == b'@')),
            (0, 0, b'L' | b'M') => self.edit_lines(signed(csi.action == b'M')),
            // With several parameters, this starts xterm's highlight mouse tracking.
            (0, 0, b'T') if csi.params().len() > 1 && self.has(HighlightTracking) => {}
            (0, 0, b'S' | b'T' | b'^') => self.scroll(
                self.margins.clone(),
                signed(csi.action == b'S'),
                self.has(ScrollUpSaves),
            ),
            (0, b' ', b'@' | b'A') => {
                self.shift_columns(self.side_margins.start, signed(csi.action == b'A'))
            }
            (0, b'\'', b'}' | b'~') => self.shift_columns(col, signed(csi.action == b'}')),
            (0, 0, b'b') => self.repeat(count),
            (0, 0, b'r') => {
                if let Some(rows) = parse_margins(csi, self.size.rows) {
                    self.margins = rows;
                    self.home();
                }
            }
            (0, 0, b's') if self.modes.has(Mode::SideMargins) => {
                if let Some(cols) = parse_margins(csi, self.size.cols) {
                    self.side_margins = cols;
                    self.home();
                }
            }
            // Media copy changes no cell, but the printer controller diverts the output.
            (0 | b'?', 0, b'i') if !self.profile.is_format_1 => {
                self.is_printing =
                    csi.private == 0 && csi.param(0) == 5 && self.has(PrinterAndMemoryLock)
            }
            (0, 0, b's') => self.save_cursor(),
            (0, 0, b'u') => self.restore_cursor(),
            (0 | b'?', 0, b'h' | b'l') => {
                for &number in csi.params() {
                    self.set_numbered_mode(number, csi.private == b'?', csi.action == b'h', raw);
                }
            }
            (b'?', 0, b's' | b'r') => {
                for (&number, mode) in csi
                    .params()
                    .iter()
                    .filter_map(|number| Some((number, Mode::numbered(*number, true)?)))
                {
                    if csi.action == b's' {
                        self.saved_modes.copy(mode, &self.modes);
                    } else if Mode::MOUSE_TRACKING.contains(&mode) {
                        self.modes.copy(mode, &self.saved_modes);
                    } else {
                        self.set_numbered_mode(number, true, self.saved_modes.has(mode), raw);
                    }
                }
            }
            (0, b'!', b'p') => self.soft_reset(),
            (0, b' ', b'q') => self.modes.cursor_style = csi.param(0),
            (b'>' | b'<' | b'=', 0, b'u') if !self.has(KittyKeyboard) => {}
            (b'>', 0, b'm' | b'n') if !self.has(ModifyOtherKeys) => {}
            (0, 0, b't') if matches!(csi.params(), [22 | 23] | [22 | 23, 0 | 2, ..]) => {
                if csi.param(0) == 22 { self.push_title() } else { self.pop_title() }
            }
            (b'>', 0, b'u') => self.modes.push_kitty_flags(csi.param(0)),
            (b'<', 0, b'u') => self.modes.pop_kitty_flags(count),
            (b'=', 0, b'u') => self.modes.change_kitty_flags(csi.param(0), csi.param(1)),
            (b'>', 0, b'm' | b'n') if csi.param(0) == 4 || csi.params() == [0] => {
                self.modes.other_keys = csi.param(1)
            }
            (_, _, b'c' | b'n' | b't' | b'x') if csi.intermediate == 0 => self.query(csi),
            (b'>', 0, b'q') | (b'?', 0, b'u' | b'm') | (_, b'$', b'p') => self.query(csi),
            // Other key, pointer and graphics settings, LEDs and the conformance level leave cells alone.
            (b'>', 0, b'm' | b'p' | b's' | b'T' | b'f')
            | (b'>', b' ', b'q')
            | (b'?', 0, b'S')
            | (0, 0, b'q')
            | (0, b'"', b'p') => {}
            // vim sends this to see that unknown sequences are swallowed.
            (0, b'%', b'm') => {}
            _ => self.unsupported(raw),
        }
    }

    /// The mode that `number` stands for, if the profile supports it.
    pub(super) fn find_mode(&self, number: u16, private: bool) -> Option<Mode> {
        let mode = Mode::numbered(number, private)?;
        mode.get_required_behavior().is_none_or(|behavior| self.has(behavior)).then_some(mode)
    }

    fn set_numbered_mode(&mut self, number: u16, private: bool, on: bool, raw: &[u8]) {
        match (private, number, on) {
            (true, 1049, true) => {
                self.save_cursor();
                self.switch_screen(true);
                self.erase_rows(0..self.size.rows, 0);
            }
            (true, 1049, false) => {
                self.switch_screen(false);
                self.restore_cursor();
            }
            (true, 1047, false) if self.modes.has(Mode::AlternateScreen) => {
                self.switch_screen(false);
                self.grid.swap_buffers();
                self.grid.erase_rows(0..self.size.rows, 0);
                self.grid.swap_buffers();
            }
            (true, 1048, true) => self.save_cursor(),
            (true, 1048, false) => self.restore_cursor(),
            (true, 2027, _) if self.has(GraphemeMode) => {
                self.behaviors.set(EmojiStyleWidens, on);
                self.behaviors.set(JoinsEmoji, on);
            }
            // VT52 and 132 columns. Other unknown modes are ignored by terminals too.
            (true, 2, false) | (true, 3, true) => self.unsupported(raw),
            (true, 69, true) if self.profile.is_format_1 => self.unsupported(raw),
            _ => {
                self.find_mode(number, private).into_iter().for_each(|mode| self.set_mode(mode, on))
            }
        }
    }

    pub(super) fn set_mode(&mut self, mode: Mode, on: bool) {
        let changes = self.modes.has(mode) != on;
        if mode == Mode::AlternateScreen {
            return self.switch_screen(on);
        }
        self.modes.set(mode, on);
        match mode {
            Mode::Origin => self.home(),
            Mode::SideMargins if !on => self.side_margins = 0..self.size.cols,
            Mode::ReverseVideo if changes => {
                self.grid.reverse_video = on;
                self.grid.mark_replaced();
            }
            Mode::SynchronizedUpdate if changes => {
                (self.grid.synchronized, self.has_synchronized) = (on, true);
                self.notices.push(if on { Notice::UpdateBegan } else { Notice::UpdateEnded });
            }
            _ => {}
        }
    }
}

/// The margins that DECSTBM or DECSLRM sets on an axis of `length` cells, if they span two or more.
fn parse_margins(csi: &Csi, length: u16) -> Option<std::ops::Range<u16>> {
    let end = if csi.param(1) == 0 { length } else { csi.param(1).min(length) };
    (csi.count(0) < end).then(|| csi.count(0) - 1..end)
}
