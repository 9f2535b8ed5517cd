//! The library as a project's tests would use it. It needs no feature.

use std::fs::{self, File};
use std::io::Read;
use std::process::Command;
use std::time::Duration;

use frameaudit::{App, Attrs, Launch, Rule};
use tempfile::TempDir;

fn shell(script: &str) -> (Launch, TempDir) {
    let home = tempfile::tempdir().unwrap();
    let launch = App::command("sh").args(["-c", script]).size(30, 5).cwd(home.path());
    (launch.out(home.path().join("run")), home)
}

#[test]
fn steps_drive_the_app_and_the_screen_counts_from_one() -> frameaudit::Result {
    let (launch, _home) = shell(r#"read x; printf '\033[1m%s\033[m %s' "$x" "$WHO"; read y"#);
    let mut app = launch.env("WHO", "me").start()?;
    app.type_text("--a 'b' #c")?;
    app.keys("enter")?;
    app.expect("#c me")?;
    let screen = app.screen()?;
    assert_eq!((screen.size(), screen.row(2).as_str()), ((30, 5), "--a 'b' #c me"));
    assert_eq!((screen.find("me"), screen.cursor()), (Some((12, 2)), Some((14, 2))));
    assert_eq!([1, 12].map(|col| screen.style(col, 2).attrs), [Attrs::BOLD, Attrs::empty()]);
    assert!(app.finish()?.findings.is_empty());
    Ok(())
}

#[test]
fn a_failure_prints_the_screen_and_leaves_the_app_usable() {
    let (launch, _home) = shell("echo Sirius; read x; echo Vega; read y");
    let mut app = launch.start().unwrap();
    let error = app.step("expect Vega --timeout 10ms").unwrap_err();
    assert_eq!(error.findings()[0].rule, Rule::StepFailed);
    assert_eq!(format!("{error:?}").matches("Sirius").count(), 1, "{error:?}");
    assert!(app.step("exepct x").unwrap_err().to_string().contains("`expect`"));
    app.keys("enter").unwrap();
    app.expect("Vega").unwrap();
}

#[test]
fn finish_fails_on_what_the_checks_found_and_the_policy_counts() {
    let crash = |setting: &str| {
        let (launch, home) = shell("read x; echo doomed; exit 3");
        let mut app = launch.setting(setting).start().unwrap();
        app.keys("enter").unwrap();
        app.step("sleep 1h").unwrap();
        (app.findings().unwrap().len(), app.finish(), home)
    };
    let (found, finished, _home) = crash("palette light");
    let error = finished.unwrap_err();
    assert_eq!((found, error.findings()[0].rule), (1, Rule::AppCrashed));
    assert!(error.screen().unwrap().contains("doomed"));
    assert!(crash("allow app-crashed").1.unwrap().passed);
}

#[test]
fn an_app_is_served_between_calls_and_ends_with_its_handle() {
    let script = r"read go < go; head -c 500000 /dev/zero | tr '\0' x; stty raw -echo
        printf '\033[5n'; dd bs=1 count=4 of=answer 2>&-; exec 9> alive; trap '' HUP; sleep 1000";
    let (launch, home) = shell(script);
    assert!(
        Command::new("mkfifo").args(["go", "alive"]).current_dir(&home).status().unwrap().success()
    );
    let app = launch.timeout(Duration::from_millis(200)).start().unwrap();
    fs::write(home.path().join("go"), "\n").unwrap();
    let mut alive = File::open(home.path().join("alive")).unwrap();
    assert_eq!(fs::read(home.path().join("answer")).unwrap(), b"\x1b[0n");
    drop(app);
    rustix::io::ioctl_fionbio(&alive, true).unwrap();
    assert_eq!(alive.read(&mut [0]).expect("the app is still alive"), 0);
}

#[test]
fn a_scenario_runs_and_its_baselines_are_written_only_on_request() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("a.scenario");
    fs::write(&file, "command sh -c 'echo $STAR; read x'\nsize 20x3\nsnapshot sky\n").unwrap();
    let launch = |star| App::scenario(&file).env("STAR", star).out(home.path().join("run"));
    let rule = |launch: Launch| launch.update(false).start().unwrap_err().findings()[0].rule;
    assert_eq!(rule(launch("Vega")), Rule::SnapshotMissing);
    launch("Vega").update(true).start().unwrap().finish().unwrap();
    launch("Vega").update(false).start().unwrap().finish().unwrap();
    assert_eq!(rule(launch("Deneb").timeout(Duration::from_secs(1))), Rule::SnapshotMismatch);
}

#[test]
fn what_cannot_start_is_an_error_with_its_cause() {
    let (launch, home) = shell("cat");
    let error = |launch: Launch| launch.start().unwrap_err().to_string();
    assert!(error(App::command("no-such-app").out(home.path().join("run"))).contains("PATH"));
    assert!(error(launch.clone().setting("repeat 3")).contains("`frameaudit run`"));
    assert!(error(launch.clone().setting("key q")).contains("step"));
    assert!(error(launch.size(0, 0)).contains("0x0"));
}

#[test]
fn arguments_and_values_are_passed_as_bytes_and_secrets_are_redacted() -> frameaudit::Result {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let (launch, home) = shell(r#"printf %s "$0 $K" > received; echo "<$API_TOKEN>""#);
    let launch = launch.arg(OsStr::from_bytes(b"caf\xe9")).env("K", OsStr::from_bytes(b"\xfe"));
    let launch = launch.env("API_TOKEN", "Zq9xKw7p");
    assert!(!format!("{launch:?}").contains("Zq9x"));
    let mut app = launch.start()?;
    app.step("exit")?;
    assert_eq!(app.screen()?.row(1), "<********>");
    assert_eq!(fs::read(home.path().join("received")).unwrap(), b"caf\xe9 \xfe");
    app.finish().map(drop)
}

#[test]
fn an_error_has_a_kind_and_a_source() {
    use std::error::Error;

    use frameaudit::ErrorKind;

    let directory = tempfile::tempdir().unwrap();
    let start = |program| App::command(program).out(directory.path().join("run")).start();
    assert_eq!(start("no-such-app").unwrap_err().kind(), ErrorKind::Launch);
    let missing = App::scenario(directory.path().join("missing.scenario")).start().unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::InvalidInput);
    assert!(missing.source().unwrap().is::<std::io::Error>());
    let mut app = start("cat").unwrap();
    assert_eq!(app.step("kye a").unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(app.step("expect a --timeout 1ms").unwrap_err().kind(), ErrorKind::StepFailed);
    assert_eq!(app.finish().unwrap_err().kind(), ErrorKind::RunFailed);
}
