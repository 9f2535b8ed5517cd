//! The named sessions of one server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use frameaudit_analyzers::Policy;
use frameaudit_analyzers::recording::Secrets;

use super::NamedSession;
use super::protocol::{ErrorKind, Result};
use crate::report::Report;

#[derive(Default)]
pub struct SessionRegistry(Mutex<BTreeMap<String, Entry>>);

#[derive(Clone)]
enum Entry {
    Running(Arc<NamedSession>),
    /// A name for the run directory, until another session takes it. It holds no descriptor.
    Stopped(PathBuf),
}

impl SessionRegistry {
    /// Calls `launch` with the session's name. The default names are s1, s2 and so on.
    pub fn insert(
        &self,
        name: Option<String>,
        launch: impl FnOnce(&str) -> anyhow::Result<NamedSession>,
    ) -> Result<Arc<NamedSession>> {
        let mut entries = self.0.lock().unwrap();
        let mut default_names = (entries.len() + 1..).map(|number| format!("s{number}"));
        let name = name
            .or_else(|| default_names.find(|name| !entries.contains_key(name)))
            .unwrap_or_default();
        if matches!(entries.get(&name), Some(Entry::Running(_))) {
            let message =
                format!("the name `{name}` is in use; choose another, or stop that session");
            return Err(ErrorKind::NameInUse.build_error(message));
        }
        let session = Arc::new(ErrorKind::LaunchFailed.wrap(launch(&name))?);
        entries.insert(name, Entry::Running(session.clone()));
        Ok(session)
    }

    pub fn remove(&self, name: &str) {
        self.0.lock().unwrap().remove(name);
    }

    pub fn stop(&self, session: &Arc<NamedSession>, policy: &Policy) -> Result<Report> {
        let report = session.stop(policy);
        if let Some(entry) = self.0.lock().unwrap().get_mut(&session.name)
            && matches!(entry, Entry::Running(running) if Arc::ptr_eq(running, session))
        {
            *entry = Entry::Stopped(session.handle.config.directory.clone());
        }
        Ok(report?)
    }

    /// Stops the sessions that their client left running. A test that did not finish writes no
    /// baseline.
    pub fn stop_all(&self) {
        thread::scope(|scope| {
            for session in self.list_running() {
                scope.spawn(move || {
                    session.discard_baselines();
                    let _ = self.stop(&session, &Policy::default());
                });
            }
        });
    }

    pub fn list_running(&self) -> Vec<Arc<NamedSession>> {
        let get_session = |entry: &Entry| match entry {
            Entry::Running(session) => Some(session.clone()),
            Entry::Stopped(_) => None,
        };
        self.0.lock().unwrap().values().filter_map(get_session).collect()
    }

    /// The run directory of the session `name`, or else the path `name`, with the secrets that its
    /// files may still hold.
    pub fn resolve_path(&self, name: &str) -> Result<(PathBuf, Secrets)> {
        let path = Path::new(name);
        match self.get_entry(name) {
            Ok(Entry::Running(session)) => {
                Ok((session.handle.config.directory.clone(), session.get_secrets()))
            }
            Ok(Entry::Stopped(directory)) => Ok((directory, Secrets::default())),
            // Reading a pipe or a device might never end.
            Err(_) if path.is_file() || path.is_dir() => {
                Ok((ErrorKind::Failed.wrap(std::path::absolute(path))?, Secrets::default()))
            }
            Err(error) => Err(ErrorKind::UnknownSession
                .build_error(format!("there is no file or directory `{name}`: {error}"))),
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get_entry(name).is_ok()
    }

    pub fn get_running(&self, name: &str) -> Result<Arc<NamedSession>> {
        match self.get_entry(name)? {
            Entry::Running(session) => Ok(session),
            Entry::Stopped(directory) => Err(ErrorKind::SessionStopped.build_error(format!(
                "session `{name}` has been stopped; its run is in {}",
                directory.display()
            ))),
        }
    }

    fn get_entry(&self, name: &str) -> Result<Entry> {
        let entries = self.0.lock().unwrap();
        entries.get(name).cloned().ok_or_else(|| {
            let names: Vec<&str> = entries.keys().map(String::as_str).collect();
            ErrorKind::UnknownSession.build_error(match names.is_empty() {
                true => format!("there is no session `{name}`; start one"),
                false => format!("there is no session `{name}`, only {}", names.join(", ")),
            })
        })
    }
}
