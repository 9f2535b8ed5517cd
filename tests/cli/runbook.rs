//! Runs the commands of `runbook.md`, and holds them to what it says they print.
//!
//! A `sh` block must exit with 0, or with N if its fence says `exit=N`. Each line of the `text`
//! block after it must be in its output, with `...` for anything. A section's blocks share a directory.

use frameaudit_analyzers::Rule;
use regex::Regex;
use strum::VariantArray;

use crate::harness::{Ran, Sandbox};

const RUNBOOK: &str = include_str!("../../runbook.md");
/// Most of a section's time is spent waiting.
const THREADS: usize = 4;
const HAS_PROCESS_STATE: bool = cfg!(all(target_os = "linux", not(feature = "portable")));
/// The commands of these sections read the app's process state from `/proc`.
const PROCESS_STATE_SECTIONS: [&str; 2] = ["# app-unresponsive\n", "# idle-repaint\n"];

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns the number of blocks that it ran.
fn follow(section: &str) -> usize {
    let example = Regex::new(r"(?s)```sh(?: exit=(\d))?\n(.*?)```\n```text\n(.*?)```").unwrap();
    let sandbox = Sandbox::new();
    let run = |example: regex::Captures| {
        let code = example.get(1).map_or(0, |code| code.as_str().parse().unwrap());
        let ran = Ran::of(sandbox.program("sh").args(["-exc", &example[2]])).exits(code);
        for line in example[3].lines() {
            let parts: Vec<_> = line.split("...").map(|part| regex::escape(&words(part))).collect();
            let expected = Regex::new(&parts.join(".*")).unwrap();
            assert!(expected.is_match(&words(&ran.stdout)), "no `{line}` in {ran}");
        }
    };
    example.captures_iter(section).map(run).count()
}

#[test]
fn every_command_does_what_the_runbook_says() {
    let applies = |section: &&str| {
        HAS_PROCESS_STATE
            || !PROCESS_STATE_SECTIONS.iter().any(|heading| section.starts_with(heading))
    };
    let sections: Vec<_> = RUNBOOK.split("\n##").filter(applies).collect();
    let ran: usize = std::thread::scope(|scope| {
        let share = |first| sections.iter().copied().skip(first).step_by(THREADS);
        let spawn = |first| scope.spawn(move || share(first).map(follow).sum::<usize>());
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(
        ran,
        sections.concat().matches("```sh").count(),
        "a `sh` block has no `text` block after it"
    );
}

#[test]
fn every_rule_has_a_section_and_every_link_a_heading() {
    let headings = RUNBOOK.lines().filter(|line| line.starts_with("##"));
    let anchor = |heading: &str| words(&heading.replace(['#', ':'], "")).replace(' ', "-");
    let anchors: Vec<_> = headings.map(|heading| anchor(heading).to_lowercase()).collect();
    let links = RUNBOOK.split("](#").skip(1).map(|rest| rest.split(')').next().unwrap());
    for name in Rule::VARIANTS.iter().map(<&str>::from).chain(links) {
        assert!(anchors.iter().any(|anchor| anchor == name), "no heading for `{name}`");
    }
}
