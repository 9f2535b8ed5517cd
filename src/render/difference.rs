//! Two screens in one picture, with the cells that differ marked.

use anyhow::Result;
use frameaudit_analyzers::pixels::{Image, checked_size};
use frameaudit_analyzers::screen::{Attrs, CellSet, Color, Difference, Rgb, Screen, Style};
use frameaudit_analyzers::{Pos, Size};

use super::caption;
use super::painter::Painter;
use super::{HEIGHT, WIDTH};

const PAPER: Rgb = Rgb::from_u32(0x2b2f3a);
const MARK: Rgb = Rgb::from_u32(0xff3d8b);
/// In 255ths: how far marked cells are tinted, and how far the others fade.
const TINT: u8 = 56;
const FADE: u8 = 90;
const MARGIN: u16 = 12;
/// Wider screens go one above the other, where their columns line up.
const WIDEST_SIDE_BY_SIDE: u16 = 100;
/// A tiny screen still needs room for its label.
const MIN_LABEL: u16 = 24;

impl Painter {
    /// Both screens under their labels. Fails only if the picture would be too large.
    pub fn difference(&mut self, difference: &Difference) -> Result<Image> {
        let [a, b] = difference.screens.each_ref().map(Screen::size);
        let cols = a.cols.max(b.cols).max(MIN_LABEL);
        let panel = [cols * WIDTH + MARGIN, (a.rows.max(b.rows) + 1) * HEIGHT + 2 * MARGIN];
        let second = if cols > WIDEST_SIDE_BY_SIDE { [0, panel[1]] } else { [panel[0], 0] };
        let side = |axis: usize| usize::from(panel[axis]) + usize::from(second[axis] + MARGIN);
        let mut picture = Image::filled(checked_size(side(0), side(1))?, PAPER);
        for (index, [x, y]) in [[0, 0], second].into_iter().enumerate() {
            let screen = &difference.screens[index];
            let title = self.paint(&label(&difference.labels[index], cols, screen))?;
            picture.paste(&title, x + MARGIN, y + MARGIN);
            let mut image = self.paint(screen)?;
            mark(&mut image, &marked_cells(difference, screen));
            picture.paste(&image, x + MARGIN, y + 2 * MARGIN + HEIGHT);
        }
        Ok(picture)
    }
}

fn label(words: &str, cols: u16, like: &Screen) -> Screen {
    let white = Color::Rgb(Rgb([255; 3]));
    let style = Style { fg: white, bg: Color::Rgb(PAPER), attrs: Attrs::BOLD, ..Style::default() };
    let mut line = Screen::blank(Size::new(cols, 1), like.palette.clone());
    caption::write(line.row_mut(0), words, &style);
    line
}

/// The cells that differ, those that the other screen lacks, and the cursor's if that differs.
pub fn marked_cells(difference: &Difference, screen: &Screen) -> CellSet {
    let mut cells = CellSet::new(screen.size());
    cells.add(&difference.cells);
    let on_both = |pos: Pos| difference.screens.iter().all(|screen| screen.size().contains(pos));
    cells.extend(screen.cells().map(|(pos, _)| pos).filter(|&pos| !on_both(pos)));
    cells.extend(screen.cursor.filter(|_| difference.cursor_differs).map(|cursor| cursor.pos));
    cells
}

/// Tints the cells and draws a line around them, outside so that it hides none of their ink.
fn mark(image: &mut Image, cells: &CellSet) {
    const LINE: u16 = 2;
    let is_marked = |x: u16, y: u16| cells.contains(Pos::new(x / WIDTH, y / HEIGHT));
    for y in 0..image.size.rows {
        let near_rows = [y.saturating_sub(LINE), y + LINE];
        for (x, pixel) in (0u16..).zip(image.row_mut(y)) {
            let near = [x.saturating_sub(LINE), x + LINE];
            *pixel = if is_marked(x, y) {
                Rgb(*pixel).mix(MARK, TINT).0
            } else if near_rows.iter().any(|&y| near.iter().any(|&x| is_marked(x, y))) {
                MARK.0
            } else {
                Rgb(*pixel).mix(PAPER, FADE).0
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::painter::tests::screen;
    use super::*;

    #[test]
    fn the_differing_cell_is_ringed_on_both_screens() {
        let (a, b) = (screen("30x3", "\r\n  a"), screen("30x3", "\r\n  b"));
        let difference = Difference::of(["was", "is"], &a, &b, a.diff(&b));
        let picture = Painter::default().difference(&difference).unwrap();
        let through_the_cell = picture.row(2 * MARGIN + 2 * HEIGHT + 1);
        let ring: Vec<u16> = (0..)
            .zip(through_the_cell)
            .filter(|(_, pixel)| **pixel == MARK.0)
            .map(|(x, _)| x)
            .collect();
        let around = |left: u16| [left - 2, left - 1, left + WIDTH, left + WIDTH + 1];
        assert_eq!(ring, [around(MARGIN + 2 * WIDTH), around(2 * MARGIN + 32 * WIDTH)].concat());
    }
}
