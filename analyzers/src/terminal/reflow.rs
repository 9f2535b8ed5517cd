//! Resizing, as pure functions of rows, cursors and a profile's behaviors.

use std::ops::Range;

use super::Behavior::*;
use super::Behaviors;
use super::row::{Row, RowId, RowInfo};
use crate::Size;
use crate::screen::Style;

/// A position among the rows of a [`Buffer`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Anchor {
    pub row: usize,
    pub col: u16,
    /// A wrap is pending.
    pub past_edge: bool,
}

/// History and the screen as one list of rows.
pub struct Buffer {
    /// The last `size.rows` are the screen.
    pub rows: Vec<Row>,
    pub size: Size,
    pub behaviors: Behaviors,
    pub cursor: Anchor,
    pub saved_cursor: Anchor,
    /// The row that was at the top of the screen before the resize.
    pub previous_top: usize,
    /// See [`ClearLimitsPull`].
    pub scrolled_row_count: usize,
    pub last_id: RowId,
    /// Each row that was joined to the one above, with the row that now holds its first cell.
    pub merged_ids: Vec<(RowId, RowId)>,
}

/// The cells of a row that count as content, unless its line continues on the next row.
pub fn get_content_length(row: &Row, behaviors: Behaviors) -> u16 {
    if behaviors.has(ReflowWrapsErasedCells) {
        return row.info.printed_end.max(row.get_text_end());
    }
    let is_content = |&col: &u16| {
        let is_styled = || row.get_style(col) != Style::default();
        match row.get_character(col) {
            Some(' ') if behaviors.has(ReflowTrimsSpaces) => is_styled(),
            _ => !row.is_erased(col) || (behaviors.has(ReflowWrapsColoredBlanks) && is_styled()),
        }
    };
    (0..row.len()).rfind(is_content).map_or(0, |col| col + 1)
}

impl Buffer {
    pub fn get_top(&self) -> usize {
        self.rows.len() - usize::from(self.size.rows)
    }

    pub fn resize(&mut self, size: Size) {
        let screen_row = self.cursor.row - self.get_top();
        if size.cols > self.size.cols && self.behaviors.has(ReflowKeepsBottomDistance) {
            self.set_width(size.cols, screen_row);
        }
        self.set_height(size.rows);
        self.set_width(size.cols, screen_row);
        let top = self.get_top();
        for row in self.rows[top..].iter_mut().filter(|row| row.len() > size.cols) {
            // A wide character survives a reflow to one column.
            if !(self.behaviors.has(Reflows) && size.cols == 1 && row.is_continuation(1)) {
                row.truncate(size.cols);
            }
        }
        self.saved_cursor.row = self.saved_cursor.row.max(top);
        self.scrolled_row_count = self.scrolled_row_count.min(top);
    }

    fn append_blank_rows(&mut self, count: usize) {
        let create_row = |_| Row::new(RowInfo::new(self.last_id.take_next(), self.size.cols));
        self.rows.extend((0..count).map(create_row));
    }

    /// Removes up to `count` rows from the bottom, below the cursor, and returns how many.
    fn drop_bottom_rows(&mut self, count: usize, keeps_text: bool) -> usize {
        let below = self.rows[self.cursor.row + 1..].iter().rev().take(count);
        let dropped = below.take_while(|row| !keeps_text || row.get_text_end() == 0).count();
        self.rows.truncate(self.rows.len() - dropped);
        self.saved_cursor.row = self.saved_cursor.row.min(self.rows.len() - 1);
        dropped
    }

    fn set_height(&mut self, rows: u16) {
        let change = usize::from(rows.abs_diff(self.size.rows));
        if rows < self.size.rows {
            let dropped = self.drop_bottom_rows(change, self.behaviors.has(ResizeKeepsTextRows));
            self.scrolled_row_count += change - dropped;
        } else {
            let is_on_last_row = self.cursor.row + 1 == self.rows.len();
            let pulls = self.behaviors.has(ResizeAlwaysPullsHistory)
                || (is_on_last_row && self.behaviors.has(ResizePullsHistory));
            let mut pulled = if pulls { change.min(self.get_top()) } else { 0 };
            if self.behaviors.has(ClearLimitsPull) {
                pulled = pulled.min(self.scrolled_row_count);
                self.scrolled_row_count -= pulled;
            }
            self.append_blank_rows(change - pulled);
        }
        self.size.rows = rows;
        self.move_cursor_onto_screen(false);
    }

    fn move_cursor_onto_screen(&mut self, keeps_col: bool) {
        let row = self.get_top();
        if self.cursor.row < row {
            self.cursor = Anchor { row, ..if keeps_col { self.cursor } else { Anchor::default() } };
        }
    }

    /// `screen_row` is the cursor's row on the screen before the resize.
    fn set_width(&mut self, cols: u16, screen_row: usize) {
        let behaviors = self.behaviors;
        if cols == self.size.cols {
            self.cursor.past_edge &= !behaviors.has(ReflowCutsCursorLine);
            return;
        }
        if !behaviors.has(Reflows) {
            self.size.cols = cols;
            return [&mut self.cursor, &mut self.saved_cursor]
                .into_iter()
                .for_each(|anchor| clamp_col(anchor, cols, behaviors));
        }
        let (old_top, old_row_count, old_cursor) = (self.get_top(), self.rows.len(), self.cursor);
        let (is_narrowing, screen_rows) = (cols < self.size.cols, usize::from(self.size.rows));
        let old_continuation_count = self.count_continuations();
        let layout = self.rewrap(cols);
        if behaviors.has(ReflowCutsCursorLine) {
            let row = (old_cursor.row + self.rows.len()).saturating_sub(old_row_count);
            self.cursor = Anchor { row, ..old_cursor };
            clamp_col(&mut self.cursor, cols, behaviors);
        }
        if is_narrowing && behaviors.has(ReflowUsesBlankRows) {
            self.drop_bottom_rows((self.rows.len() - layout.top).saturating_sub(screen_rows), true);
        }
        if old_top == 0 && behaviors.has(ReflowDropsRowsWithoutHistory) {
            self.drop_bottom_rows(self.rows.len().saturating_sub(screen_rows), false);
        }
        if !is_narrowing && layout.splits_cursor_row && behaviors.has(ReflowKeepsCursorRow) {
            self.drop_bottom_rows(usize::from(self.rows.len() > screen_rows), false);
        }
        if behaviors.has(ReflowKeepsBottomDistance) {
            self.drop_bottom_rows(usize::MAX, true);
        }
        self.append_blank_rows(screen_rows.saturating_sub(self.rows.len()));
        if behaviors.has(ReflowKeepsBottomDistance) && self.cursor.row >= self.get_top() {
            let added = self.count_continuations().saturating_sub(old_continuation_count);
            let present = self.rows.len() - self.cursor.row;
            self.append_blank_rows(screen_rows.saturating_sub(screen_row + added + present));
        }
        self.move_cursor_onto_screen(is_narrowing && behaviors.has(ReflowKeepsCursorRow));
    }

    /// The rows from the top of the screen to the cursor that continue a line.
    fn count_continuations(&self) -> usize {
        let above = &self.rows[self.get_top().saturating_sub(1)..self.cursor.row];
        above.iter().filter(|row| row.info.is_wrapped).count()
    }

    /// The rows of the line that `row` belongs to.
    fn get_line(&self, row: usize) -> Range<usize> {
        let is_wrapped = |row: &&Row| row.info.is_wrapped;
        let start = row - self.rows[..row].iter().rev().take_while(is_wrapped).count();
        let end = row + 1 + self.rows[row..].iter().take_while(is_wrapped).count();
        start..end.min(self.rows.len())
    }

    /// The line that [`ReflowCutsCursorLine`] cuts. xterm.js narrows from the bottom up, and moves
    /// the cursor down for each row that it adds, so the cursor can leave its line first.
    fn find_cut_line(&self, cols: u16) -> Range<usize> {
        let (mut cursor_row, mut end) = (self.cursor.row, self.rows.len());
        while end > cursor_row {
            let line = self.get_line(end - 1);
            if line.contains(&cursor_row) {
                return line;
            }
            let last_length = usize::from(self.rows[end - 1].get_text_end());
            let cell_count = (line.len() - 1) * usize::from(self.size.cols) + last_length;
            cursor_row += cell_count.div_ceil(cols.into()).saturating_sub(line.len());
            end = line.start;
        }
        0..0
    }

    /// Wraps every line at `cols`, and moves the anchors with their cells.
    fn rewrap(&mut self, cols: u16) -> Layout {
        let behaviors = self.behaviors;
        let cut_line =
            if behaviors.has(ReflowCutsCursorLine) { self.find_cut_line(cols) } else { 0..0 };
        let (top, previous_top) = (self.get_top(), self.previous_top);
        let old_cols = std::mem::replace(&mut self.size.cols, cols);
        let mut anchors = [self.cursor, self.saved_cursor];
        if !behaviors.has(ResizeKeepsPendingWrap) {
            for anchor in anchors.iter_mut().filter(|anchor| anchor.past_edge) {
                // In one column, the character before the wrap can be wide.
                let width = 1 + u16::from(self.rows[anchor.row].is_continuation(anchor.col + 1));
                (anchor.col, anchor.past_edge) = (anchor.col + width, false);
            }
        }
        let length_at = |row: usize| get_content_length(&self.rows[row], behaviors);
        if behaviors.has(ReflowSnapsCursor) && anchors[0].col >= length_at(anchors[0].row) {
            let row = self.get_line(anchors[0].row).end - 1;
            anchors[0] = Anchor { row, col: length_at(row), past_edge: false };
        }
        let mut layout = Layout { top: 0, splits_cursor_row: false };
        let mut sources = std::mem::take(&mut self.rows).into_iter().enumerate().peekable();
        // The cells used in the last row, while its line goes on.
        let mut open_width = None;
        while let Some((index, mut source)) = sources.next() {
            let next = sources.peek().filter(|_| source.info.is_wrapped).map(|(_, next)| next);
            let mut continues = next.is_some();
            let mut length = match next.filter(|_| !behaviors.has(ReflowWrapsErasedCells)) {
                Some(next) => source.get_wrapped_length(old_cols, next.is_continuation(1)),
                None => get_content_length(&source, behaviors),
            };
            if index == anchors[0].row {
                length =
                    length.max(anchors[0].col + u16::from(behaviors.has(ResizeKeepsPendingWrap)));
            }
            if cut_line.contains(&index) {
                source.truncate(cols);
                (length, continues) = (length.min(cols), false);
            }
            if open_width.is_some() && length == 0 && !continues {
                continues = behaviors.has(ReflowJoinsErasedRows);
                let is_full = open_width >= Some(cols) && behaviors.has(ReflowTrimsSpaces);
                let last = self.rows.last_mut().expect("a line is open");
                // A row that holds only the surplus cell of a wide character is not empty.
                let is_empty = !last.is_continuation(last.len().saturating_sub(1));
                if is_full || (is_empty && behaviors.has(ReflowWrapsErasedCells)) {
                    last.info.is_wrapped = true;
                    open_width = None;
                }
            }
            let row_count = self.rows.len();
            let pieces = self.append_source(&source, length, &mut open_width);
            if !continues {
                open_width = None;
                self.append_trailing_blanks(&source, length);
            }
            let last_row = self.rows.len() - 1;
            self.rows[last_row].info.is_wrapped =
                cut_line.contains(&index) && source.info.is_wrapped;
            for (anchor, target) in anchors.iter().zip([&mut self.cursor, &mut self.saved_cursor]) {
                if anchor.row == index {
                    *target = translate_anchor(*anchor, &pieces, length, cols);
                }
            }
            layout.splits_cursor_row |= index == anchors[0].row && self.cursor.row < last_row;
            if index == top {
                layout.top = pieces[0].row;
            }
            if index == previous_top {
                self.previous_top = pieces[0].row;
            }
            // tmux's arithmetic, which compares an old row index with the running count.
            match self.rows.len() - row_count {
                0 if self.scrolled_row_count > last_row => self.scrolled_row_count -= 1,
                added @ 2.. if index <= self.scrolled_row_count => {
                    self.scrolled_row_count += added - 1
                }
                _ => {}
            }
        }
        layout
    }

    /// Appends the first `length` cells of `source`, in at least one piece.
    fn append_source(
        &mut self,
        source: &Row,
        length: u16,
        open_width: &mut Option<u16>,
    ) -> Vec<Piece> {
        let (cols, mut pieces, mut start) = (self.size.cols, Vec::new(), 0);
        let (mut width, mut needs_row) = (open_width.unwrap_or(0), open_width.is_none());
        loop {
            if needs_row {
                let id = if start == 0 { source.info.id } else { self.last_id.take_next() };
                self.rows.push(Row::new(RowInfo::new(id, source.info.printed_cols)));
            }
            let mut end = self.fit_cells(source, start..length, &mut width);
            if end == start && start < length && needs_row {
                // A row takes at least one character, however narrow the screen.
                end += 1 + u16::from(source.is_continuation(start + 1));
                width = cols;
            }
            let index = self.rows.len() - 1;
            let row = &mut self.rows[index];
            if end > start || start == length {
                if start == 0 && !needs_row {
                    self.merged_ids.push((source.info.id, row.info.id));
                }
                pieces.push(Piece { source_col: start, row: index, col: row.len() });
                row.append(source, start..end);
                row.info.printed_end = row.len();
            }
            // A surplus cell at the end of the line takes a row of its own.
            if end == length && (width <= cols || source.info.is_wrapped) {
                *open_width = Some(width);
                return pieces;
            }
            row.info.is_wrapped = true;
            (start, width, needs_row) = (end, width.saturating_sub(cols), true);
        }
    }

    /// The end of those `cells` that fit in a row of which `width` is used. Adds them to `width`.
    fn fit_cells(&self, source: &Row, cells: Range<u16>, width: &mut u16) -> u16 {
        let surplus = u16::from(self.behaviors.has(ReflowOvercountsWideCharacters));
        let mut end = cells.start;
        while end < cells.end {
            let is_wide = end + 1 < cells.end && source.is_continuation(end + 1);
            let cell_count = 1 + u16::from(is_wide);
            if *width + cell_count > self.size.cols {
                break;
            }
            *width += cell_count + if is_wide { surplus } else { 0 };
            end += cell_count;
        }
        end
    }

    /// The blanks after a line's content keep their colour as far as they fit.
    fn append_trailing_blanks(&mut self, source: &Row, length: u16) {
        let row = self.rows.last_mut().expect("the line has a row");
        let room = self.size.cols.saturating_sub(row.len());
        row.append(source, length..source.len().min(length + room));
    }
}

/// What [`Buffer::rewrap`] found out.
struct Layout {
    /// The row that now holds the first cell of the screen.
    top: usize,
    /// The end of the cursor's old row is now below the cursor.
    splits_cursor_row: bool,
}

/// Where the cells of an old row are from `source_col` on.
struct Piece {
    source_col: u16,
    row: usize,
    col: u16,
}

fn translate_anchor(anchor: Anchor, pieces: &[Piece], length: u16, cols: u16) -> Anchor {
    let piece = pieces.iter().rfind(|piece| piece.source_col <= anchor.col).unwrap_or(&pieces[0]);
    let col = piece.col + anchor.col - piece.source_col;
    let past_edge = anchor.past_edge || (col >= cols && anchor.col == length);
    Anchor { row: piece.row, col: col.min(cols - 1), past_edge }
}

/// Keeps `anchor` on a row of `cols` cells that is cut or padded.
pub fn clamp_col(anchor: &mut Anchor, cols: u16, behaviors: Behaviors) {
    if !behaviors.has(ResizeKeepsPendingWrap) {
        anchor.col += u16::from(std::mem::take(&mut anchor.past_edge));
    }
    anchor.col = anchor.col.min(cols - 1);
}
