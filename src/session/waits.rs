//! The steps that wait for a condition.

use std::time::{Duration, Instant};

use frameaudit_analyzers::screen::Pattern;
use frameaudit_analyzers::text;
use frameaudit_analyzers::timeline::Timeline;

use super::Session;
use super::log_search::SearchResult;
use crate::scenario::{Expectation, Subject};
use crate::target::recorder::EventRecorder;
use crate::target::{Result, Target, fail_step, wait_until};

/// Not every file system reports changes, so a log is polled.
const LOG_POLL_INTERVAL: Duration = Duration::from_millis(3);

/// Why the terminal does not meet `expected` now; none if it does.
fn evaluate(expected: &Expectation, timeline: &mut Timeline) -> Option<String> {
    match expected.subject {
        Subject::Screen => expected.unmet(&timeline.screen()),
        Subject::History => expected.unmet(&timeline.get_screen_with_history()),
        Subject::Title => expected.evaluate_text(timeline.terminal().get_title()),
        Subject::Clipboard => {
            expected.evaluate_text(timeline.terminal().get_clipboard().unwrap_or_default())
        }
    }
}

impl Session {
    /// Calls `get_failure` after each event until it returns `None`. Fails the step with the last
    /// failure after `timeout`, or when the app ends.
    fn retry(
        &mut self,
        timeout: Duration,
        mut get_failure: impl FnMut(&mut dyn Target, &mut EventRecorder) -> Result<Option<String>>,
    ) -> Result<()> {
        let mut failure = None;
        wait_until(
            &mut *self.target,
            &mut self.recorder,
            Instant::now() + timeout,
            |target, recorder| {
                failure = get_failure(target, recorder)?;
                Ok(failure.is_none())
            },
        )?;
        self.conclude_wait(failure, timeout)
    }

    fn conclude_wait(&mut self, failure: Option<String>, timeout: Duration) -> Result<()> {
        self.recorder.has_waited |= failure.is_none();
        match (failure, self.recorder.ending()) {
            (None, _) => Ok(()),
            (Some(failure), Some(status)) => fail_step(format!("{failure}, and the app {status}")),
            (Some(failure), None) => {
                fail_step(format!("{failure} (waited {})", humantime::format_duration(timeout)))
            }
        }
    }

    /// May return in mid-frame. It also reads the rows that entered history since the last input,
    /// so that the result does not depend on the size of a read.
    pub(super) fn wait_for_text(
        &mut self,
        expected: &Expectation,
        timeout: Duration,
    ) -> Result<()> {
        // A position or an index means nothing among rows that have scrolled away.
        let pattern =
            expected.locator.get_plain_pattern().filter(|_| expected.subject == Subject::Screen);
        let mut mark = self.input_history_mark;
        self.retry(timeout, |_, recorder| {
            let timeline = recorder.unblanked();
            let failure = evaluate(expected, timeline);
            let start_mark = std::mem::replace(&mut mark, timeline.get_history_mark());
            let Some(pattern) = pattern.filter(|_| failure.is_some() && start_mark != mark) else {
                return Ok(failure);
            };

            // Text is cheaper to build than cells, and a flood has little that matches.
            let may_match = match pattern {
                Pattern::Text(text) => text.split_whitespace().next().is_none_or(|word| {
                    Pattern::Text(word.to_owned())
                        .is_in(&timeline.terminal().get_text_since(start_mark))
                }),
                Pattern::Regex(_) => true,
            };
            Ok(failure.filter(|_| {
                !may_match || expected.unmet(&timeline.get_screen_since(start_mark)).is_some()
            }))
        })
    }

    /// Evaluates whole frames only.
    pub(super) fn wait_for_frame_with(
        &mut self,
        expected: &Expectation,
        timeout: Duration,
    ) -> Result<()> {
        let mut failure = Some("the app did not finish a frame".to_owned());
        let mut frame_count = self.recorder.now().frames;
        self.retry(timeout, |_, recorder| {
            let has_new_frame =
                std::mem::replace(&mut frame_count, recorder.now().frames) < frame_count;
            let timeline = recorder.unblanked();
            if timeline.terminal().pending().is_empty()
                || matches!(expected.subject, Subject::Title | Subject::Clipboard)
            {
                failure = evaluate(expected, timeline);
            } else if has_new_frame && expected.subject == Subject::Screen {
                failure = expected.unmet(timeline.terminal().screen());
            }
            Ok(failure.clone())
        })
    }

    /// `timeout` is for each frame, so that a slow start does not use up the time of the rest.
    pub(super) fn wait_for_frames(&mut self, count: u64, timeout: Duration) -> Result<()> {
        let first = self.target.frames(&self.recorder);
        (0..count).try_for_each(|index| {
            self.retry(timeout, |target, recorder| {
                let is_missing = target.frames(recorder) <= first + index;
                Ok(is_missing
                    .then(|| format!("the app drew {} of {count}", text::count(index, "frame"))))
            })
        })
    }

    pub(super) fn wait_for_log(&mut self, pattern: &Pattern, timeout: Duration) -> Result<()> {
        let deadline = Instant::now() + timeout;
        // What had been logged at the deadline is searched whole, but the app may keep logging.
        let mut final_lengths = None;
        let is_logged = loop {
            if self.recorder.ending().is_some() || Instant::now() >= deadline {
                final_lengths.get_or_insert_with(|| self.logs.get_lengths());
            }
            match self.logs.take_match(pattern, final_lengths.as_deref()) {
                SearchResult::Found => break true,
                SearchResult::Exhausted if final_lengths.is_some() => break false,
                SearchResult::Exhausted => self.idle(LOG_POLL_INTERVAL)?,
                SearchResult::Incomplete if final_lengths.is_some() => {}
                SearchResult::Incomplete => self.poll_events(Instant::now())?,
            }
        };
        self.conclude_wait(
            (!is_logged).then(|| format!("no new line of the app's logs contains {pattern}")),
            timeout,
        )
    }

    pub(super) fn wait_for_exit_code(&mut self, code: i32, timeout: Duration) -> Result<()> {
        self.retry(timeout, |target, recorder| {
            target.wait_for_exit(recorder, timeout)?;
            match recorder.ending() {
                Some(status) if status.status() == code => Ok(None),
                Some(status) => fail_step(format!("the app {status}")),
                None => Ok(Some("the app is still running".to_owned())),
            }
        })
    }
}
