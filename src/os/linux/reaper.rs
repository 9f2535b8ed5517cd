//! The guardian's means. As there, nothing here allocates.

use std::ffi::CStr;
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::process::{self, Pid, Signal, WaitOptions};

pub fn become_guardian(name: &CStr) {
    let _ = process::set_child_subreaper(Some(process::getpid()));
    // `pkill frameaudit` should end us, and leave the guardian to clean up.
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

pub fn die_with_parent() {
    let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
}

pub fn close_from(first: RawFd) {
    // `close_range` came with Linux 5.9, and some containers forbid it.
    // SAFETY: the guardian uses none of these files.
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } < 0 {
        each_number_in(c"/proc/self/fd", |fd, own| {
            if fd >= first && fd != own {
                // SAFETY: as above.
                unsafe { libc::close(fd) };
            }
        });
    }
}

/// Sends SIGKILL to each child, and says whether one got it.
pub fn kill_children() -> bool {
    // Mostly there is none, and then the walk over every process is spared.
    // When the init process of a sandbox exits, the kernel kills the others.
    if process::getpid().is_init() || process::wait(WaitOptions::NOHANG).is_err() {
        return false;
    }
    let (own, mut killed) = (process::getpid().as_raw_nonzero().get(), false);
    each_number_in(c"/proc", |number, _| {
        if let Some(pid) = Pid::from_raw(number).filter(|_| parent(number) == Some(own)) {
            killed |= process::kill_process(pid, Signal::KILL).is_ok();
        }
    });
    killed
}

fn parent(pid: i32) -> Option<i32> {
    let (mut path, mut stat) = ([0; 32], [0; 128]);
    write!(&mut path[..], "/proc/{pid}/stat").ok()?;
    let file =
        rustix::fs::open(CStr::from_bytes_until_nul(&path).ok()?, OFlags::RDONLY, Mode::empty())
            .ok()?;
    let length = rustix::io::read(file, &mut stat).ok()?;
    // The name comes before the state and the parent, and may hold anything.
    let after_name = stat[..length].rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()
}

/// Calls `visit` with each numeric name in a directory, and the descriptor that reads the directory.
fn each_number_in(directory: &CStr, mut visit: impl FnMut(i32, RawFd)) {
    let Ok(file) = rustix::fs::open(directory, OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty())
    else {
        return;
    };
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&file, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Some(number) = entry.file_name().to_str().ok().and_then(|name| name.parse().ok()) {
            visit(number, std::os::fd::AsRawFd::as_raw_fd(&file));
        }
    }
}
