//! Sends what a user does to the app, and writes it down.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use frameaudit_analyzers::recording::{self, ExitStatus, Note, Outcome, Settled};

use super::arrival::Arrival;
use super::password::{Piece, Stroke};
use super::transcript::Transcript;
use crate::scenario::input::Key;
use crate::scenario::{Input, Operation, Step};
use crate::session::Session;
use crate::target::SessionError;

/// How long input is given to settle. Nothing is drawn for the user meanwhile, so about a frame.
const SETTLE_TIMEOUT: Duration = Duration::from_millis(15);
/// A replay holds its first key until the app is ready, and so do we, if that is soon.
const READY_TIMEOUT: Duration = Duration::from_secs(3);
/// Time for a slow app to echo or star the last of a text, before that is judged.
const ECHO_TIMEOUT: Duration = Duration::from_millis(120);
/// The same for an app that has drawn nothing at all since.
const FIRST_ECHO_TIMEOUT: Duration = Duration::from_millis(600);
/// To blank a shorter secret would take its letters out of everything that the app draws.
const MIN_SECRET_LENGTH: usize = 4;

pub enum UserAction {
    Text(Piece),
    /// The words of a step that sends input.
    Step(Vec<String>),
    Snapshot,
}

impl UserAction {
    pub fn key(key: Key) -> Self {
        Self::Step(vec!["key".to_owned(), key.to_string()])
    }
}

#[derive(Default)]
pub struct StepRecorder {
    pub transcript: Transcript,
    pub arrival: Arrival,
    last: Option<Sent>,
    is_in_step: bool,
    /// The lengths of the app's logs when the current text began.
    log_lengths: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Sent {
    time: Instant,
    /// How much the app had written before.
    output: u64,
    /// The app was seen to be done with it.
    is_done: bool,
}

impl StepRecorder {
    pub fn take(&mut self, session: &mut Session, action: UserAction) -> Result<()> {
        if session.recorder.ending().is_some() {
            return Ok(());
        }
        let screen = session.screen();
        // A hint that comes while a password is typed must not cut it in two.
        let awaited = self.arrival.awaited(&screen);
        if let Some((text, took)) = awaited.filter(|_| !self.transcript.is_in_secret(&screen)) {
            self.end_text(session)?;
            self.transcript.wait(&text);
            self.transcript.give_time(took);
        }
        match action {
            UserAction::Text(piece) => {
                let input = piece.input();
                self.await_start(session, &input)?;
                if let (Piece::Edit(key), false) = (&piece, self.transcript.is_in_text()) {
                    return self.take(session, UserAction::key(*key));
                }
                if !self.transcript.is_in_text() {
                    // Nobody knows yet whether the text is a secret.
                    self.begin_step(session, "type …")?;
                    self.log_lengths = session.logs.get_lengths();
                }
                let (before, was_muted) = (session.screen(), is_muted(session));
                session.recorder.hides_input = true;
                let sent = self.send(session, &input);
                session.recorder.hides_input = false;
                if sent? {
                    let is_muted = was_muted || is_muted(session);
                    self.transcript.stroke(Stroke { piece, before, is_muted });
                }
            }
            UserAction::Step(words) => {
                let Step { action, operation, .. } = Step::from_words(&words, Path::new(""))?;
                let Operation::Input(input) = operation else { return Ok(()) };
                self.await_start(session, &input)?;
                self.end_text(session)?;
                self.begin_step(session, action.as_str())?;
                if self.send(session, &input)? {
                    self.transcript.step(words, Instant::now());
                }
            }
            UserAction::Snapshot => {
                self.end_text(session)?;
                let text = self.transcript.snapshot();
                self.begin_step(session, &text)?;
            }
        }
        Ok(())
    }

    pub fn conclude(&mut self, session: &mut Session) -> Result<()> {
        self.end_text(session)?;
        self.end_step(session)?;
        // A death by a signal is not written down as if it were right.
        if let Some(ExitStatus::Code { code }) = session.recorder.ending() {
            let words = vec!["exit".to_owned(), code.to_string()];
            session.apply(&Step::from_words(&words, Path::new(""))?)?;
            self.transcript.step(words, Instant::now());
            self.transcript.give_time(self.last.map_or_default(|sent| sent.time.elapsed()));
        }
        Ok(())
    }

    fn await_start(&mut self, session: &mut Session, input: &Input) -> Result<()> {
        if self.last.is_none() {
            SessionError::ignore_step_failure(session.prepare(Some(input), READY_TIMEOUT))?;
        }
        Ok(())
    }

    /// False if the app takes no such input, as when it has just let go of the mouse.
    fn send(&mut self, session: &mut Session, input: &Input) -> Result<bool> {
        let output = session.recorder.output;
        let settled = SessionError::ignore_step_failure(session.send(input, SETTLE_TIMEOUT))?;
        self.last =
            Some(Sent { time: Instant::now(), output, is_done: settled == Some(Settled::Rest) });
        self.arrival.restart(Instant::now());
        Ok(settled.is_some())
    }

    fn end_text(&mut self, session: &mut Session) -> Result<()> {
        if let Some(sent) = self.last.filter(|sent| !sent.is_done && self.transcript.is_in_text()) {
            session.idle(ECHO_TIMEOUT.saturating_sub(sent.time.elapsed()))?;
            if session.recorder.output == sent.output {
                session.idle(FIRST_ECHO_TIMEOUT.saturating_sub(sent.time.elapsed()))?;
            }
        }
        let secrets = self.transcript.end_text(&session.screen());
        if !secrets.is_empty() {
            session.logs.mark_typed_since(std::mem::take(&mut self.log_lengths));
        }
        let mut long = secrets.iter().filter(|secret| secret.chars().count() >= MIN_SECRET_LENGTH);
        long.try_for_each(|secret| session.declare_secret(secret))
    }

    /// In the run directory, a step lasts until the user does the next thing.
    fn begin_step(&mut self, session: &mut Session, text: &str) -> Result<()> {
        self.end_step(session)?;
        self.is_in_step = true;
        session.recorder.record(&recording::Event::Step(text.into()))
    }

    fn end_step(&mut self, session: &mut Session) -> Result<()> {
        match std::mem::take(&mut self.is_in_step) {
            true => session.recorder.note(Note::StepEnd(Outcome::default())),
            false => Ok(()),
        }
    }
}

/// The terminal is reading a line without echo.
fn is_muted(session: &Session) -> bool {
    session.recorder.now().tty.is_some_and(|tty| tty.canonical && !tty.echo)
}
