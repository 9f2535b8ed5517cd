//! The `explore` tool. None of its arguments opens the sandbox.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::output::Page;
use super::summary::summarize_report;
use crate::cli::explore::parse_keys;
use crate::os::cancel::Cancel;
use crate::report::evidence;
use crate::runner::explore::{self, Plan};
use crate::scenario::{Assignment, Scenario, Setting, Step, words};
use crate::server::{Caller, Progress};
use crate::session::logs;

/// How often the tool asks whether its client still waits.
const CONNECTION_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explore {
    /// The program and its arguments, such as ["node", "app.mjs"]. No shell is involved.
    command: Vec<String>,
    /// How long to search; shrinking follows. Default: "30s".
    duration: Option<String>,
    /// End the search after this many steps.
    max_steps: Option<u64>,
    /// A seed gives the same steps on a deterministic app. Default: random.
    seed: Option<u64>,
    /// Steps that start each launch, as `do` takes them, such as a login.
    #[serde(default)]
    steps: Vec<String>,
    /// Keys to try often, beside those that it finds by itself, such as ["ctrl+e"].
    #[serde(default)]
    include_keys: Vec<String>,
    /// Keys never to send.
    #[serde(default)]
    exclude_keys: Vec<String>,
    /// COLSxROWS. Default: 80x24.
    size: Option<String>,
    /// Variables to set for the app.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The app's working directory, which is read-only. Default: the server's.
    cwd: Option<String>,
    /// A directory to copy for each launch, as a writable working directory.
    fixture: Option<String>,
    /// A directory to copy for each launch, as HOME.
    home: Option<String>,
    /// Rules to leave out, such as ["low-contrast"].
    #[serde(default)]
    allow: Vec<String>,
    /// The size limit of the result. Default: 8000.
    max_bytes: Option<usize>,
}

pub fn explore_app(arguments: Explore, caller: &dyn Caller) -> Result<CallToolResult> {
    let page = Page { max_bytes: arguments.max_bytes, ..Page::new("audit") };
    let plan = build_plan(arguments)?;
    let report_progress = |progress: explore::Progress| {
        let (completed, step) = (progress.step_count as usize, Some(progress.to_string()));
        caller.report_progress(Progress { completed, total: 0, step })
    };
    let (mut report, directory) = thread::scope(|scope| {
        let ((_running, finished), cancel) = (mpsc::channel::<()>(), &plan.cancel);
        scope.spawn(move || {
            while finished.recv_timeout(CONNECTION_CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                if !caller.is_connected() {
                    cancel.cancel();
                }
            }
        });
        explore::explore(&plan, &report_progress)
    })?;
    evidence::add(&mut report, &directory.path, &[])?;
    summarize_report(serde_json::to_value(report)?, page)
}

fn build_plan(arguments: Explore) -> Result<Plan> {
    let Explore { command, size, env, cwd, fixture, home, allow, .. } = arguments;
    ensure!(!command.is_empty(), "`command` is empty; give the program and its arguments");
    ensure!(arguments.max_steps != Some(0), "`max_steps` must be at least 1");
    let mut settings = vec![Assignment::new(Setting::Command, command)];
    let optional = [
        (Setting::Size, size),
        (Setting::Cwd, cwd),
        (Setting::Fixture, fixture),
        (Setting::Home, home),
    ];
    settings.extend(
        optional
            .into_iter()
            .filter_map(|(setting, value)| Some(Assignment::new(setting, [value?]))),
    );
    settings.extend(
        env.iter().map(|(name, value)| Assignment::new(Setting::Env, [format!("{name}={value}")])),
    );
    settings.extend(allow.iter().map(|rule| Assignment::new(Setting::Allow, [rule])));
    let mut scenario = Scenario::from_settings(&settings)?;
    for variable in &scenario.launch.env {
        let name = variable.name.as_str();
        ensure!(
            !logs::NAMING.contains(&name),
            "`env` cannot set {name}, since the app may write to its logs"
        );
    }
    scenario.extend(&Step::parse_lines(&arguments.steps, "".as_ref())?)?;
    Ok(Plan {
        scenario,
        output_directory: None,
        duration: arguments
            .duration
            .as_deref()
            .map(words::duration)
            .transpose()
            .context("duration")?,
        max_step_count: arguments.max_steps,
        seed: arguments.seed,
        job_count: None,
        included_keys: parse_keys(&arguments.include_keys).context("include_keys")?,
        excluded_keys: parse_keys(&arguments.exclude_keys).context("exclude_keys")?,
        cancel: Cancel::new()?,
    })
}
