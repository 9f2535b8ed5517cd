//! The errors of the protocol. A failed step or a finding is a result, and not an error.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A JSON-RPC error object.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    code: i32,
    message: String,
    data: ErrorData,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct ErrorData {
    kind: ErrorKind,
}

/// The name of an error's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The line is not JSON.
    ParseError = -32700,
    /// The message is not a JSON-RPC 2.0 request, or is past the size limit.
    InvalidRequest = -32600,
    /// The server has no such method.
    MethodNotFound = -32601,
    /// A parameter, a setting or a step is invalid. No step was done.
    InvalidParams = -32602,
    /// The request failed for another reason, such as a file that cannot be read or written.
    Failed = -32603,
    /// The request came before a successful `initialize`.
    NotInitialized = 1,
    /// The server does not speak the client's version of the protocol.
    VersionMismatch = 2,
    /// No session has this name.
    UnknownSession = 3,
    /// The session has been stopped.
    SessionStopped = 4,
    /// A running session has this name.
    NameInUse = 5,
    /// The app could not be started.
    LaunchFailed = 6,
    /// The session is doing the steps of another connection.
    Busy = 7,
    /// The client cancelled the request.
    Cancelled = 8,
}

impl ErrorKind {
    /// `message` is formatted with its chain of causes.
    pub fn build_error(self, message: impl fmt::Display) -> Error {
        Error { code: self as i32, message: format!("{message:#}"), data: ErrorData { kind: self } }
    }

    pub fn wrap<T>(self, result: Result<T, impl fmt::Display>) -> Result<T> {
        result.map_err(|error| self.build_error(error))
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        ErrorKind::Failed.build_error(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
