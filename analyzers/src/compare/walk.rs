//! Goes through the checkpoints of all runs side by side.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::checkpoint::{Checkpoint, Checkpoints, Position};
use super::history;
use super::logs::Logs;
use super::meters::Meters;
use super::pixels::PixelCheckpoint;
use super::screens::{AlignedCheckpoint, DRIFT, Outcome};
use super::{NoiseModel, Side, first_frame};
use crate::pixels::PixelDifference;
use crate::recording::Recording;
use crate::screen::{CellSet, Difference};
use crate::{Finding, Location, Rule, Verdict, text};

/// Differences past this many are only counted.
const MAX_LISTED: usize = 20;

pub fn open_recording(run: &Path, is_window: bool) -> Result<Recording> {
    let (recording, run) = (Recording::open(run)?, run.display());
    let is_same_kind = recording.manifest.window == is_window;
    ensure!(is_same_kind, "cannot compare a run in a window with a run in a terminal: {run}");
    Ok(recording)
}

/// The meters of the runs and the witnesses, or `None` if the first run is in a window.
pub fn read_meters(runs: &[PathBuf], model: &NoiseModel) -> Result<Option<Meters>> {
    if Recording::open(&runs[0])?.manifest.window {
        return Ok(None);
    }
    let mut meters = Meters::default();
    for run in runs.iter().chain(&model.witnesses) {
        for point in Checkpoints::new(open_recording(run, false)?).with_noise(model) {
            meters.learn(&point?);
        }
    }
    Ok(Some(meters))
}

pub struct Walk<'a> {
    rule: Rule,
    pub sides: [&'a Side; 2],
    pub model: &'a NoiseModel,
    pub logs: Option<&'a Logs>,
    pub verdict: Verdict,
    pub notes: Vec<String>,
    /// Those of the first finding, and of the last for as long as they keep differing.
    pub first_pixels: Option<PixelDifference>,
    pub last_pixels: Option<CellSet>,
    /// The screens of the checkpoint before were not the same.
    follows_difference: bool,
    has_history_finding: bool,
}

impl<'a> Walk<'a> {
    pub fn new(rule: Rule, sides: [&'a Side; 2], model: &'a NoiseModel) -> Self {
        let (logs, verdict, notes, first_pixels, last_pixels) = Default::default();
        Self {
            rule,
            sides,
            model,
            logs,
            verdict,
            notes,
            first_pixels,
            last_pixels,
            follows_difference: false,
            has_history_finding: false,
        }
    }

    /// Compares cells if there are `meters`, and otherwise pixels.
    pub fn run(&mut self, meters: Option<&Meters>) -> Result<()> {
        let Some(meters) = meters else {
            let open = |run: &Path| Ok(PixelCheckpoint::read_all(run)?.into_iter().map(Ok));
            return self.visit_checkpoints(open, Self::compare_pixels);
        };
        let model = self.model;
        let open = |run: &Path| Ok(Checkpoints::new(Recording::open(run)?).with_noise(model));
        self.visit_checkpoints(open, |walk, groups| Ok(walk.compare_cells(groups, meters)))
    }

    /// Draws the first finding into `path`, if it is about pixels.
    pub fn write_picture(&mut self, path: Option<&Path>) -> Result<()> {
        let first = self.first_pixels.as_ref().zip(self.verdict.findings.first_mut());
        first.map_or(Ok(()), |(pixels, finding)| pixels.write_picture(finding, path))
    }

    fn labels(&self) -> [&'a str; 2] {
        self.sides.map(|side| side.label.as_str())
    }

    /// Calls `visit` with each checkpoint of the sides and the witnesses, until it returns false
    /// or the inputs of the sides differ.
    fn visit_checkpoints<P: Position, I: Iterator<Item = Result<P>>>(
        &mut self,
        open: impl Fn(&Path) -> Result<I>,
        mut visit: impl FnMut(&mut Self, [&[P]; 3]) -> Result<bool>,
    ) -> Result<()> {
        let open_all =
            |runs: &[PathBuf]| runs.iter().map(|run| open(run)).collect::<Result<Vec<_>>>();
        let [a, b] = self.sides.map(|side| open_all(&side.runs));
        let mut groups = [a?, b?, open_all(&self.model.witnesses)?];
        loop {
            let [a, b, witnesses] = (groups.each_mut())
                .map(|runs| runs.iter_mut().filter_map(Iterator::next).collect::<Result<Vec<P>>>());
            let (a, b, witnesses) = (a?, b?, witnesses?);
            if !self.compare_inputs([a.first(), b.first()]) || !visit(self, [&a, &b, &witnesses])? {
                return Ok(());
            }
        }
    }

    /// Returns whether both sides got the same next input.
    fn compare_inputs<P: Position>(&mut self, points: [Option<&P>; 2]) -> bool {
        let inputs = points.map(|point| point.map(|point| point.get_position().1));
        let Some(point) = points[1].or(points[0]) else { return false };
        if inputs[0] != inputs[1] {
            let [first, second] = self.labels();
            let [a, b] = inputs.map(|input| {
                input.map_or("none".into(), |input| format!("`{}`", text::excerpt(input, 40)))
            });
            let message = format!(
                "the next input is {a} in {first} and {b} in {second}, so the rest was not compared"
            );
            self.verdict.add(Finding::new(self.rule, message).at(point.get_location()));
        }
        inputs[0] == inputs[1]
    }

    pub fn build_finding(&self, point: &impl Position, summary: &str) -> Finding {
        let [a, b] = self.labels();
        let message = format!("{}, {a} against {b}: {summary}", point.describe_step());
        Finding::new(self.rule, message).at(point.get_location())
    }

    pub fn add_inconclusive(&mut self, point: &impl Position, reason: &str) {
        if self.verdict.inconclusive.len() < MAX_LISTED {
            let reason = format!("{} {reason}", point.describe_step());
            self.verdict.undecided(self.rule, reason, point.get_location());
        }
    }

    /// Returns whether the later checkpoints can be compared.
    fn compare_cells(&mut self, groups: [&[Checkpoint]; 3], meters: &Meters) -> bool {
        let (sides, witnesses) = ([groups[0], groups[1]], groups[2]);
        let (labels, [a, b]) = (self.labels(), sides.map(|side| &side[0]));
        if self.rule == Rule::Differs && a.failed == b.failed {
            let viewports = self.logs.and_then(Logs::first_viewports);
            if let Some(finding) = first_frame::finding(labels, sides, viewports) {
                self.add_with_command(finding);
            }
            self.note_transients(sides);
        }
        let aligned = AlignedCheckpoint { labels, sides, witnesses, meters };
        self.evaluate_stills(&aligned);
        let is_same_screen = self.evaluate_screens(&aligned);
        self.evaluate_history(&aligned, is_same_screen);

        self.evaluate_exits(sides);
        if a.failed != b.failed {
            let [failed, passed] = if a.failed { labels } else { [labels[1], labels[0]] };
            let message =
                format!("a step failed {} in {failed}, but not in {passed}", a.describe_step());
            let at = self.locate_on_side(sides, usize::from(b.failed));
            self.verdict.add(Finding::new(self.rule, message).at(at));
        }
        a.failed == b.failed
    }

    fn note_transients(&mut self, sides: [&[Checkpoint]; 2]) {
        let shown = self.labels().into_iter().zip(sides).filter_map(|(label, side)| {
            let (frame, cells) = side[0].transient?;
            Some(format!("{label} (screen frame {frame}, {})", text::count(cells, "cell")))
        });
        let shown: Vec<String> = shown.collect();
        if !shown.is_empty() && self.notes.len() < MAX_LISTED {
            let (step, runs) = (sides[0][0].describe_step(), shown.join(" and "));
            self.notes.push(format!("transient: {step} a screen was drawn and replaced in {runs}"));
        }
    }

    /// Reports the first difference in history. Rows that entered it beside a screen that differs
    /// belong to that difference, or to the timing of the runs.
    fn evaluate_history(&mut self, aligned: &AlignedCheckpoint, is_same_screen: bool) {
        let follows_same_screen = !std::mem::replace(&mut self.follows_difference, !is_same_screen);
        if !is_same_screen || self.has_history_finding {
            return;
        }
        let Some(difference) = history::find_difference(aligned, follows_same_screen) else {
            return;
        };
        let point = &aligned.sides[1][0];
        let mut finding = self.build_finding(point, &difference.summary).detail(difference.detail);
        finding.suggest_show_command(&self.sides[1].runs[0]);
        finding.more.iter_mut().for_each(|command| command.push_str(" --history"));
        self.verdict.add(finding);
        self.has_history_finding = true;
    }

    /// Returns whether the screens are the same.
    fn evaluate_screens(&mut self, aligned: &AlignedCheckpoint) -> bool {
        let point = &aligned.sides[1][0];
        let is_brief = aligned.witnesses.is_empty()
            && aligned.sides.iter().any(|side| side[0].watched < DRIFT);
        let reason = match aligned.evaluate() {
            Outcome::Differs(difference) => {
                self.add_difference(aligned.sides, *difference);
                return false;
            }
            Outcome::Noise => "more than half of the screen's cells are noise".to_owned(),
            Outcome::Unstable(side) => format!(
                "two runs of {} reached different screens, as after a lost key; `--repeat` measures how often, and `--jobs 1` gives the app more CPU time",
                aligned.labels[side]
            ),
            Outcome::Behind(cells) if is_brief => format!(
                "one run got its next input while {} lagged behind the other run; \
                 `wait` for the screen to be complete",
                text::count(cells, "cell")
            ),
            Outcome::Animating(cells) => format!(
                "the runs differ in {} that may be in mid-animation, and one was sampled too briefly to \
                 tell; `sleep 2s` there, or use `run --vary K=a,b --compare`",
                text::count(cells, "cell")
            ),
            Outcome::Behind(_) => return false,
            Outcome::Same => return true,
        };
        self.add_inconclusive(point, &reason);
        false
    }

    /// Screens that came and went by themselves, as all do in a cast that holds no input.
    fn evaluate_stills(&mut self, aligned: &AlignedCheckpoint) {
        let point = &aligned.sides[1][0];
        let is_cast = self.sides.iter().all(|side| !side.runs[0].is_dir());
        match aligned.earlier_difference() {
            Some((frame, difference)) => {
                let summary =
                    format!("on a screen that was later replaced, {}", difference.summary());
                let mut finding = self.build_finding(point, &summary).showing(difference);
                finding.at.frame = Some(frame);
                self.add_with_command(finding);
            }
            None if is_cast && aligned.sides[0][0].stills.len() != point.stills.len() => {
                let reason = "the casts have different screen counts and no input to align them by, \
                              so only the last screen was compared";
                self.add_inconclusive(point, reason);
            }
            None => {}
        }
    }

    fn evaluate_exits(&mut self, sides: [&[Checkpoint]; 2]) {
        let agreed = sides.map(|side| {
            side[0].ending.as_ref().filter(|_| side.iter().all(|run| run.ending == side[0].ending))
        });
        if let [Some(a), Some(b)] = agreed
            && a.status() != b.status()
        {
            let [first, second] = self.labels();
            let message = format!("the app {a} in {first}, but {b} in {second}");
            let at = self.locate_on_side(sides, usize::from(b.status() != 0));
            self.verdict.add(Finding::new(self.rule, message).at(at));
        }
    }

    /// The location of a fault in the side with the index `side`.
    fn locate_on_side(&self, sides: [&[Checkpoint]; 2], side: usize) -> Location {
        Location { variant: Some(self.sides[side].label.clone()), ..sides[side][0].get_location() }
    }

    fn add_difference(&mut self, sides: [&[Checkpoint]; 2], difference: Difference) {
        let point = &sides[1][0];
        let findings = &mut self.verdict.findings;
        let is_full = findings.len() >= MAX_LISTED;
        let is_unchanged = |old: &Difference| {
            old.cells == difference.cells
                && old.screens.iter().zip(&difference.screens).all(|(was, is)| {
                    was.size() == is.size()
                        && old.cells.iter().all(|pos| was.cell(pos) == is.cell(pos))
                })
        };
        let is_repeat =
            |last: &&mut Finding| is_full || last.difference.as_deref().is_some_and(is_unchanged);
        if let Some(last) = findings.last_mut().filter(is_repeat) {
            return last.count += 1;
        }
        let mut finding = self.build_finding(point, &difference.summary()).showing(difference);
        self.logs.inspect(|logs| logs.blame(sides, &mut finding));
        self.add_with_command(finding);
    }

    fn add_with_command(&mut self, mut finding: Finding) {
        let is_of_first = finding.at.variant.as_ref() == Some(&self.sides[0].label);
        finding.suggest_show_command(&self.sides[usize::from(!is_of_first)].runs[0]);
        self.verdict.add(finding);
    }
}
