//! Whole logs, written record by record and then damaged.

use serde_json::{Value, json};

use super::*;
use crate::{Layer, Severity};

/// The records of one run. Each takes a millisecond.
struct Script {
    records: Vec<Value>,
    pid: i64,
    origin: Epoch,
    mode: Mode,
}

impl Script {
    fn new(mode: Mode, pid: i64, origin_seconds: i64) -> Self {
        let mut script =
            Self { records: Vec::new(), pid, origin: origin_seconds * 1_000_000, mode };
        match mode {
            Mode::Inline => script.add("backend-inline", "engine.ready", json!({})),
            Mode::Worker => {
                script.add("backend", "worker.spawn", json!({}));
                script.add("worker", "native.debug.enable", json!({}));
            }
        }
        script
    }

    fn add(&mut self, scope: &str, stage: &str, fields: Value) {
        let clock = 1000 * (300 + self.records.len() as i64);
        let mut record = json!({"ts": iso(self.origin + clock), "tUs": clock, "pid": self.pid});
        (record["scope"], record["stage"]) = (scope.into(), stage.into());
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.records.push(record);
    }

    fn scopes(&self) -> [&'static str; 2] {
        if self.mode == Mode::Inline { ["backend-inline"; 2] } else { ["backend", "worker"] }
    }

    fn submit(&mut self, seq: i64) {
        let mut submitted = fingerprint(seq);
        submitted["route"] = if seq <= 5 { "home" } else { "list" }.into();
        (submitted["viewportCols"], submitted["viewportRows"]) = (100.into(), 30.into());
        let built = json!({"tick": seq - 1, "hash32": submitted["hash32"]});
        self.add("widgetRenderer", "drawlist.built", built);
        self.add(self.scopes()[0], "frame.submitted", submitted);
    }

    fn execute(&mut self, seq: i64) {
        let [backend, executor] = self.scopes();
        self.add(executor, "frame.submit.payload", fingerprint(seq));
        self.add(executor, "frame.submit.result", json!({"frameSeq": seq, "submitResult": 0}));
        if self.mode == Mode::Worker {
            let summary = json!({"totalBytes": 100 + seq, "cmdCount": 3, "validationResult": 0});
            self.add(executor, "native.drawlist.summary", summary);
            self.add(executor, "native.drawlist.payload", json!({"hash32": "0x00000001"}));
        }
        self.add(executor, "frame.present.result", json!({"frameSeq": seq, "presentResult": 0}));
        self.add(executor, "frame.completed", json!({"frameSeq": seq, "completedResult": 0}));
        if self.mode == Mode::Worker {
            if seq % 4 == 0 {
                self.add(backend, "frame.coalesced", json!({"frameSeq": seq - 1}));
            }
            self.add(backend, "frame.completed", json!({"frameSeq": seq}));
        }
    }

    /// A worker skips the third of every four.
    fn frames(mut self, count: i64) -> Self {
        for seq in 1..=count {
            self.submit(seq);
            if self.mode == Mode::Inline || seq % 4 != 3 {
                self.execute(seq);
            }
        }
        self
    }

    fn set(mut self, stage: &str, nth: usize, key: &str, value: impl Into<Value>) -> Self {
        let mut records = self.records.iter_mut().filter(|record| record["stage"] == stage);
        records.nth(nth - 1).unwrap()[key] = value.into();
        self
    }

    fn without(mut self, unwanted: impl Fn(&Value) -> bool) -> Self {
        self.records.retain(|record| !unwanted(record));
        self
    }

    fn then(mut self, scope: &str, stage: &str, fields: Value) -> Self {
        self.add(scope, stage, fields);
        self
    }

    fn audit(&self) -> Log {
        audited(&self.records, &Options::default())
    }
}

/// Frames share a hash in pairs.
fn fingerprint(seq: i64) -> Value {
    json!({
        "frameSeq": seq, "hash32": format!("{:#010x}", seq / 2), "prefixHash32": "0x00000001",
        "byteLen": 100 + seq, "cmdCount": 3, "opcodeHistogram": {"1": 1, "3": 2},
    })
}

fn worker() -> Script {
    Script::new(Mode::Worker, 7, 100).frames(12)
}

fn inline() -> Script {
    Script::new(Mode::Inline, 7, 101).frames(10)
}

fn ndjson(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn audited(records: &[Value], options: &Options) -> Log {
    audit_stream(ndjson(records).as_bytes(), options).unwrap()
}

fn found(log: &Log) -> Vec<(Rule, Option<i64>, Option<Layer>)> {
    log.verdict.findings.iter().map(|f| (f.rule, f.at.frame_seq, f.layer)).collect()
}

fn fates(log: &Log) -> Vec<[u64; 6]> {
    log.runs.iter().map(|run| run.all.fates.0).collect()
}

const WORKER_FATES: [u64; 6] = [9, 3, 0, 0, 0, 0];
const INLINE_FATES: [u64; 6] = [10, 0, 0, 0, 0, 0];

#[test]
fn a_healthy_run_is_summed_by_route() {
    let log = worker().audit();
    assert_eq!((found(&log), fates(&log)), (vec![], vec![WORKER_FATES]));
    let home = serde_json::to_value(&log.runs[0].routes["home"]).unwrap();
    assert_eq!((&home["frames"], &home["bytes"]), (&json!(5), &json!(515)));
    assert_eq!(home["opcodes"], json!({"DRAW_TEXT": 10, "CLEAR": 5}));
    assert_eq!(home["latency_us"]["total"]["worst"], 6000);
    assert_eq!(home["latency_us"]["present"]["worst"], 3000);
}

#[test]
fn a_healthy_log_cut_at_any_two_lines_raises_nothing() {
    for records in [worker().records, inline().records] {
        for start in 0..20 {
            // Between two cuts, the halves of two frames look like one frame.
            let shortest = if start == 0 { 0 } else { 12 };
            for end in start + shortest..=records.len() {
                let log = audited(&records[start..end], &Options::default());
                let is_trace = |rule| rule == Rule::NativeTraceMissing;
                let findings: Vec<_> = found(&log).into_iter().filter(|f| !is_trace(f.0)).collect();
                assert_eq!(findings, [], "{start}..{end}");
                assert!(log.runs.len() <= 1);
            }
        }
    }
}

#[test]
fn one_missing_line_never_makes_hashes_mismatch() {
    for script in [worker(), inline()] {
        for gone in 0..script.records.len() {
            let mut records = script.records.clone();
            let record = records.remove(gone);
            assert!(
                !audited(&records, &Options::default()).verdict.has(Rule::HashMismatch),
                "{record}"
            );
        }
    }
}

#[test]
fn a_mismatch_at_each_boundary_names_its_frame_and_layer() {
    let mismatch = |script: Script| match found(&script.audit())[..] {
        [(Rule::HashMismatch, Some(seq), Some(layer))] => (seq, layer),
        ref other => panic!("{other:?}"),
    };
    for seq in 1..=12 {
        let changed = worker().set("drawlist.built", seq, "hash32", "0xbad");
        assert_eq!(mismatch(changed), (seq as i64, Layer::Backend));
    }
    let payload = |script: Script| script.set("frame.submit.payload", 4, "hash32", "0xbad");
    assert_eq!(mismatch(payload(worker())), (5, Layer::Transport));
    assert_eq!(mismatch(payload(inline())), (4, Layer::Executor));
    assert_eq!(
        mismatch(worker().set("frame.present.result", 1, "hash32", "0xbad")),
        (1, Layer::Transport)
    );
    assert_eq!(
        mismatch(worker().set("native.drawlist.summary", 4, "cmdCount", 9)),
        (5, Layer::Native)
    );
    assert_eq!(
        mismatch(worker().set("native.drawlist.payload", 4, "hash32", "0x2")),
        (5, Layer::Native)
    );
    let at = payload(inline()).audit().verdict.findings.remove(0).at;
    assert_eq!((at.line, at.other_line), (Some(21), Some(22)));
}

#[test]
fn an_unfinished_frame_is_lost_only_when_the_log_goes_on_without_it() {
    let unfinished =
        |seq| inline().without(|r| r["frameSeq"] == seq && r["stage"] == "frame.completed");
    assert_eq!(found(&unfinished(4).audit()), [(Rule::FrameLost, Some(4), Some(Layer::Executor))]);
    assert_eq!(fates(&unfinished(10).audit()), [[9, 0, 0, 1, 0, 0]]);
    let later = json!({"ts": iso(105_000_000), "tUs": 4_000_000});
    assert_eq!(
        fates(&unfinished(10).then("tableWidget", "table.layout", later).audit()),
        [[9, 0, 0, 0, 0, 1]]
    );
    let long = Script::new(Mode::Inline, 7, 1)
        .frames(1500)
        .without(|r| r["frameSeq"] == 2 && r["stage"] != "frame.submitted");
    assert_eq!(fates(&long.audit()), [[1499, 0, 0, 0, 0, 1]]);
}

#[test]
fn failures_are_told_from_a_shutdown() {
    let ending = |scope, stage, fields| {
        let mut script = worker();
        script.submit(13);
        script.then(scope, stage, fields)
    };
    let aborted =
        |reason| ending("backend", "frame.aborted", json!({"frameSeq": 13, "reason": reason}));
    let stopped = json!({"detail": "Error: NodeBackend: stopped"});
    let quit =
        aborted("NodeBackend: stopped").then("widgetRenderer", "backend.completed_error", stopped);
    assert_eq!((found(&quit.audit()), fates(&quit.audit())), (vec![], vec![[9, 3, 1, 0, 0, 0]]));
    let failed = |layer| [(Rule::FrameFailed, Some(13), Some(layer))];
    let died = aborted("worker exited").then("worker", "fatal", json!({"detail": "no engine"}));
    assert_eq!(found(&died.audit()), failed(Layer::Backend));
    assert_eq!(found(&ending("worker", "frame.throw", json!({})).audit()), failed(Layer::Executor));
    let refused = worker().set("native.drawlist.summary", 2, "validationResult", -4).audit();
    assert!(refused.verdict.findings[0].message.ends_with("-4 (ZR_ERR_UNSUPPORTED)"));
    assert_eq!(fates(&refused), [[8, 3, 0, 0, 1, 0]]);
    let fatal = worker().then("worker", "fatal", json!({})).audit();
    assert_eq!(found(&fatal), [(Rule::FrameFailed, None, Some(Layer::Executor))]);
}

#[test]
fn runs_that_share_a_pid_are_never_pooled() {
    let strip = |records: Vec<Value>, keys: &[&str]| -> Vec<Value> {
        let stripped = |mut record: Value| {
            record.as_object_mut().unwrap().retain(|key, _| !keys.contains(&key.as_str()));
            record
        };
        records.into_iter().map(stripped).collect()
    };
    for keys in [&[][..], &["tUs"], &["tUs", "ts"], &["tUs", "ts", "pid"]] {
        for skipped in [0, 1] {
            let runs = [worker(), worker(), inline()].map(|run| run.records[skipped..].to_vec());
            let log = audited(&strip(runs.concat(), keys), &Options::default());
            assert_eq!(fates(&log), [WORKER_FATES, WORKER_FATES, INLINE_FATES], "{keys:?}");
            assert_eq!(found(&log), [], "{keys:?}");
        }
    }
    let (a, b) = (worker().records, inline().records);
    let mixed: Vec<_> =
        (0..a.len()).flat_map(|n| [a.get(n), b.get(n)]).flatten().cloned().collect();
    let log = audited(&mixed, &Options::default());
    assert_eq!((found(&log), fates(&log)), (vec![], vec![WORKER_FATES, INLINE_FATES]));
}

#[test]
fn lines_written_twice_count_their_frames_once() {
    let twice: Vec<_> =
        worker().records.into_iter().flat_map(|record| [record.clone(), record]).collect();
    let log = audited(&twice, &Options::default());
    assert_eq!((found(&log), fates(&log)), (vec![], vec![WORKER_FATES]));
}

#[test]
fn a_wall_clock_that_jumps_does_not_split_a_run() {
    let mut script = worker();
    script.submit(13);
    script.origin += 3_600_000_000;
    script.execute(13);
    assert_eq!(fates(&script.audit()), [[10, 3, 0, 0, 0, 0]]);
    script.records.extend(vec![json!({}); 2000]);
    script.origin += 3_600_000_000;
    script.submit(14);
    assert_eq!(script.audit().runs.len(), 1, "the machine slept while the app idled");
}

#[test]
fn the_latest_run_of_a_file_is_what_a_full_read_gives() {
    let options = Options { select: Select::Latest, ..Options::default() };
    let long = |pid, origin| Script::new(Mode::Worker, pid, origin).frames(400).records;
    let faulty =
        Script::new(Mode::Worker, 7, 500).frames(300).set("drawlist.built", 9, "hash32", "0xbad");
    let (a, b) = (long(7, 100), long(7, 101));
    let (head, tail) = a.split_at(2000);
    let overlapped: Vec<_> =
        tail.iter().zip(&b).flat_map(|(a, b)| [a.clone(), b.clone()]).collect();
    for (records, frames) in [
        ([long(7, 100), long(8, 200), faulty.records].concat(), 300),
        ([head, &long(8, 200), tail].concat(), 400),
        ([head, &overlapped, &b[tail.len()..]].concat(), 400),
        ([long(8, 100), inline().records[1..].to_vec()].concat(), 10),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\n{}{{\"ts\":", ndjson(&records))).unwrap();
        let quick = audit(file.path(), &options).unwrap();
        let full = audit_stream(file.reopen().unwrap(), &options).unwrap();
        assert_eq!((quick.runs.len(), quick.runs[0].all.frames), (1, frames));
        assert_eq!((json!(quick.runs), quick.verdict), (json!(full.runs), full.verdict));
    }
}

/// The empty tables after frames, each of which mounts its tables anew with so many visible rows.
fn empty_tables(frames: &[&[i64]]) -> Vec<(Severity, String)> {
    let mut script = inline();
    for (seq, tables) in (11..).zip(frames) {
        for (nth, visible) in tables.iter().enumerate() {
            let id = format!("Widget_{seq}_{nth}_crew");
            let layout = json!({"tableId": id, "rowCount": 5, "visibleRows": visible});
            script.add("tableWidget", "table.layout", layout);
        }
        script.submit(seq);
        script.execute(seq);
    }
    let named = |f: crate::Finding| (f.severity, f.message.split('`').nth(1).unwrap().to_owned());
    script.audit().verdict.findings.into_iter().map(named).collect()
}

#[test]
fn a_table_that_ends_empty_is_an_error_and_one_that_recovers_a_warning() {
    assert_eq!(empty_tables(&[&[3], &[3]]), []);
    assert_eq!(empty_tables(&[&[3], &[0]]), [(Severity::Error, "Widget_12_0_crew".into())]);
    assert_eq!(empty_tables(&[&[0], &[3]]), [(Severity::Warning, "Widget_12_0_crew".into())]);
}

#[test]
fn a_healthy_table_does_not_cover_for_another_of_its_kind() {
    assert_eq!(empty_tables(&[&[0, 3], &[0, 3]]), [(Severity::Error, "Widget_12_0_crew".into())]);
    assert_eq!(empty_tables(&[&[3, 0], &[3, 0]]), [(Severity::Error, "Widget_12_1_crew".into())]);
}

#[test]
fn a_frame_that_hangs_is_lost_however_the_log_ends() {
    let hung = || {
        let mut script = worker();
        script.submit(13);
        script
    };
    let recorded = |disturbances| {
        let history = History { disturbances, ended: 110_000_000, ..History::default() };
        let options = Options { terminal: Terminal::Recorded(history), ..Options::default() };
        fates(&audited(&hung().records, &options))
    };
    assert_eq!(recorded(vec![]), [[9, 3, 0, 0, 0, 1]]);
    assert_eq!(recorded(vec![100_500_000]), [[9, 3, 0, 1, 0, 0]], "the app left at once");
    let late =
        json!({"ts": iso(130_000_000), "tUs": 30_000_000, "frameSeq": 13, "reason": "stopped"});
    assert_eq!(fates(&hung().then("backend", "frame.aborted", late).audit()), [[9, 3, 0, 0, 0, 1]]);
}

#[test]
fn frames_that_nothing_replaces_are_not_coalesced() {
    let mut script = worker();
    for seq in 13..1000 {
        script.submit(seq);
        script.add("worker", "frame.submit.stale", json!({"frameSeq": seq}));
    }
    assert!(script.audit().verdict.has(Rule::FrameLost));
}

impl Script {
    /// Advances the clock by `milliseconds`, with records of no known stage.
    fn wait(&mut self, milliseconds: usize) {
        self.records.extend(vec![json!({}); milliseconds]);
    }
}

#[test]
fn a_frame_is_coalesced_only_if_a_newer_one_was_there_to_replace_it() {
    // The worker logs `early` for frame 13 before frame 14 is submitted, and `late` after it.
    let audit = |early: &[&str], delay_ms, late: &[&str]| {
        let mut script = worker();
        script.submit(13);
        early.iter().for_each(|stage| script.add("worker", stage, json!({"frameSeq": 13})));
        script.wait(delay_ms);
        script.submit(14);
        late.iter().for_each(|stage| script.add("worker", stage, json!({"frameSeq": 13})));
        script.execute(14);
        script.add("backend", "frame.accepted", json!({"frameSeq": 13}));
        found(&script.then("backend", "frame.coalesced", json!({"frameSeq": 13})).audit())
    };
    let lost = |layer| [(Rule::FrameLost, Some(13), Some(layer))];
    let [taken, overwritten] = ["frame.mailbox.latest", "frame.overwritten"];
    assert_eq!(audit(&[taken], 200, &[]), lost(Layer::Executor));
    assert_eq!(audit(&[taken, overwritten], 200, &[]), lost(Layer::Executor));
    assert_eq!(audit(&[], 2500, &[]), lost(Layer::Backend));
    assert_eq!(audit(&[taken], 20, &[]), [], "replaced within a tick");
    assert_eq!(audit(&[taken], 900, &[overwritten]), [], "the worker was descheduled");
    assert_eq!(audit(&[], 900, &[]), [], "the worker was descheduled before it took the frame");
    assert_eq!(audit(&[taken, "frame.submit.stale"], 900, &[]), [], "a slow build has its slot");
}

#[test]
fn a_present_that_does_not_advance_the_engine_failed_in_the_executor() {
    let with_ids = |ids: [u32; 9]| {
        (1..).zip(ids).fold(worker(), |script, (nth, id)| {
            script.set("native.drawlist.summary", nth, "frameId", id.to_string())
        })
    };
    assert_eq!(found(&with_ids([1, 2, 3, 4, 5, 6, 7, 8, 9]).audit()), []);
    let mut skipping = with_ids([1, 2, 2, 3, 3, 4, 5, 6, 7]);
    let log = skipping.audit();
    assert_eq!(found(&log), [(Rule::FrameFailed, Some(2), Some(Layer::Executor))]);
    assert_eq!(fates(&log), [[7, 3, 0, 0, 2, 0]]);
    let completions = skipping.records.iter_mut().filter(|r| r["stage"] == "frame.completed");
    for record in completions.filter(|record| record["scope"] == "backend") {
        *record = json!({"pid": 7, "scope": "worker", "stage": "native.perf.diffPath"});
    }
    assert!(!skipping.audit().verdict.has(Rule::FrameFailed), "the engine traced each present");
}

#[test]
fn a_core_hash_that_differs_after_publication_blames_the_shared_slot() {
    let mut script = worker().set("drawlist.built", 5, "hash32", "0xbad");
    let index = script.records.iter().position(|record| record["hash32"] == "0xbad").unwrap();
    script.records.swap(index, index + 1);
    assert_eq!(found(&script.audit()), [(Rule::HashMismatch, Some(5), Some(Layer::Transport))]);
}

#[test]
fn frames_that_are_aborted_after_a_failure_belong_to_its_finding() {
    let mut script = worker();
    (13..=14).for_each(|seq| script.submit(seq));
    let log = script
        .then("worker", "frame.submit.result", json!({"frameSeq": 13, "submitResult": -5}))
        .then("worker", "fatal", json!({"detail": "submit failed", "code": -5}))
        .then("backend", "frame.aborted", json!({"frameSeq": 14, "reason": "engine frame failed"}))
        .audit();
    assert_eq!(found(&log), [(Rule::FrameFailed, Some(13), Some(Layer::Native))]);
    let finding = &log.verdict.findings[0];
    assert_eq!(finding.count, 2);
    for text in [&finding.message, finding.detail.as_ref().unwrap()] {
        assert!(text.ends_with("-5 (ZR_ERR_FORMAT)"), "{text}");
    }
}

#[test]
fn a_fatal_error_is_not_excused_by_a_word_in_it() {
    let fatal = |detail| worker().then("worker", "fatal", json!({"detail": detail}));
    assert_eq!(found(&fatal("NodeBackend: stopped").audit()), []);
    assert!(fatal("cannot read a disposed buffer").audit().verdict.has(Rule::FrameFailed));
    let mut goes_on = fatal("the loop stopped");
    goes_on.submit(13);
    goes_on.execute(13);
    assert!(goes_on.audit().verdict.has(Rule::FrameFailed));
}

#[test]
fn a_route_is_expected_of_a_process_and_not_of_each_start_of_its_backend() {
    let misses = |origin| {
        let restarted = Script::new(Mode::Inline, 7, origin).frames(2).records;
        let options = Options { expect_routes: vec!["list".into()], ..Options::default() };
        let log = audited(&[inline().records, restarted].concat(), &options);
        (log.runs.len(), log.verdict.has(Rule::RouteNotRendered))
    };
    assert_eq!([misses(101), misses(200)], [(2, false), (2, true)]);
}

#[test]
fn a_time_without_a_zone_is_reported() {
    let log = inline().set("frame.submitted", 2, "ts", "2027-01-01T10:00:00.000").audit();
    assert!(log.verdict.findings[0].message.contains("`Z` or an offset"));
}

#[test]
fn a_broken_stream_and_a_silent_native_trace_are_found() {
    let broken = worker().set("frame.submit.payload", 2, "cmdStreamValid", false);
    assert_eq!(found(&broken.audit()), [(Rule::InvalidDrawlist, Some(2), Some(Layer::Transport))]);
    let from_the_core = broken.set("drawlist.built", 2, "cmdStreamValid", false);
    assert_eq!(
        found(&from_the_core.audit()),
        [(Rule::InvalidDrawlist, Some(2), Some(Layer::Renderer))]
    );
    let without = |prefix| worker().without(|r| r["stage"].as_str().unwrap().starts_with(prefix));
    assert!(without("native.drawlist").audit().verdict.has(Rule::NativeTraceMissing));
    assert_eq!(found(&without("native").audit()), []);
    let refused = without("native").then("worker", "native.debug.enable_error", json!({}));
    assert!(refused.audit().verdict.has(Rule::NativeTraceMissing));
}

#[test]
fn a_resize_excuses_the_old_size_for_a_second() {
    let wrong = |(resized, ended)| {
        let sizes = vec![(0, Size::new(100, 30)), (resized, Size::new(90, 30))];
        let terminal = Terminal::Recorded(History { sizes, ended, ..History::default() });
        let options = Options { terminal, keep_frames: true, ..Options::default() };
        audited(&inline().records, &options).verdict.findings.first().map(|finding| finding.count)
    };
    let soon = [101_310_000, 100_500_000, 100_000_000].map(|resized| (resized, 101_400_000));
    assert_eq!(soon.map(wrong), [None, None, Some(10)]);
    assert_eq!(wrong((101_310_000, 103_000_000)), Some(1), "the last frame stays on the screen");
}

#[test]
fn compared_runs_differ_in_faults_and_not_in_counts() {
    let differences = |script: Script| {
        let verdict = compare([&script.audit().runs[0], &inline().audit().runs[0]]);
        assert!(verdict.findings.iter().all(|finding| finding.rule == Rule::Differs));
        Vec::from_iter(verdict.findings.iter().filter_map(|finding| finding.layer))
    };
    assert!(compare([&worker().audit().runs[0], &inline().audit().runs[0]]).findings.is_empty());
    let altered = worker().set("frame.submit.payload", 6, "hash32", "0xbad");
    assert_eq!(differences(altered), [Layer::Transport]);
    let resized = worker().set("frame.submitted", 1, "viewportCols", 80);
    assert_eq!(differences(resized), [Layer::Backend]);
    assert_eq!(differences(Script::new(Mode::Worker, 7, 100).frames(5)), [Layer::App]);
}

#[test]
fn no_value_in_any_field_makes_it_panic() {
    let odd = [
        json!(null),
        json!(i64::MAX),
        json!(i64::MIN),
        json!(-1e300),
        json!(""),
        json!([{}]),
        json!("9999-12-30T00:00:00.000Z"),
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let options = Options {
        max_latency: Some(1),
        terminal: Terminal::Fixed(Size::new(1, 1)),
        ..Options::default()
    };
    for _ in 0..60 {
        let mut records = [worker().records, inline().records].concat();
        for record in &mut records {
            for value in record
                .as_object_mut()
                .unwrap()
                .values_mut()
                .filter(|_| random.u8(..) < 20)
                .collect::<Vec<_>>()
            {
                *value = odd[random.usize(..odd.len())].clone();
            }
        }
        assert_eq!(audited(&records, &options).records, records.len() as u64);
        let report = classic::report(ndjson(&records).as_bytes(), Select::All).unwrap();
        assert!(report.starts_with(&format!("records={}\n", records.len())));
    }
}
