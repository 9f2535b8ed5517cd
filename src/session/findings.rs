//! What a session needs if it is to go on after any one call.

use anyhow::Result;
use frameaudit_analyzers::Finding;
use frameaudit_analyzers::recording::{Note, Outcome};
use frameaudit_analyzers::steps::build_step_failure;

use crate::scenario::Step;
use crate::session::Session;

impl Session {
    /// As [`apply`](Self::apply), but a step that began and met an error is recorded as failed.
    pub fn apply_or_mark(&mut self, step: &Step) -> Result<Outcome> {
        self.observe_animation(step)?;
        let before = self.recorder.now().step;
        self.apply(step).or_else(|error| {
            if self.recorder.now().step > before {
                let action = self.recorder.secrets.redact_step(step.action.as_str());
                let finding = Some(Box::new(build_step_failure(&action, format!("{error:#}"))));
                self.recorder.note(Note::StepEnd(Outcome { settled: None, finding }))?;
            }
            Err(error.into())
        })
    }

    /// What the checks have found so far, after the scenario's policy.
    pub fn findings(&mut self) -> Result<Vec<Finding>> {
        self.recorder.flush()?;
        let (directory, checks) = (&self.config.directory, &self.recorder.checks);
        // Logs are redacted only at the end of the run, and a finding may quote them.
        let mut verdict = match self.recorder.secrets.is_empty() {
            true => self.live_audit.evaluate(directory, &self.manifest, checks)?,
            false => checks.verdict(),
        };
        for finding in &mut verdict.findings {
            finding.suggest_show_command(directory);
            self.recorder.secrets.redact_finding(finding);
        }
        self.config.options.policy.apply(&mut verdict);
        Ok(verdict.findings)
    }
}
