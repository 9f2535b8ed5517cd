//! An app in raw mode left input unread for a step's whole timeout.

use super::Check;
use crate::recording::{Event, Note};
use crate::terminal::Emulator;
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict};

#[derive(Default)]
pub struct AppUnresponsive(Repeated);

impl Observer for AppUnresponsive {
    fn event(&mut self, event: &Event, now: &PlaybackState, _: &Emulator) {
        let Event::Note(Note::Unresponsive { timeout_us }) = event else { return };
        self.0.hit(|| {
            let message = format!(
                "the app did not read this step's input within {} s, so it ignores all keys; the \
                 handler of an earlier event blocks the input loop, and belongs on another thread",
                *timeout_us as f64 / 1e6
            );
            Finding::new(Rule::AppUnresponsive, message).at(now.location()).blame(Layer::App)
        });
    }
}

impl Check for AppUnresponsive {
    fn report(&self, verdict: &mut Verdict) {
        self.0.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::{Note, Outcome, Settled};
    use crate::testing::Script;

    #[test]
    fn unread_input_is_an_error_only_after_the_whole_timeout() {
        let stop = |script: Script| {
            let outcome = Outcome { settled: Some(Settled::Unread), finding: None };
            script.note(Note::StepEnd(outcome)).note(Note::Stop).verdict()
        };
        let press_key = || Script::new().out("up").key("j");
        let verdict = stop(press_key().note(Note::Unresponsive { timeout_us: 1 }));
        assert!(verdict.has(Rule::AppUnresponsive) && verdict.inconclusive.is_empty());
        let verdict = stop(press_key());
        assert!(verdict.findings.is_empty() && verdict.inconclusive.len() == 1);
    }
}
