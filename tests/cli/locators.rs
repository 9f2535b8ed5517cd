//! Locators, in steps and in the protocol.

use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox};
use crate::serve::Client;

/// Two boxes that both have a Save button. It asks for mouse reports, and stores what it reads.
const APP: &str = r"printf '\033[?1000h\033[?1006h'
printf '┌─ User ──────┐ ┌─ Team ──────┐\n'
printf '│ Ann    12   │ │ \033[7mRed team\033[m  3 │\n'
printf '│ Bob    34   │ │ Blue team 4 │\n'
printf '│ Save --all  │ │ \033[1mSave\033[m        │\n'
printf '└─────────────┘ └─────────────┘\n'
stty -icanon -echo; exec cat > input";

fn start_app(sandbox: &Sandbox) -> Client {
    let mut client = Client::connect(sandbox);
    client.call("session.start", json!({"session": "a", "command": ["sh", "-c", APP]}));
    client
}

fn run_steps(steps: &[&str]) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", APP);
    sandbox.write("a.scenario", format!("command sh app.sh\nwait ┘\n{}\n", steps.join("\n")));
    let ran = sandbox.run("run a.scenario --format json");
    (sandbox, ran)
}

#[test]
fn each_selector_finds_its_cells() {
    let sandbox = Sandbox::new();
    let mut client = start_app(&sandbox);
    let cases: [(&str, &[&str]); 16] = [
        ("Save", &["3,4-6,4", "19,4-22,4"]),
        ("Save --nth 2", &["19,4-22,4"]),
        ("--nth -2 Save", &["3,4-6,4"]),
        ("Save --nth 3", &[]),
        ("Save --bold --nth 1", &["19,4-22,4"]),
        ("Save --nth 1 --bold", &[]),
        ("--inverse", &["19,2-26,2"]),
        ("--find '' --region 3,2-5,3", &["3,2-5,3"]),
        ("team --box", &["17,1-31,5"]),
        ("Team --box --find Save", &["19,4-22,4"]),
        ("User --box --find '' --inverse", &[]),
        ("Bob --row", &["1,3-80,3"]),
        (r"User --box --find Bob --row --find '\d+' --regex", &["10,3-11,3"]),
        ("Team --box --find Blue team", &["19,3-27,3"]),
        ("User --box --find=--all", &["8,4-12,4"]),
        (r"--regex '\d+' --region 1,1-15,5 --nth -1", &["10,3-11,3"]),
    ];
    for (line, expected) in cases {
        let locator = shell_words::split(line).unwrap();
        let matches = client.call("session.locate", json!({"session": "a", "locator": locator}));
        let regions: Value =
            matches.as_array().unwrap().iter().map(|one| one["region"].clone()).collect();
        assert_eq!(regions, json!(expected), "{line}");
    }
    let selected = client.call("session.locate", json!({"session": "a", "locator": ["--inverse"]}));
    assert_eq!(selected[0]["text"], "Red team");
}

#[test]
fn steps_check_and_click_what_a_locator_finds() {
    let (sandbox, ran) = run_steps(&[
        "expect Save --box --count 2",
        "expect User --box --find team --gone",
        "wait --inverse --row --find 3",
        "click --text Team --box --find Save",
        "click --find Save --nth 1",
    ]);
    ran.exits(0);
    assert_eq!(sandbox.read("input"), "\x1b[<0;20;4M\x1b[<0;20;4m\x1b[<0;4;4M\x1b[<0;4;4m");
}

#[test]
fn a_locator_without_a_match_fails_its_step() {
    for step in ["expect User --box --find team", "click --text Save --nth 3", "wait --blink"] {
        run_steps(&[&format!("{step} --timeout 10ms")]).1.fails_at_step(2);
    }
}

#[test]
fn a_locator_that_selects_nothing_is_refused() {
    for step in [
        "expect --row",
        "expect --region 1,1-2,2",
        "expect '' --bold",
        "expect --find ''",
        "expect a --nth 0",
        "expect a --row --title",
    ] {
        run_steps(&[step]).1.exits(2).says("a.scenario:3");
    }
}

#[test]
fn a_secret_in_any_search_stays_out_of_the_session_scenario() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox);
    let command = ["sh", "-c", "echo key: $API_TOKEN; exec cat"];
    let env = json!({"API_TOKEN": "hunter2hunter2"});
    client.call(
        "session.start",
        json!({"session": "a", "command": command, "env": env, "out": "out"}),
    );
    let steps = [
        "expect key --nth 1 --row --find=hunter2hunter2",
        "expect hunter2hunter2 --row --find key",
    ];
    assert_eq!(
        client.call("session.do", json!({"session": "a", "steps": steps})).get("failure"),
        None
    );
    client.call("session.stop", json!({"session": "a"}));
    Ran::of(sandbox.program("grep").args(["-r", "hunter", "out"])).exits(1);
    Ran::of(sandbox.command("run out/session.scenario").env("API_TOKEN", "other3other333"))
        .exits(0);
}
