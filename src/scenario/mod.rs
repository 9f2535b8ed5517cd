//! Scenarios: settings, then a step a line. Every interface uses this one grammar.

mod config;
mod display;
mod expectation;
mod grammar;
pub mod input;
mod isolation;
pub mod locator;
mod screenshot;
mod settings;
pub mod signal;
mod sizes;
mod step;
mod variables;
pub mod words;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::recording::Verb;
use frameaudit_analyzers::text;
use strum::VariantArray;

pub use self::config::{LaunchConfig, MatrixOptions, RunOptions, Settle};
pub use self::expectation::{Expectation, Subject};
pub use self::screenshot::ScreenshotFormat;
pub use self::settings::{Arity, Assignment, Setting, percent};
pub use self::sizes::SizeRange;
pub use self::step::{Input, Operation, Spot, Step, Typed};
pub use self::variables::{Variable, Vary};

#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "public only for the fuzz target")]
pub struct Scenario {
    pub file: Option<PathBuf>,
    pub launch: LaunchConfig,
    pub options: RunOptions,
    pub matrix: MatrixOptions,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// Reads a file, with `overrides` over its settings.
    pub fn read(file: &Path, overrides: &[Assignment]) -> Result<Self> {
        Self::parse(&text::read(file)?, file, overrides)
    }

    /// A scenario with no file and no steps.
    pub fn from_settings(settings: &[Assignment]) -> Result<Self> {
        let mut scenario = Self::default();
        scenario.apply_overrides(settings).map(|()| scenario)
    }

    /// As [`read`](Self::read), with `source` as the contents of `file`.
    pub fn parse(source: &str, file: &Path, overrides: &[Assignment]) -> Result<Self> {
        let base = file.parent().unwrap_or(Path::new(""));
        let locate = |line: usize| format!("{}:{line}", file.display());
        let mut scenario = Self { file: Some(file.to_owned()), ..Self::default() };
        let mut step_lines = Vec::new();
        for (number, line) in (1..).zip(source.replace("\r\n", "\n").split(['\n', '\r'])) {
            scenario.parse_line(line, base).with_context(|| locate(number))?;
            step_lines.resize(scenario.steps.len(), number);
        }
        // The words of a file's command are paths in a file too.
        if !base.is_empty() && overrides.iter().all(|flag| flag.setting != Setting::Command) {
            scenario.launch.cwd.get_or_insert_with(|| base.to_owned());
        }
        let lacked_variants = scenario.matrix.compare && !scenario.matrix.has_variants();
        scenario.apply_overrides(overrides)?;
        ensure!(
            !lacked_variants || scenario.matrix.has_variants(),
            "{}: `compare` needs two variants; add `vary K=a,b`",
            file.display()
        );
        for (step, number) in scenario.steps.iter().zip(step_lines) {
            step.check(scenario.launch.window).with_context(|| locate(number))?;
        }
        Ok(scenario)
    }

    fn parse_line(&mut self, line: &str, base: &Path) -> Result<()> {
        let words = words::split(line.trim_start())?;
        let Some(first) = words.first() else { return Ok(()) };
        if let Some(assignment) = Assignment::from_words(&words) {
            let setting = assignment.setting;
            ensure!(
                self.steps.is_empty(),
                "`{setting}` is a setting, so it must come before the first step"
            );
            self.assign(&assignment, base)?;
        } else if first.eq_ignore_ascii_case("keys") || first.parse::<Verb>().is_ok() {
            self.steps.extend(Step::parse_words(&words, base)?);
        } else if first.starts_with("<<<<<<<") {
            bail!("the file has merge-conflict marks");
        } else {
            let settings = Setting::VARIANTS.iter().map(|&setting| setting.into());
            let known = Verb::VARIANTS.iter().map(|&verb| verb.into()).chain(settings);
            return Err(text::unknown_word("step or setting", first, known));
        }
        Ok(())
    }

    /// Appends steps that come from no file.
    pub fn extend(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            step.check(self.launch.window).with_context(|| format!("step `{step}`"))?;
            self.steps.push(step.clone());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str, flags: &str) -> Result<Scenario> {
        Scenario::parse(source, Path::new("dir/a.scenario"), &Assignment::parse_lines(flags)?)
    }

    #[test]
    fn a_file_means_the_same_however_it_was_saved() {
        let clean = "command node 'my app.mjs'\nsize 300x68\nenv A=1\n\nwait Bridge\nkey 3\nexit\n";
        let saved = "# note\r\nCOMMAND node \"my app.mjs\"  \r\n\t--size=300X68\r\nEnv A=1\r\n\r\n  Wait Bridge # up\r\nKEY 3\r\nexit 0";
        let [clean, saved] =
            [clean, saved].map(|source| format!("{:?}", parse(source, "").unwrap()));
        assert_eq!(clean, saved);
    }

    #[test]
    fn flags_override_the_file_and_paths_are_relative_to_it() {
        let flags = "rows 9\nenv M=b";
        let scenario =
            parse("command app\nsize 100x30\nvary M=a,b\naudit-log a.log\n", flags).unwrap();
        assert_eq!(scenario.matrix.get_size_ranges(&scenario.launch), ["100x9".parse().unwrap()]);
        assert_eq!(scenario.matrix.vary, ["M=b".parse().unwrap()]);
        assert_eq!(scenario.launch.cwd.unwrap(), Path::new("dir"));
        assert_eq!(scenario.launch.audit_log.unwrap(), Path::new("dir/a.log"));
    }

    #[test]
    fn errors_have_a_file_and_a_line() {
        let error = |source| format!("{:#}", parse(source, "").unwrap_err());
        assert_eq!(
            error("\nsise 1x1"),
            "dir/a.scenario:2: unknown step or setting `sise`; did you mean `size`?"
        );
        assert!(error("key a\nsize 1x1").starts_with("dir/a.scenario:2: `size` is a setting"));
        assert!(
            error("window\n\nkey a\nexpect x")
                .starts_with("dir/a.scenario:4: `expect x` reads text")
        );
    }
}
