//! The part of a tool's result that is divided into pages of whole lines.

use std::ops::Range;
use std::sync::LazyLock;

use frameaudit_analyzers::{Region, text};
use regex::Regex;
use serde_json::Value;

use super::output::ToolOutput;

/// Shorter runs are as long as their count in braces.
const MIN_RUN_LENGTH: usize = 8;

/// Box-drawing characters with the spaces around them, or several spaces.
static PADDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" *[\u{2500}-\u{257f}][ \u{2500}-\u{257f}]*| {2,}").expect("the pattern is valid")
});

pub enum Body {
    /// Those of a report.
    Lines(Vec<String>),
    Screen {
        /// Each row of the screen. None for one that has not changed.
        rows: Vec<Option<String>>,
        /// The number of the first row.
        first_row: usize,
        /// Whether each row is printed as `ROW|text`.
        is_numbered: bool,
    },
    /// What `show --format json` prints. A line is a row with its styles.
    Json(Value),
}

impl Body {
    pub const EMPTY: Self = Self::Lines(Vec::new());

    pub fn count_lines(&self) -> usize {
        match self {
            Self::Lines(lines) => lines.len(),
            Self::Screen { rows, .. } => rows.len(),
            Self::Json(screen) => count_items(screen, "history") + count_items(screen, "rows"),
        }
    }

    /// Reduces a screen to its text, and returns the hint that says so.
    pub fn condense(&mut self) -> Option<String> {
        let Self::Screen { rows, is_numbered, .. } = self else { return None };
        for row in rows {
            *row = row.as_deref().map(condense_row).filter(|text| !text.is_empty());
        }
        *is_numbered = true;
        Some("Borders, padding and rows without text are left out, and `x{N}` is N times x. `screen` with a `region`, a larger `max_bytes` or an image has the layout.".to_owned())
    }

    /// Sets `text` or `json` of `output` to the lines in `range`.
    pub fn write_lines(&self, range: Range<usize>, output: &mut ToolOutput) {
        let text = match self {
            Self::Lines(lines) => lines[range].join("\n"),
            Self::Screen { rows, first_row, is_numbered } => {
                let format_row = |index: usize| {
                    let text = text::printable(rows[index].as_ref()?);
                    let number = first_row + index;
                    Some(if *is_numbered { format!("{number}|{text}") } else { text.into_owned() })
                };
                Vec::from_iter(range.filter_map(format_row)).join("\n")
            }
            Self::Json(screen) => return output.json = Some(select_json_rows(screen, range)),
        };
        output.text = Some(text.trim_end().to_owned()).filter(|text| !text.is_empty());
    }
}

fn count_items(screen: &Value, key: &str) -> usize {
    screen[key].as_array().map_or(0, Vec::len)
}

/// `range` indexes the rows of `history` and then those of `rows`.
fn select_json_rows(screen: &Value, range: Range<usize>) -> Value {
    let Some(fields) = screen.as_object() else { return screen.clone() };
    let history_count = count_items(screen, "history");
    let select_field = |(key, value): (&String, &Value)| {
        let Some(items) = value.as_array() else { return (key.clone(), value.clone()) };
        let is_selected = |(index, item): &(usize, &Value)| match key.as_str() {
            "history" => range.contains(index),
            "rows" => range.contains(&(history_count + index)),
            "styles" => {
                let region = item["region"].as_str().and_then(|text| text.parse::<Region>().ok());
                region.is_some_and(|region| range.contains(&usize::from(region.first.row)))
            }
            _ => true,
        };
        let selected = items.iter().enumerate().filter(is_selected);
        (key.clone(), selected.map(|(_, item)| item.clone()).collect())
    };
    Value::Object(fields.iter().map(select_field).collect())
}

fn condense_row(row: &str) -> String {
    let characters = Vec::from_iter(PADDING.replace_all(row, "  ").trim().chars());
    let format_run = |run: &[char]| match run {
        [first, ..] if run.len() >= MIN_RUN_LENGTH && !first.is_alphanumeric() => {
            format!("{first}{{{}}}", run.len())
        }
        _ => String::from_iter(run),
    };
    characters.chunk_by(|a, b| a == b).map(format_run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condensed_row_keeps_its_words_and_numbers() {
        assert_eq!(condense_row("│ ╭─Crew──╮ a b    1000000000 │"), "Crew  a b  1000000000");
        assert_eq!(condense_row("[██████████░░] 80%"), "[█{10}░░] 80%");
        assert_eq!(condense_row("│ ╰────╯ │"), "");
    }
}
