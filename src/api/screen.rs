use std::fmt;

use frameaudit_analyzers::screen::{self, Pattern, Style};
use frameaudit_analyzers::{Pos, Region, text};

/// What the terminal showed at one moment. Columns and rows count from 1, as in steps.
///
/// `Display` gives its [`text`](Self::text), and `Debug` that text with row numbers. Two screens
/// are equal if their text, styles and cursors are.
#[derive(Clone)]
pub struct Screen(pub(super) screen::Screen);

impl Screen {
    /// Columns and rows.
    pub fn size(&self) -> (u16, u16) {
        (self.0.size().cols, self.0.size().rows)
    }

    /// How many of the first rows are history. It is 0 unless the screen came from
    /// [`App::get_screen_with_history`](super::App::get_screen_with_history).
    pub fn history_row_count(&self) -> u16 {
        self.0.history_row_count()
    }

    /// Every row, without its trailing blanks and with a newline.
    pub fn text(&self) -> String {
        self.0.text()
    }

    /// One row, without its trailing blanks.
    ///
    /// # Panics
    /// If the screen has no such row.
    #[track_caller]
    pub fn row(&self, row: u16) -> String {
        self.0.row_text(self.pos(1, row).row)
    }

    /// Whether the text is on the screen, as the `expect` step would find it.
    pub fn contains(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    /// The column and row at which the text first begins.
    pub fn find(&self, text: &str) -> Option<(u16, u16)> {
        let found = self.0.find(&Pattern::Text(text.to_owned()), Region::whole(self.0.size()));
        found.iter().flatten().next().map(|span| from_one(span.first))
    }

    /// The cursor's column and row, unless it is hidden.
    pub fn cursor(&self) -> Option<(u16, u16)> {
        self.0.cursor.map(|cursor| from_one(cursor.pos))
    }

    /// The colours and attributes of a cell.
    ///
    /// # Panics
    /// If the screen has no such cell.
    #[track_caller]
    pub fn style(&self, col: u16, row: u16) -> &Style {
        &self.0.cell(self.pos(col, row)).style
    }

    #[track_caller]
    fn pos(&self, col: u16, row: u16) -> Pos {
        let (pos, size) = (Pos::new(col.wrapping_sub(1), row.wrapping_sub(1)), self.0.size());
        assert!(size.contains(pos), "the {size} screen has no cell {col},{row}; count from 1");
        pos
    }
}

fn from_one(pos: Pos) -> (u16, u16) {
    (pos.col + 1, pos.row + 1)
}

impl PartialEq for Screen {
    fn eq(&self, other: &Self) -> bool {
        self.0.hash() == other.0.hash()
    }
}

impl fmt::Display for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "screen ({}):", self.0.size())?;
        (1..)
            .zip(self.text().trim_end().lines())
            .try_for_each(|(row, line)| write!(f, "\n{row:>3}|{}", text::printable(line)))
    }
}
