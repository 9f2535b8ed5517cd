//! Keeps sessions and API apps, which share `snapshots/default`, from replacing each other's files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::Finding;
use frameaudit_analyzers::drawlist::hash32;
use frameaudit_analyzers::snapshot::StoredBaseline;

use super::draft::PendingBaselines;
use crate::session::Session;
use crate::session::config::RunConfig;

/// A hash of what produced the session's screen: its command, directory, variables and input.
pub(super) fn identify(session: &Session) -> String {
    let command = session
        .config
        .launch
        .command
        .iter()
        .map(|argument| get_portable_part(&argument.to_string_lossy()).to_owned());
    let variables = session.config.launch.env.iter().map(|variable| {
        let value = variable.value.as_deref().unwrap_or_default().to_string_lossy();
        format!("{}={}", variable.name, get_portable_part(&value))
    });
    let directory = session.config.launch.cwd.iter().filter_map(|cwd| cwd.to_str());
    let directory = directory.map(|cwd| get_portable_part(cwd).to_owned());
    let steps =
        session.recorder.checks.steps.rows.iter().skip(1).filter(|row| row.action.is_input());
    let parts: Vec<_> = command
        .chain(directory)
        .chain(variables)
        .chain(steps.map(|row| row.action.to_string()))
        .collect();
    hash32(session.recorder.secrets.redact_text(&parts.join("\n")).as_bytes()).to_string()
}

/// The file name of an absolute path, whose directory differs between checkouts and test runs.
fn get_portable_part(argument: &str) -> &str {
    let path = Path::new(argument);
    let name = path.file_name().and_then(|name| name.to_str()).filter(|_| path.is_absolute());
    // `mktemp` and the `tempfile` crate give random names with these prefixes.
    name.map_or(argument, |name| {
        if name.starts_with(".tmp") || name.starts_with("tmp.") { "" } else { name }
    })
}

fn get_owner_path(baseline: &Path) -> PathBuf {
    baseline.with_added_extension("owner")
}

/// The exclusive right to write into the shared directory, until it is dropped.
pub struct DirectoryLock {
    _directory: File,
}

impl DirectoryLock {
    /// `None` if the run has nothing to write, or has a directory of its own.
    pub fn acquire(config: &RunConfig) -> Result<Option<Self>> {
        let baselines = config.snapshot_mode.get_pending_baselines();
        if baselines.is_none_or(|baselines| baselines.lock().is_empty()) || config.file.is_some() {
            return Ok(None);
        }
        let path = super::directory(config);
        let directory = fs::create_dir_all(&path)
            .and_then(|()| File::open(&path))
            .and_then(|directory| directory.lock().map(|()| directory))
            .with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Some(Self { _directory: directory }))
    }

    /// A finding for each draft that would replace the baseline of another session or app.
    pub fn find_conflicts(&self, pending_baselines: &PendingBaselines) -> Vec<Finding> {
        let read_owner = |path: &Path| fs::read_to_string(get_owner_path(path)).ok();
        let drafts = pending_baselines.lock();
        drafts.iter().filter_map(|draft| draft.find_conflict(read_owner(&draft.path))).collect()
    }

    /// Records the owner of each baseline that was written, or that has none yet.
    pub fn write_owners(&self, pending_baselines: &PendingBaselines) -> Result<()> {
        for draft in pending_baselines.lock().iter().filter(|draft| draft.path.exists()) {
            let path = get_owner_path(&draft.path);
            if !matches!(draft.stored, StoredBaseline::Current(_)) || !path.exists() {
                fs::write(&path, format!("{}\n", draft.owner))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(())
    }
}
