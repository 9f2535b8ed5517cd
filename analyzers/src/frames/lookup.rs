//! Maps a `frameSeq` to the screen that showed it, and a screen to the one that was intended.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::matcher::Matcher;
use super::{Submissions, find_widget_runs, get_precision};
use crate::log::{self, Epoch, Options, Run};
use crate::recording::{Event, Manifest, Recording, file};
use crate::screen::{Cell, Palette, Screen};
use crate::timeline::Timeline;
use crate::verification::reduce_color;
use crate::{Size, drawlist};

/// The logged frames and the drawlists of a run directory.
pub struct FrameMap {
    directory: PathBuf,
    manifest: Manifest,
    runs: Vec<Run>,
    dumps: Vec<PathBuf>,
    sizes: Vec<(Epoch, Size)>,
}

impl FrameMap {
    pub fn open(directory: &Path) -> Result<Self> {
        let (log_path, name) = (directory.join(file::AUDIT_LOG), directory.display());
        ensure!(log_path.is_file(), "{name} is not a run directory with a frame-audit log");
        let recording = Recording::open(directory)?;
        let manifest = recording.manifest.clone();
        let mut sizes = vec![(Epoch::MIN, manifest.size)];
        for timed in recording {
            if let (time, Event::Resize(size)) = timed? {
                sizes.push((get_start(&manifest).saturating_add_unsigned(time), size));
            }
        }
        let dumps = Some(directory.join(file::DUMPS)).filter(|dumps| dumps.is_dir());
        let dumps = dumps.map(|dumps| drawlist::dumps_in(&dumps)).transpose()?.unwrap_or_default();
        let runs =
            log::audit(&log_path, &Options { keep_frames: true, ..Options::default() })?.runs;
        let map = Self { directory: directory.into(), manifest, runs, dumps, sizes };
        let has_drawlists =
            !map.manifest.window && !map.list_submissions().open_archive().is_empty();
        ensure!(has_drawlists, "{name} has no drawlists: the app wrote none, or showed a secret");
        Ok(map)
    }

    fn list_submissions(&self) -> Submissions<'_> {
        let start = get_start(&self.manifest);
        Submissions::new(&self.directory, &self.dumps, &self.runs, start, &self.sizes)
    }

    /// Calls `inspect` with a matcher that has followed the whole recording.
    fn match_screens<T>(&self, inspect: impl FnOnce(&Matcher) -> Result<T>) -> Result<T> {
        let (submissions, widget_runs) = (self.list_submissions(), find_widget_runs(&self.runs));
        let mut matcher = Matcher::new(&submissions, get_precision(&self.manifest), &widget_runs);
        Timeline::replay(Recording::open(&self.directory)?, &mut matcher)?;
        inspect(&matcher)
    }

    /// The index of the last logged frame with `frame_seq`.
    pub fn find_by_frame_seq(&self, frame_seq: i64) -> Result<usize> {
        let frames = self.list_submissions().frames;
        frames.iter().rposition(|it| it.frame.id.seq == frame_seq).with_context(|| {
            let last = frames.last().map_or(0, |it| it.frame.id.seq);
            format!("there is no frameSeq {frame_seq}: the last in the log is {last}")
        })
    }

    /// The index of the logged frame that the last screen up to `frame` and `step` should show.
    pub fn find_by_screen(&self, frame: u64, step: u32) -> Result<usize> {
        self.match_screens(|matcher| {
            let link = matcher.links.iter().rfind(|link| link.frame <= frame && link.step <= step);
            Ok(link.context("the app had submitted no frame by then")?.index)
        })
    }

    /// The number of the screen frame that showed the logged frame at `index`. If the next frame's
    /// output came in the same read, that is the screen of both.
    pub fn get_screen_number(&self, index: usize) -> Result<u64> {
        self.match_screens(|Matcher { links, changes, drawn_sizes, .. }| {
            let is_executed = drawn_sizes.iter().any(|&(executed, _)| executed == index);
            let change = changes.iter().rfind(|&&change| change <= index).filter(|_| is_executed);
            let own = links.iter().rfind(|link| Some(&link.index) == change);
            let link = own.or_else(|| links.iter().find(|link| link.index > index));
            Ok(link.context("no screen shows that frame, or a later one")?.frame)
        })
    }

    /// By screen frame, the pid and `frameSeq` of the logged frame that it should show.
    pub fn list_links(&self) -> Result<BTreeMap<u64, (Option<i64>, i64)>> {
        let frames = self.list_submissions().frames;
        let get_key = |index: usize| (frames[index].pid, frames[index].frame.id.seq);
        self.match_screens(|matcher| {
            Ok(matcher.links.iter().map(|link| (link.frame, get_key(link.index))).collect())
        })
    }

    /// Calls `visit` with the pid and `frameSeq` of each frame whose intended screen is known, and a
    /// function that returns that screen.
    pub fn render_each_intended(
        &self,
        mut visit: impl FnMut((Option<i64>, i64), &dyn Fn() -> Screen),
    ) {
        let submissions = self.list_submissions();
        for executed in submissions.execute().filter(|executed| executed.gap.is_none()) {
            let submission = &submissions.frames[executed.index];
            visit((submission.pid, submission.frame.id.seq), &|| {
                self.adapt_colors(executed.rendering.screen.clone())
            });
        }
    }

    /// The screen that the drawlists up to the logged frame at `index` describe.
    pub fn render_intended(&self, index: usize) -> Result<Screen> {
        let submissions = self.list_submissions();
        let frame = submissions.frames[index].frame;
        let (seq, fate) = (frame.id.seq, frame.fate);
        let executed =
            submissions.execute().find(|it| it.index >= index).filter(|it| it.index == index);
        let executed =
            executed.with_context(|| format!("frameSeq {seq} was {fate}, not executed"))?;
        if let Some(gap) = executed.gap {
            let detail = executed.refusal.map_or_default(|reason| format!(": {reason}"));
            anyhow::bail!("the intended screen of frameSeq {seq} is unknown ({gap}){detail}");
        }
        Ok(self.adapt_colors(executed.rendering.screen))
    }

    /// `screen` in the palette and the colour depth of the run's terminal.
    fn adapt_colors(&self, mut screen: Screen) -> Screen {
        let capabilities = self.manifest.capabilities;
        screen.palette = Arc::new(Palette::new(capabilities.palette));
        for row in 0..screen.size().rows {
            for Cell { style, .. } in screen.row_mut(row) {
                for color in [&mut style.fg, &mut style.bg, &mut style.underline_color] {
                    *color = reduce_color(*color, capabilities.colors);
                }
            }
        }
        screen
    }
}

/// Only a damaged manifest is past the bound, which keeps sums in range.
pub(crate) fn get_start(manifest: &Manifest) -> Epoch {
    manifest.started_epoch_us.min(1 << 60) as Epoch
}
