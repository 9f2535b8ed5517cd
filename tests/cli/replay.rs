//! frameaudit drives its own viewer.

use crate::harness::Sandbox;
use crate::show::{cast, window_run};

/// 100x30, with a clock in the far corner and text that cannot be read.
fn recording() -> Sandbox {
    let sandbox = Sandbox::new();
    let events = [
        (0.1, "o", "\x1b[?25lHeader 日本 ❤\u{fe0f}\x1b[14Gend\x1b[30;90Htick 1"),
        (0.1, "o", "\x1b[30;95H2"),
        (0.5, "m", "key a"),
        (0.0, "o", "\x1b[2;1Hfirst"),
        (0.1, "o", "\x1b[2;1Hfirst second"),
        (0.5, "m", "key b"),
        (0.0, "o", "\x1b[25;70H\x1b[38;2;20;20;20;48;2;24;24;24mfaint words\x1b[m"),
        (0.5, "o", "\x1b[25;70H\x1b[K\x1b[3;1Hdone\x1b[?25h"),
    ];
    sandbox.write("a.cast", cast(100, 30, &events));
    sandbox
}

fn drive(sandbox: &Sandbox, size: &str, flags: &str, steps: &[&str]) {
    let scenario = format!(
        "command frameaudit replay a.cast {flags}\nsize {size}\n{}\nkey q\nexit 0\n",
        steps.join("\n")
    );
    sandbox.write("replay.scenario", scenario);
    let ran = sandbox.run("run replay.scenario --repaint --format json").exits(0);
    assert!(ran.rules().is_empty(), "{ran}");
}

#[test]
fn it_steps_by_frame_step_and_finding_on_a_small_terminal() {
    let steps = [
        "expect 'frame 1/6  step 0 start'",
        "expect Header",
        "key right",
        "expect '1 out of view'",
        "key f",
        "expect 'tick 2'",
        "key ]",
        "expect 'frame 4/6  step 1 key a'",
        "key n",
        "expect '1/1 low-contrast'",
        "expect 'faint words' --region 1,1-70,11",
        "expect 1.04:1 --region 1,12-70,14",
        "expect --regex [a-z] --region 1,14-70,14",
        "key end",
        "expect 'frame 6/6'",
        "key ?",
        "expect 'previous and next step'",
    ];
    drive(&recording(), "70x14", "", &steps);
}

#[test]
fn it_marks_what_changed_and_what_was_rewritten() {
    let steps = [
        "expect second --bg '#154e39'",
        "expect first --bg default",
        "key r c",
        "expect first --bg '#614517'",
        "expect second --bg default",
        "resize 1x1",
        "resize 120x40",
        "expect 'tick 2'",
    ];
    drive(&recording(), "80x24", "--frame 4", &steps);
}

#[test]
fn it_refuses_what_it_cannot_play() {
    let sandbox = recording();
    sandbox.run("replay a.cast").exits(2).says("terminal");
    window_run(&sandbox, "window", &[[0; 3]]);
    sandbox.run("replay window").exits(2).says("frameaudit show window");
}

#[test]
fn it_gives_the_terminal_back_when_it_is_killed() {
    let sandbox = recording();
    let steps = "-e 'wait Header' -e 'signal TERM' -e 'exit 143'";
    let ran =
        sandbox.run(&format!("run {steps} --out run --format json -- frameaudit replay a.cast"));
    assert!(ran.exits(0).rules().is_empty());
    assert!(sandbox.read("run/session.cast").contains("[?1049l"));
}
