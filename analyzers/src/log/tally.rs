//! Adds up frames whose fate is known, so that they need not be kept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::frame::{Frame, Pending};
use super::json::Value;
use super::latency::{Histogram, Legs};
use super::run::{Run, Summary};
use super::{MAX_NAMES, name};
use crate::drawlist::Opcode;

#[derive(Clone, Default)]
pub struct Tally {
    all: Sums,
    routes: BTreeMap<Arc<str>, Sums>,
    required_routes: BTreeSet<String>,
    /// The last route that was asked for, as it was spelled.
    last_route: (Vec<u8>, Option<Arc<str>>),
}

#[derive(Clone, Default)]
struct Sums {
    summary: Summary,
    opcodes: BTreeMap<u16, u64>,
    latency: Legs<Histogram>,
}

impl Tally {
    /// `required_routes` keep their names past the limit, since a check looks for them.
    pub fn new(required_routes: BTreeSet<String>) -> Self {
        Self { required_routes, ..Self::default() }
    }

    /// The route that a record names.
    pub fn route(&mut self, value: Value) -> Option<Arc<str>> {
        if self.last_route.0 != value.spelling() {
            let route = name(value).map(|name| {
                let fits = self.routes.len() < MAX_NAMES
                    || self.routes.contains_key(&*name)
                    || self.required_routes.contains(&name);
                let entry = self.routes.entry(if fits { &*name } else { "(others)" }.into());
                let route = entry.key().clone();
                entry.or_default();
                route
            });
            self.last_route = (value.spelling().into(), route);
        }
        self.last_route.1.clone()
    }

    pub fn add(&mut self, frame: &Frame, pending: &Pending) {
        let route = frame.id.route.as_ref().and_then(|route| self.routes.get_mut(route));
        for sums in route.into_iter().chain([&mut self.all]) {
            let summary = &mut sums.summary;
            summary.frames += 1;
            summary.fates.0[frame.fate as usize] += 1;
            summary.bytes = summary.bytes.saturating_add(frame.bytes);
            summary
                .viewports
                .extend(frame.viewport.filter(|_| summary.viewports.len() < MAX_NAMES));
            for (opcode, count) in &pending.opcodes {
                let sum = sums.opcodes.entry(*opcode).or_default();
                *sum = sum.saturating_add(*count);
            }
            sums.latency.add(pending.latency());
        }
    }

    pub fn finish(self, run: &mut Run) {
        run.all = self.all.finish();
        let routes = self.routes.into_iter().filter(|(_, sums)| sums.summary.frames > 0);
        run.routes = routes.map(|(name, sums)| (name, sums.finish())).collect();
    }
}

impl Sums {
    fn finish(self) -> Summary {
        let mut opcodes: Vec<_> =
            self.opcodes.into_iter().map(|(n, sum)| (Opcode(n), sum)).collect();
        opcodes.sort_by_key(|(_, sum)| Reverse(*sum));
        Summary { opcodes, latency_us: self.latency.percentiles(), ..self.summary }
    }
}
