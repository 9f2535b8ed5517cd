//! `frameaudit run`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use frameaudit_analyzers::text;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::output::{self, Format};
use super::settings::SettingFlags;
use crate::os::interrupt;
use crate::runner::suite::{self, Plan, Progress, Shard};
use crate::scenario::{Scenario, Step, words};

const EXAMPLES: &str = "\
Examples:
  frameaudit run --size 300x68 --keys \"2 3 t q\" -- node app.mjs
  frameaudit run -e 'wait Ready' -e 'key enter' -e 'screenshot a.png' -- ./app
  frameaudit run --repaint login.scenario
  frameaudit run --vary MODE=worker,inline --compare login.scenario
  frameaudit run --jobs 4 --format junit scenarios/

Steps:
  key NAME...      type TEXT       paste TEXT      theme KEY       focus in|out
  click COL,ROW    drag FROM TO    scroll up|down  resize SIZE     signal NAME
  wait TEXT        expect TEXT     sleep DURATION  mask REGION     exit [CODE]
  snapshot NAME    screenshot FILE";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenario files, or directories of them
    #[arg(value_name = "SCENARIO|DIR")]
    paths: Vec<PathBuf>,
    /// Keys to press after the scenario's steps, a step for each
    #[arg(long, value_name = "KEYS", allow_hyphen_values = true)]
    keys: Vec<String>,
    /// A step to do after those; repeat it for more
    #[arg(short = 'e', long = "step", value_name = "STEP")]
    steps: Vec<String>,
    /// The run directory [default: a new one under .frameaudit/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags<true>,
    /// Write the baselines of `snapshot` steps. The app runs more than once
    #[arg(long, help_heading = "Many runs")]
    update: bool,
    /// The most runs at once [default: one for each processor, and more while they sleep]
    #[arg(long, short, value_name = "N", value_parser = words::number::<usize>, help_heading = "Many runs")]
    jobs: Option<usize>,
    /// Run only the Ith of N parts of the suite's scenarios
    #[arg(long, value_name = "I/N", help_heading = "Many runs")]
    shard: Option<Shard>,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Verdict")]
    format: Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args {
        paths,
        keys,
        steps,
        out,
        settings: SettingFlags(flags),
        update,
        jobs,
        shard,
        format,
    } = args;
    let format = format.for_report()?;
    let mut all = Step::keys(&keys.join(" ")).context("--keys")?;
    all.extend(Step::parse_lines(&steps, "".as_ref()).context("-e")?);
    let fonts = Scenario::from_settings(&flags)?.options.font;
    let (on_progress, cancel) = (Box::new(create_progress_bar()?), interrupt::cancel()?);
    let plan = Plan { paths, flags, steps: all, out, update, jobs, shard, on_progress, cancel };
    let (mut report, directory) = suite::run(plan)?;
    crate::report::evidence::add(&mut report, &directory.path, &fonts)?;
    output::print_report(&report, format)
}

/// A bar for more than one run, on stderr if that is a terminal. Dropping it clears it.
fn create_progress_bar() -> Result<impl Fn(Progress) + Sync> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} runs  {wide_msg}")?;
    let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(move |progress: Progress| match progress {
        Progress::Added(run_count) => {
            if run_count > 1 {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc_length(run_count as u64)
        }
        Progress::Started(name) => bar.set_message(text::printable(name).into_owned()),
        Progress::Finished => bar.inc(1),
    })
}
