//! Text that has only moved because a number in it grew or shrank, as from "9 files" to "10 files".

use std::ops::Range;

use crate::Pos;
use crate::screen::{Cell, CellSet, Screen};

/// Text that ends this close to the right edge may have been clipped. htop's margin is two columns.
const EDGE_MARGIN: usize = 2;

pub fn reaches_edge(line: &[Cell], end: usize) -> bool {
    end + EDGE_MARGIN >= line.len()
}

/// The cells of each phrase that is the same on both screens but for the width of `noisy` numbers.
pub fn shifted(a: &Screen, b: &Screen, noisy: &CellSet) -> CellSet {
    let mut cells = CellSet::new(a.size());
    let rows = 0..a.size().rows.min(noisy.size().rows);
    for row in
        rows.filter(|&row| a.size() == b.size() && noisy.touches_row(row) && !a.same_row(b, row))
    {
        let lines = [a.row(row), b.row(row)];
        let is_noisy =
            |cols: &Range<usize>| cols.clone().any(|col| noisy.contains(Pos::new(col as u16, row)));
        let others = phrases(lines[1]);
        for own in phrases(lines[0]).into_iter().filter(is_noisy) {
            // It is aligned left, right or in the middle.
            let is_in_place = |other: &&Range<usize>| {
                own.start == other.start
                    || own.end == other.end
                    || (own.start + own.end).abs_diff(other.start + other.end) <= 1
            };
            let Some(other) = others.iter().find(is_in_place) else { continue };
            let [ours, theirs] = [tokens(lines[0], own.clone()), tokens(lines[1], other.clone())];
            let agree = |(x, y): (&Range<usize>, &Range<usize>)| {
                let is_number = [&lines[0][x.start], &lines[1][y.start]].map(is_digit);
                lines[0][x.clone()] == lines[1][y.clone()]
                    || (is_noisy(x) && is_number[0] == is_number[1])
            };
            let both = own.start.min(other.start)..own.end.max(other.end);
            let covers_nothing = |line: &[Cell], phrase: &Range<usize>| {
                both.clone().all(|col| phrase.contains(&col) || line[col].glyph.is_blank())
            };
            let (clipped, whole) =
                if ours.len() < theirs.len() { (&own, other) } else { (other, &own) };
            let is_clipped = own.start == other.start
                && clipped.end >= whole.end
                && reaches_edge(lines[0], clipped.end);
            if ours != theirs
                && (ours.len() == theirs.len() || is_clipped)
                && ours.iter().zip(&theirs).all(agree)
                && covers_nothing(lines[0], &own)
                && covers_nothing(lines[1], other)
            {
                cells.insert_span(row, both.start as u16..both.end as u16);
            }
        }
    }
    cells
}

fn is_digit(cell: &Cell) -> bool {
    cell.glyph.base().is_ascii_digit()
}

/// The stretches of text between borders, brackets and gaps of two blanks or more.
fn phrases(line: &[Cell]) -> Vec<Range<usize>> {
    let is_border = |cell: &Cell| matches!(cell.glyph.base(), '─'..='▟' | '|' | '[' | ']');
    let mut phrases: Vec<Range<usize>> = Vec::new();
    for col in (0..line.len()).filter(|&col| !line[col].glyph.is_blank() && !is_border(&line[col]))
    {
        match phrases.last_mut() {
            Some(last)
                if col == last.end || (col == last.end + 1 && line[last.end].glyph.is_blank()) =>
            {
                last.end = col + 1
            }
            _ => phrases.push(col..col + 1),
        }
    }
    phrases
}

/// Each run of digits, and each other cell.
fn tokens(line: &[Cell], phrase: Range<usize>) -> Vec<Range<usize>> {
    let mut end = phrase.start;
    let place = |token: &[Cell]| {
        end += token.len();
        end - token.len()..end
    };
    line[phrase].chunk_by(|a, b| is_digit(a) && is_digit(b)).map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    fn is_ignored(after: &str) -> bool {
        let (a, b) = (screen("30x1", "│  got 9 of 20 files   │"), screen("30x1", after));
        let mut noisy = CellSet::new(a.size());
        noisy.insert_span(0, 7..8);
        a.diff(&b).without(&shifted(&a, &b, &noisy)).is_empty()
    }

    #[test]
    fn a_number_may_push_text_over_the_right_edge() {
        let is_match = |size, after| {
            let (a, b) = (screen(size, "9 running"), screen(size, after));
            let mut noisy = CellSet::new(a.size());
            noisy.insert_span(0, 0..1);
            a.diff(&b).without(&shifted(&a, &b, &noisy)).is_empty()
        };
        assert!(is_match("10x1", "100 runnin"));
        assert!(!is_match("10x1", "10 runn"));
        assert!(!is_match("30x1", "100 runnin"));
    }

    #[test]
    fn only_the_width_of_the_noisy_number_is_ignored() {
        assert!(is_ignored("│  got 100 of 20 files │"));
        assert!(is_ignored("│ got 10 of 20 files   │"));
        assert!(!is_ignored("│  got 10 of 21 files  │"));
        assert!(!is_ignored("│  got 10 of 20 filez  │"));
        assert!(!is_ignored("│  got 10 of 20 \x1b[1mfiles\x1b[m  │"));
        assert!(!is_ignored("│  got 10 of 20 files   │"));
        assert!(!is_ignored("│   got 9 of 20 files  │"));
    }
}
