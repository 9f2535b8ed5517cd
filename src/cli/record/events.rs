//! From what the outer terminal sends to what steps say.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEventKind};
use frameaudit_analyzers::Pos;

use crate::scenario::input::mouse::{Button, Direction};
use crate::scenario::input::{Code, Key, Modifiers};

/// None for a key that steps have no name for.
pub fn key(event: KeyEvent) -> Option<Key> {
    let held = modifiers(event.modifiers);
    let name = match event.code {
        // These four controls reach us under the names of the digits that also send them.
        KeyCode::Char(digit @ '4'..='7') if held - Modifiers::ALT == Modifiers::CTRL => {
            return Some(Key::new(Code::Char(char::from(digit as u8 - b'4' + b'\\')), held));
        }
        KeyCode::Char(c) if c.is_ascii_lowercase() => return Some(Key::new(Code::Char(c), held)),
        // Any other character has had its shift.
        KeyCode::Char(c) => return Some(Key::new(Code::Char(c), held - Modifiers::SHIFT)),
        KeyCode::F(number) => format!("f{number}"),
        other => format!("{other:?}"),
    };
    let key: Key = name.parse().ok()?;
    Some(Key::new(key.code, key.modifiers | held))
}

fn modifiers(held: KeyModifiers) -> Modifiers {
    let pairs = [
        (KeyModifiers::SHIFT, Modifiers::SHIFT),
        (KeyModifiers::ALT, Modifiers::ALT),
        (KeyModifiers::CONTROL, Modifiers::CTRL),
        (KeyModifiers::SUPER, Modifiers::SUPER),
    ];
    pairs.into_iter().filter(|(theirs, _)| held.contains(*theirs)).map(|(_, ours)| ours).collect()
}

/// Only the release tells a click from a drag, so the app gets either one then, as a replay sends it.
#[derive(Default)]
pub struct Mouse {
    pressed: Option<Pos>,
}

impl Mouse {
    /// The words of the step that this event completes.
    pub fn step(
        &mut self,
        kind: MouseEventKind,
        at: Pos,
        held: KeyModifiers,
    ) -> Option<Vec<String>> {
        let scroll = |direction: Direction| format!("scroll {direction} {at}");
        let line = match kind {
            MouseEventKind::Down(_) => {
                self.pressed = Some(at);
                return None;
            }
            MouseEventKind::Up(button) => {
                let from = self.pressed.take()?;
                let line =
                    if from == at { format!("click {at}") } else { format!("drag {from} {at}") };
                match button {
                    MouseButton::Left => line,
                    MouseButton::Middle => format!("{line} --button {}", Button::Middle),
                    MouseButton::Right => format!("{line} --button {}", Button::Right),
                }
            }
            MouseEventKind::ScrollUp => scroll(Direction::Up),
            MouseEventKind::ScrollDown => scroll(Direction::Down),
            MouseEventKind::ScrollLeft => scroll(Direction::Left),
            MouseEventKind::ScrollRight => scroll(Direction::Right),
            MouseEventKind::Drag(_) | MouseEventKind::Moved => return None,
        };
        let flags = Modifiers::NAMED.into_iter().filter(|(_, bit)| modifiers(held).contains(*bit));
        let words = line.split(' ').map(str::to_owned);
        Some(words.chain(flags.map(|(name, _)| format!("--{name}"))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_get_the_names_that_steps_use() {
        let (plain, shift, ctrl) = (KeyModifiers::NONE, KeyModifiers::SHIFT, KeyModifiers::CONTROL);
        let cases = [
            (KeyCode::Char('Q'), shift, Some("Q")),
            (KeyCode::Char('É'), shift, Some("É")),
            (KeyCode::Char('5'), ctrl, Some("ctrl+]")),
            (KeyCode::Char('4'), ctrl, Some("ctrl+\\")),
            (KeyCode::Char(' '), ctrl, Some("ctrl+space")),
            (KeyCode::BackTab, shift, Some("shift+tab")),
            (KeyCode::PageDown, ctrl, Some("ctrl+pagedown")),
            (KeyCode::F(5), plain, Some("f5")),
            (KeyCode::F(20), plain, None),
            (KeyCode::CapsLock, plain, None),
        ];
        for (code, held, name) in cases {
            assert_eq!(key(KeyEvent::new(code, held)).map(|key| key.to_string()).as_deref(), name);
        }
    }
}
