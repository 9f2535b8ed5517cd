//! Redacts secrets before anything is stored or shown.

mod inherited;
mod intended;
mod matching;
mod output;

use std::sync::Arc;

use serde_json::{Map, Value};
use strum::VariantArray;

pub use self::inherited::InheritedDetector;
use self::inherited::InheritedSecrets;
pub use self::intended::REDACTED_ROW;
use self::matching::{PART_LENGTH, PART_LENGTH_WHILE_TYPING, Secret};
pub use self::output::{OutputRedactor, Patches};
use super::{Event, Manifest, Note, Outcome};
use crate::Finding;
use crate::log::Stage;
use crate::screen::{Mask, Pattern};

/// Stands for the terminal's width in text that comes without one. Few terminals are wider.
const TEXT_WIDTH: usize = 512;

#[derive(Clone, Default)]
pub struct Secrets {
    declared: Vec<Arc<Secret>>,
    /// Those that the app is not expected to show. They cost little until it does.
    inherited: Option<Arc<InheritedSecrets>>,
}

/// The lines of `secret`, each of which is a secret of its own. Among long lines, a short one is
/// syntax, such as the brace of a JSON key file.
fn split_lines(secret: &str) -> impl Iterator<Item = &str> {
    let is_long = |line: &str| line.trim().chars().count() >= PART_LENGTH;
    let has_long_line = secret.lines().any(is_long);
    let is_syntax = move |line: &str| has_long_line && !line.contains(char::is_alphanumeric);
    secret.lines().filter(move |line| is_long(line) || !(line.trim().is_empty() || is_syntax(line)))
}

impl Secrets {
    pub fn with_inherited<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let is_long = |line: &&str| line.trim().len() >= PART_LENGTH;
        let lines: Vec<&str> = values.flat_map(str::lines).filter(is_long).collect();
        let inherited = (!lines.is_empty()).then(|| Arc::new(InheritedSecrets::new(&lines)));
        Self { declared: Vec::new(), inherited }
    }

    /// Declares `secret`. True if it is new.
    pub fn add(&mut self, secret: &str) -> bool {
        let known_count = self.declared.len();
        for line in split_lines(secret) {
            if !self.is_declared(line) {
                self.declared.push(Arc::new(Secret::new(line)));
            }
        }
        self.declared.len() > known_count
    }

    /// Whether no secret is declared. There may be inherited ones.
    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    pub fn has_inherited(&self) -> bool {
        self.inherited.is_some()
    }

    fn is_declared(&self, text: &str) -> bool {
        self.iter_declared().any(|secret| secret.text == text)
    }

    fn iter_declared(&self) -> impl Iterator<Item = &Secret> {
        self.declared.iter().map(Arc::as_ref)
    }

    pub fn redact_manifest(&self, manifest: &mut Manifest) {
        // A route whose name is redacted in the log must still be found there.
        let texts = (manifest.command.iter_mut().chain(&mut manifest.expect_routes))
            .chain(manifest.env.values_mut());
        texts.for_each(|text| *text = self.redact_text(text));
    }

    /// The text of a step. Keys, sizes, exit codes and file names are left, as the checks read them.
    pub fn redact_step(&self, step: &str) -> String {
        let words = shell_words::split(step)
            .unwrap_or_else(|_| step.split(' ').map(str::to_owned).collect());
        let Some((verb, arguments)) = words.split_first() else { return String::new() };
        let has_text = match verb.as_str() {
            "type" | "paste" => !matches!(arguments, [option, _] if option == "--env"),
            verb => ["wait", "expect", "click", "mask"].contains(&verb),
        };
        let text = arguments.join(" ");
        match has_text.then(|| self.redact_text(&text)).filter(|redacted| *redacted != text) {
            Some(redacted) => format!("{verb} {}", redacted.replace(['\n', '\r'], " ")),
            None => step.to_owned(),
        }
    }

    pub fn redact_outcome(&self, mut outcome: Outcome) -> Outcome {
        outcome.finding.iter_mut().for_each(|finding| self.redact_finding(finding));
        outcome
    }

    pub fn redact_finding(&self, finding: &mut Finding) {
        let texts = [&mut finding.message].into_iter().chain(&mut finding.detail);
        texts.for_each(|text| *text = self.redact_text(text));
    }

    /// A pattern that contains a secret matches any run of `*` in its place, as the screen has.
    pub fn redact_mask(&self, mask: &Mask) -> Mask {
        const STARS: &str = r"\*+";
        let Mask::Regex(source) = mask else { return mask.clone() };
        let pairs: Vec<(u8, u8)> = source.bytes().zip(self.redact_text(source).bytes()).collect();
        let pieces =
            pairs.chunk_by(|a, b| (a.0 == a.1) == (b.0 == b.1)).flat_map(|piece| match piece[0] {
                (original, redacted) if original == redacted => {
                    piece.iter().map(|pair| pair.0).collect()
                }
                _ => STARS.as_bytes().to_vec(),
            });
        let redacted = String::from_utf8_lossy_owned(pieces.collect());
        Mask::Regex(if Pattern::regex(&redacted).is_ok() { redacted } else { STARS.into() })
    }

    /// The redacted form of an event that quotes a step. None for other events.
    pub fn redact_event(&self, event: &Event) -> Option<Event<'static>> {
        match event {
            Event::Step(action) => Some(Event::Step(self.redact_step(action.as_str()).into())),
            Event::Note(Note::Mask { mask }) => {
                Some(Event::Note(Note::Mask { mask: self.redact_mask(mask) }))
            }
            Event::Note(Note::StepEnd(outcome)) => {
                Some(Event::Note(Note::StepEnd(self.redact_outcome(outcome.clone()))))
            }
            _ => None,
        }
    }

    /// A line of a log. A record stays valid JSON and keeps the fields that no user's text gets
    /// into, or a PIN that happens to be in a pid or a hash would make its frame look faulty.
    /// While `typing`, an app may log each key, so only what the audit reads is kept.
    pub fn redact_record(&self, line: &mut Vec<u8>, typing: bool) {
        if self.is_empty() && !typing {
            return;
        }
        if let Some(redacted) = self.redact_intended_record(line, typing) {
            return *line = redacted;
        }
        let original = line.clone();
        self.redact_bytes(line);
        // An escape may spell a secret in a way that the search for its bytes does not know.
        if !typing && *line == original && !line.contains(&b'\\') {
            return;
        }
        match serde_json::from_slice::<Map<String, Value>>(&original) {
            Ok(mut record) => {
                // The rows of a wrapped secret may be separate values, so the search of the whole
                // line counts too, unless it has broken the syntax.
                let searched = serde_json::from_slice::<Map<String, Value>>(line);
                for (key, value) in searched.into_iter().flatten() {
                    if let Some(field) = record.get_mut(&key).filter(|_| !is_bookkeeping(&key)) {
                        *field = value;
                    }
                }
                let keeps_fields = !typing || is_audited(&record);
                record.retain(|key, _| keeps_fields || is_bookkeeping(key));
                let free = record.iter_mut().filter(|(key, _)| !is_bookkeeping(key));
                free.for_each(|(_, value)| self.redact_value(value));
                *line = format!("{}\n", Value::Object(record)).into_bytes();
            }
            Err(_) if typing => line.clear(),
            Err(_) => {}
        }
    }

    fn redact_value(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_value(item)),
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    self.redact_value(&mut member);
                    members.insert(self.redact_text(&key), member);
                }
            }
            Value::String(text) => *text = self.redact_text(text),
            number if self.is_declared(&number.to_string()) => *number = "*".into(),
            _ => {}
        }
    }

    pub fn redact_text(&self, text: &str) -> String {
        let mut quoted = format!("\"{text}\"").into_bytes();
        self.redact_bytes(&mut quoted);
        String::from_utf8_lossy(&quoted[1..quoted.len() - 1]).into_owned()
    }

    /// Any other file's bytes, with each secret as it is or as JSON spells it turned into as many
    /// `*`. A log may hold a field after each key, so the starts of a secret go too.
    pub fn redact_bytes(&self, bytes: &mut [u8]) {
        let inherited = InheritedDetector::default().find_secrets(self, bytes);
        let secrets: Vec<&Secret> = self.iter_declared().chain(inherited).collect();
        if secrets.is_empty() {
            return;
        }
        // Redacting the start of one form would hide the rest of it from the search for another.
        let mut found = OutputRedactor::find_ranges(secrets.iter().copied(), bytes, TEXT_WIDTH);
        for Secret { text: secret, .. } in secrets {
            let quoted = Value::from(secret.as_str()).to_string();
            for form in [&quoted[1..quoted.len() - 1], secret] {
                let least = form.len().min(PART_LENGTH_WHILE_TYPING + 1);
                for at in memchr::memmem::find_iter(bytes, &form.as_bytes()[..least]) {
                    let length =
                        bytes[at..].iter().zip(form.bytes()).take_while(|(a, b)| **a == *b).count();
                    let is_value = bytes.get(at + length) == Some(&b'"')
                        && bytes.get(at + length + 1) != Some(&b':');
                    if length == form.len()
                        || length >= PART_LENGTH
                        || (is_value && bytes[..at].ends_with(b"\""))
                    {
                        found.push(at..at + length);
                    }
                }
            }
        }
        found.into_iter().for_each(|range| bytes[range].fill(b'*'));
    }
}

fn is_audited(record: &Map<String, Value>) -> bool {
    let word = |key| record.get(key).and_then(Value::as_str).unwrap_or_default();
    let mut stages = Stage::VARIANTS.iter().filter(|&&stage| stage != Stage::Intended);
    stages.any(|stage| <&str>::from(stage) == word("stage"))
        || ["runtime.bootstrap", "runtime.command", "runtime.fatal"].contains(&word("scope"))
}

/// The keys of a frame-audit record that hold times, counts, sizes and hashes.
fn is_bookkeeping(key: &str) -> bool {
    let named =
        ["ts", "pid", "layer", "scope", "stage", "tick", "hash32", "byteLen", "opcodeHistogram"];
    let endings = ["Us", "Ms", "Seq", "Hash32", "Count", "Size", "Bytes", "Result", "Cols", "Rows"];
    named.contains(&key) || endings.iter().any(|ending| key.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets() -> Secrets {
        let mut secrets = Secrets::default();
        secrets.add("hunt\"er2");
        secrets
    }

    /// The stored form of `reads`.
    fn redact_reads(secret: &str, reads: &[&str], is_typing: bool) -> String {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        let (mut redactor, mut patches) = (OutputRedactor::default(), Patches::new());
        let mut stored = Vec::new();
        for read in reads {
            stored.extend(redactor.redact(&secrets, read.as_bytes(), 80, is_typing, &mut patches));
        }
        patches.into_iter().for_each(|(offset, byte)| stored[offset as usize] = byte);
        String::from_utf8(stored).unwrap().replace('\0', "")
    }

    #[test]
    fn an_echo_is_redacted_however_it_is_drawn() {
        let redact = |output, is_typing| redact_reads("hunt\"er2", &[output], is_typing);
        assert_eq!(redact("the hunt\x1b[1m\"er2!", false), "the ****\x1b[1m****!");
        assert_eq!(redact("the hunter", false), "the hunter");
        assert_eq!(redact("> h\r> hu\r> hun\r> hunt\r", true), "> *\r> **\r> ***\r> ****\r");
        assert_eq!(redact("h\x1b[9H1,2\x1b[Hu\x1b[9H1,3", true), "*\x1b[9H1,2\x1b[H*\x1b[9H1,3");
    }

    #[test]
    fn a_wrapped_secret_keeps_no_character_at_any_width_or_read_boundary() {
        let boxes = [
            ("|", "|\r\n", 1),
            ("\x1b[2m│\x1b[m ", " │", 1),
            ("\x1b[B│ files 20 │ ", " │ logs │", 3),
            ("\x1b(0x\x1b(B", "\x1b(0x\x1b(B\r\n", 3),
        ];
        for secret in ["Zq9xKw7pLm3vRt5y", "correcthorse", "a-b|c/déjà+vu_1"] {
            for (left, right, min_width) in boxes {
                let draw = |text: &str, width| -> String {
                    let characters: Vec<char> = text.chars().collect();
                    let rows = characters.chunks(width).map(String::from_iter);
                    rows.map(|row| format!("{left}{row}{right}")).collect()
                };
                let length = secret.chars().count();
                let min_width = if secret.contains('|') { 3 } else { min_width };
                for width in min_width..=length {
                    let (output, expected) =
                        (draw(secret, width), draw(&"*".repeat(length), width));
                    for (cut, _) in output.char_indices() {
                        let stored = redact_reads(secret, &[&output[..cut], &output[cut..]], false);
                        // A border may be mistaken for the same character of the secret.
                        let normalize = |text: &str| text.replace(['|', 'x'], "*");
                        assert_eq!(normalize(&stored), normalize(&expected), "{width} {cut}");
                    }
                }
            }
        }
    }

    #[test]
    fn a_passphrase_is_redacted_across_a_word_wrap_and_a_token_row_alone() {
        let stored = redact_reads("red fox runs far", &["│ red fox  │\r\n│ runs far │"], false);
        assert_eq!(stored, "│ *******  │\r\n│ ******** │");
        assert_eq!(redact_reads("Zq9xKw7pLm3vRt5y", &["|m3vRt5y|"], false), "|*******|");
    }

    #[test]
    fn the_last_row_is_found_behind_a_word_that_starts_like_it() {
        let stored = redact_reads("correcthorse", &["│correcthors│\r\nedit │e│"], false);
        assert_eq!(stored, "│***********│\r\n*dit │*│");
    }

    #[test]
    fn text_that_resembles_a_secret_is_left() {
        let screen = "│ Pass the word │ 12:34 │\r\n│ my password: y │ Z 4\r\n2 pass\r\n";
        for secret in ["mypassword99", "1234", "42", "Zq9xKw7pLm3vRt5y"] {
            let expected = match secret {
                "mypassword99" => screen.replace("password", "********"),
                _ => screen.to_owned(),
            };
            assert_eq!(redact_reads(secret, &[screen], false), expected);
        }
    }

    #[test]
    fn a_secret_is_redacted_across_the_values_of_a_record() {
        let mut secrets = Secrets::default();
        secrets.add("correcthorse");
        let mut line = br#"{"rows":["correc","thorse"]}"#.to_vec();
        secrets.redact_record(&mut line, false);
        assert_eq!(line, b"{\"rows\":[\"******\",\"******\"]}\n");
    }

    #[test]
    fn a_pin_goes_from_a_record_but_not_from_its_pid_or_hash() {
        let mut secrets = Secrets::default();
        secrets.add("1234");
        let mut line =
            br#"{"pid":41234,"hash32":"0x00123400","pin":1234,"x":91234,"form":["is 1234"]}"#
                .to_vec();
        secrets.redact_record(&mut line, false);
        let redacted =
            r#"{"pid":41234,"hash32":"0x00123400","pin":"*","x":91234,"form":["is ****"]}"#;
        assert_eq!(String::from_utf8(line).unwrap().trim_end(), redacted);
    }

    fn record(line: &str, typing: bool) -> String {
        let mut line = line.into();
        secrets().redact_record(&mut line, typing);
        String::from_utf8(line).unwrap().trim_end().to_owned()
    }

    #[test]
    fn a_secret_goes_however_json_escapes_it() {
        assert_eq!(record(r#"{"a":"h\u0075nt\u0022er2"}"#, false), r#"{"a":"********"}"#);
    }

    #[test]
    fn of_what_is_logged_while_typing_only_the_audit_is_kept() {
        assert_eq!(
            record(r#"{"scope":"input","key":"h","code":104}"#, true),
            r#"{"scope":"input"}"#
        );
        assert_eq!(record("pressed h", true), "");
        let frame = r#"{"stage":"frame.submitted","frameSeq":3,"route":"login"}"#;
        assert_eq!(record(frame, true), frame);
    }

    #[test]
    fn logs_lose_the_secret_and_its_starts() {
        let mut log = br#"{"a":"hunt\"er2","b":"hunt","hunt":"a hunter"}"#.to_vec();
        secrets().redact_bytes(&mut log);
        assert_eq!(log, br#"{"a":"*********","b":"****","hunt":"a hunter"}"#);
    }
}
