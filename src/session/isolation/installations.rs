//! The parts of the user's home directory that an app needs in order to start.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Version managers find their installations through `HOME`, unless one of these is set.
const TOOLCHAIN_VARIABLES: [(&str, &str); 6] = [
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
];
/// What an installation has beside `bin`. The prefix itself may hold credentials, as `~/.cargo` does.
const PREFIX_ENTRIES: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// Bounds the links and interpreters that are followed from one program.
const MAX_INDIRECTION_COUNT: usize = 16;
/// The kernel reads this much of a `#!` line.
const MAX_SHEBANG_LENGTH: u64 = 256;

fn list_toolchains(home: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    let toolchains = TOOLCHAIN_VARIABLES.into_iter().map(|(name, default)| {
        (name, std::env::var_os(name).map_or_else(|| home.join(default), PathBuf::from))
    });
    toolchains.filter(|(_, path)| path.is_dir())
}

/// The variables that keep the programs installed under `home` working with another `HOME`.
pub fn list_variables(home: &Path) -> Vec<(&'static str, PathBuf)> {
    let has_packages =
        std::env::var_os("PYTHONUSERBASE").is_none() && home.join(".local/lib").is_dir();
    list_toolchains(home)
        .chain(has_packages.then(|| ("PYTHONUSERBASE", home.join(".local"))))
        .collect()
}

/// The installations on the PATH of `command`, its program, and the paths among its arguments.
/// Relative paths start at `directory`. Not all of the result exists.
pub fn list_required_paths(command: &Command, directory: &Path, home: &Path) -> Vec<PathBuf> {
    let own_path =
        command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value);
    let search_path = own_path.map(OsStr::to_owned).or_else(|| std::env::var_os("PATH"));
    let search_path: Vec<PathBuf> = std::env::split_paths(&search_path.unwrap_or_default())
        .map(|path| directory.join(path))
        .collect();
    let mut paths: Vec<PathBuf> = list_toolchains(home).map(|(_, path)| path).collect();
    paths.push(home.join(".local/lib"));
    for entry in search_path.iter().filter(|entry| *entry != home) {
        paths.push(entry.clone());
        paths.extend(list_installation(entry, home));
    }
    let find_program = |name: &Path| match name.components().count() {
        1 => search_path.iter().map(|entry| entry.join(name)).find(|path| path.is_file()),
        _ => Some(directory.join(name)),
    };
    let mut program = find_program(command.get_program().as_ref());
    for _ in 0..MAX_INDIRECTION_COUNT {
        let Some(path) = program else { break };
        let parent = path.parent().unwrap_or(&path);
        paths.extend(list_installation(parent, home).into_iter().chain(list_module_paths(&path)));
        let target = path.read_link().ok().map(|target| parent.join(target));
        program = target.or_else(|| find_program(&read_interpreter(&path)?));
        paths.push(path);
    }
    for argument in command.get_args() {
        let option_value =
            argument.to_str().and_then(|word| Some(word.split_once('=')?.1.as_ref()));
        for word in [argument].into_iter().chain(option_value).filter(|word| !word.is_empty()) {
            let path = directory.join(word);
            if path.exists() {
                paths.extend(list_module_paths(&path).chain([path.clone()]));
            }
        }
    }
    paths
}

/// The directories that the programs in `directory` load their code and data from.
fn list_installation(directory: &Path, home: &Path) -> Vec<PathBuf> {
    let Some(prefix) = directory.parent().filter(|_| directory.ends_with("bin")) else {
        return list_module_paths(directory).collect();
    };
    // `~/.local/share` is where applications keep the user's data.
    let is_user_prefix = prefix == home || prefix == home.join(".local");
    let entries = PREFIX_ENTRIES.iter().filter(|name| !is_user_prefix || name.starts_with("lib"));
    entries.map(|name| prefix.join(name)).chain([directory.to_owned()]).collect()
}

/// Where Node.js looks for the modules of `script`.
fn list_module_paths(script: &Path) -> impl Iterator<Item = PathBuf> {
    let ancestors = script.ancestors().skip(1);
    ancestors
        .flat_map(|directory| ["node_modules", "package.json"].map(|name| directory.join(name)))
}

fn read_interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script.is_file().then_some(script)?)
        .ok()?
        .take(MAX_SHEBANG_LENGTH)
        .read_to_end(&mut start)
        .ok()?;
    let text = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let mut words = text.lines().next()?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(PathBuf::from)
}
