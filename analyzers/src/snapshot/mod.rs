//! The `snapshot` step, for cells and for pixels.
//!
//! A [`Sample`] is a [`Capture`] with the step's options. A [`Reference`] checks it. Under
//! `--update`, a [`Sampler`] learns the noise for a [`Draft`], and a [`Confirmation`] decides
//! whether later runs confirm the draft.

mod draft;
mod pixels;
mod reference;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

pub use self::draft::{Confirmation, Draft, StoredBaseline};
pub use self::reference::{Reference, Sampler};
use crate::pixels::{Fuzz, Image, PixelDifference};
use crate::screen::{Mask, Rgb, Screen};
use crate::{Finding, Region, Rule, Size};

/// What an app shows at one moment. All captures of one app are of one kind.
pub enum Capture {
    Cells(Screen),
    Pixels(Arc<Image>),
}

impl Capture {
    pub fn size(&self) -> Size {
        match self {
            Self::Cells(screen) => screen.size(),
            Self::Pixels(image) => image.size,
        }
    }

    /// The colour of a window that has only one.
    pub fn get_flat_color(&self) -> Option<Rgb> {
        if let Self::Pixels(image) = self { image.get_flat_color() } else { None }
    }
}

/// A capture, with the options that say how to compare it.
pub struct Sample {
    /// Pixels are cropped to `region`.
    capture: Capture,
    /// Clipped to the capture.
    region: Option<Region>,
    masks: Vec<Mask>,
    fuzz: Fuzz,
}

impl Sample {
    /// Fails if `region` is outside the capture. `masks` stay on their cells of the screen, below any
    /// history rows.
    pub fn new(
        mut capture: Capture,
        region: Option<Region>,
        masks: &[Mask],
        fuzz: Fuzz,
    ) -> Result<Self> {
        let region = region.and(Some(Region::on_screen(region, capture.size())?));
        if let (Capture::Pixels(image), Some(region)) = (&mut capture, region) {
            *image = Arc::new(image.crop(region));
        }
        let mut masks = masks.to_vec();
        if let Capture::Cells(screen) = &capture {
            screen.size().for_terminal_with_history()?;
            masks.iter_mut().for_each(|mask| mask.move_down(screen.history_row_count()));
        }
        Ok(Self { capture, region, masks, fuzz })
    }

    fn get_screen(&self) -> &Screen {
        let Capture::Cells(screen) = &self.capture else { panic!("expected a capture of cells") };
        screen
    }

    fn get_image(&self) -> &Arc<Image> {
        let Capture::Pixels(image) = &self.capture else { panic!("expected a capture of pixels") };
        image
    }
}

/// How a sample differs from a baseline.
pub struct Mismatch {
    /// Its message is only a summary.
    finding: Finding,
    pixels: Option<PixelDifference>,
}

impl Mismatch {
    /// `baseline` is `None` if an earlier step of the run made it. Pixels are drawn into `picture`.
    pub fn report(
        self,
        name: &str,
        baseline: Option<&Path>,
        picture: Option<&Path>,
    ) -> Result<Finding> {
        let Self { mut finding, pixels } = self;
        let summary = &finding.message;
        finding.message = match baseline.map(Path::display) {
            Some(path) => format!(
                "`{name}` does not match {path}: {summary}. If the change is intended, run with `--update`"
            ),
            None => format!("an earlier step used the name `{name}` for another screen: {summary}"),
        };
        pixels.map(|pixels| pixels.write_picture(&mut finding, picture)).transpose()?;
        Ok(finding)
    }
}

pub fn report_missing_baseline(name: &str, path: &Path) -> Finding {
    let message =
        format!("`{name}` has no baseline at {}; write it with `--update`", path.display());
    Finding::new(Rule::SnapshotMissing, message)
}
