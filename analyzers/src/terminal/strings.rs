//! OSC, DCS and APC strings: links, the palette, the title, the clipboard, and images.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{Colors, Emulator, Notice, Query};
use crate::screen::{Palette, Rgb};

/// The depth of xterm's title stack.
const MAX_SAVED_TITLES: usize = 10;

/// A colour that OSC can set and ask for.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Indexed(u8),
    Foreground,
    Background,
    Cursor,
}

impl Slot {
    fn get_color(self, palette: &Palette) -> Rgb {
        match self {
            Self::Indexed(index) => palette.indexed[usize::from(index)],
            Self::Foreground => palette.fg,
            Self::Background => palette.bg,
            Self::Cursor => palette.cursor.unwrap_or(palette.fg),
        }
    }

    fn set_color(self, palette: &mut Palette, color: Rgb) {
        match self {
            Self::Indexed(index) => palette.indexed[usize::from(index)] = color,
            Self::Foreground => palette.fg = color,
            Self::Background => palette.bg = color,
            Self::Cursor => palette.cursor = Some(color),
        }
    }
}

impl Emulator {
    pub(super) fn string(&mut self, kind: u8, payload: &[u8], ended_by_bell: bool) {
        let payload = String::from_utf8_lossy(payload);
        let after_params = payload.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        match kind {
            b']' => self.osc(&payload, if ended_by_bell { "\x07" } else { "\x1b\\" }),
            b'P' if after_params.starts_with('q') => self.notices.push(Notice::Image),
            b'P' if payload.starts_with("+q") => self.answer_capabilities(&payload[2..]),
            b'P' if payload.starts_with("$q") => {
                self.respond(Query::Setting, format_args!("\x1bP0$r\x1b\\"))
            }
            b'_' if payload.starts_with('G') => {
                // Only the first chunk of a kitty image names its action.
                let mut keys = payload[1..].split(';').next().unwrap_or("").split(',');
                if keys.any(|key| matches!(key, "a=T" | "a=p")) {
                    self.notices.push(Notice::Image);
                }
            }
            b'_' if let Some(frame) = payload.strip_prefix("frameaudit;") => {
                self.notices.push(Notice::FrameMarker(frame.to_owned()))
            }
            _ => {}
        }
    }

    fn osc(&mut self, payload: &str, end: &str) {
        let (command, rest) = payload.split_once(';').unwrap_or((payload, ""));
        let mut arguments = rest.split(';');
        match command {
            "0" | "2" => rest.clone_into(&mut self.title),
            "52" => self.set_clipboard(rest.split_once(';').map_or("", |(_, data)| data)),
            "4" => {
                while let Some((index, spec)) = arguments.next().zip(arguments.next()) {
                    let Ok(index) = index.parse() else { return };
                    self.color(Slot::Indexed(index), spec, &format!("4;{index}"), end);
                }
            }
            "10" | "11" | "12" => {
                let slots =
                    [(Slot::Foreground, "10"), (Slot::Background, "11"), (Slot::Cursor, "12")];
                for ((slot, name), spec) in
                    slots.into_iter().skip_while(|(_, name)| *name != command).zip(arguments)
                {
                    self.color(slot, spec, name, end);
                }
            }
            "104" if rest.is_empty() => self.reset_indexed_colors(),
            "104" => self
                .reset_colors(arguments.filter_map(|index| index.parse().ok()).map(Slot::Indexed)),
            "110" => self.reset_colors([Slot::Foreground]),
            "111" => self.reset_colors([Slot::Background]),
            "112" => Arc::make_mut(&mut self.palette).cursor = None,
            "8" => {
                let target = rest.split_once(';').map_or("", |(_, target)| target);
                let encode = |c: char| match c.is_control() || c.is_whitespace() {
                    true => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
                    false => c.to_string(),
                };
                self.cursor.pen.link =
                    (!target.is_empty()).then(|| Arc::new(target.chars().map(encode).collect()));
                self.pen_number = None;
            }
            "1337" if rest.starts_with("File=") || rest.starts_with("MultipartFile=") => {
                self.notices.push(Notice::Image)
            }
            // kitty's scaled text puts characters on the screen.
            "66" => self.unsupported(b"\x1b]66"),
            _ => {}
        }
    }

    /// As in xterm, `data` that is not Base64 clears the clipboard, and a read gets no response.
    fn set_clipboard(&mut self, data: &str) {
        if data != "?" {
            // `base64` breaks its output into lines.
            let digits = data.replace(|c: char| c == '=' || c.is_ascii_whitespace(), "");
            let bytes = STANDARD_NO_PAD.decode(digits).unwrap_or_default();
            self.clipboard = Some(String::from_utf8_lossy(&bytes).into_owned());
        }
    }

    pub(super) fn push_title(&mut self) {
        if self.title_stack.len() == MAX_SAVED_TITLES {
            self.title_stack.remove(0);
        }
        self.title_stack.push(self.title.clone());
    }

    pub(super) fn pop_title(&mut self) {
        if let Some(title) = self.title_stack.pop() {
            self.title = title;
        }
    }

    fn color(&mut self, slot: Slot, spec: &str, name: &str, end: &str) {
        if let Some(rgb) = parse_color(spec, self.profile.is_format_1) {
            return slot.set_color(Arc::make_mut(&mut self.palette), rgb);
        }
        match (spec, slot) {
            ("?", _) => {}
            // A cursor colour that is not understood, such as an X11 name, changes no cell.
            (_, Slot::Cursor) => return,
            _ => return self.unsupported(format!("\x1b]{name};{spec}").as_bytes()),
        }
        let exists = !matches!(
            (self.capabilities.colors, slot),
            (Colors::None | Colors::Basic, Slot::Indexed(16..)) | (Colors::None, Slot::Indexed(_))
        );
        if exists {
            let [r, g, b] = slot.get_color(&self.palette).0;
            self.respond(
                Query::Color,
                format_args!("\x1b]{name};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{end}"),
            );
            if slot == Slot::Background && self.profile.queries.contains(&Query::Color) {
                self.notices.push(Notice::BackgroundAsked);
            }
        }
    }

    fn reset_colors(&mut self, slots: impl IntoIterator<Item = Slot>) {
        let palette = Arc::make_mut(&mut self.palette);
        for slot in slots {
            slot.set_color(palette, slot.get_color(&self.initial_palette));
        }
    }

    pub(super) fn reset_indexed_colors(&mut self) {
        Arc::make_mut(&mut self.palette).indexed = self.initial_palette.indexed;
    }
}

/// `rgb:R/G/B` or `#RGB`, with one to four hex digits for each. The digits after `#` are a
/// channel's high bits, unless `scales_all`.
fn parse_color(spec: &str, scales_all: bool) -> Option<Rgb> {
    let channel = |digits: &str| {
        let value = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 4)?;
        let bit_count = 4 * digits.len();
        Some(match scales_all || !spec.starts_with('#') {
            true => value * 255 / ((1 << bit_count) - 1),
            false => value << 8 >> bit_count,
        } as u8)
    };
    let parts: Vec<&str> = match spec.strip_prefix('#') {
        Some(hex) => {
            (0..3).filter_map(|i| hex.get(i * hex.len() / 3..(i + 1) * hex.len() / 3)).collect()
        }
        None => spec.strip_prefix("rgb:")?.split('/').collect(),
    };
    let [r, g, b] = parts[..] else { return None };
    Some(Rgb([channel(r)?, channel(g)?, channel(b)?]))
}
