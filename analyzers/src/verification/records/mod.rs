//! Intended screens from `frame.intended` records, which any framework can write.
//!
//! The app appends a record to the audit log, and then writes a marker after the frame's bytes.
//! At each marker, the terminal's screen is compared with the rows of the records up to it.

mod frame;
mod reader;
mod record;
mod stray;
#[cfg(test)]
mod tests;
mod verifier;

use std::path::Path;

use anyhow::Result;

use self::verifier::Verifier;
use super::Verification;
use crate::Verdict;
use crate::log::Epoch;
use crate::recording::{Recording, file};
use crate::terminal::ProfileName;
use crate::timeline::Timeline;

/// Verifies the finished run in `directory`, which began at `start`, as `terminal` shows it. The
/// frames that lack a valid record or a marker are added to `verdict` as inconclusive.
pub fn verify_records(
    directory: &Path,
    terminal: ProfileName,
    start: Epoch,
    verdict: &mut Verdict,
) -> Result<Verification> {
    let verifier = Verification::replay(directory, Some(terminal), || {
        Verifier::new(directory.join(file::AUDIT_LOG))
    })?;
    verifier.finish(start, verdict)
}

/// Verifies a run in progress, and plays each of its events once.
pub struct LiveRecords {
    recording: Recording,
    timeline: Timeline,
    verifier: Verifier,
    is_traced: bool,
}

impl LiveRecords {
    fn open(directory: &Path, is_traced: bool) -> Result<Self> {
        let recording = Recording::open(directory)?;
        let mut timeline = Timeline::new(&recording.manifest);
        if is_traced {
            timeline.terminal().start_tracing();
        }
        let verifier = Verifier::new(directory.join(file::AUDIT_LOG));
        Ok(Self { recording, timeline, verifier, is_traced })
    }

    /// The outcome for all that has been recorded in `directory`. `state` is None at the first call.
    pub fn update(state: &mut Option<Self>, directory: &Path) -> Result<Verification> {
        let mut live = state.take().map_or_else(|| Self::open(directory, false), Ok)?;
        live.play_new_events()?;
        // Tracing is slow, so it starts with a replay at the first mismatch.
        if !live.is_traced && !live.verifier.as_ref().findings.is_empty() {
            live = Self::open(directory, true)?;
            live.play_new_events()?;
        }
        Ok(state.insert(live).verifier.as_ref().clone())
    }

    fn play_new_events(&mut self) -> Result<()> {
        self.recording.resume()?;
        for timed in &mut self.recording {
            let (time, event) = timed?;
            self.timeline.apply(time, &event, &mut self.verifier);
            self.timeline.terminal().take_answers();
        }
        Ok(())
    }
}
