//! Lets frameaudit verify each frame of a ratatui app against the buffer that the app drew.
//!
//! Replace `terminal.draw(render)` with [`draw(terminal, render)`](draw):
//!
//! ```
//! # use ratatui_core::{backend::Backend, terminal::Terminal};
//! # fn run<B: Backend + std::io::Write>(terminal: &mut Terminal<B>) -> Result<(), B::Error> {
//! frameaudit_ratatui::draw(terminal, |frame| frame.render_widget("Hello", frame.area()))?;
//! # Ok(())
//! # }
//! ```
//!
//! Under frameaudit, each call appends a `frame.intended` record to the audit log and writes its
//! marker to the terminal. Anywhere else it only calls [`Terminal::draw`].

mod recorder;
mod row;

use std::io::Write;
use std::sync::{LazyLock, Mutex, PoisonError};

use ratatui_core::backend::Backend;
use ratatui_core::terminal::{Frame, Terminal};

use recorder::Recorder;

static RECORDER: LazyLock<Option<Mutex<Recorder<std::fs::File>>>> =
    LazyLock::new(|| Recorder::from_env().map(Mutex::new));

/// [`Terminal::draw`], with the frame recorded for frameaudit.
///
/// # Errors
///
/// Only those of the backend. frameaudit reports a frame that could not be recorded.
pub fn draw<B: Backend + Write>(
    terminal: &mut Terminal<B>,
    render: impl FnOnce(&mut Frame),
) -> Result<(), B::Error> {
    try_draw(terminal, |frame| {
        render(frame);
        Ok::<(), B::Error>(())
    })
}

/// [`Terminal::try_draw`], with the frame recorded for frameaudit.
///
/// # Errors
///
/// Those of `render` and of the backend.
pub fn try_draw<B: Backend + Write, E: Into<B::Error>>(
    terminal: &mut Terminal<B>,
    render: impl FnOnce(&mut Frame) -> Result<(), E>,
) -> Result<(), B::Error> {
    let Some(recorder) = &*RECORDER else { return terminal.try_draw(render).map(drop) };
    // `CompletedFrame::area` is not the terminal's size for `Viewport::Fixed`. The size is read
    // first, so that a frame that overlaps a resize has the old one, and is skipped.
    let size = terminal.size();
    let frame = terminal.try_draw(render)?;
    let size = size.unwrap_or(frame.area.as_size());
    let marker = recorder.lock().unwrap_or_else(PoisonError::into_inner).append(size, frame.buffer);
    let backend = terminal.backend_mut();
    // A terminal that cannot be written to fails the next frame too.
    let _ = backend.write_all(marker.as_bytes());
    Backend::flush(backend)
}
