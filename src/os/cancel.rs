//! A way to stop runs from another thread or from a signal handler.

use std::fmt;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec};

/// Readable from the moment that it is cancelled, so that it wakes whatever polls it.
#[derive(Clone, Debug)]
pub struct Cancel(Arc<(PipeReader, PipeWriter)>);

/// The error of whatever was under way.
#[derive(Debug)]
pub struct Cancelled;

impl Cancel {
    pub fn new() -> io::Result<Self> {
        let (watched, trigger) = io::pipe()?;
        rustix::io::ioctl_fionbio(&trigger, true)?;
        Ok(Self(Arc::new((watched, trigger))))
    }

    pub fn cancel(&self) {
        // It fails only when full, and so cancelled already.
        let _ = (&self.0.1).write(b"x");
    }

    /// Takes back every [`cancel`](Self::cancel) so far.
    pub fn reset(&self) {
        while self.is_cancelled() && (&self.0.0).read(&mut [0; 64]).is_ok() {}
    }

    /// Writing to it cancels.
    pub fn trigger(&self) -> io::Result<PipeWriter> {
        self.0.1.try_clone()
    }

    pub fn is_cancelled(&self) -> bool {
        self.poll(Some(&Timespec::default()))
    }

    /// Blocks until it is cancelled.
    pub fn wait(&self) {
        self.poll(None);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    fn poll(&self, timeout: Option<&Timespec>) -> bool {
        let mut fds = [PollFd::new(self, PollFlags::IN)];
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, timeout)) == Ok(1)
    }
}

impl AsFd for Cancel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.0.as_fd()
    }
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Cancelled {}
