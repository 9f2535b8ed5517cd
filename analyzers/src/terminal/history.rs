//! The rows that have scrolled off the top of the main screen.

use std::collections::VecDeque;

use super::row::Row;

/// A point in the growth of history. Marks are ordered by the rows that entered between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct HistoryMark(pub(super) i64);

impl HistoryMark {
    /// The net number of rows that had entered at this point.
    pub(crate) fn get_row_count(self) -> i64 {
        self.0
    }
}

pub struct History {
    /// From the oldest.
    pub(super) rows: VecDeque<Row>,
    limit: usize,
    /// The greatest width that the screen has had.
    max_cols: u16,
    pub(super) mark: HistoryMark,
    /// The rows that entered since the screen was last cleared into history.
    pub(super) scrolled_row_count: usize,
}

impl History {
    pub(super) fn new(limit: usize, cols: u16) -> Self {
        let mark = HistoryMark::default();
        Self { rows: VecDeque::new(), limit, max_cols: cols, mark, scrolled_row_count: 0 }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The present point. It advances with each row that enters, also past the limit, and goes
    /// back with each row that a resize returns to the screen. It counts rows, so rows that entered
    /// before a change of width keep the count that they had.
    pub fn get_mark(&self) -> HistoryMark {
        self.mark
    }

    /// The number of rows that entered after `mark` and are still held.
    pub fn count_rows_since(&self, mark: HistoryMark) -> usize {
        usize::try_from(self.mark.0 - mark.0).unwrap_or(0).min(self.len())
    }

    /// Adds the row that `assign` writes. At the limit it reuses the oldest row.
    #[inline]
    pub(super) fn push(&mut self, assign: impl FnOnce(&mut Row)) {
        self.mark.0 += 1;
        self.scrolled_row_count += 1;
        if self.limit > 0 {
            let oldest = if self.len() >= self.limit { self.rows.pop_front() } else { None };
            assign(self.rows.push_back_mut(oldest.unwrap_or_default()));
        }
    }

    /// Takes the rows that a resize to `cols` columns left above the screen. The limit grows as
    /// the width shrinks, so that narrowing and widening again loses no text.
    pub(super) fn replace_rows(&mut self, mut rows: Vec<Row>, cols: u16) {
        self.max_cols = self.max_cols.max(cols);
        let limit = self.limit * usize::from(self.max_cols.div_ceil(cols));
        rows.drain(..rows.len().saturating_sub(limit));
        rows.iter_mut().for_each(Row::clear_derived_data);
        self.rows = rows.into();
    }

    pub(super) fn clear(&mut self) {
        (self.rows, self.scrolled_row_count) = (VecDeque::new(), 0);
    }
}
