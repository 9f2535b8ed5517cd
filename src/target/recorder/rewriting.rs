//! Redacts what is already recorded: a secret that is declared late, or completed by a later read.

use anyhow::{Context, Result};
use frameaudit_analyzers::checks::Checks;
use frameaudit_analyzers::recording::{
    Action, Event, OutputRedactor, Recording, Verb, Writer, file,
};
use frameaudit_analyzers::timeline::Timeline;
use tempfile::NamedTempFile;

use super::{EventRecorder, cannot_write};
use crate::target::directory;

/// A rewrite replays the whole run. After this many bytes of replays, about a second's worth, the
/// patches wait for the end of the run, so that an app cannot make the cost quadratic.
const REWRITE_BUDGET: u64 = 64 << 20;
/// What a rewrite costs apart from its bytes.
const REWRITE_OVERHEAD: u64 = 128 << 10;

impl EventRecorder {
    /// Keeps `secret` out of all that is stored, including what has been stored so far. True if it
    /// is new.
    pub fn declare_secret(&mut self, secret: &str) -> Result<bool> {
        if !self.secrets.add(secret) {
            return Ok(false);
        }
        self.flush()?;
        let recording = Recording::open(&self.directory)?;
        let (mut redactor, mut width) = (OutputRedactor::default(), recording.manifest.size.cols);
        // The whole echo of a step that typed the secret as plain text.
        let mut echo: Option<Vec<u8>> = None;
        for timed in recording.chain([Ok((0, Event::Step(Action::default())))]) {
            let mut scan = |bytes: &[u8], is_typing| {
                let patches = &mut self.patches;
                redactor.find_patches(&self.secrets, bytes, width.into(), is_typing, patches)
            };
            match (timed?.1, &mut echo) {
                (Event::Output(bytes), Some(echo)) => echo.extend_from_slice(&bytes),
                (Event::Output(bytes), None) => scan(&bytes, false),
                (Event::Resize(size), _) => width = size.cols,
                (Event::Step(text), _) => {
                    echo.iter().for_each(|echo| scan(echo, true));
                    echo = self.types_secret(&text).then(Vec::new);
                }
                _ => {}
            }
        }
        self.redactor = redactor;
        self.rewrite_recording().map(|()| true)
    }

    /// Applies the pending patches, if there are any.
    pub fn apply_patches(&mut self) -> Result<()> {
        if self.patches.is_empty() { Ok(()) } else { self.rewrite_recording() }
    }

    pub(super) fn apply_patches_within_budget(&mut self) -> Result<()> {
        if self.rewritten_bytes < REWRITE_BUDGET { self.apply_patches() } else { Ok(()) }
    }

    /// Whether `step` types a secret that is spelled out in its text.
    fn types_secret(&self, step: &Action) -> bool {
        matches!(step.verb, Some(Verb::Type | Verb::Paste))
            && self.secrets.redact_step(step.as_str()) != step.as_str()
    }

    /// Replaces the recording and the manifest with redacted ones, and plays that recording to new
    /// checks, so that no screen or finding keeps the old text.
    fn rewrite_recording(&mut self) -> Result<()> {
        self.flush()?;
        if !self.patches.is_empty() {
            self.keep_unredacted_timeline()?;
        }
        let recording = Recording::open(&self.directory)?;
        let mut manifest = recording.manifest.clone();
        self.secrets.redact_manifest(&mut manifest);
        let create_file = || NamedTempFile::new_in(&self.directory);
        let (cast, events) = (create_file()?, create_file()?);
        let mut writer = Writer::new(cast.reopen()?, events.reopen()?, &manifest)?;
        let (mut timeline, mut checks) = (Timeline::new(&manifest), Checks::default());
        let (mut offset, mut is_typing_secret) = (0, false);
        for timed in recording {
            let (time, mut event) = timed?;
            match &mut event {
                Event::Output(bytes) => {
                    let end = offset + bytes.len() as u64;
                    for (position, &byte) in self.patches.range(offset..end) {
                        bytes.to_mut()[(position - offset) as usize] = byte;
                    }
                    offset = end;
                }
                Event::Input(bytes) if is_typing_secret => *bytes = b"*"[..].into(),
                Event::Step(text) => is_typing_secret = self.types_secret(text),
                _ => {}
            }
            let event = self.secrets.redact_event(&event).unwrap_or(event);
            writer.write(time, &event).with_context(|| cannot_write(&self.directory))?;
            timeline.apply(time, &event, &mut checks);
            timeline.terminal().take_answers();
        }
        writer.flush().with_context(|| cannot_write(&self.directory))?;
        cast.persist(self.directory.join(file::CAST))?;
        events.persist(self.directory.join(file::EVENTS))?;
        (self.writer, self.timeline, self.checks) = (writer, timeline, checks);
        self.patches.clear();
        self.rewritten_bytes += self.output + REWRITE_OVERHEAD;
        directory::write_manifest(&self.directory, &manifest)
    }
}
