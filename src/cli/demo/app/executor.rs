//! Gives frames to the engine, on the worker thread or inline, and logs what became of them.

use std::io::{self, Write};
use std::time::Duration;

use frameaudit_analyzers::drawlist::Drawlist;
use frameaudit_analyzers::{Rule, Size};
use serde_json::{Value, json};

use super::Fault;
use super::drawlist;
use super::engine::Engine;
use super::log::{self, Log, Scope};

/// How long the `frame-slow` fault holds its frame.
const STALL: Duration = Duration::from_millis(800);
/// The engine's result when it cannot write to the terminal.
const PLATFORM_ERROR: i32 = -6;

pub struct Frame {
    pub seq: u64,
    pub list: Vec<u8>,
    /// The terminal's size, if the engine does not know it yet.
    pub resized: Option<Size>,
    /// The fault that strikes this frame alone.
    pub fault: Fault,
}

pub struct Executor {
    scope: Scope,
    pub log: Log,
    engine: Engine,
    has_native_trace: bool,
    executed: u64,
}

impl Executor {
    pub fn start(scope: Scope, log: Log, fault: Fault) -> Self {
        let engine = Engine::new(fault, scope == Scope::BackendInline && fault.is(Rule::Differs));
        log.emit(scope, "engine.ready", &[&json!({"engineId": 1})]);
        let traces =
            scope == Scope::Worker && log::switch("REZI_FRAME_AUDIT_NATIVE") != Some(false);
        if traces {
            log.emit(scope, "native.debug.enable", &[&json!({"rc": 0, "enabled": true})]);
        }
        let has_native_trace = traces && !fault.is(Rule::NativeTraceMissing);
        Self { scope, log, engine, has_native_trace, executed: 0 }
    }

    /// Shows a frame and returns the engine's result, which is negative for a failure.
    pub fn show(&mut self, frame: &Frame) -> i32 {
        let seq = json!({"frameSeq": frame.seq});
        let emit = |stage, fields: Value| self.log.emit(self.scope, stage, &[&seq, &fields]);
        if self.scope == Scope::Worker {
            emit("frame.received", json!({"byteLen": frame.list.len()}));
        }
        emit("frame.submit.payload", log::fingerprint(&frame.list));
        if let Some(size) = frame.resized {
            self.engine.resize(size);
        }
        let list = Drawlist::parse(&frame.list);
        let mut bytes = frame.list.clone();
        if frame.fault.is(Rule::FrameMismatch) {
            super::backend::corrupt(&mut bytes);
        }
        self.engine.execute(&bytes);
        self.executed += 1;
        emit("frame.submit.result", json!({"submitResult": 0}));
        if self.has_native_trace {
            self.trace(&list);
        }
        emit("frame.accepted", Value::Null);

        if frame.fault.is(Rule::FrameSlow) {
            std::thread::sleep(STALL);
        }
        let mut terminal: Box<dyn Write> = match frame.fault.is(Rule::FrameFailed) {
            true => Box::new(io::Cursor::new([0; 0])),
            false => Box::new(io::stdout().lock()),
        };
        let result = self.engine.present(&mut terminal).map_or(PLATFORM_ERROR, |()| 0);
        emit("frame.present.result", json!({"presentResult": result}));
        emit("frame.completed", json!({"completedResult": result}));
        result
    }

    /// The engine's own account of the list that it has just executed.
    fn trace(&self, list: &Drawlist) {
        let id = self.executed.to_string();
        let ids = json!({"reason": "post-submit", "recordId": id, "frameId": id});
        let header = json!({"category": 3, "severity": 1, "code": 0x0301, "payloadSize": 48});
        let summary = json!({
            "totalBytes": list.bytes, "cmdCount": list.commands.len(),
            "version": drawlist::VERSION, "validationResult": 0, "executionResult": 0,
        });
        self.log.emit(self.scope, "native.debug.header", &[&ids, &header]);
        self.log.emit(self.scope, "native.drawlist.summary", &[&ids, &summary]);
    }
}
