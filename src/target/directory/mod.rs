//! Where the runs of one invocation are kept.

mod removal;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::recording::{Manifest, file};

use crate::os::files::{create_private_directory, restrict_to_owner};
pub use removal::{clear_run, find_preexisting_paths};

const HOME: &str = ".frameaudit";
/// How many invocations the default place keeps.
const KEPT: usize = 50;

/// An empty directory that only its owner can read. It is not pruned or reused while this lives.
pub struct RunDirectory {
    pub path: PathBuf,
    is_new: bool,
    _lock: File,
}

impl RunDirectory {
    /// The directory that the user named, or else a new one in the default place.
    pub fn claim(out: Option<&Path>) -> Result<Self> {
        match out {
            Some(out) => Self::named(out)
                .with_context(|| format!("cannot use {} as the run directory", out.display())),
            None => Self::fresh().with_context(|| {
                format!("cannot make a run directory under {HOME}; name another place with --out")
            }),
        }
    }

    fn lock(path: PathBuf, is_new: bool) -> Result<Self> {
        let lock = File::open(&path)?;
        ensure!(lock.try_lock().is_ok(), "another run is using it");
        Ok(Self { path, is_new, _lock: lock })
    }

    fn named(path: &Path) -> Result<Self> {
        let is_new = !path.exists();
        ensure!(is_new || path.is_dir(), "it is a file");
        fs::create_dir_all(path)?;
        let directory = Self::lock(path.to_owned(), is_new)?;
        if fs::read_dir(path)?.next().is_some() {
            let Ok(manifest) = Manifest::read(path) else {
                bail!("it is not empty, and not a run directory")
            };
            clear_run(path, &manifest)?;
        }
        restrict_to_owner(path)?;
        Ok(directory)
    }

    fn fresh() -> Result<Self> {
        let runs = Path::new(HOME).join("runs");
        fs::create_dir_all(&runs)?;
        let ignore = Path::new(HOME).join(".gitignore");
        if !ignore.exists() {
            fs::write(ignore, "*\n")?;
        }
        let earlier_numbers = list_run_numbers(&runs);
        // The number is the time, but never below an earlier run's, so the names sort in order of
        // creation even if the clock steps back.
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        let now: u128 = time.replace(|c: char| !c.is_ascii_digit(), "").parse()?;
        let mut number = earlier_numbers.last().map_or(now, |last| now.max(last + 1));
        let directory = loop {
            let path = runs.join(format_run_name(number));
            match create_private_directory(&path, false) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                made => break made.map_err(Into::into).and_then(|()| Self::lock(path, true))?,
            }
        };
        prune_runs(&runs, &earlier_numbers);
        Ok(directory)
    }
}

impl Drop for RunDirectory {
    /// One that was made for an app which then did not start is still empty, and goes.
    fn drop(&mut self) {
        if self.is_new {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Such as `20270105-174209-123456`.
fn format_run_name(number: u128) -> String {
    let digits = format!("{number:020}");
    format!("{}-{}-{}", &digits[..8], &digits[8..14], &digits[14..])
}

/// The numbers of the run directories in `runs`, oldest first.
fn list_run_numbers(runs: &Path) -> Vec<u128> {
    let parse_number = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let number = name.replace('-', "").parse().ok()?;
        let is_run_name = name.len() == format_run_name(0).len() && name == format_run_name(number);
        (is_run_name && entry.file_type().ok()?.is_dir()).then_some(number)
    };
    let entries = fs::read_dir(runs).into_iter().flatten().flatten();
    let mut numbers: Vec<u128> = entries.filter_map(parse_number).collect();
    numbers.sort_unstable();
    numbers
}

/// Removes the runs that are past [`KEPT`], counting the new one. A run that cannot be removed now
/// is tried again by the next invocation.
fn prune_runs(runs: &Path, earlier_numbers: &[u128]) {
    // What remains of a pruned run, such as a session's scenario, does not count.
    let is_counted = |path: &PathBuf| {
        path.join(file::MANIFEST).exists()
            || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
    };
    let paths = earlier_numbers.iter().rev().map(|&number| runs.join(format_run_name(number)));
    let expired = paths.filter(is_counted).skip(KEPT - 1);
    for unused in expired.filter_map(|path| RunDirectory::lock(path, false).ok()) {
        // The directory's name shows that it is a run, even if its manifest is damaged.
        let has_manifest = unused.path.join(file::MANIFEST).exists();
        let manifest = has_manifest.then(|| Manifest::read(&unused.path).unwrap_or_default());
        let _ = removal::remove_run(&unused.path, manifest);
    }
}

/// `path` relative to `directory`, with `..` and symbolic links resolved in both. None if it is
/// outside `directory`. Neither has to exist.
pub fn resolve_inside(directory: &Path, path: &Path) -> Option<PathBuf> {
    resolve_path(path)?.strip_prefix(resolve_path(directory)?).ok().map(Path::to_owned)
}

/// Like `realpath -m`. None for a link whose target is missing.
pub fn resolve_path(path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path::absolute(path).ok()?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if resolved.is_symlink() {
            resolved = resolved.canonicalize().ok()?;
        }
    }
    Some(resolved)
}

/// Makes the directory if need be, and replaces its manifest in one step.
pub fn write_manifest(directory: &Path, manifest: &Manifest) -> Result<()> {
    let write = || -> Result<()> {
        create_private_directory(directory, true)?;
        let mut new = tempfile::NamedTempFile::new_in(directory)?;
        new.write_all((serde_json::to_string_pretty(manifest)? + "\n").as_bytes())?;
        Ok(new.persist(directory.join(file::MANIFEST)).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", directory.join(file::MANIFEST).display()))
}
