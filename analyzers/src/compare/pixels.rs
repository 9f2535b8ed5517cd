//! How the windows of two sides differ at one checkpoint, beyond the noise.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::checkpoint::Position;
use super::walk::{Walk, open_recording};
use crate::pixels::noise::{PixelSampler, dilate};
use crate::pixels::{Fuzz, Image, PixelDifference, WITHHELD, diff_images, mask_pixels};
use crate::recording::{Event, Note, Settled};
use crate::screen::{CellSet, Mask};
use crate::{Pos, pixels};

/// The time from one input's settling to the next input.
#[derive(Default)]
pub struct PixelCheckpoint {
    step: u32,
    input: String,
    /// The number of the last capture.
    frame: u64,
    captures: Vec<PathBuf>,
    masks: Vec<Mask>,
    is_moving: bool,
}

impl Position for PixelCheckpoint {
    fn get_position(&self) -> (u32, &str, u64) {
        (self.step, &self.input, self.frame)
    }
}

impl PixelCheckpoint {
    pub fn read_all(run: &Path) -> Result<Vec<Self>> {
        let (mut points, mut point) = (Vec::new(), Self::default());
        let (mut step, mut has_settled) = (0, false);
        for timed in open_recording(run, true)? {
            match timed?.1 {
                Event::Step(action) => {
                    (step, has_settled) = (step + 1, !action.is_input());
                    if !has_settled {
                        let captures = Vec::from_iter(point.captures.last().cloned());
                        let (input, masks) = (action.to_string(), point.masks.clone());
                        let next = Self { step, input, captures, masks, is_moving: false, ..point };
                        points.push(std::mem::replace(&mut point, next));
                    }
                }
                Event::Note(Note::StepEnd(outcome)) => {
                    has_settled = true;
                    point.is_moving = outcome.settled.map_or(point.is_moving, |settled| {
                        matches!(settled, Settled::Animating | Settled::Busy)
                    });
                }
                Event::Note(Note::Mask { mask }) => point.masks.push(mask),
                Event::Note(Note::Capture { file }) => {
                    point.frame += 1;
                    point.captures.retain(|_| has_settled);
                    point.captures.push(pixels::resolve_capture_path(run, &file)?);
                }
                _ => {}
            }
        }
        points.push(point);
        Ok(points)
    }

    fn sample_noise(&self, fuzz: Fuzz) -> Result<PixelSampler> {
        let mut images = self.captures.iter().map(|file| Image::read_png(file).map(Arc::new));
        let mut sampler = PixelSampler::new(images.next().context("a run has no capture")??, fuzz);
        images.try_for_each(|image| image.map(|image| sampler.add_image(0, image)))?;
        Ok(sampler)
    }
}

impl Walk<'_> {
    /// Returns whether the later checkpoints can be compared.
    pub fn compare_pixels(&mut self, groups: [&[PixelCheckpoint]; 3]) -> Result<bool> {
        let (a, b, fuzz) = (&groups[0][0], &groups[1][0], self.model.fuzz);
        let mut captures = groups.into_iter().flatten().flat_map(|point| &point.captures);
        if captures.any(|file| file.ends_with(WITHHELD)) {
            self.add_inconclusive(b, "and later, the captures were not stored");
            return Ok(false);
        }
        let (images, noise) = read_images_and_noise(groups, fuzz)?;
        let masks = [&a.masks[..], &b.masks, &self.model.masks].concat();
        let mut ignored = mask_pixels(&masks, Pos::default(), noise.size());
        ignored.add(&noise);
        match PixelDifference::between(images, fuzz, &ignored) {
            None if noise.len() * 2 > noise.size().area() => {
                self.add_inconclusive(b, "more than half of the window's pixels are noise")
            }
            None => self.last_pixels = None,
            Some(_) if noise.is_empty() && (a.is_moving || b.is_moving) => {
                self.add_inconclusive(b, "the window had not settled; `mask` the animated region")
            }
            Some(difference) => {
                let finding = self.build_finding(b, &difference.summarize());
                let previous = self.last_pixels.replace(difference.pixels.clone());
                match self.verdict.findings.last_mut() {
                    Some(last) if previous == self.last_pixels => last.count += 1,
                    _ => self.verdict.add(finding.region(difference.get_region())),
                }
                self.first_pixels.get_or_insert(difference);
            }
        }
        Ok(true)
    }
}

/// The last image of each side, and the noise in all the runs.
fn read_images_and_noise(
    groups: [&[PixelCheckpoint]; 3],
    fuzz: Fuzz,
) -> Result<([Arc<Image>; 2], CellSet)> {
    let [a, b, witnesses]: [Result<Vec<_>>; 3] =
        groups.map(|points| points.iter().map(|point| point.sample_noise(fuzz)).collect());
    let (sides, witnesses) = ([a?, b?], witnesses?);
    let mut noise = CellSet::new(sides[0][0].image.size);
    witnesses.iter().for_each(|run| noise.add(run.get_blinking().unwrap_or(&run.history.changed)));
    sides.iter().flatten().for_each(|run| noise.add(run.get_blinking().unwrap_or(&run.repeated)));
    for side in &sides {
        for control in &side[1..] {
            let differing = diff_images([&side[0].image, &control.image], fuzz);
            noise.add(&dilate(&differing.without(&noise)));
        }
    }
    Ok((sides.map(|side| side[0].image.clone()), noise))
}
