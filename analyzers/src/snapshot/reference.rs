//! A baseline of cells or of pixels, and how its noise is learned from samples.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::pixels::PixelBaseline;
use super::{Capture, Mismatch, Sample};
use crate::baseline::{Baseline, Clock, Frames, Learner, NoiseSampler};
use crate::pixels::noise::PixelSampler;
use crate::pixels::{mask_pixels, offset_region};
use crate::recording::{Manifest, Micros};
use crate::screen::CellSet;
use crate::{Finding, Pos, Region, Rule, text};

/// Samples an app that gets no input. Times count from the first sample.
pub enum Sampler {
    Cells(NoiseSampler, Frames),
    Pixels(PixelSampler),
}

impl Sampler {
    pub fn new(first: &Sample) -> Self {
        let Capture::Cells(screen) = &first.capture else {
            return Self::Pixels(PixelSampler::new(first.get_image().clone(), first.fuzz));
        };
        let (mut sampler, mut frames) = (NoiseSampler::new(screen.clone()), Frames::default());
        sampler.ignored = Baseline::new(screen, first.region, first.masks.clone()).unchecked();
        frames.push(0, screen);
        Self::Cells(sampler, frames)
    }

    /// Returns whether sampling is complete.
    pub fn add_sample(&mut self, time: Micros, sample: &Sample) -> bool {
        match self {
            Self::Cells(sampler, frames) => {
                sampler.see(time, sample.get_screen());
                frames.push(time, sample.get_screen());
                sampler.is_done()
            }
            Self::Pixels(sampler) => {
                sampler.add_image(time, sample.get_image().clone());
                time >= sampler.end_time
            }
        }
    }

    /// `last` is the last sample, taken `time` after the launch.
    pub fn finish(self, last: Sample, has_exited: bool, run: &Manifest, time: Micros) -> Reference {
        match self {
            Self::Cells(sampler, frames) => {
                let screen = if has_exited { last.get_screen() } else { sampler.screen() };
                let baseline = Baseline::new(screen, last.region, last.masks.clone());
                let mut learner = Learner::new(baseline, &Clock::of(run).showing(time, screen));
                if !has_exited {
                    learner.add_animation(&sampler, &frames);
                }
                Reference::Cells(learner.into())
            }
            Self::Pixels(sampler) => {
                let origin = last.region.map_or_default(|region| region.first);
                let masked = mask_pixels(&last.masks, origin, last.capture.size());
                let (noise, outliers) = (sampler.get_noise().without(&masked), Vec::new());
                Reference::Pixels(PixelBaseline { image: sampler.image, noise, outliers }, origin)
            }
        }
    }
}

/// A baseline, with the samples of later runs that may be noise or another screen.
pub enum Reference {
    Cells(Box<Learner>),
    /// With the origin of the region that it was learned from.
    Pixels(PixelBaseline, Pos),
}

impl Reference {
    pub fn read(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension == "png") {
            return Ok(Self::Pixels(PixelBaseline::read(path)?, Pos::default()));
        }
        let baseline = Baseline::read(path)?;
        let clocks = CellSet::new(baseline.screen.size());
        Ok(Self::Cells(Learner::new(baseline, &clocks).into()))
    }

    pub fn find_mismatch(&self, sample: &Sample) -> Option<Mismatch> {
        let build_finding = |summary: String| Finding::new(Rule::SnapshotMismatch, summary);
        let (finding, pixels) = match self {
            Self::Cells(learner) if learner.baseline.region != sample.region => {
                let [stored, requested] = [learner.baseline.region, sample.region].map(|region| {
                    region.map_or("the whole screen".into(), |region| format!("region {region}"))
                });
                (build_finding(format!("the baseline covers {stored}, not {requested}")), None)
            }
            Self::Cells(learner) => {
                let labels = ["baseline", "screen"];
                let cells = learner.baseline.check(sample.get_screen(), &sample.masks, labels)?;
                (build_finding(cells.summary()).showing(cells), None)
            }
            Self::Pixels(baseline, _) => {
                let pixels = baseline.find_difference(sample)?;
                (build_finding(pixels.summarize()).region(pixels.get_region()), Some(pixels))
            }
        };
        Some(Mismatch { finding, pixels })
    }

    /// Learns noise from a later run that never matched, or keeps its sample as an outlier.
    pub(super) fn add_rerun(&mut self, sample: &Sample) {
        match self {
            Self::Cells(learner) => learner.add_rerun(sample.get_screen()),
            Self::Pixels(baseline, _) => baseline.add_rerun(sample),
        }
    }

    pub(super) fn describe_outliers(&self) -> Vec<String> {
        match self {
            Self::Cells(learner) => {
                let (baseline, labels) = (&learner.baseline, ["first run", "later run"]);
                (learner.get_outliers().iter())
                    .filter_map(|screen| baseline.check(screen, &baseline.masks, labels))
                    .map(|difference| format!("{}\n{difference}", difference.summary()))
                    .collect()
            }
            Self::Pixels(baseline, _) => (baseline.outliers.iter())
                .map(|(_, pixels)| format!("it differs in {}", text::count(pixels.len(), "pixel")))
                .collect(),
        }
    }

    /// The count of the noise cells and their text, or of the noise pixels and their bounds.
    pub(super) fn summarize_noise(&self) -> Option<String> {
        match self {
            Self::Cells(learner) => {
                let Baseline { screen, noise, any_cursor, .. } = &learner.baseline;
                let texts = noise.spans().map(|(row, cols)| {
                    let text = screen.crop(Region::span(row, cols)).row_text(0);
                    format!("`{}`", text::excerpt(text.trim(), 20))
                });
                let cells = (!noise.is_empty()).then(|| {
                    format!("{} ({})", text::count(noise.len(), "cell"), text::list(texts))
                });
                let parts = cells.into_iter().chain(any_cursor.then(|| "the cursor".into()));
                parts.reduce(|cells, cursor| format!("{cells} and {cursor}"))
            }
            Self::Pixels(PixelBaseline { noise, .. }, origin) => {
                let bounds = offset_region(noise.bounds()?, *origin);
                Some(format!("{} within {bounds}", text::count(noise.len(), "pixel")))
            }
        }
    }

    pub(super) fn is_mostly_noise(&self) -> bool {
        match self {
            Self::Cells(learner) => learner.baseline.is_mostly_noise(),
            Self::Pixels(baseline, _) => baseline.noise.len() * 2 > baseline.image.size.area(),
        }
    }

    /// The contents of the baseline at `path`, and then of any files beside it.
    pub fn encode_files(&self, path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        match self {
            Self::Cells(learner) => vec![(path.to_owned(), learner.baseline.to_string().into())],
            Self::Pixels(baseline, _) => baseline.encode_files(path),
        }
    }
}
