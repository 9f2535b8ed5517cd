//! Samples what the app is doing, and records its pauses, which end frames.

use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::Note;

use super::Pty;
use super::pending::{PendingWork, find_pending_work, find_recent_job};
use super::timeouts::{QUIET_WINDOW, SHORT_TIMER};
use crate::os::Activity;
use crate::target::Result;
use crate::target::recorder::EventRecorder;

/// The kernel has no event for "all threads blocked", so it is sampled: soon after output or input,
/// when a fast app is done, and less often as time passes, to leave the processor to a slow one.
const MIN_SAMPLE_INTERVAL: Duration = Duration::from_micros(60);
const MAX_SAMPLE_INTERVAL: Duration = Duration::from_millis(4);
/// Silence this long ends a frame although the app is busy: a user would have seen the screen.
const FRAME_GAP: Duration = Duration::from_millis(12);
/// An app that animates pauses many times within this, even on a loaded machine.
pub const PAUSE_TIMEOUT: Duration = Duration::from_millis(500);

/// A timer that is due later than this is an idle timeout, which no run's waits would add up to.
const IDLE_TIMER: Duration = Duration::from_secs(600);

/// The furthest state that a sample has shown since the last output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputState {
    Writing,
    Paused,
    AtRest,
}

pub struct ActivitySample {
    pub now: Instant,
    pub launch: Instant,
    pub activity: Activity,
    pub has_unread_input: bool,
    pub last_output: Instant,
    /// When the step that sent the last input began, or `launch` if there has been none.
    pub last_input_step: Instant,
    /// Bursts of output so far, and those of them that were frames.
    pub bursts: u64,
    pub frames: u64,
}

#[cfg(test)]
impl ActivitySample {
    /// The first sample of an app that was launched at `now`.
    pub fn new(now: Instant, activity: Activity) -> Self {
        let (last_output, last_input_step) = (now, now);
        Self {
            now,
            launch: now,
            activity,
            has_unread_input: false,
            last_output,
            last_input_step,
            bursts: 0,
            frames: 0,
        }
    }
}

impl Pty {
    pub(super) fn create_sample(
        &self,
        activity: Activity,
        has_unread_input: bool,
        recorder: &EventRecorder,
    ) -> ActivitySample {
        ActivitySample {
            now: Instant::now(),
            launch: self.launch_time,
            activity,
            has_unread_input,
            last_output: self.connection.last_output,
            last_input_step: self.last_input_step,
            bursts: self.bursts,
            frames: recorder.now().frames,
        }
    }

    /// Waits one sample interval for output, and if none arrives, reads the process state.
    pub(super) fn sample(
        &mut self,
        recorder: &mut EventRecorder,
        until: Instant,
    ) -> Result<ActivitySample> {
        let since = self.connection.last_output.max(self.last_settle_start).elapsed();
        let interval = (since / 4).clamp(MIN_SAMPLE_INTERVAL, MAX_SAMPLE_INTERVAL);
        let has_event = self.exchange(recorder, until.min(Instant::now() + interval))?;
        // It also delivers input that is on its way, so that the reader is seen to wake.
        let has_unread_input = self.connection.has_unread_input();
        if has_event {
            return Ok(self.create_sample(Activity::Running, has_unread_input, recorder));
        }
        self.connection.record_tty(recorder)?;
        if recorder.now().tty.is_some_and(|tty| tty.canonical) {
            self.last_responsive = Instant::now();
        }
        let device = &self.connection.device;
        let mut activity = self
            .tree
            .as_mut()
            .map_or(Activity::Hidden, |tree| tree.sample_foreground(|| !device.has_output()));
        if let Activity::Paused(pause) = &mut activity {
            if !pause.terminal_reads.is_empty()
                && let Some(timeout) = device.get_read_timeout()
            {
                pause.add_read_timers(timeout);
            }
            if pause.reads_terminal {
                self.last_responsive = Instant::now();
            }
            self.timer_history.record(&pause.timers, self.last_input_step);
            self.background.clone_from(&pause.background);
        }
        let silence = self.connection.last_output.elapsed();
        let state = match &activity {
            Activity::Paused(pause)
                if (pause.has_hidden_timer || !pause.background.is_empty())
                    && silence < QUIET_WINDOW =>
            {
                OutputState::Paused
            }
            Activity::Paused(pause) if pause.reads_terminal && pause.sleeps_for(SHORT_TIMER) => {
                OutputState::AtRest
            }
            Activity::Hidden if silence >= QUIET_WINDOW => OutputState::AtRest,
            Activity::Paused(_) => OutputState::Paused,
            _ if silence >= FRAME_GAP => OutputState::Paused,
            _ => OutputState::Writing,
        };
        if state > self.output_state && !self.connection.pending_output.is_typing_secret {
            let output = recorder.output;
            self.connection.flush_output(recorder)?;
            if recorder.output > output {
                // It may have held a query, whose answer wakes the app.
                self.ownership.update(recorder);
                return Ok(self.create_sample(Activity::Running, has_unread_input, recorder));
            }
            self.bursts += u64::from(self.output_state == OutputState::Writing);
            self.output_state = state;
            recorder.note(if state == OutputState::AtRest { Note::Rest } else { Note::Pause })?;
            recorder.flush()?;
        }
        self.ownership.update(recorder);
        Ok(self.create_sample(activity, has_unread_input, recorder))
    }

    /// Samples the app until it pauses, and returns the work that it has in progress.
    pub(super) fn sample_pending_work(
        &mut self,
        recorder: &mut EventRecorder,
        horizon: Duration,
    ) -> Result<Option<PendingWork>> {
        let deadline = Instant::now() + PAUSE_TIMEOUT;
        while recorder.ending().is_none() {
            let sample = self.sample(recorder, deadline)?;
            let (now, last_input) = (sample.now, sample.last_input_step);
            match sample.activity {
                Activity::Paused(_) => {
                    return Ok(find_pending_work(&sample, &self.timer_history, horizon));
                }
                Activity::Running if now < deadline => {}
                // A job that keeps starting processes can hide every pause.
                _ if let Some(job) = find_recent_job(&self.background, now) => {
                    return Ok(Some(job));
                }
                // Before the first input, a child may be the app itself under a launcher.
                _ if last_input == self.launch_time => break,
                _ => {
                    let pid =
                        self.tree.as_ref().and_then(|tree| tree.find_running_child(last_input));
                    return Ok(pid.map(|pid| PendingWork::Child { pid }));
                }
            }
        }
        Ok(None)
    }

    /// Takes one sample, and records [`Note::Quiescent`] if only input can wake the app.
    pub(super) fn sample_quiescence(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        if self.tree.is_none() || recorder.ending().is_some() {
            return Ok(false);
        }
        let sample = self.sample(recorder, Instant::now())?;
        let is_quiescent = !sample.has_unread_input
            && self.output_state == OutputState::AtRest
            && sample.activity.get_pause().is_some_and(|it| it.is_quiescent_for(IDLE_TIMER));
        if is_quiescent {
            recorder.note(Note::Quiescent)?;
        }
        Ok(is_quiescent)
    }

    pub(super) fn exchange(
        &mut self,
        recorder: &mut EventRecorder,
        until: Instant,
    ) -> Result<bool> {
        let has_event = self.connection.exchange(recorder, until)?;
        if has_event {
            self.output_state = OutputState::Writing;
            self.ownership.update(recorder);
        }
        Ok(has_event)
    }

    /// Returns after output, a pause or the app's end, or at `until`.
    pub(super) fn wait_for_event(
        &mut self,
        recorder: &mut EventRecorder,
        until: Instant,
    ) -> Result<()> {
        let before = (recorder.output, self.output_state);
        while self.may_change_output_state(recorder) {
            self.sample(recorder, until)?;
            if (recorder.output, self.output_state) != before
                || recorder.ending().is_some()
                || Instant::now() >= until
            {
                return Ok(());
            }
        }
        recorder.flush()?;
        let exit_deadline = self.get_exit_deadline().filter(|&deadline| deadline < until);
        if self.exchange(recorder, exit_deadline.unwrap_or(until))? || exit_deadline.is_none() {
            return Ok(());
        }
        let activity = self.sample(recorder, until)?.activity;
        self.record_hang(&activity, recorder)
    }

    /// An app that ticks without drawing would otherwise be sampled indefinitely.
    fn may_change_output_state(&self, recorder: &EventRecorder) -> bool {
        let is_due = self.output_state == OutputState::Paused
            && self.connection.last_output.elapsed() < 2 * SHORT_TIMER;
        recorder.ending().is_none() && (self.output_state == OutputState::Writing || is_due)
    }
}
