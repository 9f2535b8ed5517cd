//! Secrets that a session learns of while it runs.

use anyhow::Result;
use frameaudit_analyzers::recording::InheritedDetector;

use super::Session;
use crate::scenario::{Input, Operation, Step, Typed};
use crate::session::environment::secrets::SecretVariable;

impl Session {
    /// Keeps `secret` out of all that is stored.
    pub fn declare_secret(&mut self, secret: &str) -> Result<()> {
        if self.recorder.declare_secret(secret)? {
            self.step_files.declare_secret(secret)?;
        }
        self.logs.expect_secrets()
    }

    /// Declares the secret that `step` types, and any inherited one that its text contains.
    pub fn declare_step_secrets(&mut self, step: &Step) -> Result<()> {
        let mut secrets = InheritedDetector::default()
            .detect(&self.recorder.secrets, step.action.as_str().as_bytes());
        secrets.extend(step.secret()?);
        let variable = SecretVariable::from_step(step);
        if let Some(variable) = variable.filter(|new| !self.secret_variables.contains(new)) {
            self.secret_variables.insert(0, variable);
        }
        secrets.iter().try_for_each(|secret| self.declare_secret(secret))
    }

    /// `step` with no secret in its text. Plain text that contains one is typed as a secret.
    pub fn redact_step(&mut self, step: &Step) -> Result<Step> {
        self.declare_step_secrets(step)?;
        let secrets = &self.recorder.secrets;
        let mut step =
            Step { action: secrets.redact_step(step.action.as_str()).into(), ..step.clone() };
        if let Operation::Input(Input::Type(typed) | Input::Paste(typed)) = &mut step.operation
            && let Typed::Text(text) = typed
            && secrets.redact_text(text) != *text
        {
            *typed = Typed::Handed(std::mem::take(text));
        }
        Ok(step)
    }
}
