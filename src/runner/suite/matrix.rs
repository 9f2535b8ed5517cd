//! From scenarios to runs: each size, in each variant, as often as it is repeated.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::Size;
use frameaudit_analyzers::terminal::ProfileName;

use super::Plan;
use super::discover;
use crate::scenario::{Operation, Scenario, Setting, Vary};
use crate::session::config::RunConfig;
use crate::session::{SnapshotMode, snapshot};

/// At a tenth of a second each, this many take a quarter of an hour on two processors.
const MAX_RUNS: usize = 20_000;

/// One scenario at one size: for each variant, its repeats.
pub struct Group {
    pub variants: Vec<Vec<RunConfig>>,
}

impl Group {
    pub fn first(&self) -> &RunConfig {
        &self.variants[0][0]
    }

    pub fn compares(&self) -> bool {
        self.first().matrix.compare && self.variants.len() > 1
    }
}

pub fn jobs(groups: &[Group]) -> impl Iterator<Item = &RunConfig> {
    groups.iter().flat_map(|group| &group.variants).flatten()
}

fn configs_mut(groups: &mut [Group]) -> impl Iterator<Item = &mut RunConfig> {
    groups.iter_mut().flat_map(|group| &mut group.variants).flatten()
}

/// Reads and checks every scenario, whichever shard it is in.
pub fn load_scenarios(plan: &Plan) -> Result<Vec<RunConfig>> {
    let config = |mut scenario: Scenario| {
        scenario.extend(&plan.steps)?;
        scenario.validate()?;
        ensure!(
            !scenario.matrix.compare
                || plan
                    .flags
                    .iter()
                    .any(|flag| matches!(flag.setting, Setting::Compare | Setting::Env))
                || !scenario.matrix.vary.is_empty()
                || !scenario.matrix.terminal.is_empty(),
            "`compare` has no variants to compare; add `vary K=a,b` or `terminal all`"
        );
        anyhow::Ok(RunConfig::new(scenario, PathBuf::new(), plan.cancel.clone()))
    };
    let mut jobs = Vec::new();
    if plan.paths.is_empty() {
        jobs.push(config(Scenario::from_settings(&plan.flags)?)?);
    }
    for found in discover::find_scenarios(&plan.paths)? {
        let scenario = Scenario::read(&found.file, &plan.flags)?;
        let config = config(scenario).with_context(|| found.file.display().to_string())?;
        jobs.push(RunConfig { name: Some(found.name), ..config });
    }

    ensure!(
        plan.flags.iter().all(|flag| flag.setting != Setting::Compare)
            || jobs.iter().any(|config| config.matrix.has_variants()),
        "`--compare` needs two variants; add `--vary K=a,b` or `--terminal all`, or use `--repeat N` to compare a scenario with itself"
    );
    refuse_shared_baselines(&jobs)?;
    Ok(jobs)
}

pub fn snapshot_steps(config: &RunConfig) -> impl Iterator<Item = (u32, &str)> {
    (1..).zip(&config.steps).filter_map(|(number, step)| match &step.operation {
        Operation::Snapshot { name, .. } => Some((number, name.as_str())),
        _ => None,
    })
}

fn refuse_shared_baselines(scenarios: &[RunConfig]) -> Result<()> {
    let mut owners = HashMap::new();
    for config in scenarios.iter().filter(|config| snapshot_steps(config).next().is_some()) {
        let (directory, name) =
            (snapshot::directory(config), config.name.as_deref().unwrap_or_default());
        if let Some(other) = owners.insert(directory.clone(), name) {
            bail!(
                "the scenarios {other} and {name} would share the baselines in {}; rename one",
                directory.display()
            );
        }
    }
    Ok(())
}

/// The runs of some scenarios. Their directories are relative, and empty if there is only one run.
pub fn expand(scenarios: &[RunConfig], update: bool) -> Result<Vec<Group>> {
    let count = |config: &RunConfig| {
        let sizes =
            config.matrix.get_size_ranges(&config.launch).iter().map(|range| range.count()).sum();
        let factors = config.matrix.vary.iter().map(|vary| vary.values.len());
        let others =
            [config.matrix.terminal.len().max(1), config.matrix.repeat.unwrap_or(1).into()];
        factors.chain(others).fold(sizes, usize::saturating_mul)
    };
    let runs = scenarios.iter().map(count).fold(0, usize::saturating_add);
    ensure!(
        runs <= MAX_RUNS,
        "the sizes, variants and repeats give {runs} runs; the limit is {MAX_RUNS}"
    );
    let (mut groups, mut taken) = (Vec::new(), HashSet::new());
    for scenario in scenarios {
        let ranges = scenario.matrix.get_size_ranges(&scenario.launch);
        let mut seen = HashSet::new();
        for size in ranges.iter().flat_map(|range| range.sizes()).filter(|&size| seen.insert(size))
        {
            groups.push(build_group(scenario, size, update));
        }
    }
    if jobs(&groups).count() > 1 {
        for config in configs_mut(&mut groups) {
            let name = config
                .name
                .as_ref()
                .filter(|_| scenarios.len() > 1)
                .map(|name| name.replace('/', "-"));
            let parts = [name, Some(config.launch.size.to_string()), config.variant_file_name()];
            let base = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
            let base = base.trim_start_matches(['.', '-']);
            let names = (1..).map(|n| if n == 1 { base.to_owned() } else { format!("{base}.{n}") });
            // Some file systems do not tell letter case apart.
            config.directory = names
                .into_iter()
                .find(|name| taken.insert(name.to_lowercase()))
                .unwrap_or_default()
                .into();
        }
    }
    Ok(groups)
}

fn build_group(scenario: &RunConfig, size: Size, update: bool) -> Group {
    let mut copies = HashMap::new();
    let repeats = |variant: (Vec<(String, String)>, Option<ProfileName>)| {
        let copy = *copies.entry(variant.clone()).and_modify(|copies| *copies += 1).or_insert(1);
        let mut first = RunConfig { copy, ..scenario.clone() };
        (first.launch.size, (first.launch.variant, first.launch.terminal)) = (size, variant);
        // Under `--update` the baselines that a repeat would check do not exist yet.
        let snapshot_mode = if update { SnapshotMode::Skip } else { SnapshotMode::Check };
        let again = RunConfig { snapshot_mode, ..first.again(PathBuf::new()) };
        let others =
            vec![again; usize::from(scenario.matrix.repeat.unwrap_or(1)).saturating_sub(1)];
        [vec![RunConfig { snapshot_mode: SnapshotMode::new(update), ..first }], others].concat()
    };
    let mut terminals: Vec<_> = scenario.matrix.terminal.iter().copied().map(Some).collect();
    terminals.resize(terminals.len().max(1), None);
    let variants = expand_variants(&scenario.matrix.vary)
        .into_iter()
        .flat_map(|values| terminals.iter().map(move |&terminal| (values.clone(), terminal)));
    Group { variants: variants.map(repeats).collect() }
}

fn expand_variants(varied: &[Vary]) -> Vec<Vec<(String, String)>> {
    varied.iter().fold(vec![Vec::new()], |variants, Vary { name, values }| {
        let with = |variant: &Vec<_>, value: &String| {
            [variant.clone(), vec![(name.clone(), value.clone())]].concat()
        };
        variants
            .iter()
            .flat_map(|variant| values.iter().map(|value| with(variant, value)))
            .collect()
    })
}

/// Puts the runs in `root`. Screenshots that would overwrite each other get their run's name
/// before the extension; gives those files.
pub fn assign_directories(groups: &mut [Group], root: &Path) -> Vec<PathBuf> {
    let mut writers = HashMap::<PathBuf, HashSet<PathBuf>>::new();
    for config in configs_mut(groups) {
        config.directory = root.iter().chain(&config.directory).collect();
        for step in config.steps.iter().filter(|_| config.writes_screenshots) {
            if let Operation::Screenshot { file, .. } = &step.operation {
                writers
                    .entry(config.resolve_screenshot_path(file))
                    .or_default()
                    .insert(config.directory.clone());
            }
        }
    }
    let mut renamed = Vec::new();
    for config in configs_mut(groups).filter(|config| config.writes_screenshots) {
        let mut steps = std::mem::take(&mut config.steps);
        for step in &mut steps {
            if let Operation::Screenshot { file, .. } = &mut step.operation
                && writers[&config.resolve_screenshot_path(file)].len() > 1
            {
                let extension = file.extension().unwrap_or_default().to_owned();
                *file = file
                    .with_extension(config.directory.file_name().unwrap_or_default())
                    .with_added_extension(extension);
                renamed.push(config.resolve_screenshot_path(file));
            }
        }
        config.steps = steps;
    }
    renamed
}
