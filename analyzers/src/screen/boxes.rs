//! Boxes that are drawn with line glyphs, ASCII or block elements.

use super::{Cell, Screen};
use crate::{Pos, Region};

bitflags::bitflags! {
    /// The directions in which a line glyph connects.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Directions: u8 {
        const UP = 1;
        const DOWN = 2;
        const LEFT = 4;
        const RIGHT = 8;
        const VERTICAL = Self::UP.bits() | Self::DOWN.bits();
        const HORIZONTAL = Self::LEFT.bits() | Self::RIGHT.bits();
    }
}
use Directions as D;

pub fn get_directions(cell: &Cell) -> Directions {
    if cell.glyph.is_blank() {
        return D::empty();
    }
    match cell.glyph.base() {
        '-' | '─' | '━' | '┄' | '┅' | '┈' | '┉' | '╌' | '╍' | '═' => {
            D::HORIZONTAL
        }
        '|' | '│' | '┃' | '┆' | '┇' | '┊' | '┋' | '╎' | '╏' | '║' => D::VERTICAL,
        '┌'..='┏' | '╒'..='╔' | '╭' => D::DOWN | D::RIGHT,
        '┐'..='┓' | '╕'..='╗' | '╮' => D::DOWN | D::LEFT,
        '└'..='┗' | '╘'..='╚' | '╰' => D::UP | D::RIGHT,
        '┘'..='┛' | '╛'..='╝' | '╯' => D::UP | D::LEFT,
        '├'..='┣' | '╞'..='╠' => D::VERTICAL | D::RIGHT,
        '┤'..='┫' | '╡'..='╣' => D::VERTICAL | D::LEFT,
        '┬'..='┳' | '╤'..='╦' => D::HORIZONTAL | D::DOWN,
        '┴'..='┻' | '╧'..='╩' => D::HORIZONTAL | D::UP,
        '+' | '┼'..='╋' | '╪'..='╬' => D::all(),
        _ => D::empty(),
    }
}

fn is_block(cell: &Cell) -> bool {
    ('\u{2580}'..='\u{259f}').contains(&cell.glyph.base())
}

fn is_horizontal_block(cell: &Cell) -> bool {
    matches!(cell.glyph.base(), '▔' | '▁' | '▀' | '▄')
}

/// Whether a vertical edge ends in `cell`, which joins it to a horizontal one. `inward` has the
/// directions of both. A tee in a side only starts a separator.
fn is_line_corner(cell: &Cell, inward: Directions) -> bool {
    let directions = get_directions(cell);
    directions.contains(inward) && (!directions.contains(D::VERTICAL) || cell.glyph.base() == '+')
}

impl Screen {
    /// The innermost box that contains `region`, with its border.
    pub fn find_enclosing_box(&self, region: Region) -> Option<Region> {
        let mut starts = (0..=region.first.col).rev().map(|col| Pos { col, ..region.first });
        starts.find_map(|start| {
            let found = self.find_line_box(start).or_else(|| self.find_block_box(start))?;
            (found.contains(region.first) && found.contains(region.last) && found != region)
                .then_some(found)
        })
    }

    /// The box whose left edge has the cell `start`. A title may interrupt its top and bottom, and
    /// a scrollbar its right edge.
    fn find_line_box(&self, start: Pos) -> Option<Region> {
        let get_cell = |col, row| self.cell(Pos { col, row });
        let find_corner = |rows: &mut dyn Iterator<Item = u16>, inward| {
            let is_corner = |row| is_line_corner(get_cell(start.col, row), inward);
            let is_edge = |row| get_directions(get_cell(start.col, row)).contains(D::VERTICAL);
            let mut ends =
                rows.filter(|&row| is_corner(row) || (row != start.row && !is_edge(row)));
            ends.next().filter(|&row| is_corner(row))
        };
        if !get_directions(self.cell(start)).intersects(D::VERTICAL) {
            return None;
        }
        let top = find_corner(&mut (0..=start.row).rev(), D::DOWN | D::RIGHT)?;
        let bottom =
            find_corner(&mut (start.row.max(top + 1)..self.size().rows), D::UP | D::RIGHT)?;
        let right = (start.col + 2..self.size().cols).find(|&col| {
            is_line_corner(get_cell(col, top), D::DOWN | D::LEFT)
                && is_line_corner(get_cell(col, bottom), D::UP | D::LEFT)
        })?;
        Some(Region { first: Pos::new(start.col, top), last: Pos::new(right, bottom) })
    }

    /// As [`find_line_box`](Self::find_line_box). Blocks have no corner glyphs, so an edge ends
    /// beside a horizontal block, or at a top that is filled for a title.
    fn find_block_box(&self, start: Pos) -> Option<Region> {
        if start.col + 2 >= self.size().cols {
            return None;
        }
        let get_cell = |col, row| self.cell(Pos { col, row });
        let is_edge = |&row: &u16| is_block(get_cell(start.col, row));
        let is_end = |&row: &u16| is_horizontal_block(get_cell(start.col + 1, row));
        let above = Vec::from_iter((0..=start.row).rev().take_while(is_edge));
        let top = above.iter().copied().find(is_end).or(above.last().copied())?;
        let bottom = (start.row.max(top + 2)..self.size().rows).take_while(is_edge).find(is_end)?;
        // Above a filled top, the first horizontal block is the bottom of another box.
        let has_flat_corners = is_horizontal_block(get_cell(start.col, bottom));
        let is_other_box = get_cell(start.col + 1, top).glyph
            == get_cell(start.col + 1, bottom).glyph
            || is_horizontal_block(get_cell(start.col, top)) != has_flat_corners;
        let top = top + u16::from(is_other_box);
        let is_side = |cell| is_block(cell) && !is_horizontal_block(cell);
        let right = (start.col + 2..self.size().cols).find(|&col| {
            let continues =
                || col + 1 < self.size().cols && is_horizontal_block(get_cell(col + 1, bottom));
            is_block(get_cell(col, top))
                && match has_flat_corners {
                    true => is_side(get_cell(col, bottom - 1)) && !continues(),
                    false => is_side(get_cell(col, bottom)),
                }
        })?;
        Some(Region { first: Pos::new(start.col, top), last: Pos::new(right, bottom) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::screen::Pattern;
    use crate::testing::screen;

    fn find_box_of_x(rows: &[&str]) -> Option<String> {
        let screen = screen("20x8", &rows.join("\r\n"));
        let found = screen.find(&Pattern::Text("x".into()), Region::whole(screen.size()))[0][0];
        screen.find_enclosing_box(found).map(|region| region.to_string())
    }

    #[test]
    fn the_innermost_box_is_found_in_each_kind_of_border() {
        let cases: [(&[&str], &str); 12] = [
            (&["╭─ x ─╮", "│     │", "╰─────╯"], "1,1-7,3"),
            (&["+-----+", "| x   |", "+-----+"], "1,1-7,3"),
            (&["┌─────┐", "│┌──┐ │", "││x │ │", "│└──┘ │", "└─────┘"], "2,2-5,4"),
            (&["┌─────┐", "│┌──┐ │", "││  │x│", "│└──┘ │", "└─────┘"], "1,1-7,5"),
            (&["┌──┬──┐", "│  │x │", "└──┴──┘"], "4,1-7,3"),
            (&["╔═════╗", "║x    █", "╠═════╣", "║ OK  ║", "╚═ 1 ═╝"], "1,1-7,5"),
            (&["┌──┐", "│  │", "└──┘", "┌──┐", "│x │", "└──┘"], "1,4-4,6"),
            (&["▊▔▔▔▎", "▊   ▎", "▊▁▁▁▎", "▊▔▔▔▎", "▊ x ▎", "▊▁▁▁▎"], "1,4-5,6"),
            (&["▊▔▔▔▎", "▊   ▎", "▊▁▁▁▎", "▊███▎", "▊ x ▎", "▊▁▁▁▎"], "1,4-5,6"),
            (&["▁▁▁▁▁", "▎   ▊", "▔▔▔▔▔", "▊███▎", "▊ x ▎", "▊▁▁▁▎"], "1,4-5,6"),
            (&["▁ T ▁▁", "▎x █ ▊", "▔▔▔▔▔▔"], "1,1-6,3"),
            (&["█▀▀▀█ █▀▀▀█", "█   █ █ x █", "█▄▄▄█ █▄▄▄█"], "7,1-11,3"),
        ];
        for (rows, expected) in cases {
            assert_eq!(find_box_of_x(rows).as_deref(), Some(expected), "{rows:#?}");
        }
    }

    #[test]
    fn text_beside_a_box_or_between_bars_is_in_none() {
        assert_eq!(find_box_of_x(&["┌──┐  ┌──┐", "│  │x │  │", "└──┘  └──┘"]), None);
        assert_eq!(find_box_of_x(&["a | b | c", "d | x | f", "g | h | i"]), None);
        assert_eq!(find_box_of_x(&["██  ██", "██x ██", "██  ██"]), None);
    }
}
