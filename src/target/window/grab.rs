//! Reads the app's pixels from the display.

use anyhow::Result;
use frameaudit_analyzers::Size;
use frameaudit_analyzers::pixels::Image;
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat, MapState, Window, WindowClass};

use super::desktop::Desktop;

/// Pixels as the server has them: blue, green, red and a zero.
#[derive(PartialEq, Eq)]
pub struct Pixels {
    size: Size,
    data: Vec<u8>,
}

impl Pixels {
    pub fn image(&self) -> Image {
        let mut rgb = vec![[0; 3]; self.size.area()];
        for (pixel, &[blue, green, red, _]) in rgb.iter_mut().zip(self.data.as_chunks().0) {
            *pixel = [red, green, blue];
        }
        Image { size: self.size, rgb: rgb.into_flattened() }
    }
}

impl Desktop {
    /// The size from the display's corner to the window's far one, if the window can be seen.
    pub fn far_corner(&self, window: Window) -> Result<Option<Size>> {
        let asked = (self.x.get_window_attributes(window)?, self.x.get_geometry(window)?);
        let (Ok(state), Ok(area)) = (asked.0.reply(), asked.1.reply()) else { return Ok(None) };
        let borders = area.border_width.saturating_mul(2);
        let end = |start, length: u16| length.saturating_add(borders).saturating_add_signed(start);
        let corner = Size::new(end(area.x, area.width), end(area.y, area.height));
        let is_seen = state.map_state == MapState::VIEWABLE
            && state.class == WindowClass::INPUT_OUTPUT
            && corner.area() > 0
            && i32::from(area.x) < i32::from(self.size.cols)
            && i32::from(area.y) < i32::from(self.size.rows);
        Ok(is_seen.then_some(corner))
    }

    /// The size that takes in all that the app shows, menus and dialogs too.
    pub fn extent(&mut self) -> Result<Size> {
        let mut extent = Size::new(1, 1);
        let windows = self.x.query_tree(self.root)?.reply()?.children;
        for window in windows {
            let Some(corner) = self.far_corner(window)? else { continue };
            if self.is_dialog(window) && self.on_screen(corner) != corner {
                self.clipped_dialog = Some(corner);
            }
            extent = Size::new(extent.cols.max(corner.cols), extent.rows.max(corner.rows));
        }
        Ok(self.on_screen(extent))
    }

    /// None if the app has no window, or closed one meanwhile.
    pub fn capture(&mut self) -> Result<Option<Pixels>> {
        const COLORS: u32 = 0xff_ffff;
        let (closings, size) = (self.closings, self.extent()?);
        self.is_dirty = false;
        let (root, Size { cols, rows }) = (self.root, size);
        let image =
            self.for_pixels.get_image(ImageFormat::Z_PIXMAP, root, 0, 0, cols, rows, COLORS)?;
        let data = image.reply()?.data;
        self.sync()?;
        let is_whole = self.has_window() && closings == self.closings;
        self.is_dirty |= !is_whole;
        Ok(is_whole.then_some(Pixels { size, data }))
    }
}
