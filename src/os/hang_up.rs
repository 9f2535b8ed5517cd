//! Notices that whoever gave us our input has gone.

use rustix::event::{PollFd, PollFlags, poll};

use crate::os::cancel::Cancel;

/// Blocks until the other end of stdin is closed, or `signal` is cancelled. It reads nothing.
pub fn wait(signal: &Cancel) {
    let stdin = std::io::stdin();
    let mut fds = [PollFd::new(&stdin, PollFlags::HUP), PollFd::new(signal, PollFlags::IN)];
    let _ = rustix::io::retry_on_intr(|| poll(&mut fds, None));
}
