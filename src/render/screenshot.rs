//! A screen as a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use frameaudit_analyzers::screen::Screen;

#[cfg(feature = "pictures")]
use crate::render::{self, Fonts, Painter};
use crate::scenario::ScreenshotFormat;

#[cfg_attr(not(feature = "pictures"), expect(unused_variables))]
pub(crate) fn encode(
    screen: &Screen,
    format: ScreenshotFormat,
    fonts: &[PathBuf],
) -> Result<Vec<u8>> {
    Ok(match format {
        ScreenshotFormat::Text => screen.text().into(),
        ScreenshotFormat::Ansi => screen.ansi().into(),
        ScreenshotFormat::Json => format!("{:#}\n", screen.json()).into(),
        #[cfg(feature = "pictures")]
        ScreenshotFormat::Png => Painter::new(fonts)?.paint(screen)?.png(),
        #[cfg(feature = "pictures")]
        ScreenshotFormat::Svg => render::svg(screen, &Fonts::new(fonts)?).into(),
        #[cfg(not(feature = "pictures"))]
        _ => anyhow::bail!("{format:?} needs frameaudit's `pictures` feature"),
    })
}

/// Writes the screen in the format that the extension names.
pub fn write(screen: &Screen, path: &Path, fonts: &[PathBuf]) -> Result<()> {
    save(path, &encode(screen, ScreenshotFormat::from_path(path)?, fonts)?)
}

pub(crate) fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
