//! `frameaudit session`: an app that stays up between shell commands.

mod client;

use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process::{self, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use super::output::Output;
use super::settings::SettingFlags;
use crate::os::{detach, interrupt};
use crate::scenario::{Scenario, words};
use crate::server::daemon::Daemon;
use crate::server::{NamedSession, Rows, protocol, validate_name};
use crate::session::SnapshotMode;

/// With less, a session could end before `start` has asked for its first screen.
const MIN_IDLE_TIMEOUT: Duration = Duration::from_millis(200);

const EXAMPLES: &str = "\
Examples:
  frameaudit session start ed --size 100x30 -- vim notes.txt
  frameaudit session do ed 'key i' 'type hello' 'key esc'   Steps, and then the screen
  frameaudit session do ed --changed --keys 'j j'           Only the rows that changed
  frameaudit session stop ed                                The audit, and a scenario";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Launch an app, and print its first screen
    Start(Box<Start>),
    /// Do steps, and print the settled screen and any new findings
    Do(Do),
    /// List the sessions that are up
    List(Form),
    /// End the app, print the audit, and leave a scenario that replays the session
    Stop {
        #[arg(value_parser = validate_name)]
        name: String,
        #[command(flatten)]
        output: Output,
    },
    #[command(hide = true)]
    Serve(Box<Start>),
}

#[derive(clap::Args)]

struct Start {
    /// What later commands call the session
    #[arg(value_parser = validate_name)]
    name: String,
    /// End the session after this long without a step
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_idle_timeout)]
    idle_timeout: Duration,
    /// The run directory [default: a new one under .frameaudit/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the baselines of `snapshot` steps, at `stop`
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    form: Form,
    #[command(flatten)]
    settings: SettingFlags<false>,
}

#[derive(clap::Args)]
#[command(after_help = "`frameaudit run --help` lists the steps.")]
struct Do {
    #[arg(value_parser = validate_name)]
    name: String,
    /// Each is one step, such as 'key enter'; with none, the screen is only read
    #[arg(value_name = "STEP")]
    steps: Vec<String>,
    /// Keys to press before the steps, a step for each
    #[arg(long, value_name = "KEYS", allow_hyphen_values = true)]
    keys: Vec<String>,
    /// Print only the rows that have changed since the screen was last printed
    #[arg(long)]
    changed: bool,
    /// Print the rows that have scrolled off the screen too
    #[arg(long, conflicts_with = "quiet")]
    history: bool,
    /// Print no screen
    #[arg(long, short, conflicts_with = "changed")]
    quiet: bool,
    #[command(flatten)]
    form: Form,
}

#[derive(Clone, Copy, clap::Args)]
struct Form {
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::Start(start) => {
            spawn_daemon()?;
            client::run_steps(&start.name, &[], Rows::All, false, start.form.format)
        }
        Command::Do(Do { name, steps, keys, changed, history, quiet, form }) => {
            let rows = match (quiet, changed) {
                (true, _) => Rows::None,
                (_, true) => Rows::Changed,
                _ => Rows::All,
            };
            client::run_steps(
                &name,
                &client::parse_steps(&keys, &steps)?,
                rows,
                history,
                form.format,
            )
        }
        Command::List(form) => client::list(form.format),
        Command::Stop { name, output } => client::stop(&name, &output),
        Command::Serve(start) => serve(*start).map(|()| ExitCode::SUCCESS),
    }
}

/// Runs this command again as the daemon, and returns when that has launched the app.
fn spawn_daemon() -> Result<()> {
    let mut command = process::Command::new(std::env::current_exe()?);
    command.args(["session", "serve"]).args(std::env::args_os().skip(3));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let daemon =
        detach::spawn_detached(&mut command).context("cannot start the session's process")?;
    let stdout = daemon.stdout.context("the session's process has no pipe")?;
    protocol::receive(&mut BufReader::new(stdout)).map(drop)
}

/// Reports on stdout whether the app was launched, and then serves until the session ends.
fn serve(Start { name, idle_timeout, out, update, settings, .. }: Start) -> Result<()> {
    detach::close_inherited_files();
    let launch = || {
        NamedSession::launch(
            &name,
            Scenario::from_settings(&settings.0)?,
            out.as_deref(),
            SnapshotMode::new(update),
        )
    };
    let respond =
        |result| protocol::send(io::stdout(), &protocol::build_response(Value::Null, result));
    match interrupt::cancel().and_then(|shutdown| Daemon::start(&name, shutdown, launch)) {
        Err(error) => Ok(respond(Err(error.into()))?),
        Ok(daemon) => {
            respond(Ok(Value::Null))?;
            daemon.serve(idle_timeout)
        }
    }
}

fn parse_idle_timeout(text: &str) -> Result<Duration> {
    let timeout = words::duration(text)?;
    anyhow::ensure!(timeout >= MIN_IDLE_TIMEOUT, "it must be at least {MIN_IDLE_TIMEOUT:?}");
    Ok(timeout)
}
