//! The methods that start, drive, list and stop sessions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use frameaudit_analyzers::recording::ExitStatus;
use frameaudit_analyzers::{Denied, Finding, Inconclusive, Policy, Rule, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::render::playback::{self, View, When};
use crate::report::print::TextOptions;
use crate::report::{Format, Status};
use crate::scenario::{Assignment, Input, Operation, Scenario, Setting, Step, Typed};
use crate::server::named::ReplyOptions;
use crate::server::protocol::{ErrorKind, Result, schema};
use crate::server::test_id::TestId;
use crate::server::{Caller, NamedSession, Reply, Rows, SessionRegistry, text, validate_name};
use crate::session::SnapshotMode;
use crate::session::environment::format_command;

/// Launches an app, and waits until it has started.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartSession {
    /// The program and its arguments. No shell is involved.
    pub command: Vec<String>,
    /// The session's name. Default: s1, s2 and so on.
    pub session: Option<String>,
    /// COLSxROWS. Default: 80x24.
    pub size: Option<String>,
    /// Variables to set for the app.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The app's working directory. Default: the server's.
    pub cwd: Option<String>,
    /// Other settings, each as a line of a scenario, such as "timeout 30s".
    #[serde(default)]
    pub settings: Vec<String>,
    /// Whether `snapshot` steps write their baselines, at a `session.stop` that passes.
    #[serde(default)]
    pub update: bool,
    /// The run directory. Default: that of `test`, or else a new one under .frameaudit/runs.
    pub out: Option<PathBuf>,
    /// The test that launches the app. It gets its own baselines and run directory.
    pub test: Option<TestId>,
}

impl StartSession {
    fn build_scenario(&self) -> anyhow::Result<Scenario> {
        ensure!(!self.command.is_empty(), "`command` is empty; give the program and its arguments");
        self.session.as_deref().map(validate_name).transpose()?;
        let mut overrides = vec![Assignment::new(Setting::Command, &self.command)];
        overrides.extend(self.size.iter().map(|size| Assignment::new(Setting::Size, [size])));
        overrides.extend(self.cwd.iter().map(|cwd| Assignment::new(Setting::Cwd, [cwd])));
        let variables = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        overrides.extend(variables.map(|variable| Assignment::new(Setting::Env, [variable])));
        let settings = Assignment::parse_lines(&self.settings.join("\n")).context("settings")?;
        let mut scenario = Scenario::from_settings(&settings)?;
        scenario.apply_overrides(&overrides)?;
        self.test.as_ref().inspect(|test| test.assign_baselines(&mut scenario));
        scenario.validate().map(|()| scenario)
    }
}

impl Method for StartSession {
    const NAME: &'static str = "session.start";
    type Output = Reply;

    fn execute(self, sessions: &SessionRegistry, caller: &Arc<dyn Caller>) -> Result<Reply> {
        let scenario = ErrorKind::InvalidParams.wrap(self.build_scenario())?;
        let out = self.out.or_else(|| self.test?.find_run_directory());
        let snapshot_mode = SnapshotMode::new(self.update);
        let launch =
            |name: &str| NamedSession::launch(name, scenario, out.as_deref(), snapshot_mode);
        let session = sessions.insert(self.session, launch)?;
        let options = ReplyOptions { rows: Rows::All, has_history: false, has_findings: true };
        // A client that got no reply does not know that the app is up.
        session.run_steps(Vec::new(), options, caller).inspect_err(|_| {
            sessions.remove(&session.name);
            let _ = session.stop(&Policy::default());
        })
    }
}

/// Does steps until one fails.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DoSteps {
    pub session: String,
    pub steps: Vec<StepInput>,
    /// Which rows of the screen to return.
    #[serde(default)]
    pub screen: Rows,
    /// Whether to return the rows that have scrolled off the screen too.
    #[serde(default)]
    pub history: bool,
    /// Whether to return new findings even if no step fails. Default: true.
    pub findings: Option<bool>,
    /// The directory that the paths in steps are relative to. Default: the server's.
    pub cwd: Option<PathBuf>,
    /// The values for `type --env NAME`. Default: the server's environment.
    pub secrets: Option<BTreeMap<String, String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a step must be a string or an array of strings")]
pub enum StepInput {
    /// A line of a scenario, such as "type 'two words'".
    Line(String),
    /// The words of such a line, which need no quotes, such as ["type", "two words"].
    Words(Vec<String>),
}

impl DoSteps {
    fn parse_steps(&self, is_window: bool) -> anyhow::Result<Vec<Step>> {
        let (base, mut steps) = (self.cwd.as_deref().unwrap_or(Path::new("")), Vec::new());
        for input in &self.steps {
            steps.extend(match input {
                StepInput::Line(line) => Step::parse_lines(&[line], base)?,
                StepInput::Words(words) => Step::parse_words(words, base)
                    .with_context(|| format!("step `{}`", shell_words::join(words)))?,
            });
        }
        for step in &mut steps {
            if let Operation::Input(Input::Type(typed) | Input::Paste(typed)) = &mut step.operation
                && let (Typed::Secret(name), Some(secrets)) = (&typed, &self.secrets)
            {
                let value =
                    secrets.get(name).with_context(|| format!("`secrets` has no {name}"))?;
                *typed = Typed::Handed(value.clone());
            }
            step.check(is_window)?;
        }
        Ok(steps)
    }
}

impl Method for DoSteps {
    const NAME: &'static str = "session.do";
    type Output = Reply;

    fn execute(self, sessions: &SessionRegistry, caller: &Arc<dyn Caller>) -> Result<Reply> {
        let session = sessions.get_running(&self.session)?;
        let steps = self.parse_steps(session.handle.config.launch.window);
        let steps = ErrorKind::InvalidParams.wrap(steps.context("no step was done"))?;
        let options = ReplyOptions {
            rows: self.screen,
            has_history: self.history,
            has_findings: self.findings.unwrap_or(true),
        };
        session.run_steps(steps, options, caller)
    }
}

/// Lists the sessions that have not been stopped.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSessions {}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    pub name: String,
    /// "up", "busy" with a step, or "ended" if the app has.
    pub state: String,
    /// The pid of the server.
    pub pid: Option<u32>,
    pub command: Vec<String>,
    /// The seconds since its last step.
    pub idle_s: u64,
    #[schemars(with = "Option<schema::ExitStatus>")]
    pub exit: Option<ExitStatus>,
    /// The run directory.
    pub path: PathBuf,
}

impl Method for ListSessions {
    const NAME: &'static str = "session.list";
    type Output = Vec<SessionInfo>;

    fn execute(self, sessions: &SessionRegistry, _: &Arc<dyn Caller>) -> Result<Self::Output> {
        let describe_session = |session: Arc<NamedSession>| {
            let NamedSession { name, handle, .. } = &*session;
            let is_busy = handle.is_busy();
            // It fails if another client has just stopped the session.
            let exit = if is_busy { None } else { session.get_exit_status().ok()? };
            let state = match (is_busy, &exit) {
                (true, _) => "busy",
                (_, Some(_)) => "ended",
                _ => "up",
            };
            Some(SessionInfo {
                name: name.clone(),
                state: state.to_owned(),
                pid: Some(std::process::id()),
                command: format_command(&handle.config, &session.get_secrets()),
                idle_s: session.get_idle_time().as_secs(),
                exit,
                path: handle.config.directory.clone(),
            })
        };
        Ok(sessions.list_running().into_iter().filter_map(describe_session).collect())
    }
}

/// Ends the app, and audits its run.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StopSession {
    pub session: String,
    /// Rules to leave out, beside those of the session's settings.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Rule>,
    /// Rules to fail on, or "warnings" or "inconclusive".
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub deny: Vec<Denied>,
    /// Whether to write no baseline despite `update`, as after a failure that only the client saw.
    #[serde(default)]
    pub discard_baselines: bool,
    /// The format of `report`. Default: no `report`.
    pub format: Option<ReportFormat>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportFormat {
    Table,
    Json,
    Junit,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StopResult {
    /// Whether `frameaudit run` would have exited with 0.
    pub passed: bool,
    /// All findings of the run, errors first.
    #[schemars(with = "Vec<schema::Finding>")]
    pub findings: Vec<Finding>,
    #[schemars(with = "Vec<schema::Inconclusive>")]
    pub inconclusive: Vec<Inconclusive>,
    /// Sentences that are no finding, such as which baselines were written.
    pub notes: Vec<String>,
    /// The run directory.
    pub path: PathBuf,
    /// The findings, the last screen and the run directory, as the message of a failed test.
    pub summary: String,
    /// The whole report in `format`, as `frameaudit run` prints it.
    pub report: Option<String>,
}

impl Method for StopSession {
    const NAME: &'static str = "session.stop";
    type Output = StopResult;

    fn execute(self, sessions: &SessionRegistry, _: &Arc<dyn Caller>) -> Result<StopResult> {
        let session = sessions.get_running(&self.session)?;
        let config = &session.handle.config;
        if self.discard_baselines {
            session.discard_baselines();
        }
        let live_screen = (!session.handle.is_busy() && !config.launch.window)
            .then(|| session.handle.call(|session| Ok(session.screen())).ok());
        let report = sessions.stop(&session, &Policy { allow: self.allow, deny: self.deny })?;
        let format_report = |format| {
            let format = match format {
                ReportFormat::Table => Format::Table,
                ReportFormat::Json => Format::Json,
                ReportFormat::Junit => Format::Junit,
            };
            let mut bytes = Vec::new();
            ErrorKind::Failed.wrap(report.write(&mut bytes, format, TextOptions::PLAIN))?;
            Result::<_>::Ok(String::from_utf8_lossy_owned(bytes))
        };
        let printed = self.format.map(format_report).transpose()?;
        // A running step has held the session until now, so the recording is replayed instead.
        let screen = live_screen.flatten().or_else(|| {
            match playback::view_at(&config.directory, None, When::Last, false).ok()? {
                View::Screen(screen) => Some(screen),
                View::Window(_) => None,
            }
        });
        let summary = text::format_failure(report.verdict.clone(), screen, &config.directory);
        let Verdict { findings, inconclusive } = report.verdict;
        Ok(StopResult {
            passed: report.status == Status::Pass,
            findings,
            inconclusive,
            notes: report.notes,
            path: config.directory.clone(),
            summary,
            report: printed,
        })
    }
}
