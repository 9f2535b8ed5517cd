//! How runs differ, step by step, beyond what they do by themselves.
//!
//! `checkpoint` cuts each recording at its inputs, `walk` takes the recordings side by side,
//! `screens` or `pixels` evaluates each checkpoint, and `logs` names the layer.

mod checkpoint;
mod first_frame;
mod history;
mod logs;
mod meters;
mod pixels;
pub mod rerun;
mod screens;
pub mod sweep;
mod terminals;
#[cfg(test)]
mod tests;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::baseline::{Baseline, WINDOW};
use crate::pixels::{Fuzz, Image, PixelDifference};
use crate::recording::{Micros, Recording};
use crate::screen::{CellSet, Mask, Screen};
use crate::{Finding, Region, Rule, Size, Verdict, text};
use checkpoint::{Checkpoints, Position};
use logs::Logs;
pub use terminals::explain_terminals;
use walk::{Walk, read_meters};

/// How long a run must idle at each checkpoint for its noise to show.
pub const SAMPLING_TIME: Micros = WINDOW + 100_000;
/// The picture of a pixel difference, in the directory of the run that differs.
pub const PICTURE_FILE: &str = "difference-runs.png";

/// One or more run directories or casts of the same thing.
#[derive(Clone, Debug)]
pub struct Side {
    pub label: String,
    /// The first is shown. The others are controls: what they disagree on is noise.
    pub runs: Vec<PathBuf>,
}

/// What is known of the noise, apart from what the compared runs show of it.
#[derive(Clone, Debug, Default)]
pub struct NoiseModel {
    /// Further runs of the scenario, which idle for [`SAMPLING_TIME`] at each checkpoint.
    pub witnesses: Vec<PathBuf>,
    /// The noise in the baselines, each with its `snapshot` step.
    pub noise: Vec<(u32, CellSet)>,
    /// They hold from the start.
    pub masks: Vec<Mask>,
    pub fuzz: Fuzz,
}

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// A finding whose fault lies in one side has that side's label as its `variant`, and that
    /// side's frame. All other frames are those of the second side.
    pub verdict: Verdict,
    /// Transient screens, which are no difference.
    pub notes: Vec<String>,
}

/// Every difference between two sides, in order. The first in pixels is drawn into `picture`.
pub fn compare_runs(
    sides: [&Side; 2],
    model: &NoiseModel,
    picture: Option<&Path>,
) -> Result<Comparison> {
    let meters = read_meters(&[&sides[0].runs[..], &sides[1].runs].concat(), model)?;
    let logs = if meters.is_some() { Logs::read(sides)? } else { None };
    let (mut walk, labels) =
        (Walk::new(Rule::Differs, sides, model), sides.map(|side| &*side.label));
    walk.logs = logs.as_ref();
    walk.run(meters.as_ref())?;
    walk.write_picture(picture)?;
    walk.verdict.findings.extend(logs.iter().flat_map(|logs| logs.differences(labels)));
    Ok(Comparison { verdict: walk.verdict, notes: walk.notes })
}

/// The difference at the earliest step among repeats of one scenario, counted over the repeats.
pub fn compare_repeats(runs: &[PathBuf], model: &NoiseModel) -> Result<Verdict> {
    let build_side = |(number, run)| Side { label: format!("run {number}"), runs: vec![run] };
    let sides: Vec<Side> = (1..).zip(runs.to_vec()).map(build_side).collect();
    let meters = read_meters(runs, model)?;
    let (mut verdict, mut count, mut earliest) = (Verdict::default(), 0, None);
    for side in &sides[1..] {
        let mut walk = Walk::new(Rule::Flaky, [&sides[0], side], model);
        walk.run(meters.as_ref())?;
        if verdict.inconclusive.is_empty() {
            verdict.inconclusive.append(&mut walk.verdict.inconclusive);
        }
        if !walk.verdict.findings.is_empty() {
            count += 1;
            let walks = earliest.into_iter().chain([walk]);
            earliest = walks.min_by_key(|walk: &Walk| walk.verdict.findings[0].at.step);
        }
    }
    if let Some(mut walk) = earliest {
        walk.write_picture(Some(&walk.sides[1].runs[0].join(PICTURE_FILE)))?;
        let first = walk.verdict.findings.swap_remove(0);
        let others = text::count(runs.len() - 1, "other run");
        let message = format!("{}; run 1 differs from {count} of {others}", first.message);
        verdict.add(Finding { count, message, ..first });
    }
    Ok(verdict)
}

/// The checkpoints that [`compare_runs`] pairs in two recordings, while their inputs are equal. Each
/// has its description, both screens, and the frame of the second. Windows have none.
pub fn pair_screens(
    runs: [&Path; 2],
) -> Result<impl Iterator<Item = Result<(String, [Screen; 2], u64)>>> {
    let (a, b) = (Recording::open(runs[0])?, Recording::open(runs[1])?);
    let has_cells = !a.manifest.window && !b.manifest.window;
    Ok(Checkpoints::new(a).zip(Checkpoints::new(b)).map_while(move |pair| match pair {
        (Ok(a), Ok(b)) => (has_cells && a.text == b.text)
            .then(|| Ok((b.describe_step(), [a.screen, b.screen], b.frame))),
        (Err(error), _) | (_, Err(error)) => Some(Err(error)),
    }))
}

/// The cells or pixels of `size` that are not in `region`. Fails if `region` is outside `size`.
fn invert_region(region: Option<Region>, size: Size) -> Result<CellSet> {
    let (region, mut outside) = (Region::on_screen(region, size)?, CellSet::new(size));
    for row in 0..size.rows {
        let inside = if region.rows().contains(&row) { region.cols() } else { 0..0 };
        outside.insert_span(row, 0..inside.start);
        outside.insert_span(row, inside.end..size.cols);
    }
    Ok(outside)
}

/// The masks that leave only `region`.
pub fn mask_outside(region: Option<Region>, size: Size) -> Result<Vec<Mask>> {
    Ok(invert_region(region, size)?.regions().into_iter().map(Mask::Region).collect())
}

/// Compares two snapshot files of cells.
pub fn compare_snapshots(
    paths: [&Path; 2],
    [a, b]: [String; 2],
    region: Option<Region>,
) -> Result<Option<Finding>> {
    let (mut first, second) = (Baseline::read(paths[0])?, Baseline::read(paths[1])?);
    first.masks.extend(mask_outside(region, first.screen.size())?);
    let Some(cells) = first.compare(&second, [&a, &b]) else { return Ok(None) };
    let message = format!("{a} and {b}: {}", cells.summary());
    Ok(Some(Finding::new(Rule::Differs, message).showing(cells)))
}

/// Compares two PNG files. A difference is drawn into `picture`.
pub fn compare_images(
    paths: [&Path; 2],
    fuzz: Fuzz,
    region: Option<Region>,
    picture: Option<&Path>,
) -> Result<Option<Finding>> {
    let [a, b] = [Image::read_png(paths[0])?, Image::read_png(paths[1])?].map(Arc::new);
    let size = Size::new(a.size.cols.max(b.size.cols), a.size.rows.max(b.size.rows));
    let difference = PixelDifference::between([a, b], fuzz, &invert_region(region, size)?);
    let Some(found) = difference.filter(|found| !found.pixels.is_empty()) else { return Ok(None) };
    let [a, b] = paths.map(Path::display);
    let message = format!("{} between {a} and {b}", found.summarize());
    let mut finding = Finding::new(Rule::Differs, message).region(found.get_region());
    found.write_picture(&mut finding, picture)?;
    Ok(Some(finding))
}
