use std::fmt;
use std::path::Path;

use frameaudit_analyzers::{Finding, text};

use super::Screen;
use crate::report;

/// The result of anything that the API does.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A step that failed, a run with an error finding, or a call that could not be carried out.
///
/// `Debug` prints what `Display` does, with the screen, so `?` and `unwrap` in a test show it.
pub struct Error(Box<Details>);

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A step, a setting or a scenario file is invalid.
    InvalidInput,
    /// The app could not be started.
    Launch,
    /// A step failed. The app is still usable.
    StepFailed,
    /// The run has an error finding, or a denied inconclusive check.
    RunFailed,
    /// Anything else, such as a run directory or a baseline that cannot be written or read.
    Other,
}

struct Details {
    kind: ErrorKind,
    message: String,
    source: Option<anyhow::Error>,
    findings: Vec<Finding>,
    screen: Option<Screen>,
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The findings that caused it, for [`ErrorKind::StepFailed`] and [`ErrorKind::RunFailed`].
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }

    /// The screen at the time, if an app was running in a terminal.
    pub fn screen(&self) -> Option<&Screen> {
        self.0.screen.as_ref()
    }

    /// `lines` come before the findings in the message.
    pub(super) fn from_findings(
        kind: ErrorKind,
        mut lines: Vec<String>,
        findings: Vec<Finding>,
        screen: Option<Screen>,
        directory: &Path,
    ) -> Self {
        let screen_text = screen.as_ref().map(Screen::text);
        for mut finding in findings.iter().cloned() {
            // The screen is printed once, after the message.
            finding
                .detail
                .take_if(|detail| screen_text.as_deref().map(str::trim_end) == Some(detail));
            lines.push(report::format_finding(&finding));
        }
        lines.push(format!("run directory: {}", directory.display()));
        Self(Box::new(Details { kind, message: lines.join("\n"), source: None, findings, screen }))
    }
}

impl ErrorKind {
    pub(super) fn wrap<T>(self, result: anyhow::Result<T>) -> Result<T> {
        result.map_err(|error| {
            let message = format!("{error:#}");
            Error(Box::new(Details {
                kind: self,
                message,
                source: Some(error),
                findings: Vec::new(),
                screen: None,
            }))
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.message.lines().map(text::printable).collect();
        f.write_str(&lines.join("\n"))?;
        self.screen().map_or(Ok(()), |screen| write!(f, "\n{screen:?}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    /// The root cause, such as an [`std::io::Error`].
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_ref().map(anyhow::Error::root_cause)
    }
}
