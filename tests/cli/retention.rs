//! Which files a run replaces or prunes.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{Ran, Sandbox};

const RUNS: &str = ".frameaudit/runs";

fn list_files(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(directory)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Adds 50 runs whose names start with `date`.
fn add_runs(sandbox: &Sandbox, date: &str) {
    for index in 0..50 {
        sandbox.write(&format!("{RUNS}/{date}-000000-{index:06}/run.json"), r#"{"format":1}"#);
    }
}

/// The directory of a new run in the default location.
fn run_in_default_directory(sandbox: &Sandbox, flags: &str) -> String {
    let ran = sandbox.run(&format!("run --format json {flags} -e exit -- true")).exits(0);
    ran.json()["path"].as_str().unwrap().to_owned()
}

#[test]
fn a_log_outside_the_run_directory_keeps_its_lines() {
    let cases = [
        ("${RUN}/../logs/x.log", ":"),
        ("${RUN}/link/x.log", "ln -s ../logs out/link"),
        ("${RUN}/x.log", "ln -s ../logs/x.log out/x.log"),
        ("${RUN}/x.log", "ln logs/x.log out/x.log"),
        ("${RUN}/app.log", "ln -s ../logs/x.log out/app.log"),
    ];
    for (log, setup) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("logs/x.log", "old\n");
        let script = format!(r#"{setup}; read word; echo "$word" >> "$REZI_STARSHIP_DEBUG_LOG""#);
        sandbox.write("app.sh", script);
        let steps = "-e 'type --env WORD' -e 'key enter' -e exit";
        let mut run =
            sandbox.command(&format!("run --out out --app-log {log} {steps} -- sh app.sh"));
        Ran::of(run.env("WORD", "hunter2222")).exits(0);
        assert!(sandbox.read("out/app.log").ends_with("**********\n"), "{setup}");
        sandbox.run("run --out out -e exit -- true").exits(0);
        assert_eq!(sandbox.read("logs/x.log"), "old\nhunter2222\n", "{setup}");
    }
}

#[test]
fn out_removes_only_the_paths_that_the_app_was_given() {
    let sandbox = Sandbox::new();
    sandbox.run("run --out out -e exit -- true").exits(0);
    sandbox.write("out/config.toml", "mine");
    let variables = "--env DB=${RUN}/data/app.db --env CACHE=${RUN}/var/cache \
        --env CONFIG=${RUN}/config.toml --env ROOT=${RUN}/. --env PARENT=${RUN}/data/..";
    let script = "mkdir -p out/data $CACHE; touch $DB $CACHE/entry";
    sandbox.run(&format!("run --out out --dump {variables} -e exit -- sh -c '{script}'")).exits(0);
    let user_files =
        ["data/notes.txt", "dumps/notes.txt", "frames/0001.png", "difference-mine.png"];
    user_files.iter().for_each(|path| sandbox.write(&format!("out/{path}"), "mine"));
    sandbox.run("run --out out -e exit -- true").exits(0);
    for path in user_files.into_iter().chain(["config.toml"]) {
        assert_eq!(sandbox.read(&format!("out/{path}")), "mine");
    }
    assert!(!sandbox.path("out/data/app.db").exists() && !sandbox.path("out/var").exists());
}

#[test]
fn out_keeps_the_users_files_in_nested_runs_and_behind_links() {
    let sandbox = Sandbox::new();
    sandbox.run("run --out out --size 20x5,21x5,22x5 --repaint -- true").exits(0);
    sandbox.write("out/20x5/notes.txt", "mine");
    sandbox.write("out/20x5/probe/notes.txt", "mine");
    sandbox.write("out/20x5/probe-backup/run.json", sandbox.read("out/20x5/probe/run.json"));
    fs::rename(sandbox.path("out/21x5"), sandbox.path("saved")).unwrap();
    symlink("../saved", sandbox.path("out/21x5")).unwrap();
    let saved_files = list_files(&sandbox, "saved");
    sandbox.run("run --out out -e exit -- true").exits(0);
    assert_eq!(list_files(&sandbox, "out/20x5"), ["notes.txt", "probe", "probe-backup"]);
    assert_eq!(list_files(&sandbox, "out/20x5/probe"), ["notes.txt"]);
    assert_eq!(list_files(&sandbox, "saved"), saved_files);
    assert!(!sandbox.path("out/22x5").exists());
}

#[test]
fn pruning_keeps_scenarios_baselines_and_the_users_files() {
    let sandbox = Sandbox::new();
    sandbox.run("session start a --update -- sh -c 'echo ready; cat'").exits(0);
    sandbox.run("session do a 'snapshot home'").exits(0);
    let stopped = sandbox.run("session stop a --format json").exits(0).json();
    let annotated = run_in_default_directory(&sandbox, "");
    sandbox.write(&format!("{annotated}/notes.txt"), "mine");
    let plain = run_in_default_directory(&sandbox, "-e 'screenshot ${RUN}/a.txt'");
    add_runs(&sandbox, "29990101");
    run_in_default_directory(&sandbox, "");
    assert!(!sandbox.path(&plain).exists());
    assert_eq!(list_files(&sandbox, &annotated), ["notes.txt"]);
    sandbox.run(&format!("run {}", stopped["scenario"])).exits(0);
    assert_eq!(list_files(&sandbox, RUNS).len(), 52);
}

#[test]
fn pruning_keeps_the_newest_runs_after_the_clock_has_stepped_back() {
    let sandbox = Sandbox::new();
    add_runs(&sandbox, "29990101");
    let newest: Vec<_> = (0..3).map(|_| run_in_default_directory(&sandbox, "")).collect();
    assert!(newest.iter().all(|run| sandbox.path(run).join("session.cast").exists()));
    let names = list_files(&sandbox, RUNS);
    assert_eq!((names.len(), names[0].as_str()), (50, "29990101-000000-000003"));
}
