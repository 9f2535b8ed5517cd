//! Starting a daemon that outlives the calling shell.

use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// Starts `command` as the leader of a new session, with no controlling terminal.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // SAFETY: `setsid` is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }.spawn()
}

/// Call it before opening any file. A reader of one of the shell's pipes would otherwise wait for
/// its end for as long as the daemon runs.
pub fn close_inherited_files() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|&fd| fd > libc::STDERR_FILENO) {
        // SAFETY: this process has opened nothing yet that it still uses.
        unsafe { libc::close(fd) };
    }
}
