//! From a report to stdout and an exit code.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use frameaudit_analyzers::{Denied, Policy, Rule};

use crate::report::print::TextOptions;
use crate::report::{self, Report, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Junit,
    /// The output of Rezi's report script; only for `audit` of a log
    Classic,
}

/// The flags of every command that gives a verdict.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Verdict")]
pub struct Output {
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub format: Format,
    /// Leave out the findings of a rule
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub allow: Vec<Rule>,
    /// Fail on a rule, on all `warnings`, or on checks that are `inconclusive`
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub deny: Vec<Denied>,
}

impl Output {
    pub fn policy(&self) -> Policy {
        Policy { allow: self.allow.clone(), deny: self.deny.clone() }
    }

    pub fn emit(&self, report: Report) -> Result<ExitCode> {
        print_report(&report, self.format.for_report()?)
    }
}

impl Format {
    /// Fails for `classic`. Commands that read no log call it before they do any work.
    pub fn for_report(self) -> Result<report::Format> {
        match self {
            Self::Table => Ok(report::Format::Table),
            Self::Json => Ok(report::Format::Json),
            Self::Junit => Ok(report::Format::Junit),
            Self::Classic => bail!("`--format classic` is for `audit` of a frame-audit log"),
        }
    }
}

pub fn print_report(report: &Report, format: report::Format) -> Result<ExitCode> {
    let mut bytes = Vec::new();
    report.write(&mut bytes, format, get_text_options())?;
    write(&bytes).map(|()| exit_code(report.status))
}

/// If stdout is a terminal: its width, and colour unless `NO_COLOR` is set.
pub fn get_text_options() -> TextOptions {
    if !io::stdout().is_terminal() {
        return TextOptions::PLAIN;
    }
    let columns = crossterm::terminal::size().map_or(0, |(columns, _)| columns);
    let has_color = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    TextOptions { width: columns.max(TextOptions::PLAIN.width), has_color }
}

pub fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(u8::from(status == Status::Fail))
}

/// Writes to stdout. A reader that closes the pipe, such as `head`, changes no exit code.
pub fn write(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}
