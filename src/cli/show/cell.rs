//! `show --cell`: what a cell holds, and where that came from.

use std::path::Path;

use anyhow::{Result, bail};
use frameaudit_analyzers::{Pos, text};
use serde_json::json;

use super::Format;
use crate::render::playback::When;
use crate::render::{self, Blame};
use frameaudit_analyzers::terminal::ProfileName;

pub fn describe(
    path: &Path,
    terminal: Option<ProfileName>,
    when: When,
    pos: Pos,
    format: Format,
) -> Result<String> {
    let render = match format {
        Format::Text | Format::Ansi => as_text,
        Format::Json => as_json,
        _ => bail!("--format {format} does not apply to --cell; use text or json"),
    };
    Ok(render(pos, &render::blame(path, terminal, when, pos)?))
}

fn as_text(pos: Pos, Blame { cell, write, step }: &Blame) -> String {
    let glyph = cell.glyph.as_str();
    let codes: Vec<_> = glyph.chars().map(|c| format!("U+{:04X}", u32::from(c))).collect();
    let wide = if cell.glyph.width() > 1 { ", two cells wide" } else { "" };
    let mut lines = vec![
        ("cell", pos.to_string()),
        ("text", format!("\"{glyph}\" ({}{wide})", codes.join(" "))),
        ("style", cell.style.to_string()),
    ];
    match write {
        None => lines.push(("screen frame", "none: the app never wrote this cell".into())),
        Some(write) => lines.extend([
            ("screen frame", write.frame.to_string()),
            ("step", format!("{} ({})", write.step, step.as_deref().unwrap_or("start"))),
            ("bytes", write.bytes.clone()),
        ]),
    }
    lines.iter().map(|(name, value)| format!("{name:<12} {}\n", text::printable(value))).collect()
}

fn as_json(pos: Pos, Blame { cell, write, step }: &Blame) -> String {
    let write = write.as_ref();
    let value = json!({
        "cell": pos,
        "text": cell.glyph.as_str(),
        "width": cell.glyph.width(),
        "style": cell.style.json(),
        "frame": write.map(|write| write.frame),
        "step": write.map(|write| write.step),
        "step_text": step,
        "bytes": write.map(|write| &write.bytes),
    });
    format!("{value:#}\n")
}
