//! Finds a traceback or a panic in an app's output, and quotes it as plain text.
//!
//! The screen is no source for it: it may be too small, or have been erased since.

use std::sync::LazyLock;

use regex::{Regex, bytes};

use crate::text;

/// A Rich traceback with source lines and local variables fits.
const MAX_TAIL_LENGTH: usize = 256 << 10;
/// Rust, Node and Go name the error in their first lines, and Python in its last.
const HEAD_LINE_COUNT: usize = 12;
const TAIL_LINE_COUNT: usize = 24;
/// A path with its line number and function fits.
const MAX_LINE_LENGTH: usize = 200;

/// What each runtime prints, and its name in a finding.
const CRASH_PATTERNS: [(&str, &str); 4] = [
    (r"Traceback \(most recent call last\)", "a Python traceback"),
    (r"thread '.*'.* panicked at |The application panicked \(crashed\)", "a Rust panic"),
    (
        r"(?:(?:panic|fatal error): ?.*\n(?:.*\n){0,8}?)?goroutine [0-9]+ .*\[running.*\]:",
        "a Go panic",
    ),
    (r"(?:Error|Exception)(?:[: ].*)?\n(?:.*\n){0,8}? +at .*:[0-9]+", "a stack trace"),
];

/// The latest output. An offset counts the bytes since the launch.
#[derive(Default)]
pub struct OutputTail {
    bytes: Vec<u8>,
    end_offset: u64,
}

impl OutputTail {
    pub fn push(&mut self, output: &[u8]) {
        self.end_offset += output.len() as u64;
        if self.bytes.len() >= 2 * MAX_TAIL_LENGTH {
            self.bytes.drain(..self.bytes.len() - MAX_TAIL_LENGTH);
        }
        self.bytes.extend_from_slice(output);
    }

    pub fn get_end_offset(&self) -> u64 {
        self.end_offset
    }

    /// The output from `offset` on, at most its last `MAX_TAIL_LENGTH` bytes.
    pub fn get_since(&self, offset: u64) -> &[u8] {
        let length = (self.end_offset - offset).min(MAX_TAIL_LENGTH as u64) as usize;
        &self.bytes[self.bytes.len() - length..]
    }
}

pub struct Crash {
    /// Such as "a Rust panic".
    pub kind: &'static str,
    /// From the line in which the pattern starts.
    pub quote: String,
}

/// The last crash in `output`, up to the next cursor movement.
pub fn find_crash(output: &[u8]) -> Option<Crash> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        CRASH_PATTERNS.map(|(pattern, _)| Regex::new(pattern).expect("the pattern is fixed"))
    });
    list_passages(output).find_map(|passage| {
        let starts = PATTERNS.iter().zip(CRASH_PATTERNS);
        let (start, kind) = starts
            .filter_map(|(pattern, (_, kind))| Some((pattern.find(&passage)?.start(), kind)))
            .min()?;
        let line_start = passage[..start].rfind('\n').map_or(0, |index| index + 1);
        Some(Crash { kind, quote: quote_lines(&passage[line_start..]) })
    })
}

/// The lines that `output` ends in, after its last cursor movement.
pub fn find_final_lines(output: &[u8]) -> Option<String> {
    let passage = list_passages(output).next()?;
    passage.ends_with('\n').then(|| quote_lines(&passage))
}

/// The plain text between cursor movements, last first, without the passages that are blank.
fn list_passages(output: &[u8]) -> impl Iterator<Item = String> {
    static MOVEMENT: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"\x1b(?:\[[0-9;]*[ABEFHJdf]|\[\?(?:1049|1047|47)[hl]|8)")
            .expect("the pattern is fixed")
    });
    let passages: Vec<&[u8]> = MOVEMENT.split(output).collect();
    passages.into_iter().rev().map(strip_controls).filter(|text| !text.trim().is_empty())
}

/// `output` without escape sequences, and with LF as its only control character.
pub fn strip_controls(output: &[u8]) -> String {
    static SEQUENCE: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"(?-u)\x1b(?:\[[ -?]*[@-~]|[\]PX^_][^\x07\x1b]*|[ -/]*[0-~])")
            .expect("the pattern is fixed")
    });
    let stripped = SEQUENCE.replace_all(output, &b""[..]);
    let mut text = String::new();
    for line in String::from_utf8_lossy(&stripped).split_inclusive('\n') {
        // A carriage return overwrites the line, as a spinner does.
        let mut versions = line.trim_end_matches('\n').rsplit('\r');
        let visible = versions.find(|version| !version.is_empty()).unwrap_or("");
        text.extend(visible.replace('\t', "    ").chars().filter(|c| !c.is_control()));
        text.extend(line.ends_with('\n').then_some('\n'));
    }
    text
}

/// The first and the last lines of `text`, each of bounded length.
pub fn quote_lines(text: &str) -> String {
    let lines = text.trim_start_matches('\n').trim_end().lines();
    let mut lines: Vec<_> =
        lines.map(|line| text::excerpt(line.trim_end(), MAX_LINE_LENGTH)).collect();
    if lines.len() > HEAD_LINE_COUNT + TAIL_LINE_COUNT + 1 {
        let omitted = HEAD_LINE_COUNT..lines.len() - TAIL_LINE_COUNT;
        let marker = format!("[{} lines omitted]", omitted.len());
        lines.splice(omitted, [marker]);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtimes_crash_is_quoted_from_its_first_line() {
        let crashes = [
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 3",
            "╭─ Traceback (most recent call last) ─╮\n╰─╯\nKeyError: 3",
            "thread 'main' (41) panicked at src/main.rs:2:5:\nno rows",
            "panic: no rows\n\ngoroutine 1 [running]:\nmain.main()",
            "TypeError: rows is not iterable\n    at draw (file:///a.mjs:3:9)",
        ];
        for crash in crashes {
            let output = format!("\x1b[?1049lbye\n\x1b[31m{crash}\x1b[m\n\x1b[Hnext frame");
            let found = find_crash(output.replace('\n', "\r\n").as_bytes());
            assert_eq!(found.unwrap().quote, crash);
        }
        assert!(find_crash(b"Error: no such file\r\nlook at line 3\r\n").is_none());
    }

    #[test]
    fn a_quote_is_bounded_and_keeps_both_ends() {
        let frames = format!("{}\n", "x".repeat(5000)).repeat(45);
        let output = format!("Traceback (most recent call last):\n{frames}KeyError: 3\n");
        let quote = find_crash(output.as_bytes()).unwrap().quote;
        assert!(quote.starts_with("Traceback") && quote.ends_with("KeyError: 3"));
        assert_eq!(quote.lines().count(), HEAD_LINE_COUNT + TAIL_LINE_COUNT + 1);
        assert!(quote.lines().all(|line| line.chars().count() <= MAX_LINE_LENGTH + 1));
    }

    #[test]
    fn controls_and_overwritten_text_are_removed() {
        let output = b"\x1b]0;title\x07\x1b(B10%\r20%\r\r\n\tend\x1b]8;;x\x1b\\\x07\xff\n";
        assert_eq!(strip_controls(output), "20%\n    end\u{fffd}\n");
    }

    #[test]
    fn the_tail_is_bounded() {
        let mut tail = OutputTail::default();
        (0..=255).for_each(|byte| tail.push(&[byte; 10_000]));
        assert!(tail.bytes.len() < 3 * MAX_TAIL_LENGTH);
        assert_eq!(tail.get_since(0).len(), MAX_TAIL_LENGTH);
        assert_eq!(tail.get_since(tail.get_end_offset() - 2), [255, 255]);
    }
}
