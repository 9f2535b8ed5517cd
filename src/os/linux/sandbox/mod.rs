//! Confines an app with namespaces, Landlock and seccomp. It needs no privilege.
//!
//! The reaper creates a user and a PID namespace, so the guardian is the init process of the
//! sandbox. The app's process creates the other namespaces and restricts itself before `exec`.
//! Both steps run in a fork of a program that may have threads, so they do not allocate.

mod limits;
mod mounts;
mod restrictions;

use std::ffi::{CStr, c_long};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use seccompiler::BpfProgram;
use strum::VariantArray;

pub use self::limits::ResourceMonitor;
use self::mounts::MountPlan;
use crate::os::SandboxPolicy;
use crate::os::sandbox_policy::build_refusal;

/// Only an error number reaches the parent of a failed `exec`, so the stage is in its high bits.
const STAGE_SHIFT: u32 = 16;

#[derive(Clone, Copy, strum::Display, VariantArray)]
enum Stage {
    #[strum(to_string = "create an unprivileged user namespace")]
    UserNamespace,
    #[strum(to_string = "create the mount, IPC and network namespaces")]
    Namespaces,
    #[strum(to_string = "mount the file systems")]
    Mounts,
    #[strum(to_string = "enable Landlock")]
    Landlock,
    #[strum(to_string = "drop capabilities and set resource limits")]
    Privileges,
    #[strum(to_string = "install a seccomp filter")]
    Seccomp,
}

impl Stage {
    fn run(self, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        work().map_err(|error| {
            let number = error.raw_os_error().unwrap_or(libc::EINVAL);
            io::Error::from_raw_os_error((self as i32 + 1) << STAGE_SHIFT | number)
        })
    }
}

/// A policy, compiled to the arguments of its system calls.
pub struct Sandbox {
    user_map: String,
    group_map: String,
    mounts: MountPlan,
    filter: BpfProgram,
    allows_network: bool,
}

impl Sandbox {
    pub fn new(policy: &SandboxPolicy) -> Result<Self> {
        let format_map = |id: u32| format!("{id} {id} 1");
        Ok(Self {
            user_map: format_map(rustix::process::geteuid().as_raw()),
            group_map: format_map(rustix::process::getegid().as_raw()),
            mounts: MountPlan::new(policy)?,
            filter: restrictions::compile_filter(policy.allows_network).map_err(build_refusal)?,
            allows_network: policy.allows_network,
        })
    }

    /// Makes the next child of this process the init process of the sandbox.
    pub fn create_process_namespace(&self) -> io::Result<()> {
        Stage::UserNamespace.run(|| {
            unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWPID)?;
            write_file(c"/proc/self/setgroups", "deny")?;
            write_file(c"/proc/self/uid_map", &self.user_map)?;
            write_file(c"/proc/self/gid_map", &self.group_map)
        })
    }

    /// Restricts this process, whose stdin is the app's terminal.
    pub fn confine_process(&mut self) -> io::Result<()> {
        // Under memory pressure, the kernel then kills the app before any process of the user.
        let _ = write_file(c"/proc/self/oom_score_adj", "1000");
        Stage::Namespaces.run(|| {
            unshare(libc::CLONE_NEWNS | libc::CLONE_NEWIPC)?;
            if !self.allows_network {
                unshare(libc::CLONE_NEWNET)?;
                enable_loopback()?;
            }
            Ok(())
        })?;
        Stage::Mounts.run(|| self.mounts.apply())?;
        Stage::Landlock.run(|| restrictions::restrict_writes(self.mounts.list_writable_paths()))?;
        Stage::Privileges
            .run(|| limits::set_limits().and_then(|()| restrictions::drop_privileges()))?;
        Stage::Seccomp
            .run(|| seccompiler::apply_filter(&self.filter).map_err(|_| io::Error::last_os_error()))
    }

    /// The refusal for `error`, if it is from one of the two methods above.
    pub fn explain_error(error: &io::Error) -> Option<anyhow::Error> {
        let number = error.raw_os_error()?;
        let stage = Stage::VARIANTS.get(usize::try_from((number >> STAGE_SHIFT) - 1).ok()?)?;
        let cause = io::Error::from_raw_os_error(number & ((1 << STAGE_SHIFT) - 1));
        Some(build_refusal(format!("cannot {stage}: {cause}")))
    }
}

/// This process's id in the PID namespace of `/proc`, which is that of frameaudit.
pub fn get_host_pid() -> i32 {
    let mut buffer = [0; 16];
    let length = rustix::fs::readlinkat_raw(rustix::fs::CWD, c"/proc/self", &mut buffer[..]);
    let pid = length.ok().and_then(|length| str::from_utf8(&buffer[..length]).ok()?.parse().ok());
    pid.unwrap_or_default()
}

/// The home directory in the user database, which may differ from `HOME`.
pub fn get_account_home() -> Option<PathBuf> {
    let mut buffer = [0; 4096];
    // SAFETY: all pointers are to locals, and `pw_dir` points into `buffer` if an entry was found.
    unsafe {
        let (mut entry, mut found) = (std::mem::zeroed(), std::ptr::null_mut());
        libc::getpwuid_r(
            libc::geteuid(),
            &mut entry,
            buffer.as_mut_ptr(),
            buffer.len(),
            &mut found,
        );
        let directory = found.as_ref().filter(|entry| !entry.pw_dir.is_null())?.pw_dir;
        Some(std::ffi::OsStr::from_bytes(CStr::from_ptr(directory).to_bytes()).into())
    }
}

fn check_result(result: impl Into<c_long>) -> io::Result<c_long> {
    Some(result.into()).filter(|&value| value >= 0).ok_or_else(io::Error::last_os_error)
}

fn unshare(flags: i32) -> io::Result<()> {
    // SAFETY: it takes no pointer, and no flag unshares the descriptor table.
    check_result(unsafe { libc::unshare(flags) }).map(drop)
}

fn write_file(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}

/// Lets the app's own processes reach each other on 127.0.0.1.
fn enable_loopback() -> io::Result<()> {
    use rustix::net::{AddressFamily, SocketType};
    use std::os::fd::AsRawFd;
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeroes are a valid `ifreq`, which the call only reads.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check_result(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}
