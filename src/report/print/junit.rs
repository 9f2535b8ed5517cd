//! A report as JUnit XML that is valid against Jenkins' `junit-10.xsd`: a suite for each scenario,
//! and a test case for each size and variant.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use frameaudit_analyzers::steps::StepCost;
use frameaudit_analyzers::{Severity, Verdict};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::matrix;
use crate::report::{Report, Status, escape_controls, format_finding};

const DEFAULT_NAME: &str = "frameaudit";

struct TestCase<'a> {
    suite: &'a str,
    name: String,
    status: Status,
    verdict: &'a Verdict,
    duration: Duration,
    run_directory: Option<&'a Path>,
}

pub fn write_report(out: impl Write, report: &Report) -> io::Result<()> {
    let cases = collect_cases(report);
    let mut writer = Writer::new_with_indent(out, ' ', 4);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_group(&mut writer, "testsuites", DEFAULT_NAME, &cases, |writer| {
        cases.chunk_by(|a, b| a.suite == b.suite).try_for_each(|suite| {
            write_group(writer, "testsuite", suite[0].suite, suite, |writer| {
                suite.iter().try_for_each(|case| write_case(writer, case))
            })
        })
    })
}

/// One case for a log or a comparison, and none for a shard that has no scenario.
fn collect_cases(report: &Report) -> Vec<TestCase<'_>> {
    let whole = || TestCase {
        suite: DEFAULT_NAME,
        name: report.path.as_deref().unwrap_or(DEFAULT_NAME.as_ref()).display().to_string(),
        status: report.status,
        verdict: &report.verdict,
        duration: Duration::ZERO,
        run_directory: None,
    };
    if report.summaries.contains_key("compared")
        || (report.results.is_empty() && report.path.is_some())
    {
        return vec![whole()];
    }
    let cases = matrix::list_cases(report).into_iter().map(|case| {
        let result = case.shown;
        let name = [result.scenario.clone(), Some(result.size.to_string()), result.variant.clone()];
        TestCase {
            suite: result.scenario.as_deref().unwrap_or(DEFAULT_NAME),
            name: name.into_iter().flatten().collect::<Vec<_>>().join(" "),
            status: result.status,
            verdict: if report.results.len() == 1 { &report.verdict } else { &result.verdict },
            duration: get_duration(if result.steps.is_empty() {
                &report.steps
            } else {
                &result.steps
            }),
            run_directory: Some(&result.directory),
        }
    });
    let mut cases: Vec<_> = cases.collect();
    // A fault of the suite as a whole, such as `run-incomplete`, is in none of its results.
    if report.status == Status::Fail && cases.iter().all(|case| case.status == Status::Pass) {
        cases.push(whole());
    }
    cases
}

/// Writes a `tag` element with the totals of `cases`.
fn write_group<W: Write>(
    writer: &mut Writer<W>,
    tag: &str,
    name: &str,
    cases: &[TestCase],
    write_children: impl FnOnce(&mut Writer<W>) -> io::Result<()>,
) -> io::Result<()> {
    let failure_count = cases.iter().filter(|case| case.status == Status::Fail).count();
    let attributes = [
        ("name", &*sanitize_text(name)),
        ("tests", &cases.len().to_string()),
        ("failures", &failure_count.to_string()),
        ("errors", "0"),
        ("time", &format_seconds(cases.iter().map(|case| case.duration).sum())),
    ];
    let element = writer.create_element(tag).with_attributes(attributes);
    element.write_inner_content(write_children).map(drop)
}

fn write_case(writer: &mut Writer<impl Write>, case: &TestCase) -> io::Result<()> {
    let attributes = [
        ("name", &*sanitize_text(&case.name)),
        ("classname", &sanitize_text(case.suite)),
        ("time", &format_seconds(case.duration)),
    ];
    let directory = case.run_directory.map(|path| format!("run directory: {}", path.display()));
    let text = sanitize_text(&(format_verdict(case.verdict) + &directory.unwrap_or_default()));
    let error = case.verdict.findings.iter().find(|finding| finding.severity == Severity::Error);
    let reason = case.verdict.inconclusive.first().map_or("", |check| &check.reason);
    let (kind, message) =
        error.map_or(("inconclusive", reason), |error| (error.rule.into(), &error.message));
    let element = writer.create_element("testcase").with_attributes(attributes);
    element.write_inner_content(|writer| {
        let child = match case.status {
            Status::Pass => writer.create_element("system-out"),
            Status::Fail => writer
                .create_element("failure")
                .with_attributes([("message", &*sanitize_text(message)), ("type", kind)]),
        };
        child.write_text_content(BytesText::new(&text)).map(drop)
    })?;
    Ok(())
}

fn format_verdict(verdict: &Verdict) -> String {
    let checks = verdict.inconclusive.iter();
    let checks = checks.map(|check| format!("inconclusive {}: {}", check.rule, check.reason));
    verdict.findings.iter().map(format_finding).chain(checks).map(|text| text + "\n").collect()
}

/// Replaces the characters that XML 1.0 cannot hold: controls, U+FFFE and U+FFFF.
fn sanitize_text(text: &str) -> String {
    escape_controls(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn format_seconds(duration: Duration) -> String {
    format!("{:.3}", duration.as_secs_f64())
}

fn get_duration(steps: &[StepCost]) -> Duration {
    let end = steps.last().map(|step| step.start_us + step.duration_us.unwrap_or(0));
    Duration::from_micros(end.unwrap_or(0))
}
