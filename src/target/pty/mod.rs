//! An app in a pseudo-terminal.

mod background;
mod connection;
mod evidence;
mod exit;
mod handover;
mod idle;
mod input;
mod ownership;
mod pending;
mod pending_output;
mod readiness;
mod sampling;
mod sent_bytes;
mod settling;
mod stall;
mod timeouts;

use std::process::Command;
use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::{Note, Settled};
use frameaudit_analyzers::{Micros, Pos};

use self::connection::PtyConnection;
use self::input::Delivery;
use self::ownership::{ScreenState, TerminalOwnership};
pub use self::pending::PendingWork;
use self::pending::TimerHistory;
use self::sampling::OutputState;
use self::settling::{ActivityHistory, Settling};
use self::timeouts::Cause;
use crate::os::cancel::Cancel;
pub use crate::os::pty::Device;
use crate::os::{Activity, BackgroundJob, Tree};
use crate::scenario::input::keyboard;
use crate::scenario::{Input, LaunchConfig, Settle};
use crate::target::Result;
use crate::target::Target;
use crate::target::recorder::EventRecorder;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lifecycle {
    Starting,
    /// The screen can be read, but a key could be lost.
    Displaying,
    Interactive,
}

pub struct Pty {
    connection: PtyConnection,
    /// None if the process state is unavailable or not to be used.
    tree: Option<Tree>,
    ownership: TerminalOwnership,
    handover: handover::Handover,
    history: ActivityHistory,
    timer_history: TimerHistory,
    /// When the last input step began, or the launch.
    last_input_step: Instant,
    output_state: OutputState,
    /// Stretches of output that have ended in a pause.
    bursts: u64,
    launch_time: Instant,
    last_settle_start: Instant,
    last_click: Option<(Pos, Instant)>,
    lifecycle: Lifecycle,
    /// How the app last settled, and how much it had written by then.
    settled: Option<(Settled, u64)>,
    /// When the app was last seen reading the terminal, or outside raw mode.
    last_responsive: Instant,
    /// `Note::Unresponsive` has been recorded for the input that is still unread.
    is_unresponsive: bool,
    is_suspended: bool,
    /// The background jobs of the last pause.
    background: Vec<BackgroundJob>,
    evaluated_exit_deadline: Option<Instant>,
}

impl Pty {
    pub fn start(
        command: Command,
        sandbox: Option<&crate::os::SandboxPolicy>,
        launch: &LaunchConfig,
        cancel: &Cancel,
        recorder: &mut EventRecorder,
    ) -> Result<Self> {
        let connection =
            PtyConnection::start(command, sandbox, launch.size, cancel.clone(), recorder)?;
        let tree = connection.process.open_tree(&connection.device);
        Ok(Self {
            tree: tree.filter(|_| launch.settle != Some(Settle::Quiet)),
            ownership: TerminalOwnership::default(),
            handover: handover::Handover::default(),
            history: ActivityHistory::default(),
            timer_history: TimerHistory::default(),
            last_input_step: connection.last_output,
            output_state: OutputState::Paused,
            bursts: 0,
            launch_time: connection.last_output,
            last_settle_start: connection.last_output,
            last_click: None,
            lifecycle: Lifecycle::Starting,
            settled: None,
            last_responsive: connection.last_output,
            is_unresponsive: false,
            is_suspended: false,
            background: Vec::new(),
            evaluated_exit_deadline: None,
            connection,
        })
    }

    fn settle(
        &mut self,
        cause: Cause,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<Settled> {
        self.last_settle_start = Instant::now();
        let mut settling = Settling::new(
            cause,
            &self.create_sample(Activity::Running, false, recorder),
            &self.history,
            timeout,
        );
        let (mut is_stalled, mut max_unread_count) = (false, 0);
        let settled = loop {
            if recorder.ending().is_some() {
                break Settled::Ended;
            }
            let sample = self.sample(recorder, Instant::now() + timeout)?;
            let reason = self.get_keep_alive_reason(&sample.activity, recorder);
            if let ScreenState::Released { is_in_use, .. } = &mut self.ownership.screen {
                *is_in_use = reason.is_some();
            }
            self.is_unresponsive &= sample.has_unread_input;
            is_stalled = cause != Cause::Observation
                && !self.is_unresponsive
                && self.is_input_stalled(&sample, &mut max_unread_count);
            if self.ownership.expects_exit() && cause != Cause::Keystroke {
                // Its exit should follow, and belongs to this step.
                if self.is_overdue() || Instant::now() >= settling.deadline {
                    self.record_hang(&sample.activity, recorder)?;
                    break Settled::Released;
                }
                continue;
            }
            if is_stalled {
                settling.extend_deadline(sample.now);
            }
            if let Some(settled) = settling.evaluate(&sample, &mut self.history) {
                break if recorder.ending().is_some() { Settled::Ended } else { settled };
            }
        };
        if settled == Settled::Unread && is_stalled {
            self.is_unresponsive = true;
            recorder.note(Note::Unresponsive { timeout_us: timeout.as_micros() as Micros })?;
        }
        self.record_suspension(recorder)?;
        self.settled = (cause != Cause::Keystroke).then_some((settled, recorder.output));
        Ok(settled)
    }

    /// A stopped descendant does not count: only the process that a shell waits for returns the prompt.
    fn record_suspension(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        let pid = self.connection.process.pid().as_raw_pid();
        let is_stopped = self.tree.as_ref().is_some_and(|tree| tree.is_stopped(pid));
        if !std::mem::replace(&mut self.is_suspended, is_stopped) && is_stopped {
            // The app may have restored the tty after the last sample, just before it stopped.
            self.connection.record_tty(recorder)?;
            recorder.note(Note::Suspended)?;
        }
        Ok(())
    }
}

impl Target for Pty {
    fn prepare(
        &mut self,
        input: Option<&Input>,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<Settled> {
        let needs_keys = match input {
            None | Some(Input::Resize(_) | Input::Signal(_)) => false,
            Some(Input::Keys { keys, .. }) => {
                let characters = recorder.now().tty.map(|tty| tty.signal_characters);
                let (characters, modes) =
                    (characters.unwrap_or_default(), recorder.terminal().modes());
                !keys.iter().all(|&key| {
                    matches!(keyboard::press(key, modes).as_bytes(), &[byte] if characters.contains(byte))
                })
            }
            Some(_) => true,
        };
        let required = if needs_keys { Lifecycle::Interactive } else { Lifecycle::Displaying };
        // An app that has handed the terminal to a child must acquire it again first.
        if needs_keys && self.ownership.expects_exit() {
            self.lifecycle = self.lifecycle.min(Lifecycle::Displaying);
        }
        if needs_keys && self.lifecycle < required {
            self.settled = None;
        }
        self.wait_until_ready(required, recorder, timeout)?;
        let was_released = self.ownership.get_release().is_some();
        self.exchange(recorder, Instant::now())?;
        let deadline = Instant::now() + timeout;
        let mut settled = match self.settled {
            Some((settled, output)) if output == recorder.output && recorder.ending().is_none() => {
                settled
            }
            // A second bounded wait would show no more than the first.
            Some((settled @ Settled::Busy, _)) if input.is_some() => settled,
            _ => self.settle(Cause::Observation, recorder, timeout)?,
        };
        // An app that has been busy and silent since the input still shows the screen from before it.
        while input.is_none()
            && settled == Settled::Busy
            && self.connection.last_output < self.last_input_step
            && let Some(remaining) = deadline.checked_duration_since(Instant::now())
        {
            settled = self.settle(Cause::Observation, recorder, remaining)?;
        }
        if input.is_none() && self.wait_for_background_output(recorder, deadline)? {
            settled = self.settle(Cause::Observation, recorder, timeout)?;
        }
        // It may have released the terminal during that wait.
        if needs_keys && !was_released && self.ownership.expects_exit() {
            self.lifecycle = Lifecycle::Displaying;
            self.wait_until_ready(required, recorder, timeout)?;
            return self.settle(Cause::Observation, recorder, timeout);
        }
        Ok(settled)
    }

    fn send(
        &mut self,
        input: &Input,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<Settled> {
        if let ScreenState::Released { is_in_use: true, .. } = self.ownership.screen {
            self.ownership.screen = ScreenState::LineMode;
        }
        self.tree.iter_mut().for_each(Tree::begin_input);
        self.last_input_step = Instant::now();
        Delivery { pty: self, recorder, timeout }.deliver(input)
    }

    fn poll_events(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<()> {
        self.wait_for_event(recorder, until)
    }

    fn get_pending_work(
        &mut self,
        recorder: &mut EventRecorder,
        horizon: Duration,
    ) -> Result<Option<PendingWork>> {
        self.sample_pending_work(recorder, horizon)
    }

    fn check_quiescence(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        self.sample_quiescence(recorder)
    }

    fn is_handed_over(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        self.sample_handover(recorder)
    }

    fn frames(&self, recorder: &EventRecorder) -> u64 {
        recorder.now().frames
    }

    fn wait_for_exit(&mut self, recorder: &mut EventRecorder, timeout: Duration) -> Result<()> {
        // A wait may have returned in mid-frame, or just before the app's end.
        if self.output_state == OutputState::Writing {
            self.settle(Cause::Keystroke, recorder, timeout)?;
        }
        self.wait_for_released_app(recorder, timeout)?;
        self.connection.flush_output(recorder)
    }

    fn wait_before_stop(&mut self, recorder: &mut EventRecorder, timeout: Duration) -> Result<()> {
        if self.ownership.get_release().is_none() {
            self.wait_for_exit(recorder, timeout)?;
            self.record_timer_repaints(recorder)?;
        }
        self.wait_for_exit(recorder, timeout)
    }

    fn stop(&mut self) {
        self.connection.hang_up();
        self.connection.process.kill();
    }
}
