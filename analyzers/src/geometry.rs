//! Sizes, cells and regions. They count from 0 in memory and from 1 in all text.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

/// An 8K display holds about 1280x540 of the smallest readable cells.
const MAX_TERMINAL: Size = Size::new(2000, 1000);
/// The default history at the greatest width.
const MAX_CELLS_WITH_HISTORY: usize = 22_000_000;

/// Columns and rows of a terminal, or pixels of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub const fn new(cols: u16, rows: u16) -> Self {
        Self { cols, rows }
    }

    pub fn area(self) -> usize {
        usize::from(self.cols) * usize::from(self.rows)
    }

    #[inline]
    pub fn contains(self, pos: Pos) -> bool {
        pos.col < self.cols && pos.row < self.rows
    }

    /// Refuses a size that no terminal has.
    pub fn for_terminal(self) -> Result<Self> {
        ensure!(
            (1..=MAX_TERMINAL.cols).contains(&self.cols)
                && (1..=MAX_TERMINAL.rows).contains(&self.rows),
            "size {self} is outside the limits for a terminal, 1x1 to {MAX_TERMINAL}"
        );
        Ok(self)
    }

    /// Like [`for_terminal`](Self::for_terminal), for a screen with history rows above it.
    pub(crate) fn for_terminal_with_history(self) -> Result<Self> {
        Self::new(self.cols, self.rows.min(MAX_TERMINAL.rows)).for_terminal()?;
        ensure!(
            self.area() <= MAX_CELLS_WITH_HISTORY && self.rows < u16::MAX,
            "size {self} is above the limit of {MAX_CELLS_WITH_HISTORY} cells for a screen with history"
        );
        Ok(self)
    }
}

impl Default for Size {
    fn default() -> Self {
        Self::new(80, 24)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (cols, rows) = positive_pair(text, &['x', 'X'])
            .with_context(|| format!("`{text}` is not a size; write COLSxROWS, such as 80x24"))?;
        Ok(Self { cols, rows })
    }
}

/// One cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pos {
    pub col: u16,
    pub row: u16,
}

impl Pos {
    #[inline]
    pub const fn new(col: u16, row: u16) -> Self {
        Self { col, row }
    }
}

impl fmt::Display for Pos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.col + 1, self.row + 1)
    }
}

impl FromStr for Pos {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (col, row) = positive_pair(text, &[',']).with_context(|| {
            format!("`{text}` is not a cell; write COL,ROW counting from 1, such as 10,2")
        })?;
        Ok(Self::new(col - 1, row - 1))
    }
}

/// A rectangle that includes both corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub first: Pos,
    pub last: Pos,
}

impl Region {
    pub fn whole(size: Size) -> Self {
        Self { first: Pos::default(), last: Pos::new(size.cols - 1, size.rows - 1) }
    }

    /// `cols` must not be empty.
    pub fn span(row: u16, cols: Range<u16>) -> Self {
        Self { first: Pos::new(cols.start, row), last: Pos::new(cols.end - 1, row) }
    }

    pub fn cols(self) -> Range<u16> {
        self.first.col..self.last.col + 1
    }

    pub fn rows(self) -> Range<u16> {
        self.first.row..self.last.row + 1
    }

    pub fn size(self) -> Size {
        Size::new(self.cols().len() as u16, self.rows().len() as u16)
    }

    pub fn contains(self, pos: Pos) -> bool {
        self.cols().contains(&pos.col) && self.rows().contains(&pos.row)
    }

    pub fn cells(self) -> impl Iterator<Item = Pos> {
        self.rows().flat_map(move |row| self.cols().map(move |col| Pos { col, row }))
    }

    /// The smallest region that holds both.
    pub fn join(self, other: Self) -> Self {
        Self {
            first: Pos::new(
                self.first.col.min(other.first.col),
                self.first.row.min(other.first.row),
            ),
            last: Pos::new(self.last.col.max(other.last.col), self.last.row.max(other.last.row)),
        }
    }

    /// The part that lies on a screen of `size`.
    pub fn clip(self, size: Size) -> Option<Self> {
        let last = Pos::new(self.last.col.min(size.cols - 1), self.last.row.min(size.rows - 1));
        size.contains(self.first).then_some(Self { first: self.first, last })
    }

    /// Like [`clip`](Self::clip) for a region that a user gave; none means the whole screen.
    pub fn on_screen(region: Option<Self>, size: Size) -> Result<Self> {
        region.map_or(Ok(Self::whole(size)), |region| {
            region
                .clip(size)
                .with_context(|| format!("region {region} is outside the {size} screen"))
        })
    }
}

impl From<Pos> for Region {
    fn from(pos: Pos) -> Self {
        Self { first: pos, last: pos }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}

impl FromStr for Region {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let corners = first.parse::<Pos>().ok().zip(last.parse::<Pos>().ok());
        let (first, last) = corners.with_context(|| {
            format!(
                "`{text}` is not a region; write COL,ROW-COL,ROW counting from 1, such as 1,1-80,2"
            )
        })?;
        ensure!(
            first.col <= last.col && first.row <= last.row,
            "region `{text}` must go from its top left to its bottom right cell"
        );
        Ok(Self { first, last })
    }
}

fn positive_pair(text: &str, separators: &[char]) -> Option<(u16, u16)> {
    let number = |part: &str| part.trim().parse::<u16>().ok().filter(|&n| n > 0);
    let (a, b) = text.split_once(separators)?;
    number(a).zip(number(b))
}

crate::serde_as_text!(Size, Pos, Region);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_counts_from_one() {
        let region: Region = "2,3-10,4".parse().unwrap();
        assert_eq!((region.cols(), region.rows()), (1..10, 2..4));
        assert_eq!(region.to_string(), "2,3-10,4");
        assert_eq!("300X68".parse::<Size>().unwrap(), Size::new(300, 68));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["0,1-2,2", "5,5-1,1", "1,1-", "a"] {
            assert!(text.parse::<Region>().is_err(), "{text}");
        }
        for text in ["0x5", "80", "80x", "70000x2"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert!(Size::new(2001, 5).for_terminal().is_err());
    }
}
