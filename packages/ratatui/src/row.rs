//! Encodes a row of a buffer as text with SGR.

use ratatui_core::buffer::{Cell, CellDiffOption, CellWidth};
use ratatui_core::style::{Color, Modifier};
use serde_json::{Value, json};

const MODIFIER_CODES: [(Modifier, u8); 9] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::SLOW_BLINK, 5),
    (Modifier::RAPID_BLINK, 6),
    (Modifier::REVERSED, 7),
    (Modifier::HIDDEN, 8),
    (Modifier::CROSSED_OUT, 9),
];

/// `[width, text]`, and as a third item the `[start, end]` of each span of unknown cells.
pub fn encode_row(cells: &[Cell]) -> Value {
    let (mut text, mut unknown_spans) = (String::new(), Vec::<[usize; 2]>::new());
    let (mut column, mut style) = (0, (Color::Reset, Color::Reset, Modifier::empty()));
    while let Some(cell) = cells.get(column) {
        if style != (cell.fg, cell.bg, cell.modifier) {
            style = (cell.fg, cell.bg, cell.modifier);
            text += &format_sgr(cell);
        }
        let has_control = cell.symbol().contains(char::is_control);
        let width = match cell.diff_option {
            _ if is_skipped(cell) => 1,
            CellDiffOption::ForcedWidth(width) => width.get(),
            // `cell_width` asserts that a single byte is not a control.
            _ if cell.symbol().len() <= 1 => 1,
            _ => cell.cell_width().max(1),
        };
        let end = cells.len().min(column + usize::from(width));
        // Another renderer draws a skipped cell, and an escape sequence may draw anything.
        if is_skipped(cell) || has_control {
            text += &" ".repeat(end - column);
            match unknown_spans.last_mut() {
                Some([_, last_end]) if *last_end == column => *last_end = end,
                _ => unknown_spans.push([column, end]),
            }
        } else {
            text += if cell.symbol().is_empty() { " " } else { cell.symbol() };
        }
        column = end;
    }
    match unknown_spans.is_empty() {
        true => json!([column, text]),
        false => json!([column, text, unknown_spans]),
    }
}

#[expect(deprecated, reason = "widgets for ratatui 0.30.0 still set `skip`")]
fn is_skipped(cell: &Cell) -> bool {
    cell.diff_option == CellDiffOption::Skip
        || (cell.skip && cell.diff_option == CellDiffOption::None)
}

fn format_sgr(cell: &Cell) -> String {
    let modifiers = MODIFIER_CODES.iter().filter(|(modifier, _)| cell.modifier.contains(*modifier));
    let modifiers: String = modifiers.map(|(_, code)| format!(";{code}")).collect();
    format!("\x1b[0{modifiers}{}{}m", format_color(38, cell.fg), format_color(48, cell.bg))
}

/// The parameters that set `color`, where `code` is 38 for the foreground or 48 for the background.
fn format_color(code: u8, color: Color) -> String {
    let index = match color {
        Color::Reset => return String::new(),
        Color::Rgb(red, green, blue) => return format!(";{code};2;{red};{green};{blue}"),
        Color::Indexed(index) => index,
        Color::Black => 0,
        Color::Red => 1,
        Color::Green => 2,
        Color::Yellow => 3,
        Color::Blue => 4,
        Color::Magenta => 5,
        Color::Cyan => 6,
        Color::Gray => 7,
        Color::DarkGray => 8,
        Color::LightRed => 9,
        Color::LightGreen => 10,
        Color::LightYellow => 11,
        Color::LightBlue => 12,
        Color::LightMagenta => 13,
        Color::LightCyan => 14,
        Color::White => 15,
    };
    format!(";{code};5;{index}")
}

#[cfg(test)]
mod tests {
    use ratatui_core::buffer::Buffer;
    use ratatui_core::style::Stylize;
    use ratatui_core::text::Line;

    use super::*;

    #[test]
    fn styles_become_sgr_and_a_wide_character_covers_its_second_cell() {
        let spans = vec!["a".red().bold(), "林".bg(Color::Rgb(1, 2, 3)), "b".into()];
        let buffer = Buffer::with_lines([Line::from(spans)]);
        let expected = "\x1b[0;1;38;5;1ma\x1b[0;48;2;1;2;3m林\x1b[0mb";
        assert_eq!(encode_row(&buffer.content), json!([4, expected]));
    }

    #[test]
    fn skipped_cells_and_escape_sequences_are_unknown() {
        let mut cells = Buffer::with_lines(["abcdefg"]).content;
        let forced_width = CellDiffOption::ForcedWidth(2.try_into().unwrap());
        cells[1].set_symbol("\x1b_Ga=T;AAAA\x1b\\").set_diff_option(forced_width);
        cells[3].set_diff_option(CellDiffOption::Skip);
        cells[5].set_symbol("\t");
        assert_eq!(encode_row(&cells), json!([7, "a   e g", [[1, 4], [5, 6]]]));
    }
}
