//! What the audit logs of compared runs add: the layer to blame, and differences of their own.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::Side;
use super::checkpoint::Checkpoint;
use crate::log::{self, Fate, Frame, Options, Run};
use crate::recording::file;
use crate::{Finding, Layer, Size};

/// For each side, the logged run of each of its recordings.
pub struct Logs([Vec<Run>; 2]);

fn logged(directory: &Path) -> Result<Option<Run>> {
    let path = directory.join(file::AUDIT_LOG);
    if !path.is_file() {
        return Ok(None);
    }
    let log = log::audit(&path, &Options { keep_frames: true, ..Options::default() })?;
    Ok(log.runs.into_iter().filter(|run| run.all.frames > 0).max_by_key(|run| run.all.frames))
}

/// The frames that reached the terminal from a checkpoint's input on, or else the one before it.
fn drawn<'a>(run: &'a Run, point: &Checkpoint) -> Vec<&'a Frame> {
    // A frame's time is rounded down, and may be in the same millisecond as its input.
    let round_down = |time: log::Epoch| time - time % log::TS_RESOLUTION;
    let [start, end] =
        [point.epoch_us.start, point.epoch_us.end].map(|time| round_down(time as log::Epoch));
    let completed = |span| run.frames_in(span).filter(|frame| frame.fate == Fate::Completed);
    let own: Vec<&Frame> = completed(start..end).collect();
    if own.is_empty() { completed(0..start).last().into_iter().collect() } else { own }
}

impl Logs {
    /// None unless every run logged frames.
    pub fn read(sides: [&Side; 2]) -> Result<Option<Self>> {
        let [a, b] = sides
            .map(|side| side.runs.iter().map(|run| logged(run)).collect::<Result<Option<_>>>());
        Ok(a?.zip(b?).map(|both| Self(both.into())))
    }

    /// The size that each side's first frame was built for, if the logs say and the controls agree.
    pub fn first_viewports(&self) -> Option<[Size; 2]> {
        let [a, b] = self.0.each_ref().map(|runs| {
            let mut sizes = runs.iter().map(|run| run.frames.first()?.viewport);
            let first = sizes.next()?;
            first.filter(|_| sizes.all(|size| size == first))
        });
        Some([a?, b?])
    }

    /// What the logs differ in, whichever run of either side is taken. The first frames are left
    /// to `first_frame`.
    pub fn differences(&self, labels: [&str; 2]) -> Vec<Finding> {
        let [first, second] = &self.0;
        let pairs = first.iter().flat_map(|a| second.iter().map(move |b| log::compare([a, b])));
        let mut verdicts = pairs.map(|verdict| verdict.findings);
        let mut findings = verdicts.next().unwrap_or_default();
        for others in verdicts {
            let kind = |finding: &Finding| (finding.at.route.clone(), finding.layer);
            findings.retain(|finding| others.iter().any(|other| kind(other) == kind(finding)));
        }
        // A route that one side never reached has shown in the screens, at the step that missed it.
        let is_missed_route =
            |finding: &Finding| finding.layer == Some(Layer::App) && finding.at.pid.is_none();
        findings.retain(|finding| !self.is_about_first_frame(finding) && !is_missed_route(finding));
        let pids = [first[0].pid, second[0].pid];
        for finding in findings.iter_mut().filter(|_| pids[0] != pids[1]) {
            let side = pids.iter().position(|&pid| pid.is_some() && pid == finding.at.pid);
            finding.at.variant = side.map(|side| labels[side].to_owned());
        }
        findings
    }

    fn is_about_first_frame(&self, finding: &Finding) -> bool {
        let firsts = self.0.iter().filter_map(|runs| Some((runs[0].pid, runs[0].frames.first()?)));
        let mut places = firsts.map(|(pid, frame)| (pid, Some(frame.line)));
        // A fault of that frame comes with its own words as the detail.
        finding.detail.is_none() && places.any(|place| place == (finding.at.pid, finding.at.line))
    }

    /// Says which layer made the screens of a checkpoint differ.
    pub fn blame(&self, sides: [&[Checkpoint]; 2], finding: &mut Finding) {
        let [a, b] = [0, 1].map(|side| drawn(&self.0[side][0], &sides[side][0]));
        let Some((last_a, last_b)) = a.last().zip(b.last()) else { return };
        let Some((hash_a, hash_b)) = last_a.hash.zip(last_b.hash) else { return };
        let hashes = |frames: &[&Frame]| {
            frames.iter().filter_map(|frame| frame.hash).collect::<HashSet<_>>()
        };
        let control = self.0[0].get(1).zip(sides[0].get(1)).map(|(run, point)| drawn(run, point));
        let control_agrees =
            control.is_some_and(|control| !hashes(&control).is_disjoint(&hashes(&a)));
        let is_still = sides.iter().all(|side| side[0].noise.is_empty());
        let is_moving = sides.iter().any(|side| !side[0].moving.is_empty());
        let in_step = hash_a == hash_b
            || (!is_still && (hashes(&a).contains(&hash_b) || hashes(&b).contains(&hash_a)));
        let (layer, evidence) = if in_step {
            let evidence = "both submitted the same drawlist, so the fault is in the transport or the native engine";
            (Some(Layer::Native), evidence.to_owned())
        } else if let Some((a, b)) =
            last_a.id.route.as_ref().zip(last_b.id.route.as_ref()).filter(|(a, b)| a != b)
        {
            (Some(Layer::App), format!("the routes differ (`{a}` and `{b}`)"))
        } else if (is_still && !is_moving) || control_agrees {
            let evidence = format!("the drawlist hashes differ ({hash_a} and {hash_b})");
            (Some(Layer::View), evidence + ", so the difference is in the view layer")
        } else {
            (None, "the drawlist hashes change without input, so the layer is unknown".to_owned())
        };
        finding.message += &format!("; {evidence}");
        finding.layer = layer;
        finding.at.route = last_b.id.route.as_deref().map(String::from);
        finding.at.frame_seq = Some(last_b.id.seq);
    }
}
