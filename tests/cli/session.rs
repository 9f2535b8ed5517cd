//! `frameaudit session`

use std::fs::{self, File};
use std::io::Read;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox};

/// Holds the pipe `alive` open, and says on it when it has read a line.
pub const STUBBORN: &str =
    "exec 9> alive; trap '' HUP TERM; sleep 1000 & echo up; while read x; do echo >&9; done; wait";

/// A sandbox whose sessions end with the test, even if it fails.
struct Shell(Sandbox);

impl Deref for Shell {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        let listed = serde_json::from_str(&self.run("session list --format json").stdout);
        let listed: Value = listed.unwrap_or_default();
        for session in listed["sessions"].as_array().into_iter().flatten() {
            self.run(&format!("session stop {}", session["name"]));
        }
    }
}

impl Shell {
    fn with(start: &str) -> Self {
        let shell = Self(Sandbox::new());
        shell.run(&format!("session start {start}")).exits(0);
        shell
    }

    fn sessions(&self) -> Value {
        self.run("session list --format json").exits(0).json()["sessions"].clone()
    }

    fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// The pipe ends only when every process of the app has.
    fn stubborn(flags: &str) -> (Self, File) {
        let shell = Self(Sandbox::new());
        Ran::of(shell.program("mkfifo").arg("alive")).exits(0);
        shell.write("app.sh", STUBBORN);
        let start = shell.spawn(&format!("session start a --out out {flags} -- sh app.sh"));
        let alive = File::open(shell.path("alive")).unwrap();
        Ran::from(start.wait_with_output().unwrap()).exits(0);
        (shell, alive)
    }

    /// Returns when a `do` is under way that would take an hour.
    fn occupy(&self, alive: &mut File) -> Child {
        let waiting = self.spawn("session do a 'key enter' 'sleep 1h'");
        alive.read_exact(&mut [0]).unwrap();
        waiting
    }
}

#[test]
fn a_session_shows_each_screen_and_leaves_a_scenario_that_replays_it() {
    let shell = Shell::with("demo --out out -- frameaudit demo-app");
    shell.run("session do demo 'key 2'").exits(0).says("Brightest stars").says("Observatory");
    let changed = shell.run("session do demo --changed key down").exits(0).says("23| Selected");
    assert!(!changed.stdout.contains("Observatory"), "{changed}");
    let reply = shell.run("session do demo --changed --format json").exits(0).json();
    assert_eq!(reply["screen"]["changed"], json!([]));
    let failed =
        shell.run("session do demo 'wait Comet --timeout 10ms' 'key 1' --changed --format json");
    let reply = failed.fails_at_step(3).json();
    assert!(reply["screen"].to_string().contains("Observatory"), "{reply}");
    assert_eq!(reply["skipped"], 1);
    let reply = shell.run("session do demo --keys j --format json").exits(0).json();
    assert_eq!((&reply["status"], &reply["findings"]), (&json!("pass"), &json!([])));
    assert_eq!(reply["screen"]["rows"].as_array().unwrap().len(), 24);

    let stopped = shell.run("session stop demo --format json").exits(1);
    assert_eq!(stopped.rules(), ["step-failed"]);
    assert_eq!(shell.sessions(), json!([]));
    let elsewhere = Sandbox::new();
    elsewhere.run(&format!("run --out again {}", stopped.json()["scenario"])).exits(0);
    let replayed = elsewhere.run("show again --format json").json();
    assert_eq!(replayed["hash"], reply["screen"]["hash"]);
}

#[test]
fn a_finding_is_told_once_by_the_call_that_caused_it() {
    for (rule, step) in [("hash-mismatch", "key 2"), ("theme-not-applied", "theme t")] {
        let shell = Shell::with(&format!("a -- frameaudit demo-app --fault {rule}"));
        assert_eq!(
            shell.run(&format!("session do a '{step}' --format json")).exits(1).rules(),
            [rule]
        );
        assert_eq!(shell.run("session do a 'key 1' --format json").exits(0).rules(), [""; 0]);
        shell.run(&format!("session stop a --allow {rule}")).exits(0);
    }
}

#[test]
fn paths_and_secrets_are_those_of_the_calling_shell() {
    let shell = Shell::with("a --out out -- sh -c 'read x; echo got $x; echo $x > got; read y'");
    shell.write("sub/keep", "");
    shell.run("session do a 'type --env WORD'").exits(2).says("WORD");
    let mut typing = shell.command("session do a 'type --env WORD' 'key enter' 'screenshot a.txt'");
    let typed = Ran::of(typing.env("WORD", "hunter2x").current_dir(shell.path("sub"))).exits(0);
    assert_eq!(shell.read("got"), "hunter2x\n");
    assert!(shell.read("sub/a.txt").contains("got ********"));
    let said = typed.stdout + &shell.run("session stop a").exits(0).stdout;
    assert!(!said.contains("hunter"));
    Ran::of(shell.program("grep").args(["-r", "hunter", "out"])).exits(1);
}

#[test]
fn snapshots_are_written_checked_and_replayed() {
    let shell = Shell::with("a --update -- frameaudit demo-app");
    shell.run("session do a 'snapshot home'").exits(0);
    shell.run("session stop a").exits(0).says("snapshots/default/home");
    shell.run("session start a --out out -- frameaudit demo-app").exits(0);
    shell.run("session do a 'snapshot home'").exits(0);
    let ran = shell.run("session do a 'key 2' 'snapshot home --timeout 10ms' --format json");
    assert_eq!(ran.exits(1).rules(), ["snapshot-mismatch"]);
    shell.run("session stop a").exits(1);
    shell.run("run out/session.scenario").exits(0).says("snapshot home");
}

#[test]
fn bad_requests_get_an_answer_and_the_session_lives_on() {
    let shell = Shell::with("a -- cat");
    let refused = [
        ("start a -- cat", "`a`"),
        ("start b -- no-such-app", "no-such-app"),
        ("start b", "`--`"),
        ("start b --size 9x9,8x8 -- cat", "one size"),
        ("start ../b -- cat", "../b"),
        ("do b 'key x'", ": a"),
        ("stop b", "`b`"),
        ("do a 'key x' 'kye y'", "`key`"),
        ("do a 'key x' 'key y --hold 1s'", "--window"),
        ("do a 'screenshot /dev/null/a.txt'", "/dev/null/a.txt"),
    ];
    for (arguments, answer) in refused {
        shell.run(&format!("session {arguments}")).exits(2).says(answer);
    }
    assert_eq!(shell.run("session do a 'key z'").exits(0).stdout, "z\n");
    assert_eq!(shell.sessions().as_array().unwrap().len(), 1);
}

#[test]
fn an_app_that_died_between_calls_can_still_be_read() {
    let shell = Shell::with("a -- sh -c 'echo $$ > pid; echo last words; exec cat'");
    kill_process(Pid::from_raw(shell.read("pid").trim().parse().unwrap()).unwrap(), Signal::KILL)
        .unwrap();
    shell.run("session do a 'sleep 1h'").exits(1).says("app-crashed").says("last words");
    shell.run("session do a 'key x' --format json").fails_at_step(2).says("SIGKILL");
    shell.run("session list").says("SIGKILL");
    shell.run("session stop a").exits(1).says("app-crashed");
}

#[test]
fn a_long_step_ends_with_its_caller_or_with_stop() {
    let (shell, mut alive) = Shell::stubborn("");
    let mut waiting = shell.occupy(&mut alive);
    assert_eq!(shell.sessions()[0]["state"], "busy");
    shell.run("session do a 'key x'").exits(2).says("`key enter; sleep 1h`");
    waiting.kill().and_then(|()| waiting.wait()).unwrap();
    shell.run("session do a 'type free'").exits(0).says("free");

    let waiting = shell.occupy(&mut alive);
    let stopped = shell.run("session stop a --format json").exits(1).says("`sleep 1h`");
    assert_eq!(stopped.rules(), ["step-failed"; 2]);
    Ran::from(waiting.wait_with_output().unwrap()).exits(2).says("stopped");
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
}

#[test]
fn calls_that_overlap_take_turns() {
    let shell = Shell::with("a -- cat");
    let calls =
        ["aaaa", "bbbb", "cccc"].map(|text| shell.spawn(&format!("session do a type {text}")));
    calls.into_iter().for_each(|call| _ = Ran::from(call.wait_with_output().unwrap()).exits(0));
    shell.run("session do a").says("aaaa").says("bbbb").says("cccc");
}

#[test]
fn nothing_is_left_when_the_daemon_is_idle_or_killed() {
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let (shell, mut alive) = Shell::stubborn(signal.map_or("--idle-timeout 2s", |_| ""));
        if let Some(signal) = signal {
            shell.run("session do a 'type kept'").exits(0);
            let pid = Pid::from_raw(shell.sessions()[0]["pid"].as_i64().unwrap() as i32);
            kill_process(pid.unwrap(), signal).unwrap();
        }
        assert_eq!(alive.read(&mut [0]).unwrap(), 0);
        shell.run("session do a").exits(2);
        assert_eq!(shell.sessions(), json!([]));
        assert_eq!(fs::read_dir(shell.path("frameaudit")).unwrap().count(), 0);
        shell.run("show out").exits(0).says("up");
        assert_eq!(shell.read("out/session.scenario").contains("type kept"), signal.is_some());
    }
}

#[test]
fn start_holds_no_pipe_of_its_caller() {
    let shell = Shell(Sandbox::new());
    let script = "frameaudit session start a -- cat 7>&1 8>&2 | cat";
    Ran::of(shell.program("sh").args(["-c", script])).exits(0);
    assert_eq!(shell.sessions()[0]["state"], "up");
}

#[test]
fn the_session_directory_is_private_and_may_have_a_long_path() {
    let sandbox = Sandbox::new();
    let runtime = "long/".repeat(30);
    sandbox.write(&format!("{runtime}keep"), "");
    let run = |arguments: &str| {
        Ran::of(sandbox.command(arguments).env("XDG_RUNTIME_DIR", sandbox.path(&runtime)))
    };
    run("session start a --idle-timeout 1m -- cat").exits(0);
    run("session stop a").exits(0);
    let directory = sandbox.path(&runtime).join("frameaudit");
    assert_eq!(fs::metadata(&directory).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(&directory, fs::Permissions::from_mode(0o755)).unwrap();
    run("session start a -- cat").exits(2).says("700");
}

#[test]
fn a_stopped_daemon_fails_do_without_doing_its_steps_and_stop_still_works() {
    let shell = Shell::with("a --out run -- cat");
    let pid = Pid::from_raw(shell.sessions()[0]["pid"].as_i64().unwrap() as i32).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    shell.run("session do a 'type late'").exits(2);
    let report = shell.run("session stop a --format json").exits(0).json();
    assert_eq!(report["steps"].as_array().unwrap().len(), 1, "{report:#}");
}

#[test]
fn do_and_run_take_every_line_of_a_scenario() {
    let shell = Shell::with("a --timeout 1ms --out run -- sh -c 'read line; sleep 0.3'");
    let steps = "'expect --gone x --timeout 30s' 'key enter --timeout 30s' 'exit 0 --timeout 1m'";
    shell.run(&format!("session do a {steps}")).exits(0);
    assert!(shell.read("run/session.scenario").ends_with("exit 0 '--timeout=1m'\n"));
    shell.run("session start b -- cat").exits(0);
    for command in
        ["session do b --format json 'keys 2 3'", "run --format json -e 'keys 2 3' -- cat"]
    {
        let steps = shell.run(command).exits(0).json()["steps"].take();
        assert_eq!(steps.as_array().unwrap().last().unwrap()["step"], 2, "{command}");
    }
}
