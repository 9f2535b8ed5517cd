//! What the app has done to the cells since the last frame.

use super::operations::OperationLog;
use crate::Size;
use crate::screen::CellSet;

/// What the app has done to the cells since the last frame.
#[derive(Clone, Debug)]
pub struct Damage {
    /// Cells that were written or erased, whether or not that changed them.
    pub touched: CellSet,
    /// Cells that were erased, or overwritten by spaces, outside a synchronized update.
    pub blanked: CellSet,
    /// Cells of text written, counting each time.
    pub written: u64,
    pub erased: bool,
    /// Cells moved, by scrolling, inserting or deleting.
    pub moved: bool,
    /// The size, the buffer or the look of every cell changed.
    pub replaced: bool,
    pub operations: OperationLog,
}

impl Damage {
    pub fn new(size: Size) -> Self {
        let none = CellSet::new(size);
        Self {
            touched: none.clone(),
            blanked: none,
            written: 0,
            erased: false,
            moved: false,
            replaced: false,
            operations: OperationLog::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.written == 0 && !self.erased && !self.moved
    }

    pub(super) fn clear(&mut self) {
        self.touched.clear();
        self.blanked.clear();
        self.operations.clear();
        (self.written, self.erased, self.moved, self.replaced) = (0, false, false, false);
    }
}
