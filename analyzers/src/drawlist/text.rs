//! Splits text into grapheme clusters, and measures them as Rezi's engine does.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

/// The engine's default.
const TAB_WIDTH: i32 = 4;
/// The engine replaces a longer cluster by U+FFFD.
const MAX_CLUSTER_BYTES: usize = 32;
/// A cell of the terminal holds this much.
const MAX_TERMINAL_BYTES: usize = 22;
const EMOJI_SELECTOR: char = '\u{fe0f}';
const KEYCAP: char = '\u{20e3}';
const JOINER: char = '\u{200d}';

#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    /// Empty if it draws nothing.
    pub text: &'a str,
    pub is_wide: bool,
    /// Its width depends on the engine's emoji setting, or on the terminal's Unicode tables.
    pub is_disputed: bool,
}

impl<'a> Cluster<'a> {
    fn narrow(text: &'a str) -> Self {
        Self { text, is_wide: false, is_disputed: false }
    }
}

/// Calls `visit` with each cluster of `bytes` and its column, starting at `x`. Returns the column
/// after the last.
pub fn lay_out(bytes: &[u8], mut x: i32, mut visit: impl FnMut(i32, Cluster)) -> i32 {
    let mut emit = |cluster: Cluster| {
        let is_tab = cluster.text == "\t";
        let width = i32::from(!cluster.text.is_empty()) + i32::from(cluster.is_wide);
        let cluster = match cluster.text.len() > MAX_CLUSTER_BYTES {
            true => Cluster { is_disputed: true, ..Cluster::narrow("\u{fffd}") },
            false if is_tab => Cluster::narrow(" "),
            false => cluster,
        };
        for _ in 0..if is_tab { TAB_WIDTH - x.max(0) % TAB_WIDTH } else { 1 } {
            visit(x, cluster);
            x = x.saturating_add(width);
        }
    };
    for chunk in bytes.utf8_chunks() {
        let text = chunk.valid();
        // Segmentation is slow, and most text is ASCII or borders.
        if text.chars().all(is_narrow_cluster) {
            let characters = text.char_indices().map(|(at, c)| &text[at..at + c.len_utf8()]);
            characters.map(Cluster::narrow).for_each(&mut emit);
        } else {
            text.graphemes(true).map(measure).for_each(&mut emit);
        }
        chunk.invalid().iter().for_each(|_| emit(Cluster::narrow("\u{fffd}")));
    }
    x
}

/// Printable ASCII, box drawing, blocks, geometric shapes and braille: one cell each, on its own.
fn is_narrow_cluster(c: char) -> bool {
    matches!(c, ' '..='~' | '·' | '\u{2500}'..='\u{25fc}' | '\u{2800}'..='\u{28ff}')
}

fn measure(text: &str) -> Cluster<'_> {
    if text.starts_with(char::is_control) {
        return Cluster::narrow(if text == "\t" { text } else { "" });
    }
    let widths = || text.chars().map(|c| c.width().unwrap_or(0));
    let (base, widest) = (text.chars().next().unwrap_or(' '), widths().max().unwrap_or(0));
    let is_emoji = (!base.is_ascii() && text.contains(EMOJI_SELECTOR))
        || text.ends_with(KEYCAP)
        || ('\u{1f1e6}'..='\u{1f1ff}').contains(&base);
    // Wide emoji, and symbols that became wide after Unicode 15.1, which the engine uses.
    let has_disputed_base = widest == 2
        && matches!(base, '\u{2300}'..='\u{2bff}' | '\u{4dc0}'..='\u{4dff}' | '\u{1d000}'..='\u{1faff}');
    let is_disputed = is_emoji
        || has_disputed_base
        || !(1..=2).contains(&widest)
        || widths().skip(1).any(|width| width > 0)
        || text.contains([EMOJI_SELECTOR, JOINER])
        || text.len() > MAX_TERMINAL_BYTES;
    let is_drawn = widest > 0;
    Cluster {
        text: if is_drawn { text } else { "" },
        is_wide: is_drawn && (is_emoji || widest > 1),
        is_disputed,
    }
}
