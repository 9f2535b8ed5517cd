//! Builders for this crate's tests.

use crate::checks::Checks;
use crate::recording::{Event, ExitStatus, Manifest, Note};
use crate::screen::Screen;
use crate::terminal::{Capabilities, ProfileName, Terminal};
use crate::timeline::Timeline;
use crate::{Policy, Rule, Verdict};

pub fn screen(size: &str, output: &str) -> Screen {
    let mut terminal = Terminal::new(size.parse().unwrap(), Capabilities::default());
    terminal.feed(output.as_bytes(), |_, _| {});
    terminal.emulator.commit();
    terminal.emulator.screen().clone()
}

/// A run, written event by event. Each event takes 10 ms.
pub struct Script {
    timeline: Timeline,
    checks: Checks,
    time: u64,
}

impl Script {
    pub fn new() -> Self {
        Self::with_terminal(ProfileName::default())
    }

    pub fn with_terminal(terminal: ProfileName) -> Self {
        let capabilities = Capabilities { terminal, ..Capabilities::default() };
        let manifest = Manifest { capabilities, ..Manifest::default() };
        Self { timeline: Timeline::new(&manifest), checks: Checks::default(), time: 0 }
    }

    pub fn event(mut self, event: Event) -> Self {
        self.timeline.apply(self.time, &event, &mut self.checks);
        self.wait(10)
    }

    pub fn wait(mut self, milliseconds: u64) -> Self {
        self.time += milliseconds * 1000;
        self
    }

    pub fn note(self, note: Note) -> Self {
        self.event(Event::Note(note))
    }

    pub fn enter_raw_mode(self) -> Self {
        let create_tty = |is_cooked| crate::recording::Tty {
            canonical: is_cooked,
            echo: is_cooked,
            signals: is_cooked,
            maps_input: is_cooked,
            maps_output: is_cooked,
            signal_characters: Default::default(),
        };
        self.note(Note::Tty(create_tty(true))).note(Note::Tty(create_tty(false)))
    }

    /// One burst of output.
    pub fn out(self, output: &str) -> Self {
        self.event(Event::Output(output.as_bytes().into())).note(Note::Pause)
    }

    pub fn step(self, text: &str) -> Self {
        self.event(Event::Step(text.into()))
    }

    pub fn input(self, bytes: &str) -> Self {
        self.event(Event::Input(bytes.as_bytes().into()))
    }

    pub fn key(self, bytes: &str) -> Self {
        self.step("key").input(bytes)
    }

    pub fn resize(self, size: &str) -> Self {
        self.step("resize").event(Event::Resize(size.parse().unwrap()))
    }

    pub fn exit(self, code: i32) -> Self {
        self.note(Note::Exit(ExitStatus::Code { code }))
    }

    /// With the findings of opt-in rules.
    pub fn get_raw_verdict(mut self) -> Verdict {
        self.timeline.end(&mut self.checks);
        self.checks.verdict()
    }

    pub fn verdict(self) -> Verdict {
        let mut verdict = self.get_raw_verdict();
        Policy::default().apply(&mut verdict);
        verdict
    }

    pub fn get_last_step(mut self) -> crate::steps::StepCost {
        self.checks.steps.rows.pop().unwrap()
    }

    pub fn rules(self) -> Vec<Rule> {
        self.verdict().findings.iter().map(|finding| finding.rule).collect()
    }
}
