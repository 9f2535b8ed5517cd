//! Checks a run against facts from outside its log: the terminal, the app log and the options.

use std::collections::{BTreeMap, BTreeSet};

use super::app_log::{Logged, Session, What};
use super::frame::{Fate, Frame};
use super::record::{Epoch, TS_RESOLUTION};
use super::run::Run;
use super::splitter::SAME_START;
use super::{History, Options, Terminal};
use crate::{Finding, Layer, Location, Repeated, Rule, Size, Verdict, text};

/// An app may build frames for the old size this long after a resize.
const RESIZE_GRACE: i64 = 1_000_000;
/// Commands this close came in one batch of keys, with no time for a frame between them.
const ONE_BATCH: i64 = 10_000;

pub fn evaluate_run(run: &Run, options: &Options) -> Verdict {
    let mut verdict = Verdict::default();
    let session = options.app_log.as_ref().and_then(|log| log.session_of(run));
    let events = session.map_or(&[][..], |session| &session.events);
    if run.all.frames == 0 {
        verdict.undecided(Rule::FrameLost, "the run has no frame.submitted record", run.location());
    } else {
        viewports(run, &options.terminal, session, &mut verdict);
    }

    if options.max_latency.is_some()
        && run.all.latency_us.total.is_none()
        && run.all.fates.of(Fate::Completed) > 0
    {
        let message = "--max-latency cannot be checked: no logged frame has both a submission and a completion time";
        verdict.add(Finding::new(Rule::FrameSlow, message).at(run.location()).blame(Layer::Logger));
    }
    if options.terminal.history().is_none() {
        theme(run, events, &mut verdict);
    }
    verdict.locations().for_each(|at| at.pid = run.pid);
    verdict
}

/// The runs of each process, in order. An app that stops its backend to run an editor has two.
fn processes(runs: &[Run]) -> Vec<Vec<&Run>> {
    let mut sorted: Vec<&Run> = runs.iter().collect();
    sorted.sort_by_key(|run| (run.pid, run.origin));
    let is_same = |a: &&Run, b: &&Run| {
        a.pid == b.pid && a.origin.zip(b.origin).is_some_and(|(a, b)| a.abs_diff(b) <= SAME_START)
    };
    let mut processes: Vec<Vec<&Run>> = sorted.chunk_by(is_same).map(Vec::from).collect();
    processes.iter_mut().for_each(|runs| runs.sort_by_key(|run| run.started));
    processes.sort_by_key(|runs| runs[0].started);
    processes
}

/// Each process must draw the routes that it was sent to. Those that the user expects must be drawn
/// by each process of a log, or by any of a recording.
pub fn evaluate_routes(runs: &[Run], options: &Options, verdict: &mut Verdict) {
    let history = options.terminal.history();
    let (all, processes) = (Vec::from_iter(runs), processes(runs));
    for (index, process) in processes.iter().enumerate() {
        let first = process[0];
        let session = options.app_log.as_ref().and_then(|log| log.session_of(first));
        let events = session.map_or(&[][..], |session| &session.events);
        // A log that was cut has lost the frames of earlier commands.
        let cut = events
            .iter()
            .take_while(|event| event.time.is_some() && event.time < first.started)
            .count();
        let is_expected = |route: &&String| {
            history.is_none() || (index + 1 == processes.len() && !has_route(&all, route))
        };
        let expected = options.expect_routes.iter().filter(is_expected);
        routes(process, expected, commanded_routes(&events[cut..], history), verdict);
    }
}

fn has_route(runs: &[&Run], route: &str) -> bool {
    runs.iter().any(|run| run.routes.contains_key(route))
}

/// What the app log shows by itself, and what a log with no runs leaves unanswered.
pub fn evaluate_app_log(runs: &[Run], options: &Options, verdict: &mut Verdict) {
    if runs.is_empty() && !options.expect_routes.is_empty() {
        let message = "--expect-route cannot be checked: the app wrote no frame-audit log";
        verdict.add(Finding::new(Rule::RouteNotRendered, message));
    }
    if options.max_latency.is_some()
        && runs.iter().all(|run| run.all.fates.of(Fate::Completed) == 0)
        && !verdict.has(Rule::FrameSlow)
    {
        let reason =
            if runs.is_empty() { "wrote no frame-audit log" } else { "logged no completed frame" };
        let message = format!("--max-latency cannot be checked: the app {reason}");
        verdict.add(Finding::new(Rule::FrameSlow, message));
    }
    let Some(log) = &options.app_log else { return };
    let last_runs = processes(runs).into_iter().filter_map(|mut runs| runs.pop());
    let joined: Vec<_> = last_runs.filter_map(|run| Some((log.session_of(run)?, run))).collect();
    let history = options.terminal.history();
    let interrupted = history.and_then(|history| history.interrupted);
    if joined.is_empty() && history.is_some() {
        verdict.findings.extend(log.sessions.iter().filter_map(|s| crash(s, interrupted)));
    } else if joined.is_empty() {
        let path = log.path.display();
        let reason = format!("{path} has no start or command with the pid and time of a run");
        verdict.undecided(Rule::RouteNotRendered, reason, Location::default());
    }
    for (session, run) in joined {
        let quitting = interrupted.into_iter().chain(run.stopping).min();
        verdict.findings.extend(crash(session, quitting).map(|crash| crash.at(run.location())));
    }
    verdict.findings.extend(log.unreadable.clone());
}

/// A `runtime.fatal` before the quit command, and before the app was `quitting` for another reason.
fn crash(session: &Session, quitting: Option<Epoch>) -> Option<Finding> {
    let mut running = session.events.iter().take_while(|event| {
        let is_late = |(time, quitting)| time + TS_RESOLUTION > quitting;
        event.what != What::Quit && !event.time.zip(quitting).is_some_and(is_late)
    });
    running.find_map(|Logged { what, line, .. }| {
        let What::Fatal(cause) = what else { return None };
        let cause = cause.as_ref().map_or_default(|cause| format!(": {cause}"));
        let message = format!(
            "the app logged runtime.fatal before any quit command (app log, line {line}){cause}"
        );
        Some(Finding::new(Rule::AppCrashed, message).blame(Layer::App))
    })
}

/// The `viewport-mismatch` finding of `run`, for a caller that has corrected its frames' viewports.
pub(crate) fn evaluate_viewports(run: &Run, terminal: &Terminal) -> Verdict {
    let mut verdict = Verdict::default();
    viewports(run, terminal, None, &mut verdict);
    verdict.locations().for_each(|at| at.pid = run.pid);
    verdict
}

fn viewports(run: &Run, terminal: &Terminal, session: Option<&Session>, verdict: &mut Verdict) {
    let mut wrong = None;
    let mut compare_size = |frame: &Frame, count: u64, size: Size| {
        let Some(built) = frame.viewport.filter(|&built| built != size) else { return };
        let finding = wrong.get_or_insert_with(|| {
            let seq = frame.id.seq;
            let message =
                format!("frameSeq {seq} was built for {built}, but the terminal was {size}");
            // Only the first layout is the backend's guess; after it the app hears of each size.
            let first = run.frames.first().or(run.viewports.first().map(|(first, _)| first));
            let is_first = first.is_some_and(|first| first.line == frame.line);
            let layer = if is_first { Layer::Backend } else { Layer::App };
            let finding = Finding::new(Rule::ViewportMismatch, message).at(frame.id.at(frame.line));
            Finding { count: 0, ..finding.blame(layer) }
        });
        finding.count += count;
    };
    match (terminal, session.and_then(|session| session.size)) {
        (Terminal::Recorded(history), _) => {
            let replaced = run.frames.iter().skip(1).map(|next| next.time);
            for (frame, replaced) in run.frames.iter().zip(replaced.chain([None])) {
                let missed = size_missed(frame, replaced.unwrap_or(history.ended), &history.sizes);
                missed.into_iter().for_each(|size| compare_size(frame, 1, size));
            }
        }
        (Terminal::Fixed(_), _) if run.viewports.is_empty() => {
            let reason = "the app does not log viewportCols and viewportRows";
            verdict.undecided(Rule::ViewportMismatch, reason, run.location());
        }
        (Terminal::Fixed(size), _) => {
            run.viewports.iter().for_each(|(frame, count)| compare_size(frame, *count, *size));
        }
        // The app log gives the size at the start. A later one may be a true resize.
        (Terminal::Unknown, Some(size)) => {
            let early = run.viewports.iter().take_while(|(frame, _)| frame.viewport != Some(size));
            early.for_each(|(frame, count)| compare_size(frame, *count, size));
        }
        (Terminal::Unknown, None) => {}
    }
    verdict.findings.extend(wrong);
}

/// The terminal's size when `frame` was submitted, unless the frame fits it, or fits the size
/// before it and was `replaced` soon after the resize.
fn size_missed(frame: &Frame, replaced: Epoch, sizes: &[(Epoch, Size)]) -> Option<Size> {
    let index_at = |time| sizes.partition_point(|(since, _)| *since <= time).saturating_sub(1);
    let time = frame.time?;
    let oldest = index_at(time.min(replaced - RESIZE_GRACE));
    let recent = sizes.get(oldest..=index_at(time + 2 * TS_RESOLUTION))?;
    let fits = recent.iter().any(|(_, size)| Some(*size) == frame.viewport);
    recent.last().filter(|_| !fits).map(|(_, size)| *size)
}

/// The routes that the app was sent to and had the chance to draw, with the lines that say so.
fn commanded_routes<'a>(
    events: &'a [Logged],
    history: Option<&History>,
) -> impl Iterator<Item = (&'a String, u64)> {
    let next = events.iter().skip(1).map(Some).chain([None]);
    events.iter().zip(next).filter_map(move |(event, next)| {
        let What::Route(route) = &event.what else { return None };
        let is_excused = match next.map(|next| (&next.what, next.time.zip(event.time))) {
            Some((What::Fatal(_), _)) => true,
            // A recorded run waits for each key's frame.
            Some((What::Route(_) | What::Quit, Some((next, time)))) => {
                history.is_none() && (0..ONE_BATCH).contains(&(next - time))
            }
            Some(_) => false,
            None => history.is_some_and(|history| history.crashed),
        };
        (!is_excused).then_some((route, event.line))
    })
}

fn routes<'a>(
    process: &[&Run],
    expected: impl Iterator<Item = &'a String>,
    commanded: impl Iterator<Item = (&'a String, u64)>,
    verdict: &mut Verdict,
) {
    let mut missing = BTreeMap::<_, Repeated>::new();
    let drawn: BTreeSet<_> = process.iter().flat_map(|run| run.routes.keys()).collect();
    let mut expected = expected.peekable();
    let has_expected_route = expected.peek().is_some();
    let asked = expected.map(|route| (route, "--expect-route requires".into()));
    let commanded =
        commanded.map(|(route, line)| (route, format!("line {line} of the app log requests")));
    for (route, requester) in asked.chain(commanded) {
        if has_route(process, route) {
            continue;
        }
        if drawn.is_empty() && process.iter().any(|run| run.all.frames > 0) {
            let reason = "the app does not log a `route` with frame.submitted";
            let at = process[0].location();
            if !has_expected_route {
                return verdict.undecided(Rule::RouteNotRendered, reason, at);
            }
            let message = format!("--expect-route cannot be checked: {reason}");
            let finding = Finding::new(Rule::RouteNotRendered, message);
            return verdict.add(finding.at(at).blame(Layer::Logger));
        }
        missing.entry(route).or_default().hit(|| {
            let drawn = text::list(drawn.iter().map(|route| text::printable(route)));
            let drawn = if drawn.is_empty() { "none" } else { &drawn };
            let name = text::printable(route);
            let message = format!(
                "{requester} route `{name}`, which has no logged frames; logged routes: {drawn}"
            );
            let at = Location { route: Some(route.clone()), ..process[0].location() };
            Finding::new(Rule::RouteNotRendered, message).at(at).blame(Layer::App)
        });
    }
    missing.values().for_each(|route| route.report(verdict));
}

fn theme(run: &Run, events: &[Logged], verdict: &mut Verdict) {
    let Some(change) = events.iter().find(|event| event.what == What::Theme) else { return };
    let frames =
        if run.last_completed >= change.time { "logged frames" } else { "no logged frame" };
    let reason = format!(
        "the app logged cycle-theme (app log, line {}) and {frames} completed after it, but a log \
         does not show colours; `frameaudit run --dump` records the screen and the drawlists",
        change.line
    );
    verdict.undecided(Rule::ThemeNotApplied, reason, run.location());
}
