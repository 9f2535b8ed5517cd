//! What the viewer shows, as a screen of the terminal's size.

use frameaudit_analyzers::screen::{Attrs, Cell, Color, Palette, Rgb, Screen, Style};
use frameaudit_analyzers::{Pos, Region, text};

use super::keys;
use super::viewer::{Marked, Viewer};
use crate::render::caption;
use crate::report::print;

const CHANGED: Rgb = Rgb::from_u32(0x1fbf85);
const REWRITTEN: Rgb = Rgb::from_u32(0xf5a623);
const FOUND: Rgb = Rgb::from_u32(0xff3d8b);
/// How far a marked cell goes towards the mark's colour, in 255ths.
const TINT: u8 = 90;
/// Marked text with less contrast than this is turned white or black.
const LEGIBLE: f32 = 3.0;

pub fn screen(viewer: &Viewer) -> Screen {
    let (view, marked) = (viewer.view(), viewer.marked());
    let part = marked.screen.crop(view);
    let found = viewer.finding.and_then(|index| viewer.findings[index].at.region);
    let mark_at = |pos: Pos| match found {
        Some(region) => region.contains(pos).then_some(FOUND),
        None if viewer.marks_changed && marked.changed.contains(pos) => Some(CHANGED),
        None => (viewer.marks_rewritten && marked.rewritten.contains(pos)).then_some(REWRITTEN),
    };
    let mut screen = Screen::blank(viewer.terminal, part.palette.clone());
    screen.cursor = part.cursor.filter(|_| !viewer.shows_help);
    for (pos, cell) in part.cells() {
        let mark = mark_at(Pos::new(pos.col + view.first.col, pos.row + view.first.row));
        screen.row_mut(pos.row)[usize::from(pos.col)] =
            mark.map_or_else(|| cell.clone(), |mark| tinted(cell, mark, &part.palette));
    }

    let inverse = Style { attrs: Attrs::INVERSE, ..Style::default() };
    if viewer.shows_help {
        for (row, line) in (0..viewer.terminal.rows).zip(keys::help()) {
            caption::write(screen.row_mut(row), &line, &Style::default());
        }
    }
    let below = viewer.message().unwrap_or_else(|| vec![advice(viewer, view)]);
    let below = below.into_iter().map(|line| (line, Style::default()));
    let lines = [(position(viewer, &marked, view), inverse)].into_iter().chain(below);
    for (row, (line, style)) in (viewer.rows_above_status()..viewer.terminal.rows).zip(lines) {
        caption::write(screen.row_mut(row), &format!(" {line}"), &style);
    }
    screen
}

fn tinted(cell: &Cell, mark: Rgb, palette: &Palette) -> Cell {
    let (fg, bg) = palette.colors(&cell.style);
    // A full block shows no background, so the text is tinted too.
    let (fg, bg) = (fg.mix(mark, TINT), bg.mix(mark, TINT));
    let fg =
        [fg, Rgb([255; 3])].into_iter().find(|fg| fg.contrast(bg) >= LEGIBLE).unwrap_or_default();
    let attrs = cell.style.attrs - Attrs::INVERSE - Attrs::DIM;
    Cell::new(
        cell.glyph,
        &Style { fg: Color::Rgb(fg), bg: Color::Rgb(bg), attrs, ..cell.style.clone() },
    )
}

fn position(viewer: &Viewer, marked: &Marked, view: Region) -> String {
    let shot = viewer.shot();
    let step = viewer.reel.steps.get(shot.step as usize).map_or("", |step| step.action.as_str());
    let unseen = marked.changed.iter().filter(|&pos| !view.contains(pos)).count();
    let parts = [
        Some(format!("frame {}/{}", shot.frame.number, viewer.reel.frames)),
        Some(format!("step {} {}", shot.step, text::excerpt(step, 20))),
        viewer
            .history
            .as_ref()
            .map(|screen| text::count(screen.history_row_count(), "history row")),
        Some(print::format_duration(shot.frame.time)),
        Some(format!("{} changed", shot.changed)),
        (unseen > 0).then(|| format!("{unseen} out of view (f)")),
        viewer.marks_rewritten.then(|| format!("{} rewritten", shot.rewritten)),
    ];
    joined(parts)
}

fn advice(viewer: &Viewer, view: Region) -> String {
    let (size, findings) = (viewer.get_size(), viewer.findings.len());
    let play = if viewer.is_playing { "pause" } else { "play" };
    joined([
        Some("? keys  q quit".into()),
        (findings > 0).then(|| format!("{} (n)", text::count(findings, "finding"))),
        (view.size() != size).then(|| format!("view {view} of {size} (hjkl)")),
        Some(format!("← → frame  [ ] step  space {play}")),
    ])
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}
