//! After a change of theme, all or part of the screen kept the old colours.

mod attribution;
mod colors;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use self::colors::{OldTheme, find_old_theme};
use super::{Check, Evidence};
use crate::recording::{Event, Micros, Note, Recording, Verb};
use crate::screen::{CellSet, Difference, Screen};
use crate::terminal::Emulator;
use crate::timeline::{self, Frame, Observer, PlaybackState, Timeline};
use crate::{Finding, Location, Rule, Verdict, text};

/// Any input may turn out to be a logged theme change, so its screens are retained, up to this many
/// cells in total: 3 MB, or about 30 inputs at 80x24. Each retained screen costs a step its page
/// faults, so later inputs are replayed if the app log names them.
const MAX_RETAINED_CELLS: usize = 1 << 16;

/// A change of theme that did not reach the whole screen.
#[derive(Clone, Debug)]
pub struct ThemeFault {
    pub old: OldTheme,
    pub screens: [Screen; 2],
    pub at: Location,
    /// From the key to the next input.
    pub time: Range<Micros>,
}

impl ThemeFault {
    pub fn to_finding(&self) -> Finding {
        let OldTheme { cells, colors, everywhere, .. } = &self.old;
        let message = match everywhere {
            true => format!(
                "the theme change left {} in their old colours, which is almost the whole screen",
                text::count(cells.len(), "cell")
            ),
            false => format!(
                "{} kept old colours ({}) that the new theme replaced elsewhere; text in those cells: {}",
                text::count(cells.len(), "cell"),
                text::list(colors),
                self.screens[1].quote_text(cells)
            ),
        };
        let [before, after] = &self.screens;
        let difference = Difference::of(["before", "after"], before, after, cells.clone());
        let finding =
            Finding::new(Rule::ThemeNotApplied, message).at(self.at.clone()).region(cells.bounds());
        Finding { difference: Some(Box::new(difference)), ..finding }
    }
}

/// An input that may have changed the theme, and the screens around it.
struct Change {
    step: u32,
    is_theme_step: bool,
    /// From the input to the next one. The end is `Micros::MAX` until that arrives.
    time: Range<Micros>,
    before: Screen,
    repainted: CellSet,
    /// The first and the latest screen that were captured after the input.
    after: Option<[(Screen, Location); 2]>,
}

impl Change {
    /// The fault, if there is one. If the screens cannot decide, the reason is added to `verdict`.
    fn evaluate(&self, verdict: &mut Verdict) -> Option<ThemeFault> {
        let [(settled, at), (latest, latest_at)] = self.after.as_ref()?;
        let (before, rule) = (&self.before, Rule::ThemeNotApplied);
        if self.is_theme_step && before.cells().all(|(_, cell)| cell.is_empty()) {
            let message = "`theme` cannot be checked: the screen was blank before the key";
            verdict.add(Finding::new(rule, message).at(latest_at.clone()));
            return None;
        }
        if before.count_text_cells() == 0 {
            let reason = "the screen had no text before the theme change";
            verdict.undecided(rule, reason, latest_at.clone());
            return None;
        }
        let compare = |after: &Screen| find_old_theme(before, after, &self.repainted);
        let old = (settled.size() == before.size()).then(|| compare(settled))??;
        // A theme may fade in, so the latest screen must still be wrong.
        if latest.size() == before.size() {
            compare(latest)?;
        }
        if old.is_doubtful {
            let cells = text::count(old.cells.len(), "cell");
            let reason =
                format!("the app repainted {cells} in old colours, which both themes may use");
            verdict.undecided(rule, reason, at.clone());
            return None;
        }
        let screens = [before.clone(), settled.clone()];
        Some(ThemeFault { old, screens, at: at.clone(), time: self.time.clone() })
    }
}

/// Evaluates each `theme` step, and each input that the app log names as a theme change.
#[derive(Default)]
pub struct ThemeNotApplied {
    in_theme_step: bool,
    /// The change of the latest input.
    open: Option<Change>,
    /// The results of the closed `theme` steps.
    faults: Vec<ThemeFault>,
    verdict: Verdict,
    /// The closed changes of other inputs.
    retained: Vec<Change>,
    retained_cell_count: usize,
    /// The time of the first input past [`MAX_RETAINED_CELLS`].
    first_dropped: Option<Micros>,
    /// In a replay, the times of the only inputs to retain.
    selected: Option<Vec<Micros>>,
}

impl ThemeNotApplied {
    fn list_step_faults(&self, verdict: &mut Verdict) -> Vec<ThemeFault> {
        verdict.merge(self.verdict.clone());
        let open = self.open.iter().filter(|change| change.is_theme_step);
        self.faults.iter().cloned().chain(open.filter_map(|open| open.evaluate(verdict))).collect()
    }

    /// The faults of the inputs at `times`, apart from those of `theme` steps.
    fn list_input_faults(
        &self,
        times: &[Micros],
        recording: &Path,
        verdict: &mut Verdict,
    ) -> Result<Vec<ThemeFault>> {
        if self.first_dropped.is_some_and(|first| times.iter().any(|&time| time >= first)) {
            let mut replayed = Self { selected: Some(times.to_vec()), ..Self::default() };
            Timeline::replay(Recording::open(recording)?, &mut replayed)?;
            return replayed.list_input_faults(times, recording, verdict);
        }
        let changes = self.retained.iter().chain(&self.open);
        let logged = changes.filter(|c| !c.is_theme_step && times.contains(&c.time.start));
        Ok(logged.filter_map(|change| change.evaluate(verdict)).collect())
    }

    fn should_retain(&mut self, time: Micros, terminal: &Emulator) -> bool {
        if let Some(times) = &self.selected {
            return times.contains(&time);
        }
        self.retained_cell_count = self.retained_cell_count.saturating_add(terminal.size().area());
        if self.retained_cell_count > MAX_RETAINED_CELLS {
            self.first_dropped.get_or_insert(time);
        }
        self.first_dropped.is_none()
    }

    fn capture_screen(&mut self, now: &PlaybackState, terminal: &Emulator) {
        if let Some(change) = &mut self.open {
            let latest = (timeline::screen(now, terminal), now.location());
            let first = change.after.take().map_or_else(|| latest.clone(), |[first, _]| first);
            change.after = Some([first, latest]);
        }
    }

    fn close_change(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.capture_screen(now, terminal);
        let Some(mut change) = self.open.take() else { return };
        change.time.end = now.time;
        match change.is_theme_step {
            true => self.faults.extend(change.evaluate(&mut self.verdict)),
            false => self.retained.push(change),
        }
    }
}

impl Observer for ThemeNotApplied {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        let continues_step = |change: &Change| change.is_theme_step && change.step == now.step;
        match event {
            Event::Step(step) => {
                self.in_theme_step = step.is(Verb::Theme);
                // A bare cast marks only where steps begin.
                self.capture_screen(now, terminal);
            }
            Event::Input(_) if !self.open.as_ref().is_some_and(continues_step) => {
                self.close_change(now, terminal);
                let is_tracked = self.in_theme_step || self.should_retain(now.time, terminal);
                self.open = is_tracked.then(|| Change {
                    step: now.step,
                    is_theme_step: self.in_theme_step,
                    time: now.time..Micros::MAX,
                    before: terminal.screen().clone(),
                    repainted: CellSet::new(terminal.size()),
                    after: None,
                });
            }
            Event::Resize(_) | Event::Note(Note::Signal { .. }) => self.close_change(now, terminal),
            Event::Note(Note::StepEnd(_)) => self.capture_screen(now, terminal),
            _ => {}
        }
    }

    fn frame(&mut self, _: &Frame, _: &PlaybackState, terminal: &Emulator) {
        if let Some(change) = &mut self.open {
            change.repainted.add(&terminal.committed().0.touched);
        }
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.close_change(now, terminal);
    }
}

impl Check for ThemeNotApplied {
    fn report(&self, verdict: &mut Verdict) {
        let faults = self.list_step_faults(verdict);
        verdict.findings.extend(faults.iter().map(ThemeFault::to_finding));
    }

    fn report_with_evidence(&self, evidence: &Evidence, verdict: &mut Verdict) -> Result<()> {
        evidence.evaluate_theme_changes(self, verdict)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Script;

    fn rows(styles: [&str; 2]) -> String {
        format!(
            "\x1b[H\x1b[0;{}mthe first pane here\r\n\x1b[0;{}mthe other pane here",
            styles[0], styles[1]
        )
    }

    fn after_theme(before: &str, after: &str) -> Vec<Rule> {
        Script::new().out(before).step("theme t").input("t").out(after).rules()
    }

    #[test]
    fn a_pane_that_keeps_a_replaced_colour_is_found() {
        let fault = [Rule::ThemeNotApplied];
        assert_eq!(after_theme(&rows(["44"; 2]), &rows(["42", "44"])), fault);
        assert_eq!(after_theme(&rows(["31"; 2]), &rows(["32", "31"])), fault);
        assert_eq!(after_theme(&rows(["31"; 2]), "\x1b[H\x1b[32mthe first pane here"), fault);
        assert_eq!(after_theme(&rows(["44"; 2]), ""), fault);
    }

    #[test]
    fn a_whole_change_a_fixed_colour_and_parting_syntax_colours_pass() {
        assert_eq!(after_theme(&rows(["44"; 2]), &rows(["42"; 2])), []);
        assert_eq!(after_theme(&rows(["44", "41"]), &rows(["42", "41"])), []);
        assert_eq!(after_theme(&mixed(&[("31", "31")]), &mixed(&[("31", "32")])), []);
        let file = |filler: u8| format!("\x1b[H\x1b[40msome text\x1b[K\r\n\x1b[{filler}m~\x1b[K");
        assert_eq!(after_theme(&file(40), &file(44)), []);
    }

    #[test]
    fn an_input_past_the_retention_limit_is_replayed_with_the_same_result() {
        let cast = tempfile::NamedTempFile::new().unwrap();
        let header = r#"{"version":2,"width":30,"height":2}"#;
        let events =
            [(1, "o", rows(["44"; 2])), (2, "i", "t".into()), (3, "o", rows(["42", "44"]))];
        let lines = events.map(|event| serde_json::to_string(&event).unwrap()).join("\n");
        std::fs::write(&cast, format!("{header}\n{lines}\n")).unwrap();
        // The retained screens need no recording.
        for (retained_cell_count, path) in
            [(0, "absent".as_ref()), (MAX_RETAINED_CELLS, cast.path())]
        {
            let mut check = ThemeNotApplied { retained_cell_count, ..Default::default() };
            Timeline::replay(Recording::open(cast.path()).unwrap(), &mut check).unwrap();
            let faults = check.list_input_faults(&[2_000_000], path, &mut Verdict::default());
            assert_eq!(faults.unwrap()[0].to_finding().at.region.unwrap().to_string(), "1,2-19,2");
        }
    }

    /// Rows in which words of each pair of styles take turns.
    fn mixed(pairs: &[(&str, &str)]) -> String {
        let row =
            |(a, b): &(&str, &str)| format!("\x1b[{a}mkeyword \x1b[{b}mnumber \x1b[{a}mif\r\n");
        format!("\x1b[H{}", pairs.iter().map(row).collect::<String>().repeat(3))
    }

    #[test]
    fn old_text_among_new_is_found_if_chance_does_not_explain_it() {
        let fault = [Rule::ThemeNotApplied];
        let (old, new) = ("38;2;96;215;255", "38;2;255;96;120");
        assert_eq!(after_theme(&mixed(&[(old, old)]), &mixed(&[(old, new)])), fault);
        let twice = [mixed(&[("31", "31"), ("33", "33")]), mixed(&[("31", "32"), ("33", "34")])];
        let verdict =
            Script::new().out(&twice[0]).step("theme t").input("t").out(&twice[1]).verdict();
        assert_eq!(
            (verdict.findings.len(), verdict.inconclusive[0].rule),
            (0, Rule::ThemeNotApplied)
        );
        let kin = [mixed(&[(old, old), ("33", "33")]), mixed(&[(old, new), ("33", "33")])];
        assert_eq!(after_theme(&kin[0], &kin[1]), []);
        let other = "38;2;99;122;159";
        let both = [
            mixed(&[(old, old), (other, other), ("33", "33")]),
            mixed(&[(old, new), (other, new), ("33", "33")]),
        ];
        assert_eq!(after_theme(&both[0], &both[1]), fault);
    }
}
