//! The order in which a frame printed and erased cells, for rules about its intermediate states.

use std::ops::Range;

use crate::screen::Attrs;

/// Three times the cells of a 300x68 screen. A longer frame is a flood, and its log restarts.
const MAX_OPERATIONS: usize = 1 << 16;

bitflags::bitflags! {
    /// Components of a style that SGR sets independently. The low byte has the bits of [`Attrs`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct StyleComponents: u16 {
        const ATTRIBUTES = 0xff;
        const FOREGROUND = 1 << 8;
        const BACKGROUND = 1 << 9;
        const UNDERLINE = 1 << 10;
    }
}

impl From<Attrs> for StyleComponents {
    fn from(attrs: Attrs) -> Self {
        Self::from_bits_retain(attrs.bits().into())
    }
}

impl StyleComponents {
    /// The components that the SGR parameter `code` sets or resets.
    #[inline]
    pub(super) fn from_sgr(code: u16) -> Self {
        match code {
            0 => Self::all(),
            30..=39 | 90..=97 => Self::FOREGROUND,
            40..=49 | 100..=107 => Self::BACKGROUND,
            4 | 21 | 24 => Self::UNDERLINE,
            1 => Attrs::BOLD.into(),
            2 => Attrs::DIM.into(),
            22 => (Attrs::BOLD | Attrs::DIM).into(),
            3 | 23 => Attrs::ITALIC.into(),
            5 | 6 | 25 => Attrs::BLINK.into(),
            7 | 27 => Attrs::INVERSE.into(),
            8 | 28 => Attrs::HIDDEN.into(),
            9 | 29 => Attrs::STRIKE.into(),
            53 | 55 => Attrs::OVERLINE.into(),
            _ => Self::empty(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    /// A print with at least one character other than a space.
    Text {
        ends_with_space: bool,
    },
    /// A print of spaces alone.
    Spaces,
    Erase,
}

/// One print or erase within a row.
#[derive(Clone, Debug)]
pub struct Operation {
    pub row: u16,
    pub cols: Range<u16>,
    pub kind: OperationKind,
    /// The components that no SGR of this frame had set yet.
    pub inherited: StyleComponents,
}

impl Operation {
    pub fn is_text(&self) -> bool {
        matches!(self.kind, OperationKind::Text { .. })
    }
}

/// A frame's operations since cells last moved, so every position is one on the frame's screen.
#[derive(Clone, Debug, Default)]
pub struct OperationLog {
    operations: Vec<Operation>,
    /// The components that an SGR of this frame has set.
    pub(super) assigned: StyleComponents,
}

impl OperationLog {
    pub fn as_slice(&self) -> &[Operation] {
        &self.operations
    }

    pub fn has_text_in_row(&self, row: u16) -> bool {
        self.operations.iter().any(|operation| operation.row == row && operation.is_text())
    }

    #[inline]
    pub(super) fn record_print(&mut self, row: u16, cols: Range<u16>, text: &str) {
        let kind = match text.bytes().all(|byte| byte == b' ') {
            true => OperationKind::Spaces,
            false => OperationKind::Text { ends_with_space: text.ends_with(' ') },
        };
        self.record_operation(row, cols, kind);
    }

    #[inline]
    pub(super) fn record_operation(&mut self, row: u16, cols: Range<u16>, kind: OperationKind) {
        if self.operations.len() == MAX_OPERATIONS {
            self.discard_operations();
        }
        self.operations.push(Operation { row, cols, kind, inherited: !self.assigned });
    }

    pub(super) fn record_erased_rows(&mut self, rows: Range<u16>, col_count: u16) {
        if self.operations.len() + rows.len() > MAX_OPERATIONS {
            self.discard_operations();
        }
        let (kind, inherited) = (OperationKind::Erase, !self.assigned);
        self.operations.extend(rows.map(|row| Operation {
            row,
            cols: 0..col_count,
            kind,
            inherited,
        }));
    }

    pub(super) fn discard_operations(&mut self) {
        self.operations.clear();
    }

    /// Starts the log of the next frame.
    pub(super) fn clear(&mut self) {
        self.discard_operations();
        self.assigned = StyleComponents::empty();
    }
}
