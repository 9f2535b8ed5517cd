//! Tab stops.

const SPACING: usize = 8;

/// The columns of the stops, in ascending order.
pub struct Tabs(Vec<u16>);

impl Tabs {
    /// Stops reach past the right edge, so that a wider screen has them too.
    pub fn new() -> Self {
        Self((0..2048).step_by(SPACING).collect())
    }

    pub fn set(&mut self, col: u16) {
        if let Err(index) = self.0.binary_search(&col) {
            self.0.insert(index, col);
        }
    }

    pub fn clear(&mut self, col: u16) {
        if let Ok(index) = self.0.binary_search(&col) {
            self.0.remove(index);
        }
    }

    pub fn clear_all(&mut self) {
        self.0.clear();
    }

    /// The `count`th stop to the right of `col`, or `u16::MAX`.
    pub fn after(&self, col: u16, count: u16) -> u16 {
        let next_index = self.0.partition_point(|&stop| stop <= col);
        self.0.get(next_index + usize::from(count - 1)).copied().unwrap_or(u16::MAX)
    }

    pub fn before(&self, col: u16, count: u16) -> u16 {
        let earlier_count = self.0.partition_point(|&stop| stop < col);
        earlier_count.checked_sub(count.into()).map_or(0, |index| self.0[index])
    }
}
