//! The app queried the terminal with echo on, and the answer is on the screen.

use super::Check;
use crate::recording::{Event, Note};
use crate::screen::{Pattern, Screen};
use crate::terminal::Emulator;
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Location, Region, Repeated, Rule, Verdict};

const MAX_PENDING_ECHOES: usize = 16;

#[derive(Default)]
pub struct AnswerEchoed {
    /// Answers as the kernel echoes them, and when each was sent.
    pending_echoes: Vec<(String, Location)>,
    seen: Repeated,
}

impl AnswerEchoed {
    fn expect(&mut self, answers: &str, at: Location) {
        // A string's terminator is too short to tell from other text.
        for answer in answers.split(['\x1b', '\x07']).filter(|answer| answer.len() > 1) {
            let echo = format!("^[{answer}");
            let is_new = self.pending_echoes.iter().all(|(other, _)| *other != echo);
            if is_new && self.pending_echoes.len() < MAX_PENDING_ECHOES {
                self.pending_echoes.push((echo, at.clone()));
            }
        }
    }

    fn evaluate_screen(&mut self, screen: &Screen) {
        self.pending_echoes.retain(|(echo, at)| {
            let found = screen.find(&Pattern::Text(echo.clone()), Region::whole(screen.size()));
            let Some(spans) = found.into_iter().next() else { return true };
            self.seen.hit(|| {
                let message = format!(
                    "the app queried the terminal with echo on, and the response `{echo}` is on the screen"
                );
                let region = spans.into_iter().reduce(Region::join);
                Finding::new(Rule::AnswerEchoed, message).at(at.clone()).region(region).blame(Layer::App)
            });
            false
        });
    }
}

impl Observer for AnswerEchoed {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Note(Note::Answer { data, echo: true }) => {
                self.expect(data, Location { frame: None, ..now.location() });
            }
            // An echo that the app draws over before then does no harm.
            Event::Input(_) | Event::Note(Note::StepEnd(_)) => {
                self.evaluate_screen(terminal.screen())
            }
            _ => {}
        }
    }

    fn end(&mut self, _: &PlaybackState, terminal: &Emulator) {
        self.evaluate_screen(terminal.screen());
    }
}

impl Check for AnswerEchoed {
    fn report(&self, verdict: &mut Verdict) {
        self.seen.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Script;

    fn answered(echo: bool) -> Script {
        let data = "\x1b]11;rgb:0/0/0\x1b\\\x1b[?0u".into();
        Script::new().key("j").note(Note::Answer { data, echo })
    }

    #[test]
    fn an_echo_that_stays_on_the_screen_is_found() {
        let finding = answered(true).out("ab^[[?0u").verdict().findings.remove(0);
        assert_eq!((finding.rule, finding.at.step), (Rule::AnswerEchoed, Some(1)));
        assert_eq!(finding.at.region.unwrap().to_string(), "3,1-8,1");
        assert_eq!(answered(true).out("^[]11;rgb:0/0/0^[\\").rules(), [Rule::AnswerEchoed]);
    }

    #[test]
    fn an_echo_that_is_drawn_over_and_an_answer_shown_on_purpose_pass() {
        assert_eq!(answered(true).out("^[[?0u").out("\x1b[2Jhi").key("k").rules(), []);
        assert_eq!(answered(false).out("^[[?0u").rules(), []);
    }
}
