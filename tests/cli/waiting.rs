//! Which waits are skipped, and which runs overlap.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::harness::Sandbox;

const SETUP: &str = "stty raw -echo; read_key() { head -c 1 > /dev/null; }";
const BUSY_LOOP: &str = "while :; do :; done";
/// Is busy for one to two seconds.
const COMPUTE: &str = "end=$(($(date +%s) + 2)); while [ $(date +%s) -lt $end ]; do :; done";

fn create_app(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", format!("{SETUP}\n{script}"));
    sandbox
}

fn run_app(sandbox: &Sandbox, flags: &str, expected_code: i32) -> Value {
    let command = format!("run --out out --format json --timeout 1m {flags} -- sh app.sh");
    sandbox.run(&command).exits(expected_code).json()
}

fn count_quiescent_events(sandbox: &Sandbox, run_directory: &str) -> usize {
    sandbox.read(&format!("{run_directory}/events.ndjson")).matches(r#""quiescent""#).count()
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn each_skipped_wait_is_in_the_recording() {
    let sandbox = create_app("printf ready; cat");
    run_app(&sandbox, "--keys 'a b' --vary V=a,b --compare", 0);
    assert_eq!(count_quiescent_events(&sandbox, "out/80x24.b"), 3);
    for flags in ["--keys a --deny no-response", "--update -e 'snapshot s'"] {
        run_app(&sandbox, flags, 0);
        assert!(count_quiescent_events(&sandbox, "out") > 0, "{flags}");
    }
}

#[test]
fn an_app_that_something_else_can_wake_is_never_quiescent() {
    for (script, flags) in [
        ("sleep 300 &", ""),
        ("mkfifo fifo; cat 0<> fifo &", ""),
        ("mkfifo fifo; cat fifo &", ""),
        ("trap : ALRM VTALRM XCPU", ""),
        (&format!("{BUSY_LOOP} &"), ""),
        ("", "--settle quiet"),
    ] {
        let sandbox = create_app(&format!("{script}\nprintf ready; cat"));
        run_app(&sandbox, &format!("--keys a --deny no-response {flags}"), 0);
        assert_eq!(count_quiescent_events(&sandbox, "out"), 0, "{script} {flags}");
    }
}

#[test]
fn a_variant_that_stays_on_the_others_placeholder_differs() {
    let sandbox = create_app(
        r#"printf ready; read_key; printf '\rloading'; sleep 0.05
        [ "$V" = b ] || printf '\rresults'; cat"#,
    );
    let report = run_app(&sandbox, "--keys a --vary V=a,b --compare", 1);
    assert_eq!(report["findings"][0]["rule"], "differs");
    assert_eq!(sandbox.run("compare out --format json").exits(1).rules(), ["differs"]);
}

#[test]
fn a_baseline_has_the_screen_at_quiescence_and_no_noise_from_before_it() {
    let sandbox = create_app(r"printf loading; sleep 0.8; printf '\rresults'; cat");
    run_app(&sandbox, "--update -e 'snapshot s'", 0);
    sandbox.write("app.sh", format!("{SETUP}; printf loading; cat"));
    let report = run_app(&sandbox, "-e 'snapshot s --timeout 300ms'", 1);
    assert_eq!(report["findings"][0]["rule"], "snapshot-mismatch");
}

#[test]
fn the_unix_time_is_noise_although_the_runs_share_a_second() {
    let sandbox = create_app("printf 'at %s' $(date +%s); cat");
    run_app(&sandbox, "--update -e 'snapshot s'", 0);
    sandbox.write("app.sh", format!("{SETUP}; printf 'at 1234567890'; cat"));
    run_app(&sandbox, "-e 'snapshot s'", 0);
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn sleeping_runs_overlap_unless_jobs_is_given() {
    let run_count = std::thread::available_parallelism().unwrap().get() + 3;
    let sandbox = create_app(&format!(
        "echo >> started; until [ $(wc -l < started) -ge {run_count} ]; do sleep 0.5; done"
    ));
    run_app(&sandbox, &format!("--size 20x1..{run_count} -e exit"), 0);
    let sandbox = create_app("mkdir lock || exit 1; sleep 0.2; rmdir lock");
    run_app(&sandbox, "--size 20x1..4 --jobs 1 -e exit", 0);
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn a_background_job_does_not_delay_a_step() {
    for job in [BUSY_LOOP, "while :; do sh -c :; done"] {
        let sandbox = create_app(&format!("{job} &\nprintf ready; cat"));
        let report = run_app(&sandbox, "--keys 'a b'", 0);
        let steps = &report["steps"];
        assert_eq!(json!([steps[1]["settled"], steps[2]["settled"]]), json!(["rest", "rest"]));
    }
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn a_busy_process_that_may_produce_the_response_delays_the_step() {
    for script in [
        // The input starts it, wakes it, or is passed on to it.
        format!("printf ready; read_key; printf ' loading'; {BUSY_LOOP} & cat"),
        format!("mkfifo f; (read x < f; {BUSY_LOOP}) & printf ready; read_key; echo | tee f; cat"),
        format!("printf ready; cat | ({BUSY_LOOP})"),
    ] {
        let report = run_app(&create_app(&script), "--keys a", 0);
        assert_eq!(report["steps"][1]["settled"], "busy", "{script}");
    }
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn a_baseline_waits_for_a_job_of_the_launch() {
    let sandbox = create_app(&format!("printf loading; ({COMPUTE}; printf ' done') & cat"));
    run_app(&sandbox, "--update -e 'snapshot s'", 0);
    assert!(sandbox.read("snapshots/default/s.80x24.txt").contains("loading done"));
}
