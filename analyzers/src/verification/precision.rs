//! Which differences between an intended cell and the terminal's are legitimate.

use crate::screen::{Attrs, Cell, Color, Rgb, Style, Underline};
use crate::terminal::Colors;

/// The palette that Rezi's engine assumes for 16 colours, which is xterm's.
const BASIC_COLORS: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
    0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// The source gives the styles that the app writes.
    Exact,
    /// Like `Exact`, but the source may omit underline colours, and gives no colour without `has_colors`.
    Partial { has_colors: bool },
    /// The source gives styles that an engine then adapts to the terminal. It may reduce colours,
    /// write black as the default colour, and omit links, underline variants, underline colours
    /// and `optional_attrs`.
    Adapted { optional_attrs: Attrs },
}

impl Precision {
    pub fn is_match(self, intended: &Cell, actual: &Cell) -> bool {
        let optional_attrs = match self {
            Self::Exact => return intended == actual,
            Self::Partial { has_colors } => return is_partial_match(intended, actual, has_colors),
            Self::Adapted { optional_attrs } => optional_attrs,
        };
        if intended.glyph != actual.glyph {
            return false;
        }
        let (style, shown) = (&intended.style, &actual.style);
        let adapt_color = |color, shown| if is_adapted_color(color, shown) { shown } else { color };
        let adapted = Style {
            fg: adapt_color(style.fg, shown.fg),
            bg: adapt_color(style.bg, shown.bg),
            attrs: style.attrs - (optional_attrs - shown.attrs),
            underline: match (style.underline, shown.underline) {
                (variant, Underline::Single) if variant != Underline::None => Underline::Single,
                (variant, _) => variant,
            },
            underline_color: match shown.underline_color {
                Color::Default => Color::Default,
                shown => adapt_color(style.underline_color, shown),
            },
            link: shown.link.as_ref().and(style.link.clone()),
        };
        Cell::new(intended.glyph, &adapted) == *actual
    }
}

fn is_partial_match(intended: &Cell, actual: &Cell, has_colors: bool) -> bool {
    let mut style = intended.style.clone();
    if !has_colors {
        (style.fg, style.bg) = (actual.style.fg, actual.style.bg);
    }
    if !has_colors || style.underline_color == Color::Default {
        style.underline_color = actual.style.underline_color;
    }
    Cell::new(intended.glyph, &style) == *actual
}

fn is_adapted_color(intended: Color, shown: Color) -> bool {
    match shown {
        Color::Default => intended == Color::Rgb(Rgb([0; 3])),
        Color::Indexed(..16) => reduce_color(intended, Colors::Basic) == shown,
        Color::Indexed(_) => reduce_color(intended, Colors::Indexed) == shown,
        Color::Rgb(_) => intended == shown,
    }
}

/// The colour nearest to `color` at `depth`, by squared distance. The lower index wins a tie.
pub fn reduce_color(color: Color, depth: Colors) -> Color {
    let Color::Rgb(rgb) = color else { return color };
    let index = match depth {
        Colors::Truecolor => return color,
        Colors::Basic | Colors::None => {
            find_nearest(rgb, (0..).zip(BASIC_COLORS.map(Rgb::from_u32)))
        }
        Colors::Indexed => {
            let [red, green, blue] = rgb.0.map(|value| {
                let levels = (0..).zip(CUBE_LEVELS.map(|level| Rgb([level, 0, 0])));
                find_nearest(Rgb([value, 0, 0]), levels)
            });
            let cube = Rgb([red, green, blue].map(|level| CUBE_LEVELS[usize::from(level)]));
            let greys = (0..24).map(|step| (232 + step, Rgb([8 + 10 * step; 3])));
            find_nearest(rgb, [(16 + 36 * red + 6 * green + blue, cube)].into_iter().chain(greys))
        }
    };
    Color::Indexed(index)
}

fn find_nearest(target: Rgb, palette: impl Iterator<Item = (u8, Rgb)>) -> u8 {
    let get_distance = |color: Rgb| -> u32 {
        (0..3).map(|channel| u32::from(color.0[channel].abs_diff(target.0[channel])).pow(2)).sum()
    };
    palette.min_by_key(|&(_, color)| get_distance(color)).map_or(0, |(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::screen::Glyph;

    #[test]
    fn an_engine_may_reduce_a_style_but_not_change_it() {
        let precision = Precision::Adapted { optional_attrs: Attrs::ITALIC };
        let cell = |style: &str| Cell::new(Glyph::ascii(b'a'), &style.parse().unwrap());
        let intended = cell("fg=#ff8040 bg=#000000 bold italic underline=curly link=x:y");
        for (shown, is_match) in [
            ("fg=#ff8040 bg=#000000 bold italic underline=curly link=x:y", true),
            ("fg=209 bg=16 bold underline=single", true),
            ("fg=yellow bold underline=single", true),
            ("fg=210 bg=16 bold underline=single", false),
            ("fg=209 bg=16 underline=single", false),
            ("fg=209 bg=16 bold", false),
            ("fg=209 bg=16 bold dim underline=single", false),
            ("fg=209 bg=16 bold underline=single link=x:z", false),
            ("bg=16 bold underline=single", false),
        ] {
            assert_eq!(precision.is_match(&intended, &cell(shown)), is_match, "{shown}");
        }
    }

    #[test]
    fn a_grey_is_reduced_to_the_grey_ramp() {
        let reduce = |rgb| reduce_color(Color::Rgb(Rgb::from_u32(rgb)), Colors::Indexed);
        assert_eq!([0x101726, 0x5f5f5f, 0xffffff].map(reduce), [234, 59, 231].map(Color::Indexed));
    }
}
