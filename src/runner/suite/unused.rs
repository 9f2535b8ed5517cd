//! Baselines that no scenario uses any more.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;

use super::Plan;
use super::discover::{entries, is_scenario};
use super::matrix::{self, Group, snapshot_steps};
use crate::scenario::Setting;
use crate::session::snapshot;

/// Where it cannot be known that a baseline is unused, it is not listed.
pub fn baselines(plan: &Plan, groups: &[Group]) -> Result<BTreeSet<PathBuf>> {
    let (mut used, mut names, mut directories) = (HashSet::new(), HashSet::new(), BTreeSet::new());
    for config in matrix::jobs(groups) {
        for (_, name) in snapshot_steps(config) {
            used.insert(snapshot::path(config, name));
            names.insert(snapshot::directory(config).join(name));
        }
        // Every command line without a file shares one directory.
        directories.extend(
            config.file.as_ref().map(|file| {
                (snapshot::directory(config), file, config.options.snapshots.is_none())
            }),
        );
    }
    let picks_cases = plan.flags.iter().any(|flag| {
        matches!(
            flag.setting,
            Setting::Size | Setting::Cols | Setting::Rows | Setting::Vary | Setting::Env
        )
    });
    // `NAME.SIZE.VARIANT.txt` goes with `NAME`, and a file beside a baseline with that baseline.
    let stems = |file: &Path| {
        let shorter = |path: &PathBuf| path.extension().map(|_| path.with_extension(""));
        std::iter::successors(Some(file.to_owned()), shorter).collect::<Vec<_>>()
    };
    let is_used = |file: &Path| {
        let is_beside = |stem: &PathBuf| {
            file.extension().is_some_and(|extension| extension == "png")
                && used.contains(&stem.with_added_extension("png"))
        };
        used.contains(file)
            || stems(file)
                .iter()
                .any(|stem| is_beside(stem) || (picks_cases && names.contains(stem)))
    };
    let mut unused = BTreeSet::new();
    let mut shelves = BTreeSet::new();
    for (directory, file, is_beside_scenario) in directories {
        if directory.is_dir() {
            unused.extend(entries(&directory)?.into_iter().filter(|file| !is_used(file)));
        }
        shelves.extend(
            directory
                .parent()
                .filter(|_| is_beside_scenario)
                .map(|shelf| (shelf.to_owned(), file.with_file_name("."))),
        );
    }
    for (shelf, home) in shelves.into_iter().filter(|(shelf, _)| shelf.is_dir()) {
        let scenarios: Vec<PathBuf> =
            entries(&home)?.into_iter().filter(|path| is_scenario(path)).collect();
        let owners: HashSet<_> = scenarios
            .iter()
            .filter_map(|path| path.file_stem())
            .chain(["default".as_ref()])
            .collect();
        let is_orphan = |directory: &PathBuf| {
            directory.is_dir() && directory.file_name().is_some_and(|name| !owners.contains(name))
        };
        for orphan in entries(&shelf)?.into_iter().filter(is_orphan) {
            unused.extend(entries(&orphan)?);
        }
    }
    // One directory may be reached by several paths, and may hold files of other tools.
    let real: HashSet<PathBuf> = used.iter().filter_map(|file| file.canonicalize().ok()).collect();
    let named_as_baseline = Regex::new(r"\.\d+x\d+(\..*)?\.(txt|png)$")?;
    unused.retain(|file| {
        named_as_baseline.is_match(&file.to_string_lossy())
            && !file.canonicalize().is_ok_and(|file| real.contains(&file))
    });
    Ok(unused)
}
