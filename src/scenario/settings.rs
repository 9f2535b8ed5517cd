//! The list of settings. A flag and a scenario line are two spellings of one [`Assignment`].

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::keywords;
use frameaudit_analyzers::terminal::{MAX_HISTORY_LIMIT, ProfileName};

use super::words::{self, duration, number};
use super::{Scenario, Variable};

keywords! { "setting",
    #[rustfmt::skip]
    pub enum Setting {
        Command, Size, Cols, Rows, Env, NotSecret, Cwd, Palette, Colors, Terminal, HistoryLimit, Window,
        Isolate, Home, Fixture, Sandbox, NoSandbox, AllowRead, AllowWrite, AllowNetwork,
        Timeout, Settle, Repaint,
        AuditLog, AppLog, NoAudit, Dump, ExpectRoute, MaxLatency, Font,
        Snapshots, Fuzz, Vary, Compare, Repeat,
        Allow, Deny,
    }
}

/// The values that a setting takes, with their name in help text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Switch,
    Optional(&'static str),
    One(&'static str),
    Many(&'static str),
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub setting: Setting,
    pub values: Vec<OsString>,
}

impl Setting {
    /// Its help heading, its values and its help text.
    #[rustfmt::skip]
    pub fn describe(self) -> (&'static str, Arity, &'static str) {
        use Arity::{Many, One, Optional, Switch};
        let [app, driving, evidence, matrix, verdict] = ["The app", "Driving", "Evidence", "Many runs", "Verdict"];
        match self {
            Self::Command => (app, Many("CMD"), "The app and its arguments"),
            Self::Size => (app, Many("COLSxROWS"), "Sizes to run at; either side may be a range, as in 300x24..68 [default: 80x24]"),
            Self::Cols => (app, One("N"), "The width alone"),
            Self::Rows => (app, One("N"), "The height alone"),
            Self::Env => (app, Many("K=V|NAME"), "Set a variable; a name alone passes its value on without storing it"),
            Self::NotSecret => (app, Many("NAME"), "Do not redact this variable, although its name ends in TOKEN, SECRET, PASSWORD or API_KEY"),
            Self::Cwd => (app, One("DIR"), "The app's working directory"),
            Self::Palette => (app, One("dark|light"), "The terminal's default colours [default: dark]"),
            Self::Colors => (app, One("truecolor|256|16|none"), "The colour depth that the terminal reports [default: truecolor]"),
            Self::Terminal => (app, Many("NAME"), "Run once in each terminal profile: default, xterm, tmux, alacritty, ghostty, vscode, silent, or `all` for the real ones"),
            Self::HistoryLimit => (app, One("N"), "The rows of history that the terminal keeps [default: 10000]"),
            Self::Window => (app, Switch, "Run a windowed app under a private Xvfb; sizes are then in pixels [default: 1280x720]"),
            Self::Isolate => ("Isolation", Switch, "Give each launch a new, empty HOME, XDG directories and TMPDIR"),
            Self::Home => ("Isolation", One("DIR"), "As --isolate, with a new copy of DIR as HOME"),
            Self::Fixture => ("Isolation", One("DIR"), "Give each launch a new copy of DIR as its working directory"),
            Self::Sandbox => ("Isolation", Switch, "As --isolate, and deny other writes, your home directory, the network and other processes"),
            Self::NoSandbox => ("Isolation", Switch, "Reduce the sandbox to --isolate"),
            Self::AllowRead => ("Isolation", Many("DIR"), "Let the sandbox read this part of your home directory"),
            Self::AllowWrite => ("Isolation", Many("DIR"), "Let the sandbox read and write here"),
            Self::AllowNetwork => ("Isolation", Switch, "Let the sandbox use the network and Unix sockets"),
            Self::Timeout => (driving, One("DURATION"), "The timeout of each step [default: 10s]"),
            Self::Settle => (driving, One("auto|quiet"), "End a step by the app's process state, or after a time without output [default: auto]"),
            Self::Repaint => (driving, Switch, "Probe for stale cells after every step. The app runs more than once"),
            Self::AuditLog => (evidence, One("FILE"), "Where the app writes its frame-audit log; ${RUN} is the run directory"),
            Self::AppLog => (evidence, One("FILE"), "Where the app writes its own log; ${RUN} is the run directory"),
            Self::NoAudit => (evidence, Switch, "Do not enable the app's logs"),
            Self::Dump => (evidence, Optional("ROUTE"), "Collect the app's drawlists, or those of one route"),
            Self::ExpectRoute => (evidence, Many("NAME"), "Fail if the log has no frame of this route"),
            Self::MaxLatency => (evidence, One("DURATION"), "Fail if a logged frame takes longer"),
            Self::Font => (evidence, Many("FILE"), "A font for the glyphs of a screenshot that the built-in one lacks"),
            Self::Snapshots => (evidence, One("DIR"), "The directory of baselines [default: snapshots/ beside the scenario]"),
            Self::Fuzz => (evidence, One("PERCENT"), "How far a window's pixel may be from its baseline and count as equal"),
            Self::Vary => (matrix, Many("K=a,b"), "Run once for each value of a variable"),
            Self::Compare => (matrix, Switch, "Compare the variants with each other, against a control"),
            Self::Repeat => (matrix, One("N"), "Run this many times, and report where the runs disagree"),
            Self::Allow => (verdict, Many("RULE"), "Leave out the findings of a rule"),
            Self::Deny => (verdict, Many("RULE"), "Fail on a rule, on all `warnings`, or on checks that are `inconclusive`"),
        }
    }
}

impl Assignment {
    pub fn new(setting: Setting, values: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { setting, values: values.into_iter().map(Into::into).collect() }
    }

    /// None if `words` do not start with a setting's name. `--name=value` is accepted too.
    pub(super) fn from_words(words: &[String]) -> Option<Self> {
        let (first, rest) = words.split_first()?;
        let mut parts = first.splitn(2, '=');
        let setting = parts.next()?.trim_start_matches("--").parse().ok()?;
        Some(Self::new(setting, parts.chain(rest.iter().map(String::as_str))))
    }

    /// The settings of lines that are not in a scenario file.
    pub fn parse_lines(lines: &str) -> Result<Vec<Self>> {
        let parse = |line: &str| {
            let mut scenario = Scenario::default();
            scenario.parse_line(line, Path::new(""))?;
            ensure!(scenario.steps.is_empty(), "this is a step, not a setting");
            Ok(Self::from_words(&words::split(line)?))
        };
        lines
            .lines()
            .filter_map(|line| parse(line).with_context(|| format!("`{line}`")).transpose())
            .collect()
    }
}

impl Scenario {
    /// Applies one assignment, whose paths are relative to `base`.
    pub fn assign(
        &mut self,
        Assignment { setting, values }: &Assignment,
        base: &Path,
    ) -> Result<()> {
        let Self { launch, options, matrix, .. } = self;
        let arity = setting.describe().1;
        ensure!(
            !values.is_empty() || matches!(arity, Arity::Switch | Arity::Optional(_)),
            "`{setting}` needs a value"
        );
        let words: Vec<_> = values.iter().map(|value| value.to_string_lossy()).collect();
        let text = words.join(" ");
        let single = || match &values[..] {
            [value] => Ok(value),
            _ => bail!("`{setting}` takes one value; quote it if it has spaces"),
        };
        let path = || {
            single()
                .map(|path| if text.starts_with("${RUN}") { path.into() } else { base.join(path) })
        };
        let switch = || match text.to_ascii_lowercase().as_str() {
            "" | "true" | "on" | "yes" => Ok(true),
            "false" | "off" | "no" => Ok(false),
            _ => bail!("`{setting}` takes no value"),
        };
        let mut list = words
            .iter()
            .flat_map(|word| word.split(','))
            .filter(|item| !item.is_empty())
            .peekable();
        ensure!(
            list.peek().is_some() || !matches!(arity, Arity::Many(_)),
            "`{setting}` needs a value"
        );
        match setting {
            Setting::Command => launch.command.clone_from(values),
            Setting::Size => extend(&mut matrix.size, list.map(str::parse))?,
            Setting::Cols => matrix.cols = Some(number(&text)?),
            Setting::Rows => matrix.rows = Some(number(&text)?),
            Setting::Env => {
                extend(&mut launch.env, values.iter().cloned().map(Variable::from_os_string))?
            }
            Setting::NotSecret => launch.not_secret.extend(list.map(str::to_owned)),
            Setting::Cwd => launch.cwd = Some(path()?),
            Setting::Palette => launch.palette = Some(text.parse()?),
            Setting::Colors => launch.colors = Some(text.parse()?),
            Setting::Terminal => {
                for name in list {
                    match name.eq_ignore_ascii_case("all") {
                        true => matrix.terminal.extend(ProfileName::REAL),
                        false => matrix.terminal.push(name.parse()?),
                    }
                }
            }
            Setting::HistoryLimit => launch.history_limit = Some(parse_history_limit(&text)?),
            Setting::Window => launch.window = switch()?,
            Setting::Isolate => launch.isolation.isolate = switch()?,
            Setting::Home => launch.isolation.home = Some(path()?),
            Setting::Fixture => launch.isolation.fixture = Some(path()?),
            Setting::Sandbox => {
                (launch.isolation.sandbox, launch.isolation.no_sandbox) = (switch()?, false)
            }
            Setting::NoSandbox => launch.isolation.no_sandbox = switch()?,
            Setting::AllowRead => launch.isolation.allow_read.push(path()?),
            Setting::AllowWrite => launch.isolation.allow_write.push(path()?),
            Setting::AllowNetwork => launch.isolation.allow_network = switch()?,
            Setting::Timeout => options.timeout = Some(duration(&text)?),
            Setting::Settle => launch.settle = Some(text.parse()?),
            Setting::Repaint => options.repaint = switch()?,
            Setting::AuditLog => launch.audit_log = Some(path()?),
            Setting::AppLog => launch.app_log = Some(path()?),
            Setting::NoAudit => launch.no_audit = switch()?,
            Setting::Dump if values.is_empty() => launch.dump = Some(None),
            Setting::Dump => launch.dump = Some(Some(single().map(|_| text.clone())?)),
            Setting::ExpectRoute => options.expect_route.extend(list.map(str::to_owned)),
            Setting::MaxLatency => options.max_latency = Some(duration(&text)?),
            Setting::Font => options.font.push(path()?),
            Setting::Snapshots => options.snapshots = Some(path()?),
            Setting::Fuzz => options.fuzz = Some(percent(&text)?),
            Setting::Vary => matrix.vary.push(text.parse()?),
            Setting::Compare => matrix.compare = switch()?,
            Setting::Repeat => matrix.repeat = Some(number(&text)?),
            Setting::Allow => extend(&mut options.policy.allow, list.map(str::parse))?,
            Setting::Deny => extend(&mut options.policy.deny, list.map(str::parse))?,
        }
        Ok(())
    }

    /// Applies flags over the settings of a file. `size`, `terminal` and `expect-route` replace the file's lists.
    pub fn apply_overrides(&mut self, overrides: &[Assignment]) -> Result<()> {
        for assignment in overrides {
            match assignment.setting {
                Setting::Size => {
                    (self.matrix.size, self.matrix.cols, self.matrix.rows) = Default::default()
                }
                Setting::ExpectRoute => self.options.expect_route.clear(),
                Setting::Terminal => self.matrix.terminal.clear(),
                _ => {}
            }
        }
        let [font_count, env_count] = [self.options.font.len(), self.launch.env.len()];
        let mut variants = std::mem::take(&mut self.matrix.vary);
        overrides.iter().try_for_each(|assignment| self.assign(assignment, Path::new("")))?;
        // The first font that has a glyph draws it.
        self.options.font.rotate_left(font_count);
        // Flags select among the file's variants in place, so that each keeps its baselines' name.
        variants.retain_mut(|vary| {
            let varied = self.matrix.vary.extract_if(.., |added| added.name == vary.name).last();
            let variable =
                self.launch.env[env_count..].iter().rfind(|variable| variable.name == vary.name);
            match (varied, variable.map(|variable| variable.value.as_ref()?.to_str())) {
                (Some(varied), _) => *vary = varied,
                (_, Some(Some(value))) => vary.values = vec![value.to_owned()],
                (_, inherited) => return inherited.is_none(),
            }
            true
        });
        self.matrix.vary.splice(..0, variants);
        Ok(())
    }
}

fn parse_history_limit(text: &str) -> Result<u32> {
    let limit = text.parse().ok().filter(|limit| *limit <= MAX_HISTORY_LIMIT);
    limit.with_context(|| format!("`{text}` is not a row count from 0 to {MAX_HISTORY_LIMIT}"))
}

pub fn percent(text: &str) -> Result<f64> {
    let number =
        text.trim_end_matches('%').parse().ok().filter(|number| (0.0..=100.0).contains(number));
    number.with_context(|| format!("`{text}` is not a percentage from 0 to 100"))
}

fn extend<T>(list: &mut Vec<T>, mut items: impl Iterator<Item = Result<T>>) -> Result<()> {
    items.try_for_each(|item| item.map(|item| list.push(item)))
}
