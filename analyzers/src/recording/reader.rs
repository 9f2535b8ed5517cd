use std::collections::VecDeque;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;

use super::header::Header;
use super::writer::{SideBody, SideLine};
use super::{Event, ExitStatus, Manifest, Micros, Note, file};
use crate::Size;
use crate::terminal::ProfileName;
use crate::text::Lines;

/// A bare cast does not say when the app paused or rested, so silences this long stand for that.
/// The reads of one redraw come under 2 ms apart, and frames at 60 a second 16 ms apart.
const PAUSE: Micros = 8_000;
const REST: Micros = 300_000;

/// The events of a run directory or of an asciicast (version 1, 2 or 3), read as they are needed.
pub struct Recording {
    /// For a bare cast, as much as its header says.
    pub manifest: Manifest,
    cast: Lines,
    /// The remaining output of a version 1 cast, which its header holds.
    v1_output: Option<std::vec::IntoIter<(f64, String)>>,
    has_intervals: bool,
    time: Micros,
    cast_events: u64,
    side: Option<Lines>,
    next_side: Option<SideLine<'static>>,
    last_output: Option<Micros>,
    ready: VecDeque<(Micros, Event<'static>)>,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            return Self::from_cast(Lines::open(path)?, None);
        }
        let manifest = Manifest::read(path)?;
        if let Some(first) = manifest.runs.first() {
            bail!(
                "{} holds {} runs; name one, such as {}",
                path.display(),
                manifest.runs.len(),
                path.join(first).display()
            );
        }
        let mut recording = Self::from_cast(Lines::open(&path.join(file::CAST))?, Some(manifest))?;
        let mut side = Lines::open(&path.join(file::EVENTS))?;
        recording.next_side = next_json(&mut side)?;
        recording.side = Some(side);
        Ok(recording)
    }

    /// The same events in another terminal profile, if one is given.
    pub fn with_terminal(mut self, terminal: Option<ProfileName>) -> Self {
        self.manifest.capabilities.terminal =
            terminal.unwrap_or(self.manifest.capabilities.terminal);
        self
    }

    pub fn from_cast(mut cast: Lines, manifest: Option<Manifest>) -> Result<Self> {
        let header = Header::read(&mut cast)?;
        let manifest = match manifest {
            Some(manifest) => manifest,
            None => header.build_manifest().with_context(|| cast.format_location())?,
        };
        if !manifest.window {
            manifest.size.for_terminal().with_context(|| cast.format_location())?;
        }
        Ok(Self {
            manifest,
            cast,
            v1_output: header.stdout.filter(|_| header.version == 1).map(Vec::into_iter),
            has_intervals: header.version != 2,
            time: 0,
            cast_events: 0,
            side: None,
            next_side: None,
            last_output: None,
            ready: VecDeque::new(),
        })
    }

    /// Lets iteration continue past the end, through the events that a live run has flushed since.
    pub(crate) fn resume(&mut self) -> Result<()> {
        if let Some(side) = self.side.as_mut().filter(|_| self.next_side.is_none()) {
            self.next_side = next_json(side)?;
        }
        Ok(())
    }

    /// Queues the next event of the cast and what comes before it. False at the end.
    fn read_more(&mut self) -> Result<bool> {
        let mut true_bytes = None;
        while let Some(line) = self.next_side.take_if(|line| line.after <= self.cast_events) {
            let side = self.side.as_mut().expect("a line came from it");
            match line.body {
                SideBody::Note(note) => {
                    self.ready.push_back((line.t, Event::Note(note.into_owned())))
                }
                SideBody::Bytes { base64 } => {
                    true_bytes = Some(
                        BASE64_STANDARD.decode(base64).with_context(|| side.format_location())?,
                    )
                }
            }
            self.next_side = next_json(side)?;
        }
        let cast_event = match &mut self.v1_output {
            Some(output) => output.next().map(|(seconds, data)| (seconds, "o".to_owned(), data)),
            None => next_json::<(f64, String, String)>(&mut self.cast)?,
        };
        let Some((seconds, code, data)) = cast_event else { return Ok(false) };
        // The bound keeps sums of times far from overflow; it is over thirty years.
        let micros = (seconds * 1e6).round().min(1e15) as Micros;
        self.time = if self.has_intervals {
            (self.time + micros).min(1 << 60)
        } else {
            micros.max(self.time)
        };
        self.cast_events += 1;
        let event = match code.as_str() {
            "o" => Event::Output(true_bytes.unwrap_or(data.into_bytes()).into()),
            "i" => Event::Input(true_bytes.unwrap_or(data.into_bytes()).into()),
            "m" => Event::Step(data.into()),
            "r" => Event::Resize(
                data.parse()
                    .and_then(Size::for_terminal)
                    .with_context(|| self.cast.format_location())?,
            ),
            "x" if self.side.is_none() => {
                let code = data.trim().parse().with_context(|| {
                    format!("{}: the exit status is not a number", self.cast.format_location())
                })?;
                Event::Note(Note::Exit(ExitStatus::Code { code }))
            }
            _ => return Ok(true),
        };
        if self.side.is_none() {
            self.guess_pauses(matches!(event, Event::Output(_)));
        }
        self.ready.push_back((self.time, event));
        Ok(true)
    }

    fn guess_pauses(&mut self, is_output: bool) {
        if let Some(last) = self.last_output {
            for (silence, note) in [(PAUSE, Note::Pause), (REST, Note::Rest)] {
                if self.time - last >= silence || (!is_output && note == Note::Pause) {
                    self.ready.push_back((last, Event::Note(note)));
                }
            }
        }
        self.last_output = is_output.then_some(self.time);
    }
}

impl Iterator for Recording {
    type Item = Result<(Micros, Event<'static>)>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.read_more() {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

/// The next line that is no comment. A last line that was cut short counts as the end.
fn next_json<T: DeserializeOwned>(lines: &mut Lines) -> Result<Option<T>> {
    while lines.advance()? {
        if !lines.line().starts_with(b"#") {
            return match serde_json::from_slice(lines.line()) {
                Err(error) if error.is_eof() && lines.is_cut() => Ok(None),
                Err(_) if lines.line().contains(&b'\r') => {
                    anyhow::bail!(
                        "{}: the lines end in CR alone; save the file with LF or CRLF",
                        lines.format_location()
                    )
                }
                parsed => parsed
                    .map(Some)
                    .with_context(|| format!("{}: cannot read this line", lines.format_location())),
            };
        }
    }
    Ok(None)
}
