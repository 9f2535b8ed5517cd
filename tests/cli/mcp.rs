//! `frameaudit mcp`, spoken to in raw JSON-RPC.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox};
use crate::session::STUBBORN;

struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
    sent: u64,
}

impl Client {
    fn new(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command("mcp");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, answers, sent: 0 };
        let info = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        assert_eq!(client.ask("initialize", hello)["result"]["serverInfo"]["name"], "frameaudit");
        client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn write(&mut self, line: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        self.sent
    }

    /// Every line on the way must be JSON.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let lines = (&mut self.answers).lines();
        let mut answers = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        answers.find(|answer| answer["id"] == id).expect("the server has gone")
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Starts session `a`, and returns its lifeline when a call is under way that would take an hour.
    fn occupy(&mut self, sandbox: &Sandbox) -> (File, u64) {
        Ran::of(sandbox.program("mkfifo").arg("alive")).exits(0);
        let path = sandbox.path("alive");
        let opening = std::thread::spawn(|| File::open(path).unwrap());
        self.text("start", json!({"session": "a", "command": ["sh", "-c", STUBBORN]}));
        let steps = json!({"session": "a", "steps": ["key enter", "sleep 1h"]});
        let id = self.send("tools/call", json!({"name": "do", "arguments": steps}));
        let mut alive = opening.join().unwrap();
        alive.read_exact(&mut [0]).unwrap();
        (alive, id)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}

#[test]
fn the_tools_drive_read_and_judge_an_app() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let listed = client.ask("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let mut names: Vec<&str> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    names.sort();
    assert_eq!(names, ["audit", "compare", "do", "explore", "screen", "start", "stop"]);

    let command = ["frameaudit", "demo-app", "--fault", "hash-mismatch"];
    assert!(client.text("start", json!({"command": command})).contains("session `s1`"));
    let done = client.text("do", json!({"session": "s1", "steps": ["key 2"]}));
    assert!(done.contains("Brightest stars") && done.contains("layer: transport"), "{done}");
    let moved = client.text("do", json!({"session": "s1", "steps": ["key down"]}));
    assert!(moved.contains("Selected Canopus") && !moved.contains("Brightest"), "{moved}");
    assert!(client.text("screen", json!({"session": "s1", "step": 0})).contains("Orion"));
    let image = client.call("screen", json!({"session": "s1", "format": "image"}));
    assert!(image["content"][0]["data"].as_str().unwrap().starts_with("iVBORw0KGgo"));
    let records = client.text("audit", json!({"session": "s1", "frame_seq": 2}));
    assert!(records.contains("frame.submitted"), "{records}");
    for tool in ["audit", "stop", "audit"] {
        let verdict = client.text(tool, json!({"session": "s1"}));
        assert!(verdict.starts_with("FAIL: 1 finding") && verdict.len() < 1000, "{verdict}");
    }
}

#[cfg(all(target_os = "linux", not(feature = "portable")))]
#[test]
fn explore_returns_a_reproducer_and_cannot_open_the_sandbox() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let command = ["frameaudit", "demo-app", "--fault", "app-crashed"];
    let result = client.call("explore", json!({"command": command, "max_steps": 100, "seed": 1}));
    let reproducer = result["structuredContent"]["findings"][0]["reproducer"].as_str().unwrap();
    assert!(sandbox.read(reproducer).lines().any(|line| line == "sandbox"));
    let log = json!({"command": command, "env": {"REZI_FRAME_AUDIT_LOG": sandbox.path("file")}});
    assert_eq!(client.call("explore", log)["isError"], true);
}

/// Draws `$1` rows of 300 columns, each with a border and `$2` between its number and its end.
const WIDE_APP: &str =
    r#"for n in $(seq $1); do printf '│\033[1mrow%-6s\033[m%-287s│\n' $n "$2"; done; exec cat"#;

fn start_wide_app(client: &mut Client, row_count: u32, text: &str) -> Value {
    let command = ["sh", "-c", WIDE_APP, "sh", &row_count.to_string(), text];
    client.call("start", json!({"session": "a", "size": "300x68", "command": command}))
}

#[track_caller]
fn assert_bounded(result: &Value) {
    assert!(result.to_string().len() <= 8000, "{result}");
}

#[test]
fn a_wide_screen_is_condensed_without_losing_text() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let started = start_wide_app(&mut client, 67, "end");
    assert_bounded(&started);
    let expected = Vec::from_iter((1..=67).map(|row| format!("{row}|row{row}  end"))).join("\n");
    assert_eq!(started["structuredContent"]["text"], expected);
    assert!(started["content"][0]["text"].as_str().unwrap().contains(&expected));
    let exact = client.text("screen", json!({"session": "a", "max_bytes": 100_000}));
    assert_eq!(exact.lines().filter(|row| row.chars().count() == 298).count(), 67);
}

#[test]
fn the_pages_of_a_screen_are_bounded_valid_and_complete() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    assert_bounded(&start_wide_app(&mut client, 67, &"word ".repeat(50)));
    let next_offset = regex::Regex::new(r"`offset` (\d+)").unwrap();
    for format in ["text", "json"] {
        let (mut offset, mut pages) = (Some(0), String::new());
        while let Some(current) = offset {
            let arguments = json!({"session": "a", "format": format, "offset": current});
            let result = client.call("screen", arguments);
            assert_bounded(&result);
            let text = result["content"][0]["text"].as_str().unwrap();
            offset = next_offset.captures(text).map(|found| found[1].parse::<u32>().unwrap());
            assert!(offset.is_none_or(|next| next > current), "{text}");
            pages += &match format {
                "json" => serde_json::from_str::<Value>(text).unwrap()["rows"].to_string(),
                _ => text.to_owned(),
            };
        }
        (1..=67).for_each(|row| assert_eq!(pages.matches(&format!("row{row} ")).count(), 1));
    }
}

#[test]
fn findings_come_before_the_screen_in_both_forms() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    start_wide_app(&mut client, 67, &"word ".repeat(50));
    let result = client.call("do", json!({"session": "a", "steps": ["wait absent --timeout 1ms"]}));
    assert_bounded(&result);
    let (text, output) =
        (result["content"][0]["text"].as_str().unwrap(), &result["structuredContent"]);
    assert!(text.find("step-failed").unwrap() < text.find("row1").unwrap(), "{text}");
    assert_eq!(
        (&output["status"], &output["findings"][0]["rule"]),
        (&json!("fail"), &json!("step-failed"))
    );
    for _ in 0..20 {
        client.call("do", json!({"session": "a", "steps": ["wait absent --timeout 1ms"]}));
    }
    for (tool, arguments) in
        [("audit", json!({"session": "a", "full": true})), ("stop", json!({"session": "a"}))]
    {
        let result = client.call(tool, arguments);
        assert_bounded(&result);
        assert!(result["structuredContent"]["more"][0].as_str().unwrap().contains("`audit`"));
    }
}

#[test]
fn a_call_with_a_progress_token_reports_each_step() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    client.text("start", json!({"session": "a", "command": ["cat"]}));
    let arguments = json!({"session": "a", "steps": ["key a", "key b"]});
    let params = json!({"name": "do", "arguments": arguments, "_meta": {"progressToken": "t"}});
    let id = client.send("tools/call", params);
    let lines = (&mut client.answers).lines();
    let messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let updates = Vec::from_iter(messages.take_while(|message| message["id"] != id));
    let values = updates.iter().map(|update| update["params"]["progress"].as_f64().unwrap());
    assert!(values.is_sorted_by(|a, b| a < b), "{updates:?}");
    let last = &updates.last().unwrap()["params"];
    assert_eq!((&last["message"], last["total"].as_f64()), (&json!("key b"), Some(2.0)));
}

#[test]
fn a_malformed_call_gets_an_answer_and_the_sessions_live_on() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    client.text("start", json!({"session": "a", "command": ["cat"]}));
    let refused = [
        ("start", json!({}), "missing field `command`"),
        ("start", json!({"command": []}), "is empty"),
        ("start", json!({"command": ["no-such-app"]}), "not found on the PATH"),
        ("start", json!({"command": ["cat"], "session": "a"}), "`a`"),
        ("start", json!({"command": ["cat"], "size": "big"}), "COLSxROWS"),
        ("start", json!({"command": ["cat"], "settings": ["pallete x"]}), "`palette`"),
        ("do", json!({"session": "b", "steps": []}), "no session `b`, only a"),
        ("do", json!({"session": "a", "step": "key x"}), "unknown field `step`"),
        ("do", json!({"session": "a", "steps": ["key x", "kye y"]}), "`key`"),
        ("do", json!({"session": "a", "steps": ["wait x --timeout 1ms"]}), "step-failed"),
        ("screen", json!({"session": "a", "step": 9}), "step 9"),
        ("screen", json!({"session": "a", "region": "top"}), "COL,ROW"),
        ("audit", json!({"session": "-"}), "`-`"),
        ("compare", json!({"a": "a", "b": "missing"}), "`missing`"),
    ];
    for (tool, arguments, answer) in refused {
        let result = client.call(tool, arguments);
        assert!(result["isError"] == true && result.to_string().contains(answer), "{result}");
    }
    client.write("this is not JSON");
    assert!(client.ask("tools/call", json!({"name": "nothing"}))["error"].is_object());
    assert!(client.text("do", json!({"session": "a", "steps": ["key z"]})).contains("1|z"));
}

#[test]
fn a_step_that_waits_holds_up_nothing_else_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let (_alive, id) = client.occupy(&sandbox);
    client.text("start", json!({"session": "b", "command": ["cat"]}));
    assert_eq!(client.text("screen", json!({"session": "a"})), "up");
    let cancel = json!({"requestId": id});
    client.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancel}));
    assert!(client.text("do", json!({"session": "a", "steps": ["type free"]})).contains("free"));
}

#[test]
fn apps_end_when_the_client_goes_even_in_mid_step() {
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let sandbox = Sandbox::new();
        let mut client = Client::new(&sandbox);
        let (mut alive, _) = client.occupy(&sandbox);
        signal.inspect(|signal| kill_process(Pid::from_child(&client.server), *signal).unwrap());
        assert_eq!(client.server.wait().unwrap().success(), signal.is_none());
        assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    }
    Sandbox::new().run("mcp").exits(0);
}

#[test]
fn a_line_that_is_not_json_gets_a_parse_error() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    client.write("{not JSON");
    let mut line = String::new();
    client.answers.read_line(&mut line).unwrap();
    let response: Value = serde_json::from_str(&line).unwrap();
    assert_eq!(
        (response.get("id"), &response["error"]["code"]),
        (Some(&Value::Null), &json!(-32700))
    );
}

#[test]
fn a_cancelled_start_ends_its_app_and_frees_its_name() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    Ran::of(sandbox.program("mkfifo").arg("alive")).exits(0);
    let command = ["sh", "-c", "exec 9> alive; while :; do sleep 0.01; done"];
    let arguments = json!({"session": "a", "command": command, "settings": ["timeout 1h"]});
    let id = client.send("tools/call", json!({"name": "start", "arguments": arguments}));
    let mut alive = File::open(sandbox.path("alive")).unwrap();
    let cancel = json!({"requestId": id});
    client.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancel}));
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    client.text("start", json!({"session": "a", "command": ["cat"]}));
}

#[test]
#[cfg(target_os = "linux")]
fn a_stopped_session_holds_no_descriptor() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let descriptors = format!("/proc/{}/fd", client.server.id());
    let counts = [0, 1, 2].map(|index| {
        client.text("start", json!({"session": format!("s{index}"), "command": ["cat"]}));
        client.text("stop", json!({"session": format!("s{index}")}));
        std::fs::read_dir(&descriptors).unwrap().count()
    });
    assert_eq!(counts, [counts[0]; 3]);
}

#[test]
fn a_long_history_is_returned_from_its_end() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    let command = ["sh", "-c", "seq 5000; exec cat"];
    client.text("start", json!({"session": "a", "command": command}));
    let steps = json!({"session": "a", "steps": ["wait 5000"], "history": true});
    for (tool, arguments) in [("do", steps), ("screen", json!({"session": "a", "history": true}))] {
        let result = client.call(tool, arguments);
        assert_bounded(&result);
        let text = result["structuredContent"]["text"].as_str().unwrap();
        assert!(text.contains("4900|4900\n") && text.ends_with("5000|5000"), "{text}");
    }
    let first = client.text("screen", json!({"session": "a", "history": true, "offset": 0}));
    assert!(first.starts_with("1|1\n2|2\n"), "{first}");
}
