//! Where a test of a client keeps its baselines and its run.

use std::fs;
use std::path::{Path, PathBuf};

use frameaudit_analyzers::drawlist::hash32;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::scenario::Scenario;
use crate::target::directory::RunDirectory;

/// Leaves room for a hash and an extension in a file name of 255 bytes.
const MAX_NAME_BYTES: usize = 120;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestId {
    /// The path of the test's source file.
    file: PathBuf,
    /// The name of the test, unique in its file.
    name: String,
}

impl TestId {
    /// Puts the baselines in `snapshots/FILE/NAME`, beside the test's file or in the directory of
    /// the `snapshots` setting.
    pub fn assign_baselines(&self, scenario: &mut Scenario) {
        let parent = self.file.parent().unwrap_or(Path::new(""));
        let root = scenario.options.snapshots.take().unwrap_or_else(|| parent.join("snapshots"));
        scenario.options.snapshots = Some(root.join(self.file.file_stem().unwrap_or_default()));
        // The stem names the run in reports, and the subdirectory of its baselines.
        scenario.file = Some(parent.join(format!("{}.scenario", build_file_name(&self.name))));
    }

    /// `.frameaudit/tests/FILE/NAME`, which only the next run of the test replaces. The default
    /// directories are pruned, so a long suite would lose those of its first failures. None if
    /// it cannot be used, as when another process runs the same test.
    pub fn find_run_directory(&self) -> Option<PathBuf> {
        let (root, cwd) = (Path::new(".frameaudit/tests"), std::env::current_dir().ok()?);
        let file = self.file.strip_prefix(cwd).unwrap_or(&self.file).to_string_lossy();
        let file = build_file_name(&file.replace('/', " "));
        let path = root.join(file).join(build_file_name(&self.name));
        RunDirectory::claim(Some(&path)).ok()?;
        fs::write(root.join(".gitignore"), "*\n").ok()?;
        Some(path)
    }
}

/// `name` with hyphens for spaces. If that loses information, a hash keeps different names apart.
fn build_file_name(name: &str) -> String {
    let is_kept = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let words = name.split(|c| !is_kept(c)).filter(|word| !word.is_empty());
    let mut file_name = Vec::from_iter(words).join("-").trim_start_matches('.').to_owned();
    file_name.truncate(file_name.floor_char_boundary(MAX_NAME_BYTES));
    if file_name.is_empty() || name.contains('-') || file_name.replace('-', " ") != name {
        file_name += &format!("+{}", hash32(name.as_bytes()).to_string().trim_start_matches("0x"));
    }
    file_name
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn different_names_give_different_file_names() {
        let long = "é".repeat(200);
        let names =
            ["a b", "a-b", "a/b", "a  b", "t[a b]", "t[a-b]", "", "..", "../x", &long, &long[2..]];
        let file_names = BTreeSet::from(names.map(build_file_name));
        assert_eq!(file_names.len(), names.len());
        for file_name in &file_names {
            assert!(!file_name.contains('/') && !file_name.starts_with('.'), "{file_name}");
            assert!((1..200).contains(&file_name.len()), "{file_name}");
        }
        assert_eq!(build_file_name("shows the stock"), "shows-the-stock");
    }
}
