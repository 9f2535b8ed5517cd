//! Relates a crash to the sandbox that the app ran in.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{Rule, Verdict};

/// The errors that the sandbox causes, as C, Python, Node.js, Go and Rust print them.
static WRITE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern("Read-only file system|EROFS|ReadOnlyFilesystem|readonly database")
});
static NETWORK_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        "Network is unreachable|NetworkUnreachable|ENETUNREACH|Connection refused|ECONNREFUSED\
         |failure in name resolution|Could not resolve host|EAI_AGAIN|ENOTFOUND\
         |(socket|connect|listen|dial).{0,200}(Operation not permitted|EPERM)|(connect|listen) EPERM",
    )
});
static MISSING_FILE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        "No such file|ENOENT|NotFound|not found|Cannot find|No module named|can(no|')t open",
    )
});

/// Whitespace is removed from the pattern and from the text, since a row may end at any character.
fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){}", remove_whitespace(pattern))).expect("the pattern is valid")
}

fn remove_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The sandbox of a run, in its manifest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxRecord {
    /// The directories that the app saw as empty.
    pub hidden: Vec<String>,
    pub allows_network: bool,
    /// The resource limit for which the app was killed, such as `512 processes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exceeded_limit: Option<String>,
}

impl SandboxRecord {
    /// Adds to each crash in `verdict` the denial that preceded it, and the setting that allows it.
    pub(crate) fn explain_crashes(&self, verdict: &mut Verdict) {
        for crash in verdict.findings.iter_mut().filter(|finding| finding.rule == Rule::AppCrashed)
        {
            let output =
                format!("{}{}", crash.message, crash.detail.as_deref().unwrap_or_default());
            if let Some(denial) = self.describe_denial(&remove_whitespace(&output)) {
                crash.message += &format!("; {denial}");
            }
        }
    }

    fn describe_denial(&self, output: &str) -> Option<String> {
        if let Some(limit) = &self.exceeded_limit {
            return Some(format!(
                "the sandbox killed it at its limit of {limit}, which --no-sandbox removes"
            ));
        }
        if WRITE_ERROR.is_match(output) {
            return Some(
                "the sandbox denied a write, which `allow-write DIR` or `fixture DIR` allows"
                    .into(),
            );
        }
        if !self.allows_network && NETWORK_ERROR.is_match(output) {
            return Some("the sandbox denied a connection, which `allow-network` allows".into());
        }
        let is_named = |path: &&String| output.contains(&format!("{}/", remove_whitespace(path)));
        let hidden = self.hidden.iter().filter(|path| path.len() > 1).find(is_named)?;
        MISSING_FILE_ERROR.is_match(output).then(|| {
            format!("the sandbox hides the files in {hidden}, which `allow-read DIR` shows")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_denial_names_its_setting_across_row_ends() {
        let record = SandboxRecord { hidden: vec!["/home/a".into()], ..SandboxRecord::default() };
        let describe = |output| record.describe_denial(&remove_whitespace(output));
        for (output, setting) in [
            ("OSError: [Errno 30] Read-only fi\nle system: 'a'", "allow-write"),
            ("Error: connect ECONNREFUSED 127.0.0.1:80", "allow-network"),
            ("dial unix /run/a.sock: socket: operation not permitted", "allow-network"),
            ("cat: /home/a/.rc: No such file or directory", "allow-read"),
        ] {
            assert!(describe(output).unwrap().contains(setting), "{output}");
        }
        assert_eq!(describe("cat: /etc/a: No such file or directory"), None);
        assert_eq!(describe("IndexError in /home/a/app.py"), None);
    }
}
