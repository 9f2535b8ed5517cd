//! The findings about a window as a whole, and the files that hold its captures.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use crate::screen::Rgb;
use crate::{Finding, Layer, Rule, Severity, Size};

/// The file name of the placeholder for the captures that a run did not store.
pub const WITHHELD: &str = "withheld.png";

/// A run directory may come from someone else, and must not put other files into a report.
pub fn resolve_capture_path(directory: &Path, file: &str) -> Result<PathBuf> {
    ensure!(
        Path::new(file).components().all(|part| matches!(part, Component::Normal(_))),
        "{} names a picture outside its directory",
        directory.display()
    );
    Ok(directory.join(file))
}

/// The finding of a step whose window had only `color` until its timeout.
pub fn report_blank_window(color: Rgb, app_output: Option<String>) -> Finding {
    let message =
        format!("every pixel of the window is {color}: the app drew nothing, or drew off screen");
    Finding { detail: app_output, ..Finding::new(Rule::BlankWindow, message) }
        .blame(Layer::Renderer)
}

/// The warnings for a finished run. `flat_color` is set if every capture had only one colour.
pub fn evaluate_window(flat_color: Option<Rgb>, extent: Size, display: Size) -> Vec<Finding> {
    let blank = flat_color.map(|color| {
        let message = format!("each capture of the window has only one colour, at first {color}");
        Finding { severity: Severity::Warning, ..Finding::new(Rule::BlankWindow, message) }
    });
    let clipped = (extent.cols > display.cols || extent.rows > display.rows).then(|| {
        let message = format!(
            "a window extends to {extent} and is clipped by the {display} display; raise `--size`"
        );
        Finding::new(Rule::ViewportMismatch, message).blame(Layer::App)
    });
    blank.into_iter().chain(clipped).collect()
}
