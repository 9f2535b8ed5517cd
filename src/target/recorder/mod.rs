//! Takes the events of a live run: stamps them, stores them, and plays them to the checks.

mod rewriting;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use frameaudit_analyzers::checks::Checks;
use frameaudit_analyzers::recording::{
    Event, ExitStatus, InheritedDetector, Manifest, Micros, Note, OutputRedactor, Patches,
    Recording, Secrets, Writer, file,
};
use frameaudit_analyzers::terminal::Emulator;
use frameaudit_analyzers::timeline::{PlaybackState, Timeline};

/// Hours of full repaints fit. Past it an app is flooding, and would fill the disk.
const MAX_OUTPUT: u64 = 4 << 30;

pub struct EventRecorder {
    pub timeline: Timeline,
    pub checks: Checks,
    pub secrets: Secrets,
    pub directory: PathBuf,
    /// Bytes of output so far.
    pub output: u64,
    /// A wait has come true, so the app is up.
    pub has_waited: bool,
    /// Input is recorded as `*`, since it may turn out to be a secret.
    pub hides_input: bool,
    /// The run as the app drew it, from the first output that had a secret blanked. Never stored.
    unblanked: Option<Timeline>,
    redactor: OutputRedactor,
    inherited_detector: InheritedDetector,
    /// What is still to be redacted in the output that has been stored.
    patches: Patches,
    rewritten_bytes: u64,
    written_in_past_steps: u64,
    writer: Writer<File>,
    started: Instant,
}

impl EventRecorder {
    pub fn new(directory: &Path, manifest: &Manifest, started: Instant) -> Result<Self> {
        let create = |name| File::create(directory.join(name));
        let writer = create(file::CAST).and_then(|cast| {
            // Tells readers that the recording is in progress, and not cut short.
            cast.lock()?;
            Writer::new(cast, create(file::EVENTS)?, manifest)
        });
        Ok(Self {
            timeline: Timeline::new(manifest),
            checks: Checks::default(),
            secrets: Secrets::default(),
            directory: directory.to_owned(),
            output: 0,
            has_waited: false,
            hides_input: false,
            unblanked: None,
            redactor: OutputRedactor::default(),
            inherited_detector: InheritedDetector::default(),
            patches: Patches::new(),
            rewritten_bytes: 0,
            written_in_past_steps: 0,
            writer: writer.with_context(|| cannot_write(directory))?,
            started,
        })
    }

    pub fn record(&mut self, event: &Event) -> Result<()> {
        self.record_in_place_of(self.secrets.redact_event(event).as_ref().unwrap_or(event), event)
    }

    /// Records output without the secrets that it shows.
    pub fn record_output(&mut self, bytes: &[u8], is_typing_secret: bool) -> Result<()> {
        for secret in self.inherited_detector.detect(&self.secrets, bytes) {
            self.declare_secret(&secret)?;
        }
        let drawn = Event::Output(bytes.into());
        if self.secrets.is_empty() {
            return self.record(&drawn);
        }
        let width = self.terminal().size().cols.into();
        let redacted =
            self.redactor.redact(&self.secrets, bytes, width, is_typing_secret, &mut self.patches);
        if redacted != bytes {
            self.keep_unredacted_timeline()?;
        }
        self.apply_patches_within_budget()?;
        self.record_in_place_of(&Event::Output(redacted.into()), &drawn)
    }

    /// Whether any output was redacted.
    pub fn has_shown_secret(&self) -> bool {
        self.unblanked.is_some()
    }

    /// Call it before the first output is redacted.
    fn keep_unredacted_timeline(&mut self) -> Result<()> {
        if self.unblanked.is_none() {
            self.unblanked = Some(self.replay()?);
        }
        Ok(())
    }

    /// A second timeline at the same point, since vt100's parser cannot be cloned.
    fn replay(&mut self) -> Result<Timeline> {
        self.flush()?;
        let recording = Recording::open(&self.directory)?;
        let mut timeline = Timeline::new(&recording.manifest);
        for timed in recording {
            let (time, event) = timed?;
            timeline.apply(time, &event, &mut ());
        }
        Ok(timeline)
    }

    fn record_in_place_of(&mut self, event: &Event, original: &Event) -> Result<()> {
        let hidden = Event::Input(b"*"[..].into());
        let event =
            if self.hides_input && matches!(event, Event::Input(_)) { &hidden } else { event };
        if let Event::Output(bytes) = event {
            self.output += bytes.len() as u64;
            ensure!(
                self.output <= MAX_OUTPUT,
                "the app's output exceeds the limit of 4 GiB for one run"
            );
        }
        if let Event::Step(_) = event {
            self.written_in_past_steps += self.written_in_step();
        }
        let time = self.elapsed();
        self.writer.write(time, event).with_context(|| cannot_write(&self.directory))?;
        self.timeline.apply(time, event, &mut self.checks);
        if let Some(unblanked) = &mut self.unblanked {
            unblanked.apply(time, original, &mut ());
            unblanked.terminal().take_answers();
        }
        Ok(())
    }

    pub fn note(&mut self, note: Note) -> Result<()> {
        self.record(&Event::Note(note))
    }

    /// Call it before blocking, so that a killed run opens up to its last moment.
    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush().with_context(|| cannot_write(&self.directory))
    }

    /// Cells of text that the app has written so far, counting each time.
    pub fn cells_written(&mut self) -> u64 {
        self.written_in_past_steps + self.written_in_step() + self.terminal().pending().written
    }

    fn written_in_step(&self) -> u64 {
        self.checks.steps.rows.last().map_or(0, |row| row.cells_written)
    }

    /// Where steps look for text. With the password `admin`, "admin login failed" is still there.
    pub fn unblanked(&mut self) -> &mut Timeline {
        self.unblanked.as_mut().unwrap_or(&mut self.timeline)
    }

    pub fn elapsed(&self) -> Micros {
        self.started.elapsed().as_micros() as Micros
    }

    pub fn now(&self) -> &PlaybackState {
        self.timeline.now()
    }

    pub fn ending(&self) -> Option<&ExitStatus> {
        self.now().ending.as_ref()
    }

    pub fn terminal(&mut self) -> &mut Emulator {
        self.timeline.terminal()
    }
}

fn cannot_write(directory: &Path) -> String {
    format!("cannot write the recording in {}", directory.display())
}
