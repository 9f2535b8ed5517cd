//! Stores each fault's run and reproducer, and builds the report.

use std::collections::HashMap;
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::audit::Audit;
use frameaudit_analyzers::recording::Manifest;
use frameaudit_analyzers::{Location, Policy, Reproduction, Rule, Verdict, text};

use super::faults::Evidence;
use crate::report::{Report, ReportBuilder, RunResult};
use crate::scenario::Step;
use crate::session::environment::secrets::list_secret_variables;
use crate::session::{RunConfig, script};
use crate::target::directory;

const HEADER: &str = "# Written by `frameaudit explore` to reproduce";

fn get_reproducer_path(root: &Path, name: &str) -> PathBuf {
    root.join(name).with_added_extension("scenario")
}

/// Marks `root` as a directory of runs, and removes the reproducers of an earlier exploration in it.
pub fn prepare_directory(root: &Path) -> Result<()> {
    for name in Manifest::read(root).map(|earlier| earlier.runs).unwrap_or_default() {
        let path = get_reproducer_path(root, &name);
        if fs::read_to_string(&path).is_ok_and(|text| text.starts_with(HEADER)) {
            fs::remove_file(path)?;
        }
    }
    directory::write_manifest(root, &Manifest::default())
}

/// Each item of `results` has how often its fault was seen.
pub fn build_report(
    root: &Path,
    policy: &Policy,
    results: Vec<(Evidence, Reproduction, u64)>,
) -> Result<Report> {
    let mut builder = ReportBuilder::new(Report::new(root));
    let (mut names, mut counts, mut unconfirmed) = (Vec::new(), HashMap::new(), Verdict::default());
    for (Evidence { config, directory, steps, mut finding, audit }, mut reproduction, count) in
        results
    {
        let rule = finding.rule;
        let name =
            format!("{rule}-{}", counts.entry(rule).and_modify(|count| *count += 1).or_insert(1));
        let run_directory = root.join(&name);
        fs::rename(&directory, &run_directory)
            .with_context(|| format!("cannot create {}", run_directory.display()))?;
        let manifest = Manifest { scenario: Some(name.clone()), ..Manifest::read(&run_directory)? };
        directory::write_manifest(&run_directory, &manifest)?;
        names.push(name.clone());

        let steps: Vec<Step> = steps.iter().map(|step| step.to_step()).collect();
        let path = get_reproducer_path(root, &name);
        fs::write(&path, format_reproducer(config, rule, &steps)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
        // A crash needs no second witness, but a drawing fault may be an effect of load.
        if reproduction.replays > 0 && reproduction.reproduced == 0 && rule != Rule::AppCrashed {
            let replays = text::count(reproduction.replays, "replay");
            let reason = format!(
                "seen in the search, but not in {replays} of {}: {}",
                path.display(),
                finding.message
            );
            unconfirmed.undecided(rule, reason, Location::default());
            continue;
        }
        reproduction.steps = steps.iter().map(Step::to_string).collect();
        finding.more = finding.more.filter(|command| !command.contains("rerun-"));
        (finding.count, finding.reproducer) = (count, Some(path.display().to_string()));
        finding.reproduction = Some(Box::new(reproduction));
        let result = RunResult {
            scenario: Some(name),
            variant: config.variant_name(),
            size: config.launch.size,
            directory: run_directory,
            ..RunResult::default()
        };
        builder.add_run(result, Audit { verdict: finding.into(), ..audit }, policy);
    }
    builder.add_verdict(unconfirmed, policy);
    directory::write_manifest(
        root,
        &Manifest { runs: names, comparison: Some(Verdict::default()), ..Manifest::default() },
    )?;
    builder.build()
}

fn format_reproducer(config: &RunConfig, rule: Rule, steps: &[Step]) -> Result<String> {
    let (mut config, secrets) = (config.clone(), list_secret_variables(config));
    config.options.repaint = rule == Rule::StaleCells;
    let settings = script::format_settings(&config, &secrets, |path| Ok(path::absolute(path)?))?;
    let lines =
        config.steps.iter().chain(steps).map(|step| script::format_step(step, &secrets) + "\n");
    Ok(format!("{HEADER} {rule}.\n{settings}{}", String::from_iter(lines)))
}
