//! Waits for file descriptors to become ready.

use std::io;
use std::os::fd::AsFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};

/// A file and the events to wait for. The default is never ready.
#[derive(Default)]
pub struct Interest<'a>(Option<PollFd<'a>>);

impl<'a> Interest<'a> {
    /// An error or a hang-up always counts as ready.
    pub fn new(file: &'a impl AsFd, is_reading: bool, is_writing: bool) -> Self {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, is_reading);
        flags.set(PollFlags::OUT, is_writing);
        Self(Some(PollFd::new(file, flags)))
    }

    pub fn read(file: &'a impl AsFd) -> Self {
        Self::new(file, true, false)
    }

    pub fn only_if(self, is_enabled: bool) -> Self {
        Self(self.0.filter(|_| is_enabled))
    }
}

/// Blocks until one of `interests` is ready, a signal arrives, or `deadline`. Returns which are ready.
pub fn poll<const N: usize>(interests: [Interest; N], deadline: Instant) -> io::Result<[bool; N]> {
    let timeout = deadline.saturating_duration_since(Instant::now());
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    let mut fds: Vec<PollFd> = interests.iter().filter_map(|interest| interest.0.clone()).collect();
    match rustix::event::poll(&mut fds, Some(&timeout)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut results = fds.iter().map(|fd| !fd.revents().is_empty());
    Ok(interests.map(|interest| interest.0.is_some() && results.next() == Some(true)))
}
