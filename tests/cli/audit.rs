//! `audit`, on logs that the demo app wrote and on damaged copies of them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox, fixture};

/// A sandbox with both modes' logs, the worker's app log, and `both`, which is one after the other.
fn logs() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["worker.ndjson", "inline.ndjson", "app.log"] {
        fs::copy(fixture(&format!("logs/{name}")), sandbox.path(name)).unwrap();
    }
    sandbox.write("both", sandbox.read("worker.ndjson") + &sandbox.read("inline.ndjson"));
    sandbox
}

/// The worker's log, with the first hash that the worker saw changed.
fn mismatched(sandbox: &Sandbox) -> String {
    let log = sandbox.read("worker.ndjson");
    let payload = log.lines().find(|line| line.contains("frame.submit.payload")).unwrap();
    let mut record: Value = serde_json::from_str(payload).unwrap();
    record["hash32"] = "0x0badf00d".into();
    log.replace(payload, &record.to_string())
}

fn modes(ran: &Ran) -> Vec<Value> {
    ran.json()["runs"].as_array().unwrap().iter().map(|run| run["mode"].clone()).collect()
}

#[test]
fn runs_are_reported_apart_and_can_be_chosen() {
    let sandbox = logs();
    let all = sandbox.run("audit both --format json").exits(0);
    assert_eq!((modes(&all), all.rules()), (vec![json!("worker"), json!("inline")], vec![]));
    let worker = &all.json()["runs"][0];
    assert_eq!([&worker["frames"], &worker["fates"]["completed"]], [4, 4]);
    assert_eq!(worker["routes"]["stars"]["frames"], 2);
    assert_eq!(modes(&sandbox.run("audit both --latest-pid --format json")), ["inline"]);
    let by_pid = format!("audit both --latest-pid --pid={} --format json", worker["pid"]);
    assert_eq!(modes(&sandbox.run(&by_pid)), ["worker"]);
    let stdin = File::open(sandbox.path("both")).unwrap();
    let piped = Ran::of(sandbox.command("audit - --latest-pid --format json").stdin(stdin));
    assert_eq!(modes(&piped), ["inline"]);
    let table = sandbox.run("audit both").says("2 runs").says("4 frames submitted: 4 completed");
    assert!(table.stdout.lines().all(|line| line.chars().count() <= 80), "{table}");
}

#[test]
fn a_finding_suggests_a_command_that_shows_the_frame_in_every_layer() {
    let sandbox = logs();
    sandbox.write("a log", mismatched(&sandbox));
    let ran = sandbox.run("audit 'a log' --format json").exits(1);
    assert_eq!(ran.rules(), ["hash-mismatch"]);
    let more = ran.json()["findings"][0]["more"].as_str().unwrap().replacen("frameaudit ", "", 1);
    let path = sandbox.run(&more).exits(0).says("drawlist.built").says("hash32=0x0badf00d");
    let path = path.says("native.drawlist.summary").says("backend.completed");
    assert_eq!(path.stdout.matches("frame.submitted").count(), 1);
    sandbox.run("audit 'a log' --allow hash-mismatch").exits(0);
    sandbox
        .run("audit 'a log' --format classic")
        .exits(0)
        .says("hash_mismatch_backend_vs_worker=1");
}

#[test]
fn classic_is_what_the_script_prints() {
    let expected = fs::read_to_string(fixture("logs/both.classic.txt")).unwrap();
    let sandbox = logs();
    assert_eq!(sandbox.run("audit both --format classic").exits(0).stdout, expected);
    sandbox.write("empty", "");
    sandbox.run("audit empty --format classic").exits(0).says("records=0");
    sandbox.run("audit both --format classic --size 80x24").exits(2);
}

#[test]
fn a_log_as_people_save_it_gives_the_same_result() {
    let sandbox = logs();
    let log = sandbox.read("both");
    let audit = |bytes: &[u8], flags: &str| {
        sandbox.write("log", bytes);
        sandbox.run(&format!("audit log --format json {flags}")).exits(0).json()
    };
    let respelled = log.lines().map(|line| {
        let record: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        let fields = record.iter().rev().map(|(key, value)| format!("\"{key}\" : {value}"));
        format!("{{ {}, \"new\": {{\"pid\": [1]}} }}\n", Vec::from_iter(fields).join(" , "))
    });
    let variants = [
        format!("\u{feff}{}", log.replace('\n', "\r\n\r\n")).into_bytes(),
        format!("{log}{{\"ts\":\"20").into_bytes(),
        log.trim_end().into(),
        respelled.collect::<String>().into_bytes(),
        format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for flags in ["", "--latest-pid"] {
        let clean = audit(log.as_bytes(), flags);
        variants.iter().for_each(|variant| assert_eq!(audit(variant, flags), clean));
    }
}

#[test]
fn unreadable_lines_are_counted_and_located() {
    let sandbox = logs();
    let deep = format!("{{\"a\":{}", "[".repeat(100_000));
    sandbox.write("log", sandbox.read("both").replacen('\n', &format!("\n{deep}\noops\n"), 1));
    let ran = sandbox.run("audit log --format json").exits(0).says("64 levels");
    let finding = &ran.json()["findings"][0];
    assert_eq!(ran.rules(), ["malformed-record"]);
    assert_eq!([&finding["count"], &finding["line"]], [2, 2]);
}

#[test]
fn nothing_to_audit_is_never_a_pass() {
    let sandbox = logs();
    sandbox.write("empty", "\n");
    sandbox.write("prose", "hello\n");
    sandbox.write("started", sandbox.read("worker.ndjson").lines().next().unwrap());
    sandbox.write("long", "x".repeat(17 << 20));
    sandbox.write("directory/file", "");
    for (arguments, cause) in [
        ("empty", "REZI_FRAME_AUDIT=1"),
        ("prose", "line 1"),
        ("started", "started"),
        ("long", "line 1"),
        ("long", "16 MiB"),
        ("app.log", "--app-log"),
        ("both --pid 1", "pid 1"),
        ("both --pid 1 --records", "pid 1"),
        ("both --app-log prose", "prose"),
        ("absent", "absent"),
        ("directory", "run.json"),
    ] {
        sandbox.run(&format!("audit {arguments}")).exits(2).says(cause);
    }
}

#[test]
fn flags_and_the_app_log_say_what_the_log_cannot() {
    let sandbox = logs();
    let rules =
        |flags: &str| sandbox.run(&format!("audit worker.ndjson --format json {flags}")).rules();
    assert_eq!(rules("--size 80x24 --expect-route stars --max-latency 1h"), [""; 0]);
    assert_eq!(rules("--size 100x30"), ["viewport-mismatch"]);
    assert_eq!(rules("--expect-route attic"), ["route-not-rendered"]);
    assert_eq!(rules("--max-latency 1us"), ["frame-slow"]);
    let report = sandbox.run("audit both --app-log app.log --format json").exits(0).json();
    assert_eq!(report["inconclusive"][0]["rule"], "theme-not-applied");
    let app = sandbox.read("app.log");
    let quit = app.lines().find(|line| line.contains("\"quit\"")).unwrap();
    let fatal = quit.replace("runtime.command", "runtime.fatal");
    for (edited, expected) in [
        (format!("{app}{fatal}\n"), &[][..]),
        (app.replace(quit, &fatal), &["app-crashed"]),
        (app.replace("go-stars", "go-attic"), &["route-not-rendered"]),
        (app.replace("go-stars", "go-next-deck"), &[]),
    ] {
        sandbox.write("edited", edited);
        assert_eq!(rules("--app-log edited"), expected);
    }
}

#[test]
fn records_are_filtered_by_the_frame_that_they_belong_to() {
    let sandbox = logs();
    let records = |flags: &str, key: &str| {
        let listing =
            sandbox.run(&format!("audit --records --format json {flags}")).exits(0).json();
        let records = listing["records"].as_array().unwrap();
        records.iter().map(|record| record[key].clone()).collect::<Vec<_>>()
    };
    assert_eq!(records("both", "line").len(), sandbox.read("both").lines().count());
    assert_eq!(
        records("both --route stars --stage frame.submit.payload", "frame_seq"),
        [2, 3, 2, 3]
    );
    assert_eq!(records("both --latest-pid --stage drawlist", "frame_seq"), [1, 2, 3, 4]);
    assert_eq!(records("both --stage nothing", "line"), [0; 0]);
    let merged = "worker.ndjson --app-log app.log --stage runtime.command,frame.submitted";
    assert_eq!(records(merged, "log")[..3], ["audit", "app", "audit"]);
}

#[test]
fn text_from_a_log_cannot_drive_the_terminal() {
    let sandbox = logs();
    sandbox.write("log", mismatched(&sandbox).replace("overview", "\\u001b[2J\u{9b}"));
    for flags in ["", "--records", "--format classic", "--expect-route x"] {
        let ran = sandbox.run(&format!("audit log {flags}")).says("[2J");
        assert!(!ran.stdout.contains(['\x1b', '\u{9b}']), "{flags}");
    }
}

#[test]
fn a_log_is_followed_from_before_it_exists_and_across_truncation() {
    let sandbox = logs();
    let mut follower =
        sandbox.command("audit live --follow").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut see = |text: &str| assert!(lines.any(|line| line.contains(text)), "no `{text}`");
    see("Following live");
    let log = mismatched(&sandbox);
    let (head, rest) = log.split_at(log.len() / 2);
    sandbox.write("live", head);
    see("error hash-mismatch");
    let mut live = File::options().append(true).open(sandbox.path("live")).unwrap();
    live.write_all(rest.as_bytes()).unwrap();
    sandbox.write("live", sandbox.read("inline.ndjson").repeat(3));
    see("truncated");
    Ran::of(sandbox.program("sh").args(["-c", &format!("kill {}", follower.id())])).exits(0);
    see("4 runs");
    see("FAIL: 1 error, 0 warnings");
    assert_eq!(follower.wait().unwrap().code(), Some(1));
}

#[test]
fn a_run_joins_its_steps_with_its_log_and_audits_the_same_later() {
    let sandbox = Sandbox::new();
    let steps = "--keys '2 t' -e 'resize 100x30' -e 'key q'";
    let live =
        sandbox.run(&format!("run --out r --dump {steps} --format json -- frameaudit demo-app"));
    let live = live.exits(0).json();
    let key = &live["steps"][1]["log"];
    assert_eq!((&key["frames"], &key["route"]), (&json!(1), &json!("stars")));
    assert_eq!([&live["findings"], &live["inconclusive"]], [&json!([]); 2]);
    let later = sandbox.run("audit r --format json").exits(0).json();
    assert_eq!([&later["steps"], &later["runs"]], [&live["steps"], &live["runs"]]);
    sandbox.run("audit r --expect-route events").exits(1);
    assert_eq!(sandbox.run("audit r/dumps --format json").exits(0).json()["dumps"], 4);
    let dumps = fs::read_dir(sandbox.path("r/dumps")).unwrap().map(|entry| entry.unwrap().path());
    fs::write(dumps.min().unwrap(), "ZRDL").unwrap();
    for path in ["r", "r/dumps"] {
        assert_eq!(
            sandbox.run(&format!("audit {path} --format json")).rules(),
            ["invalid-drawlist"]
        );
    }
}

#[test]
fn drawlists_say_who_kept_the_old_theme() {
    let blamed = |flags: &str, fault: &str| {
        let app = format!("frameaudit demo-app --fault theme-not-applied {fault}");
        let ran = Sandbox::new().run(&format!("run {flags} --format json -- {app}")).exits(1);
        assert_eq!(ran.rules(), ["theme-not-applied"]);
        ran.json()["findings"][0]["layer"].clone()
    };
    assert_eq!(blamed("--dump --keys '2 t q'", ""), "view");
    assert_eq!(blamed("--dump=stars --keys 2 -e 'theme t'", "--in-engine"), "native");
    assert_eq!(
        blamed("--env REZI_FRAME_AUDIT_DUMP_MAX=0 --keys '2 t q'", "--in-engine"),
        Value::Null
    );
}

#[test]
fn a_quick_app_is_judged_on_its_theme_key_and_no_other() {
    let ran = Sandbox::new()
        .run("run --size 30x8 --keys '2 t j t 3 t x q' --format json -- frameaudit demo-app");
    assert_eq!(ran.rules(), [""; 0]);
}

#[test]
fn the_documented_emitter_writes_a_log_that_passes() {
    let script = fixture("logs/emitter.sh");
    let source = fs::read_to_string(&script).unwrap();
    assert!(source.lines().count() < 30);
    assert!(fs::read_to_string(fixture("../docs/log-format.md")).unwrap().contains(&source));
    let command = format!(
        "run --expect-route list --deny warnings,inconclusive --format json -e exit -- sh {script}"
    );
    let run = &Sandbox::new().run(&command).exits(0).json()["runs"][0];
    assert_eq!([&run["frames"], &run["fates"]["completed"]], [3, 3]);
}
