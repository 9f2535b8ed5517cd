//! Cuts the damage to a window into frames.

use std::time::{Duration, Instant};

/// A toolkit draws a frame in many requests, with less than this between them.
const GAP: Duration = Duration::from_millis(5);
/// Drawing that never pauses is cut into frames of this length.
const LONGEST: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Frames {
    drawn: u64,
    /// When the frame that is being drawn began, and when it last grew.
    open: Option<(Instant, Instant)>,
    last: Option<Instant>,
    /// The times between the last three frames, the newer first.
    intervals: [Duration; 2],
}

impl Frames {
    pub fn damage(&mut self, now: Instant, completes_window: bool) {
        self.open = Some((self.open.map_or(now, |(began, _)| began), now));
        if completes_window {
            self.end();
        }
    }

    pub fn tick(&mut self, now: Instant) {
        if self.due().is_some_and(|due| now >= due) {
            self.end();
        }
    }

    fn end(&mut self) {
        let now = self.open.take().map(|(_, grew)| grew);
        let interval = now.zip(self.last).map(|(now, last)| now - last);
        self.intervals = [interval.unwrap_or_default(), self.intervals[0]];
        (self.drawn, self.last) = (self.drawn + 1, now);
    }

    pub fn last(&self) -> Option<Instant> {
        self.last
    }

    pub fn interval(&self) -> Duration {
        self.intervals[0]
    }

    /// How soon the next frame comes, if the app draws at a steady rate.
    pub fn expected_within(&self) -> Duration {
        let [newer, older] = self.intervals;
        if newer.abs_diff(older) < newer / 10 { newer * 3 / 2 } else { Duration::ZERO }
    }

    /// When the frame that is being drawn ends, unless more comes.
    pub fn due(&self) -> Option<Instant> {
        self.open.map(|(began, grew)| (began + LONGEST).min(grew + GAP))
    }

    pub fn drawn(&self) -> u64 {
        self.drawn
    }

    /// Those drawn, and the one that is being drawn.
    pub fn begun(&self) -> u64 {
        self.drawn + u64::from(self.open.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames in damage at these milliseconds.
    fn drawn(times: impl IntoIterator<Item = u64>, swaps: bool) -> u64 {
        let (mut frames, start) = (Frames::default(), Instant::now());
        for time in times.into_iter().map(|ms| start + Duration::from_millis(ms)) {
            frames.tick(time);
            frames.damage(time, swaps);
        }
        frames.begun()
    }

    #[test]
    fn each_swap_is_a_frame_and_so_is_each_burst_of_other_drawing() {
        assert_eq!(drawn([0, 1, 2], true), 3);
        assert_eq!(drawn([0, 1, 2, 20, 21], false), 2);
        assert_eq!(drawn(0..250, false), 3);
    }
}
