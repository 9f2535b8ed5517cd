//! Drawlists in the ZRDL format, their interpreter, and the files that hold them.

pub mod archive;
mod blitter;
mod command;
mod compare;
mod decode;
mod dump;
mod grid;
mod interpreter;
#[cfg(test)]
mod interpreter_tests;
mod listing;
mod opcode;
mod resources;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;

use std::str::FromStr;

pub use compare::compare;
pub use decode::{Refusal, RefusalKind, extract_strings};
pub(crate) use dump::is_dump;
pub(crate) use dump::verify;
pub use dump::{About, Dump, audit, dumps_in};
pub use interpreter::{Interpreter, Rendering};
pub use listing::Drawlist;
pub use opcode::Opcode;

/// A `prefixHash32` covers this many bytes.
pub const PREFIX: usize = 4096;

/// A 32-bit FNV-1a hash. It is written as `0x` and eight hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Hash32(pub u32);

pub fn hash32(bytes: &[u8]) -> Hash32 {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    Hash32(bytes.iter().fold(0x811c_9dc5, mix))
}

impl fmt::Display for Hash32 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

impl Hash32 {
    /// From up to eight hex digits in either case, with `0x` before them or not.
    #[inline]
    pub(crate) fn from_hex(text: &[u8]) -> Option<Self> {
        let ([b'0', b'x' | b'X', digits @ ..] | digits) = text;
        let add = |hash: u32, &digit: &u8| Some(hash << 4 | char::from(digit).to_digit(16)?);
        digits.iter().try_fold(0, add).filter(|_| (1..=8).contains(&digits.len())).map(Self)
    }
}

impl FromStr for Hash32 {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::from_hex(text.as_bytes()).ok_or("a hash is 0x and eight hex digits")
    }
}

crate::serde_as_text!(Hash32);
