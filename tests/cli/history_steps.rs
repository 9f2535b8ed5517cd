//! History and terminal profiles in steps, `show` and comparisons.

use serde_json::json;

use crate::harness::{Ran, Sandbox};
use frameaudit_analyzers::terminal::Behavior;

/// Runs a shell script at 20x4, and gives it a key for each `read`.
fn run_script(sandbox: &Sandbox, flags: &str, script: &str) -> Ran {
    sandbox.write("app.sh", script);
    sandbox.run(&format!("run --size 20x4 --format json --out run {flags} -- sh app.sh"))
}

#[test]
fn expect_reads_history_only_when_asked_and_counts_matches() {
    let sandbox = Sandbox::new();
    let script = "echo Welcome; seq 9; echo Welcome; echo ready; read line";
    let passing = "-e 'wait ready' -e 'expect Welcome --count 1' -e 'expect Welcome --history --count 2' \
                   -e 'expect --regex ^3$ --gone' -e 'expect Goodbye --history --count 0'";
    run_script(&sandbox, passing, script).exits(0);
    let failing = "-e 'wait ready' -e 'expect Welcome --history --count 1 --timeout 50ms'";
    run_script(&sandbox, failing, script).fails_at_step(2);
    run_script(&sandbox, &format!("--history-limit 3 {failing}"), script).exits(0);
}

#[test]
fn wait_sees_rows_that_scrolled_away_since_the_last_input() {
    let sandbox = Sandbox::new();
    let script =
        r"printf 'early\n1\n2\n3\n4\nready\n'; read line; printf 'late\n1\n2\n3\n4\n'; read line";
    let steps = "-e 'wait early' -e 'wait ready' -e 'key enter' -e 'wait late' -e 'wait early --timeout 50ms'";
    run_script(&sandbox, steps, script).fails_at_step(5);
}

#[test]
fn text_that_wraps_is_found_and_is_not_gone() {
    let sandbox = Sandbox::new();
    let steps = "-e 'expect \"connection refused\"' -e 'expect --gone \"connection refused\" --timeout 50ms'";
    run_script(&sandbox, steps, "echo error: connection refused; read line").fails_at_step(2);
}

#[test]
fn expect_reads_the_title_the_clipboard_and_links() {
    let sandbox = Sandbox::new();
    let script = r"printf '\033]2;notes.txt\007\033]52;c;aGVsbG8=\007\033]8;;https://example.com\007docs\033]8;;\007 plain'; read line";
    let steps = "-e 'expect --title notes.txt' -e 'expect --clipboard --regex ^hello$' \
                 -e 'expect docs --link https://example.com'";
    for failing in [
        "--title docs",
        "--clipboard notes",
        "plain --link https://example.com",
        "docs --link https://example.org",
    ] {
        run_script(&sandbox, &format!("{steps} -e 'expect {failing} --timeout 50ms'"), script)
            .fails_at_step(4);
    }
    run_script(&sandbox, "-e 'expect --title a --bold'", script).exits(2).says("--title");
}

#[test]
fn hover_sends_motion_without_a_button() {
    let sandbox = Sandbox::new();
    let script =
        r"stty raw -echo; printf '\033[?1003;1006h  Save'; head -c 10 | tr -d '\033'; read line";
    run_script(&sandbox, "-e 'hover --text Save' -e 'expect [<35;4;1M'", script).exits(0);
    run_script(&sandbox, "-e 'hover 4,1'", &script.replace("1003", "1002")).fails_at_step(1);
}

#[test]
fn show_and_screenshot_put_history_above_the_screen() {
    let sandbox = Sandbox::new();
    run_script(&sandbox, "-e 'wait 6' -e 'screenshot all.txt --history'", "seq 6; read line")
        .exits(0);
    assert_eq!(sandbox.read("all.txt"), "1\n2\n3\n4\n5\n6\n\n");
    let screen = sandbox.run("show run --history --format json").exits(0).json();
    assert_eq!(
        [&screen["history"], &screen["rows"]],
        [&json!(["1", "2", "3"]), &json!(["4", "5", "6", ""])]
    );
    assert_eq!(sandbox.run("show run").exits(0).stdout, "4\n5\n6\n\n");
}

#[test]
fn a_snapshot_with_history_checks_the_rows_that_scrolled_away() {
    let sandbox = Sandbox::new();
    let steps = "-e 'wait 1200' -e 'snapshot all --history --timeout 2s'";
    run_script(&sandbox, &format!("--update {steps}"), "echo first; seq 1200").exits(0);
    run_script(&sandbox, steps, "echo first; seq 1200").exits(0);
    assert_eq!(
        run_script(&sandbox, steps, "echo other; seq 1200").exits(1).rules(),
        ["snapshot-mismatch"]
    );
}

#[test]
fn compare_finds_a_difference_that_is_only_in_history() {
    let sandbox = Sandbox::new();
    let run = |name: &str, lines: &str| {
        sandbox
            .run(&format!("run --size 20x4 --out {name} -e exit -- sh -c '{lines}; seq 9'"))
            .exits(0);
    };
    run("a", "echo 0 failed");
    run("same", "echo 0 failed");
    run("text", "echo 7 failed");
    run("rows", "echo 0 failed; echo 0 failed");
    sandbox.run("compare a same").exits(0);
    for other in ["text", "rows"] {
        assert_eq!(
            sandbox.run(&format!("compare a {other} --format json")).exits(1).rules(),
            ["differs"]
        );
    }
}

#[test]
fn history_that_differs_between_two_runs_of_one_variant_is_noise() {
    let script = "echo pid $$; seq 9";
    run_script(&Sandbox::new(), "--vary K=a,b --compare -e exit", script).exits(0);
}

#[test]
fn each_terminal_is_a_variant_with_its_own_environment() {
    let sandbox = Sandbox::new();
    let report =
        run_script(&sandbox, "--terminal default,TMUX -e exit", "echo $TERM").exits(0).json();
    let variants =
        Vec::from_iter(report["results"].as_array().unwrap().iter().map(|run| &run["variant"]));
    assert_eq!(variants, ["terminal=default", "terminal=tmux"]);
    sandbox.run("show run/20x4").says("xterm-256color");
    sandbox.run("show run/20x4.tmux").says("tmux-256color");
    run_script(&sandbox, "--terminal tmx", "").exits(2).says("tmux");
    sandbox.run("session start --terminal all -- sh").exits(2).says("terminal");
}

#[test]
fn show_plays_a_run_in_another_terminal() {
    let sandbox = Sandbox::new();
    let steps = "-e 'wait end' -e 'resize 10x4'";
    run_script(&sandbox, steps, "echo 0123456789end; read line").exits(0);
    assert_eq!(sandbox.run("show run").stdout.trim_end(), "0123456789\nend");
    assert_eq!(sandbox.run("show run --terminal xterm").stdout.trim_end(), "0123456789");
}

#[test]
fn comparing_terminals_names_the_one_that_differs_and_its_behavior() {
    let flags = "--terminal default,tmux,xterm --compare -e 'wait end' -e 'resize 10x4'";
    let ran = run_script(&Sandbox::new(), flags, "echo 0123456789end; read line").exits(1);
    let report = ran.json();
    let is_xterm = |finding: &&serde_json::Value| finding["variant"] == "terminal=xterm";
    let finding = report["findings"].as_array().unwrap().iter().find(is_xterm).unwrap();
    assert_eq!(finding["rule"], "differs");
    assert!(
        finding["message"].as_str().unwrap().contains(Behavior::Reflows.get_description()),
        "{ran}"
    );
}
