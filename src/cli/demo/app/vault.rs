//! A second demo app for `explore`, whose crash takes nine particular keys in a row.

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::{Result, bail};
use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::{cursor, queue, style, terminal};

use super::{Fault, FullScreen};

/// The screen hints at none of them, and any other key starts again.
const CODE: [KeyCode; 9] = [
    KeyCode::Char('v'),
    KeyCode::Down,
    KeyCode::Char('7'),
    KeyCode::Char('x'),
    KeyCode::Tab,
    KeyCode::Char('G'),
    KeyCode::Char('m'),
    KeyCode::Char('/'),
    KeyCode::Enter,
];

pub fn run() -> Result<ExitCode> {
    let _screen = FullScreen::enter(Fault::default())?;
    let mut matched_count = 0;
    while let Some(expected) = CODE.get(matched_count) {
        draw_screen(matched_count)?;
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers) {
            (KeyCode::Char('q'), _) | (KeyCode::Char('c'), KeyModifiers::CONTROL) => {
                return Ok(ExitCode::SUCCESS);
            }
            (code, KeyModifiers::NONE | KeyModifiers::SHIFT) if code == *expected => {
                matched_count += 1
            }
            _ => matched_count = 0,
        }
    }
    bail!("the open vault has no view")
}

fn draw_screen(matched_count: usize) -> Result<()> {
    let line = format!("Vault {:.<9}  q quit", "*".repeat(matched_count));
    let visible = &line[..line.len().min(usize::from(terminal::size()?.0).saturating_sub(1))];
    let mut output = stdout().lock();
    queue!(
        output,
        cursor::MoveTo(0, 0),
        style::Print(visible),
        terminal::Clear(terminal::ClearType::FromCursorDown)
    )?;
    Ok(output.flush()?)
}
