//! `frame.intended` records from a shell script.

use crate::harness::{Ran, Sandbox};

/// Shows what has been typed on its second row. After `!` it draws a cell that it does not record.
const APP: &str = r#"
stty raw -echo
seq=0 text=
draw() {
  seq=$((seq + 1))
  printf '%s' "$1"
  printf '{"stage":"frame.intended","pid":%d,"frameSeq":%d,"size":[80,24],"rows":{%s}}\n' \
    $$ $seq "$2" >> "$REZI_FRAME_AUDIT_LOG"
  printf '\033_frameaudit;%d;%d\033\\' $$ $seq
}
draw "$(printf 'ready\033[2H')" '"0":[5,"ready"]'
while key=$(dd bs=1 count=1 2>/dev/null); do
  case $key in
    !) draw "$(printf '\033[1;2HX\033[2H')" '' ;;
    *) text=$text$key; draw "$key" "\"1\":[${#text},\"$text\"]" ;;
  esac
done
"#;

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", APP);
    sandbox
}

#[test]
fn the_documented_example_is_verified() {
    let (_, section) = include_str!("../../docs/log-format.md").split_once("## Intended").unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", section.split("```").nth(1).unwrap().strip_prefix("sh").unwrap());
    let ran = sandbox.run("run --format json --size 80x24 -e 'exit 0' -- sh app.sh").exits(0);
    assert_eq!(ran.json()["screens"]["verified"], 1, "{ran}");
}

#[test]
fn a_saved_run_has_the_mismatch_of_the_live_run_and_its_log_alone_is_refused() {
    let sandbox = create_sandbox();
    let steps = "-e 'wait ready' -e 'type ab' -e 'type !' -e 'wait rXady'";
    let live =
        sandbox.run(&format!("run --format json --size 80x24 --out run {steps} -- sh app.sh"));
    let saved = sandbox.run("audit run --format json").exits(1);
    for ran in [live, saved] {
        assert_eq!(ran.rules(), ["frame-mismatch"], "{ran}");
        let report = ran.json();
        let finding = &report["findings"][0];
        assert!(finding["region"] == "2,1-2,1" && finding["frame_seq"] == 4, "{ran}");
        assert_eq!(report["screens"]["verified"], 3, "{ran}");
    }
    sandbox.run("audit run/audit.ndjson").exits(2).says("frame.intended");
}

#[test]
fn a_session_reports_a_mismatch_while_the_app_is_running() {
    let sandbox = create_sandbox();
    sandbox.run("session start app --size 80x24 -- sh app.sh").exits(0);
    let outputs = ["wait ready", "type a", "type !", "wait rXady"]
        .map(|step| sandbox.run(&format!("session do app {step}")).to_string());
    let stopped = sandbox.run("session stop app --format json");
    assert!(!outputs[..2].concat().contains("frame-mismatch"), "{outputs:?}");
    assert!(outputs[2..].concat().contains("frame-mismatch"), "{outputs:?}");
    assert_eq!(stopped.rules(), ["frame-mismatch"], "{stopped}");
}

#[test]
fn a_typed_secret_is_not_stored_and_the_other_rows_are_still_compared() {
    let sandbox = create_sandbox();
    let steps = "-e 'wait ready' -e 'type --env PASSWORD' -e 'type !' -e 'wait rXady'";
    let mut command =
        sandbox.command(&format!("run --format json --size 80x24 --out run {steps} -- sh app.sh"));
    let ran = Ran::of(command.env("PASSWORD", "Zq7Wv9Kx")).exits(1);
    let report = ran.json();
    assert_eq!(ran.rules(), ["frame-mismatch"], "{ran}");
    assert_eq!(report["findings"][0]["region"], "2,1-2,1", "{ran}");
    assert_eq!(report["screens"]["unverified_reasons"], serde_json::json!({"secret": 8}), "{ran}");
    assert!(!sandbox.read("run/audit.ndjson").contains("Zq"));
    assert!(!sandbox.run("show run").exits(0).stdout.contains("Zq"));
}
