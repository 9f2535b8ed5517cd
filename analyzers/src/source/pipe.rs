//! Keeps stdin and other pipes readable after their kind has been detected.
//!
//! A pipe's read position belongs to the process, so the bytes taken from it are registered for the
//! process too, under the pipe's path.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use super::{HEAD_LENGTH, Kind, Reader, get_name, gzip, open_file, peek_bytes};

pub const STDIN: &str = "-";

/// Bounds the disk space that an endless pipe takes. It holds hours of a busy app's output.
const MAX_SPOOL_LENGTH: u64 = 1 << 30;

static PIPES: Mutex<BTreeMap<PathBuf, (Kind, Content)>> = Mutex::new(BTreeMap::new());

enum Content {
    /// A log may have any length and needs one pass, so it is not stored. `None` once opened.
    Streamed(Option<Reader>),
    /// An unlinked temporary file, for the kinds that are read several times.
    Spooled(Arc<File>),
}

/// Whether `path` is stdin or a pipe, in which no offset can be sought.
pub fn is_pipe(path: &Path) -> bool {
    path == STDIN || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Detects the kind of a pipe, and registers its content for [`reopen`].
pub fn detect_kind(path: &Path, classify: fn(&Path, &[u8]) -> Result<Kind>) -> Result<Kind> {
    let mut pipes = PIPES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((kind, _)) = pipes.get(path) {
        return Ok(*kind);
    }
    let name = get_name(path);
    let raw: Reader =
        if path == STDIN { Box::new(io::stdin()) } else { Box::new(open_file(path)?) };
    let peeked = gzip::decompress(raw).and_then(|reader| peek_bytes(reader, HEAD_LENGTH));
    let (head, reader) = peeked.with_context(|| format!("cannot read {name}"))?;
    let kind = classify(path, &head)?;
    ensure!(kind != Kind::Png, "{name} is {kind}, which is not read from a pipe; name the file");
    let content = match kind {
        Kind::Log => Content::Streamed(Some(reader)),
        _ => {
            Content::Spooled(spool_to_file(reader).with_context(|| format!("cannot read {name}"))?)
        }
    };
    pipes.insert(path.into(), (kind, content));
    Ok(kind)
}

/// The content of `path` from its start, if it is a registered pipe.
pub fn reopen(path: &Path) -> Result<Option<Reader>> {
    match PIPES.lock().unwrap_or_else(PoisonError::into_inner).get_mut(path) {
        None => Ok(None),
        Some((_, Content::Spooled(file))) => {
            Ok(Some(Box::new(SpoolReader { file: file.clone(), offset: 0 })))
        }
        Some((_, Content::Streamed(reader))) => reader.take().map(Some).with_context(|| {
            format!("{} can be read only once; save the log to a file", get_name(path))
        }),
    }
}

fn spool_to_file(reader: Reader) -> Result<Arc<File>> {
    let mut file = tempfile::tempfile().context("cannot create a temporary file")?;
    let length = io::copy(&mut reader.take(MAX_SPOOL_LENGTH + 1), &mut file)?;
    ensure!(length <= MAX_SPOOL_LENGTH, "it is past the limit of 1 GiB for a pipe; name a file");
    Ok(Arc::new(file))
}

/// Reads at its own offset, so that several readers can share one descriptor.
struct SpoolReader {
    file: Arc<File>,
    offset: u64,
}

impl Read for SpoolReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}
