//! The baseline of a window: a PNG file, and beside it one whose white pixels are noise.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::Sample;
use crate::pixels::noise::dilate;
use crate::pixels::{Fuzz, Image, PixelDifference, diff_images, mask_pixels};
use crate::screen::{CellSet, Rgb};

/// Cropped to the step's region.
pub struct PixelBaseline {
    pub image: Arc<Image>,
    pub noise: CellSet,
    /// The images of later runs that differ in more than noise, each with its differing pixels.
    pub outliers: Vec<(Arc<Image>, CellSet)>,
}

fn get_noise_path(path: &Path) -> PathBuf {
    path.with_extension("noise.png")
}

impl PixelBaseline {
    pub fn read(path: &Path) -> Result<Self> {
        let image = Arc::new(Image::read_png(path)?);
        let mut noise = CellSet::new(image.size);
        if get_noise_path(path).exists() {
            let marks = Image::read_png(&get_noise_path(path))?;
            let black = Image::filled(marks.size, Rgb::default());
            noise.add(&diff_images([&marks, &black], Fuzz::percent(Some(50.0))));
        }
        Ok(Self { image, noise, outliers: Vec::new() })
    }

    pub fn find_difference(&self, sample: &Sample) -> Option<PixelDifference> {
        let origin = sample.region.map_or_default(|region| region.first);
        let mut ignored = mask_pixels(&sample.masks, origin, sample.capture.size());
        ignored.add(&self.noise);
        let images = [&self.image, sample.get_image()].map(Arc::clone);
        Some(PixelDifference { origin, ..PixelDifference::between(images, sample.fuzz, &ignored)? })
    }

    /// Adds the differing pixels to the noise if they all border on it or have a third appearance
    /// in an earlier run. One other appearance may be another screen.
    pub fn add_rerun(&mut self, sample: &Sample) {
        let Some(PixelDifference { pixels, .. }) = self.find_difference(sample) else { return };
        let (image, mut varying) = (sample.get_image(), dilate(&self.noise));
        for (other, differing) in self.outliers.iter().filter(|(other, _)| other.size == image.size)
        {
            // Dilated twice, since two values of a number may share their leading digits.
            let [from_baseline, from_image] =
                [differing, &diff_images([other, image], sample.fuzz)]
                    .map(|set| dilate(&dilate(set)));
            varying.add(&from_baseline.filter(|pos| from_image.contains(pos)));
        }
        let is_noise = |(image, pixels): &mut (Arc<Image>, CellSet)| {
            image.size == self.image.size && pixels.without(&varying).is_empty()
        };
        if is_noise(self.outliers.push_mut((image.clone(), pixels))) {
            self.outliers
                .extract_if(.., is_noise)
                .for_each(|(_, pixels)| self.noise.add(&dilate(&pixels)));
        }
    }

    pub fn encode_files(&self, path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files = vec![(path.to_owned(), self.image.png())];
        // Noise that has gone must not stay masked.
        if !self.noise.is_empty() || get_noise_path(path).exists() {
            let mut marks = Image::filled(self.image.size, Rgb::default());
            for (row, cols) in self.noise.spans() {
                marks.row_mut(row)[cols.start.into()..cols.end.into()].fill([u8::MAX; 3]);
            }
            files.push((get_noise_path(path), marks.png()));
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Capture;

    #[test]
    fn only_a_third_appearance_is_noise() {
        let learn = |shades: &[u8]| {
            let image = Arc::new(Image::filled(crate::Size::new(100, 40), Rgb::default()));
            let noise = CellSet::new(image.size);
            let mut baseline = PixelBaseline { image, noise, outliers: Vec::new() };
            for &shade in shades {
                let mut image = Image::clone(&baseline.image);
                image.row_mut(20)[50] = [shade; 3];
                let capture = Capture::Pixels(image.into());
                baseline.add_rerun(&Sample::new(capture, None, &[], Fuzz::default()).unwrap());
            }
            (baseline.outliers.len(), baseline.noise.is_empty())
        };
        assert_eq!(learn(&[255]), (1, true));
        assert_eq!(learn(&[255, 255]), (2, true));
        assert_eq!(learn(&[255, 128]), (0, false));
    }
}
