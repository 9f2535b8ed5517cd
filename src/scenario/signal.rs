//! The argument of a `signal` step.

use std::str::FromStr;

use anyhow::{Error, Result};
use frameaudit_analyzers::text;

pub const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM \
    CHLD CONT STOP TSTP TTIN TTOU XCPU XFSZ VTALRM PROF WINCH SYS";

/// One of [`NAMES`], or the number of a standard signal, whose meaning depends on the system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignalName(pub String);

impl FromStr for SignalName {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let upper = word.to_ascii_uppercase();
        let name = upper.trim_prefix("SIG");
        if NAMES.split(' ').any(|known| known == name) || matches!(name.parse(), Ok(1..=31)) {
            Ok(Self(name.to_owned()))
        } else {
            Err(text::unknown_word("signal", name, NAMES.split(' ')))
        }
    }
}
