//! Moves the drawlists that an app dumps into the run directory's archive while it runs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use frameaudit_analyzers::drawlist::archive::{ArchiveWriter, SPOOL, StoredDrawlist};
use frameaudit_analyzers::drawlist::{About, dumps_in};
use frameaudit_analyzers::recording::file;

use crate::os::files::create_private_directory;

/// The number of plain dumps that `--dump` keeps. This is minutes of animation.
pub const MAX_DUMPS: usize = 5000;
/// An animation at 300x68 dumps under 2 MB in this time.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Hours of animation fit. Later drawlists are deleted, and their screens are unverified.
const MAX_ARCHIVE_BYTES: u64 = 256 << 20;

/// Dropping it completes the archive too.
pub struct DrawlistCollector(Option<(Sender<()>, JoinHandle<io::Result<()>>)>);

impl DrawlistCollector {
    /// Creates the spool in `directory`. The dumps of `kept_route` also go to `dumps/`.
    pub fn start(directory: &Path, kept_route: Option<String>) -> io::Result<Self> {
        create_private_directory(&directory.join(SPOOL), true)?;
        let mut spool = Spool {
            directory: directory.into(),
            kept_route,
            kept_count: 0,
            writer: None,
            archive_length: 0,
            newest: None,
            error: None,
        };
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("drawlists".into()).spawn(move || {
            while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                spool.drain(false);
            }
            spool.finish()
        })?;
        Ok(Self(Some((stop, thread))))
    }

    /// Archives the remaining dumps and removes the spool. The app must have ended.
    pub fn finish(&mut self) -> io::Result<()> {
        let Some((stop, thread)) = self.0.take() else { return Ok(()) };
        drop(stop);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for DrawlistCollector {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

struct Spool {
    directory: PathBuf,
    kept_route: Option<String>,
    kept_count: usize,
    /// Created for the first drawlist.
    writer: Option<ArchiveWriter>,
    archive_length: u64,
    /// The last dump of the previous listing.
    newest: Option<PathBuf>,
    /// The first error. Dumps are still deleted after it, so that they cannot fill the disk.
    error: Option<io::Error>,
}

impl Spool {
    fn drain(&mut self, is_final: bool) {
        let spool = self.directory.join(SPOOL);
        // The app may have replaced it by a link to files that are not ours to delete.
        if !spool.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            return;
        }
        // A link would copy a file from outside a sandbox, and a FIFO would block this thread.
        let entries = fs::read_dir(&spool).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file())) {
            let _ = fs::remove_file(entry.path());
        }
        let mut dumps = dumps_in(&spool).unwrap_or_default();
        let previous = std::mem::replace(&mut self.newest, dumps.last().cloned());
        if !is_final {
            // A listing may miss a file that is created during it, so only those up to the end of
            // the previous listing are certainly in order. The last may be half written.
            let position = dumps.iter().position(|dump| Some(dump) == previous.as_ref());
            dumps.truncate(position.map_or(0, |position| position + 1));
            dumps.pop_if(|last| About::read(last).is_err());
        }
        for dump in &dumps {
            let archived = self.archive(dump);
            let results = [archived, self.remove(dump)];
            self.error = self.error.take().or(results.into_iter().find_map(Result::err));
        }
        match self.writer.as_mut().filter(|_| !dumps.is_empty()).map(ArchiveWriter::flush) {
            Some(Ok(length)) => self.archive_length = length,
            Some(Err(error)) => _ = self.error.get_or_insert(error),
            None => {}
        }
    }

    fn archive(&mut self, dump: &Path) -> io::Result<()> {
        let has_room = self.error.is_none() && self.archive_length < MAX_ARCHIVE_BYTES;
        let Some(drawlist) = has_room.then(|| StoredDrawlist::read_dump(dump)).flatten() else {
            return Ok(());
        };
        let writer = match &mut self.writer {
            Some(writer) => writer,
            empty => empty.insert(ArchiveWriter::create(&self.directory)?),
        };
        writer.append(&drawlist)
    }

    /// Deletes both files of `dump`, or moves them to `dumps/`.
    fn remove(&mut self, dump: &Path) -> io::Result<()> {
        let is_kept = self.kept_route.is_some()
            && self.kept_count < MAX_DUMPS
            && About::read(dump).is_ok_and(|about| about.route == self.kept_route);
        self.kept_count += usize::from(is_kept);
        for path in [dump.to_owned(), dump.with_extension("json")] {
            let result = match path.file_name().filter(|_| is_kept) {
                Some(name) => fs::rename(&path, self.directory.join(file::DUMPS).join(name)),
                None => fs::remove_file(&path),
            };
            result.or_else(
                |it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) },
            )?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.drain(true);
        let _ = fs::remove_dir_all(self.directory.join(SPOOL));
        let finished = self.writer.map_or(Ok(()), ArchiveWriter::finish);
        self.error.map_or(finished, Err)
    }
}
