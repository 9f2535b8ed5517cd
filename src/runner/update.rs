//! `--update`: the runs that try new baselines, and writing them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::recording::file;
use frameaudit_analyzers::snapshot::{Confirmation, StoredBaseline};
use frameaudit_analyzers::{Finding, text};
use tempfile::TempPath;

use crate::runner::run;
use crate::session::config::RunConfig;
use crate::session::snapshot::PendingBaselines;

/// Reruns a run that has drafted baselines, as a later check would. Returns the errors.
pub fn confirm(config: &RunConfig) -> Result<Vec<Finding>> {
    let baselines = config.snapshot_mode.get_pending_baselines();
    let Some(baselines) = baselines.filter(|baselines| !baselines.lock().is_empty()) else {
        return Ok(Vec::new());
    };
    let mut confirmation = Confirmation::default();
    loop {
        let name = format!("{}-update-{}", file::PROBE, confirmation.rerun_count + 1);
        let mut rerun = config.again(config.directory.join(name));
        rerun.snapshot_mode = config.snapshot_mode.clone();
        let mut verdict = run::once(&rerun, |_, _| Ok(()))?.audit()?.verdict;
        verdict.findings.retain(|finding| config.options.policy.is_error(finding));
        for finding in &mut verdict.findings {
            finding.message += " (in a rerun of `--update`)";
            finding.suggest_show_command(&rerun.directory);
        }
        if !verdict.findings.is_empty() {
            return Ok(verdict.findings);
        }
        if let Some(findings) = confirmation.evaluate_rerun(&baselines.lock()) {
            return Ok(findings);
        }
    }
}

/// Writes the baselines that are new or have changed, and returns a note for each.
pub fn write<'a>(all: impl IntoIterator<Item = &'a PendingBaselines>) -> Result<Vec<String>> {
    let (mut notes, mut staged, mut unchanged) = (Vec::new(), BTreeMap::new(), 0);
    for baselines in all {
        for draft in baselines.lock().iter() {
            if staged.contains_key(&draft.path) {
                continue;
            }
            notes.extend(draft.describe());
            unchanged += usize::from(matches!(draft.stored, StoredBaseline::Current(_)));
            if draft.needs_writing() {
                for (path, contents) in draft.candidate.encode_files(&draft.path) {
                    let new =
                        stage_file(&path, &contents).with_context(|| format_write_error(&path))?;
                    staged.insert(path, new);
                }
            }
        }
    }
    // Nothing is replaced until all is on the disk.
    for (path, new) in staged {
        new.persist(&path).with_context(|| format_write_error(&path))?;
    }
    if unchanged > 0 || notes.is_empty() {
        notes.push(format!("{} unchanged", text::count(unchanged, "baseline")));
    }
    Ok(notes)
}

fn stage_file(path: &Path, contents: &[u8]) -> Result<TempPath> {
    let directory = path.parent().map_or(PathBuf::new(), Path::to_owned);
    fs::create_dir_all(&directory)?;
    let mut new = crate::os::files::create_temporary_file(directory)?;
    new.write_all(contents)?;
    new.as_file().sync_all()?;
    Ok(new.into_temp_path())
}

fn format_write_error(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
