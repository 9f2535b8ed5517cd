//! What each key does.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// So many frames on, or back if negative.
    Frames(isize),
    NextStep,
    PreviousStep,
    NextFinding,
    PreviousFinding,
    Play,
    /// Moves the view right and down, in quarters of its size.
    Pan(i16, i16),
    SeekMarks,
    MarkChanged,
    MarkRewritten,
    History,
    Help,
    Quit,
}

const HELP: [(&str, &str); 13] = [
    ("left right", "previous and next frame"),
    ("pgup pgdn", "ten frames"),
    ("home end", "first and last frame"),
    ("[ ]", "previous and next step"),
    ("p n", "previous and next finding"),
    ("space", "play or pause"),
    ("c", "mark the cells that changed"),
    ("r", "mark those rewritten for nothing"),
    ("h j k l", "move over a larger recording"),
    ("f", "move to marks out of view"),
    ("s", "show or hide the history"),
    ("?", "these keys"),
    ("q", "quit"),
];

pub fn help() -> Vec<String> {
    HELP.iter().map(|(keys, description)| format!("  {keys:<12}{description}")).collect()
}

pub fn action(key: KeyEvent) -> Option<Operation> {
    use KeyCode::{Char, Down, End, Esc, Home, Left, PageDown, PageUp, Right, Up};
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return (key.code == Char('c')).then_some(Operation::Quit);
    }
    Some(match key.code {
        Left | Char(',') => Operation::Frames(-1),
        Right | Char('.') => Operation::Frames(1),
        PageUp => Operation::Frames(-10),
        PageDown => Operation::Frames(10),
        Home | Char('g') => Operation::Frames(isize::MIN),
        End | Char('G') => Operation::Frames(isize::MAX),
        Char('[') => Operation::PreviousStep,
        Char(']') => Operation::NextStep,
        Char('p' | 'N') => Operation::PreviousFinding,
        Char('n') => Operation::NextFinding,
        Char(' ') => Operation::Play,
        Char('h') => Operation::Pan(-1, 0),
        Char('l') => Operation::Pan(1, 0),
        Up | Char('k') => Operation::Pan(0, -1),
        Down | Char('j') => Operation::Pan(0, 1),
        Char('f') => Operation::SeekMarks,
        Char('c') => Operation::MarkChanged,
        Char('r') => Operation::MarkRewritten,
        Char('s') => Operation::History,
        Char('?') => Operation::Help,
        Esc | Char('q') => Operation::Quit,
        _ => return None,
    })
}
