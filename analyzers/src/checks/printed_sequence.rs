//! SGR sequences are on the screen as text, since their ESC was dropped. This is `invalid-sequence`.

use std::sync::LazyLock;

use regex::Regex;

use super::Check;
use crate::recording::{Event, Note};
use crate::screen::{Glyph, Pattern, Screen};
use crate::terminal::Emulator;
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Region, Rule, Verdict, text};

/// How editors, pagers and source code spell ESC.
const ESCAPE_NOTATIONS: [&str; 9] = ["^[", "ESC", "\\e", "\\E", "1b", "1B", "033", "27", "␛"];

#[derive(Default)]
pub struct PrintedSequence {
    /// The frame count at the last evaluation.
    evaluated_frames: u64,
    finding: Option<Finding>,
}

/// The first SGR sequence without ESC, if `screen` has one that sets a style and one that resets it.
fn find_printed_sequence(screen: &Screen) -> Option<String> {
    static SGR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[(?:(0*|39|49|22)|[0-9]{1,3}(?:;[0-9]{1,3})*)m")
            .expect("the pattern is fixed")
    });
    let has_candidate = |row: &u16| {
        let bracket = screen.row(*row).iter().position(|cell| cell.glyph == Glyph::ascii(b'['));
        bracket.is_some_and(|col| {
            screen.row(*row)[col..].iter().any(|c| c.glyph == Glyph::ascii(b'm'))
        })
    };
    let (mut styles, mut resets) = (Vec::new(), Vec::new());
    for line in (0..screen.size().rows).filter(has_candidate).map(|row| screen.row_text(row)) {
        for sequence in SGR.captures_iter(&line) {
            let found = sequence.get_match();
            let (before, after) = (&line[..found.start()], &line[found.end()..]);
            // A bracket that is closed holds a duration or a word, as in `[5m ago]` and `[main]`.
            let is_bracketed = after.matches(['[', ']']).next() == Some("]");
            if !is_bracketed && !ESCAPE_NOTATIONS.iter().any(|notation| before.ends_with(notation))
            {
                let list = if sequence.get(1).is_some() { &mut resets } else { &mut styles };
                list.push((before.chars().next_back(), found.as_str().to_owned()));
            }
        }
    }
    // One character before both, such as a quote or a placeholder, stands for ESC on purpose.
    let is_substituted = |previous: Option<char>| {
        previous.is_some_and(|c| c != ' ') && resets.iter().any(|(other, _)| *other == previous)
    };
    let printed = styles.into_iter().find(|(previous, _)| !is_substituted(*previous));
    printed.filter(|_| !resets.is_empty()).map(|(_, sequence)| sequence)
}

impl PrintedSequence {
    fn evaluate_screen(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let is_new = std::mem::replace(&mut self.evaluated_frames, now.frames) < now.frames;
        if !is_new || self.finding.is_some() {
            return;
        }
        let screen = terminal.screen();
        self.finding = find_printed_sequence(screen).map(|sequence| {
            let message = format!(
                "the screen shows the sequence `{}` as text, without its ESC; convert the escape \
                 sequences in a string to styles, or strip them, before it is drawn",
                text::excerpt(&sequence, 40)
            );
            let matches = screen.find(&Pattern::Text(sequence), Region::whole(screen.size()));
            let finding = Finding::new(Rule::InvalidSequence, message).at(now.location());
            finding.region(matches.into_iter().flatten().next()).blame(Layer::View)
        });
    }
}

impl Observer for PrintedSequence {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        if matches!(event, Event::Step(_) | Event::Note(Note::StepEnd(_))) {
            self.evaluate_screen(now, terminal);
        }
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.evaluate_screen(now, terminal);
    }
}

impl Check for PrintedSequence {
    fn report(&self, verdict: &mut Verdict) {
        verdict.findings.extend(self.finding.clone());
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    #[test]
    fn a_style_and_its_reset_without_escape_are_found() {
        let finding = Script::new().out("> [1;31merror[0m: no rows").verdict().findings.remove(0);
        assert_eq!(finding.rule, Rule::InvalidSequence);
        assert_eq!(finding.at.region.unwrap().to_string(), "3,1-8,1");
        assert_eq!(Script::new().out("[32mok[m").rules(), [Rule::InvalidSequence]);
    }

    #[test]
    fn a_spelled_escape_and_other_brackets_pass() {
        let lines = [
            "^[[31merror^[[0m",
            r"\x1b[31merror\033[0m",
            "ESC[31merrorESC[m",
            "{esc}[31merror{esc}[0m",
            "?[31merror?[0m",
            "rate(a[5m]) [0m] [main] [12ms] [0ms]",
            "[5m ago] [10m ago]",
            "[5m ago] build [0m ago] test",
            "[1m 30s] build [0m 12s] test",
        ];
        for line in lines {
            assert_eq!(Script::new().out(line).rules(), [], "{line}");
        }
    }
}
