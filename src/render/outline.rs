//! A filled shape in a cell's own pixels: what both PNG and SVG draw a character from.

use std::fmt::Write;

use ab_glyph::{GlyphId, OutlineCurve, OutlinedGlyph, Point, PxScaleFactor, Rect, point};

/// Closed contours, with y running down from the top of the cell.
#[derive(Clone, Debug, Default)]
pub struct Outline(pub Vec<OutlineCurve>);

fn points(curve: &OutlineCurve) -> Vec<Point> {
    match *curve {
        OutlineCurve::Line(a, b) => vec![a, b],
        OutlineCurve::Quad(a, b, c) => vec![a, b, c],
        OutlineCurve::Cubic(a, b, c, d) => vec![a, b, c, d],
    }
}

impl Outline {
    pub fn polygon(corners: &[(f32, f32)]) -> Self {
        let corners = corners.iter().map(|&(x, y)| point(x, y));
        let sides = corners.clone().zip(corners.cycle().skip(1));
        Self(sides.map(|(from, to)| OutlineCurve::Line(from, to)).collect())
    }

    pub fn rect(left: u16, top: u16, right: u16, bottom: u16) -> Self {
        let corners = [(left, top), (right, top), (right, bottom), (left, bottom)];
        Self::polygon(&corners.map(|(x, y)| (x.into(), y.into())))
    }

    pub fn map(&self, to: impl Fn(f32, f32) -> (f32, f32)) -> Self {
        let to = |from: Point| Point::from(to(from.x, from.y));
        let moved = self.0.iter().map(|curve| match *curve {
            OutlineCurve::Line(a, b) => OutlineCurve::Line(to(a), to(b)),
            OutlineCurve::Quad(a, b, c) => OutlineCurve::Quad(to(a), to(b), to(c)),
            OutlineCurve::Cubic(a, b, c, d) => OutlineCurve::Cubic(to(a), to(b), to(c), to(d)),
        });
        Self(moved.collect())
    }

    /// A box around all points, control points too.
    pub fn bounds(&self) -> Rect {
        let boxes = self.0.iter().flat_map(points).map(|at| Rect { min: at, max: at });
        let join = |a: Rect, b: Rect| Rect {
            min: point(a.min.x.min(b.min.x), a.min.y.min(b.min.y)),
            max: point(a.max.x.max(b.max.x), a.max.y.max(b.max.y)),
        };
        boxes.reduce(join).unwrap_or_default()
    }

    /// Calls `put` with the column, the row and the covered part, from 0 to 1, of each pixel.
    pub fn rasterize(self, mut put: impl FnMut(i32, i32, f32)) {
        let outline = ab_glyph::Outline { bounds: self.bounds(), curves: self.0 };
        // The rasterizer turns a font's y upside down; this turns it back.
        let factor = PxScaleFactor { horizontal: 1.0, vertical: -1.0 };
        let glyph = OutlinedGlyph::new(GlyphId(0).with_scale(1.0), outline, factor);
        let corner = glyph.px_bounds().min;
        glyph.draw(|x, y, covered| {
            put(corner.x as i32 + x as i32, corner.y as i32 + y as i32, covered.min(1.0))
        });
    }

    /// SVG path data. It is all relative, so a move before it puts it in any cell.
    pub fn path_data(&self) -> String {
        let (mut data, mut pen) = (String::new(), (0, 0));
        // Whole hundredths of a pixel, so that relative steps add up exactly.
        let snap = |at: Point| ((at.x * 100.0).round() as i32, (at.y * 100.0).round() as i32);
        let mut step = |letter: char, from: (i32, i32), through: &[(i32, i32)]| {
            let numbers = through.iter().flat_map(|to| [to.0 - from.0, to.1 - from.1]);
            for (index, number) in numbers.enumerate() {
                let before = if index == 0 { letter } else { ' ' };
                let _ = write!(data, "{before}{}", number as f32 / 100.0);
            }
        };
        for (index, curve) in self.0.iter().enumerate() {
            let points: Vec<_> = points(curve).into_iter().map(snap).collect();
            if index == 0 || points[0] != pen {
                step('m', pen, &points[..1]);
            }
            step(['l', 'q', 'c'][points.len() - 2], points[0], &points[1..]);
            pen = points[points.len() - 1];
        }
        data
    }
}

impl FromIterator<Outline> for Outline {
    fn from_iter<T: IntoIterator<Item = Outline>>(parts: T) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}
