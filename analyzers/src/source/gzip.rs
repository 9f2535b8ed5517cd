//! Decompresses gzip, which is detected by its signature and not by a file name.

use std::io::{self, ErrorKind, Read};

use flate2::read::MultiGzDecoder;

use super::{Reader, peek_bytes};

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The content of all gzip members in `raw`, or `raw` itself if it is not gzip.
pub fn decompress(raw: Reader) -> io::Result<Reader> {
    let (head, raw) = peek_bytes(raw, MAGIC.len() as u64)?;
    Ok(if head == MAGIC { Box::new(Decoder(MultiGzDecoder::new(raw))) } else { raw })
}

/// Names gzip in the errors of its decoder.
struct Decoder(MultiGzDecoder<Reader>);

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                let message = format!("the gzip data is truncated or corrupt: {error}");
                io::Error::new(ErrorKind::InvalidData, message)
            }
            _ => error,
        })
    }
}
