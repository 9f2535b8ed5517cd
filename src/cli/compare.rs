//! `frameaudit compare`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::compare::{self, NoiseModel, Side, compare_images, compare_snapshots};
use frameaudit_analyzers::log::{self, Select};
use frameaudit_analyzers::pixels::Fuzz;
use frameaudit_analyzers::recording::{Manifest, Recording, file};
use frameaudit_analyzers::source::{self, Kind};
use frameaudit_analyzers::{Region, audit, drawlist};

use super::output::Output;
use crate::render::Painter;
use crate::report::{Report, ReportBuilder, RunResult};
use crate::scenario::percent;

const EXAMPLES: &str = "\
Examples:
  frameaudit compare before/ after/            Two run directories or casts, step by step
  frameaudit compare worker.ndjson inline.ndjson
  frameaudit compare audit.ndjson --pid 412,977
  frameaudit compare a.80x24.txt b.80x24.txt --output difference.png";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run directory, cast, log, snapshot, dump, directory of dumps or PNG file
    a: PathBuf,
    /// Another of its kind; leave it out if A holds both runs
    b: Option<PathBuf>,
    /// What to call two runs or snapshots [default: the parts of their paths that differ]
    #[arg(long, value_name = "A,B", value_parser = two_labels)]
    labels: Option<[String; 2]>,
    /// In logs, the run of each side
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "latest_pid")]
    pid: Vec<i64>,
    /// In each log, the run that wrote last
    #[arg(long)]
    latest_pid: bool,
    /// Compare only these cells or pixels
    #[arg(long, value_name = "COL,ROW-COL,ROW")]
    region: Option<Region>,
    /// How far two pixels may be apart and count as equal
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fuzz: Option<f64>,
    /// Write the first difference as a .png file, or all as an .html report
    #[arg(long = "output", short = 'o', value_name = "FILE")]
    file: Option<PathBuf>,
    /// A font for the glyphs of that picture that the built-in one lacks
    #[arg(long, value_name = "FILE")]
    font: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.output.format.for_report()?;
    let is_html = args.file.as_deref().map(is_html).transpose()?;
    let mut report = args.report()?;

    match args.file.as_ref().zip(is_html) {
        Some((file, true)) => {
            crate::report::html::write(&report, file)?;
            report.html = Some(file.clone());
        }
        Some((file, false)) => draw(&mut report, file, &args.font)?,
        None => {}
    }
    args.output.emit(report)
}

fn is_window(run: &Path) -> bool {
    Manifest::read(run).is_ok_and(|manifest| manifest.window)
}

fn is_html(file: &Path) -> Result<bool> {
    match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("html") => Ok(true),
        Some("png") => Ok(false),
        _ => bail!("--output must end in .png or .html"),
    }
}

fn draw(report: &mut Report, file: &Path, fonts: &[PathBuf]) -> Result<()> {
    for finding in &mut report.verdict.findings {
        if finding.picture.is_some() {
            return Ok(());
        }
        if let Some(difference) = &finding.difference {
            Painter::new(fonts)?.difference(difference)?.write_png(file)?;
            finding.picture = Some(file.display().to_string());
            return Ok(());
        }
    }
    report.notes.push(format!("{} was not written: no two screens differ", file.display()));
    Ok(())
}

impl Args {
    /// The two things to compare, and their kind.
    fn sides(&self) -> Result<([PathBuf; 2], Kind)> {
        let (a, kind) = (&self.a, Kind::detect(&self.a)?);
        let runs_in = |directory: &Path| -> Result<Vec<PathBuf>> {
            Ok(Manifest::read(directory)?.runs.iter().map(|name| directory.join(name)).collect())
        };
        let Some(b) = &self.b else {
            return match kind {
                Kind::Log => Ok(([a.clone(), a.clone()], kind)),
                Kind::Runs if let Ok(both) = runs_in(a)?.try_into() => Ok((both, Kind::Run)),
                _ => bail!("{} is {kind}; name two things to compare", source::get_name(a)),
            };
        };
        let log_of = |run: &Path| Some(run.join(file::AUDIT_LOG)).filter(|log| log.is_file());
        match (kind, Kind::detect(b)?, log_of(a), log_of(b)) {
            (Kind::Run, Kind::Log, Some(log), _) => Ok(([log, b.clone()], Kind::Log)),
            (Kind::Log, Kind::Run, _, Some(log)) => Ok(([a.clone(), log], Kind::Log)),
            // Opening a directory of several runs says which one to name.
            (Kind::Runs, ..) | (_, Kind::Runs, ..) => Ok(([a.clone(), b.clone()], Kind::Run)),
            (Kind::Run | Kind::Cast, Kind::Run | Kind::Cast, ..) => {
                Ok(([a.clone(), b.clone()], kind))
            }
            (_, other, ..) if other == kind => Ok(([a.clone(), b.clone()], kind)),
            (_, other, ..) => bail!(
                "{} is {kind} and {} is {other}; compare two of a kind",
                source::get_name(a),
                source::get_name(b)
            ),
        }
    }

    fn report(&self) -> Result<Report> {
        let (paths, kind) = self.sides()?;
        let paths = paths.each_ref().map(PathBuf::as_path);
        let selects = self.latest_pid || !self.pid.is_empty();
        ensure!(
            !selects || kind == Kind::Log,
            "--pid and --latest-pid are for logs, and this is {kind}"
        );
        ensure!(
            self.fuzz.is_none() || kind == Kind::Png || is_window(paths[0]),
            "--fuzz is for pixels, and this is {kind}"
        );
        let has_coordinates = !matches!(kind, Kind::Log | Kind::Dumps);
        ensure!(
            self.region.is_none() || has_coordinates,
            "--region is for screens and pictures, and this is {kind}"
        );
        let (mut report, fuzz, region) = (Report::default(), Fuzz::percent(self.fuzz), self.region);
        let findings = &mut report.verdict.findings;
        match kind {
            Kind::Run | Kind::Cast | Kind::Runs => report = self.recordings(paths)?,
            Kind::Log => report = self.logs(paths)?,
            Kind::Dumps => report.verdict = drawlist::compare(paths[0], paths[1])?,
            Kind::Snapshot => {
                findings.extend(compare_snapshots(paths, self.labels(paths), region)?)
            }
            Kind::Png => findings.extend(compare_images(paths, fuzz, region, self.picture())?),
        }
        if report.verdict.findings.is_empty() {
            report.notes.push("No difference beyond the noise.".into());
        }
        report
            .summaries
            .insert("compared".into(), paths.map(Path::to_string_lossy).to_vec().into());
        let verdict = std::mem::take(&mut report.verdict);
        ReportBuilder::build_verdict(report, verdict, &self.output.policy())
    }

    fn picture(&self) -> Option<&Path> {
        self.file.as_deref().filter(|file| matches!(is_html(file), Ok(false)))
    }

    fn recordings(&self, paths: [&Path; 2]) -> Result<Report> {
        let mut results = Vec::new();
        for (path, label) in paths.into_iter().zip(self.labels(paths)) {
            let Manifest { size, policy, .. } = Recording::open(path)?.manifest;
            let policy = policy.and(&self.output.policy());
            let own = ReportBuilder::build_run(path, size, audit::recording(path)?, &policy)?;
            let variant = Some(label);
            results.extend(own.results.into_iter().map(|result| RunResult {
                variant: variant.clone(),
                log_runs: 0..0,
                ..result
            }));
        }
        let side = |result: &RunResult| Side {
            label: result.variant.clone().unwrap_or_default(),
            runs: vec![result.directory.clone()],
        };
        let masks = compare::mask_outside(self.region, results[0].size)?;
        let model = NoiseModel { masks, fuzz: Fuzz::percent(self.fuzz), ..NoiseModel::default() };
        let sides = [&side(&results[0]), &side(&results[1])];
        let compare::Comparison { mut verdict, notes } =
            compare::compare_runs(sides, &model, self.picture())?;
        for path in paths {
            verdict.findings.extend(audit::check_completeness(path)?);
        }
        verdict.locations().for_each(|at| {
            let result = &results[usize::from(at.variant != results[0].variant)];
            (at.variant, at.size) = (result.variant.clone(), Some(result.size))
        });
        Ok(Report { verdict, notes, results, ..Report::default() })
    }

    fn logs(&self, [a, b]: [&Path; 2]) -> Result<Report> {
        let [first, second] = match self.pid[..] {
            [] if self.latest_pid => [Select::Latest; 2],
            [] => [Select::All; 2],
            [first, second] => [first, second].map(Select::Pid),
            _ => bail!("--pid takes two, one for each side, as in --pid 412,977"),
        };
        let (verdict, runs) = log::compare_files([(a, first), (b, second)])?;
        ensure!(
            self.b.is_some() || (runs[0].pid, runs[0].started) != (runs[1].pid, runs[1].started),
            "that is one run; name two things to compare"
        );
        Ok(Report { verdict, runs: runs.into(), ..Report::default() })
    }

    /// Unless they are given, the shortest names that tell two paths apart.
    fn labels(&self, paths: [&Path; 2]) -> [String; 2] {
        let mut parts = paths[0].iter().rev().zip(paths[1].iter().rev());
        let differing = parts.find(|(a, b)| a != b);
        let differing = differing.map(|(a, b)| [a, b].map(|part| source::get_name(part.as_ref())));
        self.labels.clone().or(differing).unwrap_or(["A", "B"].map(String::from))
    }
}

fn two_labels(text: &str) -> Result<[String; 2]> {
    let (a, b) = text.split_once(',').context("write two names, as in before,after")?;
    Ok([a, b].map(String::from))
}
