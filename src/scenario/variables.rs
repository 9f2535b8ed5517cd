//! The values of `env` and `vary`.

use std::ffi::{OsStr, OsString};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

/// `K=V`, or a name alone for a value that is passed on and never stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: Option<OsString>,
}

impl Variable {
    /// The value may be any bytes.
    pub fn from_os_string(text: OsString) -> Result<Self> {
        let mut parts = text.as_encoded_bytes().splitn(2, |&byte| byte == b'=');
        let name = str::from_utf8(parts.next().unwrap_or_default())
            .context("the name of a variable must be UTF-8")?;
        ensure!(
            !name.is_empty() && !name.contains(char::is_whitespace),
            "a variable is NAME=VALUE or NAME, with no blank in the name"
        );
        // SAFETY: the bytes are those of `text` after an ASCII character.
        let value =
            parts.next().map(|value| unsafe { OsStr::from_encoded_bytes_unchecked(value) }.into());
        Ok(Self { name: name.to_owned(), value })
    }
}

impl FromStr for Variable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_os_string(text.into())
    }
}

/// `K=a,b`: a run for each value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vary {
    pub name: String,
    pub values: Vec<String>,
}

impl FromStr for Vary {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Variable { name, value } = text.parse()?;
        let values = value.with_context(|| format!("`{text}` has no values; write {text}=a,b"))?;
        let values = values.to_string_lossy();
        Ok(Self { name, values: values.split(',').map(|value| value.trim().to_owned()).collect() })
    }
}
