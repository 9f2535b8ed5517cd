//! The jobs that drive a live app.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use frameaudit::App;
use serde_json::{Value, json};

use crate::bench::Side::{Floor, Ours, Peer};
use crate::bench::{Bench, output, race, timed};
use crate::throughput::scrolling_text;

pub const VIM: &str = "vim -u NONE -i NONE -N -n text";
const TRIVIAL: &str = "sh -c 'echo ready; exec cat'";

/// Writes the file that [`VIM`] opens. No line wraps at `cols` columns.
pub fn write_text(bench: &Bench, cols: u16) {
    bench.write(
        "text",
        (1..=50_000).map(|number| format_line(number, cols) + "\n").collect::<String>(),
    );
}

pub fn format_line(number: usize, cols: u16) -> String {
    format!("{number}{}", format!(" line {number}").repeat(number % usize::from(cols / 15)))
}

pub fn words(line: &str) -> Vec<String> {
    shell_words::split(line).expect("a command line")
}

pub fn launch(bench: &Bench, line: &str, (cols, rows): (u16, u16)) -> App {
    let words = words(line);
    let launch = App::command(&words[0]).args(&words[1..]).size(cols, rows);
    launch.cwd(bench.path("")).out(bench.path("library")).start().expect("the app starts")
}

/// Launch, see a word, tear down.
pub fn start(bench: &Bench) {
    let mut mcp = Mcp::connect(bench);
    race(
        "Trivial run, 300x68",
        31,
        &mut [
            (Ours, "CLI", &mut || {
                bench.process(&format!("frameaudit run --size 300x68 -e 'wait ready' -- {TRIVIAL}"))
            }),
            (Ours, "session", &mut || {
                bench.process(&format!("frameaudit session start s --size 300x68 -- {TRIVIAL}"))
                    + bench.process("frameaudit session stop s")
            }),
            (Ours, "MCP", &mut || {
                mcp.call(
                    "start",
                    json!({"session": "s", "size": "300x68", "command": words(TRIVIAL)}),
                ) + mcp.call("stop", json!({"session": "s"}))
            }),
            (Ours, "library", &mut || {
                timed(|| {
                    let mut app = launch(bench, TRIVIAL, (300, 68));
                    app.expect("ready").and_then(|()| app.finish()).expect("the run passes")
                })
            }),
            (Peer, "tmux", &mut || {
                bench.process(&format!("bash $PEERS/tmux.sh see 300 68 ready {TRIVIAL}"))
            }),
            (Peer, "tui-test", &mut || {
                bench.reported(&format!("python $PEERS/peers.py see ready {TRIVIAL}"))
            }),
            (Peer, "tuistory", &mut || {
                bench.reported(&format!("node $PEERS/tuistory.mjs see 300 68 ready {TRIVIAL}"))
            }),
            (Peer, "ht", &mut || {
                bench.reported(&format!("python $PEERS/ht.py see 300 68 ready {TRIVIAL}"))
            }),
            (Floor, "`sh -c :`", &mut || bench.process("sh -c :")),
        ],
    );
}

/// Coloured, scrolling output, recorded and checked.
pub fn flood(bench: &Bench) {
    for megabytes in [5, 50] {
        bench.write(
            "flood",
            scrolling_text(megabytes * 1_000_000).concat().replace('\r', "") + "THE-END",
        );
        let app = "sh -c 'cat flood; exec cat'";
        race(
            &format!("{megabytes} MB of output"),
            3,
            &mut [
                (Ours, "CLI", &mut || {
                    bench.process(&format!("frameaudit run --out flooded --size 300x68 --timeout 1m -e 'wait THE-END' -- {app}"))
                }),
                (Peer, "tmux", &mut || {
                    bench.process(&format!("bash $PEERS/tmux.sh see 300 68 THE-END {app}"))
                }),
                (Peer, "tui-test", &mut || {
                    bench.reported(&format!("python $PEERS/peers.py see THE-END {app}"))
                }),
                (Peer, "tuistory", &mut || {
                    bench.reported(&format!("node $PEERS/tuistory.mjs see 300 68 THE-END {app}"))
                }),
                (Peer, "ht", &mut || {
                    bench.reported(&format!("python $PEERS/ht.py see 300 68 THE-END {app}"))
                }),
                (Floor, "PTY read", &mut || {
                    bench.reported("python $PEERS/peers.py read cat flood")
                }),
            ],
        );
    }
}

pub fn suite(bench: &Bench) {
    write_text(bench, 80);
    for n in 0..100 {
        bench.write(
            &format!("suite/{n}.scenario"),
            format!("command {VIM}\ncwd ..\n{}", "key ctrl+f\n".repeat(10)),
        );
    }
    race(
        "100 scenarios of 10 steps, 2 jobs",
        1,
        &mut [
            (Ours, "CLI", &mut || bench.process("frameaudit run --jobs 2 suite")),
            (Peer, "tmux", &mut || {
                bench.process(&format!(
                    "sh -c 'seq 100 | xargs -P 2 -I {{}} bash $PEERS/tmux.sh keys 80 24 10 {VIM}'"
                ))
            }),
        ],
    );
}

pub fn window(bench: &Bench) {
    let at_root = |line: &str| {
        let mut command = bench.command(line);
        timed(|| output(command.current_dir(env!("CARGO_MANIFEST_DIR"))))
    };
    let out = bench.path("window").display().to_string();
    race(
        "10 steps in a window",
        3,
        &mut [
            (Ours, "CLI", &mut || {
                at_root(&format!("frameaudit run $PEERS/window.scenario --cwd . --out {out}/ours"))
            }),
            (Peer, "xdotool", &mut || at_root(&format!("$PEERS/xdotool.sh {out}/theirs"))),
        ],
    );
}

/// The least that an MCP client can be.
pub struct Mcp {
    server: Child,
    replies: BufReader<ChildStdout>,
    sent: u64,
    pub last_reply: String,
}

impl Mcp {
    pub fn connect(bench: &Bench) -> Self {
        let mut server = bench
            .command("frameaudit mcp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the server starts");
        let replies = BufReader::new(server.stdout.take().expect("a pipe"));
        let mut client = Self { server, replies, sent: 0, last_reply: String::new() };
        let about = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        client.ask("initialize", about);
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        self.server
            .stdin
            .as_mut()
            .expect("a pipe")
            .write_all(format!("{message}\n").as_bytes())
            .expect("the server listens");
    }

    fn ask(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        let mut reply = String::new();
        self.replies.read_line(&mut reply).expect("the server replies");
        assert!(reply.contains("\"result\"") && !reply.contains("\"isError\":true"), "{reply}");
        self.last_reply = reply;
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Duration {
        timed(|| self.ask("tools/call", json!({"name": tool, "arguments": arguments})))
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        // `wait` closes the server's stdin first, which ends it.
        self.server.wait().expect("the server ends");
    }
}
