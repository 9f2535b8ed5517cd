//! The methods that read a run. Each runs the subcommand that does so in a child process, which
//! keeps its output off the connection and its memory out of the server.

use std::fmt::Display;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use frameaudit_analyzers::recording::Secrets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Method;
use crate::server::protocol::{ErrorKind, Result};
use crate::server::{Caller, SessionRegistry};

/// What the subcommand prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Document {
    Text(String),
    Json(Value),
    /// In base64.
    Png(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ShowFormat {
    #[default]
    Text,
    Json,
    Png,
}

/// `frameaudit show`: a screen or a cell of a run. The fields are its flags.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowRun {
    /// A session's name, also after `session.stop`, or a path.
    pub session: String,
    #[serde(default)]
    pub format: ShowFormat,
    pub step: Option<u32>,
    pub frame: Option<u64>,
    pub region: Option<String>,
    pub cell: Option<String>,
    #[serde(default)]
    pub history: bool,
}

/// `frameaudit audit`: the findings of a run, or the records of its log. The fields are its flags.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditRun {
    /// A session's name, also after `session.stop`, or a path.
    pub session: String,
    /// Whether to return the tables as text, in place of JSON.
    #[serde(default)]
    pub text: bool,
    pub frame_seq: Option<i64>,
    pub stage: Option<String>,
    pub route: Option<String>,
    pub pid: Option<i64>,
    #[serde(default)]
    pub latest_pid: bool,
}

/// `frameaudit compare`: where two runs differ.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompareRuns {
    /// A session's name, also after `session.stop`, or a path.
    pub a: String,
    /// Another of the same kind.
    pub b: String,
    /// Whether to return the tables as text, in place of JSON.
    #[serde(default)]
    pub text: bool,
}

impl Method for ShowRun {
    const NAME: &'static str = "run.show";
    type Output = Document;

    fn execute(self, sessions: &SessionRegistry, _: &Arc<dyn Caller>) -> Result<Document> {
        let flags = [
            format_flag("format", Some(self.format)),
            format_flag("step", self.step),
            format_flag("frame", self.frame),
            format_flag("region", self.region),
            format_flag("cell", self.cell),
            self.history.then(|| "--history".to_owned()),
        ];
        run_subcommand(sessions, "show", &flags, &[&self.session], self.format)
    }
}

impl Method for AuditRun {
    const NAME: &'static str = "run.audit";
    type Output = Document;

    fn execute(self, sessions: &SessionRegistry, _: &Arc<dyn Caller>) -> Result<Document> {
        let format = if self.text { ShowFormat::Text } else { ShowFormat::Json };
        let flags = [
            format_flag("format", (!self.text).then_some(format)),
            format_flag("frame", self.frame_seq),
            format_flag("stage", self.stage),
            format_flag("route", self.route),
            format_flag("pid", self.pid),
            self.latest_pid.then(|| "--latest-pid".to_owned()),
        ];
        run_subcommand(sessions, "audit", &flags, &[&self.session], format)
    }
}

impl Method for CompareRuns {
    const NAME: &'static str = "run.compare";
    type Output = Document;

    fn execute(self, sessions: &SessionRegistry, _: &Arc<dyn Caller>) -> Result<Document> {
        let Self { a, b, text } = self;
        let format = if text { ShowFormat::Text } else { ShowFormat::Json };
        // A session's directory is named for its time, which makes a poor label.
        let is_named = a != b && sessions.contains(&a) && sessions.contains(&b);
        let flags = [
            format_flag("format", (!text).then_some(format)),
            format_flag("labels", is_named.then(|| format!("{a},{b}"))),
        ];
        run_subcommand(sessions, "compare", &flags, &[&a, &b], format)
    }
}

fn format_flag(name: &str, value: Option<impl Display>) -> Option<String> {
    value.map(|value| format!("--{name}={value}"))
}

fn run_subcommand(
    sessions: &SessionRegistry,
    subcommand: &str,
    flags: &[Option<String>],
    names: &[&str],
    format: ShowFormat,
) -> Result<Document> {
    let inputs = names.iter().map(|name| sessions.resolve_path(name));
    let (paths, secrets): (Vec<_>, Vec<_>) = inputs.collect::<Result<_>>()?;
    let output = std::env::current_exe().and_then(|program| {
        let mut command = Command::new(program);
        command.arg(subcommand).args(flags.iter().flatten()).args(paths);
        command.stdin(Stdio::null()).output()
    });
    let output = output.with_context(|| format!("cannot run `frameaudit {subcommand}`"))?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let first = stderr.split("\n\n").next().unwrap_or_default().trim();
        let message = first.trim_start_matches("frameaudit: ").trim_start_matches("error: ");
        return Err(ErrorKind::Failed.build_error(message));
    }
    Ok(match format {
        ShowFormat::Text => {
            let mut text = String::from_utf8_lossy_owned(output.stdout);
            redact_string(&mut text, &secrets);
            Document::Text(text)
        }
        ShowFormat::Json => {
            // The records of a log come one on each line.
            let values = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
            let values = ErrorKind::Failed.wrap(values.collect::<Result<Vec<_>, _>>())?;
            let mut value = <[Value; 1]>::try_from(values).map_or_else(Value::from, |[only]| only);
            redact_strings(&mut value, &secrets);
            Document::Json(value)
        }
        // What the app has drawn was redacted before it was stored.
        ShowFormat::Png => Document::Png(BASE64_STANDARD.encode(output.stdout)),
    })
}

/// The logs of a running session have not been redacted yet.
fn redact_string(text: &mut String, secrets: &[Secrets]) {
    secrets.iter().for_each(|secrets| *text = secrets.redact_text(text));
}

fn redact_strings(value: &mut Value, secrets: &[Secrets]) {
    match value {
        Value::String(text) => redact_string(text, secrets),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_strings(item, secrets)),
        Value::Object(fields) => {
            let redact_field = |(mut key, mut value)| {
                redact_string(&mut key, secrets);
                redact_strings(&mut value, secrets);
                (key, value)
            };
            *fields = std::mem::take(fields).into_iter().map(redact_field).collect();
        }
        _ => {}
    }
}
