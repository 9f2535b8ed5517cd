//! Why a call on a live app did not succeed.

use std::{fmt, io};

use crate::os::cancel::Cancelled;

pub type Result<T, E = SessionError> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum SessionError {
    /// The step fails for this reason, and the session is still usable.
    StepFailed(String),
    Cancelled,
    /// frameaudit itself cannot go on, as when the disk is full.
    Other(anyhow::Error),
}

pub fn fail_step<T>(reason: impl fmt::Display) -> Result<T> {
    Err(SessionError::StepFailed(reason.to_string()))
}

impl SessionError {
    /// `None` in place of a failed step.
    pub fn ignore_step_failure<T>(result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Self::StepFailed(_)) => Ok(None),
            result => result.map(Some),
        }
    }
}

impl From<anyhow::Error> for SessionError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

impl From<io::Error> for SessionError {
    fn from(error: io::Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<Cancelled> for SessionError {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl fmt::Display for SessionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StepFailed(reason) => f.write_str(reason),
            Self::Cancelled => Cancelled.fmt(f),
            Self::Other(error) => write!(f, "{error}"),
        }
    }
}

impl std::error::Error for SessionError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Other(error) => error.source(),
            _ => None,
        }
    }
}
