//! Moves bytes both ways without ever blocking on the app, and records them.

use std::collections::VecDeque;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Context;
use frameaudit_analyzers::Size;
use frameaudit_analyzers::recording::{Event, Note};

use super::pending_output::PendingOutput;
use super::sent_bytes::SentBytes;
use crate::os::cancel::{Cancel, Cancelled};
use crate::os::pty::Device;
use crate::os::{self, Interest, Process, Signal};
use crate::target::Result;
use crate::target::recorder::EventRecorder;

/// One event of output. A full repaint of a large screen fits.
const MAX_CHUNK_LENGTH: usize = 1 << 17;
/// An app that asks and never reads gets no more answers than this.
const MAX_UNSENT: usize = 1 << 20;
/// The most that the kernel hands over at once. After less, the app has paused.
const FULL_READ: usize = 4095;
/// Continuous output is evaluated no more often than a display would show it.
const BATCH_DURATION: Duration = Duration::from_millis(16);
/// Time for a hung-up app to remove its lock files, and the like.
const HANG_UP_TIMEOUT: Duration = Duration::from_millis(200);

pub struct PtyConnection {
    // Dropped before the device, so that no app sees its terminal vanish.
    pub process: Process,
    pub device: Device,
    pub last_output: Instant,
    pub pending_output: PendingOutput,
    pub sent_bytes: SentBytes,
    cancel: Cancel,
    unsent: VecDeque<u8>,
    buffer: Vec<u8>,
    pub has_ended: bool,
}

impl PtyConnection {
    pub fn start(
        mut command: Command,
        sandbox: Option<&os::SandboxPolicy>,
        size: Size,
        cancel: Cancel,
        recorder: &mut EventRecorder,
    ) -> Result<Self> {
        let device = Device::open(size).context("cannot open a PTY")?;
        device.attach(&mut command)?;
        device.tty().map_or(Ok(()), |tty| recorder.note(Note::Tty(tty)))?;
        Ok(Self {
            process: Process::spawn(command, Some(&device), sandbox)?,
            device,
            last_output: Instant::now(),
            cancel,
            unsent: VecDeque::new(),
            buffer: vec![0; MAX_CHUNK_LENGTH],
            pending_output: PendingOutput::default(),
            sent_bytes: SentBytes::default(),
            has_ended: false,
        })
    }

    pub fn send_input(&mut self, bytes: &[u8], recorder: &mut EventRecorder) -> Result<()> {
        // Even the length of each character would tell something.
        let shown = if self.pending_output.is_typing_secret { b"*" } else { bytes };
        recorder.record(&Event::Input(shown.into()))?;
        self.unsent.extend(bytes);
        self.sent_bytes.add_input(bytes);
        self.write();
        Ok(())
    }

    /// To whatever holds the terminal, as a key would send it.
    pub fn send_signal(&self, signal: Signal) {
        signal.send_to_group(self.device.foreground().unwrap_or(self.process.pid()));
    }

    pub fn has_unread_input(&self) -> bool {
        !self.unsent.is_empty() || self.device.count_unread_input() > 0
    }

    fn write(&mut self) {
        if !self.unsent.is_empty() {
            let written = self.device.write(self.unsent.as_slices().0);
            self.unsent.drain(..written);
        }
    }

    /// Waits for output or the app's end, at most until `until`. True if either came.
    pub fn exchange(&mut self, recorder: &mut EventRecorder, until: Instant) -> Result<bool> {
        let interests = [
            Interest::read(&self.cancel),
            Interest::new(&self.device, true, !self.unsent.is_empty()).only_if(!self.has_ended),
            Interest::read(&self.process).only_if(!self.has_ended),
        ];
        let [cancelled, ready, ended] = os::poll(interests, until)?;
        if cancelled {
            return Err(Cancelled.into());
        }
        let has_output = (ready || ended) && self.read(recorder)?;
        self.write();
        if ended {
            // The kernel holds less than one chunk, so all that the app wrote has been read.
            self.flush_output(recorder)?;
            self.has_ended = true;
            self.record_unread_answers(recorder)?;
            recorder.note(Note::Exit(self.process.read_exit_status()))?;
        }
        Ok(has_output || ended)
    }

    /// Records the output that is there, and goes on for a moment while more keeps coming.
    fn read(&mut self, recorder: &mut EventRecorder) -> Result<bool> {
        let (start, mut taken) = (Instant::now(), 0);
        let mut length = self.device.read(&mut self.buffer);
        self.record_tty(recorder)?;
        while length > 0 {
            (self.last_output, taken) = (Instant::now(), taken + length);
            self.pending_output.bytes.extend_from_slice(&self.buffer[..length]);
            let mut record = || self.pending_output.record_complete(recorder);
            length = if length < FULL_READ || start.elapsed() > BATCH_DURATION {
                record().map(|()| 0)?
            } else if taken < MAX_CHUNK_LENGTH {
                record().map(|()| self.device.read(&mut self.buffer))?
            } else {
                let (length, recorded) = self.device.read_during(&mut self.buffer, record);
                recorded.map(|()| length)?
            };
            self.send_answers(recorder)?;
            self.record_tty(recorder)?;
        }
        Ok(taken > 0)
    }

    pub fn record_tty(&self, recorder: &mut EventRecorder) -> Result<()> {
        let changed = self.device.tty().filter(|&tty| recorder.now().tty != Some(tty));
        changed.map_or(Ok(()), |tty| Ok(recorder.note(Note::Tty(tty))?))
    }

    /// Records the output that is pending.
    pub fn flush_output(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        self.pending_output.record_all(recorder)?;
        self.send_answers(recorder)
    }

    fn send_answers(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        let answers = recorder.terminal().take_answers();
        if !answers.is_empty() && self.unsent.len() < MAX_UNSENT {
            let echo = self.device.tty().is_some_and(|tty| tty.echo);
            self.unsent.extend(&answers);
            self.sent_bytes.add_answers(&answers);
            self.write();
            recorder.note(Note::Answer { data: String::from_utf8_lossy_owned(answers), echo })?;
        }
        Ok(())
    }

    /// Records the responses that a shell would now read as typed text.
    fn record_unread_answers(&self, recorder: &mut EventRecorder) -> Result<()> {
        // A terminal that was hung up has no input left.
        let count = self.device.count_remaining_input().unwrap_or(0) + self.unsent.len();
        let answers = self.sent_bytes.get_answers(count);
        if !answers.is_empty() {
            recorder.note(Note::UnreadAnswers { data: String::from_utf8_lossy_owned(answers) })?;
        }
        Ok(())
    }

    pub fn hang_up(&mut self) {
        if self.has_ended {
            return;
        }
        for signal in [Signal::HUP, Signal::CONT] {
            self.send_signal(signal);
            signal.send_to_group(self.process.pid());
        }
        self.has_ended = self.process.wait(HANG_UP_TIMEOUT);
    }
}
