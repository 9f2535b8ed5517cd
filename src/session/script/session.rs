//! The scenario in a session's run directory.

use std::fs::{self, File};
use std::io::Write;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::recording::file;

use crate::scenario::Step;
use crate::session::Session;
use crate::session::environment::secrets::SecretVariable;

pub struct SessionScenario {
    path: PathBuf,
    /// Kept to write them again when a later step declares a secret.
    steps: Vec<Step>,
    secrets: Vec<SecretVariable>,
}

impl SessionScenario {
    pub fn create(session: &Session) -> Result<Self> {
        let path = session.config.directory.join(file::SCENARIO);
        let mut scenario = Self { path, steps: Vec::new(), secrets: Vec::new() };
        scenario.write_file(session).map(|()| scenario)
    }

    /// Rewrites the file if `session` has a new secret.
    pub fn update_secrets(&mut self, session: &Session) -> Result<()> {
        if self.secrets == session.secret_variables { Ok(()) } else { self.write_file(session) }
    }

    pub fn append_step(&mut self, step: &Step) -> Result<()> {
        self.steps.push(step.clone());
        let lines = super::format_step(step, &self.secrets) + "\n";
        let file = File::options().append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(lines.as_bytes()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn format_secrets_note(&self) -> Option<String> {
        super::format_secrets_note(&fs::read_to_string(&self.path).ok()?, &self.secrets)
    }

    fn write_file(&mut self, session: &Session) -> Result<()> {
        self.secrets = session.secret_variables.clone();
        let mut config = session.config.clone();
        // The scenario finds its baselines through a link in the run directory.
        config.options.snapshots = None;
        let mut text =
            super::format_settings(&config, &self.secrets, |path| Ok(path::absolute(path)?))?;
        text.extend(self.steps.iter().map(|step| super::format_step(step, &self.secrets) + "\n"));
        fs::write(&self.path, text).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
