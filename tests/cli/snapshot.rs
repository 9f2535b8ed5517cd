use std::process::Stdio;

use crate::harness::Sandbox;

const BASELINE: &str = "snapshots/a/home.30x5.txt";

/// A scenario whose app prints what `shown` holds, and then whatever `more` prints.
fn sandbox(shown: &str, more: &str, steps: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shown", shown);
    sandbox
        .write("app.sh", format!("stty raw -echo; printf '\\033[?25l'; cat shown\n{more}\nread _"));
    sandbox.write("a.scenario", format!("command sh app.sh\nsize 30x5\n{steps}"));
    sandbox
}

/// A counter that ticks, and grows a digit, beside the process id, which differs between runs.
const NOISY: &str = "n=5; while :; do n=$((n+1)); \
                     printf '\\033[3Hpid %07d ok\\033[4Hticks %d' $$ $n; sleep 0.2; done";

#[test]
fn a_baseline_is_missing_then_written_then_holds_however_it_is_saved() {
    let sandbox = sandbox("Hello \x1b[31mred", "", "wait red\nsnapshot home");
    assert_eq!(sandbox.run("run a.scenario --format json").exits(1).rules(), ["snapshot-missing"]);
    sandbox.run("run a.scenario --update").exits(0).says(&format!("wrote {BASELINE}"));
    let text = sandbox.read(BASELINE);
    assert!(text.contains("1|Hello red ") && text.contains("style fg=red\n  7,1-9,1"), "{text}");
    assert!(!text.contains("noise"), "{text}");

    let saved = format!("\u{feff}{}", text.replace(" |", "|").replace('\n', "  \r\n"));
    sandbox.write(BASELINE, &saved);
    sandbox.run("run a.scenario").exits(0);
    sandbox.run("run a.scenario --update").exits(0).says("1 baseline unchanged");
    assert_eq!(sandbox.read(BASELINE), saved);

    sandbox.write(BASELINE, text.replace("1|", "<<<<<<< HEAD\n1|"));
    sandbox.run("run a.scenario").exits(2).says("home.30x5.txt:5: the baseline has merge-conflict");
    sandbox.run("run a.scenario --update").exits(0).says("it could not be read");
    assert_eq!(sandbox.read(BASELINE), text);
}

#[test]
fn noise_is_masked_and_one_cell_or_colour_beside_it_fails() {
    let sandbox =
        sandbox("A steady title", NOISY, "wait ticks\nsnapshot home --timeout 1s\nexpect pid");
    sandbox.run("run a.scenario --update").exits(0).says("masked as noise").says("5,3-11,3 `0");
    let text = sandbox.read(BASELINE);
    assert!(text.contains("number 5,3-11,3 \"0000000\"") && text.contains("number 7,4-"), "{text}");
    sandbox.run("run a.scenario --repeat 4").exits(0);

    sandbox.write("shown", "A steady titlE");
    let report = sandbox.run("run a.scenario --format json").exits(1).json();
    assert_eq!(report["findings"][0]["region"], "14,1-14,1");
    assert!(sandbox.path(report["findings"][0]["picture"].as_str().unwrap()).is_file());
    assert_eq!(report["steps"][3]["ok"], true, "the steps go on after a mismatch");

    sandbox.write("shown", "A steady titl\x1b[32me\x1b[m");
    let report = sandbox.run("run a.scenario --format json").exits(1).json();
    assert_eq!(report["findings"][0]["region"], "14,1-14,1");
    sandbox.run("run a.scenario --update").exits(0).says(&format!("updated {BASELINE}"));
}

#[test]
fn a_screen_that_is_mostly_noise_is_refused_unless_a_region_leaves_that_out() {
    let random = "while :; do \
                  printf '\\033[2H%s' \"$(od -An -N50 -tx1 /dev/urandom | tr -d ' \\n')\"; sleep 0.1; done";
    let sandbox = sandbox("Title", random, "wait Title\nsnapshot home");
    assert_eq!(sandbox.run("run a.scenario --update --format json").exits(1).rules(), ["flaky"]);
    assert!(!sandbox.path("snapshots").exists());
    sandbox
        .run("run --update -e 'wait Title' -e 'snapshot top --region 1,1-30,1' -- sh app.sh")
        .exits(0);
    assert!(sandbox.read("snapshots/default/top.80x24.txt").contains("region 1,1-30,1"));
}

/// A scenario whose app shows the home screen in launch `odd_launch`, and the stock in all others.
fn create_flaky_sandbox(odd_launch: u32) -> Sandbox {
    let route = format!(
        "echo >> launches; printf '\\033[2Hpid %d\\033[3H' $$; \
         if [ $(wc -l < launches) -eq {odd_launch} ]; then printf Home; else printf Stock; fi"
    );
    sandbox("Title", &route, "wait --regex Home|Stock\nsnapshot home --timeout 100ms")
}

#[test]
fn update_discards_a_run_that_reached_another_screen() {
    let sandbox = create_flaky_sandbox(2);
    sandbox.run("run a.scenario --update").exits(0).says("discarded a run");
    sandbox.run("run a.scenario").exits(0);
    sandbox.write("launches", "\n");
    assert_eq!(sandbox.run("run a.scenario --format json").exits(1).rules(), ["snapshot-mismatch"]);
}

#[test]
fn update_is_refused_if_the_first_run_reached_another_screen() {
    let sandbox = create_flaky_sandbox(1);
    assert_eq!(sandbox.run("run a.scenario --update --format json").exits(1).rules(), ["flaky"]);
    assert!(!sandbox.path("snapshots").exists());
}

#[test]
fn a_failed_or_interrupted_update_leaves_the_old_baseline() {
    let sandbox = sandbox("old", "", "wait --regex old|new\nsnapshot home");
    sandbox.run("run a.scenario --update").exits(0);
    let old = sandbox.read(BASELINE);
    sandbox.write("shown", "new");
    let failing = "run a.scenario --update -e 'expect never --timeout 50ms'";
    sandbox.run(failing).exits(1).says("no baseline was written");

    let mut update =
        sandbox.command("run a.scenario --update -e 'screenshot seen.txt' -e 'sleep 60s'");
    let mut update = update.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.path("seen.txt").exists() && update.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    sandbox.program("sh").args(["-c", &format!("kill -INT {}", update.id())]).status().unwrap();
    assert!(!update.wait().unwrap().success());
    assert_eq!(sandbox.read(BASELINE), old);
    assert_eq!(sandbox.path("snapshots/a").read_dir().unwrap().count(), 1);
}

#[test]
fn an_update_lists_the_baselines_that_nothing_uses() {
    let sandbox = sandbox("text", "", "wait text\nsnapshot home");
    for stale in ["a/gone.30x5.txt", "a/home.99x9.txt", "deleted/home.30x5.txt"] {
        sandbox.write(&format!("snapshots/{stale}"), "");
    }
    let unused = |flags: &str| {
        let report =
            sandbox.run(&format!("run a.scenario --update --format json {flags}")).exits(0).json();
        let notes = report["notes"].as_array().unwrap().iter().filter_map(|note| note.as_str());
        notes
            .filter_map(|note| Some(note.strip_prefix("unused: snapshots/")?.to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(unused(""), ["a/gone.30x5.txt", "a/home.99x9.txt", "deleted/home.30x5.txt"]);
    assert_eq!(unused("--size 30x5"), ["a/gone.30x5.txt", "deleted/home.30x5.txt"]);
}

#[test]
fn a_baseline_stays_in_its_directory_and_holds_no_secret() {
    let sandbox = Sandbox::new();
    sandbox.run("run --update -e 'snapshot ../out' -- cat").exits(2);
    let steps = "-e 'type --env PASSWORD' -e 'expect --regex ^h.{5}2' -e 'snapshot a'";
    let mut update = sandbox.command(&format!("run --update --vary V=../x {steps} -- cat"));
    crate::harness::Ran::of(update.env("PASSWORD", "hunter2")).exits(0);
    assert!(sandbox.read("snapshots/default/a.80x24...%2Fx.txt").contains(" 1|******* "));
}

#[test]
fn a_flag_that_picks_a_variant_keeps_its_baseline() {
    let sandbox = Sandbox::new();
    let steps = "exit\nsnapshot s --timeout 10ms";
    sandbox.write(
        "a.scenario",
        format!("command sh -c 'echo $M $N'\nvary M=a,b\nvary N=a,b\n{steps}"),
    );
    sandbox.run("run a.scenario --update").exits(0);
    for flag in ["--vary M=a", "--env M=b", "--vary N=b --vary M=a"] {
        sandbox.run(&format!("run a.scenario {flag}")).exits(0);
    }
    sandbox.run("run --vary M=a,b --vary M=c -- true").exits(2).says("varied twice");
    sandbox.write("b.scenario", "command true\nvary M=a b\ncompare");
    sandbox.run("run b.scenario").exits(2).says("needs two variants");
    sandbox.run(&format!("run --vary M=a,{} -- true", "é".repeat(99))).exits(0);
}

#[test]
fn a_mask_step_that_is_deleted_masks_no_more() {
    let sandbox = Sandbox::new();
    let steps = "-e exit -e 'snapshot s --timeout 10ms'";
    sandbox.run(&format!("run --update -e 'mask 1,1-9,1' {steps} -- echo one")).exits(0);
    sandbox.run(&format!("run -e 'mask 1,1-9,1' {steps} -- echo two")).exits(0);
    sandbox.run(&format!("run {steps} -- echo two")).exits(1).says("snapshot-mismatch");
}

#[test]
fn only_dead_baselines_are_listed_as_unused() {
    let sandbox = Sandbox::new();
    sandbox.write("a.scenario", "command echo a\nexit\nsnapshot s");
    sandbox.write("sub/b.scenario", "command echo b\nsnapshots ../snapshots\nexit\nsnapshot s");
    sandbox.write("snapshots/a/README.md", "");
    sandbox.write("snapshots/gone/s.80x24.txt", "");
    let ran = sandbox.run("run --update .").exits(0).says("unused: ./snapshots/gone/s.80x24.txt");
    assert_eq!(ran.stdout.matches("unused").count(), 1, "{ran}");
}

#[test]
fn session_does_not_replace_the_baseline_of_another() {
    let sandbox = Sandbox::new();
    let start = |name: &str, file: &str| {
        let app = format!("sh -c 'cat {file}; read _'");
        sandbox.run(&format!("session start {name} --update --idle-timeout 60s -- {app}")).exits(0);
        sandbox.run(&format!("session do {name} 'wait screen' 'snapshot main --timeout 10ms'"));
    };
    let read_baseline = || sandbox.read("snapshots/default/main.80x24.txt");
    sandbox.write("one", "first screen");
    sandbox.write("two", "second screen");
    start("a", "one");
    start("b", "two");
    let (first, concurrent) = (sandbox.run("session stop a"), sandbox.run("session stop b"));
    first.exits(0);
    concurrent.exits(1).says("snapshot-mismatch");
    start("b", "two");
    sandbox.run("session stop b").exits(1).says("snapshot-mismatch");
    assert!(read_baseline().contains("first screen"));

    sandbox.write("one", "changed screen");
    start("a", "one");
    sandbox.run("session stop a").exits(0);
    assert!(read_baseline().contains("changed screen"));
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn update_waits_for_pending_work() {
    let load = "dd bs=1 count=1 >/dev/null 2>&1; printf '\\033[2HLoading'; sleep 4; \
                printf '\\033[2H'; cat result";
    let sandbox = sandbox("Title", load, "wait Title\nkey x\nsnapshot home --timeout 30s");
    sandbox.write("result", "Result: right");
    sandbox.run("run a.scenario --update").exits(0);
    assert!(sandbox.read(BASELINE).contains("2|Result: right"));
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(feature = "portable", ignore = "needs /proc")]
fn update_is_refused_while_a_reply_is_pending() {
    let load = "dd bs=1 count=1 >/dev/null 2>&1; printf '\\033[2HLoading'; \
                mkfifo reply$$; read _ <> reply$$";
    let sandbox = sandbox("Title", load, "wait Title\nkey x\nwait Loading\nsnapshot home");
    let rules = sandbox.run("run a.scenario --update --timeout 3s --format json").exits(1).rules();
    assert!(rules.contains(&"step-failed".to_owned()), "{rules:?}");
    assert!(!sandbox.path("snapshots").exists());
}
