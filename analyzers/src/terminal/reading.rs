//! Reads the cells that may have changed into a [`Screen`].

use std::borrow::Cow;
use std::ops::Range;

use super::cache::CachedCell;
use super::clusters::Clusters;
use super::store::Store;
use super::table::Table;
use crate::Pos;
use crate::screen::{Attrs, CellSet, Screen, Style};

pub struct Reading<'a> {
    pub store: &'a mut Store,
    /// Leaves out the erasing and scrolling that followed the last text.
    pub as_last_written: bool,
    pub clusters: &'a Clusters,
    pub styles: &'a Table<Style>,
    pub touched: &'a CellSet,
    pub moved_rows: Range<u16>,
    /// Cells to read on either side of a touched span.
    pub margin: u16,
    pub reverse_video: bool,
}

impl Reading<'_> {
    pub fn update(mut self, screen: &mut Screen, changed: &mut CellSet) {
        let (size, touched, margin) = (screen.size(), self.touched, self.margin);
        for row in 0..size.rows {
            screen.set_wrapped(row, self.store.cache.get_row(row).info.is_wrapped);
            if self.moved_rows.contains(&row) {
                self.update_span(screen, changed, row, 0..size.cols);
                continue;
            }
            for cols in touched.spans_in(row) {
                let cols = cols.start.saturating_sub(margin)..size.cols.min(cols.end + margin);
                self.update_span(screen, changed, row, cols);
            }
        }
    }

    fn update_span(
        &mut self,
        screen: &mut Screen,
        changed: &mut CellSet,
        row: u16,
        cols: Range<u16>,
    ) {
        if let Some(cells) =
            self.store.get_cached_cells(row, cols.clone()).filter(|_| !self.as_last_written)
        {
            let mut start = Pos::new(cols.start, row);
            for run in cells.chunk_by(|a, b| a.style == b.style) {
                update_run(screen, changed, start, run, &self.style(run[0].style), self.clusters);
                start.col += run.len() as u16;
            }
            return;
        }
        for pos in cols.map(|col| Pos { col, row }) {
            let cell = self.store.read(pos, self.as_last_written);
            update_run(screen, changed, pos, &[cell], &self.style(cell.style), self.clusters);
        }
    }

    #[inline]
    fn style(&self, number: u32) -> Cow<'_, Style> {
        let mut style = Cow::Borrowed(self.styles.get(number));
        if self.reverse_video {
            style.to_mut().attrs ^= Attrs::INVERSE;
        }
        style
    }
}

/// Updates the cells from `start` on, which share one style.
#[inline]
fn update_run(
    screen: &mut Screen,
    changed: &mut CellSet,
    start: Pos,
    run: &[CachedCell],
    style: &Style,
    clusters: &Clusters,
) {
    let background = style.background();
    let on_blank = if style.shows_on_blank() { style } else { &background };
    // An unchanged row stays shared with older screens, and keeps its hash.
    let mut unchanged = 0;
    for (known, new) in screen.row(start.row)[start.col.into()..].iter().zip(run) {
        let glyph = new.get_glyph(clusters);
        if known.glyph != glyph || known.style != *if glyph.is_blank() { on_blank } else { style } {
            break;
        }
        unchanged += 1;
    }
    if unchanged == run.len() {
        return;
    }
    let first = start.col + unchanged as u16;
    let known = &mut screen.row_mut(start.row)[first.into()..];
    for ((col, known), new) in (first..).zip(known).zip(&run[unchanged..]) {
        let glyph = new.get_glyph(clusters);
        let style = if glyph.is_blank() { on_blank } else { style };
        if known.glyph != glyph || known.style != *style {
            known.glyph = glyph;
            known.style.clone_from(style);
            changed.insert(Pos::new(col, start.row));
        }
    }
}
