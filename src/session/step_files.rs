//! The screenshots and baselines that a session's steps write.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::recording::Secrets;

use crate::scenario::{Operation, Step};
use crate::session::config::RunConfig;
use crate::session::snapshot;
use crate::target::directory;

/// A shorter secret could match the syntax of a file, such as a coordinate or a keyword.
const MIN_SECRET_LENGTH: usize = 8;

#[derive(Clone, Default)]
pub struct StepFiles {
    screenshots: Vec<PathBuf>,
    /// Those that `--update` writes after the run.
    baselines: Vec<PathBuf>,
    /// Declared after the start, so an earlier screen may show them.
    late_secrets: Secrets,
}

impl StepFiles {
    pub fn add_step(&mut self, step: &Step, config: &RunConfig) {
        match &step.operation {
            Operation::Screenshot { file, .. } if config.writes_screenshots => {
                self.screenshots.push(config.resolve_screenshot_path(file))
            }
            Operation::Snapshot { name, .. }
                if config.snapshot_mode.get_pending_baselines().is_some() =>
            {
                self.baselines.push(snapshot::path(config, name))
            }
            _ => {}
        }
    }

    /// The screenshots that are inside `directory`, relative to it.
    pub fn list_screenshots(&self, directory: &Path) -> Vec<String> {
        let written = self.screenshots.iter().filter(|path| path.is_file());
        let inside = written.filter_map(|path| directory::resolve_inside(directory, path));
        inside.filter_map(|path| path.into_os_string().into_string().ok()).collect()
    }

    /// Redacts `secret`, which is new, in the screenshots so far.
    pub fn declare_secret(&mut self, secret: &str) -> Result<()> {
        if secret.chars().count() >= MIN_SECRET_LENGTH {
            self.late_secrets.add(secret);
            self.redact_text_files(&self.screenshots)?;
        }
        Ok(())
    }

    /// Call it once the baselines are written.
    pub fn redact_baselines(&self) -> Result<()> {
        if self.late_secrets.is_empty() { Ok(()) } else { self.redact_text_files(&self.baselines) }
    }

    fn redact_text_files(&self, paths: &[PathBuf]) -> Result<()> {
        for path in paths.iter().filter(|path| path.is_file()) {
            let Ok(text) = fs::read_to_string(path) else { continue };
            let redacted = self.late_secrets.redact_text(&text);
            if redacted != text {
                fs::write(path, redacted)
                    .with_context(|| format!("cannot redact {}", path.display()))?;
            }
        }
        Ok(())
    }
}
