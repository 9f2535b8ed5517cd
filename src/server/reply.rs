//! The result of a call that does steps.

use std::path::PathBuf;

use frameaudit_analyzers::recording::{ExitStatus, Settled};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::{Finding, Pos, Severity, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::protocol::schema;
use crate::session::Session;

/// How much of the screen a reply is to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rows {
    #[serde(rename = "full")]
    All,
    /// Those whose text or style has changed since the last reply. After a failed step, all.
    #[default]
    Changed,
    None,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    pub session: String,
    pub steps: Vec<StepResult>,
    /// How many steps were left out because one before them failed.
    pub skipped: usize,
    /// A window has none.
    pub screen: Option<ScreenText>,
    /// Those that no earlier reply had.
    #[schemars(with = "Vec<schema::Finding>")]
    pub findings: Vec<Finding>,
    /// If a step failed: the errors so far, the screen and the run directory, as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// None while the app is up.
    #[schemars(with = "Option<schema::ExitStatus>")]
    pub exit: Option<ExitStatus>,
    /// The run directory.
    pub path: PathBuf,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepResult {
    pub step: u32,
    pub text: String,
    pub ok: bool,
    /// How the step knew that the app had finished drawing, such as "rest" or "busy".
    #[schemars(with = "Option<String>")]
    pub settled: Option<Settled>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScreenText {
    #[schemars(with = "String")]
    pub size: Size,
    pub hash: String,
    /// None if it is hidden.
    #[schemars(with = "Option<String>")]
    pub cursor: Option<Pos>,
    /// The rows above the screen, oldest first, if they were requested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<String>>,
    #[serde(flatten)]
    pub text: Text,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Text {
    Rows(Vec<String>),
    Changed(Vec<Row>),
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// Counts from 1.
    pub row: u16,
    pub text: String,
}

impl Reply {
    pub fn has_failed_step(&self) -> bool {
        self.steps.iter().any(|step| !step.ok)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed_step() || self.findings.iter().any(|new| new.severity == Severity::Error)
    }
}

impl ScreenText {
    /// The whole screen, or the rows in which it differs from an earlier one of its size.
    pub fn new(screen: &Screen, before: Option<&Screen>) -> Self {
        let (size, rows) = (screen.size(), 0..screen.size().rows);
        let text = match before.filter(|before| before.size() == size) {
            None => Text::Rows(rows.map(|row| screen.row_text(row)).collect()),
            Some(before) => {
                let changed = rows.filter(|&row| !screen.same_row(before, row));
                Text::Changed(
                    changed.map(|row| Row { row: row + 1, text: screen.row_text(row) }).collect(),
                )
            }
        };
        let cursor = screen.cursor.map(|cursor| cursor.pos);
        Self { size, hash: screen.hash(), cursor, history: None, text }
    }

    /// Whole screens lose their blank last rows, and changed rows gain their numbers.
    pub fn lines(&self) -> String {
        let history = self.history.iter().flatten().map(|row| format!("{row}\n"));
        String::from_iter(history)
            + &match &self.text {
                Text::Rows(rows) => rows.join("\n").trim_end().to_owned(),
                Text::Changed(rows) if rows.is_empty() => "(no row changed)".to_owned(),
                Text::Changed(rows) => {
                    let width = self.size.rows.to_string().len();
                    let numbered =
                        rows.iter().map(|Row { row, text }| format!("{row:>width$}|{text}"));
                    numbered.collect::<Vec<_>>().join("\n")
                }
            }
    }
}

/// The text of the rows that have scrolled off the screen, oldest first.
pub fn list_history_rows(session: &mut Session) -> Vec<String> {
    let screen = session.get_screen_with_history();
    (0..screen.history_row_count()).map(|row| screen.row_text(row)).collect()
}
