//! `history-duplicated`: the app prints from row 1 again, and more than the screen holds.

use super::EditContext;
use super::duplicated::{Duplicated, StaleRows};
use super::rows::{self, RowNumber};
use crate::Location;
use crate::terminal::{EditKind, Emulator};
use crate::timeline::CTRL_L;

struct Reprint {
    location: Location,
    first_row: RowNumber,
    follows_resize: bool,
}

#[derive(Default)]
pub struct Reprints {
    /// The last print on row 1 after an absolute move, until that row scrolls off.
    open: Option<Reprint>,
    /// The first non-blank row of the last reprint that scrolled off.
    previous_text: Option<String>,
}

impl Reprints {
    pub fn observe_edit(&mut self, context: &EditContext, duplicated: &mut Duplicated) {
        let &EditContext { edit, now, terminal, follows_resize, .. } = context;
        // The row is negative if a clear has since moved it to the history.
        let is_on_first_row = edit.seek.is_absolute && edit.seek.start_row <= 0;
        let is_wipe = matches!(edit.kind, EditKind::Reset | EditKind::EraseDisplay(3));
        // Some terminals move a cleared screen to the history, as every terminal does on `CSI S`.
        // Neither is a print that scrolls.
        let moves_screen = matches!(edit.kind, EditKind::EraseDisplay(2) | EditKind::ScrollUp(_));
        if edit.seek.is_absolute || edit.seek.has_moved_up || is_wipe || moves_screen {
            self.evaluate_reprint(terminal, duplicated);
            self.open = None;
        }
        if is_wipe {
            self.previous_text = None;
        } else if is_on_first_row && edit.kind == EditKind::Print {
            let first_row = rows::get_number(terminal, 0);
            self.open =
                Some(Reprint { location: now.location_in_frame(), first_row, follows_resize });
        }
    }

    pub fn observe_input(&mut self, bytes: &[u8]) {
        // The user may have run the same command again, or asked for a repaint.
        if CTRL_L.contains(&bytes) || bytes.contains(&b'\r') || bytes.contains(&b'\n') {
            self.previous_text = None;
        }
    }

    pub fn cancel_reprint(&mut self) {
        self.open = None;
    }

    pub fn evaluate_reprint(&mut self, terminal: &Emulator, duplicated: &mut Duplicated) {
        let Some(&Reprint { first_row, .. }) = self.open.as_ref() else { return };
        let scrolled_rows = first_row
            ..rows::get_screen_rows(terminal).start.min(first_row + rows::MAX_CAPTURED_ROWS as i64);
        let Some((_, text)) = rows::read_rows(terminal, scrolled_rows.clone()).next() else {
            return;
        };
        let Some(Reprint { location, follows_resize, .. }) = self.open.take() else { return };
        let is_repeat = self.previous_text.as_ref() == Some(&text);
        duplicated.suspects.add_with(|| {
            let message = if follows_resize {
                if !is_repeat && !has_row_above(terminal, first_row, &text) {
                    return None;
                }
                "lines are in the history twice: after a resize the app printed them again from \
                 row 1 (`CSI H`); print finished lines once, and redraw only the live area"
                    .to_owned()
            } else if is_repeat {
                format!(
                    "each frame adds a copy of its first lines to the history: it starts at row 1 \
                     (`CSI H`) and is taller than the {} screen; keep the live area shorter than \
                     the screen, and print finished lines once, above it",
                    terminal.size()
                )
            } else {
                return None;
            };
            StaleRows::capture(terminal, scrolled_rows, &location, message)
        });
        self.previous_text = Some(text);
    }
}

fn has_row_above(terminal: &Emulator, row: RowNumber, text: &str) -> bool {
    rows::read_rows(terminal, RowNumber::MIN..row).any(|(_, earlier)| earlier == text)
}
