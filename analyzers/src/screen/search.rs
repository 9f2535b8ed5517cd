use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::{CellSet, Screen};
use crate::Region;

/// A regular expression that asks for a blank at the end of its match, or of a branch or a row.
static ENDS_IN_BLANK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"( |\\s)(\+|\{[\d,]+\})?([|)$]|\\n|$)").expect("the pattern is fixed")
});

fn to_nfc(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        true => text.into(),
        false => text.nfc().collect::<String>().into(),
    }
}

/// False if the NFC of `text` cannot contain the ASCII `needle`. It saves normalizing a flood.
fn may_contain_ascii(text: &str, needle: &str) -> bool {
    // The only characters that NFC maps to ASCII: to `;`, to a backtick and to `K`.
    const ASCII_EQUIVALENTS: [&str; 3] = ["\u{37e}", "\u{1fef}", "\u{212a}"];
    text.contains(needle) || ASCII_EQUIVALENTS.iter().any(|character| text.contains(character))
}

/// Whether NFC leaves `character` independent of the text before it (UAX #15, section 9.1).
fn is_nfc_boundary(character: char) -> bool {
    canonical_combining_class(character) == 0
        && is_nfc_quick(std::iter::once(character)) != IsNormalized::Maybe
}

/// Text to look for on a screen. Both are compared in Unicode NFC.
#[derive(Clone, Debug)]
pub enum Pattern {
    Text(String),
    Regex(Regex),
}

impl Pattern {
    pub fn regex(source: &str) -> Result<Self> {
        let regex = RegexBuilder::new(&to_nfc(source)).multi_line(true).build();
        Ok(Self::Regex(regex.with_context(|| format!("`{source}` is not a regular expression"))?))
    }

    fn ranges(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        match self {
            Self::Text(needle) => {
                let needle = to_nfc(needle);
                text.match_indices(&*needle).map(|(at, found)| at..at + found.len()).collect()
            }
            Self::Regex(regex) => regex.find_iter(text).map(|found| found.range()).collect(),
        }
    }

    pub fn count_matches(&self, text: &str) -> usize {
        self.ranges(&to_nfc(text)).len()
    }

    pub fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Text(needle) if needle.is_ascii() && !may_contain_ascii(text, needle) => false,
            Self::Text(needle) => to_nfc(text).contains(&*to_nfc(needle)),
            Self::Regex(regex) => regex.is_match(&to_nfc(text)),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "\"{text}\""),
            Self::Regex(regex) => write!(f, "/{regex}/"),
        }
    }
}

/// How a search reads a soft wrap.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wraps {
    Broken,
    Joined,
    JoinedWithoutPadding,
}

impl Screen {
    /// Each match inside `within`, as one span for each row that it covers.
    ///
    /// A match may cross a soft wrap. Full-screen apps also use autowrap to reach the next row, so
    /// a match that needs a line break there counts too.
    pub fn find(&self, pattern: &Pattern, within: Region) -> Vec<Vec<Region>> {
        let is_full_width = within.size().cols == self.size().cols;
        if !is_full_width || !within.rows().any(|row| self.is_wrapped(row)) {
            return self.find_matches(pattern, within, Wraps::Broken);
        }
        let has_padding = (within.first.row..within.last.row).any(|row| self.may_be_padded(row));
        let readings = [
            has_padding.then_some(Wraps::JoinedWithoutPadding),
            Some(Wraps::Joined),
            Some(Wraps::Broken),
        ];
        let (mut matches, mut covered) = (Vec::new(), CellSet::new(self.size()));
        for wraps in readings.into_iter().flatten() {
            for spans in self.find_matches(pattern, within, wraps) {
                if !spans.iter().flat_map(|span| span.cells()).any(|pos| covered.contains(pos)) {
                    spans.iter().for_each(|span| covered.insert_region(*span));
                    matches.push(spans);
                }
            }
        }
        matches.sort_by_key(|spans| spans.first().map(|span| (span.first.row, span.first.col)));
        matches
    }

    /// Whether the blank that ends `row` may be there only because a wide character did not fit.
    fn may_be_padded(&self, row: u16) -> bool {
        self.is_wrapped(row)
            && self.row(row).last().is_some_and(|cell| cell.glyph.is_blank())
            && self.row(row + 1)[0].glyph.width() == 2
    }

    fn find_matches(&self, pattern: &Pattern, within: Region, wraps: Wraps) -> Vec<Vec<Region>> {
        let find_in_rows = |trim| self.find_in_rows(pattern, within, trim, wraps);
        // `$` should match after the last word and `.+` no padding, but `"> "` a prompt.
        let Pattern::Regex(regex) = pattern else {
            return find_in_rows(false);
        };
        let padded = ENDS_IN_BLANK.is_match(regex.as_str()).then(|| find_in_rows(false));
        padded.filter(|found| !found.is_empty()).unwrap_or_else(|| find_in_rows(true))
    }

    fn find_in_rows(
        &self,
        pattern: &Pattern,
        within: Region,
        trim: bool,
        wraps: Wraps,
    ) -> Vec<Vec<Region>> {
        let is_joined =
            |row| wraps != Wraps::Broken && row < within.last.row && self.is_wrapped(row);
        let get_cells = |row| {
            let cells =
                &self.row(row)[usize::from(within.first.col)..=usize::from(within.last.col)];
            let has_padding =
                wraps == Wraps::JoinedWithoutPadding && is_joined(row) && self.may_be_padded(row);
            &cells[..cells.len() - usize::from(has_padding)]
        };
        let mut text = String::new();
        let mut row_starts = Vec::new();
        for row in within.rows() {
            let start = text.len();
            row_starts.push(start);
            text.extend(get_cells(row).iter().map(|cell| cell.glyph.as_str()));
            if let Cow::Owned(normalized) = to_nfc(&text[start..]) {
                text.replace_range(start.., &normalized);
            }
            if is_joined(row) {
                continue;
            }
            if trim {
                text.truncate(start + text[start..].trim_end_matches(' ').len());
            }
            text.push('\n');
        }
        text.pop();
        let locate = |found: std::ops::Range<usize>| {
            let first = row_starts.partition_point(|&start| start <= found.start) - 1;
            let rows = within.rows().zip(&row_starts).skip(first);
            let spans =
                rows.take_while(|(_, start)| **start < found.end).filter_map(|(row, &start)| {
                    let (mut offset, mut col) = (start, within.first.col);
                    let cells = get_cells(row);
                    // A spacing mark has a cell of its own, and may compose with the cell before.
                    let clusters = cells.chunk_by(|_, next| !is_nfc_boundary(next.glyph.base()));
                    let covered = clusters.filter_map(|cluster| {
                        let length = match cluster {
                            [cell] => to_nfc(cell.glyph.as_str()).len(),
                            _ => {
                                let glyphs = cluster.iter().map(|cell| cell.glyph.as_str());
                                to_nfc(&String::from_iter(glyphs)).len()
                            }
                        };
                        let (bytes, first_col) = (offset..offset + length, col);
                        (offset, col) = (bytes.end, col + cluster.len() as u16);
                        let end_col = col - 1 + cluster[cluster.len() - 1].glyph.width();
                        let inside =
                            !bytes.is_empty() && bytes.start < found.end && found.start < bytes.end;
                        inside.then(|| Region::span(row, first_col..end_col))
                    });
                    covered.reduce(Region::join)
                });
            spans.collect()
        };
        pattern.ranges(&text).into_iter().map(locate).collect()
    }
}

/// Cells that comparisons ignore.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mask {
    Region(Region),
    /// Whatever this regular expression matches on either screen.
    Regex(String),
}

impl Mask {
    pub(crate) fn move_down(&mut self, row_count: u16) {
        if let Self::Region(Region { first, last }) = self {
            (first.row, last.row) =
                (first.row.saturating_add(row_count), last.row.saturating_add(row_count));
        }
    }

    /// The cells that `masks` cover on any of `screens`. A baseline has no wrap flags, so a regular
    /// expression matches row by row.
    pub fn cells(masks: &[Self], screens: &[&Screen]) -> CellSet {
        let mut cells = CellSet::new(screens[0].size());
        for mask in masks {
            match mask {
                Self::Region(region) => cells.insert_region(*region),
                Self::Regex(source) => {
                    let Ok(pattern) = Pattern::regex(source) else { continue };
                    let found = screens.iter().flat_map(|screen| {
                        screen.find_matches(&pattern, Region::whole(screen.size()), Wraps::Broken)
                    });
                    found.flatten().for_each(|span| cells.insert_region(span));
                }
            }
        }
        cells
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    fn found(pattern: Pattern) -> Vec<String> {
        let screen = screen("12x3", "日本 ok\r\n$ \r\nok");
        let matches = screen.find(&pattern, Region::whole(screen.size()));
        matches.iter().flatten().map(Region::to_string).collect()
    }

    #[test]
    fn matches_are_located_in_cells() {
        assert_eq!(found(Pattern::Text("ok".into())), ["6,1-7,1", "1,3-2,3"]);
        assert_eq!(found(Pattern::Text("本".into())), ["3,1-4,1"]);
        assert_eq!(found(Pattern::Text("$ ".into())), ["1,2-2,2"]);
        assert_eq!(found(Pattern::regex("^ok$").unwrap()), ["1,3-2,3"]);
    }

    #[test]
    fn canonically_equivalent_text_matches_in_its_own_cells() {
        let forms = [
            (["caf\u{e9}", "cafe\u{301}"], 4),
            (["\u{1ec7}", "e\u{302}\u{323}"], 1),
            (["\u{d55c}", "\u{1112}\u{1161}\u{11ab}"], 2),
            (["\u{c5}", "\u{212b}"], 1),
        ];
        for (forms, width) in forms {
            for (shown, expected) in forms.iter().flat_map(|shown| forms.map(|form| (shown, form)))
            {
                let screen = screen("12x1", &format!("{shown} ok"));
                let find = |pattern| screen.find(&pattern, Region::whole(screen.size())).concat();
                assert_eq!(find(Pattern::Text(expected.into())), [Region::span(0, 0..width)]);
                assert_eq!(find(Pattern::regex(expected).unwrap()), [Region::span(0, 0..width)]);
                assert_eq!(
                    find(Pattern::Text("ok".into())),
                    [Region::span(0, width + 1..width + 3)]
                );
                assert!(Pattern::Text(expected.into()).is_in(shown));
            }
        }
    }

    #[test]
    fn text_matches_across_a_soft_wrap_but_not_across_a_line_break() {
        let screen = screen("6x7", "say hello\r\nabcdef\r\ngh\r\nabcde日本");
        let find = |pattern| {
            let matches = screen.find(&pattern, Region::whole(screen.size()));
            Vec::from_iter(matches.iter().flatten().map(Region::to_string))
        };
        assert_eq!(find(Pattern::Text("hello".into())), ["5,1-6,1", "1,2-3,2"]);
        assert_eq!(find(Pattern::Text("he\nllo".into())), ["5,1-6,1", "1,2-3,2"]);
        assert_eq!(find(Pattern::Text("fg".into())), [""; 0]);
        assert_eq!(find(Pattern::Text("e日".into())), ["5,5-5,5", "1,6-2,6"]);
        assert_eq!(find(Pattern::regex("^llo$").unwrap()), ["1,2-3,2"]);
        assert_eq!(
            screen.find(&Pattern::regex(r"h\w+").unwrap(), Region::whole(screen.size())).len(),
            1
        );
    }

    #[test]
    fn a_spacing_mark_composes_across_cells() {
        let screen = screen("12x1", "\u{d9a}\u{dd9}\u{dcf} ok");
        let find =
            |text: &str| screen.find(&Pattern::Text(text.into()), Region::whole(screen.size()));
        assert_eq!(find("\u{d9a}\u{ddc}").len(), 1);
        assert_eq!(screen.cell(find("ok")[0][0].first).glyph.as_str(), "o");
    }

    #[test]
    fn padding_counts_only_for_a_pattern_that_ends_in_a_blank() {
        let regex = |source| found(Pattern::regex(source).unwrap());
        assert_eq!(regex(r"\$ .+"), [""; 0]);
        assert_eq!(regex("^.{9,}$"), [""; 0]);
        assert_eq!(regex(r"^\$ "), ["1,2-2,2"]);
        assert_eq!(regex(r"(> |\$\s)"), ["1,2-2,2"]);
    }
}
