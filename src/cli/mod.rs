//! The command line. Each subcommand has a module with its `Args` and a `run`.

mod audit;
mod compare;
mod demo;
mod explore;
mod mcp;
mod output;
mod record;
mod replay;
mod run;
mod serve;
mod session;
mod settings;
mod show;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::os::interrupt;
use crate::report::escape_controls;

/// A usage error, unreadable input, or an app that did not start.
const ERROR_EXIT_CODE: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  frameaudit demo                            Run the checks on a built-in app
  frameaudit explore -- my-app               Find faults with no test written
  frameaudit run --keys \"2 3 t q\" -- my-app  Drive an app and check its drawing
  frameaudit run --repaint tests/scenarios   Run a suite, with probes for stale cells
  frameaudit audit audit.ndjson --latest-pid Audit the last run in a log

Exit codes: 0 no error finding; 1 an error finding; 2 a usage, input or launch error";

/// Runs a terminal app, says what is wrong with its drawing, and which layer did it
#[derive(Parser)]
#[command(name = "frameaudit", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Launch an app, drive it, record it and check it
    Run(Box<run::Args>),
    /// Find faults with generated steps, and write a short scenario for each
    Explore(Box<explore::Args>),
    /// Audit a frame-audit log, an asciicast, a run directory or a directory of drawlist dumps
    Audit(Box<audit::Args>),
    /// Say how two runs, casts, logs, snapshots, drawlist dumps or PNG files differ
    Compare(compare::Args),
    /// Print or draw a screen of a run, a whole run, or a drawlist dump
    Show(show::Args),
    /// Step through the frames of a run in the terminal
    Replay(replay::Args),
    /// Use an app by hand, and get a scenario
    Record(Box<record::Args>),
    /// Keep an app up between shell commands, and drive it a step at a time
    Session(session::Args),
    /// Serve sessions, audits and comparisons to an agent, over MCP on stdio
    Mcp(mcp::Args),
    /// Serve sessions to the Python and Node clients, over JSON-RPC on stdio
    Serve(serve::Args),
    /// Run the checks on a built-in app
    Demo(demo::Args),
    #[command(hide = true)]
    DemoApp(demo::AppArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the skill that teaches a coding agent to use frameaudit
    Skill,
    /// Print the man page
    Man,
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Run(args) => return run::run(*args),
            Self::Explore(args) => return explore::run(*args),
            Self::Audit(args) => return audit::run(*args),
            Self::Compare(args) => return compare::run(args),
            Self::Show(args) => return show::run(args),
            Self::Replay(args) => return replay::run(args),
            Self::Record(args) => return record::run(*args),
            Self::Session(args) => return session::run(args),
            Self::Mcp(args) => return mcp::run(args),
            Self::Serve(args) => return serve::run(args),
            Self::Demo(args) => return demo::run(args),
            Self::DemoApp(args) => return demo::run_app(args),
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut Cli::command(), "frameaudit", &mut text)
            }
            Self::Skill => text.extend(include_bytes!("../../skills/frameaudit/SKILL.md")),
            Self::Man => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
        }
        output::write(&text).map(|()| ExitCode::SUCCESS)
    }
}

pub fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        interrupt::die();
        let secrets = crate::session::environment::secrets::collect_process_secrets();
        let message = escape_controls(&secrets.redact_text(&format!("{error:#}")));
        // If stderr is closed too, only the exit code reports the error.
        let _ = writeln!(io::stderr(), "frameaudit: {message}");
        ExitCode::from(ERROR_EXIT_CODE)
    })
}
