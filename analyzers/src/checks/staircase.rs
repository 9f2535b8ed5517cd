//! Lines end in LF without CR while the tty does not add one, so each starts where the last ended.

use super::Check;
use crate::recording::{Event, Note};
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict};

/// curses sends LF to move down, which a diagonal of short pieces of text can make it do repeatedly.
const MIN_LINE_LENGTH: usize = 4;
/// The lines in a row that fire the rule: on the main screen, and on the alternate one, where curses draws.
const MIN_LINE_COUNTS: [u32; 2] = [2, 3];
/// Only the end of a longer line is kept, which bounds the work for each LF.
const MAX_LINE_LENGTH: usize = 1024;

#[derive(Default)]
pub struct Staircase {
    /// The current mode would not do: the app may have left raw mode before its output is read.
    has_disabled_mapping: bool,
    /// The end of the output after its last LF.
    partial_line: Vec<u8>,
    /// The consecutive lines that ended in a bare LF, and the largest such count in this frame.
    line_count: u32,
    max_line_count: u32,
    findings: Repeated,
}

/// The count of the bytes other than spaces after the last control in `line`, and whether it has no
/// control. SGR and EL do not count as controls, since they leave the cursor in place.
fn measure_text(line: &[u8]) -> (usize, bool) {
    let (mut length, mut is_plain, mut bytes) = (0, true, line.iter());
    while let Some(&byte) = bytes.next() {
        let moves_cursor = match byte {
            0x1b => {
                bytes.next() != Some(&b'[')
                    || !matches!(bytes.find(|byte| **byte >= 0x40), Some(b'm' | b'K'))
            }
            b' ' | b'\t' => false,
            ..0x20 => true,
            _ => {
                length += 1;
                false
            }
        };
        if moves_cursor {
            (length, is_plain) = (0, false);
        }
    }
    (length, is_plain)
}

impl Staircase {
    fn append_text(&mut self, text: &[u8]) {
        self.partial_line.extend_from_slice(&text[text.len().saturating_sub(MAX_LINE_LENGTH)..]);
        self.partial_line.drain(..self.partial_line.len().saturating_sub(MAX_LINE_LENGTH));
    }

    fn add_output(&mut self, output: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', output) {
            let line = &output[std::mem::replace(&mut start, end + 1)..end];
            if line.ends_with(b"\r") {
                self.line_count = 0;
            } else {
                self.append_text(line);
                let (length, is_plain) = measure_text(&self.partial_line);
                let earlier_count = if is_plain { self.line_count } else { 0 };
                self.line_count = earlier_count + u32::from(length >= MIN_LINE_LENGTH);
                self.max_line_count = self.max_line_count.max(self.line_count);
            }
            self.partial_line.clear();
        }
        self.append_text(&output[start..]);
    }
}

impl Observer for Staircase {
    fn event(&mut self, event: &Event, _: &PlaybackState, _: &Emulator) {
        match event {
            Event::Note(Note::Tty(tty)) => self.has_disabled_mapping |= !tty.maps_output,
            Event::Output(output) if self.has_disabled_mapping => self.add_output(output),
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let is_full_screen = terminal.modes().has(Mode::AlternateScreen);
        if std::mem::take(&mut self.max_line_count) < MIN_LINE_COUNTS[usize::from(is_full_screen)]
            || terminal.modes().has(Mode::Newline)
        {
            return;
        }
        self.findings.hit(|| {
            let message = "lines end in LF without CR in raw mode, so each starts in the column where \
                           the previous one ended; end them in CR LF, or leave OPOST on";
            let finding = Finding::new(Rule::Staircase, message).at(now.location());
            finding.region(terminal.committed().0.touched.bounds()).blame(Layer::App)
        });
    }
}

impl Check for Staircase {
    fn report(&self, verdict: &mut Verdict) {
        // The lines of a traceback or a log have the same form, and another remedy.
        if !verdict.has(Rule::ErrorOutput) && !verdict.has(Rule::AppCrashed) {
            self.findings.report(verdict);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    fn list_rules(bursts: &[&str]) -> Vec<Rule> {
        bursts
            .iter()
            .fold(Script::new().enter_raw_mode(), |script, burst| script.out(burst))
            .rules()
    }

    #[test]
    fn consecutive_bare_line_feeds_are_found_however_the_reads_fall() {
        assert_eq!(list_rules(&["first\n\x1b[1msecond\x1b[m\n"]), [Rule::Staircase]);
        assert_eq!(list_rules(&["\x1b[Hfi", "rst\n", "\nsec", "ond\n"]), [Rule::Staircase]);
        assert_eq!(list_rules(&["\x1b[?1049hfirst\nsecond\nthird\n"]), [Rule::Staircase]);
    }

    #[test]
    fn line_feeds_that_only_move_the_cursor_pass() {
        let outputs = [
            "first\r\nsecond\r\n",
            "first\n\rsecond\n\rthird\n",
            "first\n\x1b[Gsecond\n\x1b[Gthird\n",
            "first\n\x08\x08second\n\x08\x08third\n",
            "\\\n\\\n\\\n\\\n",
            "\x1b[20hfirst\nsecond\n",
            "\x1b[?1049hfirst\nsecond\n",
        ];
        for output in outputs {
            assert_eq!(list_rules(&[output]), [], "{output:?}");
        }
        assert_eq!(list_rules(&["first\r", "\nsecond\r", "\n"]), []);
    }
}
