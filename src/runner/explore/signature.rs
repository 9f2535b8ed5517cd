//! Reduces a screen to what identifies the app's state, without animations, clocks and counters.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use frameaudit_analyzers::Pos;
use frameaudit_analyzers::screen::{Cell, Screen};

/// A number with more values than this is a counter or a measurement, not a page or a position.
const MAX_NUMBER_VALUE_COUNT: usize = 32;
/// Bounds the memory of each table, to a few megabytes.
const MAX_TABLE_LENGTH: usize = 1 << 15;

#[derive(Clone, Copy)]
pub struct RowSignature {
    /// The hash of its text and styles, with every number as one placeholder.
    pub template: u64,
    /// The same with the numbers that identify a state.
    pub content: u64,
}

pub struct Signature {
    pub hash: u64,
    pub rows: Vec<RowSignature>,
}

#[derive(Default)]
pub struct SignatureModel {
    /// Cells that have changed without input.
    animated: HashSet<Pos>,
    /// For a template and the index of a number in it, the values so far, up to one past the limit.
    number_values: HashMap<(u64, usize), Vec<u64>>,
    /// By row index and row hash.
    cache: HashMap<(u16, [u8; 32]), RowSignature>,
}

fn compute_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl SignatureModel {
    /// Takes two screens with no input between them. Returns whether a new cell is animated.
    pub fn learn_animation(&mut self, before: &Screen, after: &Screen) -> bool {
        let known_count = self.animated.len();
        // A change in digits is left to the rule for counters, which does not depend on the position.
        let is_digit = |screen: &Screen, at| screen.cell(at).glyph.base().is_ascii_digit();
        let changed = before.diff(after);
        self.animated
            .extend(changed.iter().filter(|&at| !(is_digit(before, at) && is_digit(after, at))));
        let has_grown = self.animated.len() > known_count;
        if has_grown {
            self.cache.clear();
        }
        has_grown
    }

    pub fn compute_signature(&mut self, screen: &Screen) -> Signature {
        if self.cache.len() > MAX_TABLE_LENGTH {
            self.cache.clear();
        }
        if self.number_values.len() > MAX_TABLE_LENGTH {
            self.number_values.clear();
        }
        let get_row = |row| {
            let key = (row, *screen.row_hash(row).as_bytes());
            self.cache.get(&key).copied().unwrap_or_else(|| {
                let signature = self.compute_row(row, screen.row(row));
                self.cache.insert(key, signature);
                signature
            })
        };
        let rows: Vec<RowSignature> = (0..screen.size().rows).map(get_row).collect();
        let cursor = screen.cursor.filter(|cursor| !self.animated.contains(&cursor.pos));
        Signature {
            hash: compute_hash((Vec::from_iter(rows.iter().map(|row| row.content)), cursor)),
            rows,
        }
    }

    fn compute_row(&mut self, row: u16, cells: &[Cell]) -> RowSignature {
        let is_still = |(col, _): &(u16, &Cell)| !self.animated.contains(&Pos::new(*col, row));
        let cells: Vec<&Cell> = (0..).zip(cells).filter(is_still).map(|(_, cell)| cell).collect();
        let is_numeric = |cell: &Cell| matches!(cell.glyph.base(), '0'..='9' | ':' | '.');
        let (mut template, mut numbers) = (DefaultHasher::new(), Vec::new());
        // A run of blanks counts once, since padding changes with the length of a number.
        for run in cells
            .chunk_by(|a, b| (is_numeric(a) && is_numeric(b)) || (a.glyph.is_blank() && a == b))
        {
            if !is_numeric(run[0]) {
                run[0].hash(&mut template);
                continue;
            }
            run[0].style.hash(&mut template);
            let text: String = run.iter().map(|cell| cell.glyph.base()).collect();
            let is_time = text
                .split(':')
                .skip(1)
                .any(|field| field.split('.').next().is_some_and(|digits| digits.len() == 2));
            numbers.push((!is_time).then(|| compute_hash(text)));
        }
        let template = template.finish();
        for (index, number) in numbers.iter_mut().enumerate() {
            let values = self.number_values.entry((template, index)).or_default();
            if let Some(value) = number
                .filter(|value| values.len() <= MAX_NUMBER_VALUE_COUNT && !values.contains(value))
            {
                values.push(value);
                if values.len() > MAX_NUMBER_VALUE_COUNT {
                    self.cache.retain(|_, cached| cached.template != template);
                }
            }
            number.take_if(|_| values.len() > MAX_NUMBER_VALUE_COUNT);
        }
        RowSignature { template, content: compute_hash((template, numbers)) }
    }
}

#[cfg(test)]
mod tests {
    use frameaudit_analyzers::Size;
    use frameaudit_analyzers::screen::Glyph;

    use super::*;

    fn create_screen(text: &str) -> Screen {
        let palette =
            frameaudit_analyzers::timeline::Timeline::new(&Default::default()).screen().palette;
        let mut screen = Screen::blank(Size::new(40, 1), palette);
        for (cell, c) in screen.row_mut(0).iter_mut().zip(text.chars()) {
            cell.glyph = Glyph::new(&c.to_string(), false);
        }
        screen
    }

    #[test]
    fn a_spinner_a_clock_and_a_counter_are_ignored_and_a_page_number_is_not() {
        let mut model = SignatureModel::default();
        assert!(model.learn_animation(&create_screen("| page 1"), &create_screen("/ page 1")));
        let mut get_hash = |text: &str| model.compute_signature(&create_screen(text)).hash;
        (0..50).for_each(|count| _ = get_hash(&format!("| page 1, {count} keys, 10:00:00")));
        let first = get_hash("| page 1, 7 keys, 10:00:00");
        assert_eq!(get_hash("- page 1, 1234 keys, 10:00:09"), first);
        assert_ne!(get_hash("| page 2, 7 keys, 10:00:00"), first);
    }
}
