//! Redacts a stream of terminal output, however it is cut into reads.

use std::collections::BTreeMap;

use unicode_width::UnicodeWidthChar;

use super::Secrets;
use super::matching::{Glyph, PART_LENGTH, Secret};
use crate::terminal::MARKER_START;

/// Replacement bytes by their offset in the stored stream. They do not change its length.
pub type Patches = BTreeMap<u64, u8>;

/// The position within an escape sequence. The text of an OSC string counts as drawn.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum EscapeState {
    #[default]
    Ground,
    Escape,
    Intermediate,
    ControlSequence,
    /// In a frame marker, with this many bytes of [`MARKER_START`] matched.
    Marker(u8),
}

impl EscapeState {
    /// Advances over `byte`. True if it is text, and false if it is a control or in a sequence.
    #[inline]
    pub(super) fn advance(&mut self, byte: u8) -> bool {
        let is_text = byte >= 0x80 || (*self == Self::Ground && byte >= 0x20);
        *self = match (*self, byte) {
            _ if is_text => Self::Ground,
            (_, 0x1b) => Self::Escape,
            (Self::Escape, b'_') => Self::Marker(2),
            (Self::Marker(length), _) => return self.advance_in_marker(length, byte),
            (Self::Escape, b'[') | (Self::ControlSequence, 0x20..=0x3f) => Self::ControlSequence,
            (Self::Escape | Self::Intermediate, 0x20..=0x2f) => Self::Intermediate,
            _ => Self::Ground,
        };
        is_text
    }

    /// A frame marker is not text: its numbers are no secret, and it comes between typed characters.
    fn advance_in_marker(&mut self, length: u8, byte: u8) -> bool {
        *self = match MARKER_START.get(usize::from(length)) {
            Some(&expected) if byte == expected => Self::Marker(length + 1),
            None if matches!(byte, b'0'..=b'9' | b';') => Self::Marker(length),
            _ => Self::Ground,
        };
        *self == Self::Ground && byte >= 0x20
    }
}

/// Remembers the last rows of text, since a secret may continue in the next read.
#[derive(Default)]
pub struct OutputRedactor {
    glyphs: Vec<Glyph>,
    state: EscapeState,
    /// The length of the stored stream so far.
    offset: u64,
    /// Since the last glyph, a control or a sequence other than SGR has come.
    has_moved: bool,
    /// Since the last glyph, any control or sequence has come.
    has_control: bool,
}

impl OutputRedactor {
    /// Returns `output` with a `*` in each cell that shows part of a secret. Characters of earlier
    /// reads that turn out to be part of one are added to `patches`. `width` is the terminal's.
    pub fn redact(
        &mut self,
        secrets: &Secrets,
        output: &[u8],
        width: usize,
        is_typing: bool,
        patches: &mut Patches,
    ) -> Vec<u8> {
        let start = self.offset;
        let (first_new, found) = self.scan(secrets.iter_declared(), output, width, is_typing);
        self.add_patches(found.into_iter().filter(|&index| index < first_new), patches);
        let (mut redacted, mut copied) = (Vec::with_capacity(output.len()), 0);
        for glyph in &mut self.glyphs[first_new..] {
            let position = (glyph.offset - start) as usize;
            glyph.offset = start + (redacted.len() + position - copied) as u64;
            if glyph.is_secret {
                redacted.extend_from_slice(&output[copied..position]);
                redacted.resize(redacted.len() + glyph.character.width().unwrap_or(1), b'*');
                copied = position + glyph.character.len_utf8();
            }
        }
        redacted.extend_from_slice(&output[copied..]);
        self.offset = start + redacted.len() as u64;
        redacted
    }

    /// Like [`redact`](Self::redact) for `output` that is already stored: all goes to `patches`.
    pub fn find_patches(
        &mut self,
        secrets: &Secrets,
        output: &[u8],
        width: usize,
        is_typing: bool,
        patches: &mut Patches,
    ) {
        let (_, found) = self.scan(secrets.iter_declared(), output, width, is_typing);
        self.add_patches(found, patches);
    }

    /// The byte ranges of `text` that show part of one of `secrets`.
    pub(super) fn find_ranges<'a>(
        secrets: impl Iterator<Item = &'a Secret>,
        text: &[u8],
        width: usize,
    ) -> Vec<std::ops::Range<usize>> {
        let mut redactor = Self::default();
        let (_, found) = redactor.scan(secrets, text, width, false);
        let glyphs = found.into_iter().map(|index| &redactor.glyphs[index]);
        glyphs.map(|glyph| glyph.offset as usize..glyph.end_offset() as usize).collect()
    }

    fn add_patches(&self, indices: impl IntoIterator<Item = usize>, patches: &mut Patches) {
        for glyph in indices.into_iter().map(|index| &self.glyphs[index]) {
            // A terminal ignores NUL, which pads the stars to the length of the character.
            let stars = std::iter::repeat_n(b'*', glyph.character.width().unwrap_or(1));
            patches.extend((glyph.offset..glyph.end_offset()).zip(stars.chain([0; 4])));
        }
    }

    /// Returns the index of the first glyph of `output`, and those of the newly found glyphs.
    fn scan<'a>(
        &mut self,
        secrets: impl Iterator<Item = &'a Secret>,
        output: &[u8],
        width: usize,
        is_typing: bool,
    ) -> (usize, Vec<usize>) {
        // In a box one column wide, a part that is long enough to count takes this many rows.
        self.glyphs.drain(..self.glyphs.len().saturating_sub(PART_LENGTH * width));
        let first_new = self.glyphs.len();
        self.parse(output);
        let mut found = Vec::new();
        for secret in secrets {
            secret.find_glyphs(&self.glyphs, width, is_typing.then_some(first_new), &mut found);
        }
        found.retain(|&index| !std::mem::replace(&mut self.glyphs[index].is_secret, true));
        (first_new, found)
    }

    fn parse(&mut self, output: &[u8]) {
        for chunk in output.utf8_chunks() {
            for (index, character) in chunk.valid().char_indices() {
                let was_in_sequence = self.state == EscapeState::ControlSequence;
                if !self.state.advance(chunk.valid().as_bytes()[index]) {
                    let is_sgr = was_in_sequence && character == 'm';
                    self.has_moved |= self.state == EscapeState::Ground && !is_sgr;
                    self.has_control = true;
                    continue;
                }
                let follows_move = std::mem::take(&mut self.has_moved);
                let follows_control = std::mem::take(&mut self.has_control);
                let offset = self.offset + index as u64;
                let glyph = Glyph::new(
                    character,
                    offset,
                    follows_move,
                    follows_control,
                    self.glyphs.last(),
                );
                self.glyphs.push(glyph);
            }
            self.offset += (chunk.valid().len() + chunk.invalid().len()) as u64;
        }
    }
}
