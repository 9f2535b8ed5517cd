//! The app wrote a malformed control sequence.

use super::Check;
use crate::terminal::{Emulator, Notice};
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Region, Repeated, Rule, Verdict};

#[derive(Default)]
pub struct InvalidSequence {
    /// Sequences that a terminal discards, and those that a `NaN` ends early.
    discarded: Repeated,
    truncated: Repeated,
}

impl Observer for InvalidSequence {
    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {
        let Notice::Invalid(sequence) = notice else { return };
        let (findings, effect) = match sequence.ends_with('N') {
            true => (&mut self.truncated, "end it at the `N` of `NaN`, and print the rest as text"),
            false => (&mut self.discarded, "discard it, or print part of it as text"),
        };
        findings.hit(|| {
            let message = format!(
                "the app sent the malformed sequence `{sequence}`; terminals {effect}; round and \
                 clamp each parameter to a non-negative integer"
            );
            let cursor = terminal.position();
            let finding = Finding::new(Rule::InvalidSequence, message).at(now.location_in_frame());
            finding
                .region(Region::span(cursor.row, cursor.col..cursor.col + 1))
                .blame(Layer::Renderer)
        });
    }
}

impl Check for InvalidSequence {
    fn report(&self, verdict: &mut Verdict) {
        self.discarded.report(verdict);
        self.truncated.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    #[test]
    fn a_malformed_sequence_is_the_apps_fault_and_an_unknown_one_is_not() {
        for sequence in ["\x1b[-1;1H", "\x1b[2.5A", "\x1b[38;2;NaN;0;0m"] {
            assert_eq!(
                Script::new().out(sequence).rules(),
                [Rule::InvalidSequence],
                "{sequence:?}"
            );
        }
        assert_eq!(Script::new().out("\x1b[1;1;2;2$z").rules(), [Rule::UnsupportedSequence]);
    }

    #[test]
    fn repeats_are_one_finding() {
        let findings = Script::new().out("\x1b[-1;1H\x1b[1;-2H").verdict().findings;
        assert_eq!(findings.iter().map(|finding| finding.count).collect::<Vec<_>>(), [2]);
    }
}
