//! Whether the app has left its screen to a child, such as an editor or a shell command.

use std::time::{Duration, Instant};

use super::Pty;
use crate::os::Activity;
use crate::target::Result;
use crate::target::recorder::EventRecorder;

/// An app that has settled pauses many times within this, even if it animates.
const PAUSE_TIMEOUT: Duration = Duration::from_millis(200);

/// The state at the previous sample. A process is identified by when it was first seen.
#[derive(Default)]
pub struct Handover {
    release_count: u64,
    /// The youngest child that read the terminal. It may be the app itself, under a launcher.
    reader: Option<Instant>,
    /// The child that began to read the terminal when the app released the screen.
    child: Option<Instant>,
}

impl Pty {
    pub(super) fn sample_handover(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        let deadline = Instant::now() + PAUSE_TIMEOUT;
        let mut reader = None;
        while self.tree.is_some() && recorder.ending().is_none() && Instant::now() < deadline {
            match &self.sample(recorder, deadline)?.activity {
                Activity::Running => continue,
                Activity::Paused(pause) => reader = pause.newest_reading_child,
                Activity::Hidden => {}
            }
            break;
        }
        let (previous, release_count) = (&self.handover, self.ownership.release_count);
        // A release before the first input is a launcher's, or a splash screen's.
        let is_new_child = release_count > previous.release_count
            && reader > previous.reader
            && self.last_input_step > self.launch_time;
        let child = reader.filter(|_| is_new_child || reader == previous.child);
        self.handover = Handover { release_count, reader, child };
        let is_in_line_mode =
            self.ownership.get_release().is_some() && self.ownership.raw.is_none();
        Ok(child.is_some() || is_in_line_mode)
    }
}
