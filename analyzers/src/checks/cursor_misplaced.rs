//! The visible cursor follows typed text, but is not at its end.

use unicode_width::UnicodeWidthChar;

use super::Check;
use crate::recording::{Event, Note};
use crate::screen::{Cell, Screen};
use crate::terminal::Emulator;
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Pos, Region, Repeated, Rule, Verdict, text};

/// Fewer characters appear side by side by chance.
const MATCH_LENGTH: usize = 3;
/// A longer text has wrapped or scrolled since its start.
const MAX_KEYSTROKES: usize = 256;

struct Keystroke {
    character: char,
    width: u16,
    cursor_before: Option<Pos>,
    /// The frames that had ended before it.
    frame_count: u64,
}

/// Characters that were typed with no other input between them.
struct TypedText {
    keystrokes: Vec<Keystroke>,
    screen_before: Screen,
}

#[derive(Default)]
pub struct CursorMisplaced {
    typed: Option<TypedText>,
    is_reported: bool,
    findings: Repeated,
}

/// The character of a key press, as text or in the kitty keyboard protocol.
fn decode_character(input: &str) -> Option<char> {
    let Some(parameters) = input.strip_prefix("\x1b[") else { return input.parse().ok() };
    let mut fields = parameters.strip_suffix('u')?.split(';');
    let code = fields.next()?.split(':').next()?;
    let modifiers = fields.next().and_then(|field| field.split(':').next());
    let character = char::from_u32(fields.next().unwrap_or(code).parse().ok()?)?;
    match modifiers {
        None | Some("" | "1") => Some(character),
        Some("2") => character.to_uppercase().next(),
        _ => None,
    }
}

fn shows_character(cell: &Cell, character: char) -> bool {
    cell.glyph.base().to_lowercase().eq(character.to_lowercase())
}

/// Whether `cells` end in the characters of `keystrokes`.
fn ends_with(cells: &[Cell], keystrokes: &[Keystroke]) -> bool {
    let mut cells = cells.iter().rev().filter(|cell| cell.glyph.width() > 0);
    let mut characters = keystrokes.iter().rev().map(|keystroke| keystroke.character);
    characters.all(|character| cells.next().is_some_and(|cell| shows_character(cell, character)))
}

fn get_cells_before(screen: &Screen, pos: Pos) -> &[Cell] {
    &screen.row(pos.row)[..pos.col.into()]
}

impl TypedText {
    /// The position after the text, if the cursor should be there and is not.
    fn find_expected_cursor(&self, screen: &Screen, cursor: Pos) -> Option<Pos> {
        let suffix = self.keystrokes.last_chunk::<MATCH_LENGTH>()?;
        let last = &suffix[MATCH_LENGTH - 1..];
        if last[0].character == ' ' || ends_with(get_cells_before(screen, cursor), last) {
            return None;
        }
        let size = screen.size();
        let rows = (0..size.rows).filter(|&row| !screen.same_row(&self.screen_before, row));
        let ends: Vec<Pos> = rows
            .flat_map(|row| (1..size.cols).map(move |col| Pos::new(col, row)))
            .filter(|&end| {
                screen.cell(end).glyph.width() > 0
                    && ends_with(get_cells_before(screen, end), suffix)
                    && !ends_with(get_cells_before(&self.screen_before, end), suffix)
            })
            .collect();
        // readline's search shows the pattern first, and keeps the cursor in the line after it.
        let is_in_later_text = ends.iter().filter(|end| end.row == cursor.row).any(|&end| {
            (end.col..cursor.col).any(|col| !screen.cell(Pos { col, ..end }).glyph.is_blank())
        });
        let get_distance = |end: &Pos| (end.row.abs_diff(cursor.row), end.col.abs_diff(cursor.col));
        let end = ends.into_iter().min_by_key(get_distance)?;
        let is_misplaced =
            self.has_followed_text(cursor) || self.has_counted_characters(cursor, end);
        (is_misplaced && !is_in_later_text).then_some(end)
    }

    /// Whether `cursor` has advanced in the row of `end` by the count of the characters or of their
    /// bytes, which differs from their width if they are not ASCII.
    fn has_counted_characters(&self, cursor: Pos, end: Pos) -> bool {
        let mut byte_count = 0;
        (1..).zip(self.keystrokes.iter().rev()).any(|(count, keystroke)| {
            byte_count += keystroke.character.len_utf8() as u16;
            keystroke.cursor_before.is_some_and(|before| {
                let advance = |count| Pos::new(before.col + count, end.row);
                count > 1
                    && before.row == end.row
                    && [count, byte_count].map(advance).contains(&cursor)
            })
        })
    }

    /// Whether `cursor` has advanced as far as the text has, over two characters or more. An app that
    /// draws its own cursor leaves the terminal's in one position.
    fn has_followed_text(&self, cursor: Pos) -> bool {
        // After a jump, as when a pager changes its prompt, the distance matches only by chance.
        let is_near = |pos: Pos| pos.row == cursor.row && pos.col.abs_diff(cursor.col) <= 2;
        if let [.., previous, last] = &self.keystrokes[..]
            && previous.frame_count < last.frame_count
            && !last.cursor_before.is_some_and(is_near)
        {
            return false;
        }
        let mut distance = 0;
        self.keystrokes.iter().rev().enumerate().any(|(index, keystroke)| {
            distance += keystroke.width;
            let expected = keystroke.cursor_before.map(|pos| Pos::new(pos.col + distance, pos.row));
            index > 0 && expected == Some(cursor)
        })
    }
}

impl CursorMisplaced {
    fn evaluate_cursor(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let screen = terminal.screen();
        let Some((typed, cursor)) = self.typed.as_ref().zip(screen.cursor) else { return };
        if self.is_reported || !terminal.pending().is_empty() {
            return;
        }
        let Some(expected) = typed.find_expected_cursor(screen, cursor.pos) else { return };
        self.is_reported = true;
        self.findings.hit(|| {
            let describe = |actual: u16, expected: u16, unit, [before, after]: [&str; 2]| {
                let distance = text::count(actual.abs_diff(expected), unit);
                let direction = if actual < expected { before } else { after };
                (actual != expected).then(|| format!("{distance} {direction}"))
            };
            let offsets = [
                describe(cursor.pos.row, expected.row, "row", ["above", "below"]),
                describe(cursor.pos.col, expected.col, "column", ["left of", "right of"]),
            ];
            let message = format!(
                "the cursor is at {}, {} the end of the typed text at {expected}; compute its \
                 position from the text's width in cells and the same layout as the frame",
                cursor.pos,
                offsets.into_iter().flatten().collect::<Vec<_>>().join(" and ")
            );
            let region = Region::span(cursor.pos.row, cursor.pos.col..cursor.pos.col + 1);
            let finding = Finding::new(Rule::CursorMisplaced, message).at(now.location());
            finding.region(region).blame(Layer::Renderer)
        });
    }

    fn end_text(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.evaluate_cursor(now, terminal);
        (self.typed, self.is_reported) = (None, false);
    }

    fn add_input(&mut self, input: &str, now: &PlaybackState, terminal: &Emulator) {
        if input.starts_with("\x1b[") && input.ends_with(":3u") {
            // A key release in the kitty keyboard protocol.
            return;
        }
        let typed = decode_character(input).and_then(|c| Some((c, c.width()? as u16)));
        let Some((character, width @ 1..)) = typed else { return self.end_text(now, terminal) };
        let screen = terminal.screen();
        let TypedText { keystrokes, .. } = self.typed.get_or_insert_with(|| TypedText {
            keystrokes: Vec::new(),
            screen_before: screen.clone(),
        });
        if keystrokes.len() == MAX_KEYSTROKES {
            keystrokes.drain(..MAX_KEYSTROKES / 2);
        }
        let cursor_before = screen.cursor.map(|cursor| cursor.pos);
        keystrokes.push(Keystroke { character, width, cursor_before, frame_count: now.frames });
    }
}

impl Observer for CursorMisplaced {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Input(bytes) => self.add_input(&String::from_utf8_lossy(bytes), now, terminal),
            Event::Resize(_) => self.end_text(now, terminal),
            Event::Note(Note::StepEnd(_)) => self.evaluate_cursor(now, terminal),
            _ => {}
        }
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.evaluate_cursor(now, terminal);
    }
}

impl Check for CursorMisplaced {
    fn report(&self, verdict: &mut Verdict) {
        self.findings.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Script;

    /// Types `text` into an app whose frame is `draw` of the text so far.
    fn type_text(text: &str, draw: impl Fn(&str) -> String) -> Vec<Rule> {
        let mut script = Script::new().out(&format!("\x1b[?1049h{}", draw(""))).step("type");
        for (index, character) in text.char_indices() {
            let typed = &text[..index + character.len_utf8()];
            script = script.input(&character.to_string()).out(&draw(typed));
        }
        script.note(Note::Stop).rules()
    }

    #[test]
    fn a_constant_offset_is_found() {
        for movement in ["\x1b[A", "\x1b[D", "\x1b[2C", "\x1b[B\x1b[C"] {
            let rules = type_text("a word", |text| format!("\x1b[5H> {text}{movement}"));
            assert_eq!(rules, [Rule::CursorMisplaced], "{movement:?}");
        }
    }

    #[test]
    fn a_width_that_is_counted_in_characters_or_bytes_is_found() {
        let measures: [fn(&str) -> usize; 2] = [|text| text.chars().count(), str::len];
        for measure in measures {
            let rules =
                type_text("日本語", |text| format!("\x1b[5H{text}\x1b[{}G", measure(text) + 1));
            assert_eq!(rules, [Rule::CursorMisplaced]);
        }
        assert_eq!(type_text("日本語", |text| format!("\x1b[5H{text}")), []);
    }

    #[test]
    fn characters_that_one_frame_draws_together_count() {
        let script = Script::new().out("\x1b[5H> \x1b[A").key("a").input("b").input("c");
        assert_eq!(script.out("\x1b[5H> abc\x1b[A").rules(), [Rule::CursorMisplaced]);
    }

    #[test]
    fn a_correct_hidden_or_stationary_cursor_passes() {
        let frames: [fn(&str) -> String; 6] = [
            |text| format!("\x1b[5H> {text}"),
            |text| format!("\x1b[5H> {text}\x1b[A\x1b[?25l"),
            |text| format!("\x1b[5H> {text}\x1b[9H"),
            |text| format!("\x1b[2HPreview: {text}\x1b[5H> {text}"),
            |text| format!("\x1b[9HSearch: {text}\x1b[2H{}", text.to_uppercase()),
            |text| format!("\x1b[5H(search)`{text}': a word\x1b[4D"),
        ];
        for draw in frames {
            assert_eq!(type_text("word", draw), [], "{:?}", draw("word"));
        }
    }

    #[test]
    fn key_presses_are_decoded() {
        let inputs =
            ["é", "\x1b[97u", "\x1b[97:65;2u", "\x1b[97;1;97u", "\x1b[97;5u", "\x1b[A", "ab"];
        let expected = [Some('é'), Some('a'), Some('A'), Some('a'), None, None, None];
        assert_eq!(inputs.map(decode_character), expected);
    }
}
