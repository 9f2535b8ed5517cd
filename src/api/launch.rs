use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{App, ErrorKind, Result};
use crate::scenario::{Assignment, Scenario, Setting};
use crate::session::{SessionHandle, SnapshotMode};

/// Set to anything but `0`, it makes `snapshot` steps write their baselines.
const UPDATE: &str = "FRAMEAUDIT_UPDATE";

/// How to start an app. [`App::command`] and [`App::scenario`] make one.
#[derive(Clone)]
#[must_use = "nothing runs until `start`"]
pub struct Launch {
    file: Option<PathBuf>,
    command: Vec<OsString>,
    /// Lines of a scenario, which are parsed at the start.
    lines: String,
    /// They override `lines`.
    settings: Vec<Assignment>,
    output_directory: Option<PathBuf>,
    is_update: bool,
}

impl fmt::Debug for Launch {
    /// Leaves out the arguments and the variables, which may be secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.command.first();
        f.debug_struct("Launch")
            .field("program", &program)
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}

impl Launch {
    pub(super) fn new(file: Option<PathBuf>) -> Self {
        let is_update =
            std::env::var_os(UPDATE).is_some_and(|value| !value.is_empty() && value != "0");
        Self {
            file,
            command: Vec::new(),
            lines: String::new(),
            settings: Vec::new(),
            output_directory: None,
            is_update,
        }
    }

    /// Adds an argument. After [`App::scenario`], the arguments replace the file's whole command.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.push(argument.as_ref().to_owned());
        self
    }

    /// Adds several arguments.
    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// The terminal's size. The default is 80 by 24.
    pub fn size(mut self, cols: u16, rows: u16) -> Self {
        self.settings.retain(|assignment| assignment.setting != Setting::Size);
        self.assign(Setting::Size, format!("{cols}x{rows}"))
    }

    /// Sets a variable for the app. The value is stored in the run directory, unless `name` ends
    /// in the word TOKEN, SECRET, PASSWORD or API_KEY and `value` has eight characters or more.
    pub fn env(self, name: impl Into<String>, value: impl AsRef<OsStr>) -> Self {
        self.assign(Setting::Env, [name.into().as_ref(), value.as_ref()].join(OsStr::new("=")))
    }

    /// The app's working directory.
    pub fn cwd(self, directory: impl Into<PathBuf>) -> Self {
        self.assign(Setting::Cwd, directory.into())
    }

    /// Gives the app a new, empty `HOME`, XDG directories and `TMPDIR`.
    pub fn isolate(self) -> Self {
        self.assign(Setting::Isolate, "true")
    }

    /// As [`isolate`](Self::isolate), with a new copy of `directory` as `HOME`.
    pub fn home(self, directory: impl Into<PathBuf>) -> Self {
        self.assign(Setting::Home, directory.into())
    }

    /// Runs the app in a new copy of `directory`.
    pub fn fixture(self, directory: impl Into<PathBuf>) -> Self {
        self.assign(Setting::Fixture, directory.into())
    }

    /// As [`isolate`](Self::isolate), and denies the app other writes, the user's home directory,
    /// the network and other processes. It needs Linux.
    pub fn sandbox(self) -> Self {
        self.assign(Setting::Sandbox, "true")
    }

    /// How long each step may take. The default is 10 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.setting(format!("timeout {}", humantime::format_duration(timeout)))
    }

    /// Any other setting, as a scenario spells it: `"palette light"`, `"deny warnings"`,
    /// `"snapshots tests/snapshots"`.
    pub fn setting(mut self, line: impl Into<String>) -> Self {
        self.lines += &(line.into() + "\n");
        self
    }

    /// The run directory. The default is a new one under `.frameaudit/runs`.
    pub fn out(mut self, directory: impl Into<PathBuf>) -> Self {
        self.output_directory = Some(directory.into());
        self
    }

    /// Whether `snapshot` steps write their baselines, at [`App::finish`], in place of checking
    /// them. The default is whether `FRAMEAUDIT_UPDATE=1` is set.
    pub fn update(mut self, is_update: bool) -> Self {
        self.is_update = is_update;
        self
    }

    /// Launches the app, waits until it has started, and does the scenario's steps if there is one.
    pub fn start(self) -> Result<App> {
        let scenario = ErrorKind::InvalidInput.wrap(self.build_scenario())?;
        let snapshot_mode = SnapshotMode::new(self.is_update);
        let handle =
            SessionHandle::start(scenario, self.output_directory.as_deref(), snapshot_mode, |_| ());
        App::begin(ErrorKind::Launch.wrap(handle)?)
    }

    fn assign(mut self, setting: Setting, value: impl Into<OsString>) -> Self {
        self.settings.push(Assignment::new(setting, [value]));
        self
    }

    fn build_scenario(&self) -> anyhow::Result<Scenario> {
        let mut overrides = Assignment::parse_lines(&self.lines)?;
        overrides.extend(self.settings.iter().cloned());
        overrides.extend(
            (!self.command.is_empty()).then(|| Assignment::new(Setting::Command, &self.command)),
        );
        // A run has one size, so the last one holds.
        if let Some(last) =
            overrides.extract_if(.., |assignment| assignment.setting == Setting::Size).last()
        {
            overrides.push(last);
        }
        let scenario = match &self.file {
            Some(file) => Scenario::read(file, &overrides)?,
            None => Scenario::from_settings(&overrides)?,
        };
        scenario.validate().map(|()| scenario)
    }
}
