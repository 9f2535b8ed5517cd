//! Frame verification against Rezi's own engine.

use crate::harness::Sandbox;
use crate::support::{app, run_scenario};

#[test]
fn every_screen_of_rezi_is_verified_in_each_mode_and_colour_depth() {
    for (mode, colors) in [("worker", "truecolor"), ("inline", "256"), ("inline", "16")] {
        let flags = format!(
            "--env APP_MODE={mode} --colors {colors} --allow low-contrast,theme-not-applied"
        );
        let ran = run_scenario(&Sandbox::new(), "rezi", &flags).exits(0);
        let screens = &ran.json()["screens"];
        assert!(screens["verified"].as_u64() >= Some(8), "{screens}");
        assert_eq!((&screens["mismatched"], &screens["unverified"]), (&0.into(), &0.into()));
    }
}

#[test]
fn a_write_that_bypasses_rezi_is_the_apps_mismatch() {
    let sandbox = Sandbox::new();
    sandbox.write("stray.mjs", r#"process.on("SIGUSR2", () => process.stdout.write("ping"));"#);
    let preload = format!("--env 'NODE_OPTIONS=--import={}'", sandbox.path("stray.mjs").display());
    let steps = "-e 'wait Welcome' -e 'key n' -e 'expect 1.' -e 'signal USR2' -e 'wait ping'";
    let ran =
        sandbox.run(&format!("run --format json {preload} {steps} -- {}", app("rezi"))).exits(1);
    assert_eq!(ran.rules(), ["frame-mismatch"], "{ran}");
    assert_eq!(ran.json()["findings"][0]["layer"], "app");
}
