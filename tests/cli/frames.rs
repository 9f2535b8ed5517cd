//! Frame verification on the demo app: the archive, the summary and `show`.

use std::fs;

use frameaudit_analyzers::drawlist::archive::ArchiveReader;
use serde_json::json;

use crate::harness::Sandbox;

#[test]
fn a_plain_run_verifies_each_screen_and_audit_agrees() {
    let sandbox = Sandbox::new();
    let command = "run --out run --format json --keys '2 down t' -- frameaudit demo-app";
    let screens = sandbox.run(command).exits(0).json()["screens"].clone();
    let expected =
        json!({"verified": 4, "mismatched": 0, "unverified": 0, "unverified_reasons": {}});
    assert_eq!(screens, expected);
    assert_eq!(sandbox.run("audit run --format json").exits(0).json()["screens"], expected);
    sandbox.run("audit run").says("4 of 4 screens verified");
    assert!(!sandbox.path("run/dumps").exists() && !sandbox.path("run/drawlists.spool").exists());

    fs::remove_file(sandbox.path("run/drawlists.zst")).unwrap();
    let screens = &sandbox.run("audit run --format json").exits(0).json()["screens"];
    assert_eq!(screens["unverified_reasons"], json!({"missing-drawlist": 4}));
}

#[test]
fn the_dumps_of_one_route_leave_the_others_verified_and_out_removes_all() {
    let sandbox = Sandbox::new();
    let command = "run --out run --format json --dump=stars --keys '2 3' -- frameaudit demo-app";
    assert_eq!(sandbox.run(command).exits(0).json()["screens"]["verified"], 3);
    assert_eq!(fs::read_dir(sandbox.path("run/dumps")).unwrap().count(), 2);

    let report = sandbox.run("run --out run --format json -e exit -- true").exits(0).json();
    assert_eq!(report.get("screens"), None);
    for name in ["dumps", "drawlists.zst", "drawlists.spool"] {
        assert!(!sandbox.path("run").join(name).exists(), "{name}");
    }
}

#[test]
fn show_maps_a_frame_seq_to_its_screen_and_draws_the_intended_one() {
    let sandbox = Sandbox::new();
    sandbox
        .run("run --out run --keys '2 3' -- frameaudit demo-app --fault frame-mismatch")
        .exits(1);
    sandbox.run("show run --frame-seq 2").exits(0).says("Nbservatory").says("Sirius");
    for flags in ["--frame-seq 2", "--step 1", "--frame 2"] {
        sandbox
            .run(&format!("show run --intended {flags}"))
            .exits(0)
            .says("Observatory")
            .says("Sirius");
    }
    let show = |flags: &str| sandbox.run(&format!("show run {flags}")).exits(0).stdout;
    assert_eq!(show("--intended --format ansi"), show("--format ansi"));
    sandbox.run("show run --frame-seq 9").exits(2).says("frameSeq 9");
    sandbox.run("show run --intended --step 9").exits(2).says("step 9");
}

#[test]
fn the_theme_layer_needs_no_flag() {
    for (flag, layer) in [("", "view"), ("--in-engine", "native")] {
        let app = format!("frameaudit demo-app --fault theme-not-applied {flag}");
        let ran = Sandbox::new().run(&format!("run --format json -e 'theme t' -- {app}")).exits(1);
        assert_eq!(ran.rules(), ["theme-not-applied"], "{ran}");
        assert_eq!(ran.json()["findings"][0]["layer"], layer);
    }
}

#[test]
fn drawlists_are_withheld_only_if_the_app_draws_a_secret() {
    for (secret, is_withheld) in [("Brightest stars", true), ("Zq9xKw7pLm3vRt5y", false)] {
        let sandbox = Sandbox::new();
        let mut command = sandbox
            .command("run --out run --format json --env API_TOKEN --keys 2 -- frameaudit demo-app");
        let report = crate::harness::Ran::of(command.env("API_TOKEN", secret)).exits(0).json();
        let (counted, stored_count) = match is_withheld {
            true => (&report["screens"]["unverified_reasons"]["secret"], 0),
            false => (&report["screens"]["verified"], 2),
        };
        assert_eq!(counted, 2, "{report}");
        assert_eq!(ArchiveReader::open(&sandbox.path("run"), &[]).count(), stored_count);
    }
}
