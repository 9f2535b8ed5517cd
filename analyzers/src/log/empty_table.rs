//! A table has rows and shows none.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::json::Value;
use super::record::{self, Record};
use super::{MAX_NAMES, name};
use crate::{Finding, Layer, Location, Rule, Severity, Size, Verdict, text};

/// One `table.layout` record.
#[derive(Clone, Debug, Serialize)]
pub struct Layout {
    pub rows: i64,
    pub visible_rows: i64,
    pub height: Option<i64>,
    pub header_height: Option<i64>,
    pub body_height: Option<i64>,
    pub start_index: Option<i64>,
    pub end_index: Option<i64>,
    pub viewport: Option<Size>,
    #[serde(skip)]
    pub line: u64,
}

/// A table on one route, over all the times that it was mounted.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// As it was last mounted.
    pub id: String,
    /// Its kind, and which of the tables of that kind that are mounted at once it is.
    #[serde(skip)]
    pub(super) key: (Kind, usize),
    /// [`Tables::frame`] at its last layout.
    #[serde(skip)]
    frame: u64,
    pub route: Option<String>,
    pub layouts: u64,
    pub empty_layouts: u64,
    pub last: Layout,
    #[serde(skip)]
    first_empty: Option<Layout>,
}

/// A route, and what of a table's id is the same each time that it is mounted.
type Kind = (Option<String>, String);

#[derive(Clone, Default)]
pub struct Tables {
    kinds: BTreeMap<Kind, Vec<Table>>,
    count: usize,
    /// The line of the first empty layout of a table past the limit of [`MAX_NAMES`].
    untracked_empty_line: Option<u64>,
    /// Rises between the layouts of one frame and those of the next.
    pub frame: u64,
}

impl Tables {
    pub fn layout(&mut self, record: &Record, line: u64) {
        let [id, cols, viewport_rows, numbers @ ..] = record.fields([
            "tableId",
            "viewportCols",
            "viewportRows",
            "rowCount",
            "visibleRows",
            "h",
            "headerHeight",
            "bodyH",
            "startIndex",
            "endIndex",
        ]);
        let [rows, visible_rows, height, header_height, body_height, start_index, end_index] =
            numbers.map(Value::integer);
        let (Some(rows), Some(visible_rows)) = (rows, visible_rows) else { return };
        let viewport = record::size([cols, viewport_rows]);
        let last = Layout {
            rows,
            visible_rows,
            height,
            header_height,
            body_height,
            start_index,
            end_index,
            viewport,
            line,
        };
        let id = name(id).unwrap_or_default();
        let kind = (name(record.route), lasting_id(&id));
        // A new id is a table that was mounted again, unless that one is in this frame too.
        let known = self.kinds.get(&kind).map_or(&[][..], Vec::as_slice);
        let same = known.iter().position(|table| table.id == id);
        let index = same.or_else(|| known.iter().position(|table| table.frame < self.frame));
        if index.is_none() && self.count == MAX_NAMES {
            self.untracked_empty_line =
                self.untracked_empty_line.or(last.is_empty().then_some(line));
            return;
        }
        let tables = self.kinds.entry(kind.clone()).or_default();
        let table = match index {
            Some(index) => &mut tables[index],
            None => {
                self.count += 1;
                tables.push_mut(Table {
                    id: String::new(),
                    route: kind.0.clone(),
                    key: (kind, tables.len()),
                    frame: 0,
                    layouts: 0,
                    empty_layouts: 0,
                    last: last.clone(),
                    first_empty: None,
                })
            }
        };
        table.layouts += 1;
        if last.is_empty() {
            table.empty_layouts += 1;
            table.first_empty.get_or_insert_with(|| last.clone());
        }
        (table.id, table.frame, table.last) = (id, self.frame, last);
    }

    pub fn finish(self, verdict: &mut Verdict) -> Vec<Table> {
        let tables: Vec<Table> = self.kinds.into_values().flatten().collect();
        verdict.findings.extend(tables.iter().filter_map(Table::finding));
        if let Some(line) = self.untracked_empty_line {
            let message = format!(
                "a table has rows and shows none; whether it recovered is unknown, since the run \
                 is past the limit of {MAX_NAMES} tables"
            );
            let at = Location { line: Some(line), ..Location::default() };
            verdict.add(Finding::new(Rule::EmptyTable, message).at(at).blame(Layer::View));
        }
        tables
    }
}

/// `Widget_4_185_crew` without the numbers, which change each time that it is mounted.
fn lasting_id(id: &str) -> String {
    let Some((scope, own)) = id.rsplit_once('_') else { return id.into() };
    let parts = scope.split('_').filter(|part| part.parse::<u64>().is_err());
    parts.chain([own]).collect::<Vec<_>>().join("_")
}

impl Table {
    fn finding(&self) -> Option<Finding> {
        let stays = self.last.is_empty();
        let layout = if stays { &self.last } else { self.first_empty.as_ref()? };
        let when = match stays {
            true => "shows none".into(),
            false => format!("showed none in {} of {} layouts", self.empty_layouts, self.layouts),
        };
        let (id, rows) = (text::printable(&self.id), text::count(layout.rows, "row"));
        let message = format!("table `{id}` has {rows} and {when} ({layout}): {}", layout.cause());
        let (route, size, line) = (self.route.clone(), layout.viewport, Some(layout.line));
        let at = Location { route, size, line, ..Location::default() };
        let finding = Finding::new(Rule::EmptyTable, message).at(at).blame(Layer::View);
        let severity = if stays { Severity::Error } else { Severity::Warning };
        Some(Finding { severity, count: self.empty_layouts, ..finding })
    }
}

impl Layout {
    /// What two runs of one app should agree on, however far each has scrolled.
    pub(super) fn shape(&self) -> impl PartialEq + use<> {
        (self.rows, self.visible_rows, self.height, self.body_height)
    }

    fn is_empty(&self) -> bool {
        self.rows > 0 && (self.visible_rows <= 0 || self.has_empty_range())
    }

    fn has_empty_range(&self) -> bool {
        self.start_index.zip(self.end_index).is_some_and(|(start, end)| start >= end)
    }

    fn cause(&self) -> String {
        match (self.height, self.body_height) {
            (Some(..=0), _) => "its parent allocated a height of 0 or less".into(),
            (Some(height), Some(..=0)) => format!(
                "its border and header fill the {} that its parent allocated",
                text::count(height, "line")
            ),
            _ if self.has_empty_range() => "its scroll offset is past its last row".into(),
            _ => "its body is less than one row high".into(),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.height.map(|height| format!("h {height}")),
            self.body_height.map(|height| format!("bodyH {height}")),
            Some(format!("visibleRows {}", self.visible_rows)),
            self.start_index
                .zip(self.end_index)
                .map(|(start, end)| format!("index {start}..{end}")),
        ];
        f.write_str(&text::list(parts.into_iter().flatten()))
    }
}
