//! The app restored the terminal and then did not exit.

use super::Check;
use crate::recording::{Event, Note, Verb};
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Rule, Verdict};

#[derive(Default)]
pub struct HangOnExit {
    finding: Option<Finding>,
    is_in_exit_step: bool,
    /// An `exit` step was waiting, so the app was not meant to go on.
    is_final: bool,
    /// An input or a signal has followed the hang, and may cause output of its own.
    is_interrupted: bool,
}

impl Observer for HangOnExit {
    fn event(&mut self, event: &Event, now: &PlaybackState, _: &Emulator) {
        match event {
            Event::Step(action) => self.is_in_exit_step = action.is(Verb::Exit),
            Event::Input(_) | Event::Note(Note::Signal { .. }) => {
                self.is_interrupted = self.finding.is_some();
            }
            Event::Note(Note::Lingered { reason: None }) => {
                let message = "the app restored the terminal and stopped writing, but did not exit within \
                               2 s, so the shell's prompt does not return; stop the timer, thread or \
                               open handle that keeps it alive";
                self.is_final |= self.is_in_exit_step;
                self.finding.get_or_insert_with(|| {
                    Finding::new(Rule::HangOnExit, message).at(now.location()).blame(Layer::App)
                });
            }
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let has_reacquired = terminal.modes().has(Mode::AlternateScreen)
            || now.tty.is_some_and(|tty| !tty.canonical);
        // An app that draws again was working, and not exiting.
        let has_resumed =
            terminal.committed().0.written > 0 && (has_reacquired || !self.is_interrupted);
        if has_resumed && !self.is_final {
            (self.finding, self.is_interrupted) = (None, false);
        }
    }
}

impl Check for HangOnExit {
    fn report(&self, verdict: &mut Verdict) {
        verdict.findings.extend(self.finding.clone());
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::{KeepAliveReason, Note};
    use crate::testing::Script;

    const HANG: Note = Note::Lingered { reason: None };

    #[test]
    fn handing_the_terminal_to_a_child_is_no_hang() {
        assert_eq!(Script::new().note(HANG).note(HANG).rules(), [Rule::HangOnExit]);
        assert_eq!(
            Script::new().note(Note::Lingered { reason: Some(KeepAliveReason::Child) }).rules(),
            []
        );
    }

    #[test]
    fn an_app_that_resumes_by_itself_was_not_hung() {
        let hang = || Script::new().key("q").note(HANG);
        assert_eq!(hang().out("saved").exit(0).rules(), []);
        assert_eq!(hang().key("\r").out("\x1b[?1049hmenu").note(Note::Stop).rules(), []);
        assert_eq!(hang().key("\x03").out("^C").exit(130).rules(), [Rule::HangOnExit]);
        assert_eq!(hang().exit(0).rules(), [Rule::HangOnExit]);
        assert_eq!(hang().step("exit").note(HANG).out("saved").rules(), [Rule::HangOnExit]);
    }
}
