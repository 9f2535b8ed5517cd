//! The frame-audit log, the drawlist dumps and the app log, under Rezi's variables and formats.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime, UNIX_EPOCH};
use std::{env, process};

use anyhow::{Context, Result};
use frameaudit_analyzers::drawlist::{Drawlist, PREFIX, hash32};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum Scope {
    WidgetRenderer,
    TableWidget,
    Backend,
    Worker,
    #[strum(serialize = "backend-inline")]
    BackendInline,
}

#[derive(Clone)]
pub struct Log {
    file: Option<Arc<File>>,
    start: Instant,
    /// The app's state, which goes on every record but the worker's.
    pub context: Value,
}

impl Log {
    pub fn from_env() -> Result<Self> {
        let file = open("REZI_FRAME_AUDIT", "REZI_FRAME_AUDIT_LOG")?.map(Arc::new);
        Ok(Self { file, start: Instant::now(), context: Value::Null })
    }

    /// Appends a record that holds the fields of each of `parts`.
    pub fn emit(&self, scope: Scope, stage: &str, parts: &[&Value]) {
        append(self.file.as_deref(), &self.record(scope, stage, parts));
    }

    /// Appends half of a record, as a logger does that ignores a short write.
    pub fn emit_torn(&self, scope: Scope, stage: &str, parts: &[&Value]) {
        let record = self.record(scope, stage, parts);
        append(self.file.as_deref(), &record[..record.len() / 2]);
    }

    fn record(&self, scope: Scope, stage: &str, parts: &[&Value]) -> String {
        let micros = self.start.elapsed().as_micros() as u64;
        let (layer, clock) = match scope {
            Scope::WidgetRenderer | Scope::TableWidget => {
                ("core", json!({"tMs": micros as f64 / 1e3}))
            }
            _ => ("node", json!({"tUs": micros})),
        };
        let origin = json!({"pid": process::id(), "layer": layer, "scope": scope.to_string(), "stage": stage});
        let context = if scope == Scope::Worker { &Value::Null } else { &self.context };
        stamped(&[&[&clock, &origin, context], parts].concat())
    }
}

pub struct AppLog(Option<File>);

impl AppLog {
    pub fn from_env() -> Result<Self> {
        open("REZI_STARSHIP_DEBUG", "REZI_STARSHIP_DEBUG_LOG").map(Self)
    }

    pub fn emit(&self, scope: &str, fields: Value) {
        append(self.0.as_ref(), &stamped(&[&json!({"scope": scope}), &fields]));
    }
}

/// Saves drawlists as pairs of `.bin` and `.json` files.
pub struct Dumps {
    directory: PathBuf,
    route: Option<String>,
    left: u64,
}

impl Dumps {
    pub fn from_env() -> Option<Self> {
        Some(Self {
            directory: setting("REZI_FRAME_AUDIT_DUMP_DIR")
                .filter(|_| switch("REZI_FRAME_AUDIT") == Some(true))?
                .into(),
            route: setting("REZI_FRAME_AUDIT_DUMP_ROUTE"),
            left: setting("REZI_FRAME_AUDIT_DUMP_MAX")?.parse().ok()?,
        })
    }

    pub fn save(&mut self, scope: Scope, seq: u64, route: &str, list: &[u8]) -> Result<()> {
        if self.left == 0 || self.route.as_ref().is_some_and(|expected| expected != route) {
            return Ok(());
        }
        self.left -= 1;
        let (pid, millis) =
            (process::id(), SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis());
        let path =
            self.directory.join(format!("{millis}-pid{pid}-seq{seq}-{route}-{scope}-requestFrame"));
        let about = json!({
            "pid": pid, "frameSeq": seq, "route": route, "scope": scope.to_string(),
            "stage": "requestFrame", "byteLen": list.len(), "hash32": hash32(list),
        });
        fs::create_dir_all(&self.directory)
            .and_then(|()| fs::write(path.with_extension("bin"), list))
            .and_then(|()| fs::write(path.with_extension("json"), stamped(&[&about]) + "\n"))
            .with_context(|| format!("cannot dump a drawlist in {}", self.directory.display()))
    }
}

/// What a layer can say of the bytes that it holds.
pub fn fingerprint(list: &[u8]) -> Value {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let Drawlist { commands, broken, .. } = Drawlist::parse(list);
    let mut histogram = BTreeMap::<u16, u32>::new();
    commands.iter().for_each(|command| *histogram.entry(command.opcode.0).or_default() += 1);
    json!({
        "byteLen": list.len(),
        "hash32": hash32(list),
        "prefixHash32": hash32(&list[..list.len().min(PREFIX)]),
        "cmdCount": commands.len(),
        "totalSize": list.len(),
        "head16": hex(&list[..16]),
        "tail16": hex(&list[list.len() - 16..]),
        "opcodeHistogram": histogram,
        "cmdStreamValid": broken.is_none(),
    })
}

/// Whether a variable is on or off, if it is set.
pub fn switch(name: &str) -> Option<bool> {
    setting(name).map(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn open(switch_name: &str, path_name: &str) -> Result<Option<File>> {
    let path = setting(path_name).filter(|_| switch(switch_name) == Some(true));
    let open = |path: String| {
        let file = File::options().create(true).append(true).open(&path);
        file.with_context(|| format!("cannot open {path}, which {path_name} names"))
    };
    path.map(open).transpose()
}

/// One JSON object with the time and the fields of each of `parts`.
fn stamped(parts: &[&Value]) -> String {
    let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let mut record = Map::from_iter([("ts".to_owned(), now.into())]);
    record.extend(parts.iter().filter_map(|part| part.as_object().cloned()).flatten());
    Value::Object(record).to_string()
}

fn append(file: Option<&File>, line: &str) {
    // One write keeps the two threads' lines apart. A log that fails must not stop the app.
    if let Some(mut file) = file {
        file.write_all(format!("{line}\n").as_bytes()).ok();
    }
}
