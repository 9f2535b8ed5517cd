//! The app's environment, which is the same on a laptop and in CI.

pub mod secrets;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use frameaudit_analyzers::recording::{Manifest, Secrets};
use frameaudit_analyzers::screen::Scheme;
use frameaudit_analyzers::terminal::{Capabilities, Colors};

use crate::session::config::RunConfig;

/// Variables that tell of the outer terminal, its size, colours or language, or of a CI system.
/// A `*` stands for any ending.
const REMOVED: &str = "\
    NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE NODE_DISABLE_COLORS COLORTERM COLORFGBG TTY_COMPATIBLE TTY_INTERACTIVE \
    COLUMNS LINES ESCDELAY LANGUAGE LC_* \
    CI CI_* CONTINUOUS_INTEGRATION GITHUB_ACTIONS GITEA_ACTIONS GITLAB_CI BUILDKITE CIRCLECI TRAVIS APPVEYOR DRONE \
    TF_BUILD TEAMCITY_VERSION JENKINS_URL BUILD_ID BUILD_NUMBER CODEBUILD_BUILD_ARN \
    TERM_* TERMCAP TERMINFO TERMINAL_* TERMINATOR_* TMUX TMUX_PANE STY ZELLIJ* SSH_TTY GPG_TTY WINDOWID \
    KITTY_* WEZTERM_* ITERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION TILIX_ID XTERM_* WT_* WARP_* \
    ConEmu* MLTERM VSCODE_* INSIDE_EMACS NVIM VIM_TERMINAL \
    REZI_FRAME_AUDIT* REZI_STARSHIP_DEBUG*";

fn is_removed(name: &str) -> bool {
    REMOVED
        .split_whitespace()
        .any(|known| known.strip_suffix('*').map_or(name == known, |start| name.starts_with(start)))
}

fn terminal(
    Capabilities { palette, colors, terminal, .. }: Capabilities,
) -> Vec<(&'static str, &'static str)> {
    let profile = terminal.get_profile();
    let mut variables = match colors {
        Colors::Truecolor => vec![("TERM", profile.term), ("COLORTERM", "truecolor")],
        Colors::Indexed => vec![("TERM", profile.term)],
        Colors::Basic => vec![("TERM", "xterm")],
        Colors::None => vec![("TERM", "xterm-mono"), ("NO_COLOR", "1")],
    };
    variables.push(("COLORFGBG", if palette == Scheme::Light { "0;15" } else { "15;0" }));
    variables.extend(profile.term_program.map(|name| ("TERM_PROGRAM", name)));
    variables.push(("LANG", crate::os::UTF8_LOCALE));
    variables
}

/// `${RUN}` stands for the run directory.
pub fn expand(value: impl AsRef<OsStr>, directory: &Path) -> OsString {
    let mut expanded = OsString::new();
    for chunk in value.as_ref().as_encoded_bytes().utf8_chunks() {
        let pieces: Vec<&OsStr> = chunk.valid().split("${RUN}").map(OsStr::new).collect();
        expanded.push(pieces.join(directory.as_os_str()));
        expanded.push(crate::os::files::decode_os_str(chunk.invalid()));
    }
    expanded
}

/// The run's command as text for reports, with U+FFFD for bytes that are not UTF-8.
pub fn format_command(config: &RunConfig, secrets: &Secrets) -> Vec<String> {
    config.launch.command.iter().map(|word| secrets.redact_text(&word.to_string_lossy())).collect()
}

/// A relative path to a program that `fixture` does not contain starts where it would without it.
fn resolve_program(program: &OsStr, config: &RunConfig) -> Result<OsString> {
    let is_path = Path::new(program).components().count() > 1;
    Ok(match &config.launch.isolation.fixture {
        Some(fixture)
            if is_path
                && (Path::new(program).starts_with("..") || !fixture.join(program).exists()) =>
        {
            std::path::absolute(config.launch.cwd.clone().unwrap_or_default().join(program))?.into()
        }
        _ => program.to_owned(),
    })
}

/// The command that starts the run's app, with `logs` among its variables. What it sets and
/// removes is written to the manifest.
pub fn command(
    config: &RunConfig,
    logs: BTreeMap<String, OsString>,
    manifest: &mut Manifest,
) -> Result<Command> {
    let (program, arguments) =
        config.launch.command.split_first().context("there is no app to run")?;
    let mut set: BTreeMap<String, OsString> = terminal(config.launch.get_capabilities())
        .into_iter()
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    set.extend(logs);
    for variable in &config.launch.env {
        manifest.env_passed.retain(|name| *name != variable.name);
        match &variable.value {
            Some(value) => _ = set.insert(variable.name.clone(), value.clone()),
            None => {
                set.remove(&variable.name);
                manifest.env_passed.push(variable.name.clone());
            }
        }
    }
    set.extend(config.launch.variant.iter().map(|(name, value)| (name.clone(), value.into())));
    let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let is_given = |name: &String| set.contains_key(name) || manifest.env_passed.contains(name);
    let is_withheld = |name: &String| {
        config.launch.isolation.is_sandboxed()
            && secrets::is_credential(name)
            && !config.launch.not_secret.contains(name)
    };
    manifest.env_removed = inherited
        .filter(|name| (is_removed(name) || is_withheld(name)) && !is_given(name))
        .collect();
    manifest.env_removed.sort();

    let mut command = Command::new(resolve_program(program, config)?);
    command.args(arguments);
    manifest.env_removed.iter().for_each(|name| _ = command.env_remove(name));
    let directory = std::path::absolute(&config.directory)?;
    command.envs(set.iter().map(|(name, value)| (name, expand(value, &directory))));
    if let Some(cwd) = &config.launch.cwd {
        let cwd = std::path::absolute(cwd)?;
        command.env("PWD", &cwd).current_dir(cwd);
    }
    manifest.env =
        set.into_iter().map(|(name, value)| (name, value.to_string_lossy().into_owned())).collect();
    Ok(command)
}
