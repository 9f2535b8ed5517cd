//! Delays a read of the screen while a background job may still draw the result.

use std::time::Instant;

use super::Pty;
use super::settling::BUSY_TIMEOUT;
use crate::target::Result;
use crate::target::recorder::EventRecorder;

impl Pty {
    /// Waits, at most until `deadline`, while a job that can write to the terminal is younger than
    /// [`BUSY_TIMEOUT`], or the app has been silent since the last input. Returns whether it waited.
    pub(super) fn wait_for_background_output(
        &mut self,
        recorder: &mut EventRecorder,
        deadline: Instant,
    ) -> Result<bool> {
        let mut has_waited = false;
        while recorder.ending().is_none() && Instant::now() < deadline {
            let is_silent = self.connection.last_output < self.last_input_step;
            let mut jobs = self.background.iter().filter(|job| job.has_terminal_output);
            if !jobs.any(|job| is_silent || job.busy_since.elapsed() < BUSY_TIMEOUT) {
                break;
            }
            self.sample(recorder, deadline)?;
            has_waited = true;
        }
        Ok(has_waited)
    }
}
