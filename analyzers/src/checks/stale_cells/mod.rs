//! The screen differs from the app's own full repaint.
//!
//! A probe makes the terminal one column wider and back, twice. Probes change an app's state, so
//! they run apart from the main run: once after every step, and again to confirm each suspect.

mod evaluation;
mod probe;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::evaluation::Outcome;
use self::probe::{InconclusiveProbe, Probe, ProbeReader};
use super::{Check, Evidence};
use crate::baseline::is_same_scene;
use crate::recording::{ENDING_SIGNALS, Manifest, Recording, Verb, file};
use crate::screen::CellSet;
use crate::terminal::Write;
use crate::timeline::{Observer, Timeline, locate_step};
use crate::{Finding, Inconclusive, Layer, Repeated, Rule, Verdict, text};

/// A probe run or a confirmation run.
struct ProbeRun {
    directory: PathBuf,
    /// The suspects and the last probe.
    probes: Vec<Probe>,
    /// Of the other probes.
    inconclusive: Vec<InconclusiveProbe>,
    is_complete: bool,
    /// The step that failed. A failed `exit` is left out, since no screen follows it.
    failed_step: Option<u32>,
}

impl ProbeRun {
    /// None if `directory` has no recording.
    fn read(directory: PathBuf) -> Result<Option<Self>> {
        if !directory.join(file::CAST).is_file() {
            return Ok(None);
        }
        let (recording, mut reader) = (Recording::open(&directory)?, ProbeReader::default());
        let mut steps = (1..).zip(&recording.manifest.steps);
        let failed_step =
            steps.find(|(_, entry)| !entry.ok && !entry.step.is(Verb::Exit)).map(|(step, _)| step);
        Timeline::replay_traced(recording, &mut reader)?;
        let ProbeReader { probes, inconclusive, is_complete, .. } = reader;
        Ok(Some(Self { directory, probes, inconclusive, is_complete, failed_step }))
    }

    /// The probe runs inside `run`. Each resumes at the step that failed in the one before.
    fn read_all(run: &Path) -> Result<Vec<Self>> {
        let (mut all, mut next_step) = (Vec::new(), Some(0));
        while let Some(first_step) = next_step
            && let Some(probe_run) = Self::read(run.join(format_probe_name(first_step)))?
        {
            next_step = probe_run.failed_step.filter(|&step| step > first_step);
            all.push(probe_run);
        }
        Ok(all)
    }
}

/// The subdirectory of the run that probes after `first_step` and every later step.
pub fn format_probe_name(first_step: u32) -> String {
    match first_step {
        0 => file::PROBE.to_owned(),
        _ => format!("{}-from-{first_step}", file::PROBE),
    }
}

/// The subdirectory of the run that confirms the suspect at `step`.
pub fn format_confirmation_name(step: u32) -> String {
    format!("{}-step-{step}", file::PROBE)
}

/// A probe whose repaint differs from the screen, which a fresh run must confirm.
pub struct Suspect {
    probe: Probe,
    cells: CellSet,
}

impl Suspect {
    pub fn step(&self) -> u32 {
        self.probe.step
    }

    /// Whether its confirmation run inside `run` reached the same app state, compared by the repaint.
    pub fn is_state_reproduced(&self, run: &Path) -> Result<bool> {
        let confirmation = ProbeRun::read(run.join(format_confirmation_name(self.step())))?;
        let probe = confirmation.and_then(|mut confirmation| confirmation.probes.pop());
        let expected = &self.probe.repaints[0].screen;
        Ok(probe.as_ref().and_then(|probe| probe.repaints.first()).is_some_and(|repaint| {
            let actual = &repaint.screen;
            is_same_scene(expected, actual, &CellSet::new(expected.size()))
                && self.cells.iter().all(|pos| expected.cell(pos) == actual.cell(pos))
        }))
    }
}

/// Every suspect in the probe runs inside `run`.
pub fn find_suspects(run: &Path) -> Result<Vec<Suspect>> {
    let probes = ProbeRun::read_all(run)?.into_iter().flat_map(|probe_run| probe_run.probes);
    let suspects = probes.filter_map(|probe| match probe.evaluate() {
        Outcome::Suspect(cells) => Some(Suspect { probe, cells }),
        _ => None,
    });
    Ok(suspects.collect())
}

/// The error for a part of `--repaint` that has no evidence.
fn build_unchecked_finding(rule: Rule, step: u32, reason: &str) -> Finding {
    Finding::new(rule, format!("--repaint could not be checked: {reason}")).at(locate_step(step))
}

/// Observes nothing in the main run: its evidence is the probe runs in the run directory.
pub(super) struct StaleCells;

impl Observer for StaleCells {}

impl Check for StaleCells {
    fn report(&self, _: &mut Verdict) {}

    fn report_with_evidence(&self, evidence: &Evidence, verdict: &mut Verdict) -> Result<()> {
        if !evidence.directory.join(file::PROBE).is_dir() {
            return Ok(());
        }
        evaluate_probe_runs(evidence.directory, evidence.manifest, verdict)
    }
}

/// Evaluates the probe runs inside `run`, whose own manifest is `manifest`.
fn evaluate_probe_runs(run: &Path, manifest: &Manifest, verdict: &mut Verdict) -> Result<()> {
    let mut probe_runs = ProbeRun::read_all(run)?;
    let mut inconclusive: Vec<InconclusiveProbe> =
        probe_runs.iter_mut().flat_map(|probe_run| probe_run.inconclusive.drain(..)).collect();
    let [mut stale, mut crashed, mut unreached, mut unrecorded] = <[Repeated; 4]>::default();
    for probe in probe_runs.iter().flat_map(|probe_run| &probe_run.probes) {
        let step = probe.step;
        if let Some(ending) = &probe.ending
            && ending.status() != 0
            // A step may have sent the signal, and the app may take its time to exit.
            && ENDING_SIGNALS.iter().all(|(_, number)| ending.status() != 128 + number)
            && Some(ending) != manifest.exit.as_ref()
        {
            let message = format!("the app {ending} when --repaint resized the terminal");
            let at = locate_step(step);
            crashed.hit(|| Finding::new(Rule::AppCrashed, message).at(at).blame(Layer::App));
            continue;
        }
        let format_rows = |cells: CellSet| probe.format_rows(cells);
        let cells = match probe.evaluate() {
            Outcome::Clean => continue,
            Outcome::Inconclusive(reason, cells) => {
                inconclusive.push((reason, step, cells.and_then(format_rows)));
                continue;
            }
            Outcome::Suspect(cells) => cells,
        };
        let confirmation = ProbeRun::read(run.join(format_confirmation_name(step)))?;
        // The release that wrote format 1 confirmed fewer kinds of suspect.
        if confirmation.is_none() && manifest.format == 1 {
            inconclusive.push((
                "the run has no confirmation run for a suspect",
                step,
                format_rows(cells),
            ));
            continue;
        }
        let Some(confirmation) = confirmation.filter(|recorded| recorded.is_complete) else {
            let reason = format!("the suspect at step {step} has no complete confirmation run");
            unrecorded.hit(|| build_unchecked_finding(Rule::RunIncomplete, step, &reason));
            continue;
        };
        match (confirmation.probes.last(), confirmation.failed_step) {
            (Some(again), _) => match probe.find_confirmed_cells(again, &cells) {
                Some(cells) => stale.hit(|| build_finding(again, cells)),
                None => inconclusive.push(("the confirmation run did not reproduce the differing cells", step, format_rows(cells))),
            },
            (None, Some(failed_step)) => unreached.hit(|| {
                let directory = confirmation.directory.display();
                let reason = format!(
                    "step {failed_step} failed in {directory}, which was to confirm the suspect at step {step}"
                );
                build_unchecked_finding(Rule::StaleCells, step, &reason)
            }),
            (None, None) => inconclusive.push(("the app exited before the probe of the confirmation run", step, None)),
        }
    }
    inconclusive.sort_by_key(|&(_, step, _)| step);
    match probe_runs.last().filter(|last| last.is_complete) {
        None => unrecorded.hit(|| {
            build_unchecked_finding(Rule::RunIncomplete, 0, "the probe run did not finish")
        }),
        Some(ProbeRun { failed_step: Some(step), probes, directory, .. }) if probes.is_empty() => {
            let directory = directory.display();
            let reason = format!("step {step} failed in {directory}, before any probe");
            unreached.hit(|| build_unchecked_finding(Rule::StaleCells, *step, &reason));
        }
        // A stored run may have no probe run that resumes at the failed step.
        Some(ProbeRun { failed_step: Some(step), .. }) => inconclusive.push((
            "the probes changed the app's state, so a later step failed",
            *step,
            None,
        )),
        Some(_) if probe_runs.iter().all(|probe_run| probe_run.probes.is_empty()) => {
            inconclusive.push(("the app exited before the first probe", 0, None))
        }
        Some(_) => {}
    }
    for findings in [stale, crashed, unreached, unrecorded] {
        findings.report(verdict);
    }
    while let Some((reason, first, detail)) = inconclusive.first().cloned() {
        let steps = inconclusive.extract_if(.., |(other, ..)| *other == reason);
        let steps = text::list(steps.map(|(_, step, _)| {
            if step == 0 { "start-up".to_owned() } else { format!("step {step}") }
        }));
        let (reason, at) = (format!("{reason} ({steps})"), locate_step(first));
        verdict.inconclusive.push(Inconclusive { rule: Rule::StaleCells, reason, at, detail });
    }
    Ok(())
}

fn build_finding(probe: &Probe, cells: CellSet) -> Finding {
    let first = cells.iter().next().unwrap_or_default();
    let origin = match probe.get_write(first) {
        Write { serial: 0, .. } => "was never written".to_owned(),
        Write { step: 0, bytes, .. } => {
            format!("was last written at start-up by `{}`", text::excerpt(bytes, 100))
        }
        Write { step, bytes, .. } => {
            format!("was last written in step {step} by `{}`", text::excerpt(bytes, 100))
        }
    };
    let message = format!(
        "step {} left {} different from the app's own full repaint; cell {first} {origin}",
        probe.step,
        text::count(cells.len(), "cell")
    );
    let difference = probe.build_difference(cells);
    let at = locate_step(probe.step);
    Finding::new(Rule::StaleCells, message).at(at).showing(difference).blame(Layer::Renderer)
}
