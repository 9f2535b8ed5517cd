//! Reads, compares and quotes rows of the main screen and its history.

use std::ops::Range;

use crate::terminal::{Emulator, RowInfo};
use crate::text;

/// A row's position, counted from the first row that entered the history. Unlike an index, it
/// survives scrolling. It does not survive a resize.
pub type RowNumber = i64;

/// Two frames of one live area start alike, and differ further right, where bars and padding
/// depend on the width.
const COMPARED_COLUMNS: usize = 20;
/// More than a screen. It bounds the cost of a suspect.
pub const MAX_CAPTURED_ROWS: usize = 200;
/// Enough rows to recognize a frame by.
const MAX_QUOTED_ROWS: usize = 6;
/// The width of a standard terminal.
const MAX_QUOTED_COLUMNS: usize = 80;

pub fn get_number(terminal: &Emulator, index: i32) -> RowNumber {
    terminal.get_history().get_mark().get_row_count() + RowNumber::from(index)
}

pub fn get_index(terminal: &Emulator, number: RowNumber) -> i32 {
    i32::try_from(number - get_number(terminal, 0)).unwrap_or(i32::MIN)
}

pub fn get_row(terminal: &Emulator, number: RowNumber) -> Option<RowInfo> {
    terminal.get_row(get_index(terminal, number))
}

/// The rows of the screen.
pub fn get_screen_rows(terminal: &Emulator) -> Range<RowNumber> {
    get_number(terminal, 0)..get_number(terminal, terminal.size().rows.into())
}

/// The first row that the history still holds.
pub fn get_oldest_row(terminal: &Emulator) -> RowNumber {
    get_number(terminal, 0) - terminal.get_history().len() as RowNumber
}

/// Without trailing blanks. Empty for a row that the terminal does not hold.
pub fn read_row(terminal: &Emulator, number: RowNumber) -> String {
    terminal.get_row_text(get_index(terminal, number))
}

/// The non-blank rows among `rows`.
pub fn read_rows(
    terminal: &Emulator,
    rows: Range<RowNumber>,
) -> impl Iterator<Item = (RowNumber, String)> {
    let rows =
        rows.start.max(get_oldest_row(terminal))..rows.end.min(get_screen_rows(terminal).end);
    rows.map(|number| (number, read_row(terminal, number))).filter(|(_, text)| !text.is_empty())
}

/// How alike two rows must be to count as versions of one row.
#[derive(Clone, Copy)]
pub enum Similarity {
    /// Two thirds of the non-blank positions match, in the first columns that both rows have. All
    /// digits are equal, since counters change between frames.
    Weak,
    /// The same, in more positions than a gutter or a bullet, which unrelated rows share.
    Strong,
    Equal,
}

impl Similarity {
    pub fn holds_between(self, first: &str, second: &str) -> bool {
        let min_position_count = match self {
            Self::Weak => 1,
            Self::Strong if first != second => 3,
            Self::Strong | Self::Equal => return first == second,
        };
        let (mut position_count, mut match_count) = (0, 0);
        for (a, b) in first.chars().zip(second.chars()).take(COMPARED_COLUMNS) {
            if (a, b) != (' ', ' ') {
                position_count += 1;
                match_count += usize::from(a == b || (a.is_ascii_digit() && b.is_ascii_digit()));
            }
        }
        position_count >= min_position_count && match_count * 3 >= position_count * 2
    }
}

/// `heading`, then the first of `rows`, indented.
pub fn quote_rows(heading: &str, rows: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let (mut quote, mut rows) = (format!("{heading}:"), rows.into_iter());
    for row in rows.by_ref().take(MAX_QUOTED_ROWS) {
        quote += &format!("\n  {}", text::excerpt(row.as_ref(), MAX_QUOTED_COLUMNS));
    }
    if rows.next().is_some() { quote + "\n  ..." } else { quote }
}
