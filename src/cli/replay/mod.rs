//! `frameaudit replay`: steps through the frames of a run in the terminal.

mod compose;
mod keys;
pub(super) mod tty;
mod viewer;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use crossterm::event::{self, Event, KeyEventKind};
use frameaudit_analyzers::recording::Recording;
use frameaudit_analyzers::source::{self, Kind};
use frameaudit_analyzers::{Location, Policy, Size, audit, text};

use crate::render::playback::{View, When, view_at};
use crate::render::reel::FrameStore;
use crate::render::row_store::RowStore;
use keys::Operation;
use tty::Tty;
use viewer::Viewer;

/// Bytes of frames to keep, as a report would count them. They take a few times that in memory.
const BUDGET: usize = 256 << 20;

#[derive(clap::Args)]
#[command(after_help = format!("Keys:\n{}", keys::help().join("\n")))]
pub struct Args {
    /// A run directory or an asciicast (`-` for stdin)
    path: PathBuf,
    #[command(flatten)]
    at: super::show::At,
}

pub fn run(args: Args) -> Result<ExitCode> {
    super::show::ensure_has_screens(&args.path, Kind::detect(&args.path)?)?;
    let path = args.path.display();
    ensure!(
        !Recording::open(&args.path)?.manifest.window,
        "{path} is a run in a window; see it with `frameaudit show {path} --output run.html`"
    );
    ensure!(
        io::stdout().is_terminal(),
        "replay needs a terminal; `frameaudit show` prints a screen without one"
    );
    let mut viewer = load(&args)?;
    restore_on_signals()?;
    let mut tty = Tty::enter()?;
    loop {
        let (cols, rows) = crossterm::terminal::size()?;
        viewer.fit(Size::new(cols.max(1), rows.max(1)));
        tty.draw(compose::screen(&viewer))?;
        if let Some(pause) = viewer.pause_before_next()
            && !event::poll(pause)?
        {
            viewer.play_next();
            continue;
        }
        match event::read()? {
            Event::Key(key) if key.kind != KeyEventKind::Release => match keys::action(key) {
                Some(Operation::Quit) => return Ok(ExitCode::SUCCESS),
                Some(Operation::History) if viewer.history.is_none() => {
                    let when = When::Frame(viewer.shot().frame.number);
                    if let View::Screen(screen) = view_at(&args.path, None, when, true)? {
                        viewer.show_history(screen);
                    }
                }
                Some(action) => viewer.act(action),
                None => {}
            },
            Event::Resize(..) => tty.forget(),
            _ => {}
        }
    }
}

/// A `kill` would leave the shell in raw mode.
fn restore_on_signals() -> Result<()> {
    crate::os::interrupt::register_cleanup(|| {
        // Held to the end, so that nothing more is drawn.
        let stdout = io::stdout().lock();
        tty::restore();
        stdout
    })
}

fn load(args: &Args) -> Result<Viewer> {
    let mut verdict = audit::recording(&args.path)?.verdict;
    Policy::default().apply(&mut verdict);
    let pinned = verdict
        .findings
        .iter()
        .filter_map(|finding| finding.at.frame)
        .chain(args.at.frame)
        .collect();
    let mut store = RowStore::default();
    let reel = FrameStore::load(&args.path, &mut store, BUDGET, &pinned)?;

    let (path, steps) = (source::get_name(&args.path), reel.steps.len() as u64 - 1);
    for (noun, expected, known) in [
        ("screen frame", args.at.frame.or(Some(1)), reel.frames),
        ("step", args.at.step.map(u64::from), steps),
    ] {
        let expected = expected.unwrap_or(0);
        ensure!(
            expected <= known,
            "there is no {noun} {expected}: {path} has {}",
            text::count(known, noun)
        );
    }
    let start = reel.locate(&Location::new(args.at.step, args.at.frame));
    Ok(Viewer::new(reel, store, verdict.findings, start.unwrap_or(0)))
}
