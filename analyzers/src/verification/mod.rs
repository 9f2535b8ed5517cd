//! `frame-mismatch`: holds the screens that an app intended against the terminal's.
//!
//! A source, such as drawlists or `frame.intended` records, yields [`IntendedScreen`]s and decides
//! when each is due. A [`Verification`] counts the outcomes and builds the findings.

mod counts;
mod intended;
mod precision;
mod records;

use std::path::Path;

use anyhow::Result;

pub use self::counts::{ScreenCounts, Unverified};
pub use self::intended::{Comparison, IntendedScreen};
pub use self::precision::{Precision, reduce_color};
pub(crate) use self::records::{LiveRecords, verify_records};
use crate::recording::Recording;
use crate::screen::{CellSet, Difference, Screen};
use crate::terminal::{Emulator, ProfileName};
use crate::timeline::{Observer, Timeline};
use crate::{Finding, Layer, Location, Rule, text};

/// Enough for a cursor move, a truecolor style and some text.
const MAX_QUOTED_CHARACTERS: usize = 120;

/// The outcome of verifying the screens of one run.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    pub screens: ScreenCounts,
    /// One for each layer, with the number of its mismatched screens as `count`.
    pub findings: Vec<Finding>,
}

impl Verification {
    /// Replays the run in `directory` to an observer from `create`, and returns that observer.
    /// `terminal` replaces the profile that the run was recorded with.
    ///
    /// Tracing the bytes behind each cell is slow, so only a run with a mismatch is replayed a
    /// second time, to a new observer, with tracing on.
    pub fn replay<V: Observer + AsRef<Self>>(
        directory: &Path,
        terminal: Option<ProfileName>,
        create: impl Fn() -> V,
    ) -> Result<V> {
        let open = || Recording::open(directory).map(|recording| recording.with_terminal(terminal));
        let mut observer = create();
        Timeline::replay(open()?, &mut observer)?;
        if !observer.as_ref().findings.is_empty() {
            observer = create();
            Timeline::replay_traced(open()?, &mut observer)?;
        }
        Ok(observer)
    }

    /// Compares `actual`, the screen of `terminal`, with `intended` and records the outcome.
    pub fn check_screen(
        &mut self,
        intended: &IntendedScreen,
        actual: &Screen,
        terminal: &Emulator,
        at: Location,
        layer: Layer,
    ) {
        match intended.compare(actual) {
            Comparison::Equal => self.screens.verified += 1,
            Comparison::Uncertain => self.screens.add_unverified(Unverified::UnmodelledCell),
            Comparison::Different(cells) => {
                self.add_mismatch(build_finding(intended, actual, cells, terminal, at, layer));
            }
        }
    }

    /// Counts a mismatched screen, and keeps `finding` if it is the first of its layer.
    pub fn add_mismatch(&mut self, finding: Finding) {
        self.screens.mismatched += 1;
        match self.findings.iter_mut().find(|first| first.layer == finding.layer) {
            Some(first) => first.count += 1,
            None => self.findings.push(finding),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.screens.merge(&other.screens);
        self.findings.extend(other.findings);
    }
}

/// The finding for `cells`, in which `actual` differs from `intended`. If `cells` is empty, the
/// cursor differs. `at` gives the step and the frame.
pub fn build_finding(
    intended: &IntendedScreen,
    actual: &Screen,
    cells: CellSet,
    terminal: &Emulator,
    at: Location,
    layer: Layer,
) -> Finding {
    let first_cell = cells.iter().next().filter(|&pos| terminal.size().contains(pos));
    let bytes = first_cell.map_or_default(|pos| match terminal.last_write(pos) {
        write if write.serial == 0 => format!("; no output wrote cell {pos}"),
        write => {
            let bytes = text::excerpt(&write.bytes, MAX_QUOTED_CHARACTERS);
            format!("; frame {} wrote cell {pos} with `{bytes}`", write.frame)
        }
    });
    let cursor_differs = cells.is_empty();
    let expected = intended.overlay_on(actual, &cells);
    let difference = Difference::of(["intended", "actual"], &expected, actual, cells);
    let difference = Difference { cursor_differs, ..difference };
    let cause = match layer {
        Layer::App => "Output that bypasses the renderer, such as a log line, causes this",
        Layer::Executor => "The engine did not get, or did not present, the submitted drawlist",
        _ => "The output does not produce the frame: check the diff, and each character's width",
    };
    let message = format!(
        "the screen is not the one that the app intended: {}{bytes}. {cause}",
        difference.summary()
    );
    let at = Location { step: at.step, frame: at.frame, ..intended.origin.clone() };
    Finding::new(Rule::FrameMismatch, message).at(at).blame(layer).showing(difference)
}
