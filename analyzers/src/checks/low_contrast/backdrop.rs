//! Recognizes the dimmed screen behind a modal dialog, which is unreadable on purpose.

use crate::Pos;
use crate::screen::{Cell, CellSet, Screen};

/// A backdrop dims much of the text that stays, and a selection little. Toasts or a footer above the
/// backdrop keep their colours, and can be half of what a dialog leaves of a small screen.
const MIN_DIMMED_PERCENT: usize = 40;
/// The letters of the shortest dialog, such as "Quit? yes no".
const MIN_DIALOG_LETTERS: usize = 8;

fn measure_contrast(screen: &Screen, cell: &Cell) -> f32 {
    let (fg, bg) = screen.palette.colors(&cell.style);
    fg.contrast(bg)
}

/// The letters of `previous` that `screen` dims, if it also has new text that is clearer than all of
/// them. A change of theme can lower every contrast too, but adds no such text.
pub fn find_backdrop(previous: &Screen, screen: &Screen) -> Option<CellSet> {
    if previous.size() != screen.size() {
        return None;
    }
    let letters = screen.cells().filter(|(_, cell)| cell.glyph.base().is_alphanumeric());
    let (kept, new): (Vec<(Pos, &Cell)>, Vec<_>) =
        letters.partition(|&(pos, cell)| previous.cell(pos).glyph == cell.glyph);
    let (mut dimmed, mut max_contrast) = (CellSet::new(screen.size()), 0f32);
    for &(pos, cell) in &kept {
        let contrast = measure_contrast(screen, cell);
        if contrast < measure_contrast(previous, previous.cell(pos)) {
            dimmed.insert(pos);
            max_contrast = max_contrast.max(contrast);
        }
    }
    let dialog = new.iter().filter(|(_, cell)| measure_contrast(screen, cell) > max_contrast);
    (dimmed.len() * 100 >= kept.len() * MIN_DIMMED_PERCENT && dialog.count() >= MIN_DIALOG_LETTERS)
        .then_some(dimmed)
}
