//! Tells which keys of a run of text went to a prompt that hides them.
//!
//! An error towards hiding costs a variable to set, and one the other way puts a password in a file.

use std::ops::Range;
use std::sync::LazyLock;

use frameaudit_analyzers::screen::Screen;
use regex::Regex;

use crate::scenario::input::{Code, Key, Modifiers, Named};
use crate::scenario::{Input, Typed};

/// What prompts show in place of a character.
const STARS: &str = "*•●∙·◦○▪■⬤✱∗＊";
/// How far above the cursor a dialog's label may be.
const LABEL_ROWS: u16 = 4;
/// A field, a hint and a meter. With more rows changed at once, stars are part of another page.
const FIELD_ROWS: usize = 3;

/// An editor shows nothing for commands of up to two keys, such as `yy`.
const UNSEEN_KEYS: usize = 3;

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "pass ?(word|phrase|code|wd|wort)|secret|token|api.key|contraseña|mot de passe";
    Regex::new(&format!(r"(?i){words}|\b(pin|otp)\b")).expect("the pattern is fixed")
});

/// Something that a text field takes.
pub enum Piece {
    Character(Key, char),
    Paste(String),
    /// A key that corrects what has been typed.
    Edit(Key),
}

pub struct Stroke {
    pub piece: Piece,
    pub before: Screen,
    /// The terminal was reading a line without echo.
    pub is_muted: bool,
}

impl Piece {
    pub fn of(key: Key) -> Option<Self> {
        match (key.code, key.modifiers - Modifiers::SHIFT) {
            (Code::Char(_), held) if held.is_empty() => {
                Some(Self::Character(key, key.character()?))
            }
            (Code::Char('h' | 'u' | 'w'), Modifiers::CTRL) => Some(Self::Edit(key)),
            (Code::Named(Named::Backspace | Named::Delete | Named::Left | Named::Right), _) => {
                Some(Self::Edit(key))
            }
            _ => None,
        }
    }

    pub fn paste(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self::Paste(text.replace("\r\n", "\n").replace('\r', "\n")))
    }

    pub fn input(&self) -> Input {
        match self {
            Self::Character(key, _) | Self::Edit(key) => {
                Input::Keys { keys: vec![*key], hold: None }
            }
            Self::Paste(text) => Input::Paste(Typed::Text(text.clone())),
        }
    }
}

/// The text that the strokes leave in a field, as far as can be told from outside.
pub fn typed(strokes: &[Stroke]) -> String {
    let mut text = String::new();
    for stroke in strokes {
        match &stroke.piece {
            Piece::Character(_, c) => text.push(*c),
            Piece::Paste(pasted) => text += pasted,
            Piece::Edit(key) => match key.code {
                Code::Named(Named::Backspace) | Code::Char('h') => _ = text.pop(),
                Code::Char(_) => text.clear(),
                Code::Named(_) => {}
            },
        }
    }
    text
}

/// For each stroke, whether it is part of a secret. `last` is the screen after them all.
pub fn hidden(strokes: &[Stroke], last: &Screen) -> Vec<bool> {
    let run = Run { strokes, last };
    let mut hidden: Vec<bool> = strokes.iter().map(|stroke| stroke.is_muted).collect();
    for rule in [Run::starred, Run::pending_update] {
        let mut at = 0;
        while at < strokes.len() {
            let is_text = !matches!(strokes[at].piece, Piece::Edit(_));
            let found = is_text.then(|| rule(&run, at)).flatten().unwrap_or(at..at);
            at = found.end.max(at + 1);
            hidden[found].fill(true);
        }
    }
    hidden
}

struct Run<'a> {
    strokes: &'a [Stroke],
    last: &'a Screen,
}

impl Run<'_> {
    fn before(&self, at: usize) -> &Screen {
        self.strokes.get(at).map_or(self.last, |stroke| &stroke.before)
    }

    /// The first stroke after `at` that no longer came at the prompt.
    fn end(&self, at: usize, is_at_prompt: impl Fn(&Screen) -> bool) -> usize {
        let all = self.strokes.len();
        (at + 1..all).find(|&later| !is_at_prompt(self.before(later))).unwrap_or(all)
    }

    fn length(&self, range: Range<usize>) -> usize {
        let length = |stroke: &Stroke| typed(std::slice::from_ref(stroke)).chars().count();
        self.strokes[range].iter().map(length).sum()
    }

    /// The strokes of a field in which stars appeared after this one.
    fn starred(&self, at: usize) -> Option<Range<usize>> {
        let (before, after) = (self.before(at), self.before(at + 1));
        let changed = (0..before.size().rows).filter(|&row| !before.same_row(after, row));
        let changed: Vec<u16> = changed.collect();
        changed.iter().find_map(|&row| {
            let old = stars(before, row);
            // Some fields show the last character for a moment.
            if stars(after, row) <= old || letters(after, row) > letters(before, row) + 1 {
                return None;
            }
            let end = self.end(at, |screen| stars(screen, row) > old);
            let counts: Vec<usize> = (at..=end).map(|at| stars(self.before(at), row)).collect();
            let gained = counts.iter().max()? - old;
            let growths = counts.array_windows().filter(|[before, after]| after > before).count();
            // A slow app shows its first star only some keys later.
            let mut start = at;
            while start > 0
                && (self.length(start..end) < gained
                    || stands_still(self.before(start - 1), before))
            {
                start -= 1;
            }
            let text = typed(&self.strokes[start..end]);
            let own_stars = text.chars().filter(|&c| STARS.contains(c)).count();
            let is_field = growths > 1 || changed.len() <= FIELD_ROWS;
            // One key again and again moves a slider, or ticks a box.
            let is_varied = text.chars().any(|c| !text.starts_with(c));
            let is_plausible = is_varied && (2..=self.length(start..end)).contains(&gained);
            let is_labelled = is_labelled(before, row) && text != " ";
            (gained > own_stars && is_field && (is_plausible || is_labelled)).then_some(start..end)
        })
    }

    /// The strokes from this one on that a prompt took without showing anything.
    fn pending_update(&self, at: usize) -> Option<Range<usize>> {
        let first = self.before(at);
        if !stands_still(first, self.before(at + 1)) {
            return None;
        }
        // The less a place looks like a password prompt, the more keys it must swallow.
        let enough = match first.cursor.map(|cursor| cursor.pos) {
            None => LABEL.is_match(&first.text()).then_some(UNSEEN_KEYS)?,
            Some(cursor) => {
                let left = first.row(cursor.row)[..cursor.col.into()].iter();
                let prompt: String = left.map(|cell| cell.glyph.as_str()).collect();
                let asks = prompt.trim_end().ends_with([':', '?', '>', '›', '：'])
                    && prompt.contains(char::is_alphabetic);
                match (asks, is_labelled(first, cursor.row)) {
                    (true, true) => 1,
                    (true, false) => UNSEEN_KEYS,
                    (false, true) if first.cell(cursor).glyph.is_blank() => UNSEEN_KEYS,
                    _ => return None,
                }
            }
        };
        let end = self.end(at, |screen| stands_still(first, screen));
        let text = typed(&self.strokes[at..end]);
        let came_late = self.last.text().contains(&text) && !first.text().contains(&text);
        // The last key may be the one that ends the prompt.
        let swallowed = at..end - usize::from(!stands_still(first, self.before(end)));
        (self.length(swallowed) >= enough && !came_late).then_some(at..end)
    }
}

/// The longest stretch of stars in a row.
fn stars(screen: &Screen, row: u16) -> usize {
    let text = screen.row_text(row);
    text.split(|c| !STARS.contains(c)).map(|stars| stars.chars().count()).max().unwrap_or(0)
}

fn letters(screen: &Screen, row: u16) -> usize {
    screen.row_text(row).chars().filter(|c| c.is_alphanumeric()).count()
}

fn is_labelled(screen: &Screen, row: u16) -> bool {
    (row.saturating_sub(LABEL_ROWS)..=row).any(|row| LABEL.is_match(&screen.row_text(row)))
}

/// Nothing has changed at the cursor, or anywhere if there is none.
fn stands_still(a: &Screen, b: &Screen) -> bool {
    a.cursor == b.cursor
        && match a.cursor {
            Some(cursor) => a.row_text(cursor.pos.row) == b.row_text(cursor.pos.row),
            None => a.text() == b.text(),
        }
}

#[cfg(test)]
pub mod tests {
    use frameaudit_analyzers::Size;
    use frameaudit_analyzers::terminal::Terminal;

    use super::*;

    pub fn screen(output: &str) -> Screen {
        let mut terminal = Terminal::new(Size::new(30, 8), Default::default());
        terminal.feed(output.as_bytes(), |_, _| ());
        terminal.emulator.peek()
    }

    /// The keys that stay readable, when `app` draws for the keys that it has had.
    fn kept(keys: &str, app: impl Fn(&str) -> String) -> String {
        let stroke = |(at, c): (usize, char)| Stroke {
            piece: Piece::of(Key::typing(c)).unwrap(),
            before: screen(&app(&keys[..at])),
            is_muted: false,
        };
        let strokes: Vec<Stroke> = keys.char_indices().map(stroke).collect();
        let hidden = hidden(&strokes, &screen(&app(keys)));
        keys.chars().zip(hidden).map(|(c, is_hidden)| if is_hidden { '_' } else { c }).collect()
    }

    #[test]
    fn stars_and_silence_at_a_prompt_hide_what_was_typed() {
        assert_eq!(kept("a*cd", |keys| format!("> {}", "*".repeat(keys.len()))), "____");
        assert_eq!(kept("abcdef", |keys| format!("[{}]", "•".repeat(keys.len().min(3)))), "______");
        assert_eq!(
            kept("abcdef", |keys| format!("> {}", "*".repeat(keys.len() / 3 * 3))),
            "______"
        );
        assert_eq!(kept("a", |_| "Password: ".into()), "_");
        assert_eq!(kept("ab\x7fc", |_| "Enter the code: ".into()), "____");
        assert_eq!(kept("abc", |_| "Passphrase\r\n\r\n[   ]\r\x1b[C".into()), "___");
    }

    #[test]
    fn keys_before_and_after_the_prompt_are_kept() {
        let app = |keys: &str| match keys.len() {
            0 => "l: log in".to_owned(),
            length @ 1..5 => format!("PIN: {}", "*".repeat(length - 1)),
            length => format!("Welcome {length}"),
        };
        assert_eq!(kept("l1234jq", app), "l____jq");
    }

    #[test]
    fn what_is_no_password_is_kept() {
        assert_eq!(kept("**bold**", str::to_owned), "**bold**");
        assert_eq!(kept("yyzz", |_| "some text\r".into()), "yyzz");
        let editor = |keys: &str| match keys.len() {
            0..3 => "a *password*\r\n".to_owned(),
            length => format!("a *password*\r\n{}", "a *password*".repeat(length - 3)) + "\x1b[H",
        };
        assert_eq!(kept("yyGpp", editor), "yyGpp");
        assert_eq!(kept("lll", |keys| format!("volume {}", "●".repeat(keys.len()))), "lll");
        assert_eq!(kept(" ", |keys| format!("[{}] save password", "*".repeat(keys.len()))), " ");
        let slow =
            |keys: &str| format!("\x1b[?25lUser {}\r\nPassword", &keys[..keys.len() / 5 * 5]);
        assert_eq!(kept("alice", slow), "alice");
    }
}
