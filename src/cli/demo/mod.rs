//! `demo`: a tour of the built-in app, made by the same `run` command that a user would type.

mod app;
mod faults;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{self, ExitCode};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use frameaudit_analyzers::Rule;

pub use self::app::{Args as AppArgs, run as run_app};
use self::faults::Fault;
use super::Cli;
use super::output::Output;
use crate::target::directory::RunDirectory;

/// Leaves room for a backslash in 80 columns.
const LINE: usize = 78;

#[derive(clap::Args)]
pub struct Args {
    /// Make the app commit the fault that this rule finds; with no name, list the faults
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    fault: Option<String>,
    /// Search for the fault with `explore`; with no fault, for a crash that takes nine keys
    #[arg(long)]
    explore: bool,
    /// The run directory [default: a new one under .frameaudit/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

/// The arguments of one `run` of the demo app.
#[derive(Clone)]
struct Tour {
    flags: Vec<OsString>,
    fault: Option<Rule>,
}

impl Tour {
    fn new(fault: Option<&Fault>) -> Result<Self> {
        let (steps, flags) = fault.map_or((faults::TOUR, ""), |fault| (fault.steps, fault.flags));
        let tour = Self { flags: Vec::new(), fault: fault.map(|fault| fault.rule) };
        Ok(tour.with(shell_words::split(&format!("{flags} {steps}"))?))
    }

    fn with<T: Into<OsString>>(mut self, flags: impl IntoIterator<Item = T>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// The whole command line, in which `program` is frameaudit.
    fn words(&self, program: impl Into<OsString>) -> Vec<OsString> {
        let program = program.into();
        let mut words = vec![program.clone(), "run".into()];
        words.extend(self.flags.iter().cloned());
        words.extend(["--".into(), program, "demo-app".into()]);
        words
            .extend(self.fault.iter().flat_map(|rule| ["--fault".into(), rule.to_string().into()]));
        words
    }

    /// The command as a user would type it, in lines that break before a flag.
    fn typed(&self) -> String {
        let words = self.words("frameaudit");
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        let mut lines = vec![" ".to_owned()];
        for phrase in words.chunk_by(|_, next| !next.starts_with('-')).map(shell_words::join) {
            match lines.last_mut() {
                Some(line) if line.len() + phrase.len() < LINE => *line += &format!(" {phrase}"),
                _ => lines.push(format!("    {phrase}")),
            }
        }
        lines.join(" \\\n")
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.output.format.for_report()?;
    let fault = args.fault.as_deref().map(faults::named).transpose()?;
    let program = std::env::current_exe()?;
    if args.explore {
        return explore_app(&args, fault);
    }
    let tour = Tour::new(fault)?;
    if tour.fault == Some(Rule::RunIncomplete) {
        return audit_cut_run(args, fault, Tour { fault: None, ..tour });
    }
    let baseline = (tour.fault == Some(Rule::SnapshotMismatch))
        .then(|| Tour { fault: None, ..tour.clone() }.with(["--update"]));
    let tour = tour.with(passed_on(&args));
    introduce(fault, baseline.iter().chain([&tour]).map(Tour::typed));

    // The demo leaves no baselines among the user's own.
    let scratch = tempfile::tempdir()?;
    let snapshots = ["--snapshots".into(), scratch.path().join("snapshots")];
    if let Some(baseline) = baseline {
        let out = ["--out".into(), scratch.path().join("run")];
        let words = baseline.with(snapshots.clone()).with(out).words(&program);
        let made = process::Command::new(&program).args(&words[1..]).output()?;
        let said = String::from_utf8_lossy_owned([made.stdout, made.stderr].concat());
        ensure!(made.status.success(), "could not store the healthy app's baseline:\n{said}");
    }
    Cli::try_parse_from(tour.with(snapshots).words(&program))?.command.run()
}

fn explore_app(args: &Args, fault: Option<&Fault>) -> Result<ExitCode> {
    let app_flags = fault.map_or("--vault".into(), |fault| format!("--fault={}", fault.rule));
    let list_words = |program: OsString| {
        let start = [program.clone(), "explore".into(), "--max-steps=6000".into()].into_iter();
        start.chain(passed_on(args)).chain([
            "--".into(),
            program,
            "demo-app".into(),
            app_flags.clone().into(),
        ])
    };
    let typed =
        shell_words::join(list_words("frameaudit".into()).map(|word| word.display().to_string()));
    writeln!(io::stderr(), "This demo is the same as:\n\n  {typed}\n").ok();
    Cli::try_parse_from(list_words(std::env::current_exe()?.into()))?.command.run()
}

/// Records `tour` under a limit on file size, and audits what was stored.
fn audit_cut_run(mut args: Args, fault: Option<&Fault>, tour: Tour) -> Result<ExitCode> {
    /// 2 KiB or 4 KiB, by the shell: enough for `run.json`, and less than the tour's output.
    const LIMIT: &str = "ulimit -f 4";
    let directory = RunDirectory::claim(args.out.take().as_deref())?.path.clone();
    let tour = tour.with(["--out".as_ref(), directory.as_os_str()]);
    let audit = format!("  frameaudit audit {}", shell_words::quote(&directory.to_string_lossy()));
    introduce(fault, [format!("  ({LIMIT};{})", tour.typed()), audit].into_iter());
    let mut shell = process::Command::new("/bin/sh");
    shell.args(["-c", &format!(r#"{LIMIT}; exec "$@""#), "sh"]);
    shell.args(tour.words(std::env::current_exe()?)).output()?;
    let words = ["frameaudit".into(), "audit".into(), directory.into()];
    Cli::try_parse_from(words.into_iter().chain(passed_on(&args)))?.command.run()
}

/// The user's flags, spelt again for `run`.
fn passed_on(args: &Args) -> Vec<OsString> {
    let Output { format, allow, deny } = &args.output;
    let format = format.to_possible_value().filter(|_| *format != Default::default());
    let flags = (format.iter().map(|format| ("--format", format.get_name().into())))
        .chain(args.out.iter().map(|out| ("--out", out.into())))
        .chain(allow.iter().map(|rule| ("--allow", rule.to_string().into())))
        .chain(deny.iter().map(|what| ("--deny", what.to_string().into())));
    flags.flat_map(|(flag, value)| [flag.into(), value]).collect()
}

fn introduce(fault: Option<&Fault>, commands: impl Iterator<Item = String>) {
    let about = match fault {
        Some(fault) => format!("The fault: {}.", fault.description),
        None => "The built-in app is healthy. `frameaudit demo-app` opens it for you to try,\n\
                 and `frameaudit demo --fault` lists the ways to break it."
            .to_owned(),
    };
    let commands: String = commands.map(|command| command + "\n").collect();
    // The verdict on stdout does not depend on anyone reading this.
    writeln!(io::stderr(), "{about}\nThis demo is the same as:\n\n{commands}").ok();
}
