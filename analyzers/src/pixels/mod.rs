//! Images, and how two of them differ pixel by pixel.

mod image;
pub(crate) mod noise;
mod picture;
mod window;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

pub use self::image::{Image, checked_size, decode_png, png_bytes};
pub use self::window::{WITHHELD, evaluate_window, report_blank_window, resolve_capture_path};
use crate::screen::{CellSet, Mask};
use crate::{Finding, Pos, Region, Size, text};

/// How far a channel may be from another and count as equal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fuzz(u8);

impl Fuzz {
    pub fn percent(percent: Option<f64>) -> Self {
        Self((percent.unwrap_or_default() * 255.0 / 100.0) as u8)
    }
}

/// The pixels in which some channel is further apart than the fuzz, which are those that
/// ImageMagick's AE metric counts, and the pixels that only one picture has.
pub(crate) fn diff_images([a, b]: [&Image; 2], fuzz: Fuzz) -> CellSet {
    let size = Size::new(a.size.cols.max(b.size.cols), a.size.rows.max(b.size.rows));
    let mut pixels = CellSet::new(size);
    for y in 0..size.rows {
        let [a, b] = [a, b].map(|image| if y < image.size.rows { image.row(y) } else { &[] });
        if a.as_flattened() == b.as_flattened() {
            continue;
        }
        for (x, (a, b)) in (0..size.cols).zip(a.iter().zip(b)) {
            if a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2])) > fuzz.0 {
                pixels.insert(Pos::new(x, y));
            }
        }
        pixels.insert_span(y, a.len().min(b.len()) as u16..a.len().max(b.len()) as u16);
    }
    pixels
}

/// Two pictures that differ.
pub struct PixelDifference {
    pub images: [Arc<Image>; 2],
    pub pixels: CellSet,
    /// The position of the images in the window that they were cropped from.
    pub origin: Pos,
}

impl PixelDifference {
    /// None if only `ignored` pixels differ. A change of size is never ignored.
    pub fn between(images: [Arc<Image>; 2], fuzz: Fuzz, ignored: &CellSet) -> Option<Self> {
        let pixels = diff_images([&images[0], &images[1]], fuzz).without(ignored);
        let differs = !pixels.is_empty() || images[0].size != images[1].size;
        differs.then_some(Self { images, pixels, origin: Pos::default() })
    }

    /// Such as `80 pixels differ`.
    pub fn summarize(&self) -> String {
        let (count, [a, b]) = (self.pixels.len(), self.images.each_ref().map(|image| image.size));
        let verb = if count == 1 { "differs" } else { "differ" };
        let sizes = if a == b { String::new() } else { format!("the sizes are {a} and {b}, and ") };
        format!("{sizes}{} {verb}", text::count(count, "pixel"))
    }

    pub fn get_region(&self) -> Option<Region> {
        self.pixels.bounds().map(|bounds| offset_region(bounds, self.origin))
    }

    /// Draws the difference into `path`, and makes that the finding's picture.
    pub fn write_picture(&self, finding: &mut Finding, path: Option<&Path>) -> Result<()> {
        finding.picture = path.map(|path| path.display().to_string());
        path.map_or(Ok(()), |path| self.draw_picture().write_png(path))
    }
}

/// The pixels of `size` that the masks cover, counted from `origin`. A pattern covers none.
pub(crate) fn mask_pixels(masks: &[Mask], origin: Pos, size: Size) -> CellSet {
    let mut masked = CellSet::new(size);
    for mask in masks {
        let Mask::Region(region) = mask else { continue };
        let [start, end] =
            [region.cols().start, region.cols().end].map(|col| col.saturating_sub(origin.col));
        for row in region.rows().filter_map(|row| row.checked_sub(origin.row)) {
            masked.insert_span(row, start..end);
        }
    }
    masked
}

/// Converts a region that is relative to `origin` into an absolute one.
pub(crate) fn offset_region(region: Region, origin: Pos) -> Region {
    let offset = |pos: Pos| Pos::new(pos.col + origin.col, pos.row + origin.row);
    Region { first: offset(region.first), last: offset(region.last) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::screen::Rgb;

    fn line(pixels: &[[u8; 3]]) -> Image {
        Image { size: Size::new(pixels.len() as u16, 1), rgb: pixels.concat() }
    }

    #[test]
    fn the_furthest_channel_is_held_against_the_fuzz() {
        let (black, lit) =
            (line(&[[0; 3]; 4]), line(&[[0, 0, 1], [51, 51, 51], [0, 52, 0], [255; 3]]));
        let count = |percent| diff_images([&black, &lit], Fuzz::percent(Some(percent))).len();
        assert_eq!([0.0, 0.4, 19.9, 20.0, 99.9, 100.0].map(count), [4, 3, 3, 2, 1, 0]);
    }

    #[test]
    fn pixels_that_one_picture_lacks_differ() {
        let [wide, tall] = [(3, 1), (1, 2)]
            .map(|(cols, rows)| Image::filled(Size::new(cols, rows), Rgb::default()));
        let none = CellSet::new(wide.size);
        let difference =
            PixelDifference::between([wide, tall].map(Arc::new), Fuzz::default(), &none).unwrap();
        assert_eq!(difference.pixels.len(), 3);
    }

    #[test]
    fn one_other_pixel_makes_a_picture_not_flat() {
        assert_eq!(line(&[[1, 2, 3]; 5]).get_flat_color(), Some(Rgb([1, 2, 3])));
        assert_eq!(line(&[[1, 2, 3], [1, 2, 3], [1, 2, 4]]).get_flat_color(), None);
    }
}
