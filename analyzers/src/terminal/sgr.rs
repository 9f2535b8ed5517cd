//! Select Graphic Rendition: how `CSI m` changes the pen.

use strum::VariantArray;

use super::lexer::Csi;
use super::operations::StyleComponents;
use crate::screen::{Attrs, Color, Rgb, Style, Underline};

/// Returns the components that `csi` sets or resets.
#[inline]
pub fn apply(csi: &Csi, pen: &mut Style) -> StyleComponents {
    let mut assigned = StyleComponents::empty();
    let params = csi.params();
    let mut index = 0;
    while let Some(&code) = params.get(index) {
        let mut arguments = csi.subparams(index);
        match code {
            // A link is not a rendition, so it outlives a reset.
            0 => *pen = Style { link: pen.link.take(), ..Style::default() },
            4 if arguments > 0 => {
                let chosen = Underline::VARIANTS.get(usize::from(params[index + 1]));
                pen.underline = chosen.copied().unwrap_or(Underline::Single);
            }
            4 => pen.underline = Underline::Single,
            6 => pen.attrs |= Attrs::BLINK,
            21 => pen.underline = Underline::Double,
            22 => pen.attrs -= Attrs::BOLD | Attrs::DIM,
            23 => pen.attrs -= Attrs::ITALIC,
            24 => pen.underline = Underline::None,
            25 => pen.attrs -= Attrs::BLINK,
            27 => pen.attrs -= Attrs::INVERSE,
            28 => pen.attrs -= Attrs::HIDDEN,
            29 => pen.attrs -= Attrs::STRIKE,
            55 => pen.attrs -= Attrs::OVERLINE,
            30..=37 => pen.fg = Color::Indexed(code as u8 - 30),
            40..=47 => pen.bg = Color::Indexed(code as u8 - 40),
            90..=97 => pen.fg = Color::Indexed(code as u8 - 82),
            100..=107 => pen.bg = Color::Indexed(code as u8 - 92),
            39 => pen.fg = Color::Default,
            49 => pen.bg = Color::Default,
            59 => pen.underline_color = Color::Default,
            38 | 48 | 58 => {
                let rest = &params[index + 1..];
                if arguments == 0 {
                    arguments = rest.len().min(if rest.first() == Some(&2) { 4 } else { 2 });
                }
                let target = match code {
                    38 => &mut pen.fg,
                    48 => &mut pen.bg,
                    _ => &mut pen.underline_color,
                };
                *target = color(&rest[..arguments]).unwrap_or(*target);
            }
            _ => {
                let named = Attrs::NAMED.iter().find(|(.., sets)| *sets == code);
                pen.attrs |= named.map_or(Attrs::empty(), |(attr, ..)| *attr);
            }
        }
        assigned |= StyleComponents::from_sgr(code);
        index += 1 + arguments;
    }
    assigned
}

#[inline]
fn color(arguments: &[u16]) -> Option<Color> {
    let byte = |value: u16| u8::try_from(value).ok();
    match *arguments {
        [5, index] => byte(index).map(Color::Indexed),
        // The form with colons may name a colour space first.
        [2, r, g, b] | [2, _, r, g, b, ..] => Some(Color::Rgb(Rgb([byte(r)?, byte(g)?, byte(b)?]))),
        _ => None,
    }
}
