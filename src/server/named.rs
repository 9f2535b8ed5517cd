//! A named session: it does each client's steps, and tracks what the clients have been sent.

use std::path::{self, Path};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use frameaudit_analyzers::recording::{ExitStatus, Outcome, Secrets, file};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::{FindingCursor, Policy, Rule, Severity, Verdict, text};

use super::protocol::{self, ErrorKind};
use super::reply::{Reply, Rows, ScreenText, StepResult, list_history_rows};
use super::text::format_failure;
use super::{Caller, Progress};
use crate::report::{Report, evidence};
use crate::runner;
use crate::scenario::{Operation, Scenario, Step};
use crate::session::environment::secrets::collect_secrets;
use crate::session::script::SessionScenario;
use crate::session::{RunConfig, Session, SessionHandle, SnapshotMode, snapshot};

/// It is part of a file name, and a column of `session list`.
const MAX_NAME_LENGTH: usize = 40;

pub struct NamedSession {
    pub name: String,
    pub handle: SessionHandle,
    replies: Arc<Mutex<ReplyState>>,
    /// Those declared so far, which the app's logs may hold until it is stopped.
    secrets: Mutex<Secrets>,
    last_used: Mutex<Instant>,
    is_stopping: AtomicBool,
}

/// What a reply is to hold.
#[derive(Clone, Copy)]
pub struct ReplyOptions {
    pub rows: Rows,
    pub has_history: bool,
    /// If false, the run is audited only after a failed step.
    pub has_findings: bool,
}

struct ReplyState {
    /// Grows with each step, so that it survives whatever ends the session.
    scenario: SessionScenario,
    /// The screen of the last reply that had one.
    last_screen: Option<Screen>,
    findings: FindingCursor,
}

pub fn validate_name(name: &str) -> Result<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    ensure!(
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.len() <= MAX_NAME_LENGTH
            && name.chars().all(is_allowed),
        "a session's name is up to {MAX_NAME_LENGTH} letters, digits, `-`, `_` and `.`, and starts with a letter or a digit"
    );
    Ok(name.to_owned())
}

impl NamedSession {
    /// Returns at once. A [`run_steps`](Self::run_steps) with no steps waits for the app to start.
    pub fn launch(
        name: &str,
        scenario: Scenario,
        output_directory: Option<&Path>,
        snapshot_mode: SnapshotMode,
    ) -> Result<Self> {
        let name = validate_name(name)?;
        let handle = SessionHandle::start(scenario, output_directory, snapshot_mode, |_| ())?;
        let scenario = handle.call(|session| SessionScenario::create(session))?;
        let replies =
            ReplyState { scenario, last_screen: None, findings: FindingCursor::default() };
        Ok(Self {
            name,
            replies: Arc::new(Mutex::new(replies)),
            secrets: Mutex::new(collect_secrets(&handle.config)),
            last_used: Mutex::new(Instant::now()),
            is_stopping: AtomicBool::new(false),
            handle,
        })
    }

    /// Does the steps until one fails, or until `caller` disconnects.
    pub fn run_steps(
        &self,
        steps: Vec<Step>,
        options: ReplyOptions,
        caller: &Arc<dyn Caller>,
    ) -> protocol::Result<Reply> {
        let mut lines = Vec::new();
        for step in &steps {
            let mut secrets = self.secrets.lock().unwrap();
            step.secret()?.inspect(|secret| _ = secrets.add(secret));
            lines.push(secrets.redact_step(step.action.as_str()));
        }
        let description = match lines.is_empty() {
            true => "waiting for the app".to_owned(),
            false => format!("`{}`", text::excerpt(&lines.join("; "), 60)),
        };
        let (replies, observer) = (self.replies.clone(), caller.clone());
        let reply = self.call(description, caller, move |session| {
            replies.lock().unwrap().run_steps(session, &steps, options, &*observer)
        });
        reply.map(|reply| Reply { session: self.name.clone(), ..reply })
    }

    /// Runs `work` on the session's thread. `description` names it to calls that time out behind it.
    pub fn call<T: Send + 'static>(
        &self,
        description: String,
        caller: &Arc<dyn Caller>,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> protocol::Result<T> {
        let has_started = Arc::new(AtomicBool::new(false));
        let result = self.handle.call_for_client(description, &|| caller.is_connected(), {
            let has_started = has_started.clone();
            move |session| {
                has_started.store(true, Ordering::Relaxed);
                work(session)
            }
        });
        *self.last_used.lock().unwrap() = Instant::now();
        result.map_err(|error| {
            let kind = match has_started.load(Ordering::Relaxed) {
                _ if !caller.is_connected() => ErrorKind::Cancelled,
                _ if self.is_stopping.load(Ordering::Relaxed) => ErrorKind::SessionStopped,
                false if self.handle.is_busy() => ErrorKind::Busy,
                _ => ErrorKind::Failed,
            };
            kind.build_error(error)
        })
    }

    /// Makes a following `stop` write no baseline.
    pub fn discard_baselines(&self) {
        if let Some(baselines) = self.handle.config.snapshot_mode.get_pending_baselines() {
            // A `snapshot` step holds the lock while it runs.
            self.handle.config.cancel.cancel();
            baselines.lock().clear();
        }
    }

    /// Ends any step, and then the app. `policy` adds to the one that the session started with.
    pub fn stop(&self, policy: &Policy) -> Result<Report> {
        self.is_stopping.store(true, Ordering::Relaxed);
        let RunConfig { directory, options, .. } = &self.handle.config;
        let mut report = runner::finish_session(&self.handle, policy)?;
        evidence::add(&mut report, directory, &options.font)?;
        let scenario = directory.join(file::SCENARIO).to_string_lossy().into_owned();
        report.notes.extend(self.replies.lock().unwrap().scenario.format_secrets_note());
        report.notes.push(format!("Replay it: frameaudit run {}", shell_words::quote(&scenario)));
        report.summaries.insert("scenario".into(), scenario.into());
        Ok(report)
    }

    pub fn get_exit_status(&self) -> Result<Option<ExitStatus>> {
        self.handle.call(|session| Ok(session.recorder.ending().cloned()))
    }

    /// The time since the last steps were done.
    pub fn get_idle_time(&self) -> Duration {
        if self.handle.is_busy() {
            Duration::ZERO
        } else {
            self.last_used.lock().unwrap().elapsed()
        }
    }

    pub fn get_secrets(&self) -> Secrets {
        self.secrets.lock().unwrap().clone()
    }
}

impl ReplyState {
    fn run_steps(
        &mut self,
        session: &mut Session,
        steps: &[Step],
        ReplyOptions { rows, has_history, has_findings }: ReplyOptions,
        caller: &dyn Caller,
    ) -> Result<Reply> {
        steps.iter().try_for_each(|step| session.declare_step_secrets(step))?;
        self.scenario.update_secrets(session)?;
        let (mut done, mut is_settled, mut has_failed) = (Vec::new(), false, false);
        for (completed, step) in steps.iter().enumerate() {
            let text = session.recorder.secrets.redact_step(step.action.as_str());
            caller.report_progress(Progress {
                completed,
                total: steps.len(),
                step: Some(text.clone()),
            });
            let Outcome { settled, finding } =
                session.apply_or_mark(step).with_context(|| format!("step `{text}`"))?;
            let ok = finding.is_none();
            done.push(StepResult { step: session.recorder.now().step, text, ok, settled });
            is_settled = ok && matches!(step.operation, Operation::Input(_));
            has_failed = finding.is_some_and(|finding| finding.rule == Rule::StepFailed);
            if matches!(step.operation, Operation::Snapshot { .. }) {
                link_baselines(&session.config)?;
            }
            if ok {
                self.scenario.append_step(step)?;
            } else if has_failed {
                break;
            }
        }
        let is_ok = done.iter().all(|step| step.ok);
        if !is_settled && !has_failed && (has_findings || rows != Rows::None) {
            session.prepare(None, session.config.options.get_timeout())?;
        }

        let mut findings = if has_findings || !is_ok { session.findings()? } else { Vec::new() };
        // An earlier step that met an error has reported it to its own client.
        let first_step = done.first().map_or(u32::MAX, |first| first.step);
        findings.retain(|finding| {
            finding.rule != Rule::StepFailed || finding.at.step >= Some(first_step)
        });
        let has_cells = !session.config.launch.window;
        let failure = (!is_ok).then(|| {
            let errors = findings.iter().filter(|finding| finding.severity == Severity::Error);
            let verdict = Verdict { findings: errors.cloned().collect(), ..Verdict::default() };
            format_failure(verdict, has_cells.then(|| session.screen()), &session.config.directory)
        });
        let screen = (rows != Rows::None && has_cells).then(|| {
            let screen = session.screen();
            let previous = self.last_screen.replace(screen.clone());
            let previous = previous.filter(|_| rows == Rows::Changed && !has_failed);
            let history = has_history.then(|| list_history_rows(session));
            ScreenText { history, ..ScreenText::new(&screen, previous.as_ref()) }
        });
        Ok(Reply {
            session: String::new(),
            skipped: steps.len() - done.len(),
            steps: done,
            screen,
            findings: self.findings.take_new(findings),
            failure,
            exit: session.recorder.ending().cloned(),
            path: session.config.directory.clone(),
        })
    }
}

/// Lets the scenario in the run directory find the baselines that the session has used.
fn link_baselines(config: &RunConfig) -> Result<()> {
    let mut replay = config.clone();
    (replay.file, replay.options.snapshots) = (Some(config.directory.join(file::SCENARIO)), None);
    let link = snapshot::directory(&replay);
    std::fs::create_dir_all(link.parent().unwrap_or(&config.directory))?;
    let _ = std::fs::remove_file(&link);
    Ok(crate::os::files::create_symlink(&path::absolute(snapshot::directory(config))?, &link)?)
}
