//! Keeps recording at the end of a run while a short timer may show an idle repaint.

use std::time::{Duration, Instant};

use frameaudit_analyzers::Rule;

use super::Pty;
use super::timeouts::SILENT_TIMER;
use crate::os::Activity;
use crate::target::Result;
use crate::target::recorder::EventRecorder;

/// An app that polls for input more often than it repaints gets this long for a repaint.
const REPAINT_TIMEOUT: Duration = Duration::from_millis(250);
/// `idle-repaint` needs three frames and 0.6 s, which this and one timer for each frame cover.
const OBSERVATION_TIMEOUT: Duration = Duration::from_secs(1);

fn count_changed_cells(recorder: &EventRecorder) -> u64 {
    recorder.checks.steps.rows.last().map_or(0, |row| row.cells_changed)
}

impl Pty {
    /// Returns at once if no short timer is pending. Otherwise it returns when a cell changes, when
    /// the timer passes without a repaint, or when `idle-repaint` has its finding.
    pub(super) fn record_timer_repaints(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        let (start, changed_count) = (Instant::now(), count_changed_cells(recorder));
        let (mut frame_count, mut written_count) =
            (recorder.now().frames, recorder.cells_written());
        let (mut last_repaint, mut period, mut until) = (start, Duration::ZERO, start);
        while recorder.ending().is_none() && frame_count > 0 && self.tree.is_some() {
            let sample = self.sample(recorder, until)?;
            match &sample.activity {
                Activity::Paused(pause) => {
                    let lengths = pause.timers.iter().map(|timer| timer.length);
                    let Some(length) = lengths.filter(|&length| length <= SILENT_TIMER).max()
                    else {
                        break;
                    };
                    period = period.max(length);
                }
                Activity::Running => {}
                Activity::Hidden => break,
            }
            if recorder.now().frames > frame_count && recorder.cells_written() > written_count {
                if count_changed_cells(recorder) != changed_count
                    || recorder.checks.verdict().has(Rule::IdleRepaint)
                {
                    break;
                }
                (frame_count, written_count) = (recorder.now().frames, recorder.cells_written());
                last_repaint = sample.now;
            }
            until = (last_repaint + period + REPAINT_TIMEOUT)
                .min(start + 3 * period + OBSERVATION_TIMEOUT);
            if sample.now >= until {
                break;
            }
        }
        Ok(())
    }
}
