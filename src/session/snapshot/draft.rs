//! The `snapshot` step under `--update`: the first run samples the noise, and later ones test it.

use std::fs;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use frameaudit_analyzers::Finding;
use frameaudit_analyzers::baseline::{MAX_SAMPLING_TIME, WINDOW};
use frameaudit_analyzers::snapshot::{Draft, Mismatch, Reference, Sample, Sampler, StoredBaseline};

use super::{SnapshotStep, owner};
use crate::session::{POLL_INTERVAL, Session};
use crate::target::{PendingWork, Result, fail_step};

/// A short step timeout must not turn a loading screen into a baseline. This is the default one.
const MIN_PENDING_TIMEOUT: Duration = Duration::from_secs(10);
/// A result is unlikely to take longer than this.
const LATE_TIMER_HORIZON: Duration = Duration::from_secs(600);

/// The drafts of one run, shared with its reruns.
#[derive(Clone, Default)]
pub struct PendingBaselines(Arc<Mutex<Vec<Draft>>>);

impl PendingBaselines {
    pub fn lock(&self) -> MutexGuard<'_, Vec<Draft>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for PendingBaselines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("PendingBaselines")
    }
}

impl SnapshotStep<'_> {
    pub(super) fn update(&mut self, drafts: &mut Vec<Draft>) -> Result<Option<Finding>> {
        let draft = match drafts.iter().position(|draft| draft.path == self.path) {
            None => drafts.push_mut(self.create_draft()?),
            Some(index) if drafts[index].first_run_directory == self.session.config.directory => {
                return self.check(&drafts[index].candidate, false);
            }
            Some(index) => {
                let draft = &mut drafts[index];
                // Whatever appeared during sampling gets twice the time to appear again.
                let sampling_time = draft.sampling_time.max(Duration::from_micros(WINDOW));
                let timeout = self.timeout.min(sampling_time * 2);
                if self
                    .match_until_quiescent(timeout, |sample| draft.observe_rerun(sample))?
                    .is_some()
                {
                    draft.learn_rerun();
                    return Ok(None);
                }
                draft
            }
        };
        if let StoredBaseline::Current(stored) = &draft.stored {
            // An animation may need a cycle to reach a state that the stored baseline has.
            let timeout = self.timeout.min(Duration::from_micros(WINDOW));
            let mismatch =
                self.match_until_quiescent(timeout, |sample| stored.find_mismatch(&sample))?;
            draft.evaluate_stored(mismatch, &self.session.masks);
        }
        Ok(draft.evaluate_noise(self.name))
    }

    /// As [`wait_for_match`](Self::wait_for_match), but a mismatch is final once the app is quiescent.
    fn match_until_quiescent(
        &mut self,
        timeout: Duration,
        mut find_mismatch: impl FnMut(Sample) -> Option<Mismatch>,
    ) -> Result<Option<Mismatch>> {
        let deadline = Instant::now() + timeout;
        loop {
            let remaining = deadline.saturating_duration_since(Instant::now());
            let is_final = self.check_quiescence()?
                || self.session.recorder.ending().is_some()
                || remaining.is_zero();
            let interval = if is_final { Duration::ZERO } else { remaining.min(POLL_INTERVAL) };
            let mismatch = self.wait_for_match(interval, &mut find_mismatch)?;
            if is_final || mismatch.is_none() {
                return Ok(mismatch);
            }
        }
    }

    fn check_quiescence(&mut self) -> Result<bool> {
        self.session.target.check_quiescence(&mut self.session.recorder)
    }

    fn create_draft(&mut self) -> Result<Draft> {
        let (started, initial_bytes) = (Instant::now(), fs::read(&self.path).ok());
        let deadline = started + self.timeout.max(MIN_PENDING_TIMEOUT);
        await_pending_work(self.session, deadline)?;
        let mut candidate = self.sample_noise()?;
        // The app may have started more work during sampling.
        while await_pending_work(self.session, deadline)?
            && candidate.find_mismatch(&self.take_sample()?).is_some()
        {
            candidate = self.sample_noise()?;
        }
        let late_timer = get_pending_work(self.session, Instant::now() + LATE_TIMER_HORIZON)?;
        Ok(Draft {
            path: self.path.clone(),
            candidate,
            stored: StoredBaseline::read(&self.path),
            late_timer: late_timer.map(|timer| timer.to_string()),
            mismatch_count: 0,
            closest: None,
            initial_bytes,
            owner: owner::identify(self.session),
            first_run_directory: self.session.config.directory.clone(),
            sampling_time: started.elapsed(),
        })
    }

    fn sample_noise(&mut self) -> Result<Reference> {
        let (started, mut sample) = (Instant::now(), self.take_sample()?);
        let (mut sampler, mut is_complete) = (Sampler::new(&sample), false);
        let mut next_check = started;
        while !is_complete && self.session.recorder.ending().is_none() {
            if Instant::now() >= next_check {
                next_check = Instant::now() + POLL_INTERVAL;
                if self.check_quiescence()? {
                    // The rest of the sampling time would show this screen.
                    let time = started.elapsed().as_micros() as u64;
                    sample = self.take_sample()?;
                    sampler.add_sample(time, &sample);
                    sampler.add_sample(time + MAX_SAMPLING_TIME, &sample);
                    break;
                }
            }
            match sampler {
                Sampler::Cells(..) => self.session.poll_events(Instant::now() + POLL_INTERVAL)?,
                // Capturing every frame of a window would slow its app down.
                Sampler::Pixels(_) => self.session.idle(POLL_INTERVAL)?,
            }
            sample = self.take_sample()?;
            is_complete = sampler.add_sample(started.elapsed().as_micros() as u64, &sample);
        }
        if let Some(color) = self.session.find_blank_color()? {
            return fail_step(format!("every pixel of the window became {color}"));
        }
        let Session { recorder, manifest, .. } = &*self.session;
        Ok(sampler.finish(sample, recorder.ending().is_some(), manifest, recorder.elapsed()))
    }
}

/// Returns whether it had to wait. Fails the step if work is still pending at `deadline`.
fn await_pending_work(session: &mut Session, deadline: Instant) -> Result<bool> {
    let mut has_waited = false;
    while let Some(work) = get_pending_work(session, deadline)? {
        if Instant::now() >= deadline {
            return fail_step(format!(
                "the screen may not be final, so no baseline was taken. Still pending: {work}. \
                 `wait` for the result first, or give the step a longer `--timeout`"
            ));
        }
        session.idle(POLL_INTERVAL)?;
        has_waited = true;
    }
    if has_waited {
        // The result of the work may not have been drawn yet.
        session.prepare(None, session.config.options.get_timeout())?;
    }
    Ok(has_waited)
}

fn get_pending_work(session: &mut Session, deadline: Instant) -> Result<Option<PendingWork>> {
    if session.recorder.ending().is_some() {
        return Ok(None);
    }
    let horizon = deadline.saturating_duration_since(Instant::now());
    session.target.get_pending_work(&mut session.recorder, horizon)
}
