//! Cells are written again and again, unchanged, while nothing happens.

use super::Check;
use crate::recording::{Event, Micros};
use crate::terminal::Emulator;
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict};

/// Shorter stretches are an app finishing its answer to a key.
const MIN_STRETCH: Micros = 600_000;
/// A poller whose data happened to stand still once or twice is not idle.
const MIN_FRAMES: u64 = 3;

#[derive(Default)]
pub struct IdleRepaint {
    /// The first frame of the stretch in which nothing has changed.
    since: Option<Micros>,
    frames: u64,
    cells: u64,
    is_counted: bool,
    stretches: Repeated,
}

impl IdleRepaint {
    fn interrupt(&mut self) {
        (self.since, self.frames, self.cells, self.is_counted) = (None, 0, 0, false);
    }
}

impl Observer for IdleRepaint {
    fn event(&mut self, event: &Event, _: &PlaybackState, _: &Emulator) {
        if matches!(event, Event::Input(_) | Event::Resize(_)) {
            self.interrupt();
        }
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (damage, changed) = terminal.committed();
        // Identical lines that scroll by change no cell, but they are new.
        if !changed.is_empty() || damage.moved {
            return self.interrupt();
        }
        if damage.written == 0 {
            return;
        }
        (self.frames, self.cells) = (self.frames + 1, self.cells + damage.written);
        let length = frame.time - *self.since.get_or_insert(frame.time);
        if length >= MIN_STRETCH
            && self.frames >= MIN_FRAMES
            && !std::mem::replace(&mut self.is_counted, true)
        {
            let message = format!(
                "{} frames rewrote {} cells in {} ms without input, and changed no cell; draw only when the state changes",
                self.frames,
                self.cells,
                length / 1000
            );
            let finding = Finding::new(Rule::IdleRepaint, message).at(now.location());
            self.stretches.hit(|| finding.region(damage.touched.bounds()).blame(Layer::Renderer));
        }
    }
}

impl Check for IdleRepaint {
    fn report(&self, verdict: &mut Verdict) {
        self.stretches.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    fn ticking(frames: &[&str]) -> Vec<Rule> {
        frames
            .iter()
            .cycle()
            .take(12)
            .fold(Script::new(), |script, frame| script.wait(100).out(frame))
            .rules()
    }

    #[test]
    fn only_writes_that_never_change_a_cell_are_idle() {
        assert_eq!(ticking(&["\rsame"]), [Rule::IdleRepaint]);
        assert_eq!(ticking(&["\rwork /", "\rwork -"]), []);
        assert_eq!(ticking(&["\x1b[m\x1b[?25l\x1b[H"]), []);
    }
}
