//! Whole run directories, written frame by frame.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use super::*;
use crate::audit::{self, Audit};
use crate::recording::{Event, Manifest, Note, Tty, Writer};
use crate::verification::Unverified;
use crate::{Layer, Rule, Size};

const ALTERNATE_SCREEN: &str = "\x1b[?1049h";

/// A run on a terminal of 20x4.
struct Run {
    directory: tempfile::TempDir,
    writer: Writer<File>,
    log: File,
    time: u64,
    seq: i64,
}

impl Run {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let create = |name| File::create(directory.path().join(name)).unwrap();
        let manifest = Manifest { size: Size::new(20, 4), ..Manifest::default() };
        serde_json::to_writer(create(file::MANIFEST), &manifest).unwrap();
        let writer = Writer::new(create(file::CAST), create(file::EVENTS), &manifest).unwrap();
        Self { writer, log: create(file::AUDIT_LOG), directory, time: 0, seq: 0 }
    }

    fn add_event(&mut self, event: Event) -> &mut Self {
        self.time += 1000;
        self.writer.write(self.time, &event).unwrap();
        self.writer.flush().unwrap();
        self
    }

    fn write(&mut self, output: &str) -> &mut Self {
        self.add_event(Event::Output(output.as_bytes().into()))
    }

    /// Appends the next record, with `fields` in place of its defaults.
    fn add_record(&mut self, fields: Value) -> &mut Self {
        self.seq += 1;
        let mut record = json!({
            "stage": "frame.intended", "pid": 7, "frameSeq": self.seq, "size": [20, 4], "rows": {},
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        writeln!(self.log, "{record}").unwrap();
        self
    }

    fn write_marker(&mut self) -> &mut Self {
        self.write(&format!("\x1b_frameaudit;7;{}\x1b\\", self.seq))
    }

    fn draw_with(&mut self, output: &str, fields: Value) -> &mut Self {
        self.write(output).add_record(fields).write_marker()
    }

    fn draw(&mut self, output: &str, rows: Value) -> &mut Self {
        self.draw_with(output, json!({"rows": rows}))
    }

    fn audit(&mut self) -> Audit {
        self.add_event(Event::Note(Note::Stop));
        audit::recording(self.directory.path()).unwrap()
    }
}

/// The verified count, the unverified counts, and the `frameSeq`, layer and count of each mismatch.
type Summary = (u64, Vec<(Unverified, u64)>, Vec<(i64, Layer, u64)>);

fn summarize(audit: &Audit) -> Summary {
    let findings = audit.verdict.findings.iter().filter(|f| f.rule == Rule::FrameMismatch);
    let mismatches = findings.map(|f| (f.at.frame_seq.unwrap(), f.layer.unwrap(), f.count));
    let reasons = audit.screens.unverified_reasons.clone();
    (audit.screens.verified, reasons.into_iter().collect(), mismatches.collect())
}

fn list_inconclusive(audit: &Audit) -> Vec<(Option<i64>, Option<u64>)> {
    let items = audit.verdict.inconclusive.iter().filter(|item| item.rule == Rule::FrameMismatch);
    items.map(|item| (item.at.frame_seq, item.at.line)).collect()
}

#[test]
fn frames_match_through_styles_links_wide_characters_and_erasure() {
    let link = "\x1b]8;;http://a.test\x1b\\x\x1b]8;;\x1b\\";
    let audit = Run::new()
        .draw(
            &format!("{ALTERNATE_SCREEN}\x1b[31m林\x1b[m  a"),
            json!({"0": [5, "\x1b[38;5;1m林  \x1b[ma"]}),
        )
        .draw(&format!("\x1b[2H{link}"), json!({"1": [20, link]}))
        .draw("\x1b[H\x1b[K", json!({"0": [2, "  "]}))
        .draw("", json!({}))
        .audit();
    assert_eq!(summarize(&audit), (4, vec![], vec![]));
    assert!(audit.runs.is_empty() && audit.verdict.inconclusive.is_empty(), "{audit:?}");
}

#[test]
fn wrong_text_a_wrong_style_and_a_stale_cell_blame_the_renderer() {
    for output in ["\x1b[Hxd ", "\x1b[H\x1b[1mcd\x1b[m ", "\x1b[Hcd"] {
        let mut run = Run::new();
        run.draw("abc", json!({"0": [3, "abc"]})).draw(output, json!({"0": [2, "cd"]}));
        let audit = run.draw("", json!({})).draw("\x1b[Hcd ", json!({})).audit();
        assert_eq!(summarize(&audit), (2, vec![], vec![(2, Layer::Renderer, 2)]), "{output:?}");
    }
}

#[test]
fn a_print_between_frames_blames_the_app_for_as_long_as_it_shows() {
    let mut run = Run::new();
    run.draw("a", json!({"0": [1, "a"]})).write("\x1b[33mdebug\x1b[m\r\n");
    let audit = run.draw("\x1b[Hb", json!({"0": [1, "b"]})).draw("", json!({})).audit();
    assert_eq!(summarize(&audit), (1, vec![], vec![(2, Layer::App, 2)]));
    assert_eq!(audit.verdict.findings[0].at.region, Some("2,1-6,1".parse().unwrap()));
    assert!(audit.verdict.findings[0].message.ends_with("`debug`"));
}

#[test]
fn only_plain_text_over_the_last_frame_of_a_full_screen_app_is_a_mismatch() {
    let count_mismatches = |start: &str, output: &str| {
        let raw = json!({"canonical": false, "echo": false, "signals": false, "maps_input": false, "maps_output": false});
        let raw: Tty = serde_json::from_value(raw).unwrap();
        let mut run = Run::new();
        run.add_event(Event::Note(Note::Tty(raw))).draw(start, json!({})).write(output);
        run.add_event(Event::Note(Note::Rest)).audit().screens.mismatched
    };
    assert_eq!(count_mismatches(ALTERNATE_SCREEN, "debug\n"), 1);
    assert_eq!(count_mismatches(ALTERNATE_SCREEN, "\x1b[Han unrecorded frame"), 0);
    assert_eq!(count_mismatches(ALTERNATE_SCREEN, "\x1b[?1049lbye\n"), 0);
    assert_eq!(count_mismatches("", "bye\n"), 0);
}

#[test]
fn only_the_viewport_is_compared() {
    let inline = |top| json!({"top": top, "height": 1, "rows": {"0": [2, "ab"]}});
    let fixed = json!({"top": 3, "height": 1, "left": 2, "width": 2, "rows": {"0": [2, "cd"]}});
    let mut run = Run::new();
    run.draw_with("$ app\r\nab", inline(1)).draw_with("\rlog\r\nab", inline(2));
    let audit = run.draw_with("\r\nxxcdxx", fixed).draw_with("", inline(1)).audit();
    assert_eq!(summarize(&audit), (3, vec![], vec![(4, Layer::Renderer, 1)]));
}

#[test]
fn a_resize_that_the_app_has_not_seen_is_no_mismatch() {
    let mut run = Run::new();
    run.draw("\x1b[?1049habcdef", json!({"0": [6, "abcdef"]}));
    run.add_event(Event::Resize(Size::new(3, 4))).draw("", json!({}));
    run.add_event(Event::Resize(Size::new(20, 4))).draw("", json!({}));
    let audit = run.draw("\x1b[Habcdef", json!({})).draw("\x1b[Hx", json!({})).audit();
    let reasons = vec![(Unverified::OtherSize, 1), (Unverified::Transition, 1)];
    assert_eq!(summarize(&audit), (2, reasons, vec![(5, Layer::Renderer, 1)]));
}

#[test]
fn cells_after_a_cluster_of_disputed_width_are_unverified_until_the_row_matches() {
    let heart = "❤\u{fe0f}";
    let mut run = Run::new();
    // The framework gives the emoji one column, and the terminal two.
    run.draw(&format!("a{heart}bc\x1b[1;5H|"), json!({"0": [5, format!("a{heart}bc|")]}));
    run.draw("\x1b[1;2Hx", json!({"0": [5, "axbc|"]}));
    let audit = run.draw("\x1b[1;1Hy", json!({})).audit();
    let reasons = vec![(Unverified::UnmodelledCell, 2)];
    assert_eq!(summarize(&audit), (0, reasons, vec![(3, Layer::Renderer, 1)]));

    let shifted =
        Run::new().draw(&format!("{heart} b"), json!({"0": [3, format!("{heart}b")]})).audit();
    assert_eq!(summarize(&shifted), (0, vec![], vec![(1, Layer::Renderer, 1)]));
}

#[test]
fn a_saved_run_is_verified_in_the_terminal_that_the_audit_names() {
    let mut run = Run::new();
    let audit = run.draw("❤\u{fe0f}\x1b[3Gb", json!({"0": [3, "❤\u{fe0f}b"]})).audit();
    assert_eq!(summarize(&audit), (1, vec![], vec![]));
    // xterm gives the emoji one column.
    let (path, xterm) = (run.directory.path(), Some(ProfileName::Xterm));
    let audit = audit::recording_with(path, xterm, Default::default()).unwrap();
    assert_eq!(summarize(&audit), (0, vec![(Unverified::UnmodelledCell, 1)], vec![]));
}

#[test]
fn the_style_of_the_erased_half_of_a_wide_character_is_left_to_the_terminal() {
    let mut run = Run::new();
    run.draw("林", json!({"0": [2, "林"]}))
        .draw("\r\x1b[41ma \x1b[m", json!({"0": [1, "\x1b[41ma"]}));
    let audit = run.draw("", json!({})).draw("\x1b[2Gx", json!({})).audit();
    let reasons = vec![(Unverified::UnmodelledCell, 2)];
    assert_eq!(summarize(&audit), (1, reasons, vec![(4, Layer::Renderer, 1)]));
}

#[test]
fn unknown_and_redacted_cells_are_unverified_and_the_others_are_still_compared() {
    for (row, shown, reason) in [
        (json!([3, "a c", [[1, 2]]]), "abc", Unverified::UnmodelledCell),
        (json!("redacted"), "abc", Unverified::Secret),
        (json!([3, "abc"]), "a*c", Unverified::Secret),
    ] {
        let audit = Run::new().draw(shown, json!({"0": row})).draw("\x1b[3Hx", json!({})).audit();
        assert_eq!(summarize(&audit), (0, vec![(reason, 1)], vec![(2, Layer::Renderer, 1)]));
    }
}

#[test]
fn colours_that_the_record_does_not_specify_are_not_compared() {
    let count_verified = |output: &str, text: &str, colors: bool| {
        let fields = json!({"colors": colors, "rows": {"0": [1, text]}});
        Run::new().draw_with(output, fields).audit().screens.verified
    };
    assert_eq!(count_verified("\x1b[4;58;5;1ma", "\x1b[4ma", true), 1);
    assert_eq!(count_verified("\x1b[4;58;5;1ma", "\x1b[4;58;5;2ma", true), 0);
    assert_eq!(count_verified("a", "\x1b[31;42ma", true), 0);
    assert_eq!(count_verified("a", "\x1b[31;42ma", false), 1);
    assert_eq!(count_verified("a", "\x1b[1;31ma", false), 0);
}

#[test]
fn a_record_without_a_marker_is_reported_and_its_rows_still_count() {
    let mut run = Run::new();
    run.write("a").add_record(json!({"rows": {"0": [1, "a"]}})).draw("", json!({}));
    let audit = run.add_record(json!({})).audit();
    assert_eq!(summarize(&audit), (1, vec![(Unverified::MissingMarker, 2)], vec![]));
    assert_eq!(list_inconclusive(&audit), [(Some(1), Some(1))]);

    let audit = Run::new().add_record(json!({})).audit();
    assert_eq!(list_inconclusive(&audit), [(Some(1), Some(1))]);
}

#[test]
fn a_record_from_after_the_last_rest_of_a_stopped_app_needs_no_marker() {
    let count_unverified = |ts| {
        let mut run = Run::new();
        run.draw("", json!({})).time = 500_000;
        run.add_event(Event::Note(Note::Rest)).add_record(json!({"ts": ts}));
        run.audit().screens.unverified
    };
    assert_eq!(
        ["1970-01-01T00:00:00.400Z", "1970-01-01T00:00:00.502Z"].map(count_unverified),
        [1, 0]
    );
}

#[test]
fn a_marker_without_a_record_leaves_each_row_unknown_until_it_is_recorded_again() {
    let mut run = Run::new();
    run.draw("a", json!({"0": [1, "a"]})).seq += 1;
    run.write("\rb").write_marker().draw("", json!({}));
    let audit =
        run.draw("", json!({"0": [1, "b"], "1": [0, ""], "2": [0, ""], "3": [0, ""]})).audit();
    assert_eq!(summarize(&audit), (2, vec![(Unverified::MissingRecord, 2)], vec![]));
    assert_eq!(list_inconclusive(&audit), [(Some(2), None)]);

    let audit = Run::new().write("\x1b_frameaudit;x\x1b\\").write_marker().audit();
    assert_eq!(summarize(&audit), (0, vec![(Unverified::MissingRecord, 2)], vec![]));
}

#[test]
fn numbers_may_be_floats_or_quoted_and_optional_fields_may_be_null() {
    for fields in [
        json!({"pid": 7.0, "frameSeq": 1.0, "size": [20.0, 4.0], "top": 0.0, "colors": false,
            "rows": {"0": [1.0, "x"]}}),
        json!({"pid": "7", "frameSeq": "1", "size": ["20", "4"], "top": "0", "colors": "false",
            "rows": {"0": ["1", "x"]}}),
        json!({"top": null, "width": null, "colors": false, "rows": {"0": [1, "x"]}}),
    ] {
        let audit = Run::new().draw_with("\x1b[31mx\x1b[m", fields.clone()).audit();
        assert_eq!(summarize(&audit), (1, vec![], vec![]), "{fields}");
    }
}

#[test]
fn an_invalid_record_is_unverified_and_reported_with_its_line() {
    for fields in [
        json!({"size": [0, 4]}),
        json!({"size": "20x4"}),
        json!({"top": -1}),
        json!({"top": 0.5}),
        json!({"top": "NaN"}),
        json!({"height": 70000}),
        json!({"rows": []}),
        json!({"rows": {"4": [1, "a"]}}),
        json!({"rows": {"0": "a"}}),
        json!({"rows": {"0": [1, "a\x1b[2J"]}}),
        json!({"rows": {"0": [1, "a\n"]}}),
        json!({"rows": {"0": [21, "a".repeat(21)]}}),
    ] {
        let audit = Run::new().draw("", json!({})).draw_with("x", fields.clone()).audit();
        assert_eq!(
            summarize(&audit),
            (1, vec![(Unverified::InvalidRecord, 1)], vec![]),
            "{fields}"
        );
        assert_eq!(list_inconclusive(&audit), [(Some(2), Some(2))], "{fields}");
    }
    let audit = Run::new().add_record(json!({"pid": null})).audit();
    assert_eq!(summarize(&audit), (0, vec![(Unverified::InvalidRecord, 1)], vec![]));
}

#[test]
fn no_viewport_makes_it_panic() {
    let (mut random, mut run) = (fastrand::Rng::with_seed(3), Run::new());
    for _ in 0..300 {
        let mut pick = || random.choice([0, 0, 1, 2, 3, 4, 19, 20, 65535]).unwrap();
        let row = json!([pick(), "👍🏽林\u{301}".repeat(pick() % 9), [[pick(), pick()]]]);
        let rows = json!({(pick() % 4).to_string(): row});
        let fields =
            json!({"top": pick(), "height": pick(), "left": pick(), "width": pick(), "rows": rows});
        run.draw_with("林x", fields);
    }
    assert_eq!(run.audit().screens.get_total(), 300);
}

#[test]
fn frame_numbers_may_restart_and_processes_may_interleave() {
    let mut run = Run::new();
    run.draw("a", json!({"0": [1, "a"]})).draw("\rb", json!({"0": [1, "b"]})).seq = 0;
    run.add_record(json!({"pid": 8, "rows": {"1": [1, "c"]}})).seq = 0;
    run.draw("\rd", json!({"0": [1, "d"]}));
    let audit = run.write("\r \nc\x1b[2H\x1b[Kc\x1b_frameaudit;8;1\x1b\\").audit();
    assert_eq!(summarize(&audit), (4, vec![], vec![]));
}

#[test]
fn a_run_in_progress_gives_the_findings_of_the_finished_run() {
    let (mut run, mut state) = (Run::new(), None);
    let mut update = |run: &mut Run| {
        run.add_event(Event::Note(Note::Rest));
        LiveRecords::update(&mut state, run.directory.path()).unwrap()
    };
    assert_eq!(update(run.draw("a", json!({"0": [1, "a"]}))).screens.verified, 1);
    assert_eq!(update(run.draw("\rb", json!({"0": [1, "b"]}))).screens.verified, 2);
    assert_eq!(update(run.draw("\rx", json!({"0": [1, "c"]}))).screens.mismatched, 1);
    let live = update(run.draw("", json!({})));
    let audit = run.audit();
    assert_eq!((live.screens, live.findings), (audit.screens, audit.verdict.findings));
}
