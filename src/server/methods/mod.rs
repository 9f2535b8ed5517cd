//! The methods of the protocol. The comments on their fields become the schema's descriptions.

mod run;
mod screen;
mod session;

use std::sync::Arc;

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::run::{AuditRun, CompareRuns, Document, ShowFormat, ShowRun};
use self::screen::{GetScreen, Locate};
pub use self::session::{
    DoSteps, ListSessions, ReportFormat, SessionInfo, StartSession, StepInput, StopSession,
};
use super::protocol::{self, ErrorKind, Result, schema};
use super::{Caller, SessionRegistry};

pub const METHODS: &[Entry] = &[
    Entry::new::<StartSession>(),
    Entry::new::<DoSteps>(),
    Entry::new::<GetScreen>(),
    Entry::new::<Locate>(),
    Entry::new::<ListSessions>(),
    Entry::new::<StopSession>(),
    Entry::new::<ShowRun>(),
    Entry::new::<AuditRun>(),
    Entry::new::<CompareRuns>(),
];

/// Implemented by the parameters of each method.
pub trait Method: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    type Output: Serialize + JsonSchema;

    fn execute(self, sessions: &SessionRegistry, caller: &Arc<dyn Caller>) -> Result<Self::Output>;
}

/// A [`Method`] with its types erased.
pub struct Entry {
    pub name: &'static str,
    pub describe: fn(&mut SchemaGenerator) -> Value,
    execute: fn(Value, &SessionRegistry, &Arc<dyn Caller>) -> Result<Value>,
}

impl Entry {
    const fn new<M: Method>() -> Self {
        Self {
            name: M::NAME,
            describe: schema::describe_method::<M, M::Output>,
            execute: |params, sessions, caller| {
                let output = protocol::parse_params::<M>(params)?.execute(sessions, caller)?;
                ErrorKind::Failed.wrap(serde_json::to_value(output))
            },
        }
    }
}

pub fn dispatch(
    sessions: &SessionRegistry,
    name: &str,
    params: Value,
    caller: &Arc<dyn Caller>,
) -> Result<Value> {
    let entry = METHODS.iter().find(|entry| entry.name == name).ok_or_else(|| {
        let names = METHODS.iter().map(|entry| entry.name);
        let error = frameaudit_analyzers::text::unknown_word("method", name, names);
        ErrorKind::MethodNotFound.build_error(error)
    })?;
    (entry.execute)(params, sessions, caller)
}
