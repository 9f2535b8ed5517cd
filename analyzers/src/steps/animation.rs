//! Which cells change without input, so that their changes do not count as a response to it.

use crate::baseline::{Change, WINDOW, is_large};
use crate::recording::{Micros, Settled};
use crate::screen::{CellSet, Screen};
use crate::{Pos, Size};

/// A cell is animated from this many changes without input. Two are a placeholder and its result.
const MIN_CHANGE_COUNT: usize = 3;
/// Beside an animation, a change this long after input is no response if it is in a number or recurs.
const RESPONSE_TIMEOUT: Micros = 1_000_000;
/// Three frames of a spinner that an input has just started.
const SHORT_OBSERVATION: Micros = 400_000;
/// Covers one tick of a clock after [`RESPONSE_TIMEOUT`].
const FULL_OBSERVATION: Micros = RESPONSE_TIMEOUT + 1_100_000;
/// Three ticks of a display that refreshes as seldom as htop.
const MAX_OBSERVATION: Micros = 3 * WINDOW;

pub struct Animation {
    /// The last step is done, and no step is waiting for a result.
    is_idle: bool,
    last_input: Option<Micros>,
    /// At index N, the cells that changed more than N times while idle since the last input.
    idle_changes: [CellSet; MIN_CHANGE_COUNT],
    idle_cursor_move_count: usize,
    /// The cells that changed while idle, after [`RESPONSE_TIMEOUT`].
    late_changes: CellSet,
    animated: CellSet,
    has_animated_cursor: bool,
    /// The cells that changed in the current period of [`WINDOW`] and in the one before.
    recent_changes: [CellSet; 2],
    period: Micros,
    has_ever_animated: bool,
    /// The last input replaced much of the screen.
    is_new_scene: bool,
    /// The screen at the last input, if anything was animated then.
    before: Option<Screen>,
}

impl Animation {
    pub(super) fn new(size: Size) -> Self {
        let none = CellSet::new(size);
        Self {
            is_idle: false,
            last_input: None,
            idle_changes: std::array::from_fn(|_| none.clone()),
            idle_cursor_move_count: 0,
            late_changes: none.clone(),
            animated: none.clone(),
            has_animated_cursor: false,
            recent_changes: [none.clone(), none],
            period: 0,
            has_ever_animated: false,
            is_new_scene: false,
            before: None,
        }
    }

    /// How long to idle before the next input, for the animated cells to show. It can grow during
    /// that time. `settled` is how the app came to rest.
    pub fn get_observation_time(&self, settled: Option<Settled>) -> Micros {
        let [changed, .., repeated] = &self.idle_changes;
        let is_unobserved =
            self.last_input.is_none() || (self.is_new_scene && self.has_ever_animated);
        match is_unobserved {
            true if changed != repeated => MAX_OBSERVATION,
            true => FULL_OBSERVATION,
            false if self.has_ever_animated || settled != Some(Settled::Rest) => SHORT_OBSERVATION,
            false => 0,
        }
    }

    pub(super) fn set_idle(&mut self, is_idle: bool) {
        self.is_idle = is_idle;
    }

    /// Every animation has ended, so none explains a later change.
    pub(super) fn record_quiescence(&mut self) {
        self.idle_changes.iter_mut().for_each(CellSet::clear);
        self.late_changes.clear();
        self.animated.clear();
        self.idle_cursor_move_count = 0;
    }

    pub(super) fn record_input(&mut self, time: Micros, screen: &Screen) {
        self.advance_period(time);
        let [_, twice, repeated] = &self.idle_changes;
        self.animated.add(repeated);
        if !self.animated.is_empty() {
            let is_digit = |pos: Pos| {
                screen.size().contains(pos) && screen.cell(pos).glyph.base().is_ascii_digit()
            };
            let is_meter = |pos: Pos| is_digit(pos) || twice.contains(pos);
            self.animated.add(&self.late_changes.filter(is_meter));
            // An animation that has ended no longer explains a change. A number may change seldom,
            // so it stays for as long as anything else is animated.
            let is_recent = |pos: Pos| self.recent_changes.iter().any(|set| set.contains(pos));
            let is_active = self.animated.iter().any(is_recent);
            self.animated =
                self.animated.filter(|pos| is_recent(pos) || (is_active && is_digit(pos)));
        }
        self.has_animated_cursor = self.idle_cursor_move_count >= MIN_CHANGE_COUNT;
        self.before = (!self.animated.is_empty()).then(|| screen.clone());
        self.has_ever_animated |= self.before.is_some();
        self.idle_changes.iter_mut().for_each(CellSet::clear);
        self.late_changes.clear();
        (self.is_idle, self.is_new_scene) = (false, false);
        (self.last_input, self.idle_cursor_move_count) = (Some(time), 0);
    }

    pub(super) fn record_frame(
        &mut self,
        time: Micros,
        changed: &CellSet,
        moved_cursor: bool,
        screen: &Screen,
    ) {
        if changed.size() != self.animated.size() {
            let Self { is_idle, last_input, has_ever_animated, .. } = *self;
            let empty = Self::new(changed.size());
            *self = Self { is_idle, last_input, has_ever_animated, is_new_scene: true, ..empty };
        }
        self.advance_period(time);
        self.recent_changes[0].add(changed);
        if !self.is_idle {
            if is_large(changed.len(), screen)
                && (self.before.is_none()
                    || is_large(changed.without(&self.animated).len(), screen))
            {
                (self.is_new_scene, self.before) = (true, None);
                self.animated.clear();
            }
            return;
        }
        self.idle_cursor_move_count += usize::from(moved_cursor);
        for index in (1..MIN_CHANGE_COUNT).rev() {
            let repeated = changed.filter(|pos| self.idle_changes[index - 1].contains(pos));
            self.idle_changes[index].add(&repeated);
        }
        self.idle_changes[0].add(changed);
        if time >= self.last_input.unwrap_or(0) + RESPONSE_TIMEOUT {
            self.late_changes.add(changed);
        }
    }

    /// Whether a frame changed only what was changing by itself before the last input. A number,
    /// a word or a gauge counts whole, since some of its cells change more seldom.
    pub(super) fn explains_frame(
        &self,
        changed: &CellSet,
        moved_cursor: bool,
        screen: &Screen,
    ) -> bool {
        if moved_cursor && !self.has_animated_cursor {
            return false;
        }
        let Some(before) = self.before.as_ref().filter(|before| before.size() == screen.size())
        else {
            return changed.is_empty();
        };
        let mut explained = self.animated.clone();
        let change = Change::of(changed, before, screen);
        // A word needs two animated cells, or a blinking cursor would hide the text typed at it.
        let words = change.cells.without(&change.readings);
        let spans = change.readings.spans().map(|span| (span, 1));
        for ((row, cols), min_count) in spans.chain(words.spans().map(|span| (span, 2))) {
            let animated = cols.clone().filter(|&col| self.animated.contains(Pos { col, row }));
            if animated.count() >= min_count {
                explained.insert_span(row, cols);
            }
        }
        changed.without(&explained).is_empty()
    }

    fn advance_period(&mut self, time: Micros) {
        let period = time / WINDOW;
        for _ in 0..period.saturating_sub(self.period).min(2) {
            self.recent_changes.rotate_right(1);
            self.recent_changes[0].clear();
        }
        self.period = period;
    }
}

#[cfg(test)]
mod tests {
    use crate::recording::{Note, Outcome};
    use crate::testing::Script;

    /// Whether a key that draws `response` is unanswered, after `idle_frames` without input.
    fn is_unanswered(idle_frames: &[&str], delay_ms: u64, response: &str) -> bool {
        let draw = |script: Script, text: &&str| script.wait(100).out(&format!("\x1b[H{text}"));
        let start = Script::new().out("\x1b[?25l").note(Note::StepEnd(Outcome::default()));
        let script = idle_frames.iter().fold(start, draw).wait(delay_ms).key("x");
        draw(script, &response).get_last_step().no_response
    }

    #[test]
    fn only_a_change_outside_the_animation_is_a_response() {
        let counter = ["n 16 a", "n 17 a", "n 18 a", "n 19 a"];
        assert!(is_unanswered(&counter, 0, "n 20 a"));
        assert!(!is_unanswered(&counter, 0, "n 20 b"));
    }

    #[test]
    fn an_animation_before_quiescence_explains_nothing() {
        let draw = |script: Script, text: &str| script.wait(100).out(&format!("\x1b[H{text}"));
        let start = Script::new().out("\x1b[?25l").note(Note::StepEnd(Outcome::default()));
        let script = ["-", "+", "-", "+"].into_iter().fold(start, draw).note(Note::Quiescent);
        assert!(!draw(script.key("x"), "-").get_last_step().no_response);
    }

    #[test]
    fn a_late_result_and_a_finished_animation_explain_nothing() {
        assert!(!is_unanswered(&["-", "+"], 0, "-"));
        assert!(is_unanswered(&["-", "+", "-", "+"], 0, "-"));
        assert!(!is_unanswered(&["-", "+", "-", "+"], 4000, "-"));
    }
}
