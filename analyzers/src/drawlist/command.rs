//! The commands of a drawlist, with their strings and blobs resolved.
//!
//! A resource is `None` if an earlier drawlist that is not available may have defined it.

use crate::screen::CursorShape;

/// A rectangle of cells, counted from 0. It is empty unless `w` and `h` are positive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Area {
    pub x: i32,
    pub y: i32,
    pub w: i32,
    pub h: i32,
}

impl Area {
    pub fn intersect(self, other: Self) -> Self {
        let intersect_axis = |a: (i32, i32), b: (i32, i32)| {
            let get_end = |(start, length): (i32, i32)| i64::from(start) + i64::from(length);
            let start = a.0.max(b.0);
            (start, (get_end(a).min(get_end(b)) - i64::from(start)).max(0) as i32)
        };
        let (x, w) = intersect_axis((self.x, self.w), (other.x, other.w));
        let (y, h) = intersect_axis((self.y, self.h), (other.y, other.h));
        if w == 0 || h == 0 { Self::default() } else { Self { x, y, w, h } }
    }

    pub fn contains(self, x: i32, y: i32) -> bool {
        let is_within = |value: i32, start: i32, length: i32| {
            (0..i64::from(length)).contains(&(i64::from(value) - i64::from(start)))
        };
        is_within(x, self.x, self.w) && is_within(y, self.y, self.h)
    }
}

/// Colours are `0xRRGGBB`.
#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    pub fg: u32,
    pub bg: u32,
    /// From bit 0: bold, italic, underline, inverse, dim, strike, overline, blink.
    pub attribute_bits: u8,
    /// The argument of SGR 4.
    pub underline_variant: u8,
    /// 0 is the text's colour.
    pub underline_color: u32,
    pub link: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    pub text: Option<&'a [u8]>,
    pub style: Style<'a>,
}

/// A coordinate of -1 leaves the cursor where the output ended.
#[derive(Clone, Copy, Debug)]
pub struct CursorState {
    pub x: i32,
    pub y: i32,
    pub shape: CursorShape,
    pub is_visible: bool,
    pub is_blinking: bool,
}

/// Rows of RGBA pixels, or for an image a PNG file.
#[derive(Clone, Copy, Debug)]
pub struct Bitmap<'a> {
    pub width: u16,
    pub height: u16,
    pub bytes: Option<&'a [u8]>,
}

/// How pixels become cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Blitter {
    /// The engine chooses by the terminal's name.
    Auto = 0,
    Braille = 2,
    Sextant,
    Quadrant,
    HalfBlock,
    Ascii,
}

#[derive(Clone, Debug)]
pub enum Command<'a> {
    Clear,
    Fill {
        area: Area,
        style: Style<'a>,
    },
    Text {
        x: i32,
        y: i32,
        spans: Option<Vec<Span<'a>>>,
    },
    PushClip(Area),
    PopClip,
    SetCursor(CursorState),
    Canvas {
        area: Area,
        bitmap: Bitmap<'a>,
        blitter: Blitter,
    },
    Image {
        area: Area,
        bitmap: Bitmap<'a>,
        id: u32,
        format: u8,
        protocol: u8,
        z_layer: i8,
        fit: u8,
    },
    /// Copies `source` so that its top left cell is at `x`, `y`.
    Blit {
        source: Area,
        x: i32,
        y: i32,
    },
    Define {
        id: u32,
        bytes: &'a [u8],
    },
    Free {
        id: u32,
    },
}
