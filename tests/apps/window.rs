//! Windowed apps under Xvfb: our raylib app, which polls, and a Tk form, which waits for events.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use frameaudit::render::Image;
use frameaudit_analyzers::Size;

use crate::harness::{Ran, Sandbox, fixture};

const ORANGE: [u8; 3] = [255, 161, 0];

/// The end of a command line that runs the raylib app.
fn shapes(options: &str) -> String {
    let python = concat!(env!("CARGO_MANIFEST_DIR"), "/target/apps/venv/bin/python");
    format!("--window --timeout 60s -- {python} {} {options}", fixture("window/shapes.py"))
}

/// What the app printed in the run `out`, without raylib's greeting.
fn seen(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read("out/output.log").lines().skip(1).map(str::to_owned).collect()
}

fn picture(sandbox: &Sandbox, name: &str) -> Image {
    Image::read_png(&sandbox.path(name)).unwrap()
}

fn left_of_square(image: &Image) -> Option<usize> {
    image.row(140).iter().position(|pixel| *pixel == ORANGE)
}

#[test]
fn an_app_that_polls_sees_a_hundred_of_a_hundred_presses() {
    let sandbox = Sandbox::new();
    let steps = format!("--keys '{}' {}", "home ".repeat(100), "-e 'click 11,21' ".repeat(100));
    sandbox.run(&format!("run --out out {steps} {}", shapes(""))).exits(0);
    let count = |line: &str| seen(&sandbox).iter().filter(|seen| *seen == line).count();
    assert_eq!(["key 268", "press left 10,20", "release left 10,20"].map(count), [100; 3]);
}

#[test]
fn no_press_is_lost_at_any_frame_rate_or_without_the_kernels_view() {
    let cases =
        [("", "--fps 0"), ("", "--fps 3"), ("", "--on-events"), ("--settle quiet", "--fps 8")];
    for (flags, options) in cases {
        let sandbox = Sandbox::new();
        let steps = "--keys 'right right right' -e 'screenshot end.png'";
        sandbox.run(&format!("run --out out {flags} {steps} {}", shapes(options))).exits(0);
        assert_eq!(seen(&sandbox), ["key 262"; 3], "{options}");
        assert_eq!(left_of_square(&picture(&sandbox, "end.png")), Some(160), "{options}");
    }
}

#[test]
fn every_kind_of_input_arrives_with_its_modifiers() {
    let sandbox = Sandbox::new();
    let steps = "window\nkey ctrl+a\ntype Aé\nclick 5,6 --button right --shift\ndrag 2,2 101,51\n\
                 scroll down 2 --ctrl\nresize 700x400\nscreenshot wide.png\nkey esc\nexit 0\n";
    sandbox.write("all.scenario", steps);
    sandbox.run(&format!("run all.scenario --out out {}", shapes(""))).exits(0);
    let expected = "key ctrl+65|key shift+65|text A|text Aé|press shift+right 4,5|\
                    release shift+right 4,5|press left 1,1|release left 100,50|wheel ctrl+-1|wheel ctrl+-1";
    assert_eq!(seen(&sandbox).join("|"), expected);
    assert_eq!(picture(&sandbox, "wide.png").size, Size::new(700, 400));
}

#[test]
fn a_held_key_is_down_for_several_frames() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("run --out out -e 'key pagedown --hold 2s' {}", shapes(""))).exits(0);
    let seen = seen(&sandbox);
    assert!(seen.len() > 5 && seen[1..].iter().all(|line| line == "holding"), "{seen:?}");
}

#[test]
fn a_slow_start_and_a_transition_are_waited_out() {
    let sandbox = Sandbox::new();
    let steps =
        "-e 'screenshot first.png' -e 'key f2' -e 'wait --frames 15' -e 'screenshot slid.png'";
    sandbox.run(&format!("run {steps} {}", shapes("--load 2.5"))).exits(0);
    let lefts = ["first.png", "slid.png"].map(|name| left_of_square(&picture(&sandbox, name)));
    assert_eq!(lefts, [Some(100), Some(160)]);
}

#[test]
fn an_app_that_draws_only_on_events_hangs_no_step() {
    let sandbox = Sandbox::new();
    let steps = "-e 'type Wörld' -e 'key f5' -e 'click 100,65' -e 'wait --log \"Hello, Wörld\"'";
    let app = fixture("window/form.tcl");
    let ran =
        sandbox.run(&format!("run --window --timeout 60s --format json {steps} -- wish {app}"));
    assert_eq!(ran.exits(0).rules(), [""; 0]);
}

#[test]
fn a_window_that_never_draws_or_goes_round_the_manager_is_found() {
    let sandbox = Sandbox::new();
    let image = noise(|| 0);
    image.write_png(&sandbox.path("in.png")).unwrap();
    sandbox.run("run --window --timeout 60s -e 'screenshot shown.png' -- display in.png").exits(0);
    sandbox.run("compare in.png shown.png").exits(0);
    // Its window is composited, which now and then draws while its pixels are being read.
    sandbox.run("run --window --timeout 60s --repeat 12 -e 'sleep 0' -- display in.png").exits(0);
    let form = fs::read_to_string(fixture("window/form.tcl")).unwrap();
    sandbox.write("bare.tcl", form + "wm overrideredirect . 1\nwm geometry . +300+200\n");
    let steps = "-e 'click 100,65' -e 'wait --log Hello'";
    sandbox.run(&format!("run --window --timeout 60s {steps} -- wish bare.tcl")).exits(0);
}

#[test]
fn a_shape_moved_by_one_pixel_fails_its_snapshot_and_a_spinner_does_not() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| {
        let steps = "-e 'snapshot all --timeout 2s' -e 'snapshot part --region 91,101-200,200 --timeout 2s'";
        sandbox.run(&format!("run {flags} {steps} {}", shapes("--spinner")))
    };
    assert_eq!(run("--format json").exits(1).rules(), ["snapshot-missing"; 2]);
    run("--update").exits(0).says("masked as noise");
    run("").exits(0);
    let moved = run("--env SHAPES_SHIFT=1 --format json --out out").exits(1);
    assert_eq!(moved.rules(), ["snapshot-mismatch"; 2]);
    for finding in moved.json()["findings"].as_array().unwrap() {
        assert_eq!(finding["region"], "101,121-141,160");
        picture(&sandbox, finding["picture"].as_str().unwrap());
    }
    assert_eq!(sandbox.run("audit out --format json").rules(), moved.rules());
    run("--env SHAPES_SHIFT=1 --fuzz 95").exits(0);
    let fuzzy = format!("run --env SHAPES_SHIFT=1 -e 'snapshot all --fuzz 95%' {}", shapes(""));
    sandbox.run(&fuzzy).exits(0);
    run("--env SHAPES_SHIFT=1 -e 'mask 101,121-141,160'").exits(0);
}

#[test]
fn a_flat_capture_is_a_finding_and_never_a_baseline() {
    let sandbox = Sandbox::new();
    let flags = "--update --out out --format json -e 'snapshot a --timeout 200ms'";
    let ran = sandbox.run(&format!("run {flags} {}", shapes("--blank"))).exits(1);
    assert_eq!(ran.says("#0e1424").rules(), ["blank-window"]);
    assert!(!sandbox.path("snapshots").exists());
    assert_eq!(sandbox.run("audit out --format json").exits(1).rules(), ["blank-window"]);
    let uncaptured = sandbox.run(&format!("run --format json --keys a {}", shapes("--blank")));
    assert_eq!(uncaptured.exits(0).rules(), ["blank-window"]);
}

#[test]
fn a_failure_comes_with_its_cause_and_the_end_of_the_output() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("run --out out --keys f9 -e exit {}", shapes("")));
    ran.exits(1).says("app-crashed").says("out of shape");
    sandbox.run("audit out").exits(1).says("SIGABRT").says("out of shape");
    let ran = sandbox.run("run --window -- sh -c 'echo no assets; exit 3'");
    ran.exits(2).says("exited with code 3 without opening a window").says("no assets");
    sandbox.run("run --window --timeout 200ms -- sleep 60").exits(2).says("raise `--timeout`");
    let without_gl = format!("run --env LIBGL_DRIVERS_PATH=/nowhere {}", shapes(""));
    sandbox.run(&without_gl).exits(2).says("no OpenGL");
    let form = fixture("window/form.tcl");
    let ran = sandbox.run(&format!("run --window --size 150x100 -e 'click 151,1' -- wish {form}"));
    ran.exits(1).says("outside the 150x100 window").says("viewport-mismatch");
}

#[test]
fn a_saved_run_can_be_shown_and_compared() {
    let sandbox = Sandbox::new();
    for (out, shift) in [("out", 0), ("same", 0), ("moved", 1)] {
        let flags = format!("--out {out} --env SHAPES_SHIFT={shift} --keys 'right right'");
        sandbox.run(&format!("run {flags} {}", shapes(""))).exits(0);
    }
    sandbox.run("show out --step 1 --output one.png").exits(0);
    assert_eq!(left_of_square(&picture(&sandbox, "one.png")), Some(120));
    sandbox.run("show out --output run.gif").exits(0);
    let frames = Ran::of(sandbox.program("identify").arg("run.gif")).stdout.lines().count();
    assert!(frames >= 3, "{frames}");
    sandbox.run("show out --output run.html").exits(0);
    assert!(sandbox.read("run.html").matches("data:image/png").count() >= 3);
    sandbox.run("compare out same").exits(0);
    let report = sandbox.run("compare out moved --format json").exits(1).json();
    assert_eq!(report["findings"][0]["region"], "101,121-141,160");
}

#[test]
fn repeats_and_variants_differ_only_beyond_the_noise() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("run --repeat 2 --keys right {}", shapes("--spinner"))).exits(0);
    let variants = format!(
        "run --vary SHAPES_SHIFT=0,1 --compare --format json --keys a {}",
        shapes("--spinner")
    );
    assert_eq!(sandbox.run(&variants).exits(1).rules(), ["differs"]);
    let first_is_other = "-- sh -c 'mkdir first && export SHAPES_SHIFT=1; exec \"$@\"' sh ";
    let app = shapes("").replacen("-- ", first_is_other, 1);
    let ran =
        sandbox.run(&format!("run --repeat 3 --jobs 1 --format json --keys a {app}")).exits(1);
    let finding = &ran.json()["findings"][0];
    assert_eq!((finding["rule"].as_str(), finding["count"].as_u64()), (Some("flaky"), Some(2)));
    picture(&sandbox, finding["picture"].as_str().unwrap());
}

#[test]
fn a_session_keeps_its_window_between_commands() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("session start game {}", shapes(""))).exits(0);
    let steps = ["key right", "key right", "screenshot end.png"];
    let codes = steps.map(|step| sandbox.run(&format!("session do game '{step}'")).code);
    sandbox.run("session stop game").exits(0);
    assert_eq!(codes, [Some(0); 3]);
    assert_eq!(left_of_square(&picture(&sandbox, "end.png")), Some(140));
}

#[test]
fn a_secret_is_in_no_text_and_no_picture_of_the_run() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&format!("run --out out -e 'type --env WORD' -e 'key 1' {}", shapes("")));
    Ran::of(command.env("WORD", "quizzed")).exits(0);
    assert_eq!(seen(&sandbox)[1..], ["key 49", "text *******1"]);
    Ran::of(sandbox.program("grep").args(["-r", "qui", "out"])).exits(1);
    let kept =
        fs::read_dir(sandbox.path("out/frames")).unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(Vec::from_iter(kept), ["withheld.png"]);
}

#[test]
fn the_display_admits_only_the_app() {
    let sandbox = Sandbox::new();
    let script =
        "xdotool getmouselocation && ! XAUTHORITY=/dev/null xdotool getmouselocation && exit 7";
    sandbox.run(&format!("run --window -- sh -c '{script}'")).exits(2).says("code 7");
}

fn wait_until(mut is_true: impl FnMut() -> bool) {
    let is_in_time = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        is_true()
    });
    assert!(is_in_time);
}

#[test]
fn xvfb_ends_with_the_run_even_if_that_is_killed() {
    for signal in ["INT", "KILL"] {
        let sandbox = Sandbox::new();
        let app = "sh -c 'echo $DISPLAY >named; mv named display; exec sleep 600'";
        let mut command = sandbox.command(&format!("run --window --timeout 10m -- {app}"));
        let mut run =
            command.env("TMPDIR", sandbox.path("")).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| sandbox.path("display").exists());
        let display = sandbox.read("display").trim().to_owned();
        let is_up = || {
            let mut processes = fs::read_dir("/proc").unwrap().flatten();
            processes.any(|process| {
                let line = fs::read(process.path().join("cmdline")).unwrap_or_default();
                line.starts_with(format!("Xvfb\0{display}\0").as_bytes())
            })
        };
        assert!(is_up());
        Ran::of(sandbox.program("sh").args(["-c", &format!("kill -{signal} {}", run.id())]))
            .exits(0);
        run.wait().unwrap();
        wait_until(|| !is_up());
        let socket = Path::new("/tmp/.X11-unix").join(display.replace(':', "X"));
        assert!(fs::remove_file(socket).is_err() || signal == "KILL");
    }
}

/// Random pixels, the same each time but for what `change` adds to each channel.
fn noise(mut change: impl FnMut() -> i8) -> Image {
    let (size, mut random) = (Size::new(120, 80), fastrand::Rng::with_seed(1));
    let channels = (0..size.area() * 3).map(|_| random.u8(..).saturating_add_signed(change()));
    Image { size, rgb: channels.collect() }
}

#[test]
fn counts_equal_those_of_imagemagick() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(2));
    let a = noise(|| 0);
    let b = noise(|| if random.bool() { random.i8(..) } else { 0 });
    a.write_png(&sandbox.path("a.png")).unwrap();
    b.write_png(&sandbox.path("b.png")).unwrap();
    for fuzz in ["0%", "0.3%", "1%", "2.5%", "10%", "20%", "33%", "40%", "49%"] {
        let arguments = ["-metric", "AE", "-fuzz", fuzz, "a.png", "b.png", "null:"];
        let theirs = Ran::of(sandbox.program("compare").args(arguments)).exits(1).stderr;
        let ours = sandbox.run(&format!("compare a.png b.png --fuzz {fuzz}"));
        ours.exits(1).says(&format!("differs {theirs} pixels differ"));
    }
}

#[test]
fn a_window_that_asks_for_full_screen_gets_the_display() {
    let sandbox = Sandbox::new();
    sandbox
        .write("full.tcl", "wm attributes . -fullscreen 1; label .l -text hi; pack .l -expand 1");
    sandbox.run("run --window --size 800x400 -e 'screenshot a.png' -- wish full.tcl").exits(0);
    assert_eq!(picture(&sandbox, "a.png").size, Size::new(800, 400));
}

#[test]
fn a_caret_hides_no_text_and_its_difference_moves_with_the_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("n.tcl", r#"entry .e; pack .e; focus .e; .e insert 0 "Total: $env(N)""#);
    let app = "--window -e 'snapshot a --timeout 2s' -- wish n.tcl";
    sandbox.run(&format!("run --update --env N=1 {app}")).exits(0);
    sandbox.run(&format!("run --env N=1 {app}")).exits(0);
    sandbox.run(&format!("run --out out --env N=7 {app}")).exits(1);
    fs::rename(sandbox.path("out"), sandbox.path("moved")).unwrap();
    let audit = sandbox.run("audit moved --format json").exits(1).json();
    assert!(sandbox.path(audit["findings"][0]["picture"].as_str().unwrap()).exists());
}

#[test]
fn two_click_steps_are_no_double_click_and_a_clipped_dialog_is_reported() {
    let sandbox = Sandbox::new();
    let script = "wm geometry . 100x100; pack [label .l -text Main]
        bind . <Double-1> {exit 3}
        bind . <Key-d> {toplevel .d; wm geometry .d 400x50+20+20; pack [label .d.l -text Wide]}";
    sandbox.write("app.tcl", script);
    let run = |steps: &str| {
        sandbox.run(&format!("run --window --size 200x200 --format json {steps} -- wish app.tcl"))
    };
    assert_eq!(run("-e 'click 50,50' -e 'click 52,51' -e 'key d'").rules(), ["viewport-mismatch"]);
    assert_eq!(run("-e 'click 50,50 --count 2'").rules(), ["app-crashed"]);
}
