//! A line of our own words among cells.

use frameaudit_analyzers::screen::{Cell, Glyph, Style};
use frameaudit_analyzers::text;
use unicode_width::UnicodeWidthChar;

/// Fills `cells` with `words`, cut or padded to fit.
pub fn write(cells: &mut [Cell], words: &str, style: &Style) {
    cells.fill(Cell::new(Glyph::BLANK, style));
    let mut rest = cells;
    for c in text::printable(words).chars() {
        let Some(own) = rest.split_off_mut(..c.width().unwrap_or(0)) else { break };
        let glyphs = [Glyph::new(c.encode_utf8(&mut [0; 4]), own.len() > 1), Glyph::CONTINUATION];
        own.iter_mut().zip(glyphs).for_each(|(cell, glyph)| *cell = Cell::new(glyph, style));
    }
}
