//! Finds the properties that make two profiles show one recording differently.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use strum::VariantArray;

use super::{Observer, PlaybackState, Timeline};
use crate::recording::{Event, Note, Recording};
use crate::terminal::{Behavior, Emulator, Notice, Profile, ProfileName, Query};

/// What two profiles differ in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The same output gives another screen or history, since only one profile has this behavior.
    Behavior(Behavior),
    /// The app sent this query, and only one profile responds to it.
    Response(Query),
    /// Both respond to the app's queries, with other values.
    ResponseValues,
    /// `TERM` or `TERM_PROGRAM`.
    Environment,
}

/// One reason for a difference between two profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cause {
    pub property: Property,
    /// The first has the behavior or the response, and the second lacks it.
    pub profiles: [ProfileName; 2],
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = self.profiles;
        match self.property {
            Property::Behavior(behavior) => {
                write!(f, "unlike {second}, {first} {}", behavior.get_description())
            }
            Property::Response(query) => {
                write!(f, "unlike {second}, {first} responds to `{query}`")
            }
            Property::ResponseValues => {
                write!(f, "{first} and {second} respond to the app's queries with different values")
            }
            Property::Environment => {
                write!(f, "{first} and {second} differ in TERM or TERM_PROGRAM")
            }
        }
    }
}

/// Why `profiles` show the run directory or cast at `path` differently at the end of `step`, where
/// 0 is the start-up. Without `step`, at the end of the first step at which they do.
///
/// If the output itself is shown differently, the result is a minimal set of behaviors that turns
/// one screen and history into the other. Otherwise it lists what may have made the app send other
/// output in the two terminals, and is empty if nothing can have.
pub fn explain_difference(
    path: &Path,
    profiles: [ProfileName; 2],
    step: Option<u32>,
) -> Result<Vec<Cause>> {
    let [first, second] = profiles.map(ProfileName::get_profile);
    let replays = [replay(path, first, step)?, replay(path, second, step)?];
    let create_cause = |property, is_in_first| Cause {
        property,
        profiles: if is_in_first { profiles } else { [profiles[1], profiles[0]] },
    };
    let mut hashes = replays[0].hashes.iter().zip(&replays[1].hashes);
    if let Some(((step, _), (_, hash))) = hashes.find(|(first, second)| first != second) {
        let differs =
            |behavior: &Behavior| first.behaviors.has(*behavior) != second.behaviors.has(*behavior);
        let candidates: Vec<_> = Behavior::VARIANTS.iter().copied().filter(differs).collect();
        let keeps_screen = |profile| Ok(replay(path, profile, Some(*step))?.hashes[0].1 == *hash);
        let required = find_required(&mut { second }, &candidates, &keeps_screen)?;
        let to_cause =
            |behavior| create_cause(Property::Behavior(behavior), first.behaviors.has(behavior));
        return Ok(required.into_iter().map(to_cause).collect());
    }
    let mut causes = Vec::new();
    for &query in &replays[0].queries {
        if first.queries.contains(&query) != second.queries.contains(&query) {
            causes.push(create_cause(Property::Response(query), first.queries.contains(&query)));
        }
    }
    if causes.is_empty() && replays[0].responses.finalize() != replays[1].responses.finalize() {
        causes.push(create_cause(Property::ResponseValues, true));
    }
    if (first.term, first.term_program) != (second.term, second.term_program) {
        causes.push(create_cause(Property::Environment, true));
    }
    Ok(causes)
}

/// Toggles in `profile` each of `candidates` that `keeps_screen` allows, and returns the others.
/// It bisects, since most candidates have no effect and each test is a replay.
fn find_required(
    profile: &mut Profile,
    candidates: &[Behavior],
    keeps_screen: &impl Fn(Profile) -> Result<bool>,
) -> Result<Vec<Behavior>> {
    let mut toggled = *profile;
    for &behavior in candidates {
        toggled.behaviors.set(behavior, !profile.behaviors.has(behavior));
    }
    if keeps_screen(toggled)? {
        *profile = toggled;
        return Ok(Vec::new());
    }
    if candidates.len() <= 1 {
        return Ok(candidates.to_vec());
    }
    // A behavior comes before those that refine it, so it is the last to be given up.
    let (general, specific) = candidates.split_at(candidates.len() / 2);
    let specific = find_required(profile, specific, keeps_screen)?;
    Ok([find_required(profile, general, keeps_screen)?, specific].concat())
}

#[derive(Default)]
struct Replay {
    /// Each selected step, with the hash of history and the screen at its end.
    hashes: Vec<(u32, String)>,
    queries: Vec<Query>,
    responses: blake3::Hasher,
}

impl Observer for Replay {
    fn notice(&mut self, notice: &Notice, _: &PlaybackState, _: &Emulator) {
        if let Notice::Query(query) = notice
            && !self.queries.contains(query)
        {
            self.queries.push(*query);
        }
    }
}

/// Replays up to the end of `step` and hashes only that, or hashes every step if it is None.
fn replay(path: &Path, profile: Profile, step: Option<u32>) -> Result<Replay> {
    let recording = Recording::open(path)?;
    let (mut timeline, mut replay) =
        (Timeline::with_profile(&recording.manifest, profile), Replay::default());
    let get_hash =
        |timeline: &Timeline| (timeline.now().step, timeline.get_screen_with_history().hash());
    for timed in recording {
        let (time, event) = timed?;
        match event {
            Event::Note(Note::Stop) => break,
            Event::Step(_) if step == Some(timeline.now().step) => break,
            Event::Step(_) if step.is_none() => replay.hashes.push(get_hash(&timeline)),
            _ => {}
        }
        timeline.apply(time, &event, &mut replay);
        replay.responses.update(&timeline.terminal().take_answers());
    }
    replay.hashes.push(get_hash(&timeline));
    Ok(replay)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use ProfileName::{Alacritty, Ghostty, Silent, Tmux, Vscode, Xterm};

    /// The causes for a cast of 10x3 with `output`, and then a resize to `size`.
    fn explain(
        profiles: [ProfileName; 2],
        output: &str,
        size: &str,
    ) -> Vec<(Property, ProfileName)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines = [
            json!({ "version": 2, "width": 10, "height": 3 }),
            json!([1, "o", output]),
            json!([2, "r", size]),
        ];
        std::fs::write(&file, lines.map(|line| format!("{line}\n")).concat()).unwrap();
        let causes = explain_difference(file.path(), profiles, None).unwrap();
        causes.iter().map(|cause| (cause.property, cause.profiles[0])).collect()
    }

    #[test]
    fn only_the_responsible_behaviors_are_named() {
        for (profiles, output, size, behavior, owner) in [
            ([Xterm, Tmux], "👍🏽|", "10x3", Behavior::JoinsEmoji, Tmux),
            ([Alacritty, Ghostty], "a\x1b[2J", "10x3", Behavior::EraseDisplaySaves, Alacritty),
            ([Ghostty, Xterm], "abcdefgh\r\n", "4x3", Behavior::Reflows, Ghostty),
            ([Ghostty, Vscode], "abcdef", "4x3", Behavior::ReflowCutsCursorLine, Vscode),
        ] {
            assert_eq!(explain(profiles, output, size), [(Property::Behavior(behavior), owner)]);
        }
    }

    #[test]
    fn equal_screens_leave_responses_and_the_environment() {
        let response = (Property::Response(Query::CursorPosition), Xterm);
        assert_eq!(explain([Silent, Xterm], "a\x1b[6n", "10x3"), [response]);
        assert_eq!(
            explain([Xterm, Alacritty], "a\x1b[c", "10x3"),
            [(Property::ResponseValues, Xterm)]
        );
        assert_eq!(explain([Xterm, Tmux], "a", "10x3"), [(Property::Environment, Xterm)]);
        assert_eq!(explain([Xterm, Alacritty], "a", "10x3"), []);
    }
}
