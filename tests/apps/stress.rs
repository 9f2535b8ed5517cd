//! No step is read early and no key is lost. `FRAMEAUDIT_STRESS_STEPS=1000` sets the length.

use frameaudit_analyzers::recording::{Event, Note, Recording};
use frameaudit_analyzers::terminal::Emulator;
use frameaudit_analyzers::timeline::{self, Observer, PlaybackState, Timeline};

use crate::harness::Sandbox;
use crate::support::app;

const DEFAULT_STEPS: usize = 25;

/// The count on the screen at the very end of each step.
struct Counts(Vec<Option<usize>>);

impl Observer for Counts {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        if let Event::Note(Note::StepEnd(_)) = event {
            let text = timeline::screen(now, terminal).text();
            let count = text.split_once("count: ").and_then(|(_, rest)| rest.split_once('.'));
            self.0.push(count.and_then(|(count, _)| count.parse().ok()));
        }
    }
}

/// `launch` starts an app in which `key` adds one to "count: 0.".
fn every_step_shows_its_count(key: &str, launch: &str) {
    let steps = std::env::var("FRAMEAUDIT_STRESS_STEPS");
    let steps = steps.map_or(DEFAULT_STEPS, |steps| steps.parse().unwrap());
    let sandbox = Sandbox::new();
    sandbox.write("count.txt", "count: 0.\n");
    let keys = format!("key {key}\n").repeat(steps);
    sandbox.write("count.scenario", format!("wait 'count: 0.'\n{keys}"));
    sandbox.run(&format!("run count.scenario --out run --timeout 60s {launch}")).exits(0);
    let mut counts = Counts(Vec::new());
    Timeline::replay(Recording::open(&sandbox.path("run")).unwrap(), &mut counts).unwrap();
    assert_eq!(counts.0.len(), steps + 1);
    let wrong = counts.0.iter().enumerate().filter(|(keys, count)| **count != Some(*keys));
    assert_eq!(wrong.collect::<Vec<_>>(), [], "keys pressed, and the count that was read");
}

#[test]
fn vim() {
    every_step_shows_its_count("ctrl+a", "-- vim -u DEFAULTS -i NONE -n count.txt");
}

#[test]
fn ratatui() {
    every_step_shows_its_count("n", &format!("-- {}", app("ratatui")));
}

#[test]
fn ratatui_animating() {
    every_step_shows_its_count("n", &format!("--env APP_ANIMATE=1 -- {}", app("ratatui")));
}

#[test]
fn textual() {
    every_step_shows_its_count("n", &format!("-- {}", app("textual")));
}

#[test]
fn rezi_inline() {
    every_step_shows_its_count("n", &format!("-- {}", app("rezi")));
}

#[test]
fn rezi_inline_animating() {
    every_step_shows_its_count("n", &format!("--env APP_ANIMATE=1 -- {}", app("rezi")));
}

/// Not animating: when this version's worker coalesces two frames, it may never draw a count.
#[test]
fn rezi_worker() {
    every_step_shows_its_count("n", &format!("--env APP_MODE=worker -- {}", app("rezi")));
}
