//! What kind of input a path holds, and its bytes after decompression.
//!
//! Every command that takes a path classifies it with [`Kind::detect`]. From then on, [`open`]
//! reads it alike whether it is a file, a gzip file, a pipe or `-` for stdin.

mod gzip;
pub(crate) mod pipe;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};

pub use self::pipe::is_pipe;

/// How many bytes decide the kind. It holds an asciicast header with a whole environment in it.
pub(crate) const HEAD_LENGTH: u64 = 64 << 10;

pub type Reader = Box<dyn Read + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Kind {
    #[strum(to_string = "a log")]
    Log,
    #[strum(to_string = "an asciicast")]
    Cast,
    #[strum(to_string = "a run directory")]
    Run,
    #[strum(to_string = "a directory of several runs")]
    Runs,
    #[strum(to_string = "a dump of drawlists")]
    Dumps,
    #[strum(to_string = "a snapshot")]
    Snapshot,
    #[strum(to_string = "a PNG file")]
    Png,
}

/// Reads the content of `path`, decompressed if it is gzip.
pub fn open(path: &Path) -> Result<Reader> {
    let raw = match pipe::reopen(path)? {
        Some(reader) => reader,
        None => Box::new(open_file(path)?),
    };
    gzip::decompress(raw).with_context(|| format!("cannot read {}", get_name(path)))
}

/// The name of `path` in messages.
pub fn get_name(path: &Path) -> String {
    if path == pipe::STDIN { "stdin".into() } else { path.display().to_string() }
}

/// The compression or encoding that keeps a file that starts with `head` from being read at an
/// offset.
pub fn detect_unseekable_encoding(head: &[u8]) -> Option<&'static str> {
    match head {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        _ => head.starts_with(&gzip::MAGIC).then_some("gzip"),
    }
}

/// The first `length` bytes of `reader`, and a reader that still starts with them.
fn peek_bytes(mut reader: Reader, length: u64) -> io::Result<(Vec<u8>, Reader)> {
    let mut head = Vec::new();
    reader.by_ref().take(length).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

pub fn open_file(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}
