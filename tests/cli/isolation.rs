//! `isolate`, `home` and `fixture`.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::harness::Sandbox;

/// Exits with code 9 if a directory has the mark of an earlier launch.
const STATEFUL_APP: &str = r#"
for directory in "$HOME" "$XDG_CONFIG_HOME" "$XDG_DATA_HOME" "$XDG_STATE_HOME" "$XDG_CACHE_HOME" \
    "$XDG_RUNTIME_DIR" "$TMPDIR" .; do
    mkdir "$directory/mark" || exit 9
done
echo ready; read -r line
"#;

#[test]
fn probes_updates_and_repeats_each_get_new_directories() {
    let sandbox = Sandbox::new();
    sandbox.write("data/app.sh", STATEFUL_APP);
    sandbox
        .write("a.scenario", "command sh app.sh\nisolate\nfixture data\nwait ready\nsnapshot up\n");
    sandbox.run("run --update a.scenario").exits(0);
    sandbox.run("run --repaint --repeat 2 a.scenario").exits(0);
    assert!(!sandbox.path("mark").exists() && !sandbox.path("data/mark").exists());
}

#[test]
fn home_is_a_copy_that_is_removed_after_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("template/.config/app/rc", "original");
    symlink(sandbox.path("template/.config/app/rc"), sandbox.path("template/link")).unwrap();
    let script = r#"cat "$XDG_CONFIG_HOME/app/rc"; echo changed > "$HOME/link"; cat "$HOME/.config/app/rc"
        chmod 500 "$HOME/.config"; printf %s "$HOME" > location"#;
    sandbox.write("app.sh", script);
    sandbox.run("run --home template -e 'wait originalchanged' -e exit -- sh app.sh").exits(0);
    assert_eq!(sandbox.read("template/.config/app/rc"), "original");
    assert!(!Path::new(&sandbox.read("location")).exists());
}

#[test]
fn a_program_outside_the_fixture_is_found_and_env_overrides_isolate() {
    let sandbox = Sandbox::new();
    sandbox.write("data/note", "from the fixture\n");
    symlink("/bin/sh", sandbox.path("shell")).unwrap();
    let steps = "-e 'wait \"from the fixture\"' -e 'wait /given'";
    let app = "./shell -c 'cat note; echo $TMPDIR'";
    sandbox
        .run(&format!("run --isolate --fixture data --env TMPDIR=/given {steps} -- {app}"))
        .exits(0);
}

#[test]
fn a_missing_directory_is_a_usage_error() {
    Sandbox::new().run("run --fixture absent -- true").exits(2).says("fixture absent");
}

#[test]
fn the_scenario_of_a_session_keeps_its_isolation() {
    let sandbox = Sandbox::new();
    sandbox.write("data/app.sh", STATEFUL_APP);
    sandbox.run("session start app --out run --isolate --fixture data -- sh app.sh").exits(0);
    sandbox.run("session stop app").exits(0);
    sandbox.run("run -e 'wait ready' run/session.scenario").exits(0);
    assert!(!sandbox.path("mark").exists() && !sandbox.path("data/mark").exists());
}
