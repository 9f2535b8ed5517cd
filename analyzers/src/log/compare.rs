//! How two runs differ, route by route.
//!
//! Two healthy runs share neither their hashes nor their frame counts, so those are left out.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::run::Run;
use super::stage::{Mode, Stage};
use super::{Log, Options, Select, audit};
use crate::{Finding, Layer, Location, Rule, Verdict, source, text};

/// Compares the runs that `sides` select, and gives them too. If both sides are one whole log, its
/// two runs are compared.
pub fn compare_files(sides: [(&Path, Select); 2]) -> Result<(Verdict, [Run; 2])> {
    let mut malformed = Vec::new();
    let mut runs_of = |(path, select): (&Path, Select)| -> Result<Vec<Run>> {
        let name = source::get_name(path);
        let log = audit(path, &Options { select, ..Options::default() })?;
        let Log { runs, verdict, .. } = log.with_frames(&name, select)?;
        // The records on unreadable lines may be the ones that differ.
        for finding in verdict.findings.into_iter().filter(|f| f.rule == Rule::MalformedRecord) {
            let message = format!("in {}, {}", text::printable(&name), finding.message);
            malformed.push(Finding { message, ..finding });
        }
        Ok(runs.into_iter().filter(|run| run.all.frames > 0).collect())
    };
    let take_only_run = |path: &Path, runs: Vec<Run>| match <[Run; 1]>::try_from(runs) {
        Ok([run]) => Ok(run),
        Err(runs) => bail!(
            "{} holds {} runs (pids {}); choose one with --pid or --latest-pid",
            source::get_name(path),
            runs.len(),
            text::list(runs.iter().filter_map(|run| run.pid))
        ),
    };
    let first_runs = runs_of(sides[0])?;
    let runs: [Run; 2] = if sides[0] == sides[1] {
        match first_runs.try_into() {
            Ok(runs) => runs,
            Err(runs) => std::array::repeat(take_only_run(sides[0].0, runs)?),
        }
    } else {
        [take_only_run(sides[0].0, first_runs)?, take_only_run(sides[1].0, runs_of(sides[1])?)?]
    };
    let mut verdict = compare([&runs[0], &runs[1]]);
    verdict.findings.extend(malformed);
    Ok((verdict, runs))
}

/// Compares two runs by their routes, faults, viewports and table layouts.
pub fn compare(runs: [&Run; 2]) -> Verdict {
    let mut comparison = Comparison { runs, names: names(runs), verdict: Verdict::default() };
    let routes = runs.iter().flat_map(|run| run.routes.keys()).map(|route| &**route);
    let routes: BTreeSet<&str> = routes.collect();
    comparison.faults(None);
    if routes.is_empty() {
        comparison.viewports(None);
    }
    for route in routes {
        match runs.iter().position(|run| !run.routes.contains_key(route)) {
            Some(without) => {
                let [drew, did_not] = [1 - without, without].map(|side| &comparison.names[side]);
                let message = format!("{drew} has logged frames and {did_not} has none");
                comparison.differs(Some(route), message, Some(Layer::App));
            }
            None => comparison.viewports(Some(route)),
        }
        comparison.faults(Some(route));
    }
    comparison.tables();
    comparison.verdict
}

/// The shortest names that tell two runs apart.
fn names(runs: [&Run; 2]) -> [String; 2] {
    match (runs.map(|run| run.mode), runs.map(|run| run.pid)) {
        ([Some(a), Some(b)], _) if a != b => [a, b].map(|mode| format!("the {mode} run")),
        (_, [Some(a), Some(b)]) if a != b => [a, b].map(|pid| format!("pid {pid}")),
        _ => ["the first run", "the second run"].map(String::from),
    }
}

struct Comparison<'a> {
    runs: [&'a Run; 2],
    names: [String; 2],
    verdict: Verdict,
}

impl Comparison<'_> {
    fn differs(
        &mut self,
        route: Option<&str>,
        message: String,
        layer: Option<Layer>,
    ) -> &mut Finding {
        let on = route.map(|route| format!("route `{}`: ", text::printable(route)));
        let at = Location { route: route.map(String::from), ..Location::default() };
        let finding = Finding::new(Rule::Differs, on.unwrap_or_default() + &message).at(at);
        self.verdict.findings.push_mut(Finding { layer, ..finding })
    }

    /// Faults that one run has on a route and the other has not.
    fn faults(&mut self, route: Option<&str>) {
        let [first, second] = self.runs.map(|run| {
            let faults = run.faults.iter();
            let here = faults.filter(|fault| fault.routes.iter().any(|on| on.as_deref() == route));
            // Only a worker has a native trace to miss.
            here.filter(|fault| fault.finding.rule != Rule::NativeTraceMissing).collect::<Vec<_>>()
        });
        for (side, own, others) in [(0, &first, &second), (1, &second, &first)] {
            for fault in own {
                let (rule, stage) = (fault.finding.rule, fault.stage);
                if others.iter().any(|other| (other.finding.rule, other.stage) == (rule, stage)) {
                    continue;
                }
                let message = format!("only {} diverges, at {stage}: {rule}", self.names[side]);
                let pid = self.runs[side].pid;
                let finding = self.differs(route, message, fault.finding.layer);
                finding.detail = Some(fault.finding.message.clone());
                if fault.finding.at.route.as_deref() == route {
                    finding.at = fault.finding.at.clone();
                }
                finding.at.pid = pid;
            }
        }
    }

    fn viewports(&mut self, route: Option<&str>) {
        let sizes =
            self.runs.map(|run| &route.map_or(&run.all, |route| &run.routes[route]).viewports);
        if sizes[0] == sizes[1] || sizes.iter().any(|sizes| sizes.is_empty()) {
            return;
        }
        let [a, b] = &self.names;
        let Some(side) = (0..2).find(|&side| sizes[side].is_superset(sizes[1 - side])) else {
            let [first, second] = sizes.map(text::list);
            self.differs(
                route,
                format!("the viewport is {first} in {a}, and {second} in {b}"),
                None,
            );
            return;
        };
        let run = self.runs[side];
        let mut frames = run.viewports.iter().map(|(frame, _)| frame);
        let odd = frames.find(|frame| {
            frame.id.route.as_deref() == route
                && frame.viewport.is_some_and(|size| !sizes[1 - side].contains(&size))
        });
        let message = format!(
            "only {} diverges, at {}: it has the viewport {} in addition to {}",
            self.names[side],
            Stage::Built,
            text::list(sizes[side].difference(sizes[1 - side])),
            text::list(sizes[1 - side])
        );
        let layer = (run.mode == Some(Mode::Worker)).then_some(Layer::Backend);
        let finding = self.differs(route, message, layer);
        if let Some(frame) = odd {
            finding.at = frame.id.at(frame.line);
        }
        finding.at.pid = run.pid;
    }

    fn tables(&mut self) {
        let [first, second] = self.runs;
        for (side, own, other) in [(0, first, second), (1, second, first)] {
            for table in &own.tables {
                let (route, id) = (table.route.as_deref(), text::printable(&table.id));
                let (name, other_name) = (&self.names[side], &self.names[1 - side]);
                let twin = other.tables.iter().find(|twin| twin.key == table.key);
                let message = match twin.map(|twin| [&table.last, &twin.last]) {
                    None if route.is_none_or(|route| other.routes.contains_key(route)) => {
                        format!("only {name} laid out table `{id}`")
                    }
                    Some([a, b]) if side == 0 && a.shape() != b.shape() => format!(
                        "at {}, table `{id}` has {} ({a}) in {name}, and {} ({b}) in {other_name}",
                        Stage::TableLayout,
                        text::count(a.rows, "row"),
                        b.rows
                    ),
                    _ => continue,
                };
                self.differs(route, message, Some(Layer::View));
            }
        }
    }
}
