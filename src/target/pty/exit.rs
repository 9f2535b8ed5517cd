//! An app that has released the terminal must exit, unless it has a keep-alive reason.

use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::{KeepAliveReason, Note};

use super::Pty;
use super::ownership::{Mark, ScreenState, shows_prompt};
use super::pending::find_pending_work;
use super::sampling::{ActivitySample, OutputState, PAUSE_TIMEOUT};
use crate::os::Activity;
use crate::target::Result;
use crate::target::recorder::EventRecorder;

/// From the last output of such an app to its end.
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

impl Pty {
    /// Why an app that released the screen is not expected to exit.
    pub(super) fn get_keep_alive_reason(
        &self,
        activity: &Activity,
        recorder: &mut EventRecorder,
    ) -> Option<KeepAliveReason> {
        let released = self.ownership.get_release()?;
        let reads = match activity {
            Activity::Paused(pause) if pause.is_stopped => return Some(KeepAliveReason::Stopped),
            Activity::Paused(pause) => pause.reads_terminal,
            Activity::Hidden if self.output_state == OutputState::AtRest => true,
            _ => return None,
        };
        // Reading alone is no reason: an open stdin is what keeps many a hung app alive.
        let is_in_use = match self.ownership.raw {
            Some(_) => reads || self.ownership.has_drawn_since(released),
            None => reads && shows_prompt(recorder),
        };
        is_in_use.then_some(KeepAliveReason::Reading)
    }

    /// Whether a child, or a program that the app has become, has the terminal since `released`.
    fn has_successor(&self, activity: &Activity, released: Mark) -> bool {
        activity.get_pause().is_some_and(|pause| {
            pause.newest_child >= Some(released.time)
                || (pause.newest_exec >= Some(released.time)
                    && self.ownership.has_drawn_since(released))
        })
    }

    fn get_due_time(&self) -> Option<Instant> {
        Some(self.ownership.get_release()?.time.max(self.connection.last_output) + EXIT_TIMEOUT)
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.get_due_time().is_some_and(|due| Instant::now() >= due)
    }

    /// When such an app is overdue, unless `record_hang` has evaluated this silence.
    pub(super) fn get_exit_deadline(&self) -> Option<Instant> {
        let due = self.get_due_time().filter(|_| !self.connection.has_ended);
        due.filter(|&due| Some(due) != self.evaluated_exit_deadline)
    }

    /// Records that an overdue app has no keep-alive reason, once for each silence.
    pub(super) fn record_hang(
        &mut self,
        activity: &Activity,
        recorder: &mut EventRecorder,
    ) -> Result<()> {
        let deadline = self.get_exit_deadline().filter(|_| self.is_overdue());
        let Some((deadline, released)) = deadline.zip(self.ownership.get_release()) else {
            return Ok(());
        };
        // An app that ticks pauses soon. One that keeps running gets the timeout of an `exit` step.
        let is_running = matches!(activity, Activity::Running);
        if !is_running || deadline.elapsed() >= PAUSE_TIMEOUT {
            self.evaluated_exit_deadline = Some(deadline);
        }
        if !is_running
            && self.get_keep_alive_reason(activity, recorder).is_none()
            && !self.has_successor(activity, released)
        {
            recorder.note(Note::Lingered { reason: None })?;
        }
        Ok(())
    }

    /// Whether such an app is overdue, with no child, request or timer that could bring it back
    /// before `deadline`.
    pub(super) fn has_abandoned_terminal(
        &self,
        sample: &ActivitySample,
        deadline: Instant,
    ) -> bool {
        let Some((released, pause)) = self.ownership.get_release().zip(sample.activity.get_pause())
        else {
            return false;
        };
        let horizon = deadline.saturating_duration_since(sample.now);
        self.is_overdue()
            && !pause.is_stopped
            && !pause.has_hidden_timer
            && pause.background.is_empty()
            && pause.newest_child.max(pause.newest_exec) < Some(released.time)
            && !pause.channels.iter().any(|channel| channel.is_external)
            && find_pending_work(sample, &self.timer_history, horizon).is_none()
    }

    /// Waits for such an app to end, and records it if it does not.
    pub(super) fn wait_for_released_app(
        &mut self,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<()> {
        let deadline = Instant::now() + timeout.max(EXIT_TIMEOUT);
        while let Some(released) =
            self.ownership.get_release().filter(|_| recorder.ending().is_none())
        {
            let activity = self.sample(recorder, Instant::now() + EXIT_TIMEOUT)?.activity;
            let is_late = Instant::now() >= deadline;
            let reason = match (self.get_keep_alive_reason(&activity, recorder), &activity) {
                (Some(reason), _) => Some(reason),
                _ if !self.is_overdue() && is_late => Some(KeepAliveReason::Working),
                _ if !self.is_overdue() || recorder.ending().is_some() => continue,
                _ if self.has_successor(&activity, released) => Some(KeepAliveReason::Child),
                // On a busy machine it may only be slow.
                (_, Activity::Running) if !is_late => continue,
                _ => None,
            };
            if self.ownership.get_release().is_some() {
                self.ownership.screen = ScreenState::LineMode;
            }
            recorder.note(Note::Lingered { reason })?;
        }
        Ok(())
    }
}
