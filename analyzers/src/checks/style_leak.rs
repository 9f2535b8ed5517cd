//! A style that one frame left set restyles unchanged text in the next.
//!
//! A renderer that tracks the pen also inherits styles, but only the value that it intends. A leak
//! shows as text that never sets a component, and so takes a different value from frame to frame.

use super::Check;
use crate::recording::{Event, Micros};
use crate::screen::{CellSet, Difference, Screen, Style};
use crate::terminal::{Damage, Emulator, StyleComponents};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Pos, Repeated, Rule, Verdict, text};

/// A word or two. Fewer cells may be a cursor or a spinner.
const MIN_CELLS: usize = 8;
/// Output that follows sooner without input is the rest of one frame.
const MIN_FRAME_GAP: Micros = 10_000;

#[derive(Default)]
pub struct StyleLeak {
    /// The pen at the end of the previous frame.
    pen: Style,
    /// For each cell in reading order, the components that its last print inherited.
    inherited: Vec<StyleComponents>,
    /// When the previous frame ended, unless input has followed.
    previous_frame_end: Option<Micros>,
    frame_start: Option<Micros>,
    /// The previous screen, and the cells in which the pending frame may have a leak.
    candidates: Option<(Screen, Vec<(Pos, StyleComponents)>)>,
    leaks: Repeated,
}

/// The components in which `a` and `b` differ.
fn diff_styles(a: &Style, b: &Style) -> StyleComponents {
    let mut components = StyleComponents::from(a.attrs ^ b.attrs);
    components.set(StyleComponents::FOREGROUND, a.fg != b.fg);
    components.set(StyleComponents::BACKGROUND, a.bg != b.bg);
    components.set(StyleComponents::UNDERLINE, a.underline != b.underline);
    components
}

/// Whether text that had the style of `new` now has that of `old`: a highlight moved, on purpose.
fn has_opposite_change(before: &Screen, terminal: &Emulator, old: &Style, new: &Style) -> bool {
    terminal.committed().1.iter().any(|pos| {
        let (was, is) = (before.cell(pos), terminal.screen().cell(pos));
        was.glyph == is.glyph && !is.glyph.is_blank() && (&was.style, &is.style) == (new, old)
    })
}

impl StyleLeak {
    fn list_candidates(&self, before: &Screen, damage: &Damage) -> Vec<(Pos, StyleComponents)> {
        let left_set = diff_styles(&self.pen, &Style::default());
        let mut candidates = Vec::new();
        // The inherited components only shrink during a frame.
        let operations = damage.operations.as_slice().iter();
        for operation in operations
            .take_while(|operation| operation.inherited.intersects(left_set))
            .filter(|operation| operation.is_text())
        {
            let row_start = usize::from(operation.row) * usize::from(before.size().cols);
            for pos in operation.cols.clone().map(|col| Pos::new(col, operation.row)) {
                let cell = before.cell(pos);
                let components = left_set
                    & operation.inherited
                    & self.inherited[row_start + usize::from(pos.col)]
                    & diff_styles(&cell.style, &self.pen);
                if !components.is_empty() && !cell.glyph.is_blank() {
                    candidates.push((pos, components));
                }
            }
        }
        candidates
    }

    fn record_inheritance(&mut self, terminal: &Emulator) {
        let (size, (damage, _)) = (terminal.size(), terminal.committed());
        if damage.moved || damage.replaced || self.inherited.len() != size.area() {
            self.inherited.clear();
            self.inherited.resize(size.area(), StyleComponents::empty());
            // Positions are lost. If a style is left set, assume that plain text never set its own.
            if self.pen != Style::default() {
                for (inherited, (_, cell)) in
                    self.inherited.iter_mut().zip(terminal.screen().cells())
                {
                    if cell.style == Style::default() {
                        *inherited = StyleComponents::all();
                    }
                }
            }
        }
        for operation in damage.operations.as_slice() {
            let row = &mut self.inherited[usize::from(operation.row) * usize::from(size.cols)..];
            row[operation.cols.start.into()..operation.cols.end.into()].fill(operation.inherited);
        }
    }

    fn evaluate_frame(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let Some((before, candidates)) = self.candidates.take() else { return };
        let screen = terminal.screen();
        let mut cells = CellSet::new(screen.size());
        for (pos, components) in candidates {
            let cell = screen.cell(pos);
            if cell.glyph == before.cell(pos).glyph
                && !diff_styles(&cell.style, &self.pen).contains(components)
            {
                cells.insert(pos);
            }
        }
        let Some(first) = cells.iter().next().filter(|_| cells.len() >= MIN_CELLS) else { return };
        let (old, new) = (&before.cell(first).style, &screen.cell(first).style);
        if has_opposite_change(&before, terminal, old, new) {
            return;
        }
        self.leaks.hit(|| {
            let message = format!(
                "{} of unchanged text ({}) turned from `{old}` to `{new}`, which the previous \
                 frame left set; end each styled span and each frame with `CSI 0 m`, also where \
                 a line is cut",
                text::count(cells.len(), "cell"),
                screen.quote_text(&cells),
            );
            let difference = Difference::of(["before", "after"], &before, screen, cells);
            let finding = Finding::new(Rule::StyleLeak, message).at(now.location());
            finding.showing(difference).blame(Layer::Renderer)
        });
    }
}

impl Observer for StyleLeak {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Input(_) => self.previous_frame_end = None,
            Event::Output(_) if terminal.pending().is_empty() => self.frame_start = Some(now.time),
            _ => {}
        }
    }

    fn frame_ending(&mut self, _: &PlaybackState, terminal: &Emulator) {
        let (before, damage) = (terminal.screen(), terminal.pending());
        let is_continuation = (self.previous_frame_end.zip(self.frame_start))
            .is_some_and(|(end, start)| start < end + MIN_FRAME_GAP);
        if is_continuation
            || damage.moved
            || damage.replaced
            || self.inherited.len() != before.size().area()
        {
            return;
        }
        let candidates = self.list_candidates(before, damage);
        self.candidates = (candidates.len() >= MIN_CELLS).then(|| (before.clone(), candidates));
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        self.evaluate_frame(now, terminal);
        self.pen.clone_from(terminal.pen());
        self.record_inheritance(terminal);
        self.previous_frame_end = Some(frame.time);
    }
}

impl Check for StyleLeak {
    fn report(&self, verdict: &mut Verdict) {
        self.leaks.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    /// The region of the finding, if the app draws each of `frames` after a key.
    fn find_leak(frames: &[&str]) -> Option<String> {
        let script = frames.iter().fold(Script::new(), |script, frame| script.key("j").out(frame));
        let mut findings = script.verdict().findings.into_iter();
        let finding = findings.find(|finding| finding.rule == Rule::StyleLeak)?;
        Some(finding.at.region?.to_string())
    }

    #[test]
    fn a_color_or_an_attribute_leaks_into_the_next_frame() {
        for sgr in ["32", "48;2;1;2;3", "1", "4"] {
            let frame = format!("\x1b[Hunchanged title\r\n\x1b[{sgr}mnote");
            assert_eq!(find_leak(&[&frame, &frame]).as_deref(), Some("1,1-15,1"), "{sgr}");
            let closed = format!("{frame}\x1b[m");
            let opened = format!("\x1b[m{frame}");
            assert_eq!(find_leak(&[&closed, &closed]).or(find_leak(&[&opened, &opened])), None);
        }
    }

    #[test]
    fn a_component_leaks_through_text_that_sets_another() {
        let frame = "\x1b[H\x1b[1munchanged title\x1b[22m\r\n\x1b[32mnote";
        assert!(find_leak(&[frame, frame]).is_some());
    }

    #[test]
    fn an_inline_app_leaks_after_its_first_frame_scrolled() {
        let frame = "unchanged title\r\n\x1b[32mnote";
        let frames = [format!("\x1b[24H{frame}"), format!("\r\x1b[A{frame}")];
        assert_eq!(find_leak(&[&frames[0], &frames[1]]).as_deref(), Some("1,23-15,23"));
    }

    #[test]
    fn a_renderer_that_tracks_its_pen_passes() {
        let down = "\x1b[Hfirst entry\r\n\x1b[7msecond entry";
        let up = "\x1b[Hfirst entry\r\n\x1b[msecond entry";
        let start = "\x1b[7mfirst entry\r\n\x1b[msecond entry";
        assert_eq!(find_leak(&[start, down, up, down, up]), None);
        let selected =
            ["\x1b[mfirst entry\r\nsecond entry", "\x1b[H\x1b[7mfirst entry", "\r\nsecond entry"];
        assert_eq!(find_leak(&selected), None);
    }
}
