use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, RwLock};

use foldhash::HashMap;

use super::Style;

/// The longest emoji has 35 bytes.
pub(crate) const MAX_GLYPH_BYTES: usize = 64;
/// Text of up to this many bytes is stored in the glyph, and longer text in [`LONG_TEXTS`].
const CAPACITY: usize = 22;
/// The bytes before the text, which hold its length and its width.
const HEAD: usize = 2;

/// Unicode has about 400 emoji that are longer than [`CAPACITY`]. Past this many texts, a further
/// one is cut to that length.
const MAX_LONG_TEXTS: usize = 1 << 16;

/// Interned for the life of the process, so that a glyph stays small and `Copy`.
static LONG_TEXTS: LazyLock<RwLock<LongTexts>> = LazyLock::new(RwLock::default);

#[derive(Default)]
struct LongTexts {
    texts: Vec<&'static str>,
    indices: HashMap<&'static str, u16>,
}

impl LongTexts {
    fn intern(&mut self, text: &str) -> Option<u16> {
        if !self.indices.contains_key(text) && self.texts.len() < MAX_LONG_TEXTS {
            let text = &*text.to_owned().leak();
            self.indices.insert(text, self.texts.len() as u16);
            self.texts.push(text);
        }
        self.indices.get(text).copied()
    }

    #[cold]
    fn get_text(index: u16) -> &'static str {
        LONG_TEXTS.read().expect("interning does not panic").texts[usize::from(index)]
    }
}

/// A character with its combining marks, or an emoji sequence.
// One aligned array, so that it is made, moved and compared in whole words.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(align(8))]
pub struct Glyph([u8; HEAD + CAPACITY]);

impl Glyph {
    pub const BLANK: Self = Self::ascii(b' ');
    /// The right half of a wide character.
    pub const CONTINUATION: Self = Self([0; HEAD + CAPACITY]);

    #[inline]
    const fn short(utf8: u32, length: u64, width: u64) -> Self {
        let mut bytes = [0; HEAD + CAPACITY];
        let word = length | width << 8 | (utf8 as u64) << 16;
        bytes.split_at_mut(8).0.copy_from_slice(&word.to_le_bytes());
        Self(bytes)
    }

    #[inline]
    pub(crate) const fn ascii(byte: u8) -> Self {
        Self::short(byte as u32, 1, 1)
    }

    #[inline]
    pub(crate) fn of(c: char, wide: bool) -> Self {
        let mut utf8 = [0; 4];
        let length = c.encode_utf8(&mut utf8).len() as u64;
        Self::short(u32::from_le_bytes(utf8), length, 1 + u64::from(wide))
    }

    pub fn new(text: &str, wide: bool) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_GLYPH_BYTES)];
        if text.len() > CAPACITY
            && let Some(index) = LONG_TEXTS.write().expect("interning does not panic").intern(text)
        {
            return Self::short(index.into(), text.len() as u64, 1 + u64::from(wide));
        }
        let length = text.floor_char_boundary(CAPACITY);
        let mut glyph = Self::short(0, length as u64, 1 + u64::from(wide));
        glyph.0[HEAD..HEAD + length].copy_from_slice(&text.as_bytes()[..length]);
        glyph
    }

    fn bytes(&self) -> &[u8] {
        let get_long_text =
            || LongTexts::get_text(u16::from_le_bytes([self.0[2], self.0[3]])).as_bytes();
        self.0.get(HEAD..HEAD + usize::from(self.0[0])).unwrap_or_else(get_long_text)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(self.bytes()).expect("made from a str")
    }

    pub fn base(&self) -> char {
        self.as_str().chars().next().unwrap_or(' ')
    }

    /// Columns: 1, 2, or 0 for the right half of a wide character.
    pub fn width(&self) -> u16 {
        self.0[1].into()
    }

    #[inline]
    pub fn is_blank(&self) -> bool {
        self.0[..4] == Self::BLANK.0[..4]
    }
}

impl Hash for Glyph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u8(self.0[0]);
        state.write(self.bytes());
    }
}

impl fmt::Debug for Glyph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// Two cells are equal if a user cannot tell them apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub glyph: Glyph,
    pub style: Style,
}

impl Cell {
    #[inline]
    pub fn new(glyph: Glyph, style: &Style) -> Self {
        let bare = glyph.is_blank() && !style.shows_on_blank();
        Self { glyph, style: if bare { style.background() } else { style.clone() } }
    }

    /// Whether it looks as if nothing was ever written there.
    pub fn is_empty(&self) -> bool {
        self.glyph.is_blank() && self.style == Style::default()
    }
}

impl Default for Cell {
    fn default() -> Self {
        Self { glyph: Glyph::BLANK, style: Style::default() }
    }
}
