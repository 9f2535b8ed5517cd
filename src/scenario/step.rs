//! What a step asks for.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use frameaudit_analyzers::recording::Action;
use frameaudit_analyzers::screen::{Locator, Mask, Pattern};
use frameaudit_analyzers::{Pos, Region, Size};

use super::Expectation;
use super::signal::SignalName;
use crate::scenario::input::mouse::{Button, Direction};
use crate::scenario::input::{Code, Key, Modifiers};

#[derive(Clone, Debug)]
pub struct Step {
    /// What the recording holds of it, which reads back as the same step.
    pub action: Action,
    pub operation: Operation,
    /// In place of the run's timeout.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Input(Input),
    Theme(Key),
    Sleep(Duration),
    /// May return in mid-frame.
    Wait(Expectation),
    WaitFrames(u64),
    WaitLog(Pattern),
    /// Judges whole frames only.
    Expect(Expectation),
    Mask(Mask),
    Snapshot {
        name: String,
        region: Option<Region>,
        /// In percent, in place of the run's.
        fuzz: Option<f64>,
        /// The history rows are above the screen's, and `region` counts from the first of them.
        has_history: bool,
    },
    Screenshot {
        file: PathBuf,
        region: Option<Region>,
        has_history: bool,
    },
    Exit(i32),
}

/// Something done to the app.
#[derive(Clone, Debug)]
pub enum Input {
    Keys {
        keys: Vec<Key>,
        hold: Option<Duration>,
    },
    Type(Typed),
    Paste(Typed),
    Click {
        at: Spot,
        button: Button,
        modifiers: Modifiers,
        count: u16,
    },
    Hover {
        at: Spot,
        modifiers: Modifiers,
    },
    Drag {
        from: Pos,
        to: Pos,
        button: Button,
        modifiers: Modifiers,
    },
    /// With no place given, in the middle of the screen.
    Scroll {
        direction: Direction,
        at: Option<Pos>,
        modifiers: Modifiers,
        count: u16,
    },
    Focus(bool),
    Resize(Size),
    Signal(SignalName),
}

impl Input {
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Type(typed) | Self::Paste(typed) if typed.is_secret())
    }
}

#[derive(Clone, Debug)]
pub enum Typed {
    Text(String),
    /// The name of the variable that holds it.
    Secret(String),
    /// A secret whose value another process has read.
    Handed(String),
}

impl Typed {
    pub fn text(&self) -> Result<String> {
        match self {
            Self::Text(text) | Self::Handed(text) => Ok(text.clone()),
            // The error of `var` could quote the value.
            Self::Secret(name) => {
                std::env::var(name).ok().with_context(|| format!("the variable {name} is not set"))
            }
        }
    }

    pub fn is_secret(&self) -> bool {
        !matches!(self, Self::Text(_))
    }
}

#[derive(Clone, Debug)]
pub enum Spot {
    At(Pos),
    Text(Locator),
}

impl Step {
    /// The secret that this step types.
    pub fn secret(&self) -> Result<Option<String>> {
        match &self.operation {
            Operation::Input(Input::Type(typed) | Input::Paste(typed)) if typed.is_secret() => {
                typed.text().map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Refuses a step that cannot work on this kind of target, or with this environment.
    pub fn check(&self, window: bool) -> Result<()> {
        self.secret()?;
        let reads_text = match &self.operation {
            Operation::Wait(_)
            | Operation::Expect(_)
            | Operation::Theme(_)
            | Operation::Mask(Mask::Regex(_)) => true,
            Operation::Input(
                Input::Click { at: Spot::Text(_), .. } | Input::Hover { at: Spot::Text(_), .. },
            ) => true,
            Operation::Input(Input::Paste(_) | Input::Focus(_)) if window => {
                bail!("`{self}` is for terminals only")
            }
            Operation::Input(Input::Keys { keys, hold }) if !window => {
                ensure!(
                    hold.is_none(),
                    "`--hold` needs `--window`: a terminal does not tell how long a key is down"
                );
                let is_modifier =
                    |key: &Key| matches!(key.code, Code::Named(named) if named.is_modifier());
                ensure!(
                    !keys.iter().any(is_modifier),
                    "a terminal sends nothing for a modifier alone; join it to a key, as in `ctrl+c`"
                );
                false
            }
            Operation::Input(Input::Resize(size)) if !window => {
                size.for_terminal().map(|_| false)?
            }
            Operation::Snapshot { has_history: true, .. }
            | Operation::Screenshot { has_history: true, .. }
                if window =>
            {
                true
            }
            Operation::Snapshot { fuzz: Some(_), .. } if !window => {
                bail!("`--fuzz` needs `--window`: cells are compared exactly")
            }
            Operation::Screenshot { file, .. } if window => {
                let is_png =
                    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
                ensure!(
                    is_png,
                    "a window has pixels and no text, so its screenshot must be a .png file"
                );
                false
            }
            _ => false,
        };
        ensure!(
            !(window && reads_text),
            "`{self}` reads text, and a window has only pixels; use `snapshot` or `wait --frames N`"
        );
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.action.fmt(f)
    }
}
