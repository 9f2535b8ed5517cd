//! `frameaudit record`: use an app by hand, and get a scenario.

mod arrival;
mod events;
mod password;
mod recorder;
mod step_recorder;
mod transcript;
mod view;

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use frameaudit_analyzers::recording::file;
use frameaudit_analyzers::{Policy, text};
use tempfile::NamedTempFile;

use super::output;
use super::settings::SettingFlags;
use crate::os::interrupt;
use crate::report::evidence;
use crate::scenario::Scenario;
use crate::scenario::input::Key;
use crate::session::config::RunConfig;
use crate::session::environment::secrets::{SecretVariable, list_secret_variables};
use crate::session::script;
use recorder::Recorder;
use transcript::Transcript;

const EXAMPLES: &str = "\
Examples:
  frameaudit record edit.scenario --size 100x30 -- vim notes.txt
  frameaudit run --update edit.scenario   Write the baselines of its snapshots
  frameaudit run edit.scenario            Replay it

The recording ends with the app, or with the stop key.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write
    scenario: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    hotkeys: Hotkeys,
    /// The run directory [default: a new one under .frameaudit/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags<false>,
}

/// The keys that the app does not get.
#[derive(Clone, Copy, clap::Args)]
struct Hotkeys {
    /// The key that adds a `snapshot` step
    #[arg(long = "snapshot-key", value_name = "KEY", default_value = "ctrl+]")]
    snapshot: Key,
    /// The key that ends the recording
    #[arg(long = "stop-key", value_name = "KEY", default_value = "ctrl+\\")]
    stop: Key,
}

pub fn run(Args { scenario: file, force, hotkeys, out, settings }: Args) -> Result<ExitCode> {
    let scenario = Scenario::from_settings(&settings.0)?;
    scenario.validate()?;
    ensure!(
        !scenario.launch.window,
        "`record` is for terminal apps; drive a window with `session`"
    );
    ensure!(hotkeys.snapshot != hotkeys.stop, "the snapshot key and the stop key must differ");
    let output_file = OutputFile::new(&file, force)?;
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "record needs a terminal; `frameaudit session` drives an app without one"
    );
    let signal = interrupt::cancel()?;

    let mut recorder = Recorder::start(scenario, out.as_deref(), hotkeys)?;
    // What was done is worth keeping, whatever ended it.
    let result = recorder.run_event_loop(&signal);
    let (handle, transcript) = recorder.finish();
    let config = handle.config.clone();
    let secrets = [transcript.list_secret_variables(), list_secret_variables(&config)].concat();
    let format_line =
        |line: String| line.parse().map_or(line, |step| script::format_step(&step, &secrets));
    let steps = Vec::from_iter(transcript.lines().into_iter().map(format_line)).join("\n") + "\n";
    let copy = config.directory.join(file::SCENARIO);
    let scenario =
        script::format_settings(&config, &secrets, |path| Ok(path::absolute(path)?))? + &steps;
    let copied = fs::write(&copy, &scenario);
    output_file.save(&config, &secrets, &steps).with_context(|| match copied {
        Ok(()) => format!("cannot write {}; the steps are in {}", file.display(), copy.display()),
        Err(_) => format!("cannot write {}", file.display()),
    })?;
    let mut report = crate::runner::finish_session(&handle, &Policy::default())?;
    result?;
    signal.check()?;
    evidence::add(&mut report, &config.directory, &config.options.font)?;
    // Their times are those of the user.
    (report.steps, report.runs) = Default::default();
    report.notes.extend(script::format_secrets_note(&scenario, &list_secret_variables(&config)));
    report.notes.extend(build_notes(&file, &transcript));
    output::print_report(&report, crate::report::Format::Table)
}

fn build_notes(file: &Path, transcript: &Transcript) -> Vec<String> {
    let (file, steps) = (file.to_string_lossy(), text::count(transcript.lines().len(), "step"));
    let (quoted, variables) = (shell_words::quote(&file), transcript.variables());
    let lines = [
        Some(format!("Wrote {steps} to {file}.")),
        (!variables.is_empty()).then(|| {
            format!(
                "Hidden input was not written down: set {} to replay it.",
                text::list(variables)
            )
        }),
        (transcript.snapshots() > 0)
            .then(|| format!("Write its baselines: frameaudit run --update {quoted}")),
        Some(format!("Replay it: frameaudit run {quoted}")),
    ];
    lines.into_iter().flatten().collect()
}

/// The scenario's file, known to be writable before anyone spends time on a recording.
struct OutputFile<'a> {
    path: &'a Path,
    directory: PathBuf,
    replaces: bool,
}

impl<'a> OutputFile<'a> {
    fn new(path: &'a Path, replaces: bool) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a directory; name a file in it", path.display());
        ensure!(
            replaces || path.symlink_metadata().is_err(),
            "{} exists; add --force to replace it",
            path.display()
        );
        let probe = || -> Result<Self> {
            let directory =
                path::absolute(path)?.parent().context("it has no directory")?.canonicalize()?;
            let output_file = Self { path, directory, replaces };
            output_file.temporary().map(|_| output_file)
        };
        probe().with_context(|| format!("cannot write {}", path.display()))
    }

    fn temporary(&self) -> Result<NamedTempFile> {
        Ok(crate::os::files::create_temporary_file(&self.directory)?)
    }

    fn save(&self, config: &RunConfig, secrets: &[SecretVariable], steps: &str) -> Result<()> {
        let mut new = self.temporary()?;
        let header =
            script::format_settings(config, secrets, |path| relative(path, &self.directory))?;
        new.write_all((header + steps).as_bytes())?;
        if self.replaces { new.persist(self.path) } else { new.persist_noclobber(self.path) }?;
        Ok(())
    }
}

/// A relative path as seen from `directory`, so that the scenario still works in another checkout.
fn relative(path: &Path, directory: &Path) -> Result<PathBuf> {
    if path.is_absolute() {
        return Ok(path.to_owned());
    }
    let path = path::absolute(path)?;
    let shared = path.components().zip(directory.components()).take_while(|(a, b)| a == b).count();
    let ups = directory.components().skip(shared).map(|_| path::Component::ParentDir);
    let way: PathBuf = ups.chain(path.components().skip(shared)).collect();
    Ok(if way.is_empty() { ".".into() } else { way })
}
