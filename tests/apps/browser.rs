//! The HTML report in headless Chromium and Firefox. The checks themselves are in fixtures/browser.

use serde_json::json;

use crate::harness::{Ran, Sandbox, fixture};

/// Runs each check on the page of its name.
fn check_pages(sandbox: &Sandbox, names: &[&str]) {
    for browser in ["chromium", "firefox"] {
        let mut command = sandbox.program("node");
        Ran::of(command.args([&fixture("browser/check.mjs"), browser]).args(names)).exits(0);
    }
}

/// Writes `NAME.cast`, whose events are half a second apart, and its page.
fn write_cast(
    sandbox: &Sandbox,
    name: &str,
    size: [u16; 2],
    events: impl IntoIterator<Item = (&'static str, impl ToString)>,
) {
    let header = json!({ "version": 3, "term": { "cols": size[0], "rows": size[1] } });
    let lines = events
        .into_iter()
        .map(|(code, data)| format!("{}\n", json!([0.5, code, data.to_string()])));
    sandbox.write(&format!("{name}.cast"), format!("{header}\n{}", lines.collect::<String>()));
    sandbox.run(&format!("show {name}.cast -o {name}.html")).exits(0);
}

#[test]
fn a_reader_steps_through_frames_and_inspects_cells() {
    let sandbox = Sandbox::new();
    let events = [
        ("o", "\x1b[?25lTop \x1b[1;32m日本\x1b[m│x\r\ncount 1"),
        ("o", "\x1b[m\rcount 2"),
        ("m", "type <img src=x onerror=alert(2)>"),
        ("o", "\x1b[3;3H\x1b[38;2;20;20;20;48;2;24;24;24mfaint\x1b[m"),
        (
            "o",
            "\x1b[4H\x1b]8;;javascript:alert(1)\x1b\\</script><script>alert(3)</script>\x1b]8;;\x1b\\",
        ),
    ];
    write_cast(&sandbox, "cast", [60, 6], events);

    let mut random = fastrand::Rng::with_seed(20);
    let parts = [
        "word ",
        "日本",
        "\x1b[31m",
        "\x1b[m",
        "\r\n",
        "\x1b[K",
        "\x1b[2;3H",
        "\x1b[L",
        "\x1b[2P",
        "\x1b[7H\n",
        "\x1b[?1049h",
        "\x1b[?1049l",
    ];
    let events = (0..80).map(|index| match index % 16 {
        15 => ("m", format!("key {index}")),
        _ => ("o", (0..6).map(|_| parts[random.usize(..parts.len())]).collect()),
    });
    write_cast(&sandbox, "inspector", [24, 7], events);
    write_cast(
        &sandbox,
        "long",
        [80, 24],
        (1..=30_000).map(|frame| ("o", format!("\x1b[H{frame}"))),
    );
    write_cast(&sandbox, "history", [20, 3], (1..=6).map(|line| ("o", format!("{line}\r\n"))));
    check_pages(&sandbox, &["cast", "inspector", "long", "history"]);
}

#[test]
fn a_failure_has_its_screens_and_its_own_run() {
    let sandbox = Sandbox::new();
    let steps = "-e 'wait failed' -e 'snapshot home --timeout 50ms'";
    sandbox.run(&format!("run --update {steps} -- echo 0 failed")).exits(0);
    let failing = "-e 'expect \"a   b\" --timeout 50ms'";
    sandbox.run(&format!("run --out snapshot {steps} {failing} -- echo 7 failed")).exits(1);
    std::fs::remove_dir_all(sandbox.path("snapshots")).unwrap();
    sandbox.run("show snapshot -o snapshot.html").exits(0);

    sandbox.write("sweep.sh", "case $(stty size) in 2[2-5]*) echo empty;; *) echo table;; esac");
    sandbox.run("run --size 80x2..70 --out sweep -e 'expect table' -- sh sweep.sh").exits(1);
    std::fs::copy(sandbox.path("sweep/report.html"), sandbox.path("sweep.html")).unwrap();

    let traceback =
        r#"Traceback (most recent call last):\n  File "app.py", line 3\nKeyError: 'theme'\n"#;
    sandbox.write("traceback.txt", traceback.replace(r"\n", "\n"));
    sandbox.run("run --out crashed -e 'sleep 10s' -- sh -c 'cat traceback.txt; exit 1'").exits(1);
    sandbox.run("run --out healthy -e 'sleep 10s' -- echo ready").exits(0);
    sandbox.run("compare crashed healthy -o crash.html").exits(1);

    write_cast(&sandbox, "fast", [20, 3], [("o", "done")]);
    write_cast(&sandbox, "slow", [20, 3], [("o", "do"), ("o", "ne")]);
    sandbox.run("compare fast.cast slow.cast -o casts.html").exits(0);
    check_pages(&sandbox, &["snapshot", "sweep", "crash", "casts"]);
}

#[test]
fn logged_frames_have_their_records_and_intended_screens() {
    let sandbox = Sandbox::new();
    let vary = "--vary FRAMEAUDIT_DEMO_MODE=worker,inline --compare";
    sandbox
        .run(&format!("run {vary} --keys '2 1' --out runs -- frameaudit demo-app --fault differs"))
        .exits(1);
    sandbox.run("show runs -o variants.html").exits(0);
    sandbox
        .run("run --keys '2 3 1' --out logged -- frameaudit demo-app --fault hash-mismatch")
        .exits(1);
    sandbox.run("show logged -o logged.html").exits(0);
    sandbox.run("show logged/audit.ndjson -o log.html").exits(0);
    check_pages(&sandbox, &["variants", "logged", "log"]);
}
