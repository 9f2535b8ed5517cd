//! `run`, on shell scripts and the demo app.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{Ran, Sandbox};

/// Runs a shell script as the app, into the run directory `out`.
pub fn drive(sandbox: &Sandbox, flags: &str, script: &str) -> Ran {
    sandbox.write("app.sh", script);
    sandbox.run(&format!("run --out out --format json {flags} -- sh app.sh"))
}

fn last_screen(sandbox: &Sandbox) -> String {
    sandbox.run("show out").exits(0).stdout.trim_end().to_owned()
}

/// The bytes that an app gets from some steps, after it has printed `setup` in raw mode.
fn received(setup: &str, steps: &str) -> String {
    let sandbox = Sandbox::new();
    let script = format!("stty raw -echo; printf '{setup}pick me'; exec cat > got");
    drive(&sandbox, steps, &script).exits(0);
    sandbox.read("got").replace('\x1b', "^")
}

fn step(ran: &Ran, number: usize) -> Value {
    ran.json()["steps"][number].clone()
}

#[test]
fn steps_come_from_the_file_then_keys_then_each_e() {
    let sandbox = Sandbox::new();
    sandbox.write("dir/app.sh", "stty size; read line; echo \"got $line\"; exit 3");
    sandbox.write("dir/a.scenario", "\u{feff}command sh app.sh\r\nsize 50x9\r\n\r\ntype ab\r\n");
    sandbox
        .run("run dir/a.scenario -e 'exit 3' --keys 'c enter' --rows 7 --out out")
        .exits(0)
        .says("PASS");
    assert_eq!(last_screen(&sandbox), "7 50\nabc\ngot abc");
    let manifest: Value = serde_json::from_str(&sandbox.read("out/run.json")).unwrap();
    assert_eq!((&manifest["format"], &manifest["exit"]), (&json!(2), &json!({"code": 3})));
    assert_eq!(manifest["steps"][3], json!({"step": "exit 3", "ok": true}));
}

#[test]
fn a_mistake_stops_the_run_before_the_app_starts() {
    let sandbox = Sandbox::new();
    sandbox.write("a.scenario", "command touch started\n\nkey entr\n");
    sandbox.run("run a.scenario").exits(2).says("a.scenario:3").says("`entr`").says("`enter`");
    let mistakes = [
        ("-e 'wiat x'", "`wait`"),
        ("--keys 'a ctl+c'", "`ctrl`"),
        ("--size 80by24", "COLSxROWS"),
        ("--size 9000x9000", "9000x9000"),
        ("-e 'resize 9000x9'", "9000x9"),
        ("-e 'screenshot a.bmp'", ".txt"),
        ("-e 'type --env FRAMEAUDIT_UNSET'", "FRAMEAUDIT_UNSET"),
        ("--format classic", "audit"),
    ];
    for (flags, value) in mistakes {
        sandbox.run(&format!("run {flags} -- touch started")).exits(2).says(value);
    }
    assert!(!sandbox.path("started").exists());
}

#[test]
fn an_app_that_cannot_start_is_exit_2_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("script", "#!/no/such/shell\n");
    sandbox.run("run -- ./script").exits(2).says("Permission denied");
    fs::set_permissions(sandbox.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.run("run -- ./script").exits(2).says("interpreter");
    sandbox.run("run -- no-such-app").exits(2).says("no-such-app").says("PATH");
    sandbox.run("run --cwd nowhere -- true").exits(2).says("nowhere");
    sandbox.run("run").exits(2).says("`--`");
    assert_eq!(fs::read_dir(sandbox.path(".frameaudit/runs")).unwrap().count(), 0);
}

#[test]
fn a_failed_wait_shows_the_screen_and_an_early_end_is_not_waited_out() {
    let sandbox = Sandbox::new();
    let ran = drive(
        &sandbox,
        "-e 'wait here' -e 'wait never --timeout 50ms' -e 'key a'",
        "echo here; cat",
    )
    .exits(1);
    assert_eq!(ran.rules(), ["step-failed"]);
    assert_eq!(
        (&ran.json()["findings"][0]["detail"], &step(&ran, 3)),
        (&json!("here"), &Value::Null)
    );
    let ran = drive(&sandbox, "--timeout 1h -e 'wait never'", "echo bye; kill -SEGV $$").exits(1);
    assert_eq!(ran.says("SIGSEGV").says("bye").rules(), ["app-crashed", "step-failed"]);
}

#[test]
fn the_environment_is_fixed_and_inherited_values_are_not_stored() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(
        "run --out out --env PASSED --env 'WHERE=${RUN}/x' --env LINES=3 -- sh -c 'env > seen'",
    );
    let outer = [
        "CI",
        "CI_JOB",
        "NO_COLOR",
        "COLUMNS",
        "TMUX",
        "TERM_PROGRAM",
        "LC_ALL",
        "REZI_FRAME_AUDIT_STDERR_MIRROR",
    ];
    command.envs(outer.map(|name| (name, "outer"))).envs([
        ("PASSED", "private-1"),
        ("OTHER", "private-2"),
        ("TERM", "dumb"),
    ]);
    Ran::of(&mut command).exits(0);
    let seen = sandbox.read("seen");
    let there = format!("WHERE={}/x", sandbox.path("out").canonicalize().unwrap().display());
    for line in [
        "TERM=xterm-256color",
        "COLORTERM=truecolor",
        "LINES=3",
        "PASSED=private-1",
        "OTHER=private-2",
        "REZI_FRAME_AUDIT=1",
        &there,
    ] {
        assert!(seen.lines().any(|seen| seen == line), "{line} in {seen}");
    }
    assert!(!seen.contains("=outer"), "{seen}");
    assert!(!sandbox.read("out/run.json").contains("private-"));
    assert_eq!(fs::metadata(sandbox.path("out")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_secret_reaches_the_app_and_nothing_that_is_stored() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", r#"read a; echo "$a" > got; echo "you said $a"; echo "{\"said\":\"$a\"}" >> "$REZI_STARSHIP_DEBUG_LOG"; cat"#);
    let steps = "-e 'type --env WORD' -e 'key enter' -e 'screenshot out/shot.txt' -e 'wait never --timeout 10ms'";
    let ran = Ran::of(
        sandbox.command(&format!("run --out out {steps} -- sh app.sh")).env("WORD", "zq7xkw"),
    )
    .exits(1);
    assert_eq!(
        (sandbox.read("got"), last_screen(&sandbox)),
        ("zq7xkw\n".into(), "******\nyou said ******".into())
    );
    let stored = fs::read_dir(sandbox.path("out"))
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
    for text in stored.chain([ran.to_string()]) {
        assert!(!text.contains("zq7") && !text.contains("\"z\""), "{text}");
    }
}

#[test]
fn steps_see_text_that_holds_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", r#"stty -echo; read a; echo "$a login failed"; cat"#);
    let login = |step: &str| {
        let line = format!(
            "run --out out --format json -e 'type --env WORD' -e 'key enter' -e '{step}' -- sh app.sh"
        );
        Ran::of(sandbox.command(&line).env("WORD", "admin"))
    };
    login(r#"expect "admin login failed""#).exits(0);
    login(r#"expect --gone "admin login" --timeout 10ms"#).fails_at_step(3);
    assert_eq!(last_screen(&sandbox), "***** login failed");
}

#[test]
fn a_secret_that_the_app_logs_key_by_key_is_not_stored() {
    let sandbox = Sandbox::new();
    let logger = r#"stty raw -echo; printf ready; while key=$(head -c1); do echo "{\"key\":\"$key\"}" >> "$REZI_STARSHIP_DEBUG_LOG"; done"#;
    sandbox.write("app.sh", logger);
    let line = "run --out out -e 'key a' -e 'type --env WORD' -e 'key b' -- sh app.sh";
    Ran::of(sandbox.command(line).env("WORD", "zq7")).exits(0);
    assert_eq!(sandbox.read("out/app.log"), "{\"key\":\"a\"}\n{}\n{}\n{}\n{\"key\":\"b\"}\n");
}

#[test]
fn a_short_or_common_secret_raises_no_finding() {
    let sandbox = Sandbox::new();
    for secret in ["1", "42", "frame", "overview", "worker"] {
        let steps = "-e 'paste --env WORD' -e 'key 2' --expect-route overview";
        let line = format!("run --out out --format json {steps} -- frameaudit demo-app");
        assert_eq!(Ran::of(sandbox.command(&line).env("WORD", secret)).exits(0).rules(), [""; 0]);
    }
}

#[test]
fn out_replaces_only_a_run() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/run.json", "{}");
    sandbox.run("run --out mine -- true").exits(2).says("mine");
    assert_eq!(sandbox.read("mine/run.json"), "{}");
    drive(&sandbox, "", "echo one; echo old > $REZI_STARSHIP_DEBUG_LOG").exits(0);
    sandbox.write("out/notes.txt", "mine");
    sandbox.write("out/session.scenario", "wait two");
    drive(&sandbox, "out/session.scenario", "echo two").exits(0);
    sandbox.run("show out --format text -o out/session.cast").exits(2).says("out/session.cast");
    assert_eq!(sandbox.read("out/session.scenario"), "wait two");
    assert_eq!(
        (last_screen(&sandbox), sandbox.read("out/notes.txt")),
        ("two".into(), "mine".into())
    );
    assert!(!sandbox.path("out/app.log").exists());
}

#[test]
fn a_log_that_the_user_names_keeps_its_past_and_only_the_gain_is_copied() {
    let sandbox = Sandbox::new();
    sandbox.write("my.log", "old\n");
    let script = "read a; echo new >> $REZI_STARSHIP_DEBUG_LOG; cat";
    drive(&sandbox, "--app-log my.log -e 'key enter' -e 'wait --log new'", script).exits(0);
    assert_eq!(
        (sandbox.read("my.log"), sandbox.read("out/app.log")),
        ("old\nnew\n".into(), "new\n".into())
    );
    drive(&sandbox, "--app-log my.log -e 'wait --log old --timeout 20ms'", script).exits(1);
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn no_key_goes_in_before_the_app_is_ready() {
    let sandbox = Sandbox::new();
    // What `cat` takes was typed ahead, and a real app would throw it away.
    let script = "printf '/'; sleep 0.5; stty raw -echo min 0; cat > early; stty min 1; printf '\\rready'; exec cat > got";
    drive(&sandbox, "--keys 'a b'", script).exits(0);
    assert_eq!((sandbox.read("early"), sandbox.read("got")), (String::new(), "ab".into()));
    let splash =
        "stty raw -echo min 0; printf loading; sleep 0.7; cat > early; stty min 1; exec cat > got";
    drive(&sandbox, "--keys c", splash).exits(0);
    assert_eq!((sandbox.read("early"), sandbox.read("got")), (String::new(), "c".into()));
    drive(&sandbox, "--keys a --timeout 200ms", "sleep 100").fails_at_step(1);
    drive(&sandbox, "--keys ctrl+c -e 'exit 130'", "echo up; exec sleep 100").exits(0);
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn a_screen_is_read_after_the_app_is_done_with_the_key() {
    let slow = "printf '> '; read a; printf 'working'; sleep 0.1; printf '\\rfinished'; read b";
    let sandbox = Sandbox::new();
    let ran = drive(&sandbox, "-e 'key enter' -e 'screenshot a.txt'", slow).exits(0);
    assert_eq!(
        (sandbox.read("a.txt").trim_end(), &step(&ran, 1)["settled"]),
        (">\nfinished", &json!("rest"))
    );
    let ran = drive(&sandbox, "--settle quiet -e 'key enter' -e 'expect finished'", slow).exits(0);
    assert_eq!(step(&ran, 1)["settled"], "quiet");
}

#[test]
fn text_is_not_gone_just_because_the_app_has_not_drawn_yet() {
    let script = "sleep 0.2; echo Error; cat";
    let ran = drive(&Sandbox::new(), "--timeout 1s -e 'expect --gone Error'", script);
    assert_eq!(ran.fails_at_step(1).json()["findings"][0]["detail"], "Error");
}

#[test]
fn expect_sees_the_frames_of_an_app_that_never_pauses() {
    drive(&Sandbox::new(), "-e 'expect again'", "yes again").exits(0);
}

#[test]
fn expect_judges_regions_and_styles() {
    let script = r"printf 'plain \033[1;31mred hot\033[m\n'; cat";
    let sandbox = Sandbox::new();
    drive(&sandbox, "-e 'expect red hot --fg red --bold --region 7,1-13,1' -e 'expect --regex ^pl.in' -e 'expect --gone plain --bold'", script).exits(0);
    let after_start = |step: &str| {
        drive(&sandbox, &format!("-e 'wait hot' -e '{step} --timeout 20ms'"), script)
            .fails_at_step(2)
    };
    after_start("expect red --fg green").says("cell 7,1");
    after_start("expect red --region 1,1-8,1").says("region 1,1-8,1");
}

#[test]
fn input_is_encoded_for_the_modes_that_the_app_set() {
    assert_eq!(received("", "--keys 'up ctrl+a é' -e 'paste a b'"), "^[A\x01éa b");
    assert_eq!(
        received(r"\033[?1;2004;1004h", "--keys up -e 'paste a' -e 'focus out'"),
        "^OA^[200~a^[201~^[O"
    );
    assert_eq!(received(r"\033[>3u", "--keys 'a ctrl+c'"), "a^[97;1:3u^[99;5u^[99;5:3u");
    let mouse = "-e 'click --text me' -e 'drag 1,1 3,1 --button right' -e 'scroll up 2,2 --shift'";
    assert_eq!(
        received(r"\033[?1002;1006h", mouse),
        "^[<0;6;1M^[<0;6;1m^[<2;1;1M^[<34;2;1M^[<34;3;1M^[<2;3;1m^[<68;2;2M"
    );
    drive(&Sandbox::new(), "-e 'click 1,1'", "cat").fails_at_step(1).says("mouse");
}

#[test]
fn queries_are_answered_in_order_for_the_chosen_palette() {
    let answers =
        received(r"\033]11;?\007\033[6n\033[18t", "--palette light --size 99x9 -e 'key x'");
    assert_eq!(answers, "^]11;rgb:ffff/ffff/ffff\x07^[1;1R^[8;9;99tx");
}

#[test]
fn resizes_and_signals_reach_the_app() {
    let script = "trap 'stty size' WINCH; trap 'echo usr1' USR1; echo up; while :; do read a; done";
    let sandbox = Sandbox::new();
    let steps =
        "-e 'resize 40x10' -e 'signal USR1' -e 'screenshot a.txt' -e 'signal TERM' -e 'exit 143'";
    drive(&sandbox, steps, script).exits(0);
    assert_eq!(sandbox.read("a.txt").trim_end(), "up\n10 40\nusr1");
}

#[test]
fn wait_frames_counts_frames_and_not_time() {
    let script = r"sleep 0.2; for n in 1 2 3; do printf '\033[?2026h\r%s\033[?2026l' $n; sleep 0.02; done; cat";
    let sandbox = Sandbox::new();
    drive(&sandbox, "-e 'wait --frames 3'", script).exits(0);
    assert_eq!(last_screen(&sandbox), "3");
    let ran = drive(&sandbox, "-e 'wait --frames 2'", "echo once").fails_at_step(1);
    assert_eq!(
        ran.json()["steps"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|step| step["frames"].as_u64())
            .sum::<u64>(),
        1
    );
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn an_app_that_gives_the_terminal_back_is_seen_out() {
    let app = |then: &str| {
        format!(
            r"stty raw -echo; printf '\033[?1049hfull'; head -c 1 > /dev/null; printf '\033[?1049l'; stty sane; {then}"
        )
    };
    let sandbox = Sandbox::new();
    assert_eq!(drive(&sandbox, "--keys q", &app("sleep 0.3; exit 5")).rules(), ["app-crashed"]);
    assert_eq!(last_screen(&sandbox), "full");
    assert_eq!(drive(&sandbox, "--keys q", &app("exec sleep 100")).rules(), ["hang-on-exit"]);
    for reason in ["printf 'Sure? '; read a", "kill -STOP $$", "sleep 100; true"] {
        assert!(drive(&sandbox, "--keys q", &app(reason)).exits(0).rules().is_empty());
    }
}

fn key_waits_out_a_hand_over(before: &str, steps: &str) {
    let script = format!(
        r"stty raw -echo; printf '\033[?1049hone'; head -c 1; {before}
        printf '\033[?1049l'; stty sane; sleep 2.3
        stty raw -echo min 0; cat > early; stty min 1; printf '\033[?1049htwo'; exec cat > got"
    );
    let sandbox = Sandbox::new();
    drive(&sandbox, steps, &script).exits(0);
    assert_eq!((sandbox.read("early"), sandbox.read("got")), (String::new(), "b".into()));
}

#[test]
fn a_key_waits_for_an_app_to_take_the_terminal_back_from_a_child() {
    key_waits_out_a_hand_over("", "--keys 'a b'");
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn a_key_waits_out_a_hand_over_that_begins_just_before_it() {
    let before = "timeout --foreground 1.2 cat; printf bye; sleep 0.2";
    key_waits_out_a_hand_over(before, "-e 'key a' -e 'wait bye' -e 'key b'");
}

#[test]
fn a_saved_run_gives_the_findings_that_the_run_gave() {
    let sandbox = Sandbox::new();
    let ran = drive(
        &sandbox,
        "--keys q",
        r"stty raw; printf '\033[?1049h\033[?25l\033[3Jhi\377'; head -c 1",
    )
    .exits(1);
    assert_eq!(ran.rules(), ["terminal-not-restored", "scrollback-wiped"]);
    let again = sandbox.run("audit out --format json").exits(1).json();
    assert_eq!(
        (&again["findings"], &again["steps"]),
        (&ran.json()["findings"], &ran.json()["steps"])
    );
}

#[test]
fn text_from_an_app_cannot_drive_the_users_terminal() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("run -e 'wait \x1b]0;title\x07' -- printf '\\033[99;99z'").exits(1);
    assert!(!ran.to_string().contains(['\x1b', '\x07']), "{ran}");
}

#[test]
fn a_saved_run_is_judged_by_what_it_allowed_and_denied() {
    let sandbox = Sandbox::new();
    drive(&sandbox, "--allow app-crashed", "exit 3").exits(0);
    sandbox.run("audit out").exits(0);
    sandbox.run("audit out --deny app-crashed").exits(1);
    sandbox.write(
        "suite/mute.scenario",
        "command sh -c 'stty -echo; echo up; cat'\ndeny no-response\nwait up\nkey z",
    );
    sandbox.write("suite/absent.scenario", "command ./absent");
    sandbox.write("suite/fine.scenario", "command true\ndeny warnings");
    let statuses = |line: &str| {
        let results = sandbox.run(line).exits(1).json()["results"].as_array().unwrap().clone();
        let mut all: Vec<_> =
            results.iter().map(|r| format!("{} {}", r["scenario"], r["status"])).collect();
        all.sort();
        all
    };
    assert_eq!(statuses("run suite --out all --format json"), statuses("audit all --format json"));
}

#[test]
fn out_does_not_carry_an_apps_state_into_the_next_run() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        drive(&sandbox, "--env DB=${RUN}/db", "echo x >> $DB").exits(0);
        assert_eq!(sandbox.read("out/db"), "x\n");
    }
    sandbox.write("out/notes.txt", "mine");
    sandbox.run("run --out out -- ./absent").exits(2);
    drive(&sandbox, "", "true").exits(0);
}

#[test]
#[cfg_attr(any(feature = "portable", not(target_os = "linux")), ignore = "needs /proc")]
fn a_request_or_a_working_successor_is_no_hang() {
    let sandbox = Sandbox::new();
    let app = |then: &str| {
        format!(
            r"stty raw -echo; printf '\033[?1049hhi'; head -c 1; stty sane; printf '\033[?1049l'; {then}"
        )
    };
    drive(&sandbox, "--keys q", &app("echo Press Enter to go on; read _")).exits(0);
    sandbox.write("log", "a line\n");
    drive(&sandbox, "--keys q", &app("sleep 0.1; exec tail -f log")).exits(0);
    assert_eq!(drive(&sandbox, "--keys q", &app("echo Bye; read _")).rules(), ["hang-on-exit"]);
}

#[test]
fn stale_cells_are_found_in_a_frame_that_was_waited_for() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", r#"text='No results have been loaded'
        draw() { printf '\033[2J\033[H%s' "$text"; }
        trap draw WINCH; stty raw -echo; printf '\033[?1049h\033[?25l'; draw
        until read -rn1 -t 0.7; do :; done; sleep 0.7; text=Done; printf '\033[HDone'; while :; do read -rn1 -t 0.7; done"#);
    let ran = sandbox.run("run --repaint --format json -e 'key r' -e 'wait Done' -- bash app.sh");
    assert_eq!(ran.exits(1).rules(), ["stale-cells"]);
}

#[test]
fn a_style_is_not_found_on_blank_cells() {
    let sandbox = Sandbox::new();
    let expect = |what: &str| {
        drive(
            &sandbox,
            &format!("--timeout 1s -e 'wait plain' -e \"expect {what}\""),
            "echo plain; cat",
        )
    };
    expect("--gone --regex .+ --fg red").exits(0);
    expect("--gone ' ' --inverse").exits(0);
}

#[test]
fn two_click_steps_on_one_cell_are_no_double_click() {
    let sandbox = Sandbox::new();
    let ran = drive(
        &sandbox,
        "-e 'click 2,2' -e 'click 2,2' -e 'key a'",
        r"stty raw -echo; printf '\033[?1000hup'; exec cat > got",
    )
    .exits(0);
    let start = |number| step(&ran, number)["start_us"].as_u64().unwrap();
    assert!(start(3) - start(1) > 500_000);
}
