//! Findings that later output can still refute.

use crate::{Finding, Repeated};

/// Bounds the memory and the time for an app that repeats a fault in every frame, with no input.
/// Further repeats only go uncounted.
const MAX_PENDING_SUSPECTS: usize = 256;

pub trait Suspect {
    /// Whether the terminal's text confirmed the fault when it was last evaluated.
    fn is_confirmed(&self) -> bool;
    fn build_finding(&self) -> Finding;
}

pub struct Suspects<T> {
    /// Those since the last input or resize.
    pub pending: Vec<T>,
    committed: Repeated,
}

impl<T> Default for Suspects<T> {
    fn default() -> Self {
        Self { pending: Vec::new(), committed: Repeated::default() }
    }
}

impl<T: Suspect> Suspects<T> {
    /// Adds the suspect that `build` returns, unless the limit is reached.
    pub fn add_with(&mut self, build: impl FnOnce() -> Option<T>) {
        if self.pending.len() < MAX_PENDING_SUSPECTS {
            self.pending.extend(build());
        }
    }

    pub fn collect_findings(&self) -> Repeated {
        let mut findings = self.committed.clone();
        for suspect in self.pending.iter().filter(|suspect| suspect.is_confirmed()) {
            findings.hit(|| suspect.build_finding());
        }
        findings
    }

    /// Makes the confirmed suspects final, and drops the others.
    pub fn commit(&mut self) {
        if !self.pending.is_empty() {
            self.committed = self.collect_findings();
            self.pending.clear();
        }
    }
}
