//! Pixels, and their way into and out of PNG files.

use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::screen::Rgb;
use crate::{Region, Size, text};

/// Two 8K displays. Such a picture takes 200 MB.
const MAX_PIXELS: usize = 2 * 7680 * 4320;

/// An opaque picture: three bytes a pixel, row after row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub size: Size,
    pub rgb: Vec<u8>,
}

/// Refuses a picture that is too large to hold.
pub fn checked_size(width: usize, height: usize) -> Result<Size> {
    let sides = u16::try_from(width).ok().zip(u16::try_from(height).ok());
    let (cols, rows) = sides.filter(|_| width * height <= MAX_PIXELS).with_context(|| {
        format!(
            "a picture of {width}x{height} pixels is past the limit of {} million, or {} a side",
            MAX_PIXELS / 1_000_000,
            u16::MAX
        )
    })?;
    Ok(Size::new(cols, rows))
}

/// Any kind of PNG, as red, green, blue and alpha.
pub fn decode_png(source: impl BufRead + Seek) -> Result<(Size, Vec<[u8; 4]>)> {
    let mut decoder = png::Decoder::new(source);
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let size = checked_size(reader.info().width as usize, reader.info().height as usize)?;
    let mut bytes = vec![0; reader.output_buffer_size().context("the picture is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    ensure!(frame.buffer_size() == bytes.len(), "the first frame does not fill the picture");
    let pixels = match frame.color_type {
        png::ColorType::GrayscaleAlpha => {
            bytes.as_chunks().0.iter().map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect()
        }
        _ => bytes.as_chunks().0.to_vec(),
    };
    Ok((size, pixels))
}

/// The bytes of a file, if it begins as a PNG of a size that can be shown.
pub fn png_bytes(path: &Path) -> Result<Vec<u8>> {
    Image::png_size(path)?;
    std::fs::read(path).with_context(|| not_a_png(path))
}

fn not_a_png(path: &Path) -> String {
    format!("cannot read {} as a PNG", path.display())
}

impl Image {
    pub fn filled(size: Size, color: Rgb) -> Self {
        Self { size, rgb: color.0.repeat(size.area()) }
    }

    /// Reads a PNG of any colour type and depth. What is transparent is laid over black.
    pub fn read_png(path: &Path) -> Result<Self> {
        let (size, pixels) =
            decode_png(BufReader::new(text::open(path)?)).with_context(|| not_a_png(path))?;
        let opaque = |&[r, g, b, alpha]: &[u8; 4]| Rgb::default().mix(Rgb([r, g, b]), alpha).0;
        Ok(Self { size, rgb: pixels.iter().map(opaque).collect::<Vec<_>>().into_flattened() })
    }

    /// Reads the header alone.
    pub fn png_size(path: &Path) -> Result<Size> {
        let mut decoder = png::Decoder::new(BufReader::new(text::open(path)?));
        let (width, height) = decoder.read_header_info().with_context(|| not_a_png(path))?.size();
        checked_size(width as usize, height as usize).with_context(|| not_a_png(path))
    }

    pub fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut bytes, self.size.cols.into(), self.size.rows.into());
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        // Trying every filter on each row would take longer than all else, and gains little on text.
        encoder.set_filter(png::Filter::Up);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&self.rgb))
            .expect("the pixels fill the size");
        bytes
    }

    pub fn write_png(&self, path: &Path) -> Result<()> {
        std::fs::write(path, self.png()).with_context(|| format!("cannot write {}", path.display()))
    }

    /// The image's colour, if it has only one.
    pub fn get_flat_color(&self) -> Option<Rgb> {
        let (first, rest) = self.rgb.split_first_chunk()?;
        self.rgb.starts_with(rest).then_some(Rgb(*first))
    }

    pub fn row(&self, y: u16) -> &[[u8; 3]] {
        let width = usize::from(self.size.cols);
        &self.rgb.as_chunks().0[usize::from(y) * width..][..width]
    }

    pub fn row_mut(&mut self, y: u16) -> &mut [[u8; 3]] {
        let width = usize::from(self.size.cols);
        &mut self.rgb.as_chunks_mut().0[usize::from(y) * width..][..width]
    }

    /// The part inside `region`, which must lie on the picture.
    pub fn crop(&self, region: Region) -> Self {
        let cols = usize::from(region.first.col)..=usize::from(region.last.col);
        let rows: Vec<_> = region.rows().map(|y| &self.row(y)[cols.clone()]).collect();
        Self { size: region.size(), rgb: rows.concat().into_flattened() }
    }

    /// Copies `other` to where its top left corner is at `x`, `y`. It must fit.
    pub fn paste(&mut self, other: &Self, x: u16, y: u16) {
        for row in 0..other.size.rows {
            self.row_mut(y + row)[x.into()..][..other.size.cols.into()]
                .copy_from_slice(other.row(row));
        }
    }
}

#[cfg(test)]
mod tests {
    use png::{BitDepth, ColorType};

    use super::*;

    fn read(color: ColorType, depth: BitDepth, data: &[u8]) -> Vec<u8> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut encoder = png::Encoder::new(file.as_file(), 2, 1);
        encoder.set_color(color);
        encoder.set_depth(depth);
        if color == ColorType::Indexed {
            encoder.set_palette(&[1, 2, 3, 4, 5, 6]);
        }
        encoder.write_header().unwrap().write_image_data(data).unwrap();
        Image::read_png(file.path()).unwrap().rgb
    }

    #[test]
    fn every_kind_of_png_is_read() {
        use {BitDepth::*, ColorType::*};
        assert_eq!(read(Grayscale, One, &[0b0100_0000]), [0, 0, 0, 255, 255, 255]);
        assert_eq!(read(Grayscale, Sixteen, &[7, 0, 9, 0]), [7, 7, 7, 9, 9, 9]);
        assert_eq!(read(GrayscaleAlpha, Eight, &[7, 255, 9, 0]), [7, 7, 7, 0, 0, 0]);
        assert_eq!(read(Indexed, Two, &[0b0100_0000]), [4, 5, 6, 1, 2, 3]);
        assert_eq!(read(Rgb, Sixteen, &[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]), [1, 2, 3, 4, 5, 6]);
        assert_eq!(read(Rgba, Eight, &[1, 2, 3, 255, 200, 0, 0, 51]), [1, 2, 3, 40, 0, 0]);
    }

    #[test]
    fn a_written_picture_comes_back() {
        let image = Image { size: Size::new(2, 2), rgb: (0..12).collect() };
        let file = tempfile::NamedTempFile::new().unwrap();
        image.write_png(file.path()).unwrap();
        assert_eq!(Image::read_png(file.path()).unwrap(), image);
        assert_eq!(image.crop("2,1-2,2".parse().unwrap()).rgb, [3, 4, 5, 9, 10, 11]);
    }
}
