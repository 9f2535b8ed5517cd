//! What the HTML report adds to a frame: the write behind each cell, and the history above it.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::terminal::{Damage, Emulator, HistoryMark, Mode, Write};
use frameaudit_analyzers::{Pos, Region};

use super::row_store::RowStore;

/// The newest rows of history that a frame keeps.
const MAX_HISTORY_ROWS: usize = 2000;
/// About what a write, a span or a region, and a history entry take in JSON.
const WRITE_BYTES: usize = 16;
const SPAN_BYTES: usize = 14;
const INDEX_BYTES: usize = 6;

/// The end column and the write of each span of a row.
type WriteRow = Rc<[(u16, Write)]>;

#[derive(Default)]
pub struct ShotDetails {
    /// The rows whose writes differ from the shot before, with their indices in `write_rows`.
    pub write_rows: Vec<(u16, u32)>,
    /// A range of [`DetailStore::history`].
    pub history: Range<usize>,
    pub changed: Vec<Region>,
    pub rewritten: Vec<Region>,
}

/// The details of the latest frame. It follows every frame, whether that is kept or not.
#[derive(Default)]
pub struct DetailTracker {
    screen: Option<Screen>,
    write_rows: Vec<WriteRow>,
    history_mark: HistoryMark,
    history_cols: u16,
    history_row_count: usize,
    shows_history: bool,
    /// Screens whose history rows are not stored yet, from the oldest.
    new_history: VecDeque<Screen>,
    new_history_row_count: usize,
}

impl DetailTracker {
    /// `terminal` must be tracing.
    pub fn add_frame(&mut self, terminal: &Emulator) {
        let (screen, Damage { touched, moved, replaced, .. }) =
            (terminal.screen(), terminal.committed().0);

        let previous = self
            .screen
            .replace(screen.clone())
            .filter(|old| !moved && !replaced && old.size() == screen.size());
        let mut is_dirty = Vec::from_iter(
            (0..screen.size().rows)
                .map(|row| previous.as_ref().is_none_or(|old| !old.same_row(screen, row))),
        );
        for (row, _) in touched.spans() {
            is_dirty.get_mut(usize::from(row)).into_iter().for_each(|is_dirty| *is_dirty = true);
        }
        self.write_rows.resize(is_dirty.len(), WriteRow::default());
        for (row, _) in (0..).zip(is_dirty).filter(|(_, is_dirty)| *is_dirty) {
            self.write_rows[usize::from(row)] = read_write_row(terminal, row);
        }

        self.shows_history = !terminal.modes().has(Mode::AlternateScreen);
        if self.shows_history {
            self.add_history(terminal);
        }
    }

    fn add_history(&mut self, terminal: &Emulator) {
        let (screen, history) = (terminal.screen(), terminal.get_history());
        let is_appended = self.history_cols == screen.size().cols
            && self.history_mark <= history.get_mark()
            && history.len()
                <= self.history_row_count + history.count_rows_since(self.history_mark);
        let rows = if is_appended {
            terminal.add_history_since(screen, self.history_mark)
        } else {
            terminal.add_history(screen)
        };
        (self.history_mark, self.history_cols, self.history_row_count) =
            (history.get_mark(), screen.size().cols, history.len());
        if rows.history_row_count() > 0 {
            self.new_history_row_count += usize::from(rows.history_row_count());
            self.new_history.push_back(rows);
        }
        while let Some(oldest) = self.new_history.pop_front_if(|oldest| {
            self.new_history_row_count >= MAX_HISTORY_ROWS + usize::from(oldest.history_row_count())
        }) {
            self.new_history_row_count -= usize::from(oldest.history_row_count());
        }
    }
}

fn read_write_row(terminal: &Emulator, row: u16) -> WriteRow {
    let mut spans: Vec<(u16, Write)> = Vec::new();
    for col in 0..terminal.size().cols {
        let write = terminal.last_write(Pos { col, row });
        match spans.last_mut() {
            Some((end, last)) if last.serial == write.serial => *end = col + 1,
            _ => spans.push((col + 1, write.clone())),
        }
    }
    spans.into()
}

#[derive(Default)]
pub struct DetailStore {
    /// That of a cell which the app never wrote has frame 0.
    pub writes: Vec<Write>,
    /// For a row, the end column and the index in `writes` of each span.
    pub write_rows: Vec<Vec<(u16, u32)>>,
    /// Row numbers of the [`RowStore`].
    pub history: Vec<u32>,
    /// Roughly, as JSON.
    pub bytes: usize,
    write_indices: HashMap<u64, u32>,
    write_row_indices: HashMap<Vec<(u16, u32)>, u32>,
    /// The rows of the shot before, with their indices.
    previous_rows: Vec<(WriteRow, u32)>,
}

impl DetailStore {
    /// Stores the latest frame of `tracker`.
    pub fn add_shot(
        &mut self,
        tracker: &mut DetailTracker,
        [changed, rewritten]: [Vec<Region>; 2],
        store: &mut RowStore,
    ) -> ShotDetails {
        let mut previous_rows = std::mem::take(&mut self.previous_rows).into_iter();
        let mut write_rows = Vec::new();
        for (row, spans) in (0..).zip(&tracker.write_rows) {
            let previous = previous_rows.next();
            let index = match &previous {
                Some((old, index)) if Rc::ptr_eq(old, spans) => *index,
                _ => self.add_write_row(spans),
            };
            write_rows.extend(previous.is_none_or(|(_, old)| old != index).then_some((row, index)));
            self.previous_rows.push((spans.clone(), index));
        }
        let mut skipped_count =
            std::mem::take(&mut tracker.new_history_row_count).saturating_sub(MAX_HISTORY_ROWS);
        for screen in tracker.new_history.drain(..) {
            let rows = std::mem::take(&mut skipped_count) as u16..screen.history_row_count();
            self.bytes += rows.len() * INDEX_BYTES;
            self.history.extend(store.add_rows(&screen, rows));
        }
        self.bytes += (write_rows.len() + changed.len() + rewritten.len()) * SPAN_BYTES;
        let row_count =
            if tracker.shows_history { tracker.history_row_count.min(MAX_HISTORY_ROWS) } else { 0 };
        let history = self.history.len().saturating_sub(row_count)..self.history.len();
        ShotDetails { write_rows, history, changed, rewritten }
    }

    fn add_write_row(&mut self, spans: &WriteRow) -> u32 {
        let spans = Vec::from_iter(spans.iter().map(|(end, write)| {
            let index = *self.write_indices.entry(write.serial).or_insert_with(|| {
                self.bytes += WRITE_BYTES + write.bytes.len();
                self.writes.push(write.clone());
                self.writes.len() as u32 - 1
            });
            (*end, index)
        }));
        *self.write_row_indices.entry(spans).or_insert_with_key(|spans| {
            self.bytes += spans.len() * SPAN_BYTES;
            self.write_rows.push(spans.clone());
            self.write_rows.len() as u32 - 1
        })
    }
}
