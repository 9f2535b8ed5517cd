//! `history-duplicated` and `history-lost`: an inline app erased fewer or more rows than it drew.
//!
//! [`redraw`] compares the row that a cursor movement reached with the row that the app intended.
//! [`duplicated`], [`reprint`] and [`lost`] turn a difference into a [`suspects::Suspect`], which
//! becomes a finding if the terminal's text still confirms it at the next input or resize.

mod duplicated;
mod lost;
mod redraw;
mod reprint;
mod rows;
mod suspects;

#[cfg(test)]
mod tests;

use super::Check;
use crate::recording::{Event, Micros, Note};
use crate::terminal::{Edit, EditKind, Emulator, Mode, Notice, Query};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Pos, Verdict};

/// Output this long after a resize is no response to it. Apps debounce resizes for up to a second,
/// and a cast may lack the input that would end the interval sooner.
const RESIZE_RESPONSE_TIMEOUT: Micros = 2_000_000;

#[derive(Default)]
pub struct History {
    redraws: redraw::RedrawTracker,
    duplicated: duplicated::Duplicated,
    reprints: reprint::Reprints,
    lost: lost::Lost,
    /// The time of the last resize of a drawn main screen, until the next input.
    resize_time: Option<Micros>,
    /// An app that asks for the cursor's position addresses its live area absolutely.
    has_queried_cursor: bool,
}

/// An edit, with what the rules need to know of the events before it.
struct EditContext<'a> {
    edit: &'a Edit,
    now: &'a PlaybackState,
    terminal: &'a Emulator,
    follows_resize: bool,
    /// The sequence, if the edit erases the whole screen regardless of where the app has drawn.
    full_clear: Option<&'static str>,
}

impl History {
    fn observe_edit(&mut self, edit: &Edit, now: &PlaybackState, terminal: &Emulator) {
        if !self.redraws.is_continued_by(edit) {
            self.finish_redraw(terminal);
        }
        let is_home = edit.seek.is_absolute && terminal.position() == Pos::default();
        let full_clear = match edit.kind {
            EditKind::Reset => Some("`ESC c`"),
            EditKind::EraseDisplay(2) => Some("`CSI 2 J`"),
            EditKind::EraseDisplay(0) if is_home && !self.has_queried_cursor => {
                Some("`CSI H` and `CSI J`")
            }
            _ => None,
        };
        let follows_resize =
            self.resize_time.is_some_and(|time| now.time - time <= RESIZE_RESPONSE_TIMEOUT);
        let context = EditContext { edit, now, terminal, follows_resize, full_clear };
        self.reprints.observe_edit(&context, &mut self.duplicated);
        self.lost.observe_edit(&context);
        self.redraws.observe_edit(&context);
        match edit.kind {
            EditKind::Print => self.finish_redraw(terminal),
            EditKind::Reset | EditKind::EraseDisplay(3) => {
                self.duplicated.discard_history(terminal);
            }
            _ => {}
        }
    }

    fn finish_redraw(&mut self, terminal: &Emulator) {
        if let Some(redraw) = self.redraws.finish_redraw(terminal) {
            self.duplicated.observe_redraw(&redraw, terminal);
            self.lost.observe_redraw(redraw, terminal);
        }
    }

    /// Brings the findings up to date. They stay provisional, since a step can end in mid-frame.
    fn evaluate_suspects(&mut self, terminal: &Emulator) {
        if !terminal.modes().has(Mode::AlternateScreen) {
            self.finish_redraw(terminal);
            self.reprints.evaluate_reprint(terminal, &mut self.duplicated);
            self.duplicated.evaluate_suspects(terminal);
            self.lost.evaluate_suspects(terminal);
        }
    }

    fn commit_suspects(&mut self, terminal: &Emulator) {
        self.evaluate_suspects(terminal);
        self.redraws.cancel_redraw();
        self.reprints.cancel_reprint();
        self.duplicated.commit_suspects();
        self.lost.commit_suspects();
    }
}

impl Observer for History {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Output(_) => {
                self.redraws.record_first_row(terminal);
                self.lost.update_takeover(terminal);
            }
            Event::Note(Note::StepEnd(_)) => self.evaluate_suspects(terminal),
            Event::Input(bytes) => {
                self.commit_suspects(terminal);
                self.reprints.observe_input(bytes);
                self.resize_time = None;
            }
            Event::Resize(size) if *size != terminal.size() => {
                self.commit_suspects(terminal);
                self.lost.observe_resize(terminal);
                let is_inline = now.frames > 0 && !terminal.modes().has(Mode::AlternateScreen);
                self.resize_time = is_inline.then_some(now.time);
            }
            _ => {}
        }
    }

    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {
        match notice {
            Notice::Edit(edit) => self.observe_edit(edit, now, terminal),
            Notice::Query(Query::CursorPosition | Query::ExtendedCursorPosition) => {
                self.has_queried_cursor = true;
            }
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, _: &PlaybackState, terminal: &Emulator) {
        if terminal.committed().0.written > 0 && !terminal.modes().has(Mode::AlternateScreen) {
            self.duplicated.observe_frame(terminal);
            self.lost.observe_frame(terminal);
        }
    }

    fn end(&mut self, _: &PlaybackState, terminal: &Emulator) {
        self.commit_suspects(terminal);
    }
}

impl Check for History {
    fn report(&self, verdict: &mut Verdict) {
        self.duplicated.report(verdict);
        self.lost.report(verdict);
    }
}
