//! The data that the page's script reads. A test keeps `page/schema.d.ts` equal to these types.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::render::row_store::Row;

/// Declares the structs, and for the test their TypeScript declarations.
macro_rules! schema {
    ($($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* })*) => {
        $(
            $(#[$meta])*
            #[derive(Default, Serialize)]
            #[cfg_attr(test, derive(ts_rs::TS))]
            #[serde(rename_all = "camelCase")]
            pub struct $name { $($fields)* }
        )*

        #[cfg(test)]
        fn list_declarations(config: &ts_rs::Config) -> Vec<String> {
            vec![$(<$name as ts_rs::TS>::decl(config)),*]
        }
    };
}

/// Writes the keys once, and then the values of each item, since a run has thousands of items.
/// `main.js` turns the table back into objects.
fn serialize_table<T: Default + Serialize, S: Serializer>(
    items: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let get_fields = |item: &T| match serde_json::json!(item) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    let keys = get_fields(&T::default()).into_iter().map(|(key, _)| Value::from(key)).collect();
    let rows = items.iter().map(|item| Vec::from_iter(get_fields(item).into_values()));
    serializer.collect_seq([keys].into_iter().chain(rows))
}

/// The column, row, width and height, counting from 0.
pub type Rectangle = (u16, u16, u16, u16);
/// The column, the row and the shape.
pub type Cursor = (u16, u16, String);

schema! {
    pub struct Overview {
        pub version: String,
        pub title: String,
        pub status: String,
        pub error_count: usize,
        pub warning_count: usize,
        pub inconclusive_count: usize,
        pub notes: Vec<String>,
        /// The report's findings in its order, then those that it folded into them.
        pub findings: Vec<Finding>,
        pub runs: Vec<Run>,
        /// The slowest first.
        pub logs: Vec<LogSummary>,
    }

    pub struct Finding {
        /// `error`, `warning` or `inconclusive`.
        pub severity: String,
        pub rule: String,
        pub message: String,
        pub count: u64,
        pub location: String,
        pub layer: Option<String>,
        pub detail: Option<String>,
        /// The text of a scenario that reproduces it.
        pub reproducer: Option<String>,
        /// Whether the report lists it, or has folded it into another.
        pub is_listed: bool,
        pub run: usize,
    }

    pub struct Run {
        pub name: String,
        pub scenario: String,
        pub variant: String,
        pub size: String,
        /// Null for a log or for two compared files, which are no run.
        pub status: Option<String>,
        pub duration_us: Option<u64>,
        pub step_count: usize,
        /// Indices into `Overview.findings`.
        pub findings: Vec<usize>,
    }

    pub struct LogSummary {
        pub name: String,
        pub description: String,
        pub fates: Vec<(String, u64)>,
        pub latencies: Vec<Latency>,
    }

    pub struct Latency {
        pub route: String,
        pub frame_count: u64,
        pub stage: String,
        pub median_us: u64,
        pub p95_us: u64,
        pub worst_us: u64,
    }

    pub struct RunDetail {
        pub path: String,
        pub command: String,
        pub environment: String,
        pub scenario: String,
        pub notes: Vec<String>,
        pub steps: Vec<Step>,
        pub frame_count: u64,
        /// The frames that the page has.
        #[serde(serialize_with = "serialize_table")]
        #[cfg_attr(test, ts(as = "Vec<Shot>"))]
        pub shots: Vec<Shot>,
        /// The index of the shot with the app's last screen.
        pub last_shot: usize,
        /// One for each of `Run.findings`.
        pub evidence: Vec<Evidence>,
        /// This run beside another variant, at the moments that `compare` pairs.
        pub pairs: Vec<Comparison>,
        pub logged_frames: Vec<LoggedFrame>,
        #[serde(serialize_with = "serialize_table")]
        #[cfg_attr(test, ts(as = "Vec<Write>"))]
        pub writes: Vec<Write>,
        /// For a row, the end column and the index in `writes` of each span.
        pub write_rows: Vec<Vec<(u16, u32)>>,
        /// Indices into `rows`, of which each shot has a range.
        pub history: Vec<u32>,
        /// The row that it patches, and its pieces: column, style, text, glyph width, glyph count.
        #[cfg_attr(test, ts(type = "Array<[number | null, Array<[number, number, string, number, number]>]>"))]
        pub rows: Vec<Row>,
        pub styles: Vec<Paint>,
        /// SVG path data and opacity, for the characters that fonts do not join without gaps.
        pub shapes: BTreeMap<String, (String, f32)>,
    }

    pub struct Step {
        pub text: String,
        pub is_ok: bool,
        pub duration_us: Option<u64>,
        pub frame_count: u64,
        pub byte_count: u64,
        /// The last shot up to its end.
        pub shot: Option<usize>,
    }

    pub struct Shot {
        pub frame: u64,
        pub time_us: u64,
        pub step: u32,
        pub byte_count: u64,
        pub size: (u16, u16),
        pub cursor: Option<Cursor>,
        /// The rows that differ from the shot before, each with its index in `RunDetail.rows`.
        pub rows: Vec<(u16, u32)>,
        /// Likewise, with indices into `RunDetail.writeRows`.
        pub write_rows: Vec<(u16, u32)>,
        pub history: (usize, usize),
        pub changed: Vec<Rectangle>,
        pub rewritten: Vec<Rectangle>,
        /// A window's PNG, as a data URL.
        pub capture: Option<String>,
        pub logged_frame: Option<usize>,
    }

    pub struct Write {
        pub frame: u64,
        pub step: u32,
        pub bytes: String,
    }

    pub struct Evidence {
        pub step: Option<u32>,
        pub shot: Option<usize>,
        pub cells: Vec<Rectangle>,
        pub comparison: Option<Comparison>,
        /// A PNG of a pixel difference, as a data URL.
        pub picture: Option<String>,
        pub logged_frame: Option<usize>,
    }

    pub struct Comparison {
        pub title: String,
        pub sides: (Screen, Screen),
    }

    pub struct Screen {
        pub label: String,
        pub cols: u16,
        /// Indices into `RunDetail.rows`.
        pub rows: Vec<u32>,
        pub cursor: Option<Cursor>,
        pub marks: Vec<Rectangle>,
        /// The shot that shows the same cells, if the run has one.
        pub shot: Option<usize>,
    }

    pub struct LoggedFrame {
        pub frame_seq: i64,
        pub description: String,
        pub records: Vec<LogRecord>,
        pub intended: Option<Screen>,
    }

    pub struct LogRecord {
        pub line: u64,
        /// Since the frame's first record.
        pub offset_us: Option<i64>,
        pub scope: String,
        pub stage: String,
        pub hash: Option<String>,
    }

    pub struct Paint {
        pub fg: String,
        pub bg: String,
        /// CSS declarations for the font and the lines.
        pub css: String,
        pub is_hidden: bool,
        /// As `show --cell` prints it.
        pub description: String,
        /// The index of the style that a space in this one has.
        pub on_blank: u32,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_typescript_declarations_are_current() {
        let config = ts_rs::Config::new().with_large_int("number");
        let declarations = super::list_declarations(&config).into_iter();
        let expected: String = declarations.map(|text| format!("\nexport {text}\n")).collect();
        let expected = format!("// Generated from ../schema.rs by its test.\n{expected}");
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/report/html/page/schema.d.ts");
        if std::env::var_os("FRAMEAUDIT_UPDATE").is_some() {
            std::fs::write(path, &expected).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == expected, "set FRAMEAUDIT_UPDATE=1");
    }
}
