//! Reads a file as it grows, and from its start again when it is truncated or replaced.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::source;
use frameaudit_analyzers::text::MAX_LINE;

/// Looking is what works on every file system, mounted ones too. This is quick to the eye.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const MAX_AT_ONCE: u64 = 4 << 20;
/// A file that was truncated and has grown again differs within a record or two.
const REMEMBERED: usize = 2048;

pub struct Tail {
    path: PathBuf,
    offset: u64,
    /// The bytes just before `offset`.
    last_read: Vec<u8>,
    unfinished_line: Vec<u8>,
}

pub enum Growth {
    Lines(Vec<u8>),
    /// What comes next is the start of a new file.
    Truncated,
    Nothing,
}

impl Tail {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), offset: 0, last_read: Vec::new(), unfinished_line: Vec::new() }
    }

    pub fn look(&mut self) -> Result<Growth> {
        let known = self.last_read.len();
        let read = self.read_from(self.offset - known as u64);
        let bytes = read.with_context(|| format!("cannot read {}", self.path.display()))?;
        let Some(new) = bytes.strip_prefix(&self.last_read[..]) else {
            *self = Self::new(&self.path);
            return Ok(Growth::Truncated);
        };
        if new.is_empty() {
            return Ok(Growth::Nothing);
        }
        if self.offset == 0
            && let Some(encoding) = source::detect_unseekable_encoding(new)
        {
            bail!("--follow needs plain UTF-8, and {} is {encoding}", self.path.display());
        }
        self.offset += new.len() as u64;
        self.last_read = bytes[bytes.len().saturating_sub(REMEMBERED)..].into();
        self.unfinished_line.extend(new);
        let whole =
            self.unfinished_line.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let rest = self.unfinished_line.split_off(whole);
        ensure!(
            rest.len() <= MAX_LINE,
            "{}: a line is past the limit of 16 MiB",
            self.path.display()
        );
        Ok(Growth::Lines(std::mem::replace(&mut self.unfinished_line, rest)))
    }

    /// The last line, if the file has no line feed after it.
    pub fn into_unterminated_line(self) -> Vec<u8> {
        self.unfinished_line
    }

    fn read_from(&self, offset: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => {
                let mut file = opened?;
                file.seek(SeekFrom::Start(offset))?;
                file.take(MAX_AT_ONCE).read_to_end(&mut bytes)?;
            }
        }
        Ok(bytes)
    }
}

/// Calls `look` now and then until Ctrl-C or SIGTERM, and once more after it.
pub fn until_interrupted(mut look: impl FnMut() -> Result<()>) -> Result<()> {
    let interrupted = crate::os::interrupt::register_flag()?;
    while !interrupted.load(Ordering::Relaxed) {
        look()?;
        std::thread::sleep(LOOK_EVERY);
    }
    look()
}
