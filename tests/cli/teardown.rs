//! Whatever happens, nothing is left running and what was recorded opens.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Ran, Sandbox};
use crate::run::drive;

const HAS_SUBREAPER: bool = cfg!(all(target_os = "linux", not(feature = "portable")));
/// Ignores signals, and starts a child and, where one can be found, a daemon in its own session.
/// All of them hold `alive` open.
const SIGNAL_IGNORING_APP: &str = if HAS_SUBREAPER {
    "exec 9> alive; trap '' HUP INT TERM; (setsid sh -c 'sleep 1000 & sleep 1000' &); sleep 1000 & echo up"
} else {
    "exec 9> alive; trap '' HUP INT TERM; sleep 1000 & echo up"
};

/// The reading end of the pipe `alive`, which ends only when every process of the app has.
struct LivenessPipe(File);

impl LivenessPipe {
    /// Starts a run, and returns once its app has opened the pipe.
    fn start(sandbox: &Sandbox, flags: &str, script: &str) -> (Child, Self) {
        Ran::of(sandbox.program("mkfifo").arg("alive")).exits(0);
        sandbox.write("app.sh", script);
        let mut command = sandbox.command(&format!("run --out out {flags} -- sh app.sh"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        (child, Self(File::open(sandbox.path("alive")).unwrap()))
    }

    fn assert_no_process_left(mut self) {
        if !HAS_SUBREAPER {
            // The group has been sent SIGKILL, but only a parent can wait for it.
            let timeout = Timespec { tv_sec: 60, tv_nsec: 0 };
            poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&timeout)).unwrap();
        }
        rustix::io::ioctl_fionbio(&self.0, true).unwrap();
        assert_eq!(self.0.read(&mut [0]).expect("a process of the app is still alive"), 0);
    }
}

#[test]
fn nothing_outlives_a_run_however_it_ends() {
    let endings = [
        ("-e 'wait up'", "wait", 0),
        ("-e 'wait up' -e 'wait never --timeout 10ms'", "wait", 1),
        ("-e exit", "exit 0", 0),
        ("-e 'wait up' -e 'screenshot /dev/null/a.txt'", "cat", 2),
        ("-e 'wait up' -e 'screenshot a.txt'", "kill -STOP $$", 0),
        ("-e 'wait up' -e 'screenshot a.txt'", "exec sleep 1000 <&- >&- 2>&-", 0),
    ];
    for (flags, then, code) in endings {
        let sandbox = Sandbox::new();
        let (child, pipe) =
            LivenessPipe::start(&sandbox, flags, &format!("{SIGNAL_IGNORING_APP}; {then}"));
        Ran::from(child.wait_with_output().unwrap()).exits(code);
        pipe.assert_no_process_left();
        sandbox.run("show out").exits(0).says("up");
    }
}

#[test]
fn a_signal_to_frameaudit_ends_the_app_and_leaves_a_run_that_opens() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let sandbox = Sandbox::new();
        let script = format!("{SIGNAL_IGNORING_APP}; read go; echo >&9; wait");
        let (mut child, mut pipe) =
            LivenessPipe::start(&sandbox, "-e 'wait up' -e 'key enter' -e 'sleep 1h'", &script);
        pipe.0.read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        if signal == Signal::KILL {
            // The guardian cleans up a moment later.
            assert_eq!(pipe.0.read(&mut [0]).unwrap(), 0);
        }
        pipe.assert_no_process_left();
        sandbox.run("show out").exits(0).says("up");
        assert_eq!(sandbox.run("audit out --format json").exits(1).rules(), ["run-incomplete"]);
    }
}

#[test]
fn an_app_killed_in_mid_frame_is_a_crash_with_its_last_screen() {
    let ran =
        drive(&Sandbox::new(), "", r"printf '\033[?1049h\033[?2026hhalf\033[3'; kill -KILL $$")
            .exits(1);
    assert_eq!(
        (&ran.rules()[0][..], &ran.json()["findings"][0]["detail"]),
        ("app-crashed", &"half".into())
    );
}

#[test]
fn an_app_that_floods_or_never_reads_cannot_block_us() {
    let sandbox = Sandbox::new();
    sandbox
        .write("big.scenario", format!("wait up\npaste {} --timeout 300ms\n", "x".repeat(300_000)));
    for then in ["sleep 1000", "yes up", r"while :; do printf '\033[c\033[6n'; done"] {
        let ran =
            drive(&sandbox, "big.scenario", &format!("stty raw -echo; echo up; {then}")).exits(0);
        assert_eq!(ran.json()["steps"][2]["settled"], "unread", "{then}");
    }
}

#[test]
fn a_full_disk_is_exit_2_and_the_recording_opens_up_to_the_cut() {
    let sandbox = Sandbox::new();
    let mut limited = sandbox.program("sh");
    limited.args(["-c", "ulimit -f 600; exec frameaudit run --out out --timeout 1h -- sh -c 'echo first; sleep 0.1; yes'"]);
    Ran::of(&mut limited).exits(2).says("cannot write the recording");
    sandbox.run("show out --frame 1").exits(0).says("first");
}

#[test]
fn a_closed_stdout_changes_no_exit_code() {
    let sandbox = Sandbox::new();
    for (app, code) in [("true", 0), ("false", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(sandbox.command(&format!("run -- {app}")).stdout(writer)).exits(code);
        assert_eq!(ran.stderr, "");
    }
}

#[test]
fn fifty_runs_at_once_share_one_default_directory() {
    let sandbox = Sandbox::new();
    let start = |n| {
        sandbox
            .command(&format!("run --format json --timeout 1m -- echo run-{n}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let children: Vec<Child> = (0..50).map(start).collect();
    for (n, child) in children.into_iter().enumerate() {
        let report = Ran::from(child.wait_with_output().unwrap()).exits(0).json();
        let shown = sandbox.run(&format!("show {}", report["path"])).exits(0);
        assert_eq!(shown.stdout.trim_end(), format!("run-{n}"));
    }
    assert_eq!(sandbox.read(".frameaudit/.gitignore"), "*\n");
}

#[test]
fn old_runs_are_pruned_but_never_one_that_is_still_going() {
    let sandbox = Sandbox::new();
    let old = |n: u32| format!(".frameaudit/runs/20200101-000000-{n:06}");
    (0..60).for_each(|n| sandbox.write(&format!("{}/run.json", old(n)), ""));
    sandbox.write(".frameaudit/runs/0-kept-by-hand/run.json", "");
    let running = File::open(sandbox.path(&old(0))).unwrap();
    running.lock().unwrap();
    sandbox.run("run -- true").exits(0);
    assert_eq!(
        [0, 1, 10, 11, 59].map(|n| sandbox.path(&old(n)).exists()),
        [true, false, false, true, true]
    );
    assert_eq!(fs::read_dir(sandbox.path(".frameaudit/runs")).unwrap().count(), 52);
    sandbox.run(&format!("run --out {} -- true", old(0))).exits(2).says("another run is using it");
}

#[test]
fn a_step_that_was_interrupted_did_not_pass() {
    let sandbox = Sandbox::new();
    let script = "exec 9> alive; echo up; read go; echo >&9; cat";
    let (mut child, mut pipe) = LivenessPipe::start(
        &sandbox,
        "-e 'wait up' -e 'key enter' -e 'wait never --timeout 1m'",
        script,
    );
    pipe.0.read_exact(&mut [0]).unwrap();
    while !sandbox.read("out/session.cast").contains("wait never") {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    child.wait().unwrap();
    let ran = sandbox.run("audit out --deny inconclusive --format json").exits(1);
    assert_eq!(ran.rules(), ["run-incomplete"]);
    let entry = &ran.json()["inconclusive"][0];
    assert_eq!((&entry["rule"], &entry["step"]), (&"step-failed".into(), &3.into()));
}

#[test]
fn a_killed_run_leaves_no_secret_in_its_logs_and_spares_those_outside() {
    let sandbox = Sandbox::new();
    let script = r#"exec 9> alive; echo up; read word; echo "$word" | tee "$REZI_FRAME_AUDIT_LOG" > "$REZI_STARSHIP_DEBUG_LOG"; echo >&9; cat"#;
    let flags = "--app-log mine.log -e 'wait up' -e 'type --env PATH' -e 'key enter' -e 'sleep 1h'";
    let (mut child, mut pipe) = LivenessPipe::start(&sandbox, flags, script);
    pipe.0.read_exact(&mut [0]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    let is_swept = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        !sandbox.path("out/audit.ndjson").exists()
    };
    assert!((0..6000).any(is_swept));
    assert!(sandbox.path("mine.log").exists());
    assert_eq!(sandbox.run("audit out --format json").exits(1).rules(), ["run-incomplete"]);
}
