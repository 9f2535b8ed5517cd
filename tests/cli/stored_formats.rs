//! Run directories, baselines and scenarios that earlier releases wrote must open unchanged.

use serde_json::Value;

use crate::harness::{Ran, Sandbox, fixture};

/// A sandbox with a copy of `fixtures/format-1`, and the results that its release gave.
fn copy_fixtures() -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.program("cp").args(["-R", &fixture("format-1/."), "."])).exits(0);
    let expected = serde_json::from_str(&sandbox.read("expected.json")).unwrap();
    (sandbox, expected)
}

#[test]
fn format_1_runs_keep_their_verdicts() {
    let (sandbox, expected) = copy_fixtures();
    for (run, expected) in expected["reports"].as_object().unwrap() {
        let report = sandbox.run(&format!("audit {run} --format json")).json();
        assert_eq!(report["status"], expected["status"], "{run}: {report:#}");
        assert_eq!(report["failing_sizes"], expected["failing_sizes"], "{run}");
        assert_eq!(report["results"].as_array().unwrap().len(), expected["result_count"], "{run}");
        let [findings, expected] = [&report, expected].map(|of| of["findings"].as_array().unwrap());
        assert_eq!(findings.len(), expected.len(), "{run}: {findings:#?}");
        for (finding, expected) in findings.iter().zip(expected) {
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&finding[key], value, "`{key}` of {run}: {finding:#}");
            }
        }
        sandbox.run(&format!("show {run} -o report.html")).exits(0);
    }
}

#[test]
fn format_1_runs_keep_their_screens() {
    let (sandbox, expected) = copy_fixtures();
    for (run, hashes) in expected["screens"].as_object().unwrap() {
        for (step, hash) in hashes.as_array().unwrap().iter().enumerate() {
            let screen = sandbox.run(&format!("show {run} --step {step} --format json")).json();
            assert_eq!(&screen["hash"], hash, "step {step} of {run}: {screen:#}");
        }
    }
}

#[test]
fn format_1_captures_and_dumps_open() {
    let (sandbox, _) = copy_fixtures();
    sandbox.run("show runs/window --step 0 -o first.png").exits(0);
    sandbox.run("show runs/window -o last.png").exits(0);
    assert_eq!(sandbox.run("compare first.png last.png --format json").rules(), ["differs"]);
    let dumps = sandbox.run("audit runs/dumps/dumps --format json").exits(0).json();
    assert_eq!(dumps["dumps"], 3);
}

#[test]
fn format_1_scenarios_match_their_baselines() {
    let (sandbox, _) = copy_fixtures();
    let report = sandbox.run("run scenarios --format json").exits(0).json();
    assert_eq!(report["results"].as_array().unwrap().len(), 3);
    let changed = sandbox.run(
        "run scenarios/noise.scenario --env LABEL=Trash --allow width-hazard --timeout 2s --format json",
    );
    assert_eq!(changed.exits(1).rules(), ["snapshot-mismatch"]);
}
