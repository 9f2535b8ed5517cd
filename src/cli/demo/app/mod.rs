//! The demo app: a small observatory console that is layered as a Rezi app is, and logs as one does.
//!
//! The `view` draws the `model` as a `drawlist`. The `backend` hands that to the `executor`, on a
//! worker thread or inline, whose `engine` writes the cells that changed. Each layer records what
//! it saw in the `log`, and commits the faults that such a layer would.

mod backend;
mod catalog;
mod drawlist;
mod engine;
mod executor;
mod log;
mod model;
mod progress;
mod prompt;
mod theme;
mod vault;
mod view;

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event};
use crossterm::{cursor, execute, terminal};
use frameaudit_analyzers::{Rule, Size};
use serde_json::json;

use self::backend::{Backend, Mode};
use self::log::{AppLog, Log};
use self::model::{Command, Model, Route};
use super::faults;

/// Chooses `worker` or `inline`. It is a variable so that `--vary` can set it.
const MODE_VARIABLE: &str = "FRAMEAUDIT_DEMO_MODE";
const TICK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// Commit the fault that this rule finds
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    fault: Option<String>,
    /// Commit theme-not-applied in the engine's diff, not in the view
    #[arg(long, requires = "fault")]
    in_engine: bool,
    /// Show a spinner and a clock that never rest
    #[arg(long)]
    animate: bool,
    /// Show a vault that crashes after nine particular keys, for `explore` to find
    #[arg(long, exclusive = true)]
    vault: bool,
}

/// The fault that the app commits, if any.
#[derive(Clone, Copy, Default)]
struct Fault {
    rule: Option<Rule>,
    in_engine: bool,
}

impl Fault {
    fn is(self, rule: Rule) -> bool {
        self.rule == Some(rule)
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let rule = args.fault.as_deref().map(faults::named).transpose()?.map(|fault| fault.rule);
    let fault = Fault { rule, in_engine: args.in_engine };
    let mode = match std::env::var(MODE_VARIABLE) {
        Ok(name) => name.parse().context(MODE_VARIABLE)?,
        Err(_) => Mode::Worker,
    };
    ensure!(stdout().is_terminal(), "the demo app needs a terminal; try `frameaudit demo`");
    if args.vault {
        return vault::run();
    }
    if fault.is(Rule::HistoryDuplicated) || fault.is(Rule::HistoryLost) {
        return progress::run(fault).map(|()| ExitCode::SUCCESS);
    }
    if fault.is(Rule::QueryTimeout) {
        // crossterm gives up after 2 s.
        cursor::position().ok();
    }
    let (log, app_log) = (Log::from_env()?, AppLog::from_env()?);

    if fault.is(Rule::CursorMisplaced) {
        prompt::read_observer_name()?;
    }
    let screen = FullScreen::enter(fault)?;
    // The first poll installs the handler for resizes, so none is missed after the size is read.
    event::poll(Duration::ZERO)?;
    let size = terminal::size().map(|(cols, rows)| Size::new(cols, rows))?;
    let pid = std::process::id();
    app_log.emit("runtime.bootstrap", json!({"pid": pid, "cols": size.cols, "rows": size.rows}));
    let mut model = Model::new(size, args.animate, fault);
    let backend = Backend::start(mode, log, &model);
    let outcome = interact(&mut model, backend, &app_log);
    if let Err(error) = &outcome {
        app_log.emit("runtime.fatal", json!({"detail": error.to_string()}));
    }
    drop(screen);

    if fault.is(Rule::HangOnExit) {
        // As an app does that waits for a thread that nobody told to stop.
        loop {
            std::thread::park();
        }
    }
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Draws a frame for each event that matters, and blocks in between.
fn interact(model: &mut Model, mut backend: Backend, app_log: &AppLog) -> Result<()> {
    let has_timer = model.ticks.is_some() || model.fault.is(Rule::IdleRepaint);
    let mut next_tick = Instant::now() + TICK;
    backend.render(model)?;
    loop {
        if has_timer && !event::poll(next_tick.saturating_duration_since(Instant::now()))? {
            next_tick = Instant::now() + TICK;
            model.ticks = model.ticks.map(|ticks| ticks + 1);
            backend.render(model)?;
            continue;
        }
        let event = event::read()?;
        if let Event::Resize(cols, rows) = event {
            app_log.emit("runtime.resize.event", json!({"cols": cols, "rows": rows}));
            model.resize(Size::new(cols, rows));
        } else if let Some(command) = Command::of(&event, model) {
            let fields = json!({"command": command.name(), "route": model.route.to_string()});
            app_log.emit("runtime.command", fields);
            match command {
                Command::Quit => return Ok(()),
                Command::Go(Route::Events) if model.fault.is(Rule::AppCrashed) => {
                    bail!("the events route has no view")
                }
                command => model.apply(command),
            }
        } else {
            if model.fault.is(Rule::ErrorOutput) {
                eprintln!("WARN keymap: the key has no binding");
            }
            continue;
        }
        backend.render(model)?;
        while model.fault.is(Rule::AppUnresponsive) && model.route == Route::Events {
            std::thread::park();
        }
    }
}

/// Holds the terminal, and gives it back when dropped.
struct FullScreen(Fault);

impl FullScreen {
    fn enter(fault: Fault) -> Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self(fault);
        execute!(stdout(), terminal::EnterAlternateScreen, cursor::Hide, EnableMouseCapture)?;
        Ok(screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        // These fail only if the terminal has gone, and then there is nothing to restore.
        if !self.0.is(Rule::TerminalNotRestored) {
            execute!(stdout(), DisableMouseCapture, cursor::Show).ok();
        }
        execute!(stdout(), terminal::LeaveAlternateScreen).ok();
        if self.0.is(Rule::Staircase) {
            println!("The dome is closed.\nThe night log is saved.");
        }
        if self.0.is(Rule::AnswerEchoed) {
            query_with_echo().ok();
        }
        terminal::disable_raw_mode().ok();
    }
}

fn query_with_echo() -> Result<()> {
    crate::os::pty::enable_echo(stdout())?;
    cursor::position()?;
    Ok(())
}
