//! The app showed nothing while it waited for the response to a query, and none came.

use super::Check;
use crate::recording::{Event, Micros};
use crate::terminal::{Emulator, Notice, ProfileName, Query};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Location, Repeated, Rule, Verdict, text};

/// Libraries that handle a missing response give up within this time, and users notice more.
const MAX_DELAY: Micros = 1_000_000;

/// The queries that have had neither a response nor text after them.
struct PendingQueries {
    sequences: Vec<Query>,
    /// The time and the location of the first.
    time: Micros,
    location: Location,
}

#[derive(Default)]
pub struct QueryTimeout {
    /// The app has printed since its launch or the last Enter, which may start another program.
    /// An app that has drawn and then idles does not stall.
    has_printed: bool,
    pending: Option<PendingQueries>,
    stalls: Repeated,
}

impl QueryTimeout {
    fn evaluate_delay(&mut self, end_time: Micros, outcome: &str) {
        let Some(PendingQueries { sequences, time, location }) = self.pending.take() else {
            return;
        };
        let delay = end_time.saturating_sub(time);
        if delay > MAX_DELAY {
            self.stalls.hit(|| {
                let message = format!(
                    "{outcome} {:.1} s after the app sent {}, to which this terminal does not \
                     respond; draw first and apply a response when it comes, or limit the wait \
                     for all queries to about 200 ms",
                    delay as f64 / 1e6,
                    text::list(sequences.iter().map(|sequence| format!("`{sequence}`"))),
                );
                Finding::new(Rule::QueryTimeout, message).at(location).blame(Layer::App)
            });
        }
    }
}

impl Observer for QueryTimeout {
    fn event(&mut self, event: &Event, now: &PlaybackState, _: &Emulator) {
        // Once there is a screen, the next text may be the response to this input instead.
        if let Event::Input(bytes) = event
            && now.frames > 0
        {
            self.pending = None;
            self.has_printed &= !bytes.contains(&b'\r') && !bytes.contains(&b'\n');
        }
    }

    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {
        if let Notice::Query(sequence) = notice
            && !self.has_printed
            && terminal.capabilities().terminal == ProfileName::Silent
        {
            let PendingQueries { sequences, .. } =
                self.pending.get_or_insert_with(|| PendingQueries {
                    sequences: Vec::new(),
                    time: now.time,
                    location: Location { frame: None, ..now.location() },
                });
            if !sequences.contains(sequence) {
                sequences.push(*sequence);
            }
        }
    }

    fn frame(&mut self, frame: &Frame, _: &PlaybackState, terminal: &Emulator) {
        if !self.has_printed && terminal.committed().0.written > 0 {
            self.has_printed = true;
            self.evaluate_delay(frame.time, "the first text came");
        }
    }

    fn end(&mut self, now: &PlaybackState, _: &Emulator) {
        if now.frames == 0 {
            self.evaluate_delay(now.time, "the screen was still blank");
        }
    }
}

impl Check for QueryTimeout {
    fn report(&self, verdict: &mut Verdict) {
        self.stalls.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Script;

    const QUERIES: &str = "\x1b]11;?\x1b\\\x1b[6n";

    fn start_silent() -> Script {
        Script::with_terminal(ProfileName::Silent)
    }

    #[test]
    fn text_over_a_second_after_a_query_is_a_stall() {
        assert_eq!(start_silent().out(QUERIES).wait(1100).out("v1").rules(), [Rule::QueryTimeout]);
        assert_eq!(start_silent().out(QUERIES).wait(900).out("v1").rules(), []);
    }

    #[test]
    fn short_waits_add_up() {
        let script = (0..3).fold(start_silent(), |script, _| script.out("\x1b[c").wait(400));
        assert_eq!(script.out("v1").rules(), [Rule::QueryTimeout]);
    }

    #[test]
    fn a_screen_that_stays_blank_is_a_stall() {
        assert_eq!(start_silent().out(QUERIES).wait(3000).key("q").rules(), [Rule::QueryTimeout]);
    }

    #[test]
    fn a_program_that_a_shell_starts_is_checked() {
        let script = start_silent().out("$ tool").key("\r").out("\r\n").out(QUERIES);
        let finding = script.wait(2000).out("v1").verdict().findings.remove(0);
        assert_eq!((finding.rule, finding.at.step), (Rule::QueryTimeout, Some(1)));
    }

    #[test]
    fn a_delay_that_no_query_causes_passes() {
        assert_eq!(start_silent().wait(3000).out(QUERIES).out("v1").rules(), []);
        assert_eq!(start_silent().out("> \x1b[6n").wait(3000).out("tick").rules(), []);
        assert_eq!(start_silent().out("> ").out(QUERIES).wait(3000).out("tick").rules(), []);
        let idle = start_silent().out("> ").key("\r").out(QUERIES).wait(3000);
        assert_eq!(idle.key("a").out("a").rules(), []);
    }

    #[test]
    fn a_terminal_that_responds_is_not_checked() {
        assert_eq!(Script::new().out(QUERIES).wait(3000).out("v1").rules(), []);
    }
}
