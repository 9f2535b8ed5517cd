//! Whole runs: one scenario with its probes, baseline updates, and suites.

mod concurrency;
#[cfg(feature = "cli")]
pub mod explore;
pub mod run;
#[cfg(feature = "cli")]
pub mod suite;
pub mod update;

use anyhow::Result;
use frameaudit_analyzers::Policy;

use crate::report::{Report, ReportBuilder, Status};
use crate::session::snapshot::owner::DirectoryLock;
use crate::session::{RunConfig, SessionHandle, SnapshotMode};

/// Ends the session's app, builds its report under its own policy and `policy`, and writes the
/// baselines that it has learned.
pub fn finish_session(handle: &SessionHandle, policy: &Policy) -> Result<Report> {
    let RunConfig { directory, launch, options, snapshot_mode, .. } = &handle.config;
    let recorded = handle.finish()?;
    let mut audit = recorded.audit()?;
    let lock = DirectoryLock::acquire(&handle.config)?;
    if let (Some(lock), SnapshotMode::Update(baselines)) = (&lock, snapshot_mode) {
        audit.verdict.findings.extend(lock.find_conflicts(baselines));
    }
    let mut report =
        ReportBuilder::build_run(directory, launch.size, audit, &options.policy.and(policy))?;
    match (snapshot_mode, report.status) {
        (SnapshotMode::Update(baselines), Status::Pass) => {
            report.notes.extend(update::write([baselines])?);
            lock.map(|lock| lock.write_owners(baselines)).transpose()?;
        }
        (SnapshotMode::Update(_), Status::Fail) => {
            report.notes.push("no baseline was written, because the run failed".into())
        }
        _ => {}
    }
    recorded.step_files.redact_baselines()?;
    Ok(report)
}
