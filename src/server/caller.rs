//! The client of one request, as a method sees it.

use schemars::JsonSchema;
use serde::Serialize;

pub trait Caller: Send + Sync {
    /// False once the client has gone, or has cancelled the request.
    fn is_connected(&self) -> bool;

    /// Called before each step.
    fn report_progress(&self, progress: Progress);
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Progress {
    /// The number of the request's steps that are done.
    pub completed: usize,
    /// The number of steps in the request.
    pub total: usize,
    /// The step that is running.
    pub step: Option<String>,
}
