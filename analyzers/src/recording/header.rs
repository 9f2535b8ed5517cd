//! The header of an asciicast, which in version 1 holds the output too.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Manifest, Micros};
use crate::screen::{Color, Palette, Rgb, Scheme};
use crate::terminal::Capabilities;
use crate::text::Lines;
use crate::{Size, text};

#[derive(Deserialize)]
pub(super) struct Header {
    pub version: u32,
    width: Option<u16>,
    height: Option<u16>,
    term: Option<Term>,
    timestamp: Option<f64>,
    #[serde(default)]
    theme: Value,
    /// In version 1, each output with the seconds since the previous one.
    pub stdout: Option<Vec<(f64, String)>>,
}

#[derive(Deserialize)]
struct Term {
    cols: u16,
    rows: u16,
    #[serde(default)]
    theme: Value,
}

impl Header {
    /// Reads the first line of `cast` that is no comment, or all of a version 1 document.
    pub fn read(cast: &mut Lines) -> Result<Self> {
        while cast.advance()? && cast.line().starts_with(b"#") {}
        let location = cast.format_location();
        ensure!(!cast.line().is_empty(), "{location}: the asciicast header is missing");
        let parsed = match serde_json::from_slice::<Self>(cast.line()) {
            // Version 1 is one JSON document, on any number of lines.
            Err(error) if error.is_eof() => serde_json::from_slice(&cast.read_remainder()?),
            Err(_) if cast.line().contains(&b'\r') => {
                bail!("{location}: the lines end in CR alone; save the file with LF or CRLF")
            }
            parsed => parsed,
        };
        let header = parsed.with_context(|| {
            format!("{location}: this is not an asciicast of version 1, 2 or 3")
        })?;
        match header.version {
            1 if header.stdout.is_none() => bail!("{location}: this asciicast v1 has no `stdout`"),
            1..=3 => Ok(header),
            version => {
                bail!("{location}: asciicast version {version} is not supported, only 1, 2 and 3")
            }
        }
    }

    /// A manifest with what the header says.
    pub fn build_manifest(&self) -> Result<Manifest> {
        let size = self.term.as_ref().map(|term| (term.cols, term.rows));
        let (cols, rows) =
            size.or(self.width.zip(self.height)).context("the header has no size")?;
        let theme = self.term.as_ref().map_or(&self.theme, |term| &term.theme);
        let (scheme, palette) = parse_theme(theme)?;
        Ok(Manifest {
            size: Size::new(cols, rows),
            started_epoch_us: (self.timestamp.unwrap_or(0.0) * 1e6) as Micros,
            capabilities: Capabilities { palette: scheme, ..Capabilities::default() },
            theme: Some(Arc::new(palette)),
            ..Manifest::default()
        })
    }
}

/// The `theme` of a header for `palette`.
pub(super) fn format_theme(palette: &Palette) -> Value {
    let named: Vec<_> = palette.indexed[..16].iter().map(Rgb::to_string).collect();
    json!({ "fg": palette.fg.to_string(), "bg": palette.bg.to_string(), "palette": named.join(":") })
}

/// The built-in scheme that suits the theme's `bg`, and its palette with the theme's colours in it.
fn parse_theme(theme: &Value) -> Result<(Scheme, Palette)> {
    let parse_color = |key: &str, color: &str| match color.trim().parse() {
        Ok(Color::Rgb(rgb)) => Ok(rgb),
        _ => bail!("the theme's `{key}` has `{}`, not #RRGGBB", text::excerpt(color, 40)),
    };
    let [fg, bg] = ["fg", "bg"].map(|key| theme[key].as_str().map(|color| parse_color(key, color)));
    let (fg, bg) = (fg.transpose()?, bg.transpose()?);
    let is_light = bg.is_some_and(|bg| bg.contrast(Rgb([0; 3])) > bg.contrast(Rgb([255; 3])));
    let scheme = if is_light { Scheme::Light } else { Scheme::Dark };
    let mut palette = Palette::new(scheme);
    (palette.fg, palette.bg) = (fg.unwrap_or(palette.fg), bg.unwrap_or(palette.bg));
    if let Some(list) = theme["palette"].as_str() {
        let colors = list.split(':').map(|color| parse_color("palette", color));
        let colors = colors.collect::<Result<Vec<_>>>()?;
        let color_count = colors.len();
        ensure!(
            matches!(color_count, 8 | 16),
            "the theme's `palette` has {color_count} colours, not 8 or 16"
        );
        // Eight colours stand for the bright ones too.
        palette.indexed[..16].copy_from_slice(&colors.repeat(16 / color_count));
    }
    Ok((scheme, palette))
}
