//! Finds the record in a line that a log collector has prefixed or coloured.
//!
//! Only lines that are not JSON come here, so a clean log pays nothing.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::json::Invalid;
use super::record::{Parser, Record};
use super::stage::Stage;

pub const ESC: u8 = 0x1b;

/// Removes CSI sequences and the `ESC ( B` of `tput sgr0`. JSON allows no raw ESC, so this changes
/// no valid line.
pub fn strip_escape_sequences(lines: &[u8]) -> Vec<u8> {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)").expect("the pattern is valid")
    });
    SEQUENCE.replace_all(lines, &b""[..]).into_owned()
}

/// `line` from its first `{` that a key or the line's end follows.
///
/// No later `{` is tried: in a truncated record that would find a nested object or the next record,
/// and hide the loss.
pub fn find_object(line: &[u8]) -> Option<&[u8]> {
    let mut objects = memchr::memchr_iter(b'{', line).map(|index| &line[index..]);
    objects.find(|object| matches!(object[1..].trim_ascii_start(), [] | [b'"', ..]))
}

/// Parses a `line` that is not valid JSON as a prefix and a record.
#[cold]
pub fn parse_record<'a>(line: &'a [u8], parser: &mut Parser) -> Result<Record<'a>, Invalid> {
    let Some(object) = find_object(line) else {
        return Err(if is_plain_text(line) { Invalid::PlainText } else { Invalid::Syntax });
    };
    let record = parser.record(object).map_err(|invalid| {
        let has_bare_cr = memchr::memmem::find(object.trim_ascii(), b"}\r").is_some();
        if has_bare_cr { Invalid::BareCarriageReturn } else { invalid }
    })?;
    // A message that ends in some other JSON is not a record.
    let is_record = record.stage != Stage::Other
        || record.fields(["stage", "scope"]).iter().any(|value| value.is_string());
    if is_record { Ok(record) } else { Err(Invalid::Syntax) }
}

/// Whether `line` is text with no trace of a record, such as a message of a CI job.
fn is_plain_text(line: &[u8]) -> bool {
    str::from_utf8(line).is_ok_and(|line| {
        !line.contains(['{', '}', '\0'])
            && !["frameSeq", "frame.submitted", "stage\""].iter().any(|word| line.contains(word))
    })
}
