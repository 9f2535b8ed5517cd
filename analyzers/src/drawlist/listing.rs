//! A drawlist's commands as text or JSON, with their strings looked up.

use std::fmt;

use serde::{Serialize, Serializer};

use super::command::{self, Area, Bitmap, Command, CursorState};
use super::decode::{RefusalKind, decode};
use super::resources::Resources;
use super::{Hash32, Opcode, hash32};
use crate::screen::{Color, Rgb};
use crate::text;

/// A drawlist's commands, up to any that is broken.
#[derive(Clone, Debug, Serialize)]
pub struct Drawlist {
    pub bytes: usize,
    pub hash32: Hash32,
    pub commands: Vec<Entry>,
    /// Why the engine would refuse it.
    pub broken: Option<String>,
    /// It is `broken` only for the engine versions that are modelled.
    #[serde(skip)]
    pub is_unsupported: bool,
}

impl Drawlist {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut commands = Vec::new();
        let result = decode(bytes, &mut Resources::unknown(), |opcode, command| {
            commands.push(Entry::new(opcode, command));
            Ok(())
        });
        let refusal = result.err();
        Self {
            bytes: bytes.len(),
            hash32: hash32(bytes),
            commands,
            is_unsupported: refusal.as_ref().is_some_and(|it| it.kind == RefusalKind::Unsupported),
            broken: refusal.map(|refusal| refusal.reason),
        }
    }
}

/// A numbered command a line, indented by the clips that it lies in.
impl fmt::Display for Drawlist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DEEPEST: usize = 16;
        let (width, mut depth) = (self.commands.len().to_string().len(), 0);
        for (command, number) in self.commands.iter().zip(1..) {
            depth -= usize::from(command.opcode == Opcode::POP_CLIP);
            writeln!(f, "{number:width$} {:indent$}{command}", "", indent = depth.min(DEEPEST))?;
            depth += usize::from(command.opcode == Opcode::PUSH_CLIP);
        }
        self.broken.iter().try_for_each(|why| writeln!(f, "broken: {why}"))
    }
}

/// Cells count from 0 here, as they do in the drawlist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub w: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub h: Option<i32>,
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x={} y={}", self.x, self.y)?;
        self.w.zip(self.h).map_or(Ok(()), |(w, h)| write!(f, " w={w} h={h}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Style {
    #[serde(serialize_with = "as_text")]
    pub fg: Rgb,
    #[serde(serialize_with = "as_text")]
    pub bg: Rgb,
    /// Words such as `bold` and `underline`.
    pub attributes: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub underline_color: Option<Color>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl From<&command::Style<'_>> for Style {
    fn from(style: &command::Style) -> Self {
        const NAMES: [&str; 8] =
            ["bold", "italic", "underline", "inverse", "dim", "strike", "overline", "blink"];
        let set_bits = (0..8).filter(|bit| style.attribute_bits >> bit & 1 == 1);
        let underline_color = Some(style.underline_color).filter(|&color| color != 0);
        Self {
            fg: Rgb::from_u32(style.fg),
            bg: Rgb::from_u32(style.bg),
            attributes: set_bits.map(|bit| NAMES[bit]).collect(),
            underline_color: underline_color.map(|color| Color::Rgb(Rgb::from_u32(color))),
            link: style.link.map(|uri| String::from_utf8_lossy(uri).into()),
        }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fg={} bg={}", self.fg, self.bg)?;
        self.attributes.iter().try_for_each(|word| write!(f, " {word}"))?;
        self.underline_color.iter().try_for_each(|color| write!(f, " underline-color={color}"))?;
        self.link.iter().try_for_each(|link| write!(f, " link={}", text::printable(link)))
    }
}

/// Text in one style.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Span {
    /// None if its string was defined by an earlier frame.
    pub text: Option<String>,
    #[serde(flatten)]
    pub style: Style,
}

/// One command of a listing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Entry {
    #[serde(serialize_with = "as_text")]
    pub opcode: Opcode,
    #[serde(flatten)]
    pub area: Option<Rect>,
    /// What a rectangle is filled with.
    #[serde(flatten)]
    pub fill: Option<Style>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
    /// Its other fields, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Entry {
    fn new(opcode: Opcode, command: &Command) -> Self {
        let point = |x, y| Some(Rect { x, y, w: None, h: None });
        let rect = |&Area { x, y, w, h }: &Area| Some(Rect { x, y, w: Some(w), h: Some(h) });
        let describe = |bitmap: &Bitmap| {
            let content = bitmap.bytes.map_or("earlier".into(), |bytes| hash32(bytes).to_string());
            format!("pixels={}x{} content={content}", bitmap.width, bitmap.height)
        };
        let mut entry = Self { opcode, ..Self::default() };
        (entry.area, entry.detail) = match command {
            Command::Clear | Command::PopClip => (None, None),
            Command::PushClip(area) => (rect(area), None),
            Command::Fill { area, style } => {
                entry.fill = Some(style.into());
                (rect(area), None)
            }
            Command::Text { x, y, spans } => {
                entry.spans.extend(spans.iter().flatten().map(|span| Span {
                    text: span.text.map(|text| String::from_utf8_lossy(text).into()),
                    style: (&span.style).into(),
                }));
                (point(*x, *y), spans.is_none().then(|| "(text of an earlier drawlist)".into()))
            }
            Command::SetCursor(CursorState { x, y, shape, is_visible, is_blinking }) => {
                let [visible, blink] = [*is_visible, *is_blinking].map(u8::from);
                let shape = *shape as u8;
                (point(*x, *y), Some(format!("shape={shape} visible={visible} blink={blink}")))
            }
            Command::Canvas { area, bitmap, blitter } => {
                (rect(area), Some(format!("{} blitter={}", describe(bitmap), *blitter as u8)))
            }
            Command::Image { area, bitmap, id, format, protocol, z_layer, fit } => {
                let settings = format!("format={format} protocol={protocol} z={z_layer} fit={fit}");
                (rect(area), Some(format!("{} image={id} {settings}", describe(bitmap))))
            }
            Command::Blit { source, x, y } => (rect(source), Some(format!("to x={x} y={y}"))),
            Command::Define { id, bytes } => (None, Some(format!("id={id} bytes={}", bytes.len()))),
            Command::Free { id } => (None, Some(format!("id={id}"))),
        };
        entry
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.opcode)?;
        self.area.iter().try_for_each(|area| write!(f, " {area}"))?;
        self.fill.iter().try_for_each(|fill| write!(f, " {fill}"))?;
        for Span { text, style } in &self.spans {
            match text {
                Some(shown) => write!(f, " \"{}\" {style}", text::printable(shown))?,
                None => write!(f, " (text of an earlier drawlist) {style}")?,
            }
        }
        self.detail.iter().try_for_each(|detail| write!(f, " {}", text::printable(detail)))
    }
}

fn as_text<S: Serializer>(value: &impl fmt::Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}
