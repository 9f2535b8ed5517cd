//! When a step ends.

#![cfg(target_os = "linux")]

mod seccomp;

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Ran, Sandbox};
use crate::run::drive;

/// The path of `settling/app.rs`, compiled.
static APP: LazyLock<String> = LazyLock::new(|| {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/settling/app.rs");
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/settling-app");
    // Other test processes may be running the previous copy.
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let output = directory.path().join("app");
    Ran::of(Command::new("rustc").args(["--edition=2024", source, "-o"]).arg(&output)).exits(0);
    std::fs::rename(output, path).unwrap();
    path.to_owned()
});

fn create_command(sandbox: &Sandbox, flags: &str, mechanism: &str) -> Command {
    let timing = if mechanism == "vtime" { "min 0 time 1" } else { "" };
    sandbox.write("app.sh", format!("stty raw -echo {timing}; exec '{}' {mechanism}", *APP));
    sandbox.command(&format!("run --out out --format json {flags} -- sh app.sh"))
}

/// Presses a key as the last step, asserts that the step saw the result, and returns `settled`.
fn press_key(sandbox: &Sandbox, mechanism: &str, configure: impl FnOnce(&mut Command)) -> String {
    let mut command = create_command(sandbox, "--keys x", mechanism);
    configure(&mut command);
    let report = Ran::of(&mut command).exits(0).json();
    assert_eq!(sandbox.run("show out").stdout.trim_end(), "ready loading done", "{mechanism}");
    report["steps"][1]["settled"].as_str().unwrap().to_owned()
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn a_visible_timer_on_any_clock_is_waited_for() {
    for mechanism in ["tai", "boottime", "ppoll", "timerfd"] {
        assert_eq!(press_key(&Sandbox::new(), mechanism, |_| {}), "rest", "{mechanism}");
    }
}

#[test]
fn a_signal_timer_falls_back_to_the_quiet_window() {
    for mechanism in ["setitimer", "posix-timer"] {
        assert_eq!(press_key(&Sandbox::new(), mechanism, |_| {}), "quiet", "{mechanism}");
    }
}

#[test]
fn a_timeout_in_an_unknown_system_call_is_waited_for() {
    press_key(&Sandbox::new(), "futex-waitv", |_| {});
}

#[test]
fn a_reply_on_a_socket_that_the_step_opened_is_waited_for() {
    let sandbox = Sandbox::new();
    let listener = UnixListener::bind(sandbox.path("server.sock")).unwrap();
    let server = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        client.read_exact(&mut [0]).unwrap();
        std::thread::sleep(Duration::from_millis(50));
        client.write_all(b"!").unwrap();
    });
    press_key(&sandbox, "socket", |_| {});
    server.join().unwrap();
}

#[test]
fn a_lone_esc_is_separated_from_the_next_key_by_vtime() {
    let sandbox = Sandbox::new();
    Ran::of(&mut create_command(&sandbox, "--keys 'esc a b c'", "vtime")).exits(0);
    assert_eq!(sandbox.run("show out").stdout.trim_end(), "ready ^abc");
}

#[test]
fn a_run_under_seccomp_waits_for_an_unreadable_timeout_and_ends() {
    let install_filter = |command: &mut Command| _ = seccomp::install_filter(command);
    press_key(&Sandbox::new(), "ppoll", install_filter);
    press_key(&Sandbox::new(), "tai", install_filter);
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(
        "run --format json --keys x -- sh -c 'trap \"\" HUP; sleep 1000 & stty raw; echo up; cat'",
    );
    let report = Ran::of(seccomp::install_filter(&mut command)).exits(0).json();
    assert_eq!(report["steps"][1]["settled"], "quiet");
}

#[test]
fn the_ttys_own_interrupt_character_is_no_crash() {
    let script = "stty intr ^G; echo up; exec sleep 100";
    drive(&Sandbox::new(), "-e 'wait up' -e 'key ctrl+g' -e 'sleep 5s'", script).exits(0);
}

#[test]
fn an_ignored_interrupt_does_not_excuse_a_later_exit() {
    let script = "trap '' INT; echo up; read line; exit 130";
    let ran = drive(&Sandbox::new(), "-e 'wait up' -e 'key ctrl+c' -e 'key enter'", script);
    assert_eq!(ran.exits(1).rules(), ["app-crashed"]);
}

#[test]
fn an_app_that_draws_nothing_in_a_run_without_steps_is_inconclusive() {
    let flags = "--timeout 100ms --deny inconclusive";
    let report = drive(&Sandbox::new(), flags, "while :; do :; done").exits(1).json();
    assert_eq!(report["inconclusive"][0]["rule"], "app-crashed");
}

#[test]
fn input_that_is_unread_behind_a_child_is_inconclusive() {
    let script = "stty raw -echo; echo up; head -c 1; sleep 1000; true";
    let flags = "-e 'wait up' -e 'key a' -e 'key b' --deny inconclusive";
    let report = drive(&Sandbox::new(), flags, script).exits(1).json();
    assert_eq!(report["inconclusive"][0]["rule"], "app-crashed");
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn text_is_not_gone_while_the_app_is_busy_with_the_key() {
    let script = "stty raw -echo; echo up; head -c 1 > /dev/null; sleep 4.5; echo wrong; cat";
    let flags = "-e 'wait up' -e 'key a' -e 'expect --gone wrong --timeout 4s'";
    assert_eq!(drive(&Sandbox::new(), flags, script).exits(1).rules(), ["step-failed"]);
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn a_key_does_not_wait_for_an_app_that_has_abandoned_the_terminal() {
    let script = r"mkfifo never; stty raw -echo; printf '\033[?1049hup'; head -c 1
        stty sane; printf '\033[?1049lfatal error\n'; read line < never";
    let ran = drive(&Sandbox::new(), "--timeout 1h --keys 'a b'", script).exits(1);
    assert!(ran.rules().contains(&"hang-on-exit".to_owned()), "{ran}");
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn killing_the_guardian_or_its_parent_leaves_no_process() {
    for field in ["$PPID", "$(cut -d' ' -f4 /proc/$PPID/stat)"] {
        let sandbox = Sandbox::new();
        Ran::of(sandbox.program("mkfifo").args(["pid", "killed"])).exits(0);
        let script =
            format!("setsid sleep 1000 & echo {field} $! > pid; read x < killed; echo up; read x");
        sandbox.write("app.sh", script);
        let mut command = sandbox.command("run --out out -e 'wait up --timeout 1m' -- sh app.sh");
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        let pids: Vec<i32> =
            sandbox.read("pid").split_whitespace().map(|pid| pid.parse().unwrap()).collect();
        let mut killed =
            std::fs::File::options().read(true).write(true).open(sandbox.path("killed")).unwrap();
        kill_process(Pid::from_raw(pids[0]).unwrap(), Signal::KILL).unwrap();
        killed.write_all(b"\n").unwrap();
        child.wait().unwrap();
        assert!(!std::fs::exists(format!("/proc/{}", pids[1])).unwrap(), "{field}");
    }
}
