//! The picture of a difference: the two pictures, then the second faded, with the difference marked.

use super::noise::dilate;
use super::{Image, PixelDifference};
use crate::screen::Rgb;
use crate::{Pos, Region, Size};

const BACKGROUND: Rgb = Rgb::from_u32(0x2b2f3a);
const MARK: Rgb = Rgb::from_u32(0xff3d8b);
const OUTLINE: Rgb = Rgb::from_u32(0xffe066);
/// In 255ths: how far the pixels that agree fade.
const FADE: u8 = 190;
const GAP: u16 = 8;
/// Three wider pictures in a row could not be read, so the marked one stands alone.
const MAX_PANEL_WIDTH: u16 = 2560;

impl PixelDifference {
    pub(super) fn draw_picture(&self) -> Image {
        let marked = self.draw_marks();
        let Size { cols, rows } = marked.size;
        if cols > MAX_PANEL_WIDTH {
            return marked;
        }
        let mut picture = Image::filled(Size::new(3 * cols + 2 * GAP, rows), BACKGROUND);
        for (index, panel) in (0..).zip([&*self.images[0], &self.images[1], &marked]) {
            picture.paste(panel, index * (cols + GAP), 0);
        }
        picture
    }

    fn draw_marks(&self) -> Image {
        let (size, second) = (self.pixels.size(), &self.images[1]);
        // Nobody would find a single pixel without a line around it.
        let near = dilate(&self.pixels);
        let mut image = Image::filled(size, BACKGROUND);
        for pos in Region::whole(second.size).cells() {
            let pixel = Rgb(second.row(pos.row)[usize::from(pos.col)]);
            image.row_mut(pos.row)[usize::from(pos.col)] = pixel.mix(BACKGROUND, FADE).0;
        }
        let is_edge = |&Pos { col, row }: &Pos| {
            let beside = [(col.wrapping_sub(1), row), (col + 1, row)];
            let around = beside.into_iter().chain([(col, row.wrapping_sub(1)), (col, row + 1)]);
            around.into_iter().any(|(col, row)| !near.contains(Pos { col, row }))
        };
        let outline = near.iter().filter(is_edge).map(|pos| (pos, OUTLINE));
        for (pos, color) in outline.chain(self.pixels.iter().map(|pos| (pos, MARK))) {
            image.row_mut(pos.row)[usize::from(pos.col)] = color.0;
        }
        image
    }
}
