//! Finds faults with no scenario written, and gives each a short reproducer.
//!
//! Each worker runs a `search`. It reduces screens to a `signature`, keeps them in a `graph`, and
//! chooses among `actions`, some of which come from the screen's `hints`. The findings of each
//! `launch` are merged in `faults`. Then `reproduce` has `shrink` reduce the steps of each fault and
//! confirms them, and `output` writes the reproducers and the report.

mod actions;
mod faults;
mod graph;
mod hints;
mod launch;
mod output;
mod reproduce;
mod scaling;
mod search;
mod shrink;
mod signature;
mod step;

use std::collections::{BTreeSet, HashSet};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use frameaudit_analyzers::recording::Verb;
use frameaudit_analyzers::{FaultFingerprint, Rule, text};
use serde_json::json;

use self::faults::FaultTable;
use self::scaling::{MAX_WORKER_COUNT, WorkerGate};
use self::search::{Limits, Search};
use crate::os::cancel::Cancel;
use crate::report::{Report, Status};
use crate::runner::concurrency::map_concurrently;
use crate::runner::suite::matrix;
use crate::scenario::Scenario;
use crate::scenario::input::Key;
use crate::session::{RunConfig, Session};
use crate::target::directory::RunDirectory;

const DEFAULT_DURATION: Duration = Duration::from_secs(30);
/// Workers share no knowledge, so more than these mostly repeat each other.
const MAX_DEFAULT_JOB_COUNT: usize = 4;
/// Each case gets a share of the duration, and with more than these a share is too short.
const MAX_CASE_COUNT: usize = 32;
/// Screens are counted up to this, which takes about 2 MB.
const MAX_SCREEN_COUNT: usize = 100_000;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Plan {
    /// Its steps start each launch. It is sandboxed unless it has `no-sandbox`.
    pub scenario: Scenario,
    pub output_directory: Option<PathBuf>,
    /// Bounds the search. Without it and `max_step_count`, it is [`DEFAULT_DURATION`].
    pub duration: Option<Duration>,
    pub max_step_count: Option<u64>,
    pub seed: Option<u64>,
    pub job_count: Option<usize>,
    pub included_keys: Vec<Key>,
    pub excluded_keys: Vec<Key>,
    /// Ends the search and the shrinking. What has been found is still reported.
    pub cancel: Cancel,
}

pub struct Progress {
    pub step_count: u64,
    screen_count: usize,
    finding_count: usize,
    is_shrinking: bool,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = if self.is_shrinking { "shrinking" } else { "exploring" };
        let (steps, screens) =
            (text::count(self.step_count, "step"), text::count(self.screen_count, "screen"));
        write!(f, "{phase}: {steps}, {screens}, {}", text::count(self.finding_count, "finding"))
    }
}

#[derive(Default)]
struct Counters {
    step_count: AtomicU64,
    launch_count: AtomicU64,
    scratch_count: AtomicU64,
    screens: Mutex<HashSet<u64>>,
    /// When progress was last reported, and the faults so far, with those of running launches.
    progress: Mutex<(Option<Instant>, BTreeSet<FaultFingerprint>)>,
}

impl Counters {
    fn add_screen(&self, hash: u64) {
        let mut screens = self.screens.lock().unwrap();
        if screens.len() < MAX_SCREEN_COUNT {
            screens.insert(hash);
        }
    }
}

/// What the workers share.
struct Exploration<'a> {
    plan: &'a Plan,
    /// The directory of all runs.
    root: &'a Path,
    job_count: usize,
    gate: WorkerGate,
    counters: Counters,
    faults: Mutex<FaultTable<'a>>,
    on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl Exploration<'_> {
    /// A new path for a run, with a name that the next use of the root removes if we are killed.
    fn create_scratch_path(&self) -> PathBuf {
        let number = self.counters.scratch_count.fetch_add(1, Ordering::Relaxed);
        self.root.join(format!("rerun-{number}"))
    }

    /// `session` is the caller's current launch during the search, and None after it.
    fn report_progress(&self, session: Option<&Session>) {
        let (last_time, fingerprints) = &mut *self.counters.progress.lock().unwrap();
        if last_time.is_some_and(|time| time.elapsed() < PROGRESS_INTERVAL) {
            return;
        }
        *last_time = Some(Instant::now());
        let live =
            session.into_iter().flat_map(|session| session.recorder.checks.verdict().findings);
        let live = live.filter(|finding| {
            !matches!(finding.rule, Rule::AppCrashed | Rule::StepFailed | Rule::TerminalNotRestored)
        });
        let live =
            live.filter(|finding| self.plan.scenario.options.policy.is_reported(finding.rule));
        fingerprints.extend(live.map(|finding| finding.get_fault_fingerprint()));
        let table = self.faults.lock().unwrap();
        let stored = table.faults.iter().filter(|(_, fault)| fault.evidence.is_some());
        fingerprints.extend(stored.map(|(fingerprint, _)| fingerprint.clone()));
        (self.on_progress)(Progress {
            step_count: self.counters.step_count.load(Ordering::Relaxed),
            screen_count: self.counters.screens.lock().unwrap().len(),
            finding_count: fingerprints.len(),
            is_shrinking: session.is_none(),
        });
    }
}

fn remove_directory(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// The report's `path` is the directory, which stays claimed.
pub fn explore(
    plan: &Plan,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<(Report, RunDirectory)> {
    let cases = list_cases(plan)?;
    let directory = RunDirectory::claim(plan.output_directory.as_deref())?;
    output::prepare_directory(&directory.path)?;
    let job_count = plan.job_count.unwrap_or_else(|| get_default_job_count(&cases[0]));
    let (seed, start) = (plan.seed.unwrap_or_else(|| fastrand::u32(..).into()), Instant::now());
    let (counters, faults) = Default::default();
    let worker_count = job_count.max(cases.len());
    let gate = WorkerGate::new(worker_count);
    let exploration =
        Exploration { plan, root: &directory.path, job_count, gate, counters, faults, on_progress };

    // A limit on steps is divided in advance, so it needs a fixed number of workers.
    let can_scale = plan.job_count.is_none()
        && plan.max_step_count.is_none()
        && worker_count == job_count
        && are_launches_independent(&cases[0]);
    let thread_count = if can_scale { job_count.max(MAX_WORKER_COUNT) } else { job_count };
    let workers =
        Vec::from_iter(cases.iter().cycle().take(worker_count.max(thread_count)).enumerate());
    // With more cases than jobs, the workers run in turns and divide the duration.
    let duration = plan.duration.or(plan.max_step_count.is_none().then_some(DEFAULT_DURATION));
    let duration = duration.map(|total| total / worker_count.div_ceil(job_count) as u32);
    let results = map_concurrently(&workers, thread_count, |&(index, config)| {
        let divide = |total: u64| total.saturating_sub(index as u64).div_ceil(worker_count as u64);
        let max_step_count = plan.max_step_count.map_or(u64::MAX, divide);
        let deadline = duration.map(|duration| Instant::now() + duration);
        if max_step_count == 0 || !exploration.gate.wait_for_turn(index) {
            return Ok(());
        }
        let rng =
            Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!(index as u64)).u64(..));
        let result =
            Search::new(&exploration, config, rng, Limits { max_step_count, deadline }).run();
        exploration.gate.close();
        // An added worker's app may fail to start because of the load that it adds.
        if index < worker_count { result } else { Ok(()) }
    });
    let job_count = exploration.gate.get_worker_count().min(thread_count);
    let search_time = start.elapsed();
    let FaultTable { faults, requested_exits } =
        std::mem::take(&mut *exploration.faults.lock().unwrap());
    let step_count = exploration.counters.step_count.load(Ordering::Relaxed);

    let faults: Vec<_> =
        faults.into_iter().map(|(fingerprint, fault)| (fingerprint, Mutex::new(fault))).collect();
    let reproduced = map_concurrently(&faults, job_count, |(fingerprint, fault)| {
        let fault = std::mem::take(&mut *fault.lock().unwrap());
        let count = fault.count;
        let result = reproduce::reproduce_fault(&exploration, fingerprint, fault)?;
        Ok(result.map(|(evidence, reproduction)| (evidence, reproduction, count)))
    });
    let reproduced = reproduced.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    let mut report =
        output::build_report(&directory.path, &plan.scenario.options.policy, reproduced)?;
    // A search that could not go on is no pass, but an error finding is the better explanation.
    if let Some(error) = results.into_iter().find_map(Result::err) {
        if report.status == Status::Pass {
            return Err(error.context("cannot explore"));
        }
        report.notes.push(format!("The search ended early: {error:#}."));
    }
    if step_count == 0 && report.verdict.findings.is_empty() {
        plan.cancel.check()?;
        bail!("no step was done in the duration of the search; raise --duration");
    }

    let launch_count = exploration.counters.launch_count.load(Ordering::Relaxed);
    let screen_count = exploration.counters.screens.lock().unwrap().len();
    let (steps_per_second, is_interrupted) =
        (step_count as f64 / search_time.as_secs_f64(), plan.cancel.is_cancelled());
    report.notes.push(format!(
        "{} {} and {} in {:.1} s ({steps_per_second:.0} steps/s, launch count {launch_count}), with --seed {seed} --jobs {job_count}.",
        if is_interrupted { "Interrupted after" } else { "Explored" },
        text::count(step_count, "step"),
        text::count(screen_count, "screen"),
        search_time.as_secs_f64(),
    ));
    report.notes.extend(
        requested_exits.iter().map(|exit| format!("Taken as a quit and not a crash: {exit}.")),
    );
    let summary = json!({
        "seed": seed,
        "jobs": job_count,
        "steps": step_count,
        "launches": launch_count,
        "screens": screen_count,
        "steps_per_second": steps_per_second,
        "search_us": search_time.as_micros() as u64,
        "shrink_us": (start.elapsed() - search_time).as_micros() as u64,
        "interrupted": is_interrupted,
    });
    report.summaries.insert("exploration".into(), summary);
    Ok((report, directory))
}

/// One configuration for each size, variant and terminal. Their directories are not set.
fn list_cases(plan: &Plan) -> Result<Vec<RunConfig>> {
    let mut scenario = plan.scenario.clone();
    scenario.validate()?;
    ensure!(!scenario.launch.window, "`explore` reads text, and a `window` has only pixels");
    scenario.launch.isolation.sandbox = true;
    (scenario.matrix.compare, scenario.matrix.repeat) = (false, None);
    // A reproducer has no baselines beside it.
    scenario
        .steps
        .retain(|step| !step.action.is(Verb::Snapshot) && !step.action.is(Verb::Screenshot));
    let groups =
        matrix::expand(&[RunConfig::new(scenario, PathBuf::new(), plan.cancel.clone())], false)?;
    let cases: Vec<RunConfig> = matrix::jobs(&groups).cloned().collect();
    ensure!(
        cases.len() <= MAX_CASE_COUNT,
        "the sizes, variants and terminals give {} cases; `explore` takes {MAX_CASE_COUNT}, and resizes by itself",
        cases.len()
    );
    Ok(cases)
}

/// False if launches could disturb each other through a file or a port.
fn are_launches_independent(RunConfig { launch, .. }: &RunConfig) -> bool {
    let isolation = &launch.isolation;
    isolation.is_sandboxed()
        && !isolation.allow_network
        && isolation.allow_write.is_empty()
        && launch.audit_log.is_none()
        && launch.app_log.is_none()
}

fn get_default_job_count(config: &RunConfig) -> usize {
    let processor_count = std::thread::available_parallelism().map_or(1, NonZero::get);
    if are_launches_independent(config) { processor_count.min(MAX_DEFAULT_JOB_COUNT) } else { 1 }
}
