//! The findings of one run, with the repeats of each folded.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::frame::{Failure, FrameId, Mark};
use super::stage::{Scope, Stage};
use crate::Micros;
use crate::{Finding, Layer, Location, Rule};

/// One kind of fault at one place on a frame's way.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The stage at which it shows.
    pub stage: Stage,
    pub routes: BTreeSet<Option<Arc<str>>>,
    pub finding: Finding,
}

#[derive(Clone, Debug, Default)]
pub struct Faults(pub Vec<Fault>);

/// Where a drawlist passes from one layer to the next.
#[derive(Clone, Copy)]
pub enum Boundary {
    CoreToBackend,
    /// Not between layers: the memory that the core, the backend and the worker share.
    SharedSlot,
    BackendToWorker,
    BackendToInline,
    ExecutorToNative,
}

impl Faults {
    pub fn hit(&mut self, rule: Rule, stage: Stage, id: &FrameId, first: impl FnOnce() -> Finding) {
        match self.0.iter_mut().find(|fault| (fault.finding.rule, fault.stage) == (rule, stage)) {
            Some(fault) => {
                fault.finding.count += 1;
                fault.routes.insert(id.route.clone());
            }
            None => {
                self.0.push(Fault { stage, routes: [id.route.clone()].into(), finding: first() });
            }
        }
    }

    pub fn first(&mut self, rule: Rule) -> Option<&mut Finding> {
        self.0.iter_mut().map(|fault| &mut fault.finding).find(|finding| finding.rule == rule)
    }

    pub fn hashes_differ(&mut self, boundary: Boundary, id: &FrameId, marks: [Mark; 2]) {
        self.mismatch(boundary, id, marks.map(|mark| (format!("hash {}", mark.hash), mark.line)));
    }

    /// `sides` is what each layer saw, and on which line.
    pub fn mismatch(&mut self, boundary: Boundary, id: &FrameId, sides: [(String, u64); 2]) {
        let ([from, to], stage, layer) = match boundary {
            Boundary::CoreToBackend => (["core", "backend"], Stage::Submitted, Layer::Backend),
            Boundary::SharedSlot => (
                ["backend's publication", "core's later read of the shared slot"],
                Stage::Built,
                Layer::Transport,
            ),
            Boundary::BackendToWorker => (["backend", "worker"], Stage::Payload, Layer::Transport),
            Boundary::BackendToInline => (["backend", "executor"], Stage::Payload, Layer::Executor),
            Boundary::ExecutorToNative => {
                (["worker", "native engine"], Stage::NativeSummary, Layer::Native)
            }
        };
        let [(sent, line), (got, other_line)] = sides;
        self.hit(Rule::HashMismatch, stage, id, || {
            let message = format!(
                "frameSeq {} changed between the {from} ({sent}, line {line}) and the {to} ({got}, \
                 line {other_line})",
                id.seq
            );
            let at = Location { other_line: Some(other_line), ..id.at(line) };
            Finding::new(Rule::HashMismatch, message).at(at).blame(layer)
        });
    }

    /// `replacement_delay` is for a frame that was wrongly logged as coalesced.
    pub fn lost(
        &mut self,
        id: &FrameId,
        line: u64,
        furthest: Stage,
        is_inline: bool,
        replacement_delay: Option<Micros>,
    ) {
        let layer = match furthest {
            Stage::SubmitResult | Stage::Accepted | Stage::Payload => Layer::Native,
            _ if is_inline || furthest >= Stage::Received => Layer::Executor,
            Stage::Submitted => Layer::Backend,
            _ => Layer::Transport,
        };
        self.hit(Rule::FrameLost, furthest, id, || {
            let cause = match replacement_delay {
                Some(delay) => format!(
                    "is logged as coalesced, but no newer frame was submitted for {} ms",
                    delay / 1000
                ),
                None => "never completed, and no record gives a cause".into(),
            };
            let message = format!("frameSeq {} {cause}; its last stage is {furthest}", id.seq);
            Finding::new(Rule::FrameLost, message).at(id.at(line)).blame(layer)
        });
    }

    pub fn failed(&mut self, id: &FrameId, failure: &Failure) {
        // After a failure the backend aborts each frame in flight, which is not a second fault.
        if failure.stage == Stage::Aborted
            && let Some(first) = self.0.iter_mut().find(|f| f.finding.rule == Rule::FrameFailed)
        {
            first.finding.count += 1;
            first.routes.insert(id.route.clone());
            return;
        }
        self.hit(Rule::FrameFailed, failure.stage, id, || {
            failure.finding(&format!("frameSeq {}", id.seq)).at(id.at(failure.line))
        });
    }

    /// `longest` is the leg that took most of the time.
    pub fn slow(&mut self, id: &FrameId, line: u64, took: [Micros; 2], longest: Option<&str>) {
        let [took, limit] = took.map(|time| time as f64 / 1e3);
        let layer = if longest == Some("queue") { Layer::Executor } else { Layer::Native };
        self.hit(Rule::FrameSlow, Stage::Completed, id, || {
            let most = longest.map_or_default(|leg| format!(", mostly in the {leg} stage"));
            let message =
                format!("frameSeq {} took {took:.1} ms{most}; --max-latency is {limit} ms", id.seq);
            let finding = Finding::new(Rule::FrameSlow, message).at(id.at(line));
            Finding { layer: longest.map(|_| layer), ..finding }
        });
    }
}

impl Failure {
    pub fn finding(&self, subject: &str) -> Finding {
        let layer = match (self.scope, self.stage) {
            (_, Stage::SubmitResult | Stage::PresentResult | Stage::NativeSummary) => Layer::Native,
            (_, Stage::SubmitThrow | Stage::PresentThrow) => Layer::Native,
            (_, Stage::PublishError) => Layer::Transport,
            (scope, _) if scope.executes() => Layer::Executor,
            (Scope::Other, _) => Layer::App,
            _ => Layer::Backend,
        };
        let cause = &self.cause;
        Finding::new(Rule::FrameFailed, format!("{subject} failed at {}: {cause}", self.stage))
            .at(Location { line: Some(self.line), ..Location::default() })
            .blame(self.layer.unwrap_or(layer))
    }
}
