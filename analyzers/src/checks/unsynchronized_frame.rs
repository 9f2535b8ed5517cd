//! A frame that takes a terminal several reads came outside a synchronized update.

use super::Check;
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict};

/// The most that one read from a Linux PTY returns. A terminal may paint between two reads.
const MAX_READ_BYTES: u64 = 4096;

#[derive(Default)]
pub struct UnsynchronizedFrame {
    frames: Repeated,
}

impl Observer for UnsynchronizedFrame {
    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (damage, changed) = terminal.committed();
        // A frame that the start of an update ends is charged that update's bytes too.
        let is_before_update = terminal.modes().has(Mode::SynchronizedUpdate);
        let byte_count = if is_before_update { damage.written } else { frame.bytes };
        // Output that only scrolls the main screen is a stream, with no frames to tear.
        let is_stream =
            damage.moved && !damage.erased && !terminal.modes().has(Mode::AlternateScreen);
        if frame.synchronized
            || now.fresh
            || byte_count <= MAX_READ_BYTES
            || is_stream
            || changed.is_empty()
        {
            return;
        }
        self.frames.hit(|| {
            let message = format!(
                "a frame of {byte_count} bytes came outside a synchronized update; a terminal reads \
                 {MAX_READ_BYTES} bytes at a time and may show part of it, so put `CSI ? 2026 h` \
                 before each frame and `CSI ? 2026 l` after it"
            );
            let finding = Finding::new(Rule::UnsynchronizedFrame, message).at(now.location());
            finding.region(changed.bounds()).blame(Layer::Renderer)
        });
    }
}

impl Check for UnsynchronizedFrame {
    fn report(&self, verdict: &mut Verdict) {
        self.frames.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    fn is_reported(output: &str) -> bool {
        let script = Script::new().out("start").key("j").out(output);
        script.get_raw_verdict().has(Rule::UnsynchronizedFrame)
    }

    #[test]
    fn only_a_large_frame_outside_an_update_is_reported() {
        let format_frame = |cell_count| format!("\x1b[H{}", "\x1b[31mx\x1b[m".repeat(cell_count));
        let large = format_frame(500);
        assert!(is_reported(&large));
        assert!(!is_reported(&format_frame(400)));
        assert!(!is_reported(&format!("\x1b[?2026h{large}\x1b[?2026l")));
        assert!(!is_reported(&format!("a\x1b[?2026h{large}\x1b[?2026l")));
        assert!(!is_reported(&"a line of a log\r\n".repeat(500)));
        assert_eq!(Script::new().out("start").key("j").out(&large).rules(), []);
    }
}
