//! The report on a saved suite.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use frameaudit_analyzers::audit::{self, Audit};
use frameaudit_analyzers::recording::{Manifest, file};
use frameaudit_analyzers::{Policy, Verdict};

use crate::report::{Report, ReportBuilder, RunResult};

/// Audits the runs in `directory`, each under its stored policy and `policy`.
pub fn audit(directory: &Path, policy: &Policy) -> Result<Report> {
    let Manifest { runs: names, comparison, .. } = Manifest::read(directory)?;
    let (mut builder, mut policies) = (ReportBuilder::new(Report::new(directory)), HashMap::new());
    // An interrupted suite lists runs that never started.
    let mut runs: Vec<_> = names.iter().map(|name| directory.join(name)).collect();
    runs.retain(|run| run.join(file::CAST).exists());
    ensure!(
        !runs.is_empty(),
        "none of the runs that {} lists has a recording",
        directory.display()
    );
    let Verdict { findings, inconclusive } =
        Verdict::from_saved_suite(comparison, runs.len(), names.len());
    for directory in runs {
        let Manifest { scenario, variant, size, policy: stored, .. } = Manifest::read(&directory)?;
        let policy = policies.entry(scenario.clone()).or_insert(stored.and(policy));
        let audit = audit::recording(&directory)?;
        let result = RunResult { scenario, variant, size, directory, ..RunResult::default() };
        builder.add_run(result, audit, policy);
    }
    // Each item is added alone, under the policy of its own scenario.
    let findings = findings.into_iter().map(|mut finding| {
        finding.find_picture_in(directory, 2);
        (finding.at.clone(), Verdict::from(finding))
    });
    let checks = inconclusive.into_iter().map(|check| {
        (check.at.clone(), Verdict { inconclusive: vec![check], findings: Vec::new() })
    });
    for (at, verdict) in findings.chain(checks) {
        let own_policy = policies.get(&at.scenario).unwrap_or(policy);
        // A run that could not start has a finding and no recording.
        if let Some(size) = at.size.filter(|_| !builder.has_case(&at)) {
            let (scenario, variant) = (at.scenario, at.variant);
            let result = RunResult { scenario, variant, size, ..RunResult::default() };
            builder.add_run(result, Audit::default(), own_policy);
        }
        builder.add_verdict(verdict, own_policy);
    }
    builder.build()
}
