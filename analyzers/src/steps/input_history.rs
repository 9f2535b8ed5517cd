//! Collects the inputs, resizes and signals of a run, which the audit of its log needs.

use crate::log::{Epoch, History};
use crate::recording::{ENDING_SIGNALS, Event, Manifest, Note, Tty};
use crate::terminal::Emulator;
use crate::timeline::{Observer, PlaybackState};

/// Only a damaged recording has a time past this bound, which keeps sums of times in range.
const MAX_TIME: u64 = 1 << 60;

#[derive(Default)]
pub struct InputHistory {
    /// With times relative to the start of the run.
    history: History,
    last_input: Option<Vec<u8>>,
}

impl InputHistory {
    /// The history in wall-clock times, for a run that began at `start`.
    pub fn to_history(&self, manifest: &Manifest, start: Epoch) -> History {
        let mut history = self.history.clone();
        let History { sizes, inputs, disturbances, interrupted, ended, .. } = &mut history;
        let times = sizes.iter_mut().map(|(time, _)| time).chain(inputs).chain(disturbances);
        times.chain(interrupted).chain([ended]).for_each(|time| *time += start);
        history.sizes.insert(0, (Epoch::MIN, manifest.size));
        // A window's size is in pixels.
        history.sizes.retain(|_| !manifest.window);
        history
    }
}

impl Observer for InputHistory {
    fn event(&mut self, event: &Event, now: &PlaybackState, _: &Emulator) {
        let (history, time) = (&mut self.history, now.time.min(MAX_TIME) as Epoch);
        history.ended = time;
        match event {
            Event::Input(bytes) => {
                if self.last_input.replace(bytes.to_vec()).as_deref() == Some(bytes) {
                    history.repeated_inputs.insert(history.inputs.len());
                }
                history.inputs.push(time);
            }
            Event::Resize(size) => history.sizes.push((time, *size)),
            Event::Note(Note::Tty(Tty { canonical: true, .. })) => history.disturbances.push(time),
            Event::Note(Note::Signal { number }) => {
                history.disturbances.push(time);
                if ENDING_SIGNALS.iter().any(|(_, ending)| ending == number) {
                    history.interrupted.get_or_insert(time);
                }
            }
            Event::Note(Note::Stop) => _ = history.interrupted.get_or_insert(time),
            _ => {}
        }
    }
}
