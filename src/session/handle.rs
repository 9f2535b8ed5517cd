//! A session that stays up between calls: that of the Rust API, of a server and of `record`.

use std::path::{self, Path};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Recorded, RunConfig, Session, SnapshotMode};
use crate::os::cancel::Cancel;
use crate::scenario::Scenario;
use crate::target::SessionError;
use crate::target::directory::RunDirectory;

/// Calls that merely overlap queue. Behind a long step, an error is more useful than a wait.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(3);
/// How often a waiting call asks whether its caller is still connected.
const CONNECTION_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// Any length will do, since a command ends the wait.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3600);

/// One thread owns the [`Session`] and reads a command channel. Between commands it records, so that
/// the app never blocks on a full terminal or an unanswered query. Dropping the handle ends the app.
pub struct SessionHandle {
    /// As the session has it, with an absolute directory.
    pub config: RunConfig,
    commands: Sender<Command>,
    active: Arc<Mutex<Option<Arc<Call>>>>,
    /// None after `finish`.
    thread: Mutex<Option<JoinHandle<()>>>,
    _directory: RunDirectory,
}

struct Call {
    description: String,
    /// Set by the thread when it starts the call, or by the caller when it withdraws the call.
    is_claimed: AtomicBool,
}

impl Call {
    fn new(description: String) -> Arc<Self> {
        Arc::new(Self { description, is_claimed: AtomicBool::new(false) })
    }
}

/// A command ends the thread by taking the session. Its second argument is the result of recording
/// since the last command.
type Command = (Arc<Call>, Box<dyn FnOnce(&mut Option<Session>, Result<()>) + Send>);

impl SessionHandle {
    /// Launches the scenario's app, and leaves its steps to the caller. `observer` is called after
    /// each command, and after each event between commands.
    pub fn start(
        scenario: Scenario,
        output_directory: Option<&Path>,
        snapshot_mode: SnapshotMode,
        observer: impl Fn(&mut Session) + Send + 'static,
    ) -> Result<Self> {
        scenario.validate()?;
        refuse_matrix(&scenario)?;
        let directory = RunDirectory::claim(output_directory)?;
        let config = RunConfig::new(scenario, path::absolute(&directory.path)?, Cancel::new()?);
        let config = RunConfig { snapshot_mode, ..config };
        let session = Session::start(config.clone())?;
        let ((commands, receiver), active) = (mpsc::channel(), Arc::new(Mutex::new(None)));
        let thread = thread::Builder::new().spawn({
            let active = active.clone();
            move || serve_commands(session, &receiver, &active, observer)
        });
        let thread = Mutex::new(Some(thread.context("cannot start the session's thread")?));
        Ok(Self { config, commands, active, thread, _directory: directory })
    }

    /// Runs `work` on the session's thread.
    pub fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call_for_client(String::new(), &|| true, work)
    }

    /// As [`call`](Self::call), but `work` is cancelled once `is_connected` returns false.
    /// `description` names it to calls that time out behind it.
    pub fn call_for_client<T: Send + 'static>(
        &self,
        description: String,
        is_connected: &dyn Fn() -> bool,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(&Call::new(description), is_connected, |session, recorded| {
            recorded.and_then(|()| work(session.as_mut().expect("the thread ends without one")))
        })
        .map_err(|error| if self.is_finishing() { self.build_stopped_error() } else { error })
    }

    fn is_finishing(&self) -> bool {
        !self.thread.try_lock().is_ok_and(|thread| thread.is_some())
    }

    /// Whether a call is running.
    pub fn is_busy(&self) -> bool {
        self.active.lock().unwrap().is_some()
    }

    /// Cancels any call, ends the app and completes the run directory.
    pub fn finish(&self) -> Result<Recorded> {
        // Held to the end, so that a second call returns only when the directory is complete.
        let mut slot = self.thread.lock().unwrap();
        // A thread that does not respond is detached.
        let thread = slot.take().ok_or_else(|| self.build_stopped_error())?;
        let call = Call::new("stopping".into());
        let is_connected = || {
            if self
                .active
                .lock()
                .unwrap()
                .as_ref()
                .is_some_and(|active| !Arc::ptr_eq(active, &call))
            {
                self.config.cancel.cancel();
            }
            true
        };
        is_connected();
        let recorded = self.submit(&call, &is_connected, |session, recorded| {
            let session = session.take().expect("the thread ends without one");
            recorded.and_then(|()| Ok(session.finish()?))
        })?;
        let _ = thread.join();
        Ok(recorded)
    }

    fn submit<T: Send + 'static>(
        &self,
        call: &Arc<Call>,
        is_connected: &dyn Fn() -> bool,
        work: impl FnOnce(&mut Option<Session>, Result<()>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((sender, response), submitted) = (mpsc::channel(), Instant::now());
        {
            let active = self.active.lock().unwrap();
            let command =
                Box::new(move |session: &mut _, recorded| _ = sender.send(work(session, recorded)));
            self.commands.send((call.clone(), command)).map_err(|_| self.build_stopped_error())?;
            if active.is_none() {
                self.config.cancel.cancel();
            }
        }
        loop {
            match response.recv_timeout(CONNECTION_CHECK_INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => return Err(self.build_stopped_error()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let (is_connected, active) = (is_connected(), self.active.lock().unwrap());
            let withdraw = || !call.is_claimed.swap(true, Ordering::SeqCst);
            match &*active {
                _ if !is_connected && withdraw() => bail!(SessionError::Cancelled),
                Some(active) if !is_connected && Arc::ptr_eq(active, call) => {
                    self.config.cancel.cancel()
                }
                Some(active) if submitted.elapsed() >= QUEUE_TIMEOUT && withdraw() => {
                    bail!(
                        "the session has been busy with {} for {QUEUE_TIMEOUT:?}",
                        active.description
                    )
                }
                _ => {}
            }
        }
    }

    fn build_stopped_error(&self) -> anyhow::Error {
        anyhow!("the session has been stopped; its run is in {}", self.config.directory.display())
    }
}

impl Drop for SessionHandle {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.get_mut().ok().and_then(Option::take) {
            let _ = self.submit(&Call::new(String::new()), &|| true, |session, _| {
                Ok(session.take().map(drop))
            });
            let _ = thread.join();
        }
    }
}

fn serve_commands(
    session: Session,
    commands: &Receiver<Command>,
    active: &Mutex<Option<Arc<Call>>>,
    observer: impl Fn(&mut Session),
) {
    let (cancel, mut slot, mut recorded) = (session.config.cancel.clone(), Some(session), Ok(()));
    while let Some(session) = &mut slot {
        // Under the lock, so that a cancellation reaches only the call that it was meant for.
        let command = {
            let mut active = active.lock().unwrap();
            cancel.reset();
            let mut received = std::iter::repeat_with(|| commands.try_recv());
            let is_withdrawn = |(call, _): &Command| call.is_claimed.swap(true, Ordering::SeqCst);
            let command = received
                .find(|command| !command.as_ref().is_ok_and(is_withdrawn))
                .expect("it is endless");
            *active = command.as_ref().ok().map(|(call, _)| call.clone());
            command
        };
        match command {
            Ok((_, work)) => work(&mut slot, std::mem::replace(&mut recorded, Ok(()))),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                recorded = recorded.and_then(|()| record_until_cancelled(session, &observer));
                cancel.wait();
            }
        }
    }
}

/// Also returns when the app has ended.
fn record_until_cancelled(session: &mut Session, observer: impl Fn(&mut Session)) -> Result<()> {
    loop {
        observer(session);
        if session.recorder.ending().is_some() {
            return session.recorder.flush();
        }
        match session.poll_events(Instant::now() + IDLE_TIMEOUT) {
            Err(SessionError::Cancelled) => return Ok(()),
            result => result?,
        }
    }
}

fn refuse_matrix(Scenario { launch, options, matrix, .. }: &Scenario) -> Result<()> {
    let size_count: usize = matrix.get_size_ranges(launch).iter().map(|range| range.count()).sum();
    let settings = [
        ("more than one size", size_count > 1),
        ("more than one terminal", matrix.terminal.len() > 1),
        ("`vary`", matrix.has_variants()),
        ("`compare`", matrix.compare),
        ("`repeat`", matrix.repeat.is_some()),
        ("`repaint`", options.repaint),
    ];
    settings.into_iter().try_for_each(|(name, is_set)| {
        ensure!(!is_set, "{name} starts the app several times, so only `frameaudit run` takes it");
        Ok(())
    })
}
