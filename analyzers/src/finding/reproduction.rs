//! What exploration adds to a finding: its identity across runs, and how it reproduces.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Finding, Layer, Rule};

/// The first match is the innermost frame of a Rust, Node.js or Go stack trace.
static FIRST_FRAME: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"panicked at (\S+?:\d+)|(?m)^\s+at .*?([^\s/(]+:\d+):\d+|([^\s/]+\.go:\d+) \+0x",
    )
});
/// The last match is the innermost frame of a traceback of Python or of Rich.
static LAST_FRAME: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"([^\s/"]+", line \d+)|([^\s/]+\.py:\d+) in"#));
/// An error message, up to the first value that it may quote.
static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r#"(?i)\w*(error|exception|panic|fatal|assert|abort|fail)[^\n\d'"`]*"#)
});

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// How the reproducer of a finding behaved when it was replayed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reproduction {
    /// The steps that exploration added to the scenario's own.
    pub steps: Vec<String>,
    /// Shrinking ended because no step could be deleted or simplified, and not at its time limit.
    pub minimal: bool,
    pub replays: u32,
    /// The replays that had the finding.
    pub reproduced: u32,
}

/// What stays equal when other steps lead to the same fault. A run reports each rule once, so only
/// crashes are told apart: by their exit status and where they were raised.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaultFingerprint {
    pub rule: Rule,
    layer: Option<Layer>,
    status: Option<String>,
    origin: Option<String>,
}

impl From<Rule> for FaultFingerprint {
    fn from(rule: Rule) -> Self {
        Self { rule, layer: None, status: None, origin: None }
    }
}

impl Finding {
    #[doc(hidden)]
    pub fn get_fault_fingerprint(&self) -> FaultFingerprint {
        let is_crash = self.rule == Rule::AppCrashed;
        FaultFingerprint {
            rule: self.rule,
            layer: self.layer.filter(|_| self.rule != Rule::StaleCells),
            status: self.message.split([',', ';']).next().filter(|_| is_crash).map(str::to_owned),
            origin: self.detail.as_deref().filter(|_| is_crash).and_then(find_origin),
        }
    }
}

impl FaultFingerprint {
    /// Whether it is a crash with a stack trace or an error message.
    pub fn has_origin(&self) -> bool {
        self.origin.is_some()
    }
}

fn find_origin(output: &str) -> Option<String> {
    let frame = LAST_FRAME.captures_iter(output).last().or_else(|| FIRST_FRAME.captures(output));
    let location = frame.and_then(|groups| groups.iter().skip(1).flatten().next());
    Some(location.or_else(|| ERROR_LINE.find_iter(output).last())?.as_str().trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_origin_is_the_innermost_frame_or_the_error_without_its_values() {
        for (output, expected) in [
            (
                "File \"/a/b.py\", line 3, in f\nFile \"/a/c.py\", line 9\nKeyError: 4",
                Some("c.py\", line 9"),
            ),
            ("thread 'main' (7) panicked at src/a.rs:12:5:\nindex 3", Some("src/a.rs:12")),
            ("TypeError: x\n    at f (file:///a/b.mjs:4:7)\n    at g (c.js:1:1)", Some("b.mjs:4")),
            ("panic: x\nmain.f()\n\t/a/b.go:8 +0x1d\n\t/a/c.go:2 +0x2", Some("b.go:8")),
            ("row 3\nfatal: no item 17", Some("fatal: no item")),
            ("Inbox (3)", None),
        ] {
            assert_eq!(find_origin(output).as_deref(), expected);
        }
    }
}
