//! Whether the app has acquired the terminal, and whether it has released it.

use std::sync::LazyLock;
use std::time::Instant;

use frameaudit_analyzers::terminal::Mode;
use regex::Regex;

use crate::target::recorder::EventRecorder;

#[derive(Default)]
pub struct TerminalOwnership {
    /// Since when the terminal is in raw mode.
    pub raw: Option<Mark>,
    pub screen: ScreenState,
    /// How often `screen` has become `Released`.
    pub release_count: u64,
    written: u64,
}

#[derive(Clone, Copy, Default)]
pub enum ScreenState {
    #[default]
    NeverAcquired,
    /// In raw mode with the cursor hidden. Raw mode alone does not count, since a line editor leaves
    /// it to run each command.
    Inline,
    FullScreen,
    /// An exit is expected, unless the app `is_in_use`.
    Released {
        mark: Mark,
        was_full_screen: bool,
        is_in_use: bool,
    },
    /// The app has continued after a release.
    LineMode,
}

#[derive(Clone, Copy)]
pub struct Mark {
    pub time: Instant,
    written: u64,
}

impl TerminalOwnership {
    pub fn update(&mut self, recorder: &mut EventRecorder) {
        let (time, written) = (Instant::now(), recorder.cells_written());
        let is_raw = recorder.now().tty.is_some_and(|tty| !tty.canonical);
        self.raw = is_raw.then(|| self.raw.unwrap_or(Mark { time, written: self.written }));
        let terminal = recorder.terminal();
        let release = |was_full_screen| ScreenState::Released {
            mark: Mark { time, written },
            was_full_screen,
            is_in_use: false,
        };
        let was_released = self.get_release().is_some();
        self.screen = match self.screen {
            _ if terminal.modes().has(Mode::AlternateScreen) => ScreenState::FullScreen,
            ScreenState::FullScreen => release(true),
            ScreenState::Inline if !is_raw => release(false),
            state @ ScreenState::Released { was_full_screen: true, .. } => state,
            _ if is_raw && !terminal.modes().has(Mode::CursorVisible) => ScreenState::Inline,
            ScreenState::NeverAcquired if terminal.has_left_full_screen() => release(false),
            state => state,
        };
        self.release_count += u64::from(!was_released && self.get_release().is_some());
        self.written = written;
    }

    pub fn get_release(&self) -> Option<Mark> {
        if let ScreenState::Released { mark, .. } = self.screen { Some(mark) } else { None }
    }

    pub fn expects_exit(&self) -> bool {
        matches!(self.screen, ScreenState::Released { is_in_use: false, .. })
    }

    pub fn has_drawn_since(&self, mark: Mark) -> bool {
        self.written > mark.written
    }
}

/// Whether the cursor stands after words, as it does at a prompt and not at a spinner, or under a
/// line that asks for something, as "Bye!" does not.
pub fn shows_prompt(recorder: &mut EventRecorder) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)[:?>]$|\b(press|enter|type|hit|y/n)\b").expect("the pattern is fixed")
    });
    let cursor = recorder.terminal().position();
    let screen = recorder.timeline.screen();
    let is_prompt_character = |c: char| c.is_alphanumeric() || ">$#:?%❯".contains(c);
    screen
        .row(cursor.row)
        .iter()
        .take(cursor.col.into())
        .any(|cell| is_prompt_character(cell.glyph.base()))
        || cursor.row.checked_sub(1).is_some_and(|above| REQUEST.is_match(&screen.row_text(above)))
}
