//! Removes the files of a run, and no other file in its directory.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use frameaudit_analyzers::drawlist::archive::{ARCHIVE, SPOOL};
use frameaudit_analyzers::recording::{Manifest, file};
use regex::Regex;

use super::resolve_inside;

/// The files that any run may write, beside its manifest.
const RUN_FILES: [&str; 8] = [
    ARCHIVE,
    file::CAST,
    file::EVENTS,
    file::AUDIT_LOG,
    file::APP_LOG,
    file::REPORT,
    file::DIFFERENCES,
    file::WINDOW_OUTPUT,
];

static DIFFERENCE_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^difference-(\d+|step-\d+|runs)\.png$"));
static FRAME_NAME: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^(\d{4}|withheld)\.png$"));
static DUMP_NAME: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"seq\d+.*\.(bin|json)$"));
/// The subdirectories in which a run is repeated for evidence.
static RERUN_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^(probe|(probe(-[a-z]+)+|control|rerun)(-\d+)+)$"));

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The paths that the app was given as `K=${RUN}/PATH`, relative to the run directory.
fn list_app_paths(manifest: &Manifest) -> impl Iterator<Item = &str> {
    let paths = manifest.env.values().filter_map(|value| value.strip_prefix("${RUN}/"));
    paths.map(|path| path.trim_matches('/')).filter(|path| ![file::DUMPS, SPOOL].contains(path))
}

/// The app's paths that exist before it starts. They are the user's, so no later run removes them.
pub fn find_preexisting_paths(directory: &Path, manifest: &Manifest) -> Vec<String> {
    let existing =
        list_app_paths(manifest).filter(|path| directory.join(path).symlink_metadata().is_ok());
    existing.map(str::to_owned).collect()
}

/// Removes the run in `directory` except for its manifest and screenshots. A session's scenario
/// stays too. No symbolic link is followed out of `directory`.
pub fn clear_run(directory: &Path, manifest: &Manifest) -> io::Result<()> {
    // The app's files would carry its state into the next run.
    for path in list_app_paths(manifest) {
        if !manifest.preexisting_paths.iter().any(|preexisting| preexisting == path) {
            remove_inside(directory, Path::new(path))?;
        }
    }
    let was_given =
        |name| manifest.env.values().any(|value| value.strip_prefix("${RUN}/") == Some(name));
    if was_given(SPOOL) {
        remove_inside(directory, Path::new(SPOOL))?;
    }
    // The dumps of one route pass through the spool.
    if was_given(file::DUMPS) || was_given(SPOOL) {
        remove_matching_files(&directory.join(file::DUMPS), &DUMP_NAME)?;
    }
    if manifest.window {
        remove_matching_files(&directory.join(file::WINDOW_FRAMES), &FRAME_NAME)?;
    }
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { continue };
        let is_nested_run = manifest.runs.contains(&name) || RERUN_NAME.is_match(&name);
        let file_type = entry.file_type()?;
        if file_type.is_dir() {
            if is_nested_run {
                remove_run(&entry.path(), Manifest::read(&entry.path()).ok())?;
            }
        } else if RUN_FILES.contains(&name.as_str())
            || DIFFERENCE_NAME.is_match(&name)
            // The next run would write through the link.
            || (is_nested_run && file_type.is_symlink())
        {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Removes the whole run in `directory`, if it has a `manifest`, and then `directory` itself if it
/// is empty.
pub fn remove_run(directory: &Path, manifest: Option<Manifest>) -> io::Result<()> {
    if let Some(manifest) = manifest {
        clear_run(directory, &manifest)?;
        for path in &manifest.screenshots {
            if directory.join(path).is_file() {
                remove_inside(directory, Path::new(path))?;
            }
        }
        fs::remove_file(directory.join(file::MANIFEST))?;
    }
    let _ = fs::remove_dir(directory);
    Ok(())
}

/// Removes the file or tree at `relative_path`, and the parent directories that this empties.
fn remove_inside(directory: &Path, relative_path: &Path) -> io::Result<()> {
    let Some(path) = resolve_entry(directory, relative_path) else { return Ok(()) };
    let absolute_path = directory.join(&path);
    match absolute_path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(absolute_path)?,
        Ok(_) => fs::remove_file(absolute_path)?,
        Err(_) => return Ok(()),
    }
    for parent in path.ancestors().skip(1).filter(|parent| !parent.is_empty()) {
        let _ = fs::remove_dir(directory.join(parent));
    }
    Ok(())
}

/// Resolves all of `relative_path` but its last component, so that a link is removed and not its
/// target. None if the entry is outside `directory`, or must outlive the run's other files.
fn resolve_entry(directory: &Path, relative_path: &Path) -> Option<PathBuf> {
    let parent = resolve_inside(directory, &directory.join(relative_path.parent()?))?;
    let path = parent.join(relative_path.file_name()?);
    let protected = [file::MANIFEST, file::SCENARIO, "snapshots"].map(OsStr::new);
    (!protected.contains(&path.as_os_str())).then_some(path)
}

fn remove_matching_files(directory: &Path, pattern: &Regex) -> io::Result<()> {
    if !directory.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        return Ok(());
    }
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if pattern.is_match(&entry.file_name().to_string_lossy()) && !entry.file_type()?.is_dir() {
            fs::remove_file(entry.path())?;
        }
    }
    let _ = fs::remove_dir(directory);
    Ok(())
}
