use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use frameaudit_analyzers::{Finding, Inconclusive, Policy, Severity, Verdict};

use super::{Error, ErrorKind, Launch, Result, Screen};
use crate::report::Status;
use crate::runner;
use crate::scenario::Step;
use crate::session::environment::format_command;
use crate::session::environment::secrets::collect_secrets;
use crate::session::{Session, SessionHandle};

/// A running app. It is recorded and checked all the time, also between calls.
///
/// Dropping it ends the app and all that the app started. Only [`finish`](Self::finish) judges the
/// run.
pub struct App {
    handle: SessionHandle,
}

/// What the checks made of a whole run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// Whether `frameaudit run` would have exited with 0.
    pub passed: bool,
    /// Errors first, then warnings.
    pub findings: Vec<Finding>,
    /// The checks that could not decide.
    pub inconclusive: Vec<Inconclusive>,
    /// The run directory.
    pub folder: PathBuf,
}

impl App {
    /// Begins to describe an app to launch. A program without a `/` is looked for on the `PATH`.
    pub fn command(program: impl AsRef<OsStr>) -> Launch {
        Launch::new(None).arg(program)
    }

    /// Begins with the settings and steps of a scenario file.
    pub fn scenario(file: impl Into<PathBuf>) -> Launch {
        Launch::new(Some(file.into()))
    }

    /// Does any step, as a scenario spells it: `"click --text Save"`, `"resize 100x30"`,
    /// `"expect Saved --bold"`. After a step that fails, the app is still there to be used.
    pub fn step(&mut self, line: &str) -> Result {
        let steps = ErrorKind::InvalidInput.wrap(Step::parse_lines(&[line], Path::new("")))?;
        steps.iter().try_for_each(|step| self.apply(step))
    }

    /// Presses keys, named with blanks between them, such as `"down down enter"` or `"ctrl+c"`.
    pub fn keys(&mut self, names: &str) -> Result {
        ErrorKind::InvalidInput
            .wrap(Step::keys(names))?
            .iter()
            .try_for_each(|step| self.apply(step))
    }

    /// Types the text as it is, with no quoting.
    pub fn type_text(&mut self, text: &str) -> Result {
        self.with_text("type", text)
    }

    /// Waits until a finished frame shows the text.
    pub fn expect(&mut self, text: &str) -> Result {
        self.with_text("expect", text)
    }

    /// Compares the screen with the baseline `snapshots/default/NAME.SIZE`, or that of the scenario.
    pub fn snapshot(&mut self, name: &str) -> Result {
        self.with_text("snapshot", name)
    }

    /// The screen once the app has settled, or the last screen of an app that has ended.
    pub fn screen(&mut self) -> Result<Screen> {
        self.call(|session| {
            ensure!(!session.config.launch.window, "a window has no text; take a `screenshot`");
            settle(session).map(|()| Screen(session.screen()))
        })
    }

    /// The rows that have scrolled into history, then the rows of [`screen`](Self::screen).
    pub fn get_screen_with_history(&mut self) -> Result<Screen> {
        self.screen()?;
        self.call(|session| Ok(Screen(session.get_screen_with_history())))
    }

    /// What has been found so far. Some faults show only at the end.
    pub fn findings(&mut self) -> Result<Vec<Finding>> {
        self.call(|session| session.findings())
    }

    /// The run directory, which `frameaudit show`, `replay` and `audit` open.
    pub fn folder(&self) -> &Path {
        &self.handle.config.directory
    }

    /// Ends the app and judges the run. An error finding makes it fail; warnings do not.
    pub fn finish(self) -> Result<Audit> {
        let screen = self.call(|session| Ok(shown(session)))?;
        let audit = self.audit()?;
        if audit.passed {
            return Ok(audit);
        }
        let Audit { mut findings, inconclusive, folder, .. } = audit;
        findings.retain(|finding| finding.severity == Severity::Error);
        let lines = inconclusive
            .into_iter()
            .map(|check| format!("inconclusive {}: {}", check.rule, check.reason));
        Err(Error::from_findings(ErrorKind::RunFailed, lines.collect(), findings, screen, &folder))
    }

    /// Ends the app and returns what was found, whether or not the run passed.
    pub fn audit(self) -> Result<Audit> {
        let folder = self.folder().to_owned();
        let report =
            ErrorKind::Other.wrap(runner::finish_session(&self.handle, &Policy::default()))?;
        let Verdict { findings, inconclusive } = report.verdict;
        Ok(Audit { passed: report.status == Status::Pass, findings, inconclusive, folder })
    }

    /// Waits until the app has started, and does the scenario's steps.
    pub(super) fn begin(handle: SessionHandle) -> Result<Self> {
        let mut app = Self { handle };
        app.call(settle)?;
        app.handle.config.steps.clone().iter().try_for_each(|step| app.apply(step))?;
        Ok(app)
    }

    fn with_text(&mut self, verb: &str, text: &str) -> Result {
        let step = Step::from_words(&[verb, "--", text].map(str::to_owned), Path::new(""));
        self.apply(&ErrorKind::InvalidInput.wrap(step)?)
    }

    fn apply(&mut self, step: &Step) -> Result {
        let step = step.clone();
        ErrorKind::InvalidInput.wrap(step.check(self.handle.config.launch.window))?;
        let failure = self.call(move |session| {
            let finding = session.apply_or_mark(&step)?.finding;
            Ok(finding.map(|finding| (*finding, shown(session))))
        })?;
        failure.map_or(Ok(()), |(finding, screen)| {
            Err(Error::from_findings(
                ErrorKind::StepFailed,
                Vec::new(),
                vec![finding],
                screen,
                self.folder(),
            ))
        })
    }

    fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        ErrorKind::Other.wrap(self.handle.call(work))
    }
}

fn settle(session: &mut Session) -> anyhow::Result<()> {
    Ok(session.prepare(None, session.config.options.get_timeout()).map(drop)?)
}

fn shown(session: &mut Session) -> Option<Screen> {
    (!session.config.launch.window).then(|| Screen(session.screen()))
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let command = &format_command(&self.handle.config, &collect_secrets(&self.handle.config));
        f.debug_struct("App").field("command", command).field("folder", &self.folder()).finish()
    }
}
