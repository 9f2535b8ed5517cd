//! The commands that talk to a session's daemon.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use frameaudit_analyzers::text;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Format;
use crate::cli::output::{self, Output};
use crate::os::Signal;
use crate::os::channel::Registry;
use crate::report::{self, Status};
use crate::scenario::{Input, Operation, Step, Typed};
use crate::server::methods::{
    DoSteps, ListSessions, Method, ReportFormat, SessionInfo, StepInput, StopSession,
};
use crate::server::{Rows, protocol};

/// A daemon describes itself even in mid-step, so one that takes this long is stuck.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);
/// Twenty heartbeats of the daemon.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
/// The version of the JSON forms.
const SCHEMA: u32 = 1;

/// Each argument is a step, or else they are the words of one step that was not quoted.
pub fn parse_steps(keys: &[String], arguments: &[String]) -> Result<Vec<Step>> {
    let base = Path::new("");
    let steps = Step::parse_lines(arguments, base).or_else(|error| match arguments {
        [verb, _, ..] if !verb.contains(' ') => Step::parse_words(arguments, base),
        _ => Err(error),
    })?;
    Ok([Step::keys(&keys.join(" ")).context("--keys")?, steps].concat())
}

pub fn run_steps(
    name: &str,
    steps: &[Step],
    screen: Rows,
    history: bool,
    format: Format,
) -> Result<ExitCode> {
    let mut secrets = BTreeMap::new();
    for step in steps {
        if let Operation::Input(Input::Type(typed) | Input::Paste(typed)) = &step.operation
            && let Typed::Secret(variable) = typed
        {
            secrets.insert(variable.clone(), typed.text()?);
        }
    }
    let steps = steps.iter().map(|step| StepInput::Line(step.action.to_string())).collect();
    let cwd = std::env::current_dir().context("cannot read the working directory")?;
    let (session, cwd, secrets) = (name.to_owned(), Some(cwd), Some(secrets));
    let request = DoSteps { session, steps, screen, history, findings: None, cwd, secrets };
    let mut reply = send_request(name, &request)?.with_context(|| format!("session `{name}` did not respond for {RESPONSE_TIMEOUT:?}; end it with `frameaudit session stop {name}`"))?;
    // It repeats the findings and the screen.
    reply.failure = None;
    let status = if reply.has_failed() { Status::Fail } else { Status::Pass };
    let printed = match format {
        Format::Table => crate::server::text::reply(reply, output::get_text_options()),
        Format::Json => format_json(json!({ "status": status }), serde_json::to_value(reply)?),
    };
    output::write(printed.as_bytes())?;
    Ok(output::exit_code(status))
}

pub fn stop(name: &str, output: &Output) -> Result<ExitCode> {
    let format = Some(match output.format.for_report()? {
        report::Format::Table => ReportFormat::Table,
        report::Format::Json => ReportFormat::Json,
        report::Format::Junit => ReportFormat::Junit,
    });
    let (session, allow, deny) = (name.to_owned(), output.allow.clone(), output.deny.clone());
    let request = StopSession { session, allow, deny, format, discard_baselines: false };
    // A daemon that SIGSTOP or a debugger has stopped can still complete its run.
    signal_daemon(name, Signal::CONT)?;
    let Some(stopped) = send_request(name, &request)? else {
        signal_daemon(name, Signal::KILL)?;
        anyhow::bail!(
            "session `{name}` did not respond for {RESPONSE_TIMEOUT:?} and was killed with its app; its run is incomplete"
        );
    };
    output::write(stopped.report.unwrap_or_default().as_bytes())?;
    Ok(output::exit_code(if stopped.passed { Status::Pass } else { Status::Fail }))
}

pub fn list(format: Format) -> Result<ExitCode> {
    let registry = Registry::open()?;
    let mut sessions = Vec::new();
    for name in registry.list_names()? {
        let Some(daemon) = registry.connect(&name, LIST_TIMEOUT)? else { continue };
        let listed = protocol::call(&daemon, &ListSessions {});
        if listed.is_err() && registry.get_pid(&name)?.is_none() {
            continue;
        }
        let silent = SessionInfo { name, state: "silent".into(), ..SessionInfo::default() };
        sessions.extend(listed.unwrap_or(vec![silent]));
    }
    let printed = match format {
        Format::Json => format_json(json!({}), json!({ "sessions": sessions })),
        Format::Table if sessions.is_empty() => "No session is up.\n".to_owned(),
        Format::Table => format_table(&sessions),
    };
    output::write(printed.as_bytes()).map(|()| ExitCode::SUCCESS)
}

fn format_table(sessions: &[SessionInfo]) -> String {
    /// Leaves room for the other columns in 80.
    const COMMAND_WIDTH: usize = 40;
    let mut table = output::get_text_options().create_table(&["name", "state", ">idle", "command"]);
    for SessionInfo { name, state, idle_s, command, exit, .. } in sessions {
        table.add_row([
            text::printable(name).into_owned(),
            exit.as_ref().map_or(state.clone(), ToString::to_string),
            humantime::format_duration(Duration::from_secs(*idle_s)).to_string(),
            text::excerpt(&shell_words::join(command), COMMAND_WIDTH),
        ]);
    }
    table.trim_fmt() + "\n"
}

/// One object, with the schema and the keys of both.
fn format_json(first: Value, second: Value) -> String {
    let parts = [json!({ "schema": SCHEMA }), first, second];
    let keys = parts.iter().filter_map(Value::as_object).flatten();
    format!("{:#}\n", keys.map(|(key, value)| (key, value.clone())).collect::<Value>())
}

/// The daemon leads its own process group.
fn signal_daemon(name: &str, signal: Signal) -> Result<()> {
    Registry::open()?.get_pid(name)?.inspect(|&pid| signal.send_to_group(pid));
    Ok(())
}

/// None if the daemon sent nothing for `RESPONSE_TIMEOUT`.
fn send_request<M>(name: &str, request: &M) -> Result<Option<M::Output>>
where
    M: Method + Serialize,
    M::Output: DeserializeOwned,
{
    let registry = Registry::open()?;
    let Some(daemon) = registry.connect(name, RESPONSE_TIMEOUT)? else {
        return Err(build_unknown_error(name, &registry)?);
    };
    let response = protocol::call(&daemon, request);
    if daemon.has_timed_out.into_inner() { Ok(None) } else { response.map(Some) }
}

fn build_unknown_error(name: &str, registry: &Registry) -> Result<anyhow::Error> {
    let mut others = registry.list_names()?;
    others.retain(|other| matches!(registry.get_pid(other), Ok(Some(_))));
    let up = if others.is_empty() { "none".to_owned() } else { others.join(", ") };
    Ok(anyhow!(
        "there is no session `{name}`: it was not started, or was stopped, killed or idle for too long (sessions that are up: {up})"
    ))
}
