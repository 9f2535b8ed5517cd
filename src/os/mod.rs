//! The platform boundary: processes, the PTY device, polling, signals and file modes.
//!
//! `platform` is `linux/` or `portable.rs`. The `portable` feature selects the latter on Linux too.

mod activity;
pub mod cancel;
#[cfg(feature = "cli")]
pub mod channel;
#[cfg(feature = "cli")]
pub mod detach;
pub mod files;
mod guardian;
#[cfg(feature = "cli")]
pub mod hang_up;
#[cfg(feature = "cli")]
pub mod interrupt;
#[cfg_attr(all(target_os = "linux", not(feature = "portable")), path = "linux/mod.rs")]
#[cfg_attr(any(not(target_os = "linux"), feature = "portable"), path = "portable.rs")]
mod platform;
mod poll;
mod process;
pub mod pty;
mod sandbox_policy;
mod scratch;
mod signal;
mod sweeper;

#[cfg(feature = "window")]
pub use std::os::{
    fd::{AsFd, BorrowedFd},
    unix::net::UnixStream,
};

#[cfg(test)]
pub use activity::Channel;
pub use activity::{Activity, BackgroundJob, Pause, Timer};
pub use platform::{Tree, get_account_home};
pub use poll::{Interest, poll};
pub use process::Process;
pub use sandbox_policy::{SandboxPolicy, WritablePath};
pub use scratch::ScratchDirectory;
pub use signal::Signal;
pub use sweeper::Sweeper;

/// A UTF-8 locale that needs no installation.
pub const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
