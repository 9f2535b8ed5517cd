//! What needs no display: refusals before the launch, and comparing PNG files.

use frameaudit::render::Image;
use frameaudit_analyzers::Size;
use frameaudit_analyzers::screen::Rgb;

#[cfg(feature = "window")]
use crate::harness::Ran;
use crate::harness::Sandbox;

#[test]
#[cfg(feature = "window")]
fn what_a_window_cannot_do_is_refused_before_the_launch() {
    let refusals = [
        ("-e 'expect Ready'", "only pixels"),
        ("-e 'wait Ready'", "only pixels"),
        ("-e 'theme t'", "only pixels"),
        ("-e 'click --text Ok'", "only pixels"),
        ("-e 'mask --regex x'", "only pixels"),
        ("--repaint", "only pixels"),
        ("-e 'paste x'", "terminals only"),
        ("-e 'screenshot a.svg'", ".png"),
        ("--keys capslock", "lock key"),
        ("--size 7681x100", "1x1 to 7680x4320"),
    ];
    let sandbox = Sandbox::new();
    for (flags, reason) in refusals {
        sandbox.run(&format!("run --window {flags} -- touch started")).exits(2).says(reason);
        assert!(!sandbox.path("started").exists(), "{flags}");
    }
}

#[test]
#[cfg(feature = "window")]
fn a_missing_xvfb_is_named_with_its_package() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run --window -- /bin/true");
    Ran::of(command.env("PATH", sandbox.path(""))).exits(2).says("install `xvfb` (Debian");
}

/// `a.png` is grey. `b.png` has a pixel that is a little lighter at 3,2, and a white one at 30,20.
fn two_pictures() -> Sandbox {
    let (sandbox, mut image) = (Sandbox::new(), Image::filled(Size::new(40, 30), Rgb([100; 3])));
    image.write_png(&sandbox.path("a.png")).unwrap();
    image.row_mut(1)[2] = [100, 110, 100];
    image.row_mut(19)[29] = [255; 3];
    image.write_png(&sandbox.path("b.png")).unwrap();
    sandbox
}

fn find_region(sandbox: &Sandbox, arguments: &str) -> serde_json::Value {
    let ran = sandbox.run(&format!("compare {arguments} --format json")).exits(1);
    ran.json()["findings"][0]["region"].clone()
}

#[test]
fn pictures_are_compared_within_the_fuzz_and_the_region() {
    let sandbox = two_pictures();
    sandbox.run("compare a.png a.png").exits(0);
    assert_eq!(find_region(&sandbox, "a.png b.png"), "3,2-30,20");
    assert_eq!(find_region(&sandbox, "a.png b.png --fuzz 4%"), "30,20-30,20");
    sandbox.run("compare a.png b.png --fuzz 4 --region 1,1-29,30").exits(0);
    sandbox.run("compare a.png b.png --region 41,1-50,2").exits(2).says("outside");
}

#[test]
fn the_picture_of_a_difference_shows_both_sides_and_marks_the_pixels() {
    let sandbox = two_pictures();
    sandbox.run("compare a.png b.png --output both.png").exits(1);
    let picture = Image::read_png(&sandbox.path("both.png")).unwrap();
    let panels = [0, 1, 2].map(|panel| picture.row(19)[panel * 48 + 29]);
    assert_eq!(panels, [[100; 3], [255; 3], [0xff, 0x3d, 0x8b]]);
}

#[test]
fn a_cut_file_and_another_size_are_told_apart() {
    let sandbox = two_pictures();
    sandbox.write("cut.png", &std::fs::read(sandbox.path("b.png")).unwrap()[..50]);
    sandbox.run("compare a.png cut.png").exits(2).says("cannot read cut.png");
    Image::filled(Size::new(40, 31), Rgb([100; 3])).write_png(&sandbox.path("tall.png")).unwrap();
    assert_eq!(find_region(&sandbox, "a.png tall.png"), "1,31-40,31");
}
