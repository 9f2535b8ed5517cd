//! Findings, locations and names as text, for every output format and the Rust API's errors.

use frameaudit_analyzers::{Finding, Location, Reproduction, text};

/// A table or message omits a variant's variable names if they total more bytes than this.
const MAX_NAMES_LENGTH: usize = 12;

/// A finding as lines of plain text.
pub fn format_finding(finding: &Finding) -> String {
    format_finding_with(finding, |heading, paragraphs| {
        format!("{heading}: {}", escape_controls(&paragraphs.join("\n  ")))
    })
}

/// `format_head` lays out the heading and the paragraphs that may be wrapped. The detail, the path
/// and the command that follow are never wrapped.
pub(super) fn format_finding_with(
    finding: &Finding,
    format_head: impl Fn(&str, &[String]) -> String,
) -> String {
    let Finding { severity, rule, count, message, at, layer, detail, picture, more, .. } = finding;
    let times = if *count > 1 { format!(" ({count} times)") } else { String::new() };
    let paragraphs =
        [Some(message.clone()), format_location_field(at), format_field("layer:", *layer)];
    let paragraphs = paragraphs.into_iter().chain([format_reproduction(finding)]);
    let paragraphs = Vec::from_iter(paragraphs.flatten());
    let detail = detail.iter().flat_map(|detail| detail.lines()).map(|line| format!("| {line}"));
    let fields = [
        format_field("picture:", picture.as_ref()),
        format_field("more:", more.as_ref()),
        format_field("reproducer:", finding.reproducer.as_ref()),
    ];
    let head = format_head(&format!("{severity} {rule}{times}"), &paragraphs);
    let lines = detail.chain(fields.into_iter().flatten());
    lines.fold(head, |text, line| text + "\n  " + escape_controls(&line).trim_end())
}

/// The steps of a finding's reproducer, and how often they reproduced it.
pub(super) fn format_reproduction(finding: &Finding) -> Option<String> {
    /// Bytes of steps that fill a few lines. The reproducer has all.
    const MAX_STEPS_LENGTH: usize = 300;
    let Reproduction { steps, minimal, replays, reproduced } = finding.reproduction.as_deref()?;
    let steps = if steps.is_empty() {
        "none".into()
    } else {
        text::excerpt(&steps.join("; "), MAX_STEPS_LENGTH)
    };
    let label = if *minimal { "steps" } else { "steps, not fully shrunk" };
    Some(match replays {
        0 => format!("{label}: {steps} (not replayed)"),
        _ => format!(
            "{label}: {steps} (reproduced in {reproduced} of {})",
            text::count(replays, "replay")
        ),
    })
}

pub(super) fn format_location_field(at: &Location) -> Option<String> {
    format_field("at:", Some(format_location(at)).filter(|location| !location.is_empty()))
}

fn format_field(name: &str, value: Option<impl std::fmt::Display>) -> Option<String> {
    value.map(|value| format!("{name} {value}"))
}

/// Such as "step 2, screen frame 7, region 1,1-9,1".
pub fn format_location(at: &Location) -> String {
    let lines = match (at.line, at.other_line) {
        (Some(line), Some(other)) => Some(format!("log lines {line} and {other}")),
        (line, _) => format_field("log line", line),
    };
    let parts = [
        at.scenario.clone(),
        at.variant.clone(),
        at.size.map(|size| size.to_string()),
        format_field("step", at.step),
        format_field("screen frame", at.frame),
        at.region.map(|region| {
            if region.first == region.last {
                format!("cell {}", region.first)
            } else {
                format!("region {region}")
            }
        }),
        format_field("pid", at.pid),
        format_field("route", at.route.as_ref()),
        format_field("frameSeq", at.frame_seq),
        lines,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A variant's name, without the variables' names if those are long.
pub fn abbreviate_variant(variant: &str) -> String {
    let pairs: Vec<(&str, &str)> =
        variant.split(',').filter_map(|pair| pair.split_once('=')).collect();
    let is_long = pairs.iter().map(|(name, _)| name.len()).sum::<usize>() > MAX_NAMES_LENGTH;
    let values: Vec<&str> = pairs.iter().map(|(_, value)| *value).collect();
    if is_long && !values.contains(&"") { values.join(",") } else { variant.to_owned() }
}

/// Escapes the control characters other than line ends, so that `lines` cannot drive a terminal.
pub fn escape_controls(lines: &str) -> String {
    lines.lines().map(text::printable).collect::<Vec<_>>().join("\n")
}
