//! What stands in for `linux` elsewhere. There is no view of threads, so steps settle by a quiet
//! window, and a daemon that leaves the app's process group is not found.

use std::io;
use std::os::fd::RawFd;
use std::time::Instant;

use super::{Activity, SandboxPolicy};

pub enum Tree {}

impl Tree {
    pub(super) fn new(_guardian: i32, _terminal: u64) -> Option<Self> {
        None
    }

    pub fn of_current_process() -> Option<Self> {
        None
    }

    pub fn count_running_threads(&mut self) -> usize {
        match *self {}
    }

    pub fn begin_input(&mut self) {
        match *self {}
    }

    pub fn sample_foreground(&mut self, _is_idle: impl FnOnce() -> bool) -> Activity {
        match *self {}
    }

    pub fn find_running_child(&self, _start: Instant) -> Option<i32> {
        match *self {}
    }

    pub fn has_child_since(&self, _start: Instant) -> bool {
        match *self {}
    }

    pub fn is_stopped(&self, _pid: i32) -> bool {
        match *self {}
    }

    pub fn activity(&mut self, _is_idle: impl FnOnce() -> bool) -> Activity {
        match *self {}
    }
}

pub(super) enum Sandbox {}

impl Sandbox {
    pub fn new(_policy: &SandboxPolicy) -> anyhow::Result<Self> {
        Err(super::sandbox_policy::build_refusal("it needs Linux"))
    }

    pub fn create_process_namespace(&self) -> io::Result<()> {
        match *self {}
    }

    pub fn confine_process(&mut self) -> io::Result<()> {
        match *self {}
    }

    pub fn explain_error(_error: &io::Error) -> Option<anyhow::Error> {
        None
    }
}

pub(super) enum ResourceMonitor {}

impl ResourceMonitor {
    pub fn start(_policy: &SandboxPolicy, _init: i32, _app: rustix::process::Pid) -> Option<Self> {
        None
    }
}

pub(super) fn get_host_pid() -> i32 {
    std::process::id() as i32
}

pub fn get_account_home() -> Option<std::path::PathBuf> {
    None
}

pub(super) fn become_guardian(_name: &std::ffi::CStr) {}

pub(super) fn die_with_parent() {}

pub(super) fn close_from(first: RawFd) {
    // SAFETY: the guardian uses none of these files.
    (first..unsafe { libc::getdtablesize() }).for_each(|fd| _ = unsafe { libc::close(fd) });
}

pub(super) fn kill_children() -> bool {
    false
}
