//! vt100 as the holder of cells, behind the few operations that it gets right.
//!
//! Each operation names its own position, so vt100's cursor, wrapping, margins and modes never
//! matter. A cell's foreground carries the number of its style and its background the number of
//! the write that made it, so both move with the cell when rows scroll.

use core::fmt::NumBuffer;
use std::num::NonZeroU16;
use std::ops::Range;

use super::cache::{CONTINUATION, Cache, CachedCell, CachedRow, ERASED};
use crate::{Pos, Size};

/// Operations wait until someone reads cells, or until there are this many bytes of them.
const MAX_QUEUE: usize = 1 << 20;

/// The numbers that vt100 carries for a cell. Each is below 2^24.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ink {
    pub style: u32,
    pub stamp: u32,
}

impl Ink {
    #[inline]
    pub fn of(cell: &vt100::Cell) -> Self {
        let number = |color: vt100::Color| match color {
            vt100::Color::Default => 0,
            vt100::Color::Idx(index) => u32::from(index) + 1,
            vt100::Color::Rgb(r, g, b) => u32::from_be_bytes([0, r, g, b]),
        };
        Self { style: number(cell.fgcolor()), stamp: number(cell.bgcolor()) }
    }
}

pub struct Store {
    parser: vt100::Parser,
    pub cache: Cache,
    size: Size,
    queue: Vec<u8>,
    /// vt100's cursor and pen once it has taken the queue. None is "unknown".
    pos: Option<Pos>,
    ink: Option<Ink>,
    /// Cells carry the numbers of writes, which the cache does not hold.
    has_stamps: bool,
    /// Where the last text or frame in the queue ends.
    text_end: usize,
    /// Covers the rows that the queue changes after `text_end`.
    edited_rows: Range<u16>,
}

impl Store {
    pub fn new(size: Size) -> Self {
        let (rows, cols) = dimensions(size);
        let parser = vt100::Parser::new(rows, cols, 0);
        Self {
            parser,
            cache: Cache::blank(size),
            size,
            queue: Vec::new(),
            pos: None,
            ink: None,
            has_stamps: false,
            text_end: 0,
            edited_rows: 0..0,
        }
    }

    /// Writes text without marks that is `width` cells wide and fits in the row.
    #[inline]
    pub fn put(&mut self, pos: Pos, ink: Ink, text: &str, width: u16) {
        if self.cache.put(pos, ink.style, text, width) || ink.stamp != 0 {
            self.prepare(pos, ink);
            self.queue.extend_from_slice(text.as_bytes());
            self.pos = Some(Pos::new(pos.col + width, pos.row));
        }
        (self.text_end, self.edited_rows) = (self.queue.len(), 0..0);
    }

    pub fn erase(&mut self, row: u16, cols: Range<u16>, ink: Ink) {
        if !self.cache.erase(row, cols.clone(), ink.style) && ink.stamp == 0 {
            return;
        }
        self.prepare(Pos::new(cols.start, row), ink);
        extend_rows(&mut self.edited_rows, row..row + 1);
        if cols == (0..self.size.cols) {
            self.sequence(&[2], b'K');
        } else {
            self.sequence(&[cols.end - cols.start], b'X');
        }
    }

    pub fn erase_rows(&mut self, mut rows: Range<u16>, ink: Ink) {
        let needs_erase = |row: &mut CachedRow| ink.stamp != 0 || !row.is_erased(ink.style);
        loop {
            let Some(offset) = self.cache.get_rows_mut(rows.clone()).position(needs_erase) else {
                return;
            };
            self.erase(rows.start + offset as u16, 0..self.size.cols, ink);
            rows.start += offset as u16 + 1;
        }
    }

    /// Moves `rows` up by `lines`, or down if that is negative. New rows are blank with no ink.
    pub fn scroll(&mut self, rows: Range<u16>, lines: i32) {
        let (count, action) = (lines.unsigned_abs() as u16, if lines > 0 { b'S' } else { b'T' });
        if rows.len() == 1 {
            // vt100 takes no scroll region of one row.
            self.erase(rows.start, 0..self.size.cols, Ink::default());
            return self.cache.scroll(rows, lines);
        }
        self.limit_queue();
        extend_rows(&mut self.edited_rows, rows.clone());
        self.cache.scroll(rows.clone(), lines);
        if rows == (0..self.size.rows) {
            return self.sequence(&[count], action);
        }
        self.sequence(&[rows.start + 1, rows.end], b'r');
        self.sequence(&[count], action);
        self.sequence(&[], b'r');
        self.pos = None;
    }

    /// Moves the cells from `pos` on to the right, or deletes cells at `pos` if `cells` is negative.
    pub fn shift(&mut self, pos: Pos, cells: i32) {
        self.prepare(pos, Ink::default());
        extend_rows(&mut self.edited_rows, pos.row..pos.row + 1);
        self.cache.shift(pos, cells);
        self.sequence(&[cells.unsigned_abs() as u16], if cells > 0 { b'@' } else { b'P' });
    }

    pub fn get_ink(&mut self, pos: Pos) -> Ink {
        match self.cache.get_cell(pos) {
            cell if cell.is_known() && !self.has_stamps => Ink { style: cell.style, stamp: 0 },
            _ => Ink::of(self.cell(pos)),
        }
    }

    /// Reads the styles that the cache lacks in `row` from vt100.
    pub fn resolve_styles(&mut self, row: u16) {
        let used_count = self.cache.get_row(row).get_used_cells().len() as u16;
        if self.cache.cells(row, 0..used_count).is_none() {
            self.flush();
            let cells = self.parser.screen();
            self.cache.resolve_styles(row, |col| Ink::of(get_cell(cells, Pos { col, row })).style);
        }
    }

    pub fn cell(&mut self, pos: Pos) -> &vt100::Cell {
        self.flush();
        get_cell(self.parser.screen(), pos)
    }

    /// The cell at `pos` and its position, or those of the left half if `pos` is a right half.
    pub fn get_base_cell(&mut self, pos: Pos) -> (Pos, &vt100::Cell) {
        let is_continuation = self.cell(pos).is_wide_continuation();
        let base = Pos::new(pos.col.saturating_sub(is_continuation.into()), pos.row);
        (base, self.cell(base))
    }

    /// Ends a frame, whose erasing then counts as much as its text.
    pub fn end_frame(&mut self) {
        (self.text_end, self.edited_rows) = (self.queue.len(), 0..0);
    }

    /// Whether erasing or scrolling has followed the last text, and is still to be read.
    pub fn ends_without_text(&self) -> bool {
        self.text_end < self.queue.len()
    }

    /// Whether erasing or scrolling may have changed `row` after the last text.
    pub fn is_edited_after_text(&self, row: u16) -> bool {
        self.edited_rows.contains(&row)
    }

    /// The cells in `cols`, if they are known without asking vt100.
    #[inline]
    pub fn get_cached_cells(&self, row: u16, cols: Range<u16>) -> Option<&[CachedCell]> {
        self.cache.cells(row, cols)
    }

    /// A cell as vt100 holds it.
    pub fn read(&mut self, pos: Pos, as_last_written: bool) -> CachedCell {
        self.apply(if as_last_written { self.text_end } else { self.queue.len() });
        read(self.parser.screen(), pos)
    }

    fn flush(&mut self) {
        self.apply(self.queue.len());
    }

    fn apply(&mut self, end: usize) {
        if end > 0 {
            self.parser.process(&self.queue[..end]);
            self.queue.drain(..end);
            self.text_end = 0;
        }
    }

    #[inline]
    fn limit_queue(&mut self) {
        if self.queue.len() > MAX_QUEUE {
            self.skip_overwritten();
            if self.queue.len() > MAX_QUEUE / 2 {
                self.flush();
            }
        }
    }

    /// Replaces the queue with one repaint, so that what has been overwritten or has scrolled
    /// away unread costs nothing more.
    #[cold]
    fn skip_overwritten(&mut self) {
        let rows = (0..self.size.rows)
            .map(|row| self.get_cached_cells(row, 0..self.size.cols).map(<[_]>::to_vec));
        let Some(rows) = rows.collect::<Option<Vec<_>>>().filter(|_| !self.has_stamps) else {
            return;
        };
        self.queue.clear();
        (self.pos, self.ink) = (None, None);
        for (row, cells) in (0..).zip(rows) {
            let mut pos = Pos::new(0, row);
            for run in cells.chunk_by(|a, b| a.style == b.style) {
                let text: String =
                    run.iter().filter_map(|cell| cell.get_stored_character()).collect();
                self.queue_cursor_and_pen(pos, Ink { style: run[0].style, stamp: 0 });
                self.queue.extend(text.bytes());
                pos.col += run.len() as u16;
                self.pos = Some(pos);
            }
        }
        self.text_end = self.queue.len();
    }

    #[inline]
    fn prepare(&mut self, pos: Pos, ink: Ink) {
        self.has_stamps |= ink.stamp != 0;
        self.limit_queue();
        self.queue_cursor_and_pen(pos, ink);
    }

    #[inline]
    fn queue_cursor_and_pen(&mut self, pos: Pos, ink: Ink) {
        if self.pos != Some(pos) {
            self.sequence(&[pos.row + 1, pos.col + 1], b'H');
            self.pos = Some(pos);
        }
        if self.ink.is_none_or(|old| old.style != ink.style) {
            self.color(30, ink.style);
        }
        if self.ink.is_none_or(|old| old.stamp != ink.stamp) {
            self.color(40, ink.stamp);
        }
        self.ink = Some(ink);
    }

    /// The inverse of [`Ink::of`], in the shortest form that holds the number.
    #[inline]
    fn color(&mut self, base: u16, number: u32) {
        let [_, r, g, b] = number.to_be_bytes().map(u16::from);
        match number {
            0 => self.sequence(&[base + 9], b'm'),
            1..=8 => self.sequence(&[base + b - 1], b'm'),
            9..=16 => self.sequence(&[base + b + 51], b'm'),
            17..=256 => self.sequence(&[base + 8, 5, number as u16 - 1], b'm'),
            _ => self.sequence(&[base + 8, 2, r, g, b], b'm'),
        }
    }

    #[inline]
    fn sequence(&mut self, params: &[u16], action: u8) {
        let mut separator = b'[';
        self.queue.push(0x1b);
        for &param in params {
            self.queue.push(separator);
            param
                .format_into(&mut NumBuffer::new())
                .bytes()
                .for_each(|digit| self.queue.push(digit));
            separator = b';';
        }
        if params.is_empty() {
            self.queue.push(b'[');
        }
        self.queue.push(action);
    }
}

/// Extends `range` to cover `rows`.
#[inline]
pub fn extend_rows(range: &mut Range<u16>, rows: Range<u16>) {
    let is_empty = range.start >= range.end;
    *range = if is_empty { rows } else { range.start.min(rows.start)..range.end.max(rows.end) };
}

fn get_cell(cells: &vt100::Screen, pos: Pos) -> &vt100::Cell {
    cells.cell(pos.row, pos.col).expect("the position is on the screen")
}

fn read(cells: &vt100::Screen, pos: Pos) -> CachedCell {
    let mut cell = get_cell(cells, pos);
    let mut c = cell.contents().chars().next().unwrap_or(ERASED);
    if c == ERASED && cell.is_wide_continuation() && pos.col > 0 {
        (cell, c) = (get_cell(cells, Pos::new(pos.col - 1, pos.row)), CONTINUATION);
    }
    CachedCell { c, style: Ink::of(cell).style }
}

fn dimensions(size: Size) -> (NonZeroU16, NonZeroU16) {
    let at_least_one = |n: u16| NonZeroU16::new(n).unwrap_or(NonZeroU16::MIN);
    (at_least_one(size.rows), at_least_one(size.cols))
}
