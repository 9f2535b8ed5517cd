//! Which variables of a run hold secrets.

use std::ffi::OsStr;
use std::sync::LazyLock;

use frameaudit_analyzers::recording::{InheritedDetector, Secrets};
use regex::Regex;

use crate::scenario::{Step, words};
use crate::session::config::RunConfig;

/// A shorter value is a switch or a placeholder, and would match unrelated text.
const MIN_SECRET_LENGTH: usize = 8;

/// The last word starts the name, follows punctuation, or starts a hump of camel case.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        (^|[[:punct:]]) (?i:token|secret|password|api_key) $
        | [a-z0-9] (Token|Secret|Password) $
        | ^PGPASSWORD$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Wider than [`SECRET_NAME`], since dropping a variable costs less than redacting its value.
static CREDENTIAL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u)
        token(s|_|$) | secret | passw(or)?d | passphrase | credential | (api|access|private)_?key
        | (^|_) (auth|cookie|dsn|jwt|pass|pat) (_|$) | _(key|pwd)$
        | ^(kubeconfig|netrc|xauthority|dbus_session_bus_address|gpg_agent_info)$ | ^(bw|op)_session";
    Regex::new(pattern).expect("the pattern is valid")
});
static URL_WITH_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/@:]*:[^/@]+@").expect("the pattern is valid"));

/// Whether the inherited variable `name` holds or locates a credential.
pub fn is_credential(name: &str) -> bool {
    SECRET_NAME.is_match(name)
        || CREDENTIAL_NAME.is_match(name)
        || std::env::var(name).is_ok_and(|value| URL_WITH_PASSWORD.is_match(&value))
}

#[derive(Clone, PartialEq, Eq)]
pub struct SecretVariable {
    pub name: String,
    pub value: String,
    /// The run does not name it, so the app is unlikely to show it.
    pub is_inherited: bool,
}

impl SecretVariable {
    /// The variable of a `type --env NAME` or `paste --env NAME` step.
    pub fn from_step(step: &Step) -> Option<Self> {
        let value = step.secret().ok()??;
        let words = words::split(step.action.as_str()).ok()?;
        let mut parts = words.iter().flat_map(|word| word.splitn(2, '='));
        parts.find(|part| part.eq_ignore_ascii_case("--env"))?;
        Some(Self { name: parts.next()?.to_owned(), value, is_inherited: false })
    }
}

/// The run's secrets, those that it names first.
pub fn list_secret_variables(config: &RunConfig) -> Vec<SecretVariable> {
    let mut variables = Vec::new();
    let mut add_variable = |name: &str, value: &OsStr, is_inherited| {
        let value = value.to_string_lossy();
        let is_typed = config.launch.typed_variables.iter().any(|typed| typed == name);
        let is_secret_by_name = value.chars().count() >= MIN_SECRET_LENGTH
            && SECRET_NAME.is_match(name)
            && !config.launch.not_secret.iter().any(|exempt| exempt == name);
        if is_typed || is_secret_by_name {
            let (name, value) = (name.to_owned(), value.into_owned());
            variables.push(SecretVariable { name, value, is_inherited: is_inherited && !is_typed });
        }
    };
    for variable in &config.launch.env {
        if let Some(value) = variable.value.clone().or_else(|| std::env::var_os(&variable.name)) {
            add_variable(&variable.name, &value, false);
        }
    }
    for vary in &config.matrix.vary {
        vary.values.iter().for_each(|value| add_variable(&vary.name, value.as_ref(), false));
    }
    for (name, value) in std::env::vars_os() {
        add_variable(&name.to_string_lossy(), &value, true);
    }
    variables.sort_by_key(|variable| variable.is_inherited);
    variables
}

/// The run's secrets. An inherited one is declared if the run's own text contains it.
pub fn collect_secrets(config: &RunConfig) -> Secrets {
    let variables = list_secret_variables(config);
    let inherited = variables.iter().filter(|variable| variable.is_inherited);
    let mut secrets = Secrets::with_inherited(inherited.map(|variable| variable.value.as_str()));
    for variable in variables.iter().filter(|variable| !variable.is_inherited) {
        secrets.add(&variable.value);
    }
    let texts = (config.launch.command.iter().map(AsRef::as_ref))
        .chain(config.launch.env.iter().filter_map(|variable| variable.value.as_deref()))
        .chain(config.matrix.vary.iter().flat_map(|vary| &vary.values).map(OsStr::new))
        .chain(config.steps.iter().map(|step| OsStr::new(step.action.as_str())));
    for text in texts {
        for secret in InheritedDetector::default().detect(&secrets, text.as_encoded_bytes()) {
            secrets.add(&secret);
        }
    }
    secrets
}

/// The secrets that the command line and the environment show, for an error that comes before a run.
pub fn collect_process_secrets() -> Secrets {
    let arguments = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let arguments: Vec<String> = arguments.collect();
    let assigned = arguments.iter().filter_map(|word| {
        let (name, value) = word.trim_start_matches("--env=").split_once('=')?;
        Some((name.to_owned(), value.to_owned()))
    });
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let named = assigned.chain(inherited).filter(|(name, _)| SECRET_NAME.is_match(name));
    let typed = arguments.iter().filter_map(|word| word.parse::<Step>().ok()?.secret().ok()?);
    let values: Vec<String> = named.map(|(_, value)| value).chain(typed).collect();
    Secrets::with_inherited(values.iter().map(String::as_str))
}

/// The run's variant with `secret-N` for a value that contains a secret, where N counts the values
/// of its `vary` from 1. Stars would give two variants one name.
pub fn redact_variant(config: &RunConfig) -> Vec<(String, String)> {
    let variables =
        if config.launch.variant.is_empty() { Vec::new() } else { list_secret_variables(config) };
    let redact_pair = |(name, value): &(String, String)| {
        if !variables.iter().any(|variable| contains_secret(value, variable)) {
            return (name.clone(), value.clone());
        }
        let vary = config.matrix.vary.iter().find(|vary| vary.name == *name);
        let index = vary.and_then(|vary| vary.values.iter().position(|other| other == value));
        (name.clone(), format!("secret-{}", index.unwrap_or(0) + 1))
    };
    config.launch.variant.iter().map(redact_pair).collect()
}

/// Whether `text` contains the value of `variable`, and not by chance.
pub fn contains_secret(text: &str, variable: &SecretVariable) -> bool {
    /// The length of a PIN. A shorter value is in most commands.
    const MIN_CONTAINED_LENGTH: usize = 4;
    variable.value.chars().count() >= MIN_CONTAINED_LENGTH && text.contains(&variable.value)
}
