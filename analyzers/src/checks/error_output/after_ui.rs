//! A traceback between the release of the terminal and the app's end.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::checks::Check;
use crate::checks::crash_text::{OutputTail, find_crash};
use crate::recording::{Event, Note};
use crate::screen::Screen;
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Rule, Verdict};

#[derive(Default)]
enum State {
    #[default]
    NeverAcquired,
    Active,
    /// With the last screen of the UI.
    Released(Screen),
    /// The app has taken input since the release, as a shell does, so its output is no UI's.
    LineMode,
}

#[derive(Default)]
pub struct ErrorAfterUi {
    state: State,
    output: OutputTail,
    last_read_offset: u64,
    /// Of the read in which the last frame of the UI ended.
    last_frame_offset: u64,
    finding: Option<Finding>,
    /// Until then the traceback may be that of a command that the app runs.
    has_ended: bool,
}

/// A line editor is no UI: a REPL prints tracebacks on purpose.
fn is_ui_active(now: &PlaybackState, terminal: &Emulator) -> bool {
    let is_raw = now.tty.is_some_and(|tty| !tty.canonical);
    terminal.modes().has(Mode::AlternateScreen)
        || (is_raw && !terminal.modes().has(Mode::CursorVisible))
}

fn remove_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

impl ErrorAfterUi {
    fn evaluate_output(&mut self, now: &PlaybackState) {
        static SCREEN_EXIT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\x1b\[\?(?:1049|1047|47)l").expect("the pattern is fixed")
        });
        let State::Released(last_screen) = &self.state else { return };
        let output = self.output.get_since(self.last_frame_offset);
        let output = &output[SCREEN_EXIT.find(output).map_or(0, |found| found.end())..];
        // Each pattern has a line end, and most apps print none. That spares compiling the patterns.
        let Some(crash) = output.contains(&b'\n').then(|| find_crash(output)).flatten() else {
            return;
        };
        let first_line = remove_whitespace(crash.quote.lines().next().unwrap_or(""));
        if self.finding.is_none() && !remove_whitespace(&last_screen.text()).contains(&first_line) {
            let message = format!(
                "{} was written after the UI closed, and stays above the user's prompt; fix the \
                 error, or catch it and print one line",
                crash.kind
            );
            let finding = Finding::new(Rule::ErrorOutput, message).at(now.location());
            self.finding = Some(finding.blame(Layer::App).detail(crash.quote));
        }
    }
}

impl Observer for ErrorAfterUi {
    fn event(&mut self, event: &Event, now: &PlaybackState, _: &Emulator) {
        match event {
            Event::Output(bytes) => {
                self.last_read_offset = self.output.get_end_offset();
                self.output.push(bytes);
            }
            Event::Input(_) if matches!(self.state, State::Released(_)) => {
                self.evaluate_output(now);
                self.state = State::LineMode;
            }
            Event::Note(Note::Exit(_) | Note::Lingered { reason: None }) => {
                self.evaluate_output(now);
                self.has_ended = true;
            }
            _ => {}
        }
    }

    fn frame_ending(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let was_active = match self.state {
            State::Active => true,
            // The whole UI was in one burst of output.
            State::NeverAcquired => terminal.has_left_full_screen(),
            _ => false,
        };
        if was_active && !is_ui_active(now, terminal) {
            self.state = State::Released(terminal.screen().clone());
        }
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        if is_ui_active(now, terminal) {
            (self.state, self.last_frame_offset) = (State::Active, self.last_read_offset);
            (self.finding, self.has_ended) = (None, false);
        }
    }

    fn end(&mut self, now: &PlaybackState, _: &Emulator) {
        // A version 2 cast has no exit event.
        if now.ending.is_none() && now.tty.is_none() {
            self.evaluate_output(now);
            self.has_ended = true;
        }
    }
}

impl Check for ErrorAfterUi {
    fn report(&self, verdict: &mut Verdict) {
        verdict.findings.extend(self.finding.clone().filter(|_| self.has_ended));
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    const TRACEBACK: &str = "Traceback (most recent call last):\r\nKeyError: 3\r\n";

    fn close_ui(content: &str) -> Script {
        Script::new().out(&format!("\x1b[?1049h{content}")).key("q").out("\x1b[?1049l")
    }

    #[test]
    fn a_traceback_is_found_whatever_the_exit_code() {
        let finding = close_ui("menu").out(TRACEBACK).exit(0).verdict().findings.remove(0);
        assert_eq!(finding.rule, Rule::ErrorOutput);
        assert_eq!(finding.detail.unwrap(), "Traceback (most recent call last):\nKeyError: 3");
        let expected_failure = close_ui("menu").out(TRACEBACK).exit(1).step("exit 1");
        assert_eq!(expected_failure.rules(), [Rule::ErrorOutput]);
        let one_burst = Script::new().out(&format!("\x1b[?1049hmenu\x1b[?1049l{TRACEBACK}"));
        assert_eq!(one_burst.exit(0).rules(), [Rule::ErrorOutput]);
    }

    #[test]
    fn a_traceback_that_the_ui_showed_or_a_command_printed_passes() {
        assert_eq!(close_ui(TRACEBACK).out(TRACEBACK).exit(0).rules(), []);
        assert_eq!(Script::new().out(TRACEBACK).exit(0).rules(), []);
        assert_eq!(close_ui("menu").out("$ ").key("\r").out(TRACEBACK).exit(0).rules(), []);
        let returned = close_ui("menu").out(TRACEBACK).key("\r").out("\x1b[?1049hmenu");
        assert_eq!(returned.key("q").out("\x1b[?1049l").exit(0).rules(), []);
    }
}
