//! A whole run as a GIF.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use frameaudit_analyzers::pixels::{Image, checked_size, resolve_capture_path};
use frameaudit_analyzers::recording::{Event, Micros, Note, Recording};
use frameaudit_analyzers::{Region, Size};

use super::canvas::{Canvas, TrackedImage};
use super::painter::{Painter, pixels};
use super::playback::{Source, View, each_frame};
use super::quantize::quantize;
use frameaudit_analyzers::terminal::ProfileName;

/// A GIF counts time in hundredths of a second.
const TICK: Micros = 10_000;
/// Browsers slow a shorter frame down to a tenth of a second.
const SHORTEST: Micros = 2 * TICK;
/// Long enough to read a screen. Longer pauses are cut to this, and the last frame is held for it.
const LONGEST: Micros = 2_000_000;

/// Writes the run directory or cast at `path` as a looping GIF, of `region` or of all of it.
pub fn gif(
    path: &Path,
    terminal: Option<ProfileName>,
    region: Option<Region>,
    painter: &mut Painter,
    out: impl Write,
) -> Result<()> {
    let (largest, is_window) = largest_size(path)?;
    let region = Region::on_screen(region, largest)?;
    let size = match is_window {
        true => checked_size(region.cols().len(), region.rows().len())?,
        false => pixels(region.size())?,
    };
    let mut film = GifEncoder::new(size, out)?;
    let mut canvas = Canvas::new(size, region);
    let mut waiting: Option<(Micros, View)> = None;
    each_frame(path, terminal, false, |frame, _, source| {
        let still = match source {
            // The empty screen that an app leaves behind is not worth ending on.
            Source::Terminal(terminal) => View::Screen(terminal.last_screen().clone()),
            Source::Window(file) => View::Window(file),
        };
        let mut start = frame.time / TICK * TICK;
        match waiting.take() {
            Some((since, _)) if start < since + SHORTEST => start = since,
            Some((since, before)) => film.add(canvas.draw(before, painter)?, start - since)?,
            None => {}
        }
        waiting = Some((start, still));
        Ok(())
    })?;
    if let Some((_, last)) = waiting {
        film.add(canvas.draw(last, painter)?, LONGEST)?;
    }
    ensure!(film.held.is_some(), "{} has no frames to make a GIF of", path.display());
    film.finish()
}

/// The most columns and rows that the run had, and whether those are a window's pixels.
fn largest_size(path: &Path) -> Result<(Size, bool)> {
    let recording = Recording::open(path)?;
    let is_window = recording.manifest.window;
    let mut largest = if is_window { Size::new(1, 1) } else { recording.manifest.size };
    for timed in recording {
        let size = match timed?.1 {
            Event::Resize(size) if !is_window => size,
            Event::Note(Note::Capture { file }) => {
                Image::png_size(&resolve_capture_path(path, &file)?)?
            }
            _ => continue,
        };
        largest = Size::new(largest.cols.max(size.cols), largest.rows.max(size.rows));
    }
    Ok((largest, is_window))
}

/// Writes each picture as the pixels in which it differs from the one before.
struct GifEncoder<W: Write> {
    encoder: gif::Encoder<W>,
    /// The latest frame and how long it shows, which grows while nothing changes.
    held: Option<(gif::Frame<'static>, Micros)>,
}

impl<W: Write> GifEncoder<W> {
    fn new(size: Size, out: W) -> Result<Self> {
        let mut encoder = gif::Encoder::new(out, size.cols, size.rows, &[])?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        Ok(Self { encoder, held: None })
    }

    fn add(&mut self, pixels: &TrackedImage, length: Micros) -> Result<()> {
        match (pixels.get_changed_region(), &mut self.held) {
            (Some(region), _) => {
                self.write_held()?;
                self.held = Some((create_frame(pixels, region), length));
            }
            (None, held) => held.iter_mut().for_each(|(_, duration)| *duration += length),
        }
        Ok(())
    }

    fn write_held(&mut self) -> Result<()> {
        if let Some((frame, length)) = self.held.take() {
            let delay = (length.min(LONGEST) / TICK) as u16;
            self.encoder.write_frame(&gif::Frame { delay, ..frame })?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.write_held()?;
        Ok(self.encoder.into_inner()?.flush()?)
    }
}

/// A frame that covers `region`, in which the unchanged pixels are transparent.
fn create_frame(pixels: &TrackedImage, region: Region) -> gif::Frame<'static> {
    let quantized = quantize(pixels.get_changed_spans().map(|(_, colors)| colors));
    let transparent_index = quantized.palette.len() as u8;
    let Size { cols: width, rows: height } = region.size();
    let mut buffer = vec![transparent_index; region.size().area()];
    for (start, colors) in pixels.get_changed_spans() {
        let offset = usize::from(start.row - region.first.row) * usize::from(width)
            + usize::from(start.col - region.first.col);
        quantized.write_indices(colors, &mut buffer[offset..]);
    }
    let mut palette = quantized.palette.into_flattened();
    palette.extend([0; 3]);
    gif::Frame {
        left: region.first.col,
        top: region.first.row,
        dispose: gif::DisposalMethod::Keep,
        ..gif::Frame::from_palette_pixels(width, height, buffer, palette, Some(transparent_index))
    }
}
