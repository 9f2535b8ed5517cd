//! The `snapshot` and `screenshot` steps, for cells and for pixels.

mod draft;
pub mod owner;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use frameaudit_analyzers::pixels::{Fuzz, report_blank_window};
use frameaudit_analyzers::screen::Rgb;
use frameaudit_analyzers::snapshot::{self, Capture, Mismatch, Reference, Sample};
use frameaudit_analyzers::{Finding, Region, Rule};

pub use self::draft::PendingBaselines;
use crate::render::screenshot;
use crate::session::{RunConfig, Session, SnapshotMode};
use crate::target::recorder::EventRecorder;
use crate::target::{Result, Target, fail_step, wait_until};

/// `SNAPSHOTS/SCENARIO`
pub fn directory(config: &RunConfig) -> PathBuf {
    let beside =
        || config.file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join("snapshots");
    let scenario = config.file.as_deref().and_then(Path::file_stem).unwrap_or("default".as_ref());
    config.options.snapshots.clone().unwrap_or_else(beside).join(scenario)
}

/// `SNAPSHOTS/SCENARIO/NAME.SIZE[.VARIANT].EXTENSION`
pub fn path(config: &RunConfig, name: &str) -> PathBuf {
    let variant = config.variant_file_name().map_or_default(|variant| format!(".{variant}"));
    let extension = if config.launch.window { "png" } else { "txt" };
    directory(config).join(format!("{name}.{}{variant}.{extension}", config.launch.size))
}

impl Session {
    /// Compares the app with its baseline, again after each frame until the timeout.
    pub(super) fn take_snapshot(
        &mut self,
        name: &str,
        region: Option<Region>,
        fuzz: Option<f64>,
        has_history: bool,
        timeout: Duration,
    ) -> Result<Option<Finding>> {
        let (path, mode) = (path(&self.config, name), self.config.snapshot_mode.clone());
        if matches!(mode, SnapshotMode::Skip) {
            return Ok(None);
        }
        let fuzz = Fuzz::percent(fuzz.or(self.config.options.fuzz));
        let blank = self.wait_for_content(timeout)?;
        let mut step =
            SnapshotStep { session: self, name, path, region, fuzz, has_history, timeout };
        let finding = match mode {
            _ if blank.is_some() => blank,
            SnapshotMode::Update(baselines) => step.update(&mut baselines.lock())?,
            _ if step.path.exists() => step.check(&Reference::read(&step.path)?, true)?,
            _ => Some(snapshot::report_missing_baseline(name, &step.path)),
        };
        self.target.record_capture(&mut self.recorder)?;
        Ok(finding)
    }

    pub(super) fn take_screenshot(
        &mut self,
        file: &Path,
        region: Option<Region>,
        has_history: bool,
        timeout: Duration,
    ) -> Result<Option<Finding>> {
        if !self.config.writes_screenshots {
            return Ok(None);
        }
        let blank = self.wait_for_content(timeout)?;
        let capture = match self.target.capture(&mut self.recorder)? {
            _ if has_history => Capture::Cells(self.get_screen_with_history()),
            // Unlike the capture, this includes a frame that the app has not finished.
            Capture::Cells(_) => Capture::Cells(self.screen()),
            pixels => pixels,
        };
        let path = self.config.resolve_screenshot_path(file);
        let region = Region::on_screen(region, capture.size()).or_else(fail_step)?;
        match capture {
            Capture::Cells(screen) => {
                screenshot::write(&screen.crop(region), &path, &self.config.options.font)?
            }
            Capture::Pixels(image) => image.crop(region).write_png(&path)?,
        }
        self.target.record_capture(&mut self.recorder)?;
        Ok(blank)
    }

    /// The colour of a window that has only one, unless `blank-window` is allowed.
    fn find_blank_color(&mut self) -> Result<Option<Rgb>> {
        let is_allowed = self.config.options.policy.allow.contains(&Rule::BlankWindow);
        Ok(self.target.capture(&mut self.recorder)?.get_flat_color().filter(|_| !is_allowed))
    }

    /// Returns the finding if a window stays blank until the timeout.
    fn wait_for_content(&mut self, timeout: Duration) -> Result<Option<Finding>> {
        if self.find_blank_color()?.is_none() {
            return Ok(None);
        }
        let (deadline, mut color) = (Instant::now() + timeout, None);
        if wait_until(&mut *self.target, &mut self.recorder, deadline, |target, recorder| {
            color = target.capture(recorder)?.get_flat_color();
            Ok(color.is_none())
        })? {
            self.prepare(None, timeout)?;
        }
        Ok(color.map(|color| report_blank_window(color, self.detail())))
    }
}

fn take_capture(
    target: &mut dyn Target,
    recorder: &mut EventRecorder,
    has_history: bool,
) -> Result<Capture> {
    if has_history {
        Ok(Capture::Cells(recorder.timeline.get_screen_with_history()))
    } else {
        target.capture(recorder)
    }
}

/// A `snapshot` step in progress.
struct SnapshotStep<'a> {
    session: &'a mut Session,
    name: &'a str,
    path: PathBuf,
    region: Option<Region>,
    fuzz: Fuzz,
    has_history: bool,
    timeout: Duration,
}

impl SnapshotStep<'_> {
    fn check(&mut self, reference: &Reference, is_stored: bool) -> Result<Option<Finding>> {
        let mismatch = self.wait_for_match(self.timeout, |sample| reference.find_mismatch(&sample));
        let Some(mismatch) = mismatch? else { return Ok(None) };
        let recorder = &self.session.recorder;
        let picture =
            recorder.directory.join(format!("difference-step-{}.png", recorder.now().step));
        // Pixels cannot be redacted.
        let picture = recorder.secrets.is_empty().then_some(picture.as_path());
        Ok(Some(mismatch.report(self.name, is_stored.then_some(&self.path), picture)?))
    }

    fn take_sample(&mut self) -> Result<Sample> {
        let capture =
            take_capture(&mut *self.session.target, &mut self.session.recorder, self.has_history)?;
        Sample::new(capture, self.region, &self.session.masks, self.fuzz).or_else(fail_step)
    }

    /// Returns the last mismatch, unless a sample matches within `timeout`.
    fn wait_for_match(
        &mut self,
        timeout: Duration,
        mut find_mismatch: impl FnMut(Sample) -> Option<Mismatch>,
    ) -> Result<Option<Mismatch>> {
        let Session { target, recorder, masks, .. } = &mut *self.session;
        let mut mismatch = None;
        wait_until(&mut **target, recorder, Instant::now() + timeout, |target, recorder| {
            let sample = Sample::new(
                take_capture(target, recorder, self.has_history)?,
                self.region,
                masks,
                self.fuzz,
            );
            mismatch = find_mismatch(sample.or_else(fail_step)?);
            Ok(mismatch.is_none())
        })?;
        Ok(mismatch)
    }
}
