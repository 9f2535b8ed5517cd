//! A row outside vt100: in history, or in the middle of a resize. It refers to no table.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::cache::{CONTINUATION, CachedCell, ERASED};
use super::clusters::{self, Clusters};
use super::table::Table;
use crate::screen::{self, Attrs, Cell, Glyph, Style};

/// Stands for the entry of `Row::clusters` at its column.
const CLUSTER: char = '\x03';

/// The identity of a row. It follows the row's first cell through scrolling and reflow, and
/// erasing or overwriting the row does not change it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RowId(u64);

impl RowId {
    /// Uses `self` as a counter, and returns an id that it has not returned before.
    #[inline]
    pub(super) fn take_next(&mut self) -> Self {
        self.0 += 1;
        *self
    }
}

/// What is known of a row apart from its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowInfo {
    pub id: RowId,
    /// Its line continues on the next row.
    pub is_wrapped: bool,
    /// The width of the screen when text was last printed on it.
    pub printed_cols: u16,
    /// The end of the rightmost text since the whole row was erased.
    pub(super) printed_end: u16,
}

impl RowInfo {
    #[inline]
    pub(super) fn new(id: RowId, cols: u16) -> Self {
        Self { id, is_wrapped: false, printed_cols: cols, printed_end: 0 }
    }
}

/// Adjacent cells with one style and one write stamp.
#[derive(Clone, Debug)]
pub struct Run {
    pub end: u16,
    pub style: Style,
    pub stamp: u32,
}

/// Every cell past `cells` is erased, in the default style.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub info: RowInfo,
    cells: Vec<char>,
    runs: Vec<Run>,
    /// Sorted by column.
    clusters: Vec<(u16, Glyph)>,
    rendered: OnceLock<Arc<screen::Row>>,
}

impl Row {
    pub fn new(info: RowInfo) -> Self {
        Self { info, ..Self::default() }
    }

    /// Becomes a copy of a row of the screen, and keeps its allocations.
    #[inline]
    pub fn assign(
        &mut self,
        info: RowInfo,
        cells: &[CachedCell],
        styles: &Table<Style>,
        clusters: &Clusters,
    ) {
        self.info = info;
        self.rendered.take();
        self.cells.clear();
        self.cells.extend(cells.iter().map(|cell| cell.c));
        self.runs.clear();
        let mut start = 0;
        while let Some(first) = cells.get(start) {
            let rest = &cells[start..];
            start += rest.iter().position(|cell| cell.style != first.style).unwrap_or(rest.len());
            let style = styles.get(first.style).clone();
            self.runs.push(Run { end: start as u16, style, stamp: 0 });
        }
        self.clusters.clear();
        if !clusters.is_empty() {
            self.resolve_proxies(clusters);
        }
    }

    fn resolve_proxies(&mut self, clusters: &Clusters) {
        for (col, c) in (0..).zip(&mut self.cells).filter(|(_, c)| clusters::is_proxy(**c)) {
            self.clusters.push((col, clusters.get_glyph(std::mem::replace(c, CLUSTER))));
        }
        // A screen of one column holds a wide character without its right half.
        if let ([CLUSTER], [(_, glyph)]) = (&self.cells[..], &self.clusters[..])
            && glyph.width() > 1
        {
            self.cells.push(CONTINUATION);
            (self.runs[0].end, self.info.printed_end) = (2, 2);
        }
    }

    /// Gives each cell the stamp that `get_stamp` returns for its column, up to `cols`.
    pub fn set_stamps(&mut self, cols: u16, mut get_stamp: impl FnMut(u16) -> u32) {
        let mut stamped = Self::default();
        for col in 0..cols.max(self.len()) {
            stamped.push_run(col + 1, &self.get_style(col), get_stamp(col.min(cols - 1)));
        }
        self.cells.resize(cols.max(self.len()).into(), ERASED);
        self.runs = stamped.runs;
    }

    /// Drops what is valid only on the screen, or only at the previous width.
    pub fn clear_derived_data(&mut self) {
        self.runs.iter_mut().for_each(|run| run.stamp = 0);
        self.rendered.take();
    }

    pub fn len(&self) -> u16 {
        self.cells.len() as u16
    }

    pub fn is_erased(&self, col: u16) -> bool {
        self.cells.get(usize::from(col)).is_none_or(|&c| c == ERASED)
    }

    pub fn is_continuation(&self, col: u16) -> bool {
        self.cells.get(usize::from(col)) == Some(&CONTINUATION)
    }

    /// The cell's character, unless the cell is erased, a right half or a cluster.
    pub fn get_character(&self, col: u16) -> Option<char> {
        self.cells.get(usize::from(col)).copied().filter(|&c| c >= ' ')
    }

    pub fn get_glyph(&self, col: u16) -> Glyph {
        match self.cells.get(usize::from(col)) {
            None | Some(&ERASED) => Glyph::BLANK,
            Some(&CONTINUATION) => Glyph::CONTINUATION,
            Some(&CLUSTER) => self.clusters[self.clusters.partition_point(|(at, _)| *at < col)].1,
            Some(&c) => Glyph::of(c, self.is_continuation(col + 1)),
        }
    }

    pub fn get_style(&self, col: u16) -> Style {
        let run = self.runs.get(self.runs.partition_point(|run| run.end <= col));
        run.map(|run| run.style.clone()).unwrap_or_default()
    }

    pub fn get_runs(&self) -> &[Run] {
        &self.runs
    }

    /// The end of the last cell that is not erased.
    pub fn get_text_end(&self) -> u16 {
        self.cells.iter().rposition(|&c| c != ERASED).map_or(0, |col| col as u16 + 1)
    }

    /// The cells that a wrapped row of `cols` cells adds to its line: all but the padding before a
    /// wide character that did not fit.
    pub fn get_wrapped_length(&self, cols: u16, next_starts_wide: bool) -> u16 {
        (cols - u16::from(next_starts_wide && self.is_erased(cols - 1))).max(self.get_text_end())
    }

    /// Appends the text of the cells before `end`, with a space for each erased one.
    pub fn write_text(&self, end: u16, text: &mut String) {
        if let Some(cells) = self.cells.get(..end.into())
            && cells.iter().fold(true, |are_characters, &c| are_characters & (c >= ' '))
        {
            return text.extend(cells);
        }
        for col in 0..end {
            match self.get_character(col) {
                Some(c) => text.push(c),
                None => text.push_str(self.get_glyph(col).as_str()),
            }
        }
    }

    /// Appends `cols` of `source`. A wide character that they cut is erased.
    pub fn append(&mut self, source: &Self, cols: Range<u16>) {
        if cols.is_empty() {
            return;
        }
        let offset = self.len();
        let translate = |col: u16| offset + col.min(cols.end) - cols.start;
        let stored = cols.start.min(source.len()).into()..cols.end.min(source.len()).into();
        self.cells.extend_from_slice(&source.cells[stored]);
        self.cells.resize(translate(cols.end).into(), ERASED);
        let first_run = source.runs.partition_point(|run| run.end <= cols.start);
        for run in &source.runs[first_run..] {
            self.push_run(translate(run.end), &run.style, run.stamp);
            if run.end >= cols.end {
                break;
            }
        }
        if cols.end > source.len() {
            self.push_run(self.len(), &Style::default(), 0);
        }
        let first_cluster = source.clusters.partition_point(|(col, _)| *col < cols.start);
        let clusters =
            source.clusters[first_cluster..].iter().take_while(|(col, _)| *col < cols.end);
        self.clusters.extend(clusters.map(|&(col, glyph)| (translate(col), glyph)));
        if source.is_continuation(cols.start) {
            self.cells[usize::from(offset)] = ERASED;
        }
        if source.is_continuation(cols.end) {
            let last = self.len() - 1;
            self.cells[usize::from(last)] = ERASED;
            self.clusters.pop_if(|(col, _)| *col == last);
        }
    }

    fn push_run(&mut self, end: u16, style: &Style, stamp: u32) {
        match self.runs.last_mut() {
            Some(last) if last.style == *style && last.stamp == stamp => last.end = end,
            _ => self.runs.push(Run { end, style: style.clone(), stamp }),
        }
    }

    /// A row with the cells in `cols` of this one.
    pub fn slice(&self, cols: Range<u16>) -> Self {
        let printed_end = self.info.printed_end.min(cols.end).saturating_sub(cols.start);
        let mut part = Self::new(RowInfo { printed_end, ..self.info });
        part.append(self, cols);
        part
    }

    pub fn truncate(&mut self, cols: u16) {
        if self.len() > cols {
            *self = self.slice(0..cols);
        }
    }

    /// The row as a screen of `cols` columns shows it. The result is shared between calls.
    pub fn render(&self, cols: u16, reverse_video: bool) -> Arc<screen::Row> {
        let render_cell = |col: u16| {
            let (glyph, mut style) = (self.get_glyph(col), self.get_style(col));
            if reverse_video {
                style.attrs ^= Attrs::INVERSE;
            }
            Cell::new(if col + glyph.width() > cols { Glyph::BLANK } else { glyph }, &style)
        };
        let render = || Arc::new(screen::Row::new((0..cols).map(render_cell).collect()));
        if reverse_video { render() } else { self.rendered.get_or_init(render).clone() }
    }
}
