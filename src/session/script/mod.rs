//! A live run as a scenario that replays it and holds no secret.

mod session;
mod substitution;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::session::SessionScenario;
use self::substitution::{is_storable, quote_for_shell, substitute_step};
use crate::scenario::{MatrixOptions, Scenario, Step, Variable, Vary};
use crate::session::config::RunConfig;
use crate::session::environment::secrets::SecretVariable;

/// The command and its variables, with `secrets` passed by name.
/// If the arguments or another variable need a secret, or are not UTF-8, a shell fills that in.
fn substitute_launch(
    config: &RunConfig,
    secrets: &[SecretVariable],
) -> (Vec<OsString>, Vec<Variable>) {
    let given =
        config.launch.env.iter().map(|variable| (&variable.name, variable.value.as_deref()));
    let varied = config.launch.variant.iter().map(|(name, value)| (name, Some(OsStr::new(value))));
    let varied =
        varied.filter(|(_, value)| value.is_some_and(|value| !is_storable(value, secrets)));
    let (mut variables, mut script) = (Vec::new(), String::new());
    for (name, value) in given.chain(varied) {
        let is_secret = |value: &OsStr| {
            secrets
                .iter()
                .any(|secret| secret.name == *name && secret.value == value.to_string_lossy())
        };
        match value.filter(|value| !is_secret(value)) {
            Some(value) if !is_storable(value, secrets) => {
                script += &format!("export {name}={}; ", quote_for_shell(value, secrets))
            }
            value => {
                variables.push(Variable { name: name.clone(), value: value.map(OsStr::to_owned) })
            }
        }
    }
    let command = config.launch.command.iter().map(OsString::as_os_str);
    if script.is_empty() && command.clone().all(|word| is_storable(word, secrets)) {
        return (config.launch.command.clone(), variables);
    }
    let words: Vec<String> = command.map(|word| quote_for_shell(word, secrets)).collect();
    script += &format!("exec {}", words.join(" "));
    for SecretVariable { name, .. } in secrets {
        let inherited = Variable { name: name.clone(), value: None };
        if script.contains(&format!("${{{name}:?}}")) && !variables.contains(&inherited) {
            variables.push(inherited);
        }
    }
    (vec!["sh".into(), "-c".into(), script.into()], variables)
}

/// The note that tells which of `secrets` the replay of `scenario` needs, if any.
pub fn format_secrets_note(scenario: &str, secrets: &[SecretVariable]) -> Option<String> {
    let is_needed =
        |name: &&str| scenario.lines().any(|line| line.ends_with(&format!("env {name}")));
    let names: std::collections::BTreeSet<&str> =
        secrets.iter().map(|secret| secret.name.as_str()).filter(is_needed).collect();
    let list = (!names.is_empty()).then(|| frameaudit_analyzers::text::list(names))?;
    Some(format!("The scenario holds no secret: set {list} to replay it."))
}

/// The settings that start the run's app again. `map_path` gives each path as the file is to hold it.
pub fn format_settings(
    config: &RunConfig,
    secrets: &[SecretVariable],
    map_path: impl Fn(&Path) -> Result<PathBuf>,
) -> Result<String> {
    let (mut launch, mut options) = (config.launch.clone(), config.options.clone());
    (launch.command, launch.env) = substitute_launch(config, secrets);
    // A scenario's app starts beside the file, unless it says otherwise.
    launch.cwd.get_or_insert(".".into());
    let paths =
        [&mut launch.cwd, &mut launch.audit_log, &mut launch.app_log, &mut options.snapshots];
    for path in paths
        .into_iter()
        .flatten()
        .chain(&mut options.font)
        .chain(launch.isolation.list_paths_mut())
        .filter(|path| !path.starts_with("${RUN}"))
    {
        *path = map_path(path)?;
    }
    launch.cwd.take_if(|cwd| *cwd == Path::new("."));
    let variant = launch.variant.iter().filter(|(_, value)| is_storable(value.as_ref(), secrets));
    let vary = variant
        .map(|(name, value)| Vary { name: name.clone(), values: vec![value.clone()] })
        .collect();
    let (size, terminal) = (vec![launch.size.into()], Vec::from_iter(launch.terminal));
    let matrix = MatrixOptions { size, terminal, vary, ..MatrixOptions::default() };
    Ok(Scenario { launch, options, matrix, ..Scenario::default() }.to_string())
}

/// The step as lines that mean the same in a file anywhere, and hold none of `secrets`.
pub fn format_step(step: &Step, secrets: &[SecretVariable]) -> String {
    substitute_step(step, secrets).unwrap_or_else(|| step.format_line())
}
