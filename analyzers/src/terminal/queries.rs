//! Responses to an app's queries, as far as the profile gives them.

use std::io::Write;

use super::lexer::Csi;
use super::{Behavior, CELL_PIXELS, Colors, Emulator, Notice};
use crate::screen::Scheme;

/// Answers that nobody takes, as in a replay, are dropped past this many bytes.
const MAX_WAITING: usize = 1 << 16;

/// A kind of query. It displays as the sequence that an app sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Query {
    #[strum(to_string = "CSI c")]
    PrimaryAttributes,
    #[strum(to_string = "CSI > c")]
    SecondaryAttributes,
    #[strum(to_string = "CSI = c")]
    TertiaryAttributes,
    #[strum(to_string = "CSI 5 n")]
    Status,
    #[strum(to_string = "CSI 6 n")]
    CursorPosition,
    #[strum(to_string = "CSI ? 6 n")]
    ExtendedCursorPosition,
    #[strum(to_string = "CSI ? 996 n")]
    ColorScheme,
    #[strum(to_string = "CSI > q")]
    Version,
    #[strum(to_string = "CSI ? N $ p")]
    Mode,
    #[strum(to_string = "CSI 14 t")]
    PixelSize,
    #[strum(to_string = "CSI 16 t")]
    CellSize,
    #[strum(to_string = "CSI 18 t")]
    TextSize,
    #[strum(to_string = "CSI ? u")]
    KittyFlags,
    #[strum(to_string = "CSI ? 4 m")]
    OtherKeysLevel,
    /// OSC 4, 10, 11 or 12.
    #[strum(to_string = "OSC N ; ?")]
    Color,
    /// XTGETTCAP.
    #[strum(to_string = "DCS + q")]
    Capability,
    /// DECRQSS.
    #[strum(to_string = "DCS $ q")]
    Setting,
}

impl Emulator {
    /// Queues `response` if the profile responds to `query`.
    pub(super) fn respond(&mut self, query: Query, response: std::fmt::Arguments) {
        if self.profile.queries.contains(&query) && self.answers.len() < MAX_WAITING {
            let _ = self.answers.write_fmt(response);
        }
        self.notices.push(Notice::Query(query));
    }

    pub(super) fn respond_with_attributes(&mut self) {
        let [attributes, color] = self.profile.primary_attributes;
        let color = if self.capabilities.colors == Colors::None { "" } else { color };
        self.respond(Query::PrimaryAttributes, format_args!("\x1b[?{attributes}{color}c"));
    }

    pub(super) fn query(&mut self, csi: &Csi) {
        let (cols, rows) = (u32::from(self.size.cols), u32::from(self.size.rows));
        let (width, height) = (u32::from(CELL_PIXELS.0), u32::from(CELL_PIXELS.1));
        let is_private = csi.private == b'?';
        let marker = if is_private { "?" } else { "" };
        let (query, response) = match (csi.private, csi.action, csi.param(0)) {
            (0, b'c', 0) => return self.respond_with_attributes(),
            (b'>', b'c', 0) => {
                (Query::SecondaryAttributes, format!("[>{}c", self.profile.secondary_attributes))
            }
            (b'=', b'c', 0) => (Query::TertiaryAttributes, "P!|00000000\x1b\\".to_owned()),
            (0, b'n', 5) => (Query::Status, "[0n".to_owned()),
            (0 | b'?', b'n', 6) => {
                let row = self.cursor.pos.row.saturating_sub(self.addressable_rows().start) + 1;
                let col = self.cursor.pos.col.saturating_sub(self.get_addressable_cols().start) + 1;
                let query =
                    if is_private { Query::ExtendedCursorPosition } else { Query::CursorPosition };
                (query, format!("[{marker}{row};{col}R"))
            }
            (b'?', b'n', 996) => {
                let scheme = if self.capabilities.palette == Scheme::Dark { 1 } else { 2 };
                (Query::ColorScheme, format!("[?997;{scheme}n"))
            }
            (b'>', b'q', 0) => (Query::Version, format!("P>|{}\x1b\\", self.profile.version)),
            (0 | b'?', b'p', number) => {
                let is_set = match (is_private, number) {
                    (true, 2027) if self.has(Behavior::GraphemeMode) => {
                        Some(self.has(Behavior::JoinsEmoji))
                    }
                    _ => self.find_mode(number, is_private).map(|mode| self.modes.has(mode)),
                };
                let state = is_set.map_or(0, |is_set| if is_set { 1 } else { 2 });
                (Query::Mode, format!("[{marker}{number};{state}$y"))
            }
            (0, b't', 14) => (Query::PixelSize, format!("[4;{};{}t", rows * height, cols * width)),
            (0, b't', 16) => (Query::CellSize, format!("[6;{height};{width}t")),
            (0, b't', kind @ (18 | 19)) => {
                (Query::TextSize, format!("[{};{rows};{cols}t", kind - 10))
            }
            (b'?', b'u', _) => (Query::KittyFlags, format!("[?{}u", self.modes.kitty_flags())),
            (b'?', b'm', 4) => (Query::OtherKeysLevel, format!("[>4;{}m", self.modes.other_keys)),
            _ => return,
        };
        self.respond(query, format_args!("\x1b{response}"));
    }

    /// XTGETTCAP: terminfo names in hex, of which only the colour depth is known.
    pub(super) fn answer_capabilities(&mut self, names: &str) {
        let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
        let count = match self.capabilities.colors {
            Colors::Truecolor | Colors::Indexed => "256",
            Colors::Basic => "16",
            Colors::None => "0",
        };
        let direct = (self.capabilities.colors == Colors::Truecolor).then_some(("RGB", "8"));
        for name in
            names.split(';').filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            let mut known = [("Co", count), ("colors", count)].into_iter().chain(direct);
            match known.find(|(known, _)| hex(known).eq_ignore_ascii_case(name)) {
                Some((_, value)) => self.respond(
                    Query::Capability,
                    format_args!("\x1bP1+r{name}={}\x1b\\", hex(value)),
                ),
                None => self.respond(Query::Capability, format_args!("\x1bP0+r{name}\x1b\\")),
            }
        }
    }
}
