//! Finds the frame, the step and the bytes that put a cell on the screen.

use std::path::Path;

use anyhow::{Result, ensure};
use frameaudit_analyzers::Pos;
use frameaudit_analyzers::recording::{Event, Recording};
use frameaudit_analyzers::screen::Cell;
use frameaudit_analyzers::terminal::{Emulator, Mode, ProfileName, Write};
use frameaudit_analyzers::timeline::{Frame, Observer, PlaybackState, Timeline};

use super::playback::{Seeker, When};

/// A cell and its origin.
pub struct Blame {
    /// For the right half of a wide character, that character.
    pub cell: Cell,
    /// None if the app never wrote or erased the cell.
    pub write: Option<Write>,
    /// The text of the write's step. None for the start-up.
    pub step: Option<String>,
}

/// Explains the cell at `pos` as it was at one moment of a run directory or a cast.
pub fn blame(path: &Path, terminal: Option<ProfileName>, when: When, pos: Pos) -> Result<Blame> {
    let recording = Recording::open(path)?.with_terminal(terminal);
    ensure!(
        !recording.manifest.window,
        "{} is a run in a window, which has no cells",
        path.display()
    );
    let mut timeline = Timeline::new(&recording.manifest);
    timeline.terminal().start_tracing();
    let mut tracer =
        Tracer { seeker: Seeker::new(when), pos, on_full_screen: Write::default(), write: None };
    for timed in recording {
        match timed? {
            _ if tracer.write.is_some() => break,
            // One read can both draw the full screen and leave it, so each sequence goes alone.
            (time, Event::Output(bytes)) => {
                for piece in bytes.chunk_by(|_, next| *next != 0x1b) {
                    let before = timeline.terminal().pending().written;
                    timeline.apply(time, &Event::Output(piece.into()), &mut tracer);
                    if ![0, before].contains(&timeline.terminal().pending().written) {
                        tracer.remember(timeline.terminal());
                    }
                }
            }
            (time, event) => timeline.apply(time, &event, &mut tracer),
        }
    }
    timeline.end(&mut tracer);

    let screen = tracer.seeker.screen(path)?;
    ensure!(screen.size().contains(pos), "cell {pos} is outside the {} screen", screen.size());
    let continues = screen.cell(pos).glyph.width() == 0;
    let cell = screen.cell(Pos::new(pos.col.saturating_sub(continues.into()), pos.row)).clone();
    let write = tracer.write.filter(|write| write.serial > 0);
    let index = write.as_ref().and_then(|write| (write.step as usize).checked_sub(1));
    Ok(Blame { cell, write, step: index.and_then(|index| tracer.seeker.steps.get(index).cloned()) })
}

struct Tracer {
    seeker: Seeker,
    pos: Pos,
    /// The cell's write on the alternate screen, which is gone once the app has left it.
    on_full_screen: Write,
    /// The answer, once the moment has come.
    write: Option<Write>,
}

impl Tracer {
    fn write_now(&self, terminal: &Emulator) -> Write {
        match terminal.size().contains(self.pos) {
            true => terminal.last_write(self.pos).clone(),
            false => Write::default(),
        }
    }

    fn remember(&mut self, terminal: &Emulator) {
        if terminal.modes().has(Mode::AlternateScreen) {
            self.on_full_screen = self.write_now(terminal);
        }
    }

    fn answer_if_found(&mut self, terminal: &Emulator) {
        if let (Some(found), None) = (&self.seeker.found, &self.write) {
            let was_left = found == terminal.last_screen() && found != terminal.screen();
            self.write =
                Some(if was_left { self.on_full_screen.clone() } else { self.write_now(terminal) });
        }
    }
}

impl Observer for Tracer {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        self.seeker.event(event, now, terminal);
        self.answer_if_found(terminal);
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        if terminal.screen().cells().any(|(_, cell)| !cell.glyph.is_blank()) {
            self.remember(terminal);
        }
        self.seeker.frame(frame, now, terminal);
        self.answer_if_found(terminal);
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.seeker.end(now, terminal);
        self.answer_if_found(terminal);
    }
}
