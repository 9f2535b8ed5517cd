//! The terminal: one layer that owns the byte stream, in front of vt100, which holds the cells.
//!
//! Bytes go through the [`lexer`] to the [`Emulator`], which keeps the cursor, the pen and the
//! modes as xterm does and reduces everything to a few operations on the [`grid`]. Rows that
//! scroll away enter [`History`], and a [`Profile`] decides wherever real terminals differ.
//! `lines` and `seek` document what the checks of inline apps can read.

mod behavior;
mod cache;
mod charset;
mod clusters;
mod controls;
mod csi;
mod damage;
mod edit;
mod emulator;
mod grid;
mod history;
mod lexer;
mod lines;
mod modes;
mod operations;
mod print;
mod profile;
mod queries;
mod reading;
mod reflow;
mod resize;
mod row;
mod seek;
mod sgr;
mod store;
mod strings;
mod table;
mod tabs;
mod trace;

#[cfg(test)]
mod history_tests;
#[cfg(test)]
mod profile_tests;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use behavior::{Behavior, Behaviors};
pub use damage::Damage;
pub use emulator::Emulator;
pub use history::{History, HistoryMark};
pub use lexer::cut_character;
pub use lines::Line;
pub use modes::{Mode, Modes};
pub use operations::{Operation, OperationKind, StyleComponents};
pub use profile::{Profile, ProfileName};
pub use queries::Query;
pub use row::{RowId, RowInfo};
pub use seek::{Edit, EditKind, Seek};
pub use trace::Write;

use crate::screen::{Palette, Scheme};
use crate::{Pos, Size};

/// The start of the APC string that an app writes after a frame that it has recorded.
pub(crate) const MARKER_START: &[u8] = b"\x1b_frameaudit;";

/// The width and height of a cell in pixels, as reported to apps and drawn in pictures.
pub const CELL_PIXELS: (u16, u16) = (9, 18);

/// The rows of history that a terminal keeps unless told otherwise.
pub const DEFAULT_HISTORY_LIMIT: u32 = 10_000;
/// With the tallest screen, this many rows of history still fit in a [`Screen`](crate::screen::Screen).
pub const MAX_HISTORY_LIMIT: u32 = 60_000;

crate::keywords! { "colour depth",
    #[derive(Default)]
    pub enum Colors {
        #[default]
        Truecolor,
        #[strum(serialize = "256")]
        Indexed,
        #[strum(serialize = "16")]
        Basic,
        None,
    }
}

/// The settings of a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub palette: Scheme,
    pub colors: Colors,
    pub terminal: ProfileName,
    /// The rows of history to keep, up to [`MAX_HISTORY_LIMIT`].
    pub history_limit: u32,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            palette: Scheme::default(),
            colors: Colors::default(),
            terminal: ProfileName::default(),
            history_limit: DEFAULT_HISTORY_LIMIT,
        }
    }
}

/// Something in the stream that is more than a change of cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    UpdateBegan,
    UpdateEnded,
    HistoryErased,
    BackgroundAsked,
    Bell,
    /// The end of an intended frame, with what follows [`MARKER_START`], which should be `PID;SEQ`.
    FrameMarker(String),
    /// A sixel, kitty or iTerm2 picture.
    Image,
    /// A sequence that is not modelled and may change the cells.
    Unsupported(String),
    /// A malformed control sequence, such as one with a negative parameter. It has no effect.
    Invalid(String),
    /// A line feed or a wrap scrolled off the alternate screen's top row, which this frame had printed on.
    TopRowScrolledOff,
    /// The app sent a query, whether or not the profile responds to it.
    Query(Query),
    /// The main screen is about to change. Unlike the others, this comes before its sequence applies.
    Edit(Edit),
    /// Text was placed after a cluster whose width terminals disagree on.
    WidthHazard(Pos, String),
}

pub struct Terminal {
    lexer: lexer::Lexer,
    pub emulator: Emulator,
}

impl Terminal {
    pub fn new(size: Size, capabilities: Capabilities) -> Self {
        let palette = Arc::new(Palette::new(capabilities.palette));
        Self::with_profile(size, capabilities, capabilities.terminal.get_profile(), palette)
    }

    /// A terminal that starts with `palette`, and returns to it when the app resets its colours.
    pub(crate) fn with_profile(
        size: Size,
        capabilities: Capabilities,
        profile: Profile,
        palette: Arc<Palette>,
    ) -> Self {
        let lexer = lexer::Lexer::new(profile.behaviors.has(Behavior::ScreenTitles));
        Self { lexer, emulator: Emulator::new(size, capabilities, profile, palette) }
    }

    /// Takes any bytes. `on_notice` sees the terminal as it is just after the notice's sequence,
    /// or just before it for [`Notice::Edit`].
    pub fn feed(&mut self, bytes: &[u8], mut on_notice: impl FnMut(Notice, &mut Emulator)) {
        let emulator = &mut self.emulator;
        self.lexer.feed(bytes, &mut |token| {
            if emulator.is_printing {
                return emulator.send_to_printer(&token);
            }
            if let Some(edit) = emulator.track_seek(&token) {
                on_notice(Notice::Edit(edit), emulator);
            }
            emulator.apply(token);
            if !emulator.notices.is_empty() {
                for notice in std::mem::take(&mut emulator.notices) {
                    on_notice(notice, emulator);
                }
            }
        });
    }
}
