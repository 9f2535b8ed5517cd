//! Gives the findings of a run something to look at: a command, a picture and the HTML report.

use std::path::{Path, PathBuf};

use anyhow::Result;
use frameaudit_analyzers::recording::file;

use crate::render::Painter;
use crate::report::{Report, differences};

/// Nobody opens more than these, and the HTML report draws the rest.
const MAX_PICTURES: usize = 20;

pub fn add(report: &mut Report, directory: &Path, fonts: &[PathBuf]) -> Result<()> {
    if report.verdict.findings.is_empty() {
        return Ok(());
    }
    let findings = report.verdict.findings.iter_mut();
    let mut drawable =
        findings.filter(|finding| finding.difference.is_some()).take(MAX_PICTURES).peekable();
    if drawable.peek().is_some() {
        let mut painter = Painter::new(fonts)?;
        for (number, finding) in (1..).zip(drawable) {
            // Screens too large for a picture still have their text.
            if let Some(Ok(image)) =
                finding.difference.as_ref().map(|both| painter.difference(both))
            {
                let path = directory.join(format!("difference-{number}.png"));
                image.write_png(&path)?;
                finding.picture = Some(path.display().to_string());
            }
        }
    }
    for result in &report.results {
        differences::save(&result.directory, &result.verdict.findings)?;
    }
    let page = directory.join(file::REPORT);
    crate::report::html::write(report, &page)?;
    report.html = Some(page);
    Ok(())
}
