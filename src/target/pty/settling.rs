//! Decides when an app is done with a step, from consecutive activity samples.
//!
//! An app at rest is done. A short timer is waited out, since it may be a debounce. A thread that
//! sets one short timer after another is ticking, and would never be done: for those it is enough
//! that the app has drawn its next frame.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::Settled;

use super::evidence;
use super::sampling::ActivitySample;
use super::timeouts::{Cause, KEYSTROKE_TIMEOUT, NEXT_FRAME, SILENT_TIMER, SLOW_TIMER};
use crate::os::{Activity, Pause, Timer};

/// The wait for an app that never pauses, the first time and once that is known of it.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(3);
const REPEATED_BUSY_TIMEOUT: Duration = Duration::from_millis(600);
/// An app that has drawn this many frames since a key has shown it, even if it has no time to pause.
const BUSY_FRAME_COUNT: u64 = 10;

/// What earlier steps have shown of the app.
#[derive(Default)]
pub struct ActivityHistory {
    /// The threads that tick, each with its longest period.
    tickers: HashMap<i32, Duration>,
    was_ticking: bool,
    was_reading: bool,
    was_busy: bool,
}

pub struct Settling {
    cause: Cause,
    start: Instant,
    frames_before: u64,
    /// A frame that was under way when the input came does not show it.
    was_drawing: bool,
    was_ticking: bool,
    pub deadline: Instant,
    /// The step's own timeout, which may be longer than the time until `deadline`.
    timeout: Duration,
    /// When the input was seen to be read, and the bursts until then.
    read: Option<(Instant, u64)>,
    /// The first pause after the input was read, and the bursts until then.
    first_pause: Option<(Instant, u64)>,
    /// Time spent paused, which unlike time on the clock does not pass while the app waits for a processor.
    idle: Duration,
    last_paused: Option<Instant>,
    /// For each thread, the first short timer that it was seen with, and the longest.
    timers: HashMap<i32, (Instant, Duration)>,
}

impl Settling {
    pub fn new(
        cause: Cause,
        before: &ActivitySample,
        history: &ActivityHistory,
        timeout: Duration,
    ) -> Self {
        Self {
            cause,
            start: before.now,
            frames_before: before.frames,
            was_drawing: before.now - before.last_output < NEXT_FRAME,
            was_ticking: history.was_ticking,
            deadline: before.now
                + timeout.min(if history.was_busy { REPEATED_BUSY_TIMEOUT } else { BUSY_TIMEOUT }),
            timeout,
            read: None,
            first_pause: None,
            idle: Duration::ZERO,
            last_paused: None,
            timers: HashMap::new(),
        }
    }

    /// Restarts the bounded wait at `now`, within the step's timeout.
    pub fn extend_deadline(&mut self, now: Instant) {
        self.deadline = (now + BUSY_TIMEOUT).min(self.start + self.timeout);
    }

    pub fn evaluate(
        &mut self,
        sample: &ActivitySample,
        history: &mut ActivityHistory,
    ) -> Option<Settled> {
        let is_unread = sample.has_unread_input && self.cause != Cause::Observation;
        let paused_since = self.last_paused.take();
        let read_at = if is_unread {
            sample.now
        } else {
            self.read.get_or_insert((sample.now, sample.bursts)).0
        };
        let settled = match &sample.activity {
            Activity::Paused(pause) if is_unread => pause.is_stopped.then_some(Settled::Unread),
            _ if is_unread => None,
            Activity::Paused(pause) => {
                self.add_idle_time(paused_since, sample.now);
                match self.evaluate_pause(pause, sample, history) {
                    Some(_) if self.needs_quiet_window(pause, sample) => {
                        self.evaluate_silence(sample, read_at)
                    }
                    settled => settled,
                }
            }
            Activity::Hidden => {
                self.add_idle_time(paused_since, sample.now);
                self.evaluate_silence(sample, read_at)
            }
            Activity::Running => (self.cause == Cause::Keystroke
                && sample.now >= read_at + KEYSTROKE_TIMEOUT)
                .then_some(Settled::Busy),
        };
        let is_drawing_continuously = self.read.is_some_and(|(at, bursts)| {
            sample.now >= at + REPEATED_BUSY_TIMEOUT && sample.bursts >= bursts + BUSY_FRAME_COUNT
        });
        let settled =
            settled.or(is_drawing_continuously.then_some(if self.first_pause.is_some() {
                Settled::Animating
            } else {
                Settled::Busy
            }));
        let bounded = (sample.now >= self.deadline).then_some(if is_unread {
            Settled::Unread
        } else {
            Settled::Busy
        });
        let settled = settled.or(bounded)?;
        if self.cause != Cause::Keystroke {
            history.was_busy = matches!(settled, Settled::Busy | Settled::Unread);
            if let Activity::Paused(pause) = &sample.activity {
                // An app that is still away from the terminal is expected back in the next wait too.
                history.was_reading =
                    pause.reads_terminal || (history.was_reading && settled == Settled::Busy);
                let is_ticking = |timer: &Timer| timer.length <= SILENT_TIMER;
                history.was_ticking = pause.timers.iter().any(|timer| timer.length <= SLOW_TIMER);
                history.tickers.retain(|&thread, _| {
                    pause.timers.iter().any(|timer| timer.thread == thread && is_ticking(timer))
                });
            }
        }
        Some(settled)
    }

    fn add_idle_time(&mut self, paused_since: Option<Instant>, now: Instant) {
        self.idle += paused_since.map_or(Duration::ZERO, |since| now - since);
        self.last_paused = Some(now);
    }

    fn needs_quiet_window(&self, pause: &Pause, sample: &ActivitySample) -> bool {
        let input_time = match self.cause {
            // Timers and replies are waited for after the last piece of an input only.
            Cause::Keystroke | Cause::Press => return false,
            Cause::Observation => None,
            Cause::Input | Cause::Escape | Cause::Resize => Some(sample.last_input_step),
        };
        evidence::is_incomplete(pause, input_time, sample.last_output)
    }

    fn evaluate_silence(&self, sample: &ActivitySample, read_at: Instant) -> Option<Settled> {
        let (silence, waited) =
            (sample.now - sample.last_output.max(read_at), sample.now - read_at);
        let window = self.cause.get_timeouts(sample.frames > self.frames_before).quiet_window;
        // An app that animates is never silent for long, so it is read between two frames.
        let is_between_frames = sample.bursts > 0 && silence >= KEYSTROKE_TIMEOUT / 10;
        let is_quiet = silence >= window || (waited >= 3 * window && is_between_frames);
        // The time for which the app was seen to run is no part of the window.
        (is_quiet && self.idle >= window).then_some(Settled::Quiet)
    }

    fn evaluate_pause(
        &mut self,
        pause: &Pause,
        sample: &ActivitySample,
        history: &mut ActivityHistory,
    ) -> Option<Settled> {
        if self.cause == Cause::Keystroke {
            return Some(Settled::Rest);
        }
        let (first_pause, bursts_then) =
            *self.first_pause.get_or_insert((sample.now, sample.bursts));
        let (has_drawn, bursts) = (sample.frames > self.frames_before, sample.bursts - bursts_then);
        let timeouts = self.cause.get_timeouts(has_drawn);
        let periodic_after = timeouts.periodic_after[usize::from(bursts > 1)];
        let (mut is_ticking, mut has_ticked, mut is_waiting) = (false, true, false);
        for timer in &pause.timers {
            let horizon = match timer.since {
                since if since < self.start => timeouts.horizons[0],
                since if since <= first_pause + NEXT_FRAME => timeouts.horizons[1],
                _ => timeouts.horizons[2],
            };
            // The quiet window must not bring a long timer within the horizon.
            let is_delayed = pause.has_hidden_timer || !pause.background.is_empty();
            let origin = if is_delayed { timer.since.max(first_pause) } else { sample.now };
            if timer.due() > origin + horizon {
                continue;
            }
            let (first, longest) =
                self.timers.entry(timer.thread).or_insert((timer.since, timer.length));
            *longest = timer.length.max(*longest);
            let is_repeat = timer.since > *first;
            if is_repeat && timer.since >= first_pause + periodic_after {
                let period = history.tickers.entry(timer.thread).or_default();
                *period = (*longest).max(*period);
            }
            // A wait that began before the input is no answer to it.
            let is_old = timer.since < self.start && self.cause != Cause::Observation;
            if is_old
                || history
                    .tickers
                    .get(&timer.thread)
                    .is_some_and(|&period| timer.length <= 2 * period)
            {
                (is_ticking, has_ticked) = (true, has_ticked && is_repeat);
            } else {
                is_waiting = self.cause != Cause::Press;
            }
        }
        let can_wake = pause.awaits_files
            || pause.has_hidden_timer
            || !pause.sleeps_for(self.timeout.saturating_sub(sample.now - self.start));
        let has_left_terminal =
            history.was_reading && !pause.reads_terminal && !pause.is_stopped && can_wake;
        if is_waiting || has_left_terminal {
            return None;
        }
        if !is_ticking {
            return Some(Settled::Rest);
        }
        let has_next_frame = bursts > u64::from(self.was_drawing);
        let is_idle = self.idle >= timeouts.max_idle[usize::from(self.was_ticking)]
            && (has_drawn || has_ticked);
        let is_done = match self.cause {
            _ if self.idle < timeouts.min_idle
                && sample.now < first_pause + 2 * timeouts.min_idle =>
            {
                false
            }
            Cause::Observation => true,
            Cause::Press => has_next_frame || self.idle >= NEXT_FRAME,
            _ => (has_next_frame && has_drawn) || is_idle,
        };
        is_done.then_some(Settled::Animating)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When a step settles, in ms, on an app that at each ms has drawn some frames and is in
    /// a wait that began at some ms and has some length.
    fn simulate_settling(
        cause: Cause,
        history: &mut ActivityHistory,
        app: impl Fn(u64) -> (u64, Option<(u64, u64)>),
    ) -> (u64, Settled) {
        simulate(cause, history, |ms, origin| {
            let (frames, wait) = app(ms);
            let timer = wait.map(|(since, length)| Timer {
                thread: 1,
                since: origin + Duration::from_millis(since),
                length: Duration::from_millis(length),
            });
            let pause = Pause {
                reads_terminal: true,
                timers: timer.into_iter().collect(),
                ..Pause::default()
            };
            (frames, Activity::Paused(pause))
        })
    }

    /// As `simulate_settling`, from the frame count and the activity at each ms after an origin.
    fn simulate(
        cause: Cause,
        history: &mut ActivityHistory,
        app: impl Fn(u64, Instant) -> (u64, Activity),
    ) -> (u64, Settled) {
        let launch = Instant::now();
        let origin = launch + Duration::from_secs(1);
        let create_sample = |ms, (frames, activity)| ActivitySample {
            now: origin + Duration::from_millis(ms),
            bursts: frames,
            frames,
            ..ActivitySample::new(launch, activity)
        };
        let mut settling =
            Settling::new(cause, &create_sample(0, (0, Activity::Running)), history, BUSY_TIMEOUT);
        (0..)
            .find_map(|ms| {
                Some((ms, settling.evaluate(&create_sample(ms, app(ms, origin)), history)?))
            })
            .unwrap()
    }

    #[test]
    fn without_process_state_the_quiet_window_depends_on_the_cause_and_on_drawing() {
        let causes = [Cause::Observation, Cause::Press, Cause::Input, Cause::Escape, Cause::Resize];
        for (frames, expected) in [(0, [150, 25, 350, 1100, 1100]), (1, [150, 25, 150, 150, 150])] {
            let actual = causes.map(|cause| {
                simulate(cause, &mut ActivityHistory::default(), |_, _| (frames, Activity::Hidden))
            });
            assert_eq!(actual, expected.map(|ms| (ms, Settled::Quiet)));
        }
    }

    #[test]
    fn an_app_that_never_pauses_gets_a_shorter_timeout_the_second_time() {
        let history = &mut ActivityHistory::default();
        for expected in [3000, 600] {
            assert_eq!(
                simulate(Cause::Input, history, |_, _| (0, Activity::Running)),
                (expected, Settled::Busy)
            );
        }
    }

    #[test]
    fn a_long_timer_is_rest_and_a_debounce_is_waited_out() {
        let history = &mut ActivityHistory::default();
        assert_eq!(
            simulate_settling(Cause::Input, history, |_| (1, Some((0, 4000)))),
            (0, Settled::Rest)
        );
        let debounce = |ms| match ms {
            0..2 => (1, Some((0, 2))),
            2..302 => (1, Some((2, 300))),
            _ => (2, None),
        };
        assert_eq!(simulate_settling(Cause::Input, history, debounce), (302, Settled::Rest));
        assert_eq!(simulate_settling(Cause::Press, history, debounce), (0, Settled::Rest));
    }

    #[test]
    fn a_long_timer_does_not_extend_the_quiet_window() {
        let app = |_, since| {
            let timers = vec![Timer { thread: 1, since, length: Duration::from_millis(480) }];
            (1, Activity::Paused(Pause { timers, has_hidden_timer: true, ..Pause::default() }))
        };
        let history = &mut ActivityHistory::default();
        assert_eq!(simulate(Cause::Input, history, app), (150, Settled::Quiet));
    }

    #[test]
    fn a_second_is_waited_out_after_esc_but_not_inside_a_mapping() {
        let app = |ms| if ms < 1000 { (0, Some((0, 1000))) } else { (1, None) };
        assert_eq!(simulate_settling(Cause::Escape, &mut ActivityHistory::default(), app).0, 1000);
        assert_eq!(simulate_settling(Cause::Input, &mut ActivityHistory::default(), app).0, 0);
    }

    #[test]
    fn an_app_known_to_tick_settles_with_its_next_frame() {
        let history = &mut ActivityHistory::default();
        let animation = |ms| (ms / 20, Some((ms / 20 * 20, 20)));
        assert_eq!(
            simulate_settling(Cause::Observation, history, animation),
            (100, Settled::Animating)
        );
        assert_eq!(simulate_settling(Cause::Input, history, animation), (20, Settled::Animating));
        let idle_poller = |ms| (0, Some((ms / 20 * 20, 20)));
        assert_eq!(
            simulate_settling(Cause::Input, history, idle_poller),
            (100, Settled::Animating)
        );
    }

    #[test]
    fn an_app_that_draws_only_on_its_slow_tick_is_not_read_before_it() {
        let history = &mut ActivityHistory::default();
        let app = |ms| (ms / 250, Some((ms / 250 * 250, 250)));
        simulate_settling(Cause::Observation, history, app);
        assert_eq!(simulate_settling(Cause::Input, history, app), (250, Settled::Animating));
    }

    #[test]
    fn a_tick_inside_a_debounce_does_not_end_it() {
        let app = |ms| match ms {
            0..150 => (1, Some((0, 150))),
            150..300 => (1, Some((150, 150))),
            _ => (2, Some((300, 850))),
        };
        assert_eq!(
            simulate_settling(Cause::Input, &mut ActivityHistory::default(), app),
            (300, Settled::Rest)
        );
    }
}
