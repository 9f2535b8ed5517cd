//! Applies `isolate`, `home`, `fixture` and `sandbox` to one launch.

mod copy;
mod installations;

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use frameaudit_analyzers::drawlist::archive::SPOOL;
use frameaudit_analyzers::recording::{Manifest, file};
use frameaudit_analyzers::sandbox::SandboxRecord;

use crate::os::files::create_private_directory;
use crate::os::{self, SandboxPolicy, ScratchDirectory, WritablePath};
use crate::session::config::RunConfig;
use crate::session::environment::expand;
use crate::session::logs;

/// The names inside the scratch directory.
const HOME: &str = "home";
const FIXTURE: &str = "work";
const RUN: &str = "run";

/// Each variable with its directory in the scratch directory, and in a copy of `home`.
const DIRECTORY_VARIABLES: [(&str, &str, &str); 7] = [
    ("HOME", HOME, HOME),
    ("XDG_CONFIG_HOME", "config", "home/.config"),
    ("XDG_DATA_HOME", "data", "home/.local/share"),
    ("XDG_STATE_HOME", "state", "home/.local/state"),
    ("XDG_CACHE_HOME", "cache", "home/.cache"),
    ("XDG_RUNTIME_DIR", "runtime", "runtime"),
    ("TMPDIR", "tmp", "tmp"),
];

/// The private directories of one launch, which are removed when it is dropped.
#[derive(Default)]
pub struct Isolation {
    pub sandbox: Option<SandboxPolicy>,
    /// The logs that were created only so that the sandbox could mount them.
    created_logs: Vec<PathBuf>,
    _scratch: Option<ScratchDirectory>,
}

impl Isolation {
    /// Creates the directories that `config` asks for, and points `command` at them.
    pub fn create(
        config: &RunConfig,
        command: &mut Command,
        manifest: &mut Manifest,
    ) -> Result<Self> {
        let settings = &config.launch.isolation;
        if !settings.has_private_home() && settings.fixture.is_none() {
            return Ok(Self::default());
        }
        let scratch = ScratchDirectory::create()?;
        // The sandbox mounts it over its parent, so that the paths are the same in every launch.
        let visible_root =
            if settings.is_sandboxed() { scratch.get_parent() } else { &scratch.path };
        let run_directory = config.directory.canonicalize().unwrap_or_default();
        for (setting, source, name) in
            [("home", &settings.home, HOME), ("fixture", &settings.fixture, FIXTURE)]
        {
            let Some(source) = source else { continue };
            copy::copy_tree(
                source,
                &scratch.path.join(name),
                &[&run_directory, scratch.get_parent()],
            )
            .with_context(|| format!("cannot copy `{setting} {}`", source.display()))?;
        }
        let original_directory = path::absolute(command.get_current_dir().unwrap_or(".".as_ref()))?;
        let logs = resolve_logs(command, &original_directory);
        let user_home = std::env::home_dir().unwrap_or_default();
        let mut variables = Vec::new();
        if settings.has_private_home() {
            variables = installations::list_variables(&user_home);
            for (variable, separate, in_home) in DIRECTORY_VARIABLES {
                let name = if settings.home.is_some() { in_home } else { separate };
                create_private_directory(&scratch.path.join(name), true)?;
                variables.push((variable, visible_root.join(name)));
            }
        }
        let working_directory = match settings.fixture {
            Some(_) => visible_root.join(FIXTURE),
            None => original_directory.clone(),
        };
        let mut isolation = Self::default();
        if settings.is_sandboxed() {
            ensure!(
                !config.launch.window,
                "`sandbox` is for terminal apps, since a window needs the X server's socket; use --no-sandbox"
            );
            let directory = if settings.fixture.is_some() {
                scratch.path.join(FIXTURE)
            } else {
                original_directory
            };
            let mut policy = SandboxPolicy {
                readable: installations::list_required_paths(command, &directory, &user_home),
                hidden: [user_home].into_iter().chain(os::get_account_home()).collect(),
                working_directory: working_directory.clone(),
                allows_network: settings.allow_network,
                ..SandboxPolicy::default()
            };
            policy.readable.push(directory);
            policy.readable.retain(|path| !path.starts_with(scratch.get_parent()));
            isolation.add_own_paths(&mut policy, config, &scratch, logs)?;
            add_allowed_paths(&mut policy, config)?;
            let hidden = policy.hidden.iter().map(|path| path.display().to_string()).collect();
            manifest.sandbox = Some(SandboxRecord {
                hidden,
                allows_network: settings.allow_network,
                exceeded_limit: None,
            });
            isolation.sandbox = Some(policy);
        }
        let is_given = |name: &str| {
            manifest.env.contains_key(name)
                || manifest.env_passed.iter().any(|passed| passed == name)
        };
        command.envs(variables.into_iter().filter(|(name, _)| !is_given(name)));
        if settings.fixture.is_some() {
            command.current_dir(scratch.path.join(FIXTURE)).env("PWD", working_directory);
        }
        isolation._scratch = Some(scratch);
        Ok(isolation)
    }

    /// Makes the scratch directory, the logs and the dumps writable. In place of the run directory
    /// the app gets a private one, so that it cannot change the recording.
    fn add_own_paths(
        &mut self,
        policy: &mut SandboxPolicy,
        config: &RunConfig,
        scratch: &ScratchDirectory,
        mut paths: Vec<PathBuf>,
    ) -> Result<()> {
        let run_directory = path::absolute(&config.directory)?;
        create_private_directory(&run_directory, true)?;
        fs::create_dir(scratch.path.join(RUN))?;
        for log in paths.iter().filter(|log| !log.exists()) {
            log.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| File::create_new(log))
                .with_context(|| format!("cannot create {}", log.display()))?;
            self.created_logs.push(log.clone());
        }
        paths.retain(|log| log.is_file());
        paths.extend(config.launch.dump.is_some().then(|| run_directory.join(file::DUMPS)));
        paths.extend(Some(run_directory.join(SPOOL)).filter(|spool| spool.is_dir()));
        policy.writable = vec![
            WritablePath { source: scratch.path.clone(), target: scratch.get_parent().into() },
            WritablePath { source: scratch.path.join(RUN), target: run_directory },
        ];
        policy.writable.extend(
            paths.iter().map(|path| WritablePath { source: path.clone(), target: path.clone() }),
        );
        policy.metered = paths.into_iter().chain([scratch.path.clone()]).collect();
        Ok(())
    }

    /// Call it when the app has ended. Completes `manifest`, and removes the private directories.
    pub fn finish(&mut self, manifest: &mut Manifest) {
        if let Some((record, policy)) = manifest.sandbox.as_mut().zip(self.sandbox.as_ref()) {
            record.exceeded_limit = policy.exceeded_limit.get().cloned();
        }
        *self = Self::default();
    }
}

impl Drop for Isolation {
    fn drop(&mut self) {
        let is_empty = |log: &&PathBuf| log.metadata().is_ok_and(|metadata| metadata.len() == 0);
        self.created_logs.iter().filter(is_empty).for_each(|log| _ = fs::remove_file(log));
    }
}

/// Makes the log paths of `command` absolute, so that they do not lead into a copy, and returns them.
fn resolve_logs(command: &mut Command, directory: &Path) -> Vec<PathBuf> {
    let resolve_log = |variable: &str| {
        let value = command.get_envs().find(|(name, _)| *name == variable)?.1?;
        let path = directory.join(value);
        command.env(variable, &path);
        Some(path)
    };
    logs::NAMING.into_iter().filter_map(resolve_log).collect()
}

/// Applies `allow-read` and `allow-write`.
fn add_allowed_paths(policy: &mut SandboxPolicy, config: &RunConfig) -> Result<()> {
    let (settings, run_directory) = (&config.launch.isolation, path::absolute(&config.directory)?);
    for (setting, paths) in
        [("allow-read", &settings.allow_read), ("allow-write", &settings.allow_write)]
    {
        for given in paths {
            let path = path::absolute(expand(given, &run_directory))?;
            if given.starts_with("${RUN}") {
                fs::create_dir_all(&path)?;
            }
            let resolved = path
                .canonicalize()
                .with_context(|| format!("cannot use `{setting} {}`", given.display()))?;
            policy.hidden.retain(|hidden| {
                !hidden.canonicalize().is_ok_and(|hidden| hidden.starts_with(&resolved))
            });
            match setting {
                "allow-read" => policy.readable.push(path),
                _ => policy.writable.push(WritablePath { source: path.clone(), target: path }),
            }
        }
    }
    Ok(())
}
