//! Which layer put a wrong cell on the screen, determined from the bytes that wrote it.

use crate::screen::{CellSet, Color, Rgb};
use crate::terminal::Emulator;
use crate::verification::IntendedScreen;
use crate::{Layer, Pos};

pub struct Circumstances<'a> {
    /// The serial number of the last write before the last screen that matched exactly.
    pub verified_serial: u64,
    /// The screen has changed since then.
    pub has_changed: bool,
    /// The engine was presenting a frame when the output arrived, or had just done so.
    pub was_presenting: bool,
    /// The serial numbers of the writes since then with which a read began.
    pub leading_serials: &'a [u64],
}

/// `cells` differ from `intended` on the screen of `terminal`, which must trace its writes.
pub fn attribute_mismatch(
    intended: &IntendedScreen,
    cells: &CellSet,
    terminal: &Emulator,
    circumstances: &Circumstances,
) -> Layer {
    let get_serial = |pos: Pos| terminal.last_write(pos).serial;
    let written = cells.iter().filter(|&pos| get_serial(pos) > circumstances.verified_serial);
    let Some(first) = written.min_by_key(|&pos| get_serial(pos)) else {
        // A diff that writes only some of a frame's cells is the engine's.
        let is_incomplete = circumstances.has_changed && !cells.is_empty();
        return if is_incomplete { Layer::Native } else { Layer::Executor };
    };
    let write = terminal.last_write(first);
    // An engine positions the cursor before each stretch of text.
    let continues_text = first.col.checked_sub(1).is_some_and(|col| {
        let left = terminal.last_write(Pos::new(col, first.row));
        left.frame == write.frame && left.serial + 1 >= write.serial
    });
    let is_unpositioned = circumstances.leading_serials.binary_search(&write.serial).is_ok()
        || (!write.bytes.contains('\x1b') && !continues_text);
    let has_line_feed = intended.screen.size() == terminal.size() && write.bytes.contains('\n');
    // It also sets both colours, unless the drawlist gives black.
    let shown = &terminal.screen().cell(first).style;
    let expected = &intended.screen.cell(Pos::new(first.col, first.row - intended.top)).style;
    let is_unstyled = shown.bg == Color::Default && expected.bg != Color::Rgb(Rgb([0; 3]));
    match is_unpositioned || has_line_feed || is_unstyled || !circumstances.was_presenting {
        true => Layer::App,
        false => Layer::Executor,
    }
}
