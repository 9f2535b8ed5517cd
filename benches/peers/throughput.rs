//! The terminal with all checks on, beside bare vt100, on three kinds of output.

use std::fmt::Write;
use std::hint::black_box;
use std::num::NonZeroU16;
use std::time::{Duration, Instant};

use frameaudit_analyzers::Size;
use frameaudit_analyzers::checks::Checks;
use frameaudit_analyzers::recording::{Event, Manifest, Note};
use frameaudit_analyzers::timeline::Timeline;

use crate::bench::Side::{Floor, Ours};
use crate::bench::{Bench, print_rows};

const SIZE: Size = Size::new(300, 68);
/// What one read from a PTY gives at most.
const READ: usize = 4096;
const FRAME_MICROS: u64 = 16_667;
/// The fastest of this many rounds counts.
const ROUNDS: usize = 5;
const WORDS: [&str; 8] =
    ["frame", "cell", "│", "renderer", "1024", "────────", "synchronized", "ok"];

/// The bursts of output between an app's pauses.
pub type Stream = Vec<String>;

/// For each stream: its name, our time and bare vt100's.
pub fn measure() -> Vec<(&'static str, Duration, Duration)> {
    let streams = [
        ("full repaints", full_repaints(200)),
        ("sparse updates", sparse_updates(5000)),
        ("scrolling text", scrolling_text(10 << 20)),
    ];
    let compare = |(name, stream): (_, Stream)| {
        let rounds = (0..ROUNDS).map(|_| (time(checked, &stream), time(bare, &stream)));
        let (ours, theirs): (Vec<_>, Vec<_>) = rounds.unzip();
        let best = |times: Vec<Duration>| times.into_iter().min().expect("there are rounds");
        (name, best(ours), best(theirs))
    };
    streams.into_iter().map(compare).collect()
}

/// Floods of one sequence after a full screen, each beside as many bytes of plain text.
pub fn measure_sequences(_: &Bench) {
    let measure_flood = |unit: &str| {
        let burst = unit.repeat((1 << 16) / unit.len());
        let stream = [full_repaints(1), vec!["\x1b[m".to_owned()], vec![burst; 16]].concat();
        (0..ROUNDS).map(|_| time(checked, &stream)).min().expect("there are rounds")
    };
    let mut times =
        vec![(Floor, "plain text", measure_flood("a line of plain text, 32 bytes\r\n"))];
    for (name, unit) in [
        ("alternate-screen switches", "\x1b[?1049h\x1b[?1049l"),
        ("switches with text", "\x1b[?1049h\x1b[Hframe\x1b[?1049l"),
        ("clears", "\x1b[2J"),
        ("clears with text", "\x1b[H\x1b[2Jframe"),
        ("combining marks", "\u{301}"),
        ("accented letters", "e\u{301}\u{323}"),
        ("resets", "\x1bc"),
        ("synchronized updates", "\x1b[?2026h\x1b[Hframe\x1b[?2026l"),
    ] {
        times.push((Ours, name, measure_flood(unit)));
    }
    print_rows("Flood of 1 MiB", &times);
}

fn time(play: fn(&Stream), stream: &Stream) -> Duration {
    let start = Instant::now();
    play(stream);
    start.elapsed()
}

fn checked(stream: &Stream) {
    let mut timeline = Timeline::new(&Manifest { size: SIZE, ..Manifest::default() });
    let mut checks = Checks::default();
    for (frame, burst) in (0..).zip(stream) {
        let reads = burst.as_bytes().chunks(READ).map(|read| Event::Output(read.into()));
        for event in reads.chain([Event::Note(Note::Pause)]) {
            timeline.apply(frame * FRAME_MICROS, &event, &mut checks);
        }
    }
    timeline.end(&mut checks);
    black_box(checks.verdict());
}

fn bare(stream: &Stream) {
    let [rows, cols] = [SIZE.rows, SIZE.cols].map(|n| NonZeroU16::new(n).expect("a real size"));
    let mut parser = vt100::Parser::new(rows, cols, 0);
    for read in stream.iter().flat_map(|burst| burst.as_bytes().chunks(READ)) {
        parser.process(read);
    }
    black_box(parser.screen());
}

/// Appends words that fill `cells` columns, in one of a theme's colours.
fn phrase(out: &mut String, rng: &mut fastrand::Rng, cells: usize) {
    let shade = 100 + 10 * rng.u8(..16);
    write!(out, "\x1b[38;2;{shade};200;180;48;2;16;20;{}m", 8 * rng.u8(..4)).expect("a string");
    let words = std::iter::repeat_with(|| WORDS[rng.usize(..WORDS.len())]);
    out.extend(words.flat_map(|word| word.chars().chain([' '])).take(cells));
}

/// Every frame writes every cell anew, with other text and colours than the frame before.
pub fn full_repaints(frames: usize) -> Stream {
    let mut rng = fastrand::Rng::with_seed(1);
    let frame = |_| {
        let mut out = String::new();
        for row in 1..=SIZE.rows {
            write!(out, "\x1b[{row};1H").expect("a string");
            (0..SIZE.cols / 20).for_each(|_| phrase(&mut out, &mut rng, 20));
        }
        out
    };
    (0..frames).map(frame).collect()
}

/// Every frame changes forty short fields of a full screen.
pub fn sparse_updates(frames: usize) -> Stream {
    let mut rng = fastrand::Rng::with_seed(2);
    let frame = |_| {
        let mut out = String::new();
        for _ in 0..40 {
            let (row, col) = (rng.u16(1..=SIZE.rows), rng.u16(1..SIZE.cols - 8));
            write!(out, "\x1b[{row};{col}H").expect("a string");
            phrase(&mut out, &mut rng, 8);
        }
        out
    };
    full_repaints(1).into_iter().chain((0..frames).map(frame)).collect()
}

/// A coloured log, written 64 KiB at a time.
pub fn scrolling_text(bytes: usize) -> Stream {
    const BURST: usize = 1 << 16;
    let mut rng = fastrand::Rng::with_seed(3);
    let burst = |_| {
        let mut out = String::new();
        while out.len() < BURST {
            write!(out, "\x1b[3{}m{:08}\x1b[m", rng.u8(1..7), rng.u32(..)).expect("a string");
            for _ in 0..rng.usize(4..16) {
                out.extend([" ", WORDS[rng.usize(..WORDS.len())]]);
            }
            out += "\r\n";
        }
        out
    };
    (0..bytes / BURST).map(burst).collect()
}
