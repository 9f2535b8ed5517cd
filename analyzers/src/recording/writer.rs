use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::header::format_theme;
use super::{Event, Manifest, Micros, Note};
use crate::screen::Palette;

/// A line of `events.ndjson`.
#[derive(Serialize, Deserialize)]
pub(super) struct SideLine<'a> {
    pub t: Micros,
    /// How many events of the cast come before it.
    pub after: u64,
    #[serde(flatten)]
    pub body: SideBody<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum SideBody<'a> {
    /// The true bytes of the next event of the cast, which are not UTF-8.
    Bytes {
        base64: String,
    },
    Note(Cow<'a, Note>),
}

/// Writes events as asciicast v3, with a second file for what that cannot hold.
pub struct Writer<W: Write> {
    cast: BufWriter<W>,
    side: BufWriter<W>,
    cast_time: Micros,
    cast_events: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(cast: W, side: W, manifest: &Manifest) -> io::Result<Self> {
        let mut cast = BufWriter::with_capacity(1 << 18, cast);
        let header = json!({
            "version": 3,
            "term": {
                "cols": manifest.size.cols,
                "rows": manifest.size.rows,
                "type": manifest.env.get("TERM"),
                "theme": format_theme(&Palette::new(manifest.capabilities.palette)),
            },
            "timestamp": manifest.started_epoch_us / 1_000_000,
            "command": manifest.command.join(" "),
        });
        writeln!(cast, "{header}")?;
        cast.flush()?;
        Ok(Self { cast, side: BufWriter::new(side), cast_time: 0, cast_events: 0 })
    }

    pub fn write(&mut self, time: Micros, event: &Event) -> io::Result<()> {
        match event {
            Event::Output(bytes) => self.bytes(time, 'o', bytes),
            Event::Input(bytes) => self.bytes(time, 'i', bytes),
            Event::Resize(size) => self.cast_event(time, 'r', &size.to_string()),
            Event::Step(step) => self.cast_event(time, 'm', step.as_str()),
            Event::Note(note) => {
                self.side_line(time, SideBody::Note(Cow::Borrowed(note)))?;
                match note {
                    Note::Exit(ending) => self.cast_event(time, 'x', &ending.status().to_string()),
                    _ => Ok(()),
                }
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.cast.flush()?;
        self.side.flush()
    }

    fn bytes(&mut self, time: Micros, code: char, bytes: &[u8]) -> io::Result<()> {
        if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
            return self.cast_event(time, code, text);
        }
        self.side_line(time, SideBody::Bytes { base64: BASE64_STANDARD.encode(bytes) })?;
        self.cast_event(time, code, &String::from_utf8_lossy(bytes))
    }

    fn cast_event(&mut self, time: Micros, code: char, data: &str) -> io::Result<()> {
        let interval = time.saturating_sub(self.cast_time);
        (self.cast_time, self.cast_events) = (time, self.cast_events + 1);
        write!(self.cast, "[{}.{:06}, \"{code}\", ", interval / 1_000_000, interval % 1_000_000)?;
        serde_json::to_writer(&mut self.cast, data)?;
        self.cast.write_all(b"]\n")
    }

    fn side_line(&mut self, t: Micros, body: SideBody) -> io::Result<()> {
        serde_json::to_writer(&mut self.side, &SideLine { t, after: self.cast_events, body })?;
        self.side.write_all(b"\n")
    }
}
