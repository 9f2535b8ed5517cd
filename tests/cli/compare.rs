use serde_json::json;

use crate::harness::Sandbox;

fn demo(sandbox: &Sandbox, out: &str, flags: &str, fault: &str) {
    sandbox.run(&format!("run --out {out} {flags} -- frameaudit demo-app {fault}"));
}

#[test]
fn two_runs_are_compared_step_by_step_and_the_logs_name_the_layer() {
    let sandbox = Sandbox::new();
    for (out, fault) in [("a", ""), ("b", ""), ("view", "--fault snapshot-mismatch")] {
        demo(&sandbox, out, "--keys '3 2' --dump", fault);
    }
    sandbox.run("compare a b").exits(0);
    sandbox.run("compare a/session.cast b").exits(0);
    sandbox.run("compare a/dumps b/dumps").exits(0);

    let report = sandbox.run("compare a view --format json -o d.png").exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["step"], &finding["layer"], &finding["route"]],
        [&json!(2), &json!("view"), &json!("stars")]
    );
    assert!(sandbox.path("d.png").is_file());
    sandbox.run("compare a view --region 1,1-40,24").exits(0);
    sandbox.run("compare a view --labels old,new").exits(1).says("old against new");
    sandbox.run("compare a view --allow differs").exits(0);
    sandbox.run("compare a view --format junit").exits(1).says(r#"type="differs""#);
    sandbox.run("compare a/dumps view/dumps").exits(1);
    sandbox.run("compare a view -o d.html").exits(1).says("report: d.html");
}

#[test]
fn logs_are_compared_apart_or_within_one_file() {
    let sandbox = Sandbox::new();
    demo(&sandbox, "a", "--keys '2 q' --audit-log both.ndjson", "");
    demo(&sandbox, "b", "--keys '3 q' --audit-log both.ndjson", "");
    sandbox.run("compare a/audit.ndjson b/audit.ndjson").exits(1).says("route `stars`");
    let runs = sandbox.run("compare both.ndjson --format json").exits(1).json()["runs"].clone();
    let (first, second) = (&runs[0]["pid"], &runs[1]["pid"]);
    sandbox.run(&format!("compare both.ndjson --pid {first},{second}")).exits(1);
    sandbox.run("compare both.ndjson b --latest-pid").exits(0);
    sandbox.run("compare a/audit.ndjson").exits(2).says("name two things");
}

#[test]
fn snapshots_are_compared_outside_the_noise_of_either() {
    let sandbox = Sandbox::new();
    let snapshot =
        |noise: &str, row: &str| format!("frameaudit snapshot 1\nsize 9x1\n{noise}\n1|{row}|");
    sandbox.write("a.txt", snapshot("", "up 10 ok"));
    sandbox.write("b.txt", snapshot("noise 4,1-5,1", "up 27 ok"));
    sandbox.write("c.txt", snapshot("noise 4,1-5,1", "up 27 oh"));
    sandbox.run("compare a.txt b.txt").exits(0);
    let report = sandbox.run("compare a.txt c.txt --format json").exits(1).json();
    assert_eq!(report["findings"][0]["region"], "8,1-8,1");
    sandbox.run("compare a.txt missing").exits(2).says("cannot read missing");
    sandbox.run("compare a.txt b.txt --fuzz 3").exits(2).says("--fuzz is for pixels");
}

#[test]
fn pictures_are_compared_within_a_region() {
    let sandbox = Sandbox::new();
    for (name, text) in [("a", "same.x"), ("b", "same.y")] {
        sandbox
            .run(&format!("run --size 9x2 -e exit -e 'screenshot {name}.png' -- echo {text}"))
            .exits(0);
    }
    sandbox.run("compare a.png b.png -o d.png").exits(1).says("picture: d.png");
    sandbox.run("compare a.png b.png --region 1,1-40,18").exits(0);
    sandbox.run("compare a.png b.png --fuzz 100").exits(0);
    sandbox.write("log.ndjson", "{}");
    sandbox.run("compare a.png log.ndjson").exits(2).says("compare two of a kind");
}

#[test]
fn a_crash_differs_from_a_clean_exit() {
    let sandbox = Sandbox::new();
    sandbox.run("run --out a -- echo hi").exits(0);
    sandbox.run("run --out b -- sh -c 'echo hi; exit 3'").exits(1);
    let finding = &sandbox.run("compare a b --format json").exits(1).json()["findings"][0];
    assert_eq!([&finding["rule"], &finding["variant"]], ["differs", "b"]);
}
