//! How a `session` command reaches a daemon: FIFOs in a directory that only its owner can enter.
//!
//! The seccomp filters of coding agents refuse `bind` and `connect`, so a Unix socket would not do.
//! Each session has a subdirectory with its daemon's pid and a `listener` FIFO. A client creates a
//! pair of FIFOs there, and writes their name to the listener.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, geteuid};
use tempfile::TempDir;

use super::cancel::Cancel;
use super::files::{OWNER_ONLY, create_private_directory};
use super::{Interest, poll};

const EXTENSION: &str = ".session";
const LISTENER: &str = "listener";
const PID: &str = "pid";
const REQUEST: &str = "request";
const RESPONSE: &str = "response";
/// The length of a connection's name. It is under `PIPE_BUF`, so each write of one is atomic.
const NAME_LENGTH: usize = 16;

/// The directory of one user's sessions.
pub struct Registry {
    path: PathBuf,
    handle: File,
}

pub struct Listener {
    directory: PathBuf,
    fifo: File,
    /// Without a writer, the FIFO would poll as hung up between clients.
    _writer: File,
}

/// Each read and write fails with `TimedOut` after `timeout` without progress.
pub struct Connection {
    reader: File,
    writer: File,
    timeout: Duration,
    pub has_timed_out: AtomicBool,
    /// The client's: its FIFOs, a reader that lets it write before the daemon has accepted, and the
    /// listener, which polls as an error once the daemon has ended.
    client: Option<(TempDir, File, File)>,
}

impl Registry {
    pub fn open() -> Result<Self> {
        let uid = geteuid().as_raw();
        // After `su`, the variable may still name another user's directory.
        let is_own = |path: &PathBuf| fs::metadata(path).is_ok_and(|found| found.uid() == uid);
        let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
        // Not TMPDIR, which differs between the shells of one user.
        let path = match runtime.filter(|path| path.is_absolute() && is_own(path)) {
            Some(runtime) => runtime.join("frameaudit"),
            None => Path::new("/tmp").join(format!("frameaudit-{uid}")),
        };
        let open = || -> Result<File> {
            create_private_directory(&path, true)?;
            let found = fs::symlink_metadata(&path)?;
            ensure!(
                found.is_dir() && found.uid() == uid && found.mode() & 0o777 == OWNER_ONLY,
                "it must be a directory with owner {uid} and mode 700, and not a symbolic link"
            );
            Ok(File::open(&path)?)
        };
        let handle =
            open().with_context(|| format!("cannot keep sessions in {}", path.display()))?;
        Ok(Self { path, handle })
    }

    /// The sorted names of all sessions, including those whose daemon was killed.
    pub fn list_names(&self) -> Result<Vec<String>> {
        let files = fs::read_dir(&self.path)?.flatten().map(|entry| entry.file_name());
        let mut names: Vec<String> =
            files.filter_map(|file| Some(file.to_str()?.strip_suffix(EXTENSION)?.into())).collect();
        names.sort();
        Ok(names)
    }

    /// None if no daemon listens under `name`.
    pub fn connect(&self, name: &str, timeout: Duration) -> Result<Option<Connection>> {
        self.with_lock(name, |directory| {
            let Some(mut listener) = open_listener(directory)? else { return Ok(None) };
            let fifos = tempfile::Builder::new()
                .prefix("")
                .rand_bytes(NAME_LENGTH)
                .tempdir_in(directory)?;
            let reader = create_fifo(&fifos.path().join(RESPONSE))?;
            let request_reader = create_fifo(&fifos.path().join(REQUEST))?;
            let writer = open_writer(&fifos.path().join(REQUEST))?;
            listener.write_all(fifos.path().file_name().unwrap_or_default().as_bytes())?;
            let client = Some((fifos, request_reader, listener));
            Ok(Some(Connection { reader, writer, timeout, has_timed_out: false.into(), client }))
        })
    }

    /// None if another daemon listens under `name`.
    pub fn listen(&self, name: &str) -> Result<Option<Listener>> {
        self.with_lock(name, |directory| {
            if open_listener(directory)?.is_some() {
                return Ok(None);
            }
            fs::create_dir(directory)?;
            fs::write(directory.join(PID), std::process::id().to_string())?;
            let fifo = create_fifo(&directory.join(LISTENER))?;
            let writer = open_writer(&directory.join(LISTENER))?;
            Ok(Some(Listener { directory: directory.to_owned(), fifo, _writer: writer }))
        })
    }

    /// The pid of the daemon that listens under `name`.
    pub fn get_pid(&self, name: &str) -> Result<Option<Pid>> {
        self.with_lock(name, |directory| match open_listener(directory)? {
            Some(_) => {
                Ok(fs::read_to_string(directory.join(PID))?.parse().ok().and_then(Pid::from_raw))
            }
            None => Ok(None),
        })
    }

    /// Frees `name`. Call it while still listening, or it could remove the name's next session.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.with_lock(name, |directory| fs::remove_dir_all(directory))
    }

    /// A session that is being registered looks dead, so all access to the entries is serialized.
    fn with_lock<T>(&self, name: &str, access: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let directory = self.path.join(format!("{name}{EXTENSION}"));
        self.handle.lock()?;
        let result = access(&directory);
        self.handle.unlock()?;
        result.with_context(|| format!("cannot access {}", directory.display()))
    }
}

impl Listener {
    /// Waits for a client until `cancel` or `deadline`. None also if the client has already gone.
    pub fn accept(
        &self,
        cancel: &Cancel,
        deadline: Instant,
        timeout: Duration,
    ) -> Result<Option<Connection>> {
        if !poll([Interest::read(&self.fifo), Interest::read(cancel)], deadline)?[0] {
            return Ok(None);
        }
        let mut name = [0; NAME_LENGTH];
        (&self.fifo).read_exact(&mut name)?;
        let fifos = self.directory.join(std::ffi::OsStr::from_bytes(&name));
        let ends =
            open_reader(&fifos.join(REQUEST)).ok().zip(open_writer(&fifos.join(RESPONSE)).ok());
        Ok(ends.map(|(reader, writer)| Connection {
            reader,
            writer,
            timeout,
            has_timed_out: false.into(),
            client: None,
        }))
    }
}

impl Connection {
    fn wait_for(&self, fifo: &File, is_writing: bool) -> io::Result<()> {
        let deadline = Instant::now() + self.timeout;
        while Instant::now() < deadline {
            let daemon =
                self.client.as_ref().map(|(.., listener)| Interest::new(listener, false, false));
            match poll(
                [Interest::new(fifo, !is_writing, is_writing), daemon.unwrap_or_default()],
                deadline,
            )? {
                [true, _] => return Ok(()),
                [_, true] => return Err(ErrorKind::BrokenPipe.into()),
                _ => {}
            }
        }
        self.has_timed_out.store(true, Ordering::Relaxed);
        Err(ErrorKind::TimedOut.into())
    }
}

impl Read for &Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait_for(&self.reader, false)?;
        (&self.reader).read(buffer)
    }
}

impl Write for &Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait_for(&self.writer, true)?;
        (&self.writer).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The listener in `directory`, for writing. Removes the directory of a daemon that was killed.
fn open_listener(directory: &Path) -> io::Result<Option<File>> {
    match open_writer(&directory.join(LISTENER)) {
        Ok(listener) => Ok(Some(listener)),
        Err(_) if !directory.exists() => Ok(None),
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENXIO | libc::ENOENT)) => {
            fs::remove_dir_all(directory).map(|()| None)
        }
        Err(error) => Err(error),
    }
}

/// Returns the FIFO's read end.
fn create_fifo(path: &Path) -> io::Result<File> {
    let c_path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `c_path` is a valid C string.
    match unsafe { libc::mkfifo(c_path.as_ptr(), 0o600) } {
        0 => open_reader(path),
        _ => Err(io::Error::last_os_error()),
    }
}

fn open_reader(fifo: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(fifo)
}

/// Fails with `ENXIO` if the FIFO has no reader.
fn open_writer(fifo: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(libc::O_NONBLOCK).open(fifo)
}
