//! What a session drives: an app in a terminal, or in a window.

pub mod directory;
mod error;
pub mod pty;
pub mod recorder;
#[cfg(feature = "window")]
pub mod window;

use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::Settled;
use frameaudit_analyzers::snapshot::Capture;

pub use self::error::{Result, SessionError, fail_step};
pub use self::pty::PendingWork;
use crate::scenario::Input;
use crate::target::recorder::EventRecorder;

/// Every method records what happens meanwhile in `recorder`. Dropping a target ends its app.
pub trait Target: Send {
    /// Waits until the app has started and settled, and can take `input` if there is any.
    fn prepare(
        &mut self,
        input: Option<&Input>,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<Settled>;

    /// Delivers the input, and lets the app settle.
    fn send(
        &mut self,
        input: &Input,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<Settled>;

    /// Returns when something has been recorded, or at `until`.
    fn poll_events(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<()>;

    /// Records until `until`, or until the app ends.
    fn idle(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<()> {
        wait_until(self, recorder, until, |_, _| Ok(false)).map(drop)
    }

    /// Returns work that may still change the screen without further input: a one-shot timer due
    /// within `horizon`, a child that the last input started, or an unanswered request.
    ///
    /// It does not wait for the work. A timer counts as one-shot until it has been seen to repeat,
    /// so call it in a loop with [`poll_events`](Self::poll_events). `None` also means that the target cannot tell.
    fn get_pending_work(
        &mut self,
        _recorder: &mut EventRecorder,
        _horizon: Duration,
    ) -> Result<Option<PendingWork>> {
        Ok(None)
    }

    /// Whether the kernel shows that only input can wake the app, so that a wait for its screen to
    /// change can be skipped. It records that evidence. False also means that the target cannot tell.
    fn check_quiescence(&mut self, _recorder: &mut EventRecorder) -> Result<bool> {
        Ok(false)
    }

    /// Whether the app has left its screen to a child, such as an editor or a shell command. Call it
    /// after every step, since it compares with the previous call.
    fn is_handed_over(&mut self, _recorder: &mut EventRecorder) -> Result<bool> {
        Ok(false)
    }

    /// How many frames the app has drawn.
    fn frames(&self, recorder: &EventRecorder) -> u64;

    /// Waits for an app that is on its way out, before it would be stopped.
    fn wait_for_exit(&mut self, recorder: &mut EventRecorder, timeout: Duration) -> Result<()>;

    /// Records what the checks still need after the last step, such as an exit that is under way.
    fn wait_before_stop(&mut self, recorder: &mut EventRecorder, timeout: Duration) -> Result<()> {
        self.wait_for_exit(recorder, timeout)
    }

    /// The text that goes with a failure.
    fn detail(&mut self, recorder: &mut EventRecorder) -> String {
        recorder.timeline.screen().text().trim_end().to_owned()
    }

    /// The app's last complete frame, or its last screen if it has ended.
    fn capture(&mut self, recorder: &mut EventRecorder) -> Result<Capture> {
        Ok(Capture::Cells(match recorder.ending() {
            Some(_) => recorder.timeline.screen(),
            None => recorder.terminal().screen().clone(),
        }))
    }

    /// Adds the last capture to the recording, if that does not hold every frame.
    fn record_capture(&mut self, _recorder: &mut EventRecorder) -> Result<()> {
        Ok(())
    }

    /// Records what is left to record when the run is over.
    fn conclude(&mut self, _recorder: &mut EventRecorder) -> Result<()> {
        Ok(())
    }

    /// Asks the app to end, gives it a moment, and kills what is left. Nothing more is recorded.
    fn stop(&mut self);
}

/// Records events until `condition` holds, and returns whether it did before the app exited or
/// `deadline` passed. It is evaluated first, and again after each event.
pub fn wait_until<T: Target + ?Sized>(
    target: &mut T,
    recorder: &mut EventRecorder,
    deadline: Instant,
    mut condition: impl FnMut(&mut T, &mut EventRecorder) -> Result<bool>,
) -> Result<bool> {
    while !condition(target, recorder)? {
        if recorder.ending().is_some() || Instant::now() >= deadline {
            return Ok(false);
        }
        target.poll_events(recorder, deadline)?;
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_signal_name_of_a_scenario_has_a_number() {
        for name in crate::scenario::signal::NAMES.split(' ') {
            assert_eq!(crate::os::Signal::from_name(name).unwrap().to_string(), name);
        }
    }
}
