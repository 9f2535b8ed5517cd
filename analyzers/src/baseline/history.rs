//! Which cells or pixels change while an app gets no input.

use crate::Size;
use crate::recording::Micros;
use crate::screen::CellSet;

/// Sampling ends once no new cell has changed for this long. htop ticks every 1.5 s.
pub const WINDOW: Micros = 1_600_000;
/// Some screens never stop changing in new cells.
pub const MAX_SAMPLING_TIME: Micros = 6_000_000;

/// When sampling ends, if a cell last changed for the first time at `last_first_change`.
pub fn get_sampling_end(last_first_change: Micros) -> Micros {
    MAX_SAMPLING_TIME.min(last_first_change + WINDOW + 1)
}

/// Times count from the first sample.
#[derive(Clone, Debug)]
pub struct ChangeHistory {
    /// All that has changed.
    pub changed: CellSet,
    /// What changed after the first [`WINDOW`].
    late: CellSet,
    /// The changes of the last [`WINDOW`].
    recent: Vec<(Micros, CellSet)>,
}

impl ChangeHistory {
    pub fn new(size: Size) -> Self {
        Self { changed: CellSet::new(size), late: CellSet::new(size), recent: Vec::new() }
    }

    pub fn advance_to(&mut self, time: Micros) {
        self.recent.retain(|(changed_at, _)| changed_at + WINDOW >= time);
    }

    pub fn add_change(&mut self, time: Micros, cells: CellSet) {
        self.changed.add(&cells);
        if time > WINDOW {
            self.late.add(&cells);
        }
        self.recent.push((time, cells));
    }

    /// What keeps changing. Changes that have stopped were a transition, and are not noise.
    pub fn get_noise(&self) -> CellSet {
        let mut noise = CellSet::new(self.late.size());
        self.recent.iter().for_each(|(_, cells)| noise.add(cells));
        if !self.recent.is_empty() {
            noise.add(&self.late);
        }
        noise
    }
}
