//! The runs of a frame-audit log.

use frameaudit_analyzers::log::{self, Fate, Native, Run, Stage, Summary};
use frameaudit_analyzers::text;

use super::{TextOptions, format_count, format_duration};

/// With more runs than this, only the list of them is shown.
const MAX_IN_DETAIL: usize = 8;
const TOP_OPCODES: usize = 3;
/// Leaves room for the other columns in 80.
const ROUTE_WIDTH: usize = 16;

/// The stages that every frame passes, unless a newer one replaces it.
const PIPELINE: [Stage; 8] = [
    Stage::Built,
    Stage::Submitted,
    Stage::Payload,
    Stage::SubmitResult,
    Stage::NativeSummary,
    Stage::Accepted,
    Stage::PresentResult,
    Stage::Completed,
];

/// All that is known of each run.
pub fn format_runs(runs: &[Run], options: TextOptions) -> String {
    format_sections(
        runs,
        options,
        &[format_stages, format_fates, format_latencies, format_opcodes, format_tables],
    )
}

/// Only the stages and routes, to stand beside a table of steps.
pub fn format_runs_briefly(runs: &[Run], options: TextOptions) -> String {
    format_sections(runs, options, &[format_stages, format_fates])
}

fn format_sections(
    runs: &[Run],
    options: TextOptions,
    parts: &[fn(&Run, TextOptions) -> String],
) -> String {
    let mut sections = Vec::from_iter((runs.len() > 1).then(|| format_list(runs, options)));
    if runs.len() > MAX_IN_DETAIL {
        sections
            .push("Choose runs with --pid or --latest-pid to see their stages and routes.".into());
        return sections.join("\n\n");
    }
    for run in runs {
        sections.push(format_heading(run, options));
        if run.all.frames > 0 {
            sections.extend(parts.iter().map(|part| part(run, options)));
        }
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}

fn format_list(runs: &[Run], options: TextOptions) -> String {
    let mut list = options.create_table(&[
        ">pid",
        "mode",
        "started",
        ">records",
        ">frames",
        ">completed",
        ">failed",
        ">lost",
    ]);
    for run in runs {
        let counts = [Fate::Completed, Fate::Failed, Fate::Lost].map(|fate| run.all.fates.of(fate));
        let counts = [run.records, run.all.frames].into_iter().chain(counts).map(format_count);
        let names = [
            format_optional(run.pid),
            format_optional(run.mode),
            format_optional(run.started.map(log::iso)),
        ];
        list.add_row(names.into_iter().chain(counts).collect::<Vec<_>>());
    }
    format!("{}\n{}", text::count(runs.len(), "run"), list.trim_fmt())
}

fn format_optional(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn format_heading(run: &Run, options: TextOptions) -> String {
    let elapsed =
        run.started.zip(run.ended).map(|(start, end)| format_duration(start.abs_diff(end)));
    let facts = [
        run.pid.map(|pid| format!("pid {pid}")),
        run.mode.map(|mode| format!("{mode} mode")),
        Some(text::count(run.records, "record")),
        run.started
            .zip(elapsed)
            .map(|(start, elapsed)| format!("{elapsed} from {}", log::iso(start))),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    format!("{facts}\n{}", textwrap::fill(&format_outcome(run), usize::from(options.width)))
}

/// "218 frames submitted: 177 completed, 41 coalesced"
pub fn format_outcome(run: &Run) -> String {
    let fates = run.all.fates.iter().filter(|(_, count)| *count > 0);
    let fates =
        fates.map(|(fate, count)| format!("{count} {}", fate.to_string().replace('_', " ")));
    let submitted = format!("{} submitted", text::count(run.all.frames, "frame"));
    if run.all.frames == 0 { submitted } else { format!("{submitted}: {}", text::list(fates)) }
}

fn format_stages(run: &Run, options: TextOptions) -> String {
    let mut stages = options.create_table(&["stage", "scope", ">records"]);
    let is_listed = |stage: Stage| {
        PIPELINE.contains(&stage)
            || stage.is_error()
            || matches!(stage, Stage::Coalesced | Stage::Overwritten | Stage::SubmitStale)
    };
    for (stage, scope, count) in run.stages.0.iter().filter(|(stage, ..)| is_listed(*stage)) {
        stages.add_row([stage.to_string(), scope.to_string(), count.to_string()]);
    }
    let Native { headers, summaries, payloads } = run.native;
    let native = (run.native != Native::default()).then(|| {
        format!("\nnative records: {headers} headers, {summaries} summaries, {payloads} payloads")
    });
    stages.trim_fmt() + &native.unwrap_or_default()
}

/// The busiest first, then all of them unless that is the same.
fn list_routes(run: &Run) -> Vec<(String, &Summary)> {
    let named = run.routes.iter().map(|(name, route)| (text::excerpt(name, ROUTE_WIDTH), route));
    let mut routes: Vec<_> = named.collect();
    routes.sort_by_key(|(_, route)| std::cmp::Reverse(route.frames));
    if routes.first().is_none_or(|(_, busiest)| busiest.frames < run.all.frames) {
        routes.push(("(all)".into(), &run.all));
    }
    routes
}

fn format_fates(run: &Run, options: TextOptions) -> String {
    let occurring =
        run.all.fates.iter().filter(|(fate, count)| *count > 0 || *fate == Fate::Completed);
    let occurring: Vec<Fate> = occurring.map(|(fate, _)| fate).collect();
    let names = occurring.iter().map(|fate| match fate {
        Fate::DroppedAtShutdown => ">dropped".into(),
        fate => format!(">{}", fate.to_string().replace('_', " ")),
    });
    let names: Vec<String> = names.collect();
    let headings = ["route", ">frames"].into_iter().chain(names.iter().map(String::as_str));
    let mut fates = options.create_table(&headings.chain([">bytes/frame"]).collect::<Vec<_>>());
    for (name, route) in list_routes(run) {
        let counts = occurring.iter().map(|&fate| route.fates.of(fate));
        let counts = [route.frames].into_iter().chain(counts).chain([route.bytes / route.frames]);
        fates.add_row([name].into_iter().chain(counts.map(format_count)).collect::<Vec<_>>());
    }
    fates.trim_fmt()
}

fn format_latencies(run: &Run, options: TextOptions) -> String {
    if run.all.latency_us.total.is_none() {
        return String::new();
    }
    let mut latencies = options.create_table(&["route", ">queue", ">submit", ">present", ">total"]);
    let millis = |micros: u64| format!("{:.*}", usize::from(micros < 9_950), micros as f64 / 1e3);
    for (name, route) in list_routes(run) {
        let phases = route.latency_us.named().map(|(_, phase)| {
            format_optional(
                phase.map(|phase| [phase.median, phase.p95, phase.worst].map(millis).join("/")),
            )
        });
        latencies.add_row([name].into_iter().chain(phases).collect::<Vec<_>>());
    }
    format!("latency in ms, as median/95th percentile/worst\n{}", latencies.trim_fmt())
}

fn format_opcodes(run: &Run, options: TextOptions) -> String {
    if run.all.opcodes.is_empty() {
        return String::new();
    }
    let mut opcodes = options.create_table(&["route", "top opcodes"]);
    for (name, route) in list_routes(run) {
        let top = route.opcodes.iter().take(TOP_OPCODES);
        let top = top.map(|(opcode, count)| format!("{opcode} {}", format_count(*count)));
        opcodes.add_row([name, text::list(top)]);
    }
    opcodes.trim_fmt()
}

fn format_tables(run: &Run, options: TextOptions) -> String {
    if run.tables.is_empty() {
        return String::new();
    }
    let mut tables =
        options.create_table(&["table", "route", ">rows", ">visible", ">bodyH", ">h", ">layouts"]);
    for log::Table { id, route, last, layouts, .. } in &run.tables {
        tables.add_row([
            text::excerpt(id, 2 * ROUTE_WIDTH),
            format_optional(route.as_ref().map(|route| text::excerpt(route, ROUTE_WIDTH))),
            last.rows.to_string(),
            last.visible_rows.to_string(),
            format_optional(last.body_height),
            format_optional(last.height),
            format_count(*layouts),
        ]);
    }
    tables.trim_fmt()
}
