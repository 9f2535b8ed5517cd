//! `run-incomplete`: a run directory whose recording was cut short has no verdict.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use crate::recording::{Event, Manifest, Note, Recording, file};
use crate::timeline::PlaybackState;
use crate::{Finding, Rule};

/// The finding for the recording at `path`, if it is incomplete. `end` is its final state.
///
/// A bare cast does not record its end, and a run that is still being recorded is not cut.
pub(super) fn check_end(path: &Path, manifest: &Manifest, end: &PlaybackState) -> Option<Finding> {
    // `run.json` gets the exit status only after the last step.
    let has_end = end.is_stopped || (end.ending.is_some() && manifest.exit.is_some());
    if !path.is_dir() || (has_end && !manifest.interrupted) || is_being_recorded(path) {
        return None;
    }
    let cause = match has_end {
        true => "frameaudit was interrupted or failed with an error",
        false => "frameaudit was killed, the disk was full, or a file was truncated",
    };
    let message = format!(
        "the recording in {} ends before the run was complete, so it has no verdict: {cause}",
        path.display()
    );
    Some(Finding::new(Rule::RunIncomplete, message).at(end.location()))
}

/// The `run-incomplete` finding for the recording at `path`, without running any other check.
pub fn check_completeness(path: &Path) -> Result<Option<Finding>> {
    let recording = Recording::open(path)?;
    let (manifest, mut end) = (recording.manifest.clone(), PlaybackState::default());
    for timed in recording {
        match timed?.1 {
            Event::Step(_) => end.step += 1,
            Event::Note(Note::Stop) => end.is_stopped = true,
            Event::Note(Note::Exit(status)) => end.ending = Some(status),
            _ => {}
        }
    }
    Ok(check_end(path, &manifest, &end))
}

/// The process that records a run holds an exclusive lock on its cast.
fn is_being_recorded(directory: &Path) -> bool {
    File::open(directory.join(file::CAST))
        .is_ok_and(|cast| matches!(cast.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}
