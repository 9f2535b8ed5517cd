//! Characters that must fill their cell exactly, which no font's do, and the lines through text.

use frameaudit_analyzers::screen::{CursorShape, Underline};

use super::box_drawing::{self, quarter_circle};
use super::outline::Outline;
use super::{HEIGHT, WIDTH};

/// The row of pixels two below the baseline.
const UNDERLINE: u16 = 16;

/// An outline whose edges are meant to touch those of its neighbours.
#[derive(Clone, Debug)]
pub struct Shape {
    pub outline: Outline,
    /// From 0 to 1.
    pub opacity: f32,
}

impl From<Outline> for Shape {
    fn from(outline: Outline) -> Self {
        Self { outline, opacity: 1.0 }
    }
}

/// The shape of a box drawing, block, sextant, braille or Powerline character.
pub fn character(c: char) -> Option<Shape> {
    let after = |first: char| (u32::from(c) - u32::from(first)) as u16;
    let eighths = |length: u16, count: u16| (length * count + 3) / 8;
    let outline = match c {
        '░'..='▓' => {
            let opacity = f32::from(after('░') + 1) / 4.0;
            return Some(Shape { outline: Outline::rect(0, 0, WIDTH, HEIGHT), opacity });
        }
        '▀' => Outline::rect(0, 0, WIDTH, HEIGHT / 2),
        '▁'..='█' => Outline::rect(0, HEIGHT - eighths(HEIGHT, after('▀')), WIDTH, HEIGHT),
        '▉'..='▏' => Outline::rect(0, 0, eighths(WIDTH, 8 - after('█')), HEIGHT),
        '▐' => Outline::rect(WIDTH / 2, 0, WIDTH, HEIGHT),
        '▔' => Outline::rect(0, 0, WIDTH, eighths(HEIGHT, 1)),
        '▕' => Outline::rect(WIDTH - eighths(WIDTH, 1), 0, WIDTH, HEIGHT),
        '▖'..='▟' => mosaic([4, 8, 1, 13, 9, 7, 11, 2, 6, 14][usize::from(after('▖'))], 2),
        // The sextants count up in binary, but for the two halves that are blocks already.
        '\u{1fb00}'..='\u{1fb3b}' => mosaic(after('\u{1fb00}') + 1 + after('\u{1fb00}') / 20, 3),
        '\u{2800}'..='\u{28ff}' => braille(after('\u{2800}')),
        '⎺'..='⎽' => rule([0, 4, 13, HEIGHT - 1][usize::from(after('⎺'))]),
        '\u{e0b0}'..='\u{e0b4}' | '\u{e0b6}' => powerline(after('\u{e0b0}')),
        _ => box_drawing::outline(c)?,
    };
    Some(outline.into())
}

/// Two columns of tiles, with a bit for each in reading order.
fn mosaic(bits: u16, rows: u16) -> Outline {
    let tile = |x: u16, y: u16| {
        Outline::rect(
            x * WIDTH / 2,
            y * HEIGHT / rows,
            (x + 1) * WIDTH / 2,
            (y + 1) * HEIGHT / rows,
        )
    };
    (0..2 * rows).filter(|bit| bits >> bit & 1 == 1).map(|bit| tile(bit % 2, bit / 2)).collect()
}

/// The dots are spaced evenly from cell to cell, so that a plot shows no seams.
fn braille(bits: u16) -> Outline {
    const PLACES: [(u16, u16); 8] =
        [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];
    let dots = (0..8).filter(|bit| bits >> bit & 1 == 1).map(|bit| PLACES[bit]);
    dots.map(|(col, row)| (1 + col * WIDTH / 2, 1 + row * HEIGHT / 4))
        .map(|(x, y)| Outline::rect(x, y, x + 3, y + 3))
        .collect()
}

fn powerline(index: u16) -> Outline {
    let (width, height) = (f32::from(WIDTH), f32::from(HEIGHT));
    let middle = height / 2.0;
    let mut corners = vec![(0.0, 0.0), (width, middle), (0.0, height)];
    match index {
        1 | 3 => corners.extend([(0.0, height - 1.5), (width - 1.5, middle), (0.0, 1.5)]),
        4 | 6 => {
            let upper = quarter_circle().rev().map(|(cos, sin)| (cos, -sin));
            let half = upper.chain(quarter_circle().skip(1));
            corners = half.map(|(cos, sin)| (width * cos, middle + middle * sin)).collect();
        }
        _ => {}
    }
    let points_left = index & 2 != 0;
    Outline::polygon(&corners).map(|x, y| (if points_left { width - x } else { x }, y))
}

fn rule(y: u16) -> Outline {
    Outline::rect(0, y, WIDTH, y + 1)
}

/// What is drawn across a cell besides its character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stroke {
    Under(Underline),
    Through,
    Over,
    Cursor(CursorShape),
}

impl Stroke {
    pub fn outline(self) -> Outline {
        let piece = |left: u16, right: u16| Outline::rect(left, UNDERLINE, right, UNDERLINE + 1);
        match self {
            Self::Under(Underline::None) | Self::Cursor(CursorShape::Block) => Outline::default(),
            Self::Under(Underline::Single) => rule(UNDERLINE),
            Self::Under(Underline::Double) => {
                [UNDERLINE - 1, UNDERLINE + 1].map(rule).into_iter().collect()
            }
            Self::Under(Underline::Dotted) => {
                (0..WIDTH).step_by(3).map(|x| piece(x + 1, x + 2)).collect()
            }
            Self::Under(Underline::Dashed) => piece(1, WIDTH - 2),
            Self::Under(Underline::Curly) => {
                let wave = [0.0, -0.7, -1.0, -0.7, 0.0, 0.7, 1.0, 0.7, 0.0];
                let side = |offset: f32| {
                    let x = |step: u8| f32::from(step) * f32::from(WIDTH) / 8.0;
                    (0..9)
                        .zip(wave)
                        .map(move |(step, y)| (x(step), f32::from(UNDERLINE) + y + offset))
                };
                Outline::polygon(&side(-0.2).chain(side(1.0).rev()).collect::<Vec<_>>())
            }
            Self::Through => rule(HEIGHT / 2),
            Self::Over => rule(0),
            Self::Cursor(CursorShape::Underline) => Outline::rect(0, HEIGHT - 2, WIDTH, HEIGHT),
            Self::Cursor(CursorShape::Bar) => Outline::rect(0, 0, 2, HEIGHT),
        }
    }
}

/// The box that stands for a character that no font has.
pub fn missing(cells: u16) -> Outline {
    let (right, bottom) = (cells * WIDTH - 1, HEIGHT - 3);
    let sides = [
        (1, 2, right, 3),
        (1, bottom - 1, right, bottom),
        (1, 3, 2, bottom - 1),
        (right - 1, 3, right, bottom - 1),
    ];
    sides
        .into_iter()
        .map(|(left, top, right, bottom)| Outline::rect(left, top, right, bottom))
        .collect()
}
