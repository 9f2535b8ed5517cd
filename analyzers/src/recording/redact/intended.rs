//! Redacts `frame.intended` records, row by row.

use serde_json::{Map, Value};

use super::{Secrets, is_bookkeeping};
use crate::log::Stage;

/// Replaces a row that may show a secret. Stars would not do, since they change a row's width.
pub const REDACTED_ROW: &str = "redacted";

const VIEWPORT_KEYS: [&str; 6] = ["size", "top", "height", "left", "width", "colors"];

impl Secrets {
    /// `line` with each row replaced that has part of a secret, or with every row if `is_typing`.
    /// None if `line` is not a `frame.intended` record with `rows`.
    pub(super) fn redact_intended_record(&self, line: &[u8], is_typing: bool) -> Option<Vec<u8>> {
        let stage: &str = Stage::Intended.into();
        memchr::memmem::find(line, stage.as_bytes())?;
        let mut record: Map<String, Value> = serde_json::from_slice(line).ok()?;
        record.get("stage").filter(|value| *value == stage)?;
        let Value::Object(rows) = record.remove("rows")? else { return None };
        let mut rows: Vec<(u16, Value)> = rows
            .into_iter()
            .map(|(key, row)| Some((key.parse().ok()?, row)))
            .collect::<Option<_>>()?;
        rows.sort_by_key(|(index, _)| *index);

        // The rows are searched together, since a secret may wrap from one to the next.
        let texts = Vec::from_iter(rows.iter().map(|(_, row)| get_text(row)));
        let joined =
            texts.iter().map(|text| text.unwrap_or_default()).collect::<Vec<_>>().join("\n");
        let mut redacted = joined.clone().into_bytes();
        self.redact_bytes(&mut redacted);
        let (mut start, mut kept_rows) = (0, Map::new());
        for ((index, row), text) in rows.iter().zip(texts) {
            let range = start..start + text.map_or(0, str::len);
            start = range.end + 1;
            let is_kept =
                !is_typing && text.is_some_and(|text| *text.as_bytes() == redacted[range]);
            kept_rows
                .insert(index.to_string(), if is_kept { row.clone() } else { REDACTED_ROW.into() });
        }

        let is_structural = |key: &str, value: &Value| {
            is_bookkeeping(key) || (VIEWPORT_KEYS.contains(&key) && has_no_text(value))
        };
        record.retain(|key, value| !is_typing || is_structural(key, value));
        let free_fields = record.iter_mut().filter(|(key, value)| !is_structural(key, value));
        free_fields.for_each(|(_, value)| self.redact_value(value));
        record.insert("rows".into(), kept_rows.into());
        Some(format!("{}\n", Value::Object(record)).into_bytes())
    }
}

/// The text of a row whose other items cannot hold any.
fn get_text(row: &Value) -> Option<&str> {
    let [width, Value::String(text), rest @ ..] = &row.as_array()?[..] else { return None };
    (has_no_text(width) && rest.iter().all(has_no_text)).then_some(text)
}

fn has_no_text(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(has_no_text),
        value => value.is_number() || value.is_boolean(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::recording::{OutputRedactor, Patches};

    fn declare(secret: &str) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        secrets
    }

    #[test]
    fn only_the_rows_with_part_of_a_secret_are_replaced_unless_it_is_being_typed() {
        let rows = json!({
            "10": [7, "│\x1b[1mtery9\x1b[m│"], "2": [4, "name"], "9": [9, "│horseBat│"], "11": "x",
        });
        let record = json!({"stage": "frame.intended", "size": [80, 24], "key": "h", "rows": rows});
        let redact = |is_typing| {
            let mut line = record.to_string().into_bytes();
            declare("horseBattery9").redact_record(&mut line, is_typing);
            serde_json::from_slice::<Value>(&line).unwrap()
        };
        let mut expected = record.clone();
        ["9", "10", "11"].iter().for_each(|key| expected["rows"][key] = REDACTED_ROW.into());
        assert_eq!(redact(false), expected);
        expected["rows"]["2"] = REDACTED_ROW.into();
        expected.as_object_mut().unwrap().remove("key");
        assert_eq!(redact(true), expected);
    }

    #[test]
    fn a_marker_is_not_redacted_and_does_not_split_a_secret() {
        let marker = "\x1b_frameaudit;4711;9\x1b\\";
        let redact = |output: String| {
            let (secrets, patches) = (declare("4711"), &mut Patches::new());
            let bytes =
                OutputRedactor::default().redact(&secrets, output.as_bytes(), 80, false, patches);
            String::from_utf8(bytes).unwrap()
        };
        assert_eq!(redact(format!("47{marker}11")), format!("**{marker}**"));
        assert_eq!(redact("\x1b_other;4711\x1b\\".into()), "\x1b_other;****\x1b\\");
    }
}
