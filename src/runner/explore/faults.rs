//! The findings of all launches, merged by fingerprint.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use frameaudit_analyzers::audit::Audit;
use frameaudit_analyzers::{FaultFingerprint, Finding};

use super::step::GeneratedStep;
use crate::os::files::create_private_directory;
use crate::session::RunConfig;

/// Each fault costs a shrink and a directory, and nobody reads more of one rule than these.
const MAX_FAULTS_PER_RULE: usize = 8;
/// If the shortest steps do not reproduce a fault, the next ones may.
const MAX_CANDIDATE_COUNT: usize = 3;
/// The note that lists them stays a few lines long.
const MAX_REQUESTED_EXIT_COUNT: usize = 5;

/// Steps that led to a fault.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub config: &'a RunConfig,
    pub steps: Vec<GeneratedStep>,
    /// The same without the detours that returned to an earlier screen.
    pub shortcut: Vec<GeneratedStep>,
}

/// A run that has a fault's finding.
pub struct Evidence<'a> {
    pub config: &'a RunConfig,
    pub directory: PathBuf,
    pub steps: Vec<GeneratedStep>,
    pub finding: Finding,
    pub audit: Audit,
}

#[derive(Default)]
pub struct Fault<'a> {
    /// The shortest first.
    pub candidates: Vec<Candidate<'a>>,
    /// The launch that found it first. None for a suspect of a probe, which is no finding yet.
    pub evidence: Option<Evidence<'a>>,
    pub count: u64,
}

#[derive(Default)]
pub struct FaultTable<'a> {
    pub faults: BTreeMap<FaultFingerprint, Fault<'a>>,
    pub requested_exits: BTreeSet<String>,
}

impl<'a> FaultTable<'a> {
    /// None if the rule has too many other faults.
    pub fn add(
        &mut self,
        fingerprint: FaultFingerprint,
        candidate: Candidate<'a>,
    ) -> Option<&mut Fault<'a>> {
        let others = self
            .faults
            .keys()
            .filter(|other| other.rule == fingerprint.rule && **other != fingerprint);
        if others.count() >= MAX_FAULTS_PER_RULE {
            return None;
        }
        let fault = self.faults.entry(fingerprint).or_default();
        fault.count += 1;
        fault.candidates.push(candidate);
        // The text breaks ties, so that the order of the workers does not matter.
        fault.candidates.sort_by_cached_key(|candidate| {
            (candidate.steps.len(), format!("{:?}", candidate.steps))
        });
        fault.candidates.dedup_by(|a, b| a.steps == b.steps);
        fault.candidates.truncate(MAX_CANDIDATE_COUNT);
        Some(fault)
    }

    pub fn add_requested_exit(&mut self, description: String) {
        self.requested_exits.insert(description);
        if self.requested_exits.len() > MAX_REQUESTED_EXIT_COUNT {
            self.requested_exits.pop_last();
        }
    }
}

/// Copies the files of the run in `source`, without its subdirectories.
pub fn copy_run(source: &Path, destination: &Path) -> Result<()> {
    create_private_directory(destination, true)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), destination.join(entry.file_name()))?;
        }
    }
    Ok(())
}
