//! Reads a baseline from text. `docs/baselines.md` describes the format.

use std::num::NonZero;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use strum::VariantArray;
use unicode_width::UnicodeWidthChar;

use super::Baseline;
use super::field::{Field, FieldKind};
use super::write::usual_width;
use crate::screen::{Cell, CellSet, Cursor, Glyph, Mask, Pattern, Screen, Style};
use crate::{Pos, Region, Size, text};

pub const MAGIC: &str = "frameaudit snapshot";
pub const FORMAT: u32 = 2;
/// The format before typed noise.
pub const UNTYPED_FORMAT: u32 = 1;
const KEYS: [&str; 11] = [
    "size",
    "region",
    "cursor",
    "or-cursor",
    "mask",
    "noise",
    "wide",
    "narrow",
    "cluster",
    "style",
    "or-style",
];
const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// Reads a baseline. Errors start with `name:LINE`.
pub fn parse(source: &str, name: &str) -> Result<Baseline> {
    let source = source.replace("\r\n", "\n");
    let lines = (1..).zip(source.split(['\n', '\r']).map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let is_conflict = |line: &str| CONFLICT_MARKS.iter().any(|mark| line.starts_with(mark));
    if let Some((number, _)) = lines.clone().find(|(_, line)| is_conflict(line)) {
        bail!(
            "{name}:{number}: the baseline has merge-conflict marks; \
             keep one side, or write it again with `--update`"
        );
    }
    let mut header = |what: &str| {
        let (number, line) = lines.next().unwrap_or((1, ""));
        let value = line.to_lowercase().strip_prefix(what).map(|value| value.trim().to_owned());
        let place = format!("{name}:{number}");
        let value = value.with_context(|| format!("{place}: a snapshot has `{what}` here"))?;
        anyhow::Ok((value, place))
    };
    let (format, place) = header(MAGIC)?;
    ensure!(
        matches!(format.parse(), Ok(UNTYPED_FORMAT..=FORMAT)),
        "{place}: this frameaudit reads snapshots of format {UNTYPED_FORMAT} to {FORMAT}, not `{format}`; upgrade it"
    );
    let (size, place) = header("size")?;
    let mut parser =
        Parser::new(size.parse().and_then(Size::for_terminal_with_history).context(place)?);
    for (number, line) in lines {
        parser.line(line).with_context(|| format!("{name}:{number}"))?;
    }
    let area = parser.baseline.area();
    let missing = area.first.row + parser.rows;
    ensure!(missing > area.last.row, "{name}: the baseline ends before row {}", missing + 1);
    parser.baseline.fields.sort_by_key(|field| (field.region.first.row, field.region.first.col));
    Ok(parser.baseline)
}

struct Parser {
    baseline: Baseline,
    /// How many rows of text have been read.
    rows: u16,
    /// Cells whose width is not the usual one for their character.
    unusual: CellSet,
    /// The code points in each cell that does not hold one character with its marks.
    cluster_lengths: foldhash::HashMap<Pos, NonZero<usize>>,
    style: Option<Style>,
    /// The cells of the fields so far.
    typed: CellSet,
}

impl Parser {
    fn new(size: Size) -> Self {
        let baseline = Baseline::new(&Screen::blank(size, Arc::default()), None, Vec::new());
        Self {
            baseline,
            rows: 0,
            unusual: CellSet::new(size),
            cluster_lengths: Default::default(),
            style: None,
            typed: CellSet::new(size),
        }
    }

    fn line(&mut self, line: &str) -> Result<()> {
        if let Some((number, text)) = line.split_once('|')
            && let Ok(number) = number.parse()
        {
            return self.row(number, text.trim_suffix('|'));
        }
        if line.starts_with(|c: char| c.is_ascii_digit()) {
            let region = self.region(line)?;
            let style = self.style.as_ref().context("a region needs a `style` line before it")?;
            for pos in region.cells() {
                let cell = &mut self.baseline.screen.row_mut(pos.row)[usize::from(pos.col)];
                *cell = Cell::new(cell.glyph, style);
            }
            return Ok(());
        }
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let value = value.trim();
        match key.to_ascii_lowercase().as_str() {
            "size" => bail!("the size is given twice"),
            "region" if self.rows == 0 => self.baseline.region = Some(self.region(value)?),
            "region" => bail!("`region` must come before the text"),
            "cursor" => {
                self.baseline.any_cursor = value.eq_ignore_ascii_case("any");
                if !self.baseline.any_cursor {
                    self.baseline.screen.cursor = self.parse_cursor(value)?;
                }
            }
            "or-cursor" => self.baseline.other_cursors.push(self.parse_cursor(value)?),
            "or-style" => {
                let field = self.baseline.fields.last_mut();
                let field = field.context("`or-style` needs a line of typed noise before it")?;
                if value.eq_ignore_ascii_case("any") {
                    field.styles = None;
                } else if let Some(styles) = &mut field.styles {
                    styles.push(style(value)?);
                }
            }
            "mask" => self.baseline.masks.push(mask(value)?),
            "noise" => {
                let region = self.region(value)?;
                self.baseline.noise.insert_region(region);
                self.baseline.untyped_noise.insert_region(region);
            }
            "wide" | "narrow" => self.unusual.insert(value.parse()?),
            "cluster" => {
                let (pos, length) = value.split_once(char::is_whitespace).unwrap_or((value, ""));
                let length = length.trim().parse().ok();
                let length = length.context("`cluster` needs a cell and a count of code points")?;
                self.cluster_lengths.insert(pos.parse()?, length);
            }
            "style" => self.style = Some(style(value)?),
            lowercase => {
                let kinds = FieldKind::VARIANTS.iter().map(|&kind| <&str>::from(kind));
                let unknown = |_| text::unknown_word("line", key, KEYS.into_iter().chain(kinds));
                self.parse_field(lowercase.parse().map_err(unknown)?, value)?;
            }
        }
        Ok(())
    }

    fn region(&self, value: &str) -> Result<Region> {
        Region::on_screen(Some(uncommented(value).parse()?), self.baseline.screen.size())
    }

    fn parse_cursor(&self, value: &str) -> Result<Option<Cursor>> {
        let value = value.to_ascii_lowercase();
        if value == "hidden" {
            return Ok(None);
        }
        let (pos, shape) = value.split_once(char::is_whitespace).unwrap_or((&value, "block"));
        let cursor = Cursor { pos: pos.parse()?, shape: shape.trim().parse()? };
        ensure!(self.baseline.area().contains(cursor.pos), "the cursor is outside the text");
        Ok(Some(cursor))
    }

    /// `value` is a region, JSON strings, and optionally a comment.
    fn parse_field(&mut self, kind: FieldKind, value: &str) -> Result<()> {
        let (region, mut rest) = value.split_at(value.find(['"', '#']).unwrap_or(value.len()));
        let (region, mut values) = (self.region(region)?, Vec::new());
        while !rest.is_empty() && !rest.starts_with('#') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            let string = strings.next().and_then(Result::ok);
            values.push(string.context("write each value in double quotes, as in JSON")?);
            rest = rest[strings.byte_offset()..].trim_start();
        }
        ensure!(
            !values.is_empty()
                || !matches!(kind, FieldKind::Number | FieldKind::States | FieldKind::Graphic),
            "`{kind}` needs a value in double quotes after its region"
        );
        ensure!(
            !region.cells().any(|pos| self.typed.contains(pos)),
            "region {region} overlaps an earlier line of typed noise"
        );
        self.baseline.fields.push(Field::new(region, kind, values)?);
        self.baseline.noise.insert_region(region);
        self.typed.insert_region(region);
        Ok(())
    }

    fn row(&mut self, number: u16, text: &str) -> Result<()> {
        let area = self.baseline.area();
        let row = area.first.row + self.rows;
        ensure!(row <= area.last.row, "the text goes on after its last row, {row}");
        ensure!(number == row + 1, "row {} should be here, not row {number}", row + 1);
        ensure!(!text.contains(char::is_control), "the row holds a control character");
        self.rows += 1;
        let cells = self.baseline.screen.row_mut(row);
        let (mut rest, mut col) = (text.trim_end_matches(' '), area.first.col);
        while !rest.is_empty() {
            let next = match self.cluster_lengths.get(&Pos { col, row }) {
                Some(length) => rest.char_indices().nth(length.get()),
                None => rest.char_indices().skip(1).find(|(_, c)| c.width() != Some(0)),
            };
            let (glyph, after) = rest.split_at(next.map_or(rest.len(), |(at, _)| at));
            let wide = (usual_width(glyph) == 2) != self.unusual.contains(Pos { col, row });
            let end = col + 1 + u16::from(wide);
            ensure!(end <= area.cols().end, "the row is wider than {} columns", area.cols().len());
            cells[usize::from(end - 1)].glyph = Glyph::CONTINUATION;
            cells[usize::from(col)].glyph = Glyph::new(glyph, wide);
            (rest, col) = (after, end);
        }
        Ok(())
    }
}

fn uncommented(value: &str) -> &str {
    value.split('#').next().unwrap_or(value).trim()
}

fn unquoted(value: &str) -> Result<String> {
    serde_json::from_str(value).context("write this text in double quotes, as in JSON")
}

fn mask(value: &str) -> Result<Mask> {
    let Some(source) = value.strip_prefix("--regex") else {
        return Ok(Mask::Region(uncommented(value).parse()?));
    };
    let source = unquoted(source)?;
    Pattern::regex(&source).map(|_| Mask::Regex(source))
}

fn style(value: &str) -> Result<Style> {
    let Some((words, link)) = value.split_once("link=") else { return value.parse() };
    Ok(Style { link: Some(Arc::new(unquoted(link)?)), ..words.parse()? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terminal::{Capabilities, ProfileName, Terminal};
    use crate::testing::screen;

    fn sample() -> Baseline {
        let output = "\x1b[1;31m日本 e\u{301}\x1b[m ❤\u{fe0f}x 👩\u{200d}💻|\r\n=======\u{a0}\r\n\
                      \x1b]8;;file:///a b#c\x07link\x1b]8;;\x07 \x1b[7m \x1b[;44m\x1b[K\x1b[5 q";
        let masks = vec![Mask::Regex("a \"#\\d".into()), Mask::Region("1,1-2,9".parse().unwrap())];
        let mut baseline = Baseline::new(&screen("20x4", output), None, masks);
        baseline.noise.insert_span(1, 2..4);
        baseline.untyped_noise = baseline.noise.clone();
        baseline
    }

    #[test]
    fn a_baseline_survives_as_text_however_it_is_saved() {
        let text = sample().to_string();
        let trimmed: String = text.lines().map(|line| line.trim().to_owned() + "\n\n").collect();
        for saved in [text.clone(), text.replace('\n', " \r\n"), text.replace('\n', "\r"), trimmed]
        {
            assert_eq!(parse(&saved, "f").unwrap(), sample(), "{saved}");
        }
    }

    #[test]
    fn the_clusters_of_every_profile_survive_as_text() {
        for terminal in ProfileName::REAL {
            let capabilities = Capabilities { terminal, ..Capabilities::default() };
            let mut terminal = Terminal::new(Size::new(30, 1), capabilities);
            terminal.feed(
                "👨\u{200d}👩\u{200d}👧\u{200d}👦🇯🇵👍🏽❤\u{fe0f}a\u{ad}b".as_bytes(),
                |_, _| {},
            );
            let baseline = Baseline::new(&terminal.emulator.peek(), None, Vec::new());
            assert_eq!(parse(&baseline.to_string(), "f").unwrap(), baseline);
        }
    }

    #[test]
    fn a_region_keeps_the_coordinates_of_the_screen() {
        let screen = screen("9x3", "top\r\n日\x1b[31mab\x1b[m本");
        let baseline = Baseline::new(&screen, Some("2,2-5,2".parse().unwrap()), Vec::new());
        let expected = "frameaudit snapshot 1\nsize 9x3\nregion 2,2-5,2\ncursor hidden\n\n\
                        2| ab |\n\nstyle fg=red\n  3,2-4,2  # ab\n";
        assert_eq!(baseline.to_string(), expected);
        assert_eq!(parse(expected, "f").unwrap(), baseline);
    }

    #[test]
    fn later_styles_cover_the_backdrop() {
        let baseline = Baseline::new(&screen("9x2", "\x1b[44m\x1b[2Ja \x1b[mb"), None, Vec::new());
        let text = baseline.to_string();
        assert!(
            text.ends_with("|\n\nstyle bg=blue\n  1,1-9,2\n\nstyle plain\n  3,1-3,1  # b\n"),
            "{text}"
        );
        assert_eq!(parse(&text, "f").unwrap(), baseline);
    }

    #[test]
    fn damage_is_named_with_its_line() {
        let text = "frameaudit snapshot 1\nsize 3x2\n1|ab |\n2|   |\n";
        for (from, to, message) in [
            ("1|", "<<<<<<< HEAD\n1|", "f:3: the baseline has merge-conflict marks"),
            ("snapshot 1", "snapshot 3", "f:1: this frameaudit reads snapshots of format 1"),
            ("frameaudit", "hello", "f:1: a snapshot has `frameaudit snapshot` here"),
            ("3x2", "9999x2", "f:2: size 9999x2 is outside the limits"),
            ("ab ", "ab日", "f:3: the row is wider than 3 columns"),
            ("2|   |\n", "", "f: the baseline ends before row 2"),
            ("1|ab |\n", "", "f:3: row 1 should be here"),
            ("1|", "number 1,1\n1|", "f:3: `number` needs a value"),
            ("1|", "states 1,1 \"a\n1|", "f:3: write each value in double quotes"),
            ("1|", "hex 1,1-2,2\n1|", "f:3: `hex` takes a region of one row"),
            ("1|", "hex 1,1-2,1\nword 2,1\n1|", "f:4: region 2,1-2,1 overlaps"),
            ("1|", "or-style bold\n1|", "f:3: `or-style` needs a line"),
            ("1|", "nose 1,1\n1|", "f:3: unknown line `nose`; did you mean `noise`?"),
        ] {
            let error = format!("{:#}", parse(&text.replace(from, to), "f").unwrap_err());
            assert!(error.starts_with(message), "{error}");
        }
    }
}
