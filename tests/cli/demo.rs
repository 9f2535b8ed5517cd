//! The demo app, healthy and with each of its faults.

mod fires;

use serde_json::{Value, json};

use self::fires::fires_alone;
use crate::harness::{Ran, Sandbox};

macro_rules! faults {
    ($($(#[$attribute:meta])* $name:ident: $place:tt,)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            let rule = stringify!($name).replace('_', "-");
            let ran = Sandbox::new().run(&format!("demo --format json --fault {rule}"));
            fires_alone(ran, &rule, json!($place));
        }
    )*};
}

faults! {
    step_failed: {"step": 5},
    app_crashed: {"step": 1, "layer": "app"},
    #[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
    app_unresponsive: {"step": 2, "layer": "app"},
    error_output: {"step": 1, "severity": "warning"},
    run_incomplete: {},
    snapshot_mismatch: {"step": 2, "region": "44,5-48,21"},
    snapshot_missing: {"step": 2},
    differs: {"variant": "FRAMEAUDIT_DEMO_MODE=inline", "region": "56,6-75,18", "layer": "native"},
    flaky: {"step": 1},
    stale_cells: {"step": 1, "region": "19,23-47,23", "layer": "renderer"},
    theme_not_applied: {"step": 6, "region": "54,3-79,22", "layer": "view"},
    terminal_not_restored: {"step": 8, "layer": "app"},
    hang_on_exit: {"step": 8, "layer": "app"},
    flicker: {"step": 2, "region": "2,1-79,24", "count": 3},
    torn_frame: {"step": 1, "region": "3,23-47,23"},
    partial_frame: {"step": 1, "frame": 2, "layer": "renderer"},
    unsynchronized_frame: {"step": 1, "region": "1,1-200,50"},
    broken_border: {"step": 1, "region": "79,4-80,4", "layer": "view"},
    style_leak: {"step": 1, "region": "2,1-14,1"},
    scrollback_wiped: {"frame": 1},
    history_duplicated: {"step": 3, "count": 1, "layer": "renderer"},
    history_lost: {"step": 3, "count": 1, "layer": "renderer"},
    query_timeout: {"count": 1, "layer": "app"},
    answer_echoed: {"step": 8, "region": "1,1-7,1", "layer": "app"},
    cursor_misplaced: {"step": 1, "region": "18,1-18,1"},
    screen_overflow: {"frame": 1, "region": "1,1-80,1"},
    staircase: {"step": 1, "layer": "app"},
    #[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
    idle_repaint: {"step": 1, "region": "1,1-80,24"},
    width_hazard: {"step": 7, "region": "12,8-12,8"},
    low_contrast: {"frame": 1, "region": "7,24-42,24"},
    no_response: {"step": 7},
    invalid_sequence: {"frame": 1, "layer": "renderer"},
    unsupported_sequence: {"frame": 1},
    hash_mismatch: {"step": 1, "frame_seq": 2, "route": "stars", "layer": "transport"},
    frame_mismatch: {"step": 1, "frame_seq": 2, "region": "4,1-4,1", "layer": "executor"},
    frame_lost: {"step": 1, "frame_seq": 2, "layer": "backend"},
    frame_failed: {"step": 1, "frame_seq": 2, "layer": "native"},
    frame_slow: {"step": 1, "frame_seq": 2, "layer": "native"},
    invalid_drawlist: {"step": 1, "frame_seq": 2, "layer": "renderer"},
    empty_table: {"route": "stars", "layer": "view"},
    viewport_mismatch: {"frame_seq": 1, "route": "overview"},
    route_not_rendered: {"route": "events"},
    native_trace_missing: {"layer": "native"},
    malformed_record: {"line": 22, "layer": "logger"},
}

#[test]
fn a_theme_that_the_engine_misses_is_blamed_on_the_engine() {
    let app = "frameaudit demo-app --fault theme-not-applied --in-engine";
    let ran = Sandbox::new().run(&format!("run --format json --dump -e 'theme t' -- {app}"));
    fires_alone(ran, "theme-not-applied", json!({"step": 1, "layer": "native"}));
}

#[test]
fn the_healthy_demo_passes_and_logs_each_frame() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("demo --format json --out run --deny warnings,inconclusive").exits(0);
    let run = &ran.json()["runs"][0];
    assert_eq!((&run["frames"], &run["fates"]["completed"]), (&json!(7), &json!(7)), "{ran}");
    sandbox.run("show run").exits(0).says("Night log").says("8 events tonight.");
    sandbox.run("audit run/audit.ndjson --format classic").says("worker_completed=7");
}

#[test]
fn the_command_that_the_demo_prints_finds_the_same() {
    let sandbox = Sandbox::new();
    let demo = sandbox.run("demo --fault no-response --format json --allow flicker").exits(1);
    let (_, command) = demo.stderr.split_once("\n\n").unwrap();
    assert!(command.lines().all(|line| line.len() <= 80), "{command}");
    let typed = Ran::of(sandbox.program("sh").args(["-c", command])).exits(1);
    assert_eq!(typed.rules(), demo.rules());
}

#[test]
fn allow_and_deny_reach_the_run() {
    let sandbox = Sandbox::new();
    sandbox.run("demo --fault frame-lost --allow frame-lost").exits(0);
    let report = sandbox.run("demo --fault flicker --deny warnings --format json").exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!([&finding["rule"], &finding["severity"]], ["flicker", "error"]);
}

#[test]
fn a_wrong_or_missing_fault_lists_the_faults() {
    let sandbox = Sandbox::new();
    sandbox.run("demo --fault flickr").exits(2).says("`flicker`").says("torn-frame");
    sandbox.run("demo --fault").exits(2).says("--fault").says("torn-frame");
    sandbox.run("demo-app").exits(2).says("terminal");
}

#[test]
fn the_healthy_app_raises_nothing_at_any_size_in_either_mode() {
    let sizes = "2x2,7x7,9x8,30x9,54x12,55x12,80x24,300x68";
    let flags = "--repaint --dump --deny warnings --vary FRAMEAUDIT_DEMO_MODE=worker,inline";
    let steps = "--keys '2 down' -e 'theme t' -e 'key 3' -e 'resize 61x17' -e 'key 1 q'";
    let command = format!("run --size {sizes} {flags} {steps} -- frameaudit demo-app");
    Sandbox::new().run(&command).exits(0);
}

#[test]
fn the_animation_moves_and_raises_nothing() {
    let steps = "-e 'wait --regex 00:0[1-9]' -e 'click --text Stars' -e 'scroll down' \
                 -e 'expect \"Selected Canopus\"' -e 'theme t' -e 'key q'";
    let command = format!("run --deny warnings {steps} -- frameaudit demo-app --animate");
    Sandbox::new().run(&command).exits(0);
}

#[test]
fn dumps_hold_the_bytes_that_each_layer_hashed() {
    let sandbox = Sandbox::new();
    sandbox.run("run --out run --dump=stars --keys '2 3 q' -- frameaudit demo-app").exits(0);
    let files = std::fs::read_dir(sandbox.path("run/dumps")).unwrap();
    let mut lists = files.map(|file| file.unwrap().path());
    let list = lists.find(|path| path.extension().unwrap() == "bin").unwrap();
    let hash = frameaudit_analyzers::drawlist::hash32(&std::fs::read(list).unwrap());

    let log = sandbox.read("run/audit.ndjson");
    let records = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let layers: Vec<_> = records
        .filter(|record| record["hash32"] == json!(hash) && record["byteLen"].is_number())
        .map(|record| record["scope"].clone())
        .collect();
    assert_eq!(layers, ["widgetRenderer", "backend", "worker"]);
}
