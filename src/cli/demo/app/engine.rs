//! Executes drawlists on a grid, and writes the cells that changed.

use std::io::{self, Write};

use crossterm::cursor::MoveTo;
use crossterm::queue;
use crossterm::style::{Attribute, Color, Colors, Print, SetAttribute, SetColors};
use crossterm::terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use frameaudit_analyzers::{Rule, Size};
use unicode_width::UnicodeWidthChar;

use super::Fault;
use super::drawlist::{self, Command, Rect, Style};

const EMOJI_STYLE: char = '\u{fe0f}';
/// Stands in the right half of a wide character.
const COVERED: char = '\0';

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    glyph: char,
    is_emoji: bool,
    style: Style,
}

impl Cell {
    fn blank(style: Style) -> Self {
        Self { glyph: ' ', is_emoji: false, style }
    }
}

pub struct Engine {
    fault: Fault,
    /// Whether the engine believes that the terminal has no box-drawing characters.
    ascii_only: bool,
    size: Size,
    next: Vec<Cell>,
    /// What the terminal shows, or nothing if that is unknown.
    shown: Vec<Cell>,
}

impl Engine {
    pub fn new(fault: Fault, ascii_only: bool) -> Self {
        Self { fault, ascii_only, size: Size::new(0, 0), next: Vec::new(), shown: Vec::new() }
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.next = vec![Cell::blank(Style::default()); size.area()];
        self.shown.clear();
    }

    pub fn execute(&mut self, list: &[u8]) {
        let (mut clip, mut outer_clips) = (Rect::whole(self.size), Vec::new());
        for command in drawlist::decode(list) {
            match command {
                Command::Clear => self.next.fill(Cell::blank(Style::default())),
                Command::PushClip(area) => {
                    outer_clips.push(clip);
                    clip = area.within(clip);
                }
                Command::PopClip => clip = outer_clips.pop().unwrap_or(clip),
                Command::Fill(area, style) => {
                    let area = area.within(clip);
                    for y in area.rows() {
                        area.cols().for_each(|x| self.put(x, y, Cell::blank(style)));
                    }
                }
                Command::Text { x, y, text, style } => self.draw_text(x, y, text, style, clip),
            }
        }
    }

    fn draw_text(&mut self, mut x: i32, y: i32, text: &str, style: Style, clip: Rect) {
        let mut glyphs = text.chars().peekable();
        while let Some(glyph) = glyphs.next() {
            let is_emoji = glyphs.next_if_eq(&EMOJI_STYLE).is_some();
            let last = x + i32::from(is_emoji || glyph.width() == Some(2));
            let glyph = if self.ascii_only && glyph == '━' { '=' } else { glyph };
            if clip.contains(x, y) && clip.contains(last, y) {
                self.put(last, y, Cell { glyph: COVERED, is_emoji, style });
                self.put(x, y, Cell { glyph, is_emoji, style });
            }
            x = last + 1;
        }
    }

    fn put(&mut self, x: i32, y: i32, cell: Cell) {
        self.next[y as usize * usize::from(self.size.cols) + x as usize] = cell;
    }

    /// Brings the terminal up to date, in one write.
    pub fn present(&mut self, terminal: &mut impl Write) -> io::Result<()> {
        let (fault, mut out) = (self.fault, Vec::new());
        let is_first = self.shown.is_empty();
        if let Some(Rule::Flicker | Rule::IdleRepaint | Rule::PartialFrame | Rule::StyleLeak) =
            fault.rule
        {
            self.shown.clear();
        }
        if is_first && fault.is(Rule::ScrollbackWiped) {
            queue!(out, Clear(ClearType::Purge))?;
        }
        if is_first && fault.is(Rule::InvalidSequence) {
            queue!(out, Print("\x1b[-1;1H"))?;
        }
        if is_first && fault.is(Rule::UnsupportedSequence) {
            // DECSCA: later text is protected from selective erases.
            queue!(out, Print("\x1b[1\"q"))?;
        }
        if fault.is(Rule::PartialFrame) {
            queue!(out, BeginSynchronizedUpdate, Clear(ClearType::All), EndSynchronizedUpdate)?;
        }
        if fault.is(Rule::Flicker) {
            queue!(out, Clear(ClearType::All))?;
            self.write_rows(&mut out, 0..self.size.rows)?;
        } else if fault.is(Rule::UnsynchronizedFrame) {
            self.write_rows(&mut out, 0..self.size.rows)?;
        } else {
            let spilled = if fault.is(Rule::TornFrame) && !is_first { 2 } else { 0 };
            let end = self.size.rows.saturating_sub(spilled);
            queue!(out, BeginSynchronizedUpdate)?;
            self.write_rows(&mut out, 0..end)?;
            if is_first && fault.is(Rule::ScreenOverflow) {
                queue!(out, Print("\r\n"))?;
            }
            queue!(out, EndSynchronizedUpdate)?;
            self.write_rows(&mut out, end..self.size.rows)?;
        }
        terminal.write_all(&out)?;
        self.shown.clone_from(&self.next);
        terminal.flush()
    }

    fn write_rows(&self, out: &mut Vec<u8>, rows: std::ops::Range<u16>) -> io::Result<()> {
        let (cols, leaks_style) = (usize::from(self.size.cols), self.fault.is(Rule::StyleLeak));
        let mut pen = self.next.first().filter(|_| leaks_style).map(|cell| cell.style);
        for row in rows {
            let start = usize::from(row) * cols;
            let cells = &self.next[start..start + cols];
            let text_end = cells.iter().rposition(|cell| cell.glyph != ' ').map_or(0, |at| at + 1);
            let mut is_placed = false;
            for (col, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.glyph != COVERED) {
                let old = self.shown.get(start + col);
                if old.is_some_and(|old| self.looks_same(old, cell, col >= text_end)) {
                    is_placed = false;
                    continue;
                }
                if !std::mem::replace(&mut is_placed, true) {
                    queue!(out, MoveTo(col as u16, row))?;
                }
                if pen.replace(cell.style) != Some(cell.style) {
                    let Style { fg, bg, bold } = cell.style;
                    let weight = if bold { Attribute::Bold } else { Attribute::NormalIntensity };
                    queue!(out, SetAttribute(weight), SetColors(Colors::new(rgb(fg), rgb(bg))))?;
                }
                queue!(out, Print(cell.glyph))?;
                if cell.is_emoji {
                    queue!(out, Print(EMOJI_STYLE))?;
                }
            }
        }
        pen.filter(|_| !leaks_style).map_or(Ok(()), |_| queue!(out, SetAttribute(Attribute::Reset)))
    }

    fn looks_same(&self, old: &Cell, new: &Cell, is_past_text: bool) -> bool {
        match self.fault.rule {
            // Forgets that the row's old text may have been longer.
            Some(Rule::StaleCells) if is_past_text => old.style.bg == new.style.bg,
            // Forgets that a blank has a colour.
            Some(Rule::ThemeNotApplied) if self.fault.in_engine && is_past_text => old.glyph == ' ',
            _ => old == new,
        }
    }
}

fn rgb(color: u32) -> Color {
    let [_, r, g, b] = color.to_be_bytes();
    Color::Rgb { r, g, b }
}
