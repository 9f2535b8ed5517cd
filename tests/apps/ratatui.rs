//! `frameaudit-ratatui` on real ratatui: healthy apps match on every frame, and faults are found.

use serde_json::Value;

use crate::harness::{Ran, Sandbox};
use crate::support::{installed, run_scenario};

/// Runs one case of `ratatui-cases`, with `steps` between its first frame and its exit.
fn run_case(case: &str, steps: &str) -> Ran {
    let command = shell_words::join([&installed("bin/ratatui-cases"), case]);
    let flags = "--format json --timeout 60s --size 60x8 -e 'wait count'";
    Sandbox::new().run(&format!("run {flags} {steps} -e 'key q' -e 'exit 0' -- {command}"))
}

#[track_caller]
fn assert_all_verified(ran: Ran, min_count: u64) {
    let report = ran.exits(0).json();
    let screens = &report["screens"];
    assert!(screens["verified"].as_u64() >= Some(min_count), "{report}");
    assert!(screens["unverified"] == 0 && screens["mismatched"] == 0, "{report}");
}

#[track_caller]
fn get_only_mismatch(ran: Ran) -> Value {
    let report = ran.exits(1).json();
    let findings = report["findings"].as_array().unwrap().iter();
    match Vec::from_iter(findings.filter(|finding| finding["rule"] == "frame-mismatch"))[..] {
        [mismatch] => mismatch.clone(),
        _ => panic!("{report}"),
    }
}

#[test]
fn the_healthy_app_matches_on_every_frame_live_and_saved() {
    for flags in ["", "--env APP_ANIMATE=1"] {
        let sandbox = Sandbox::new();
        assert_all_verified(run_scenario(&sandbox, "ratatui", flags), 10);
        assert_all_verified(sandbox.run("audit run --format json"), 10);
    }
}

#[test]
fn styles_wide_characters_and_every_viewport_match() {
    let steps = "-e 'type nnnnnnn' -e 'resize 50x6' -e 'key n' -e 'resize 70x9' -e 'key n'";
    for case in ["styles", "wide", "inline", "fixed"] {
        assert_all_verified(run_case(case, steps), 12);
    }
}

#[test]
fn text_that_shifts_after_a_vs16_emoji_is_found() {
    let mismatch = get_only_mismatch(run_case("vs16", "-e 'key n'"));
    assert!(mismatch["layer"] == "renderer" && mismatch["step"] == 2, "{mismatch}");
    assert!(mismatch["region"].as_str().unwrap().ends_with(",3"), "{mismatch}");
}

#[test]
fn a_stray_print_is_found_with_or_without_a_later_frame() {
    for case in ["println", "print-after-draw"] {
        let mismatch = get_only_mismatch(run_case(case, "-e 'key n'"));
        assert!(mismatch["layer"] == "app" && mismatch["step"] == 2, "{mismatch}");
    }
}

#[test]
fn an_emoji_that_ratatui_measures_differently_is_no_mismatch() {
    let report = run_case("joined-emoji", "-e 'type nnn'").json();
    assert!(report["screens"]["mismatched"] == 0 && report["screens"]["verified"] != 0, "{report}");
}

#[test]
fn without_the_audit_log_the_crate_writes_nothing() {
    let sandbox = Sandbox::new();
    run_scenario(&sandbox, "ratatui", "--no-audit").exits(0);
    assert!(!sandbox.read("run/session.cast").contains("_frameaudit;"));
    assert!(!sandbox.path("run/audit.ndjson").exists());
}
