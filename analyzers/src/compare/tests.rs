use std::fmt::Write;

use super::*;

/// Casts at 60x12, from events such as `(0.5, "o", "text")`.
struct Casts(tempfile::TempDir, usize);

type Events = Vec<(f64, &'static str, String)>;

impl Casts {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), 0)
    }

    fn write(&mut self, mut events: Events) -> PathBuf {
        self.1 += 1;
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut text = "{\"version\":2,\"width\":60,\"height\":12}\n".to_owned();
        events.iter().for_each(|event| writeln!(text, "{}", serde_json::json!(event)).unwrap());
        let path = self.0.path().join(format!("{}.cast", self.1));
        std::fs::write(&path, text).unwrap();
        path
    }

    fn compare(&mut self, a: Vec<Events>, b: Vec<Events>) -> Comparison {
        let mut side = |label: &str, runs: Vec<Events>| Side {
            label: label.into(),
            runs: runs.into_iter().map(|events| self.write(events)).collect(),
        };
        compare_runs([&side("a", a), &side("b", b)], &NoiseModel::default(), None).unwrap()
    }
}

fn at(time: f64, row: u16, text: &str) -> (f64, &'static str, String) {
    (time, "o", format!("\x1b[?25l\x1b[{row}H{text}\x1b[m\x1b[K"))
}

/// A clock that starts at `second`, a key at 3 s that `answer` answers, and an end at 6 s.
fn app(second: u32, answer: &str) -> Events {
    let tick = |n| at(f64::from(n), 1, &format!("Title 10:00:{:02}", second + n));
    (0..7).map(tick).chain([(3.2, "i", "k".into()), at(3.21, 3, answer)]).collect()
}

fn with(mut events: Events, more: impl IntoIterator<Item = (f64, &'static str, String)>) -> Events {
    events.extend(more);
    events
}

fn list_locations(comparison: &Comparison) -> Vec<String> {
    let format = |at: &crate::Location| {
        format!(
            "step {} {}",
            at.step.unwrap_or(0),
            at.region.map_or_default(|region| region.to_string())
        )
    };
    comparison.verdict.findings.iter().map(|finding| format(&finding.at)).collect()
}

fn differences(a: Events, b: Events) -> Vec<String> {
    list_locations(&Casts::new().compare(vec![a], vec![b]))
}

#[test]
fn a_clock_is_noise_and_one_cell_or_colour_beside_it_is_not() {
    assert_eq!(differences(app(0, "count 1"), app(37, "count 1")), [""; 0]);
    assert_eq!(differences(app(0, "count 1"), app(37, "count 2")), ["step 1 7,3-7,3"]);
    assert_eq!(differences(app(0, "count 1"), app(37, "count \x1b[31m1")), ["step 1 7,3-7,3"]);
}

#[test]
fn a_key_that_one_side_lost_is_a_difference() {
    assert_eq!(differences(app(0, "done"), app(0, "")).len(), 1);
}

#[test]
fn a_toast_that_is_late_is_timing_but_a_screen_that_never_arrives_is_not() {
    assert_eq!(differences(with(app(0, "x"), [at(5.6, 5, "toast")]), app(0, "x")), [""; 0]);
    let arrives = with(app(0, "Loading"), [at(3.9, 3, "Ready")]);
    assert_eq!(differences(arrives, app(0, "Loading")).len(), 1);
}

#[test]
fn what_the_control_disagrees_on_is_noise() {
    let found = Casts::new().compare(
        vec![app(0, "pid 4711 fast"), app(0, "pid 4712 fast")],
        vec![app(0, "pid 9800 slow")],
    );
    assert_eq!(found.verdict.findings[0].at.region.unwrap().to_string(), "10,3-13,3");
}

#[test]
fn a_screen_that_passes_by_is_noted_and_hides_nothing() {
    let flash = |answer: &str| {
        let fill =
            |time, text: &'static str| (4..9).map(move |row| at(time, row, &text.repeat(50)));
        with(app(0, "x"), fill(3.3, "L").chain(fill(3.5, "-")).chain([at(3.5, 5, answer)]))
    };
    let found = Casts::new().compare(vec![flash("one")], vec![flash("two")]);
    assert_eq!(found.notes.len(), 1);
    assert_eq!(list_locations(&found), ["step 1 1,5-3,5"]);
}

#[test]
fn a_first_frame_for_another_size_is_a_difference() {
    let layout =
        |time, cols: usize| (2..12).map(move |row| at(time, row, &format!("|{:cols$}|", "")));
    let right = || with(app(0, "x"), layout(0.0, 57));
    let cramped = || with(app(0, "x"), layout(0.0, 38).chain(layout(0.1, 57)));
    let finding = &Casts::new().compare(vec![cramped()], vec![right()]).verdict.findings[0];
    assert_eq!(
        (finding.at.variant.as_deref(), finding.layer),
        (Some("a"), Some(crate::Layer::App))
    );
    assert_eq!(differences(cramped(), cramped()), [""; 0]);
}

#[test]
fn runs_with_other_input_do_not_pass_for_equal() {
    let longer = with(app(0, "x"), [(6.5, "i", "q".into())]);
    assert_eq!(differences(app(0, "x"), longer), ["step 2 "]);
    let answered = with(app(0, "x"), [(0.1, "i", "\x1b[?62;22c".into())]);
    assert_eq!(differences(app(0, "x"), answered), [""; 0]);
}

#[test]
fn repeats_need_a_witness_to_tell_a_clock_from_a_flake() {
    let mut casts = Casts::new();
    let brief = |second: u32, answer: &str| {
        let title = at(0.0, 1, &format!("Title 10:00:{second:02}"));
        vec![title, (0.1, "i", "k".into()), at(0.11, 3, answer)]
    };
    let paths =
        [(1, "ok"), (2, "ok"), (3, "no")].map(|(at, answer)| casts.write(brief(at, answer)));
    let witness =
        NoiseModel { witnesses: vec![casts.write(app(9, "ok"))], ..NoiseModel::default() };
    assert_eq!(compare_repeats(&paths[..2], &NoiseModel::default()).unwrap().findings.len(), 1);
    assert_eq!(compare_repeats(&paths[..2], &witness).unwrap(), Verdict::default());
    let flaky = &compare_repeats(&paths, &witness).unwrap().findings[0];
    assert_eq!((flaky.rule, flaky.at.step), (Rule::Flaky, Some(1)));
    assert_eq!(flaky.difference.as_ref().unwrap().labels, ["run 1", "run 3"]);
}

#[test]
fn a_counter_on_one_screen_does_not_excuse_a_number_on_the_next() {
    let paying = |due: u32| {
        let uptime = (0..4).map(|n| at(f64::from(n), 1, &format!("Uptime:    {} s", 100 + n)));
        with(
            uptime.collect(),
            [
                (3.2, "i", "k".into()),
                at(3.21, 1, &format!("Total due: {due}")),
                (6.0, "o", String::new()),
            ],
        )
    };
    assert_eq!(differences(paying(100), paying(999)).len(), 1);
}

#[test]
fn casts_without_input_are_compared_by_every_screen_that_stood() {
    let tour = |middle: &str| vec![at(0.1, 1, "home"), at(3.0, 1, middle), at(8.0, 1, "home")];
    assert_eq!(differences(tour("good"), tour("good")), [""; 0]);
    assert_eq!(differences(tour("good"), tour("BAD")), ["step 0 1,1-4,1"]);
    let shorter = Casts::new().compare(vec![tour("good")], vec![tour("home")]);
    assert_eq!(shorter.verdict.inconclusive.len(), 1);
}

#[test]
fn a_gauge_in_mid_animation_is_inconclusive_and_a_label_beside_it_differs() {
    let ramp = |start: u32, label: &str, hull: u32| {
        let frames = (0..6).map(|n| {
            at(0.11 + f64::from(n) * 0.03, 3, &format!("{label} {}% hull {hull}%", start + 2 * n))
        });
        with(vec![at(0.0, 1, "Title"), (0.1, "i", "k".into())], frames)
    };
    let found = Casts::new().compare(vec![ramp(10, "boost", 68)], vec![ramp(51, "boost", 70)]);
    assert_eq!((found.verdict.findings.len(), found.verdict.inconclusive.len()), (0, 1));
    let found = Casts::new().compare(vec![ramp(10, "boost", 68)], vec![ramp(51, "roost", 70)]);
    assert_eq!(found.verdict.findings[0].at.region.unwrap().to_string(), "1,3-1,3");
}

#[test]
fn a_number_on_a_brief_static_screen_differs() {
    let total = |text: &str| vec![at(0.0, 1, "Title"), (0.1, "i", "k".into()), at(0.11, 3, text)];
    assert_eq!(differences(total("due 100"), total("due 999")).len(), 1);
}

#[test]
fn a_number_on_an_earlier_screen_differs_unless_it_is_a_slow_meter() {
    let tour = |middle: &str| {
        vec![at(0.1, 1, "home"), at(3.0, 1, middle), at(8.0, 1, "home"), (12.0, "o", String::new())]
    };
    assert_eq!(differences(tour("0 failed"), tour("7 failed")).len(), 1);
    let meter = |start: u32| {
        let ticks = (0..3).map(|n| at(f64::from(n * 3), 1, &format!("load {}", start + n)));
        with(ticks.collect(), [at(9.0, 1, "done"), (12.0, "o", String::new())])
    };
    assert_eq!(differences(meter(10), meter(40)), [""; 0]);
}
