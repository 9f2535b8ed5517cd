//! Window baselines that earlier releases wrote must still match.

use crate::harness::{Sandbox, fixture};

#[test]
fn a_format_1_window_baseline_matches() {
    let scenario = fixture("format-1/window/form.scenario");
    let arguments = format!("run {} --format json", shell_words::quote(&scenario));
    assert_eq!(Sandbox::new().run(&arguments).exits(0).json()["steps"][1]["ok"], true);
}
