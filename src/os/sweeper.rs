//! Removes files that must not outlast us. It is a process, so that it works after SIGKILL too.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Takes triples of directory, name and length. A directory that has become a link is skipped.
const SCRIPT: &str = r#"
read -r off && exit
while [ $# -gt 0 ]; do
    if cd -P -- "$1" && [ "$(pwd -P)" = "$1" ]; then
        if [ -d "./$2" ]; then command -p find "./$2" -type f -name '*seq[0-9]*' -exec rm -f {} +
        elif [ "$3" = 0 ]; then command -p rm -f "./$2"
        elif [ ! -h "./$2" ]; then command -p dd if=/dev/null of="./$2" bs=1 seek="$3"
        fi
    fi
    shift 3
done"#;

/// The files go when it is dropped or we die, unless it has been called off.
pub struct Sweeper(Child);

impl Sweeper {
    /// Each of `files` is a resolved path and the length to truncate it to. Length 0 removes it.
    /// A directory loses the dumps in it.
    pub fn start(files: impl IntoIterator<Item = (PathBuf, u64)>) -> Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "sweeper"]);
        for (path, length) in files {
            if let Some((directory, name)) = path.parent().zip(path.file_name()) {
                command.arg(directory).arg(name).arg(length.to_string());
            }
        }
        // In our group, it would get the signal that ends us.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self).context("cannot start /bin/sh")
    }

    pub fn call_off(self) {
        // If it has been killed, it removes nothing either.
        let _ = self.0.stdin.as_ref().map(|mut line| line.write_all(b"\n"));
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        // `wait` closes its stdin first.
        let _ = self.0.wait();
    }
}
