//! The values of a scenario's settings, grouped by what they control.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use frameaudit_analyzers::screen::Scheme;
use frameaudit_analyzers::terminal::{Capabilities, Colors, DEFAULT_HISTORY_LIMIT, ProfileName};
use frameaudit_analyzers::{Policy, Size, keywords};

use super::isolation::IsolationConfig;
use super::{SizeRange, Variable, Vary};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_WINDOW_SIZE: Size = Size::new(1280, 720);
/// An 8K display. Each capture of it takes 130 MB.
const MAX_WINDOW_SIZE: Size = Size::new(7680, 4320);

keywords! { "settle mode",
    #[derive(Default)]
    pub enum Settle {
        #[default]
        Auto,
        Quiet,
    }
}

/// How to start one app.
#[derive(Clone, Debug, Default)]
pub struct LaunchConfig {
    pub command: Vec<OsString>,
    /// One of [`MatrixOptions::get_size_ranges`].
    pub size: Size,
    /// One value of each of [`MatrixOptions::vary`].
    pub variant: Vec<(String, String)>,
    pub env: Vec<Variable>,
    pub not_secret: Vec<String>,
    /// The variables that the scenario's steps type. They are secrets also in a run of fewer steps.
    pub typed_variables: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub isolation: IsolationConfig,
    pub palette: Option<Scheme>,
    pub colors: Option<Colors>,
    /// One of [`MatrixOptions::terminal`].
    pub terminal: Option<ProfileName>,
    pub history_limit: Option<u32>,
    pub window: bool,
    pub settle: Option<Settle>,
    pub audit_log: Option<PathBuf>,
    pub app_log: Option<PathBuf>,
    pub no_audit: bool,
    /// The inner value is the route, if only one is dumped.
    pub dump: Option<Option<String>>,
}

/// How to drive and check one run.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub timeout: Option<Duration>,
    pub repaint: bool,
    pub expect_route: Vec<String>,
    pub max_latency: Option<Duration>,
    pub font: Vec<PathBuf>,
    pub snapshots: Option<PathBuf>,
    pub fuzz: Option<f64>,
    pub policy: Policy,
}

/// Which runs one scenario expands to.
#[derive(Clone, Debug, Default)]
pub struct MatrixOptions {
    pub size: Vec<SizeRange>,
    pub cols: Option<u16>,
    pub rows: Option<u16>,
    pub terminal: Vec<ProfileName>,
    pub vary: Vec<Vary>,
    pub compare: bool,
    pub repeat: Option<u16>,
}

impl LaunchConfig {
    pub fn get_capabilities(&self) -> Capabilities {
        Capabilities {
            palette: self.palette.unwrap_or_default(),
            colors: self.colors.unwrap_or_default(),
            terminal: self.terminal.unwrap_or_default(),
            history_limit: self.history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT),
        }
    }
}

impl RunOptions {
    pub fn get_timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }
}

impl MatrixOptions {
    pub fn has_variants(&self) -> bool {
        self.terminal.len() > 1 || self.vary.iter().any(|vary| vary.values.len() > 1)
    }

    /// At least one range, with `cols` and `rows` applied.
    pub fn get_size_ranges(&self, launch: &LaunchConfig) -> Vec<SizeRange> {
        let default =
            [SizeRange::from(if launch.window { DEFAULT_WINDOW_SIZE } else { Size::default() })];
        let ranges = if self.size.is_empty() { &default[..] } else { &self.size };
        let override_sides = |range: &SizeRange| SizeRange {
            cols: self.cols.map_or(range.cols.clone(), |cols| cols..=cols),
            rows: self.rows.map_or(range.rows.clone(), |rows| rows..=rows),
        };
        ranges.iter().map(override_sides).collect()
    }
}

impl super::Scenario {
    /// Refuses settings that cannot run.
    pub fn validate(&self) -> Result<()> {
        let Self { launch, options, matrix, .. } = self;
        ensure!(
            !launch.command.is_empty(),
            "no app to run; give it after `--`, or as `command` in a scenario"
        );
        let mut names = BTreeSet::new();
        if let Some(Vary { name, .. }) = matrix.vary.iter().find(|vary| !names.insert(&vary.name)) {
            bail!("{name} is varied twice; give all its values at once, as in {name}=a,b");
        }
        let mut sizes = matrix
            .get_size_ranges(launch)
            .into_iter()
            .map(|range| Size::new(*range.cols.end(), *range.rows.end()));
        if !launch.window {
            return sizes.try_for_each(|size| size.for_terminal().map(drop));
        }
        ensure!(cfg!(feature = "window"), "this frameaudit was built without the `window` feature");
        ensure!(
            matrix.terminal.is_empty(),
            "`terminal` selects a terminal profile, and a window has no terminal"
        );
        ensure!(!options.repaint, "`repaint` compares cells, and a window has only pixels");
        let Size { cols, rows } = MAX_WINDOW_SIZE;
        match sizes
            .find(|size| !(1..=cols).contains(&size.cols) || !(1..=rows).contains(&size.rows))
        {
            Some(size) => bail!(
                "size {size} is outside the limits for a window, 1x1 to {MAX_WINDOW_SIZE} pixels"
            ),
            None => Ok(()),
        }
    }
}
