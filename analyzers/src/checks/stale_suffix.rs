//! A status line is rewritten with shorter text and not erased. This is `stale-cells`, for apps that
//! a probe cannot make repaint.

use super::Check;
use crate::recording::{Event, Note};
use crate::screen::Screen;
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Pos, Region, Repeated, Rule, Severity, Verdict, text};

/// Fewer are a spinner or a counter, which an app may update alone before a constant text.
const MIN_CHANGED_LETTER_COUNT: usize = 4;

#[derive(Default)]
pub struct StaleSuffix {
    /// The end of the last frame's line, if that frame only printed one from the first column.
    line_end: Option<Pos>,
    /// Whether the pending frame's line ends inside a word of the previous one.
    splits_word: bool,
    /// The first stale cell and its finding, until it is known that the next frame does not erase it.
    suspect: Option<(Pos, Finding)>,
    findings: Repeated,
}

/// The position after the pending frame's text, if that is one unbroken line from the first column.
fn get_line_end(terminal: &Emulator) -> Option<Pos> {
    let damage = terminal.pending();
    if damage.erased || damage.moved || terminal.modes().has(Mode::AlternateScreen) {
        return None;
    }
    let operations = damage.operations.as_slice();
    let start = Pos::new(0, operations.first()?.row);
    operations.iter().try_fold(start, |end, operation| {
        (Pos::new(operation.cols.start, operation.row) == end)
            .then_some(Pos { col: operation.cols.end, ..end })
    })
}

fn is_letter(screen: &Screen, pos: Pos) -> bool {
    screen.size().contains(pos) && screen.cell(pos).glyph.base().is_alphabetic()
}

impl StaleSuffix {
    fn confirm_suspect(&mut self) {
        if let Some((_, finding)) = self.suspect.take() {
            self.findings.hit(|| finding);
        }
    }
}

impl Observer for StaleSuffix {
    fn event(&mut self, event: &Event, _: &PlaybackState, _: &Emulator) {
        match event {
            Event::Resize(_) => (self.line_end, self.suspect) = (None, None),
            Event::Note(Note::Rest | Note::Exit(_) | Note::Stop) => self.confirm_suspect(),
            _ => {}
        }
    }

    fn frame_ending(&mut self, now: &PlaybackState, terminal: &Emulator) {
        let (end, screen) = (get_line_end(terminal), terminal.screen());
        let previous_end = std::mem::replace(&mut self.line_end, end);
        // A field of fixed width ends between two words.
        // A line editor, which is in raw mode, keeps the suffix that two lines share on purpose.
        let is_raw = now.tty.is_some_and(|tty| !tty.canonical);
        self.splits_word = !is_raw
            && end.zip(previous_end).is_some_and(|(end, previous)| {
                end.row == previous.row
                    && (1..previous.col).contains(&end.col)
                    && is_letter(screen, end)
                    && is_letter(screen, Pos { col: end.col - 1, ..end })
            });
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let ((damage, changed), screen) = (terminal.committed(), terminal.screen());
        self.suspect.take_if(|(pos, _)| damage.replaced || damage.touched.contains(*pos));
        self.confirm_suspect();
        let Some(end) = self.line_end.filter(|_| self.splits_word) else { return };
        let letter_count = changed.iter().filter(|&pos| is_letter(screen, pos)).count();
        if letter_count >= MIN_CHANGED_LETTER_COUNT {
            let message = format!(
                "a line was rewritten with shorter text, and keeps the end of the old text: `{}`; \
                 send `CSI K` after the text",
                text::excerpt(screen.row_text(end.row).trim(), 80)
            );
            let last_text = screen.row(end.row).iter().rposition(|cell| !cell.glyph.is_blank());
            let region = last_text.map(|col| Region::span(end.row, end.col..col as u16 + 1));
            let finding = Finding::new(Rule::StaleCells, message).at(now.location()).region(region);
            let finding = Finding { severity: Severity::Warning, ..finding.blame(Layer::Renderer) };
            self.suspect = Some((end, finding));
        }
    }
}

impl Check for StaleSuffix {
    fn report(&self, verdict: &mut Verdict) {
        // A probe's finding has more evidence.
        if !verdict.has(Rule::StaleCells) {
            self.findings.report(verdict);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::Note;
    use crate::testing::Script;

    fn list_rules(frames: &[&str]) -> Vec<Rule> {
        let script = Script::new().out("\r- Downloading the archive");
        frames.iter().fold(script, |script, frame| script.out(frame)).exit(0).rules()
    }

    #[test]
    fn shorter_text_without_an_erase_is_found() {
        assert_eq!(list_rules(&["\r/ Unpacking", "\r- Unpacking"]), [Rule::StaleCells]);
        assert_eq!(list_rules(&["\rFinished\r\n"]), [Rule::StaleCells]);
    }

    #[test]
    fn an_erase_padding_or_a_partial_update_passes() {
        assert_eq!(list_rules(&["\r/ Unpacking\x1b[K"]), []);
        assert_eq!(list_rules(&["\r/ Unpacking", "\x1b[K"]), []);
        assert_eq!(list_rules(&["\r/ Unpacking              "]), []);
        assert_eq!(list_rules(&["\r/", "\r-"]), []);
        assert_eq!(list_rules(&["\r/ Decrypting "]), []);
        assert_eq!(list_rules(&["\r- Downloadi"]), []);
        let line_editor = Script::new().enter_raw_mode().out("\r$ unittest").key("k");
        assert_eq!(line_editor.out("\r$ pack").note(Note::Rest).rules(), []);
    }
}
