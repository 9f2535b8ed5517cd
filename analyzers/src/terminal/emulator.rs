//! The terminal's state, and what can be read from it.

use std::ops::Range;
use std::sync::Arc;

use super::charset::{Charset, Charsets};
use super::grid::{DeferredScreen, Grid};
use super::lexer::{self, Token};
use super::seek::SeekTracker;
use super::tabs::Tabs;
use super::trace::{Trace, Write};
use super::{
    Behavior, Behaviors, Capabilities, Damage, History, MAX_HISTORY_LIMIT, Mode, Modes, Notice,
    Profile, RowId,
};
use crate::screen::{self, CellSet, CursorShape, Palette, Screen, Style};
use crate::{Pos, Size, text};

/// All that `ESC 7` saves.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    pub pos: Pos,
    /// The last column has been written, so the next character wraps first.
    pub past_edge: bool,
    pub pen: Style,
    pub charsets: Charsets,
    /// In a copy that the app saved, the row that it was on.
    pub saved_row: Option<RowId>,
}

pub struct Emulator {
    pub(super) size: Size,
    pub(super) capabilities: Capabilities,
    pub(super) profile: Profile,
    /// Those of `profile`, as mode 2027 has changed them.
    pub(super) behaviors: Behaviors,
    pub(super) grid: Grid,
    pub(super) history: History,
    /// Rows that a reflow joined to the one above, each with that row, from the oldest.
    pub(super) merged_ids: Vec<(RowId, RowId)>,
    pub(super) seeks: SeekTracker,
    pub(super) cursor: Cursor,
    /// For the main and the alternate screen, each with its origin mode.
    pub(super) saved: [(Cursor, bool); 2],
    /// The pen's number in the grid, until the pen changes.
    pub(super) pen_number: Option<u32>,
    pub(super) margins: Range<u16>,
    pub(super) side_margins: Range<u16>,
    pub(super) tabs: Tabs,
    pub(super) modes: Modes,
    /// What XTSAVE stored.
    pub(super) saved_modes: Modes,
    pub(super) palette: Arc<Palette>,
    /// What a reset of a colour restores.
    pub(super) initial_palette: Arc<Palette>,
    /// What REP repeats: the character just before it, if nothing came between.
    pub(super) last_printed: Option<char>,
    /// A cluster of disputed width that the cursor's column still depends on.
    pub(super) disputed: Option<(Pos, String)>,
    pub(super) has_synchronized: bool,
    /// The printer controller is on, so output does not reach the screen.
    pub(super) is_printing: bool,
    pub(super) title: String,
    pub(super) title_stack: Vec<String>,
    pub(super) clipboard: Option<String>,
    pub(super) notices: Vec<Notice>,
    pub(super) answers: Vec<u8>,
    /// The alternate screen just before the app began to leave it, and the main screen just after.
    pub(super) left: Option<(DeferredScreen, DeferredScreen)>,
    /// The last frame with something on it, while later ones have only erased the screen.
    pub(super) before_clearing: Option<Screen>,
    /// What the last frame did.
    spent: Damage,
}

impl Emulator {
    pub(super) fn new(
        size: Size,
        capabilities: Capabilities,
        profile: Profile,
        palette: Arc<Palette>,
    ) -> Self {
        let mut emulator = Self {
            size,
            capabilities,
            grid: Grid::new(size, palette.clone()),
            profile,
            behaviors: profile.behaviors,
            history: History::new(
                capabilities.history_limit.min(MAX_HISTORY_LIMIT) as usize,
                size.cols,
            ),
            merged_ids: Vec::new(),
            seeks: SeekTracker::default(),
            cursor: Cursor::default(),
            saved: Default::default(),
            pen_number: None,
            margins: 0..size.rows,
            side_margins: 0..size.cols,
            tabs: Tabs::new(),
            modes: Modes::default(),
            saved_modes: Modes::default(),
            initial_palette: palette.clone(),
            palette,
            last_printed: None,
            disputed: None,
            has_synchronized: false,
            is_printing: false,
            title: String::new(),
            title_stack: Vec::new(),
            clipboard: None,
            notices: Vec::new(),
            answers: Vec::new(),
            left: None,
            before_clearing: None,
            spent: Damage::new(size),
        };
        emulator.grid.screen.cursor = emulator.visible_cursor();
        emulator
    }

    #[inline]
    pub(super) fn apply(&mut self, token: Token) {
        if let Some(trace) = &mut self.grid.trace {
            trace.see(&token);
        }
        match token {
            Token::Ascii(text) => return self.print_ascii(text),
            Token::Text(text) => return self.print(text),
            Token::Control(byte) => self.control(byte),
            Token::Escape { intermediate, action, raw } => self.escape(intermediate, action, raw),
            Token::Csi(csi, raw) => self.csi(csi, raw),
            Token::String { kind, payload, ended_by_bell } => {
                self.string(kind, payload, ended_by_bell)
            }
            Token::Overlong => self.unsupported(b"an escape sequence of over 1024 bytes"),
        }
        self.last_printed = None;
    }

    pub(super) fn unsupported(&mut self, raw: &[u8]) {
        let is_invalid = !self.profile.is_format_1 && lexer::is_malformed(raw);
        let create_notice = if is_invalid { Notice::Invalid } else { Notice::Unsupported };
        self.notices.push(create_notice(text::excerpt(&String::from_utf8_lossy(raw), 40)));
    }

    /// Discards `token`, unless it turns the printer controller off.
    #[cold]
    pub(super) fn send_to_printer(&mut self, token: &Token) {
        self.is_printing = !matches!(token, Token::Csi(_, b"\x1b[4i"));
    }

    #[inline]
    pub(super) fn has(&self, behavior: Behavior) -> bool {
        self.behaviors.has(behavior)
    }

    pub fn get_profile(&self) -> &Profile {
        &self.profile
    }

    /// The window title that OSC 0 or 2 set. It is empty until then.
    pub fn get_title(&self) -> &str {
        &self.title
    }

    /// The text that OSC 52 last copied.
    pub fn get_clipboard(&self) -> Option<&str> {
        self.clipboard.as_deref()
    }

    /// Whether the last column has been written, so that the next character wraps first.
    pub fn has_pending_wrap(&self) -> bool {
        self.cursor.past_edge
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    pub fn modes(&self) -> &Modes {
        &self.modes
    }

    pub fn pen(&self) -> &Style {
        &self.cursor.pen
    }

    /// The styles of all text on the screen, among others that the app has used.
    pub fn styles(&self) -> &[Style] {
        self.grid.styles()
    }

    pub fn position(&self) -> Pos {
        self.cursor.pos
    }

    pub(crate) fn get_top_margin(&self) -> u16 {
        self.margins.start
    }

    pub(crate) fn has_margins(&self) -> bool {
        self.margins != (0..self.size.rows) || self.has_side_margins()
    }

    /// Whether the app has drawn on the alternate screen and left it.
    pub fn has_left_full_screen(&self) -> bool {
        self.left.as_ref().is_some_and(|(alternate, _)| alternate.count_text_cells() > 0)
    }

    /// Whether the app has ever begun a synchronized update.
    pub(crate) fn has_synchronized(&self) -> bool {
        self.has_synchronized
    }

    pub(crate) fn draws_lines(&self) -> bool {
        self.cursor.charsets.active() == Charset::LineDrawing
    }

    /// The replies to the queries seen since the last call, in order.
    pub fn take_answers(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.answers)
    }

    /// The screen as of the last [`commit`](Self::commit).
    pub fn screen(&self) -> &Screen {
        &self.grid.screen
    }

    /// What has been done to the cells since the last commit.
    pub fn pending(&self) -> &Damage {
        &self.grid.damage
    }

    /// What the last commit took in, and the cells that it changed.
    pub fn committed(&self) -> (&Damage, &CellSet) {
        (&self.spent, &self.grid.changed)
    }

    /// Counts the palette's net change since the last commit as damage, if it is visible.
    pub(crate) fn mark_palette_damage(&mut self) {
        let screen = &self.grid.screen;
        if !Arc::ptr_eq(&self.palette, &screen.palette) && self.palette.recolors(screen) {
            self.grid.damage.replaced = true;
        }
    }

    /// Reads the touched cells into [`screen`](Self::screen).
    pub fn commit(&mut self) {
        let damage = &self.grid.damage;
        let only_erases = damage.written == 0 && damage.erased && !damage.replaced;
        let before =
            (only_erases && self.before_clearing.is_none()).then(|| self.grid.screen.clone());
        if damage.written > 0 {
            self.before_clearing = None;
        }
        self.grid.commit(&mut self.spent);
        self.seeks.top_redraw_row = None;
        self.grid.screen.cursor = self.visible_cursor();
        self.grid.screen.palette = self.palette.clone();
        if before.is_some() && self.grid.screen.count_text_cells() == 0 {
            self.before_clearing = before;
        }
    }

    /// The screen in mid-frame. It leaves the next commit as it is.
    ///
    /// The alternate screen is read up to its last text, since apps erase it before they leave.
    pub fn peek(&self) -> Screen {
        let mut screen = self.grid.peek(self.peeks_whole());
        (screen.cursor, screen.palette) = (self.visible_cursor(), self.palette.clone());
        screen
    }

    /// Whether [`peek`](Self::peek) includes the erasing after the last text.
    pub(super) fn peeks_whole(&self) -> bool {
        let is_new = self.grid.damage.replaced && self.grid.damage.written == 0;
        is_new || !self.modes.has(Mode::AlternateScreen)
    }

    /// The cells in mid-frame, with any erasing after the last text applied.
    pub(crate) fn peek_whole(&self) -> Screen {
        self.grid.peek(true)
    }

    /// What an app that has ended is remembered by: its full screen, unless it left new text after it.
    pub fn last_screen(&self) -> &Screen {
        let now = self.screen();
        let Some((alternate, main)) =
            self.left.as_ref().filter(|_| !self.modes.has(Mode::AlternateScreen))
        else {
            return now;
        };
        let has_new_text = now.diff(main).iter().any(|pos| !now.cell(pos).glyph.is_blank());
        if has_new_text { now } else { alternate }
    }

    pub(crate) fn visible_cursor(&self) -> Option<screen::Cursor> {
        let shape = match self.modes.cursor_style {
            3 | 4 => CursorShape::Underline,
            5 | 6 => CursorShape::Bar,
            _ => CursorShape::Block,
        };
        self.modes
            .has(Mode::CursorVisible)
            .then_some(screen::Cursor { pos: self.cursor.pos, shape })
    }

    /// Starts to remember the bytes behind each cell, for [`last_write`](Self::last_write).
    pub fn start_tracing(&mut self) {
        self.grid.trace = Some(Trace::default());
    }

    /// Names the frame and the step that writes belong to from now on.
    pub(crate) fn label_writes(&mut self, frame: u64, step: u32) {
        if let Some(trace) = &mut self.grid.trace {
            (trace.latest.frame, trace.latest.step) = (frame, step);
        }
    }

    /// Writes from now on have a greater serial number than this.
    pub(crate) fn write_serial(&self) -> u64 {
        self.grid.trace.as_ref().map_or(0, |trace| trace.latest.serial)
    }

    pub fn last_write(&self, pos: Pos) -> &Write {
        self.grid.last_write(pos)
    }
}
