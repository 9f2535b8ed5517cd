//! The recorder's loop: it shows what the app draws, and takes what the user does.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use anyhow::Result;
use crossterm::event::{self, Event, KeyEventKind};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::terminal::{Mode, Modes};
use frameaudit_analyzers::text;

use super::Hotkeys;
use super::events::{self, Mouse};
use super::password::Piece;
use super::step_recorder::{StepRecorder, UserAction};
use super::transcript::Transcript;
use super::view::View;
use crate::os::cancel::Cancel;
use crate::os::hang_up;
use crate::scenario::Scenario;
use crate::session::{Session, SessionHandle, SnapshotMode};

enum Message {
    Input(Event),
    /// There is a new [`ScreenUpdate`].
    ScreenChanged,
    Stop,
}

struct ScreenUpdate {
    screen: Screen,
    modes: Modes,
    has_ended: bool,
}

/// The newest update that is not on show yet. An outer terminal that is slow skips the others.
#[derive(Clone, Default)]
struct PendingUpdate(Arc<Mutex<Option<ScreenUpdate>>>);

impl PendingUpdate {
    fn lock(&self) -> MutexGuard<'_, Option<ScreenUpdate>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Recorder {
    handle: SessionHandle,
    step_recorder: Arc<Mutex<StepRecorder>>,
    hotkeys: Hotkeys,
    messages: (Sender<Message>, Receiver<Message>),
    pending_update: PendingUpdate,
}

impl Recorder {
    pub fn start(
        scenario: Scenario,
        output_directory: Option<&std::path::Path>,
        hotkeys: Hotkeys,
    ) -> Result<Self> {
        let (messages, pending_update) = (mpsc::channel(), PendingUpdate::default());
        let (sender, slot) = (messages.0.clone(), pending_update.clone());
        let handle = SessionHandle::start(
            scenario,
            output_directory,
            SnapshotMode::Check,
            move |session| {
                let modes = session.recorder.terminal().modes().clone();
                let has_ended = session.recorder.ending().is_some();
                let screen = match modes.has(Mode::SynchronizedUpdate) {
                    true => session.recorder.terminal().screen().clone(),
                    false => session.screen(),
                };
                if slot.lock().replace(ScreenUpdate { screen, modes, has_ended }).is_none() {
                    let _ = sender.send(Message::ScreenChanged);
                }
            },
        )?;
        Ok(Self { handle, step_recorder: Arc::default(), hotkeys, messages, pending_update })
    }

    /// Until the app ends, the stop key is pressed, or a signal comes.
    pub fn run_event_loop(&mut self, signal: &Cancel) -> Result<()> {
        let (mut view, mut mouse) = (View::enter()?, Mouse::default());
        listen(&self.messages.0, signal.clone());
        while let Ok(message) = self.messages.1.recv() {
            let event = match message {
                Message::Stop => break,
                Message::Input(event) => event,
                Message::ScreenChanged => {
                    let Some(update) = self.pending_update.lock().take() else { continue };
                    if update.has_ended {
                        break;
                    }
                    self.step_recorder.lock().unwrap().arrival.see(&update.screen, Instant::now());
                    view.follow(&update.modes)?;
                    view.draw(&update.screen, &self.status())?;
                    continue;
                }
            };
            let action = match event {
                Event::Key(key) if key.kind == KeyEventKind::Release => None,
                Event::Key(key) => match events::key(key) {
                    Some(key) if key == self.hotkeys.stop => break,
                    Some(key) if key == self.hotkeys.snapshot => Some(UserAction::Snapshot),
                    key => {
                        key.map(|key| Piece::of(key).map_or(UserAction::key(key), UserAction::Text))
                    }
                },
                Event::Paste(text) => Piece::paste(&text).map(UserAction::Text),
                Event::Mouse(event) => view
                    .cell(event.column, event.row)
                    .and_then(|at| mouse.step(event.kind, at, event.modifiers))
                    .map(UserAction::Step),
                Event::Resize(cols, rows) => {
                    view.resize(cols, rows);
                    // Each call is followed by a update.
                    self.handle.call(|_| Ok(None))?
                }
                Event::FocusGained | Event::FocusLost => None,
            };
            if let Some(action) = action {
                self.call(|steps, session| steps.take(session, action))?;
            }
        }
        self.call(StepRecorder::conclude)
    }

    fn call(
        &self,
        work: impl FnOnce(&mut StepRecorder, &mut Session) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let step_recorder = self.step_recorder.clone();
        self.handle.call(move |session| work(&mut step_recorder.lock().unwrap(), session))
    }

    pub fn finish(self) -> (SessionHandle, Transcript) {
        let transcript = std::mem::take(&mut self.step_recorder.lock().unwrap().transcript);
        (self.handle, transcript)
    }

    fn status(&self) -> String {
        let Hotkeys { snapshot, stop } = self.hotkeys;
        let taken =
            text::count(self.step_recorder.lock().unwrap().transcript.snapshots(), "snapshot");
        format!(" recording | {snapshot} snapshot | {stop} stop | {taken}")
    }
}

/// The threads end with the process.
fn listen(messages: &Sender<Message>, signal: Cancel) {
    let (typed, signalled) = (messages.clone(), messages.clone());
    thread::spawn(move || {
        while event::read().is_ok_and(|event| typed.send(Message::Input(event)).is_ok()) {}
        typed.send(Message::Stop)
    });
    thread::spawn(move || {
        hang_up::wait(&signal);
        signalled.send(Message::Stop)
    });
}
