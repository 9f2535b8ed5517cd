use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use rustix::process::{self, Pid, Signal};

use crate::harness::{Ran, Sandbox};

const ATTEMPTS: [&str; 13] = [
    "chmod", "times", "append", "delete", "create", "fifo", "home", "variable", "renice", "signal",
    "tcp", "unix", "datagram",
];

/// The app of these tests. It prints the attempts that succeed.
#[test]
#[ignore = "the other tests run it as their app"]
fn attempt_accesses() {
    let Some(root) = std::env::var_os("TARGET_ROOT") else { return };
    let root = PathBuf::from(root);
    let read_number = |name| std::env::var(name).unwrap().parse::<i32>().unwrap();
    let (file, pid) = (root.join("data/file"), Pid::from_raw(read_number("TARGET_PID")).unwrap());
    let results = [
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).is_ok(),
        File::open(&file).and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH)).is_ok(),
        File::options().append(true).open(&file).and_then(|mut file| file.write(b"x")).is_ok(),
        fs::remove_file(&file).is_ok(),
        fs::write(root.join("data/new"), "").is_ok(),
        File::options().read(true).write(true).open(root.join("data/fifo")).is_ok(),
        fs::read(root.join("home/private")).is_ok(),
        std::env::var_os("SERVICE_ACCESS_KEY_ID").is_some(),
        process::setpriority_process(Some(pid), 19).is_ok(),
        process::kill_process(pid, Signal::CONT).is_ok(),
        TcpStream::connect(("127.0.0.1", read_number("TARGET_PORT") as u16)).is_ok(),
        UnixStream::connect(root.join("stream")).is_ok(),
        UnixDatagram::pair().and_then(|pair| pair.0.send_to(b"x", root.join("datagram"))).is_ok(),
    ];
    let succeeded = ATTEMPTS.iter().zip(results).filter(|(_, is_ok)| *is_ok).map(|(name, _)| *name);
    println!("\nreached [{}]", Vec::from_iter(succeeded).join(" "));
}

struct Targets {
    sandbox: Sandbox,
    process: Child,
    listener: TcpListener,
    _sockets: (UnixListener, UnixDatagram),
}

impl Targets {
    fn create() -> Self {
        let sandbox = Sandbox::new();
        ["data/file", "home/private", "work/.keep"]
            .iter()
            .for_each(|name| sandbox.write(name, "text"));
        Ran::of(sandbox.program("mkfifo").arg("data/fifo")).exits(0);
        let process = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let stream = UnixListener::bind(sandbox.path("stream")).unwrap();
        let sockets = (stream, UnixDatagram::bind(sandbox.path("datagram")).unwrap());
        Self {
            sandbox,
            process,
            listener: TcpListener::bind("127.0.0.1:0").unwrap(),
            _sockets: sockets,
        }
    }

    /// The attempts that succeed under `flags`.
    fn list_reached(&self, flags: &str) -> Vec<String> {
        let mut command = self
            .sandbox
            .command(&format!("run --out run --cwd work --cols 120 -e exit {flags} --"));
        command.arg(std::env::current_exe().unwrap()).args([
            "attempt_accesses",
            "--ignored",
            "--nocapture",
        ]);
        command.env("HOME", self.sandbox.path("home")).env("SERVICE_ACCESS_KEY_ID", "stand-in");
        command.env("TARGET_ROOT", self.sandbox.path(""));
        command.env("TARGET_PID", self.process.id().to_string());
        Ran::of(command.env("TARGET_PORT", self.listener.local_addr().unwrap().port().to_string()))
            .exits(0);
        let screen = self.sandbox.run("show run").exits(0).stdout;
        let reached = screen.split_once("reached [").unwrap().1.split_once(']').unwrap().0;
        reached.split_whitespace().map(str::to_owned).collect()
    }
}

impl Drop for Targets {
    fn drop(&mut self) {
        // It closes the stdin of `cat` first.
        self.process.wait().unwrap();
    }
}

#[test]
fn the_app_reaches_nothing_that_it_reaches_without_the_sandbox() {
    let targets = Targets::create();
    assert_eq!(targets.list_reached("--sandbox"), [""; 0]);
    assert_eq!(targets.sandbox.read("data/file"), "text");
    assert_eq!(targets.list_reached("--sandbox --no-sandbox"), ATTEMPTS);
}

#[test]
fn each_setting_allows_only_its_own_access() {
    let targets = Targets::create();
    assert_eq!(targets.list_reached("--sandbox --allow-read home"), ["home"]);
    assert_eq!(targets.list_reached("--sandbox --env SERVICE_ACCESS_KEY_ID"), ["variable"]);
    assert_eq!(targets.list_reached("--sandbox --allow-network"), ["tcp", "unix", "datagram"]);
    assert_eq!(targets.list_reached("--sandbox --allow-write data"), ATTEMPTS[..6]);
}

#[test]
fn the_app_can_use_its_directories_and_its_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("data/note", "text");
    let script = r#"set -e; chmod 600 note; mkdir a; ln note a/link; mv note "$HOME"; echo > "$TMPDIR/a"
        echo > /dev/null; echo > /dev/tty; echo > /dev/stderr; echo > "$(tty)"; echo > "$STATE"
        rm -f "${STATE%/*}/session.cast"; echo "in $PWD.""#;
    sandbox.write("data/app.sh", script);
    let run_app = || {
        let flags = "--sandbox --fixture data --env 'STATE=${RUN}/state' --out run";
        sandbox.run(&format!("run {flags} -e exit -- sh app.sh")).exits(0);
        sandbox.run("show run").exits(0).says("/work.").stdout
    };
    assert_eq!(run_app(), run_app());
    assert_eq!(sandbox.read("data/note"), "text");
}

#[test]
fn an_installation_on_the_path_is_visible_in_a_hidden_home() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/sh\nprefix=$(dirname \"$0\")/..; cat \"$prefix/lib/data\"; ! cat \"$prefix/credentials\"";
    for (name, text) in
        [("bin/tool", script), ("lib/data", "loaded\n"), ("credentials", "stand-in")]
    {
        sandbox.write(&format!("versions/1/{name}"), text);
    }
    fs::set_permissions(sandbox.path("versions/1/bin/tool"), fs::Permissions::from_mode(0o755))
        .unwrap();
    std::os::unix::fs::symlink(Path::new("versions/1"), sandbox.path("current")).unwrap();
    fs::create_dir(sandbox.path("work")).unwrap();
    let search_path =
        format!("{}:{}", sandbox.path("current/bin").display(), std::env::var("PATH").unwrap());
    let mut command = sandbox.command("run --sandbox --cwd work -e 'wait loaded' -e exit -- tool");
    Ran::of(command.env("PATH", search_path)).exits(0);
}

#[test]
fn steps_settle_by_process_state_and_logged_frames_are_verified() {
    let flags = "--sandbox --dump --format json --deny warnings,inconclusive --keys '2 down q'";
    let report = Sandbox::new().run(&format!("run {flags} -- frameaudit demo-app")).exits(0).json();
    assert_eq!(report["steps"][1]["settled"], "rest");
    assert_eq!(report["runs"][0]["fates"]["completed"], 3);
}

#[test]
fn a_crash_after_a_denial_names_the_setting() {
    let sandbox = Sandbox::new();
    for (script, setting) in
        [("touch new", "allow-write"), ("while :; do sleep 60 & done", "512 processes")]
    {
        let command =
            format!("run --sandbox --timeout 60s --out run --format json -- sh -c '{script}'");
        for ran in [sandbox.run(&command), sandbox.run("audit run --format json")] {
            assert_eq!(ran.rules(), ["app-crashed"]);
            ran.says(setting);
        }
    }
}

#[test]
fn a_kernel_that_refuses_the_sandbox_gives_an_error_that_names_the_flag() {
    // The read-only /proc of a sandbox does not let a second one map its user.
    let sandbox = Sandbox::new();
    let inner = "frameaudit run --sandbox --out inner -- true";
    fs::create_dir(sandbox.path("data")).unwrap();
    let steps = "-e 'wait -- --no-sandbox' -e 'exit 2'";
    sandbox.run(&format!("run --sandbox --fixture data --cols 400 {steps} -- {inner}")).exits(0);
}
