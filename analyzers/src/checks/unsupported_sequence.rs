//! Output that the terminal does not model, so that its screen may be wrong.

use std::collections::BTreeMap;

use super::Check;
use crate::terminal::{Emulator, Notice};
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Repeated, Rule, Verdict};

/// Binary output holds any number of different sequences; further ones count with the last.
const MAX_KINDS: usize = 5;

#[derive(Default)]
pub struct UnsupportedSequence(BTreeMap<String, Repeated>);

impl Observer for UnsupportedSequence {
    fn notice(&mut self, notice: &Notice, now: &PlaybackState, _: &Emulator) {
        let Notice::Unsupported(sequence) = notice else { return };
        let kind = sequence.replace(|c: char| c.is_ascii_digit() || c == ';', "");
        let is_room = self.0.len() < MAX_KINDS || self.0.contains_key(&kind);
        self.0.entry(if is_room { kind } else { String::new() }).or_default().hit(|| {
            let message = format!("the app sent `{sequence}`, which the emulator does not implement; the screen may differ from a real terminal's");
            Finding::new(Rule::UnsupportedSequence, message).at(now.location_in_frame())
        });
    }
}

impl Check for UnsupportedSequence {
    fn report(&self, verdict: &mut Verdict) {
        self.0.values().for_each(|kind| kind.report(verdict));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Script;

    #[test]
    fn one_kind_of_sequence_is_one_finding() {
        let findings =
            Script::new().out("\x1b[1;1;2;2$z\x1b[3;3;4;4$z\x1b]0;title\x07").verdict().findings;
        assert_eq!(findings.iter().map(|finding| finding.count).collect::<Vec<_>>(), [2]);
    }
}
