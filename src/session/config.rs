//! One run to be made: a scenario at one size, in one variant, in one directory.

use std::path::{Path, PathBuf};

use frameaudit_analyzers::drawlist::hash32;
use frameaudit_analyzers::terminal::ProfileName;

use crate::os::cancel::Cancel;
use crate::scenario::{LaunchConfig, MatrixOptions, RunOptions, Scenario, Step, Vary};
use crate::session::environment::secrets::{SecretVariable, redact_variant};
use crate::session::snapshot::PendingBaselines;

/// Leaves room for the rest of a file's name.
const MAX_VARIANT_LENGTH: usize = 120;

#[derive(Clone, Debug)]
pub struct RunConfig {
    pub launch: LaunchConfig,
    pub options: RunOptions,
    /// That of the scenario, of which this is one run.
    pub matrix: MatrixOptions,
    pub steps: Vec<Step>,
    /// The scenario's file, if it has one.
    pub file: Option<PathBuf>,
    /// What reports call the scenario. No other in its suite has this name.
    pub name: Option<String>,
    /// Counts from 1 the variants with these values: `K=a,a` compares a variant with itself.
    pub copy: usize,
    /// Created if it is missing, and otherwise empty.
    pub directory: PathBuf,
    pub snapshot_mode: SnapshotMode,
    /// If false, a `screenshot` step only lets the app settle.
    pub writes_screenshots: bool,
    pub cancel: Cancel,
}

/// What a `snapshot` step does once the app has settled.
#[derive(Clone, Debug)]
pub enum SnapshotMode {
    Skip,
    Check,
    Update(PendingBaselines),
}

impl SnapshotMode {
    pub fn new(is_update: bool) -> Self {
        if is_update { Self::Update(PendingBaselines::default()) } else { Self::Check }
    }

    pub fn get_pending_baselines(&self) -> Option<&PendingBaselines> {
        match self {
            Self::Update(baselines) => Some(baselines),
            Self::Skip | Self::Check => None,
        }
    }
}

impl RunConfig {
    /// The scenario at its first size, in its first variant.
    pub fn new(scenario: Scenario, directory: PathBuf, cancel: Cancel) -> Self {
        let Scenario { file, mut launch, options, matrix, steps } = scenario;
        let typed_variables = steps.iter().filter_map(SecretVariable::from_step);
        launch.typed_variables = typed_variables.map(|variable| variable.name).collect();
        launch.size = matrix.get_size_ranges(&launch)[0].sizes().next().unwrap_or_default();
        let get_first_value = |vary: &Vary| Some((vary.name.clone(), vary.values.first()?.clone()));
        launch.variant = matrix.vary.iter().filter_map(get_first_value).collect();
        launch.terminal = matrix.terminal.first().copied();
        let name = file.as_deref().and_then(Path::file_stem).map(|stem| stem.display().to_string());
        let (snapshot_mode, writes_screenshots) = (SnapshotMode::Check, true);
        Self {
            launch,
            options,
            matrix,
            steps,
            file,
            name,
            copy: 1,
            directory,
            snapshot_mode,
            writes_screenshots,
            cancel,
        }
    }

    /// The same run in another directory, without snapshots and screenshots.
    pub fn again(&self, directory: PathBuf) -> Self {
        Self {
            directory,
            snapshot_mode: SnapshotMode::Skip,
            writes_screenshots: false,
            ..self.clone()
        }
    }

    /// A screenshot's file. `${RUN}`, `${SIZE}` and `${VARIANT}` keep those of several runs apart.
    pub fn resolve_screenshot_path(&self, file: &Path) -> PathBuf {
        let text = file.to_string_lossy();
        let text = text.find("${RUN}").map_or(&text[..], |start| &text[start..]);
        let text = text
            .replace("${SIZE}", &self.launch.size.to_string())
            .replace("${VARIANT}", &self.variant_file_name().unwrap_or_default());
        crate::session::environment::expand(text, &self.directory).into()
    }

    pub fn scenario_name(&self) -> Option<String> {
        self.name.clone()
    }

    /// Such as `MODE=worker,terminal=tmux`.
    pub fn variant_name(&self) -> Option<String> {
        let mut pairs: Vec<String> =
            redact_variant(self).iter().map(|(name, value)| format!("{name}={value}")).collect();
        pairs.extend(self.launch.terminal.map(|name| format!("terminal={name}")));
        let copy = if self.copy > 1 { format!(" #{}", self.copy) } else { String::new() };
        (!pairs.is_empty()).then(|| pairs.join(",") + &copy)
    }

    /// The variant's values as part of a file's name. Other values give another name.
    pub fn variant_file_name(&self) -> Option<String> {
        let mut values: Vec<String> =
            redact_variant(self).iter().map(|(_, value)| escaped(value)).collect();
        let terminal = self.launch.terminal.filter(|name| *name != ProfileName::Default);
        values.extend(terminal.map(|name| name.to_string()));
        let mut name = values.join("+");
        if name.len() > MAX_VARIANT_LENGTH {
            let hash = hash32(name.as_bytes());
            name.replace_range(MAX_VARIANT_LENGTH / 2.., &format!("~{hash}"));
        }
        (!values.is_empty()).then_some(name)
    }
}

fn escaped(value: &str) -> String {
    let byte = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    if value.is_empty() { "%".into() } else { value.bytes().map(byte).collect() }
}
