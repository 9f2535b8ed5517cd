//! `frameaudit record`, with `frameaudit run` in the place of the person.

use crate::harness::{Ran, Sandbox};

const STOP: &str = r"key 'ctrl+\'";

/// Runs `record ARGUMENTS` in a terminal of `size`, whose checks see to it that it is restored.
fn record(sandbox: &Sandbox, size: &str, arguments: &str, steps: &[&str]) -> Ran {
    sandbox.write("person.scenario", steps.join("\n"));
    sandbox.run(&format!(
        "run person.scenario --size {size} --out outer -- frameaudit record {arguments}"
    ))
}

fn steps(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let scenario = sandbox.read(file);
    let steps = scenario.split_once("\n\n").unwrap().1.lines();
    // On a busy machine, any text may come late.
    steps.filter(|step| !step.starts_with("wait")).map(str::to_owned).collect()
}

#[test]
fn keys_the_mouse_and_snapshots_become_steps_that_replay() {
    let sandbox = Sandbox::new();
    sandbox.write("tests/keep", "");
    let person = [
        "wait Ready",
        "click 20,1",
        "key 2 down down shift+f5",
        "scroll down 9,9 2",
        "drag 5,5 7,6 --button right --ctrl",
        "key ctrl+]",
        "expect '1 snapshot'",
        "screenshot seen.txt --region 1,1-80,24",
        "key q",
        "exit",
    ];
    record(&sandbox, "100x30", "tests/a.scenario -- frameaudit demo-app", &person).exits(0);
    assert!(
        sandbox
            .read("tests/a.scenario")
            .starts_with("command frameaudit demo-app\nsize 80x24\ncwd ..\n")
    );
    let written = [
        "click 20,1",
        "key 2",
        "key down down",
        "key shift+f5",
        "scroll down 9,9 --count 2",
        "drag 5,5 7,6 --button right --ctrl",
        "snapshot screen-1",
        "key q",
        "exit 0",
    ];
    assert_eq!(steps(&sandbox, "tests/a.scenario"), written);
    sandbox.run("run tests/a.scenario --update --out again").exits(0);
    assert_eq!(sandbox.run("show again").stdout, sandbox.read("seen.txt"));
}

#[test]
fn text_and_pastes_reach_the_app_and_the_file_as_they_were() {
    let sandbox = Sandbox::new();
    let person = [
        r#"type -- "--it's #1 é""#,
        "key backspace enter",
        r"paste --escapes 'a\nb\n'",
        STOP,
        "exit",
    ];
    record(&sandbox, "80x25", "a.scenario -- sh -c 'cat > got'", &person).exits(0);
    assert_eq!(sandbox.read("got"), "--it's #1 \na\nb\n");
    sandbox.write("got", "");
    sandbox.run("run a.scenario").exits(0);
    assert_eq!(sandbox.read("got"), "--it's #1 \na\nb\n");
    assert_eq!(steps(&sandbox, "a.scenario").len(), 4);
}

#[test]
fn the_app_has_its_own_size_and_one_answer_on_a_small_terminal() {
    let sandbox = Sandbox::new();
    let app = r"stty size > size; stty raw -echo; printf '\033[5n\033[20;70Hcorner'; cat > input";
    sandbox.write("app.sh", app);
    let person = [
        "expect corner",
        "expect 'only 40x9 of 80x24'",
        "key x",
        "resize 90x30",
        "expect corner --region 70,20-75,20",
        STOP,
        "exit",
    ];
    record(&sandbox, "40x10", "a.scenario -- sh app.sh", &person).exits(0);
    assert_eq!([sandbox.read("size"), sandbox.read("input")], ["24 80\n", "\x1b[0nx"]);
    assert_eq!(steps(&sandbox, "a.scenario"), ["key x"]);
}

#[test]
fn a_password_is_not_written_down_however_the_prompt_hides_it() {
    let raw = |echo: &str| {
        format!(
            "stty -icanon -echo; printf 'Code: '
            while c=$(dd bs=1 count=1 2>&-); [ -n \"$c\" ]; do word=$word$c; printf '{echo}'; done"
        )
    };
    for prompt in ["stty -echo; printf 'Code: '; read word".to_owned(), raw("*"), raw("")] {
        let sandbox = Sandbox::new();
        let app = format!(
            "read name; {prompt}; stty sane; echo $name $word > got; echo log $word >> $REZI_STARSHIP_DEBUG_LOG"
        );
        sandbox.write("app.sh", app);
        let person = ["type alice", "key enter", "wait Code:", "type hunter2", "key enter", "exit"];
        record(&sandbox, "80x25", "a.scenario --out inner -- sh app.sh", &person).exits(0);
        let written = ["type alice", "key enter", "type --env PASSWORD", "key enter", "exit 0"];
        assert_eq!(steps(&sandbox, "a.scenario"), written, "{prompt}");
        assert_eq!(sandbox.read("got"), "alice hunter2\n");
        Ran::of(sandbox.program("grep").args(["-r", "-e", "hunter", "-e", "\"h\"", "inner"]))
            .exits(1);
        Ran::of(sandbox.command("run a.scenario").env("PASSWORD", "other")).exits(0);
        assert_eq!(sandbox.read("got"), "alice other\n");
    }
}

#[test]
fn a_hint_that_comes_late_does_not_cut_a_password_in_two() {
    let sandbox = Sandbox::new();
    let app = "stty -echo; echo Code:; (sleep 1; echo Caps lock) & read word";
    sandbox.write("app.sh", app);
    let person = ["wait Code:", "type hun", "wait Caps", "type ter2", "key enter", "exit"];
    record(&sandbox, "80x25", "a.scenario -- sh app.sh", &person).exits(0);
    assert_eq!(steps(&sandbox, "a.scenario"), ["type --env PASSWORD", "key enter", "exit 0"]);
}

#[test]
fn what_the_person_waited_for_is_a_wait_and_no_sleep() {
    let sandbox = Sandbox::new();
    let app = "a.scenario -- sh -c 'read x; sleep 1; echo Signed in; read y'";
    record(&sandbox, "80x25", app, &["key enter", "wait Signed", "key enter", "exit"]).exits(0);
    assert!(
        sandbox.read("a.scenario").ends_with("key enter\nwait 'Signed in'\nkey enter\nexit 0\n")
    );
}

#[test]
fn a_signal_keeps_the_steps_and_restores_the_terminal() {
    let sandbox = Sandbox::new();
    let person = ["wait Ready", "key 2", "signal TERM", "exit 143"];
    record(&sandbox, "80x25", "a.scenario -- frameaudit demo-app", &person).exits(0);
    assert_eq!(steps(&sandbox, "a.scenario"), ["key 2"]);
}

#[test]
fn a_file_is_replaced_only_on_request_and_by_a_recording() {
    let sandbox = Sandbox::new();
    sandbox.write("a.scenario", "mine");
    sandbox.run("record a.scenario -- cat").exits(2).says("--force");
    sandbox.run("record a.scenario --force -- cat").exits(2).says("terminal");
    sandbox.run("record missing/a.scenario -- cat").exits(2).says("missing/a.scenario");
    record(&sandbox, "80x25", "a.scenario --force -- no-such-app", &["exit 2", "expect PATH"])
        .exits(0);
    assert_eq!(sandbox.read("a.scenario"), "mine");
    record(&sandbox, "80x25", "a.scenario --force -- cat", &["key x", STOP, "exit"]).exits(0);
    assert_eq!(steps(&sandbox, "a.scenario"), ["key x"]);
}
