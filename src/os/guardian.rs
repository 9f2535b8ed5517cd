//! A small process between us and the app, which does what a shell and an init would.
//!
//! It leads the session, so that job control works, adopts whatever the app orphans, and kills
//! everything when its control pipe becomes readable. That happens even if we get SIGKILL.
//!
//! Its parent, the reaper, only waits for it. If the guardian is killed, the reaper adopts and kills
//! the app's processes. If the reaper is killed, the guardian goes on as before.
//!
//! It is a fork of a program that may have threads, so nothing here allocates or takes a lock.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::ptr::{null, null_mut};

use libc::{c_int, pid_t};

use super::platform;

/// The only files that stay open. The reaper keeps `STATUS`, so that its end of file means that
/// both processes have ended.
const STATUS: RawFd = 0;
const CONTROL: RawFd = 1;
/// Above the last signal of any supported system.
const SIGNALS: c_int = 65;

/// Forks. It returns in the child, which goes on to become the app, and never in the other two.
/// `status_pipe` receives the guardian's pid, the app's pid and the app's wait status.
pub fn split(
    control_pipe: RawFd,
    status_pipe: RawFd,
    has_terminal: bool,
    sandbox: Option<&mut platform::Sandbox>,
) -> io::Result<()> {
    sandbox.as_deref().map_or(Ok(()), platform::Sandbox::create_process_namespace)?;
    let get_pid =
        || if sandbox.is_some() { platform::get_host_pid() } else { std::process::id() as i32 };
    // SAFETY: plain system calls, on valid pointers to locals.
    unsafe {
        block(true);
        // An app should not inherit what our own parent ignored, as `nohup` and CI runners do.
        (1..SIGNALS).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        libc::setsid();
        platform::become_guardian(c"app-reaper");
        match libc::fork() {
            ..0 => return Err(io::Error::last_os_error()),
            0 => {}
            guardian => reap_after(guardian, status_pipe),
        }
        if libc::setsid() < 0 || (has_terminal && libc::ioctl(0, libc::TIOCSCTTY as _, 0) < 0) {
            return Err(io::Error::last_os_error());
        }
        platform::become_guardian(c"app-guardian");
        write_number(status_pipe, get_pid());
        match libc::fork() {
            ..0 => Err(io::Error::last_os_error()),
            0 => {
                libc::setpgid(0, 0);
                if has_terminal {
                    libc::tcsetpgrp(0, libc::getpid());
                }
                platform::die_with_parent();
                write_number(status_pipe, get_pid());
                sandbox.map_or(Ok(()), platform::Sandbox::confine_process)?;
                block(false);
                Ok(())
            }
            app => guard(app, control_pipe, status_pipe),
        }
    }
}

fn write_number(pipe: RawFd, number: i32) {
    // SAFETY: the pointer is to a local of that size.
    unsafe { libc::write(pipe, (&raw const number).cast(), size_of::<i32>()) };
}

/// Blocks all signals, or none.
unsafe fn block(all: bool) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read.
    unsafe {
        if all {
            libc::sigfillset(set.as_mut_ptr())
        } else {
            libc::sigemptyset(set.as_mut_ptr())
        };
        libc::sigprocmask(libc::SIG_SETMASK, set.as_ptr(), null_mut());
    }
}

unsafe fn reap_after(guardian: pid_t, status_pipe: RawFd) -> ! {
    // SAFETY: plain system calls. All signals are blocked, so none interrupts the wait.
    unsafe {
        libc::dup2(status_pipe, STATUS);
        platform::close_from(STATUS + 1);
        libc::waitpid(guardian, null_mut(), 0);
        kill_descendants_and_exit()
    }
}

unsafe fn guard(app: pid_t, control_pipe: RawFd, status_pipe: RawFd) -> ! {
    extern "C" fn wake(_: c_int) {}
    // SAFETY: plain system calls, on valid pointers to locals.
    unsafe {
        libc::dup2(status_pipe, STATUS);
        libc::dup2(control_pipe, CONTROL);
        platform::close_from(CONTROL + 1);
        libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
        let mut all_but_children = MaybeUninit::uninit();
        libc::sigfillset(all_but_children.as_mut_ptr());
        libc::sigdelset(all_but_children.as_mut_ptr(), libc::SIGCHLD);
        let mut status = 0;
        loop {
            match libc::waitpid(-1, &mut status, libc::WNOHANG) {
                // No child is left, but without a subreaper the app's group may still have members.
                ..0 => break,
                0 => {
                    let mut readable = std::mem::zeroed();
                    libc::FD_SET(CONTROL, &mut readable);
                    if libc::pselect(
                        CONTROL + 1,
                        &mut readable,
                        null_mut(),
                        null_mut(),
                        null(),
                        all_but_children.as_ptr(),
                    ) > 0
                    {
                        break;
                    }
                }
                child if child == app => write_number(STATUS, status),
                _ => {}
            }
        }
        libc::kill(-app, libc::SIGKILL);
        kill_descendants_and_exit()
    }
}

unsafe fn kill_descendants_and_exit() -> ! {
    // SAFETY: plain system calls.
    unsafe {
        // Each death hands us the orphans of the next generation.
        while platform::kill_children() {
            libc::waitpid(-1, null_mut(), 0);
            while libc::waitpid(-1, null_mut(), libc::WNOHANG) > 0 {}
        }
        libc::_exit(0)
    }
}
