//! A box's right edge is displaced, or an erase removed the last column.

mod boxes;

use std::collections::BTreeMap;

use self::boxes::{DisplacedEdge, WidthError, find_displaced_edge};
use super::Check;
use crate::recording::{Event, Note};
use crate::screen::Screen;
use crate::terminal::{Emulator, Operation, OperationKind};
use crate::timeline::{self, Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Location, Pos, Region, Repeated, Rule, Verdict, text};

/// On a narrower terminal, lines fill the row by chance.
const MIN_COLS: u16 = 20;

#[derive(Default)]
pub struct BrokenBorder {
    /// The last frame that changed a cell, until its screen is evaluated.
    pending_frame: Option<Location>,
    /// The rows whose last column was printed, erased at once, and not touched since.
    erased_rows: BTreeMap<u16, Location>,
    displaced_edges: Repeated,
    erased_edges: Repeated,
}

/// Whether `erase` removes just the character with which `print` filled the row. The cursor stays
/// on that character until the next one wraps, so EL 0 and ED 0 start there.
fn is_erase_at_pending_wrap(print: &Operation, erase: &Operation, cols: u16) -> bool {
    print.kind == OperationKind::Text { ends_with_space: false }
        && erase.kind == OperationKind::Erase
        && (print.row, print.cols.end, erase.cols.start) == (erase.row, cols, cols - 1)
}

fn build_displacement_finding(edge: &DisplacedEdge, screen: &Screen) -> Finding {
    let DisplacedEdge { bounds, actual, cause } = *edge;
    let cause = match cause {
        WidthError::WideCharacters => "the row has wide characters",
        WidthError::CodePointsOrBytes => "the row's length in code points or bytes explains it",
        WidthError::EscapeSequences => "the row has styles, whose escape sequences take no columns",
    };
    let message = format!(
        "the right edge of the box at {bounds} is in column {} on row {}, not in column {}; {cause}, \
         so pad and cut text by its width in columns, as wcwidth gives it",
        actual.col + 1,
        actual.row + 1,
        bounds.last.col + 1,
    );
    let rows =
        bounds.first.row.max(actual.row.saturating_sub(1))..=bounds.last.row.min(actual.row + 1);
    let cols = bounds.first.col..actual.col.max(bounds.last.col) + 1;
    let lines: Vec<_> =
        rows.map(|row| screen.crop(Region::span(row, cols.clone())).row_text(0)).collect();
    let region = Region::from(actual).join(Pos { col: bounds.last.col, ..actual }.into());
    let finding = Finding::new(Rule::BrokenBorder, message).detail(lines.join("\n"));
    finding.region(region).blame(Layer::View)
}

impl BrokenBorder {
    fn evaluate_screen(&mut self, screen: &Screen) {
        if let Some(location) = self.pending_frame.take()
            && let Some(edge) = find_displaced_edge(screen)
        {
            self.displaced_edges.hit(|| {
                let finding = build_displacement_finding(&edge, screen);
                Finding { at: Location { region: finding.at.region, ..location }, ..finding }
            });
        }
        let rows = std::mem::take(&mut self.erased_rows);
        if let Some(((&first, location), (&last, _))) =
            rows.first_key_value().zip(rows.last_key_value())
        {
            self.erased_edges.hit(|| {
                let message = format!(
                    "the character in the last column is missing from {}: `CSI K` or `CSI J` \
                     followed text that filled the row, while the cursor was still on that \
                     character; erase before the text, or omit the erase after a full row",
                    text::count(rows.len(), "row"),
                );
                let col = screen.size().cols - 1;
                let region = Region { first: Pos::new(col, first), last: Pos::new(col, last) };
                let finding = Finding::new(Rule::BrokenBorder, message).at(location.clone());
                finding.region(region).blame(Layer::Renderer)
            });
        }
    }
}

impl Observer for BrokenBorder {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Resize(_) => (self.pending_frame, self.erased_rows) = Default::default(),
            // A `wait` step can end in mid-frame.
            Event::Input(_) | Event::Note(Note::StepEnd(_) | Note::Stop)
                if terminal.pending().is_empty() && now.ending.is_none() =>
            {
                self.evaluate_screen(terminal.screen())
            }
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let ((damage, changed), cols) = (terminal.committed(), terminal.size().cols);
        if !changed.is_empty() {
            self.pending_frame = Some(now.location());
        }
        if damage.moved || damage.replaced {
            self.erased_rows.clear();
        }
        let operations = damage.operations.as_slice();
        for (index, operation) in operations.iter().enumerate() {
            if operation.cols.end < cols || cols < MIN_COLS {
                continue;
            }
            let previous = operations[..index].last();
            if previous.is_some_and(|print| is_erase_at_pending_wrap(print, operation, cols)) {
                self.erased_rows.insert(operation.row, now.location());
            } else if operation.is_text() || operation.cols.len() > 1 {
                self.erased_rows.remove(&operation.row);
            }
        }
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.evaluate_screen(&timeline::screen(now, terminal));
    }
}

impl Check for BrokenBorder {
    fn report(&self, verdict: &mut Verdict) {
        self.displaced_edges.report(verdict);
        self.erased_edges.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    /// The region of the finding on a screen with `lines`.
    fn find_fault(lines: &[&str]) -> Option<String> {
        let mut findings = Script::new().out(&lines.join("\r\n")).verdict().findings.into_iter();
        let finding = findings.find(|finding| finding.rule == Rule::BrokenBorder)?;
        Some(finding.at.region?.to_string())
    }

    fn find_fault_in_box(rows: &[&str]) -> Option<String> {
        find_fault(&[&["╭─ title ──────╮"], rows, &["╰──────────────╯"]].concat())
    }

    #[test]
    fn an_edge_that_a_wrong_width_displaced_is_reported() {
        for (rows, expected) in [
            (&["│日本語           │"][..], "16,2-19,2"),
            (&["│日本            │", "│中文            │"], "16,2-18,2"),
            (&["│cafe\u{301}         │"], "15,2-16,2"),
            (&["│Ångström    │"], "14,2-16,2"),
            (&["│\x1b[31mred\x1b[0m  │"], "7,2-16,2"),
        ] {
            assert_eq!(find_fault_in_box(rows).as_deref(), Some(expected), "{rows:?}");
        }
        assert_eq!(find_fault(&["+----+", "|日本  |", "+----+"]).as_deref(), Some("6,2-8,2"));
        assert_eq!(find_fault(&["┌日本──┐", "│    │", "└────┘"]).as_deref(), Some("6,1-8,1"));
    }

    #[test]
    fn aligned_covered_and_unexplained_edges_pass() {
        for rows in [
            &["│日本語        │"][..],
            &["│日本語       │█"],
            &["│日本語         "],
            &["│plain text     │"],
            &["│日本語      ┌────┐", "│日本語      │ ok │", "│日本語      └────┘"],
        ] {
            assert_eq!(find_fault_in_box(rows), None, "{rows:?}");
        }
    }

    #[test]
    fn an_erase_during_a_pending_wrap_removes_the_last_column() {
        let full = "─".repeat(80);
        assert_eq!(
            find_fault(&[&format!("{full}\x1b[K"), &format!("{full}\x1b[K\x1b[J")]).as_deref(),
            Some("80,1-80,2")
        );
        for healthy in [
            format!("\x1b[K{full}"),
            format!("{:80}\x1b[K", "padded"),
            format!("{full}\x1b[K\x1b[80G│"),
            format!("{full}\x1b[K\rshort\x1b[K"),
            format!("{full}\r\n\x1b[J"),
        ] {
            assert_eq!(find_fault(&[&healthy]), None, "{healthy:?}");
        }
    }
}
