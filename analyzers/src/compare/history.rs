//! How the histories of two sides differ at one checkpoint, beyond the noise.

use super::checkpoint::Checkpoint;
use super::screens::AlignedCheckpoint;
use crate::baseline::{Change, shifted};
use crate::screen::{CellSet, Difference, Mask, Screen};
use crate::terminal::{Emulator, HistoryMark};
use crate::{Pos, Region, text};

/// What history gained between two checkpoints. To keep only that makes a comparison linear.
pub struct HistoryGrowth {
    /// The rows of all of history.
    row_count: usize,
    /// The rows that entered, and the cells in them that show the time.
    new_rows: Option<(Screen, CellSet)>,
}

impl HistoryGrowth {
    pub fn new(
        terminal: &Emulator,
        mark: HistoryMark,
        find_clocks: impl FnOnce(&Screen) -> CellSet,
    ) -> Self {
        let screen = terminal.add_history_since(terminal.screen(), mark);
        let new_rows = screen.history_row_count().checked_sub(1).map(|last_row| {
            let last = Pos::new(screen.size().cols - 1, last_row);
            let rows = screen.crop(Region { first: Pos::default(), last });
            let clocks = find_clocks(&rows);
            (rows, clocks)
        });
        Self { row_count: terminal.get_history().len(), new_rows }
    }

    fn list_texts(&self) -> Vec<String> {
        let rows = self.new_rows.iter().map(|(rows, _)| rows);
        rows.flat_map(|rows| (0..rows.size().rows).map(|row| rows.row_text(row))).collect()
    }
}

pub struct HistoryDifference {
    pub summary: String,
    pub detail: String,
}

/// `compares_rows` is false if the sides may have started this checkpoint at different rows.
pub fn find_difference(
    aligned: &AlignedCheckpoint,
    compares_rows: bool,
) -> Option<HistoryDifference> {
    let get_growths = |side: &'_ [Checkpoint]| -> Option<Vec<usize>> {
        side.iter().map(|run| Some(run.history.as_ref()?.row_count)).collect()
    };
    let is_stable = |side| {
        get_growths(side).is_some_and(|counts| counts.iter().all(|count| *count == counts[0]))
    };
    if !aligned.sides.into_iter().all(is_stable) {
        return None;
    }
    let (a, b) = (aligned.sides[0][0].history.as_ref()?, aligned.sides[1][0].history.as_ref()?);
    if a.row_count != b.row_count {
        return Some(describe_row_counts(aligned.labels, [a, b]));
    }
    let ((a, a_clocks), (b, b_clocks)) = a.new_rows.as_ref().zip(b.new_rows.as_ref())?;
    if !compares_rows || a.size() != b.size() {
        return None;
    }
    // A region names cells of the screen, and a regular expression also what scrolled away.
    let masks = aligned.sides.iter().flat_map(|side| &side[0].masks);
    let masks: Vec<Mask> = masks.filter(|mask| matches!(mask, Mask::Regex(_))).cloned().collect();
    let mut ignored = Mask::cells(&masks, &[a, b]);
    ignored.add(a_clocks);
    ignored.add(b_clocks);
    for (side, shown) in aligned.sides.into_iter().zip([a, b]) {
        let controls = side[1..].iter().filter_map(|run| run.history.as_ref()?.new_rows.as_ref());
        for (control, _) in controls.filter(|(control, _)| control.size() == shown.size()) {
            ignored.add(&Change::of(&shown.diff(control), shown, control).cells);
        }
    }
    ignored.add(&shifted(a, b, &ignored));
    let difference = Difference::between(aligned.labels, a, b, &ignored)?;
    let rows = text::count(a.size().rows, "row");
    let summary = format!("in the {rows} that entered history, {}", difference.summary());
    Some(HistoryDifference { summary, detail: difference.to_string() })
}

fn describe_row_counts(labels: [&str; 2], growths: [&HistoryGrowth; 2]) -> HistoryDifference {
    const MAX_QUOTED_ROWS: usize = 4;
    let [a, b] = growths.map(HistoryGrowth::list_texts);
    let common_count = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let mut detail = String::new();
    for (label, texts) in
        labels.into_iter().zip([a, b]).filter(|(_, texts)| texts.len() > common_count)
    {
        detail += &format!("new history rows of {label}, from the first that differs:\n");
        detail.extend(
            texts[common_count..].iter().take(MAX_QUOTED_ROWS).map(|text| format!("  |{text}\n")),
        );
    }
    let [a, b] = growths.map(|growth| growth.row_count);
    let summary =
        format!("the screens are the same, but history has {} and {b}", text::count(a, "row"));
    HistoryDifference { summary, detail }
}
