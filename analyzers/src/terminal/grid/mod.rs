//! The two cell buffers, what has been done to them since the last frame, and their reading.

mod deferred;
mod rows;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

pub use self::deferred::DeferredScreen;
use super::Damage;
use super::cache::CONTINUATION;
use super::clusters::{self, Clusters};
use super::operations::OperationKind;
use super::reading::Reading;
use super::store::{Ink, Store, extend_rows};
use super::table::Table;
use super::trace::{Trace, Write};
use crate::screen::{CellSet, Glyph, Palette, Screen, Style};
use crate::{Pos, Region, Size};

pub struct Grid {
    size: Size,
    /// In a `RefCell` because reading a cell applies the operations that the store has queued.
    shown: RefCell<Store>,
    /// The buffer that is not shown; the alternate one is made when first used.
    hidden: Option<Store>,
    styles: Table<Style>,
    style_numbers: HashMap<Style, u32>,
    clusters: Clusters,
    writes: Table<Write>,
    pub trace: Option<Trace>,
    pub damage: Damage,
    /// Rows whose cells must all be read again.
    moved_rows: Range<u16>,
    has_wide: bool,
    pub synchronized: bool,
    pub reverse_video: bool,
    /// The cells as of the last frame.
    pub screen: Screen,
    /// The cells that the last frame changed.
    pub changed: CellSet,
}

impl Grid {
    pub fn new(size: Size, palette: Arc<Palette>) -> Self {
        Self {
            size,
            shown: Store::new(size).into(),
            hidden: None,
            styles: Table::new(),
            style_numbers: [(Style::default(), 0)].into_iter().collect(),
            clusters: Clusters::new(),
            writes: Table::new(),
            trace: None,
            damage: Damage::new(size),
            moved_rows: 0..0,
            has_wide: false,
            synchronized: false,
            reverse_video: false,
            screen: Screen::blank(size, palette),
            changed: CellSet::new(size),
        }
    }

    /// A number for `style`, good until this is called with a new style.
    pub fn style_number(&mut self, style: &Style) -> u32 {
        if let Some(&number) = self.style_numbers.get(style) {
            return number;
        }
        if self.styles.is_crowded() {
            let inks = self.map_cells(Ink::of);
            let kept = self.styles.sweep(inks.iter().map(|ink| ink.style));
            self.style_numbers.retain(|_, number| kept[*number as usize]);
        }
        let number = self.styles.insert(style.clone());
        self.style_numbers.insert(style.clone(), number);
        number
    }

    pub fn styles(&self) -> &[Style] {
        self.styles.all()
    }

    /// `read` of each cell of both buffers.
    fn map_cells<T>(&mut self, read: fn(&vt100::Cell) -> T) -> Vec<T> {
        let cells = Region::whole(self.size);
        let stores = [Some(self.shown.get_mut()), self.hidden.as_mut()].into_iter().flatten();
        stores.flat_map(|store| cells.cells().map(|pos| read(store.cell(pos)))).collect()
    }

    /// The character that stands for `glyph` in `width` cells, good until the next call.
    pub fn get_proxy(&mut self, glyph: Glyph, width: u16) -> char {
        if self.clusters.is_crowded() {
            let stored = self.map_cells(|cell| cell.contents().chars().next());
            self.clusters.sweep(stored.into_iter().flatten());
        }
        self.clusters.get_proxy(glyph, width)
    }

    #[inline]
    fn ink(&mut self, style: u32) -> Ink {
        Ink { style, stamp: if self.trace.is_some() { self.stamp() } else { 0 } }
    }

    fn stamp(&mut self) -> u32 {
        if self.writes.is_crowded() {
            let inks = self.map_cells(Ink::of);
            let current = self.trace.as_ref().and_then(|trace| trace.stamp);
            self.writes.sweep(inks.iter().map(|ink| ink.stamp).chain(current));
        }
        let Some(trace) = &mut self.trace else { return 0 };
        *trace.stamp.get_or_insert_with(|| self.writes.insert(trace.latest.clone()))
    }

    pub fn last_write(&self, pos: Pos) -> &Write {
        self.writes.get(Ink::of(self.shown.borrow_mut().get_base_cell(pos).1).stamp)
    }

    /// Writes text that is `width` cells wide and fits in the row.
    #[inline]
    pub fn put(&mut self, pos: Pos, style: u32, text: &str, width: u16) {
        let ink = self.ink(style);
        self.shown.get_mut().put(pos, ink, text, width);
        self.damage.touched.insert_span(pos.row, pos.col..pos.col + width);
        self.damage.written += u64::from(width);
        self.damage.operations.record_print(pos.row, pos.col..pos.col + width, text);
        if !self.synchronized && text.bytes().all(|byte| byte == b' ') {
            self.damage.blanked.insert_span(pos.row, pos.col..pos.col + width);
        }
    }

    /// From now on a write may cut a wide character, which changes its other half too.
    pub fn expect_wide(&mut self) {
        self.has_wide = true;
    }

    /// The cluster that covers `pos`, and where it starts.
    pub fn get_cluster(&mut self, mut pos: Pos) -> (Pos, Glyph) {
        let cache = &self.shown.get_mut().cache;
        pos.col -= u16::from(cache.get_cell(pos).c == CONTINUATION);
        (pos, cache.get_cell(pos).get_glyph(&self.clusters))
    }

    /// Replaces the cluster at `pos` in its own style.
    pub fn put_cluster(&mut self, pos: Pos, glyph: Glyph) {
        let (width, ink) = (glyph.width(), self.shown.get_mut().get_ink(pos));
        let proxy = self.get_proxy(glyph, width);
        debug_assert_eq!(clusters::get_width(proxy), width);
        self.shown.get_mut().put(pos, ink, proxy.encode_utf8(&mut [0; 4]), width);
        self.has_wide |= width > 1;
        self.damage.touched.insert_span(pos.row, pos.col..pos.col + width);
        self.damage.written += 1;
    }

    pub fn erase(&mut self, row: u16, cols: Range<u16>, style: u32) {
        if cols.is_empty() {
            return;
        }
        let ink = self.ink(style);
        self.shown.get_mut().erase(row, cols.clone(), ink);
        self.damage.touched.insert_span(row, cols.clone());
        self.damage.erased = true;
        self.damage.operations.record_operation(row, cols.clone(), OperationKind::Erase);
        if !self.synchronized {
            self.damage.blanked.insert_span(row, cols);
        }
    }

    pub fn erase_rows(&mut self, rows: Range<u16>, style: u32) {
        if rows.is_empty() {
            return;
        }
        let ink = self.ink(style);
        self.shown.get_mut().erase_rows(rows.clone(), ink);
        self.damage.touched.insert_rows(rows.clone());
        self.damage.erased = true;
        self.damage.operations.record_erased_rows(rows.clone(), self.size.cols);
        if !self.synchronized {
            self.damage.blanked.insert_rows(rows);
        }
    }

    /// Gives `rows` new ids, and erases them without damage. The caller erases them again.
    pub fn renew_rows(&mut self, rows: Range<u16>) {
        self.shown.get_mut().scroll(rows.clone(), rows.len() as i32);
    }

    /// Moves `rows` up by `lines`, or down if that is negative, and fills the gap with `style`.
    pub fn scroll(&mut self, rows: Range<u16>, lines: i32, style: u32) {
        if lines.unsigned_abs() as usize >= rows.len() {
            self.renew_rows(rows.clone());
            return self.erase_rows(rows, style);
        }
        self.shown.get_mut().scroll(rows.clone(), lines);
        let count = lines.unsigned_abs() as u16;
        let gap =
            if lines > 0 { rows.end - count..rows.end } else { rows.start..rows.start + count };
        let ink = self.ink(style);
        if ink != Ink::default() {
            gap.for_each(|row| self.shown.get_mut().erase(row, 0..self.size.cols, ink));
        }
        self.mark_moved(rows);
    }

    /// Inserts blanks at `pos`, or deletes cells there if `cells` is negative.
    pub fn shift(&mut self, pos: Pos, cells: i32, style: u32) {
        let (end, ink) = (self.size.cols, self.ink(style));
        let count = cells.unsigned_abs().min(u32::from(end - pos.col)) as u16;
        if self.has_wide && self.shown.get_mut().cell(pos).is_wide_continuation() {
            self.shown.get_mut().erase(pos.row, pos.col.saturating_sub(1)..pos.col + 1, ink);
        }
        self.shown.get_mut().shift(pos, i32::from(count) * cells.signum());
        self.shown.get_mut().erase(
            pos.row,
            if cells > 0 { pos.col..pos.col + count } else { end - count..end },
            ink,
        );
        self.mark_moved(pos.row..pos.row + 1);
    }

    fn mark_moved(&mut self, rows: Range<u16>) {
        extend_rows(&mut self.moved_rows, rows);
        self.damage.moved = true;
        self.damage.operations.discard_operations();
    }

    pub fn mark_replaced(&mut self) {
        self.moved_rows = 0..self.size.rows;
        self.damage.replaced = true;
    }

    pub fn swap_buffers(&mut self) {
        let other = self.hidden.take().unwrap_or_else(|| Store::new(self.size));
        self.hidden = Some(std::mem::replace(self.shown.get_mut(), other));
        // What was done to the other buffer says nothing about this one.
        self.damage.clear();
        self.mark_replaced();
    }

    /// Brings `screen` up to date, and hands over the damage in exchange for a used one.
    pub fn commit(&mut self, spent: &mut Damage) {
        self.changed.clear();
        let reading = Reading {
            store: self.shown.get_mut(),
            as_last_written: false,
            clusters: &self.clusters,
            styles: &self.styles,
            touched: &self.damage.touched,
            moved_rows: self.moved_rows.clone(),
            margin: self.has_wide.into(),
            reverse_video: self.reverse_video,
        };
        reading.update(&mut self.screen, &mut self.changed);
        self.shown.get_mut().end_frame();
        self.moved_rows = 0..0;
        if spent.touched.size() == self.size {
            spent.clear();
        } else {
            *spent = Damage::new(self.size);
        }
        std::mem::swap(&mut self.damage, spent);
    }

    /// The cells in mid-frame. Unless `whole`, erasing that no text has followed is left out.
    pub fn peek(&self, whole: bool) -> Screen {
        let (mut screen, store) = (self.screen.clone(), &mut *self.shown.borrow_mut());
        let reading = Reading {
            as_last_written: !whole && store.ends_without_text(),
            store,
            clusters: &self.clusters,
            styles: &self.styles,
            touched: &self.damage.touched,
            moved_rows: self.moved_rows.clone(),
            margin: self.has_wide.into(),
            reverse_video: self.reverse_video,
        };
        reading.update(&mut screen, &mut CellSet::new(self.size));
        screen
    }
}

#[cfg(test)]
impl Grid {
    /// Asserts that each cached cell of the shown buffer looks like the one in vt100.
    pub fn assert_cache_is_valid(&mut self, seed: u64) {
        let store = self.shown.get_mut();
        for pos in Region::whole(self.size).cells() {
            let (cached, stored) = (store.cache.get_cell(pos), store.read(pos, false));
            let used_count = store.cache.get_row(pos.row).get_used_cells().len();
            let glyph = stored.get_glyph(&self.clusters);
            assert_eq!(cached.get_glyph(&self.clusters), glyph, "seed {seed}, {pos}");
            assert!(!cached.is_known() || cached.style == stored.style, "seed {seed}, {pos}");
            let is_blank = glyph.is_blank() && stored.style == 0;
            assert!(usize::from(pos.col) < used_count || is_blank, "seed {seed}, {pos}");
        }
    }
}
