//! Writes ZRDL drawlists, and reads them back for the engine. The checks have their own decoder.

use std::ops::Range;

use frameaudit_analyzers::Size;
use frameaudit_analyzers::drawlist::Opcode;

pub const VERSION: u32 = 1;
const HEADER: usize = 64;

#[derive(Clone, Copy)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub w: i32,
    pub h: i32,
}

impl Rect {
    pub fn whole(size: Size) -> Self {
        Self { x: 0, y: 0, w: size.cols.into(), h: size.rows.into() }
    }

    pub fn cols(self) -> Range<i32> {
        self.x..self.x + self.w
    }

    pub fn rows(self) -> Range<i32> {
        self.y..self.y + self.h
    }

    pub fn contains(self, x: i32, y: i32) -> bool {
        self.cols().contains(&x) && self.rows().contains(&y)
    }

    pub fn within(self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let w = self.cols().end.min(other.cols().end) - x;
        Self { x, y, w, h: self.rows().end.min(other.rows().end) - y }
    }

    fn words(self) -> [u32; 4] {
        [self.x, self.y, self.w.max(0), self.h.max(0)].map(i32::cast_unsigned)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style {
    pub fg: u32,
    pub bg: u32,
    pub bold: bool,
}

impl Style {
    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    fn words(self) -> [u32; 7] {
        [self.fg, self.bg, self.bold.into(), 0, 0, 0, 0]
    }
}

#[derive(Default)]
pub struct Builder {
    commands: Vec<u8>,
    pub count: u32,
    strings: u32,
}

impl Builder {
    pub fn clear(&mut self) {
        self.push(Opcode::CLEAR, &[], b"");
    }

    pub fn fill(&mut self, area: Rect, style: Style) {
        self.push(Opcode::FILL_RECT, &[&area.words(), &style.words()], b"");
    }

    pub fn text(&mut self, x: i32, y: i32, text: &str, style: Style) {
        if text.is_empty() {
            return;
        }
        self.strings += 1;
        let (id, length) = (self.strings, text.len() as u32);
        self.push(Opcode::DEF_STRING, &[&[id, length]], text.as_bytes());
        let slice = [x.cast_unsigned(), y.cast_unsigned(), id, 0, length];
        self.push(Opcode::DRAW_TEXT, &[&slice, &style.words(), &[0]], b"");
    }

    pub fn push_clip(&mut self, area: Rect) {
        self.push(Opcode::PUSH_CLIP, &[&area.words()], b"");
    }

    pub fn pop_clip(&mut self) {
        self.push(Opcode::POP_CLIP, &[], b"");
    }

    pub fn hide_cursor(&mut self) {
        self.push(Opcode::SET_CURSOR, &[&[u32::MAX, u32::MAX, 0]], b"");
    }

    fn push(&mut self, opcode: Opcode, fields: &[&[u32]], tail: &[u8]) {
        let fields = fields.concat();
        let size = 8 + 4 * fields.len() + tail.len().next_multiple_of(4);
        let end = self.commands.len() + size;
        let words = [opcode.0.into(), size as u32].into_iter().chain(fields);
        self.commands.extend(words.flat_map(u32::to_le_bytes).chain(tail.iter().copied()));
        self.commands.resize(end, 0);
        self.count += 1;
    }

    pub fn finish(self) -> Vec<u8> {
        let (header, length) = (HEADER as u32, self.commands.len() as u32);
        let fields = [VERSION, header, header + length, header, length, self.count];
        let mut bytes = b"ZRDL".to_vec();
        bytes.extend(fields.into_iter().flat_map(u32::to_le_bytes));
        bytes.resize(HEADER, 0);
        bytes.extend(self.commands);
        bytes
    }
}

/// The commands of a [`Builder`] that draw.
pub enum Command<'a> {
    Clear,
    Fill(Rect, Style),
    Text { x: i32, y: i32, text: &'a str, style: Style },
    PushClip(Rect),
    PopClip,
}

/// Panics unless a [`Builder`] wrote `list`.
pub fn decode(list: &[u8]) -> Vec<Command<'_>> {
    let (mut commands, mut rest, mut text) = (Vec::new(), &list[HEADER..], "");
    while !rest.is_empty() {
        let bytes = rest;
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let get_area = || {
            let [x, y, w, h] = [2, 3, 4, 5].map(|index| word(index).cast_signed());
            Rect { x, y, w, h }
        };
        let get_style = |at| Style { fg: word(at), bg: word(at + 1), bold: word(at + 2) == 1 };
        match Opcode(word(0) as u16) {
            Opcode::CLEAR => commands.push(Command::Clear),
            Opcode::FILL_RECT => commands.push(Command::Fill(get_area(), get_style(6))),
            // Each string is drawn once, by the next command.
            Opcode::DEF_STRING => {
                text = str::from_utf8(&bytes[16..][..word(3) as usize]).expect("it was a str");
            }
            Opcode::DRAW_TEXT => {
                let Rect { x, y, .. } = get_area();
                commands.push(Command::Text { x, y, text, style: get_style(7) });
            }
            Opcode::PUSH_CLIP => commands.push(Command::PushClip(get_area())),
            Opcode::POP_CLIP => commands.push(Command::PopClip),
            _ => {}
        }
        rest = &rest[word(1) as usize..];
    }
    commands
}
