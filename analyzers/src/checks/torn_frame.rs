//! A synchronized update was left open, or a redraw spilled out of it.

use super::Check;
use crate::recording::{Event, Micros, Note};
use crate::terminal::{Emulator, Mode, Notice};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict};

/// An app that polls never rests, so this much silence inside an update stands for it.
const MAX_SILENCE: Micros = 80_000;
/// One that animates is never silent either, but no frame takes this long.
const MAX_UPDATE: Micros = 1_000_000;

#[derive(Default)]
pub struct TornFrame {
    opened: Option<Micros>,
    left_open: Repeated,
    open_is_counted: bool,
    spills: Repeated,
    /// What the current burst has drawn.
    inside: bool,
    outside: Option<Finding>,
    /// A spill on the main screen that is a parting message if the app now ends.
    pending_spill: Option<Finding>,
}

impl TornFrame {
    fn end_burst(&mut self, terminal: &Emulator) {
        let (inside, outside) = (std::mem::take(&mut self.inside), self.outside.take());
        if let Some(spill) = outside.filter(|_| inside) {
            self.confirm_spill();
            self.pending_spill = Some(spill);
            if terminal.modes().has(Mode::AlternateScreen) {
                self.confirm_spill();
            }
        }
    }

    fn confirm_spill(&mut self) {
        if let Some(spill) = self.pending_spill.take() {
            self.spills.hit(|| spill);
        }
    }
}

impl Observer for TornFrame {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        let (stalled, burst_ends) = match event {
            Event::Note(Note::Rest) => (true, true),
            Event::Input(_) | Event::Note(Note::Stop | Note::StepEnd(_)) => {
                (now.time > now.last_output + MAX_SILENCE, false)
            }
            Event::Note(Note::Pause) => {
                (self.opened.is_some_and(|opened| now.time > opened + MAX_UPDATE), true)
            }
            Event::Note(Note::Exit(_)) => (false, true),
            _ => return,
        };
        let is_open = terminal.modes().has(Mode::SynchronizedUpdate);
        if is_open && stalled && !now.fresh && !std::mem::replace(&mut self.open_is_counted, true) {
            let message = "a synchronized update (mode 2026) was left open after the app had drawn; \
                           the terminal delays the frame until its own timeout";
            self.left_open.hit(|| {
                Finding::new(Rule::TornFrame, message).at(now.location()).blame(Layer::Renderer)
            });
        }
        if burst_ends && !is_open {
            self.end_burst(terminal);
        }
        match event {
            Event::Input(_) | Event::Note(Note::Stop) => self.confirm_spill(),
            Event::Note(Note::Exit(_)) => self.pending_spill = None,
            _ => {}
        }
    }

    fn notice(&mut self, notice: &Notice, now: &PlaybackState, _: &Emulator) {
        match notice {
            Notice::UpdateBegan => _ = self.opened.get_or_insert(now.time),
            Notice::UpdateEnded => (self.opened, self.open_is_counted) = (None, false),
            _ => {}
        }
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (damage, _) = terminal.committed();
        if now.fresh || damage.is_empty() {
            return;
        }
        self.inside |= frame.synchronized;
        if !frame.synchronized && self.outside.is_none() && terminal.has_synchronized() {
            let message = "one redraw wrote cells both inside and outside a synchronized update (mode 2026), \
                           so the terminal may show a partial frame";
            let finding = Finding::new(Rule::TornFrame, message).at(now.location());
            self.outside = Some(finding.region(damage.touched.bounds()).blame(Layer::Renderer));
        }
    }

    fn end(&mut self, _: &PlaybackState, terminal: &Emulator) {
        self.end_burst(terminal);
    }
}

impl Check for TornFrame {
    fn report(&self, verdict: &mut Verdict) {
        self.left_open.report(verdict);
        self.spills.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::recording::Note;
    use crate::testing::Script;

    fn after_a_key(output: &str) -> Vec<Rule> {
        Script::new()
            .out("\x1b[?1049hstart\x1b[?2026hup\x1b[?2026l")
            .key("j")
            .out(output)
            .note(Note::Rest)
            .note(Note::Stop)
            .rules()
    }

    #[test]
    fn open_updates_and_spills_tear() {
        assert_eq!(after_a_key("\x1b[?2026ha"), [Rule::TornFrame]);
        assert_eq!(after_a_key("\x1b[?2026ha\x1b[?2026lb"), [Rule::TornFrame]);
        assert_eq!(after_a_key("a\x1b[?2026hb\x1b[?2026l"), [Rule::TornFrame]);
    }

    #[test]
    fn an_update_that_the_next_one_closes_is_one_finding() {
        let start = Script::new().out("\x1b[?1049hstart").key("j");
        let open = start.out("\x1b[?2026ha").note(Note::Rest).key("j");
        assert_eq!(open.out("\x1b[?2026hb\x1b[?2026l").rules(), [Rule::TornFrame]);
    }

    #[test]
    fn whole_updates_and_a_lone_end_marker_do_not() {
        assert_eq!(after_a_key("\x1b[?2026ha\x1b[?2026l\x1b[H"), []);
        assert_eq!(after_a_key("a\x1b[?2026lb"), []);
    }

    #[test]
    fn an_animation_must_close_its_updates() {
        let animated = |end: &str| {
            let tick = |script: Script, n| {
                script.out(&format!("\x1b[?2026h\r{n}{end}")).note(Note::Pause).wait(30)
            };
            (0..60).fold(Script::new().out("\x1b[?1049hstart").key("j"), tick).rules()
        };
        assert_eq!([animated(""), animated("\x1b[?2026l")], [vec![Rule::TornFrame], vec![]]);
    }
}
