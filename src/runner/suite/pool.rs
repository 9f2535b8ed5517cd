//! Concurrent runs, and their progress.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::scheduler::Scheduler;
use crate::runner::concurrency::map_concurrently;
use crate::runner::run::CONFIRMATION_CONCURRENCY;
use crate::session::config::RunConfig;

pub enum Progress<'a> {
    /// This many more runs are planned.
    Added(usize),
    /// The run with this directory name has started.
    Started(&'a str),
    Finished,
}

pub struct Pool<'a> {
    jobs: Option<usize>,
    scheduler: Scheduler,
    on_progress: &'a (dyn Fn(Progress) + Sync),
    /// Held by a run whose log paths are those of other runs too.
    shared_logs: Mutex<()>,
}

impl<'a> Pool<'a> {
    pub fn new(
        jobs: Option<usize>,
        run_count: usize,
        on_progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        on_progress(Progress::Added(run_count));
        Self { jobs, scheduler: Scheduler::new(jobs), on_progress, shared_logs: Mutex::new(()) }
    }

    /// Does `work` for each item, and gives the results in the items' order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        map_concurrently(items, self.scheduler.max_run_count, work)
    }

    /// How many confirmation runs of one run may overlap. Runs beyond the scheduler's minimum share them.
    pub fn get_confirmation_concurrency(&self) -> usize {
        let (min_count, active_count) =
            (self.scheduler.min_run_count, self.scheduler.count_active_runs());
        self.jobs
            .unwrap_or((CONFIRMATION_CONCURRENCY * min_count).div_ceil(active_count.max(min_count)))
    }

    /// Executes a run that `run_count` included.
    pub fn run<R>(
        &self,
        config: &RunConfig,
        run: impl FnOnce(&RunConfig) -> Result<R>,
    ) -> Result<R> {
        let _guard = shares_logs(config)
            .then(|| self.shared_logs.lock().unwrap_or_else(PoisonError::into_inner));
        let _permit = self.scheduler.acquire_permit();
        config.cancel.check()?;
        let name = config.directory.file_name().unwrap_or_default().to_string_lossy();
        (self.on_progress)(Progress::Started(&name));
        let result = run(config);
        (self.on_progress)(Progress::Finished);
        result
    }

    /// Executes a run that `run_count` did not include.
    pub fn run_extra<R>(
        &self,
        config: &RunConfig,
        run: impl FnOnce(&RunConfig) -> Result<R>,
    ) -> Result<R> {
        (self.on_progress)(Progress::Added(1));
        self.run(config, run)
    }
}

fn shares_logs(config: &RunConfig) -> bool {
    let flags = [&config.launch.audit_log, &config.launch.app_log].into_iter().flatten();
    let variables = config
        .launch
        .env
        .iter()
        .filter(|variable| crate::session::logs::NAMING.contains(&variable.name.as_str()));
    let mut paths = (flags.map(|path| path.to_string_lossy())).chain(
        variables.map(|variable| variable.value.as_deref().unwrap_or_default().to_string_lossy()),
    );
    paths.any(|path| !path.contains("${RUN}"))
}
