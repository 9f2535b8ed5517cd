//! A prompt for the observer's name, with the cursor placed by the label's length in bytes.

use std::io::{self, stdout};

use crossterm::cursor::MoveToColumn;
use crossterm::event::{self, Event, KeyCode};
use crossterm::style::Print;
use crossterm::{execute, terminal};

const LABEL: &str = "Observer ❯ ";

/// Echoes characters until Enter or another key that is not text.
pub fn read_observer_name() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    let mut line = LABEL.to_owned();
    loop {
        execute!(stdout(), MoveToColumn(0), Print(&line), MoveToColumn(line.len() as u16))?;
        if let Event::Key(key) = event::read()? {
            let KeyCode::Char(character) = key.code else { break };
            line.push(character);
        }
    }
    execute!(stdout(), Print("\r\n"))?;
    terminal::disable_raw_mode()
}
