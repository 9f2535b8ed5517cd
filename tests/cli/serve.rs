//! `frameaudit serve`, in raw JSON-RPC.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox};
use crate::session::STUBBORN;

pub struct Client {
    server: Child,
    /// None once the test has closed it.
    stdout: Option<BufReader<ChildStdout>>,
    last_id: u64,
}

impl Client {
    fn spawn(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command("serve");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { stdout: server.stdout.take().map(BufReader::new), server, last_id: 0 }
    }

    pub fn connect(sandbox: &Sandbox) -> Self {
        let mut client = Self::spawn(sandbox);
        assert_eq!(client.call("initialize", json!({"protocol": 1}))["protocol"], 1);
        client
    }

    fn write_line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn read_message(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.as_mut().unwrap().read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn read_response(&mut self) -> Value {
        std::iter::repeat_with(|| self.read_message())
            .find(|message| message.get("method").is_none())
            .unwrap()
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.write_line(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.read_response();
        assert!(response["id"] == id && response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    fn get_error_kind(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.read_response()["error"]["data"]["kind"].take()
    }

    /// Starts session `a` and a step of an hour in it. The pipe ends when all of the app has.
    fn start_long_step(&mut self, sandbox: &Sandbox) -> (File, u64) {
        Ran::of(sandbox.program("mkfifo").arg("alive")).exits(0);
        let path = sandbox.path("alive");
        let opening = std::thread::spawn(|| File::open(path).unwrap());
        self.call("session.start", json!({"session": "a", "command": ["sh", "-c", STUBBORN]}));
        let id =
            self.send("session.do", json!({"session": "a", "steps": ["key enter", "sleep 1h"]}));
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
fn a_session_is_driven_read_and_audited() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox);
    let command = ["frameaudit", "demo-app", "--fault", "hash-mismatch"];
    let started = client.call("session.start", json!({"command": command, "size": "90x20"}));
    assert_eq!((&started["session"], &started["screen"]["size"]), (&json!("s1"), &json!("90x20")));
    let steps = json!(["key 2", ["expect", "Brightest stars"]]);
    let done = client.call("session.do", json!({"session": "s1", "steps": steps}));
    assert_eq!(done["findings"][0]["rule"], "hash-mismatch");
    let screen = client.call("session.screen", json!({"session": "s1"}));
    assert!(screen["rows"].to_string().contains("Brightest stars"));
    assert_eq!(client.call("session.list", json!({}))[0]["state"], "up");

    let steps = ["expect absent --timeout 1ms"];
    let failed =
        client.call("session.do", json!({"session": "s1", "steps": steps, "findings": false}));
    let failure = failed["failure"].as_str().unwrap();
    for expected in ["hash-mismatch", "step-failed", "Brightest", failed["path"].as_str().unwrap()]
    {
        assert!(failure.contains(expected), "{failure}");
    }
    let stopped = client.call("session.stop", json!({"session": "s1", "allow": ["step-failed"]}));
    assert_eq!(
        (&stopped["passed"], stopped["findings"].as_array().unwrap().len()),
        (&json!(false), 1)
    );
    assert_eq!(client.call("run.audit", json!({"session": "s1"}))["json"]["status"], "fail");
    let shown = client.call("run.show", json!({"session": "s1", "step": 0}));
    assert!(shown["text"].as_str().unwrap().contains("Orion"));
}

#[test]
fn each_error_has_its_kind_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let mut client = Client::spawn(&sandbox);
    assert_eq!(client.get_error_kind("initialize", json!({"protocol": 2})), "version-mismatch");
    assert_eq!(client.get_error_kind("session.list", json!({})), "not-initialized");
    client.call("initialize", json!({"protocol": 1}));
    for name in ["a", "old"] {
        client.call("session.start", json!({"session": name, "command": ["cat"]}));
    }
    client.call("session.stop", json!({"session": "old"}));
    let cases = [
        ("session.strat", json!({}), "method-not-found"),
        ("session.start", json!([["cat"]]), "invalid-params"),
        ("session.start", json!({"command": ["cat"], "size": "big"}), "invalid-params"),
        ("session.start", json!({"command": ["cat"], "session": "../a"}), "invalid-params"),
        ("session.start", json!({"command": ["no-such-app"]}), "launch-failed"),
        ("session.start", json!({"command": ["cat"], "session": "a"}), "name-in-use"),
        ("session.do", json!({"session": "a", "steps": ["key x", "kye y"]}), "invalid-params"),
        ("session.do", json!({"session": "a", "steps": [[]]}), "invalid-params"),
        ("session.do", json!({"session": "a", "steps": ["screenshot /dev/null/a.txt"]}), "failed"),
        ("session.do", json!({"session": "b", "steps": []}), "unknown-session"),
        ("session.screen", json!({"session": "old"}), "session-stopped"),
    ];
    for (method, params, expected) in cases {
        assert_eq!(client.get_error_kind(method, params.clone()), expected, "{method} {params}");
    }
    let oversized = "x".repeat(17 << 20);
    let lines = [("{x", -32700), ("[]", -32600), ("7", -32600), (r#"{"method":"x"}"#, -32600)];
    for (line, code) in lines.into_iter().chain([(&*oversized, -32600)]) {
        client.write_line(line);
        let response = client.read_response();
        assert_eq!(
            (response.get("id"), &response["error"]["code"]),
            (Some(&Value::Null), &json!(code))
        );
    }
    let done = client.call("session.do", json!({"session": "a", "steps": ["key z"]}));
    assert_eq!(done["screen"]["changed"], json!([{"row": 1, "text": "z"}]));
}

#[test]
fn requests_for_one_session_run_in_order_also_in_a_batch() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox);
    let first_id = client.send("session.start", json!({"session": "a", "command": ["cat"]}));
    for key in ["key a", "key b"] {
        client.send("session.do", json!({"session": "a", "steps": [key]}));
    }
    client.write_line(json!([
        {"jsonrpc": "2.0", "method": "session.do", "params": {"session": "a", "steps": ["key c"]}},
        {"jsonrpc": "2.0", "id": "last", "method": "session.screen", "params": {"session": "a"}},
    ]));
    (first_id..first_id + 3).for_each(|id| assert_eq!(client.read_response()["id"], id));
    let batch = client.read_response();
    assert_eq!(
        (batch.as_array().unwrap().len(), &batch[0]["result"]["rows"][0]),
        (1, &json!("abc"))
    );
}

#[test]
fn a_long_step_reports_progress_blocks_no_other_session_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox);
    let (_alive, id) = client.start_long_step(&sandbox);
    client.call("session.start", json!({"session": "b", "command": ["cat"]}));
    let expected = json!({"id": id, "completed": 1, "total": 2, "step": "sleep 1h"});
    while client.read_message()["params"] != expected {}
    client.write_line(json!({"jsonrpc": "2.0", "method": "cancel", "params": {"id": id}}));
    assert_eq!(client.read_response()["error"]["data"]["kind"], "cancelled");
    client.call("session.do", json!({"session": "a", "steps": ["type free"]}));
}

#[test]
fn apps_end_with_their_client_or_their_server() {
    let closings: [fn(&mut Client); 4] = [
        |client| drop(client.server.stdin.take()),
        |client| drop(client.stdout.take()),
        |client| kill_process(Pid::from_child(&client.server), Signal::TERM).unwrap(),
        |client| kill_process(Pid::from_child(&client.server), Signal::KILL).unwrap(),
    ];
    for close in closings {
        let sandbox = Sandbox::new();
        let mut client = Client::connect(&sandbox);
        let (mut alive, _) = client.start_long_step(&sandbox);
        close(&mut client);
        assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn each_test_has_its_own_baselines_and_run_directory() {
    let sandbox = Sandbox::new();
    let mut client = Client::connect(&sandbox);
    let mut run_test = |name: &str, text: &str, update: bool, discard_baselines: bool| {
        let test = json!({"file": sandbox.path("tests/test_ui.py"), "name": name});
        let start = json!({"session": "a", "command": ["cat"], "test": test, "update": update});
        client.call("session.start", start);
        let steps = json!([["type", text], "snapshot home --timeout 100ms"]);
        client.call("session.do", json!({"session": "a", "steps": steps}));
        client.call("session.stop", json!({"session": "a", "discard_baselines": discard_baselines}))
    };
    let first = run_test("first", "one", true, false);
    run_test("second", "two", true, false);
    run_test("second", "discarded", true, true);
    assert!(sandbox.read("tests/snapshots/test_ui/second/home.80x24.txt").contains("two"));
    let again = run_test("first", "one", false, false);
    assert_eq!((&again["passed"], &again["path"]), (&json!(true), &first["path"]));
    let changed = run_test("second", "one", false, false);
    assert_eq!(changed["findings"][0]["rule"], "snapshot-mismatch");
    assert_ne!(changed["path"], first["path"]);
}

#[test]
fn the_schema_describes_every_method_and_resolves_its_references() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run("serve --schema").exits(0);
    let (schema, mut client) = (printed.json(), Client::connect(&sandbox));
    for reference in
        regex::Regex::new(r##""\$ref": "#(.*?)""##).unwrap().captures_iter(&printed.stdout)
    {
        assert!(schema.pointer(&reference[1]).is_some(), "{}", &reference[1]);
    }
    for name in schema["methods"].as_object().unwrap().keys() {
        assert_eq!(client.get_error_kind(name, json!({"unknown": 1})), "invalid-params", "{name}");
    }
    assert!(schema["$defs"]["StartSession"]["properties"]["command"].is_object());
}

#[test]
fn the_session_daemon_returns_history_too() {
    let sandbox = Sandbox::new();
    sandbox.run("session start a --idle-timeout 1m -- sh -c 'seq 25; exec cat'").exits(0);
    let reply = sandbox.run("session do a 'wait 25' --history --format json");
    sandbox.run("session stop a").exits(0);
    assert_eq!(reply.exits(0).json()["screen"]["history"], json!(["1", "2"]));
}
