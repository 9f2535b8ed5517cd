//! A cache of what vt100's cells hold, since reading one back costs more than writing it did.
//!
//! It also has what vt100 does not tell: which blanks were erased and not printed, and each row's
//! [`RowInfo`]. The remaining half of a cut wide character is read from vt100.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::clusters::{self, Clusters, get_width};
use super::row::{Row, RowId, RowInfo};
use crate::screen::Glyph;
use crate::{Pos, Size};

// Controls never reach a cell, so they are free to stand for these.
pub const CONTINUATION: char = '\x01';
pub const ERASED: char = '\x02';
/// An erased cell whose style only vt100 knows.
const UNKNOWN: CachedCell = CachedCell { c: ERASED, style: u32::MAX };
const BLANK: CachedCell = CachedCell { c: ERASED, style: 0 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CachedCell {
    pub c: char,
    pub style: u32,
}

impl CachedCell {
    pub fn is_known(self) -> bool {
        self.style != UNKNOWN.style
    }

    /// The character that gives vt100 this cell, or None for the right half of a wide character.
    pub fn get_stored_character(self) -> Option<char> {
        (self.c != CONTINUATION).then_some(self.c.max(' '))
    }

    #[inline(always)]
    pub fn get_glyph(self, clusters: &Clusters) -> Glyph {
        match self.c {
            CONTINUATION => Glyph::CONTINUATION,
            c if c.is_ascii() => Glyph::ascii((c as u8).max(b' ')),
            c if clusters::is_proxy(c) => clusters.get_visible_glyph(c),
            c => Glyph::of(c, get_width(c) > 1),
        }
    }
}

pub struct CachedRow {
    cells: Box<[CachedCell]>,
    pub info: RowInfo,
    /// Every cell past both this and `info.printed_end` is [`BLANK`].
    erased_end: u16,
    /// The style of every cell, if none has been written since the whole row was erased.
    erase_style: Option<u32>,
    /// A copy of the cells, until one of them is written.
    pub copy: Option<Arc<Row>>,
}

impl CachedRow {
    /// The cells up to the last one that may not be a default blank.
    #[inline]
    pub fn get_used_cells(&self) -> &[CachedCell] {
        &self.cells[..self.erased_end.max(self.info.printed_end).into()]
    }

    /// Whether erasing the whole row in `style` would change nothing.
    #[inline]
    pub fn is_erased(&self, style: u32) -> bool {
        self.erase_style == Some(style) && self.info.printed_end == 0
    }

    /// The cells to overwrite. A wide character that they cut is forgotten.
    #[inline]
    fn span(&mut self, cols: Range<u16>) -> &mut [CachedCell] {
        (self.erase_style, self.copy) = (None, None);
        let (start, end) = (usize::from(cols.start), self.cells.len().min(cols.end.into()));
        for edge in [start, end] {
            if self.cells.get(edge).is_some_and(|cell| cell.c == CONTINUATION) {
                self.cells[edge - 1..=edge].fill(UNKNOWN);
            }
        }
        &mut self.cells[start..end]
    }
}

pub struct Cache {
    rows: VecDeque<CachedRow>,
    cols: u16,
    pub last_id: RowId,
}

impl Cache {
    pub fn blank(size: Size) -> Self {
        let mut last_id = RowId::default();
        let create_row = |_| CachedRow {
            cells: vec![BLANK; size.cols.into()].into(),
            info: RowInfo::new(last_id.take_next(), size.cols),
            erased_end: 0,
            erase_style: Some(0),
            copy: None,
        };
        Self { rows: (0..size.rows).map(create_row).collect(), cols: size.cols, last_id }
    }

    #[inline]
    pub fn get_row(&self, row: u16) -> &CachedRow {
        &self.rows[row.into()]
    }

    pub fn get_row_mut(&mut self, row: u16) -> &mut CachedRow {
        &mut self.rows[row.into()]
    }

    #[inline]
    pub fn get_rows_mut(&mut self, rows: Range<u16>) -> impl Iterator<Item = &mut CachedRow> {
        self.rows.range_mut(usize::from(rows.start)..usize::from(rows.end))
    }

    #[inline]
    pub fn get_info_mut(&mut self, row: u16) -> &mut RowInfo {
        &mut self.rows[row.into()].info
    }

    pub fn get_cell(&self, pos: Pos) -> CachedCell {
        self.get_row(pos.row).cells[usize::from(pos.col)]
    }

    /// The cells in `cols`, if all of them are cached.
    #[inline]
    pub fn cells(&self, row: u16, cols: Range<u16>) -> Option<&[CachedCell]> {
        let cells = &self.get_row(row).cells[cols.start.into()..cols.end.into()];
        cells.iter().fold(true, |are_known, cell| are_known & cell.is_known()).then_some(cells)
    }

    /// Gives the unknown cells of `row` the style that `get_style` returns for their column.
    pub fn resolve_styles(&mut self, row: u16, mut get_style: impl FnMut(u16) -> u32) {
        let row = &mut self.rows[row.into()];
        let used_count = row.get_used_cells().len();
        for (col, cell) in
            (0..).zip(&mut row.cells[..used_count]).filter(|(_, cell)| !cell.is_known())
        {
            cell.style = get_style(col);
        }
    }

    /// Caches text without marks that is `cells` wide, and returns whether a cell changed.
    #[inline]
    pub fn put(&mut self, pos: Pos, style: u32, text: &str, cells: u16) -> bool {
        let row = &mut self.rows[pos.row.into()];
        row.info.printed_end = row.info.printed_end.max(pos.col + cells);
        row.info.printed_cols = self.cols;
        let span = row.span(pos.col..pos.col + cells);
        if text.is_ascii() {
            return update_cells(span, text.bytes().map(char::from), style);
        }
        if text.chars().count() == span.len() {
            return update_cells(span, text.chars(), style);
        }
        let halves = |c: char| [c, CONTINUATION].into_iter().take(get_width(c).into());
        update_cells(span, text.chars().flat_map(halves), style)
    }

    /// Returns whether a cell changed.
    pub fn erase(&mut self, row: u16, cols: Range<u16>, style: u32) -> bool {
        let row = &mut self.rows[row.into()];
        if row.is_erased(style) {
            return false;
        }
        let used_end = (row.get_used_cells().len() as u16).clamp(cols.start, cols.end);
        let end = if style == 0 { used_end } else { cols.end };
        if cols == (0..self.cols) {
            (row.erased_end, row.info.printed_end) = (0, 0);
        }
        if style != 0 {
            row.erased_end = row.erased_end.max(end);
        }
        let has_changed = update_cells(row.span(cols.start..end), std::iter::repeat(ERASED), style);
        row.erase_style = (cols == (0..self.cols)).then_some(style);
        has_changed
    }

    /// Moves the cells from `pos` on to the right, or deletes cells at `pos` if `count` is negative.
    pub fn shift(&mut self, pos: Pos, count: i32) {
        let (row, distance) = (&mut self.rows[pos.row.into()], count.unsigned_abs() as u16);
        let removed =
            if count > 0 { self.cols - distance..self.cols } else { pos.col..pos.col + distance };
        row.span(removed).fill(BLANK);
        let moved = row.span(pos.col..self.cols);
        if count > 0 {
            moved.rotate_right(distance.into());
            for end in [&mut row.erased_end, &mut row.info.printed_end] {
                *end = if *end > pos.col { self.cols.min(*end + distance) } else { *end };
            }
        } else {
            moved.rotate_left(distance.into());
        }
    }

    /// Moves `rows` up by `lines`, or down if that is negative. The rows that enter get new ids.
    #[inline]
    pub fn scroll(&mut self, rows: Range<u16>, lines: i32) {
        let rows = usize::from(rows.start)..usize::from(rows.end);
        let count = rows.len().min(lines.unsigned_abs() as usize);
        let rotation = if lines > 0 { count } else { rows.len() - count };
        if rows.len() == self.rows.len() {
            self.rows.rotate_left(rotation);
        } else {
            self.rows.make_contiguous()[rows.clone()].rotate_left(rotation);
        }
        for index in
            if lines > 0 { rows.end - count..rows.end } else { rows.start..rows.start + count }
        {
            let row = &mut self.rows[index];
            let used_count = row.get_used_cells().len();
            row.cells[..used_count].fill(BLANK);
            (row.info, row.erased_end) = (RowInfo::new(self.last_id.take_next(), self.cols), 0);
            (row.erase_style, row.copy) = (Some(0), None);
        }
    }
}

#[inline]
fn update_cells(cells: &mut [CachedCell], text: impl Iterator<Item = char>, style: u32) -> bool {
    let replace = |(cell, c): (&mut CachedCell, char)| {
        std::mem::replace(cell, CachedCell { c, style }) != CachedCell { c, style }
    };
    cells
        .iter_mut()
        .zip(text)
        .map(replace)
        .fold(false, |has_changed, differs| has_changed | differs)
}
