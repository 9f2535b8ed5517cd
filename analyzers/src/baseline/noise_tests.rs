//! Typed noise, from learning through the file to the check.

use super::{Baseline, Frames, Learner, NoiseSampler, parse};
use crate::screen::{CellSet, Screen};
use crate::testing::screen;

fn render(output: &str) -> Screen {
    screen("50x4", &format!("\x1b[?25l{output}"))
}

/// Watches `frames` in a loop, ten a second.
fn learn_animation(frames: &[impl AsRef<str>]) -> Learner {
    let screens: Vec<_> = frames.iter().map(|frame| render(frame.as_ref())).collect();
    let (mut watch, mut history) = (NoiseSampler::new(screens[0].clone()), Frames::default());
    for (tick, screen) in (0..).zip(screens.iter().cycle()) {
        watch.see(tick * 100_000, screen);
        history.push(tick * 100_000, screen);
        if watch.is_done() {
            break;
        }
    }
    let baseline = Baseline::new(watch.screen(), None, Vec::new());
    let mut learner = Learner::new(baseline, &CellSet::new(screens[0].size()));
    learner.add_animation(&watch, &history);
    learner
}

fn learn_runs(runs: &[&str]) -> Learner {
    let mut learner = learn_animation(&runs[..1]);
    for screen in runs[1..].iter().map(|run| render(run)) {
        if !learner.baseline.accepts(&screen) {
            learner.add_rerun(&screen);
        }
    }
    learner
}

#[track_caller]
fn assert_verdicts(learner: &Learner, accepted: &[&str], rejected: &[&str]) {
    let text = learner.baseline.to_string();
    let baseline = parse(&text, "baseline").unwrap();
    assert_eq!(baseline, learner.baseline);
    for output in accepted {
        assert!(baseline.accepts(&render(output)), "{output:?} is rejected by\n{text}");
    }
    for output in rejected {
        assert!(!baseline.accepts(&render(output)), "{output:?} is accepted by\n{text}");
    }
}

#[test]
fn number_keeps_its_type_and_style() {
    let values = ["CPU 12.5% ok", "CPU 13.1% ok", "CPU 47.0% ok"];
    for learner in [learn_animation(&values), learn_runs(&values)] {
        assert_verdicts(
            &learner,
            &["CPU 99.9% ok", "CPU 100.0% ok", "CPU 1.0% ok", "CPU  1.0% ok"],
            &[
                "CPU NaN% ok",
                "CPU       ok",
                "CPU 12% ok",
                "CPU 12.50% ok",
                "CPU 12,5% ok",
                "CPU -2.5% ok",
                "CPU 12.5 ok",
                "CPU \x1b[31m12.5%\x1b[m ok",
                "GPU 12.5% ok",
                "CPU 100.0% oK",
                " CPU 12.5% ok",
                "CPU 12.5% ok!",
            ],
        );
    }
}

#[test]
fn number_keeps_its_format() {
    for (values, accepted, rejected) in [
        (["12MiB", "13MiB"], "1024MiB", "12KiB"),
        (["900ms", "1.2s"], "35ms", "35us"),
        (["00009", "00010"], "12345", "11"),
        (["1,234", "987"], "1,234,567", "1234"),
        (["1234", "1235"], "7", "1,234"),
        (["1.5", "1.25"], "2", "1.5e9"),
        (["-3", "4"], "-12", "--"),
        (["9:59:58 AM", "9:59:59 AM"], "12:00:00 PM", "12:00 PM"),
        (["2027-01-05 23:59:58", "2027-01-05 23:59:59"], "2027-01-06 00:00:00", "23:59:59"),
        (["127.0.0.1:4011", "127.0.0.1:4012"], "127.0.0.1:80", "0.0.0.0:4011"),
        (["10.0.0.1:80", "10.0.0.1:81"], "10.0.0.1:8080", "10.0.0.2:80"),
    ] {
        let embed = |value| format!("at {value} ok");
        let learner = learn_animation(&values.map(embed));
        assert_verdicts(&learner, &[&embed(accepted)], &[&embed(rejected)]);
    }
}

#[test]
fn constant_text_is_checked_wherever_it_moves() {
    for ids in [["a3f", "09bc21", "77e0d"], ["7", "1234", "56"], ["xK3", "Zp0qW", "m9Rt"]] {
        let runs = ids.map(|id| format!("Job {id} finished: 0 failed"));
        assert_verdicts(
            &learn_runs(&runs.each_ref().map(String::as_str)),
            &["Job 12345678 finished: 0 failed", "Job 1 finished: 0 failed"],
            &[
                "Job 12345678 finished: 7 failed",
                "Job 123 finished: 7 failed",
                "Job 1 finished: 0 failed!",
                "Job  finished: 0 failed",
                "Job undefined finished: 0 failed",
            ],
        );
    }
}

#[test]
fn identifier_that_changes_during_the_watch_takes_new_values() {
    let learner =
        learn_animation(&["id a3f: 0 failed", "id 09bc21: 0 failed", "id 77e0d: 0 failed"]);
    assert_verdicts(
        &learner,
        &["id beef1: 0 failed"],
        &["id beef1: 7 failed", "id oops: 0 failed"],
    );
}

#[test]
fn moved_text_is_clipped_only_at_the_right_edge() {
    let indent = |text| format!("{:40}{text}", "");
    let learner = learn_animation(&["8 running", "9 running"].map(indent));
    assert_verdicts(&learner, &[&indent("100 runnin")], &[&indent("10 runn"), &indent("9 runnin")]);
    let learner = learn_animation(&["100 runnin", "101 runnin"].map(indent));
    assert_verdicts(&learner, &[&indent("9 running")], &[&indent("9 stopped")]);
    assert_verdicts(&learn_animation(&["8 files", "9 files"]), &["10 files"], &["10 file"]);
}

#[test]
fn padding_absorbs_the_width_of_a_number() {
    assert_verdicts(
        &learn_animation(&["│  got 8 of 20 files   │", "│  got 9 of 20 files   │"]),
        &["│  got 100 of 20 files │", "│ got 10 of 20 files   │"],
        &["│  got 10 of 21 files  │", "│   got 9 of 20 files  │"],
    );
    assert_verdicts(&learn_animation(&["[10%]", "[11%]"]), &["[ 9%]", "[9% ]"], &["[   ]"]);
    assert_verdicts(&learn_animation(&["┌ 8 ───┐", "┌ 9 ───┐"]), &["┌ 10 ──┐"], &["┌ 10   ┐"]);
}

#[test]
fn blinking_and_spinning_cells_take_only_the_states_seen() {
    let inverse = "\x1b[7mN\x1b[mame";
    assert_verdicts(
        &learn_animation(&["Name", inverse]),
        &["Name", inverse],
        &["Oops", "\x1b[7mName", "\x1b[31mN\x1b[mame"],
    );
    assert_verdicts(&learn_animation(&["Name", "█ame"]), &["Name", "█ame"], &["Oops", "Game"]);
    for frames in [["Name_", "Name"], ["Name", "Name_"]] {
        assert_verdicts(&learn_animation(&frames), &frames, &["Oops_", "Names"]);
    }
    for frames in
        [["| go", "/ go", "- go"], ["⠋ go", "⠙ go", "⠹ go"], ["o.. go", ".o. go", "..o go"]]
    {
        assert_verdicts(&learn_animation(&frames), &frames, &["✗ go", "  go", "⣿ go", "| no"]);
    }
}

#[test]
fn blinking_cursor_keeps_its_position() {
    let frames = ["> a\x1b[?25h", "> a"];
    assert_verdicts(&learn_animation(&frames), &frames, &["> a\r\x1b[?25h"]);
}

#[test]
fn graphics_keep_their_glyphs() {
    assert_verdicts(
        &learn_animation(&["a ██░░░ 40% b", "a ███░░ 60% b"]),
        &["a █████ 100% b", "a ▌░░░░ 9% b"],
        &["a error 40% b", "a       40% b", "a \x1b[31m██░░░\x1b[m 40% b", "a ██░░░ NaN b"],
    );
    assert_verdicts(
        &learn_animation(&["1[|||    9.1%] x", "1[||||  19.8%] x"]),
        &["1[||||||100.0%] x", "1[       0.0%] x"],
        &["1[       NaN%] x", "1[           ] x", "2[|||    9.1%] x"],
    );
    assert_verdicts(
        &learn_animation(&["a ⣀⠔⠁ b\r\n  ⠁⠁⠁ c", "a ⣀⠒⠁ b\r\n  ⠁⠁⠁ c"]),
        &["a  ⠒  b\r\n  ⣀ ⣀ c"],
        &["a n/a b\r\n  ⠁⠁⠁ c"],
    );
}

#[test]
fn run_on_another_screen_teaches_no_noise() {
    for (expected, other) in [
        ("Stock\r\napple 12", "Home\r\nWelcome"),
        ("count: 1", "count: 0"),
        ("one \x1b[7mtwo\x1b[m", "\x1b[7mone\x1b[m two"),
        ("[x] save", "[ ] save"),
        ("volume ███░░", "volume ██░░░"),
        ("ab\x1b[?25h", "ab\x08\x1b[?25h"),
    ] {
        for outlier_index in 1..4 {
            let runs = [0, 1, 2, 3].map(|index| {
                let body = if index == outlier_index { other } else { expected };
                format!("pid {}\r\n{body}", 4711 + index * 13)
            });
            let learner = learn_runs(&runs.each_ref().map(String::as_str));
            assert_eq!(learner.get_outliers().len(), 1, "{runs:?}");
            let [accepted, rejected] = [expected, other].map(|body| format!("pid 9\r\n{body}"));
            assert_verdicts(&learner, &[&accepted], &[&rejected]);
        }
        let learner = learn_runs(&[other, expected, expected, expected]);
        assert_eq!(learner.get_outliers().len(), 3, "the first run is the odd one: {other:?}");
    }
    assert_eq!(learn_runs(&["Home", "Stock", "Crew"]).get_outliers().len(), 2);
}

#[test]
fn duration_is_noise_after_one_other_value() {
    assert_verdicts(&learn_runs(&["took 3 ms", "took 4 ms"]), &["took 12 ms"], &["took 3 s"]);
}

#[test]
fn every_frame_of_a_random_animation_is_accepted() {
    let pieces =
        [" ", "   ", "7", "12.5", "ab", "日", "█", "⠋", "|", "─", "-", ":", "\x1b[7m", "\x1b[m"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut parts: Vec<&str> = (0..9).map(|_| random.choice(pieces).unwrap()).collect();
        let frames = [(); 3].map(|()| {
            parts[random.usize(..9)] = random.choice(pieces).unwrap();
            parts.concat()
        });
        assert_verdicts(&learn_animation(&frames), &frames.each_ref().map(String::as_str), &[]);
    }
}

#[test]
fn untyped_noise_accepts_anything() {
    let text = "frameaudit snapshot 1\nsize 50x4\nnoise 4,1-6,1\n1|up 123 ok|\n2||\n3||\n4||";
    let baseline = parse(text, "baseline").unwrap();
    assert!(baseline.accepts(&render("up NaN ok")) && baseline.accepts(&render("up 1234 ok")));
    assert!(!baseline.accepts(&render("up 123 oK")));
}
