//! Stores the two screens of each finding that an audit of the run directory cannot compute again.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use frameaudit_analyzers::baseline::Baseline;
use frameaudit_analyzers::recording::{Manifest, file};
use frameaudit_analyzers::screen::{CellSet, Difference, Palette};
use frameaudit_analyzers::{Finding, Region, Rule};
use serde::{Deserialize, Serialize};

/// The other screen of these is from a baseline, which may change, or from another run.
const RULES: [Rule; 3] = [Rule::SnapshotMismatch, Rule::Differs, Rule::Flaky];

#[derive(Serialize, Deserialize)]
struct StoredDifference {
    /// That of the finding.
    message: String,
    labels: [String; 2],
    /// In the format of a baseline.
    screens: [String; 2],
    cells: Vec<Region>,
    cursor_differs: bool,
}

pub fn save(directory: &Path, findings: &[Finding]) -> Result<()> {
    let convert = |finding: &Finding| {
        let Difference { labels, screens, cells, cursor_differs } =
            finding.difference.as_deref()?;
        Some(StoredDifference {
            message: finding.message.clone(),
            labels: labels.clone(),
            screens: screens
                .each_ref()
                .map(|screen| Baseline::new(screen, None, Vec::new()).to_string()),
            cells: cells.regions(),
            cursor_differs: *cursor_differs,
        })
    };
    let stored =
        findings.iter().filter(|finding| RULES.contains(&finding.rule)).filter_map(convert);
    let (stored, path) = (Vec::from_iter(stored), directory.join(file::DIFFERENCES));
    if stored.is_empty() {
        return Ok(());
    }
    fs::write(&path, serde_json::to_vec(&stored)?)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Gives `findings` their stored screens. Without a readable file they keep only their text.
pub fn restore(directory: &Path, findings: &mut [Finding]) -> Option<()> {
    let stored: Vec<StoredDifference> =
        serde_json::from_slice(&fs::read(directory.join(file::DIFFERENCES)).ok()?).ok()?;
    let palette = Arc::new(Palette::new(Manifest::read(directory).ok()?.capabilities.palette));
    for finding in findings.iter_mut().filter(|finding| finding.difference.is_none()) {
        // A sweep puts its interval before the message.
        let Some(stored) = stored.iter().find(|stored| finding.message.ends_with(&stored.message))
        else {
            continue;
        };
        let [a, b] =
            stored.screens.each_ref().map(|text| Baseline::parse(text, file::DIFFERENCES).ok());
        let mut screens = [a?.screen, b?.screen];
        screens.iter_mut().for_each(|screen| screen.palette = palette.clone());
        let mut cells = CellSet::new(screens[0].size());
        stored.cells.iter().for_each(|region| cells.insert_region(*region));
        let (labels, cursor_differs) = (stored.labels.clone(), stored.cursor_differs);
        finding.difference = Some(Box::new(Difference { labels, screens, cells, cursor_differs }));
    }
    Some(())
}
