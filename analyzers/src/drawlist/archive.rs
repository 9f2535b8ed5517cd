//! The drawlists of a run directory: an archive, and dumps that have not been archived.
//!
//! The archive is one Zstandard stream. Each entry is a line of JSON, then `byteLen` bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::dump::{MAX_BYTES, read_bytes};
use super::{About, dumps_in};

/// The archive's name in a run directory.
pub const ARCHIVE: &str = "drawlists.zst";
/// The subdirectory to which an app dumps drawlists while it runs.
pub const SPOOL: &str = "drawlists.spool";
/// Its window of 2 MiB holds the previous drawlist, which the next mostly repeats.
const COMPRESSION_LEVEL: i32 = 3;
/// Several times the longest line that is written.
const MAX_HEADER_BYTES: u64 = 1024;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EntryHeader {
    pid: Option<i64>,
    frame_seq: Option<i64>,
    byte_len: u64,
    /// The archive has no drawlists, because they may show a secret.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withheld: bool,
}

pub struct StoredDrawlist {
    pub pid: Option<i64>,
    pub frame_seq: Option<i64>,
    pub bytes: Vec<u8>,
}

impl StoredDrawlist {
    /// `None` unless both files of the dump at `path` are complete.
    pub fn read_dump(path: &Path) -> Option<Self> {
        let (about, bytes) = (About::read(path).ok()?, read_bytes(path).ok()?);
        let is_complete = about.byte_len.is_none_or(|length| length == bytes.len());
        is_complete.then_some(Self { pid: about.pid, frame_seq: about.frame_seq, bytes })
    }
}

pub struct ArchiveWriter(zstd::Encoder<'static, File>);

impl ArchiveWriter {
    /// Replaces the archive of the run in `directory`.
    pub fn create(directory: &Path) -> io::Result<Self> {
        let path = directory.join(ARCHIVE);
        // Removed and not truncated, since it may be a link to a file outside.
        let _ = std::fs::remove_file(&path);
        zstd::Encoder::new(File::create_new(path)?, COMPRESSION_LEVEL).map(Self)
    }

    pub fn append(&mut self, drawlist: &StoredDrawlist) -> io::Result<()> {
        let &StoredDrawlist { pid, frame_seq, ref bytes } = drawlist;
        let byte_len = bytes.len() as u64;
        self.write_header(&EntryHeader { pid, frame_seq, byte_len, withheld: false })?;
        self.0.write_all(bytes)
    }

    fn write_header(&mut self, header: &EntryHeader) -> io::Result<()> {
        self.0.write_all((serde_json::to_string(header)? + "\n").as_bytes())
    }

    /// Makes all entries readable, and returns the file's length.
    pub fn flush(&mut self) -> io::Result<u64> {
        self.0.flush()?;
        Ok(self.0.get_ref().metadata()?.len())
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.finish().map(drop)
    }
}

/// Replaces the archive in `directory` by one that says that the drawlists were withheld.
pub fn withhold(directory: &Path) -> io::Result<()> {
    let mut writer = ArchiveWriter::create(directory)?;
    writer.write_header(&EntryHeader { withheld: true, ..EntryHeader::default() })?;
    writer.finish()
}

/// The drawlists of a run in the order of their submission. A damaged archive ends early.
pub struct ArchiveReader {
    archive: Option<Box<dyn BufRead>>,
    dumps: std::vec::IntoIter<PathBuf>,
    next_header: Option<EntryHeader>,
}

impl ArchiveReader {
    /// Reads the archive and the spool in `directory`. A run with neither has its drawlists in
    /// `dumps`.
    pub fn open(directory: &Path, dumps: &[PathBuf]) -> Self {
        let spool = Some(directory.join(SPOOL)).filter(|spool| spool.is_dir());
        let spooled = spool.and_then(|spool| dumps_in(&spool).ok()).unwrap_or_default();
        let file = Some(directory.join(ARCHIVE)).filter(|path| path.is_file()).map(File::open);
        let decoder = file.and_then(|file| file.and_then(zstd::Decoder::new).ok());
        let dumps = if decoder.is_none() && spooled.is_empty() { dumps.to_vec() } else { spooled };
        let archive = decoder.map(|decoder| Box::new(BufReader::new(decoder)) as Box<dyn BufRead>);
        let mut reader = Self { archive, dumps: dumps.into_iter(), next_header: None };
        reader.next_header = reader.read_header();
        reader
    }

    pub fn is_withheld(&self) -> bool {
        self.next_header.as_ref().is_some_and(|header| header.withheld)
    }

    pub fn is_empty(&self) -> bool {
        self.is_withheld() || (self.next_header.is_none() && self.dumps.len() == 0)
    }

    fn read_header(&mut self) -> Option<EntryHeader> {
        let mut line = String::new();
        self.archive.as_mut()?.take(MAX_HEADER_BYTES).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok().filter(|header: &EntryHeader| header.byte_len <= MAX_BYTES)
    }

    fn read_entry(&mut self) -> Option<StoredDrawlist> {
        let EntryHeader { pid, frame_seq, byte_len, .. } =
            self.next_header.take_if(|header| !header.withheld)?;
        let mut bytes = vec![0; byte_len as usize];
        self.archive.as_mut()?.read_exact(&mut bytes).ok()?;
        self.next_header = self.read_header();
        Some(StoredDrawlist { pid, frame_seq, bytes })
    }
}

impl Iterator for ArchiveReader {
    type Item = StoredDrawlist;

    fn next(&mut self) -> Option<StoredDrawlist> {
        self.read_entry().or_else(|| self.dumps.find_map(|path| StoredDrawlist::read_dump(&path)))
    }
}
