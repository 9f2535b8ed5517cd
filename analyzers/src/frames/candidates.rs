//! The frames that the terminal may be showing, and which of them explains a screen.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::screen::{CellSet, CursorShape, Screen};
use crate::verification::{Comparison, IntendedScreen, Unverified};
use crate::{Pos, Region, Size};

/// The output of this many small frames fills a PTY's buffer, so no more can be unread.
const MAX_CANDIDATES: usize = 1024;
/// Recording replaces each character of a secret by this one.
const REDACTED: &str = "*";

/// A run of consecutive frames that describe one screen.
pub struct Candidate {
    /// Of the first of those frames, in `Submissions::frames`.
    pub index: usize,
    pub run_index: usize,
    pub intended: IntendedScreen,
    /// When the first of them had been written, if one was.
    pub completion_time: Option<i64>,
    pub gap: Option<Unverified>,
    pub defines_cursor: bool,
    pub drawn_size: Option<Size>,
    /// The size that the app laid it out for, if that is known.
    pub viewport: Option<Size>,
}

/// How a screen relates to the candidate at a position.
pub enum Explanation {
    Exact,
    /// Each cell is that of the candidate or of the one before it: the output is not complete yet.
    Partial,
    Unverifiable(Unverified),
    /// The cells that differ from the candidate, which is the closest. Empty for the cursor.
    None(Box<IntendedScreen>, CellSet),
}

pub struct Observation<'a> {
    pub screen: &'a Screen,
    /// The app draws a region of the main screen.
    pub is_inline: bool,
    /// Blank cells may have been erased or scrolled in by the frame with this index, or by any.
    pub erased_by: Option<Option<usize>>,
    /// The position of the candidate whose output must be complete.
    pub due: Option<usize>,
}

/// Oldest first. The first is the one that the terminal was last seen to show.
#[derive(Default)]
pub struct Candidates {
    pub queue: VecDeque<Candidate>,
    /// The terminal's row at which an inline region was last found.
    region_top: u16,
}

impl Candidates {
    /// Adds `new`, unless it repeats the last one. Returns whether it was added.
    pub fn push(&mut self, new: Candidate) -> bool {
        if let Some(last) = self.queue.back_mut()
            && (last.run_index, last.gap, last.defines_cursor, last.viewport)
                == (new.run_index, new.gap, new.defines_cursor, new.viewport)
            && last.intended.screen == new.intended.screen
            && last.intended.uncertain == new.intended.uncertain
        {
            last.completion_time = last.completion_time.or(new.completion_time);
            return false;
        }
        if self.queue.len() == MAX_CANDIDATES {
            self.queue.pop_front();
        }
        self.queue.push_back(new);
        true
    }

    /// The position of the newest candidate that was complete by `time`.
    pub fn find_due(&self, time: i64) -> Option<usize> {
        self.queue.iter().rposition(|it| it.completion_time.is_some_and(|done| done <= time))
    }

    /// The position of the newest candidate before `position` whose output was certainly written.
    pub fn find_previous(&self, position: usize) -> usize {
        self.queue.range(..position).rposition(|it| it.completion_time.is_some()).unwrap_or(0)
    }

    /// The best explanation of a screen, and its candidate's position. `queue` must not be empty.
    pub fn explain(&mut self, seen: &Observation) -> (usize, Explanation) {
        let actual = seen.screen;
        let (mut unverifiable, mut different) = (None, Vec::new());
        for (position, candidate) in self.queue.iter().enumerate().skip(seen.due.unwrap_or(0)) {
            let intended = self.align(candidate, seen);
            match (intended.compare(actual), candidate.gap) {
                (Comparison::Different(cells), _) => different.push((position, intended, cells)),
                (_, Some(gap)) => _ = unverifiable.get_or_insert((position, gap)),
                (Comparison::Uncertain, None) => {
                    unverifiable.get_or_insert((position, Unverified::UnmodelledCell));
                }
                (Comparison::Equal, None)
                    if seen.due == Some(position)
                        && !shows_cursor(candidate, &intended, actual) =>
                {
                    different.push((position, intended, CellSet::new(actual.size())));
                }
                (Comparison::Equal, None) => {
                    self.region_top = intended.top;
                    return (position, Explanation::Exact);
                }
            }
        }
        for (position, intended, cells) in &different {
            if seen.due != Some(*position) && self.is_partial(*position, intended, cells, seen) {
                let gap = self.queue[*position].gap;
                return (*position, gap.map_or(Explanation::Partial, Explanation::Unverifiable));
            }
        }
        if let Some((position, reason)) = unverifiable {
            return (position, Explanation::Unverifiable(reason));
        }
        let closest = different.into_iter().min_by_key(|(_, _, cells)| cells.len());
        let (position, intended, cells) = closest.expect("there is a candidate");
        let is_redacted = |pos: Pos| actual.cell(pos).glyph.as_str() == REDACTED;
        let candidate = &self.queue[position];
        let fits = |size: Size| {
            size.cols == actual.size().cols && (seen.is_inline || size == actual.size())
        };
        let explanation = if !cells.is_empty() && cells.iter().all(is_redacted) {
            Explanation::Unverifiable(Unverified::Secret)
        } else if candidate.intended.screen.size() != actual.size()
            || !candidate.viewport.is_none_or(fits)
        {
            // The engine may have that size too, as it has inside a multiplexer's pane.
            Explanation::Unverifiable(Unverified::OtherSize)
        } else {
            Explanation::None(Box::new(intended.into_owned()), cells)
        };
        (position, explanation)
    }

    fn is_partial(
        &self,
        position: usize,
        intended: &IntendedScreen,
        cells: &CellSet,
        seen: &Observation,
    ) -> bool {
        let index = self.queue[position].index;
        let may_be_erased = seen.erased_by.is_some_and(|by| by.is_none_or(|by| by == index));
        let earlier = self.queue.range(self.find_previous(position)..position);
        cells.iter().all(|pos| {
            let (cell, own_pos) =
                (seen.screen.cell(pos), Pos::new(pos.col, pos.row - intended.top));
            let shows = |Candidate { intended, .. }: &Candidate| {
                intended.screen.size().contains(own_pos)
                    && (intended.uncertain.contains(own_pos)
                        || intended.precision.is_match(intended.screen.cell(own_pos), cell))
            };
            // Overwriting half of a wide character blanks its other half.
            let was_wide = |Candidate { intended: old, .. }: &Candidate| {
                old.screen.size().contains(own_pos) && old.screen.cell(own_pos).glyph.width() != 1
            };
            earlier.clone().any(shows)
                || (cell.glyph.is_blank() && (may_be_erased || earlier.clone().any(was_wide)))
        })
    }

    /// The candidate's screen. For an inline app, its region at the row where it fits best.
    fn align<'a>(&self, candidate: &'a Candidate, seen: &Observation) -> Cow<'a, IntendedScreen> {
        let (full, actual) = (&candidate.intended, seen.screen);
        if !seen.is_inline {
            return Cow::Borrowed(full);
        }
        let Size { cols, rows } = full.screen.size();
        let has_text = |screen: &Screen, row| screen.row(row).iter().any(|it| !it.glyph.is_blank());
        let text_height = || (0..rows).rfind(|&row| has_text(&full.screen, row)).unwrap_or(0) + 1;
        let height = candidate.drawn_size.map_or_else(text_height, |size| size.rows.min(rows));
        let screen = full.screen.crop(Region::whole(Size::new(cols, height)));
        let mut region = IntendedScreen { screen, ..full.clone() };
        let mut count_shown_rows = |top: u16| {
            region.top = top;
            let visible = 0..height.min(actual.size().rows.saturating_sub(top));
            visible.filter(|&row| region.is_row_shown(actual, row)).count()
        };
        let top = match count_shown_rows(self.region_top) == usize::from(height) {
            true => self.region_top,
            false => (0..actual.size().rows)
                .max_by_key(|&top| (count_shown_rows(top), top == self.region_top))
                .unwrap_or(0),
        };
        region.top = top;
        // The engine clips at the region's height, which only a drawn background gives.
        if candidate.drawn_size.is_none() {
            let last_text_row = (top..actual.size().rows).rfind(|&row| has_text(actual, row));
            for row in last_text_row.map_or(0, |row| row + 1 - top)..height {
                region.uncertain.insert_span(row, 0..cols);
            }
        }
        Cow::Owned(region)
    }
}

/// The engine sends no shape to a terminal that it does not know.
fn shows_cursor(candidate: &Candidate, intended: &IntendedScreen, actual: &Screen) -> bool {
    match (intended.screen.cursor, actual.cursor) {
        _ if !candidate.defines_cursor => true,
        (Some(expected), Some(shown)) => {
            shown.pos == Pos::new(expected.pos.col, expected.pos.row + intended.top)
                && [expected.shape, CursorShape::Block].contains(&shown.shape)
        }
        (expected, shown) => expected == shown,
    }
}
