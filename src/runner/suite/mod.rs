//! Many runs, and one report on them.
//!
//! `discover` finds the scenarios, `matrix` expands them into runs, `pool` executes those, `compare`
//! compares them, and `edges` reruns the edges of a sweep. `saved` audits a suite's directory.

mod compare;
mod discover;
mod edges;
pub(super) mod matrix;
mod pool;
mod saved;
mod scheduler;
mod unused;

use std::path::{Path, PathBuf};

use anyhow::Result;
use frameaudit_analyzers::audit::Audit;
use frameaudit_analyzers::compare::Comparison;
use frameaudit_analyzers::recording::Manifest;
use frameaudit_analyzers::{Verdict, text};

pub use discover::Shard;
pub use pool::Progress;
pub use saved::audit;

use crate::os::cancel::Cancel;
use crate::report::{Report, ReportBuilder, RunResult, Status};
use crate::runner::run;
use crate::runner::update;
use crate::scenario::{Assignment, Step};
use crate::session::config::RunConfig;
use crate::target::directory::{self, RunDirectory};
use matrix::Group;
use pool::Pool;

pub struct Plan {
    /// Scenario files, and directories of them.
    pub paths: Vec<PathBuf>,
    /// They override the settings of each file.
    pub flags: Vec<Assignment>,
    /// They follow the steps of each file.
    pub steps: Vec<Step>,
    pub out: Option<PathBuf>,
    /// Whether `snapshot` steps write their baselines.
    pub update: bool,
    /// The maximum number of concurrent runs. By default it follows their CPU load.
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
    pub on_progress: Box<dyn Fn(Progress) + Sync>,
    pub cancel: Cancel,
}

/// Each scenario's policy applies to its runs. The report's `path` is the directory, which stays claimed.
pub fn run(plan: Plan) -> Result<(Report, RunDirectory)> {
    let Plan { update, shard, .. } = plan;
    let all = matrix::load_scenarios(&plan)?.into_iter().enumerate();
    let own: Vec<RunConfig> = all
        .filter(|(index, _)| shard.is_none_or(|shard| shard.contains(*index)))
        .map(|(_, config)| config)
        .collect();
    let mut groups = matrix::expand(&own, update)?;
    let directory = RunDirectory::claim(plan.out.as_deref())?;
    let screenshots = matrix::assign_directories(&mut groups, &directory.path);
    let mut report = match groups.is_empty() {
        true => Report { notes: vec!["this shard has no scenario".into()], ..Report::default() },
        false => run_groups(&groups, &directory.path, &plan)?,
    };
    if !screenshots.is_empty() {
        let files = text::list(screenshots.iter().map(|file| file.display()));
        report.notes.push(format!("screenshot names include the name of their run: {files}"));
    }
    if update && report.status == Status::Fail {
        report.notes.push("no baseline was written, because a run failed".into());
    } else if update {
        report.notes.extend(update::write(
            matrix::jobs(&groups).filter_map(|config| config.snapshot_mode.get_pending_baselines()),
        )?);
        let unused = unused::baselines(&plan, &groups)?;
        report.notes.extend(unused.iter().map(|file| format!("unused: {}", file.display())));
    }
    Ok((report, directory))
}

enum Task<'a> {
    Main { config: &'a RunConfig, is_sampling: bool },
    Control(Box<RunConfig>),
}

fn list_tasks(group: &Group) -> impl Iterator<Item = Task<'_>> {
    let is_sampling = group.compares();
    let needs_control = is_sampling && group.variants[0].len() == 1;
    let control = needs_control
        .then(|| Task::Control(Box::new(compare::build_control_config(group.first(), 1))));
    group
        .variants
        .iter()
        .flatten()
        .map(move |config| Task::Main { config, is_sampling })
        .chain(control)
}

fn run_groups(groups: &[Group], root: &Path, plan: &Plan) -> Result<Report> {
    let subdirectories = matrix::jobs(groups)
        .filter(|config| config.directory != root)
        .filter_map(|config| config.directory.file_name());
    let runs: Vec<String> =
        subdirectories.map(|name| name.to_string_lossy().into_owned()).collect();
    let mut manifest = (!runs.is_empty()).then(|| Manifest { runs, ..Manifest::default() });
    manifest.iter().try_for_each(|manifest| directory::write_manifest(root, manifest))?;

    let all: Vec<Task> = groups.iter().flat_map(list_tasks).collect();
    let pool = Pool::new(plan.jobs, all.len(), &plan.on_progress);
    let done = pool.map(&all, |task| match task {
        Task::Main { config, is_sampling } => {
            Some((*config, pool.run(config, |config| run_main(config, *is_sampling, &pool))))
        }
        // A control that cannot run is tried again when it is needed.
        Task::Control(control) => pool.run(control, compare::run_control).ok().and(None),
    });
    plan.cancel.check()?;
    let mut done: Vec<(&RunConfig, Result<Audit>)> = done.into_iter().flatten().collect();
    if done.iter().all(|(_, audit)| audit.is_err()) {
        done.swap_remove(0).1?;
    }
    let unstarted: Vec<&Path> = done
        .iter()
        .filter(|(_, audit)| audit.is_err())
        .map(|(config, _)| config.directory.as_path())
        .collect();
    let comparisons = pool.map(groups, |group| {
        match group
            .variants
            .iter()
            .flatten()
            .any(|config| unstarted.contains(&config.directory.as_path()))
        {
            true => Ok(Comparison::default()),
            false => compare::evaluate_group(group, &pool),
        }
    });
    let mut verdicts = edges::find_flaky_sizes(&done, &pool);
    plan.cancel.check()?;

    // A run that cannot start fails, and the others are still reported.
    let fail_run = |config, error| locate(Verdict::from_start_error(&error), config);
    let mut builder = ReportBuilder::new(Report::new(root));
    let (mut stored, mut notes) = (Verdict::default(), Vec::new());
    for (config, audit) in done {
        let audit = audit.unwrap_or_else(|error| {
            verdicts.push((config, fail_run(config, error)));
            Audit::default()
        });
        builder.add_run(build_result(config), audit, &config.options.policy);
    }
    for (config, comparison) in groups.iter().map(Group::first).zip(comparisons) {
        let Comparison { verdict, notes: own_notes } = comparison.unwrap_or_else(|error| {
            Comparison { verdict: fail_run(config, error), notes: Vec::new() }
        });
        notes.extend(own_notes.into_iter().filter(|_| groups.len() == 1));
        verdicts.push((config, verdict));
    }
    for (config, verdict) in verdicts {
        stored.merge(verdict.clone());
        builder.add_verdict(verdict, &config.options.policy);
    }
    if let Some(manifest) = &mut manifest {
        manifest.comparison = Some(stored);
        directory::write_manifest(root, manifest)?;
    }
    Ok(Report { notes, ..builder.build()? })
}

fn run_main(config: &RunConfig, is_sampling: bool, pool: &Pool) -> Result<Audit> {
    let hook = if is_sampling { compare::sample_noise } else { |_: &mut _, _: Option<&_>| Ok(()) };
    let recorded = run::once(config, hook)?;
    if config.options.repaint {
        run::run_probes(config, &recorded, pool.get_confirmation_concurrency())?;
    }
    let mut audit = recorded.audit()?;
    if !config.options.policy.fails(&audit.verdict) {
        audit.verdict.findings.extend(update::confirm(config)?);
    }
    Ok(audit)
}

fn build_result(config: &RunConfig) -> RunResult {
    let (scenario, variant) = (config.scenario_name(), config.variant_name());
    let (size, directory) = (config.launch.size, config.directory.clone());
    RunResult { scenario, variant, size, directory, ..RunResult::default() }
}

/// Sets the scenario, variant and size of each location in `verdict` to those of `config`.
fn locate(verdict: Verdict, config: &RunConfig) -> Verdict {
    build_result(config).locate(verdict)
}
