//! `history-duplicated`: a redraw left a copy of the live area above the new one.

use std::ops::Range;

use super::redraw::Redraw;
use super::rows::{self, RowNumber, Similarity};
use super::suspects::{Suspect, Suspects};
use crate::terminal::Emulator;
use crate::{Finding, Layer, Location, Rule, Verdict, text};

/// An unsynchronized redraw may span a few frames. Text that comes later is not part of it.
const MAX_REDRAW_FRAMES: u8 = 4;

/// Rows that may be an old frame.
pub struct StaleRows {
    location: Location,
    message: String,
    first_row: RowNumber,
    /// The non-blank rows, from `first_row`.
    texts: Vec<String>,
    /// The rows in which the new frame must have one like the first. `None` once it was found.
    comparison_rows: Option<Range<RowNumber>>,
    similarity: Similarity,
    frame_count: u8,
    is_unchanged: bool,
}

impl StaleRows {
    /// `None` if `stale_rows` are blank.
    pub fn capture(
        terminal: &Emulator,
        stale_rows: Range<RowNumber>,
        location: &Location,
        message: String,
    ) -> Option<Self> {
        let end = stale_rows.end.min(stale_rows.start + rows::MAX_CAPTURED_ROWS as i64);
        let mut rows = rows::read_rows(terminal, stale_rows.start..end).peekable();
        Some(Self {
            location: location.clone(),
            message,
            first_row: rows.peek()?.0,
            texts: rows.map(|(_, text)| text).collect(),
            comparison_rows: None,
            similarity: Similarity::Strong,
            frame_count: 0,
            is_unchanged: false,
        })
    }

    fn compare_with_new_frame(&mut self, terminal: &Emulator) {
        self.comparison_rows.take_if(|range| {
            let mut new_rows = rows::read_rows(terminal, range.clone());
            new_rows.any(|(_, text)| self.similarity.holds_between(&self.texts[0], &text))
        });
    }

    fn is_in_history(&self, terminal: &Emulator) -> bool {
        self.first_row < rows::get_screen_rows(terminal).start
    }
}

impl Suspect for StaleRows {
    fn is_confirmed(&self) -> bool {
        self.comparison_rows.is_none() && self.is_unchanged
    }

    fn build_finding(&self) -> Finding {
        Finding::new(Rule::HistoryDuplicated, &self.message)
            .at(self.location.clone())
            .detail(rows::quote_rows("left behind", &self.texts))
            .blame(Layer::Renderer)
    }
}

#[derive(Default)]
pub struct Duplicated {
    pub suspects: Suspects<StaleRows>,
    /// Kept apart, since they are void once the app proves that it counts wrapped rows.
    wrap_suspects: Suspects<StaleRows>,
    is_wrap_aware: bool,
}

impl Duplicated {
    pub fn observe_redraw(&mut self, redraw: &Redraw, terminal: &Emulator) {
        self.is_wrap_aware |= redraw.is_wrap_aware;
        let &Redraw { intended, target, has_same_origin, .. } = redraw;
        let is_clamped = redraw.get_unclamped_target() < target;
        if intended < target {
            self.suspects.add_with(|| capture_short_erase(redraw, is_clamped, terminal));
        } else if intended == target && !has_same_origin && !self.is_wrap_aware {
            self.wrap_suspects.add_with(|| capture_wrapped_rows(redraw, terminal));
        }
    }

    pub fn observe_frame(&mut self, terminal: &Emulator) {
        for pending in self.get_pending_lists() {
            pending.retain_mut(|stale| {
                stale.compare_with_new_frame(terminal);
                stale.frame_count = stale.frame_count.saturating_add(1);
                stale.comparison_rows.is_none() || stale.frame_count < MAX_REDRAW_FRAMES
            });
        }
    }

    /// The app erases the history, and the copies in it.
    pub fn discard_history(&mut self, terminal: &Emulator) {
        for pending in self.get_pending_lists() {
            pending.retain(|stale| !stale.is_in_history(terminal));
        }
    }

    pub fn evaluate_suspects(&mut self, terminal: &Emulator) {
        for stale in self.get_pending_lists().into_iter().flatten() {
            stale.compare_with_new_frame(terminal);
            // A row past the history's limit was there for the user to see.
            stale.is_unchanged = stale.first_row < rows::get_oldest_row(terminal)
                || rows::read_row(terminal, stale.first_row) == stale.texts[0];
        }
    }

    pub fn commit_suspects(&mut self) {
        self.suspects.commit();
        self.wrap_suspects.commit();
    }

    pub fn report(&self, verdict: &mut Verdict) {
        match self.suspects.collect_findings() {
            findings if findings.count() > 0 || self.is_wrap_aware => findings.report(verdict),
            _ => self.wrap_suspects.collect_findings().report(verdict),
        }
    }

    fn get_pending_lists(&mut self) -> [&mut Vec<StaleRows>; 2] {
        [&mut self.suspects.pending, &mut self.wrap_suspects.pending]
    }
}

/// The live area is taller than the screen, or than it was before a resize.
fn capture_short_erase(
    redraw: &Redraw,
    is_clamped: bool,
    terminal: &Emulator,
) -> Option<StaleRows> {
    let &Redraw { intended, target, .. } = redraw;
    let (movement, size) = (redraw.format_movement(), terminal.size());
    let shortfall = text::count(target - intended, "row");
    let message = if is_clamped {
        format!(
            "a copy of the live area stays in the history: {movement} stopped at the top of the \
             {size} screen, {shortfall} short; keep the live area shorter than the screen, and \
             print finished lines once, above it"
        )
    } else {
        format!(
            "a copy of the live area stays above it: {movement} fell {shortfall} short, since the \
             resize to {size} rewrapped its lines; leave the cursor on the live area's first row \
             and redraw from there, or count its rows at the new width"
        )
    };
    let stale = StaleRows::capture(terminal, intended..target, &redraw.location, message)?;
    let (similarity, row_count) = if is_clamped {
        (Similarity::Weak, size.rows)
    } else if !redraw.has_same_origin {
        (Similarity::Strong, size.rows)
    } else if !Similarity::Weak.holds_between(&stale.texts[0], &redraw.target_text) {
        // A short move can end where a partial redraw began. That shows only if the stale row
        // itself replaces other text there.
        (Similarity::Equal, 1)
    } else {
        return None;
    };
    let comparison_rows = Some(target..target + i64::from(row_count));
    Some(StaleRows { comparison_rows, similarity, ..stale })
}

/// The app counts a line that the terminal wrapped as one row.
fn capture_wrapped_rows(redraw: &Redraw, terminal: &Emulator) -> Option<StaleRows> {
    let (anchor, target) = (redraw.unwrapped_anchor?, redraw.target);
    let message = format!(
        "a copy of the live area stays above it: {} fell {} short, since a line wrapped at {} \
         columns; cut each line of the live area to the terminal's width, or count wrapped rows",
        redraw.format_movement(),
        text::count(target - anchor, "row"),
        terminal.size().cols,
    );
    let stale = StaleRows::capture(terminal, anchor..target, &redraw.location, message)?;
    let new_row = target + stale.first_row - anchor;
    Some(StaleRows { comparison_rows: Some(new_row..new_row + 1), ..stale })
}
