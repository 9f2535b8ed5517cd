//! When a window's app has taken in an input, and when its pixels have stopped changing.

use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::Settled;

use super::Window;
use super::devices::Move;
use crate::os::Activity;
use crate::target::recorder::EventRecorder;
use crate::target::{Result, fail_step};

/// How often the kernel is asked about an app that does not draw.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(3);
/// A timer that ends sooner is waited out, and an app that polls gets as long to draw.
const SHORT_TIMER: Duration = Duration::from_millis(150);
/// An app that draws faster than any display may read its keys on a slower clock of its own,
/// seldom below 30 Hz.
const FAST_FRAME: Duration = Duration::from_millis(10);
const SLOW_TICK: Duration = Duration::from_millis(35);
/// Toolkits take a release and a press in the same millisecond for a key that repeats.
const MIN_EVENT_GAP: Duration = Duration::from_millis(2);
/// The pixels are still once so many frames have repeated them, over a slow tick at least.
const STILL_FRAMES: u64 = 2;
/// The longest wait for an app that works and draws nothing.
pub const MAX_WORK: Duration = Duration::from_secs(2);
/// A transition is over within this. What moves for longer is an animation.
pub const TRANSITION: Duration = Duration::from_secs(1);

/// How long an app that draws nothing is given, if it polls and if it works.
#[derive(Clone, Copy)]
struct IdleTimeouts {
    polling: Duration,
    working: Duration,
}

const DEFAULT_TIMEOUTS: IdleTimeouts = IdleTimeouts { polling: SHORT_TIMER, working: MAX_WORK };
/// For an app that has said that it has read the input, so that no more can overtake it.
const ACKNOWLEDGED_TIMEOUTS: IdleTimeouts =
    IdleTimeouts { polling: SLOW_TICK, working: SHORT_TIMER };

impl Window {
    /// Makes the moves at once, and waits for a frame that the app drew after it had read them.
    pub(super) fn make(
        &mut self,
        moves: &[Move],
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<()> {
        moves.iter().try_for_each(|step| step.make(&self.desktop))?;
        let is_pinged = self.desktop.ping()?;
        self.desktop.sync()?;
        // The app may have read its input for the next frame already.
        let (sent, stale_frame_count) = (Instant::now(), self.desktop.frames.begun() + 1);
        while is_pinged && self.desktop.answer().is_none() && recorder.ending().is_none() {
            if sent.elapsed() >= timeout {
                let waited = humantime::format_duration(timeout);
                return fail_step(format!("the app does not read its input (waited {waited})"));
            }
            self.exchange(recorder, sent + timeout)?;
        }
        let (read, answer) = (Instant::now(), self.desktop.answer().filter(|_| is_pinged));
        let (stale_frame_count, timeouts) = answer
            .map_or((stale_frame_count, DEFAULT_TIMEOUTS), |frames| {
                (frames, ACKNOWLEDGED_TIMEOUTS)
            });
        while recorder.ending().is_none() {
            let frames = &self.desktop.frames;
            let has_new_frame = frames.drawn() > stale_frame_count
                && (frames.interval() >= FAST_FRAME || read.elapsed() >= SLOW_TICK);
            if sent.elapsed() >= MIN_EVENT_GAP
                && (has_new_frame || self.evaluate_idleness(read, timeouts).is_some())
            {
                break;
            }
            self.exchange(recorder, Instant::now() + SAMPLE_INTERVAL)?;
        }
        Ok(())
    }

    /// Waits until the pixels are still, or have changed for longer than `motion`, and keeps them.
    /// The app gets `frames` more frames in which to begin.
    pub(super) fn settle(
        &mut self,
        frames: u64,
        motion: Duration,
        recorder: &mut EventRecorder,
    ) -> Result<Settled> {
        let (began, least) = (Instant::now(), self.desktop.frames.drawn() + frames);
        let settled = loop {
            if recorder.ending().is_some() {
                break Settled::Ended;
            }
            // While a frame is being drawn, the pixels cannot be looked at.
            let (drawn, is_seen) =
                (self.desktop.frames.drawn(), self.desktop.frames.due().is_none());
            if self.look(recorder)? && began.elapsed() > motion {
                break Settled::Animating;
            }
            let is_still = self.captures.changed.is_some_and(|(time, frame)| {
                drawn >= least.max(frame + STILL_FRAMES) && time.elapsed() >= SLOW_TICK
            });
            if is_still && is_seen && self.desktop.has_window() {
                break Settled::Rest;
            }
            if let Some(settled) = self.evaluate_idleness(began, DEFAULT_TIMEOUTS) {
                self.look(recorder)?;
                break settled;
            }
            self.exchange(recorder, Instant::now() + SAMPLE_INTERVAL)?;
        };
        self.captures.keep(recorder)?;
        self.settled = settled;
        Ok(settled)
    }

    /// Why no frame is to be expected, if none is.
    fn evaluate_idleness(&mut self, since: Instant, timeouts: IdleTimeouts) -> Option<Settled> {
        let (desktop, device) = (&mut self.desktop, &self.output.device);
        if desktop.frames.due().is_some() {
            return None;
        }
        let silence = desktop.frames.last().map_or(since, |last| last.max(since)).elapsed();
        // An app that waits for Xvfb looks blocked. After two turns, Xvfb has answered it.
        let is_idle =
            || !device.has_output() && (0..2).all(|_| desktop.sync().is_ok_and(|any| !any));
        let activity = self.tree.as_mut().map_or(Activity::Hidden, |tree| tree.activity(is_idle));
        let (limit, settled) = match activity {
            Activity::Paused(pause) if pause.is_stopped => return Some(Settled::Rest),
            Activity::Paused(pause) if !pause.sleeps_for(SHORT_TIMER) => {
                (timeouts.polling, Settled::Rest)
            }
            Activity::Paused(pause) if pause.awaits_files => return Some(Settled::Rest),
            // A long sleep that no input can end is a slow frame.
            Activity::Paused(_) | Activity::Running => (timeouts.working, Settled::Busy),
            Activity::Hidden => (timeouts.polling, Settled::Quiet),
        };
        let next_frame = self.desktop.frames.expected_within();
        // The silence may be ours, if we have not had the processor.
        let is_over = silence >= limit.max(next_frame.min(timeouts.working));
        (is_over && self.desktop.sync().is_ok_and(|any| !any)).then_some(settled)
    }
}
