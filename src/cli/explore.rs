//! `frameaudit explore`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::{self, Format};
use super::settings::SettingFlags;
use crate::os::interrupt;
use crate::report::evidence;
use crate::runner::explore::{self, Plan, Progress};
use crate::scenario::input::Key;
use crate::scenario::{Scenario, Step, words};

const EXAMPLES: &str = "\
The app runs in a sandbox, since random keys delete files, kill processes and call services.

Examples:
  frameaudit explore -- my-app
  frameaudit explore --fixture tests/files --duration 5m -- ranger
  frameaudit explore --seed 7 --exclude-keys \"D ctrl+k\" login.scenario
  frameaudit demo --explore";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A scenario whose steps start each launch
    scenario: Option<PathBuf>,
    /// How long to search; shrinking follows [default: 30s, or no limit with --max-steps]
    #[arg(long, value_parser = words::duration)]
    duration: Option<Duration>,
    /// End the search after this many steps
    #[arg(long, value_name = "N", value_parser = words::number::<u64>)]
    max_steps: Option<u64>,
    /// With the same --jobs, a seed gives the same steps on a deterministic app [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many apps run at once [default: 1 to 8, by the processors and the app]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: Option<u8>,
    /// Keys to try often, beside those that it finds by itself
    #[arg(long, value_name = "KEYS", allow_hyphen_values = true)]
    include_keys: Vec<String>,
    /// Keys never to press, type or paste
    #[arg(long, value_name = "KEYS", allow_hyphen_values = true)]
    exclude_keys: Vec<String>,
    /// The directory for reproducers and their runs [default: a new one under .frameaudit/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags<false>,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Verdict")]
    format: Format,
}

/// Parses lists of key names that are separated by blanks.
pub fn parse_keys(lists: &[String]) -> Result<Vec<Key>> {
    let names = lists.join(" ");
    Step::keys(&names)?.iter().try_for_each(|step| step.check(false))?;
    names.split_whitespace().map(str::parse).collect()
}

pub fn run(args: Args) -> Result<ExitCode> {
    let format = args.format.for_report()?;
    let plan = Plan {
        scenario: match &args.scenario {
            Some(file) => Scenario::read(file, &args.settings.0)?,
            None => Scenario::from_settings(&args.settings.0)?,
        },
        output_directory: args.out,
        duration: args.duration,
        max_step_count: args.max_steps,
        seed: args.seed,
        job_count: args.jobs.map(usize::from),
        included_keys: parse_keys(&args.include_keys).context("--include-keys")?,
        excluded_keys: parse_keys(&args.exclude_keys).context("--exclude-keys")?,
        cancel: interrupt::cancel()?,
    };
    let (mut report, directory) = explore::explore(&plan, &create_progress_line()?)?;
    evidence::add(&mut report, &directory.path, &plan.scenario.options.font)?;
    output::print_report(&report, format)
}

/// A line on stderr, if that is a terminal. Dropping it clears it.
fn create_progress_line() -> Result<impl Fn(Progress) + Sync> {
    let style = ProgressStyle::with_template("{elapsed:>4} {wide_msg}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_message("starting the app");
    bar.enable_steady_tick(Duration::from_secs(1));
    Ok(move |progress: Progress| bar.set_message(format!("{progress}. Ctrl-C reports now")))
}
