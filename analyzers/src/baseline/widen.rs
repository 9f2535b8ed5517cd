//! From the cells that were seen to change to the cells that will: a whole number, word or graphic.

use std::ops::Range;

use crate::screen::{CellSet, Screen};
use crate::{Pos, Region};

/// The longest unit that belongs to its number, as in `12MiB`.
const MAX_UNIT: u16 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Blank,
    Digit,
    Letter,
    /// Braille, which plots and spinners are made of.
    Dots,
    /// Block elements, which gauges and sparklines are made of.
    Blocks,
    /// Characters that make a bar when they are repeated.
    Stroke,
    Other,
}

fn kind(c: char) -> Kind {
    match c {
        ' ' => Kind::Blank,
        '0'..='9' => Kind::Digit,
        '\u{2800}'..='\u{28ff}' => Kind::Dots,
        '\u{2580}'..='\u{259f}' | '\u{1fb00}'..='\u{1fbaf}' => Kind::Blocks,
        '|' | '#' | '*' | '=' | '━' | '╸' | '╺' | '■' | '□' | '▰' | '▱' => {
            Kind::Stroke
        }
        c if c.is_alphabetic() => Kind::Letter,
        _ => Kind::Other,
    }
}

pub fn is_graphic(glyph: char) -> bool {
    matches!(kind(glyph), Kind::Dots | Kind::Blocks | Kind::Stroke)
}

/// One glyph that represents all those that a graphic uses in place of `glyph`.
pub fn get_glyph_family(glyph: char) -> char {
    match (kind(glyph), glyph) {
        (Kind::Dots, _) => '⣿',
        (Kind::Blocks, _) => '█',
        (_, '╸' | '╺') => '━',
        (_, '□') => '■',
        (_, '▱') => '▰',
        _ => glyph,
    }
}

/// The bars, gauges and plots that hold one of the `changed` cells, as cells of `reference`.
pub fn find_graphics(changed: &CellSet, reference: &Screen, sample: &Screen) -> CellSet {
    /// A spinner or a block cursor is narrower.
    const MIN_WIDTH: usize = 3;
    /// `[ 42%]` is a number in brackets, with no room for a bar.
    const MIN_GAUGE_WIDTH: usize = 8;
    let mut graphics = CellSet::new(changed.size());
    for screen in [reference, sample] {
        let (mut found, mut words) = (CellSet::new(changed.size()), CellSet::new(changed.size()));
        for pos in changed.iter() {
            let line = Line { screen, row: pos.row };
            if is_graphic(line.char(pos.col)) && !found.contains(pos) {
                line.widen(pos.col, &mut found, &mut words);
            }
        }
        let is_free = |pos: Pos| {
            let glyph = Line { screen: reference, row: pos.row }.char(pos.col);
            glyph == ' ' || is_graphic(glyph)
        };
        graphics.add(&found.filter(is_free));
    }
    for pos in changed.iter() {
        let gauge = Line { screen: reference, row: pos.row }.gauge(pos.col..pos.col);
        if let Some(cols) = gauge.filter(|cols| cols.len() >= MIN_GAUGE_WIDTH) {
            graphics.insert_span(pos.row, cols);
        }
    }
    let mut wide = CellSet::new(changed.size());
    for (row, cols) in graphics.spans().filter(|(_, cols)| cols.len() >= MIN_WIDTH) {
        wide.insert_span(row, cols);
    }
    wide
}

/// What changed between two screens of one size.
pub struct Change {
    /// The changed cells, with the rest of each number, word and graphic that they are part of.
    pub cells: CellSet,
    /// Those that are a number or a graphic on both screens, as the readings of a meter are.
    pub readings: CellSet,
}

impl Change {
    /// Widens `changed`, which holds cells that differ between `before` and `after`.
    pub fn of(changed: &CellSet, before: &Screen, after: &Screen) -> Self {
        let mut change = Self { cells: changed.clone(), readings: CellSet::new(changed.size()) };
        let [was, is] = [before, after].map(|screen| {
            let mut meters = CellSet::new(changed.size());
            let mut words = meters.clone();
            for pos in changed.iter() {
                if !meters.contains(pos) && !words.contains(pos) {
                    Line { screen, row: pos.row }.widen(pos.col, &mut meters, &mut words);
                }
            }
            change.cells.add(&meters);
            change.cells.add(&words);
            meters
        });
        for (own, other) in [(&was, &is), (&is, &was)] {
            for (row, cols) in own.spans() {
                if cols.clone().any(|col| other.contains(Pos { col, row })) {
                    change.readings.insert_span(row, cols);
                }
            }
        }
        change
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    screen: &'a Screen,
    row: u16,
}

impl Line<'_> {
    /// Outside the screen, a character of no kind.
    fn char(self, col: u16) -> char {
        let cells = self.screen.row(self.row);
        match cells.get(usize::from(col)) {
            Some(cell) if cell.glyph.width() == 0 => self.char(col.wrapping_sub(1)),
            Some(cell) => cell.glyph.base(),
            None => '\0',
        }
    }

    fn is(self, col: u16, expected: Kind) -> bool {
        kind(self.char(col)) == expected
    }

    /// `cols`, and the cells on both sides as far as `belongs` holds.
    fn extend(self, cols: Range<u16>, belongs: impl Fn(u16) -> bool) -> Range<u16> {
        let left = (0..cols.start).rev().take_while(|&col| belongs(col)).count() as u16;
        let right = (cols.end..self.screen.size().cols).take_while(|&col| belongs(col)).count();
        cols.start - left..cols.end + right as u16
    }

    fn widen(self, col: u16, meters: &mut CellSet, words: &mut CellSet) {
        let own = kind(self.char(col));
        match own {
            Kind::Digit => {
                let number = self.number(col);
                meters.insert_span(self.row, self.gauge(number.clone()).unwrap_or(number));
            }
            Kind::Letter | Kind::Other => {
                let in_word = |col| self.is(col, Kind::Letter) || self.is(col, Kind::Digit);
                let in_glyph = |col: u16| self.screen.row(self.row)[usize::from(col)].glyph.width();
                let cols = match own {
                    Kind::Letter => self.extend(col..col + 1, in_word),
                    _ => col..col + in_glyph(col).max(1),
                };
                words.insert_span(self.row, cols);
            }
            Kind::Stroke => {
                let bar = self.extend(col..col + 1, |col| self.is(col, Kind::Stroke));
                let grown = (bar.len() > 1).then(|| self.with_room(bar.clone()));
                meters.insert_span(self.row, self.gauge(bar.clone()).or(grown).unwrap_or(bar));
            }
            Kind::Dots | Kind::Blocks => self.graphic(col, own, meters),
            Kind::Blank => {}
        }
    }

    /// The number at `col` with its separators, date and unit, and a spare cell where there is one.
    fn number(self, col: u16) -> Range<u16> {
        let digit = |col: u16| self.is(col, Kind::Digit);
        let joins = |col: u16| digit(col.wrapping_sub(1)) && digit(col + 1);
        let in_number = |col| digit(col) || (".,:".contains(self.char(col)) && joins(col));
        let mut cols = self.extend(col..col + 1, in_number);
        if cols.clone().any(|col| self.char(col) == ':') {
            cols = self.with_date(cols);
        }
        let letters = (cols.end..).take_while(|&col| self.is(col, Kind::Letter)).count() as u16;
        cols.end += if letters <= MAX_UNIT { letters } else { 0 };
        cols.end += u16::from(self.char(cols.end) == '%');
        let signed = "+-".contains(self.char(cols.start.wrapping_sub(1)));
        cols.start -= u16::from(signed && self.is(cols.start.wrapping_sub(2), Kind::Blank));
        // One blank may only part two words; a second one is room for another digit.
        let spare = |col: u16, next: u16| {
            self.is(col, Kind::Blank) && (self.is(next, Kind::Blank) || self.char(next) == '\0')
        };
        let left = spare(cols.start.wrapping_sub(1), cols.start.wrapping_sub(2));
        cols.start - u16::from(left)..cols.end + u16::from(spare(cols.end, cols.end + 1))
    }

    /// A time of day, with the `2027-01-05 ` before it and the ` PM` after it.
    fn with_date(self, mut cols: Range<u16>) -> Range<u16> {
        let in_date = |col| self.is(col, Kind::Digit) || "-/".contains(self.char(col));
        if " T".contains(self.char(cols.start.wrapping_sub(1))) {
            let length = (0..cols.start - 1).rev().take_while(|&col| in_date(col)).count() as u16;
            let date = cols.start - 1 - length..cols.start - 1;
            if date.clone().filter(|&col| !self.is(col, Kind::Digit)).count() == 2 {
                cols.start = date.start;
            }
        }
        let after: String = (cols.end..cols.end + 3).map(|col| self.char(col)).collect();
        if [" am", " pm"].contains(&after.to_ascii_lowercase().as_str()) {
            cols.end += 3;
        }
        cols
    }

    /// The inside of a gauge such as `[|||   7.5%]`, if `cols` lie in one.
    fn gauge(self, cols: Range<u16>) -> Option<Range<u16>> {
        let bar_or_blank = |col| self.is(col, Kind::Stroke) || self.is(col, Kind::Blank);
        let reading = |col| self.is(col, Kind::Digit) || ".%/KMGT".contains(self.char(col));
        let inside = self.extend(cols, |col| bar_or_blank(col) || reading(col));
        let enclosed =
            self.char(inside.start.wrapping_sub(1)) == '[' && self.char(inside.end) == ']';
        (enclosed && bar_or_blank(inside.start)).then_some(inside)
    }

    /// A bar, and the blanks that it can grow into.
    fn with_room(self, bar: Range<u16>) -> Range<u16> {
        bar.start..self.extend(bar, |col| self.is(col, Kind::Blank)).end
    }

    /// All of one kind that touches the cell, and the blanks in the box around that.
    fn graphic(self, col: u16, own: Kind, meters: &mut CellSet) {
        let (screen, first) = (self.screen, Pos::new(col, self.row));
        let is = |pos: Pos, expected| Line { screen, row: pos.row }.is(pos.col, expected);
        let (mut bounds, mut open) = (Region::from(first), vec![first]);
        meters.insert(first);
        while let Some(Pos { col, row }) = open.pop() {
            let around = Region {
                first: Pos::new(col.saturating_sub(1), row.saturating_sub(1)),
                last: Pos::new(col + 1, row + 1),
            };
            for pos in around.clip(screen.size()).into_iter().flat_map(Region::cells) {
                if !meters.contains(pos) && is(pos, own) {
                    meters.insert(pos);
                    bounds = bounds.join(pos.into());
                    open.push(pos);
                }
            }
        }
        if own == Kind::Blocks && bounds.rows().len() == 1 && bounds.cols().len() > 1 {
            bounds = Region::span(self.row, self.with_room(bounds.cols()));
        }
        meters.extend(bounds.cells().filter(|&pos| is(pos, own) || is(pos, Kind::Blank)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    /// `#` for a reading, `^` for any other noise.
    fn marks(before: &str, after: &str) -> String {
        let (before, after) = (screen("30x3", before), screen("30x3", after));
        let change = Change::of(&before.diff(&after), &before, &after);
        let mark = |pos| match (change.readings.contains(pos), change.cells.contains(pos)) {
            (true, _) => '#',
            (_, true) => '^',
            _ => ' ',
        };
        let row = |row| Region::span(row, 0..30).cells().map(mark).collect::<String>();
        (0..3).map(|at| row(at).trim_end().to_owned() + "\n").collect::<String>().trim_end().into()
    }

    #[test]
    fn a_digit_widens_to_its_number_and_no_further() {
        for (before, after, expected) in [
            ("at 12:00:01 ok", "at 12:00:02 ok", "   ########"),
            ("2027-01-05 1:02:03 PM x", "2027-01-05 1:02:04 PM x", "#####################"),
            ("tick=8, n=3", "tick=9, n=3", "     #"),
            ("mem   9.5MiB   x", "mem   9.6MiB   x", "     ########"),
            ("up 5 users 3", "up 6 users 3", "   #"),
            ("d -1.5% e", "d -1.7% e", "  #####"),
        ] {
            assert_eq!(marks(before, after), expected, "{after}");
        }
    }

    #[test]
    fn a_letter_widens_to_its_word_which_is_no_reading() {
        assert_eq!(marks("id a3fe0 ok", "id a3be0 ok"), "   ^^^^^");
        assert_eq!(marks("a 日本 b", "a 日月 b"), "  ^^^^");
    }

    #[test]
    fn bars_and_plots_are_taken_whole() {
        assert_eq!(marks("1[|||    9.1%] x", "1[||||   9.8%] x"), "  ###########");
        assert_eq!(marks("a [██░░░] b", "a [███░░] b"), "   #####");
        assert_eq!(marks("a ⣀⠔ b\r\n  ⠁  c", "a ⣀⠒ b\r\n  ⠁  c"), "  ##\n  ##");
        assert_eq!(marks("⠋ Working", "⠙ Working"), "#");
    }
}
