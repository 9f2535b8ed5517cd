//! The opcodes of ZRDL, with their names.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(pub u16);

macro_rules! opcodes {
    ($($name:ident = $number:literal,)*) => {
        impl Opcode {
            $(pub const $name: Self = Self($number);)*

            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }
    };
}

opcodes! {
    INVALID = 0,
    CLEAR = 1,
    FILL_RECT = 2,
    DRAW_TEXT = 3,
    PUSH_CLIP = 4,
    POP_CLIP = 5,
    DRAW_TEXT_RUN = 6,
    SET_CURSOR = 7,
    DRAW_CANVAS = 8,
    DRAW_IMAGE = 9,
    DEF_STRING = 10,
    FREE_STRING = 11,
    DEF_BLOB = 12,
    FREE_BLOB = 13,
    BLIT_RECT = 14,
}

impl Opcode {
    /// Whether it only defines or frees a string or a blob.
    pub(crate) fn is_resource(self) -> bool {
        (Self::DEF_STRING..=Self::FREE_BLOB).contains(&self)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "OP_{}", self.0),
        }
    }
}
