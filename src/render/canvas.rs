//! Draws successive views into one image, in time proportional to the cells that changed.

use std::ops::Range;

use anyhow::Result;
use frameaudit_analyzers::pixels::Image;
use frameaudit_analyzers::screen::{Cell, Glyph, Rgb, Screen};
use frameaudit_analyzers::{Pos, Region, Size};

use super::look::{self, Look};
use super::painter::Painter;
use super::playback::View;
use super::quantize::Color;
use super::{HEIGHT, WIDTH};

/// A glyph's pixels lie within this many columns of its first one: it may be wide, and overhang.
const GLYPH_REACH: u16 = 2;
/// Pixels that are compared at once. Most such blocks of a changed row are equal.
const BLOCK_LENGTH: usize = 16;

/// An image, and the pixels that the last view changed.
pub struct TrackedImage {
    image: Image,
    /// Each span's row and columns.
    changed_spans: Vec<(u16, Range<u16>)>,
    /// Every pixel of the first view counts as changed.
    is_first_view: bool,
}

impl TrackedImage {
    pub fn get_changed_region(&self) -> Option<Region> {
        self.changed_spans.iter().map(|(y, xs)| Region::span(*y, xs.clone())).reduce(Region::join)
    }

    pub fn get_changed_spans(&self) -> impl Iterator<Item = (Pos, &[Color])> {
        self.changed_spans.iter().map(|(y, xs)| {
            (Pos::new(xs.start, *y), &self.image.row(*y)[xs.start.into()..xs.end.into()])
        })
    }

    fn write_pixels(&mut self, start: Pos, pixels: &[Color]) {
        let current = &mut self.image.row_mut(start.row)[start.col.into()..][..pixels.len()];
        if self.is_first_view {
            self.changed_spans.push((start.row, start.col..start.col + pixels.len() as u16));
        } else if current != pixels {
            let blocks = current.chunks(BLOCK_LENGTH).zip(pixels.chunks(BLOCK_LENGTH)).enumerate();
            for (block_index, (old, new)) in blocks.filter(|(_, (old, new))| old != new) {
                for offset in (0..new.len()).filter(|&offset| old[offset] != new[offset]) {
                    let x = start.col + (block_index * BLOCK_LENGTH + offset) as u16;
                    match self.changed_spans.last_mut() {
                        Some((y, xs)) if (*y, xs.end) == (start.row, x) => xs.end += 1,
                        _ => self.changed_spans.push((start.row, x..x + 1)),
                    }
                }
            }
        }
        current.copy_from_slice(pixels);
    }
}

pub struct Canvas {
    pixels: TrackedImage,
    /// The part of each view to draw.
    region: Region,
    previous_screen: Option<Screen>,
    /// One row of cells is painted here, and then compared with `pixels`.
    row_buffer: Image,
}

impl Canvas {
    pub fn new(size: Size, region: Region) -> Self {
        let create_image = |size: Size| Image { size, rgb: vec![0; size.area() * 3] };
        let image = create_image(size);
        Self {
            pixels: TrackedImage { image, changed_spans: Vec::new(), is_first_view: true },
            region,
            previous_screen: None,
            row_buffer: create_image(Size::new(size.cols, HEIGHT)),
        }
    }

    pub fn draw(&mut self, view: View, painter: &mut Painter) -> Result<&TrackedImage> {
        self.pixels.changed_spans.clear();
        match view {
            View::Window(file) => self.draw_capture(&Image::read_png(&file)?),
            View::Screen(screen) => self.draw_screen(screen, painter),
        }
        self.pixels.is_first_view = false;
        Ok(&self.pixels)
    }

    fn draw_capture(&mut self, capture: &Image) {
        let mut image = Image::filled(self.pixels.image.size, Rgb::default());
        if let Some(region) = self.region.clip(capture.size) {
            image.paste(&capture.crop(region), 0, 0);
        }
        (0..image.size.rows).for_each(|y| self.pixels.write_pixels(Pos::new(0, y), image.row(y)));
    }

    fn draw_screen(&mut self, whole: Screen, painter: &mut Painter) {
        let screen = match self.region.clip(whole.size()) {
            Some(region) if region.size() == whole.size() => whole,
            Some(region) => whole.crop(region),
            None => Screen::blank(Size::new(1, 1), whole.palette.clone()),
        };
        let (size, image_size) = (screen.size(), self.pixels.image.size);
        let previous = (self.previous_screen.take())
            .filter(|previous| previous.size() == size && previous.palette == screen.palette);
        for row in 0..size.rows {
            let get_cursor = |screen: &Screen| screen.cursor.filter(|cursor| cursor.pos.row == row);
            if previous.as_ref().is_some_and(|previous| {
                previous.same_row(&screen, row) && get_cursor(previous) == get_cursor(&screen)
            }) {
                continue;
            }
            let looks = look::stretches(&screen, row);
            let changed_cols = match &previous {
                Some(previous) => find_changed_cols(
                    expand_looks(previous.row(row), &look::stretches(previous, row)),
                    expand_looks(screen.row(row), &looks),
                ),
                None => Some(0..image_size.cols / WIDTH),
            };
            if let Some(cols) = changed_cols {
                self.draw_cells(&screen, row, &looks, cols, painter);
            }
        }
        if previous.is_none() {
            let margin = vec![screen.palette.bg.0; image_size.cols.into()];
            for y in size.rows * HEIGHT..image_size.rows {
                self.pixels.write_pixels(Pos::new(0, y), &margin);
            }
        }
        self.previous_screen = Some(screen);
    }

    /// Updates the pixels that `changed_cols` of `row` can affect.
    fn draw_cells(
        &mut self,
        screen: &Screen,
        row: u16,
        looks: &[(Range<u16>, Look)],
        changed_cols: Range<u16>,
        painter: &mut Painter,
    ) {
        let widen = |cols: &Range<u16>, col_count: u16| {
            cols.start.saturating_sub(GLYPH_REACH)..col_count.min(cols.end + GLYPH_REACH)
        };
        let affected_cols = widen(&changed_cols, self.row_buffer.size.cols / WIDTH);
        let painted_cols = widen(&affected_cols, screen.size().cols);
        let xs = usize::from(affected_cols.start * WIDTH)..usize::from(affected_cols.end * WIDTH);
        // After a resize the image can be wider than the screen.
        let margin = xs.end.min(usize::from(screen.size().cols * WIDTH))..xs.end;
        for y in 0..HEIGHT {
            self.row_buffer.row_mut(y)[margin.clone()].fill(screen.palette.bg.0);
        }
        painter.paint_cells(&mut self.row_buffer, 0, screen.row(row), looks, painted_cols);
        for y in 0..HEIGHT {
            let start = Pos::new(xs.start as u16, row * HEIGHT + y);
            self.pixels.write_pixels(start, &self.row_buffer.row(y)[xs.clone()]);
        }
    }
}

/// The glyph and the look of each cell.
fn expand_looks<'a>(
    cells: &'a [Cell],
    looks: &'a [(Range<u16>, Look)],
) -> impl Iterator<Item = (&'a Glyph, &'a Look)> {
    let looks = looks.iter().flat_map(|(cols, look)| std::iter::repeat_n(look, cols.len()));
    cells.iter().map(|cell| &cell.glyph).zip(looks)
}

/// The columns from the first to the last in which `old` and `new` differ.
fn find_changed_cols<T: PartialEq>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Option<Range<u16>> {
    let mut cols = (0..).zip(old.zip(new)).filter(|(_, (old, new))| old != new).map(|(col, _)| col);
    let first = cols.next()?;
    Some(first..cols.last().unwrap_or(first) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::painter::{pixels, tests::screen};

    #[test]
    fn changed_spans_reproduce_a_full_repaint() {
        let size = Size::new(24, 2);
        let (mut random, mut painter) = (fastrand::Rng::with_seed(1), Painter::default());
        let mut canvas = Canvas::new(pixels(size).unwrap(), Region::whole(size));
        let mut actual = Image::filled(pixels(size).unwrap(), Rgb([1, 2, 3]));
        let mut output = String::from("\x1b[?25h");
        for _ in 0..200 {
            let (row, col) = (random.u16(1..=size.rows), random.u16(1..=size.cols));
            let style = random.choice(["0", "1;3", "4", "5", "31", "44"]).unwrap();
            let text =
                random.choice(["", "W", "fj", "国", "語", "   ", "\x1b[K", "\x1b[6 q", "\x1b[2 q"]);
            output += &format!("\x1b[{row};{col}H\x1b[{style}m{}", text.unwrap());
            let screen = screen("24x2", &output);
            let expected = painter.paint(&screen).unwrap();
            let pixels = canvas.draw(View::Screen(screen), &mut painter).unwrap();
            for (start, colors) in pixels.get_changed_spans() {
                actual.row_mut(start.row)[start.col.into()..][..colors.len()]
                    .copy_from_slice(colors);
            }
            assert!(actual == expected, "{output:?}");
        }
    }
}
