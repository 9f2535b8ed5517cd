//! What the audit logs add to the page: latencies, and the records of single frames.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use frameaudit_analyzers::log::records::{Entry, Filter, Lister};
use frameaudit_analyzers::log::{self, Summary};
use frameaudit_analyzers::{source, text};

use super::overview::Contents;
use super::schema::{Latency, LogRecord, LogSummary, LoggedFrame};

const MAX_LOG_RUNS: usize = 24;
/// A frame has about 20 records. A log that repeats one `frameSeq` could have any number.
const MAX_RECORDS_PER_FRAME: usize = 64;

/// A pid and a `frameSeq`.
pub type FrameKey = (Option<i64>, i64);

pub fn summarize_logs(contents: &Contents, notes: &mut Vec<String>) -> Vec<LogSummary> {
    let mut runs = Vec::from_iter(contents.report.runs.iter().enumerate());
    runs.sort_by_key(|(_, run)| Reverse(run.all.latency_us.total.map(|total| total.worst)));
    if runs.len() > MAX_LOG_RUNS {
        notes.push(format!(
            "This page has the latencies of the slowest {MAX_LOG_RUNS} of {} logged runs.",
            runs.len()
        ));
    }
    let summarize = |(index, run): (usize, &log::Run)| {
        let owner = contents.list_results().find(|(_, result)| result.log_runs.contains(&index));
        let pid = run.pid.map(|pid| format!("pid {pid}"));
        let name = owner.map(|(owner, _)| contents.runs[owner].name.clone());
        let counts = [text::count(run.records, "record"), text::count(run.all.frames, "frame")];
        let parts = [pid.clone().filter(|_| name.is_some()), run.mode.map(|mode| mode.to_string())];
        let fates = run.all.fates.iter().filter(|(_, count)| *count > 0);
        let mut routes =
            Vec::from_iter(run.routes.iter().map(|(route, summary)| (&**route, summary)));
        routes
            .sort_by_key(|(_, summary)| Reverse(summary.latency_us.total.map(|total| total.worst)));
        routes.extend((routes.len() != 1).then_some(("all routes", &run.all)));
        LogSummary {
            name: name.or(pid).unwrap_or_else(|| "log".into()),
            description: Vec::from_iter(parts.into_iter().flatten().chain(counts)).join(", "),
            fates: fates.map(|(fate, count)| (fate.to_string(), count)).collect(),
            latencies: routes.into_iter().flat_map(list_latencies).collect(),
        }
    };
    runs.into_iter().take(MAX_LOG_RUNS).map(summarize).collect()
}

fn list_latencies((route, summary): (&str, &Summary)) -> impl Iterator<Item = Latency> {
    summary.latency_us.named().into_iter().filter_map(move |(stage, percentiles)| {
        percentiles.map(|percentiles| Latency {
            route: text::printable(route).into_owned(),
            frame_count: summary.frames,
            stage: stage.into(),
            median_us: percentiles.median,
            p95_us: percentiles.p95,
            worst_us: percentiles.worst,
        })
    })
}

/// The records of the frames with `keys`, from the log at `path`. `runs` supply their fates.
pub fn read_frames(
    path: &Path,
    keys: &BTreeSet<FrameKey>,
    runs: &[log::Run],
) -> Result<BTreeMap<FrameKey, LoggedFrame>> {
    let mut entries = BTreeMap::<FrameKey, Vec<Entry>>::new();
    Lister::new(&Filter::default()).read(source::open(path)?, |entry| {
        if let Some(key) = entry.frame.map(|seq| (entry.pid, seq)).filter(|key| keys.contains(key))
        {
            let records = entries.entry(key).or_default();
            records.extend((records.len() < MAX_RECORDS_PER_FRAME).then_some(entry));
        }
    })?;
    let frames = runs
        .iter()
        .flat_map(|run| run.frames.iter().map(|frame| ((run.pid, frame.id.seq), frame.fate)));
    let fates = BTreeMap::from_iter(frames.filter(|(key, _)| keys.contains(key)));
    let convert = |(key, mut entries): (FrameKey, Vec<Entry>)| {
        entries.sort_by_key(|entry| (entry.time, entry.line));
        let start = entries.iter().find_map(|entry| entry.time);
        let route = entries.iter().find_map(|entry| entry.route.as_deref());
        let parts = [
            key.0.map(|pid| format!("pid {pid}")),
            route.map(|route| format!("route {}", text::excerpt(route, 60))),
            fates.get(&key).map(ToString::to_string),
        ];
        let frame = LoggedFrame {
            frame_seq: key.1,
            description: Vec::from_iter(parts.into_iter().flatten()).join(", "),
            records: entries.iter().map(|entry| convert_record(entry, start)).collect(),
            intended: None,
        };
        (key, frame)
    };
    Ok(entries.into_iter().map(convert).collect())
}

fn convert_record(entry: &Entry, start: Option<log::Epoch>) -> LogRecord {
    let hash = entry.fields().into_iter().find(|(key, _)| key == "hash32");
    LogRecord {
        line: entry.line,
        offset_us: entry.time.zip(start).map(|(time, start)| time.saturating_sub(start)),
        scope: text::excerpt(entry.scope.as_deref().unwrap_or_default(), 40),
        stage: text::excerpt(&entry.stage, 60),
        hash: hash.map(|(_, hash)| text::excerpt(&hash, 20)),
    }
}
