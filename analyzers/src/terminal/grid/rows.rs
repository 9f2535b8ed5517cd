//! Copies rows out of the grid and back, for history, resizes and side margins.

use std::ops::Range;

use super::{Damage, Grid};
use crate::screen::{CellSet, Screen};
use crate::terminal::cache::CachedCell;
use crate::terminal::row::{Row, RowId, RowInfo};
use crate::terminal::store::{Ink, Store};
use crate::{Pos, Region, Size};

impl Grid {
    fn read_store<T>(&self, is_shown: bool, read: impl FnOnce(&Store) -> T) -> T {
        match self.hidden.as_ref().filter(|_| !is_shown) {
            Some(hidden) => read(hidden),
            None => read(&self.shown.borrow()),
        }
    }

    pub fn get_row_info(&self, is_shown: bool, row: u16) -> RowInfo {
        self.read_store(is_shown, |store| store.cache.get_row(row).info)
    }

    #[inline]
    pub fn set_wrapped(&mut self, row: u16, is_wrapped: bool) {
        self.shown.get_mut().cache.get_info_mut(row).is_wrapped = is_wrapped;
    }

    pub fn unwrap_rows(&mut self, rows: Range<u16>) {
        self.shown.get_mut().cache.get_rows_mut(rows).for_each(|row| row.info.is_wrapped = false);
    }

    /// Whether `row` of the shown buffer may have a cell other than a default blank.
    pub fn is_row_used(&mut self, row: u16) -> bool {
        !self.shown.get_mut().cache.get_row(row).get_used_cells().is_empty()
    }

    /// A copy of `row` without its styles, which needs nothing from vt100.
    pub fn copy_row_text(&self, is_shown: bool, row: u16) -> Row {
        self.read_store(is_shown, |store| {
            let (cached, mut copy) = (store.cache.get_row(row), Row::default());
            let cells = cached.get_used_cells().iter().map(|&cell| CachedCell { style: 0, ..cell });
            copy.assign(cached.info, &cells.collect::<Vec<_>>(), &self.styles, &self.clusters);
            copy
        })
    }

    /// Overwrites `copy` with `row` of the shown buffer, without its stamps.
    #[inline]
    pub fn copy_row_into(&mut self, row: u16, copy: &mut Row) {
        let store = self.shown.get_mut();
        if self.has_wide {
            store.resolve_styles(row);
        }
        let cached = store.cache.get_row(row);
        copy.assign(cached.info, cached.get_used_cells(), &self.styles, &self.clusters);
    }

    pub fn copy_row(&mut self, row: u16) -> Row {
        let mut copy = Row::default();
        self.copy_row_into(row, &mut copy);
        if self.trace.is_some() {
            let store = self.shown.get_mut();
            let get_stamp = |col| Ink::of(store.get_base_cell(Pos { col, row }).1).stamp;
            copy.set_stamps(self.size.cols, get_stamp);
        }
        copy
    }

    /// Exchanges the buffers without damage. Does nothing if there is only one.
    fn exchange_stores(&mut self) {
        if let Some(hidden) = &mut self.hidden {
            std::mem::swap(self.shown.get_mut(), hidden);
        }
    }

    /// The rows of one buffer and its last id, or None for a hidden buffer that was never used.
    pub fn copy_rows(&mut self, is_shown: bool) -> Option<(Vec<Row>, RowId)> {
        if is_shown {
            let rows = (0..self.size.rows).map(|row| self.copy_row(row)).collect();
            return Some((rows, self.shown.get_mut().cache.last_id));
        }
        self.hidden.as_ref()?;
        self.exchange_stores();
        let rows = self.copy_rows(true);
        self.exchange_stores();
        rows
    }

    /// Replaces the main and the alternate buffer, in that order, with rows that fit `size`.
    pub fn replace_buffers(
        &mut self,
        size: Size,
        mut buffers: [Option<(Vec<Row>, RowId)>; 2],
        is_alternate_shown: bool,
    ) {
        if !is_alternate_shown {
            buffers.reverse();
        }
        self.size = size;
        self.shown = Store::new(size).into();
        self.hidden = buffers[0].as_ref().map(|_| Store::new(size));
        // The hidden buffer is filled first, so that two exchanges leave the right one shown.
        for (rows, last_id) in buffers.into_iter().flatten() {
            self.exchange_stores();
            for (index, row) in (0..).zip(rows) {
                self.write_row(Pos::new(0, index), &row);
                let info = self.shown.get_mut().cache.get_info_mut(index);
                let printed_end = info.printed_end.max(row.info.printed_end).min(size.cols);
                *info = RowInfo { printed_end, ..row.info };
            }
            self.shown.get_mut().cache.last_id = last_id;
            self.shown.get_mut().end_frame();
        }
        self.screen = Screen::blank(size, self.screen.palette.clone());
        (self.damage, self.changed) = (Damage::new(size), CellSet::new(size));
        self.mark_replaced();
    }

    /// Writes the cells of `row` from `start` on.
    fn write_row(&mut self, start: Pos, row: &Row) {
        let (mut col, room) = (0, self.size.cols - start.col);
        for run in row.get_runs() {
            let ink = Ink { style: self.style_number(&run.style), stamp: run.stamp };
            while col < run.end.min(room) {
                let pos = Pos::new(start.col + col, start.row);
                let erased_count = (col..run.end).take_while(|&col| row.is_erased(col)).count();
                if erased_count > 0 {
                    let end = (pos.col + erased_count as u16).min(self.size.cols);
                    self.shown.get_mut().erase(pos.row, pos.col..end, ink);
                    col += erased_count as u16;
                    continue;
                }
                let glyph = row.get_glyph(col);
                let width = glyph.width().min(room - col);
                let stored = match row.get_character(col).filter(|_| width == glyph.width()) {
                    Some(c) => c,
                    None => self.get_proxy(glyph, width),
                };
                self.has_wide |= width > 1;
                self.shown.get_mut().put(pos, ink, stored.encode_utf8(&mut [0; 4]), width);
                col += glyph.width();
            }
        }
    }

    /// Moves the cells of `region` up by `lines` and right by `cells`, where negative is the other
    /// way, and fills the gap with `style`. It copies each row, so it is for side margins only.
    pub fn move_region(&mut self, region: Region, lines: i32, cells: i32, style: u32) {
        let (rows, cols, ink) = (region.rows(), region.cols(), self.ink(style));
        let (source_rows, target_row) = get_moved_range(rows.clone(), -lines);
        let (source_cols, target_col) = get_moved_range(cols.clone(), cells);
        let parts: Vec<Row> =
            source_rows.map(|row| self.copy_row(row).slice(source_cols.clone())).collect();
        rows.clone().for_each(|row| self.shown.get_mut().erase(row, cols.clone(), ink));
        for (row, part) in (target_row..).zip(parts) {
            self.write_row(Pos::new(target_col, row), &part);
        }
        self.mark_moved(rows);
    }
}

/// The part of `range` that stays inside it when moved by `offset`, and where that part then starts.
fn get_moved_range(range: Range<u16>, offset: i32) -> (Range<u16>, u16) {
    let distance = offset.unsigned_abs().min(range.len() as u32) as u16;
    match offset > 0 {
        true => (range.start..range.end - distance, range.start + distance),
        false => (range.start + distance..range.end, range.start),
    }
}
