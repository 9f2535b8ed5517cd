//! Whether `--update` may write a new baseline, and what it reports about it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Mismatch, Reference, Sample};
use crate::baseline::Baseline;
use crate::screen::Mask;
use crate::{Finding, Rule, text};

/// This many consecutive reruns must match with no new noise.
const REQUIRED_MATCH_COUNT: usize = 2;
/// If this many reruns are not enough for that, the noise does not converge.
const MAX_RERUN_COUNT: usize = 8;
/// One run on another screen is a lost key. With more, the first run may be the outlier.
const MAX_DISCARDED_RUNS: usize = 1;
/// This many outliers would have shown a value that varies from run to run.
const CONCLUSIVE_OUTLIER_COUNT: usize = 4;

/// The file that a draft would replace.
pub enum StoredBaseline {
    Missing,
    /// It has matched in every run so far.
    Current(Reference),
    /// With what has changed.
    Stale(String),
}

impl StoredBaseline {
    fn get_cells(&self) -> Option<&Baseline> {
        if let Self::Current(Reference::Cells(cells)) = self { Some(&cells.baseline) } else { None }
    }

    pub fn read(path: &Path) -> Self {
        match path.exists().then(|| Reference::read(path)) {
            None => Self::Missing,
            Some(Ok(reference)) => Self::Current(reference),
            Some(Err(error)) => {
                let cause = text::excerpt(&error.root_cause().to_string(), 200);
                Self::Stale(format!("it could not be read ({cause})"))
            }
        }
    }
}

/// A baseline that has not been written yet.
pub struct Draft {
    pub path: PathBuf,
    pub candidate: Reference,
    pub stored: StoredBaseline,
    /// The file's contents when the step began.
    pub initial_bytes: Option<Vec<u8>>,
    /// A hash of the command and the input that produced the screen.
    pub owner: String,
    /// A timer of the app that was due too late to wait for.
    pub late_timer: Option<String>,
    pub first_run_directory: PathBuf,
    pub sampling_time: Duration,
    /// How many reruns did not match.
    pub mismatch_count: usize,
    /// The current rerun's sample that differs least, and in how many cells.
    pub closest: Option<(usize, Sample)>,
}

impl Draft {
    /// Checks one sample of a rerun, and keeps the closest (of a window, the last) to learn from.
    pub fn observe_rerun(&mut self, sample: Sample) -> Option<Mismatch> {
        let closest = self.closest.take();
        let mismatch = self.candidate.find_mismatch(&sample)?;
        let count = mismatch.finding.difference.as_ref().map_or(0, |found| found.cells.len());
        self.closest = closest.filter(|(least, _)| *least < count).or(Some((count, sample)));
        Some(mismatch)
    }

    /// Ends a rerun in which no sample matched.
    pub fn learn_rerun(&mut self) {
        self.closest.take().inspect(|(_, sample)| self.candidate.add_rerun(sample));
        self.mismatch_count += 1;
    }

    /// Marks the stored baseline as stale if it had a `mismatch`, or has other `masks`. A PNG
    /// file holds every pixel, so it is valid for any masks.
    pub fn evaluate_stored(&mut self, mismatch: Option<Mismatch>, masks: &[Mask]) {
        if let Some(mismatch) = mismatch {
            self.stored = StoredBaseline::Stale(mismatch.finding.message);
        } else if self.stored.get_cells().is_some_and(|stored| stored.masks != masks) {
            self.stored = StoredBaseline::Stale("the `mask` steps have changed".into());
        }
    }

    /// The finding for the snapshot `name`, if it is mostly noise.
    pub fn evaluate_noise(&self, name: &str) -> Option<Finding> {
        self.candidate.is_mostly_noise().then(|| {
            let message = format!(
                "`{name}` is mostly noise: {} change without input or between runs. Pause the app \
                 or fix its clock and random seed, `wait` for a stable screen, `mask` the parts \
                 that change, or snapshot a `--region`",
                self.candidate.summarize_noise().unwrap_or_default()
            );
            Finding::new(Rule::Flaky, message)
        })
    }

    /// The finding if the draft would replace the baseline of another session or app.
    pub fn find_conflict(&self, stored_owner: Option<String>) -> Option<Finding> {
        let bytes = fs::read(&self.path).ok()?;
        let cause = if self.initial_bytes.as_ref() != Some(&bytes) {
            (self.candidate.encode_files(&self.path)[0].1 != bytes)
                .then_some("another session or app wrote it while this one ran")
        } else {
            let has_other_owner = !stored_owner?.to_ascii_lowercase().contains(&self.owner);
            (has_other_owner && matches!(self.stored, StoredBaseline::Stale(_)))
                .then_some("it was written with another command, other variables or other input")
        }?;
        let message = format!(
            "{} holds another screen, and {cause}. Give this snapshot its own name or \
             `snapshots` directory, or delete the file to replace it",
            self.path.display()
        );
        Some(Finding::new(Rule::SnapshotMismatch, message))
    }

    pub fn needs_writing(&self) -> bool {
        !matches!(self.stored, StoredBaseline::Current(_)) && !self.candidate.is_mostly_noise()
    }

    /// The report's note about this draft, if it needs one.
    pub fn describe(&self) -> Option<String> {
        let path = self.path.display();
        let mut note = match &self.stored {
            _ if self.candidate.is_mostly_noise() => {
                return Some(format!("refused {path}: it is mostly noise"));
            }
            stored if stored.get_cells().is_some_and(Baseline::has_untyped_noise) => {
                return Some(format!(
                    "{path} has `noise` lines, which accept anything; \
                     delete it and update again to get typed noise"
                ));
            }
            StoredBaseline::Current(_) => return None,
            StoredBaseline::Missing => format!("wrote {path}"),
            StoredBaseline::Stale(change) => format!("updated {path}\n  {change}"),
        };
        if let Some(summary) = self.candidate.summarize_noise() {
            note += &format!("\n  masked as noise: {summary}");
        }
        if let Reference::Cells(learner) = &self.candidate {
            let fields = learner.baseline.describe_noise();
            note.extend(fields.iter().map(|line| format!("\n    {line}")));
        }
        for outlier in self.candidate.describe_outliers() {
            let outlier = outlier.trim_end().replace('\n', "\n    ");
            note += &format!("\n  discarded a run that reached another screen: {outlier}");
        }
        if let Some(timer) = &self.late_timer {
            note += &format!("\n  not waited for: {timer}; a longer `--timeout` would wait");
        }
        Some(note)
    }

    /// The finding if `limit` or more of `rerun_count` reruns are outliers.
    fn evaluate_outliers(&self, limit: usize, rerun_count: usize) -> Option<Finding> {
        let mut outliers = self.candidate.describe_outliers();
        let message = format!(
            "{} was not written: {} of {rerun_count} reruns reached another screen than the first \
             run. `wait` for the screen before the snapshot, or `mask` what differs between runs",
            self.path.display(),
            outliers.len()
        );
        (outliers.len() >= limit)
            .then(|| Finding { detail: outliers.pop(), ..Finding::new(Rule::Flaky, message) })
    }
}

/// The progress of the reruns that test the drafts of one run.
#[derive(Default)]
pub struct Confirmation {
    pub rerun_count: usize,
    match_streak: usize,
    mismatch_count: usize,
}

impl Confirmation {
    /// Call it after each rerun. Returns the findings once no further rerun is needed.
    pub fn evaluate_rerun(&mut self, drafts: &[Draft]) -> Option<Vec<Finding>> {
        let mismatch_count = drafts.iter().map(|draft| draft.mismatch_count).sum();
        let has_matched = mismatch_count == self.mismatch_count;
        self.match_streak = if has_matched { self.match_streak + 1 } else { 0 };
        self.mismatch_count = mismatch_count;
        self.rerun_count += 1;
        let is_confirmed = self.match_streak == REQUIRED_MATCH_COUNT;
        let is_last = is_confirmed || self.rerun_count == MAX_RERUN_COUNT;
        let limit = if is_last { MAX_DISCARDED_RUNS + 1 } else { CONCLUSIVE_OUTLIER_COUNT };
        let evaluate = |draft: &Draft| draft.evaluate_outliers(limit, self.rerun_count);
        let findings: Vec<_> = drafts.iter().filter_map(evaluate).collect();
        if is_confirmed || !findings.is_empty() {
            return Some(findings);
        }
        let worst = drafts.iter().max_by_key(|draft| draft.mismatch_count).filter(|_| is_last)?;
        let message = format!(
            "{} was not written: {} of {MAX_RERUN_COUNT} reruns differed outside the noise learned \
             before them. The noise so far is {}; `mask` all of the part that changes, or snapshot \
             a `--region`",
            worst.path.display(),
            worst.mismatch_count,
            worst.candidate.summarize_noise().unwrap_or("none".into())
        );
        Some(vec![Finding::new(Rule::Flaky, message)])
    }
}
