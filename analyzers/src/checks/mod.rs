//! The screen rules. To add one, implement `Check` in a new file and list it in [`Checks::default`].

mod answer_echoed;
mod app_crashed;
mod app_unresponsive;
mod blank_resume;
mod broken_border;
mod crash_text;
mod cursor_misplaced;
mod error_output;
mod flicker;
mod hang_on_exit;
mod history;
mod idle_repaint;
mod invalid_sequence;
mod low_contrast;
mod partial_frame;
mod printed_sequence;
mod query_timeout;
mod screen_overflow;
mod scrollback_wiped;
mod staircase;
pub mod stale_cells;
mod stale_suffix;
mod style_leak;
mod terminal_not_restored;
mod theme_not_applied;
mod torn_frame;
mod unsupported_sequence;
mod unsynchronized_frame;
mod width_hazard;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::log::{self, Epoch};
use crate::recording::{Event, Manifest};
use crate::steps::{InputHistory, StepCost, StepTable};
use crate::terminal::{Emulator, Notice};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Rule, Verdict};

/// A rule. Both methods may be called any number of times while the run is in progress.
trait Check: Observer + Send {
    /// Adds the findings that follow from the events observed so far.
    fn report(&self, verdict: &mut Verdict);

    /// Replaces `report` when the run directory is read, for a rule that needs its other files.
    fn report_with_evidence(&self, _: &Evidence, verdict: &mut Verdict) -> Result<()> {
        self.report(verdict);
        Ok(())
    }
}

/// What a run directory holds besides the events.
pub(crate) struct Evidence<'a> {
    pub directory: &'a Path,
    pub manifest: &'a Manifest,
    /// The wall-clock time of event time 0.
    pub start: Epoch,
    pub steps: &'a [StepCost],
    /// The runs in the frame-audit log, with their logged frames.
    pub runs: &'a [log::Run],
    /// Has the app log and the input history.
    pub options: &'a log::Options,
    pub dumps: &'a [PathBuf],
}

/// All observers of a run.
pub struct Checks {
    pub steps: StepTable,
    pub(crate) inputs: InputHistory,
    pub(crate) has_frame_markers: bool,
    rules: Vec<Box<dyn Check>>,
}

impl Default for Checks {
    fn default() -> Self {
        let rules: Vec<Box<dyn Check>> = vec![
            Box::<app_crashed::AppCrashed>::default(),
            Box::<app_unresponsive::AppUnresponsive>::default(),
            Box::<error_output::ErrorOverUi>::default(),
            Box::<error_output::ErrorAfterUi>::default(),
            Box::<hang_on_exit::HangOnExit>::default(),
            Box::<terminal_not_restored::TerminalNotRestored>::default(),
            Box::<flicker::Flicker>::default(),
            Box::<torn_frame::TornFrame>::default(),
            Box::<partial_frame::PartialFrame>::default(),
            Box::<unsynchronized_frame::UnsynchronizedFrame>::default(),
            Box::<broken_border::BrokenBorder>::default(),
            Box::<style_leak::StyleLeak>::default(),
            Box::<scrollback_wiped::ScrollbackWiped>::default(),
            Box::<history::History>::default(),
            Box::<query_timeout::QueryTimeout>::default(),
            Box::<answer_echoed::AnswerEchoed>::default(),
            Box::<blank_resume::BlankResume>::default(),
            Box::<screen_overflow::ScreenOverflow>::default(),
            Box::<staircase::Staircase>::default(),
            Box::<cursor_misplaced::CursorMisplaced>::default(),
            Box::<idle_repaint::IdleRepaint>::default(),
            Box::<width_hazard::WidthHazard>::default(),
            Box::<low_contrast::LowContrast>::default(),
            Box::<invalid_sequence::InvalidSequence>::default(),
            Box::<printed_sequence::PrintedSequence>::default(),
            Box::<unsupported_sequence::UnsupportedSequence>::default(),
            Box::<theme_not_applied::ThemeNotApplied>::default(),
            Box::new(stale_cells::StaleCells),
            Box::<stale_suffix::StaleSuffix>::default(),
        ];
        Self {
            steps: StepTable::default(),
            inputs: InputHistory::default(),
            has_frame_markers: false,
            rules,
        }
    }
}

impl Checks {
    /// The findings that follow from the events observed so far.
    pub fn verdict(&self) -> Verdict {
        let mut verdict = self.steps.get_verdict();
        self.rules.iter().for_each(|rule| rule.report(&mut verdict));
        prioritize_crash(verdict)
    }

    /// The findings that follow from those events and `evidence`.
    pub(crate) fn evaluate(&self, evidence: &Evidence) -> Result<Verdict> {
        let mut verdict = self.steps.get_verdict();
        self.rules.iter().try_for_each(|rule| rule.report_with_evidence(evidence, &mut verdict))?;
        Ok(prioritize_crash(verdict))
    }

    fn notify_all(&mut self, mut notify: impl FnMut(&mut dyn Observer)) {
        notify(&mut self.steps);
        notify(&mut self.inputs);
        self.rules.iter_mut().for_each(|rule| notify(rule.as_mut()));
    }
}

/// Sorts a crash first, since it causes the step failure after it, and prints its screen only once.
fn prioritize_crash(mut verdict: Verdict) -> Verdict {
    verdict.findings.sort_by_key(|finding| finding.rule != Rule::AppCrashed);
    if let [crash, others @ ..] = &mut verdict.findings[..]
        && crash.rule == Rule::AppCrashed
    {
        for finding in others {
            finding.detail.take_if(|detail| crash.detail.as_ref() == Some(detail));
        }
    }
    verdict
}

impl Observer for Checks {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        self.notify_all(|check| check.event(event, now, terminal));
    }

    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {
        self.has_frame_markers |= matches!(notice, Notice::FrameMarker(_));
        self.notify_all(|check| check.notice(notice, now, terminal));
    }

    fn frame_ending(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.notify_all(|check| check.frame_ending(now, terminal));
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        self.notify_all(|check| check.frame(frame, now, terminal));
    }

    fn end(&mut self, now: &PlaybackState, terminal: &Emulator) {
        self.notify_all(|check| check.end(now, terminal));
    }
}
