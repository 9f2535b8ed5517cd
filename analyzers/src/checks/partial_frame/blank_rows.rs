//! Replays a frame's operations to find the rows that lost all their text.

use std::ops::Range;

use crate::Pos;
use crate::screen::{CellSet, Screen};
use crate::terminal::Operation;

/// Rows that had text before a frame and none at some point of it, in ascending order.
#[derive(Default)]
pub struct BlankRows {
    /// The largest set that was blank at once when the frame printed on one of them.
    pub intermediate: Vec<u16>,
    /// Those that are blank at the frame's end.
    pub last: Vec<u16>,
}

#[derive(Clone, Default)]
struct RowState {
    /// The columns around the text that this frame has printed and not erased.
    printed: Option<Range<u16>>,
    /// No old text remains before this column. It only advances, so a row is scanned once.
    scanned_cols: u16,
    had_text: bool,
    is_blank: bool,
}

pub fn find_blank_rows(before: &Screen, operations: &[Operation]) -> BlankRows {
    if operations.iter().all(Operation::is_text) {
        return BlankRows::default();
    }
    let size = before.size();
    let mut states = vec![RowState::default(); size.rows.into()];
    let (mut erased, mut intermediate, mut blank_count) = (CellSet::new(size), Vec::new(), 0);
    let list_blank = |states: &[RowState]| -> Vec<u16> {
        (0..).zip(states).filter(|(_, state)| state.is_blank).map(|(row, _)| row).collect()
    };
    for operation in operations {
        let (row, cols) = (operation.row, operation.cols.clone());
        if operation.is_text() && states[usize::from(row)].is_blank {
            if blank_count > intermediate.len() {
                intermediate = list_blank(&states);
            }
            blank_count -= 1;
        }
        let state = &mut states[usize::from(row)];
        if operation.is_text() {
            let printed = state.printed.take().unwrap_or(cols.clone());
            state.printed = Some(printed.start.min(cols.start)..printed.end.max(cols.end));
            state.is_blank = false;
            continue;
        }
        state.printed.take_if(|printed| cols.start <= printed.start && printed.end <= cols.end);
        erased.insert_span(row, cols);
        if state.is_blank || state.printed.is_some() {
            continue;
        }
        for cell in &before.row(row)[state.scanned_cols.into()..] {
            if !cell.glyph.is_blank() {
                if !erased.contains(Pos::new(state.scanned_cols, row)) {
                    break;
                }
                state.had_text = true;
            }
            state.scanned_cols += 1;
        }
        state.is_blank = state.had_text && state.scanned_cols == size.cols;
        blank_count += usize::from(state.is_blank);
    }
    BlankRows { intermediate, last: list_blank(&states) }
}
