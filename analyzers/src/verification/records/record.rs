//! The fields of one `frame.intended` record.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::recording::REDACTED_ROW;
use crate::verification::Unverified;
use crate::{Size, text};

/// The cells that a frame covers, on a terminal of `size`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Viewport {
    pub size: Size,
    pub rows: Range<u16>,
    pub cols: Range<u16>,
}

pub struct Record {
    pub viewport: Viewport,
    pub has_colors: bool,
    /// The changed rows, by their index from the viewport's top.
    pub rows: Vec<(u16, Row)>,
    /// Why the first invalid row is invalid.
    pub row_error: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Row {
    Text { width: u16, text: String, unknown_spans: Vec<[u16; 2]> },
    Unknown(Unverified),
}

#[derive(Deserialize)]
struct RowItems(CellCount, String, #[serde(default)] Vec<[CellCount; 2]>);

/// A number of rows or columns, in any form that [`parse_integer`] accepts.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct CellCount(u16);

impl TryFrom<Value> for CellCount {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let count = parse_integer(&value).and_then(|count| count.try_into().ok());
        count.map(Self).ok_or("expected an integer from 0 to 65535")
    }
}

/// Accepts `7`, `7.0` and `"7"`, as the parser of the log's other records does.
pub fn parse_integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| {
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
        (number.fract() == 0.0).then_some(number as i64)
    })
}

impl Record {
    pub fn parse(mut fields: Map<String, Value>) -> Result<Self> {
        // Many serializers write an absent optional field as null.
        fields.retain(|_, value| !value.is_null());
        let size = fields.get("size").and_then(|size| <[CellCount; 2]>::deserialize(size).ok());
        let [CellCount(cols), CellCount(rows)] = size.context("`size` is not [columns, rows]")?;
        let size = Size::new(cols, rows).for_terminal()?;
        let viewport = Viewport {
            size,
            rows: parse_range(&fields, ["top", "height"], rows)?,
            cols: parse_range(&fields, ["left", "width"], cols)?,
        };
        let has_colors =
            fields.get("colors").is_none_or(|colors| colors != false && colors != "false");
        let Some(Value::Object(rows)) = fields.remove("rows") else {
            anyhow::bail!("`rows` is not an object")
        };
        let mut record = Self { viewport, has_colors, rows: Vec::new(), row_error: None };
        for (key, value) in rows {
            let height = record.viewport.rows.len();
            let index = key.parse().ok().filter(|&index: &u16| usize::from(index) < height);
            let index = index.with_context(|| {
                format!("the row key `{}` is not an index below {height}", text::excerpt(&key, 20))
            })?;
            let row = parse_row(value).unwrap_or_else(|error| {
                record.row_error.get_or_insert(format!("row {index} {error}"));
                Row::Unknown(Unverified::InvalidRecord)
            });
            record.rows.push((index, row));
        }
        Ok(record)
    }
}

/// The range that the fields `keys` give as a start and a length. It defaults to `0..limit`.
fn parse_range(fields: &Map<String, Value>, keys: [&str; 2], limit: u16) -> Result<Range<u16>> {
    let [start, length] = keys.map(|key| {
        let value = fields.get(key).map(CellCount::deserialize).transpose().ok();
        let value = value.map(|count| count.map(|CellCount(count)| count));
        value.with_context(|| format!("`{key}` is not a whole number from 0 to {}", u16::MAX))
    });
    let start = start?.unwrap_or(0);
    Ok(start..start.saturating_add(length?.unwrap_or(limit.saturating_sub(start))))
}

fn parse_row(value: Value) -> Result<Row> {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\P{Cc}|\x1b\[[0-9;:]*m|\x1b\]8;\P{Cc}*(?:\x07|\x1b\\))*$")
            .expect("the pattern is valid")
    });
    if value == REDACTED_ROW {
        return Ok(Row::Unknown(Unverified::Secret));
    }
    let RowItems(CellCount(width), text, spans) =
        serde_json::from_value(value).ok().context("is not [width, text]")?;
    ensure!(TEXT.is_match(&text), "has a control other than SGR and OSC 8");
    let unknown_spans = spans.into_iter().map(|span| span.map(|CellCount(col)| col)).collect();
    Ok(Row::Text { width, text, unknown_spans })
}
