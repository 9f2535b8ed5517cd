//! What each step cost and caused.

mod animation;
mod input_history;

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::recording::{Action, Event, Micros, Note, Settled, Verb};
use crate::terminal::{Emulator, Notice};
use crate::timeline::{self, Frame, Observer, PlaybackState, locate_step};
use crate::{Finding, Layer, Rule, Size, Verdict, text};
use animation::Animation;
pub(crate) use input_history::InputHistory;

/// One row of the step table. Step 0 is the time before the first step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepCost {
    pub step: u32,
    #[serde(rename = "text")]
    pub action: Action,
    pub ok: bool,
    pub start_us: Micros,
    /// Until the step was done; for input, from the key to the app's rest.
    pub duration_us: Option<Micros>,
    /// From the step's first input to the first byte after it.
    pub first_byte_us: Option<Micros>,
    pub settled: Option<Settled>,
    pub frames: u64,
    pub bytes: u64,
    pub cells_written: u64,
    pub cells_changed: u64,
    pub images: u64,
    /// Its input changed nothing, apart from the cells that change without input.
    pub no_response: bool,
    /// The hash of the screen that it ended on.
    pub hash: Option<String>,
    /// What the audit log holds for the time of this step.
    pub log: Option<LogShare>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogShare {
    pub frames: u64,
    /// The route of the last of those frames.
    pub route: Option<String>,
    pub worst_latency_us: Option<Micros>,
}

/// The `step-failed` finding for `action`, whose text must already be redacted.
pub fn build_step_failure(action: &str, reason: impl Display) -> Finding {
    Finding::new(Rule::StepFailed, format!("`{}` failed: {reason}", text::excerpt(action, 200)))
}

pub struct StepTable {
    pub rows: Vec<StepCost>,
    pub animation: Animation,
    failures: Vec<Finding>,
    first_input: Option<Micros>,
    /// The recording says when steps end, as a bare cast does not.
    marks_ends: bool,
    is_in_step: bool,
    /// The row whose input has not changed anything yet.
    pending_input_row: Option<usize>,
}

impl Default for StepTable {
    fn default() -> Self {
        let start = StepCost { action: "start".into(), ok: true, ..StepCost::default() };
        Self {
            rows: vec![start],
            animation: Animation::new(Size::default()),
            failures: Vec::new(),
            first_input: None,
            marks_ends: false,
            is_in_step: false,
            pending_input_row: None,
        }
    }
}

impl StepTable {
    fn get_current_row(&mut self) -> &mut StepCost {
        self.rows.last_mut().expect("the start is always there")
    }

    fn record_response(&mut self) {
        if let Some(row) = self.pending_input_row.take() {
            self.rows[row].no_response = false;
        }
    }

    pub(crate) fn get_verdict(&self) -> Verdict {
        let mut verdict = Verdict { findings: self.failures.clone(), ..Verdict::default() };
        if let Some(row) = self.rows.last().filter(|_| self.is_in_step) {
            let reason = format!(
                "the run was cut short during `{}`",
                text::excerpt(row.action.as_str(), 200)
            );
            verdict.undecided(Rule::StepFailed, reason, locate_step(row.step));
        }
        for row in self.rows.iter().filter(|row| row.no_response && row.step > 0) {
            let at = locate_step(row.step);
            let exception = if row.cells_changed > 0 {
                " except those that also change without input"
            } else {
                ""
            };
            let message = format!("`{}` changed no cell{exception}", row.action);
            verdict.add(Finding::new(Rule::NoResponse, message).at(at).blame(Layer::App));
        }
        verdict
    }
}

impl Observer for StepTable {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        self.marks_ends |= matches!(event, Event::Note(Note::Tty(_) | Note::StepEnd(_)));
        match event {
            Event::Step(action) => {
                (self.first_input, self.is_in_step) = (None, self.marks_ends);
                self.pending_input_row = self.pending_input_row.filter(|_| !action.is_input());
                // What such a step waits for is a late response, and no animation.
                if matches!(
                    action.verb,
                    Some(Verb::Wait | Verb::Expect | Verb::Snapshot | Verb::Exit)
                ) {
                    self.animation.set_idle(false);
                }
                let (step, action) = (now.step + 1, action.clone());
                self.rows.push(StepCost {
                    step,
                    action,
                    ok: !self.marks_ends,
                    start_us: now.time,
                    ..StepCost::default()
                });
            }
            Event::Input(_) | Event::Resize(_) if self.first_input.is_none() => {
                self.first_input = Some(now.time);
                self.animation.record_input(now.time, terminal.screen());
                if matches!(event, Event::Input(_)) && now.step > 0 {
                    self.get_current_row().no_response = true;
                    self.pending_input_row = Some(self.rows.len() - 1);
                }
            }
            Event::Output(bytes) => {
                let since = self.first_input.or((now.step == 0).then_some(0));
                let row = self.get_current_row();
                row.bytes += bytes.len() as u64;
                row.first_byte_us = row.first_byte_us.or(since.map(|since| now.time - since));
            }
            Event::Note(Note::StepEnd(outcome)) => {
                self.is_in_step = false;
                self.animation.set_idle(true);
                let since = self.first_input;
                let row = self.get_current_row();
                row.duration_us = Some(now.time - since.unwrap_or(row.start_us));
                (row.settled, row.ok) = (outcome.settled, outcome.finding.is_none());
                row.hash = Some(timeline::screen(now, terminal).hash());
                let located = |finding: &Finding| {
                    finding.clone().at(now.location()).region(finding.at.region)
                };
                self.failures.extend(outcome.finding.as_deref().map(located));
            }
            Event::Note(Note::Exit(_) | Note::Tty(_)) => self.record_response(),
            Event::Note(Note::Quiescent) => self.animation.record_quiescence(),
            Event::Note(Note::Found { finding }) => self.failures.push(Finding::clone(finding)),
            Event::Note(Note::Capture { .. }) => {
                self.get_current_row().frames += 1;
                self.record_response();
            }
            _ => {}
        }
    }

    fn notice(&mut self, notice: &Notice, _: &PlaybackState, _: &Emulator) {
        if matches!(notice, Notice::Image | Notice::Bell) {
            self.get_current_row().images += u64::from(*notice == Notice::Image);
            self.record_response();
        }
    }

    fn frame(&mut self, frame: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (damage, changed) = terminal.committed();
        let row = self.get_current_row();
        row.frames += 1;
        row.cells_written += damage.written;
        row.cells_changed += changed.len() as u64;
        let screen = terminal.screen();
        if self.pending_input_row.is_some()
            && (damage.replaced
                || !self.animation.explains_frame(changed, frame.moved_cursor, screen))
        {
            self.record_response();
        }
        self.animation.record_frame(now.time, changed, frame.moved_cursor, screen);
    }
}
