//! The Rust API. The crate's front page introduces it.

mod app;
mod error;
mod launch;
mod screen;

pub use app::{App, Audit};
pub use error::{Error, ErrorKind, Result};
pub use launch::Launch;
pub use screen::Screen;
