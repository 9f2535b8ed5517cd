//! Reading text files, and putting foreign text into messages.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::source;
pub use crate::source::open_file as open;

/// The longest line of a log or a recording. A full repaint at the largest size fits.
pub const MAX_LINE: usize = 16 << 20;

/// The largest scenario, baseline or asciicast v1.
const MAX_TEXT_FILE: u64 = 64 << 20;

/// Strips a byte order mark, and turns UTF-16 into UTF-8 if the mark says so.
pub fn decoded<R: Read>(source: R) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

/// Reads a whole text file that a person may have edited.
pub fn read(path: &Path) -> Result<String> {
    let text = io::read_to_string(decoded(source::open(path)?).take(MAX_TEXT_FILE + 1))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(text.len() as u64 <= MAX_TEXT_FILE, "{} is past the limit of 64 MiB", path.display());
    Ok(text)
}

/// The lines of a file that are not blank, with their numbers.
pub struct Lines {
    source: Box<dyn BufRead + Send>,
    name: String,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(source::open(path)?, source::get_name(path)))
    }

    pub fn new(source: impl Read + Send + 'static, name: String) -> Self {
        let source = Box::new(BufReader::with_capacity(1 << 16, decoded(source)));
        Self { source, name, line: Vec::new(), number: 0 }
    }

    /// Moves to the next line; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            self.number += 1;
            let mut bounded = (&mut self.source).take(MAX_LINE as u64 + 1);
            let read = bounded.read_until(b'\n', &mut self.line);
            let length = read.with_context(|| format!("cannot read {}", self.name))?;
            ensure!(
                length <= MAX_LINE,
                "{}: the line is past the limit of 16 MiB",
                self.format_location()
            );
            if length == 0 || !self.line().is_empty() {
                return Ok(length > 0);
            }
        }
    }

    /// The current line and all that follows it.
    pub(crate) fn read_remainder(&mut self) -> Result<Vec<u8>> {
        let mut remainder = std::mem::take(&mut self.line);
        let result = (&mut self.source).take(MAX_TEXT_FILE + 1).read_to_end(&mut remainder);
        result.with_context(|| format!("cannot read {}", self.name))?;
        ensure!(
            remainder.len() as u64 <= MAX_TEXT_FILE,
            "{} is past the limit of 64 MiB for one JSON document",
            self.name
        );
        Ok(remainder)
    }

    pub fn line(&self) -> &[u8] {
        self.line.trim_ascii()
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether the file ends inside this line, as when its writer was killed.
    pub(crate) fn is_cut(&self) -> bool {
        !self.line.ends_with(b"\n")
    }

    /// `FILE:LINE`
    pub fn format_location(&self) -> String {
        format!("{}:{}", self.name, self.number)
    }
}

/// Spells out control characters, so that text from an app or a log cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.chars().any(|c| c.is_control() || reorders(c)) {
        return text.into();
    }
    let spell = |c: char| match c {
        '\x1b' => "\\e".to_owned(),
        c if c.is_control() || reorders(c) => c.escape_default().to_string(),
        c => c.to_string(),
    };
    text.chars().map(spell).collect()
}

/// [`printable`], cut to `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text).into_owned(),
    }
}

/// `path` as one shell word, for a command that the user may paste.
pub(crate) fn quote_path(path: &Path) -> String {
    printable(&shell_words::quote(&path.to_string_lossy())).into_owned()
}

/// "1 cell", "2 cells".
pub fn count<N: std::fmt::Display>(n: N, noun: &str) -> String {
    let n = n.to_string();
    format!("{n} {noun}{}", if n == "1" { "" } else { "s" })
}

/// The first few items, separated by commas, and how many were left out.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// An error for a mistyped word that names the nearest valid one.
pub fn unknown_word<'a>(
    what: &str,
    word: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> anyhow::Error {
    let (shown, lower) = (excerpt(word, 40), excerpt(&word.to_lowercase(), 40));
    let distance = |candidate: &&str| {
        let candidate = candidate.to_lowercase();
        let likeness = strsim::jaro_winkler(&lower, &candidate);
        (strsim::damerau_levenshtein(&lower, &candidate), (-1000.0 * likeness) as i32)
    };
    match valid.into_iter().min_by_key(distance) {
        Some(nearest) => anyhow::anyhow!("unknown {what} `{shown}`; did you mean `{nearest}`?"),
        None => anyhow::anyhow!("unknown {what} `{shown}`"),
    }
}

/// Parses one of an enum's names, in any letter case.
pub fn keyword<T: strum::VariantArray + Copy + Into<&'static str>>(
    what: &str,
    word: &str,
) -> Result<T> {
    let names = || T::VARIANTS.iter().map(|&variant| -> &str { variant.into() });
    let index = names().position(|name| name.eq_ignore_ascii_case(word));
    index.map(|index| T::VARIANTS[index]).ok_or_else(|| unknown_word(what, word, names()))
}

/// Implements `Serialize` and `Deserialize` through `Display` and `FromStr`.
#[macro_export]
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> ::std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> ::std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

/// Declares an enum whose variants users know by their kebab-case names.
#[macro_export]
macro_rules! keywords {
    ($what:literal, $(#[$meta:meta])* $vis:vis enum $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        $(#[$meta])*
        $vis enum $name { $($body)* }

        impl ::std::str::FromStr for $name {
            type Err = anyhow::Error;

            fn from_str(word: &str) -> anyhow::Result<Self> {
                $crate::text::keyword($what, word)
            }
        }

        $crate::serde_as_text!($name);
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b]0;x\x07\u{9b}é"), "a\\e]0;x\\u{7}\\u{9b}é");
    }

    #[test]
    fn a_typo_gets_the_nearest_word() {
        let error = unknown_word("step", "wiat", ["key", "wait", "exit"]);
        assert_eq!(error.to_string(), "unknown step `wiat`; did you mean `wait`?");
    }

    #[test]
    fn lines_skip_blanks_and_a_byte_order_mark() {
        let mut lines = Lines::new(&b"\xef\xbb\xbfa\r\n\r\nb"[..], "f".into());
        assert!(lines.advance().unwrap());
        assert_eq!((lines.line(), lines.is_cut()), (&b"a"[..], false));
        assert!(lines.advance().unwrap());
        assert_eq!((lines.format_location().as_str(), lines.is_cut()), ("f:3", true));
        assert!(!lines.advance().unwrap());
    }
}
