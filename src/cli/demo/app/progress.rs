//! A progress display that draws inline, on the main screen, for the faults that only such apps have.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use crossterm::cursor::{MoveTo, MoveToColumn, MoveUp};
use crossterm::event::{self, Event, KeyCode};
use crossterm::queue;
use crossterm::style::Print;
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use frameaudit_analyzers::Rule;

use super::Fault;

/// The rows of the live area above its last row, where the cursor rests.
const CURSOR_ROW_OFFSET: u16 = 2;

pub fn run(fault: Fault) -> Result<()> {
    terminal::enable_raw_mode()?;
    let outcome = handle_events(fault);
    terminal::disable_raw_mode()?;
    writeln!(stdout())?;
    outcome
}

fn handle_events(fault: Fault) -> Result<()> {
    // The first poll installs the handler for resizes.
    event::poll(Duration::ZERO)?;
    let mut frame = Vec::new();
    let mut exposure_count = 0;
    loop {
        let rule = "─".repeat(usize::from(terminal::size()?.0) - 1);
        let status = format!("{exposure_count} saved. j takes an exposure, q quits.");
        let live_area = format!("Observing Vega\r\n{rule}\r\n{status}");
        queue!(stdout(), BeginSynchronizedUpdate)?;
        stdout().write_all(&std::mem::take(&mut frame))?;
        queue!(stdout(), Print(live_area), EndSynchronizedUpdate)?;
        stdout().flush()?;

        let event = event::read()?;
        if fault.is(Rule::HistoryLost) && matches!(event, Event::Resize(..)) {
            queue!(frame, Clear(ClearType::All), MoveTo(0, 0))?;
        } else {
            // Too few rows, once a narrower terminal has wrapped the rule.
            let erase = Clear(ClearType::FromCursorDown);
            queue!(frame, MoveUp(CURSOR_ROW_OFFSET), MoveToColumn(0), erase)?;
        }
        match event.as_key_press_event().map(|key| key.code) {
            Some(KeyCode::Char('q')) => return Ok(()),
            Some(KeyCode::Char('j')) => {
                exposure_count += 1;
                queue!(frame, Print(format!("wrote vega-{exposure_count}.fits\r\n")))?;
            }
            _ => {}
        }
    }
}
