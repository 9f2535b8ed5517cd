//! No verdict without evidence.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Sandbox, fixture};

/// Calls `draw` at start-up, `resize` on each resize, and `update` on each key.
const APP_LOOP: &str = r#"
    trap 'resized=1' WINCH; stty -icanon -echo; printf '\033[?1049h\033[?25l'; draw
    while :; do
        resized=; IFS= read -r key
        if [ -n "$resized" ]; then resize; else update; fi
    done"#;

/// Writes `app.sh`, which takes `key enter` as its only key. `functions` may replace `resize`.
fn write_app(sandbox: &Sandbox, functions: &str) {
    sandbox.write("app.sh", format!("resize() {{ draw; }}\n{functions}\n{APP_LOOP}"));
}

fn select_findings(report: &Value, rule: &str) -> Vec<Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["rule"] == rule).cloned().collect()
}

/// Each key shortens the label without erasing it.
const STALE_APP: &str = r#"label=abcdefghijkl
    draw() { printf '\033[2J\033[H%s' "$label"; }
    update() { label=${label%?}; printf '\033[H%s' "$label"; }"#;

#[test]
fn every_stale_cell_suspect_is_confirmed() {
    let sandbox = Sandbox::new();
    write_app(&sandbox, STALE_APP);
    let command = "run --repaint --out out --format json --keys 'enter enter enter enter enter'";
    let report = sandbox.run(&format!("{command} -- sh app.sh")).exits(1).json();
    assert_eq!(select_findings(&report, "stale-cells")[0]["count"], 5, "{report}");

    // A finding counts only the confirmations that were recorded.
    fs::remove_dir_all(sandbox.path("out/probe-step-4")).unwrap();
    let report = sandbox.run("audit out --format json").exits(1).json();
    assert_eq!(select_findings(&report, "stale-cells")[0]["count"], 4);
    assert_eq!(select_findings(&report, "run-incomplete")[0]["step"], 4);
    assert_eq!(report["inconclusive"], json!([]));

    sandbox.write("out/probe/events.ndjson", "");
    let audit = sandbox.run("audit out --format json").exits(1);
    assert_eq!(audit.rules(), ["run-incomplete"]);
}

#[test]
fn stale_text_beside_a_counter_is_found() {
    let sandbox = Sandbox::new();
    let app = r#"label=abcdef count=10
        draw() { count=$((count + 1)); printf '\033[2J\033[H%s %s' $count "$label"; }
        update() { label=abc; printf '\033[1;4H%s' "$label"; }"#;
    write_app(&sandbox, app);
    let ran = sandbox.run("run --repaint --format json --keys enter -- sh app.sh").exits(1);
    assert_eq!(select_findings(&ran.json(), "stale-cells")[0]["region"], "7,1-9,1");
}

#[test]
fn an_inline_app_gets_a_verdict_on_its_live_area() {
    let sandbox = Sandbox::new();
    for (erase, expected) in [(r"\033[K", &[][..]), ("", &["stale-cells"])] {
        let app = format!(
            r#"label=abcdef; seq 40; trap 'resized=1' WINCH; stty -icanon -echo; printf $label
            while :; do
                resized=; IFS= read -r key
                if [ -n "$resized" ]; then printf '\r\033[K%s' $label
                else label=abc; printf '\r%s{erase}' $label; fi
            done"#
        );
        sandbox.write("app.sh", app);
        let ran =
            sandbox.run("run --repaint --format json -e 'wait abc' -e 'key enter' -- sh app.sh");
        assert_eq!(ran.rules(), expected, "{ran}");
        assert_eq!(ran.json()["inconclusive"], json!([]));
    }
}

#[test]
fn an_inconclusive_probe_shows_its_rows() {
    let sandbox = Sandbox::new();
    let app = r#"draw() { printf '\033[2J\033[Hpage'; }
        update() { printf '\033[5Hpopup'; }"#;
    write_app(&sandbox, app);
    sandbox.run("run --repaint --out out --keys enter -- sh app.sh").exits(0).says("|popup");
    let report = sandbox.run("audit out --format json").json();
    assert!(report["inconclusive"][0]["detail"].as_str().unwrap().contains("popup"), "{report}");
}

#[test]
fn no_probe_runs_while_a_child_has_the_terminal() {
    let sandbox = Sandbox::new();
    let app = r#"draw() { printf '\033[2J\033[Hpage'; }
        update() {
            printf '\033[?1049l'; stty icanon
            sh -c 'printf "child> "; read -r line'
            stty -icanon; printf '\033[?1049h'; draw
        }"#;
    write_app(&sandbox, app);
    let steps = "-e 'key enter' -e 'expect child' -e 'key enter' -e 'expect page'";
    let ran = sandbox.run(&format!("run --repaint --out out --format json {steps} -- sh app.sh"));
    assert_eq!(ran.exits(0).json()["inconclusive"], json!([]));
    assert_eq!(sandbox.read("out/probe/events.ndjson").matches("probe_start").count(), 2);
}

#[test]
fn confirmations_that_disturb_each_other_are_repeated_alone() {
    let sandbox = Sandbox::new();
    let lock = "[ -e lock ] && kill -0 $(cat lock) 2>/dev/null && exit; echo $$ >lock";
    write_app(&sandbox, &format!("{lock}\n{STALE_APP}"));
    let ran = sandbox.run("run --repaint --format json --keys 'enter enter' -- sh app.sh");
    assert_eq!(select_findings(&ran.exits(1).json(), "stale-cells")[0]["count"], 2);
}

#[test]
fn probing_resumes_after_a_step_that_a_probe_broke() {
    let sandbox = Sandbox::new();
    // A resize before the first key closes the menu that the key needs.
    let app = r#"label=menu
        draw() { printf '\033[2J\033[H%s' "$label"; }
        resize() { [ $label = menu ] && label=closed; draw; }
        update() { case $label in
            menu) label=selected; draw;; selected) label=ok; printf '\033[Hok';;
        esac; }"#;
    write_app(&sandbox, app);
    let steps = "-e 'key enter' -e 'expect selected --timeout 2s' -e 'key enter'";
    let report = sandbox.run(&format!("run --repaint --format json {steps} -- sh app.sh"));
    assert_eq!(select_findings(&report.exits(1).json(), "stale-cells")[0]["step"], 3);
}

#[test]
fn repaint_fails_if_the_scenario_cannot_be_probed() {
    let sandbox = Sandbox::new();
    sandbox.write("once.sh", "[ -e ran ] && exit; touch ran; echo first; read _");
    let ran = sandbox.run("run --repaint --format json -e 'wait first' -- sh once.sh");
    assert_eq!(ran.exits(1).rules(), ["stale-cells"]);

    write_app(&sandbox, &format!("{STALE_APP}\nresize() {{ exit 3; }}"));
    let ran = sandbox.run("run --repaint --format json -e 'wait abc' -- sh app.sh");
    assert_eq!(ran.exits(1).rules(), ["app-crashed"]);
    sandbox.run("run --repaint -e exit -- echo done").exits(0);
}

#[test]
fn a_log_check_fails_without_a_log() {
    let sandbox = Sandbox::new();
    let (flags, rules) =
        ("--expect-route a --max-latency 1s", ["route-not-rendered", "frame-slow"]);
    assert_eq!(sandbox.run(&format!("run {flags} --format json -- echo")).exits(1).rules(), rules);

    sandbox.run("run --out plain -- echo").exits(0);
    assert_eq!(sandbox.run(&format!("audit plain {flags} --format json")).exits(1).rules(), rules);

    sandbox.run(&format!("session start s {flags} -- sh -c 'echo up; read _'")).exits(0);
    assert_eq!(sandbox.run("session stop s --format json").exits(1).rules(), rules);
}

#[test]
fn a_log_check_fails_if_the_log_lacks_its_fields() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("run --out out -e exit -- sh {}", fixture("logs/emitter.sh"))).exits(0);
    for (fields, flag, rule) in [
        (&["route"][..], "--expect-route list", "route-not-rendered"),
        (&["ts", "tUs", "tMs"], "--max-latency 1h", "frame-slow"),
    ] {
        let strip_fields = |line: &str| {
            let mut record: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap();
            record.retain(|key, _| !fields.contains(&key.as_str()));
            format!("{}\n", Value::from(record))
        };
        let log: String = sandbox.read("out/audit.ndjson").lines().map(strip_fields).collect();
        sandbox.write("log.ndjson", log);
        sandbox.run("audit log.ndjson").exits(0);
        let ran = sandbox.run(&format!("audit log.ndjson {flag} --format json")).exits(1);
        assert_eq!(ran.rules()[0], rule);
    }
}

#[test]
fn theme_and_compare_fail_with_nothing_to_check() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.run("run --format json -e 'theme t' -- sh -c 'stty raw -echo; cat >/dev/null'");
    assert_eq!(ran.exits(1).rules(), ["theme-not-applied"]);
    sandbox.write("a.scenario", "command echo\ncompare");
    sandbox.run("run a.scenario").exits(2);
}

#[test]
fn a_lost_key_on_an_animated_screen_is_no_response() {
    let sandbox = Sandbox::new();
    let app = "-- frameaudit demo-app --animate";
    let command = "run --deny no-response --out out --format json --keys '2 3 1'";
    sandbox.run(&format!("{command} {app}")).exits(0);
    for ran in [
        sandbox.run(&format!("{command} {app} --fault no-response")),
        sandbox.run("audit out --format json"),
    ] {
        let findings = select_findings(&ran.exits(1).json(), "no-response");
        assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding["step"])), [2]);
    }
}

#[test]
fn steps_match_text_in_either_normalization_form() {
    let sandbox = Sandbox::new();
    for (shown, expected) in [("cafe\u{301}", "caf\u{e9}"), ("caf\u{e9}", "cafe\u{301}")] {
        let run = |steps: &str| sandbox.run(&format!("run -e exit {steps} -- echo {shown}"));
        run(&format!("-e 'expect --gone {expected}'")).exits(1);
        run(&format!("-e 'wait {expected}' -e 'expect --regex ^{expected}$'")).exits(0);
    }
}

/// The variants of `run --vary V=VARIANTS --compare` that have a `differs` finding.
fn list_differing_variants(sandbox: &Sandbox, variants: &str, rest: &str) -> Vec<Value> {
    let command = format!("run --vary {variants} --compare -j 4 --out out --format json {rest}");
    let report = sandbox.run(&command).exits(1).json();
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.iter().filter(|result| result["status"] == "fail").count(), 1, "{report}");
    let findings = select_findings(&report, "differs");
    let mut variants = Vec::from_iter(findings.iter().map(|finding| finding["variant"].clone()));
    variants.dedup();
    variants
}

#[test]
fn a_wrong_first_frame_is_charged_to_its_variant_in_either_order() {
    let sandbox = Sandbox::new();
    let app = r#"draw() { printf '\033[H'; for row in 1 2 3 4 5 6 7 8 9 10 11; do printf "|%$1s|\n" ''; done; }
        [ $V = cramped ] && draw 40 && sleep 0.5; draw 70; echo ready; read _"#;
    sandbox.write("app.sh", app);
    for variants in ["V=cramped,full", "V=full,cramped"] {
        let rest = "-e 'wait ready' -- sh app.sh";
        assert_eq!(list_differing_variants(&sandbox, variants, rest), ["V=cramped"]);
        let report = sandbox.run("compare out --format json").exits(1).json();
        assert_eq!(report["findings"][0]["variant"], "80x24.cramped");
    }
}

#[test]
fn a_first_variant_that_differs_from_all_others_is_the_one_that_fails() {
    let rest = "-e 'wait ready' -- sh -c '[ $V = a ] && echo odd; echo ready; read _'";
    assert_eq!(list_differing_variants(&Sandbox::new(), "V=a,b,c", rest), ["V=a"]);
}

#[test]
fn a_difference_that_does_not_recur_is_inconclusive() {
    let sandbox = Sandbox::new();
    let app = "[ $V = b ] && mkdir once 2>/dev/null && printf odd; echo; echo ready; read _";
    sandbox.write("app.sh", app);
    let command = "run --vary V=a,b --compare -j 3 --format json -e 'wait ready' -- sh app.sh";
    assert_eq!(sandbox.run(command).exits(0).json()["inconclusive"][0]["rule"], "differs");
}

#[test]
fn a_flaky_crash_in_a_sweep_is_not_a_failing_size_and_splits_no_interval() {
    let sandbox = Sandbox::new();
    let app = "rows=$(stty size); rows=${rows% *}
        case $rows in 4|7|8|9|13) mkdir crashed-$rows 2>/dev/null && exit 3;; esac
        echo up; [ $rows -ge 6 -a $rows -le 11 ] && echo cut || echo whole";
    sandbox.write("app.sh", app);
    let command = "run --size 20x3..14 --out out --format json -e 'wait up' -e 'expect whole'";
    let report = sandbox.run(&format!("{command} -- sh app.sh")).exits(1).json();
    assert_eq!(report["failing_sizes"], json!(["20x6..11"]));
    let get_counts = |rule| {
        Vec::from_iter(select_findings(&report, rule).iter().map(|found| found["count"].clone()))
    };
    assert_eq!(get_counts("flaky"), [5]);
    assert_eq!(get_counts("app-crashed"), [5]);
    assert_eq!(get_counts("step-failed"), [3, 5]);
    let audit = sandbox.run("audit out --format json").exits(1);
    assert_eq!(audit.json()["failing_sizes"], report["failing_sizes"]);
    assert_eq!(audit.rules(), ["step-failed", "step-failed", "app-crashed", "flaky"]);
}

#[test]
fn a_flaky_crash_in_a_list_of_sizes_is_rerun_too() {
    let app = "-j 1 -- sh -c '! mkdir crashed'";
    let ran = Sandbox::new().run(&format!("run --size 20x3,40x9 --format json {app}")).exits(1);
    assert_eq!(ran.rules(), ["app-crashed", "flaky"]);
    assert_eq!(ran.json()["failing_sizes"], json!([]));
}

#[test]
fn a_crash_that_recurs_depends_on_the_size() {
    let app = "-- sh -c 'case $(stty size) in [45]*) exit 3;; esac'";
    let ran = Sandbox::new().run(&format!("run --size 20x3..6 --format json {app}")).exits(1);
    assert_eq!(ran.rules(), ["app-crashed"]);
    assert_eq!(ran.json()["failing_sizes"], json!(["20x4..5"]));
}
