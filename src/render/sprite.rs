//! One character or stroke as pixels, ready to be stamped onto a picture.

use std::io::Cursor;

use frameaudit_analyzers::pixels::{Image, decode_png};
use frameaudit_analyzers::screen::Rgb;

use super::font_art::{Art, OVERHANG};
use super::outline::Outline;
use super::{HEIGHT, WIDTH};

/// Unhinted letters look thin on a screen, so their soft edges are made this much stronger.
const LETTER_WEIGHT: f32 = 0.45;

struct Dot {
    x: i16,
    y: u16,
    alpha: u8,
    /// None for the colour of the text.
    color: Option<Rgb>,
}

/// The pixels that have ink. They never leave their row of cells, so rows can be redrawn alone.
pub struct Sprite(Vec<Dot>);

impl Sprite {
    pub fn new(art: Art, cells: u16) -> Self {
        match art {
            Art::Letter(outline) => Self::filled(outline, cells, OVERHANG, |part| {
                part + LETTER_WEIGHT * part * (1.0 - part)
            }),
            Art::Shape(shape) => Self::filled(shape.outline, cells, 0, |part| part * shape.opacity),
            Art::Png(png) => Self::scaled(&png, cells)
                .unwrap_or_else(|| Self::new(Art::Letter(super::shapes::missing(cells)), cells)),
        }
    }

    fn filled(outline: Outline, cells: u16, overhang: u16, ink: impl Fn(f32) -> f32) -> Self {
        let columns = -i32::from(overhang)..i32::from(cells * WIDTH + overhang);
        let mut dots = Vec::new();
        outline.rasterize(|x, y, covered| {
            let alpha = (ink(covered) * 255.0).round() as u8;
            if alpha > 0 && columns.contains(&x) && (0..HEIGHT.into()).contains(&y) {
                dots.push(Dot { x: x as i16, y: y as u16, alpha, color: None });
            }
        });
        Self(dots)
    }

    /// A bitmap in the middle of its cells. Each dot is the mean of the pixels that it covers.
    fn scaled(png: &[u8], cells: u16) -> Option<Self> {
        let (size, pixels) = decode_png(Cursor::new(png)).ok()?;
        let [from_width, from_height, room_width, room_height] =
            [size.cols, size.rows, cells * WIDTH, HEIGHT].map(usize::from);
        let width = room_width.min(from_width * room_height / from_height);
        let height = room_height.min(from_height * room_width / from_width);
        let covered = |index: usize, from: usize, to: usize| {
            index * from / to..((index + 1) * from).div_ceil(to)
        };
        let mut dots = Vec::new();
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let (mut sums, mut opacity, mut count) = ([0; 3], 0, 0);
            for row in covered(y, from_height, height) {
                for pixel in &pixels[row * from_width..][covered(x, from_width, width)] {
                    let alpha = u64::from(pixel[3]);
                    (0..3).for_each(|channel| sums[channel] += u64::from(pixel[channel]) * alpha);
                    (opacity, count) = (opacity + alpha, count + 1);
                }
            }
            dots.push(Dot {
                x: (x + (room_width - width) / 2) as i16,
                y: (y + (room_height - height) / 2) as u16,
                alpha: (opacity / count) as u8,
                color: Some(Rgb(sums.map(|sum| (sum / opacity.max(1)) as u8))),
            });
        }
        Some(Self(dots))
    }

    /// Draws it in the cell whose top left pixel is at `x`, `y`.
    pub fn stamp(&self, image: &mut Image, x: u16, y: u16, color: Rgb) {
        for dot in &self.0 {
            let column = usize::from(x).wrapping_add_signed(dot.x.into());
            if let Some(pixel) = image.row_mut(y + dot.y).get_mut(column) {
                *pixel = Rgb(*pixel).mix(dot.color.unwrap_or(color), dot.alpha).0;
            }
        }
    }
}
