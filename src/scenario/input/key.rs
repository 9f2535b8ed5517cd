//! A key with its modifiers, by the name that scenarios use.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use frameaudit_analyzers::text;
use strum::VariantArray;

bitflags::bitflags! {
    /// The bits are those of xterm's and kitty's modifier parameter.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Modifiers: u8 {
        const SHIFT = 1;
        const ALT = 2;
        const CTRL = 4;
        const SUPER = 8;
    }
}

impl Modifiers {
    /// In the order in which a key's name lists them.
    pub const NAMED: [(&str, Self); 4] =
        [("ctrl", Self::CTRL), ("alt", Self::ALT), ("shift", Self::SHIFT), ("super", Self::SUPER)];

    fn named(word: &str) -> Result<Self> {
        let word = match word.to_ascii_lowercase().as_str() {
            "control" => "ctrl".to_owned(),
            "meta" | "option" => "alt".to_owned(),
            "cmd" | "win" => "super".to_owned(),
            other => other.to_owned(),
        };
        let found = Self::NAMED.iter().find(|(name, _)| *name == word).map(|(_, bit)| *bit);
        found
            .ok_or_else(|| text::unknown_word("modifier", &word, Self::NAMED.map(|(name, _)| name)))
    }

    /// The number that stands for them in an escape sequence.
    pub(super) fn parameter(self) -> u8 {
        self.bits() + 1
    }
}

/// A key that is not a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Named {
    Enter, Tab, Backspace, Esc,
    Up, Down, Right, Left, Home, End, Insert, Delete, PageUp, PageDown,
    F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12,
    Kp0, Kp1, Kp2, Kp3, Kp4, Kp5, Kp6, Kp7, Kp8, Kp9,
    KpDecimal, KpDivide, KpMultiply, KpSubtract, KpAdd, KpEnter,
    Shift, Ctrl, Alt, Super,
}

impl Named {
    /// A terminal sends nothing for these by themselves.
    pub fn is_modifier(self) -> bool {
        matches!(self, Self::Shift | Self::Ctrl | Self::Alt | Self::Super)
    }

    /// Its place on the keypad, and the character that it types.
    pub fn keypad(self) -> Option<(u8, char)> {
        let index = (self as u8).checked_sub(Self::Kp0 as u8)?;
        Some((index, "0123456789./*-+\r".chars().nth(index.into())?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Never an ASCII capital: that is a small letter with shift.
    Char(char),
    Named(Named),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: Code,
    pub modifiers: Modifiers,
}

/// Other names in common use.
const ALIASES: [(&str, Code); 16] = [
    ("space", Code::Char(' ')),
    ("plus", Code::Char('+')),
    ("minus", Code::Char('-')),
    ("return", Code::Named(Named::Enter)),
    ("escape", Code::Named(Named::Esc)),
    ("del", Code::Named(Named::Delete)),
    ("ins", Code::Named(Named::Insert)),
    ("pgup", Code::Named(Named::PageUp)),
    ("pgdn", Code::Named(Named::PageDown)),
    ("pgdown", Code::Named(Named::PageDown)),
    ("arrowup", Code::Named(Named::Up)),
    ("arrowdown", Code::Named(Named::Down)),
    ("arrowleft", Code::Named(Named::Left)),
    ("arrowright", Code::Named(Named::Right)),
    ("comma", Code::Char(',')),
    ("slash", Code::Char('/')),
];

/// The keys of a US keyboard, and what each types with shift.
const UNSHIFTED: &str = "`1234567890-=[]\\;',./";
const SHIFTED: &str = "~!@#$%^&*()_+{}|:\"<>?";

impl Key {
    pub fn new(code: Code, modifiers: Modifiers) -> Self {
        match code {
            Code::Char(c) if c.is_ascii_uppercase() => {
                Self::new(Code::Char(c.to_ascii_lowercase()), modifiers | Modifiers::SHIFT)
            }
            _ => Self { code, modifiers },
        }
    }

    /// The key that types a character.
    pub fn typing(c: char) -> Self {
        let (code, modifiers) = match c {
            '\r' | '\n' => (Code::Named(Named::Enter), Modifiers::empty()),
            '\t' => (Code::Named(Named::Tab), Modifiers::empty()),
            '\x1b' => (Code::Named(Named::Esc), Modifiers::empty()),
            '\x7f' => (Code::Named(Named::Backspace), Modifiers::empty()),
            '\0'..'\x20' => {
                (Code::Char(char::from(c as u8 + 0x40).to_ascii_lowercase()), Modifiers::CTRL)
            }
            _ => (Code::Char(c), Modifiers::empty()),
        };
        Self::new(code, modifiers)
    }

    /// The character on the key, with shift applied.
    pub fn character(self) -> Option<char> {
        let Code::Char(c) = self.code else { return None };
        if !self.modifiers.contains(Modifiers::SHIFT) {
            return Some(c);
        }
        let symbol = UNSHIFTED.find(c).and_then(|at| SHIFTED.chars().nth(at));
        symbol.or_else(|| c.to_uppercase().next())
    }

    /// As the keyboard has it: `?` is `/` with shift.
    pub fn physical(self) -> Self {
        let Code::Char(c) = self.code else { return self };
        match SHIFTED.find(c).and_then(|at| UNSHIFTED.chars().nth(at)) {
            Some(base) => Self::new(Code::Char(base), self.modifiers | Modifiers::SHIFT),
            None => self,
        }
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let (mut rest, mut modifiers) = (word, Modifiers::empty());
        while let Some((first, after)) =
            rest.split_once(['+', '-']).filter(|(a, b)| !a.is_empty() && !b.is_empty())
        {
            match Modifiers::named(first) {
                Ok(modifier) => (rest, modifiers) = (after, modifiers | modifier),
                Err(error) if rest.as_bytes()[first.len()] == b'+' => return Err(error),
                Err(_) => break,
            }
        }
        if let [c] = rest.chars().collect::<Vec<_>>()[..] {
            // People write Ctrl+C for the key without shift.
            let key = Self::typing(if modifiers.contains(Modifiers::CTRL) {
                c.to_ascii_lowercase()
            } else {
                c
            });
            return Ok(Self::new(key.code, key.modifiers | modifiers));
        }
        let name = rest.to_ascii_lowercase().replace(['-', '_'], "");
        if name == "backtab" {
            return Ok(Self::new(Code::Named(Named::Tab), modifiers | Modifiers::SHIFT));
        }
        if ["capslock", "numlock", "scrolllock"].contains(&name.as_str()) {
            bail!(
                "`{rest}` is a lock key, which would change the meaning of every later key; name the keys that you want, such as `A`"
            );
        }
        let names = || {
            Named::VARIANTS.iter().map(|&named| (named.into(), Code::Named(named))).chain(ALIASES)
        };
        match names().find(|(known, _)| *known == name) {
            Some((_, code)) => Ok(Self::new(code, modifiers)),
            None => Err(text::unknown_word("key", rest, names().map(|(known, _)| known))),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Code::Char(c @ 'a'..='z'), Modifiers::SHIFT) = (self.code, self.modifiers) {
            return write!(f, "{}", c.to_ascii_uppercase());
        }
        for (name, _) in Modifiers::NAMED.iter().filter(|(_, bit)| self.modifiers.contains(*bit)) {
            write!(f, "{name}+")?;
        }
        match self.code {
            Code::Char(' ') => f.write_str("space"),
            Code::Char(c) => write!(f, "{c}"),
            Code::Named(named) => write!(f, "{named}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_key_has_one_name() {
        let spellings = [
            ("Ctrl+C", "ctrl+c"),
            ("ctrl-c", "ctrl+c"),
            ("shift+a", "A"),
            ("alt+A", "alt+shift+a"),
            ("ctrl++", "ctrl++"),
            ("+", "+"),
            ("-", "-"),
            ("Page-Down", "pagedown"),
            ("backtab", "shift+tab"),
            ("ENTER", "enter"),
            (" ", "space"),
            ("é", "é"),
        ];
        for (spelling, name) in spellings {
            let key: Key = spelling.parse().unwrap();
            assert_eq!(key.to_string(), name);
            assert_eq!(name.parse::<Key>().unwrap(), key);
        }
    }

    #[test]
    fn a_mistyped_key_gets_the_nearest_name() {
        let error = |word: &str| word.parse::<Key>().unwrap_err().to_string();
        assert_eq!(error("entr"), "unknown key `entr`; did you mean `enter`?");
        assert_eq!(error("crtl+c"), "unknown modifier `crtl`; did you mean `ctrl`?");
        assert!(error("Caps_Lock").contains("lock key"));
    }
}
