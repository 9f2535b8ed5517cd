//! Runs contestants in turn, and prints their medians.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const FRAMEAUDIT: &str = env!("CARGO_BIN_EXE_frameaudit");
pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers");

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Ours,
    Peer,
    Floor,
}

/// Its side, its name, and what does the job once and gives the time that it took.
pub type Contestant<'a> = (Side, &'a str, &'a mut dyn FnMut() -> Duration);

pub struct Bench {
    directory: tempfile::TempDir,
    python: PathBuf,
}

impl Bench {
    /// Installs the peers from PyPI and npm, once.
    pub fn new() -> Self {
        let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
        if !venv.exists() {
            output(Command::new("python3").args(["-m", "venv"]).arg(&venv));
        }
        output(Command::new(venv.join("bin/pip")).args([
            "install",
            "-r",
            &format!("{SOURCES}/requirements.txt"),
        ]));
        output(Command::new("npm").args(["install", "--no-package-lock"]).current_dir(SOURCES));
        Self {
            directory: tempfile::tempdir().expect("a temporary directory"),
            python: venv.join("bin/python"),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a directory"))
            .and_then(|()| fs::write(path, contents))
            .expect("a writable directory");
    }

    /// A command line, in which `frameaudit` is the one just built and `$PEERS` this directory.
    pub fn command(&self, line: &str) -> Command {
        let words = shell_words::split(line).expect("a command line");
        let expand = |word: &String| match word.as_str() {
            "frameaudit" => FRAMEAUDIT.to_owned(),
            "python" => self.python.display().to_string(),
            word => word.replace("$PEERS", SOURCES),
        };
        let mut command = Command::new(expand(&words[0]));
        command.args(words[1..].iter().map(expand)).current_dir(self.directory.path());
        command
            .env("XDG_RUNTIME_DIR", self.directory.path())
            .env("TMUX_TMPDIR", self.directory.path());
        command
    }

    /// The time of a whole process.
    pub fn process(&self, line: &str) -> Duration {
        let mut command = self.command(line);
        timed(|| output(&mut command))
    }

    /// The seconds that a script prints, which leave out the start of its interpreter.
    pub fn reported(&self, line: &str) -> Duration {
        self.read_report(line).0
    }

    /// The seconds and then the screens that a script prints, separated by form feeds.
    pub fn read_report(&self, line: &str) -> (Duration, Vec<String>) {
        let report = output(&mut self.command(line));
        let mut parts = report.split('\x0c');
        let seconds = parts.next().and_then(|seconds| seconds.trim().parse().ok());
        (
            Duration::from_secs_f64(seconds.expect("a number of seconds")),
            parts.map(str::to_owned).collect(),
        )
    }
}

#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command
        .stdin(Stdio::null())
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {stdout}{stderr}");
    stdout.into_owned()
}

pub fn timed<T>(job: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    std::hint::black_box(job());
    start.elapsed()
}

pub fn race(job: &str, rounds: usize, contestants: &mut [Contestant]) {
    let medians = measure_medians(rounds, contestants);
    let rows = contestants.iter().zip(medians).map(|((side, name, _), time)| (*side, *name, time));
    print_rows(job, &rows.collect::<Vec<_>>());
}

/// The contestants take turns, so that a change in the machine's load affects all alike.
pub fn measure_medians(rounds: usize, contestants: &mut [Contestant]) -> Vec<Duration> {
    let mut times = vec![Vec::new(); contestants.len()];
    for _ in 0..rounds {
        contestants.iter_mut().zip(&mut times).for_each(|((.., run), times)| times.push(run()));
    }
    times.iter_mut().map(|times| *times.select_nth_unstable(rounds / 2).1).collect()
}

/// A row for each of our interfaces.
pub fn print_rows(job: &str, times: &[(Side, &str, Duration)]) {
    let of = |expected: Side| times.iter().filter(move |(side, ..)| *side == expected);
    let listed = |side: Side| {
        of(side)
            .map(|(_, name, time)| format!("{name} {}", shown(*time)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let fastest = of(Side::Peer).map(|(.., time)| *time).min();
    for (_, interface, time) in of(Side::Ours) {
        let ratio = fastest.map_or_default(|peer| format!("{:.1}", peer.div_duration_f64(*time)));
        println!(
            "| {job}: {interface} | {} | {} | {} | {ratio} |",
            shown(*time),
            listed(Side::Peer),
            listed(Side::Floor)
        );
    }
}

fn shown(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        milliseconds @ ..10.0 => format!("{milliseconds:.1} ms"),
        milliseconds @ ..1000.0 => format!("{milliseconds:.0} ms"),
        milliseconds => format!("{:.2} s", milliseconds / 1e3),
    }
}
