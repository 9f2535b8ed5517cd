//! A frame is taller than the alternate screen, so its first rows scroll off as it is drawn.

use super::Check;
use crate::recording::{Event, Note};
use crate::terminal::{Emulator, Mode, Notice};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Location, Region, Repeated, Rule, Verdict};

#[derive(Default)]
pub struct ScreenOverflow {
    is_overflowing: bool,
    /// The last frame with text, if it overflowed. An earlier one may have been built for the size
    /// before a resize.
    overflowed_frame: Option<Location>,
    findings: Repeated,
}

impl ScreenOverflow {
    fn evaluate_frame(&mut self, terminal: &Emulator) {
        let Some(location) = self.overflowed_frame.take() else { return };
        self.findings.hit(|| {
            let message = format!(
                "a frame is taller than the {} screen, so its top row scrolled off as it was drawn; \
                 cut each line to the width and the frame to the height, and end it without a newline",
                terminal.size()
            );
            let finding = Finding::new(Rule::ScreenOverflow, message).at(location);
            finding.region(Region::span(0, 0..terminal.size().cols)).blame(Layer::View)
        });
    }
}

impl Observer for ScreenOverflow {
    fn event(&mut self, event: &Event, _: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Input(_) | Event::Note(Note::StepEnd(_)) => self.evaluate_frame(terminal),
            Event::Resize(_) => self.overflowed_frame = None,
            _ => {}
        }
    }

    fn notice(&mut self, notice: &Notice, _: &PlaybackState, _: &Emulator) {
        self.is_overflowing |= matches!(notice, Notice::TopRowScrolledOff);
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (damage, modes) = (terminal.committed().0, terminal.modes());
        // Pagers, editors and multiplexers scroll text on purpose, with a visible cursor. curses may
        // scroll the whole screen, and then draw its top row again.
        let has_overflowed = std::mem::take(&mut self.is_overflowing)
            && modes.has(Mode::AlternateScreen)
            && !modes.has(Mode::CursorVisible)
            && !damage.operations.has_text_in_row(0);
        if damage.written > 0 {
            self.overflowed_frame = has_overflowed.then(|| now.location());
        }
    }

    fn end(&mut self, _: &PlaybackState, terminal: &Emulator) {
        self.evaluate_frame(terminal);
    }
}

impl Check for ScreenOverflow {
    fn report(&self, verdict: &mut Verdict) {
        self.findings.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    const HIDDEN_CURSOR: &str = "\x1b[?1049h\x1b[?25l";

    fn is_found(setup: &str, frames: &[&str]) -> bool {
        let script = Script::new().out(setup);
        let script = frames.iter().fold(script, |script, frame| script.key("j").out(frame));
        script.verdict().has(Rule::ScreenOverflow)
    }

    fn create_frame(row_count: usize, end: &str) -> String {
        format!("\x1b[Htitle{}{end}", "\r\nrow".repeat(row_count - 1))
    }

    #[test]
    fn a_trailing_newline_or_a_wrapped_line_overflows() {
        for end in ["\r\n".to_owned(), "x".repeat(80)] {
            let frame = create_frame(24, &end);
            assert!(is_found(HIDDEN_CURSOR, &[&frame]), "{end:?}");
        }
    }

    #[test]
    fn deliberate_scrolling_and_a_corrected_frame_pass() {
        let (fitting, tall) = (create_frame(24, ""), create_frame(30, ""));
        assert!(!is_found(HIDDEN_CURSOR, &[&fitting, "\r\nnext", "\r\nnext"]));
        let corrected = Script::new().out(HIDDEN_CURSOR).out(&tall).out(&fitting);
        assert!(!corrected.verdict().has(Rule::ScreenOverflow));
        assert!(!is_found("\x1b[?1049h", &[&tall, &tall]));
        assert!(!is_found("\x1b[?25l", &[&tall, &tall]));
        let repainted = create_frame(25, "\x1b[Htitle");
        assert!(!is_found(HIDDEN_CURSOR, &[&repainted, &repainted]));
    }
}
