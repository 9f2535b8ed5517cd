//! The rows of many screens in little memory.
//!
//! A row that was seen before is kept once, which makes scrolling cheap. A new one is kept as a
//! patch to the row that it replaced, which makes a ticking clock cheap.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use frameaudit_analyzers::screen::{Cell, Glyph, Palette, Screen, Style};
use serde::Serialize;

/// Reading a row applies at most this many patches.
const MAX_CHAIN: u8 = 64;
/// About what a piece and a style take in JSON, besides their text.
const PIECE_BYTES: usize = 18;
const STYLE_BYTES: usize = 160;

/// The first column, the style's number, the text, the width of each glyph, and their count.
/// Each character is a glyph, unless the count is 1.
#[derive(Serialize)]
struct Piece(u16, u32, String, u16, u16);

/// The row that this one is a patch to, if any, and the cells that it sets.
#[derive(Serialize)]
pub struct Row(Option<u32>, Vec<Piece>);

pub struct StyleEntry {
    pub style: Style,
    pub palette: Arc<Palette>,
    /// The number of the style that a space in this one has.
    pub on_blank: u32,
}

#[derive(Default)]
pub struct RowStore {
    pub rows: Vec<Row>,
    pub styles: Vec<StyleEntry>,
    /// Roughly, as JSON.
    pub bytes: usize,
    chains: Vec<u8>,
    palette: (Arc<Palette>, u32),
    row_numbers: HashMap<([u8; 32], u32), u32>,
    style_numbers: HashMap<(Style, u32), u32>,
}

impl RowStore {
    /// The number of each row of `screen`. `before` is an earlier screen with its numbers.
    pub fn add(&mut self, screen: &Screen, before: Option<&(Screen, Vec<u32>)>) -> Vec<u32> {
        self.select_palette(screen);

        let before =
            before.filter(|(old, _)| old.size() == screen.size() && old.palette == screen.palette);
        let number = |row: u16| match before {
            Some((old, numbers)) if old.same_row(screen, row) => numbers[usize::from(row)],
            _ => self.add_row(
                screen,
                row,
                before.map(|(old, numbers)| (old.row(row), numbers[usize::from(row)])),
            ),
        };
        (0..screen.size().rows).map(number).collect()
    }

    /// The number of each of `rows` of `screen`.
    pub fn add_rows(&mut self, screen: &Screen, rows: Range<u16>) -> Vec<u32> {
        self.select_palette(screen);
        rows.map(|row| self.add_row(screen, row, None)).collect()
    }

    fn select_palette(&mut self, screen: &Screen) {
        if self.palette.0 != screen.palette {
            self.palette = (screen.palette.clone(), self.palette.1 + 1);
        }
    }

    fn add_row(&mut self, screen: &Screen, row: u16, base: Option<(&[Cell], u32)>) -> u32 {
        let key = (*screen.row_hash(row).as_bytes(), self.palette.1);
        if let Some(&number) = self.row_numbers.get(&key) {
            return number;
        }
        let base = base.filter(|(_, number)| self.chains[*number as usize] < MAX_CHAIN);
        let cells = screen.row(row);
        let is_new = |col: &u16| {
            base.is_none_or(|(old, _)| old[usize::from(*col)] != cells[usize::from(*col)])
        };
        let mut pieces = Vec::new();
        for run in screen.runs(row) {
            if let Some((first, last)) =
                run.cols.clone().find(is_new).zip(run.cols.clone().rfind(is_new))
            {
                let style = self.style_number(run.style);
                let glyphs = (first..=last).map(|col| (col, &cells[usize::from(col)].glyph));
                add_pieces(&mut pieces, style, glyphs);
            }
        }
        self.bytes +=
            pieces.iter().map(|piece| PIECE_BYTES + piece.2.len()).sum::<usize>() + PIECE_BYTES;
        let number = self.rows.len() as u32;
        self.chains.push(base.map_or(0, |(_, base)| self.chains[base as usize] + 1));
        self.rows.push(Row(base.map(|(_, base)| base), pieces));
        self.row_numbers.insert(key, number);
        number
    }

    fn style_number(&mut self, style: &Style) -> u32 {
        let key = (style.clone(), self.palette.1);
        if let Some(&number) = self.style_numbers.get(&key) {
            return number;
        }
        let blank = Cell::new(Glyph::BLANK, style).style;
        let on_blank = (blank != *style).then(|| self.style_number(&blank));
        let number = self.styles.len() as u32;
        self.bytes += STYLE_BYTES + style.link.as_ref().map_or(0, |link| link.len());
        let (palette, on_blank) = (self.palette.0.clone(), on_blank.unwrap_or(number));
        self.styles.push(StyleEntry { style: style.clone(), palette, on_blank });
        self.style_numbers.insert(key, number);
        number
    }

    /// Every character in every row, with repeats.
    pub fn characters(&self) -> impl Iterator<Item = char> {
        self.rows.iter().flat_map(|row| &row.1).flat_map(|piece| piece.2.chars())
    }

    /// Fills `cells`, which must be as many as the row had.
    pub fn read(&self, number: u32, cells: &mut [Cell]) {
        let Row(base, pieces) = &self.rows[number as usize];
        if let Some(base) = base {
            self.read(*base, cells);
        }
        for Piece(col, style, text, width, count) in pieces {
            let style = &self.styles[*style as usize].style;
            let texts = text.split_inclusive(|_| *count > 1);
            let glyphs = texts.flat_map(|text| {
                [Glyph::new(text, *width > 1), Glyph::CONTINUATION]
                    .into_iter()
                    .take((*width).into())
            });
            for (cell, glyph) in cells[usize::from(*col)..].iter_mut().zip(glyphs) {
                *cell = Cell::new(glyph, style);
            }
        }
    }
}

fn add_pieces<'a>(
    pieces: &mut Vec<Piece>,
    style: u32,
    glyphs: impl Iterator<Item = (u16, &'a Glyph)>,
) {
    let mut is_open = false;
    for (col, glyph) in glyphs.filter(|(_, glyph)| glyph.width() > 0) {
        let is_one_char = glyph.as_str().len() == glyph.base().len_utf8();
        match pieces.last_mut() {
            Some(Piece(_, _, text, width, count))
                if is_open && is_one_char && *width == glyph.width() =>
            {
                text.push(glyph.base());
                *count += 1;
            }
            _ => pieces.push(Piece(col, style, glyph.as_str().into(), glyph.width(), 1)),
        }
        is_open = is_one_char;
    }
}

#[cfg(test)]
mod tests {
    use super::super::painter::tests::screen;
    use super::*;

    #[test]
    fn every_row_comes_back() {
        let parts = [
            "a",
            "b c",
            "日",
            "e\u{301}",
            "👍🏽",
            "\x1b[31m",
            "\x1b[44;4m",
            "\x1b[m",
            "\r",
            "\n",
            "\x08",
            "\x1b[K",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        let (mut store, mut output, mut before) = (RowStore::default(), String::new(), None);
        for _ in 0..600 {
            output += parts[random.usize(..parts.len())];
            let screen = screen("11x3", &output);
            let numbers = store.add(&screen, before.as_ref());
            for (row, &number) in (0..).zip(&numbers) {
                let mut cells = vec![Cell::default(); 11];
                store.read(number, &mut cells);
                assert_eq!(cells, screen.row(row), "{output:?}");
            }
            before = Some((screen, numbers));
        }
    }
}
