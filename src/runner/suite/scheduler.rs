//! Decides when the next run of a suite starts: while there are fewer runs than processors, or
//! while the runs leave processor time unused.

use std::num::NonZero;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::os::Tree;

/// The runs beyond one for each processor. It bounds the memory: 16 Node apps take about 2 GB.
const MAX_EXTRA_RUNS: usize = 16;
/// The share of the processors above which no extra run starts. The rest is for the bursts of the
/// runs that sleep, since some apps drop keys when they wait for a processor.
const MAX_UTILIZATION: f64 = 0.75;
/// The weight of a sample in the average, which so covers about the last eight.
const SAMPLE_WEIGHT: f64 = 0.125;
const MIN_SAMPLE_INTERVAL: Duration = Duration::from_millis(3);
/// The interval is this many times the cost of a sample, which grows with the thread count.
const SAMPLE_INTERVAL_FACTOR: u32 = 20;

pub struct Scheduler {
    /// So many runs start whatever the load.
    pub min_run_count: usize,
    /// The caller's thread count must enforce it.
    pub max_run_count: usize,
    /// Held by the run that starts next. None if the run count is fixed.
    load: Mutex<Option<Load>>,
    active_count: Mutex<usize>,
    run_finished: Condvar,
}

/// The CPU demand of this process and its apps. Other programs do not count, since they do not
/// make a sleep any longer.
struct Load {
    tree: Tree,
    /// The moving average of the number of running threads.
    average: f64,
    sample_interval: Duration,
}

impl Load {
    fn sample(&mut self) {
        let start = Instant::now();
        // The count includes this thread.
        let running_count = self.tree.count_running_threads().saturating_sub(1);
        self.average += SAMPLE_WEIGHT * (running_count as f64 - self.average);
        // A sample that was preempted must not stall the next one.
        self.sample_interval = (start.elapsed() * SAMPLE_INTERVAL_FACTOR)
            .clamp(MIN_SAMPLE_INTERVAL, 2 * self.sample_interval);
    }
}

/// Counts as an active run until it is dropped.
pub struct Permit<'a>(&'a Scheduler);

fn acquire_lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scheduler {
    /// The run count is fixed if `jobs` is given, or if the system does not show its threads.
    pub fn new(jobs: Option<usize>) -> Self {
        let tree = jobs.is_none().then(Tree::of_current_process).flatten();
        let load =
            tree.map(|tree| Load { tree, average: 0.0, sample_interval: MIN_SAMPLE_INTERVAL });
        let count_processors = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let min_run_count = jobs.unwrap_or_else(count_processors).max(1);
        Self {
            min_run_count,
            max_run_count: min_run_count + if load.is_some() { MAX_EXTRA_RUNS } else { 0 },
            load: Mutex::new(load),
            active_count: Mutex::new(0),
            run_finished: Condvar::new(),
        }
    }

    pub fn count_active_runs(&self) -> usize {
        *acquire_lock(&self.active_count)
    }

    /// Blocks until another run may start.
    pub fn acquire_permit(&self) -> Permit<'_> {
        let mut load = acquire_lock(&self.load);
        if let Some(load) = &mut *load {
            let is_full = |count: &mut usize| *count >= self.min_run_count;
            loop {
                let count = acquire_lock(&self.active_count);
                let wait =
                    self.run_finished.wait_timeout_while(count, load.sample_interval, is_full);
                if !wait.unwrap_or_else(PoisonError::into_inner).1.timed_out() {
                    break;
                }
                load.sample();
                if load.average <= MAX_UTILIZATION * self.min_run_count as f64 {
                    break;
                }
            }
            // The new run counts as busy until samples show otherwise.
            load.average = (load.average + 1.0).min((self.count_active_runs() + 1) as f64);
        }
        *acquire_lock(&self.active_count) += 1;
        Permit(self)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *acquire_lock(&self.0.active_count) -= 1;
        self.0.run_finished.notify_one();
    }
}
