//! Real inline apps that leave copies in tmux are reported, and those that do not are not.

use crate::harness::{Ran, Sandbox, fixture};
use crate::support::python;

const DUPLICATED: [&str; 1] = ["history-duplicated"];
const NONE: [&str; 0] = [];
const RESIZES: &str = "-e 'resize 60x18' -e 'resize 100x30' -e 'resize 40x24' -e 'resize 80x24'";

fn run_app(flags: &str, command: &[&str]) -> Ran {
    let command = shell_words::join(command);
    Sandbox::new().run(&format!("run --format json --timeout 60s {flags} -- {command}")).exits(0)
}

#[track_caller]
fn assert_history_rules(ran: &Ran, expected: &[&str]) {
    let mut rules = ran.rules();
    rules.retain(|rule| rule.starts_with("history-"));
    assert_eq!(rules, expected, "{ran}");
}

fn run_ink(line_count: &str, steps: &str) -> Ran {
    let script = fixture("apps/ink_stream.mjs");
    run_app(&format!("--size 80x12 -e 'wait finished' {steps}"), &["node", &script, line_count])
}

#[test]
fn ink_duplicates_a_live_area_that_is_taller_than_the_screen() {
    assert_history_rules(&run_ink("30", "-e 'key q'"), &DUPLICATED);
    assert_history_rules(&run_ink("5", "-e 'key q'"), &NONE);
}

#[test]
fn ink_duplicates_a_box_when_the_terminal_narrows() {
    assert_history_rules(&run_ink("2", "-e 'resize 60x12' -e 'key q'"), &DUPLICATED);
    assert_history_rules(&run_ink("2", "-e 'resize 100x12' -e 'key q'"), &NONE);
}

#[test]
fn rich_duplicates_a_live_display_whose_overflow_is_visible() {
    let script = "import sys; from rich.live import Live\n\
        with Live(vertical_overflow=sys.argv[1], auto_refresh=False) as live: \
        [live.update('\\n'.join(f'row {i}' for i in range(n)), refresh=True) for n in range(30)]";
    let run = |overflow| run_app("-e 'exit 0'", &[&python(), "-c", script, overflow]);
    assert_history_rules(&run("visible"), &DUPLICATED);
    assert_history_rules(&run("ellipsis"), &NONE);
}

#[test]
fn prompt_toolkit_duplicates_a_frame_when_the_terminal_narrows() {
    let run = |show_frame: &str| {
        let script =
            format!("from prompt_toolkit import prompt; prompt('sql> ', show_frame={show_frame})");
        run_app(&format!("-e 'wait sql>' -e 'type ab' {RESIZES}"), &[&python(), "-c", &script])
    };
    assert_history_rules(&run("True"), &DUPLICATED);
    assert_history_rules(&run("False"), &NONE);
}

#[test]
fn a_shell_and_a_pager_on_the_main_screen_pass() {
    let enter = |line: &str| format!("-e 'type {line}' -e 'key enter'");
    let steps = [
        &enter("seq 40"),
        RESIZES,
        &enter("seq 500 | less -X"),
        "-e 'expect --regex ^:$' -e 'key space b'",
        RESIZES,
        "-e 'key q ctrl+l'",
        RESIZES,
    ];
    assert_history_rules(&run_app(&steps.join(" "), &["bash", "--norc"]), &NONE);
}
