//! Reads history and the main screen as one list of rows.
//!
//! A row *index* counts from the top of the screen: 0 is its first row, and -1 is the newest row of
//! history. Indices change when rows scroll, and a [`RowId`] does not. All results are current in
//! mid-frame. They describe the main screen also while the alternate screen is shown.

use std::borrow::Cow;
use std::ops::Range;

use super::row::Row;
use super::{Emulator, History, HistoryMark, Mode, RowId, RowInfo};
use crate::screen::Screen;

/// A logical line: the rows that soft wraps join.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The indices of its rows.
    pub rows: Range<i32>,
    /// Its cells up to the last printed one.
    pub cell_count: u32,
    /// The width of the screen when its first row was printed.
    pub printed_cols: u16,
}

impl Line {
    /// The number of rows that it took at the width at which it was printed.
    pub fn get_printed_row_count(&self) -> u32 {
        self.cell_count.div_ceil(self.printed_cols.into()).max(1)
    }
}

impl Emulator {
    pub fn get_history(&self) -> &History {
        &self.history
    }

    /// The indices that have a row.
    pub fn get_row_indices(&self) -> Range<i32> {
        -(self.history.len() as i32)..self.size.rows.into()
    }

    fn get_history_row(&self, index: i32) -> Option<&Row> {
        self.history.rows.get(self.history.len().checked_add_signed(index as isize)?)
    }

    fn get_screen_row(&self, index: i32) -> Option<u16> {
        u16::try_from(index).ok().filter(|&row| row < self.size.rows)
    }

    fn is_main_shown(&self) -> bool {
        !self.modes.has(Mode::AlternateScreen)
    }

    pub fn get_row(&self, index: i32) -> Option<RowInfo> {
        match self.get_screen_row(index) {
            Some(row) => Some(self.grid.get_row_info(self.is_main_shown(), row)),
            None => self.get_history_row(index).map(|row| row.info),
        }
    }

    fn get_row_cells(&self, index: i32) -> Option<Cow<'_, Row>> {
        match self.get_screen_row(index) {
            Some(row) => Some(Cow::Owned(self.grid.copy_row_text(self.is_main_shown(), row))),
            None => self.get_history_row(index).map(Cow::Borrowed),
        }
    }

    /// A row's text, right-trimmed. It is empty if there is no such row.
    pub fn get_row_text(&self, index: i32) -> String {
        let mut text = String::new();
        if let Some(row) = self.get_row_cells(index) {
            row.write_text(row.get_text_end(), &mut text);
        }
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// The index of the row that holds the first cell of row `id`, unless that row was dropped.
    /// It searches from the bottom, in time proportional to the distance.
    pub fn find_row(&self, id: RowId) -> Option<i32> {
        let follow = |id, &(merged, host): &(RowId, RowId)| if merged == id { host } else { id };
        let id = self.merged_ids.iter().fold(id, follow);
        self.get_row_indices().rfind(|&index| self.get_row(index).is_some_and(|row| row.id == id))
    }

    /// The cells that row `index` adds to its line, and whether the line continues.
    fn measure_row(&self, index: i32, row: &Row) -> (u16, bool) {
        match row.info.is_wrapped.then(|| self.get_row_cells(index + 1)).flatten() {
            Some(next) => (row.get_wrapped_length(self.size.cols, next.is_continuation(1)), true),
            None => (row.get_text_end(), false),
        }
    }

    fn find_line_start(&self, index: i32) -> i32 {
        let is_wrapped = |index: &i32| self.get_row(*index).is_some_and(|row| row.is_wrapped);
        (i32::MIN..index).rev().take_while(is_wrapped).last().unwrap_or(index)
    }

    /// The logical line that row `index` belongs to.
    pub fn get_line(&self, index: i32) -> Option<Line> {
        self.get_row(index)?;
        let start = self.find_line_start(index);
        let printed_cols = self.get_row(start)?.printed_cols;
        let mut line = Line { rows: start..start, cell_count: 0, printed_cols };
        loop {
            let row = self.get_row_cells(line.rows.end)?;
            let (length, continues) = self.measure_row(line.rows.end, &row);
            line.cell_count += u32::from(length);
            line.rows.end += 1;
            if !continues {
                return Some(line);
            }
        }
    }

    /// The text of the rows that entered history after `mark`, and of the rest of their last line.
    /// Soft wraps are joined, and each line ends in a newline. This costs far less than a
    /// [`Screen`] of those rows, so use it to poll for text during a flood.
    pub fn get_text_since(&self, mark: HistoryMark) -> String {
        let mut text = String::new();
        let (mut index, mut continues) = (-(self.history.count_rows_since(mark) as i32), false);
        while (index < 0 || continues)
            && let Some(row) = self.get_row_cells(index)
        {
            let length;
            (length, continues) = self.measure_row(index, &row);
            row.write_text(length, &mut text);
            text.extend((!continues).then_some('\n'));
            index += 1;
        }
        text
    }

    /// `screen` below all rows of history. The alternate screen has no history.
    pub fn add_history(&self, screen: &Screen) -> Screen {
        self.add_history_rows(screen, self.history.len())
    }

    /// `screen` below the rows that entered history after `mark`.
    pub fn add_history_since(&self, screen: &Screen, mark: HistoryMark) -> Screen {
        self.add_history_rows(screen, self.history.count_rows_since(mark))
    }

    fn add_history_rows(&self, screen: &Screen, row_count: usize) -> Screen {
        // The last screen of an app that has ended can be from before a resize.
        if !self.is_main_shown() || screen.size().cols != self.size.cols {
            return screen.clone();
        }
        // A screen's rows are numbered in 16 bits.
        let row_count = row_count.min(usize::from(u16::MAX - 1 - screen.size().rows));
        let rows = self.history.rows.range(self.history.len() - row_count..);
        screen.prepend_history(
            rows.map(|row| {
                (row.render(self.size.cols, self.grid.reverse_video), row.info.is_wrapped)
            }),
        )
    }
}
