//! Verifies the screens of a run against its drawlists.
//!
//! [`execution`] yields the screen that each logged frame describes, and [`matcher`] holds the
//! terminal's screens against those.

mod attribution;
mod candidates;
mod execution;
mod lookup;
mod matcher;
#[cfg(test)]
mod tests;
mod viewport;

use anyhow::Result;

pub(crate) use self::execution::Submissions;
pub use self::lookup::FrameMap;
pub(crate) use self::lookup::get_start;
use self::matcher::Matcher;
pub(crate) use self::viewport::check_viewports;
use crate::log::{Run, Scope};
use crate::recording::Manifest;
use crate::screen::Attrs;
use crate::verification::{Precision, Unverified, Verification};
use crate::{Finding, Layer, Rule, Size, Verdict};

/// What the drawlists of a run show.
#[derive(Default)]
pub(crate) struct DrawlistAudit {
    pub verification: Verification,
    /// The drawlists that the engine must refuse.
    pub invalid: Verdict,
    /// The log line of each executed frame, with the size that it drew if that is known.
    pub drawn_sizes: Vec<(u64, Option<Size>)>,
}

/// `screen_count` is the number of screens in the recording.
pub(crate) fn verify_screens(
    submissions: &Submissions,
    runs: &[Run],
    manifest: &Manifest,
    screen_count: u64,
) -> Result<DrawlistAudit> {
    let mut audit = DrawlistAudit::default();
    if submissions.frames.is_empty() {
        return Ok(audit);
    }
    let archive = submissions.open_archive();
    if archive.is_empty() {
        let reason =
            if archive.is_withheld() { Unverified::Secret } else { Unverified::MissingDrawlist };
        (0..screen_count).for_each(|_| audit.verification.screens.add_unverified(reason));
        return Ok(audit);
    }
    let draws_backgrounds = find_widget_runs(runs);
    let matcher = Verification::replay(submissions.directory, None, || {
        Matcher::new(submissions, get_precision(manifest), &draws_backgrounds)
    })?;
    matcher.invalid_drawlists.report(&mut audit.invalid);
    let to_line = |&(index, size): &(usize, _)| (submissions.frames[index].frame.line, size);
    let drawn_sizes = matcher.drawn_sizes.iter().map(to_line).collect();
    Ok(DrawlistAudit { verification: matcher.verification, drawn_sizes, ..audit })
}

/// For each run, whether it uses the widget renderer, which begins by filling its viewport.
fn find_widget_runs(runs: &[Run]) -> Vec<bool> {
    let uses_widgets =
        |run: &Run| run.stages.0.iter().any(|entry| entry.1 == Scope::WidgetRenderer);
    runs.iter().map(uses_widgets).collect()
}

/// The engine leaves out attributes for a `TERM` that it does not know.
fn get_precision(manifest: &Manifest) -> Precision {
    let is_xterm = manifest.env.get("TERM").is_some_and(|term| term.contains("xterm"));
    Precision::Adapted { optional_attrs: if is_xterm { Attrs::empty() } else { Attrs::all() } }
}

/// Whether `other` reports the fault that caused `mismatch`, and says more about it.
pub(crate) fn is_cause_of_mismatch(other: &Finding, mismatch: &Finding) -> bool {
    let is_stray = mismatch.layer == Some(Layer::App);
    let overlaps = other.at.region.zip(mismatch.at.region).is_some_and(|(a, b)| {
        let intersect =
            |a: std::ops::Range<u16>, b: std::ops::Range<u16>| a.start < b.end && b.start < a.end;
        intersect(a.cols(), b.cols()) && intersect(a.rows(), b.rows())
    });
    let is_earlier = other.at.pid == mismatch.at.pid && other.at.step <= mismatch.at.step;
    match other.rule {
        Rule::StaleCells | Rule::ThemeNotApplied => overlaps && !is_stray,
        Rule::AnswerEchoed => overlaps,
        Rule::AppCrashed => is_stray && other.at.step == mismatch.at.step,
        Rule::HashMismatch => {
            is_earlier
                && !is_stray
                && matches!(other.layer, Some(Layer::Transport | Layer::Executor))
        }
        Rule::FrameLost | Rule::FrameFailed => is_earlier && !is_stray,
        _ => false,
    }
}
