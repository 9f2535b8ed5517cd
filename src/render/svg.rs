//! Draws a screen as SVG. Characters are outlines, so a viewer needs no font; unseen text lies
//! over them, to be selected and searched.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use frameaudit_analyzers::screen::{Glyph, Rgb, Screen};
use frameaudit_analyzers::text;

use super::font_art::Art;
use super::fonts::Fonts;
use super::look::{self, Face};
use super::shapes::Shape;
use super::{HEIGHT, WIDTH};

/// A whole SVG document.
pub fn svg(screen: &Screen, fonts: &Fonts) -> String {
    let mut drawing = Drawing::default();
    (0..screen.size().rows).for_each(|row| drawing.add_row(screen, row, fonts));
    let (width, height) = (screen.size().cols * WIDTH, screen.size().rows * HEIGHT);
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
         <defs>\n{}</defs>\n<rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n",
        drawing.definitions, screen.palette.bg
    );
    for (color, data) in &drawing.backgrounds {
        let _ =
            writeln!(out, "<path fill=\"{color}\" shape-rendering=\"crispEdges\" d=\"{data}\"/>");
    }
    out += &drawing.letters;
    for ((color, percent), data) in &drawing.shapes {
        let opacity = f32::from(*percent) / 100.0;
        let _ = writeln!(out, "<path fill=\"{color}\" fill-opacity=\"{opacity}\" d=\"{data}\"/>");
    }
    out + &unseen_text(screen) + "</svg>\n"
}

/// What a character is in the document.
enum Part {
    /// The number of its definition.
    Defined(usize),
    /// Path data, and its opacity in percent.
    Inline(String, u8),
}

impl From<Shape> for Part {
    fn from(shape: Shape) -> Self {
        Self::Inline(shape.outline.path_data(), (shape.opacity * 100.0) as u8)
    }
}

#[derive(Default)]
struct Drawing {
    parts: HashMap<(Glyph, Face), Part>,
    definitions: String,
    letters: String,
    /// One path a colour: edges that meet inside a path show no seam at any zoom.
    backgrounds: BTreeMap<Rgb, String>,
    shapes: BTreeMap<(Rgb, u8), String>,
}

impl Drawing {
    fn add_row(&mut self, screen: &Screen, row: u16, fonts: &Fonts) {
        let y = row * HEIGHT;
        for (cols, look) in look::stretches(screen, row) {
            if look.bg != screen.palette.bg {
                let (x, width) = (cols.start * WIDTH, (cols.end - cols.start) * WIDTH);
                let data = self.backgrounds.entry(look.bg).or_default();
                let _ = write!(data, "M{x} {y}h{width}v{HEIGHT}h-{width}z");
            }
            let mut uses = String::new();
            for col in cols {
                let (x, glyph) = (col * WIDTH, screen.row(row)[usize::from(col)].glyph);
                let mut place = |part: &Part, color: Rgb| match part {
                    Part::Defined(id) => write!(uses, "<use href=\"#g{id}\" x=\"{x}\" y=\"{y}\"/>"),
                    Part::Inline(data, percent) => {
                        write!(self.shapes.entry((color, *percent)).or_default(), "M{x} {y}{data}")
                    }
                };
                if let Some(face) = look.face.filter(|_| glyph.width() > 0 && !glyph.is_blank()) {
                    let id = self.parts.len();
                    let part = self.parts.entry((glyph, face)).or_insert_with(|| {
                        define(&mut self.definitions, id, fonts.art(&glyph, face), glyph.width())
                    });
                    let _ = place(part, look.fg);
                }
                for (stroke, color) in &look.strokes {
                    let _ = place(&Shape::from(stroke.outline()).into(), *color);
                }
            }
            if !uses.is_empty() {
                let _ = writeln!(self.letters, "<g fill=\"{}\">{uses}</g>", look.fg);
            }
        }
    }
}

fn define(definitions: &mut String, id: usize, art: Art, cells: u16) -> Part {
    let _ = match art {
        Art::Shape(shape) => return shape.into(),
        Art::Letter(outline) => {
            writeln!(definitions, "<path id=\"g{id}\" d=\"{}\"/>", outline.path_data())
        }
        Art::Png(png) => writeln!(
            definitions,
            "<image id=\"g{id}\" width=\"{}\" height=\"{HEIGHT}\" href=\"data:image/png;base64,{}\"/>",
            cells * WIDTH,
            BASE64_STANDARD.encode(png)
        ),
    };
    Part::Defined(id)
}

fn unseen_text(screen: &Screen) -> String {
    let mut out = "<g fill-opacity=\"0\" font-family=\"monospace\" font-size=\"15\">\n".to_owned();
    for row in 0..screen.size().rows {
        let Some(last) = screen.row(row).iter().rposition(|cell| !cell.glyph.is_blank()) else {
            continue;
        };
        // XML has no way to write these two.
        let words = screen.row_text(row).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        let _ = writeln!(
            out,
            "<text y=\"{}\" textLength=\"{}\" xml:space=\"preserve\">{}</text>",
            (row + 1) * HEIGHT - 4,
            (last + 1) * usize::from(WIDTH),
            html_escape::encode_text(&text::printable(&words))
        );
    }
    out + "</g>\n"
}
