//! `frameaudit show`: one screen, one cell or a whole run, in the form that a reader wants.

mod cell;
mod dump;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use frameaudit_analyzers::recording::file;
use frameaudit_analyzers::source::{self, Kind};
use frameaudit_analyzers::{Pos, Region};

use super::audit;
use super::output;
use crate::render::playback::{self, View, When};
use crate::render::screenshot;
use crate::render::{self, Image, Painter};
use crate::report::html;
use crate::scenario::ScreenshotFormat;
use frameaudit_analyzers::terminal::ProfileName;

const EXAMPLES: &str = "\
Examples:
  frameaudit show RUN                       The last screen, as text
  frameaudit show RUN --step 2 -o menu.png  The screen after step 2, as a picture
  frameaudit show RUN --cell 10,2           Which frame, step and bytes wrote a cell
  frameaudit show RUN --step 2 --intended   The screen that the drawlists describe
  frameaudit show session.cast -o run.gif   The whole run, with its timing
  frameaudit show RUN -o report.html        Findings and every frame, in one page";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run directory, an asciicast (`-` for stdin) or a dump; for html, also a log or several runs
    path: PathBuf,
    #[command(flatten)]
    at: At,
    /// The screen that showed the logged frame with this frameSeq
    #[arg(long, value_name = "N", conflicts_with_all = ["step", "frame"])]
    frame_seq: Option<i64>,
    /// Draw the screen that the app's drawlists describe, not the terminal's
    #[arg(long, conflicts_with_all = ["cell", "history", "terminal"])]
    intended: bool,
    /// Print this cell, and the screen frame, step and bytes that last wrote it
    #[arg(long, value_name = "COL,ROW", conflicts_with = "region")]
    cell: Option<Pos>,
    /// Only this part of the screen; of a window, in pixels
    #[arg(long, value_name = "COL,ROW-COL,ROW")]
    region: Option<Region>,
    /// Show the rows of history above the screen. Positions then count from the first of them
    #[arg(long, conflicts_with = "cell")]
    history: bool,
    /// Play the output in this terminal profile [default: the one that recorded it]
    #[arg(long, value_name = "NAME")]
    terminal: Option<ProfileName>,
    /// [default: what the output's extension names, or text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A font for characters that the embedded one lacks; a monospaced font replaces it
    #[arg(long, value_name = "FILE")]
    font: Vec<PathBuf>,
}

// The flags that choose a moment of a run.
#[derive(clap::Args)]
pub(super) struct At {
    /// The screen at the end of this step, where 0 is the start-up
    #[arg(long, value_name = "N")]
    pub step: Option<u32>,
    /// The screen frame with this number, counting from 1; for dumps, the frameSeq
    #[arg(long, value_name = "N", conflicts_with = "step", value_parser = clap::value_parser!(u64).range(1..))]
    pub frame: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Format {
    #[value(alias = "txt")]
    Text,
    Ansi,
    Json,
    Png,
    Svg,
    Gif,
    #[value(alias = "htm")]
    Html,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if let Some(frame_seq) = args.frame_seq.filter(|_| !args.intended) {
        args.at.frame = Some(dump::find_frame_number(&args.path, frame_seq)?);
    }
    let format = args.format()?;
    let is_input = |file: &&Path| {
        file.canonicalize().is_ok_and(|file| {
            args.path.canonicalize().is_ok_and(|input| {
                let own =
                    [file::CAST, file::MANIFEST, file::EVENTS, file::AUDIT_LOG, file::APP_LOG];
                file == input || own.iter().any(|name| file == input.join(name))
            })
        })
    };
    if let Some(file) = args.file().filter(is_input) {
        anyhow::bail!("--output {} would overwrite the input", file.display());
    }
    let bytes = args.render(format)?;
    match args.file() {
        Some(file) => screenshot::save(file, &bytes)?,
        None => output::write(&bytes)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Refuses a `path` whose `kind` is not a recording, and names the command that reads it.
pub(super) fn ensure_has_screens(path: &Path, kind: Kind) -> Result<()> {
    let command = match kind {
        // Opening a directory of several runs says which one to name.
        Kind::Run | Kind::Cast | Kind::Runs => return Ok(()),
        Kind::Log | Kind::Dumps => "audit",
        Kind::Snapshot | Kind::Png => "compare",
    };
    let name = source::get_name(path);
    let kind = if kind == Kind::Log { "a log or other text".into() } else { kind.to_string() };
    bail!("{name} is {kind}, not an asciicast or a run directory; use `{command}`")
}

impl Args {
    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|file| *file != Path::new("-"))
    }

    fn format(&self) -> Result<Format> {
        let Some(file) = self.file() else {
            let format = self.format.unwrap_or(Format::Text);
            let is_binary = matches!(format, Format::Png | Format::Gif);
            ensure!(
                !(is_binary && std::io::stdout().is_terminal()),
                "a {format} cannot be printed on a terminal; add `--output FILE.{format}`"
            );
            return Ok(format);
        };
        let named = Format::from_str(&file.extension().unwrap_or_default().to_string_lossy(), true);
        self.format.or(named.ok()).with_context(|| {
            format!(
                "--output {} must end in .txt, .ansi, .json, .png, .svg, .gif or .html, unless you add --format",
                file.display()
            )
        })
    }

    fn when(&self) -> When {
        self.at.step.map(When::Step).or(self.at.frame.map(When::Frame)).unwrap_or(When::Last)
    }

    fn render(&self, format: Format) -> Result<Vec<u8>> {
        let kind = Kind::detect(&self.path)?;
        if kind == Kind::Dumps && format != Format::Html {
            ensure!(
                self.at.step.is_none()
                    && self.cell.is_none()
                    && self.region.is_none()
                    && !self.intended,
                "a drawlist dump takes no --step, --cell, --region or --intended"
            );
            return Ok(dump::describe(&self.path, self.at.frame, format)?.into());
        }
        if format != Format::Html || self.cell.is_some() {
            ensure_has_screens(&self.path, kind)?;
        }
        if let Some(pos) = self.cell {
            return Ok(cell::describe(&self.path, self.terminal, self.when(), pos, format)?.into());
        }
        let one_screen = match format {
            Format::Text => ScreenshotFormat::Text,
            Format::Ansi => ScreenshotFormat::Ansi,
            Format::Json => ScreenshotFormat::Json,
            Format::Png => ScreenshotFormat::Png,
            Format::Svg => ScreenshotFormat::Svg,
            Format::Gif | Format::Html => return self.whole_run(format),
        };
        let view = match self.intended {
            true => View::Screen(dump::render_intended(&self.path, self.frame_seq, &self.at)?),
            false => playback::view_at(&self.path, self.terminal, self.when(), self.history)?,
        };
        match view {
            View::Screen(screen) => {
                let part = screen.crop(Region::on_screen(self.region, screen.size())?);
                screenshot::encode(&part, one_screen, &self.font)
            }
            View::Window(capture) if format == Format::Png => {
                let image = Image::read_png(&capture)?;
                Ok(image.crop(Region::on_screen(self.region, image.size)?).png())
            }
            View::Window(capture) => bail!(
                "--format {format} does not apply to a window; use png, gif or html, or open {}",
                capture.display()
            ),
        }
    }

    fn whole_run(&self, format: Format) -> Result<Vec<u8>> {
        ensure!(!self.intended, "--intended draws one screen, so it does not apply to {format}");
        ensure!(
            self.when() == When::Last && !self.history,
            "--format {format} shows the whole run, so it takes no --step, --frame or --history"
        );
        if format == Format::Html {
            ensure!(
                self.region.is_none(),
                "--format html shows whole screens, so it takes no --region"
            );
            ensure!(
                self.terminal.is_none(),
                "--format html shows the run as it was recorded, so it takes no --terminal"
            );
            return Ok(html::page(&audit::report(&self.path)?)?.into());
        }
        let mut bytes = Vec::new();
        render::gif(
            &self.path,
            self.terminal,
            self.region,
            &mut Painter::new(&self.font)?,
            &mut bytes,
        )?;
        Ok(bytes)
    }
}
