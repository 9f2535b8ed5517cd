//! The faults that the demo app can commit, and what a run needs to bring each to light.

use anyhow::{Result, bail};
use frameaudit_analyzers::{Rule, text};

/// Visits each route, moves in the table, changes the theme and quits.
pub const TOUR: &str = r#"--keys '2 down down down' -e 'expect "Selected Arcturus"' -e 'theme t' -e 'key 3' -e 'key q'"#;
const SNAPSHOT: &str = "--keys 2 -e 'snapshot stars'";
/// Runs that are compared stay a while on each screen, so they visit few.
const SHORT_TOUR: &str = "--keys 3";
/// Commits two lines above the inline display, and narrows the terminal.
const INLINE_TOUR: &str = "--keys 'j j' -e 'resize 60x24' -e 'key q'";

pub struct Fault {
    pub rule: Rule,
    /// What the app does wrong, as the rest of a sentence.
    pub description: &'static str,
    /// The steps and other flags of `run` that show it, in shell quoting.
    pub steps: &'static str,
    pub flags: &'static str,
}

const fn fault(rule: Rule, description: &'static str) -> Fault {
    Fault { rule, description, steps: TOUR, flags: "" }
}

impl Fault {
    const fn steps(self, steps: &'static str) -> Self {
        Self { steps, ..self }
    }

    const fn flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }
}

const FAULTS: &[Fault] = &[
    fault(Rule::StepFailed, "the selection moves two rows for each key").flags("--timeout 3s"),
    fault(Rule::AppCrashed, "the app dies on opening the events route").steps(SHORT_TOUR),
    fault(Rule::AppUnresponsive, "the events route blocks the input loop")
        .steps("-e 'key 3' -e 'key q --timeout 2s'"),
    fault(Rule::ErrorOutput, "the keymap logs an unbound key to stderr")
        .steps("--keys x")
        .flags("--no-audit"),
    fault(Rule::RunIncomplete, "a limit on file size cuts the recording, as a full disk would")
        .flags("--no-audit"),
    fault(Rule::SnapshotMismatch, "the table rounds its numbers, unlike the baseline")
        .steps(SNAPSHOT)
        .flags("--timeout 3s"),
    fault(Rule::SnapshotMissing, "nobody has stored the baseline of a snapshot").steps(SNAPSHOT),
    fault(Rule::Differs, "the inline engine draws gauges unlike the worker's")
        .steps(SHORT_TOUR)
        .flags("--vary FRAMEAUDIT_DEMO_MODE=worker,inline --compare"),
    fault(Rule::Flaky, "events are listed in the order of a hash table")
        .steps(SHORT_TOUR)
        .flags("--repeat 3"),
    fault(Rule::StaleCells, "the diff does not erase the end of a shorter row").flags("--repaint"),
    fault(Rule::ThemeNotApplied, "the side panel keeps the first theme"),
    fault(Rule::TerminalNotRestored, "the app leaves the mouse on and the cursor hidden"),
    fault(Rule::HangOnExit, "the app leaves the screen and then waits for ever"),
    fault(Rule::Flicker, "the engine clears the screen before each frame"),
    fault(Rule::TornFrame, "the engine ends each update before the last rows"),
    fault(Rule::PartialFrame, "the engine presents an empty screen before each frame")
        .steps(SHORT_TOUR),
    fault(Rule::UnsynchronizedFrame, "the engine sends large frames without mode 2026")
        .steps("-e 'theme t'")
        .flags("--size 200x50 --deny unsynchronized-frame"),
    fault(Rule::BrokenBorder, "a row with a wide character is padded by its length")
        .steps(SHORT_TOUR),
    fault(Rule::StyleLeak, "the engine neither sets the first style nor resets the last")
        .steps(SHORT_TOUR),
    fault(Rule::ScrollbackWiped, "the engine erases the history to start afresh"),
    fault(Rule::HistoryDuplicated, "an inline display ignores that a resize rewraps it")
        .steps(INLINE_TOUR),
    fault(Rule::HistoryLost, "an inline display clears the screen on a resize").steps(INLINE_TOUR),
    fault(Rule::QueryTimeout, "the app waits 2 s for the cursor's position before it draws")
        .steps(SHORT_TOUR)
        .flags("--terminal silent"),
    fault(Rule::AnswerEchoed, "the app queries the terminal as it quits, with echo on"),
    fault(Rule::CursorMisplaced, "a prompt measures its label in bytes")
        .steps("-e 'type Vera' -e 'key enter' -e 'wait Observatory' -e 'key q'")
        .flags("--no-audit"),
    fault(Rule::ScreenOverflow, "the engine ends its first frame with a newline")
        .steps("--keys q")
        .flags("--no-audit"),
    fault(Rule::Staircase, "the app prints its farewell before it leaves raw mode")
        .steps("--keys q"),
    fault(Rule::IdleRepaint, "a timer repaints a screen that has not changed").steps("--keys 2"),
    fault(Rule::WidthHazard, "an event starts with an emoji of disputed width"),
    fault(Rule::LowContrast, "the key hints nearly match their background"),
    fault(Rule::NoResponse, "the key 3 is not bound").flags("--deny no-response"),
    fault(Rule::InvalidSequence, "the engine moves the cursor to row -1"),
    fault(Rule::UnsupportedSequence, "the engine turns on left and right margins"),
    fault(Rule::HashMismatch, "a bit flips in a frame on its way to the worker"),
    fault(Rule::FrameMismatch, "a bit flips in a frame after the worker has hashed it"),
    fault(Rule::FrameLost, "the backend never hands one frame to the worker"),
    fault(Rule::FrameFailed, "the engine fails to write one frame"),
    fault(Rule::FrameSlow, "the engine stalls on one frame").flags("--max-latency 500ms"),
    fault(Rule::InvalidDrawlist, "one drawlist's header counts a command too few"),
    fault(Rule::EmptyTable, "room kept for a preview leaves the table no rows"),
    fault(Rule::ViewportMismatch, "the view assumes 80x24 until a resize").flags("--size 100x30"),
    fault(Rule::RouteNotRendered, "the router drops the command to show the events"),
    fault(Rule::NativeTraceMissing, "the worker never reads the engine's trace"),
    fault(Rule::MalformedRecord, "the logger writes half of one record"),
];

/// The fault of that name. The error lists them all.
pub fn named(name: &str) -> Result<&'static Fault> {
    let name_of = |fault: &Fault| <&str>::from(fault.rule);
    if let Some(fault) = FAULTS.iter().find(|fault| name_of(fault).eq_ignore_ascii_case(name)) {
        return Ok(fault);
    }
    let problem = match name {
        "" => "`--fault` needs a name.".to_owned(),
        name => text::unknown_word("fault", name, FAULTS.iter().map(name_of)).to_string(),
    };
    let list =
        FAULTS.iter().map(|fault| format!("\n  {:<23}{}", name_of(fault), fault.description));
    bail!("{problem}\n\nThe faults are:{}", list.collect::<String>())
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_rule_for_terminals_has_a_fault() {
        let lacking = Rule::VARIANTS.iter().filter(|&&rule| named(rule.into()).is_err());
        assert_eq!(lacking.collect::<Vec<_>>(), [&Rule::BlankWindow]);
    }
}
