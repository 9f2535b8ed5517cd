//! Matches a row against a baseline's row with fields, whose constant text moves with their widths.

use std::collections::BTreeMap;
use std::ops::Range;

use super::align::is_filler;
use super::field::Field;
use super::shift::reaches_edge;
use crate::screen::Cell;

enum Element<'a> {
    Constant,
    Field(&'a Field),
    /// Filler, possibly none, that absorbs the changes in the widths of fields.
    Padding,
}

/// `fields` are in column order and do not overlap.
fn split_row<'a>(expected: &[Cell], fields: &[&'a Field]) -> Vec<(Range<usize>, Element<'a>)> {
    let (mut elements, mut start) = (Vec::new(), 0);
    let is_same_run = |a: &Cell, b: &Cell| match (is_filler(a), is_filler(b)) {
        (false, false) => [a, b].iter().all(|cell| cell.glyph.base().is_alphanumeric()),
        _ => a == b,
    };
    for field in fields.iter().copied().map(Some).chain([None]) {
        let end = field.map_or(expected.len(), |field| field.get_columns().start);
        for run in expected[start..end].chunk_by(is_same_run) {
            let element = if is_filler(&run[0]) { Element::Padding } else { Element::Constant };
            elements.push((start..start + run.len(), element));
            start += run.len();
        }
        if let Some(field) = field {
            elements.push((field.get_columns(), Element::Field(field)));
            start = field.get_columns().end;
        }
    }
    let mut padded = Vec::new();
    for (columns, element) in elements {
        if !matches!(element, Element::Padding)
            && !matches!(padded.last(), Some((_, Element::Padding)))
        {
            padded.push((columns.start..columns.start, Element::Padding));
        }
        padded.push((columns, element));
    }
    padded.push((expected.len()..expected.len(), Element::Padding));
    padded
}

/// The columns of `actual` at which it stops matching, or `None` if it matches.
///
/// Padding may change by as many cells as the fields change in width, so text that has moved
/// without such a cause does not match.
pub fn find_mismatch(
    expected: &[Cell],
    fields: &[&Field],
    actual: &[Cell],
) -> Option<Range<usize>> {
    // For each column that the elements so far can end at: the best balance of those changes.
    let mut balances = BTreeMap::from([(0, 0_isize)]);
    let text_end = expected.iter().rposition(|cell| !is_filler(cell)).map_or(0, |last| last + 1);
    for (columns, element) in split_row(expected, fields) {
        let (own, mut next) = (&expected[columns.clone()], BTreeMap::new());
        for (&start, &balance) in &balances {
            let rest = &actual[start..];
            let (widths, sign) = match element {
                Element::Constant if rest.starts_with(own) && columns.end < text_end => {
                    (vec![own.len()], 0)
                }
                Element::Constant if columns.end < text_end => continue,
                Element::Constant => (match_last_word(expected, columns.clone(), actual, start), 0),
                Element::Field(field) => (field.match_prefixes(own, rest), 1),
                Element::Padding => {
                    let is_padding = |cell: &&Cell| {
                        own.first().map_or(cell.glyph.is_blank(), |filler| filler == *cell)
                    };
                    ((0..=rest.iter().take_while(is_padding).count()).collect(), -1)
                }
            };
            for width in widths {
                let balance = balance + sign * width.abs_diff(own.len()) as isize;
                let best = next.entry(start + width).or_insert(balance);
                *best = balance.max(*best);
            }
        }
        if next.is_empty() {
            let best = balances.iter().max_by_key(|(start, balance)| (**balance, **start));
            let start = best.map_or(0, |(start, _)| *start).min(actual.len() - 1);
            return Some(start..(start + own.len()).min(actual.len()));
        }
        balances = next;
    }
    balances.get(&actual.len()).is_none_or(|balance| *balance < 0).then_some(0..actual.len())
}

/// The widths with which the row's last word matches at `start`. Moving it may clip or reveal its end.
fn match_last_word(
    expected: &[Cell],
    columns: Range<usize>,
    actual: &[Cell],
    start: usize,
) -> Vec<usize> {
    let (own, rest) = (&expected[columns.clone()], &actual[start..]);
    let common = own.iter().zip(rest).take_while(|(a, b)| a == b).count();
    if common < own.len() {
        let is_clipped =
            common > 0 && start + common >= columns.end && reaches_edge(actual, start + common);
        return Vec::from_iter(is_clipped.then_some(common));
    }
    let shift = columns.start.saturating_sub(start);
    let revealed = rest[common..].iter().take(shift).take_while(|cell| {
        reaches_edge(expected, columns.end) && cell.glyph.base().is_alphabetic()
    });
    vec![common + revealed.count()]
}
