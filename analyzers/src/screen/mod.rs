//! What a terminal shows at one moment, as a value that is cheap to keep.

pub(crate) mod boxes;
mod cell;
mod cell_set;
mod difference;
mod export;
mod locator;
mod palette;
mod search;
mod style;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

pub(crate) use cell::MAX_GLYPH_BYTES;
pub use cell::{Cell, Glyph};
pub use cell_set::CellSet;
pub use difference::Difference;
pub use export::Run;
pub use locator::{Locator, Match, Selector, StyleFilter};
pub use palette::{Palette, Rgb, Scheme};
pub use search::{Mask, Pattern};
pub use style::{Attrs, Color, Style, Underline};

use crate::{Pos, Region, Size};

crate::keywords! { "cursor shape",
    #[derive(Default)]
    pub enum CursorShape {
        #[default]
        Block,
        Underline,
        Bar,
    }
}

/// A visible cursor. A hidden one has no place that a user could see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    pub pos: Pos,
    pub shape: CursorShape,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    cells: Vec<Cell>,
    hash: OnceLock<blake3::Hash>,
    inked: OnceLock<usize>,
}

impl Row {
    pub(crate) fn new(cells: Vec<Cell>) -> Self {
        Self { cells, ..Self::default() }
    }
}

/// The cells and the cursor. Clones share the rows that neither has changed.
#[derive(Clone, Debug)]
pub struct Screen {
    size: Size,
    rows: Vec<Arc<Row>>,
    /// For each row, whether its line continues on the next. No hash or comparison includes it.
    wrap_flags: Vec<bool>,
    history_row_count: u16,
    pub cursor: Option<Cursor>,
    pub palette: Arc<Palette>,
}

impl Screen {
    pub fn blank(size: Size, palette: Arc<Palette>) -> Self {
        let row = Arc::new(Row::new(vec![Cell::default(); size.cols.into()]));
        let rows = vec![row; size.rows.into()];
        let wrap_flags = vec![false; size.rows.into()];
        Self { size, rows, wrap_flags, history_row_count: 0, cursor: None, palette }
    }

    /// This screen below `history`, whose rows come with their wrap flags.
    pub(crate) fn prepend_history(&self, history: impl Iterator<Item = (Arc<Row>, bool)>) -> Self {
        let (mut rows, mut wrap_flags): (Vec<_>, Vec<_>) = history.unzip();
        let added_count = rows.len() as u16;
        rows.extend_from_slice(&self.rows);
        wrap_flags.extend_from_slice(&self.wrap_flags);
        let mut cursor = self.cursor;
        cursor.iter_mut().for_each(|cursor| cursor.pos.row += added_count);
        Self {
            size: Size::new(self.size.cols, self.size.rows + added_count),
            rows,
            wrap_flags,
            history_row_count: self.history_row_count + added_count,
            cursor,
            palette: self.palette.clone(),
        }
    }

    /// The number of rows at the top that are history. They count in [`size`](Self::size) and in
    /// every position.
    pub fn history_row_count(&self) -> u16 {
        self.history_row_count
    }

    /// Whether the line on `row` continues on the next row, by a soft wrap.
    pub fn is_wrapped(&self, row: u16) -> bool {
        self.wrap_flags[usize::from(row)]
    }

    #[inline]
    pub(crate) fn set_wrapped(&mut self, row: u16, is_wrapped: bool) {
        self.wrap_flags[usize::from(row)] = is_wrapped;
    }

    pub fn size(&self) -> Size {
        self.size
    }

    #[inline]
    pub fn row(&self, row: u16) -> &[Cell] {
        &self.rows[usize::from(row)].cells
    }

    #[inline]
    pub fn row_mut(&mut self, row: u16) -> &mut [Cell] {
        let row = Arc::make_mut(&mut self.rows[usize::from(row)]);
        row.hash.take();
        row.inked.take();
        &mut row.cells
    }

    pub(crate) fn set_row(&mut self, row: u16, cells: Arc<Row>) {
        self.rows[usize::from(row)] = cells;
    }

    /// Panics outside the screen.
    pub fn cell(&self, pos: Pos) -> &Cell {
        &self.row(pos.row)[usize::from(pos.col)]
    }

    pub fn cells(&self) -> impl Iterator<Item = (Pos, &Cell)> {
        (0..).zip(&self.rows).flat_map(|(row, line)| {
            (0..).zip(&line.cells).map(move |(col, cell)| (Pos { col, row }, cell))
        })
    }

    /// The first few runs of text in `cells`, quoted for a message, or `none`.
    pub(crate) fn quote_text(&self, cells: &CellSet) -> String {
        let texts = cells.spans().map(|(row, cols)| self.crop(Region::span(row, cols)).row_text(0));
        let mut texts = texts.filter(|text| text.contains(char::is_alphanumeric));
        let quote = |text: String| format!("\"{}\"", crate::text::excerpt(text.trim(), 24));
        let shown: Vec<String> = texts.by_ref().take(3).map(quote).collect();
        match texts.count() {
            _ if shown.is_empty() => "none".to_owned(),
            0 => shown.join(", "),
            rest => format!("{} and {rest} more", shown.join(", ")),
        }
    }

    /// How many cells show a character.
    pub(crate) fn count_text_cells(&self) -> usize {
        let count = |row: &Row| row.cells.iter().filter(|cell| !cell.glyph.is_blank()).count();
        self.rows.iter().map(|row| *row.inked.get_or_init(|| count(row))).sum()
    }

    /// Whether there is neither text nor colour.
    pub fn is_empty(&self) -> bool {
        self.cells().all(|(_, cell)| cell.is_empty())
    }

    pub fn same_row(&self, other: &Self, row: u16) -> bool {
        let (a, b) = (&self.rows[usize::from(row)], &other.rows[usize::from(row)]);
        Arc::ptr_eq(a, b) || a.cells == b.cells
    }

    /// The cells that differ. On screens of two sizes, those that both have.
    pub fn diff(&self, other: &Self) -> CellSet {
        let mut cells = CellSet::new(self.size);
        for row in
            (0..self.size.rows.min(other.size.rows)).filter(|&row| !self.same_row(other, row))
        {
            let pairs = (0..).zip(self.row(row).iter().zip(other.row(row)));
            cells.extend(pairs.filter(|(_, (a, b))| a != b).map(|(col, _)| Pos { col, row }));
        }
        cells
    }

    /// The part inside `region`, which must lie on the screen.
    pub fn crop(&self, region: Region) -> Self {
        let mut part = Self::blank(region.size(), self.palette.clone());
        let cols = usize::from(region.first.col)..=usize::from(region.last.col);
        part.history_row_count =
            self.history_row_count.min(region.rows().end).saturating_sub(region.first.row);
        for row in region.rows() {
            part.set_wrapped(
                row - region.first.row,
                self.is_wrapped(row) && region.size().cols == self.size.cols,
            );
            let cells = part.row_mut(row - region.first.row);
            cells.clone_from_slice(&self.row(row)[cols.clone()]);
            let last = cells.len() - 1;
            // Half of a wide character cannot be shown.
            for (edge, cut_width) in [(0, 0), (last, 2)] {
                if cells[edge].glyph.width() == cut_width {
                    cells[edge] = Cell::new(Glyph::BLANK, &cells[edge].style);
                }
            }
        }
        part.cursor = self.cursor.filter(|cursor| region.contains(cursor.pos)).map(|cursor| {
            let pos =
                Pos::new(cursor.pos.col - region.first.col, cursor.pos.row - region.first.row);
            Cursor { pos, ..cursor }
        });
        part
    }

    /// A row's blake3 hash, computed again only after the row changed.
    pub fn row_hash(&self, row: u16) -> blake3::Hash {
        let row = &self.rows[usize::from(row)];
        *row.hash.get_or_init(|| {
            let mut bytes = Bytes::default();
            // Most of a row is runs of one cell, and copying their bytes is cheaper than encoding.
            for run in row.cells.chunk_by(|a, b| a == b) {
                let start = bytes.0.len();
                run[0].hash(&mut bytes);
                let length = (bytes.0.len() - start) * run.len();
                while let missing @ 1.. = start + length - bytes.0.len() {
                    bytes.0.extend_from_within(start..bytes.0.len().min(start + missing));
                }
            }
            blake3::hash(&bytes.0)
        })
    }

    /// A blake3 hash of text, styles and cursor, as 16 hex digits.
    pub fn hash(&self) -> String {
        let mut bytes = Bytes::default();
        (0..self.size.rows).for_each(|row| bytes.write(self.row_hash(row).as_bytes()));
        self.cursor.hash(&mut bytes);
        blake3::hash(&bytes.0).to_hex()[..16].to_owned()
    }
}

impl PartialEq for Screen {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size
            && self.cursor == other.cursor
            && (0..self.size.rows).all(|row| self.same_row(other, row))
    }
}

/// Gathers a value's bytes, since blake3 is fast only on long inputs.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn write_usize(&mut self, n: usize) {
        self.0.push(n as u8);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are used")
    }
}
