//! `history-lost`: the app erased lines that it had committed, or that were there before it.

use std::ops::Range;

use super::EditContext;
use super::redraw::Redraw;
use super::rows::{self, RowNumber, Similarity};
use super::suspects::{Suspect, Suspects};
use crate::terminal::{EditKind, Emulator};
use crate::{Finding, Layer, Location, Rule, Verdict, text};

/// A full-screen repaint reaches the last row, or the one above a blank prompt or status line.
const BOTTOM_ROW_COUNT: i64 = 2;

enum Cause {
    /// A movement went past the live area. It is harmless if the rows are drawn again.
    Overshoot,
    /// A full clear after a resize. It is harmless in an app that fills the screen.
    FullClear,
    /// `CSI S` removed the rows. It is harmless if they are printed again.
    ScrollUp,
    /// No later output refutes it.
    Irreversible,
}

struct ErasedRow {
    number: RowNumber,
    text: String,
    is_overwritten: bool,
}

struct Erasure {
    cause: Cause,
    location: Location,
    message: String,
    /// The first row on which the erased text can reappear.
    first_row: RowNumber,
    /// The non-blank rows that have not reappeared.
    rows: Vec<ErasedRow>,
    is_confirmed: bool,
}

impl Erasure {
    fn new(
        cause: Cause,
        location: Location,
        message: String,
        first_row: RowNumber,
        rows: impl IntoIterator<Item = (RowNumber, String)>,
    ) -> Self {
        let rows = rows.into_iter().map(|(number, text)| ErasedRow {
            number,
            text,
            is_overwritten: false,
        });
        Self { cause, location, message, first_row, rows: rows.collect(), is_confirmed: false }
    }

    /// Drops the rows whose first replacement is a newer version of them.
    fn remove_updated_rows(&mut self, terminal: &Emulator) {
        if let Cause::Overshoot = self.cause {
            self.rows.retain_mut(|row| {
                if row.is_overwritten {
                    return true;
                }
                let text = rows::read_row(terminal, row.number);
                row.is_overwritten = !text.is_empty();
                !Similarity::Weak.holds_between(&row.text, &text)
            });
        }
    }

    fn evaluate(&mut self, terminal: &Emulator) {
        self.remove_updated_rows(terminal);
        if !self.rows.is_empty() {
            // The app may wrap and pad the text differently when it prints it again.
            let remove_spaces = |text: &str| text.replace(' ', "");
            let end = self.first_row + 2 * i64::from(terminal.size().rows);
            let new_rows = rows::read_rows(terminal, self.first_row..end);
            let new_text: String = new_rows.map(|(_, text)| remove_spaces(&text)).collect();
            self.rows.retain(|row| !new_text.contains(&remove_spaces(&row.text)));
        }
        self.is_confirmed = match self.cause {
            Cause::Overshoot | Cause::ScrollUp => !self.rows.is_empty(),
            Cause::FullClear => !is_screen_filled(terminal),
            Cause::Irreversible => true,
        };
    }
}

impl Suspect for Erasure {
    fn is_confirmed(&self) -> bool {
        self.is_confirmed
    }

    fn build_finding(&self) -> Finding {
        let finding = Finding::new(Rule::HistoryLost, &self.message)
            .at(self.location.clone())
            .blame(Layer::Renderer);
        if self.rows.is_empty() {
            return finding;
        }
        finding.detail(rows::quote_rows("erased", self.rows.iter().map(|row| &row.text)))
    }
}

/// Whether the app owns the whole main screen, as it does from a full clear until it scrolls.
#[derive(Clone, Copy, Default, PartialEq)]
enum Takeover {
    #[default]
    Inactive,
    /// The top row is not known yet, since the last clear or resize may have moved it.
    Starting,
    Active {
        top_row: RowNumber,
    },
}

#[derive(Default)]
pub struct Lost {
    suspects: Suspects<Erasure>,
    takeover: Takeover,
}

impl Lost {
    pub fn update_takeover(&mut self, terminal: &Emulator) {
        self.takeover = match (self.takeover, rows::get_number(terminal, 0)) {
            (Takeover::Starting, top_row) => Takeover::Active { top_row },
            (Takeover::Active { top_row }, current) if current > top_row => Takeover::Inactive,
            (takeover, _) => takeover,
        };
    }

    pub fn observe_resize(&mut self, terminal: &Emulator) {
        self.update_takeover(terminal);
        if self.takeover != Takeover::Inactive {
            self.takeover = Takeover::Starting;
        }
    }

    pub fn observe_edit(&mut self, context: &EditContext) {
        let &EditContext { edit, now, terminal, follows_resize, full_clear } = context;
        self.update_takeover(terminal);
        let screen_rows = rows::get_screen_rows(terminal);
        let mut add_erasure = |cause, message, erased_rows: Range<RowNumber>| {
            self.suspects.add_with(|| {
                let first_row = match cause {
                    Cause::ScrollUp => erased_rows.end,
                    _ => screen_rows.start,
                };
                let rows = rows::read_rows(terminal, erased_rows).take(rows::MAX_CAPTURED_ROWS);
                Some(Erasure::new(cause, now.location_in_frame(), message, first_row, rows))
            });
        };
        let is_inline = self.takeover == Takeover::Inactive;
        let is_wipe = matches!(edit.kind, EditKind::Reset | EditKind::EraseDisplay(3));
        if is_inline && follows_resize && (is_wipe || full_clear.is_some()) {
            let (cause, extent, exception) = match is_wipe {
                true => (Cause::Irreversible, "history", ""),
                false => (Cause::FullClear, "screen", " (tmux keeps a copy of it instead)"),
            };
            let message = format!(
                "lines above the live area are lost: after the resize to {} the app erased the \
                 whole {extent} with {}{exception}, including what was there before the app \
                 started; erase only from the live area's first row down",
                terminal.size(),
                full_clear.unwrap_or("`CSI 3 J`"),
            );
            let first_row =
                if is_wipe { rows::get_oldest_row(terminal) } else { screen_rows.start };
            let end = if full_clear.is_some() { screen_rows.end } else { screen_rows.start };
            add_erasure(cause, message, first_row..end);
        } else if full_clear.is_some() {
            self.takeover = Takeover::Starting;
        } else if let EditKind::ScrollUp(count) = edit.kind {
            let removed_rows =
                screen_rows.start..screen_rows.end.min(screen_rows.start + i64::from(count));
            if !is_inline {
                self.takeover = Takeover::Starting;
            } else if terminal.get_top_margin() == 0
                && rows::read_rows(terminal, removed_rows.clone()).next().is_some()
            {
                let message = format!(
                    "lines are lost in xterm.js, as in VS Code: it discards the rows that \
                     `CSI {count} S` scrolls off, where other terminals keep them in the history; \
                     scroll with line feeds on the last row"
                );
                add_erasure(Cause::ScrollUp, message, removed_rows);
            }
        }
    }

    pub fn observe_redraw(&mut self, redraw: Redraw, terminal: &Emulator) {
        let movement = || redraw.format_movement();
        let unclamped_target = redraw.get_unclamped_target();
        let (cause, message) = if redraw.passes_first_row && self.takeover == Takeover::Inactive {
            let message = format!(
                "lines from before the app are lost: {} goes {} above the app's first row, where \
                 a shell has its prompt and earlier output; move up only over rows that the app \
                 has printed, counted at the current width",
                movement(),
                text::count(rows::get_number(terminal, 0) - unclamped_target, "row"),
            );
            (Cause::Irreversible, message)
        } else if !redraw.overshot_rows.is_empty() && !redraw.has_same_origin {
            let reason = match redraw.target < unclamped_target {
                true => "the move down stopped at the bottom of the screen",
                false => "a wider terminal joined its wrapped lines",
            };
            let message = format!(
                "lines above the live area are lost: at {}, {} went {} too far, since {reason}; \
                 leave the cursor on the live area's first row and redraw from there",
                terminal.size(),
                movement(),
                text::count(redraw.intended - redraw.target, "row"),
            );
            (Cause::Overshoot, message)
        } else {
            return;
        };
        let Redraw { location, target, overshot_rows, .. } = redraw;
        self.suspects
            .add_with(|| Some(Erasure::new(cause, location, message, target, overshot_rows)));
    }

    pub fn observe_frame(&mut self, terminal: &Emulator) {
        self.suspects.pending.iter_mut().for_each(|erasure| erasure.remove_updated_rows(terminal));
    }

    pub fn evaluate_suspects(&mut self, terminal: &Emulator) {
        self.suspects.pending.iter_mut().for_each(|erasure| erasure.evaluate(terminal));
    }

    pub fn commit_suspects(&mut self) {
        let is_repaint =
            |erasure: &Erasure| matches!(erasure.cause, Cause::FullClear) && !erasure.is_confirmed;
        if self.suspects.pending.iter().any(is_repaint) {
            self.takeover = Takeover::Starting;
        }
        self.suspects.commit();
    }

    pub fn report(&self, verdict: &mut Verdict) {
        self.suspects.collect_findings().report(verdict);
    }
}

/// Whether the screen has text both in its upper half and in its bottom rows.
fn is_screen_filled(terminal: &Emulator) -> bool {
    let screen = rows::get_screen_rows(terminal);
    [screen.start..screen.start.midpoint(screen.end + 1), screen.end - BOTTOM_ROW_COUNT..screen.end]
        .into_iter()
        .all(|range| rows::read_rows(terminal, range).next().is_some())
}
