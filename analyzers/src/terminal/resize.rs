//! Resizing: takes the rows out of the grid and history, reflows them, and puts them back.

use super::emulator::Cursor;
use super::reflow::{self, Anchor, Buffer};
use super::{Behavior, Behaviors, Emulator, Mode};
use crate::{Pos, Size};

/// Ids of merged rows are kept for this many rows, from the bottom: several screens' worth.
const MAX_MERGED_IDS: usize = 4096;

impl Emulator {
    /// Resizes both screens as the profile says. The alternate screen is only cut or padded.
    pub fn resize(&mut self, size: Size) {
        let is_alternate = self.modes.has(Mode::AlternateScreen);
        let [mut main_saved, mut alternate_saved] = self.saved.clone().map(|(cursor, _)| cursor);
        let mut cursor = self.cursor.clone();
        // Behind the alternate screen, the saved cursor is the one that the app returns to.
        let mut hidden_cursor = if is_alternate { main_saved.clone() } else { Cursor::default() };
        let (main_cursor, alternate_cursor) = if is_alternate {
            (&mut hidden_cursor, &mut cursor)
        } else {
            (&mut cursor, &mut hidden_cursor)
        };
        let mut main = self.resize_buffer(false, size, [main_cursor, &mut main_saved]);
        let mut alternate =
            self.resize_buffer(true, size, [alternate_cursor, &mut alternate_saved]);
        if is_alternate {
            main_saved = hidden_cursor;
        }
        if self.profile.is_format_1 {
            [main_saved, alternate_saved] = self.saved.clone().map(|(cursor, _)| cursor);
            for cursor in [&mut cursor, &mut main_saved, &mut alternate_saved] {
                let mut anchor = create_anchor(cursor, 0);
                reflow::clamp_col(&mut anchor, size.cols, self.profile.behaviors);
                anchor.row = anchor.row.min(usize::from(size.rows - 1));
                move_to_anchor(cursor, anchor, 0);
            }
        }
        (self.cursor, self.saved[0].0, self.saved[1].0) = (cursor, main_saved, alternate_saved);

        let screens = [&mut main, &mut alternate].map(|buffer| {
            buffer.as_mut().map(|buffer| (buffer.rows.split_off(buffer.get_top()), buffer.last_id))
        });
        self.grid.replace_buffers(size, screens, is_alternate);
        let main = main.expect("the main screen always exists");
        self.history.mark.0 += main.rows.len() as i64 - main.previous_top as i64;
        self.history.scrolled_row_count = main.scrolled_row_count;
        self.history.replace_rows(main.rows, size.cols);
        self.merged_ids.extend(main.merged_ids);
        self.merged_ids.drain(..self.merged_ids.len().saturating_sub(MAX_MERGED_IDS));
        self.merged_ids.shrink_to_fit();
        self.size = size;
        self.reset_margins();
        (self.disputed, self.pen_number) = (None, None);
        self.restart_seek();
    }

    /// Returns the resized rows, or None for an alternate screen that was never used.
    fn resize_buffer(
        &mut self,
        is_alternate: bool,
        size: Size,
        [cursor, saved_cursor]: [&mut Cursor; 2],
    ) -> Option<Buffer> {
        let is_shown = is_alternate == self.modes.has(Mode::AlternateScreen);
        let (screen_rows, last_id) = self.grid.copy_rows(is_shown)?;
        let (mut rows, mut behaviors) = (Vec::new(), Behaviors::new(&[]));
        if is_alternate {
            let keeps_wrap = self.has(Behavior::ResizeKeepsPendingWrap);
            behaviors.set(Behavior::ResizeKeepsPendingWrap, keeps_wrap);
        } else {
            (rows, behaviors) = (std::mem::take(&mut self.history.rows).into(), self.behaviors);
        }
        let top = rows.len();
        rows.extend(screen_rows);
        let mut buffer = Buffer {
            rows,
            size: self.size,
            behaviors,
            cursor: create_anchor(cursor, top),
            saved_cursor: create_anchor(saved_cursor, top),
            previous_top: top,
            scrolled_row_count: self.history.scrolled_row_count,
            last_id,
            merged_ids: Vec::new(),
        };
        buffer.resize(size);
        move_to_anchor(cursor, buffer.cursor, buffer.get_top());
        cursor.saved_row = cursor.saved_row.and(Some(buffer.rows[buffer.cursor.row].info.id));
        // A cursor that was never saved restores to the top left cell, wherever that row goes.
        if saved_cursor.saved_row.is_some() {
            move_to_anchor(saved_cursor, buffer.saved_cursor, buffer.get_top());
            saved_cursor.pos.col = saved_cursor.pos.col.min(size.cols - 1);
            saved_cursor.saved_row = Some(buffer.rows[buffer.saved_cursor.row].info.id);
        }
        Some(buffer)
    }
}

fn create_anchor(cursor: &Cursor, top: usize) -> Anchor {
    let row = top + usize::from(cursor.pos.row);
    Anchor { row, col: cursor.pos.col, past_edge: cursor.past_edge }
}

fn move_to_anchor(cursor: &mut Cursor, anchor: Anchor, top: usize) {
    (cursor.pos, cursor.past_edge) =
        (Pos::new(anchor.col, (anchor.row - top) as u16), anchor.past_edge);
}
