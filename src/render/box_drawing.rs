//! The lines of U+2500 to U+257F, on whole pixels, so that they meet their neighbours.

use super::outline::Outline;
use super::{HEIGHT, WIDTH};

/// For each character its left, right, upper and lower arm: light, heavy, double or none.
const ARMS: &str = "\
    ll.. hh.. ..ll ..hh ll.. hh.. ..ll ..hh ll.. hh.. ..ll ..hh .l.l .h.l .l.h .h.h \
    l..l h..l l..h h..h .ll. .hl. .lh. .hh. l.l. h.l. l.h. h.h. .lll .hll .lhl .llh \
    .lhh .hhl .hlh .hhh l.ll h.ll l.hl l.lh l.hh h.hl h.lh h.hh ll.l hl.l lh.l hh.l \
    ll.h hl.h lh.h hh.h lll. hll. lhl. hhl. llh. hlh. lhh. hhh. llll hlll lhll hhll \
    llhl lllh llhh hlhl lhhl hllh lhlh hhhl hhlh hlhh lhhh hhhh ll.. hh.. ..ll ..hh \
    dd.. ..dd .d.l .l.d .d.d d..l l..d d..d .dl. .ld. .dd. d.l. l.d. d.d. .dll .ldd \
    .ddd d.ll l.dd d.dd dd.l ll.d dd.d ddl. lld. ddd. ddll lldd dddd .l.l l..l l.l. \
    .ll. .... .... .... l... ..l. .l.. ...l h... ..h. .h.. ...h lh.. ..lh hl.. ..hl \
";

/// The pixel where light lines cross.
const CENTER: [u16; 2] = [WIDTH / 2, HEIGHT / 2 - 1];

pub fn outline(c: char) -> Option<Outline> {
    let index = u32::from(c).checked_sub(0x2500)?;
    let arms = ARMS.split_whitespace().nth(index as usize)?.as_bytes();
    Some(match c {
        '╭' => arc(1.0, 1.0),
        '╮' => arc(-1.0, 1.0),
        '╯' => arc(-1.0, -1.0),
        '╰' => arc(1.0, -1.0),
        '╱' => diagonal(WIDTH, 0),
        '╲' => diagonal(0, WIDTH),
        '╳' => [diagonal(WIDTH, 0), diagonal(0, WIDTH)].into_iter().collect(),
        '╌'..='╏' => dashes(arms, 2),
        '┄'..='┇' => dashes(arms, 3),
        '┈'..='┋' => dashes(arms, 4),
        _ => Pixels::of(arms).outline(),
    })
}

struct Pixels([[bool; WIDTH as usize]; HEIGHT as usize]);

impl Pixels {
    fn of(arms: &[u8]) -> Self {
        let mut pixels = Self(Default::default());
        let of_kind = |kinds: &'static [u8]| (0..4).filter(move |&arm| kinds.contains(&arms[arm]));
        let across = |arm: usize| if arm < 2 { [arms[2], arms[3]] } else { [arms[0], arms[1]] };
        let to_far_edge =
            |arm: usize| i16::from(across(arm).iter().any(|kind| b"hd".contains(kind)));
        // A double line is a heavy one with its middle taken out.
        of_kind(b"hd").for_each(|arm| pixels.set_arm(arm, 1, to_far_edge(arm), true));
        of_kind(b"d").for_each(|arm| pixels.set_arm(arm, 0, 0, false));
        for arm in of_kind(b"l") {
            let ends_at_rail = across(arm) == *b"dd" && arms[arm ^ 1] == b'.';
            pixels.set_arm(arm, 0, if ends_at_rail { -1 } else { to_far_edge(arm) }, true);
        }
        pixels
    }

    /// From the cell's edge to `reach` pixels past the centre, and `spread` to either side.
    fn set_arm(&mut self, arm: usize, spread: u16, reach: i16, on: bool) {
        let axis = arm / 2;
        let along = match arm % 2 {
            0 => 0..CENTER[axis].saturating_add_signed(reach) + 1,
            _ => CENTER[axis].saturating_add_signed(-reach)..[WIDTH, HEIGHT][axis],
        };
        let across = CENTER[1 - axis] - spread..CENTER[1 - axis] + spread + 1;
        let (xs, ys) = if axis == 0 { (along, across) } else { (across, along) };
        ys.for_each(|y| self.0[usize::from(y)][xs.start.into()..xs.end.into()].fill(on));
    }

    fn outline(&self) -> Outline {
        let (mut rects, mut top) = (Vec::new(), 0);
        for band in self.0.chunk_by(|a, b| a == b) {
            let (mut left, bottom) = (0, top + band.len() as u16);
            for stretch in band[0].chunk_by(|a, b| a == b) {
                let right = left + stretch.len() as u16;
                rects.extend(stretch[0].then(|| Outline::rect(left, top, right, bottom)));
                left = right;
            }
            top = bottom;
        }
        rects.into_iter().collect()
    }
}

fn dashes(arms: &[u8], count: u16) -> Outline {
    let mut pixels = Pixels::of(arms);
    for dash in 1..=count {
        if arms[0] == b'.' {
            let end = usize::from(dash * HEIGHT / count);
            pixels.0[end - 2..end].fill(Default::default());
        } else {
            let end = usize::from(dash * WIDTH / count);
            pixels.0.iter_mut().for_each(|row| row[end - 1] = false);
        }
    }
    pixels.outline()
}

/// Points on a quarter of the unit circle, from (1, 0) to (0, 1).
pub fn quarter_circle() -> impl DoubleEndedIterator<Item = (f32, f32)> {
    // Sines differ between maths libraries; this form of the circle does not.
    (0..=8u8).map(|step| f32::from(step) / 8.0).map(|t| {
        let scale = 1.0 + t * t;
        ((1.0 - t * t) / scale, 2.0 * t / scale)
    })
}

/// A round corner that opens towards the signs of `dx` and `dy`.
fn arc(dx: f32, dy: f32) -> Outline {
    const RADIUS: f32 = 4.0;
    let [x, y] = CENTER.map(|pixel| f32::from(pixel) + 0.5);
    let edge = |towards: f32, length: u16| if towards > 0.0 { length.into() } else { 0.0 };
    let side = |offset: f32| {
        let bend = quarter_circle().map(move |(cos, sin)| {
            let radius = RADIUS + offset;
            (x + dx * (RADIUS - radius * cos), y + dy * (RADIUS - radius * sin))
        });
        let (start, end) =
            ((x - dx * offset, edge(dy, HEIGHT)), (edge(dx, WIDTH), y - dy * offset));
        [start].into_iter().chain(bend).chain([end])
    };
    Outline::polygon(&side(0.5).chain(side(-0.5).rev()).collect::<Vec<_>>())
}

fn diagonal(top: u16, bottom: u16) -> Outline {
    const HALF: f32 = 0.6;
    let [top, bottom, height] = [top, bottom, HEIGHT].map(f32::from);
    Outline::polygon(&[
        (top - HALF, 0.0),
        (top + HALF, 0.0),
        (bottom + HALF, height),
        (bottom - HALF, height),
    ])
}
