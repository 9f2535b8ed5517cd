//! A baseline as the text that `file` reads.

use std::cmp::Reverse;
use std::fmt::{self, Write};
use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::Baseline;
use super::file::{FORMAT, MAGIC, UNTYPED_FORMAT};
use crate::screen::{Cursor, Mask, Screen, Style};
use crate::{Pos, Region, text};

/// Enough of a region's text to know it again.
const COMMENT_LENGTH: usize = 40;

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let screen = &self.screen;
        // The oldest format that can hold it, so that a still screen's file does not change.
        let is_untyped = self.fields.is_empty() && self.other_cursors.is_empty();
        let format = if is_untyped { UNTYPED_FORMAT } else { FORMAT };
        writeln!(f, "{MAGIC} {format}\nsize {}", screen.size())?;
        if let Some(region) = self.region {
            writeln!(f, "region {region}")?;
        }
        if self.any_cursor {
            writeln!(f, "cursor any")?;
        } else {
            writeln!(f, "cursor {}", format_cursor(screen.cursor))?;
        }
        for cursor in &self.other_cursors {
            writeln!(f, "or-cursor {}", format_cursor(*cursor))?;
        }
        for mask in &self.masks {
            match mask {
                Mask::Region(region) => writeln!(f, "mask {region}")?,
                Mask::Regex(source) => writeln!(f, "mask --regex {}", quoted(source))?,
            }
        }
        for region in self.untyped_noise.regions() {
            writeln!(f, "noise {region}{}", comment(screen, region))?;
        }
        for field in &self.fields {
            let (region, values) = (field.region, quote_all(&field.values));
            writeln!(f, "{} {region}{values}{}", field.kind, comment(screen, region))?;
            match &field.styles {
                None => writeln!(f, "  or-style any")?,
                Some(styles) => {
                    for style in styles {
                        writeln!(f, "  or-style {}", format_style(style))?;
                    }
                }
            }
        }
        let area = self.area();
        // Text alone cannot say that a terminal widened an emoji.
        for pos in area.cells() {
            let glyph = &screen.cell(pos).glyph;
            match (glyph.width(), usual_width(glyph.as_str())) {
                (2, 1) => writeln!(f, "wide {pos}")?,
                (1, 2) => writeln!(f, "narrow {pos}")?,
                _ => {}
            }
            // Nor that it joined emoji in one cell, or gave a soft hyphen its own.
            let is_mark = |c: char| c.width() == Some(0);
            let next = screen.row(pos.row).get(usize::from(pos.col + glyph.width()));
            let precedes_mark =
                glyph.width() > 0 && next.is_some_and(|next| is_mark(next.glyph.base()));
            if precedes_mark || !glyph.as_str().chars().skip(1).all(is_mark) {
                writeln!(f, "cluster {pos} {}", glyph.as_str().chars().count())?;
            }
        }
        f.write_char('\n')?;
        let digits = area.rows().end.to_string().len();
        for row in area.rows() {
            writeln!(f, "{:digits$}|{}|", row + 1, text_of(screen, row, area.cols()))?;
        }
        let backdrop = backdrop(screen, area);
        let whole = (backdrop != Style::default()).then(|| (&backdrop, vec![area]));
        for (style, regions) in whole.into_iter().chain(styled_regions(screen, area, &backdrop)) {
            writeln!(f, "\nstyle {}", format_style(style))?;
            for region in regions {
                let comment = (*style != backdrop).then(|| comment(screen, region));
                writeln!(f, "  {region}{}", comment.unwrap_or_default())?;
            }
        }
        Ok(())
    }
}

fn format_cursor(cursor: Option<Cursor>) -> String {
    cursor.map_or("hidden".to_owned(), |cursor| format!("{} {}", cursor.pos, cursor.shape))
}

fn format_style(style: &Style) -> String {
    let bare = Style { link: None, ..style.clone() };
    let link = style.link.as_ref().map(|link| format!(" link={}", quoted(link)));
    format!("{bare}{}", link.unwrap_or_default())
}

/// Each of `values` as a JSON string, after a space.
pub fn quote_all(values: &[String]) -> String {
    values.iter().map(|value| format!(" {}", quoted(value))).collect()
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

fn text_of(screen: &Screen, row: u16, cols: Range<u16>) -> String {
    cols.map(|col| screen.cell(Pos { col, row }).glyph.as_str()).collect()
}

fn comment(screen: &Screen, region: Region) -> String {
    match text_of(screen, region.first.row, region.cols()).trim() {
        "" => String::new(),
        shown => format!("  # {}", text::excerpt(shown, COMMENT_LENGTH)),
    }
}

pub fn usual_width(glyph: &str) -> u16 {
    1 + u16::from(glyph.chars().next().and_then(char::width).is_some_and(|width| width > 1))
}

/// The style that most of the blank cells have.
fn backdrop(screen: &Screen, area: Region) -> Style {
    let mut counts = foldhash::HashMap::<&Style, (usize, Reverse<usize>)>::default();
    let blanks = area.cells().map(|pos| screen.cell(pos)).filter(|cell| cell.glyph.is_blank());
    for (place, cell) in blanks.enumerate() {
        counts.entry(&cell.style).or_insert((0, Reverse(place))).0 += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(_, rank)| *rank)
        .map(|(style, _)| style.clone())
        .unwrap_or_default()
}

/// Each style but the backdrop's, in reading order, with the rectangles that have it.
fn styled_regions<'a>(
    screen: &'a Screen,
    area: Region,
    backdrop: &Style,
) -> Vec<(&'a Style, Vec<Region>)> {
    let mut styles: Vec<(&Style, Vec<Region>)> = Vec::new();
    let mut numbers = foldhash::HashMap::default();
    let mut above = foldhash::HashMap::<(usize, Range<u16>), usize>::default();
    for row in area.rows() {
        for mut run in screen.runs(row).into_iter().filter(|run| run.style != backdrop) {
            run.cols = run.cols.start.max(area.first.col)..run.cols.end.min(area.cols().end);
            if run.cols.is_empty() {
                continue;
            }
            let number = *numbers.entry(run.style).or_insert_with(|| {
                styles.push((run.style, Vec::new()));
                styles.len() - 1
            });
            let regions = &mut styles[number].1;
            match above.get(&(number, run.cols.clone())) {
                Some(&at) if regions[at].last.row + 1 == row => regions[at].last.row = row,
                _ => {
                    above.insert((number, run.cols.clone()), regions.len());
                    regions.push(Region::span(row, run.cols));
                }
            }
        }
    }
    styles
}
