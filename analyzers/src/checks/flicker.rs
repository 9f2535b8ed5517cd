//! Cells were blanked and drawn again as they were, where a terminal may show the gap.

use super::Check;
use crate::recording::{Event, Micros};
use crate::screen::{CellSet, Screen};
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Pos, Repeated, Rule, Verdict};

/// A redraw counts at this many cells, and at this share of the text of the live area. Editors and
/// pagers redraw a status line or two without anyone minding.
const MIN_CELLS: usize = 12;
const MIN_SHARE: usize = 5;
/// One or two full redraws have their reasons; more is how the app draws.
const MIN_REDRAWS: u64 = 3;
/// Text that stays away for longer is blinking on purpose.
const MAX_GAP: Micros = 100_000;

struct Blanking {
    before: Screen,
    cells: CellSet,
    time: Micros,
}

#[derive(Default)]
pub struct Flicker {
    blanking: Option<Blanking>,
    /// An app may redraw several times for one key, and that is one occasion.
    counted_since_input: Option<Micros>,
    redraws: Repeated,
}

/// The `blanked` cells whose rows are as they were `before`, if they are enough to count.
pub(super) fn find_flickering_cells(
    before: &Screen,
    blanked: &CellSet,
    terminal: &Emulator,
) -> Option<CellSet> {
    let screen = terminal.screen();
    let rows = (0..screen.size().rows).filter(|&row| blanked.touches_row(row));
    let mut same = CellSet::new(screen.size());
    for row in rows.clone().filter(|&row| screen.same_row(before, row)) {
        let cells = blanked.spans_in(row).flatten().map(|col| Pos { col, row });
        same.extend(cells.filter(|&pos| !screen.cell(pos).glyph.is_blank()));
    }
    if same.len() < MIN_CELLS {
        return None;
    }
    let count_text = |row| screen.row(row).iter().filter(|cell| !cell.glyph.is_blank()).count();
    let mut redrawn_rows = rows.filter(|&row| count_text(row) > 0);
    // An inline app redraws its live area, and the rows above are history. One row is a status line.
    let text_count = match (redrawn_rows.next(), redrawn_rows.next()) {
        (Some(top), Some(_)) if !terminal.modes().has(Mode::AlternateScreen) => {
            (top..screen.size().rows).map(count_text).sum()
        }
        _ => screen.count_text_cells(),
    };
    (same.len() * MIN_SHARE >= text_count).then_some(same)
}

impl Observer for Flicker {
    fn event(&mut self, event: &Event, _: &PlaybackState, _: &Emulator) {
        if matches!(event, Event::Input(_) | Event::Resize(_)) {
            (self.blanking, self.counted_since_input) = (None, None);
        }
    }

    fn frame_ending(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.blanking.take_if(|blanking| now.fresh || now.last_output > blanking.time + MAX_GAP);
        let blanked = &terminal.pending().blanked;
        match &mut self.blanking {
            Some(blanking) => blanking.cells.add(blanked),
            None if !now.fresh && blanked.len() >= MIN_CELLS => {
                let before = terminal.screen();
                // Most erases clear what is blank already, and keeping a screen costs a copy.
                if blanked
                    .iter()
                    .filter(|&pos| !before.cell(pos).glyph.is_blank())
                    .nth(MIN_CELLS - 1)
                    .is_some()
                {
                    self.blanking = Some(Blanking {
                        before: before.clone(),
                        cells: blanked.clone(),
                        time: now.last_output,
                    });
                }
            }
            None => {}
        }
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let Some(Blanking { before, cells, .. }) = &self.blanking else { return };
        let Some(same) = find_flickering_cells(before, cells, terminal) else {
            // Only a frame that ends on the gap can be completed by the next.
            if terminal.committed().0.written as usize * 2 > before.count_text_cells() {
                self.blanking = None;
            }
            return;
        };
        let count = same.len();
        self.blanking = None;
        if self.counted_since_input.is_none_or(|last| frame.time > last + MAX_GAP) {
            self.counted_since_input = Some(frame.time);
            let message = format!(
                "{count} cells were erased and redrawn unchanged, outside a synchronized update; \
                 overwrite them in place, or bracket each frame with mode 2026"
            );
            self.redraws.hit(|| {
                Finding::new(Rule::Flicker, message)
                    .at(now.location())
                    .region(same.bounds())
                    .blame(Layer::Renderer)
            });
        }
    }
}

impl Check for Flicker {
    fn report(&self, verdict: &mut Verdict) {
        if self.redraws.count() >= MIN_REDRAWS {
            self.redraws.report(verdict);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    const TEXT: &str = "\x1b[Ha steady line of text";

    fn three_times(key: &str, bursts: &[&str]) -> Vec<Rule> {
        let redraw = |script: Script, _| {
            bursts.iter().fold(script.key(key), |script, burst| script.out(burst))
        };
        (0..3).fold(Script::new().out(TEXT), redraw).rules()
    }

    #[test]
    fn clearing_and_redrawing_flickers_in_one_write_or_two() {
        assert_eq!(three_times("j", &[&format!("\x1b[2J{TEXT}")]), [Rule::Flicker]);
        assert_eq!(three_times("j", &["\x1b[2J", TEXT]), [Rule::Flicker]);
        assert_eq!(three_times("j", &[&format!("\r{:30}{TEXT}", "")]), [Rule::Flicker]);
    }

    #[test]
    fn history_above_an_inline_app_does_not_dilute_its_share() {
        let is_reported = |setup: &str, redraw: &str| {
            let history = "a long line of earlier output, which never changes\r\n".repeat(18);
            let start = Script::new()
                .out(&format!("{setup}{history}thinking about it\r\n> a prompt for input"));
            (0..3).fold(start, |script, _| script.key("j").out(redraw)).verdict().has(Rule::Flicker)
        };
        let live_area = "\r\x1b[A\x1b[Jthinking about it\r\n> a prompt for input";
        assert!(is_reported("", live_area));
        assert!(!is_reported("\x1b[?1049h", live_area));
        assert!(!is_reported("", "\r\x1b[K> a prompt for input"));
    }

    #[test]
    fn overwriting_brackets_and_ctrl_l_do_not() {
        assert_eq!(three_times("j", &[&format!("{TEXT}\x1b[J")]), []);
        assert_eq!(three_times("j", &[&format!("\x1b[?2026h\x1b[2J{TEXT}\x1b[?2026l")]), []);
        assert_eq!(three_times("\x0c", &[&format!("\x1b[2J{TEXT}")]), []);
    }
}
