//! Finds boxes on a screen, and edges that a wrong width of text has displaced.

use crate::screen::boxes::{Directions, Directions as D, get_directions};
use crate::screen::{Cell, Screen};
use crate::{Pos, Region};

/// An edge is searched this far from its column: the error of a long line of wide characters.
const MAX_OFFSET: u16 = 40;
/// Within this distance, an edge that only some wide characters displaced counts too.
const MAX_INEXACT_OFFSET: usize = 12;
/// The visible bytes of the shortest styled span, `ESC [ 1 m` and `ESC [ m`.
const MIN_SGR_LENGTH: usize = 5;

/// Whether `cell` is the corner that connects in `directions`. ASCII has one glyph for all four.
fn is_corner(cell: &Cell, directions: Directions) -> bool {
    let actual = get_directions(cell);
    actual == directions || (actual == D::all() && cell.glyph.base() == '+')
}

/// The box whose top-left corner is `first`: an unbroken left edge down to a corner, and a top or
/// bottom edge of line glyphs that ends in one. The other may hold a title.
fn find_box(screen: &Screen, first: Pos) -> Option<Region> {
    if !is_corner(screen.cell(first), D::DOWN | D::RIGHT) {
        return None;
    }
    let get_left = |row| screen.cell(Pos::new(first.col, row));
    let is_bottom = |row| is_corner(get_left(row), D::UP | D::RIGHT);
    let bottom = (first.row + 1..screen.size().rows)
        .find(|&row| is_bottom(row) || !get_directions(get_left(row)).contains(D::VERTICAL))
        .filter(|&row| row > first.row + 1 && is_bottom(row))?;
    let find_right = |row, corner| {
        let get_cell = |col| screen.cell(Pos { col, row });
        let is_line = |col| get_directions(get_cell(col)).contains(D::HORIZONTAL);
        (first.col + 1..screen.size().cols)
            .find(|&col| is_corner(get_cell(col), corner) || !is_line(col))
            .filter(|&col| col > first.col + 1 && is_corner(get_cell(col), corner))
    };
    let right = find_right(bottom, D::UP | D::LEFT).or(find_right(first.row, D::DOWN | D::LEFT))?;
    Some(Region { first, last: Pos::new(right, bottom) })
}

/// What the app counted in place of a row's width in columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WidthError {
    WideCharacters,
    CodePointsOrBytes,
    EscapeSequences,
}

/// The error that moves the edge after `content` by `offset` columns, where right is positive.
fn explain_offset(content: &[Cell], offset: i32) -> Option<WidthError> {
    let distance = offset.unsigned_abs() as usize;
    let text =
        content.iter().filter(|cell| cell.glyph.width() > 0 && get_directions(cell).is_empty());
    let wide_count = text.clone().filter(|cell| cell.glyph.width() == 2).count();
    let is_excess = |measure: fn(&str) -> usize| {
        let length: usize = text.clone().map(|cell| measure(cell.glyph.as_str())).sum();
        let width: usize = text.clone().map(|cell| usize::from(cell.glyph.width())).sum();
        length.checked_add_signed(offset as isize) == Some(width)
    };
    let has_styled_span = content.array_windows().any(|[a, b]| a.style != b.style);
    if distance == wide_count || distance <= wide_count.min(MAX_INEXACT_OFFSET) {
        Some(WidthError::WideCharacters)
    } else if is_excess(|text| text.chars().count()) || is_excess(str::len) {
        Some(WidthError::CodePointsOrBytes)
    } else {
        (offset < 0 && has_styled_span && (MIN_SGR_LENGTH..=MAX_INEXACT_OFFSET).contains(&distance))
            .then_some(WidthError::EscapeSequences)
    }
}

pub struct DisplacedEdge {
    pub bounds: Region,
    /// Where the row's right edge is, in place of the last column of `bounds`.
    pub actual: Pos,
    pub cause: WidthError,
}

struct BoxOnScreen<'a> {
    screen: &'a Screen,
    bounds: Region,
}

impl BoxOnScreen<'_> {
    /// Whether `row` is in the box, and has neither a line nor a scroll bar at its right edge.
    fn lacks_edge(&self, row: u16) -> bool {
        self.bounds.rows().contains(&row) && {
            let cell = self.screen.cell(Pos::new(self.bounds.last.col, row));
            !get_directions(cell).intersects(D::VERTICAL)
                && !matches!(cell.glyph.base(), '▀'..='◿' | '↑' | '↓')
        }
    }

    /// Whether the line through `pos` belongs to something else, such as a popup or a column.
    /// Rows that are displaced alike join each other, and that does not count.
    fn is_connected(&self, pos: Pos) -> bool {
        [(-1, D::DOWN), (1, D::UP)].into_iter().any(|(step, towards)| {
            let rows = std::iter::successors(Some(pos.row), |row| row.checked_add_signed(step));
            let rows = rows.skip(1).take_while(|&row| row < self.screen.size().rows);
            let lines = rows.map(|row| (row, get_directions(self.screen.cell(Pos { row, ..pos }))));
            let mut lines = lines.take_while(|(_, directions)| directions.contains(towards));
            lines.any(|(row, directions)| directions != D::VERTICAL || !self.lacks_edge(row))
        })
    }

    fn find_displaced_edge(&self, row: u16) -> Option<DisplacedEdge> {
        let (Region { first, last }, cells) = (self.bounds, self.screen.row(row));
        let left = &cells[usize::from(first.col)];
        let is_edge = |cell: &Cell| match row {
            _ if cell.style.fg != left.style.fg => false,
            _ if row == first.row => is_corner(cell, D::DOWN | D::LEFT),
            _ if row == last.row => is_corner(cell, D::UP | D::LEFT),
            _ => cell.glyph == left.glyph,
        };
        let cols = (1..=MAX_OFFSET)
            .flat_map(|distance| [last.col + distance, last.col.saturating_sub(distance)]);
        let actual = cols
            .filter(|&col| col > first.col && cells.get(usize::from(col)).is_some_and(is_edge))
            .map(|col| Pos { col, row })
            .next()
            .filter(|&pos| !self.is_connected(pos))?;
        let content = &cells[usize::from(first.col) + 1..actual.col.into()];
        let cause = explain_offset(content, i32::from(actual.col) - i32::from(last.col))?;
        Some(DisplacedEdge { bounds: self.bounds, actual, cause })
    }
}

/// The first displaced right edge on `screen`, in reading order of the boxes.
pub fn find_displaced_edge(screen: &Screen) -> Option<DisplacedEdge> {
    screen.cells().filter(|(_, cell)| !cell.glyph.is_blank()).find_map(|(pos, _)| {
        let found = BoxOnScreen { screen, bounds: find_box(screen, pos)? };
        let mut rows = found.bounds.rows().filter(|&row| found.lacks_edge(row));
        rows.find_map(|row| found.find_displaced_edge(row))
    })
}
