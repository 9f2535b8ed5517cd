//! Takes one character from one font, and fits it to its cells.

use ab_glyph::{Font, FontRef, GlyphId, GlyphImageFormat};

use super::look::Face;
use super::outline::Outline;
use super::shapes::Shape;
use super::{HEIGHT, WIDTH};

/// The em at which the embedded font's letters are as wide as a cell.
const EM: f32 = 15.0;
/// Ideographs fill their em, so they can be larger without touching.
const WIDE_EM: f32 = 16.0;
const BASELINE: f32 = 14.0;
/// How far ink may stick out of its cells before the glyph is shrunk. Italics need this much.
pub const OVERHANG: u16 = 2;
/// Bitmaps are taken at twice the size of a cell or more, and scaled down.
const BITMAP_EM: u16 = 2 * HEIGHT;

/// How one character is drawn.
#[derive(Clone, Debug)]
pub enum Art {
    Letter(Outline),
    Shape(Shape),
    /// A colour emoji.
    Png(Vec<u8>),
}

/// Joiners, variation selectors and tags, which change a character and draw nothing themselves.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}')
}

/// The character with its marks, `cells` wide, if the font has its base.
pub fn outline(font: &FontRef, text: &str, cells: u16) -> Option<Outline> {
    let mut ids = text.chars().filter(|&c| !is_invisible(c)).map(|c| font.glyph_id(c));
    let base = ids.next().filter(|id| id.0 != 0)?;
    let advance = font.h_advance_unscaled(base);
    let curves = |id: GlyphId| font.outline(id).map(|outline| Outline(outline.curves));
    // A monospaced font draws a mark in a cell of its own; others draw it behind the pen.
    let marks = ids.filter(|id| id.0 != 0).filter_map(|id| {
        let shift = advance - font.h_advance_unscaled(id);
        Some(curves(id)?.map(|x, y| (x + shift, y)))
    });
    let base =
        curves(base).or_else(|| text.starts_with(char::is_whitespace).then(Outline::default))?;
    let whole: Outline = [base].into_iter().chain(marks).collect();

    let scale = if cells > 1 { WIDE_EM } else { EM } / font.units_per_em()?;
    let width = f32::from(cells * WIDTH);
    let left = (width - advance * scale) / 2.0;
    Some(fit(whole.map(|x, y| (left + x * scale, BASELINE - y * scale)), width))
}

/// Shrinks and centres what a proportional font drew too large.
fn fit(outline: Outline, width: f32) -> Outline {
    let (ink, overhang, height) = (outline.bounds(), f32::from(OVERHANG), f32::from(HEIGHT));
    let fits = |min: f32, max: f32, room: f32| min >= -overhang && max <= room + overhang;
    let is_inside = fits(ink.min.x, ink.max.x, width) && fits(ink.min.y, ink.max.y, height);
    if is_inside && ink.width() <= width + overhang {
        return outline;
    }
    let scale = ((width + 1.0) / ink.width()).min(height / ink.height()).min(1.0);
    let (x, y) = ((ink.min.x + ink.max.x) / 2.0, (ink.min.y + ink.max.y) / 2.0);
    let half_height = (ink.height() * scale / 2.0).min(height / 2.0);
    let middle = y.clamp(half_height, height - half_height);
    outline.map(|px, py| (width / 2.0 + (px - x) * scale, middle + (py - y) * scale))
}

/// Bold and italic for a font that has only one face.
pub fn imitate(face: Face, mut outline: Outline) -> Outline {
    if face.italic {
        outline = outline.map(|x, y| (x + (f32::from(HEIGHT / 2) - y) * 0.2, y));
    }
    if face.bold {
        outline = [-0.3, 0.3].map(|shift| outline.map(|x, y| (x + shift, y))).into_iter().collect();
    }
    outline
}

/// The PNG of an emoji.
pub fn bitmap(font: &FontRef, base: char) -> Option<Vec<u8>> {
    // Emoji fonts have digits too, as faint parts of their keycaps.
    let id = Some(font.glyph_id(base)).filter(|id| id.0 != 0 && !base.is_ascii())?;
    let image = font.glyph_raster_image2(id, BITMAP_EM)?;
    matches!(image.format, GlyphImageFormat::Png).then(|| image.data.to_vec())
}
