//! Cell widths, and the table of clusters that vt100 would hold or measure differently.
//!
//! vt100 holds a proxy for each of those: one character of the cluster's width, whose low 16 bits
//! are its index in the table.

use foldhash::HashMap;
use unicode_width::UnicodeWidthChar;

use super::table::Table;
use crate::screen::Glyph;

/// Every code point of plane 16 is narrow, and every one of plane 3 is wide.
const NARROW_PLANE: u32 = 16;
const WIDE_PLANE: u32 = 3;
/// The last two code points of a plane are noncharacters.
const MAX_INDEX: u32 = 0xfffd;
/// Unused entries between sweeps. It leaves most indices to clusters that are on the screen.
const SLACK: usize = 1 << 13;

/// The cells that one code point takes, as Unicode and vt100 measure it.
#[inline]
pub fn get_width(c: char) -> u16 {
    if matches!(c, ' '..='~') { 1 } else { c.width().unwrap_or(0).min(2) as u16 }
}

#[inline]
pub fn is_proxy(c: char) -> bool {
    matches!(u32::from(c) >> 16, NARROW_PLANE | WIDE_PLANE)
}

/// Whether vt100 can hold `c` itself. It drops U+FFFD.
#[inline]
pub fn is_storable(c: char) -> bool {
    c != char::REPLACEMENT_CHARACTER && !is_proxy(c)
}

pub struct Clusters {
    /// Entry 0 is None, which stands for U+FFFD.
    glyphs: Table<Option<Glyph>>,
    indices: HashMap<Glyph, u32>,
}

impl Clusters {
    pub fn new() -> Self {
        Self { glyphs: Table::with_slack(SLACK), indices: HashMap::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.glyphs.all().len() == 1
    }

    pub fn is_crowded(&self) -> bool {
        self.glyphs.is_crowded()
    }

    /// Frees the entries that no character of `stored` refers to.
    pub fn sweep(&mut self, stored: impl Iterator<Item = char>) {
        let kept = self.glyphs.sweep(stored.filter(|&c| is_proxy(c)).map(get_index));
        self.indices.retain(|_, index| kept[*index as usize]);
    }

    /// The proxy that takes `width` cells for `glyph`. It shows U+FFFD if the table is full.
    pub fn get_proxy(&mut self, glyph: Glyph, width: u16) -> char {
        let index = *self.indices.entry(glyph).or_insert_with(|| self.glyphs.insert(Some(glyph)));
        let plane = if width > 1 { WIDE_PLANE } else { NARROW_PLANE };
        let index = if index > MAX_INDEX { 0 } else { index };
        char::from_u32(plane << 16 | index).expect("neither plane has surrogates")
    }

    /// The cluster of `proxy`, which is wider than `proxy` on a screen of one column.
    pub fn get_glyph(&self, proxy: char) -> Glyph {
        let replacement = || Glyph::of(char::REPLACEMENT_CHARACTER, get_width(proxy) > 1);
        self.glyphs.get(get_index(proxy)).unwrap_or_else(replacement)
    }

    /// What the cell of `proxy` shows.
    pub fn get_visible_glyph(&self, proxy: char) -> Glyph {
        let glyph = self.get_glyph(proxy);
        if glyph.width() > get_width(proxy) { Glyph::BLANK } else { glyph }
    }
}

fn get_index(proxy: char) -> u32 {
    u32::from(proxy) & 0xffff
}
