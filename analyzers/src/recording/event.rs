use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Action;
use crate::screen::Mask;
use crate::{Finding, Micros, Size};

/// The signals that people end an app with. Their numbers are the same on every system.
pub(crate) const ENDING_SIGNALS: [(&str, i32); 5] =
    [("HUP", 1), ("INT", 2), ("QUIT", 3), ("KILL", 9), ("TERM", 15)];

#[derive(Clone, Debug, PartialEq)]
pub enum Event<'a> {
    Output(Cow<'a, [u8]>),
    Input(Cow<'a, [u8]>),
    Resize(Size),
    /// A step begins.
    Step(Action),
    Note(Note),
}

/// An event that asciicast has no code for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Note {
    /// What the terminal replied to queries.
    Answer {
        data: String,
        /// The terminal had echo on.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        echo: bool,
    },
    /// The app stopped writing and blocked, perhaps only until its next tick.
    Pause,
    /// The app blocked with nothing due soon.
    Rest,
    /// The kernel showed that only input can wake the app, so the screen is final until then. It
    /// stands for a wait that was skipped.
    Quiescent,
    Tty(Tty),
    StepEnd(Outcome),
    Mask {
        mask: Mask,
    },
    /// A step sent this signal.
    Signal {
        number: i32,
    },
    ProbeStart,
    ProbeEnd,
    /// The app gave the terminal back and was still there after the wait for its exit.
    Lingered {
        #[serde(rename = "excuse")]
        reason: Option<KeepAliveReason>,
    },
    /// An app in raw mode left the step's input unread for this long, while neither stopped nor
    /// waiting for a child.
    Unresponsive {
        timeout_us: Micros,
    },
    /// A signal stopped the app, so a shell would now have the terminal.
    Suspended,
    /// The responses to queries that were still unread when the app exited.
    UnreadAnswers {
        data: String,
    },
    /// The steps ended while the app was up, so it is being stopped.
    Stop,
    Exit(ExitStatus),
    /// A window's pixels, in a file of the run directory.
    Capture {
        file: String,
    },
    /// The end of what a window's app printed, just before its exit.
    Said {
        text: String,
    },
    /// A finding on a window's pixels that fails no step.
    Found {
        finding: Box<Finding>,
    },
}

/// Why an app that gave the terminal back may rightly live on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeepAliveReason {
    Child,
    Stopped,
    Reading,
    Working,
}

/// The settings of the line discipline that an app changes for raw mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tty {
    pub canonical: bool,
    pub echo: bool,
    pub signals: bool,
    pub maps_input: bool,
    pub maps_output: bool,
    #[serde(default, skip_serializing_if = "SignalCharacters::is_default")]
    pub signal_characters: SignalCharacters,
}

/// The bytes that the line discipline turns into SIGINT, SIGQUIT and SIGTSTP. `None` is disabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignalCharacters {
    pub interrupt: Option<u8>,
    pub quit: Option<u8>,
    pub suspend: Option<u8>,
}

impl Default for SignalCharacters {
    /// Ctrl-C, Ctrl-\\ and Ctrl-Z.
    fn default() -> Self {
        Self { interrupt: Some(0x03), quit: Some(0x1c), suspend: Some(0x1a) }
    }
}

impl From<[Option<u8>; 3]> for SignalCharacters {
    fn from([interrupt, quit, suspend]: [Option<u8>; 3]) -> Self {
        Self { interrupt, quit, suspend }
    }
}

impl SignalCharacters {
    pub fn contains(&self, byte: u8) -> bool {
        [self.interrupt, self.quit, self.suspend].contains(&Some(byte))
    }

    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled: Option<Settled>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Box<Finding>>,
}

crate::keywords! { "way to settle",
    /// How a step knew that the app was done with it.
    pub enum Settled {
        /// The kernel showed it blocked, with nothing due.
        Rest,
        /// It animates or polls, and has drawn since it read the input.
        Animating,
        /// The kernel's view is missing or incomplete, so silence stood for rest.
        Quiet,
        /// It did not come to rest within the bounded wait.
        Busy,
        /// It did not read its input within the bounded wait.
        Unread,
        /// It gave the terminal back.
        Released,
        Ended,
    }
}

/// How an app ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ExitStatus {
    Code {
        code: i32,
    },
    Signal {
        #[serde(rename = "signal")]
        number: i32,
        name: String,
    },
}

impl ExitStatus {
    /// As a shell reports it.
    pub fn status(&self) -> i32 {
        match self {
            Self::Code { code } => *code,
            Self::Signal { number, .. } => 128 + number,
        }
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code { code } => write!(f, "exited with code {code}"),
            Self::Signal { name, .. } => write!(f, "was ended by SIG{name}"),
        }
    }
}
