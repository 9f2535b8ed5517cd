//! Remembers which bytes wrote each cell. It costs time, so it is on only when someone asks.

use super::lexer::Token;

/// Enough for a cursor move, a full style and the start of the text.
const MAX_BYTES: usize = 160;

/// The write that last touched a cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Write {
    /// Rises with each write; 0 if the app never wrote the cell.
    pub serial: u64,
    pub frame: u64,
    /// 0 is the start-up.
    pub step: u32,
    /// The text or the erasing sequence, after the sequences that led up to it.
    pub bytes: String,
}

#[derive(Default)]
pub struct Trace {
    pub latest: Write,
    /// The number of `latest` in the table of writes, once a cell refers to it.
    pub stamp: Option<u32>,
}

impl Trace {
    pub fn see(&mut self, token: &Token) {
        if self.stamp.take().is_some() {
            self.latest.bytes.clear();
        }
        self.latest.serial += 1;
        let bytes = match token {
            // A string is not quoted, so neither is its terminator.
            Token::Escape { action: b'\\', .. } => return,
            Token::Escape { raw, .. } | Token::Csi(_, raw) => raw,
            Token::Ascii(text) | Token::Text(text) => text.as_bytes(),
            Token::Control(byte) => std::slice::from_ref(byte),
            Token::String { .. } | Token::Overlong => return,
        };
        let known = &mut self.latest.bytes;
        if known.len() > MAX_BYTES {
            known.clear();
        }
        *known += &String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_BYTES)]);
    }
}
