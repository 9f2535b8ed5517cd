//! The G0 to G3 character sets, of which DEC line drawing is still in use.

/// What `_` to `~` draw in the DEC special graphics set.
const LINE_DRAWING: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─',
    '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Charset {
    #[default]
    Ascii,
    British,
    LineDrawing,
}

impl Charset {
    pub fn designated(by: u8) -> Option<Self> {
        match by {
            b'B' | b'1' => Some(Self::Ascii),
            b'A' => Some(Self::British),
            b'0' | b'2' => Some(Self::LineDrawing),
            _ => None,
        }
    }

    pub fn map(self, c: char) -> char {
        match (self, c) {
            (Self::British, '#') => '£',
            (Self::LineDrawing, '_'..='~') => LINE_DRAWING[c as usize - '_' as usize],
            _ => c,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Charsets {
    pub slots: [Charset; 4],
    pub shifted_to: usize,
    /// The slot that SS2 or SS3 chose for the next character.
    pub single_shift: Option<u8>,
}

impl Charsets {
    #[inline]
    pub fn active(&self) -> Charset {
        self.slots[self.shifted_to]
    }

    /// Maps the next printed character, which ends a single shift.
    pub fn map_next(&mut self, c: char) -> char {
        self.slots[self.single_shift.take().map_or(self.shifted_to, usize::from)].map(c)
    }
}
