//! What each step does.

use std::time::{Duration, Instant};

use frameaudit_analyzers::recording::{Event, Note, Outcome, Settled, Verb};
use frameaudit_analyzers::steps::build_step_failure;
use frameaudit_analyzers::{Denied, Rule};

use super::Session;
use crate::scenario::{Input, Operation, Step};
use crate::target::{Result, SessionError, fail_step};

impl Session {
    /// Does a step. A step that fails is an outcome with a finding, and not an error.
    pub fn apply(&mut self, step: &Step) -> Result<Outcome> {
        step.check(self.config.launch.window)?;
        let step = &self.redact_step(step)?;
        self.step_files.add_step(step, &self.config);
        let timeout = step.timeout.unwrap_or(self.config.options.get_timeout());
        // The wait for the app comes first, so that what it draws meanwhile is not attributed to this step.
        let prepared = match &step.operation {
            Operation::Input(input) => self.prepare(Some(input), timeout),
            Operation::Theme(key) => {
                self.prepare(Some(&Input::Keys { keys: vec![*key], hold: None }), timeout)
            }
            Operation::Snapshot { .. } | Operation::Screenshot { .. } => {
                self.prepare(None, timeout)
            }
            // A screen that is still being drawn may have the expected count by chance.
            Operation::Wait(expected) | Operation::Expect(expected) if expected.count.is_some() => {
                self.prepare(None, timeout)
            }
            _ => Ok(None),
        };
        self.has_started = true;
        self.recorder.record(&Event::Step(step.action.clone()))?;
        let outcome =
            match prepared.and_then(|settled| self.perform(&step.operation, settled, timeout)) {
                Ok(outcome) => outcome,
                Err(SessionError::StepFailed(reason)) => {
                    let mut finding = build_step_failure(step.action.as_str(), reason);
                    finding.detail = self.detail();
                    Outcome { settled: None, finding: Some(Box::new(finding)) }
                }
                Err(error) => return Err(error),
            };
        let outcome = self.recorder.secrets.redact_outcome(outcome);
        self.recorder.note(Note::StepEnd(outcome.clone()))?;
        self.recorder.flush()?;
        Ok(outcome)
    }

    /// Waits until the app has started and settled, and can take `input` if there is any.
    pub fn prepare(&mut self, input: Option<&Input>, timeout: Duration) -> Result<Option<Settled>> {
        let settled = Some(self.target.prepare(input, &mut self.recorder, timeout)?);
        if !std::mem::replace(&mut self.has_started, true) {
            self.recorder.note(Note::StepEnd(Outcome { settled, finding: None }))?;
        }
        Ok(settled)
    }

    /// Under `--deny no-response`, idles before the input of `step` until the cells that change without
    /// input are known. Otherwise an animation would count as the response.
    pub fn observe_animation(&mut self, step: &Step) -> Result<()> {
        if !self.config.options.policy.deny.contains(&Denied::Rule(Rule::NoResponse))
            || self.config.launch.window
            || !step.action.is_input()
            || matches!(step.action.verb, Some(Verb::Resize | Verb::Signal))
            || self.recorder.terminal().has_left_full_screen()
        {
            return Ok(());
        }
        let timeout = step.timeout.unwrap_or(self.config.options.get_timeout());
        // The step itself reports that the app is not ready.
        let Some(settled) = SessionError::ignore_step_failure(self.prepare(None, timeout))? else {
            return Ok(());
        };
        let start = Instant::now();
        while self.recorder.ending().is_none() {
            let animation = &self.recorder.checks.steps.animation;
            let duration = Duration::from_micros(animation.get_observation_time(settled));
            let Some(remaining) = duration.checked_sub(start.elapsed()) else { break };
            if self.observe_screen(remaining)? {
                break;
            }
        }
        Ok(())
    }

    /// Sends input outside any step, to an app that has been prepared for it.
    pub fn send(&mut self, input: &Input, timeout: Duration) -> Result<Settled> {
        self.input_history_mark = self.recorder.unblanked().get_history_mark();
        match self.recorder.ending() {
            Some(ending) => fail_step(format!("the app {ending} before this step")),
            None if input.is_secret() => self
                .logs
                .while_typing_secret(|| self.target.send(input, &mut self.recorder, timeout)),
            None => self.target.send(input, &mut self.recorder, timeout),
        }
    }

    fn perform(
        &mut self,
        operation: &Operation,
        mut settled: Option<Settled>,
        timeout: Duration,
    ) -> Result<Outcome> {
        let mut finding = None;
        match operation {
            Operation::Input(input) => settled = Some(self.send(input, timeout)?),
            Operation::Theme(key) => {
                settled = Some(self.send(&Input::Keys { keys: vec![*key], hold: None }, timeout)?);
            }
            Operation::Sleep(time) => self.idle(*time)?,
            Operation::Wait(expected) if expected.count.is_none() => {
                self.wait_for_text(expected, timeout)?
            }
            Operation::Wait(expected) | Operation::Expect(expected) => {
                self.wait_for_frame_with(expected, timeout)?
            }
            Operation::WaitFrames(count) => self.wait_for_frames(*count, timeout)?,
            Operation::WaitLog(pattern) => self.wait_for_log(pattern, timeout)?,
            Operation::Mask(mask) => {
                let mask = self.recorder.secrets.redact_mask(mask);
                self.masks.push(mask.clone());
                self.recorder.note(Note::Mask { mask })?;
            }
            Operation::Snapshot { name, region, fuzz, has_history } => {
                finding = self.take_snapshot(name, *region, *fuzz, *has_history, timeout)?
            }
            Operation::Screenshot { file, region, has_history } => {
                finding = self.take_screenshot(file, *region, *has_history, timeout)?
            }
            Operation::Exit(code) => self.wait_for_exit_code(*code, timeout)?,
        }
        Ok(Outcome { settled, finding: finding.map(Box::new) })
    }
}
