//! A full-screen app is blank after it resumes from a suspension. This is `partial-frame`.

use super::Check;
use crate::recording::{Event, Note};
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Location, Repeated, Rule, Verdict};

#[derive(Default)]
pub struct BlankResume {
    /// The alternate screen had text at the last input.
    had_text: bool,
    is_suspended: bool,
    /// The step that sent a signal to the suspended app.
    resume_step: Option<u32>,
    findings: Repeated,
}

impl BlankResume {
    /// Called as late as possible, so that an app that draws on its next tick passes.
    fn evaluate_screen(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let is_full_screen = terminal.modes().has(Mode::AlternateScreen);
        let has_text = is_full_screen && terminal.screen().count_text_cells() > 0;
        let step = self.resume_step.take();
        if step.is_some() && self.had_text && is_full_screen && !has_text {
            self.findings.hit(|| {
                let message = "the screen is blank after the app resumed, until a key redraws part of it; \
                               discard the renderer's previous frame on SIGCONT, and draw everything";
                let finding = Finding::new(Rule::PartialFrame, message);
                finding.at(Location { step, ..now.location() }).blame(Layer::Renderer)
            });
        }
        if !self.is_suspended {
            self.had_text = has_text;
        }
    }
}

impl Observer for BlankResume {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Input(_) | Event::Note(Note::Stop) => self.evaluate_screen(now, terminal),
            Event::Note(Note::Suspended) => self.is_suspended = true,
            Event::Note(Note::Signal { .. }) if std::mem::take(&mut self.is_suspended) => {
                self.resume_step = Some(now.step);
            }
            _ => {}
        }
    }
}

impl Check for BlankResume {
    fn report(&self, verdict: &mut Verdict) {
        self.findings.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::Note;
    use crate::testing::Script;

    #[test]
    fn an_app_must_draw_between_its_resumption_and_the_next_key() {
        let resume = |output: &str| {
            let script = Script::new().out("\x1b[?1049hmenu").key("\x1a").out("\x1b[?1049l");
            let script = script.note(Note::Suspended).step("signal CONT");
            script.note(Note::Signal { number: 18 }).out("\x1b[?1049h").out(output).key("j").rules()
        };
        assert_eq!(resume(""), [Rule::PartialFrame]);
        assert_eq!(resume("menu"), []);
    }
}
