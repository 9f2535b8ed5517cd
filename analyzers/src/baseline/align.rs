//! Aligns two versions of a row, to tell the cells that changed from those that only moved.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffOp};

use super::field::concat_glyphs;
use super::number::get_skeleton;
use super::widen::is_graphic;
use crate::screen::Cell;

/// A time with its date, a date, a word or number, or one other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x-u)
        (\d{4}-\d\d-\d\d[T\x20] | \d+/\d+/\d+\x20)? \d+(:\d\d)+(\.\d+)? (\x20?[AaPp][Mm]|Z)? \b
        | \d{4}-\d\d-\d\d\b
        | (\B[-+])? (\d([.,]\d+)+ | [[:alnum:]])+ %?
        | [!-~]";
    Regex::new(source).expect("the regex is valid")
});

/// Whether a layout repeats `cell` to fill the remaining width.
pub fn is_filler(cell: &Cell) -> bool {
    cell.glyph.is_blank() || matches!(cell.glyph.as_str(), "─" | "═")
}

/// The columns of each token. Filler and graphics belong to none.
pub fn tokenize(row: &[Cell]) -> Vec<Range<usize>> {
    // One byte for each cell, so that offsets are columns.
    let mut projection = String::new();
    for cell in row {
        projection.push(match cell.glyph.base() {
            _ if cell.glyph.width() == 0 => projection.chars().next_back().unwrap_or(' '),
            glyph if is_filler(cell) || is_graphic(glyph) => ' ',
            glyph if glyph.is_ascii() => glyph,
            glyph if glyph.is_alphanumeric() => 'x',
            _ => '?',
        });
    }
    TOKEN.find_iter(&projection).map(|token| token.range()).collect()
}

fn get_keys(row: &[Cell], tokens: &[Range<usize>]) -> Vec<String> {
    tokens.iter().map(|token| get_skeleton(&concat_glyphs(&row[token.clone()]))).collect()
}

/// Whether the rows have the same tokens, apart from the values of numbers.
pub fn has_same_tokens(a: &[Cell], b: &[Cell]) -> bool {
    get_keys(a, &tokenize(a)) == get_keys(b, &tokenize(b))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Tokens may have moved along the row.
    Moving,
    /// Each column corresponds to itself.
    Fixed,
}

pub struct Alignment {
    /// For each column of the reference, and for its end, the column of the sample.
    pub columns: Vec<usize>,
    /// The non-empty ranges of the reference that the sample replaces.
    pub changes: Vec<Range<usize>>,
}

impl Alignment {
    pub fn new(reference: &[Cell], sample: &[Cell], mode: Mode) -> Self {
        let width = reference.len();
        if mode == Mode::Fixed {
            let differing = (0..width).filter(|&column| reference[column] != sample[column]);
            let changes = differing.map(|column| column..column + 1).collect();
            return Self { columns: (0..=width).collect(), changes };
        }
        let mut alignment = Self { columns: Vec::new(), changes: Vec::new() };
        let (old, new) = (tokenize(reference), tokenize(sample));
        let keys = (get_keys(reference, &old), get_keys(sample, &new));
        let mut sample_end = 0;
        for operation in similar::capture_diff_slices(Algorithm::Myers, &keys.0, &keys.1) {
            let DiffOp::Equal { old_index, new_index, len } = operation else { continue };
            for (old, new) in old[old_index..][..len].iter().zip(&new[new_index..]) {
                let gap = &reference[alignment.columns.len()..old.start];
                alignment.push_gap(gap, &sample[sample_end..new.start], sample_end);
                if reference[old.clone()] != sample[new.clone()] {
                    alignment.changes.push(old.clone());
                }
                alignment.push_columns(old.len(), new.clone());
                sample_end = new.end;
            }
        }
        let gap = &reference[alignment.columns.len()..];
        alignment.push_gap(gap, &sample[sample_end..], sample_end);
        alignment.columns.push(width);
        alignment.columns[0] = 0;
        alignment
    }

    fn push_columns(&mut self, count: usize, sample: Range<usize>) {
        self.columns.extend((0..count).map(|index| (sample.start + index).min(sample.end)));
    }

    /// Aligns the cells between two common tokens. `new` starts at column `offset` of the sample.
    fn push_gap(&mut self, old: &[Cell], new: &[Cell], offset: usize) {
        if old == new || (old.len() != new.len() && differs_in_padding(old, new)) {
            return self.push_columns(old.len(), offset..offset + new.len());
        }
        let is_common = |(a, b): &(&Cell, &Cell)| a == b && !a.glyph.base().is_alphanumeric();
        // An insertion needs a cell of the reference to be a change of.
        let limit = old.len().saturating_sub(1);
        let prefix = old.iter().zip(new).take(limit).take_while(is_common).count();
        let from_end = old.iter().rev().zip(new[prefix..].iter().rev());
        let suffix = from_end.take(limit - prefix).take_while(is_common).count();
        let (start, end) = (self.columns.len(), offset + new.len());
        self.changes.push(match old.len() {
            0 => start.saturating_sub(1)..start.max(1),
            length => start + prefix..start + length - suffix,
        });
        self.push_columns(old.len() - suffix, offset..end - suffix);
        self.push_columns(suffix, end - suffix..end);
    }
}

fn differs_in_padding(a: &[Cell], b: &[Cell]) -> bool {
    let collapse = |cells: &[Cell]| {
        let mut cells = cells.to_vec();
        cells.dedup_by(|a, b| a == b && is_filler(a));
        cells
    };
    let is_blank = |cells: &[Cell]| cells.iter().all(|cell| cell.glyph.is_blank());
    collapse(a) == collapse(b) || (a.is_empty() && is_blank(b)) || (b.is_empty() && is_blank(a))
}
