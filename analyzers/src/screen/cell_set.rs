use std::ops::Range;

use crate::{Pos, Region, Size};

/// A set of cells, one bit each. Cells outside its size are never members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellSet {
    size: Size,
    words_per_row: usize,
    words: Vec<u64>,
}

impl CellSet {
    pub fn new(size: Size) -> Self {
        let words_per_row = usize::from(size.cols).div_ceil(64);
        Self { size, words_per_row, words: vec![0; words_per_row * usize::from(size.rows)] }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    fn row(&self, row: u16) -> &[u64] {
        &self.words[usize::from(row) * self.words_per_row..][..self.words_per_row]
    }

    #[inline]
    pub fn insert(&mut self, pos: Pos) {
        if self.size.contains(pos) {
            let word = usize::from(pos.row) * self.words_per_row + usize::from(pos.col / 64);
            self.words[word] |= 1 << (pos.col % 64);
        }
    }

    #[inline]
    pub fn insert_span(&mut self, row: u16, cols: Range<u16>) {
        let (mut col, end) = (usize::from(cols.start), usize::from(cols.end.min(self.size.cols)));
        while col < end && row < self.size.rows {
            let length = (end - col).min(64 - col % 64);
            let bits = (u64::MAX >> (64 - length)) << (col % 64);
            self.words[usize::from(row) * self.words_per_row + col / 64] |= bits;
            col += length;
        }
    }

    /// Inserts every cell of `rows`, which must lie within the size.
    pub(crate) fn insert_rows(&mut self, rows: Range<u16>) {
        let stride = self.words_per_row;
        let words = &mut self.words[usize::from(rows.start) * stride..][..rows.len() * stride];
        let last_word = u64::MAX >> (stride * 64 - usize::from(self.size.cols));
        words.fill(u64::MAX);
        words.chunks_exact_mut(stride).for_each(|row| row[stride - 1] = last_word);
    }

    pub fn insert_region(&mut self, region: Region) {
        for row in region.first.row..region.rows().end.min(self.size.rows) {
            self.insert_span(row, region.cols());
        }
    }

    pub fn contains(&self, pos: Pos) -> bool {
        self.size.contains(pos)
            && self.row(pos.row)[usize::from(pos.col / 64)] >> (pos.col % 64) & 1 == 1
    }

    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub(crate) fn touches_row(&self, row: u16) -> bool {
        self.row(row).iter().any(|&word| word != 0)
    }

    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    pub fn add(&mut self, other: &Self) {
        if self.size == other.size {
            self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word |= other);
        } else {
            other.spans().for_each(|(row, cols)| self.insert_span(row, cols));
        }
    }

    pub fn filter(&self, keep: impl Fn(Pos) -> bool) -> Self {
        let mut kept = Self::new(self.size);
        kept.extend(self.iter().filter(|&pos| keep(pos)));
        kept
    }

    pub fn without(&self, other: &Self) -> Self {
        self.filter(|pos| !other.contains(pos))
    }

    /// The unbroken stretches of members in one row.
    pub(crate) fn spans_in(&self, row: u16) -> impl Iterator<Item = Range<u16>> {
        let words = self.row(row);
        let mut col = 0;
        std::iter::from_fn(move || {
            let start = next_bit(words, col, 0)?;
            col = next_bit(words, start, u64::MAX).unwrap_or(words.len() * 64);
            Some(start as u16..col as u16)
        })
    }

    pub fn spans(&self) -> impl Iterator<Item = (u16, Range<u16>)> {
        (0..self.size.rows).flat_map(|row| self.spans_in(row).map(move |cols| (row, cols)))
    }

    /// The members in reading order.
    pub fn iter(&self) -> impl Iterator<Item = Pos> {
        self.spans().flat_map(|(row, cols)| cols.map(move |col| Pos { col, row }))
    }

    pub fn bounds(&self) -> Option<Region> {
        self.spans().map(|(row, cols)| Region::span(row, cols)).reduce(Region::join)
    }

    /// Rectangles that cover exactly the members.
    pub fn regions(&self) -> Vec<Region> {
        let mut regions: Vec<Region> = Vec::new();
        let mut by_cols = foldhash::HashMap::<Range<u16>, usize>::default();
        for (row, cols) in self.spans() {
            match by_cols.get(&cols) {
                Some(&above) if regions[above].last.row + 1 == row => regions[above].last.row = row,
                _ => {
                    by_cols.insert(cols.clone(), regions.len());
                    regions.push(Region::span(row, cols));
                }
            }
        }
        regions
    }

    /// One box around each stretch of rows that have members: a summary for a person.
    pub fn bands(&self) -> Vec<Region> {
        let mut bands: Vec<Region> = Vec::new();
        for (row, cols) in self.spans() {
            match bands.last_mut() {
                Some(band) if band.last.row + 1 >= row => {
                    *band = band.join(Region::span(row, cols))
                }
                _ => bands.push(Region::span(row, cols)),
            }
        }
        bands
    }
}

/// The first bit at or after `from` that is set once `flip` has been applied.
#[inline]
fn next_bit(words: &[u64], from: usize, flip: u64) -> Option<usize> {
    (from / 64..words.len()).find_map(|index| {
        let skipped = if index == from / 64 { from % 64 } else { 0 };
        let word = (words[index] ^ flip) >> skipped;
        (word != 0).then(|| index * 64 + skipped + word.trailing_zeros() as usize)
    })
}

impl Extend<Pos> for CellSet {
    fn extend<T: IntoIterator<Item = Pos>>(&mut self, cells: T) {
        cells.into_iter().for_each(|pos| self.insert(pos));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_cross_words_and_stop_at_the_edge() {
        let mut cells = CellSet::new(Size::new(128, 3));
        cells.insert_span(0, 60..70);
        cells.insert_span(1, 60..70);
        cells.insert_span(1, 120..200);
        cells.insert_span(9, 0..5);
        assert_eq!(cells.len(), 28);
        let regions: Vec<_> = cells.regions().iter().map(Region::to_string).collect();
        assert_eq!(regions, ["61,1-70,2", "121,2-128,2"]);
        assert_eq!(cells.bounds().unwrap().to_string(), "61,1-128,2");
    }
}
