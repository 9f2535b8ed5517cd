//! The settings that separate an app from the user's files, processes and network.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct IsolationConfig {
    pub isolate: bool,
    pub home: Option<PathBuf>,
    pub fixture: Option<PathBuf>,
    pub sandbox: bool,
    /// Reduces `sandbox` to `isolate`.
    pub no_sandbox: bool,
    pub allow_read: Vec<PathBuf>,
    pub allow_write: Vec<PathBuf>,
    pub allow_network: bool,
}

impl IsolationConfig {
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox && !self.no_sandbox
    }

    /// Whether the app gets its own `HOME`, XDG directories and `TMPDIR`.
    pub fn has_private_home(&self) -> bool {
        self.isolate || self.sandbox || self.home.is_some()
    }

    #[cfg(feature = "cli")]
    pub fn list_paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let copied = self.home.iter_mut().chain(&mut self.fixture);
        copied.chain(&mut self.allow_read).chain(&mut self.allow_write)
    }
}
