//! The app ended in a way that no step asked for.

use super::Check;
use super::crash_text::{OutputTail, find_crash, find_final_lines};
use crate::recording::{Event, Micros, Note, Settled, Verb};
use crate::terminal::Emulator;
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Location, Rule, Verdict};

/// The usual keys for SIGINT and SIGQUIT, which an app in raw mode handles itself, and Ctrl-C in
/// the richer encodings.
const SIGNAL_KEYS: [(&[u8], i32); 4] =
    [(b"\x03", 2), (b"\x1c", 3), (b"\x1b[99;5u", 2), (b"\x1b[27;5;99~", 2)];
/// In a recording without pauses or steps, an app that is alive this long after a signal ignored it.
const SIGNAL_EXIT_TIMEOUT: Micros = 2_000_000;

#[derive(Default)]
pub struct AppCrashed {
    /// Statuses, as a shell reports them, that an `exit` step has asked for.
    expected: Vec<i32>,
    /// Statuses that the latest signals may cause, until the app has taken other input after them.
    signal_statuses: Vec<i32>,
    last_signal_time: Micros,
    has_settled_after_signal: bool,
    has_capture: bool,
    is_stopped: bool,
    /// The run had no step, and was stopped before the app had drawn.
    is_blank: bool,
    /// Where the app left an input unread, unless it has reacted since.
    unread_input: Option<Location>,
    /// `app-unresponsive` reports the unread input.
    is_unresponsive: bool,
    output: OutputTail,
    /// The end of `output` at the last input.
    last_input_offset: u64,
    ended: Option<(i32, Finding)>,
    /// The output of an app in a window, which is reported instead of a screen.
    window_output: Option<String>,
}

impl AppCrashed {
    /// A traceback since the last input; or the last screen, if it shows the app's final lines; or
    /// those lines.
    fn create_detail(&self, terminal: &Emulator) -> String {
        if let Some(crash) = find_crash(self.output.get_since(self.last_input_offset)) {
            return crash.quote;
        }
        let screen = terminal.last_screen().text();
        find_final_lines(self.output.get_since(0))
            .filter(|lines| !lines.lines().all(|line| screen.contains(line.trim())))
            .unwrap_or(screen)
    }

    fn expect(&mut self, status: i32) {
        if !self.expected.contains(&status) {
            self.expected.push(status);
        }
    }

    fn add_signal(&mut self, number: i32, now: &PlaybackState) {
        if !self.signal_statuses.contains(&(128 + number)) {
            self.signal_statuses.push(128 + number);
        }
        (self.last_signal_time, self.has_settled_after_signal) = (now.time, false);
    }

    fn add_input(&mut self, bytes: &[u8], now: &PlaybackState) {
        self.last_input_offset = self.output.get_end_offset();
        let has_survived = self.has_settled_after_signal
            || now.time >= self.last_signal_time + SIGNAL_EXIT_TIMEOUT;
        if has_survived && !is_key_release(bytes) {
            self.signal_statuses.clear();
        }
        let usual = SIGNAL_KEYS.iter().filter(|(key, _)| bytes.starts_with(key));
        usual.for_each(|&(_, number)| self.add_signal(number, now));
        let Some(tty) = now.tty else { return };
        for (character, number) in
            [(tty.signal_characters.interrupt, 2), (tty.signal_characters.quit, 3)]
        {
            // With ISIG on, the character raises its signal anywhere in a paste.
            let scanned = if tty.signals { bytes } else { &bytes[..bytes.len().min(1)] };
            if character.is_some_and(|character| scanned.contains(&character)) {
                self.add_signal(number, now);
            }
        }
    }
}

/// Whether `bytes` report a key release in the kitty keyboard protocol.
fn is_key_release(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1b[") && bytes.ends_with(b":3u")
}

impl Observer for AppCrashed {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Step(action) => match action.expected_status {
                // A bare cast has the step, but no note of what it sent.
                Some(status) if action.is(Verb::Signal) => self.add_signal(status - 128, now),
                status => status.into_iter().for_each(|status| self.expect(status)),
            },
            Event::Note(Note::Said { text }) => self.window_output = Some(text.clone()),
            Event::Note(Note::Signal { number }) => self.add_signal(*number, now),
            Event::Input(bytes) => self.add_input(bytes, now),
            Event::Note(Note::Rest) => self.has_settled_after_signal = true,
            Event::Note(Note::StepEnd(outcome)) => {
                self.has_settled_after_signal = true;
                if outcome.settled == Some(Settled::Unread) {
                    self.unread_input = Some(now.location());
                }
            }
            Event::Output(bytes) => {
                self.unread_input = None;
                self.output.push(bytes);
            }
            Event::Note(Note::Unresponsive { .. }) => self.is_unresponsive = true,
            Event::Note(Note::Capture { .. }) => self.has_capture = true,
            Event::Note(Note::Stop) => {
                self.is_stopped = true;
                self.is_blank = now.step == 0 && now.frames == 0 && !self.has_capture;
            }
            Event::Note(Note::Exit(ending))
                if ending.status() != 0 && !self.signal_statuses.contains(&ending.status()) =>
            {
                let finding = Finding::new(
                    Rule::AppCrashed,
                    format!("the app {ending}, and no step expects that exit status"),
                );
                let detail =
                    self.window_output.take().unwrap_or_else(|| self.create_detail(terminal));
                self.ended = Some((
                    ending.status(),
                    finding.at(now.location()).blame(Layer::App).detail(detail.trim_end()),
                ));
            }
            _ => {}
        }
    }
}

impl Check for AppCrashed {
    fn report(&self, verdict: &mut Verdict) {
        let unexpected = self.ended.iter().filter(|(status, _)| !self.expected.contains(status));
        verdict.findings.extend(unexpected.map(|(_, finding)| finding.clone()));
        if let Some(location) =
            self.unread_input.clone().filter(|_| self.is_stopped && !self.is_unresponsive)
        {
            let reason = "the app did not read this step's input and wrote no output after it; it may be hung";
            verdict.undecided(Rule::AppCrashed, reason, location);
        }
        if self.is_blank {
            let reason = "the app drew no frame and did not exit; it may be hung";
            verdict.undecided(Rule::AppCrashed, reason, Location::default());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::{Note, Tty};
    use crate::testing::Script;

    #[test]
    fn an_ignored_signal_expects_no_exit_after_the_next_input() {
        let interrupt = || Script::new().key("\x03").note(Note::Rest);
        assert_eq!(interrupt().key("x").exit(130).rules(), [Rule::AppCrashed]);
        assert_eq!(interrupt().key("\x03").exit(130).rules(), []);
        assert_eq!(interrupt().input("\x1b[99;5:3u").exit(130).rules(), []);
        assert_eq!(interrupt().step("sleep 5s").wait(3000).exit(130).rules(), []);
        let terminated = Script::new().step("signal TERM").wait(3000);
        assert_eq!(terminated.key("x").exit(143).rules(), [Rule::AppCrashed]);
    }

    #[test]
    fn the_ttys_own_characters_raise_signals() {
        let signal_characters = [Some(7), Some(5), None].into();
        let tty = Tty {
            canonical: true,
            echo: true,
            signals: true,
            maps_input: true,
            maps_output: true,
            signal_characters,
        };
        let start = || Script::new().note(Note::Tty(tty));
        assert_eq!(start().key("\x07").exit(130).rules(), []);
        assert_eq!(start().key("ab\x05").exit(131).rules(), []);
        assert_eq!(Script::new().key("\x07").exit(130).rules(), [Rule::AppCrashed]);
    }

    #[test]
    fn the_detail_has_the_output_that_the_screen_lacks() {
        let get_detail = |output: &str| {
            let script = Script::new().out("\x1b[?1049hmenu").key("j").out(output).exit(1);
            script.verdict().findings.remove(0).detail.unwrap()
        };
        let panic = "thread 'main' panicked at a.rs:1:1:\nno rows";
        assert_eq!(get_detail(&format!("\n{panic}\n\x1b[2J\x1b[?1049l")), panic);
        let long_line = "no rows; ".repeat(20) + "end";
        assert_eq!(get_detail(&format!("\x1b[?1049l{long_line}\r\n")), long_line);
        assert_eq!(get_detail("\x1b[2Hrows\x1b[?1049l"), "menu\nrows");
    }

    #[test]
    fn a_run_without_a_step_or_a_frame_is_inconclusive() {
        let count = |script: Script| script.note(Note::Stop).verdict().inconclusive.len();
        assert_eq!([count(Script::new()), count(Script::new().out("up"))], [1, 0]);
    }

    #[test]
    fn only_an_ending_that_nobody_asked_for_is_a_crash() {
        assert_eq!(Script::new().exit(3).rules(), [Rule::AppCrashed]);
        assert_eq!(Script::new().exit(3).step("exit 3").rules(), []);
        assert_eq!(Script::new().key("\x03").exit(130).rules(), []);
        assert_eq!(Script::new().step("signal TERM").exit(143).rules(), []);
        assert_eq!(Script::new().key("\x03").exit(139).rules(), [Rule::AppCrashed]);
    }
}
