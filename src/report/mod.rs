//! What a command found. Every output format is made from a [`Report`].

mod builder;
#[cfg(feature = "cli")]
mod differences;
#[cfg(feature = "cli")]
pub mod evidence;
#[cfg(feature = "cli")]
pub mod html;
#[cfg(feature = "cli")]
pub mod print;
mod text;

use std::path::{Path, PathBuf};

use frameaudit_analyzers::steps::StepCost;
use frameaudit_analyzers::verification::ScreenCounts;
use frameaudit_analyzers::{Policy, Size, Verdict, log};
use serde::Serialize;
use serde_json::{Map, Value};

pub use builder::ReportBuilder;
pub use text::{abbreviate_variant, escape_controls, format_finding, format_location};

/// The version of the JSON form.
const SCHEMA: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Pass,
    Fail,
}

/// The forms that a report is printed in.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    Table,
    Json,
    Junit,
}

impl Status {
    fn evaluate(verdict: &Verdict, policy: &Policy) -> Self {
        if policy.fails(verdict) { Self::Fail } else { Self::Pass }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub status: Status,
    /// With several results, each finding's scenario, variant and size say which it is from.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The app runs in the audit logs that were audited.
    pub runs: Vec<log::Run>,
    /// The screens that were held against intended frames, over all results.
    #[serde(skip_serializing_if = "ScreenCounts::is_empty")]
    pub screens: ScreenCounts,
    /// The steps, if there is one result.
    pub steps: Vec<StepCost>,
    /// One for each recording that was audited.
    pub results: Vec<RunResult>,
    pub failing_sizes: Vec<String>,
    /// The file or directory that was audited, or that holds the results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The HTML report, if one was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub html: Option<PathBuf>,
    /// Sentences that are no finding, such as which baselines were written.
    pub notes: Vec<String>,
    /// Further keys of the JSON form, which only one command has.
    #[serde(flatten)]
    pub summaries: Map<String, Value>,
}

/// One scenario, at one size, in one variant.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RunResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub size: Size,
    /// A run directory or a cast.
    #[serde(rename = "folder")]
    pub directory: PathBuf,
    pub status: Status,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepCost>,
    /// Among several results, its own findings. The report folds those of repeats and sweeps.
    #[serde(skip)]
    pub verdict: Verdict,
    /// The indices in [`Report::runs`] of the app runs in its audit log.
    #[serde(skip)]
    pub log_runs: std::ops::Range<usize>,
}

impl Report {
    /// An empty report on `path`.
    pub fn new(path: &Path) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// `options` applies to [`Format::Table`].
    #[cfg(feature = "cli")]
    pub fn write(
        &self,
        out: &mut impl std::io::Write,
        format: Format,
        options: print::TextOptions,
    ) -> std::io::Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            schema: u32,
            #[serde(flatten)]
            report: &'a Report,
        }
        match format {
            Format::Table => write!(out, "{}", print::format_report(self, options))?,
            Format::Json => serde_json::to_writer_pretty(
                &mut *out,
                &Versioned { schema: SCHEMA, report: self },
            )?,
            Format::Junit => print::junit::write_report(&mut *out, self)?,
        }
        writeln!(out)
    }
}
