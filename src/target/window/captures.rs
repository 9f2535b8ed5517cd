//! The newest pixels, and those that the run directory keeps of its own accord.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use frameaudit_analyzers::pixels::{Image, WITHHELD};
use frameaudit_analyzers::recording::{Note, file};
use frameaudit_analyzers::screen::Rgb;

use super::grab::Pixels;
use crate::target::recorder::EventRecorder;

/// Between the ends of steps, ten pictures a second show the motion.
pub const INTERVAL: Duration = Duration::from_millis(100);
/// Past half of either, only the ends of steps are kept. A report holds them all.
const MAX_FILES: usize = 1000;
const MAX_BYTES: usize = 128 << 20;
/// Screenshots of one line of text, which says why a capture was not stored.
const SECRET_PLACEHOLDER: &[u8] = include_bytes!("withheld-secret.png");
const LIMIT_PLACEHOLDER: &[u8] = include_bytes!("withheld-limit.png");

#[derive(Default)]
pub struct Captures {
    newest: Option<Pixels>,
    /// The same, once someone has asked for it.
    image: Option<Arc<Image>>,
    /// When the newest changed, and how many frames had been drawn by then.
    pub changed: Option<(Instant, u64)>,
    /// The colour of the first picture, for as long as all that were kept had only one.
    pub always_flat: Option<Rgb>,
    is_kept: bool,
    last_kept: Option<Instant>,
    files: usize,
    bytes: usize,
}

impl Captures {
    /// True if they differ from the last.
    pub fn see(&mut self, pixels: Pixels, frames: u64) -> bool {
        let is_new = self.newest.as_ref() != Some(&pixels);
        if is_new {
            (self.newest, self.image, self.is_kept) = (Some(pixels), None, false);
            self.changed = Some((Instant::now(), frames));
        }
        is_new
    }

    pub fn image(&mut self) -> Option<Arc<Image>> {
        let newest = self.newest.as_ref()?;
        Some(self.image.get_or_insert_with(|| Arc::new(newest.image())).clone())
    }

    /// Keeps the newest as one of a motion, if it is time for another.
    pub fn sample(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        let is_due = self.last_kept.is_none_or(|last| last.elapsed() >= INTERVAL);
        if is_due && self.has_sample() { self.keep(recorder) } else { Ok(()) }
    }

    /// Whether the newest is still to be kept as one of a motion.
    pub fn has_sample(&self) -> bool {
        let has_room = self.files < MAX_FILES / 2 && self.bytes < MAX_BYTES / 2;
        has_room && self.newest.is_some() && !self.is_kept
    }

    /// Keeps the newest, unless it has been kept.
    pub fn keep(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        let Some(image) = self.image().filter(|_| !self.is_kept) else { return Ok(()) };
        if self.last_kept.is_none() || self.always_flat.is_some() {
            self.always_flat = image.get_flat_color().map(|now| self.always_flat.unwrap_or(now));
        }
        fs::create_dir_all(recorder.directory.join(file::WINDOW_FRAMES))?;
        // Pixels cannot be searched for a secret, and the app has its variable from the start.
        let (name, png) = if !recorder.secrets.is_empty() {
            (WITHHELD.into(), SECRET_PLACEHOLDER.to_vec())
        } else if self.files >= MAX_FILES || self.bytes >= MAX_BYTES {
            (WITHHELD.into(), LIMIT_PLACEHOLDER.to_vec())
        } else {
            let png = image.png();
            (self.files, self.bytes) = (self.files + 1, self.bytes + png.len());
            (format!("{:04}.png", self.files), png)
        };
        let name = format!("{}/{name}", file::WINDOW_FRAMES);
        let path = recorder.directory.join(&name);
        fs::write(&path, png).with_context(|| format!("cannot write {}", path.display()))?;
        (self.is_kept, self.last_kept) = (true, Some(Instant::now()));
        recorder.note(Note::Capture { file: name })
    }
}
