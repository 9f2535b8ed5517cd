use std::fs;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::SHELL_APP;
use crate::harness::{Ran, Sandbox};

fn explore(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(&format!("explore --out out --seed 1 --jobs 1 --format json {arguments}"))
}

fn get_steps(finding: &Value) -> String {
    let steps = finding["reproduction"]["steps"].as_array().unwrap().iter();
    Vec::from_iter(steps.map(|step| step.as_str().unwrap())).join("; ")
}

#[test]
fn a_crash_that_takes_nine_keys_is_found_and_shrunk_to_them() {
    let sandbox = Sandbox::new();
    let ran = explore(&sandbox, "--max-steps 4000 -- frameaudit demo-app --vault").exits(1);
    assert_eq!(ran.rules(), ["app-crashed"]);
    let report = ran.json();
    let expected = "key v; key down; key 7; key x; key tab; key G; key m; key /; key enter";
    assert_eq!(get_steps(&report["findings"][0]), expected);
    assert_eq!(report["exploration"]["steps"], 4000);
    assert!(sandbox.read("out/app-crashed-1.scenario").lines().any(|line| line == "sandbox"));
    assert!(sandbox.read("out/report.html").contains("app-crashed-1.scenario"));
    assert_eq!(
        sandbox.run("run --format json out/app-crashed-1.scenario").rules(),
        ["app-crashed"]
    );
    assert_eq!(sandbox.run("audit --format json out").rules(), ["app-crashed"]);
}

#[test]
fn stale_cells_are_found_by_a_probe_and_the_healthy_app_has_no_finding() {
    let sandbox = Sandbox::new();
    let ran = explore(
        &sandbox,
        "--max-steps 200 --allow frame-mismatch -- frameaudit demo-app --fault stale-cells",
    );
    assert_eq!(ran.exits(1).rules(), ["stale-cells"]);
    assert_eq!(
        sandbox.run("run --format json out/stale-cells-1.scenario").rules(),
        ["stale-cells"]
    );

    explore(&sandbox, "--max-steps 600 --deny warnings,inconclusive -- frameaudit demo-app")
        .exits(0);
    let names = fs::read_dir(sandbox.path("out")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(names), ["run.json"]);
}

#[test]
fn a_seed_gives_the_same_input_and_an_excluded_key_is_never_sent() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", format!("{SHELL_APP}exec cat >> input/log"));
    let record_input = |seed: u32| {
        sandbox.write("input/log", "");
        let flags = "--max-steps 400 --exclude-keys 'l x' --include-keys alt+w --allow-write input";
        sandbox.run(&format!("explore --seed {seed} {flags} -- sh app.sh")).exits(0);
        sandbox.read("input/log")
    };
    let first = record_input(1);
    assert!(first.contains("\x1bw") && !first.contains(['l', 'x']), "{first:?}");
    assert_eq!(record_input(1), first);
    assert_ne!(record_input(2), first);
}

#[test]
fn crashes_are_merged_by_their_origin_and_a_cancel_code_is_no_crash() {
    let sandbox = Sandbox::new();
    let body = r#"while read_key; do case $key in
        x|y) echo "fatal: no item $key$$" | tr -d xy; exit 1;;
        z) echo "fatal: no page"; exit 1;;
        q) stty sane; exit 1;;
    esac; done"#;
    sandbox.write("app.sh", format!("{SHELL_APP}{body}"));
    let ran = explore(&sandbox, "--max-steps 500 --include-keys 'y z q' -- sh app.sh").exits(1);
    assert_eq!(ran.rules(), ["app-crashed"; 2]);
    assert_eq!(get_steps(&ran.json()["findings"][1]), "key z");
}

#[test]
fn a_scenario_starts_each_launch_and_its_secret_stays_out_of_the_reproducer() {
    let sandbox = Sandbox::new();
    let body = "while read_key; do [ \"$key\" != x ] || exit 3; done";
    sandbox.write(
        "app.sh",
        format!("printf 'PIN: '; read -r pin; [ $pin = 48151623 ] || exit\n{SHELL_APP}{body}"),
    );
    sandbox.write(
        "login.scenario",
        "command sh app.sh\ntype --env PIN\nkey enter\nwait menu\nsnapshot menu\n",
    );
    let run = |arguments| Ran::of(sandbox.command(arguments).env("PIN", "48151623")).exits(1);
    run("explore --out out --seed 1 --max-steps 60 --format junit login.scenario").says("<failure");
    let reproducer = sandbox.read("out/app-crashed-1.scenario");
    assert!(reproducer.ends_with("type --env PIN\nkey enter\nwait menu\nkey x\n"), "{reproducer}");
    assert_eq!(run("run --format json out/app-crashed-1.scenario").rules()[0], "app-crashed");
}

#[test]
fn a_crash_at_the_start_has_a_reproducer_without_steps() {
    let ran = explore(&Sandbox::new(), "-- sh -c 'touch new'").exits(1).says("allow-write");
    assert_eq!(
        ran.json()["findings"][0]["reproduction"],
        json!({"steps": [], "minimal": true, "replays": 3, "reproduced": 3})
    );
}

#[test]
fn a_hang_is_a_finding_and_the_search_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app.sh",
        format!("{SHELL_APP}while read_key; do [ \"$key\" != x ] || exec sleep 600; done"),
    );
    let report = explore(&sandbox, "--max-steps 40 --timeout 1s -- sh app.sh").exits(1).json();
    assert_eq!(report["findings"][0]["rule"], "app-unresponsive");
    assert_eq!(report["exploration"]["steps"], 40);
}

#[test]
fn a_flaky_crash_has_its_reproduction_rate() {
    let sandbox = Sandbox::new();
    let body = r#"echo >> state/launches; is_odd=$(( $(wc -l < state/launches) % 2 ))
        while read_key; do [ "$key$is_odd" != x1 ] || exit 3; done"#;
    sandbox.write("app.sh", format!("{SHELL_APP}{body}"));
    sandbox.write("state/launches", "");
    let report =
        explore(&sandbox, "--max-steps 60 --allow-write state -- sh app.sh").exits(1).json();
    let count = |key: &str| report["findings"][0]["reproduction"][key].as_u64().unwrap();
    assert!(count("reproduced") < count("replays") || count("replays") == 1, "{report}");
}

#[test]
fn an_interrupt_reports_what_was_found() {
    let sandbox = Sandbox::new();
    let body = "echo >> state/launches; while read_key; do [ \"$key\" != x ] || exit 3; done";
    sandbox.write("app.sh", format!("{SHELL_APP}{body}"));
    sandbox.write("state/launches", "");
    let mut command = sandbox
        .command("explore --duration 1h --seed 1 --allow-write state --format json -- sh app.sh");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    while sandbox.read("state/launches").len() < 3 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let report = Ran::from(child.wait_with_output().unwrap()).exits(1).json();
    assert_eq!(report["exploration"]["interrupted"], true);
    let replay = sandbox.run(&format!("run --format json {}", report["findings"][0]["reproducer"]));
    assert_eq!(replay.rules()[0], "app-crashed");
}

#[test]
fn each_variant_is_explored_and_a_reproducer_has_its_own() {
    let sandbox = Sandbox::new();
    let body = "while read_key; do [ \"$key$MODE\" != xb ] || exit 3; done";
    sandbox.write("app.sh", format!("{SHELL_APP}{body}"));
    let report = explore(&sandbox, "--max-steps 120 --vary MODE=a,b -- sh app.sh").exits(1).json();
    assert_eq!(report["findings"][0]["variant"], "MODE=b");
    assert_eq!(
        sandbox.run("run --format json out/app-crashed-1.scenario").rules()[0],
        "app-crashed"
    );
}
