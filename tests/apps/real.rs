//! Healthy apps raise nothing, and the same apps with a fault do.

use crate::harness::{Ran, Sandbox, fixture};
use crate::support::{app, run_scenario};

const NONE: [&str; 0] = [];

fn raises_nothing(scenario: &str) {
    let ran = run_scenario(&Sandbox::new(), scenario, "--repaint").exits(0);
    assert_eq!(ran.rules(), NONE, "{ran}");
    let report = ran.json();
    let steps = report["steps"].as_array().unwrap();
    assert!(steps.len() > 10 && steps.iter().all(|step| step["ok"] == true), "{ran}");
    // A probe that could compare nothing would raise nothing too.
    let reasons = report["inconclusive"].to_string();
    assert!(!reasons.contains("less than 50%"), "{reasons}");
}

crate::for_each_scenario!(raises_nothing);

#[test]
fn rezi_logs_every_frame_of_both_routes_in_both_modes() {
    for mode in ["worker", "inline"] {
        let sandbox = Sandbox::new();
        let flags =
            format!("--repaint --env APP_MODE={mode} --expect-route home --expect-route stock");
        let ran = run_scenario(&sandbox, "rezi", &flags).exits(0);
        assert_eq!(ran.rules(), NONE, "{ran}");
        let run = &ran.json()["runs"][0];
        let frames = run["frames"].as_u64().unwrap();
        assert!(frames >= 10 && run["fates"]["completed"].as_u64().unwrap() >= 10, "{run}");
        let is_worker = sandbox.read("run/audit.ndjson").contains(r#""scope":"worker""#);
        assert_eq!(is_worker, mode == "worker");
        sandbox.run("show run").exits(0).says("count: 3.").says("elderberry");
    }
}

/// vim on a file with syntax colours, with `script` as its vimrc.
fn edit(script: &str, flags: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("vimrc", format!("syntax on\nset number laststatus=2\n{script}"));
    let file = fixture("apps/textual_app.py");
    let vim = shell_words::join(["vim", "-N", "-u", "vimrc", "-i", "NONE", "-n", &file]);
    sandbox.run(&format!("run --format json --size 100x60 -e 'wait Orchard' {flags} -- {vim}"))
}

#[test]
fn any_change_between_vims_colour_schemes_is_whole() {
    let schemes =
        ["default", "desert", "elflord", "evening", "industry", "murphy", "peachpuff", "ron"];
    let pairs = schemes
        .iter()
        .enumerate()
        .flat_map(|(at, a)| schemes[at + 1..].iter().flat_map(move |b| [*a, *b]));
    let order: Vec<&str> = pairs.skip(1).collect();
    let changes = order.array_windows().filter(|[before, after]| before != after).count();
    let script =
        format!("let s = uniq({order:?})\nnnoremap <silent> t :exe 'colo' remove(s, 0)<CR>");
    for colors in ["notermguicolors", "termguicolors"] {
        let ran = edit(&format!("set {colors}\n{script}"), &"-e 'theme t' ".repeat(changes));
        assert!(!ran.exits(0).rules().contains(&"theme-not-applied".to_owned()));
    }
}

#[test]
fn a_theme_key_that_does_nothing_is_found() {
    let ran = Sandbox::new()
        .run(&format!("run --format json -e 'wait Welcome' -e 'theme t' -- {}", app("ink")));
    assert_eq!(ran.exits(1).rules(), ["theme-not-applied"]);
}

#[test]
fn text_that_rezi_clips_as_it_grows_is_stale() {
    let steps = "-e 'wait count' -e 'type nnnnnnnnn' -e 'expect 9.' -e 'key n'";
    let flags = format!("--format json --repaint --timeout 60s --env APP_UNPADDED=1 {steps}");
    let ran = Sandbox::new().run(&format!("run {flags} -- {}", app("rezi"))).exits(1);
    assert_eq!(ran.rules(), ["stale-cells"]);
    let finding = &ran.json()["findings"][0];
    assert_eq!((&finding["step"], &finding["region"]), (&4.into(), &"12,2-12,2".into()));
}

#[test]
fn a_command_that_vim_leaves_on_its_line_is_not_stale() {
    let ran = edit("", "--repaint -e 'type :set list' -e 'key enter'").exits(0);
    assert_eq!(ran.rules(), NONE);
    assert_eq!(ran.json()["inconclusive"], serde_json::json!([]));
}
