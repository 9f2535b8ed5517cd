//! What each tool takes. A model reads these comments as the descriptions of the fields.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// The program and its arguments, such as ["node", "app.mjs"]. No shell is involved.
    pub command: Vec<String>,
    /// A name for the other tools to use, such as "worker". Default: s1, s2, ...
    pub session: Option<String>,
    /// COLSxROWS. Default: 80x24.
    pub size: Option<String>,
    /// Variables to set for the app.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The app's working directory. Default: the server's.
    pub cwd: Option<String>,
    /// Rarer settings, such as "timeout 30s" (for each step; default 10s), "palette light",
    /// "allow flicker", "expect-route crew", "max-latency 50ms", "dump" (keep drawlists), or
    /// "window" (an X11 app; sizes are then in pixels).
    #[serde(default)]
    pub settings: Vec<String>,
    /// The size limit of the result. Default: 8000.
    pub max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Do {
    /// The name that `start` gave.
    pub session: String,
    /// One step each, such as ["key 3", "wait Crew", "type 'two words'", "key enter"].
    pub steps: Vec<String>,
    /// What to return of the screen: the rows that "changed" (default), the "full" screen, or "none".
    #[serde(default)]
    pub screen: Extent,
    /// Also return the rows that have scrolled off the screen, above it.
    #[serde(default)]
    pub history: bool,
    /// The size limit of the result. Default: 8000.
    pub max_bytes: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Extent {
    #[default]
    Changed,
    Full,
    None,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Screen {
    /// A session's name (up or stopped), or the path of a run directory or an asciicast.
    #[serde(alias = "path")]
    pub session: String,
    /// "text" (default), a PNG "image", or "json" with the colours and styles of each run of cells.
    #[serde(default)]
    pub format: Form,
    /// The screen as it was after this step; 0 is the start-up. Default: the latest screen.
    pub step: Option<u32>,
    /// The screen at this frame, as a finding numbers it.
    pub frame: Option<u64>,
    /// Only these cells: COL,ROW-COL,ROW, counting from 1.
    pub region: Option<String>,
    /// COL,ROW: in place of the screen, tell this cell's style and which frame, step and bytes wrote it.
    pub cell: Option<String>,
    /// Also return the rows that have scrolled off the screen, above it.
    #[serde(default)]
    pub history: bool,
    /// The number of lines to skip, to read on where a result ended.
    pub offset: Option<usize>,
    /// The size limit of the result. Default: 8000.
    pub max_bytes: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Form {
    #[default]
    Text,
    #[serde(alias = "png")]
    Image,
    Json,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    /// A session's name (up or stopped), or the path of a run directory, a frame-audit log (NDJSON),
    /// an asciicast or a directory of drawlist dumps.
    #[serde(alias = "path")]
    pub session: String,
    /// Add the tables: each step's cost, and the log's stages, routes, latencies and opcodes.
    #[serde(default)]
    pub full: bool,
    /// In place of a verdict, list the log's records of the frame with this frameSeq, from every layer.
    pub frame_seq: Option<i64>,
    /// In place of a verdict, list the log's records of this stage, such as "table.layout".
    pub stage: Option<String>,
    /// In place of a verdict, list the log's records of this route's frames.
    pub route: Option<String>,
    /// In a log of several runs, only the one with this pid.
    pub pid: Option<i64>,
    /// In a log of several runs, only the one that wrote last.
    #[serde(default)]
    pub latest_pid: bool,
    /// The number of lines to skip, to read on where a result ended.
    pub offset: Option<usize>,
    /// The size limit of the result. Default: 8000.
    pub max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compare {
    /// A session's name (up or stopped), or the path of a run directory, log, asciicast, snapshot,
    /// drawlist dump or PNG file.
    pub a: String,
    /// Another of the same kind.
    pub b: String,
    /// Return every finding in full.
    #[serde(default)]
    pub full: bool,
    /// The number of lines to skip, to read on where a result ended.
    pub offset: Option<usize>,
    /// The size limit of the result. Default: 8000.
    pub max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// The name that `start` gave.
    pub session: String,
}
