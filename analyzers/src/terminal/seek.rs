//! Tells observers where an inline app redraws, before its output changes the cells.
//!
//! A *seek* is the control sequences between two prints on the main screen. A resize, a step's end,
//! an absolute move, IL, DL, SU, SD, and RI at the top margin start a new one. A seek is a *redraw*
//! once it has moved up, while it is back on its first row after a carriage return, or if it began
//! with an absolute move to a row that is not below the cursor, nor below an earlier such move of
//! the same frame.
//!
//! [`Notice::Edit`](super::Notice::Edit) comes **before** these take effect, so the rows that an
//! observer reads (see [`Emulator::get_row`], [`Emulator::get_line`] and [`Emulator::find_row`])
//! are those about to change, and [`Emulator::position`] is where the edit applies:
//!
//! | edit | is reported |
//! |---|---|
//! | The first print of a seek, EL 0, ECH, DCH | In a redraw |
//! | EL 1, EL 2, ED, IL, DL, SU, SD, RI at the top margin, RIS | Always |
//!
//! So text that only scrolls causes no notice, and neither does anything on the alternate screen.

use super::lexer::{Csi, Token};
use super::{Emulator, Mode};

/// The cursor movement since the last print.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seek {
    /// The same for all edits of one seek, and greater for a later seek.
    pub serial: u64,
    /// The present index of the row on which it started. After an absolute move, that is the row
    /// that the move led to.
    pub start_row: i32,
    /// The net rows requested upward, before the screen's edge clamps them. A line feed is -1.
    pub distance: i32,
    /// The greatest `distance` so far.
    pub max_distance: i32,
    /// The greatest count of one CUU or CPL.
    pub max_cursor_up: u16,
    /// It has CR, NEL, CNL, CPL, or CHA to the first column.
    pub has_carriage_return: bool,
    /// It has CUU, CPL or RI.
    pub has_moved_up: bool,
    /// It began with CUP, VPA, a restored cursor or new margins.
    pub is_absolute: bool,
}

/// What an [`Edit`] is about to do. Erases carry their parameter, and the others their count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    Print,
    /// ECH or DCH.
    EraseCharacters(u16),
    EraseLine(u16),
    EraseDisplay(u16),
    InsertLines(u16),
    DeleteLines(u16),
    ScrollUp(u16),
    /// SD, or RI at the top margin.
    ScrollDown(u16),
    /// RIS.
    Reset,
}

/// A change of the main screen that has not taken effect yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    pub kind: EditKind,
    pub seek: Seek,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// The next control starts a seek.
    #[default]
    Idle,
    /// The previous token was an absolute move from this row.
    Moved(u16),
    Seeking,
}

#[derive(Default)]
pub(super) struct SeekTracker {
    phase: Phase,
    seek: Seek,
    /// The history mark at the seek's start, since a line feed can scroll its row.
    start_mark: i64,
    is_absolute_redraw: bool,
    /// The highest row to which an absolute move of this frame led, as a redraw.
    pub top_redraw_row: Option<u16>,
}

impl Emulator {
    /// Ends the current seek, so that the next control starts one.
    pub(crate) fn restart_seek(&mut self) {
        self.seeks.phase = Phase::Idle;
    }

    /// Follows `token`, which has not been applied yet.
    #[inline]
    pub(super) fn track_seek(&mut self, token: &Token) -> Option<Edit> {
        if self.modes.has(Mode::AlternateScreen) {
            return None;
        }
        match *token {
            Token::Ascii(_) | Token::Text(_) if self.seeks.phase != Phase::Idle => {
                self.begin_seek();
                self.restart_seek();
                self.is_redraw().then(|| self.create_edit(EditKind::Print))
            }
            Token::Control(b'\r') => self.track_move(0, true),
            Token::Control(b'\n'..=0x0c) => self.track_move(-1, false),
            Token::Csi(csi, _) if csi.action != b'm' => self.track_csi(csi),
            Token::Escape { intermediate: 0, action, .. } => match action {
                b'D' | b'E' => self.track_move(-1, action == b'E'),
                b'M' if self.cursor.pos.row == self.margins.start => {
                    self.track_restart(EditKind::ScrollDown(1))
                }
                b'M' => self.track_move(1, false),
                b'8' => self.track_absolute_move(),
                b'c' => self.track_restart(EditKind::Reset),
                _ => None,
            },
            _ => None,
        }
    }

    fn track_csi(&mut self, csi: &Csi) -> Option<Edit> {
        let (count, part) = (csi.count(0), csi.param(0));
        let kind = match (csi.private, csi.intermediate, csi.action) {
            (0, 0, b'H' | b'f' | b'd' | b'u' | b'r') => return self.track_absolute_move(),
            (0, 0, b'A' | b'F') => return self.track_move(count.into(), csi.action == b'F'),
            (0, 0, b'B' | b'E' | b'e') => {
                return self.track_move(-i32::from(count), csi.action == b'E');
            }
            (0, 0, b'G' | b'`') => return self.track_move(0, count == 1),
            (0, 0, b'L') => return self.track_restart(EditKind::InsertLines(count)),
            (0, 0, b'M') => return self.track_restart(EditKind::DeleteLines(count)),
            (0, 0, b'S') => return self.track_restart(EditKind::ScrollUp(count)),
            (0, 0, b'T' | b'^') => return self.track_restart(EditKind::ScrollDown(count)),
            (0, 0, b'X' | b'P') => EditKind::EraseCharacters(count),
            (0 | b'?', 0, b'K') => EditKind::EraseLine(part),
            (0 | b'?', 0, b'J') => EditKind::EraseDisplay(part),
            _ => return None,
        };
        self.begin_seek();
        let needs_redraw = matches!(kind, EditKind::EraseCharacters(_) | EditKind::EraseLine(0));
        (!needs_redraw || self.is_redraw()).then(|| self.create_edit(kind))
    }

    #[inline]
    fn begin_seek(&mut self) {
        let (tracker, row) = (&mut self.seeks, self.cursor.pos.row);
        let previous_row = match std::mem::replace(&mut tracker.phase, Phase::Seeking) {
            Phase::Seeking => return,
            Phase::Idle => None,
            Phase::Moved(previous_row) => Some(previous_row),
        };
        tracker.seek = Seek {
            serial: tracker.seek.serial + 1,
            start_row: row.into(),
            is_absolute: previous_row.is_some(),
            ..Seek::default()
        };
        tracker.start_mark = self.history.mark.0;
        tracker.is_absolute_redraw =
            previous_row >= Some(row) && tracker.top_redraw_row.is_none_or(|top| row <= top);
        if tracker.is_absolute_redraw {
            tracker.top_redraw_row = Some(row);
        }
    }

    #[inline]
    fn track_move(&mut self, rows_up: i32, is_carriage_return: bool) -> Option<Edit> {
        self.begin_seek();
        let seek = &mut self.seeks.seek;
        seek.distance = seek.distance.saturating_add(rows_up);
        seek.max_distance = seek.max_distance.max(seek.distance);
        seek.has_carriage_return |= is_carriage_return;
        if rows_up > 0 {
            (seek.has_moved_up, seek.max_cursor_up) =
                (true, seek.max_cursor_up.max(rows_up as u16));
        }
        None
    }

    fn track_absolute_move(&mut self) -> Option<Edit> {
        if !matches!(self.seeks.phase, Phase::Moved(_)) {
            self.seeks.phase = Phase::Moved(self.cursor.pos.row);
        }
        None
    }

    fn track_restart(&mut self, kind: EditKind) -> Option<Edit> {
        self.begin_seek();
        self.restart_seek();
        Some(self.create_edit(kind))
    }

    #[inline]
    fn is_redraw(&self) -> bool {
        let seek = &self.seeks.seek;
        seek.has_moved_up
            || self.seeks.is_absolute_redraw
            || (seek.has_carriage_return && seek.distance == 0)
    }

    fn create_edit(&self, kind: EditKind) -> Edit {
        let scrolled =
            i32::try_from(self.history.mark.0 - self.seeks.start_mark).unwrap_or(i32::MAX);
        Edit {
            kind,
            seek: Seek { start_row: self.seeks.seek.start_row - scrolled, ..self.seeks.seek },
        }
    }
}
