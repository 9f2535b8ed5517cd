//! Copies a `home` or `fixture` directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::os::files::create_symlink;
use crate::target::directory::resolve_path;

/// Each launch makes the copy again, which past these limits takes many seconds.
const MAX_BYTES: u64 = 1 << 30;
const MAX_ENTRY_COUNT: usize = 100_000;

/// Copies the files, directories and links in `source` with their modes and modification times.
/// `excluded` directories and `.frameaudit` are left out.
pub fn copy_tree(source: &Path, destination: &Path, excluded: &[&Path]) -> Result<()> {
    let source = source.canonicalize()?;
    ensure!(source.is_dir(), "it is not a directory");
    let entries = list_entries(&source, excluded)?;
    for (path, metadata) in &entries {
        let (from, to) = (source.join(path), destination.join(path));
        let result = if metadata.is_symlink() {
            from.read_link().and_then(|target| create_symlink(map_link(&source, path, target), to))
        } else if metadata.is_dir() {
            fs::create_dir_all(to)
        } else {
            fs::copy(&from, to).map(drop)
        };
        result.with_context(|| from.display().to_string())?;
    }
    // Children first, since a directory may be read-only.
    for (path, metadata) in entries.iter().rev().filter(|(_, metadata)| !metadata.is_symlink()) {
        let copy = File::open(destination.join(path))?;
        copy.set_modified(metadata.modified()?)?;
        if !path.is_empty() {
            copy.set_permissions(metadata.permissions())?;
        }
    }
    Ok(())
}

/// The paths relative to `source`, each after its parent.
fn list_entries(source: &Path, excluded: &[&Path]) -> Result<Vec<(PathBuf, fs::Metadata)>> {
    let (mut entries, mut byte_count) = (vec![(PathBuf::new(), source.metadata()?)], 0);
    let mut pending = vec![PathBuf::new()];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(source.join(&directory))? {
            let entry = entry?;
            let (path, metadata) = (directory.join(entry.file_name()), entry.metadata()?);
            let is_copyable = metadata.is_dir() || metadata.is_file() || metadata.is_symlink();
            if !is_copyable || path.ends_with(".frameaudit") || excluded.contains(&&*entry.path()) {
                continue;
            }
            byte_count += metadata.len();
            ensure!(
                byte_count <= MAX_BYTES && entries.len() <= MAX_ENTRY_COUNT,
                "it exceeds the limit of {} GiB or {MAX_ENTRY_COUNT} files",
                MAX_BYTES >> 30
            );
            pending.extend(metadata.is_dir().then(|| path.clone()));
            entries.push((path, metadata));
        }
    }
    Ok(entries)
}

/// The target for the copy of `link`: a link into `source` leads into the copy, and any other to
/// the same file as before.
fn map_link(source: &Path, link: &Path, target: PathBuf) -> PathBuf {
    let parent = link.parent().unwrap_or(link);
    let Some(resolved) = resolve_path(&source.join(parent).join(&target)) else { return target };
    match resolved.strip_prefix(source) {
        Ok(_) if target.is_relative() && !target.starts_with("..") => target,
        Ok(inner) => parent.iter().map(|_| Path::new("..")).chain([".".as_ref(), inner]).collect(),
        Err(_) if target.is_absolute() => target,
        Err(_) => resolved,
    }
}
