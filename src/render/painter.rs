//! Draws a screen as pixels.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::HashMap;
use frameaudit_analyzers::Size;
use frameaudit_analyzers::pixels::{Image, checked_size};
use frameaudit_analyzers::screen::{Cell, Glyph, Screen};

use super::font_art::Art;
use super::fonts::Fonts;
use super::look::{self, Face, Look};
use super::shapes::Stroke;
use super::sprite::Sprite;
use super::{HEIGHT, WIDTH};

/// Draws screens, and keeps each character that it has drawn.
#[derive(Default)]
pub struct Painter {
    fonts: Fonts,
    glyphs: HashMap<(Glyph, Face), Sprite>,
    strokes: HashMap<Stroke, Sprite>,
}

/// The size in pixels of so many cells.
pub(super) fn pixels(cells: Size) -> Result<Size> {
    let scaled = |count: u16, length: u16| usize::from(count) * usize::from(length);
    checked_size(scaled(cells.cols, WIDTH), scaled(cells.rows, HEIGHT))
}

impl Painter {
    /// See [`Fonts::new`] for how `fonts` are used.
    pub fn new(fonts: &[PathBuf]) -> Result<Self> {
        Ok(Self { fonts: Fonts::new(fonts)?, ..Self::default() })
    }

    /// Fails only if the picture would be too large.
    pub fn paint(&mut self, screen: &Screen) -> Result<Image> {
        let size = pixels(screen.size())?;
        let mut image = Image { size, rgb: vec![0; size.area() * 3] };
        for row in 0..screen.size().rows {
            let (cells, looks) = (screen.row(row), look::stretches(screen, row));
            self.paint_cells(&mut image, row * HEIGHT, cells, &looks, 0..screen.size().cols);
        }
        Ok(image)
    }

    /// Draws `cols` of a row of `cells` over the pixel rows from `y` on.
    pub(super) fn paint_cells(
        &mut self,
        image: &mut Image,
        y: u16,
        cells: &[Cell],
        looks: &[(Range<u16>, Look)],
        cols: Range<u16>,
    ) {
        let clipped = looks
            .iter()
            .map(|(run, look)| (run.start.max(cols.start)..run.end.min(cols.end), look));
        let mut backgrounds = Vec::with_capacity(cols.len() * usize::from(WIDTH));
        for (run, look) in clipped.clone() {
            backgrounds.extend(std::iter::repeat_n(look.bg.0, run.len() * usize::from(WIDTH)));
        }
        for y in y..y + HEIGHT {
            image.row_mut(y)[usize::from(cols.start * WIDTH)..][..backgrounds.len()]
                .copy_from_slice(&backgrounds);
        }
        for (cols, look) in clipped {
            for col in cols {
                let glyph = cells[usize::from(col)].glyph;
                if let Some(face) = look.face.filter(|_| glyph.width() > 0 && !glyph.is_blank()) {
                    let draw = || Sprite::new(self.fonts.art(&glyph, face), glyph.width());
                    let sprite = self.glyphs.entry((glyph, face)).or_insert_with(draw);
                    sprite.stamp(image, col * WIDTH, y, look.fg);
                }
                for &(stroke, color) in &look.strokes {
                    let draw = || Sprite::new(Art::Shape(stroke.outline().into()), 1);
                    self.strokes.entry(stroke).or_insert_with(draw).stamp(
                        image,
                        col * WIDTH,
                        y,
                        color,
                    );
                }
            }
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use frameaudit_analyzers::terminal::{Capabilities, Terminal};

    use super::*;

    pub fn screen(size: &str, output: &str) -> Screen {
        let mut terminal = Terminal::new(size.parse().unwrap(), Capabilities::default());
        terminal.feed(format!("\x1b[?25l{output}").as_bytes(), |_, _| {});
        terminal.emulator.commit();
        terminal.emulator.screen().clone()
    }

    fn paint(size: &str, output: &str) -> Image {
        Painter::default().paint(&screen(size, output)).unwrap()
    }

    fn ink(image: &Image, y: u16) -> Vec<bool> {
        let background = screen("1x1", "").palette.bg.0;
        image.row(y).iter().map(|pixel| *pixel != background).collect()
    }

    #[test]
    fn lines_and_blocks_leave_no_gap() {
        for (text, y) in [("─┬┴┼─", 8), ("━┳┻╋━", 7), ("═╤╧══", 7), ("█▀▛▜█", 0), ("▁▃▄▙▟", 17)]
        {
            assert!(!ink(&paint("5x1", text), y).contains(&false), "{text}");
        }
        let upright = paint("1x4", "╭\r\n│\r\n┼\r\n╰");
        assert!((14..3 * HEIGHT + 4).all(|y| ink(&upright, y)[4]));
    }

    #[test]
    fn every_attribute_and_cursor_looks_different() {
        let styles = [
            "0", "1", "2", "3", "1;3", "4", "4:2", "4:3", "4:4", "4:5", "4;58:5:1", "5", "7", "8",
            "9", "53", "31", "41",
        ];
        let cursors = [2, 4, 6].map(|shape| format!("\x1b[?25h\x1b[{shape} q"));
        let starts = styles.map(|style| format!("\x1b[{style}m")).into_iter().chain(cursors);
        let mut seen = Vec::new();
        for start in starts {
            let image = paint("2x1", &format!("{start}ab\r"));
            assert!(!seen.contains(&image), "{start:?}");
            seen.push(image);
        }
    }

    #[test]
    fn a_wide_character_fills_two_cells_whatever_the_fonts() {
        for text in ["国", "😀", "\u{3fffd}"] {
            let image = paint("3x1", text);
            let has_ink = |columns: std::ops::Range<usize>| {
                (0..HEIGHT).any(|y| ink(&image, y)[columns.clone()].contains(&true))
            };
            assert!(has_ink(0..9) && has_ink(11..18) && !has_ink(20..27), "{text}");
        }
    }

    #[test]
    fn only_a_monospaced_font_replaces_the_embedded_one() {
        let with = |font: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(file.path(), font).unwrap();
            Painter::new(&[file.path().into()]).unwrap().paint(&screen("2x1", "ab")).unwrap()
        };
        assert_eq!(with(dejavu::sans_mono::bold()), paint("2x1", "\x1b[1mab"));
        assert_eq!(with(dejavu::serif::bold()), paint("2x1", "ab"));
    }

    #[test]
    fn a_huge_screen_is_refused() {
        let error = Painter::default().paint(&screen("2000x300", "")).unwrap_err();
        assert!(error.to_string().contains("past the limit"), "{error}");
    }
}
