//! The scenario files that some paths name, and a machine's share of them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use frameaudit_analyzers::recording::file;

const EXTENSION: &str = "scenario";
/// Directories of other people's files, which can be huge.
const SKIPPED: [&str; 2] = ["node_modules", "target"];

pub struct Found {
    pub file: PathBuf,
    /// Its path from the directory that was named, without the extension. No two are equal.
    pub name: String,
}

/// Each file that is named, and the scenarios under each directory in the order of their paths.
pub fn find_scenarios(paths: &[PathBuf]) -> Result<Vec<Found>> {
    let name = |path: &Path| path.with_extension("").to_string_lossy().into_owned();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let (base, files) = match path.is_dir() {
            true => (path.as_path(), find_files(path)?),
            false => (path.parent().unwrap_or(path), vec![path.clone()]),
        };
        ensure!(!files.is_empty(), "there is no *.{EXTENSION} file under {}", path.display());
        for file in files {
            // A file that cannot be found is reported when it is read.
            if seen.insert(fs::canonicalize(&file).unwrap_or(file.clone())) {
                found.push(Found { name: name(file.strip_prefix(base).unwrap_or(&file)), file });
            }
        }
    }
    let mut names = HashSet::new();
    if !found.iter().all(|found| names.insert(found.name.clone())) {
        found.iter_mut().for_each(|found| found.name = found.file.to_string_lossy().into_owned());
    }
    Ok(found)
}

pub fn is_scenario(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

/// The paths in a directory that are not hidden, in order.
pub fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let read = || {
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()
    };
    let mut paths = read().with_context(|| format!("cannot read {}", directory.display()))?;
    paths.retain(|path| {
        !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    paths.sort();
    Ok(paths)
}

fn find_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in entries(directory)? {
        if !path.is_dir() {
            files.extend(Some(path).filter(|path| is_scenario(path)));
        } else if !(path.is_symlink()
            || path.join(file::MANIFEST).exists()
            || SKIPPED.iter().any(|name| path.ends_with(name)))
        {
            files.extend(find_files(&path)?);
        }
    }
    Ok(files)
}

/// `I/N`: every Nth scenario, from the Ith on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub fn contains(self, scenario_index: usize) -> bool {
        scenario_index % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |digits: &str| digits.trim().parse::<usize>().ok();
        let numbers =
            text.split_once('/').and_then(|(index, count)| number(index).zip(number(count)));
        let (index, count) =
            numbers.filter(|(index, count)| (1..=*count).contains(index)).with_context(|| {
                format!("`{text}` is not a shard; write I/N with I from 1 to N, such as 2/4")
            })?;
        Ok(Self { index: index - 1, count })
    }
}
