//! Typed noise: a span of one row, and the values that it accepts.

use std::ops::Range;

use anyhow::{Result, ensure};
use regex::Regex;

use super::number;
use super::widen::get_glyph_family;
use crate::Region;
use crate::screen::{Cell, Style};

/// What a gauge such as `[|||  1.2G/7.7G]` holds besides digits.
pub const GAUGE_GLYPHS: &str = " |#*=.%/KMGT";

/// A `u64` with thousands separators is 26 cells wide.
const MAX_EXTRA_DIGITS: usize = 26;

crate::keywords! { "noise type",
    pub enum FieldKind {
        Number,
        States,
        Hex,
        Word,
        Graphic,
        Gauge,
        Text,
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Its cells on the baseline's screen, all in one row.
    pub region: Region,
    pub kind: FieldKind,
    /// The formats of a number, the glyphs of a graphic, or the literal values of other kinds.
    pub values: Vec<String>,
    /// The styles that it accepts besides those of its cells on the baseline. `None` accepts any.
    pub styles: Option<Vec<Style>>,
    /// The compiled formats of a number.
    regex: Option<Regex>,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        (self.region, self.kind, &self.values, &self.styles)
            == (other.region, other.kind, &other.values, &other.styles)
    }
}

impl Field {
    pub fn new(region: Region, kind: FieldKind, values: Vec<String>) -> Result<Self> {
        ensure!(region.rows().len() == 1, "`{kind}` takes a region of one row, not {region}");
        let is_number = kind == FieldKind::Number;
        let regex = is_number.then(|| number::compile_formats(&values)).transpose()?;
        Ok(Self { region, kind, values, styles: Some(Vec::new()), regex })
    }

    pub fn get_columns(&self) -> Range<usize> {
        self.region.first.col.into()..self.region.cols().end.into()
    }

    /// The width of each prefix of `cells` that it accepts. `own` are its cells on the baseline.
    pub fn match_prefixes(&self, own: &[Cell], cells: &[Cell]) -> Vec<usize> {
        let own_text = concat_glyphs(own);
        let longest_value = self.values.iter().map(String::len).max().unwrap_or(0);
        let (mut widths, mut text) = (Vec::new(), String::new());
        if self.accepts_text(&own_text, "") {
            widths.push(0);
        }
        for (index, cell) in cells.iter().enumerate() {
            text.push_str(cell.glyph.as_str());
            let is_too_long = match self.kind {
                FieldKind::States => text.len() > longest_value.max(own_text.len()),
                FieldKind::Number => index >= own.len() + longest_value + MAX_EXTRA_DIGITS,
                _ => false,
            };
            if is_too_long || !self.accepts_cell(own, cell) {
                break;
            }
            if self.accepts_text(&own_text, &text) {
                widths.push(index + 1);
            }
        }
        widths
    }

    fn accepts_cell(&self, own: &[Cell], cell: &Cell) -> bool {
        let has_style = |style: &Style| Cell::new(cell.glyph, style) == *cell;
        let accepts_style = self
            .styles
            .as_ref()
            .is_none_or(|styles| own.iter().map(|cell| &cell.style).chain(styles).any(has_style));
        let glyph = cell.glyph.base();
        let accepts_glyph = match self.kind {
            _ if cell.glyph.width() == 0 => true,
            FieldKind::Hex => glyph.is_ascii_hexdigit(),
            FieldKind::Word => glyph.is_alphanumeric(),
            FieldKind::Gauge => glyph.is_ascii_digit() || GAUGE_GLYPHS.contains(glyph),
            FieldKind::Graphic => {
                let mut glyphs = self.values.iter().flat_map(|value| value.chars());
                glyphs.any(|known| get_glyph_family(known) == get_glyph_family(glyph))
            }
            FieldKind::Number | FieldKind::States | FieldKind::Text => true,
        };
        accepts_style && accepts_glyph
    }

    fn accepts_text(&self, own: &str, text: &str) -> bool {
        let is_listed = || text == own || self.values.iter().any(|value| value == text);
        match self.kind {
            FieldKind::Number => {
                self.regex.as_ref().is_some_and(|regex| regex.is_match(text))
                    || number::has_same_layout(own, text)
            }
            FieldKind::States => is_listed(),
            FieldKind::Hex | FieldKind::Graphic => !text.is_empty(),
            // A missing value is not an identifier.
            FieldKind::Word | FieldKind::Text => {
                let is_missing = ["", "NaN", "undefined", "null", "None", "nil"];
                !is_missing.contains(&text.trim()) || is_listed()
            }
            FieldKind::Gauge => text.contains(|c: char| c.is_ascii_digit()),
        }
    }
}

pub fn concat_glyphs(cells: &[Cell]) -> String {
    cells.iter().map(|cell| cell.glyph.as_str()).collect()
}
