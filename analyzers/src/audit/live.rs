//! The findings of a run in progress.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;

use crate::checks::Checks;
use crate::log::{AppLog, AppLogParser, Auditor, Log, Options};
use crate::recording::Manifest;
use crate::verification::LiveRecords;
use crate::{Rule, Verdict, text};

/// Rules that need the complete log: a record may be partly written, or still to come.
const FINAL_RULES: [Rule; 4] =
    [Rule::FrameLost, Rule::RouteNotRendered, Rule::NativeTraceMissing, Rule::MalformedRecord];

/// An audit that is repeated during a run, and parses each line of the logs once.
#[derive(Default)]
pub struct LiveAudit {
    auditor: Option<Auditor>,
    /// The end of the last complete line that `auditor` has read.
    offset: u64,
    app_log_parser: AppLogParser,
    /// The same for `app_log_parser`.
    app_log_offset: u64,
    /// The number of leading dumps that have passed verification.
    pub(super) valid_dump_count: usize,
    pub(super) records: Option<LiveRecords>,
}

impl LiveAudit {
    /// The findings so far, without those that are only valid at the end of the run.
    pub fn evaluate(
        &mut self,
        directory: &Path,
        manifest: &Manifest,
        checks: &Checks,
    ) -> Result<Verdict> {
        let audit = super::join(directory, manifest, checks, Options::default(), Some(self))?;
        let mut verdict = audit.verdict;
        verdict.findings.retain(|finding| match finding.rule {
            // Without a frameSeq, it says that no logged frame has completed yet.
            Rule::FrameSlow => finding.at.frame_seq.is_some(),
            rule => !FINAL_RULES.contains(&rule),
        });
        Ok(verdict)
    }

    /// Reads the complete lines that `path` has gained, or all of them if it was truncated.
    pub(super) fn read_log(&mut self, path: &Path, options: &Options) -> Result<Log> {
        let mut file = text::open(path)?;
        if file.metadata()?.len() < self.offset {
            *self = Self::default();
        }
        let auditor = self.auditor.get_or_insert_with(|| Auditor::new(options));
        auditor.set_options(options);
        read_new_lines(&mut file, &mut self.offset, |lines| auditor.read(lines))?;
        Ok(auditor.clone().finish())
    }

    /// As [`read_log`](Self::read_log), for the app log.
    pub(super) fn read_app_log(&mut self, path: &Path) -> Result<AppLog> {
        let mut file = text::open(path)?;
        if file.metadata()?.len() < self.app_log_offset {
            (self.app_log_parser, self.app_log_offset) = Default::default();
        }
        let parser = &mut self.app_log_parser;
        read_new_lines(&mut file, &mut self.app_log_offset, |lines| parser.read(lines))?;
        Ok(parser.clone().finish(path))
    }
}

/// Passes the complete lines of `file` after `offset` to `parse`, and advances `offset`.
fn read_new_lines(
    file: &mut File,
    offset: &mut u64,
    mut parse: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let length = file.metadata()?.len();
    while *offset < length {
        let mut chunk = Vec::new();
        file.seek(SeekFrom::Start(*offset))?;
        let limit = (length - *offset).min(text::MAX_LINE as u64 + 1);
        file.by_ref().take(limit).read_to_end(&mut chunk)?;
        let Some(end) = memchr::memrchr(b'\n', &chunk) else { break };
        parse(&chunk[..=end])?;
        *offset += end as u64 + 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_complete_line_is_read_once_until_the_log_is_truncated() {
        let (file, mut live) = (tempfile::NamedTempFile::new().unwrap(), LiveAudit::default());
        let mut count_frames = |log: &str| {
            std::fs::write(&file, log).unwrap();
            live.read_log(file.path(), &Options::default()).unwrap().runs[0].all.frames
        };
        let [first, second] =
            [1, 2].map(|seq| format!("{{\"stage\":\"frame.submitted\",\"frameSeq\":{seq}}}\n"));
        assert_eq!(count_frames(&format!("{first}{}", &second[..9])), 1);
        // The first line is overwritten, so a second read of it would lose its frame.
        assert_eq!(count_frames(&format!("{}{second}", " ".repeat(first.len()))), 2);
        assert_eq!(count_frames(&second), 1);
    }

    #[test]
    fn each_line_of_the_app_log_is_read_once() {
        let (file, mut live) = (tempfile::NamedTempFile::new().unwrap(), LiveAudit::default());
        let mut count_commands = |log: &str| {
            std::fs::write(&file, log).unwrap();
            live.read_app_log(file.path()).unwrap().commands().count()
        };
        let line = r#"{"ts":"2027-01-01T00:00:00.000Z","scope":"runtime.command","command":"x"}"#;
        assert_eq!(count_commands(&format!("{line}\n")), 1);
        assert_eq!(count_commands(&format!("{}\n{line}\n", " ".repeat(line.len()))), 2);
        assert_eq!(count_commands(&format!("{line}\n")), 1);
    }
}
