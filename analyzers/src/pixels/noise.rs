//! The pixels that change by themselves.

use std::sync::Arc;

use super::{Fuzz, Image, diff_images};
use crate::baseline::{ChangeHistory, get_sampling_end};
use crate::recording::Micros;
use crate::screen::CellSet;

/// A digit or a spinner lights other pixels each time, but within about this distance.
const DILATION_RADIUS: u16 = 8;

/// The pixels and all those near them.
pub fn dilate(pixels: &CellSet) -> CellSet {
    let mut wide = CellSet::new(pixels.size());
    for (row, cols) in pixels.spans() {
        wide.insert_span(
            row,
            cols.start.saturating_sub(DILATION_RADIUS)..cols.end.saturating_add(DILATION_RADIUS),
        );
    }
    let mut dilated = wide.clone();
    for (row, cols) in wide.spans() {
        for row in row.saturating_sub(DILATION_RADIUS)..=row.saturating_add(DILATION_RADIUS) {
            dilated.insert_span(row, cols.clone());
        }
    }
    dilated
}

/// Samples a window that gets no input. Times count from the first image.
pub struct PixelSampler {
    pub image: Arc<Image>,
    fuzz: Fuzz,
    /// Of the dilated changes.
    pub history: ChangeHistory,
    /// What has changed more than once, dilated.
    pub repeated: CellSet,
    /// The pixels of each change and the change count, while all changes have been the same.
    toggled: Option<(CellSet, usize)>,
    /// When sampling is complete, unless new pixels change.
    pub end_time: Micros,
}

impl PixelSampler {
    pub fn new(image: Arc<Image>, fuzz: Fuzz) -> Self {
        let (history, repeated) = (ChangeHistory::new(image.size), CellSet::new(image.size));
        Self { image, fuzz, history, repeated, toggled: None, end_time: get_sampling_end(0) }
    }

    pub fn add_image(&mut self, time: Micros, image: Arc<Image>) {
        if image.size != self.image.size {
            *self = Self { end_time: get_sampling_end(time), ..Self::new(image, self.fuzz) };
            return;
        }
        self.history.advance_to(time);
        let pixels = diff_images([&self.image, &image], self.fuzz);
        self.image = image;
        if pixels.is_empty() {
            return;
        }
        self.toggled = match self.toggled.take() {
            None if self.history.changed.is_empty() => Some((pixels.clone(), 1)),
            toggled => {
                toggled.filter(|(same, _)| *same == pixels).map(|(same, count)| (same, count + 1))
            }
        };
        let repeated = pixels.filter(|pos| self.history.changed.contains(pos));
        if repeated != pixels {
            self.end_time = get_sampling_end(time);
        }
        self.repeated.add(&dilate(&repeated));
        self.history.add_change(time, dilate(&pixels));
    }

    /// The pixels of a blinking caret, if nothing else has changed. They are not dilated, which
    /// would hide the text beside them.
    pub fn get_blinking(&self) -> Option<&CellSet> {
        self.toggled.as_ref().filter(|(_, count)| *count > 1).map(|(pixels, _)| pixels)
    }

    pub fn get_noise(&self) -> CellSet {
        let noise = self.history.get_noise();
        self.get_blinking().filter(|_| !noise.is_empty()).cloned().unwrap_or(noise)
    }
}

#[cfg(test)]
mod tests {
    use crate::Size;
    use crate::screen::Rgb;

    use super::*;

    /// The noise after four seconds of a dot at the column that `column` gives for each tenth.
    fn noise(column: impl Fn(u64) -> u64) -> Option<String> {
        let picture = |tenth| {
            let mut image = Image::filled(Size::new(100, 40), Rgb::default());
            image.row_mut(20)[column(tenth) as usize] = [255; 3];
            Arc::new(image)
        };
        let mut sampler = PixelSampler::new(picture(0), Fuzz::default());
        (1..40).for_each(|tenth| sampler.add_image(tenth * 100_000, picture(tenth)));
        sampler.get_noise().bounds().map(|region| region.to_string())
    }

    #[test]
    fn a_blink_is_noise_and_a_slide_that_ends_is_not() {
        assert_eq!(noise(|tenth| 50 + tenth / 10 % 2).unwrap(), "51,21-52,21");
        assert_eq!(noise(|tenth| 50 + tenth / 10 % 3).unwrap(), "43,13-61,29");
        assert_eq!(noise(|tenth| tenth.min(20) * 4), None);
    }
}
