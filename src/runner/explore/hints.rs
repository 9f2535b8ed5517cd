//! Reads from a screen the keys that it names and the words that can be clicked or typed.

use std::sync::LazyLock;

use frameaudit_analyzers::Pos;
use frameaudit_analyzers::screen::Screen;
use regex::Regex;

use crate::scenario::input::Key;

static HINT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        (?: (?P<ctrl> \^ | \b(?i:ctrl|control|c)[+-] ) | (?P<alt> \b(?i:alt|meta|m)[+-] ) ) (?P<base> [[:alnum:]]+ )
        | \b (?P<function> [Ff] (?:1[0-2]|[1-9]) ) (?: \b | [A-Z] )
        | \b (?P<named> (?i: shift\+tab | enter | return | tab | esc | space | backspace | del | pgup | pgdn ) ) \b
        | [\[(<] (?P<bracketed> [[:graph:]] ) [\])>]";
    Regex::new(pattern).expect("the pattern is valid")
});
static QUIT_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^[[:^alnum:]]{0,4}(to )?(q?uit|e?xit)").expect("the pattern is valid")
});
const KEY_SYMBOLS: [(char, &str); 7] = [
    ('↑', "up"),
    ('↓', "down"),
    ('←', "left"),
    ('→', "right"),
    ('⏎', "enter"),
    ('↵', "enter"),
    ('⇥', "tab"),
];

pub struct KeyHint {
    pub key: Key,
    /// Its label says that it ends the app.
    pub is_quit: bool,
}

/// The keys that `line` names, as in `q quit`, `j/k: move`, `[a]dd`, `^X Exit` or `F2Setup`.
pub fn find_key_hints(line: &str) -> Vec<KeyHint> {
    let mut names: Vec<(String, usize)> = Vec::new();
    for groups in HINT.captures_iter(line) {
        let modifier = ["ctrl", "alt"].into_iter().find(|name| groups.name(name).is_some());
        let key =
            ["base", "function", "named", "bracketed"].iter().find_map(|name| groups.name(name));
        let Some(key) = key else { continue };
        let prefix = modifier.map(|modifier| format!("{modifier}+")).unwrap_or_default();
        names.push((prefix + key.as_str(), key.end()));
    }
    let characters: Vec<(usize, char)> = line.char_indices().collect();
    let is_separator = |index: Option<usize>, separators: &str| {
        let neighbor = index.and_then(|index| characters.get(index));
        neighbor
            .is_none_or(|&(_, c)| separators.contains(c) || !(c.is_ascii() || c.is_alphanumeric()))
    };
    let has_label = line.contains(char::is_alphabetic);
    for (index, &(offset, c)) in characters.iter().enumerate().filter(|_| has_label) {
        let is_alone = c.is_ascii_graphic()
            && c != '|'
            && is_separator(index.checked_sub(1), " /|,'\"`")
            && is_separator(Some(index + 1), " /|,'\"`:=)");
        let symbol =
            KEY_SYMBOLS.iter().find(|(symbol, _)| *symbol == c).map(|(_, name)| name.to_string());
        names.extend(
            symbol.or(is_alone.then(|| c.to_string())).map(|name| (name, offset + c.len_utf8())),
        );
    }
    let create_hint = |(name, end): (String, usize)| {
        Some(KeyHint { key: name.parse().ok()?, is_quit: QUIT_LABEL.is_match(&line[end..]) })
    };
    names.into_iter().filter_map(create_hint).collect()
}

/// Each run of letters and digits, with the position of its first cell.
pub fn find_words(screen: &Screen) -> Vec<(Pos, String)> {
    let mut words = Vec::new();
    for row in 0..screen.size().rows {
        let mut word: Option<(Pos, String)> = None;
        for (col, cell) in (0..).zip(screen.row(row)).filter(|(_, cell)| cell.glyph.width() > 0) {
            if cell.glyph.base().is_alphanumeric() {
                word.get_or_insert((Pos::new(col, row), String::new())).1 += cell.glyph.as_str();
            } else {
                words.extend(word.take());
            }
        }
        words.extend(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_notations_are_found_and_prose_is_not() {
        for (line, expected) in [
            ("j/k: move  ? help  q quit", "j k ? q!"),
            ("^G Help  ^X Exit  M-u Undo", "ctrl+g ctrl+x! alt+u"),
            ("F1Help F2Setup F10Quit", "f1 f2 f10!"),
            ("[a]dd (D)elete <Enter> open Ctrl+P palette ↑↓", "a D enter ctrl+p up down"),
            ("│x│ Press 'w' to exit", "x w!"),
            ("nothing here, table.txt", ""),
        ] {
            let format_hint =
                |hint: &KeyHint| format!("{}{}", hint.key, if hint.is_quit { "!" } else { "" });
            assert_eq!(
                Vec::from_iter(find_key_hints(line).iter().map(format_hint)).join(" "),
                expected
            );
        }
    }
}
