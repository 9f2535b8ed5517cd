//! A live app. Every interface drives one through [`Session::apply`].

pub mod config;
mod drawlists;
pub mod environment;
pub mod findings;
pub mod handle;
mod isolation;
mod log_search;
pub mod logs;
#[cfg(feature = "cli")]
pub mod script;
mod secrets;
pub mod snapshot;
mod step_files;
mod steps;
mod waits;

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use frameaudit_analyzers::audit::{self, Audit};
use frameaudit_analyzers::checks::Checks;
use frameaudit_analyzers::recording::{Manifest, Note, StepEntry, file};
use frameaudit_analyzers::screen::{Mask, Screen};
use frameaudit_analyzers::terminal::HistoryMark;

pub use self::config::{RunConfig, SnapshotMode};
pub use self::handle::SessionHandle;
use self::isolation::Isolation;
use self::step_files::StepFiles;
use crate::session::environment::secrets::{
    SecretVariable, collect_secrets, list_secret_variables,
};
use crate::session::logs::Logs;
use crate::target::pty::Pty;
use crate::target::recorder::EventRecorder;
use crate::target::{self, Target};

use crate::target::directory;

/// Pending work can end without output, so it is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Dropping it ends the app, and leaves a run directory that opens.
pub struct Session {
    pub config: RunConfig,
    pub recorder: EventRecorder,
    /// Those of the `mask` steps so far.
    pub masks: Vec<Mask>,
    pub target: Box<dyn Target>,
    pub manifest: Manifest,
    /// The variables whose names a scenario has in place of their values.
    pub secret_variables: Vec<SecretVariable>,
    pub logs: Logs,
    pub step_files: StepFiles,
    isolation: Isolation,
    live_audit: audit::LiveAudit,
    /// The history mark at the last input. `wait` also reads the rows that entered history since.
    input_history_mark: HistoryMark,
    has_started: bool,
    is_closed: bool,
}

/// A run that is over.
pub struct Recorded {
    pub directory: PathBuf,
    pub manifest: Manifest,
    pub checks: Checks,
    pub step_files: StepFiles,
}

impl Recorded {
    pub fn audit(&self) -> Result<Audit> {
        audit::conclude(&self.directory, &self.manifest, &self.checks)
    }
}

impl Session {
    /// Launches the run's app. Its steps are left to the caller.
    pub fn start(config: RunConfig) -> Result<Self> {
        // The app has their variables from the start, so it could show one before it is typed.
        let secrets = collect_secrets(&config);
        let (started, on_wall) = now_on_both_clocks();
        let mut manifest = Manifest {
            command: environment::format_command(&config, &secrets),
            size: config.launch.size,
            window: config.launch.window,
            capabilities: config.launch.get_capabilities(),
            scenario: config.scenario_name(),
            variant: config.variant_name(),
            expect_routes: config.options.expect_route.clone(),
            max_latency_us: config.options.max_latency.map(|limit| limit.as_micros() as u64),
            policy: config.options.policy.clone(),
            started_epoch_us: on_wall.duration_since(UNIX_EPOCH)?.as_micros() as u64,
            ..Manifest::default()
        };
        let mut logs = Logs::new(&config)?;
        let mut command = environment::command(&config, logs.variables.clone(), &mut manifest)?;
        manifest.preexisting_paths =
            directory::find_preexisting_paths(&config.directory, &manifest);
        let isolation = Isolation::create(&config, &mut command, &mut manifest)?;
        #[cfg(feature = "window")]
        let command = crate::target::window::with_variables(command, &config.launch, &mut manifest);
        secrets.redact_manifest(&mut manifest);
        directory::write_manifest(&config.directory, &manifest)?;
        let mut recorder = EventRecorder::new(&config.directory, &manifest, started)?;
        recorder.secrets = secrets;
        if !recorder.secrets.is_empty() {
            logs.expect_secrets()?;
        }
        let target = launch(command, &isolation, &config, &mut recorder).inspect_err(|_| {
            // There is no run to keep, but a window's output may say why.
            if !config.launch.window {
                let _ = directory::clear_run(&config.directory, &manifest);
                // Without its manifest, a directory that holds anything else would be refused.
                if std::fs::read_dir(&config.directory).is_ok_and(|entries| entries.count() == 1) {
                    let _ = std::fs::remove_file(config.directory.join(file::MANIFEST));
                }
            }
        })?;
        Ok(Self {
            secret_variables: list_secret_variables(&config),
            config,
            recorder,
            masks: Vec::new(),
            target,
            manifest,
            logs,
            step_files: StepFiles::default(),
            isolation,
            live_audit: audit::LiveAudit::default(),
            input_history_mark: HistoryMark::default(),
            has_started: false,
            is_closed: false,
        })
    }

    /// The screen now, or the last screen of an app that has ended.
    pub fn screen(&mut self) -> Screen {
        self.recorder.timeline.screen()
    }

    /// The history rows, then the rows of [`screen`](Self::screen).
    pub fn get_screen_with_history(&mut self) -> Screen {
        self.recorder.timeline.get_screen_with_history()
    }

    /// The text that goes with a failure: the screen, or the end of what a window's app printed.
    pub fn detail(&mut self) -> Option<String> {
        Some(self.target.detail(&mut self.recorder)).filter(|text| !text.is_empty())
    }

    /// Returns when the app has done something, or at `until`.
    pub fn poll_events(&mut self, until: Instant) -> target::Result<()> {
        self.target.poll_events(&mut self.recorder, until)
    }

    /// Records for a while, or until the app ends.
    pub fn idle(&mut self, time: Duration) -> target::Result<()> {
        self.target.idle(&mut self.recorder, Instant::now() + time)
    }

    /// Records for `duration` to see what changes without input, or until the app ends or is
    /// quiescent. Returns whether it is quiescent.
    pub fn observe_screen(&mut self, duration: Duration) -> target::Result<bool> {
        let deadline = Instant::now() + duration;
        while !self.target.check_quiescence(&mut self.recorder)? {
            let remaining = deadline.saturating_duration_since(Instant::now());
            if remaining.is_zero() || self.recorder.ending().is_some() {
                return Ok(false);
            }
            self.idle(remaining.min(POLL_INTERVAL))?;
        }
        Ok(true)
    }

    /// Sees out an app that is leaving, stops one that is not, and completes the run directory.
    pub fn finish(mut self) -> target::Result<Recorded> {
        self.target.wait_before_stop(&mut self.recorder, self.config.options.get_timeout())?;
        self.close()?;
        let checks = std::mem::take(&mut self.recorder.checks);
        Ok(Recorded {
            directory: self.config.directory.clone(),
            manifest: self.manifest.clone(),
            checks,
            step_files: self.step_files.clone(),
        })
    }

    fn close(&mut self) -> Result<()> {
        self.is_closed = true;
        self.manifest.exit = self.recorder.ending().cloned();
        let concluded = self.target.conclude(&mut self.recorder).map_err(anyhow::Error::from);
        let stopped =
            if self.manifest.exit.is_none() { self.recorder.note(Note::Stop) } else { Ok(()) };
        let patched = self.recorder.apply_patches();
        self.recorder.timeline.end(&mut self.recorder.checks);
        let flushed = self.recorder.flush();
        self.target.stop();
        self.isolation.finish(&mut self.manifest);
        let steps = self.recorder.checks.steps.rows.iter().skip(1);
        self.manifest.steps =
            steps.map(|row| StepEntry { step: row.action.clone(), ok: row.ok }).collect();
        self.manifest.screenshots = self.step_files.list_screenshots(&self.config.directory);
        self.recorder.secrets.redact_manifest(&mut self.manifest);
        // Each of these is worth doing even if another has failed.
        let collected = self.logs.collect(&self.recorder.secrets, self.recorder.has_shown_secret());
        let result = concluded.and(stopped).and(patched).and(flushed).and(collected);
        self.manifest.interrupted |= result.is_err();
        result.and(directory::write_manifest(&self.config.directory, &self.manifest))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_closed {
            self.manifest.interrupted = true;
            let _ = self.close();
        }
    }
}

fn launch(
    command: std::process::Command,
    isolation: &Isolation,
    config: &RunConfig,
    recorder: &mut EventRecorder,
) -> Result<Box<dyn Target>> {
    #[cfg(feature = "window")]
    if config.launch.window {
        return Ok(Box::new(crate::target::window::Window::start(
            command,
            &config.launch,
            &config.cancel,
            config.options.get_timeout(),
            recorder,
        )?));
    }
    Ok(Box::new(Pty::start(
        command,
        isolation.sandbox.as_ref(),
        &config.launch,
        &config.cancel,
        recorder,
    )?))
}

/// The log is joined to the screen by these, so no wait for a processor may lie between them.
fn now_on_both_clocks() -> (Instant, SystemTime) {
    let readings = (0..3).map(|_| (Instant::now(), SystemTime::now(), Instant::now()));
    let (started, on_wall, _) =
        readings.min_by_key(|(before, _, after)| *after - *before).expect("there are readings");
    (started, on_wall)
}
