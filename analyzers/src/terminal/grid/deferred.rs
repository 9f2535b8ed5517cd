//! Captures the shown buffer in time proportional to the rows that changed since the last capture.

use std::sync::{Arc, LazyLock};

use super::Grid;
use crate::Pos;
use crate::screen::{Cursor, Palette, Screen};
use crate::terminal::row::Row;

/// A screen whose cells are rendered on first access.
pub type DeferredScreen = LazyLock<Screen, Box<dyn FnOnce() -> Screen + Send>>;

impl Grid {
    /// The cells that [`peek`](Self::peek) returns now.
    pub fn capture_screen(
        &mut self,
        whole: bool,
        cursor: Option<Cursor>,
        palette: Arc<Palette>,
    ) -> DeferredScreen {
        let (size, reverse_video) = (self.size, self.reverse_video);
        let store = self.shown.get_mut();
        let as_last_written = !whole && store.ends_without_text();
        let mut rows = Vec::with_capacity(size.rows.into());
        for row in 0..size.rows {
            let cached = store.cache.get_row(row);
            let (info, used_count) = (cached.info, cached.get_used_cells().len() as u16);
            let is_outdated = as_last_written && store.is_edited_after_text(row);
            if used_count == 0 && !(is_outdated || info.is_wrapped || reverse_video) {
                continue;
            }
            let create_copy = |cells: &[_]| {
                let mut copy = Row::default();
                copy.assign(info, cells, &self.styles, &self.clusters);
                Arc::new(copy)
            };
            let copy = if !is_outdated && let Some(copy) = &cached.copy {
                copy.clone()
            } else if !is_outdated && let Some(cells) = store.get_cached_cells(row, 0..used_count) {
                let copy = create_copy(cells);
                store.cache.get_row_mut(row).copy.insert(copy).clone()
            } else {
                let read_cell = |col| store.read(Pos { col, row }, as_last_written);
                create_copy(&(0..size.cols).map(read_cell).collect::<Vec<_>>())
            };
            rows.push((row, info.is_wrapped, copy));
        }
        LazyLock::new(Box::new(move || {
            let mut screen = Screen::blank(size, palette);
            for (row, is_wrapped, copy) in rows {
                screen.set_row(row, copy.render(size.cols, reverse_video));
                screen.set_wrapped(row, is_wrapped);
            }
            screen.cursor = cursor;
            screen
        }))
    }
}
