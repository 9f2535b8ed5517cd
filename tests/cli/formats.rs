//! Logs and casts as users save them.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use flate2::Compression;
use flate2::write::GzEncoder;
use frameaudit::render::Image;
use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox, fixture};

const CAST_V2: &str = "{\"version\":2,\"width\":20,\"height\":3}\n\
                       [0.5,\"o\",\"first\"]\n\
                       [1.0,\"o\",\"\\r\\nsecond\"]\n";

/// Each turns a line into what a log collector makes of it.
const COLLECTORS: [fn(&str) -> String; 6] = [
    |line| format!("2027-01-04T17:51:52.1234567Z {line}"),
    |line| format!("\x1b[36mapp-1  | \x1b[0m{line}\r"),
    |line| format!("Jan 04 17:51:52 host node[7]: {line}"),
    |line| format!("[17:51:52] span{{id=1}}: {line}"),
    |line| format!("\x1b[32m{line}\x1b(B\x1b[m\x1b[K"),
    |line| line.replace("\"stage\"", "\x1b[34;1m\"stage\"\x1b[0m"),
];

fn read_log_fixture(name: &str) -> String {
    fs::read_to_string(fixture(&format!("logs/{name}"))).unwrap()
}

fn map_lines(log: &str, map: impl Fn(&str) -> String) -> String {
    log.lines().map(|line| map(line) + "\n").collect()
}

/// A run with one frame, which fails if `result` is negative.
fn build_run(pid: u32, result: i32) -> String {
    let records = [
        json!({ "pid": pid, "scope": "backend-inline", "stage": "engine.ready" }),
        json!({ "pid": pid, "stage": "frame.submitted", "frameSeq": 1 }),
        json!({ "pid": pid, "stage": "frame.completed", "frameSeq": 1, "completedResult": result }),
    ];
    records.map(|record| format!("{record}\n")).concat()
}

fn compress(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn run_shell(sandbox: &Sandbox, script: &str) -> Ran {
    Ran::of(sandbox.program("sh").args(["-c", script]))
}

/// The output of every reader of a log, for these contents of the log and the app log.
fn run_log_readers(
    sandbox: &Sandbox,
    log: impl AsRef<[u8]>,
    app_log: impl AsRef<[u8]>,
) -> Vec<String> {
    sandbox.write("log", log);
    sandbox.write("app", app_log);
    let commands = [
        "audit log --app-log app --format json",
        "audit log --latest-pid --format json",
        "audit log --records --app-log app --format json",
        "audit log --records --latest-pid",
        "audit log --format classic",
        "compare log --format json",
    ];
    let run_command = |arguments| {
        let ran = sandbox.run(arguments);
        assert!(matches!(ran.code, Some(0 | 1)), "{arguments}: {ran}");
        ran.stdout
    };
    commands.map(run_command).into()
}

#[test]
fn every_log_reader_reads_prefixed_and_gzipped_lines() {
    let sandbox = Sandbox::new();
    let [worker, inline, app_log] =
        ["worker.ndjson", "inline.ndjson", "app.log"].map(read_log_fixture);
    let log = format!("{worker}{inline}");
    let expected = run_log_readers(&sandbox, &log, &app_log);
    for collector in COLLECTORS {
        let [log, app_log] = [&log, &app_log].map(|text| map_lines(text, collector));
        let truncated = collector("{\"tMs\":1.");
        assert_eq!(run_log_readers(&sandbox, log + &truncated, app_log), expected);
    }
    let members = [compress(worker), compress(inline)].concat();
    assert_eq!(run_log_readers(&sandbox, members, compress(app_log)), expected);
}

#[test]
fn latest_pid_judges_a_prefixed_last_run() {
    let sandbox = Sandbox::new();
    for collector in COLLECTORS {
        // The older runs are long enough for the reader to seek past them.
        let older_runs = build_run(1, 0).repeat(100);
        sandbox.write("log", older_runs + &map_lines(&build_run(2, -1), collector));
        let ran = sandbox.run("audit log --latest-pid --format json").exits(1);
        assert_eq!(ran.rules(), ["frame-failed"]);
        let finding = &ran.json()["findings"][0];
        assert_eq!([&finding["pid"], &finding["line"]], [2, 303]);
    }
}

#[test]
fn latest_pid_refuses_when_the_newest_lines_are_unreadable() {
    let sandbox = Sandbox::new();
    let (older_runs, newest) = (build_run(1, 0).repeat(100), build_run(2, -1));
    sandbox.write("other", build_run(3, 0));
    let unreadable_runs = [
        map_lines(&newest, |line| format!("{line} (stdout)")).into_bytes(),
        map_lines(&newest, |line| line[..line.len() - 5].into()).into_bytes(),
        newest.replace('"', "'").into_bytes(),
        newest.replace('\n', "").into_bytes(),
        newest.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        compress(&newest),
    ];
    for unreadable in unreadable_runs {
        sandbox.write("log", [older_runs.as_bytes(), &unreadable].concat());
        for command in ["audit log", "audit log --records", "compare log other"] {
            sandbox.run(&format!("{command} --latest-pid")).exits(2).says("log:30");
        }
        run_shell(&sandbox, "cat log | frameaudit audit - --latest-pid").exits(2).says("stdin:30");
        assert_eq!(sandbox.run("audit log --pid 1 --format json").rules(), ["malformed-record"]);
    }
    sandbox.write("log", older_runs + "Process completed with exit code 0.\n");
    let ran = sandbox.run("audit log --latest-pid --format json").exits(0);
    assert_eq!(ran.rules(), ["malformed-record"]);
}

#[test]
fn json_in_a_damaged_line_or_a_message_is_no_record() {
    let sandbox = Sandbox::new();
    let lines = "{\"ts\":\"20{\"stage\":\"engine.ready\"}\nconfig: {\"debug\":true}\n\
                 frameaudit snapshot failed\n";
    sandbox.write("log", lines.to_owned() + &build_run(1, 0));
    sandbox.write("other", build_run(2, 0));
    for command in ["audit log", "compare log other"] {
        let ran = sandbox.run(&format!("{command} --format json")).exits(0);
        assert_eq!(ran.rules(), ["malformed-record"]);
        assert_eq!(ran.json()["findings"][0]["count"], 3);
    }
}

#[test]
fn follow_reads_prefixed_lines_up_to_an_unterminated_one() {
    let sandbox = Sandbox::new();
    let second_failure = map_lines(&build_run(2, -1), COLLECTORS[0]);
    sandbox.write("log", map_lines(&build_run(1, -1), COLLECTORS[1]) + second_failure.trim_end());
    let mut follower =
        sandbox.command("audit log --follow").stdout(Stdio::piped()).spawn().unwrap();
    let stdout = std::io::BufReader::new(follower.stdout.take().unwrap());
    let mut lines = std::io::BufRead::lines(stdout).map(Result::unwrap);
    assert!(lines.any(|line| line.contains("frame-failed")));
    run_shell(&sandbox, &format!("kill {}", follower.id())).exits(0);
    assert_eq!(lines.filter(|line| line.contains("error frame-failed")).count(), 2);
    assert_eq!(follower.wait().unwrap().code(), Some(1));
    sandbox.write("log.gz", compress(build_run(1, 0)));
    sandbox.run("audit log.gz --follow").exits(2).says("gzip");
}

#[test]
fn a_cast_is_read_in_every_version_from_files_and_pipes() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.cast", CAST_V2);
    let expected_steps = sandbox.run("audit plain.cast --format json").json()["steps"].clone();
    let stdout = json!([[0.5, "first"], [0.5, "\r\nsecond"]]);
    let v1 = json!({ "version": 1, "width": 20, "height": 3, "stdout": stdout });
    let sorted_v1 = json!({ "height": 3, "stdout": stdout, "version": 1, "width": 20 });
    let forms = [
        CAST_V2.into(),
        compress(CAST_V2),
        v1.to_string().into_bytes(),
        format!("\u{feff}{sorted_v1:#}").replace('\n', "\r\n").into_bytes(),
        compress(format!("{v1:#}")),
    ];
    for form in forms {
        sandbox.write("saved", form);
        for path in ["saved", "-", "/dev/stdin"] {
            let run_command = |command: &str, arguments: &str| {
                let script = format!("cat saved | frameaudit {command} {path} {arguments}");
                run_shell(&sandbox, &script).exits(0)
            };
            assert_eq!(run_command("audit", "--format json").json()["steps"], expected_steps);
            assert_eq!(run_command("show", "").stdout.trim_end(), "first\nsecond");
            run_command("show", "--format html").says("second");
            run_command("compare", "plain.cast");
        }
    }
    sandbox.write("changed.cast", CAST_V2.replace("second", "other"));
    let ran = run_shell(&sandbox, "cat saved | frameaudit compare changed.cast - --format json");
    assert_eq!(ran.exits(1).rules(), ["differs"]);
    let steps = "-e 'wait first' -e 'key end' -e 'wait second' -e 'key q' -e 'exit 0'";
    sandbox.run(&format!("run {steps} -- sh -c 'cat saved | frameaudit replay -'")).exits(0);
}

#[test]
fn an_unreadable_format_is_named() {
    let sandbox = Sandbox::new();
    let add_padding = |signature: &[u8]| [signature, &[0; 600]].concat();
    let gzipped_log = compress(read_log_fixture("worker.ndjson"));
    let cases = [
        (add_padding(b"\x28\xb5\x2f\xfd"), "zstd"),
        (add_padding(b"\xfd7zXZ"), "x-xz"),
        (add_padding(b"BZh9"), "bzip2"),
        (add_padding(b"PK\x03\x04"), "application/zip"),
        (compress(add_padding(&[&[b'a'; 257][..], b"ustar"].concat())), "x-tar"),
        (add_padding(b"\x01\x02\x03"), "binary"),
        (gzipped_log[..gzipped_log.len() / 2].to_vec(), "gzip"),
        (br#"{"version":4,"width":1,"height":1}"#.to_vec(), "version 4"),
    ];
    for (content, cause) in cases {
        sandbox.write("saved", content);
        for command in ["audit saved", "show saved", "replay saved", "compare saved saved"] {
            sandbox.run(command).exits(2).says(cause);
        }
        run_shell(&sandbox, "frameaudit audit - < saved").exits(2).says(cause);
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("log", build_run(1, 0));
    sandbox.write("cr.log", build_run(1, 0).replace('\n', "\r"));
    sandbox.write("cr.cast", CAST_V2.replace('\n', "\r"));
    for arguments in ["cr.log", "log --app-log cr.log", "cr.cast"] {
        sandbox.run(&format!("audit {arguments}")).exits(2).says(" CR ");
    }
}

#[test]
fn the_line_limit_holds_after_decompression() {
    let sandbox = Sandbox::new();
    let long_line = compress("x".repeat(1 << 20)).repeat(17);
    for start in [build_run(1, 0), CAST_V2.into()] {
        sandbox.write("saved.gz", [&compress(start)[..], &long_line].concat());
        sandbox.run("audit saved.gz").exits(2).says("16 MiB");
    }
}

/// Casts of version 2 and 3 with `theme` and `output`.
fn build_themed_casts(theme: &Value, output: &str) -> [String; 2] {
    let headers = [
        json!({ "version": 2, "width": 20, "height": 3, "theme": theme }),
        json!({ "version": 3, "term": { "cols": 20, "rows": 3, "theme": theme } }),
    ];
    headers.map(|header| format!("{header}\n{}\n", json!([0.1, "o", output])))
}

#[test]
fn contrast_is_judged_on_the_casts_theme() {
    let sandbox = Sandbox::new();
    let theme = json!({ "fg": "#ffffff", "bg": "#606060", "palette": (["#ffff00"; 8].join(":")) });
    for (style, expected) in [
        ("38;2;96;96;100", &["low-contrast"][..]),
        ("38;2;16;16;16", &[]),
        ("48;2;250;250;250", &["low-contrast"]),
        ("94;48;2;250;250;0", &["low-contrast"]),
    ] {
        for cast in build_themed_casts(&theme, &format!("\x1b[{style}mtext\x1b[m")) {
            sandbox.write("a.cast", cast);
            assert_eq!(sandbox.run("audit a.cast --format json").rules(), expected, "{style}");
        }
    }
}

#[test]
fn pictures_use_the_casts_theme_also_after_a_reset() {
    let sandbox = Sandbox::new();
    let theme = json!({ "fg": "#010203", "bg": "#C0D0E0", "palette": (["#102030"; 16].join(":")) });
    let output = "\x1b]11;#000000\x07\x1b]4;1;#ffffff\x07\x1b]111\x07\x1b]104\x07\
                  \x1b]12;#ff8000\x07 \x1b[7m \x1b[;41m \x1b[m";
    for cast in build_themed_casts(&theme, output) {
        sandbox.write("a.cast", cast);
        sandbox.run("show a.cast -o a.png").exits(0);
        let image = Image::read_png(&sandbox.path("a.png")).unwrap();
        let colors = [0, 1, 2, 3].map(|col| image.row(9)[col * 9 + 4]);
        assert_eq!(colors, [[0xc0, 0xd0, 0xe0], [1, 2, 3], [0x10, 0x20, 0x30], [0xff, 0x80, 0]]);
    }
    sandbox.write("a.cast", &build_themed_casts(&json!({ "palette": "#000000" }), "")[0]);
    sandbox.run("show a.cast").exits(2).says("a.cast:1");
}

#[test]
fn a_runs_cast_carries_its_palette() {
    let sandbox = Sandbox::new();
    for (scheme, background) in [("dark", "#101010"), ("light", "#ffffff")] {
        let app = r"printf '\033[31mred\033[m \033[38;5;231mwhite\033[m'";
        sandbox.run(&format!("run --palette {scheme} --out {scheme} -- {app}"));
        let cast = format!("{scheme}/session.cast");
        let header: Value =
            serde_json::from_str(sandbox.read(&cast).lines().next().unwrap()).unwrap();
        assert_eq!(header["term"]["theme"]["bg"], background);
        let [of_run, of_cast] = [scheme, &cast].map(|path| {
            let picture = sandbox.run(&format!("show {path} --format svg")).exits(0).stdout;
            (picture, sandbox.run(&format!("audit {path} --format json")).rules())
        });
        assert_eq!(of_run, of_cast);
        assert_eq!(of_run.1, ["low-contrast"]);
    }
}

#[test]
fn a_palette_change_is_a_frame_only_if_it_is_visible() {
    let sandbox = Sandbox::new();
    let start = "\x1b]4;1;#ff00ff;2;#00ffff\x07\x1b]10;#eeeeee;#202020;#ff8000\x07a\x1b[31mb\x1b[m";
    for (commands, expected_frames) in [
        (&["104"][..], 1),
        (&["104;1"], 1),
        (&["110"], 1),
        (&["111"], 1),
        (&["112"], 1),
        (&["4;1;#123456"], 1),
        (&["12;#123456"], 1),
        (&["104;2"], 0),
        (&["4;3;#123456"], 0),
        (&["11;#202020"], 0),
        (&["110", "10;#eeeeee"], 0),
    ] {
        let output: String = commands.iter().map(|command| format!("\x1b]{command}\x07")).collect();
        let events = [(0.1, "o", start), (0.5, "m", "key r"), (0.0, "i", "r"), (0.0, "o", &output)];
        sandbox.write("a.cast", crate::show::cast(20, 3, &events));
        let ran = sandbox.run("audit a.cast --deny no-response --format json");
        assert_eq!(ran.json()["steps"][1]["frames"], expected_frames, "{commands:?}");
        assert_eq!(
            ran.rules().contains(&"no-response".into()),
            expected_frames == 0,
            "{commands:?}"
        );
    }
}

#[test]
fn routes_and_tables_past_the_limit_are_still_judged() {
    let sandbox = Sandbox::new();
    let build_frame = |seq: u32| {
        let (route, visible_rows) = (format!("item-{seq}"), u32::from(seq < 1100));
        let records = [
            json!({ "stage": "table.layout", "route": route, "rowCount": 1, "visibleRows": visible_rows }),
            json!({ "stage": "frame.submitted", "frameSeq": seq, "route": route }),
            json!({ "stage": "frame.completed", "frameSeq": seq }),
        ];
        records.map(|record| format!("{record}\n")).concat()
    };
    sandbox.write("log", (1..=1100).map(build_frame).collect::<String>());
    sandbox.write("app", r#"{"scope":"runtime.command","command":"go-item-1060"}"#);
    let ran = sandbox.run("audit log --expect-route item-1050 --app-log app --format json");
    assert_eq!(ran.exits(1).rules(), ["empty-table"]);
}
