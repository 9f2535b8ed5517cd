//! Decides whether an app has work in progress that may still change its screen.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use super::sampling::ActivitySample;
use crate::os::{BackgroundJob, Timer};

/// A timer that is due this much later than the previous one is a new one, and not the remainder
/// of a wait that was interrupted. Shorter timers use half of their length.
const REARM_MARGIN: Duration = Duration::from_millis(50);
/// Two short waits in a row are common in one run (a redraw, then a debounce); three are a loop.
const PERIODIC_REARM_COUNT: u32 = 2;
/// An idle connection cannot be told from a slow request, so each counts as one only for a time:
/// the usual timeout of a client after an input, and less at the launch, where many apps connect.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const LAUNCH_REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// A background job may be loading what the screen is to show, or may never end.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(6);

/// Work that may change the screen without further input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingWork {
    /// A timer that is not periodic expires in `remaining`.
    Timer { remaining: Duration },
    /// A process that the app started after the last input is running or sleeping, or a recent
    /// background job is running.
    Child { pid: i32 },
    /// The app waits for a socket or a FIFO that it did not wait for before the last input.
    Request,
}

impl fmt::Display for PendingWork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timer { remaining } => {
                write!(f, "a timer of the app is due in {:.1} s", remaining.as_secs_f64())
            }
            Self::Child { pid } => write!(f, "child process {pid} of the app has not finished"),
            Self::Request => f.write_str("the app is waiting for a reply on a socket or a FIFO"),
        }
    }
}

/// The timers that each thread was seen with, from which periodic ones are recognized.
#[derive(Default)]
pub struct TimerHistory(HashMap<i32, Sequence>);

#[derive(Clone, Copy)]
struct Sequence {
    latest: Timer,
    /// How often a timer followed another with no input between them.
    rearm_count: u32,
    /// The longest timer that another one followed.
    period: Duration,
}

/// Within a quarter of each other, which allows for a sample that was taken late.
fn is_similar(first: Duration, second: Duration) -> bool {
    first.abs_diff(second) <= first.max(second) / 4
}

impl TimerHistory {
    /// Records the `timers` of one pause.
    pub fn record(&mut self, timers: &[Timer], last_input: Instant) {
        for &timer in timers {
            let mut sequence = self.remove_predecessor(timer, timers).unwrap_or(Sequence {
                latest: timer,
                rearm_count: 0,
                period: Duration::ZERO,
            });
            let previous = std::mem::replace(&mut sequence.latest, timer);
            let is_uninterrupted = previous.since >= last_input || timer.since >= previous.due();
            if is_uninterrupted && timer.due() > previous.due() + REARM_MARGIN.min(timer.length / 2)
            {
                sequence.rearm_count += 1;
                sequence.period = sequence.period.max(previous.length);
            }
            self.0.insert(timer.thread, sequence);
        }
    }

    /// A loop may start a thread or a `sleep` process for each tick, so a new thread continues the
    /// sequence of one that had a similar timer and has none now.
    fn remove_predecessor(&mut self, timer: Timer, timers: &[Timer]) -> Option<Sequence> {
        self.0.remove(&timer.thread).or_else(|| {
            let (&thread, _) = self.0.iter().find(|(thread, sequence)| {
                is_similar(sequence.latest.length, timer.length)
                    && timers.iter().all(|other| other.thread != **thread)
            })?;
            let sequence = self.0.remove(&thread)?;
            // A timer that follows much later is another run, such as that of the next key.
            (timer.since <= sequence.latest.due() + timer.length / 4 + REARM_MARGIN)
                .then_some(sequence)
        })
    }

    fn is_periodic(&self, timer: &Timer) -> bool {
        self.0.get(&timer.thread).is_some_and(|&Sequence { rearm_count, period, .. }| {
            (rearm_count > 0 && is_similar(timer.length, period))
                || (rearm_count >= PERIODIC_REARM_COUNT && timer.length <= period)
        })
    }
}

/// A job of the last input is never in the background, so this is one that the app started earlier.
pub fn find_recent_job(jobs: &[BackgroundJob], now: Instant) -> Option<PendingWork> {
    let job = jobs.iter().find(|job| now < job.busy_since + BACKGROUND_TIMEOUT)?;
    Some(PendingWork::Child { pid: job.pid })
}

/// Finds in a paused `sample` an unanswered request, a child that sleeps in the background, or the last
/// one-shot timer due within `horizon`.
pub fn find_pending_work(
    sample: &ActivitySample,
    history: &TimerHistory,
    horizon: Duration,
) -> Option<PendingWork> {
    let pause = sample.activity.get_pause().filter(|pause| !pause.is_stopped)?;
    let (periodic, one_shot): (Vec<&Timer>, Vec<&Timer>) =
        pause.timers.iter().partition(|timer| history.is_periodic(timer));
    // Output shows that the reply has come, unless it may be the ticks of a spinner.
    let is_unanswered = |since: Instant| {
        sample.last_output <= since
            || periodic.iter().any(|timer| sample.last_output + 2 * timer.length >= sample.now)
    };
    let has_input = sample.last_input_step > sample.launch;
    let timeout = if has_input { REQUEST_TIMEOUT } else { LAUNCH_REQUEST_TIMEOUT };
    if pause.get_new_channels(sample.last_input_step).any(|channel| {
        channel.is_external && sample.now < channel.since + timeout && is_unanswered(channel.since)
    }) {
        return Some(PendingWork::Request);
    }
    if let Some(job) = find_recent_job(&pause.background, sample.now) {
        return Some(job);
    }
    // A script that reads no more input often ends in a long `sleep`, which is not work.
    let is_in_background = has_input && pause.reads_terminal;
    if let Some(&(pid, _)) = pause.sleeping_children.iter().find(|&&(pid, since)| {
        is_in_background
            && since >= sample.last_input_step
            && one_shot.iter().any(|timer| timer.thread == pid)
    }) {
        return Some(PendingWork::Child { pid });
    }
    let remaining = one_shot.iter().map(|timer| timer.due().saturating_duration_since(sample.now));
    let remaining = remaining.filter(|&remaining| remaining <= horizon).max()?;
    Some(PendingWork::Timer { remaining })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::{Activity, Channel, Pause};

    const HORIZON: Duration = Duration::from_secs(5);

    /// Whether work is pending after consecutive waits, each a thread, a start and a length in ms.
    fn is_pending_after(waits: &[(i32, u64, u64)], last_input_ms: u64) -> bool {
        let (origin, mut history) = (Instant::now(), TimerHistory::default());
        let (mut pause, mut now) = (Pause::default(), origin);
        let last_input = origin + Duration::from_millis(last_input_ms);
        for &(thread, start, length) in waits {
            now = origin + Duration::from_millis(start);
            pause.timers =
                vec![Timer { thread, since: now, length: Duration::from_millis(length) }];
            history.record(&pause.timers, if now >= last_input { last_input } else { origin });
        }
        let initial = ActivitySample::new(origin, Activity::Paused(pause));
        find_pending_work(
            &ActivitySample { now, last_input_step: last_input, ..initial },
            &history,
            HORIZON,
        )
        .is_some()
    }

    #[test]
    fn a_one_shot_timer_is_pending_within_the_horizon() {
        assert!(is_pending_after(&[(1, 0, 2500)], 0));
        assert!(!is_pending_after(&[(1, 0, 60_000)], 0));
        assert!(is_pending_after(&[(1, 0, 16), (1, 16, 16), (1, 32, 16), (1, 48, 2500)], 0));
    }

    #[test]
    fn a_timer_that_an_input_restarts_or_an_event_interrupts_is_still_pending() {
        assert!(is_pending_after(&[(1, 0, 2500), (1, 200, 2500)], 100));
        assert!(is_pending_after(&[(1, 0, 2500), (1, 100, 2400), (1, 200, 2300)], 0));
    }

    #[test]
    fn periodic_timers_are_not_pending() {
        assert!(!is_pending_after(&[(1, 0, 1500), (1, 1500, 1500)], 0));
        assert!(!is_pending_after(&[(1, 0, 700), (1, 700, 300), (1, 1000, 400)], 0));
        assert!(!is_pending_after(&[(1, 0, 1000), (2, 1005, 1000)], 0));
    }

    #[test]
    fn a_child_of_the_last_input_that_sleeps_in_the_background_is_pending_past_the_horizon() {
        let launch = Instant::now();
        let now = launch + Duration::from_secs(1);
        let find = |since, reads_terminal| {
            let timers = vec![Timer { thread: 7, since, length: 10 * HORIZON }];
            let sleeping_children = vec![(7, since)];
            let pause = Pause { timers, sleeping_children, reads_terminal, ..Pause::default() };
            let sample =
                ActivitySample { launch, ..ActivitySample::new(now, Activity::Paused(pause)) };
            find_pending_work(&sample, &TimerHistory::default(), HORIZON)
        };
        assert_eq!(find(now, true), Some(PendingWork::Child { pid: 7 }));
        assert_eq!([find(now, false), find(launch, true)], [None; 2]);
    }

    #[test]
    fn a_new_external_channel_is_pending_until_the_app_draws() {
        let origin = Instant::now();
        let get_time = |ms| origin + Duration::from_millis(ms);
        let find = |since, is_external, last_output| {
            let channels = vec![Channel { since: get_time(since), is_external }];
            let initial = ActivitySample::new(
                origin,
                Activity::Paused(Pause { channels, ..Pause::default() }),
            );
            let (now, last_input_step, last_output) =
                (get_time(900), get_time(100), get_time(last_output));
            let sample = ActivitySample { now, last_input_step, last_output, ..initial };
            find_pending_work(&sample, &TimerHistory::default(), HORIZON)
        };
        assert_eq!(find(110, true, 105), Some(PendingWork::Request));
        assert_eq!([find(110, true, 500), find(50, true, 40), find(110, false, 105)], [None; 3]);
    }
}
