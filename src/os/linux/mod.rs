//! All that only Linux has.

mod channels;
mod reaper;
mod sandbox;
mod signal_timers;
mod tree;
mod wait;

pub(super) use reaper::{become_guardian, close_from, die_with_parent, kill_children};
pub use sandbox::get_account_home;
pub(super) use sandbox::{ResourceMonitor, Sandbox, get_host_pid};
pub use tree::Tree;
