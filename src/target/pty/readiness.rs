//! Decides when an app has started. A key sent earlier is echoed, or discarded on entering raw mode.

use std::time::{Duration, Instant};

use frameaudit_analyzers::screen::Cell;

use super::exit::EXIT_TIMEOUT;
use super::ownership::{ScreenState, shows_prompt};
use super::sampling::{ActivitySample, OutputState};
use super::timeouts::{QUIET_WINDOW, SHORT_TIMER};
use super::{Lifecycle, Pty};
use crate::os::{Activity, Pause};
use crate::target::recorder::EventRecorder;
use crate::target::{Result, fail_step};

/// How long an app must appear ready, where a launcher would give the same samples.
const CONFIRMATION_TIME: Duration = Duration::from_secs(1);
/// An app that has drawn text and is not seen to wait for keys within this never will be.
const READER_TIMEOUT: Duration = Duration::from_secs(3);
/// A splash screen sleeps once or twice. An app that keeps doing so polls for keys in between.
const POLLING_SLEEPS: u32 = 4;

#[derive(Clone, Copy)]
enum InputMode {
    /// `is_quiet_at_prompt` is evaluated only without the process state.
    Canonical { is_quiet_at_prompt: bool },
    /// `has_drawn` counts from `since`.
    Raw { since: Instant, has_drawn: bool },
}

/// Evaluates consecutive samples of one wait for readiness.
#[derive(Default)]
struct Readiness {
    timeout: Duration,
    reading_since: Option<Instant>,
    /// The sleeps that began in raw mode, and when the last one did.
    sleep_count: u32,
    last_sleep: Option<Instant>,
}

impl Readiness {
    /// Whether the app accepts keys.
    fn evaluate(&mut self, sample: &ActivitySample, mode: InputMode) -> bool {
        if let Activity::Paused(pause) = &sample.activity {
            self.reading_since =
                pause.reads_terminal.then(|| self.reading_since.unwrap_or(sample.now));
            let newest = pause.timers.iter().map(|timer| timer.since).max();
            self.sleep_count +=
                u32::from(matches!(mode, InputMode::Raw { .. }) && newest > self.last_sleep);
            self.last_sleep = newest.max(self.last_sleep);
        }
        match (mode, &sample.activity) {
            (InputMode::Raw { since, has_drawn: true }, _) => {
                self.is_past_splash(sample, sample.now - since)
            }
            (InputMode::Raw { since, .. }, _) => self.is_reading_raw(sample, sample.now - since),
            (_, Activity::Running) => false,
            // A launcher may read lines while the app starts.
            (_, Activity::Paused(pause)) if !pause.background.is_empty() => {
                self.reading_since.is_some_and(|since| sample.now - since >= READER_TIMEOUT)
            }
            (_, Activity::Paused(pause)) => self.reading_since.is_some_and(|since| {
                pause.sleeps_for(SHORT_TIMER) || sample.now - since >= CONFIRMATION_TIME
            }),
            (InputMode::Canonical { is_quiet_at_prompt }, Activity::Hidden) => {
                is_quiet_at_prompt
                    || sample.now - sample.last_output >= (self.timeout / 2).max(QUIET_WINDOW)
            }
        }
    }

    /// For an app that has drawn in raw mode, but may still discard input.
    fn is_past_splash(&self, sample: &ActivitySample, raw_time: Duration) -> bool {
        let is_animating = sample.bursts > POLLING_SLEEPS.into() && raw_time >= CONFIRMATION_TIME;
        match &sample.activity {
            Activity::Hidden => true,
            Activity::Paused(pause)
                if !pause.awaits_files && !pause.reads_terminal && self.sleep_count <= 1 =>
            {
                if pause.has_hidden_timer {
                    raw_time >= CONFIRMATION_TIME
                } else {
                    pause.sleeps_for(self.timeout)
                }
            }
            Activity::Paused(pause)
                if pause.reads_terminal || self.sleep_count >= POLLING_SLEEPS =>
            {
                true
            }
            _ => is_animating || raw_time >= READER_TIMEOUT,
        }
    }

    /// For an app that is in raw mode, and has not drawn in it.
    fn is_reading_raw(&self, sample: &ActivitySample, raw_time: Duration) -> bool {
        let has_drawn = sample.frames > 0;
        // It drew first, or it has nothing to draw and only a key can wake it.
        let is_idle = |pause: &Pause| match has_drawn {
            true => pause.sleeps_for(SHORT_TIMER) && pause.background.is_empty(),
            false => pause.is_dormant_for(self.timeout),
        };
        match &sample.activity {
            Activity::Paused(pause) if pause.reads_terminal && is_idle(pause) => true,
            // On a busy machine it may only be slow.
            Activity::Running if has_drawn => {
                raw_time >= (self.timeout / 2).clamp(CONFIRMATION_TIME, READER_TIMEOUT)
            }
            _ => raw_time >= if has_drawn { CONFIRMATION_TIME } else { self.timeout / 2 },
        }
    }
}

impl Pty {
    /// Waits until the app has reached the `required` state, or has exited.
    pub(super) fn wait_until_ready(
        &mut self,
        required: Lifecycle,
        recorder: &mut EventRecorder,
        timeout: Duration,
    ) -> Result<()> {
        let deadline = Instant::now() + timeout;
        let mut readiness = Readiness { timeout, ..Readiness::default() };
        while self.lifecycle < required && recorder.ending().is_none() {
            let sample = self.sample(recorder, deadline)?;
            let mode = match self.ownership.raw {
                Some(raw) => InputMode::Raw {
                    since: raw.time,
                    has_drawn: self.ownership.has_drawn_since(raw),
                },
                None => InputMode::Canonical {
                    is_quiet_at_prompt: matches!(sample.activity, Activity::Hidden)
                        && self.output_state == OutputState::AtRest
                        && shows_prompt(recorder),
                },
            };
            let is_late = sample.now >= deadline;
            if readiness.evaluate(&sample, mode)
                || (is_late && matches!(mode, InputMode::Raw { has_drawn: true, .. }))
            {
                self.lifecycle = Lifecycle::Interactive;
            } else if required == Lifecycle::Displaying {
                if is_late || self.is_display_only(&sample.activity, recorder) {
                    self.lifecycle = required;
                }
            } else if self.has_abandoned_terminal(&sample, deadline) {
                return fail_step(format!(
                    "the app released the terminal and reads no input, but has not exited within {EXIT_TIMEOUT:?}"
                ));
            } else if is_late {
                let timeout = humantime::format_duration(timeout);
                return fail_step(format!(
                    "the app was not ready for input within {timeout}: it has not drawn in raw mode, \
                     and does not wait to read a line"
                ));
            }
        }
        Ok(())
    }

    fn is_display_only(&self, activity: &Activity, recorder: &mut EventRecorder) -> bool {
        let is_asleep = |pause: &Pause| pause.is_stopped || pause.is_dormant_for(READER_TIMEOUT);
        let is_full_screen = matches!(self.ownership.screen, ScreenState::FullScreen)
            && self.ownership.raw.is_none();
        let is_word = |(_, cell): (_, &Cell)| cell.glyph.base().is_alphanumeric();
        recorder.has_waited
            || matches!(activity, Activity::Paused(pause) if is_asleep(pause))
            || ((is_full_screen || self.launch_time.elapsed() >= READER_TIMEOUT)
                && recorder.timeline.screen().cells().any(is_word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Timer;

    /// The first ms at which an app is ready, within a timeout of 10 s. `raw` is None in canonical
    /// mode, and otherwise whether it has drawn. `app` gives its activity at each ms after an origin.
    fn find_ready_time(raw: Option<bool>, app: impl Fn(u64, Instant) -> Activity) -> Option<u64> {
        let since = Instant::now();
        let mode = raw.map_or(InputMode::Canonical { is_quiet_at_prompt: false }, |has_drawn| {
            InputMode::Raw { since, has_drawn }
        });
        let mut readiness = Readiness { timeout: Duration::from_secs(10), ..Readiness::default() };
        (0..10_000).find(|&ms| {
            let now = since + Duration::from_millis(ms);
            readiness.evaluate(
                &ActivitySample { now, ..ActivitySample::new(since, app(ms, since)) },
                mode,
            )
        })
    }

    fn create_sleep(origin: Instant, start_ms: u64, length_ms: u64) -> Activity {
        let (since, length) =
            (origin + Duration::from_millis(start_ms), Duration::from_millis(length_ms));
        Activity::Paused(Pause {
            timers: vec![Timer { thread: 1, since, length }],
            ..Pause::default()
        })
    }

    #[test]
    fn a_launcher_or_a_splash_screen_is_not_ready_until_it_reads() {
        let app = |ms, origin| match ms {
            ..4000 => create_sleep(origin, 0, 4000),
            _ => Activity::Paused(Pause { reads_terminal: true, ..Pause::default() }),
        };
        assert_eq!(
            [None, Some(false), Some(true)].map(|raw| find_ready_time(raw, app)),
            [Some(4000); 3]
        );
    }

    #[test]
    fn repeated_sleeps_count_as_polling_only_in_raw_mode() {
        let app = |ms, origin| create_sleep(origin, ms / 20 * 20, 20);
        assert_eq!([Some(true), None].map(|raw| find_ready_time(raw, app)), [Some(60), None]);
    }

    #[test]
    fn without_a_pause_readiness_falls_back_to_timeouts() {
        let find_times = |activity: Activity| {
            [None, Some(false), Some(true)].map(|raw| find_ready_time(raw, |_, _| activity.clone()))
        };
        assert_eq!(find_times(Activity::Hidden), [Some(5000), Some(5000), Some(0)]);
        assert_eq!(find_times(Activity::Running), [None, Some(5000), Some(3000)]);
    }
}
