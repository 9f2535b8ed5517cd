use std::fs::{self, File};

use serde_json::json;

use crate::audit::{self, Audit};
use crate::drawlist::archive::{ARCHIVE, ArchiveWriter, StoredDrawlist};
use crate::drawlist::testing::{
    define_string, draw_string, encode_command, encode_list, fill_rect,
};
use crate::drawlist::{Opcode, hash32};
use crate::log::iso;
use crate::recording::{Event, Manifest, Note, Writer, file};
use crate::verification::Unverified;
use crate::{Layer, Rule, Size};

const ALTERNATE_SCREEN: &str = "\x1b[?1049h";

/// A run directory, written event by event. Each event takes 10 ms.
struct RunBuilder {
    directory: tempfile::TempDir,
    writer: Writer<File>,
    archive: ArchiveWriter,
    log: String,
    time: u64,
    frame_seq: i64,
    /// The size that the app lays its frames out for.
    viewport: [u32; 2],
}

impl RunBuilder {
    fn new(first_output: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let manifest = Manifest { size: Size::new(20, 6), ..Manifest::default() };
        let create = |name| File::create(directory.path().join(name)).unwrap();
        serde_json::to_writer(create(file::MANIFEST), &manifest).unwrap();
        let writer = Writer::new(create(file::CAST), create(file::EVENTS), &manifest).unwrap();
        let archive = ArchiveWriter::create(directory.path()).unwrap();
        let log = String::new();
        Self { directory, writer, archive, log, time: 0, frame_seq: 0, viewport: [20, 6] }
            .write(first_output)
    }

    fn record(mut self, event: Event) -> Self {
        self.time += 10_000;
        self.writer.write(self.time, &event).unwrap();
        self
    }

    fn write(self, output: &str) -> Self {
        self.record(Event::Output(output.as_bytes().into())).record(Event::Note(Note::Pause))
    }

    /// Logs a completed frame with the drawlist `bytes`, and stores it if `is_stored`.
    fn submit_bytes(mut self, bytes: Vec<u8>, is_stored: bool) -> Self {
        (self.time, self.frame_seq) = (self.time + 10_000, self.frame_seq + 1);
        for (scope, stage) in [
            ("widgetRenderer", "drawlist.built"),
            ("backend-inline", "frame.submitted"),
            ("backend-inline", "frame.completed"),
        ] {
            let record = json!({
                "ts": iso(self.time as i64), "pid": 1, "scope": scope, "stage": stage,
                "frameSeq": self.frame_seq, "hash32": hash32(&bytes),
            });
            self.log += &format!("{record}\n");
        }
        if is_stored {
            let drawlist = StoredDrawlist { pid: Some(1), frame_seq: Some(self.frame_seq), bytes };
            self.archive.append(&drawlist).unwrap();
        }
        self
    }

    fn encode_rows(&self, rows: &[&str]) -> Vec<u8> {
        let [cols, height] = self.viewport;
        let mut commands =
            vec![encode_command(Opcode::CLEAR, &[], b""), fill_rect([0, 0, cols, height], 0)];
        for (y, row) in (0..).zip(rows) {
            commands.extend([define_string(y + 1, row), draw_string(0, y, y + 1, row.len())]);
        }
        encode_list(&commands)
    }

    fn submit(self, rows: &[&str]) -> Self {
        let bytes = self.encode_rows(rows);
        self.submit_bytes(bytes, true)
    }

    fn finish(self) -> tempfile::TempDir {
        let mut run = self.record(Event::Note(Note::Stop));
        run.writer.flush().unwrap();
        run.archive.finish().unwrap();
        fs::write(run.directory.path().join(file::AUDIT_LOG), run.log).unwrap();
        run.directory
    }

    fn audit(self) -> Audit {
        audit::recording(self.finish().path()).unwrap()
    }
}

fn start_with_first_frame() -> RunBuilder {
    RunBuilder::new(ALTERNATE_SCREEN).submit(&["one", "left"]).write("\x1b[Hone\x1b[2Hleft")
}

fn list_layers(audit: &Audit, rule: Rule) -> Vec<Layer> {
    let findings = audit.verdict.findings.iter().filter(|finding| finding.rule == rule);
    findings.filter_map(|finding| finding.layer).collect()
}

#[track_caller]
fn assert_counts(audit: &Audit, verified: u64, unverified: &[(Unverified, u64)]) {
    assert_eq!(list_layers(audit, Rule::FrameMismatch), []);
    let reasons = Vec::from_iter(audit.screens.unverified_reasons.clone());
    assert_eq!((audit.screens.verified, &reasons[..]), (verified, unverified));
}

#[test]
fn reads_may_end_inside_a_frame_hold_several_or_lag_behind_the_log() {
    let audit = start_with_first_frame()
        .submit(&["two", "away"])
        .write("\x1b[Htwo")
        .submit(&["six", "away"])
        .submit(&["ten", "away"])
        .submit(&["end", "away"])
        .write("\x1b[2Haway")
        .write("\x1b[Hsix\x1b[Hten")
        .write("\x1b[Hend")
        .record(Event::Note(Note::Rest))
        .audit();
    assert_counts(&audit, 5, &[]);
}

#[test]
fn other_text_is_the_executors_and_the_finding_locates_it() {
    let audit = start_with_first_frame().submit(&["two", "left"]).write("\x1b[Htwx").audit();
    let [finding] = &audit.verdict.findings[..] else { panic!("{:?}", audit.verdict) };
    assert_eq!((finding.rule, finding.layer), (Rule::FrameMismatch, Some(Layer::Executor)));
    assert_eq!((finding.at.region, finding.at.frame_seq), ("3,1".parse().ok(), Some(2)));
    assert!(finding.message.contains("\\e[Htwx"), "{}", finding.message);
    assert_eq!((audit.screens.verified, audit.screens.mismatched), (1, 1));
}

#[test]
fn output_that_no_frame_explains_is_the_apps_for_as_long_as_it_stays() {
    let audit = start_with_first_frame()
        .write("\x1b[4;2H")
        .write("ping")
        .submit(&["two", "left"])
        .write("\x1b[Htwo")
        .audit();
    assert_eq!(list_layers(&audit, Rule::FrameMismatch), [Layer::App]);
    assert_eq!(audit.screens.mismatched, 2);
}

#[test]
fn a_cell_that_the_diff_skips_is_the_engines_once_a_later_frame_shows() {
    let skipped = || start_with_first_frame().submit(&["two", "lift"]).write("\x1b[Htwo");
    assert_counts(&skipped().audit(), 2, &[]);
    let audit = skipped().submit(&["six", "lift"]).write("\x1b[Hsix").audit();
    assert_eq!(list_layers(&audit, Rule::FrameMismatch), [Layer::Native]);
}

#[test]
fn a_completed_frame_is_required_at_rest_unless_its_output_was_only_unread() {
    let at_rest =
        || start_with_first_frame().submit(&["two", "left"]).record(Event::Note(Note::Rest));
    assert_counts(&at_rest().write("\x1b[Htwo").audit(), 2, &[]);
    let audit = at_rest().submit(&["six", "left"]).write("\x1b[Hsix").audit();
    assert_eq!(list_layers(&audit, Rule::FrameMismatch), [Layer::Executor]);
}

#[test]
fn a_missing_or_unknown_drawlist_is_unverified_until_the_next_full_frame() {
    for (is_stored, reason) in
        [(false, Unverified::MissingDrawlist), (true, Unverified::UnknownDrawlist)]
    {
        let run = start_with_first_frame();
        let mut bytes = run.encode_rows(&["two"]);
        bytes[4] = 3;
        let run = run.submit_bytes(bytes, is_stored).write("\x1b[Hany");
        let audit = run.submit(&["six", "left"]).write("\x1b[Hsix").audit();
        assert_counts(&audit, 2, &[(reason, 1)]);
        assert_eq!(audit.verdict.findings, []);
    }
}

#[test]
fn an_archive_that_is_cut_anywhere_accuses_nobody() {
    let directory = start_with_first_frame().submit(&["two", "left"]).write("\x1b[Htwo").finish();
    let path = directory.path().join(ARCHIVE);
    let whole = fs::read(&path).unwrap();
    for length in (0..whole.len() - 4).step_by(7) {
        fs::write(&path, &whole[..length]).unwrap();
        let audit = audit::recording(directory.path()).unwrap();
        assert_eq!((audit.verdict.findings, audit.screens.get_total()), (Vec::new(), 2));
        assert!(audit.screens.unverified > 0);
    }
}

#[test]
fn a_string_that_no_drawlist_defined_is_the_renderers_fault() {
    let bytes = encode_list(&[draw_string(0, 0, 9, 1)]);
    let audit = start_with_first_frame().submit_bytes(bytes, true).audit();
    assert_eq!(list_layers(&audit, Rule::InvalidDrawlist), [Layer::Renderer]);
}

#[test]
fn an_inline_region_is_followed_as_it_scrolls_and_has_its_own_height() {
    let run = RunBuilder { viewport: [20, 2], ..RunBuilder::new("$ app\r\n\n\n\n") };
    let audit = run
        .submit(&["one", "left"])
        .write("one\r\nleft")
        .submit(&["two", "left"])
        .write("\r\x1b[A\x1b[Jprinted\r\ntwo\r\nleft")
        .audit();
    assert_counts(&audit, 2, &[]);
    assert_eq!(list_layers(&audit, Rule::ViewportMismatch), []);
}

#[test]
fn the_viewport_is_the_size_that_was_drawn() {
    let run = RunBuilder { viewport: [20, 4], ..start_with_first_frame() };
    let audit = run.submit(&["two", "left"]).write("\x1b[Htwo").audit();
    assert_eq!(list_layers(&audit, Rule::ViewportMismatch), [Layer::App]);
}

#[test]
fn screens_after_the_app_has_left_the_alternate_screen_are_not_compared() {
    let audit = start_with_first_frame().write("\x1b[?1049lbye").write("\x1b[?1049heditor").audit();
    assert_counts(&audit, 1, &[]);
}
