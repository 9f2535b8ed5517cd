//! Takes each frame from the view to the executor, and logs the core's and the backend's side.

use std::str::FromStr;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;
use frameaudit_analyzers::{Rule, text};
use serde_json::{Value, json};

use super::Fault;
use super::executor::{Executor, Frame};
use super::log::{self, Dumps, Log, Scope};
use super::model::{Model, Route};
use super::view;

#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Worker,
    Inline,
}

impl FromStr for Mode {
    type Err = anyhow::Error;

    fn from_str(word: &str) -> Result<Self> {
        text::keyword("mode", word)
    }
}

enum Transport {
    Worker { frames: Sender<Frame>, results: Receiver<i32> },
    Inline(Box<Executor>),
}

pub struct Backend {
    mode: Mode,
    log: Log,
    dumps: Option<Dumps>,
    transport: Transport,
    submitted: u64,
    /// The number of resizes that the engine has heard of, once it has a size.
    resizes: Option<u64>,
    /// The fault of a single frame, until it has struck the first one of the stars route.
    waiting_fault: Fault,
}

impl Backend {
    pub fn start(mode: Mode, mut log: Log, model: &Model) -> Self {
        log.context = context(mode, model);
        let (executor_log, fault) = (log.clone(), model.fault);
        let transport = match mode {
            Mode::Inline => {
                Transport::Inline(Executor::start(Scope::BackendInline, executor_log, fault).into())
            }
            Mode::Worker => {
                log.emit(
                    Scope::Backend,
                    "worker.spawn",
                    &[&json!({"frameTransport": "transfer-v1"})],
                );
                let ((frames, inbox), (outbox, results)) = (mpsc::channel(), mpsc::channel());
                std::thread::spawn(move || {
                    let mut executor = Executor::start(Scope::Worker, executor_log, fault);
                    inbox.iter().try_for_each(|frame| outbox.send(executor.show(&frame)))
                });
                Transport::Worker { frames, results }
            }
        };
        // These faults show rules for apps without drawlists, and would be a frame-mismatch too.
        let is_screen_fault = matches!(
            fault.rule,
            Some(Rule::Differs | Rule::ErrorOutput | Rule::StyleLeak | Rule::CursorMisplaced)
        );
        let dumps = Dumps::from_env().filter(|_| !is_screen_fault);
        Self { mode, log, dumps, transport, submitted: 0, resizes: None, waiting_fault: fault }
    }

    /// Builds a frame and waits until it is on the terminal.
    pub fn render(&mut self, model: &Model) -> Result<()> {
        let fault = match model.route {
            Route::Stars => std::mem::take(&mut self.waiting_fault),
            _ => Fault::default(),
        };
        self.log.context = context(self.mode, model);
        let view::Drawn { mut drawlist, table } = view::draw(model);
        if let Some(layout) = table {
            self.log.emit(Scope::TableWidget, "table.layout", &[&layout]);
        }
        drawlist.count -= u32::from(fault.is(Rule::InvalidDrawlist));
        let list = drawlist.finish();
        let fingerprint = log::fingerprint(&list);
        let key = json!({"tick": self.submitted, "hash32": fingerprint["hash32"]});
        self.log.emit(Scope::WidgetRenderer, "drawlist.built", &[&key, &fingerprint]);
        match fault.is(Rule::MalformedRecord) {
            true => self.log.emit_torn(Scope::WidgetRenderer, "backend.request", &[&key]),
            false => self.log.emit(Scope::WidgetRenderer, "backend.request", &[&key]),
        }

        self.submitted += 1;
        let is_resized = self.resizes.replace(model.resizes) != Some(model.resizes);
        let resized = is_resized.then_some(model.terminal);
        let frame = Frame { seq: self.submitted, list, resized, fault };
        let Some(result) = self.submit(frame, model.route)? else { return Ok(()) };
        self.log.emit(Scope::WidgetRenderer, "backend.accepted", &[&key]);
        if result < 0 {
            let detail = json!({"detail": format!("engine_present failed: code={result}")});
            self.log.emit(Scope::WidgetRenderer, "backend.completed_error", &[&key, &detail]);
        } else {
            self.log.emit(Scope::WidgetRenderer, "backend.completed", &[&key]);
        }
        Ok(())
    }

    /// The engine's result, unless the frame never reached it.
    fn submit(&mut self, mut frame: Frame, route: Route) -> Result<Option<i32>> {
        let (scope, transport) = match self.mode {
            Mode::Worker => (Scope::Backend, "transfer-v1"),
            Mode::Inline => (Scope::BackendInline, "inline-v1"),
        };
        let id =
            json!({"frameSeq": frame.seq, "submitPath": "requestFrame", "transport": transport});
        self.log.emit(scope, "frame.submitted", &[&id, &log::fingerprint(&frame.list)]);
        if let Some(dumps) = &mut self.dumps {
            dumps.save(scope, frame.seq, &route.to_string(), &frame.list)?;
        }
        if frame.fault.is(Rule::FrameLost) {
            return Ok(None);
        }
        if frame.fault.is(Rule::HashMismatch) {
            corrupt(&mut frame.list);
        }
        match &mut self.transport {
            Transport::Inline(executor) => {
                executor.log.context = self.log.context.clone();
                Ok(Some(executor.show(&frame)))
            }
            Transport::Worker { frames, results } => {
                self.log.emit(scope, "frame.transfer.publish", &[&id]);
                frames.send(frame)?;
                let result = results.recv()?;
                self.log.emit(scope, "frame.accepted", &[&id]);
                self.log.emit(
                    scope,
                    "frame.completed",
                    &[&id, &json!({"completedResult": result})],
                );
                Ok(Some(result))
            }
        }
    }
}

fn context(mode: Mode, model: &Model) -> Value {
    json!({
        "route": model.route.to_string(),
        "viewportCols": model.viewport.cols,
        "viewportRows": model.viewport.rows,
        "executionMode": <&str>::from(mode),
    })
}

/// Flips one bit of the title, which leaves the list well formed.
pub fn corrupt(list: &mut [u8]) {
    const WORD: &[u8] = b"Observatory";
    if let Some(at) = list.windows(WORD.len()).position(|window| window == WORD) {
        list[at] ^= 1;
    }
}
