//! A connection to Xvfb on which no wait is endless.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use x11rb::rust_connection::{DefaultStream, PollMode, RustConnection, Stream};
use x11rb::utils::RawFdContainer;

use crate::os::{self, AsFd, BorrowedFd, Interest, UnixStream};

/// Xvfb starts in a tenth of a second and answers within a millisecond, unless the machine is
/// overloaded.
pub const MAX_WAIT: Duration = Duration::from_secs(60);

pub type Link = RustConnection<Bounded>;

pub struct Bounded(DefaultStream);

impl Bounded {
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        DefaultStream::from_unix_stream(socket).map(|(stream, _)| Self(stream))
    }
}

impl Stream for Bounded {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        let deadline = Instant::now() + MAX_WAIT;
        let [is_ready] =
            os::poll([Interest::new(self, mode.readable(), mode.writable())], deadline)?;
        if !is_ready && Instant::now() >= deadline {
            return Err(io::Error::new(
                ErrorKind::TimedOut,
                format!("Xvfb did not respond within {MAX_WAIT:?}"),
            ));
        }
        Ok(())
    }

    fn read(&self, buffer: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.0.read(buffer, fds)
    }

    fn write(&self, buffer: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.0.write(buffer, fds)
    }
}

impl AsFd for Bounded {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
