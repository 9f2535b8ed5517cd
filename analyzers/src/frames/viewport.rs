//! `viewport-mismatch` for a recording: by the size that was drawn, not the one that was logged.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;

use crate::log::{self, Run, Terminal};
use crate::recording::Recording;
use crate::terminal::Mode;
use crate::timeline::Timeline;
use crate::{Rule, Size, Verdict};

/// Replaces the `viewport-mismatch` findings of the log in `verdict`. `drawn_sizes` is by log line.
pub(crate) fn check_viewports(
    directory: &Path,
    runs: &mut [Run],
    terminal: &Terminal,
    drawn_sizes: &[(u64, Option<Size>)],
    verdict: &mut Verdict,
) -> Result<()> {
    let Some(history) = terminal.history() else { return Ok(()) };
    let evaluate = |runs: &[Run], verdict: &mut Verdict| {
        verdict.findings.retain(|finding| finding.rule != Rule::ViewportMismatch);
        runs.iter().for_each(|run| verdict.merge(log::evaluate_viewports(run, terminal)));
    };
    let drawn_sizes: HashMap<_, _> = drawn_sizes.iter().copied().collect();
    if drawn_sizes.values().any(Option::is_some) {
        for frame in runs.iter_mut().flat_map(|run| &mut run.frames) {
            frame.viewport = drawn_sizes.get(&frame.line).copied().flatten().or(frame.viewport);
        }
        evaluate(runs, verdict);
    }
    if verdict.has(Rule::ViewportMismatch) && !uses_alternate_screen(directory)? {
        // An inline app chooses its height, so only its width can be wrong.
        for frame in runs.iter_mut().flat_map(|run| &mut run.frames) {
            let Some(viewport) = &mut frame.viewport else { continue };
            let mut sizes = history.sizes.iter().rev();
            let same_width = sizes
                .find(|(since, size)| Some(*since) <= frame.time && size.cols == viewport.cols);
            viewport.rows = same_width.map_or(viewport.rows, |(_, size)| size.rows);
        }
        evaluate(runs, verdict);
    }
    Ok(())
}

fn uses_alternate_screen(directory: &Path) -> Result<bool> {
    let recording = Recording::open(directory)?;
    let mut timeline = Timeline::new(&recording.manifest);
    for timed in recording {
        let (time, event) = timed?;
        timeline.apply(time, &event, &mut ());
        let terminal = timeline.terminal();
        if terminal.modes().has(Mode::AlternateScreen) || terminal.has_left_full_screen() {
            return Ok(true);
        }
    }
    Ok(false)
}
