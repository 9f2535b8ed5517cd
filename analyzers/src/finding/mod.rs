//! What the checks report, and which reports fail a run.

mod fingerprint;
mod policy;
mod reproduction;
mod rule;
mod verdict;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::screen::Difference;
use crate::{Region, Size};
pub use fingerprint::{FindingCursor, Fingerprint};
pub use policy::{Denied, Policy};
pub use reproduction::{FaultFingerprint, Reproduction};
pub use rule::{Layer, Rule, Severity};
pub use verdict::{Inconclusive, Repeated, Verdict};

/// One fault and its location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check that found it.
    pub rule: Rule,
    /// Whether it fails the run.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// How often the fault was seen. The location is that of the first time.
    pub count: u64,
    /// Where it is.
    #[serde(flatten)]
    pub at: Location,
    /// The part of the app that most likely caused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    /// Lines of text that show the fault, such as the screen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The command that shows more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
    /// A picture of the two screens that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
    /// The scenario file in which exploration has reproduced it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproducer: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<Box<Reproduction>>,
    #[doc(hidden)]
    #[serde(skip)]
    pub difference: Option<Box<Difference>>,
}

/// Where a finding is. Steps, frames and lines count from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Location {
    /// The name of the scenario, in a suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The varied variables, as `NAME=VALUE`, or the label of a compared run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The terminal size, among several runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// The number of the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// The number of the screen frame, as `show --frame` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<u64>,
    /// The cells or pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    /// The process that wrote the log record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<i64>,
    /// The route in the log record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// The `frameSeq` of the log record, which is independent of `frame`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_seq: Option<i64>,
    /// The line of the log record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The second record of two that disagree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_line: Option<u64>,
}

impl Location {
    #[doc(hidden)]
    pub fn new(step: Option<u32>, frame: Option<u64>) -> Self {
        Self { step, frame, ..Self::default() }
    }
}

// For the checks and the reports; not part of the documented API.
#[doc(hidden)]
impl Finding {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            message: message.into(),
            count: 1,
            at: Location::default(),
            layer: None,
            detail: None,
            more: None,
            picture: None,
            reproducer: None,
            reproduction: None,
            difference: None,
        }
    }

    pub fn at(self, at: Location) -> Self {
        Self { at, ..self }
    }

    pub fn region(mut self, region: impl Into<Option<Region>>) -> Self {
        self.at.region = region.into();
        self
    }

    /// A run directory may have been moved since its picture, `depth` names below it, was written.
    pub fn find_picture_in(&mut self, directory: &Path, depth: usize) {
        if let Some(picture) = &mut self.picture {
            let names: Vec<_> = Path::new(picture).iter().rev().take(depth).collect();
            *picture =
                directory.join(PathBuf::from_iter(names.into_iter().rev())).display().to_string();
        }
    }

    /// Sets `more` to the command that shows its screen in `run`, unless it has a command.
    pub fn suggest_show_command(&mut self, run: &Path) {
        let frame = self.at.frame.map(|frame| format!("--frame {frame}"));
        let Some(flag) = frame.or(self.at.step.map(|step| format!("--step {step}"))) else {
            return;
        };
        let run = run.to_string_lossy();
        self.more.get_or_insert(format!("frameaudit show {} {flag}", shell_words::quote(&run)));
    }

    pub fn blame(self, layer: Layer) -> Self {
        Self { layer: Some(layer), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    /// Attaches two screens, shown as text with the differing cells marked.
    pub fn showing(self, difference: Difference) -> Self {
        let marked = self.region(difference.cells.bounds()).detail(difference.to_string());
        Self { difference: Some(Box::new(difference)), ..marked }
    }
}
