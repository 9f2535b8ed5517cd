use std::fmt;

use super::{Attrs, Color, Screen, Style};

/// A 24-bit colour: red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Rgb(pub [u8; 3]);

impl Rgb {
    /// From `0xRRGGBB`.
    pub const fn from_u32(value: u32) -> Self {
        let [_, r, g, b] = value.to_be_bytes();
        Self([r, g, b])
    }

    /// `amount` 255ths of the way to `other`.
    #[inline]
    pub fn mix(self, other: Self, amount: u8) -> Self {
        let (near, far) = (255 - u32::from(amount), u32::from(amount));
        Self([0, 1, 2].map(|i| {
            ((u32::from(self.0[i]) * near + u32::from(other.0[i]) * far + 127) / 255) as u8
        }))
    }

    /// The WCAG 2 contrast ratio, from 1 to 21.
    pub fn contrast(self, other: Self) -> f32 {
        let (a, b) = (self.luminance() + 0.05, other.luminance() + 0.05);
        a.max(b) / a.min(b)
    }

    fn luminance(self) -> f32 {
        let [r, g, b] = self.0.map(|byte| match f32::from(byte) / 255.0 {
            value @ ..=0.04045 => value / 12.92,
            value => ((value + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * r + 0.7152 * g + 0.0722 * b
    }
}

impl fmt::Display for Rgb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [r, g, b] = self.0;
        write!(f, "#{r:02x}{g:02x}{b:02x}")
    }
}

crate::keywords! { "palette",
    /// Which of the two built-in palettes the terminal has.
    #[derive(Default)]
    pub enum Scheme {
        #[default]
        Dark,
        Light,
    }
}

const DARK: [u32; 16] = [
    0x000000, 0xd54e53, 0x38b000, 0xd7af00, 0x3b78e7, 0xb85fc9, 0x17b2c4, 0xd0d0d0, 0x767676,
    0xff6b6b, 0x6ee06e, 0xffe066, 0x74a7ff, 0xe599f7, 0x66e0f0, 0xffffff,
];
const LIGHT: [u32; 16] = [
    0x000000, 0xc01c28, 0x1a7f37, 0x9a6700, 0x0550ae, 0x8f3f9f, 0x0b7285, 0xbbbbbb, 0x666666,
    0xe03131, 0x2f9e44, 0xc08a00, 0x1c7ed6, 0xae3ec9, 0x1098ad, 0xffffff,
];

/// How far dim text fades towards its background, in 255ths.
const DIM_FADE: u8 = 100;

/// What the default and the indexed colours look like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Palette {
    pub fg: Rgb,
    pub bg: Rgb,
    /// The cursor's colour, if the app has set one.
    pub cursor: Option<Rgb>,
    pub indexed: [Rgb; 256],
}

impl Palette {
    pub fn new(scheme: Scheme) -> Self {
        let (fg, bg, ansi) = match scheme {
            Scheme::Dark => (0xd8d8d8, 0x101010, DARK),
            Scheme::Light => (0x1c1c1c, 0xffffff, LIGHT),
        };
        let cube = |level: usize| if level == 0 { 0 } else { 55 + 40 * level as u8 };
        let indexed = std::array::from_fn(|index| match index {
            ..16 => Rgb::from_u32(ansi[index]),
            16..232 => Rgb([(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(cube)),
            _ => Rgb([8 + 10 * (index - 232) as u8; 3]),
        });
        Self { fg: Rgb::from_u32(fg), bg: Rgb::from_u32(bg), cursor: None, indexed }
    }

    pub fn resolve(&self, color: Color, default: Rgb) -> Rgb {
        match color {
            Color::Default => default,
            Color::Indexed(index) => self.indexed[usize::from(index)],
            Color::Rgb(rgb) => rgb,
        }
    }

    /// The colours of the text and of its background, after inverse.
    pub fn colors(&self, style: &Style) -> (Rgb, Rgb) {
        let (fg, bg) = (self.resolve(style.fg, self.fg), self.resolve(style.bg, self.bg));
        if style.attrs.contains(Attrs::INVERSE) { (bg, fg) } else { (fg, bg) }
    }

    /// [`colors`](Self::colors) as a picture shows them, after dim and hidden too.
    pub fn drawn_colors(&self, style: &Style) -> (Rgb, Rgb) {
        let (fg, bg) = self.colors(style);
        match style.attrs {
            attrs if attrs.contains(Attrs::HIDDEN) => (bg, bg),
            attrs if attrs.contains(Attrs::DIM) => (fg.mix(bg, DIM_FADE), bg),
            _ => (fg, bg),
        }
    }

    /// Whether `screen` would look different with this palette than with its own.
    pub fn recolors(&self, screen: &Screen) -> bool {
        let old = &*screen.palette;
        if self == old {
            return false;
        }
        let resolve_colors = |palette: &Self, style: &Style, has_foreground: bool| {
            let (fg, bg) = palette.drawn_colors(style);
            (bg, has_foreground.then(|| (fg, palette.resolve(style.underline_color, fg))))
        };
        let recolors_cursor = screen.cursor.is_some() && self.cursor != old.cursor;
        recolors_cursor
            || screen.cells().any(|(_, cell)| {
                let has_foreground = !cell.glyph.is_blank() || cell.style.shows_on_blank();
                resolve_colors(self, &cell.style, has_foreground)
                    != resolve_colors(old, &cell.style, has_foreground)
            })
    }
}

impl Default for Palette {
    fn default() -> Self {
        Self::new(Scheme::default())
    }
}
