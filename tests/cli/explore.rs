//! `explore`, on the demo apps and on shell scripts.

use crate::harness::Sandbox;

/// Starts an app that draws, and defines `read_key`.
const SHELL_APP: &str = r#"stty raw -echo; printf 'menu  x crash  q quit'
read_key() { key=$(dd bs=1 count=1 2>/dev/null); }
"#;

#[test]
fn a_crash_is_found_without_the_sandbox_and_its_reproducer_stays_isolated() {
    let sandbox = Sandbox::new();
    let body = "while read_key; do [ \"$key\" != x ] || kill -SEGV $$; done";
    sandbox.write("app.sh", format!("mkdir \"$HOME/mark\" || exit\n{SHELL_APP}{body}"));
    let flags = "--no-sandbox --seed 1 --max-steps 40 --allow app-unresponsive --format json";
    let finding =
        sandbox.run(&format!("explore {flags} -- sh app.sh")).exits(1).json()["findings"][0].take();
    assert_eq!(finding["reproduction"]["steps"], serde_json::json!(["key x"]));
    let replay = sandbox.run(&format!("run --format json {}", finding["reproducer"])).exits(1);
    assert_eq!(replay.rules()[0], "app-crashed");
    assert!(!sandbox.path("mark").exists());
}

#[test]
fn bad_arguments_are_usage_errors() {
    let sandbox = Sandbox::new();
    sandbox.run("explore").exits(2).says("no app");
    sandbox.run("explore --exclude-keys entr -- true").exits(2).says("`enter`");
    sandbox.run("explore --size 80x20..99 -- true").exits(2).says("80 cases");
    sandbox.run("explore --no-sandbox -- true").exits(2).says("code 0");
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn an_app_that_never_becomes_ready_is_an_error() {
    Sandbox::new().run("explore --no-sandbox --timeout 300ms -- sleep 60").exits(2).says("300ms");
}

/// Without the process state, these would take 150 ms for each of their thousands of steps.
#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod sandboxed;
