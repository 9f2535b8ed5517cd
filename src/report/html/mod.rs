//! The self-contained HTML report: one page of modules and style, and the data that it shows.

mod logs;
mod overview;
mod run;
mod schema;
mod screens;
mod selection;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use self::overview::Contents;
use crate::report::Report;

/// Each file of `page/` under the name that the others import it by.
macro_rules! modules {
    ($($name:literal),*) => {
        [$((concat!("#", $name), include_str!(concat!("page/", $name, ".js")))),*]
    };
}

const STYLE: &str = include_str!("page/style.css");
const MODULES: &[(&str, &str)] = &modules![
    "address",
    "cells",
    "dom",
    "filmstrip",
    "finding",
    "format",
    "inspector",
    "latency",
    "main",
    "overview",
    "rows",
    "run",
    "screen",
    "scene",
    "sidebar",
    "stage",
    "toolbar"
];
/// The page can load nothing, whatever an app wrote.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; \
                      style-src 'unsafe-inline'; img-src data:";

/// Writes the report on a run, a comparison, a suite or a log.
pub fn write(report: &Report, out: &Path) -> Result<()> {
    crate::render::screenshot::save(out, page(report)?.as_bytes())
}

pub fn page(report: &Report) -> Result<String> {
    let contents = Contents::new(report);
    let mut data = format_json_element("overview", &contents.build_overview())?;
    // Each run is an element of its own, which the page parses only when it shows that run.
    let mut remaining_budget = selection::BUDGET;
    let selected = selection::select_runs(&contents);
    for index in 0..contents.runs.len() {
        let budget =
            selected.contains(&index).then(|| remaining_budget / selected.range(index..).count());
        let detail = run::build_detail(&contents, index, budget);
        let element = format_json_element(&format!("run-{index}"), &detail)?;
        remaining_budget -= element.len().min(budget.unwrap_or(0));
        data += &element;
    }
    let urls = MODULES.iter().map(|(name, source)| {
        (*name, screens::encode_data_url("text/javascript", source.as_bytes()))
    });
    let imports = serde_json::to_string(&BTreeMap::from_iter(urls))?;
    Ok(format!(
        r##"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>frameaudit</title>
<link rel="icon" href="data:,">
<style>
{STYLE}</style>
<script type="importmap">{{"imports":{imports}}}</script>
</head>
<body>
<noscript>This report needs JavaScript.</noscript>
<div id="app"></div>
{data}<script type="module">import "#main";</script>
</body>
</html>
"##
    ))
}

fn format_json_element(id: &str, value: &impl Serialize) -> Result<String> {
    // Without a `<`, no text can end the element that holds it.
    let json = serde_json::to_string(value)?.replace('<', "\\u003c");
    Ok(format!("<script type=\"application/json\" id=\"data-{id}\">{json}</script>\n"))
}
