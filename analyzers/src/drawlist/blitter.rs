//! Turns the pixels under one cell into a glyph and two colours, as Rezi's engine does.

use super::command::{Area, Bitmap, Blitter};

type Channels = [u32; 3];

/// A pixel with less alpha shows the cell's background.
const MIN_OPAQUE_ALPHA: u8 = 128;
/// Half blocks whose colours are within this squared distance become a space.
const MAX_EQUAL_DISTANCE: u32 = 256;
/// By mask, with bit 0 at the top left and bit 3 at the bottom right.
const QUADRANTS: [char; 16] =
    [' ', '▘', '▝', '▀', '▖', '▌', '▞', '▛', '▗', '▚', '▐', '▜', '▄', '▙', '▟', '█'];
/// The dot of each sample, in reading order.
const BRAILLE_BITS: [u32; 8] = [0, 3, 1, 4, 2, 5, 6, 7];

/// The glyph, foreground and background of cell `col`, `row` of `area`, over the background
/// `under`. `None` if all of its samples are transparent.
pub fn blit_cell(
    blitter: Blitter,
    bitmap: Bitmap,
    area: Area,
    (col, row): (i32, i32),
    under: u32,
) -> Option<(char, u32, u32)> {
    let (cols, rows) = match blitter {
        Blitter::Braille => (2, 4),
        Blitter::Sextant => (2, 3),
        Blitter::Quadrant => (2, 2),
        Blitter::HalfBlock => (1, 2),
        Blitter::Ascii | Blitter::Auto => (1, 1),
    };
    let (mut samples, mut opaque) = ([unpack(under); 8], 0u32);
    let samples = &mut samples[..cols * rows];
    for (index, sample) in samples.iter_mut().enumerate() {
        let x = (col as usize * cols + index % cols) * usize::from(bitmap.width)
            / (area.w as usize * cols);
        let y = (row as usize * rows + index / cols) * usize::from(bitmap.height)
            / (area.h as usize * rows);
        let [red, green, blue, alpha] =
            bitmap.bytes?.as_chunks().0[y * usize::from(bitmap.width) + x];
        if alpha >= MIN_OPAQUE_ALPHA {
            *sample = [red, green, blue].map(u32::from);
            opaque |= 1 << index;
        }
    }
    if opaque == 0 {
        return None;
    }
    let (glyph, fg, bg) = match blitter {
        Blitter::Braille => blit_braille(samples, opaque, unpack(under)),
        Blitter::HalfBlock => blit_half_block(samples[0], samples[1], opaque),
        Blitter::Ascii | Blitter::Auto => (' ', samples[0], samples[0]),
        Blitter::Quadrant | Blitter::Sextant => {
            let (mask, fg, bg) = partition(samples);
            let is_quadrant = blitter == Blitter::Quadrant;
            (if is_quadrant { QUADRANTS[mask as usize] } else { get_sextant(mask) }, fg, bg)
        }
    };
    Some((glyph, pack(fg), pack(bg)))
}

/// A dot for each opaque sample that is at least as bright as the cell's mean.
fn blit_braille(samples: &[Channels], opaque: u32, under: Channels) -> (char, Channels, Channels) {
    let threshold = samples.iter().map(|&sample| get_luma(sample)).sum::<u32>() / 8;
    let dots =
        (0..8).filter(|&index| opaque >> index & 1 == 1 && get_luma(samples[index]) >= threshold);
    let (mask, pattern) = dots.fold((0, 0), |(mask, pattern), index| {
        (mask | 1 << index, pattern | 1 << BRAILLE_BITS[index])
    });
    let [fg, bg] = [mask, !mask].map(|mask| get_mean(samples, mask).unwrap_or(under));
    (char::from_u32(0x2800 + pattern).expect("it is a braille pattern"), fg, bg)
}

/// The only opaque half, or else the brighter half, is the foreground.
fn blit_half_block(top: Channels, bottom: Channels, opaque: u32) -> (char, Channels, Channels) {
    match opaque {
        _ if get_distance(top, bottom) <= MAX_EQUAL_DISTANCE => (' ', top, top),
        0b01 => ('▀', top, bottom),
        0b11 if get_luma(top) >= get_luma(bottom) => ('▀', top, bottom),
        _ => ('▄', bottom, top),
    }
}

/// The split into two mean colours with the least squared error. The lowest mask wins a tie.
fn partition(samples: &[Channels]) -> (u32, Channels, Channels) {
    // A mask and its complement have the same error, so the upper half never wins.
    // Most cells have one colour, for which mask 0 has no error.
    let is_uniform = samples.iter().all(|sample| *sample == samples[0]);
    let masks = 0..if is_uniform { 1 } else { 1 << (samples.len() - 1) };
    let splits = masks.map(|mask| {
        let bg = get_mean(samples, !mask).expect("the highest bit is never set");
        (mask, get_mean(samples, mask).unwrap_or(bg), bg)
    });
    let get_error = |&(mask, fg, bg): &(u32, Channels, Channels)| -> u32 {
        let get_color = |index: u32| if mask >> index & 1 == 1 { fg } else { bg };
        (0..).zip(samples).map(|(index, &sample)| get_distance(sample, get_color(index))).sum()
    };
    splits.min_by_key(get_error).expect("there are masks")
}

/// Unicode's sextants leave out the patterns that older block elements have.
fn get_sextant(mask: u32) -> char {
    const LEFT_HALF: u32 = 0b010101;
    match mask {
        0 => ' ',
        LEFT_HALF => '▌',
        _ => char::from_u32(0x1fb00 + mask - 1 - u32::from(mask > LEFT_HALF))
            .expect("it is a sextant"),
    }
}

fn get_mean(samples: &[Channels], mask: u32) -> Option<Channels> {
    let (mut sums, mut count) = ([0; 3], 0);
    for (_, sample) in (0..).zip(samples).filter(|(index, _)| mask >> index & 1 == 1) {
        (sums, count) = ([0, 1, 2].map(|channel| sums[channel] + sample[channel]), count + 1);
    }
    (count > 0).then(|| sums.map(|sum| sum / count))
}

/// With the weights of BT.709.
fn get_luma([red, green, blue]: Channels) -> u32 {
    (2126 * red + 7152 * green + 722 * blue) / 10_000
}

fn get_distance(a: Channels, b: Channels) -> u32 {
    (0..3).map(|channel| a[channel].abs_diff(b[channel]).pow(2)).sum()
}

fn unpack(color: u32) -> Channels {
    [16, 8, 0].map(|shift| color >> shift & 0xff)
}

fn pack([red, green, blue]: Channels) -> u32 {
    red << 16 | green << 8 | blue
}
