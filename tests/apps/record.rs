//! Recordings of real apps.

use crate::harness::{Ran, Sandbox};

#[test]
fn a_recorded_vim_session_replays_to_the_same_screen_twenty_times() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "the password is *not* here\nbeta\ngamma\n");
    // `ctrl+g` replaces the message of the redo, which has the age of the change in seconds.
    let person = "wait beta\ntype jddp\nkey o\ntype delta 漢字\nkey backspace esc\ntype ggyyGp\n\
        type :set nu\nkey enter\ntype /gam\nkey enter ctrl+v down right\nkey d A\n\
        paste --escapes 'one\\n  two'\nkey esc\nclick 8,1\nkey x u ctrl+r ctrl+g\n\
        screenshot seen.ansi\nkey 'ctrl+\\'\nexit";
    sandbox.write("person.scenario", person);
    let vim = "vim --clean -n --cmd 'set mouse=a' notes.txt";
    sandbox
        .run(&format!("run person.scenario -- frameaudit record vim.scenario -- {vim}"))
        .exits(0);
    let (seen, scenario) = (sandbox.read("seen.ansi"), sandbox.read("vim.scenario"));
    assert!(seen.contains("two") && !scenario.contains("sleep") && !scenario.contains("--env"));
    for _ in 0..20 {
        sandbox.run("run vim.scenario -e 'screenshot again.ansi'").exits(0);
        assert_eq!(sandbox.read("again.ansi"), seen, "{scenario}");
    }
}

#[test]
fn the_password_boxes_of_dialog_are_not_written_down() {
    for flag in ["", "--insecure"] {
        let sandbox = Sandbox::new();
        sandbox.write("app.sh", format!("dialog {flag} --passwordbox Password 8 40 2> got"));
        let person = "-e 'wait Cancel' -e 'type hunx' -e 'key backspace' -e 'type ter2' -e 'key enter' -e exit";
        sandbox.run(&format!("run {person} -- frameaudit record a.scenario -- sh app.sh")).exits(0);
        assert_eq!(sandbox.read("got"), "hunter2");
        assert!(sandbox.read("a.scenario").ends_with("\ntype --env PASSWORD\nkey enter\nexit 0\n"));
        Ran::of(sandbox.command("run a.scenario").env("PASSWORD", "other")).exits(0);
        assert_eq!(sandbox.read("got"), "other");
    }
}
