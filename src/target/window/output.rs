//! What a window's app prints. It goes through a PTY, since a C library holds back what it writes
//! to a file, and loses it in a crash.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use frameaudit_analyzers::recording::{Secrets, file};
use frameaudit_analyzers::{Size, text};

use crate::target::pty::Device;

/// Hours of a line for each frame fit.
const MAX_KEPT: usize = 256 << 20;
const MAX_LINE: usize = 1 << 20;
/// A backtrace, and the lines before it that say why.
const LAST_LINES: usize = 15;
const LAST_LINE_WIDTH: usize = 300;

pub struct Output {
    pub device: Device,
    /// An app may log each key, so nothing is kept of what it says to a secret.
    is_muted: bool,
    log: File,
    kept: usize,
    buffer: Vec<u8>,
    unfinished: Vec<u8>,
    last_lines: VecDeque<String>,
}

impl Output {
    pub fn attach(command: &mut Command, directory: &Path) -> Result<Self> {
        let device = Device::open(Size::default())?;
        device.attach(command)?;
        command.stdin(Stdio::null());
        Ok(Self {
            device,
            is_muted: false,
            log: File::create(directory.join(file::WINDOW_OUTPUT))?,
            kept: 0,
            buffer: vec![0; 1 << 16],
            unfinished: Vec::new(),
            last_lines: VecDeque::new(),
        })
    }

    /// Logs the whole lines that have come.
    pub fn take(&mut self, secrets: &Secrets) -> Result<()> {
        let length = self.device.read(&mut self.buffer);
        if self.is_muted || length == 0 {
            return Ok(());
        }
        self.unfinished.extend_from_slice(&self.buffer[..length]);
        match self.unfinished.iter().rposition(|&byte| byte == b'\n') {
            Some(last) => self.log(last + 1, secrets),
            None if self.unfinished.len() > MAX_LINE => self.log(self.unfinished.len(), secrets),
            None => Ok(()),
        }
    }

    /// Logs all that has come.
    pub fn flush(&mut self, secrets: &Secrets) -> Result<()> {
        self.take(secrets)?;
        self.log(self.unfinished.len(), secrets)
    }

    pub fn mute(&mut self, is_muted: bool, secrets: &Secrets) -> Result<()> {
        self.flush(secrets)?;
        self.is_muted = is_muted;
        if is_muted {
            self.unfinished.extend(b"[frameaudit: output is left out while a secret is typed]");
        }
        self.log(self.unfinished.len(), secrets)
    }

    fn log(&mut self, length: usize, secrets: &Secrets) -> Result<()> {
        let mut bytes: Vec<u8> = self.unfinished.drain(..length).collect();
        secrets.redact_bytes(&mut bytes);
        let mut lines = String::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            lines.extend([line, "\n"]);
            self.last_lines.push_back(text::excerpt(line, LAST_LINE_WIDTH));
        }
        self.last_lines.drain(..self.last_lines.len().saturating_sub(LAST_LINES));
        if self.kept > MAX_KEPT {
            return Ok(());
        }
        self.kept += lines.len();
        if self.kept > MAX_KEPT {
            lines += "[frameaudit: the rest is past the limit of 256 MiB]\n";
        }
        self.log.write_all(lines.as_bytes()).context("cannot write the app's output")
    }

    pub fn last_lines(&self) -> String {
        Vec::from_iter(self.last_lines.iter().map(String::as_str)).join("\n").trim_end().to_owned()
    }
}
