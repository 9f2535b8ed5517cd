use serde_json::{Value, json};

use crate::harness::Sandbox;

const DEMO: &str = "-- frameaudit demo-app";

/// The value of `key` in each result.
fn of_results(report: &Value, key: &str) -> Value {
    report["results"].as_array().unwrap().iter().map(|result| result[key].clone()).collect()
}

fn suite() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s/a.scenario", "command echo one\nexpect '<two> & \u{ffff}'");
    sandbox.write("s/b.scenario", "command no-such-app\nexit");
    sandbox.write("s/deep/a.scenario", "command echo one\nexpect one");
    for foreign in ["s/node_modules/x.scenario", "s/.hidden/x.scenario", "s/notes.txt"] {
        sandbox.write(foreign, "nonsense");
    }
    sandbox
}

#[test]
fn a_suite_reports_every_scenario_and_fails_at_the_end() {
    let sandbox = suite();
    let ran = sandbox.run("run s --jobs 3 --out out --format json").exits(1);
    assert_eq!(of_results(&ran.json(), "scenario"), json!(["a", "b", "deep/a"]));
    assert_eq!(of_results(&ran.json(), "status"), json!(["fail", "fail", "pass"]));
    assert_eq!(ran.stderr, "", "there is no progress bar without a terminal");
    assert_eq!(
        sandbox.run("audit out --format json").exits(1).json()["findings"],
        ran.json()["findings"]
    );
    sandbox.run("run s --out out").exits(1).says("deep/a 80x24 pass").says("1 passed, 2 failed");
}

#[test]
fn a_suite_that_was_stopped_opens_and_says_so() {
    let sandbox = Sandbox::new();
    let run = "run --repeat 3 -j 1 --out out -e exit -- sh -c 'kill -INT $(cat pid); sleep 60'";
    sandbox
        .program("sh")
        .args(["-c", &format!("echo $$ >pid; exec frameaudit {run}")])
        .output()
        .unwrap();
    let ran = sandbox.run("audit out --format json").exits(1);
    assert_eq!(ran.rules(), ["run-incomplete"; 2]);
    assert_eq!(of_results(&ran.json(), "status"), json!(["fail"]));
}

#[test]
fn junit_has_a_case_for_each_result() {
    let xml = suite().run("run s --format junit").exits(1).stdout;
    assert!(xml.contains(r#"<testsuites name="frameaudit" tests="3""#), "{xml}");
    assert_eq!(xml.matches(r#"type="step-failed""#).count(), 2, "{xml}");
    assert!(xml.contains("&lt;two&gt; &amp;") && !xml.contains('\u{ffff}'), "{xml}");
}

#[test]
fn junit_has_only_what_jenkins_schema_allows_and_no_case_for_an_empty_shard() {
    let sandbox = suite();
    let xml = sandbox.run("run s --format junit").stdout;
    assert!(!xml.contains("<properties") && !xml.contains("skipped="), "{xml}");
    let empty = sandbox.run("run s --shard 9/9 --format junit").exits(0).stdout;
    assert!(empty.contains(r#"tests="0""#) && !empty.contains("<testcase"), "{empty}");
}

#[test]
fn shards_cover_a_suite_once() {
    let sandbox = suite();
    let shard = |shard| sandbox.run(&format!("run s --shard {shard} --format json -- echo one"));
    assert_eq!(of_results(&shard("1/2").json(), "scenario"), json!(["a", "deep/a"]));
    assert_eq!(of_results(&shard("2/2").json(), "scenario"), json!(["b"]));
    let empty = shard("4/4").exits(0).json();
    assert_eq!((&empty["results"], empty["notes"][0].is_string()), (&json!([]), true));
    shard("3/2").exits(2).says("3/2");
}

#[test]
fn nothing_starts_unless_all_can() {
    let sandbox = Sandbox::new();
    sandbox.write("s/a.scenario", "command touch started\nexit");
    sandbox.run("run s --size 1..99x1..99 --repeat 9").exits(2).says("88209").says("20000");
    sandbox.run("run s --compare").exits(2).says("--vary");
    sandbox.write("s/b.scenario", "command true\nwiat x");
    sandbox.run("run s").exits(2).says("b.scenario:2");
    assert!(!sandbox.path("s/started").exists());
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.run("run empty").exits(2).says("*.scenario").says("empty");
}

#[test]
fn sizes_and_variants_multiply_and_keep_their_screenshots_apart() {
    let sandbox = Sandbox::new();
    let steps = "-e exit -e 'screenshot a.txt' -e 'expect yes'";
    let ran =
        sandbox.run(&format!("run --size 20x2,30x3 --vary V=yes,no {steps} -- sh -c 'echo $V'"));
    ran.exits(1).says("size V=yes V=no 20x2, 30x3 pass FAIL (step-failed)");
    assert_eq!(sandbox.read("a.30x3.no.txt").trim(), "no");
    assert_eq!(sandbox.read("a.20x2.yes.txt").trim(), "yes");
}

#[test]
fn a_sweep_reports_each_interval_with_its_edges() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", "case $(stty size) in [4569]' '*) echo cut;; *) echo whole;; esac");
    let sweep = "run --size 20x3..9 -e 'expect whole'";
    let report = sandbox.run(&format!("{sweep} --format json -- sh app.sh")).exits(1).json();
    assert_eq!(report["failing_sizes"], json!(["20x4..6", "20x9"]));
    let (first, second) = (&report["findings"][0], &report["findings"][1]);
    assert_eq!((&first["count"], &second["count"]), (&json!(3), &json!(1)));
    let detail = first["detail"].as_str().unwrap();
    for side in [
        "20x3, outside the interval:\n  1|whole",
        "20x4, inside the interval:\n  1|cut",
        "20x7, outside the interval",
    ] {
        assert!(detail.contains(side), "{detail}");
    }
    sandbox.run(&format!("{sweep} -- sh app.sh")).says("20x4..6 FAIL (step-failed) 20x7..8 pass");
}

#[test]
fn repeats_that_disagree_are_flaky_and_a_clock_is_not() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("run --repeat 4 --keys '2 j' {DEMO} --animate")).exits(0).says("pass 4/4");
    let app = "printf 'ready '; read _; echo x >>runs; [ $(wc -l <runs) = 3 ] && echo odd || echo even; read _";
    sandbox.write("app.sh", app);
    let ran = sandbox.run("run --repeat 3 -j 1 --format json -e 'key enter' -e 'wait --regex odd|even' -- sh app.sh").exits(1);
    assert_eq!(ran.rules(), ["flaky"]);
    let finding = &ran.json()["findings"][0];
    assert_eq!((&finding["step"], &finding["region"]), (&json!(1), &json!("1,2-4,2")));
}

#[test]
fn variants_are_compared_against_a_control() {
    let sandbox = Sandbox::new();
    let compare = "run --vary FRAMEAUDIT_DEMO_MODE=worker,inline --compare -j 3 --keys q --out out --format json";
    sandbox.run(&format!("{compare} {DEMO} --animate")).exits(0);
    let ran = sandbox.run(&format!("{compare} {DEMO} --fault differs")).exits(1);
    assert_eq!(ran.rules(), ["differs"]);
    assert_eq!(ran.json()["findings"][0]["layer"], "native");
    assert_eq!(sandbox.run("audit out --format json").exits(1).rules(), ["differs"]);
    assert_eq!(sandbox.run("compare out --format json").exits(1).rules(), ["differs"]);
}

#[test]
fn a_control_that_fails_is_made_again() {
    let sandbox = Sandbox::new();
    sandbox
        .write("app.sh", "echo x >>runs; [ $(wc -l <runs) = 3 ] && exit; echo pid $$ up; read _");
    let ran = sandbox
        .run("run --vary V=a,b --compare -j 1 -e 'wait up' --out out --format json -- sh app.sh");
    assert_eq!(ran.exits(0).json()["inconclusive"], json!([]));
    assert!(sandbox.path("out/80x24.a/control-2").is_dir());
}

#[test]
fn runs_that_share_a_log_take_turns() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!(
        "run --repeat 4 -j 4 --audit-log one.ndjson --keys '2 q' --format json {DEMO}"
    ));
    assert_eq!(ran.exits(0).json()["runs"].as_array().unwrap().len(), 4);
}
