//! Keys and mouse actions, and the bytes that a terminal sends for them.

mod key;
pub mod keyboard;
mod kitty;
pub mod mouse;

pub use key::{Code, Key, Modifiers, Named};
