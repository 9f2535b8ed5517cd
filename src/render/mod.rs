//! Screens and runs as pictures.
//!
//! [`Fonts`] turn each character into an outline or a bitmap. A [`Painter`] draws those into an
//! [`Image`], and [`svg`] writes them as paths. [`playback`] picks the screens out of a recording.

#[cfg(feature = "pictures")]
mod animation;
#[cfg(feature = "pictures")]
mod blame;
#[cfg(feature = "pictures")]
mod box_drawing;
#[cfg(feature = "pictures")]
mod canvas;
#[cfg(feature = "pictures")]
pub(crate) mod caption;
#[cfg(feature = "pictures")]
pub(crate) mod difference;
#[cfg(feature = "pictures")]
mod font_art;
#[cfg(feature = "pictures")]
mod fonts;
#[cfg(feature = "pictures")]
pub(crate) mod frame_details;
#[cfg(feature = "pictures")]
pub(crate) mod look;
#[cfg(feature = "pictures")]
mod outline;
#[cfg(feature = "pictures")]
mod painter;
#[cfg(feature = "pictures")]
pub mod playback;
#[cfg(feature = "pictures")]
mod quantize;
#[cfg(feature = "pictures")]
pub(crate) mod reel;
#[cfg(feature = "pictures")]
pub(crate) mod row_store;
pub mod screenshot;
#[cfg(feature = "pictures")]
pub(crate) mod shapes;
#[cfg(feature = "pictures")]
mod sprite;
#[cfg(feature = "pictures")]
mod svg;

#[cfg(feature = "pictures")]
pub use frameaudit_analyzers::pixels::Image;
#[cfg(feature = "pictures")]
pub(crate) use frameaudit_analyzers::pixels::png_bytes;
#[cfg(feature = "pictures")]
use frameaudit_analyzers::terminal::CELL_PIXELS;

#[cfg(feature = "pictures")]
pub use animation::gif;
#[cfg(feature = "pictures")]
pub use blame::{Blame, blame};
#[cfg(feature = "pictures")]
pub use fonts::Fonts;
#[cfg(feature = "pictures")]
pub use painter::Painter;
#[cfg(feature = "pictures")]
pub use svg::svg;

#[cfg(feature = "pictures")]
const WIDTH: u16 = CELL_PIXELS.0;
#[cfg(feature = "pictures")]
const HEIGHT: u16 = CELL_PIXELS.1;
