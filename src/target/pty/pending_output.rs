//! Output that has been read but cannot be recorded yet: a cut character, or part of a secret.

use anyhow::Result;
use frameaudit_analyzers::terminal::cut_character;

use crate::target::recorder::EventRecorder;

/// The most output that is buffered to find a secret in it.
const MAX_PENDING_LENGTH: usize = 1 << 20;

#[derive(Default)]
pub struct PendingOutput {
    pub bytes: Vec<u8>,
    /// While a secret is typed, its whole echo is buffered, to be redacted in one piece.
    pub is_typing_secret: bool,
}

impl PendingOutput {
    /// Records what need not wait for the app to pause.
    pub fn record_complete(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        let may_wait = !recorder.secrets.is_empty() && self.bytes.len() <= MAX_PENDING_LENGTH;
        if may_wait {
            Ok(())
        } else {
            self.record(self.bytes.len() - cut_character(&self.bytes), recorder)
        }
    }

    pub fn record_all(&mut self, recorder: &mut EventRecorder) -> Result<()> {
        self.record(self.bytes.len(), recorder)
    }

    fn record(&mut self, length: usize, recorder: &mut EventRecorder) -> Result<()> {
        if length > 0 {
            recorder.record_output(&self.bytes[..length], self.is_typing_secret)?;
        }
        self.bytes.drain(..length);
        Ok(())
    }
}
