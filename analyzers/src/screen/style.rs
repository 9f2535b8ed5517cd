use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Error, Result};

use super::Rgb;
use crate::text;

const COLOR_NAMES: [&str; 16] = [
    "black",
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "white",
    "bright-black",
    "bright-red",
    "bright-green",
    "bright-yellow",
    "bright-blue",
    "bright-magenta",
    "bright-cyan",
    "bright-white",
];

/// A colour as the app named it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Color {
    /// The terminal's default foreground or background.
    #[default]
    Default,
    /// An index into the 256-colour palette.
    Indexed(u8),
    /// A 24-bit colour.
    Rgb(Rgb),
}

impl Color {
    /// A number of its own for each colour, which is quicker to compare and hash.
    #[inline]
    pub fn bits(self) -> u32 {
        u32::from_le_bytes(match self {
            Self::Default => [0; 4],
            Self::Indexed(index) => [1, index, 0, 0],
            Self::Rgb(Rgb([red, green, blue])) => [2, red, green, blue],
        })
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Default => f.write_str("default"),
            Self::Indexed(index @ ..16) => f.write_str(COLOR_NAMES[usize::from(index)]),
            Self::Indexed(index) => index.fmt(f),
            Self::Rgb(rgb) => rgb.fmt(f),
        }
    }
}

impl FromStr for Color {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let name = word.to_ascii_lowercase().replace('_', "-");
        if let Some(hex) = name.strip_prefix('#') {
            let value = u32::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 6);
            let value =
                value.with_context(|| format!("`{word}` is not a colour; write #RRGGBB"))?;
            return Ok(Self::Rgb(Rgb::from_u32(value)));
        }
        let named = COLOR_NAMES.iter().position(|known| *known == name).map(|index| index as u8);
        match named.or_else(|| name.parse().ok()) {
            Some(index) => Ok(Self::Indexed(index)),
            None if name == "default" => Ok(Self::Default),
            None => {
                Err(text::unknown_word("colour", word, COLOR_NAMES.into_iter().chain(["default"])))
            }
        }
    }
}

crate::serde_as_text!(Color);

bitflags::bitflags! {
    /// The SGR attributes of a cell, apart from its underline.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Attrs: u8 {
        /// SGR 1.
        const BOLD = 1;
        /// SGR 2.
        const DIM = 1 << 1;
        /// SGR 3.
        const ITALIC = 1 << 2;
        /// SGR 5.
        const BLINK = 1 << 3;
        /// SGR 7.
        const INVERSE = 1 << 4;
        /// SGR 8.
        const HIDDEN = 1 << 5;
        /// SGR 9.
        const STRIKE = 1 << 6;
        /// SGR 53.
        const OVERLINE = 1 << 7;
    }
}

impl Attrs {
    /// Each attribute with its name and the SGR code that sets it.
    pub const NAMED: [(Self, &str, u16); 8] = [
        (Self::BOLD, "bold", 1),
        (Self::DIM, "dim", 2),
        (Self::ITALIC, "italic", 3),
        (Self::BLINK, "blink", 5),
        (Self::INVERSE, "inverse", 7),
        (Self::HIDDEN, "hidden", 8),
        (Self::STRIKE, "strike", 9),
        (Self::OVERLINE, "overline", 53),
    ];

    /// The attribute with the lower-case name `word`.
    pub fn named(word: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(_, name, _)| *name == word).map(|(attr, ..)| *attr)
    }
}

crate::keywords! { "underline style",
    /// An underline style, in the order of SGR 4's argument.
    #[derive(Default)]
    pub enum Underline {
        /// SGR 24 or 4:0.
        #[default]
        None,
        /// SGR 4:1.
        Single,
        /// SGR 4:2.
        Double,
        /// SGR 4:3.
        Curly,
        /// SGR 4:4.
        Dotted,
        /// SGR 4:5.
        Dashed,
    }
}

/// All that a cell shows besides its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    /// The foreground colour.
    pub fg: Color,
    /// The background colour.
    pub bg: Color,
    /// Bold, italic and the other attributes.
    pub attrs: Attrs,
    /// The underline style.
    pub underline: Underline,
    /// The colour that SGR 58 sets.
    pub underline_color: Color,
    /// The target of an OSC 8 link.
    pub link: Option<Arc<String>>,
}

impl Style {
    /// The style that an erase leaves.
    #[inline]
    pub fn background(&self) -> Self {
        Self { bg: self.bg, ..Self::default() }
    }

    /// Whether a space shows more of this style than its background.
    #[inline]
    pub fn shows_on_blank(&self) -> bool {
        self.attrs.intersects(Attrs::INVERSE | Attrs::STRIKE | Attrs::OVERLINE)
            || self.underline != Underline::None
            || self.link.is_some()
    }
}

/// Words such as `fg=red bg=#102030 bold`, or `plain`.
impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colors = [("fg", self.fg), ("bg", self.bg), ("underline-color", self.underline_color)];
        let set_colors = colors.iter().filter(|(_, color)| *color != Color::Default);
        let mut words: Vec<String> =
            set_colors.map(|(key, color)| format!("{key}={color}")).collect();
        let attrs = Attrs::NAMED.iter().filter(|(attr, ..)| self.attrs.contains(*attr));
        words.extend(attrs.map(|(_, name, _)| name.to_string()));
        if self.underline != Underline::None {
            words.push(format!("underline={}", self.underline));
        }
        words.extend(self.link.iter().map(|link| format!("link={link}")));
        f.write_str(&if words.is_empty() { "plain".to_owned() } else { words.join(" ") })
    }
}

impl FromStr for Style {
    type Err = Error;

    fn from_str(words: &str) -> Result<Self> {
        let mut style = Self::default();
        for word in words.split_whitespace() {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            match key.to_ascii_lowercase().as_str() {
                "plain" => {}
                "fg" => style.fg = value.parse()?,
                "bg" => style.bg = value.parse()?,
                "underline" => style.underline = value.parse()?,
                "underline-color" => style.underline_color = value.parse()?,
                "link" => style.link = Some(Arc::new(value.to_owned())),
                key => {
                    let names = Attrs::NAMED.map(|(_, name, _)| name);
                    style.attrs |= Attrs::named(key)
                        .ok_or_else(|| text::unknown_word("style", word, names))?;
                }
            }
        }
        Ok(style)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn styles_survive_as_words() {
        let words =
            "fg=bright-red bg=#0a0b0c underline-color=200 bold strike underline=curly link=x:y=z";
        assert_eq!(words.parse::<Style>().unwrap().to_string(), words);
    }
}
