//! Secrets reach no file and no output.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::harness::{Ran, Sandbox};

const SECRET: &str = "Zq9xKw7pLm3vRt5y";

/// The names and contents of all files under `path`.
fn read_tree(path: &Path) -> String {
    let contents = match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| read_tree(&entry.unwrap().path())).collect(),
        // Four characters of a secret can occur in a picture or its Base64 by chance.
        Err(_) if path.extension().is_some_and(|extension| extension == "png") => String::new(),
        Err(_) => String::from_utf8_lossy_owned(fs::read(path).unwrap()),
    };
    let words = contents.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    let text: Vec<&str> = words.filter(|word| word.len() < 200).collect();
    format!("{}\n{}\n", path.file_name().unwrap().display(), text.join(" "))
}

/// Asserts that no four consecutive characters of [`SECRET`] are in `printed` or under `out`.
#[track_caller]
fn assert_no_leak(sandbox: &Sandbox, printed: &str) {
    let text = read_tree(&sandbox.path("out")) + printed;
    for part in (0..SECRET.len() - 3).map(|start| &SECRET[start..start + 4]) {
        let line = text.lines().find(|line| line.contains(part));
        assert!(line.is_none(), "`{part}` is in {line:?}");
    }
    assert!(!text.contains(" i Z "), "the secret is in the recorded input");
}

fn run_with_variable(sandbox: &Sandbox, name: &str, arguments: &str) -> Ran {
    Ran::of(sandbox.command(arguments).env(name, SECRET))
}

#[test]
fn a_secret_that_is_wrapped_and_drawn_slowly_leaves_no_part() {
    let script = r#"s=$API_TOKEN
        for columns in 1-3 4-9 10-15 16; do
            row=$(echo $s | cut -c$columns)
            printf '| menu | \033[1m%s\033[m |\n' $row
            echo "| $row |" >> "$REZI_STARSHIP_DEBUG_LOG"
            sleep 0.05
        done; echo done; cat"#;
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", script);
    let steps = "-e 'wait done' -e 'expect Zq9' -e 'screenshot out/shot.txt' -e 'wait never --timeout 10ms'";
    let arguments = format!("run --out out --env API_TOKEN {steps} -- sh app.sh");
    let ran = run_with_variable(&sandbox, "API_TOKEN", &arguments).exits(1);
    let expected = "| menu | *** |\n| menu | ****** |\n| menu | ****** |\n| menu | * |\ndone";
    assert_eq!(sandbox.read("out/shot.txt").trim_end(), expected);
    assert_eq!(sandbox.run("show out --format text").stdout.trim_end(), expected);
    assert_eq!(sandbox.read("out/app.log"), "| *** |\n| ****** |\n| ****** |\n| * |\n");
    assert_no_leak(&sandbox, &ran.to_string());
}

#[test]
fn a_declared_secret_is_redacted_in_arguments_variables_variants_and_steps() {
    for format in ["table", "json", "junit"] {
        let sandbox = Sandbox::new();
        let arguments = format!(
            "run --out out --format {format} --env URL=db://me:{SECRET}@host --vary KEY={SECRET},other \
             -e 'type a{SECRET}' -e 'type --env WORD' -e 'expect --gone {SECRET} --timeout 10ms' \
             -- sh -c 'echo $URL $KEY $0; cat' {SECRET}"
        );
        let ran = run_with_variable(&sandbox, "WORD", &arguments).exits(1);
        assert_no_leak(&sandbox, &ran.to_string());
        assert!(sandbox.path("out/80x24.secret-1").is_dir());
    }
}

#[test]
fn a_variable_is_a_secret_by_its_name_and_length_unless_it_is_exempt() {
    let cases = [
        ("API_TOKEN", SECRET, "", true),
        ("db_password", SECRET, "", true),
        ("SECRET", SECRET, "", true),
        ("My_Api_Key", SECRET, "", true),
        ("authToken", SECRET, "", true),
        ("API_TOKEN", "1234567", "", false),
        ("TOKEN_FILE", SECRET, "", false),
        ("NOTOKEN", SECRET, "", false),
        ("API_TOKEN", SECRET, "--not-secret API_TOKEN", false),
    ];
    let sandbox = Sandbox::new();
    for (name, value, flags, is_secret) in cases {
        let arguments = format!("--env {name}={value} {flags} -e exit -- printenv {name}");
        sandbox.run(&format!("run --out out {arguments}")).exits(0);
        for file in ["out/run.json", "out/session.cast"] {
            assert_eq!(sandbox.read(file).contains(value), !is_secret, "{arguments}: {file}");
        }
    }
}

#[test]
fn an_inherited_secret_is_redacted_where_it_appears() {
    let scripts = [
        "echo $CLOUD_TOKEN | cut -c1-5; sleep 0.05; echo $CLOUD_TOKEN | cut -c6-",
        r#"echo "{\"token\":\"$CLOUD_TOKEN\"}" >> $REZI_STARSHIP_DEBUG_LOG"#,
        &format!(": {SECRET}"),
    ];
    for script in scripts {
        let sandbox = Sandbox::new();
        let arguments = format!("run --out out -e exit -- sh -c '{script}'");
        let ran = run_with_variable(&sandbox, "CLOUD_TOKEN", &arguments).exits(0);
        assert_no_leak(&sandbox, &ran.to_string());
    }
}

#[test]
fn a_secret_that_a_session_declares_late_is_redacted_and_the_scenario_replays() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", r#"echo "$1 $URL" > received; echo "key $1"; cat"#);
    let start = format!("session start a --out out --env URL=x:{SECRET}@y -- sh app.sh k={SECRET}");
    sandbox.run(&start).exits(0);
    sandbox.run(&format!("session do a 'expect key k={SECRET}' 'type a {SECRET}'")).exits(0);
    let mut printed =
        run_with_variable(&sandbox, "WORD", "session do a 'type --env WORD'").exits(0).stdout;
    printed += &sandbox.run("session list --format json").exits(0).stdout;
    assert_no_leak(&sandbox, &printed);
    assert_no_leak(&sandbox, &sandbox.run("session stop a").exits(0).stdout);
    fs::remove_file(sandbox.path("received")).unwrap();
    let replay = run_with_variable(&sandbox, "WORD", "run --out out out/session.scenario").exits(0);
    assert_eq!(sandbox.read("received"), format!("k={SECRET} x:{SECRET}@y\n"));
    assert_no_leak(&sandbox, &replay.to_string());
}

#[test]
fn a_sessions_scenario_passes_a_secret_variable_by_name() {
    let sandbox = Sandbox::new();
    let app = "sh -c 'echo $API_TOKEN; cat'";
    sandbox.run(&format!("session start a --out out --env API_TOKEN={SECRET} -- {app}")).exits(0);
    assert_no_leak(&sandbox, &sandbox.run("session stop a").exits(0).stdout);
    assert!(sandbox.read("out/session.scenario").lines().any(|line| line == "env API_TOKEN"));
}

#[test]
fn arguments_and_values_that_are_not_utf8_reach_the_app_and_its_replay() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", r#"printf %s "$1 $K" > received; echo ready; cat"#);
    let arguments: [&[u8]; 6] = [b"--env", b"K=\xfe", b"--", b"sh", b"app.sh", b"caf\xe9"];
    let mut start = sandbox.command("session start a --out out");
    Ran::of(start.args(arguments.map(OsStr::from_bytes))).exits(0);
    sandbox.run("session do a 'wait ready'").exits(0);
    sandbox.run("session stop a").exits(0);
    assert_eq!(fs::read(sandbox.path("received")).unwrap(), b"caf\xe9 \xfe");
    fs::remove_file(sandbox.path("received")).unwrap();
    sandbox.run("run out/session.scenario").exits(0);
    assert_eq!(fs::read(sandbox.path("received")).unwrap(), b"caf\xe9 \xfe");
}

#[test]
fn a_late_secret_is_redacted_in_earlier_screenshots_and_baselines() {
    let sandbox = Sandbox::new();
    let app = format!("sh -c 'echo key {SECRET}; cat'");
    sandbox.run(&format!("session start a --out out --update --snapshots out/s -- {app}")).exits(0);
    sandbox.run("session do a 'wait key' 'snapshot home' 'screenshot out/a.txt'").exits(0);
    run_with_variable(&sandbox, "WORD", "session do a 'type --env WORD'").exits(0);
    sandbox.run("session stop a").exits(0);
    let baseline = read_tree(&sandbox.path("out/s"));
    assert!(baseline.contains("key") && !baseline.contains(&SECRET[..4]), "{baseline}");
    assert_eq!(sandbox.read("out/a.txt").trim_end(), "key ****************");
    run_with_variable(&sandbox, "WORD", "run out/session.scenario").exits(0);
}

#[test]
fn an_error_that_quotes_a_step_has_no_secret() {
    let arguments = format!("run -e 'typo {SECRET}' -e 'type --env WORD' -- cat");
    let ran = run_with_variable(&Sandbox::new(), "WORD", &arguments).exits(2);
    assert!(ran.stderr.contains("typo ****************"), "{ran}");
}

#[test]
fn a_secret_in_the_pattern_of_a_mask_is_not_stored() {
    let sandbox = Sandbox::new();
    let steps = "-e 'wait ready' -e 'mask --regex id=Zq9xKw7pLm3v.*' -e 'snapshot a'";
    let app = "sh -c 'echo id=$A_TOKEN $$; echo the app is ready; read line'";
    sandbox
        .run(&format!("run --update --out run --env A_TOKEN=Zq9xKw7pLm3v {steps} -- {app}"))
        .exits(0);
    Ran::of(sandbox.program("grep").args(["-r", "Zq9xKw7p", "."])).exits(1);
    assert!(sandbox.read("snapshots/default/a.80x24.txt").contains(r#"mask --regex "id=\\*+.*""#));
}
