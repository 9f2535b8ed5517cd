//! The app ended or was suspended, and left the terminal changed.

use super::Check;
use crate::recording::{Event, ExitStatus, Note, Tty};
use crate::screen::Style;
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict, text};

const SIGINT: i32 = 2;

#[derive(Default)]
pub struct TerminalNotRestored {
    first_tty: Option<Tty>,
    /// `stty` and `tput` change the terminal on purpose, so only programs that took it are evaluated.
    took_terminal: bool,
    was_full_screen: bool,
    stopped: bool,
    /// A step has sent a signal since the last input. Unlike a key, it need not be handled.
    is_signalled: bool,
    unread_answers: Option<String>,
    suspensions: Repeated,
    verdict: Verdict,
}

impl TerminalNotRestored {
    fn list_unrestored(&self, now: &PlaybackState, terminal: &Emulator) -> Vec<String> {
        let modes = terminal.modes();
        // terminfo's `cnorm` sets blinking, and an encoding does nothing while tracking is off.
        let harmless =
            |mode: &Mode| *mode == Mode::CursorBlink || Some(*mode) == modes.mouse_encoding();
        let describe = |mode: Mode| match mode {
            Mode::CursorVisible => "the cursor hidden".to_owned(),
            mode => format!("{mode} {}", if modes.has(mode) { "on" } else { "off" }),
        };
        let mut left: Vec<String> =
            modes.changed().filter(|mode| !harmless(mode)).map(describe).collect();
        let tty = self.first_tty.zip(now.tty);
        let changed = |setting: fn(&Tty) -> bool| {
            tty.is_some_and(|(first, last)| setting(&first) != setting(&last))
        };
        let others = [
            (changed(|tty| tty.canonical), "raw mode on"),
            (changed(|tty| tty.echo), "echo off"),
            (changed(|tty| tty.signals), "signal keys off"),
            (
                changed(|tty| tty.maps_input) || changed(|tty| tty.maps_output),
                "newline mapping off",
            ),
            // Many apps restore a block, not knowing the user's own shape.
            (modes.cursor_style > 2, "the cursor's shape changed"),
            (modes.kitty_flags() != 0, "the kitty keyboard protocol on"),
            (modes.other_keys == 2, "modifyOtherKeys on"),
            (terminal.has_margins(), "a scroll region set"),
            (terminal.draws_lines(), "the line-drawing character set on"),
        ];
        left.extend(
            others.iter().filter(|(is_left, _)| *is_left).map(|(_, what)| what.to_string()),
        );
        if *terminal.pen() != Style::default() {
            left.push(format!("the style `{}`", terminal.pen()));
        }
        if self.took_terminal { left } else { Vec::new() }
    }

    /// `event` completes "the app", and `remedy` says where to restore the terminal.
    fn create_finding(
        &self,
        event: &str,
        remedy: &str,
        now: &PlaybackState,
        terminal: &Emulator,
    ) -> Option<Finding> {
        let left = self.list_unrestored(now, terminal);
        let (last, others) = left.split_last()?;
        let and = if others.is_empty() { "" } else { " and " };
        let message = format!(
            "the app {event} and left {}{and}{last}, which the shell inherits; restore the terminal {remedy}",
            others.join(", ")
        );
        Some(Finding::new(Rule::TerminalNotRestored, message).at(now.location()).blame(Layer::App))
    }

    fn evaluate_exit(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let finding = self.create_finding("exited", "on every exit path", now, terminal);
        self.verdict.findings.extend(finding);
        self.evaluate_unread_answers(now);
    }

    fn evaluate_unread_answers(&mut self, now: &PlaybackState) {
        let Some(answers) = self.unread_answers.take() else { return };
        let message = format!(
            "the app exited without reading the terminal's response `{}`, which the shell receives as \
             typed text; send `CSI c` after the last query, and read up to its response before exiting",
            text::excerpt(&answers, 60)
        );
        let finding = Finding::new(Rule::TerminalNotRestored, message);
        self.verdict.add(finding.at(now.location()).blame(Layer::App));
    }
}

impl Observer for TerminalNotRestored {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Note(Note::Tty(tty)) => self.first_tty = self.first_tty.or(Some(*tty)),
            Event::Note(Note::Stop) => self.stopped = true,
            Event::Input(_) => self.is_signalled = false,
            Event::Note(Note::Signal { .. }) => self.is_signalled = true,
            Event::Note(Note::UnreadAnswers { data }) => self.unread_answers = Some(data.clone()),
            Event::Note(Note::Suspended) if !self.is_signalled => {
                let remedy = "before it stops, and set it up again on SIGCONT";
                // Where the kernel turns Ctrl-Z into the stop, apps leave the tty's settings to the
                // shell, which restores them. Python's prompt does so.
                let now = PlaybackState { tty: now.tty.filter(|tty| !tty.signals), ..now.clone() };
                if let Some(finding) = self.create_finding("was suspended", remedy, &now, terminal)
                {
                    self.suspensions.hit(|| finding);
                }
            }
            Event::Note(Note::Exit(ExitStatus::Signal { number: SIGINT, .. }))
                if !self.is_signalled =>
            {
                let (event, remedy) = ("was ended by Ctrl-C", "in a handler of SIGINT");
                self.verdict.findings.extend(self.create_finding(event, remedy, now, terminal));
                self.evaluate_unread_answers(now);
            }
            // With 128 plus a signal's number, a shell or a recorder is passing on a death by it.
            Event::Note(Note::Exit(ExitStatus::Code { code }))
                if !(129..=192).contains(code) || *code == 130 =>
            {
                self.evaluate_exit(now, terminal)
            }
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (modes, (damage, _)) = (terminal.modes(), terminal.committed());
        let full_screen = modes.has(Mode::AlternateScreen);
        let holds = full_screen
            || !modes.has(Mode::CursorVisible)
            || now.tty.is_some_and(|tty| !tty.canonical);
        let drew_and_left = damage.replaced && !full_screen && terminal.has_left_full_screen();
        self.took_terminal |= (holds && damage.written > 0) || drew_and_left;
        self.was_full_screen |= full_screen || drew_and_left;
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        if now.ending.is_some() || self.stopped {
            return;
        }
        // A version 2 cast has no exit, but an app that left its full screen meant to end.
        if self.was_full_screen && !terminal.modes().has(Mode::AlternateScreen) {
            self.evaluate_exit(now, terminal);
        } else if !self.list_unrestored(now, terminal).is_empty() {
            let reason = "the recording has no exit event, so the app may still have been running";
            self.verdict.undecided(Rule::TerminalNotRestored, reason, now.location());
        }
    }
}

impl Check for TerminalNotRestored {
    fn report(&self, verdict: &mut Verdict) {
        self.suspensions.report(verdict);
        verdict.merge(self.verdict.clone());
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::{ExitStatus, Note};
    use crate::testing::Script;

    #[test]
    fn what_is_left_changed_is_named() {
        let verdict = Script::new()
            .out("\x1b[?1049h\x1b[?25l\x1b[?1002hx")
            .out("\x1b[?1049l\x1b[31m")
            .exit(0)
            .verdict();
        let [finding] = &verdict.findings[..] else { panic!("{verdict:?}") };
        assert_eq!(finding.rule, Rule::TerminalNotRestored);
        assert!(["cursor", "mouse-drags", "fg=red"].iter().all(|v| finding.message.contains(v)));
    }

    #[test]
    fn deliberate_and_harmless_changes_pass() {
        assert_eq!(Script::new().out("\x1b[?25l").exit(0).rules(), []);
        assert_eq!(
            Script::new().out("\x1b[?1049h\x1b[31mx").out("\x1b[2 q\x1b[?1049l").exit(0).rules(),
            []
        );
        assert_eq!(Script::new().out("\x1b[?1049hx").note(Note::Stop).rules(), []);
        assert_eq!(Script::new().out("\x1b[?1049hx").verdict().inconclusive.len(), 1);
    }

    #[test]
    fn a_stop_or_an_interrupt_is_evaluated_unless_a_step_sent_the_signal() {
        let interrupt = Note::Exit(ExitStatus::Signal { number: 2, name: "INT".into() });
        for (key, number, note) in [("\x1a", 19, Note::Suspended), ("\x03", 2, interrupt)] {
            let draw = || Script::new().out("\x1b[?25lworking");
            let finish = |script: Script| script.note(note.clone()).note(Note::Stop).rules();
            assert_eq!(finish(draw().key(key)), [Rule::TerminalNotRestored]);
            assert_eq!(finish(draw().key(key).out("\x1b[?25h")), []);
            assert_eq!(finish(draw().note(Note::Signal { number })), []);
        }
    }

    #[test]
    fn a_response_that_is_unread_at_exit_is_found() {
        let query = || Script::new().note(Note::UnreadAnswers { data: "\x1b[1;1R".into() });
        assert_eq!(query().exit(0).rules(), [Rule::TerminalNotRestored]);
        assert_eq!(query().step("signal KILL").exit(137).rules(), []);
    }

    #[test]
    fn an_exit_with_minus_one_is_evaluated_and_a_death_by_signal_is_not() {
        let is_found = |code| {
            Script::new().out("\x1b[?1049hx").exit(code).verdict().has(Rule::TerminalNotRestored)
        };
        assert_eq!([255, 137].map(is_found), [true, false]);
    }
}
