//! From the bytes of a drawlist to its commands. It refuses what Rezi's engine refuses.

use anyhow::{Context, Result, bail, ensure};

use super::Opcode;
use super::command::{Area, Bitmap, Blitter, Command, CursorState, Span, Style};
use super::resources::Resources;
use crate::screen::CursorShape;

pub const MAGIC: &[u8] = b"ZRDL";
const HEADER_SIZE: usize = 64;
/// A style, a string id, an offset and a length.
const SEGMENT_SIZE: usize = 40;
/// The engine's limits that an app cannot raise.
const MAX_CLIP_DEPTH: usize = 64;
const MAX_LINK_LENGTH: usize = 2083;
/// Commands may use one string or blob many times. This bounds the sum, far above any screen's.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// Why a drawlist was not executed.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub reason: String,
}

/// An error of [`decode`]'s visitor selects its kind by having one as its root cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum RefusalKind {
    #[strum(to_string = "it is malformed")]
    Malformed,
    /// A newer engine, or one with higher limits, may accept it.
    #[strum(to_string = "this is not supported")]
    Unsupported,
    /// An engine with a larger screen accepts it.
    #[strum(to_string = "the engine refuses this, and does not clip it")]
    OutOfBounds,
}

impl std::error::Error for RefusalKind {}

impl RefusalKind {
    pub(super) fn with_reason(self, reason: String) -> anyhow::Error {
        anyhow::Error::new(self).context(reason)
    }
}

/// Calls `visit` with each command of `bytes` up to the first that is refused, and applies the
/// commands that define or free a resource to `resources`.
pub(super) fn decode(
    bytes: &[u8],
    resources: &mut Resources,
    visit: impl FnMut(Opcode, &Command) -> Result<()>,
) -> Result<(), Refusal> {
    decode_list(bytes, resources, visit).map_err(|error| Refusal {
        kind: error.root_cause().downcast_ref().copied().unwrap_or(RefusalKind::Malformed),
        reason: format!("{error:#}"),
    })
}

/// The strings that `bytes` defines, one on each line. If it is invalid, all of `bytes`.
pub fn extract_strings(bytes: &[u8]) -> Vec<u8> {
    let mut strings = Vec::new();
    let result = decode(bytes, &mut Resources::unknown(), |opcode, command| {
        if let (Opcode::DEF_STRING, Command::Define { bytes, .. }) = (opcode, command) {
            strings.extend_from_slice(bytes);
            strings.push(b'\n');
        }
        Ok(())
    });
    if result.is_ok() { strings } else { bytes.to_vec() }
}

fn decode_list(
    bytes: &[u8],
    resources: &mut Resources,
    mut visit: impl FnMut(Opcode, &Command) -> Result<()>,
) -> Result<()> {
    let length = bytes.len();
    ensure!(
        length >= HEADER_SIZE,
        "its length is {length} bytes, less than the {HEADER_SIZE}-byte header"
    );
    ensure!(bytes.starts_with(MAGIC), "it does not begin with ZRDL");
    let [_, version, header_size, total, start, stream_size, count, reserved @ ..] =
        Fields(bytes).take_words::<16>()?;
    if !matches!(version, 1 | 2) {
        bail!(
            RefusalKind::Unsupported.with_reason(format!("its version is {version}, not 1 or 2"))
        );
    }
    ensure!(
        header_size as usize == HEADER_SIZE,
        "its header size is {header_size}, not {HEADER_SIZE}"
    );
    ensure!(reserved == [0; 9], "a reserved field of its header is not 0");
    ensure!(
        if count == 0 { start == 0 } else { start >= header_size && start % 4 == 0 },
        "its command offset is {start}, which is invalid for {count} commands"
    );
    let rest = bytes.get(start as usize..).unwrap_or_default();
    let mut stream = Fields(rest.get(..stream_size as usize).unwrap_or(rest));
    let (available, mut decoder) = (stream.0.len(), Decoder { version, ..Decoder::default() });
    // The commands before a cut are still visited, so that a listing can show them.
    let commands = (1..=count).try_for_each(|number| {
        let offset = start as usize + available - stream.0.len();
        (decoder.decode_next(&mut stream, resources, &mut visit))
            .with_context(|| format!("command {number}, at byte {offset}"))
    });
    ensure!(
        total as usize == length,
        "its length is {length} bytes, but its header declares {total}"
    );
    ensure!(length.is_multiple_of(4), "its length is {length} bytes, not a multiple of 4");
    ensure!(
        available == stream_size as usize,
        "the command stream that its header declares ends past its {length} bytes"
    );
    commands?;
    ensure!(stream.0.is_empty(), "{} bytes follow its {count} commands", stream.0.len());
    Ok(())
}

/// Little-endian fields, consumed from the front.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).context("it is too short for its fields")
    }

    fn take_words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let words = self.take(4 * N)?.as_chunks().0;
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    fn take_point(&mut self) -> Result<[i32; 2]> {
        Ok(self.take_words()?.map(u32::cast_signed))
    }

    fn take_area(&mut self) -> Result<Area> {
        let [x, y, w, h] = self.take_words()?.map(u32::cast_signed);
        Ok(Area { x, y, w, h })
    }

    fn take_reserved(&mut self, length: usize) -> Result<()> {
        ensure!(self.take(length)?.iter().all(|&byte| byte == 0), "a reserved field is not 0");
        Ok(())
    }
}

#[derive(Default)]
struct Decoder {
    version: u32,
    clip_depth: usize,
    expanded_bytes: usize,
}

impl Decoder {
    fn decode_next(
        &mut self,
        stream: &mut Fields,
        resources: &mut Resources,
        visit: &mut impl FnMut(Opcode, &Command) -> Result<()>,
    ) -> Result<()> {
        let [kind, size] = stream.take_words().context("the command stream ends before it")?;
        let (opcode, flags) = (Opcode(kind as u16), kind >> 16);
        ensure!(
            size >= 8 && size % 4 == 0,
            "{opcode} has size {size}; expected a multiple of 4, at least 8"
        );
        ensure!(flags == 0, "{opcode} has flags {flags}; expected 0");
        let fields = stream.take(size as usize - 8).ok();
        let mut fields =
            Fields(fields.with_context(|| format!("{opcode} of {size} bytes runs past the end"))?);
        let command = self.decode_command(opcode, &mut fields, resources).context(opcode)?;
        let extra = fields.0.len();
        ensure!(extra == 0, "{opcode} has size {size}; expected {}", size as usize - extra);
        visit(opcode, &command).context(opcode)
    }

    fn decode_command<'a, 'b: 'a>(
        &mut self,
        opcode: Opcode,
        fields: &mut Fields<'b>,
        resources: &'a mut Resources,
    ) -> Result<Command<'a>> {
        Ok(match opcode {
            Opcode::CLEAR => Command::Clear,
            Opcode::FILL_RECT => {
                let area = fields.take_area()?;
                Command::Fill { area, style: self.decode_style(fields, resources)? }
            }
            Opcode::DRAW_TEXT => {
                let [x, y] = fields.take_point()?;
                let text = self.decode_text(fields, resources)?;
                let style = self.decode_style(fields, resources)?;
                fields.take_reserved(4)?;
                Command::Text { x, y, spans: Some(vec![Span { text, style }]) }
            }
            Opcode::DRAW_TEXT_RUN => {
                let ([x, y], blob) = (fields.take_point()?, self.decode_blob(fields, resources)?);
                let spans = blob.map(|blob| self.decode_spans(Fields(blob), resources));
                Command::Text { x, y, spans: spans.transpose().context("its blob")? }
            }
            Opcode::PUSH_CLIP => {
                self.clip_depth += 1;
                ensure!(self.clip_depth <= MAX_CLIP_DEPTH, "over {MAX_CLIP_DEPTH} clips are open");
                Command::PushClip(fields.take_area()?)
            }
            Opcode::POP_CLIP => {
                self.clip_depth = self.clip_depth.checked_sub(1).context("no clip is open")?;
                Command::PopClip
            }
            Opcode::SET_CURSOR => Command::SetCursor(decode_cursor(fields)?),
            Opcode::DRAW_CANVAS => {
                let (area, bitmap) = self.decode_bitmap(fields, resources)?;
                let code = fields.take(1)?[0];
                let blitter = Blitter::from_repr(code);
                let blitter = blitter.with_context(|| format!("it cannot use blitter {code}"))?;
                fields.take_reserved(3)?;
                ensure!(bitmap.width < 1 << 14, "its width is {} pixels", bitmap.width);
                validate_rgba_length(bitmap)?;
                Command::Canvas { area, bitmap, blitter }
            }
            Opcode::DRAW_IMAGE => {
                let (area, bitmap) = self.decode_bitmap(fields, resources)?;
                let [id, settings] = fields.take_words()?;
                let [format, protocol, z_layer, fit] = settings.to_le_bytes();
                let z_layer = z_layer.cast_signed();
                fields.take_reserved(4)?;
                ensure!(
                    format <= 1 && protocol <= 3 && (-1..=1).contains(&z_layer) && fit <= 2,
                    "format {format}, protocol {protocol}, z layer {z_layer} or fit {fit} is invalid"
                );
                if format == 0 {
                    validate_rgba_length(bitmap)?;
                }
                ensure!(bitmap.bytes != Some(&[]), "its blob is empty");
                Command::Image { area, bitmap, id, format, protocol, z_layer, fit }
            }
            Opcode::DEF_STRING | Opcode::DEF_BLOB => {
                let [id, length] = fields.take_words()?;
                let bytes = fields.take(length as usize)?;
                fields.take_reserved(bytes.len().next_multiple_of(4) - bytes.len())?;
                match opcode {
                    Opcode::DEF_STRING => resources.strings.set(id, Some(bytes))?,
                    _ => resources.blobs.set(id, Some(bytes))?,
                }
                Command::Define { id, bytes }
            }
            Opcode::FREE_STRING | Opcode::FREE_BLOB => {
                let [id] = fields.take_words()?;
                match opcode {
                    Opcode::FREE_STRING => resources.strings.set(id, None)?,
                    _ => resources.blobs.set(id, None)?,
                }
                Command::Free { id }
            }
            Opcode::BLIT_RECT if self.version >= 2 => {
                let (source, [x, y]) = (fields.take_area()?, fields.take_point()?);
                ensure!(source.w > 0 && source.h > 0, "its size is {}x{}", source.w, source.h);
                Command::Blit { source, x, y }
            }
            Opcode::INVALID | Opcode::BLIT_RECT => {
                bail!("version {} has no such opcode", self.version)
            }
            _ => bail!(RefusalKind::Unsupported.with_reason("the opcode is unknown".into())),
        })
    }

    fn decode_spans<'a>(
        &mut self,
        mut blob: Fields,
        resources: &'a Resources,
    ) -> Result<Vec<Span<'a>>> {
        let [count] = blob.take_words()?;
        let (length, expected) = (blob.0.len() as u64, u64::from(count) * SEGMENT_SIZE as u64);
        ensure!(length == expected, "its {count} segments have {length} bytes, not {expected}");
        let decode_span = |_| {
            let style = self.decode_style(&mut blob, resources)?;
            Ok(Span { text: self.decode_text(&mut blob, resources)?, style })
        };
        (0..count).map(decode_span).collect()
    }

    fn decode_text<'a>(
        &mut self,
        fields: &mut Fields,
        resources: &'a Resources,
    ) -> Result<Option<&'a [u8]>> {
        let [id, start, length] = fields.take_words()?;
        let Some(string) = resources.strings.get("string", id)? else { return Ok(None) };
        let slice = string.get(start as usize..).and_then(|rest| rest.get(..length as usize));
        let slice = slice.with_context(|| {
            let available = string.len();
            format!("it draws {length} bytes from {start} of string {id}, which has {available}")
        })?;
        self.count_expansion(Some(slice))
    }

    fn decode_style<'a>(
        &mut self,
        fields: &mut Fields,
        resources: &'a Resources,
    ) -> Result<Style<'a>> {
        let [fg, bg, attributes, reserved, underline_color, uri_id, link_id] =
            fields.take_words()?;
        let get_link_string = |id| {
            let is_used = id != 0 && uri_id != 0;
            let string = if is_used { resources.strings.get("string", id)? } else { None };
            let length = string.map_or(0, <[u8]>::len);
            ensure!(length <= MAX_LINK_LENGTH, "its link has {length} bytes");
            Ok(string)
        };
        let link = get_link_string(link_id).and(get_link_string(uri_id))?;
        ensure!(link != Some(&[]), "its link is empty");
        Ok(Style {
            fg: fg & 0xff_ffff,
            bg: bg & 0xff_ffff,
            attribute_bits: attributes as u8,
            underline_variant: reserved as u8 & 0b111,
            underline_color,
            link: self.count_expansion(link)?,
        })
    }

    fn decode_blob<'a>(
        &mut self,
        fields: &mut Fields,
        resources: &'a Resources,
    ) -> Result<Option<&'a [u8]>> {
        let [id] = fields.take_words()?;
        fields.take_reserved(4)?;
        self.count_expansion(resources.blobs.get("blob", id)?)
    }

    fn decode_bitmap<'a>(
        &mut self,
        fields: &mut Fields,
        resources: &'a Resources,
    ) -> Result<(Area, Bitmap<'a>)> {
        let [[x, y], [w, h], [width, height]] =
            fields.take_words()?.map(|word| [word as u16, (word >> 16) as u16]);
        ensure!(
            ![w, h, width, height].contains(&0),
            "it has {w}x{h} cells, {width}x{height} pixels"
        );
        let [x, y, w, h] = [x, y, w, h].map(i32::from);
        let bytes = self.decode_blob(fields, resources)?;
        Ok((Area { x, y, w, h }, Bitmap { width, height, bytes }))
    }

    fn count_expansion<'a>(&mut self, resource: Option<&'a [u8]>) -> Result<Option<&'a [u8]>> {
        self.expanded_bytes += resource.map_or(0, <[u8]>::len);
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            let reason = "the strings and blobs that it draws are past the limit of 64 MiB";
            bail!(RefusalKind::Unsupported.with_reason(reason.into()));
        }
        Ok(resource)
    }
}

fn decode_cursor(fields: &mut Fields) -> Result<CursorState> {
    let [x, y] = fields.take_point()?;
    let &[shape, visible, blink] = fields.take(3)? else { unreachable!("3 bytes were taken") };
    fields.take_reserved(1)?;
    ensure!(x >= -1 && y >= -1, "its position is x={x} y={y}; expected at least -1");
    ensure!(visible <= 1 && blink <= 1, "it has visible={visible} blink={blink}; expected 0 or 1");
    let shapes = [CursorShape::Block, CursorShape::Underline, CursorShape::Bar];
    let shape = shapes.get(usize::from(shape)).with_context(|| format!("its shape is {shape}"))?;
    Ok(CursorState { x, y, shape: *shape, is_visible: visible == 1, is_blinking: blink == 1 })
}

fn validate_rgba_length(Bitmap { width, height, bytes }: Bitmap) -> Result<()> {
    let expected = 4 * u64::from(width) * u64::from(height);
    let length = bytes.map_or(expected, |bytes| bytes.len() as u64);
    ensure!(
        length == expected,
        "its blob has {length} bytes; {width}x{height} pixels need {expected}"
    );
    Ok(())
}
