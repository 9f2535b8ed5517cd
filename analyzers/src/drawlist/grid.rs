//! The interpreter's cells, and the writes that keep wide characters whole.

use super::command::Area;
use crate::Size;

/// A `char`, or from `FIRST_CLUSTER` on an index into the interpreter's table of clusters.
pub type GlyphId = u32;
pub const FIRST_CLUSTER: GlyphId = char::MAX as u32 + 1;
const REPLACEMENT: GlyphId = char::REPLACEMENT_CHARACTER as u32;

/// How well a cell predicts the terminal's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Certainty {
    #[default]
    Known,
    /// It depends on the terminal's graphics capabilities.
    TerminalDependent,
    /// Nothing has drawn it since a resize or an unavailable drawlist.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pen {
    pub fg: u32,
    pub bg: u32,
    pub underline_color: u32,
    /// 0, or 1 plus an index into the interpreter's table of links.
    pub link: u32,
    pub attribute_bits: u8,
    pub underline_variant: u8,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridCell {
    pub glyph: GlyphId,
    /// 1, 2, or 0 for the right half of a wide character.
    pub width: u8,
    pub pen: Pen,
}

impl GridCell {
    pub fn narrow(glyph: char, pen: Pen) -> Self {
        Self { glyph: glyph.into(), width: 1, pen }
    }

    pub fn blank(certainty: Certainty) -> Self {
        Self::narrow(' ', Pen { certainty, ..Pen::default() })
    }
}

pub struct Grid {
    pub size: Size,
    pub cells: Vec<GridCell>,
}

impl Grid {
    pub fn new(size: Size, certainty: Certainty) -> Self {
        Self { size, cells: vec![GridCell::blank(certainty); size.area()] }
    }

    pub fn get_bounds(&self) -> Area {
        Area { x: 0, y: 0, w: self.size.cols.into(), h: self.size.rows.into() }
    }

    /// Panics outside the grid.
    pub fn get_cell(&self, x: i32, y: i32) -> GridCell {
        self.cells[y as usize * usize::from(self.size.cols) + x as usize]
    }

    /// Fills `area`, which must lie on the grid, with a narrow `cell`. The other half of a wide
    /// character that it cuts becomes a space, even outside the clip.
    pub fn fill(&mut self, area: Area, cell: GridCell) {
        let (start, end) = (area.x as usize, (area.x + area.w) as usize);
        let rows = self.cells.chunks_exact_mut(self.size.cols.into());
        for row in rows.skip(area.y as usize).take(area.h as usize) {
            let cut_start = start.checked_sub(1).filter(|_| row[start].width == 0);
            let cut_end = Some(end).filter(|&end| row.get(end).is_some_and(|next| next.width == 0));
            for half in cut_start.into_iter().chain(cut_end) {
                row[half] = GridCell::narrow(' ', cell.pen);
            }
            row[start..end].fill(cell);
        }
    }

    /// Writes `cell` if `clip` contains its position. A wide character that `clip` cuts on the
    /// right becomes U+FFFD.
    pub fn put(&mut self, x: i32, y: i32, cell: GridCell, clip: Area) {
        if !clip.contains(x, y) {
            return;
        }
        let index = y as usize * usize::from(self.size.cols) + x as usize;
        if cell.width == 1 && self.cells[index].width == 1 {
            self.cells[index] = cell;
        } else if cell.width == 2 && clip.contains(x + 1, y) {
            self.fill(Area { x, y, w: 2, h: 1 }, GridCell::narrow(' ', cell.pen));
            self.cells[index..index + 2].copy_from_slice(&[cell, GridCell { width: 0, ..cell }]);
        } else {
            let glyph = if cell.width == 2 { REPLACEMENT } else { cell.glyph };
            self.fill(Area { x, y, w: 1, h: 1 }, GridCell { glyph, width: 1, ..cell });
        }
    }

    /// Copies `source` to `x`, `y` in place, as `memmove` would. Both must lie on the grid.
    pub fn copy(&mut self, source: Area, x: i32, y: i32, clip: Area) {
        let order =
            |index, length, is_reversed| if is_reversed { length - 1 - index } else { index };
        for row in (0..source.h).map(|row| order(row, source.h, y > source.y)) {
            let overlaps = y == source.y && x > source.x && x < source.x + source.w;
            for col in (0..source.w).map(|col| order(col, source.w, overlaps)) {
                let cell = match self.get_cell(source.x + col, source.y + row) {
                    GridCell { width: 0, .. } => continue,
                    GridCell { width: 2, pen, .. } if col + 1 == source.w => {
                        GridCell { glyph: REPLACEMENT, width: 1, pen }
                    }
                    cell => cell,
                };
                self.put(x + col, y + row, cell, clip);
            }
        }
    }
}
