//! Serves the protocol to one client.
//!
//! Requests that name the same session run in order. Those of different sessions run in parallel.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::protocol::{
    self, CANCEL, Cancel, ErrorKind, INITIALIZE, Initialize, PROGRESS, ProgressNotification,
    Request, Result,
};
use super::{Caller, Progress};

/// The interval of `progress` notifications. A failed write of one also detects a killed client.
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);
/// Far above any pasted text, and a bound on the memory that one line can take.
const MAX_MESSAGE_BYTES: u64 = 16 << 20;

type Dispatch = dyn Fn(&str, Value, &Arc<dyn Caller>) -> Result<Value> + Send + Sync;

pub struct Connection {
    writer: Mutex<Box<dyn Write + Send>>,
    dispatch: Box<Dispatch>,
    is_initialized: AtomicBool,
    /// Set when no response can reach the client any more.
    is_closed: Arc<AtomicBool>,
    /// The requests that are queued or running.
    pending: Mutex<Vec<Arc<PendingRequest>>>,
}

struct PendingRequest {
    id: Option<Value>,
    is_cancelled: AtomicBool,
    is_closed: Arc<AtomicBool>,
    progress: Mutex<Progress>,
}

/// By session name. Each has a thread, which ends when its sender is dropped.
type Queues = HashMap<String, mpsc::Sender<Job>>;

/// The requests of one line.
struct Job {
    is_batch: bool,
    requests: Vec<(Request, Arc<PendingRequest>)>,
    responses: Vec<Value>,
}

impl Caller for PendingRequest {
    fn is_connected(&self) -> bool {
        !self.is_cancelled.load(Ordering::Relaxed) && !self.is_closed.load(Ordering::Relaxed)
    }

    fn report_progress(&self, progress: Progress) {
        *self.progress.lock().unwrap() = progress;
    }
}

impl Connection {
    /// `dispatch` executes a method with its parameters.
    pub fn new(
        writer: impl Write + Send + 'static,
        dispatch: impl Fn(&str, Value, &Arc<dyn Caller>) -> Result<Value> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            writer: Mutex::new(Box::new(writer)),
            dispatch: Box::new(dispatch),
            is_initialized: AtomicBool::new(false),
            is_closed: Arc::default(),
            pending: Mutex::default(),
        })
    }

    /// Serves until `reader` ends, a write fails or `is_interrupted`, and then cancels the pending
    /// requests. After the end of `reader` they get `drain_timeout` to finish.
    pub fn serve(
        self: &Arc<Self>,
        reader: impl Read + Send + 'static,
        drain_timeout: Duration,
        is_interrupted: impl Fn() -> bool,
    ) {
        // Each thread that works for the connection holds a sender.
        let (working, all_done) = mpsc::channel::<()>();
        let connection = self.clone();
        // It is not joined, since it may be blocked in a read.
        thread::spawn(move || {
            connection.read_messages(reader, &working);
            let _ = working.send(());
        });
        let mut deadline = None;
        loop {
            match all_done.recv_timeout(HEARTBEAT_INTERVAL) {
                Ok(()) => deadline = Some(Instant::now() + drain_timeout),
                Err(RecvTimeoutError::Timeout) => self.send_progress(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now())
                || self.is_closed.load(Ordering::Relaxed)
                || is_interrupted()
            {
                break;
            }
        }
        self.is_closed.store(true, Ordering::Relaxed);
    }

    fn read_messages(self: &Arc<Self>, reader: impl Read, working: &mpsc::Sender<()>) {
        let (mut reader, mut line, mut queues) =
            (BufReader::new(reader), Vec::new(), Queues::new());
        loop {
            let limit = MAX_MESSAGE_BYTES - line.len() as u64;
            match reader.by_ref().take(limit).read_until(b'\n', &mut line) {
                // A client sends nothing while it waits for a response.
                Err(error) if error.kind() == io::ErrorKind::TimedOut && !self.is_idle() => {
                    continue;
                }
                Ok(0) | Err(_) => return,
                Ok(_) => {}
            }
            let text = line.trim_prefix("\u{feff}".as_bytes()).trim_ascii();
            if line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
                let message = format!("the line is past the limit of {MAX_MESSAGE_BYTES} bytes");
                self.send_error(ErrorKind::InvalidRequest, message);
                let _ = reader.skip_until(b'\n');
            } else if !text.is_empty() {
                match serde_json::from_slice(text) {
                    Ok(message) => self.accept_message(message, &mut queues, working),
                    Err(error) => self.send_error(ErrorKind::ParseError, error),
                }
            }
            line.clear();
        }
    }

    fn is_idle(&self) -> bool {
        self.pending.lock().unwrap().is_empty()
    }

    fn accept_message(
        self: &Arc<Self>,
        message: Value,
        queues: &mut Queues,
        working: &mpsc::Sender<()>,
    ) {
        let was_idle = self.is_idle();
        let (is_batch, messages) = match message {
            Value::Array(messages) if !messages.is_empty() => (true, messages),
            message => (false, vec![message]),
        };
        let mut job = Job { is_batch, requests: Vec::new(), responses: Vec::new() };
        for message in messages {
            match Request::from_message(message) {
                Ok(request) => self.accept_request(request, &mut job),
                Err(response) => job.responses.push(response),
            }
        }
        let Some((first, _)) = job.requests.first() else { return self.run_job(job) };
        let name = first.params["session"].as_str().unwrap_or_default().to_owned();
        // A thread stays for the next request of its session, but those of old names must not pile up.
        if was_idle {
            queues.retain(|other, _| *other == name);
        }
        let queue = queues.entry(name).or_insert_with(|| {
            let ((sender, jobs), connection, working) =
                (mpsc::channel(), self.clone(), working.clone());
            thread::spawn(move || {
                (jobs.iter().for_each(|job| connection.run_job(job)), drop(working))
            });
            sender
        });
        let _ = queue.send(job);
    }

    /// Responds at once to the requests that concern the connection, and queues the others.
    fn accept_request(&self, request: Request, job: &mut Job) {
        let result = match &*request.method {
            INITIALIZE => protocol::parse_params(request.params)
                .and_then(Initialize::negotiate)
                .inspect(|_| self.is_initialized.store(true, Ordering::Relaxed))
                .map(|info| json!(info)),
            _ if !self.is_initialized.load(Ordering::Relaxed) => Err(ErrorKind::NotInitialized
                .build_error(format!(
                    "call `{INITIALIZE}` with {{\"protocol\": {}}} first",
                    protocol::VERSION
                ))),
            CANCEL => protocol::parse_params(request.params).map(|Cancel { id }| {
                let pending = self.pending.lock().unwrap();
                let matching = pending.iter().filter(|request| request.id.as_ref() == Some(&id));
                matching.for_each(|request| request.is_cancelled.store(true, Ordering::Relaxed));
                Value::Null
            }),
            _ => {
                let pending = Arc::new(PendingRequest {
                    id: request.id.clone(),
                    is_cancelled: AtomicBool::new(false),
                    is_closed: self.is_closed.clone(),
                    progress: Mutex::default(),
                });
                self.pending.lock().unwrap().push(pending.clone());
                return job.requests.push((request, pending));
            }
        };
        job.responses.extend(request.id.map(|id| protocol::build_response(id, result)));
    }

    fn run_job(&self, Job { is_batch, requests, mut responses }: Job) {
        for (Request { id, method, params }, pending) in requests {
            let caller: Arc<dyn Caller> = pending.clone();
            let dispatch = AssertUnwindSafe(|| (self.dispatch)(&method, params, &caller));
            let result = match caller.is_connected() {
                // Without a response the client would wait for ever.
                true => panic::catch_unwind(dispatch).unwrap_or_else(|_| {
                    Err(ErrorKind::Failed.build_error(format!("`{method}` panicked; see stderr")))
                }),
                false => Err(ErrorKind::Cancelled.build_error("the request was cancelled")),
            };
            self.pending.lock().unwrap().retain(|other| !Arc::ptr_eq(other, &pending));
            responses.extend(id.map(|id| protocol::build_response(id, result)));
        }
        if is_batch && !responses.is_empty() {
            responses = vec![responses.into()];
        }
        responses.iter().for_each(|response| self.send(response));
    }

    fn send_progress(&self) {
        // A write that is blocked on a client that does not read must not delay the shutdown.
        let Ok(mut writer) = self.writer.try_lock() else { return };
        let pending = self.pending.lock().unwrap().clone();
        for request in pending {
            let Some(id) = request.id.clone() else { continue };
            let params =
                ProgressNotification { id, progress: request.progress.lock().unwrap().clone() };
            let message = json!({ "jsonrpc": "2.0", "method": PROGRESS, "params": params });
            self.write_message(&mut *writer, &message);
        }
    }

    fn send_error(&self, kind: ErrorKind, message: impl std::fmt::Display) {
        self.send(&protocol::build_response(Value::Null, Err(kind.build_error(message))));
    }

    fn send(&self, message: &Value) {
        self.write_message(&mut *self.writer.lock().unwrap(), message);
    }

    fn write_message(&self, writer: impl Write, message: &Value) {
        if protocol::send(writer, message).is_err() {
            self.is_closed.store(true, Ordering::Relaxed);
        }
    }
}
