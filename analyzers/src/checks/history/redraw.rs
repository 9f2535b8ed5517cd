//! Finds the row that a relative cursor movement reached, and the row that the app intended.
//!
//! An inline app returns to the first row of its live area by moving up as many rows as it printed.
//! That misses if the terminal rewrapped those lines, wrapped one that the app counts as one row,
//! or stopped the cursor at an edge of the screen.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::EditContext;
use super::rows::{self, RowNumber};
use crate::terminal::{Behavior, Edit, EditKind, Emulator, RowId, Seek};
use crate::{Location, text};

/// More than the rows of a tall live area, each of which a diffing renderer may redraw alone.
const MAX_ANCHORS: usize = 128;
/// Lines are measured up to this many screens above the cursor. Higher rows count as one line
/// each, which bounds the cost of a long movement.
const MAX_MEASURED_SCREENS: usize = 2;

/// The control sequences between two prints, if they erase or print at or above their start.
pub struct Redraw {
    pub location: Location,
    /// As of the edit at `target`.
    pub seek: Seek,
    pub start: RowNumber,
    /// The highest row that was erased or printed on.
    pub target: RowNumber,
    /// The row `seek.distance` rows above `start`, if each line had the width it was printed at.
    pub intended: RowNumber,
    /// The row that an earlier redraw began at, if it is above `target`, in the line that the app
    /// would have reached without soft wraps.
    pub unwrapped_anchor: Option<RowNumber>,
    /// The app returned to where it began an earlier redraw, so it accounts for the difference.
    pub has_same_origin: bool,
    /// The movement asked for a row above the app's first, which is at the top of the screen.
    pub passes_first_row: bool,
    /// The movement passed a soft wrap on its way to the same origin.
    pub is_wrap_aware: bool,
    /// The text of `target` before it was erased, if `intended` is above it.
    pub target_text: String,
    /// The non-blank rows from `target` to above `intended`, before they were erased.
    pub overshot_rows: Vec<(RowNumber, String)>,
}

impl Redraw {
    /// The row that the movement asked for, which may be above the screen.
    pub fn get_unclamped_target(&self) -> RowNumber {
        self.start - RowNumber::from(self.seek.distance)
    }

    pub fn format_movement(&self) -> String {
        let (distance, step) = (self.seek.distance, i32::from(self.seek.max_cursor_up));
        let rows = text::count(distance, "row");
        match step {
            0 if distance == 0 => "`CR`".to_owned(),
            0 => format!("a move of {rows} up (`ESC M`)"),
            _ if distance == 0 => format!("a move down and back up (`CSI {step} A`)"),
            _ if distance == step => format!("`CSI {step} A`"),
            _ => format!("a move of {rows} up (with `CSI {step} A`)"),
        }
    }
}

/// A logical line, as it was before the seek erased any of it.
#[derive(Clone, Copy)]
struct LineExtent {
    start: RowNumber,
    row_count: i64,
    printed_row_count: i64,
}

impl LineExtent {
    /// The line that holds `row`. A line of many screens is cut, and counts as not rewrapped.
    fn measure(terminal: &Emulator, row: RowNumber) -> Option<Self> {
        let limit = get_measure_limit(terminal);
        let is_wrapped =
            |&row: &RowNumber| rows::get_row(terminal, row).is_some_and(|row| row.is_wrapped);
        let start =
            row - (RowNumber::MIN..row).rev().take(limit).take_while(is_wrapped).count() as i64;
        let row_count = row - start + 1 + (row..).take(limit).take_while(is_wrapped).count() as i64;
        let is_rewrapped = rows::get_row(terminal, start)?.printed_cols != terminal.size().cols
            && row_count < limit as i64
            && terminal.get_profile().behaviors.has(Behavior::Reflows);
        let printed_row_count = match is_rewrapped {
            true => {
                terminal.get_line(rows::get_index(terminal, row))?.get_printed_row_count().into()
            }
            false => row_count,
        };
        Some(Self { start, row_count, printed_row_count })
    }

    /// The row that now holds the start of the printed row at `offset`.
    fn locate_printed_row(&self, offset: i64) -> RowNumber {
        self.start + offset * self.row_count / self.printed_row_count
    }
}

fn get_measure_limit(terminal: &Emulator) -> usize {
    MAX_MEASURED_SCREENS * usize::from(terminal.size().rows)
}

/// Whether `row` holds only the space that line editors print to make a full row wrap.
fn is_forced_wrap(terminal: &Emulator, row: RowNumber) -> bool {
    let is_short = |line: LineExtent| line.row_count < get_measure_limit(terminal) as i64;
    rows::get_row(terminal, row - 1).is_some_and(|above| above.is_wrapped)
        && rows::read_row(terminal, row).is_empty()
        && LineExtent::measure(terminal, row).is_some_and(is_short)
        && terminal
            .get_line(rows::get_index(terminal, row))
            .is_some_and(|line| line.cell_count % u32::from(terminal.size().cols) <= 1)
}

struct OpenRedraw {
    location: Location,
    seek: Seek,
    start: RowNumber,
    target: RowNumber,
    target_text: String,
    overshot_rows: Vec<(RowNumber, String)>,
}

#[derive(Clone, Copy)]
struct PreviousRedraw {
    target: RowId,
    /// The highest row that the cursor passed. A diffing renderer goes to its first row, and from
    /// there down to the first row that changed.
    apex: Option<RowId>,
    distance: i32,
}

#[derive(Default)]
pub struct RedrawTracker {
    open: Option<OpenRedraw>,
    /// For the open redraw: the line of its start, then the lines above.
    lines: Vec<LineExtent>,
    /// The last redraw, and the last one that moved up.
    previous: [Option<PreviousRedraw>; 2],
    /// The targets of recent redraws.
    anchors: VecDeque<RowId>,
    /// The row on which the app started.
    first_row: Option<RowId>,
}

impl RedrawTracker {
    /// Call before each output.
    pub fn record_first_row(&mut self, terminal: &Emulator) {
        self.first_row = self.first_row.or_else(|| Some(terminal.get_row(0)?.id));
    }

    pub fn is_continued_by(&self, edit: &Edit) -> bool {
        self.open.as_ref().is_none_or(|open| open.seek.serial == edit.seek.serial)
    }

    pub fn observe_edit(&mut self, &EditContext { edit, now, terminal, .. }: &EditContext) {
        use EditKind::*;
        let seek = edit.seek;
        let start = rows::get_number(terminal, seek.start_row);
        let target = rows::get_number(terminal, terminal.position().row.into());
        let is_local = matches!(
            edit.kind,
            Print | EraseLine(_) | EraseCharacters(_) | EraseDisplay(0) | DeleteLines(_)
        );
        // One cursor-up that passes every row is an idiom for the top of the screen.
        let is_homing = seek.max_cursor_up >= terminal.size().rows
            && start - i64::from(seek.max_cursor_up) < rows::get_oldest_row(terminal);
        let is_higher = self.open.as_ref().map_or(target <= start, |open| {
            (target, Reverse(seek.distance)) <= (open.target, Reverse(open.seek.distance))
        });
        if !is_local || seek.is_absolute || is_homing || !is_higher {
            return;
        }
        let (captured_from, mut target_text, mut overshot_rows) = match self.open.take() {
            Some(open) => (open.target, open.target_text, open.overshot_rows),
            None if seek.distance == 0 && is_forced_wrap(terminal, start) => return,
            None => {
                self.lines.clear();
                (start + 1, String::new(), Vec::new())
            }
        };
        self.measure_lines(terminal, start, seek.distance.max((start - target) as i32));
        let intended = self.locate_intended_row(start, seek.distance);
        if intended < target && target < captured_from {
            target_text = rows::read_row(terminal, target);
        }
        overshot_rows.splice(..0, rows::read_rows(terminal, target..intended.min(captured_from)));
        let location = now.location_in_frame();
        self.open = Some(OpenRedraw { location, seek, start, target, target_text, overshot_rows });
    }

    /// Extends `lines` to `distance` lines above `start`.
    fn measure_lines(&mut self, terminal: &Emulator, start: RowNumber, distance: i32) {
        while self.lines.len() <= (distance as usize).min(get_measure_limit(terminal)) {
            let row = self.lines.last().map_or(start, |line| line.start - 1);
            let Some(line) = LineExtent::measure(terminal, row) else { break };
            self.lines.push(line);
        }
    }

    fn locate_intended_row(&self, start: RowNumber, distance: i32) -> RowNumber {
        let Some(first) = self.lines.first().filter(|_| distance >= 0) else {
            return start - i64::from(distance);
        };
        // In a line that was rewrapped, a cursor on the last row is taken to be at the line's end.
        let offset = match start - first.start {
            offset if offset + 1 == first.row_count => first.printed_row_count - 1,
            offset => offset * first.printed_row_count / first.row_count,
        };
        let mut printed_offset = offset - i64::from(distance) - first.printed_row_count;
        let mut top = first.start;
        for line in &self.lines {
            printed_offset += line.printed_row_count;
            if printed_offset >= 0 {
                return line.locate_printed_row(printed_offset);
            }
            top = line.start;
        }
        top + printed_offset
    }

    pub fn cancel_redraw(&mut self) {
        self.open = None;
    }

    /// Ends the open redraw, and returns it unless it needs no evaluation.
    pub fn finish_redraw(&mut self, terminal: &Emulator) -> Option<Redraw> {
        let OpenRedraw { location, seek, start, target, target_text, mut overshot_rows } =
            self.open.take()?;
        if seek.distance < 0 || !(seek.has_carriage_return || seek.has_moved_up) {
            return None;
        }
        let first = *self.lines.first()?;
        let get_id = |row| Some(rows::get_row(terminal, row)?.id);
        let target_id = get_id(target)?;
        let previous = self.previous;
        let intended = self.locate_intended_row(start, seek.distance);
        let unwrapped = self.lines.get(seek.distance as usize).filter(|line| line.start < target);
        let is_anchor = |&row: &RowNumber| {
            get_id(row).is_some_and(|id| self.first_row == Some(id) || self.anchors.contains(&id))
        };
        // A line that is overwritten from its last row grows, and has the anchor in its middle.
        let unwrapped_anchor = unwrapped.and_then(|line| {
            let end = target.min(line.start + line.row_count);
            (line.start..end).rev().take(terminal.size().rows.into()).find(is_anchor)
        });
        let is_wrapped = unwrapped.is_some();
        let top = rows::get_number(terminal, 0);
        let apex = get_id(target.min(start - i64::from(seek.max_distance)).max(top));
        self.record_redraw(PreviousRedraw { target: target_id, apex, distance: seek.distance });
        let passes_first_row =
            start - i64::from(seek.distance) < top && get_id(top) == self.first_row;
        if intended == target && !is_wrapped && !passes_first_row {
            return None;
        }

        // Terminals differ on how the cursor's own line is rewrapped, and shells guess. Only a
        // repeat of the last movement, from above that line, shows what the app intended.
        let is_start_ambiguous = first.row_count != first.printed_row_count
            && (start > first.start || first.row_count < first.printed_row_count)
            && i64::from(seek.distance) < first.row_count.max(first.printed_row_count);
        let is_repeat = intended < first.start
            && previous[1].is_some_and(|last| {
                last.distance == seek.distance && get_id(intended) == Some(last.target)
            });
        if is_start_ambiguous && !is_repeat {
            return None;
        }
        let mut previous = previous.into_iter().flatten();
        let has_same_target =
            previous.clone().any(|last| last.target == target_id || last.apex == apex);
        let has_same_origin = has_same_target
            || previous.any(|PreviousRedraw { distance, .. }| {
                distance != seek.distance && self.locate_intended_row(start, distance) == target
            });
        overshot_rows.retain(|&(row, _)| row < intended);
        Some(Redraw {
            location,
            seek,
            start,
            target,
            intended,
            unwrapped_anchor,
            has_same_origin,
            passes_first_row,
            is_wrap_aware: has_same_target && is_wrapped && seek.distance > 0,
            target_text,
            overshot_rows,
        })
    }

    fn record_redraw(&mut self, redraw: PreviousRedraw) {
        let slot_count = if redraw.distance > 0 { 2 } else { 1 };
        self.previous[..slot_count].fill(Some(redraw));
        if self.anchors.back() != Some(&redraw.target) {
            if self.anchors.len() == MAX_ANCHORS {
                self.anchors.pop_front();
            }
            self.anchors.push_back(redraw.target);
        }
    }
}
