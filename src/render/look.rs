//! What a style looks like. PNG, SVG and the HTML report all draw from this.

use frameaudit_analyzers::screen::{Attrs, CursorShape, Palette, Rgb, Screen, Style, Underline};

use super::shapes::Stroke;

/// A still picture cannot blink, so such text gets a background this far towards its colour.
const BLINK_TINT: u8 = 56;
/// The least contrast at which a block cursor in the text's colour can be seen.
const CURSOR_CONTRAST: f32 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Face {
    pub bold: bool,
    pub italic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Look {
    pub fg: Rgb,
    pub bg: Rgb,
    /// None if the text is hidden.
    pub face: Option<Face>,
    pub strokes: Vec<(Stroke, Rgb)>,
    /// The cursor's colour, if the app has set one.
    cursor_color: Option<Rgb>,
}

impl Look {
    pub fn new(style: &Style, palette: &Palette) -> Self {
        let has = |attr| style.attrs.contains(attr);
        let (fg, bg) = palette.drawn_colors(style);
        if has(Attrs::HIDDEN) {
            return Self { fg, bg, face: None, strokes: Vec::new(), cursor_color: palette.cursor };
        }
        let mut strokes = Vec::new();
        if style.underline != Underline::None {
            strokes
                .push((Stroke::Under(style.underline), palette.resolve(style.underline_color, fg)));
        } else if style.link.is_some() {
            strokes.push((Stroke::Under(Underline::Dotted), fg));
        }
        strokes.extend(has(Attrs::STRIKE).then_some((Stroke::Through, fg)));
        strokes.extend(has(Attrs::OVERLINE).then_some((Stroke::Over, fg)));
        let face = Face { bold: has(Attrs::BOLD), italic: has(Attrs::ITALIC) };
        let bg = if has(Attrs::BLINK) { bg.mix(fg, BLINK_TINT) } else { bg };
        Self { fg, bg, face: Some(face), strokes, cursor_color: palette.cursor }
    }

    /// The colour of a cursor on this cell.
    pub fn cursor(&self) -> Rgb {
        let visible = |color: &Rgb| color.contrast(self.bg) >= CURSOR_CONTRAST;
        self.cursor_color.or([self.fg, Rgb([255; 3])].into_iter().find(visible)).unwrap_or_default()
    }

    fn under_cursor(mut self, shape: CursorShape) -> Self {
        let color = self.cursor();
        if shape == CursorShape::Block {
            (self.fg, self.bg) = (self.bg, color);
            self.strokes.iter_mut().for_each(|stroke| stroke.1 = self.fg);
        } else {
            self.strokes.push((Stroke::Cursor(shape), color));
        }
        self
    }
}

/// A row in stretches of columns that look alike, with the cursor's character as one of its own.
pub fn stretches(screen: &Screen, row: u16) -> Vec<(std::ops::Range<u16>, Look)> {
    let cells = screen.row(row);
    let cursor = screen.cursor.filter(|cursor| cursor.pos.row == row).and_then(|cursor| {
        let continues = cells.get(usize::from(cursor.pos.col))?.glyph.width() == 0;
        let start = cursor.pos.col.saturating_sub(continues.into());
        Some((start..start + cells[usize::from(start)].glyph.width(), cursor.shape))
    });
    let mut stretches = Vec::new();
    for run in screen.runs(row) {
        let look = Look::new(run.style, &screen.palette);
        match cursor.clone().filter(|(cols, _)| run.cols.contains(&cols.start)) {
            None => stretches.push((run.cols, look)),
            Some((cols, shape)) => {
                // A bar stands at the left of a wide character, not in both of its halves.
                let end = if shape == CursorShape::Bar {
                    cols.start + 1
                } else {
                    cols.end.min(run.cols.end)
                };
                stretches.push((run.cols.start..cols.start, look.clone()));
                stretches.push((cols.start..end, look.clone().under_cursor(shape)));
                stretches.push((end..run.cols.end, look));
            }
        }
    }
    stretches.retain(|(cols, _)| !cols.is_empty());
    stretches
}
