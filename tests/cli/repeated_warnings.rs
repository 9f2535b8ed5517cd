//! A suite's table prints a warning that several runs share once.

use crate::harness::Sandbox;

#[test]
fn a_shared_warning_is_printed_once_and_a_different_one_apart() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "suite/app.sh",
        r#"printf '\033[38;2;20;20;20;48;2;22;22;22m%s\033[m' "$1"; exec cat"#,
    );
    for (name, text) in [("a", "faint-1"), ("b", "faint-1"), ("c", "faint-1"), ("d", "faint-2")] {
        sandbox.write(
            &format!("suite/{name}.scenario"),
            format!("command sh app.sh {text}\nkey enter\n"),
        );
    }
    let table = sandbox.run("run suite").exits(0).says("b, 80x24; c, 80x24");
    assert_eq!(table.stdout.matches("warning low-contrast").count(), 2, "{table}");
    assert_eq!(sandbox.run("run suite --format json").rules(), ["low-contrast"; 4]);
}
