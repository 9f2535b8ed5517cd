//! The file formats of the `screenshot` step.

use std::path::Path;

use anyhow::{Result, bail, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScreenshotFormat {
    Text,
    Ansi,
    Json,
    Png,
    Svg,
}

impl ScreenshotFormat {
    /// The format that the extension of `path` names.
    pub fn from_path(path: &Path) -> Result<Self> {
        let format =
            match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
                "txt" => Self::Text,
                "ansi" => Self::Ansi,
                "json" => Self::Json,
                "png" => Self::Png,
                "svg" => Self::Svg,
                _ => bail!("{} must end in .txt, .ansi, .json, .png or .svg", path.display()),
            };
        ensure!(
            cfg!(feature = "pictures") || !matches!(format, Self::Png | Self::Svg),
            "{} needs frameaudit's `pictures` feature",
            path.display()
        );
        Ok(format)
    }
}
