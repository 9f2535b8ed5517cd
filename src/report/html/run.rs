//! All that the page shows of one run: its frames, steps and the evidence for its findings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use frameaudit_analyzers::frames::FrameMap;
use frameaudit_analyzers::recording::{Manifest, file};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::{Finding, Location, compare, log, text};

use super::logs::{self, FrameKey};
use super::overview::Contents;
use super::schema::{self, Comparison, Evidence, RunDetail};
use super::screens::{self, convert_cursor, convert_regions, convert_screen};
use super::selection::is_same_case;
use crate::render::reel::{FrameStore, Shot};
use crate::render::row_store::RowStore;
use crate::report::{RunResult, differences, escape_controls};

/// Each is a row of the step list and a tile of the filmstrip.
const MAX_STEPS: usize = 2000;
/// Each takes about 2 KB.
const MAX_LOGGED_FRAMES: usize = 1000;
const MAX_PAIRS: usize = 40;
/// Bytes of the screens and pictures that the findings of one run add.
const EVIDENCE_BUDGET: usize = 6 << 20;

/// The page's data for the run at `index`. Without a `budget` in bytes, it has no frames.
pub fn build_detail(contents: &Contents, index: usize, budget: Option<usize>) -> RunDetail {
    let run = &contents.runs[index];
    let findings = run.items.iter().map(|&item| contents.items[item].finding.clone()).collect();
    let mut builder = DetailBuilder { findings, ..DetailBuilder::default() };
    let loaded = match (&run.result, budget) {
        (Some(result), Some(budget)) => builder.add_recording(contents, index, result, budget),
        (Some(_), None) => {
            let note = "To keep this page small, it has no frames of this run. `frameaudit show DIRECTORY -o run.html` has them.";
            builder.detail.notes.push(note.into());
            Ok(())
        }
        (None, _) => {
            builder.add_logged_frames(contents.report.path.as_deref(), &contents.report.runs)
        }
    };
    builder.detail.notes.extend(
        loaded.err().map(|error| escape_controls(&format!("The frames cannot be read: {error:#}"))),
    );
    if let Some(result) = &run.result {
        builder.add_steps(result);
    }
    builder.add_evidence(run.result.is_none() || budget.is_some());
    builder.finish()
}

#[derive(Default)]
struct DetailBuilder {
    findings: Vec<Finding>,
    detail: RunDetail,
    frames: FrameStore,
    store: RowStore,
    /// By screen frame, the logged frame that it and the later ones show.
    links: BTreeMap<u64, FrameKey>,
    /// The index of each logged frame in `detail`.
    logged_indices: BTreeMap<FrameKey, usize>,
}

fn get_frame_key(finding: &Finding) -> Option<FrameKey> {
    Some((finding.at.pid, finding.at.frame_seq?))
}

impl DetailBuilder {
    fn add_recording(
        &mut self,
        contents: &Contents,
        index: usize,
        result: &RunResult,
        budget: usize,
    ) -> Result<()> {
        let directory = &result.directory;
        differences::restore(directory, &mut self.findings);
        let log_runs = &contents.report.runs[result.log_runs.clone()];
        for finding in &mut self.findings {
            finding.at.pid = finding.at.pid.or(log_runs.last().and_then(|run| run.pid));
        }
        let map = FrameMap::open(directory).ok();
        if let Some(map) = &map {
            self.links = map.list_links()?;
            for Location { frame, frame_seq, .. } in
                self.findings.iter_mut().map(|finding| &mut finding.at)
            {
                let find_screen =
                    |seq| map.get_screen_number(map.find_by_frame_seq(seq).ok()?).ok();
                *frame = frame.or_else(|| frame_seq.and_then(find_screen));
            }
        }
        let pinned = self.findings.iter().filter_map(|finding| finding.at.frame).collect();
        // The rest is for logged frames and compared screens.
        self.frames =
            FrameStore::load_with_details(directory, &mut self.store, budget / 4 * 3, &pinned)?;

        if map.is_none()
            && let Ok(manifest) = Manifest::read(directory)
        {
            self.link_by_time(log_runs, manifest.started_epoch_us);
        }
        self.add_logged_frames(Some(&directory.join(file::AUDIT_LOG)), log_runs)?;
        let limit = self.store.bytes + budget / 8;
        if let Some(map) = map {
            map.render_each_intended(|key, screen| {
                if let Some(&index) =
                    self.logged_indices.get(&key).filter(|_| self.store.bytes < limit)
                {
                    self.detail.logged_frames[index].intended =
                        Some(convert_screen("intended", &screen(), &mut self.store));
                }
            });
        }
        self.add_pairs(contents, index, result, limit + budget / 8)
    }

    /// Without drawlists, a logged frame belongs to the first screen frame after its submission.
    fn link_by_time(&mut self, runs: &[log::Run], start: u64) {
        let shots = &self.frames.shots;
        for (run, frame) in
            runs.iter().flat_map(|run| run.frames.iter().map(move |frame| (run, frame)))
        {
            let Some(time) = frame.time.map(|time| (time.max(0) as u64).saturating_sub(start))
            else {
                continue;
            };
            let Some(shot) = shots.get(shots.partition_point(|shot| shot.frame.time < time)) else {
                continue;
            };
            let key = (run.pid, frame.id.seq);
            self.links.insert(shot.frame.number, key);
            for finding in
                self.findings.iter_mut().filter(|finding| get_frame_key(finding) == Some(key))
            {
                finding.at.frame.get_or_insert(shot.frame.number);
            }
        }
    }

    fn find_link(&self, shot: &Shot) -> Option<FrameKey> {
        self.links.range(..=shot.frame.number).next_back().map(|(_, key)| *key)
    }

    /// Those of the findings, then those of each step's last frame, then the others.
    fn add_logged_frames(&mut self, log: Option<&Path>, runs: &[log::Run]) -> Result<()> {
        let shots = &self.frames.shots;
        let step_ends = shots.chunk_by(|a, b| a.step == b.step).filter_map(<[Shot]>::last);
        let shown = step_ends.chain(shots).filter_map(|shot| self.find_link(shot));
        let mut keys = BTreeSet::new();
        for key in self.findings.iter().filter_map(get_frame_key).chain(shown) {
            keys.extend((keys.len() < MAX_LOGGED_FRAMES).then_some(key));
        }
        let Some(log) = log.filter(|log| log.is_file() && !keys.is_empty()) else { return Ok(()) };
        for (index, (key, frame)) in logs::read_frames(log, &keys, runs)?.into_iter().enumerate() {
            self.logged_indices.insert(key, index);
            self.detail.logged_frames.push(frame);
        }
        Ok(())
    }

    /// Pairs a variant with the first of its case, and the first with the second.
    fn add_pairs(
        &mut self,
        contents: &Contents,
        index: usize,
        result: &RunResult,
        limit: usize,
    ) -> Result<()> {
        let partner = contents.list_results().find(|(other_index, other)| {
            *other_index != index && is_same_case(result, other) && other.directory.exists()
        });
        let Some((other_index, other)) = partner else { return Ok(()) };
        let labels = [other_index, index].map(|index| &contents.runs[index].name);
        for pair in compare::pair_screens([&other.directory, &result.directory])?.take(MAX_PAIRS) {
            let (title, [other_screen, screen], frame) = pair?;
            if self.store.bytes > limit {
                break;
            }
            let other_side = convert_screen(labels[0], &other_screen, &mut self.store);
            let shot = self
                .find_equal_shot(self.frames.locate(&Location::new(None, Some(frame))), &screen);
            let side =
                schema::Screen { shot, ..convert_screen(labels[1], &screen, &mut self.store) };
            self.detail.pairs.push(Comparison { title, sides: (other_side, side) });
        }
        Ok(())
    }

    fn find_equal_shot(&self, shot: Option<usize>, screen: &Screen) -> Option<usize> {
        shot.filter(|&shot| {
            let shown = self.frames.screen(shot, &self.store);
            shown.size() == screen.size() && shown.diff(screen).is_empty()
        })
    }

    /// The last shot up to the end of `step`.
    fn find_step_shot(&self, step: u32) -> Option<usize> {
        self.frames.shots.partition_point(|shot| shot.step <= step).checked_sub(1)
    }

    fn add_steps(&mut self, result: &RunResult) {
        let steps = if result.steps.is_empty() { &self.frames.steps } else { &result.steps };
        if steps.len() > MAX_STEPS {
            self.detail
                .notes
                .push(format!("This page lists {MAX_STEPS} of {} steps.", steps.len()));
        }
        let steps = &steps[..steps.len().min(MAX_STEPS)];
        self.detail.steps = Vec::from_iter(steps.iter().map(|step| schema::Step {
            text: text::printable(step.action.as_str()).into_owned(),
            is_ok: step.ok,
            duration_us: step.duration_us,
            frame_count: step.frames,
            byte_count: step.bytes,
            shot: self.find_step_shot(step.step),
        }));
        self.detail.path = escape_controls(&result.directory.to_string_lossy());
        let Ok(manifest) = Manifest::read(&result.directory) else { return };
        let command = shell_words::join(&manifest.command);
        let variables = manifest.env.iter().map(|(name, value)| format!("{name}={value}\n"));
        let scenario = std::fs::read_to_string(result.directory.join(file::SCENARIO))
            .unwrap_or_else(|_| {
                let lines = steps.iter().skip(1).map(|step| format!("{}\n", step.action));
                format!("command {command}\nsize {}\n\n{}", manifest.size, String::from_iter(lines))
            });
        [self.detail.command, self.detail.environment, self.detail.scenario] =
            [command, variables.collect(), scenario].map(|text| escape_controls(&text));
    }

    fn add_evidence(&mut self, has_screens: bool) {
        let (limit, mut picture_bytes) = (self.store.bytes + EVIDENCE_BUDGET, 0);
        for finding in std::mem::take(&mut self.findings) {
            let Location { step, frame, region, .. } = finding.at;
            let shot = match (frame, step) {
                (None, Some(step)) => self.find_step_shot(step),
                _ => self.frames.locate(&finding.at),
            };
            let has_room = has_screens && self.store.bytes + picture_bytes < limit;
            let difference = finding.difference.as_deref();
            let comparison = difference.filter(|_| has_room).map(|difference| {
                let mut comparison = screens::convert_difference(difference, &mut self.store);
                [comparison.sides.0.shot, comparison.sides.1.shot] =
                    difference.screens.each_ref().map(|screen| self.find_equal_shot(shot, screen));
                comparison
            });
            let picture = finding.picture.as_ref().filter(|_| has_room && difference.is_none());
            let picture = picture.and_then(|path| screens::read_picture(&PathBuf::from(path)));
            picture_bytes += picture.as_ref().map_or(0, String::len);
            // A difference has the exact cells, if the region is only their bounding box.
            let cells = difference
                .map(|difference| &difference.cells)
                .filter(|cells| cells.bounds() == region);
            let cells =
                convert_regions(&cells.map_or(Vec::from_iter(region), |cells| cells.regions()));
            let logged_frame =
                get_frame_key(&finding).and_then(|key| self.logged_indices.get(&key).copied());
            self.detail.evidence.push(Evidence {
                step,
                shot,
                cells,
                comparison,
                picture,
                logged_frame,
            });
        }
    }

    fn convert_shot(&self, shot: &Shot) -> schema::Shot {
        schema::Shot {
            frame: shot.frame.number,
            time_us: shot.frame.time,
            step: shot.step,
            byte_count: shot.frame.bytes,
            size: (shot.size.cols, shot.size.rows),
            cursor: convert_cursor(shot.cursor),
            rows: shot.rows.clone(),
            write_rows: shot.details.write_rows.clone(),
            history: (shot.details.history.start, shot.details.history.end),
            changed: convert_regions(&shot.details.changed),
            rewritten: convert_regions(&shot.details.rewritten),
            capture: shot.capture.as_deref().and_then(screens::read_picture),
            logged_frame: self
                .find_link(shot)
                .and_then(|key| self.logged_indices.get(&key).copied()),
        }
    }

    fn finish(mut self) -> RunDetail {
        let shots = Vec::from_iter(self.frames.shots.iter().map(|shot| self.convert_shot(shot)));
        let FrameStore { frames: frame_count, last_screen, details, .. } = self.frames;
        if (shots.len() as u64) < frame_count {
            let count = shots.len();
            self.detail.notes.push(format!(
                "To keep this page small, it has {count} of {frame_count} screen frames."
            ));
        }
        let writes = details.writes.into_iter().map(|write| schema::Write {
            frame: write.frame,
            step: write.step,
            bytes: text::printable(&write.bytes).into_owned(),
        });
        RunDetail {
            frame_count,
            shots,
            last_shot: last_screen,
            writes: writes.collect(),
            write_rows: details.write_rows,
            history: details.history,
            styles: self.store.styles.iter().map(screens::convert_style).collect(),
            shapes: screens::list_shapes(&self.store),
            rows: self.store.rows,
            ..self.detail
        }
    }
}
