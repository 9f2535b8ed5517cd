//! Brings a picture's colours down to those that a GIF can hold.

use foldhash::HashMap;

/// One of a GIF's 256 entries is left for pixels that did not change.
const MAX_COLORS: usize = 255;
/// Past this many colours a picture is a photograph, and near colours are first taken as one.
const MAX_CANDIDATES: usize = 8192;

pub type Color = [u8; 3];

/// A palette, and the index in it for each colour that it was built from.
pub struct Quantized {
    pub palette: Vec<Color>,
    indices: HashMap<u32, u64>,
}

impl Quantized {
    /// Writes the palette index of each of `pixels`.
    pub fn write_indices(&self, pixels: &[Color], mut indices: &mut [u8]) {
        for run in pixels.chunk_by(|a, b| a == b) {
            let run_indices = indices.split_off_mut(..run.len()).expect("one index for each pixel");
            run_indices.fill(self.indices[&pack_color(run[0])] as u8);
        }
    }
}

fn pack_color([red, green, blue]: Color) -> u32 {
    u32::from_be_bytes([0, red, green, blue])
}

fn unpack_color(packed: u32) -> Color {
    let [_, color @ ..] = packed.to_be_bytes();
    color
}

/// Builds a palette for the pixels of `spans`.
///
/// Each entry is the colour that is served worst so far, weighed by its use. So flat areas keep
/// their exact colour from frame to frame, where a mean of colours would show as a patch.
pub fn quantize<'a>(spans: impl Iterator<Item = &'a [Color]>) -> Quantized {
    let mut counts = HashMap::<u32, u64>::default();
    for run in spans.flat_map(|span| span.chunk_by(|a, b| a == b)) {
        *counts.entry(pack_color(run[0])).or_default() += run.len() as u64;
    }
    let mask = if counts.len() > MAX_CANDIDATES { 0xf8f8f8 } else { 0xffffff };
    let mut colors: Vec<(u32, u64)> =
        counts.iter().map(|(&color, &count)| (color, count)).collect();
    colors.sort_unstable_by_key(|(color, _)| color & mask);
    let groups = || colors.chunk_by(|a, b| a.0 & mask == b.0 & mask);
    let mut candidates: Vec<_> = groups().map(Candidate::new).collect();
    let palette = select_palette(&mut candidates);
    for (group, candidate) in groups().zip(candidates) {
        counts.extend(group.iter().map(|&(color, _)| (color, candidate.entry.into())));
    }
    Quantized { palette, indices: counts }
}

/// Sets the `entry` of each candidate, and returns the palette.
fn select_palette(candidates: &mut [Candidate]) -> Vec<Color> {
    if candidates.len() <= MAX_COLORS {
        candidates
            .iter_mut()
            .zip(0..=u8::MAX)
            .for_each(|(candidate, entry)| candidate.entry = entry);
        return candidates.iter().map(|candidate| candidate.color).collect();
    }
    let select_color = |entry| {
        let worst = candidates.iter().max_by_key(|candidate| candidate.count * candidate.error);
        let chosen = worst.expect("there are over MAX_COLORS candidates").color;
        for candidate in &mut *candidates {
            let error = distance(candidate.color, chosen);
            if error < candidate.error {
                (candidate.error, candidate.entry) = (error, entry);
            }
        }
        chosen
    };
    (0..MAX_COLORS as u8).map(select_color).collect()
}

struct Candidate {
    count: u64,
    /// The most frequent colour of its group.
    color: Color,
    /// The nearest entry of the palette, and the distance to it.
    entry: u8,
    error: u64,
}

impl Candidate {
    fn new(group: &[(u32, u64)]) -> Self {
        let most_frequent = group.iter().max_by_key(|&&(color, count)| (count, color));
        Self {
            count: group.iter().map(|(_, count)| count).sum(),
            color: unpack_color(most_frequent.expect("a group is not empty").0),
            entry: 0,
            error: u32::MAX.into(),
        }
    }
}

fn distance(a: Color, b: Color) -> u64 {
    (0..3).map(|channel| u64::from(a[channel].abs_diff(b[channel])).pow(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flat_areas_stay_exact_among_many_colours() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut pixels: Vec<Color> = (0..20_000).map(|_| [0; 3].map(|_| random.u8(..))).collect();
        pixels.extend([[17, 34, 51]; 5000]);
        let (quantized, mut entries) = (quantize([&pixels[..]].into_iter()), vec![0; pixels.len()]);
        quantized.write_indices(&pixels, &mut entries);
        let palette = quantized.palette;
        assert_eq!(palette.len(), MAX_COLORS);
        let drawn = |index: usize| palette[usize::from(entries[index])];
        assert_eq!(drawn(pixels.len() - 1), [17, 34, 51]);
        assert!((0..pixels.len()).all(|index| distance(drawn(index), pixels[index]) < 60 * 60));
    }
}
