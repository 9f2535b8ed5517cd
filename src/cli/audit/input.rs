//! The log that the flags for logs read.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use frameaudit_analyzers::recording::file;
use frameaudit_analyzers::source::{self, Kind, Reader};

/// The path of a log: a file, a pipe or `-`.
pub struct Source(pub PathBuf);

impl Source {
    /// The log that `path` is or holds, and the app log beside it in a run directory. A log that is
    /// `awaited` need not be there yet.
    pub fn of_log(path: &Path, awaited: bool) -> Result<(Self, Option<PathBuf>)> {
        // `--follow` waits for a missing file, and refuses a pipe without waiting for its content.
        if awaited && (source::is_pipe(path) || !path.exists()) {
            return Ok((Self(path.into()), None));
        }
        match Kind::detect(path)? {
            Kind::Log => Ok((Self(path.into()), None)),
            Kind::Run if awaited || path.join(file::AUDIT_LOG).exists() => {
                let app_log = Some(path.join(file::APP_LOG)).filter(|log| log.exists());
                Ok((Self(path.join(file::AUDIT_LOG)), app_log))
            }
            kind => bail!(
                "--records, --follow and --format classic need a frame-audit log, and {} is {kind} \
                 without one of its own",
                source::get_name(path)
            ),
        }
    }

    pub fn open(&self) -> Result<Reader> {
        source::open(&self.0)
    }

    /// Its path, for `flag`, which has to read a log more than once.
    pub fn file(&self, flag: &str) -> Result<&Path> {
        ensure!(!source::is_pipe(&self.0), "{flag} needs a file, and {self} can be read only once");
        Ok(&self.0)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&source::get_name(&self.0))
    }
}
