//! Keys, pastes and focus as xterm sends them.

use frameaudit_analyzers::terminal::{Mode, Modes};

use super::kitty;
use super::{Code, Key, Modifiers, Named};

/// What the terminal sends when a key goes down.
pub fn press(key: Key, modes: &Modes) -> String {
    kitty::press(key, modes.kitty_flags()).unwrap_or_else(|| legacy(key, modes))
}

/// Like [`press`], in a terminal whose `TERM` is `term`. tmux sends Home and End as a VT220 does.
pub fn press_in_terminal(key: Key, modes: &Modes, term: &str) -> String {
    let has_vt220_keys = term.starts_with("tmux") && key.modifiers.is_empty();
    match key.code {
        Code::Named(Named::Home) if has_vt220_keys => "\x1b[1~".into(),
        Code::Named(Named::End) if has_vt220_keys => "\x1b[4~".into(),
        _ => press(key, modes),
    }
}

/// What it sends when the key comes up, for the apps that ask to know.
pub fn release(key: Key, modes: &Modes) -> Option<String> {
    kitty::release(key, modes.kitty_flags())
}

pub fn paste(text: &str, modes: &Modes) -> String {
    let text = text.replace("\r\n", "\r").replace('\n', "\r");
    if modes.has(Mode::BracketedPaste) {
        // Terminals leave out escapes, so that a paste cannot end its own bracket.
        format!("\x1b[200~{}\x1b[201~", text.replace('\x1b', ""))
    } else {
        text
    }
}

pub fn focus(gained: bool) -> &'static str {
    if gained { "\x1b[I" } else { "\x1b[O" }
}

/// The number and the last letter of a function key's sequence.
pub(super) fn function_key(named: Named) -> Option<(u32, char)> {
    use Named::*;
    Some(match named {
        Up => (1, 'A'),
        Down => (1, 'B'),
        Right => (1, 'C'),
        Left => (1, 'D'),
        End => (1, 'F'),
        Home => (1, 'H'),
        F1 => (1, 'P'),
        F2 => (1, 'Q'),
        F3 => (1, 'R'),
        F4 => (1, 'S'),
        Insert => (2, '~'),
        Delete => (3, '~'),
        PageUp => (5, '~'),
        PageDown => (6, '~'),
        F5 => (15, '~'),
        F6 => (17, '~'),
        F7 => (18, '~'),
        F8 => (19, '~'),
        F9 => (20, '~'),
        F10 => (21, '~'),
        F11 => (23, '~'),
        F12 => (24, '~'),
        _ => return None,
    })
}

/// The character of the named keys that type one.
pub(super) fn control_key(named: Named) -> Option<char> {
    match named {
        Named::Enter => Some('\r'),
        Named::Tab => Some('\t'),
        Named::Backspace => Some('\x7f'),
        Named::Esc => Some('\x1b'),
        _ => None,
    }
}

fn legacy(key: Key, modes: &Modes) -> String {
    // xterm has no parameter bit for super unless modifyOtherKeys is on.
    let modifiers =
        if modes.other_keys == 0 { key.modifiers - Modifiers::SUPER } else { key.modifiers };
    let parameter = modifiers.parameter();

    let Code::Named(named) = key.code else {
        return key.character().map_or_default(|c| character(c, modifiers, modes));
    };
    if let Some((number, last)) = function_key(named) {
        return match last {
            _ if !modifiers.is_empty() => format!("\x1b[{number};{parameter}{last}"),
            '~' => format!("\x1b[{number}~"),
            'A'..='H' if !modes.has(Mode::CursorKeys) => format!("\x1b[{last}"),
            _ => format!("\x1bO{last}"),
        };
    }
    match named.keypad() {
        Some((_, c)) if modes.has(Mode::Keypad) => {
            let parameter =
                if modifiers.is_empty() { String::new() } else { parameter.to_string() };
            format!("\x1bO{parameter}{}", char::from(c as u8 + 0x40))
        }
        Some((_, c)) => character(c, modifiers, modes),
        None if named == Named::Tab
            && modifiers.contains(Modifiers::SHIFT)
            && (modes.other_keys == 0 || modifiers == Modifiers::SHIFT) =>
        {
            format!("{}\x1b[Z", if modifiers.contains(Modifiers::ALT) { "\x1b" } else { "" })
        }
        None => control_key(named).map_or_default(|c| character(c, modifiers, modes)),
    }
}

fn character(c: char, modifiers: Modifiers, modes: &Modes) -> String {
    let told = if c.is_control() { modifiers } else { modifiers - Modifiers::SHIFT };
    let is_told = match modes.other_keys {
        // Level 1 tells only what would be lost otherwise.
        1 => {
            (told.contains(Modifiers::CTRL) && with_ctrl(c) == c)
                || (told.contains(Modifiers::SHIFT) && c == '\r')
        }
        // Ctrl toggles backspace between DEL and BS before xterm considers other keys.
        2 if c == '\x7f' && modifiers == Modifiers::CTRL => false,
        // Shift alone is reported for the keys that have a control character.
        2 => !told.is_empty() || (!modifiers.is_empty() && matches!(c, '@'..='~' | ' ')),
        _ => false,
    };
    if is_told {
        return format!("\x1b[27;{};{}~", modifiers.parameter(), u32::from(c));
    }
    let c = if modifiers.contains(Modifiers::CTRL) { with_ctrl(c) } else { c };
    let escape = if modifiers.contains(Modifiers::ALT) { "\x1b" } else { "" };
    let line_feed = if c == '\r' && modes.has(Mode::Newline) { "\n" } else { "" };
    format!("{escape}{c}{line_feed}")
}

/// As Xlib has it.
fn with_ctrl(c: char) -> char {
    match c {
        '@'..='~' | ' ' => char::from(c as u8 & 0x1f),
        '2' => '\0',
        '3'..='7' => char::from(c as u8 - b'3' + 0x1b),
        '8' | '?' => '\x7f',
        '/' => '\x1f',
        '\x7f' => '\x08',
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(key: &str, set: &[Mode]) -> String {
        let mut modes = Modes::default();
        set.iter().for_each(|&mode| modes.set(mode, true));
        press(key.parse().unwrap(), &modes)
    }

    #[test]
    fn keys_are_sent_as_xterm_sends_them() {
        let plain = [
            ("q", "q"),
            ("shift+1", "!"),
            ("ctrl+c", "\x03"),
            ("ctrl+space", "\0"),
            ("alt+x", "\x1bx"),
            ("ctrl+alt+a", "\x1b\x01"),
            ("enter", "\r"),
            ("backspace", "\x7f"),
            ("shift+tab", "\x1b[Z"),
            ("ctrl+shift+tab", "\x1b[Z"),
            ("up", "\x1b[A"),
            ("ctrl+right", "\x1b[1;5C"),
            ("f1", "\x1bOP"),
            ("shift+f5", "\x1b[15;2~"),
            ("pagedown", "\x1b[6~"),
            ("kp5", "5"),
            ("super+up", "\x1b[A"),
        ];
        for (key, bytes) in plain {
            assert_eq!(sent(key, &[]), bytes, "{key}");
        }
    }

    #[test]
    fn modes_change_what_is_sent() {
        assert_eq!(sent("home", &[Mode::CursorKeys]), "\x1bOH");
        assert_eq!(sent("shift+up", &[Mode::CursorKeys]), "\x1b[1;2A");
        assert_eq!(sent("kp5", &[Mode::Keypad]), "\x1bOu");
        assert_eq!(sent("kpenter", &[Mode::Keypad]), "\x1bOM");
        assert_eq!(sent("ctrl+kp5", &[Mode::Keypad]), "\x1bO5u");
        assert_eq!(sent("enter", &[Mode::Newline]), "\r\n");
        let mut modes = Modes::default();
        let press_end = |term| press_in_terminal("end".parse().unwrap(), &modes, term);
        assert_eq!(["tmux-256color", "xterm-256color"].map(press_end), ["\x1b[4~", "\x1b[F"]);
        assert_eq!(paste("a\r\nb\n", &modes), "a\rb\r");
        modes.other_keys = 1;
        let told =
            ["ctrl+enter", "ctrl+,", "ctrl+a"].map(|key| press(key.parse().unwrap(), &modes));
        assert_eq!(told, ["\x1b[27;5;13~", "\x1b[27;5;44~", "\x01"]);
        modes.other_keys = 2;
        modes.set(Mode::BracketedPaste, true);
        let cases = [
            ("ctrl+i", "\x1b[27;5;105~"),
            ("A", "\x1b[27;2;65~"),
            ("shift+space", "\x1b[27;2;32~"),
            ("shift+1", "!"),
            ("ctrl+backspace", "\x08"),
            ("super+up", "\x1b[1;9A"),
        ];
        for (key, bytes) in cases {
            assert_eq!(press(key.parse().unwrap(), &modes), bytes, "{key}");
        }
        assert_eq!(paste("a\x1b[201~", &modes), "\x1b[200~a[201~\x1b[201~");
    }
}
