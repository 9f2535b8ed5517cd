//! The table of steps.

use comfy_table::ContentArrangement;
use frameaudit_analyzers::recording::Settled;
use frameaudit_analyzers::steps::StepCost;
use frameaudit_analyzers::text;

use super::{TextOptions, format_count, format_duration};

/// A shorter excerpt does not identify a step.
const MIN_STEP_WIDTH: usize = 14;
const MAX_ROUTE_WIDTH: usize = 20;

/// A heading, and the cell of each step.
type Column = (&'static str, fn(&StepCost) -> Option<String>);

const SCREEN: [Column; 6] = [
    (">first\nbyte", |step| step.first_byte_us.map(format_duration)),
    (">\ndone", |step| step.duration_us.map(format_duration)),
    (">screen\nframes", |step| format_nonzero(step.frames)),
    (">\nbytes", |step| format_nonzero(step.bytes)),
    (">cells\nwritten", |step| format_nonzero(step.cells_written)),
    (">cells\nchanged", |step| format_nonzero(step.cells_changed)),
];

const LOG: [Column; 3] = [
    (">logged\nframes", |step| format_nonzero(step.log.as_ref()?.frames)),
    ("\nroute", |step| Some(text::excerpt(step.log.as_ref()?.route.as_ref()?, MAX_ROUTE_WIDTH))),
    (">worst\nlatency", |step| step.log.as_ref()?.worst_latency_us.map(format_duration)),
];

const REMARKS: [Column; 1] = [("", format_remarks)];

/// The settling outcomes after which the screen may have been read early.
const LEGEND: [(Settled, &str); 3] = [
    (Settled::Quiet, "process state unavailable; the step ended after 150 ms without output"),
    (Settled::Busy, "the app did not become idle; the step ended at the settling timeout"),
    (Settled::Unread, "the app did not read the input before the settling timeout"),
];

pub fn format_steps(steps: &[StepCost], options: TextOptions) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let (all, fits) = format_table(steps, options, &[&SCREEN[..], &LOG, &REMARKS].concat());
    let has_log = steps.iter().any(|step| step.log.is_some());
    let tables = match fits || !has_log {
        true => all,
        false => format!(
            "{}\n\n{}",
            format_table(steps, options, &[&SCREEN[..], &REMARKS].concat()).0,
            format_table(steps, options, &LOG).0
        ),
    };
    let legend = LEGEND
        .iter()
        .filter(|(outcome, _)| steps.iter().any(|step| step.settled == Some(*outcome)));
    legend.fold(tables, |text, (outcome, meaning)| format!("{text}\n{outcome}: {meaning}"))
}

/// The columns that are not empty, with the steps truncated to the remaining width, and whether that fits.
fn format_table(steps: &[StepCost], options: TextOptions, columns: &[Column]) -> (String, bool) {
    let used: Vec<&Column> =
        columns.iter().filter(|(_, cell)| steps.iter().any(|step| cell(step).is_some())).collect();
    let headings: Vec<&str> =
        [">\n#", "\nstep"].into_iter().chain(used.iter().map(|(heading, _)| *heading)).collect();
    let draw = |step_width: usize| {
        let mut table = options.create_table(&headings);
        table.set_content_arrangement(ContentArrangement::Disabled);
        for step in steps {
            let name = [
                format_nonzero(step.step.into()),
                Some(text::excerpt(step.action.as_str(), step_width - 1)),
            ];
            let cells = name.into_iter().chain(used.iter().map(|(_, cell)| cell(step)));
            table.add_row(cells.map(Option::unwrap_or_default));
        }
        let widths = table.column_max_content_widths();
        let total = widths.iter().map(|&width| usize::from(width) + 1).sum::<usize>() - 1;
        (table.trim_fmt(), total, usize::from(widths[1]))
    };
    let (max_width, (whole, total, step_width)) =
        (usize::from(options.width), draw(options.width.into()));
    if total <= max_width {
        return (whole, true);
    }
    let (cut, total, _) = draw((step_width + max_width).saturating_sub(total).max(MIN_STEP_WIDTH));
    (cut, total <= max_width)
}

fn format_nonzero(count: u64) -> Option<String> {
    (count > 0).then(|| format_count(count))
}

fn format_remarks(step: &StepCost) -> Option<String> {
    let uncertain =
        step.settled.filter(|outcome| LEGEND.iter().any(|(listed, _)| listed == outcome));
    let remarks = [
        (!step.ok).then(|| "FAILED".to_owned()),
        uncertain.map(|outcome| outcome.to_string()),
        step.no_response.then(|| "no-response".to_owned()),
        (step.images > 0).then(|| text::count(step.images, "image")),
    ];
    remarks.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
}
