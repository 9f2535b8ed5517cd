//! `run-incomplete`

use std::fs;

use crate::harness::{Ran, Sandbox};

#[test]
fn a_run_with_either_file_truncated_is_incomplete() {
    for file in ["session.cast", "events.ndjson"] {
        for steps in ["--keys '2 3 1'", "--keys '2 3 q'"] {
            let sandbox = Sandbox::new();
            for run in ["whole", "cut"] {
                sandbox.run(&format!("run --no-audit --out {run} {steps} -- frameaudit demo-app"));
            }
            let path = format!("cut/{file}");
            let bytes = fs::read(sandbox.path(&path)).unwrap();
            sandbox.write(&path, &bytes[..bytes.len() / 2]);
            sandbox.run("audit whole").exits(0);
            assert_eq!(sandbox.run("audit cut --format json").exits(1).rules(), ["run-incomplete"]);
            let compared = sandbox.run("compare whole cut --format json").exits(1);
            assert!(compared.rules().contains(&"run-incomplete".into()), "{compared}");
        }
    }
}

#[test]
fn a_run_that_a_signal_ended_is_incomplete() {
    for signal in ["TERM", "KILL"] {
        let sandbox = Sandbox::new();
        let app = format!("echo up; read line; kill -{signal} $(cat pid); sleep 60");
        let script =
            r#"echo $$ >pid; exec frameaudit run --out run -e 'key enter' -e exit -- sh -c "$0""#;
        Ran::of(sandbox.program("sh").args(["-c", script, &app]));
        assert_eq!(sandbox.run("audit run --format json").exits(1).rules(), ["run-incomplete"]);
    }
}

#[test]
fn a_suite_that_lacks_a_recording_is_incomplete_in_junit_too() {
    let sandbox = Sandbox::new();
    sandbox.run("run --out suite --size 20x5..6 -e exit -- true").exits(0);
    fs::remove_dir_all(sandbox.path("suite/20x6")).unwrap();
    assert_eq!(sandbox.run("audit suite --format json").exits(1).rules(), ["run-incomplete"]);
    sandbox.run("audit suite --format junit").says(r#"type="run-incomplete""#);
}

#[test]
fn a_session_that_is_up_is_not_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.run("session start a --out run --idle-timeout 1m -- cat").exits(0);
    let audit = sandbox.run("audit run");
    sandbox.run("session stop a").exits(0);
    audit.exits(0);
    sandbox.run("audit run").exits(0);
}
