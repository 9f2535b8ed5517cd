//! What a sandbox lets an app see and change, independent of the platform.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, Default)]
#[cfg_attr(any(not(target_os = "linux"), feature = "portable"), allow(dead_code))]
pub struct SandboxPolicy {
    /// Directories that appear empty, except for the `readable` and `writable` paths inside them.
    pub hidden: Vec<PathBuf>,
    /// Absolute paths. Those that do not exist are ignored.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<WritablePath>,
    /// As the app sees it.
    pub working_directory: PathBuf,
    pub allows_network: bool,
    /// The paths that count toward the disk limit.
    pub metered: Vec<PathBuf>,
    /// Set to a description of the resource limit for which the app was killed.
    pub exceeded_limit: Arc<OnceLock<String>>,
}

/// An existing file or directory `source`, which the app sees at `target`.
#[derive(Clone, Debug)]
#[cfg_attr(any(not(target_os = "linux"), feature = "portable"), allow(dead_code))]
pub struct WritablePath {
    pub source: PathBuf,
    pub target: PathBuf,
}

pub(super) fn build_refusal(reason: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!(
        "the sandbox is unavailable: {reason}. With --no-sandbox the app runs with a private HOME, \
         but with access to your files, processes and network"
    )
}
