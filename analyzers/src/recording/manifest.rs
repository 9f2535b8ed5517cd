use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{ExitStatus, Micros, file};
use crate::sandbox::SandboxRecord;
use crate::screen::Palette;
use crate::terminal::{Capabilities, Profile, ProfileName};
use crate::{Policy, Size, Verdict, text};

/// The version of the run directory's format.
pub(crate) const FORMAT: u32 = 2;

/// `run.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub format: u32,
    pub command: Vec<String>,
    pub size: Size,
    /// The app ran in a window, and `size` is in pixels.
    pub window: bool,
    pub started_epoch_us: Micros,
    #[serde(flatten)]
    pub capabilities: Capabilities,
    /// The colours in a bare cast's header. A run has the built-in palette of its `capabilities`.
    #[serde(skip)]
    pub theme: Option<Arc<Palette>>,
    /// The variables that were set for the app.
    pub env: BTreeMap<String, String>,
    /// The names of those that were passed on without being stored.
    pub env_passed: Vec<String>,
    pub env_removed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxRecord>,
    /// The paths among the `${RUN}/PATH` values of `env` that existed before the app started.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preexisting_paths: Vec<String>,
    /// The files that `screenshot` steps wrote inside the run directory, relative to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub expect_routes: Vec<String>,
    pub max_latency_us: Option<Micros>,
    #[serde(flatten)]
    pub policy: Policy,
    pub steps: Vec<StepEntry>,
    /// None if the app was stopped.
    pub exit: Option<ExitStatus>,
    /// A signal or an error ended the run before it was complete.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// In a directory of several runs, the names of their subdirectories.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<String>,
    /// In a directory of several runs, what comparing them showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Verdict>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepEntry {
    pub step: super::Action,
    pub ok: bool,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            format: FORMAT,
            command: Vec::new(),
            size: Size::default(),
            window: false,
            started_epoch_us: 0,
            capabilities: Capabilities::default(),
            theme: None,
            env: BTreeMap::new(),
            env_passed: Vec::new(),
            env_removed: Vec::new(),
            sandbox: None,
            preexisting_paths: Vec::new(),
            screenshots: Vec::new(),
            scenario: None,
            variant: None,
            expect_routes: Vec::new(),
            max_latency_us: None,
            policy: Policy::default(),
            steps: Vec::new(),
            exit: None,
            interrupted: false,
            runs: Vec::new(),
            comparison: None,
        }
    }
}

impl Manifest {
    /// The terminal that replays the run. A run of format 1 replays as it was recorded.
    pub fn get_profile(&self) -> Profile {
        match self.capabilities.terminal {
            ProfileName::Default if self.format == 1 => Profile::FORMAT_1,
            name => name.get_profile(),
        }
    }

    pub fn read(directory: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = directory.join(file::MANIFEST);
        ensure!(
            path.exists(),
            "{} is not a run directory: it has no {}",
            directory.display(),
            file::MANIFEST
        );
        let text = text::read(&path)?;
        let invalid = || format!("{} does not describe a run", path.display());
        let Versioned { format } = serde_json::from_str(&text).with_context(invalid)?;
        ensure!(
            format <= FORMAT,
            "{} has format {format}, from a newer frameaudit; upgrade to open it",
            path.display()
        );
        let manifest: Self = serde_json::from_str(&text).with_context(invalid)?;
        let is_plain_name = |name: &String| Path::new(name).file_name() == Some(name.as_ref());
        ensure!(
            manifest.runs.iter().all(is_plain_name),
            "{} names a run outside its directory",
            path.display()
        );
        Ok(manifest)
    }
}
