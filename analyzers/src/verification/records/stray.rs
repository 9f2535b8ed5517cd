//! Finds text that reached the terminal without passing through the renderer, as from a `print`.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::screen::Screen;
use crate::terminal::MARKER_START;
use crate::verification::MAX_QUOTED_CHARACTERS;
use crate::{Finding, text};

/// More than a full repaint of a large terminal. Past it, only the latest output is kept.
const MAX_BYTES: usize = 4 << 20;

static SGR: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b\[[0-9;:]*m"));
static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?-u)\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b]*\x07?|[ -/]*[0-~])?")
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The output since the last marker.
#[derive(Default)]
pub struct OutputSinceMarker {
    bytes: Vec<u8>,
    /// The index in `bytes` just after the last marker's [`MARKER_START`].
    start: usize,
}

impl OutputSinceMarker {
    pub fn extend(&mut self, output: &[u8]) {
        if self.bytes.len() - self.start > MAX_BYTES {
            self.start = self.bytes.len() - MAX_BYTES / 2;
        }
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.extend_from_slice(output);
    }

    /// The output up to the next marker, which the terminal has just reported.
    pub fn take_frame(&mut self) -> &[u8] {
        let start = self.start;
        let Some(length) = memmem::find(&self.bytes[start..], MARKER_START) else { return &[] };
        self.start += length + MARKER_START.len();
        strip_marker_end(&self.bytes[start..start + length])
    }

    /// The output since the last marker, if it has no escape sequence other than SGR.
    pub fn get_plain_text(&self) -> Option<&[u8]> {
        let output = strip_marker_end(&self.bytes[self.start..]);
        let is_sgr = |index| SGR.find_at(output, index).is_some_and(|sgr| sgr.start() == index);
        memchr::memchr_iter(0x1b, output).all(is_sgr).then_some(output)
    }
}

fn strip_marker_end(output: &[u8]) -> &[u8] {
    let length = output.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
    output[length..].strip_prefix(b"\x1b\\").unwrap_or(output)
}

/// The first text in `output` that is nowhere in `intended`, and that either precedes every cursor
/// movement or ends in a line feed. Spaces are ignored, since a renderer may get those wrong.
pub fn find_stray_text(output: &[u8], intended: &Screen) -> Option<String> {
    let strip_spaces = |text: &str| text.replace(' ', "");
    let output = SGR.replace_all(output, &b""[..]);
    let pieces = SEQUENCE.split(&output).enumerate();
    let pieces = pieces.filter(|(index, piece)| *index == 0 || piece.contains(&b'\n'));
    let lines = pieces.flat_map(|(_, piece)| piece.split(u8::is_ascii_control));
    let intended_rows = LazyCell::new(|| {
        Vec::from_iter((0..intended.size().rows).map(|row| strip_spaces(&intended.row_text(row))))
    });
    let is_stray =
        |text: String| !text.is_empty() && !intended_rows.iter().any(|row| row.contains(&text));
    lines
        .map(String::from_utf8_lossy)
        .find(|line| is_stray(strip_spaces(line)))
        .map(Cow::into_owned)
}

/// `finding` with `stray_text` quoted, since a print that scrolls the screen changes other cells first.
pub fn quote_stray_text(mut finding: Finding, stray_text: Option<String>) -> Finding {
    if let Some(text) = stray_text {
        finding.message +=
            &format!(": the app wrote `{}`", text::excerpt(&text, MAX_QUOTED_CHARACTERS));
    }
    finding
}
