//! Screens, styles and pictures in the form that the page draws from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use frameaudit_analyzers::screen::{Attrs, Color, Cursor, Difference, Screen, Underline};
use frameaudit_analyzers::{Region, text};

use super::schema::{self, Paint, Rectangle};
use crate::render::difference::marked_cells;
use crate::render::look::Look;
use crate::render::row_store::{RowStore, StyleEntry};
use crate::render::shapes::{self, Stroke};

pub fn encode_data_url(media_type: &str, bytes: &[u8]) -> String {
    format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes))
}

pub fn read_picture(path: &Path) -> Option<String> {
    crate::render::png_bytes(path).ok().map(|png| encode_data_url("image/png", &png))
}

pub fn convert_regions(regions: &[Region]) -> Vec<Rectangle> {
    let convert = |region: &Region| {
        (region.first.col, region.first.row, region.size().cols, region.size().rows)
    };
    regions.iter().map(convert).collect()
}

pub fn convert_cursor(cursor: Option<Cursor>) -> Option<schema::Cursor> {
    cursor.map(|cursor| (cursor.pos.col, cursor.pos.row, cursor.shape.to_string()))
}

pub fn convert_screen(label: &str, screen: &Screen, store: &mut RowStore) -> schema::Screen {
    schema::Screen {
        label: text::printable(label).into_owned(),
        cols: screen.size().cols,
        rows: store.add(screen, None),
        cursor: convert_cursor(screen.cursor),
        ..Default::default()
    }
}

pub fn convert_difference(difference: &Difference, store: &mut RowStore) -> schema::Comparison {
    let sides = [0, 1].map(|side| {
        let screen = &difference.screens[side];
        let marks = convert_regions(&marked_cells(difference, screen).regions());
        schema::Screen { marks, ..convert_screen(&difference.labels[side], screen, store) }
    });
    schema::Comparison { title: escape_summary(difference), sides: sides.into() }
}

fn escape_summary(difference: &Difference) -> String {
    text::printable(&difference.summary()).into_owned()
}

pub fn list_shapes(store: &RowStore) -> BTreeMap<String, (String, f32)> {
    let characters = BTreeSet::from_iter(store.characters().filter(|c| !c.is_ascii()));
    let find_shape = |c: char| {
        shapes::character(c).map(|shape| (c.into(), (shape.outline.path_data(), shape.opacity)))
    };
    characters.into_iter().filter_map(find_shape).collect()
}

pub fn convert_style(entry: &StyleEntry) -> Paint {
    let look = Look::new(&entry.style, &entry.palette);
    let fonts = [(Attrs::BOLD, "font-weight:bold;"), (Attrs::ITALIC, "font-style:italic;")];
    let fonts = fonts.into_iter().filter(|(attr, _)| entry.style.attrs.contains(*attr));
    let (mut css, mut lines) = (String::from_iter(fonts.map(|(_, css)| css)), Vec::new());
    for &(stroke, color) in &look.strokes {
        lines.push(match stroke {
            Stroke::Under(underline) => {
                let style = match underline {
                    Underline::Double => "double",
                    Underline::Curly => "wavy",
                    Underline::Dotted => "dotted",
                    Underline::Dashed => "dashed",
                    _ => "solid",
                };
                css += &format!(
                    "text-decoration-style:{style};text-decoration-color:{};",
                    Color::Rgb(color)
                );
                "underline"
            }
            Stroke::Over => "overline",
            _ => "line-through",
        });
    }
    if !lines.is_empty() {
        css += &format!("text-decoration-line:{};", lines.join(" "));
    }
    Paint {
        fg: Color::Rgb(look.fg).to_string(),
        bg: Color::Rgb(look.bg).to_string(),
        css,
        is_hidden: look.face.is_none(),
        description: text::printable(&entry.style.to_string()).into_owned(),
        on_blank: entry.on_blank,
    }
}
