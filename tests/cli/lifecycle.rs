//! Apps that hang, crash, stop or exit, and the state that they leave the terminal in.

#![cfg(target_os = "linux")]

use crate::harness::{Ran, Sandbox};
use crate::run::drive;

const NONE: [&str; 0] = [];
const ENTER: &str = r"stty raw -echo; printf '\033[?1049hup'";
const LEAVE: &str = r"stty sane; printf '\033[?1049l'";
const READ_KEY: &str = "head -c 1 > /dev/null";

fn run_script(steps: &str, script: &str) -> Ran {
    drive(&Sandbox::new(), steps, script)
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn an_app_that_stops_reading_is_unresponsive_once() {
    let steps = "-e 'key a' -e 'key b --timeout 500ms' -e 'key c --timeout 1h'";
    for hang in ["exec sleep 1000", "mkfifo never; read line < never"] {
        let ran = run_script(steps, &format!("{ENTER}; {READ_KEY}; {hang}")).exits(1);
        assert_eq!(ran.rules(), ["app-unresponsive"]);
        let report = ran.json();
        assert_eq!(report["findings"][0]["step"], 2);
        assert_eq!(report["findings"][0]["count"], 1);
        assert_eq!(report["inconclusive"], serde_json::json!([]));
    }
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn a_step_waits_past_the_busy_timeout_for_its_input_to_be_read() {
    let script = format!(
        "mkfifo gate; (sleep 5; echo > gate) & {ENTER}; {READ_KEY}; read line < gate; exec cat"
    );
    let ran = run_script("--timeout 1m -e 'wait up' --keys 'a b'", &script).exits(0);
    assert_eq!(ran.json()["steps"][2]["settled"], "rest", "{ran}");
}

#[test]
fn a_stopped_app_and_a_line_mode_app_are_not_unresponsive() {
    let steps = "-e 'key a' -e 'signal STOP' -e 'key b --timeout 500ms'";
    assert_eq!(run_script(steps, &format!("{ENTER}; exec cat")).rules(), NONE);
    let steps = "-e 'key enter' -e 'key enter --timeout 500ms'";
    assert_eq!(run_script(steps, "echo up; read line; exec sleep 1000").rules(), NONE);
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn modes_are_evaluated_at_ctrl_z_and_ctrl_c() {
    let (hide, show) = (r"printf '\033[?25lup'", r"printf '\033[?25h'");
    for (key, signal) in [("ctrl+z", "TSTP"), ("ctrl+c", "INT")] {
        let steps = format!("-e 'wait up' -e 'key {key}'");
        let leaky = format!("{hide}; read line");
        assert_eq!(run_script(&steps, &leaky).exits(1).rules(), ["terminal-not-restored"]);
        let handler = format!("restore() {{ {show}; trap - {signal}; kill -{signal} $$; }}");
        let fixed = format!("{handler}; trap restore {signal}; {leaky}");
        assert_eq!(run_script(&steps, &fixed).rules(), NONE, "{key}");
    }
    let line_editor = "stty -icanon -echo; printf '> '; exec cat";
    assert_eq!(run_script("-e 'key a' -e 'key ctrl+z'", line_editor).rules(), NONE);
    for signal in ["STOP", "KILL"] {
        let steps = format!("-e 'wait up' -e 'signal {signal}'");
        assert_eq!(run_script(&steps, &format!("{hide}; read line")).rules(), NONE, "{signal}");
    }
}

#[test]
fn a_response_that_is_unread_at_exit_is_an_error_and_a_key_is_not() {
    // `CSI 5 n` is answered with four bytes.
    let query = |count| {
        format!(
            r"stty raw -echo; printf 'up\033[5n'; dd bs=1 count={count} > /dev/null 2>&1; stty sane"
        )
    };
    assert_eq!(run_script("-e 'exit 0'", &query(3)).exits(1).rules(), ["terminal-not-restored"]);
    assert_eq!(run_script("-e 'exit 0'", &query(4)).rules(), NONE);
    let script = format!("{ENTER}; dd bs=1 count=1 > /dev/null 2>&1; {LEAVE}");
    assert_eq!(run_script("-e 'paste abc' -e 'exit 0'", &script).rules(), NONE);
}

#[test]
fn a_hang_is_found_although_a_later_step_ends_the_app() {
    let script = format!("mkfifo never; {ENTER}; {READ_KEY}; {LEAVE}; read line < never");
    for step in ["key ctrl+c", "signal TERM"] {
        let ran = run_script(&format!("-e 'key q' -e 'sleep 1s' -e '{step}'"), &script).exits(1);
        assert_eq!(ran.rules(), ["hang-on-exit"]);
        assert_eq!(ran.json()["findings"][0]["layer"], "app");
    }
}

#[test]
fn a_hang_during_a_wait_is_found() {
    let script = format!("mkfifo never; {ENTER}; sleep 0.5; {LEAVE}; read line < never");
    let ran = run_script("-e 'wait up' -e 'sleep 6s' -e 'signal KILL'", &script).exits(1);
    assert_eq!(ran.rules(), ["hang-on-exit"]);
    assert_eq!(ran.json()["findings"][0]["step"], 2);
}

#[test]
fn a_crash_is_quoted_from_the_output_at_any_size_without_secrets() {
    let traceback = r"Traceback (most recent call last):\n  File app.py\nKeyError: %s\n";
    let script = format!("{ENTER}; {READ_KEY}; {LEAVE}; printf '{traceback}' $TOKEN; exit 1");
    for size in ["1x1", "80x24"] {
        let sandbox = Sandbox::new();
        sandbox.write("app.sh", &script);
        let arguments =
            format!("run --format json --size {size} --env TOKEN --keys q -- sh app.sh");
        let ran = Ran::of(sandbox.command(&arguments).env("TOKEN", "zq7Kp2xv9Lm4")).exits(1);
        assert_eq!(ran.rules(), ["app-crashed", "error-output"]);
        let expected = "Traceback (most recent call last):\n  File app.py\nKeyError: ************";
        assert_eq!(ran.json()["findings"][0]["detail"], expected);
    }
}
