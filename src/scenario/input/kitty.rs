//! Keys in the kitty keyboard protocol.

use super::keyboard::{control_key, function_key};
use super::{Code, Key, Modifiers, Named};

const DISAMBIGUATE: u8 = 1;
const EVENT_TYPES: u8 = 2;
const ALTERNATE_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const TEXT: u8 = 16;
const FIRST_KEYPAD_CODE: u32 = 57399;

/// None where the flags leave the key as a legacy terminal sends it.
pub fn press(key: Key, flags: u8) -> Option<String> {
    let key = convert_keypad_key(key, flags);
    let is_legacy = match key.code {
        _ if flags & ALL_KEYS != 0 => false,
        _ if flags == 0 || typed(key).is_some() || keeps_shell_usable(key) => true,
        _ if flags & DISAMBIGUATE != 0 => false,
        Code::Char(c) => {
            let is_shifted = key.modifiers.contains(Modifiers::SHIFT);
            let has_alternate = is_shifted && flags & ALTERNATE_KEYS != 0;
            let loses_shift =
                is_shifted && key.modifiers.contains(Modifiers::CTRL) && c.is_ascii_lowercase();
            !has_alternate && !loses_shift && !key.modifiers.contains(Modifiers::SUPER)
        }
        Code::Named(Named::Esc) if key.modifiers.is_empty() => true,
        Code::Named(_) => flags & EVENT_TYPES == 0,
    };
    if is_legacy { None } else { sequence(key, flags, false) }
}

/// The keypad has codes of its own only with [`DISAMBIGUATE`] or [`ALL_KEYS`].
fn convert_keypad_key(key: Key, flags: u8) -> Key {
    match key.code {
        Code::Named(named)
            if flags & (DISAMBIGUATE | ALL_KEYS) == 0
                && let Some((_, c)) = named.keypad() =>
        {
            Key::new(Key::typing(c).code, key.modifiers)
        }
        _ => key,
    }
}

pub fn release(key: Key, flags: u8) -> Option<String> {
    let key = convert_keypad_key(key, flags);
    let is_told = flags & EVENT_TYPES != 0 && (flags & ALL_KEYS != 0 || !keeps_shell_usable(key));
    if is_told { sequence(key, flags, true) } else { None }
}

/// The protocol leaves these alone, so that a user can type `reset` after a crash.
fn keeps_shell_usable(key: Key) -> bool {
    key.modifiers.is_empty()
        && matches!(key.code, Code::Named(Named::Enter | Named::Tab | Named::Backspace))
}

fn typed(key: Key) -> Option<char> {
    let text = match key.code {
        Code::Char(_) => key.character(),
        Code::Named(named) => named.keypad().map(|(_, c)| c),
    };
    text.filter(|c| !c.is_control() && (key.modifiers - Modifiers::SHIFT).is_empty())
}

fn sequence(key: Key, flags: u8, released: bool) -> Option<String> {
    let key = match key.code {
        Code::Char(c) if c.is_uppercase() && c.to_lowercase().len() == 1 => {
            Key::new(Code::Char(c.to_lowercase().next()?), key.modifiers | Modifiers::SHIFT)
        }
        _ => key.physical(),
    };
    let (number, last) = match key.code {
        Code::Char(c) => (c.into(), 'u'),
        // `CSI R` would read as a cursor position.
        Code::Named(Named::F3) => (13, '~'),
        Code::Named(named) => function_key(named).or_else(|| {
            let keypad = named.keypad().map(|(index, _)| FIRST_KEYPAD_CODE + u32::from(index));
            Some((keypad.or(control_key(named).map(u32::from))?, 'u'))
        })?,
    };
    let shifted =
        key.character().map(u32::from).filter(|&c| c != number && flags & ALTERNATE_KEYS != 0);
    let text = typed(key).filter(|_| flags & TEXT != 0 && !released);
    let fields = [
        shifted.map_or(number.to_string(), |shifted| format!("{number}:{shifted}")),
        match key.modifiers.parameter() {
            parameter if released => format!("{parameter}:3"),
            1 => String::new(),
            parameter => parameter.to_string(),
        },
        text.map_or_default(|c| u32::from(c).to_string()),
    ];
    let fields = fields.join(";");
    let fields = fields.trim_end_matches(';');
    Some(format!("\x1b[{}{last}", if fields == "1" { "" } else { fields }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flag_adds_what_the_protocol_says() {
        let cases = [
            (1, "a", None, None),
            (1, "enter", None, None),
            (1, "esc", Some("27u"), None),
            (1, "ctrl+c", Some("99;5u"), None),
            (1, "shift+enter", Some("13;2u"), None),
            (1, "up", Some("A"), None),
            (1, "f3", Some("13~"), None),
            (1, "kpenter", Some("57414u"), None),
            (2, "ctrl+a", None, Some("97;5:3u")),
            (2, "ctrl+shift+a", Some("97;6u"), Some("97;6:3u")),
            (2, "kp5", None, Some("53;1:3u")),
            (4, "alt+shift+a", Some("97:65;4u"), None),
            (3, "a", None, Some("97;1:3u")),
            (3, "tab", None, None),
            (3, "left", Some("D"), Some("1;1:3D")),
            (11, "enter", Some("13u"), Some("13;1:3u")),
            (8, "A", Some("97;2u"), None),
            (28, "?", Some("47:63;2;63u"), None),
            (28, "É", Some("233:201;2;201u"), None),
            (24, "a", Some("97;;97u"), None),
        ];
        for (flags, name, down, up) in cases {
            let (key, csi) = (name.parse().unwrap(), |rest: &str| format!("\x1b[{rest}"));
            assert_eq!(
                (press(key, flags), release(key, flags)),
                (down.map(csi), up.map(csi)),
                "{name} with {flags}"
            );
        }
    }
}
