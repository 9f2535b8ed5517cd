//! The verdict on a run: its screens joined with its logs and drawlists.

mod completeness;
mod live;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::completeness::check_completeness;
pub use self::live::LiveAudit;
use crate::checks::{Checks, Evidence};
use crate::drawlist::{self, About};
use crate::frames::{self, DrawlistAudit, Submissions};
use crate::log::{self, AppLog, Epoch, History, Options, Select, Terminal};
use crate::recording::{Manifest, Recording, file};
use crate::steps::{LogShare, StepCost};
use crate::terminal::ProfileName;
use crate::timeline::Timeline;
use crate::verification::{LiveRecords, ScreenCounts, Verification, verify_records};
use crate::{Layer, Location, Rule, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub verdict: Verdict,
    pub steps: Vec<StepCost>,
    pub runs: Vec<log::Run>,
    pub screens: ScreenCounts,
}

/// Audits a saved run or a cast.
pub fn recording(path: &Path) -> Result<Audit> {
    recording_with(path, None, Options::default())
}

/// Like [`recording`], in another `terminal` or with more checks of the log than the run had.
pub fn recording_with(
    path: &Path,
    terminal: Option<ProfileName>,
    options: Options,
) -> Result<Audit> {
    let recording = Recording::open(path)?.with_terminal(terminal);
    let (manifest, mut checks) = (recording.manifest.clone(), Checks::default());
    let timeline = Timeline::replay(recording, &mut checks)?;
    let mut audit = join(path, &manifest, &checks, options, None)?;
    if let Some(incomplete) = completeness::check_end(path, &manifest, timeline.now()) {
        // The events that restored the terminal may be in the part that is missing.
        audit.verdict.findings.retain(|finding| finding.rule != Rule::TerminalNotRestored);
        audit.verdict.findings.insert(0, incomplete);
    }
    Ok(audit)
}

/// Joins `checks`, which have observed the whole recording, with the other files in `directory`.
pub fn conclude(directory: &Path, manifest: &Manifest, checks: &Checks) -> Result<Audit> {
    join(directory, manifest, checks, Options::default(), None)
}

fn join(
    directory: &Path,
    manifest: &Manifest,
    checks: &Checks,
    mut options: Options,
    mut live: Option<&mut LiveAudit>,
) -> Result<Audit> {
    let [audit_log, app_log] = [file::AUDIT_LOG, file::APP_LOG].map(|name| directory.join(name));
    if options.app_log.is_none() && app_log.exists() {
        let log = match &mut live {
            Some(live) => live.read_app_log(&app_log)?,
            None => AppLog::read(&app_log)?,
        };
        options.app_log = Some(log.in_any_format());
    }
    options.expect_routes.extend(manifest.expect_routes.iter().cloned());
    options.expect_routes.sort();
    options.expect_routes.dedup();
    options.max_latency = options.max_latency.or(manifest.max_latency_us);
    options.keep_frames = true;
    let (start, dumps) = (frames::get_start(manifest), list_dumps(directory)?);
    let has_log = audit_log.metadata().is_ok_and(|file| file.len() > 0);
    if has_log || options.app_log.is_some() {
        let crashed = checks.verdict().has(Rule::AppCrashed);
        options.terminal =
            Terminal::Recorded(History { crashed, ..checks.inputs.to_history(manifest, start) });
    }
    let mut log = match &mut live {
        _ if !has_log => log::Auditor::new(&options).finish(),
        Some(live) => live.read_log(&audit_log, &options)?,
        None => log::audit(&audit_log, &options)?,
    };
    if options.select != Select::All {
        log = log.with_frames(&audit_log.display().to_string(), options.select)?;
    }
    let mut steps = checks.steps.rows.clone();
    assign_logged_frames(&mut steps, &log.runs, start);
    let sizes = options.terminal.history().map_or(&[][..], |history| &history.sizes);
    // Verification replays the whole recording, which is too slow for each call of a session.
    let DrawlistAudit { verification: by_drawlists, mut invalid, drawn_sizes } = match live {
        Some(_) => DrawlistAudit::default(),
        None => {
            let submissions = Submissions::new(directory, &dumps, &log.runs, start, sizes);
            // An app with `frame.intended` records lacks no drawlist.
            let counted_steps = steps.iter().filter(|_| !log.has_intended_records);
            let screen_count = counted_steps.map(|step| step.frames).sum();
            frames::verify_screens(&submissions, &log.runs, manifest, screen_count)?
        }
    };
    let terminal = &options.terminal;
    frames::check_viewports(directory, &mut log.runs, terminal, &drawn_sizes, &mut log.verdict)?;
    log::suggest_records(&mut log.verdict, directory);

    let (runs, options) = (&log.runs, &options);
    let evidence =
        Evidence { directory, manifest, start, steps: &steps, runs, options, dumps: &dumps };
    let mut verdict = checks.evaluate(&evidence)?;
    verdict.findings.iter_mut().for_each(|finding| finding.find_picture_in(directory, 1));
    let mut verification = match &mut live {
        _ if !checks.has_frame_markers && !log.has_intended_records => Verification::default(),
        Some(live) => LiveRecords::update(&mut live.records, directory)?,
        None => verify_records(directory, manifest.capabilities.terminal, start, &mut verdict)?,
    };
    let valid_count = live.as_ref().map_or(0, |live| live.valid_dump_count.min(dumps.len()));
    let mut dump_verdict = drawlist::verify(&dumps[valid_count..], |about| {
        let frame = find_frame(&log.runs, about.pid, about.frame_seq)?;
        Some((frame.hash?, frame.line))
    });
    if let Some(live) = live.filter(|_| dump_verdict.findings.is_empty()) {
        live.valid_dump_count = dumps.len();
    }
    if dumps.is_empty() && directory.join(file::DUMPS).is_dir() {
        let reason =
            "--dump produced no drawlist: the app writes none, or logged no frame of that route";
        dump_verdict.undecided(Rule::InvalidDrawlist, reason, Location::default());
    }
    // A plain dump's finding says the same, and names the file.
    invalid.findings.retain(|finding| {
        dump_verdict.findings.iter().all(|other| other.at.frame_seq != finding.at.frame_seq)
    });
    dump_verdict.merge(invalid);
    merge_duplicates(Rule::InvalidDrawlist, &mut log.verdict, &mut dump_verdict);
    merge_duplicates(Rule::AppCrashed, &mut verdict, &mut log.verdict);
    log.verdict.merge(dump_verdict);
    for at in log.verdict.findings.iter_mut().map(|finding| &mut finding.at) {
        let time = find_nearest_frame(&log.runs, at).and_then(|frame| frame.time);
        let step = steps.iter().rfind(|step| Some(start + step.start_us as Epoch) <= time);
        at.step = step.map(|step| step.step).filter(|&step| step > 0);
    }
    verdict.merge(log.verdict);
    manifest.sandbox.iter().for_each(|sandbox| sandbox.explain_crashes(&mut verdict));
    attribute_refused_drawlist(&mut verdict);
    for mismatch in by_drawlists.findings {
        if !verdict.findings.iter().any(|other| frames::is_cause_of_mismatch(other, &mismatch)) {
            verdict.add(mismatch);
        }
    }
    verification.screens.merge(&by_drawlists.screens);
    verdict.findings.extend(verification.findings);
    log.runs.iter_mut().for_each(|run| run.frames = Vec::new());
    Ok(Audit { verdict, steps, runs: log.runs, screens: verification.screens })
}

/// If the engine refused an invalid drawlist, that failure and the crash after it are the
/// renderer's.
fn attribute_refused_drawlist(verdict: &mut Verdict) {
    let mut invalid = verdict.findings.iter().filter(|it| it.rule == Rule::InvalidDrawlist);
    let Some(at) = invalid.find(|it| it.layer == Some(Layer::Renderer)).map(|it| it.at.clone())
    else {
        return;
    };
    let failures = verdict.findings.extract_if(.., |it| {
        it.rule == Rule::FrameFailed && (it.at.pid, it.at.frame_seq) == (at.pid, at.frame_seq)
    });
    let Some(failure) = failures.last() else { return };
    for finding in &mut verdict.findings {
        match finding.rule {
            Rule::InvalidDrawlist if finding.at == at => {
                finding.message += &format!("; {}", failure.message)
            }
            Rule::AppCrashed => finding.layer = Some(Layer::Renderer),
            _ => {}
        }
    }
}

/// The dumps of a run, without a last one that the app's end cut short.
fn list_dumps(directory: &Path) -> Result<Vec<PathBuf>> {
    let directory = directory.join(file::DUMPS);
    let mut dumps = if directory.is_dir() { drawlist::dumps_in(&directory)? } else { Vec::new() };
    dumps.pop_if(|last| About::read(last).is_err());
    Ok(dumps)
}

/// The one frame with this pid and number.
fn find_frame(runs: &[log::Run], pid: Option<i64>, seq: Option<i64>) -> Option<&log::Frame> {
    let frames = runs.iter().filter(|run| run.pid == pid).flat_map(|run| &run.frames);
    let mut found = frames.filter(|frame| Some(frame.id.seq) == seq);
    found.next().filter(|_| found.next().is_none())
}

/// The frame that a location names, or else the first one from its line on.
fn find_nearest_frame<'a>(runs: &'a [log::Run], at: &Location) -> Option<&'a log::Frame> {
    find_frame(runs, at.pid, at.frame_seq).or_else(|| {
        let line = at.line?;
        let later = runs.iter().flat_map(|run| &run.frames).filter(|frame| frame.line >= line);
        later.min_by_key(|frame| frame.line)
    })
}

/// Gives each step the frames that were submitted from its start to that of the next.
fn assign_logged_frames(steps: &mut [StepCost], runs: &[log::Run], start: Epoch) {
    if !runs.iter().any(log::Run::has_timed_frames) {
        return;
    }
    let mut end = Epoch::MAX;
    for step in steps.iter_mut().rev() {
        let begin = if step.step == 0 { Epoch::MIN } else { start + step.start_us as Epoch };
        let frames = runs.iter().flat_map(move |run| run.frames_in(begin..end));
        let last = frames.clone().max_by_key(|frame| frame.time);
        step.log = Some(LogShare {
            frames: frames.clone().count() as u64,
            route: last.and_then(|frame| frame.id.route.as_deref().map(String::from)),
            worst_latency_us: frames.filter_map(|frame| frame.latency_us).max(),
        });
        end = begin;
    }
}

/// Moves what `second` says of a fault that `first` has found too into `first`'s finding.
fn merge_duplicates(rule: Rule, first: &mut Verdict, second: &mut Verdict) {
    for finding in first.findings.iter_mut().filter(|finding| finding.rule == rule) {
        let seq = finding.at.frame_seq;
        for repeat in second.findings.extract_if(.., |f| (f.rule, f.at.frame_seq) == (rule, seq)) {
            finding.message = format!("{}; {}", finding.message, repeat.message);
            finding.more = repeat.more.or(finding.more.take());
        }
    }
}
