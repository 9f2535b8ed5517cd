use super::*;
use crate::screen::{Attrs, Screen, Underline};
use crate::testing::screen;

fn play(size: &str, chunks: &[&[u8]]) -> (Terminal, Vec<Notice>) {
    let mut terminal = Terminal::new(size.parse().unwrap(), Capabilities::default());
    let mut notices = Vec::new();
    for chunk in chunks {
        terminal.feed(chunk, |notice, _| notices.push(notice));
        terminal.emulator.commit();
    }
    // These are defined by the frame that they occur in, and each chunk is a frame here.
    notices.retain(|notice| !matches!(notice, Notice::Edit(_) | Notice::TopRowScrolledOff));
    (terminal, notices)
}

fn rows(screen: &Screen) -> String {
    screen.text().trim_end().replace('\n', "|")
}

#[test]
fn sequences_that_vt100_lacks_or_gets_wrong() {
    for (input, expected) in [
        ("\x1b(0lqk\x1b(Bq", "┌─┐q"),
        ("\x1b)0a\x0eq\x0fq", "a─q"),
        ("abc\r\x1b[4hX\x1b[4lY", "XYbc"),
        ("\x1b[?7l0123456789ab", "012345678b"),
        ("\x1b[3g\x1b[4G\x1bH\r\tx\x1b[Zy", "   y"),
        ("\x1b[3g\x1b[?5W\tx", "        x"),
        ("\x1b[2Ix", "         x"),
        ("a\x1b[s\r\nb\x1b[uc", "ac|b"),
        ("a\x1bDb\x1bEc", "a| b|c"),
        ("\x1b[2a\x1b[2ex", "||  x"),
        ("\x1b[4h\x1b(0\x1b[!pqb\rc", "cb"),
        ("\x1b#8\x1b[2;1H\x1b[J", "EEEEEEEEEE"),
        ("a\x1b[?1047hb\x1b[?1047l\x1b[?1047hc", "  c"),
        ("a\x1b[?1048h\r\n\x1b[?1048lb", "ab"),
        ("\x1b[3;3H\x1b[2;3rx", "x"),
        ("\x1b[2;4r\x1b[?6h\x1b[2dx", "||x"),
        ("\r\n\r\na\x1b[3;4r\x1bMb", "b||a"),
        ("ab\x1b[?1049hx", "  x"),
        ("ab\x1b[?1049h\x1b[3;3H\x1b7\x1b[?1049lc", "abc"),
        ("a\u{fffd}b", "a\u{fffd}b"),
        ("a\u{30000}\u{10eeee}b", "a\u{30000}\u{10eeee}b"),
        ("a\x1b[3b", "aaaa"),
        ("012345678日", "012345678|日"),
        ("日本\x1b[2Gx", " x本"),
        ("日本\x1b[2G\x1b[@", "   本"),
        ("e\u{301}❤\u{fe0f}x\x1b[5Gy", "e\u{301}❤\u{fe0f}xy"),
        ("\x1b[4;10H❤\u{fe0f}\x1b[3;10HX", "||         X|         ❤\u{fe0f}"),
        ("a\x1b[1\x18b\x1b]0;title\x07c\x1bPq#0\x1b\\d", "abcd"),
    ] {
        assert_eq!(rows(&screen("10x4", input)), expected, "{input:?}");
    }
    assert_eq!(rows(&screen("1x1", "❤\u{fe0f}日")), "❤\u{fe0f}");
}

#[test]
fn corners_where_terminals_differ_follow_xterm() {
    for (input, expected) in [
        ("ab\r\n\x1b[3bc", "ab|c"),
        ("abc\x1b[2D\x1b[b", "abc"),
        ("0123456789\x1b7\r\n\x1b8x", "0123456789|x"),
        ("\n0123456789\x1b7\x1b[S\x1b8x", "0123456789|         x"),
        ("0123456789\x1b[Zx", "0123456789|x"),
        ("\x1b[?45h\r\n\x08a\x1b[H\x08\x08b", "         a|||        b"),
    ] {
        assert_eq!(rows(&screen("10x4", input)), expected, "{input:?}");
    }
}

#[test]
fn new_cells_get_the_background_and_nothing_else() {
    for (input, cell) in [
        ("\x1b[L", "1,1"),
        ("\x1b[M", "1,3"),
        ("\x1b[@", "1,1"),
        ("\x1b[P", "4,1"),
        ("\x1b[S", "1,3"),
        ("\x1b[T", "1,1"),
        ("\n\n\n", "1,3"),
        ("\x1bM", "1,1"),
        ("\x1b[3;4Hab", "4,3"),
        ("\x1b[K", "2,1"),
    ] {
        let screen = screen("4x3", &format!("\x1b[44;4;7m{input}"));
        assert_eq!(screen.cell(cell.parse().unwrap()).style.to_string(), "bg=blue", "{input:?}");
    }
}

#[test]
fn cells_keep_every_attribute() {
    let input = "\x1b]8;;http://a b\x07\x1b[1;2;3;5;7;8;9;53;4:3;58;2;1;2;3;38:2::4:5:6;48:5:200mx";
    let style = screen("4x1", input).cell(Pos::default()).style.clone();
    assert_eq!((style.attrs, style.underline), (Attrs::all(), Underline::Curly));
    assert!(style.to_string().starts_with("fg=#040506 bg=200 underline-color=#010203"));
    assert_eq!(style.link.unwrap().as_str(), "http://a%20b");
}

#[test]
fn styles_stay_right_when_their_numbers_are_reused() {
    let churn: String = (0..200_000)
        .map(|n| format!("\x1b[2G\x1b[38;2;{};{};{}mx", n >> 16, n >> 8 & 255, n & 255))
        .collect();
    let screen = screen("4x1", &format!("\x1b[31ma{churn}"));
    assert_eq!(screen.cell(Pos::new(0, 0)).style.to_string(), "fg=red");
    assert_eq!(screen.cell(Pos::new(1, 0)).style.to_string(), "fg=#030d3f");
}

#[test]
fn queries_are_answered_in_order() {
    let asked =
        b"\x1b[2;3H\x1b[6n\x1b[?2026$p\x1b[?2027$p\x1b]11;?\x07\x1b[>5u\x1b[?u\x1b[18t\x1b[c";
    let answers = play("80x24", &[asked]).0.emulator.take_answers();
    let expected = "\x1b[2;3R\x1b[?2026;2$y\x1b[?2027;0$y\x1b]11;rgb:1010/1010/1010\x07\x1b[?5u\x1b[8;24;80t\x1b[?62;22c";
    assert_eq!(String::from_utf8(answers).unwrap(), expected);
}

#[test]
fn images_and_unknown_sequences_are_noticed() {
    let (_, notices) = play(
        "9x2",
        &[b"\x1bP0;1q#0~\x1b\\\x1b_Ga=T;AA\x1b\\\x1b]1337;File=:AA\x07\x1b[?3h\x1b[?2048h"],
    );
    let unsupported = Notice::Unsupported("\\e[?3h".into());
    assert_eq!(notices, [Notice::Image, Notice::Image, Notice::Image, unsupported]);
}

#[test]
fn the_last_screen_is_the_full_screen_unless_text_follows() {
    let last = |chunks: &[&[u8]]| rows(play("9x2", chunks).0.emulator.last_screen());
    assert_eq!(last(&[b"$\x1b[?1049h\rapp", b"\x1b[2J\x1b[?1049l"]), "app");
    assert_eq!(last(&[b"\x1b[?1049happ", b"\x1b[2J", b"\x1b[?1049l"]), "app");
    assert_eq!(last(&[b"\x1b[?1049happ\x1b[2J\x1b[?1049l", b"|\r\x1b[K"]), "app");
    assert_eq!(last(&[b"\x1b[?1049happ", b"\x1b[?1049lbye"]), "bye");
    assert_eq!(last(&[b"\x1b[?1049happ old", b"\x1b[4G\x1b[K", b"\x1b[2J\x1b[?1049l"]), "app");
}

fn letter(rng: &mut fastrand::Rng, letters: &str) -> char {
    rng.choice(letters.bytes()).unwrap().into()
}

/// Random output from sequences that every emulator reads alike, or from all of ours.
pub(super) fn random_output(rng: &mut fastrand::Rng, portable: bool) -> Vec<u8> {
    let mut out = Vec::new();
    for _ in 0..rng.usize(1..120) {
        let (n, m) = (rng.u8(0..9), rng.u8(1..14));
        let piece = match rng.u8(..if portable { 9 } else { 14 }) {
            0 | 1 => (0..m).map(|_| rng.alphanumeric()).collect(),
            2 => format!("\x1b[{n};{m}H"),
            3 => "\r\n".repeat(n.into()),
            // Emulators disagree on edits at a pending wrap, so these move the cursor first.
            4 => format!("\x1b[{m}G\x1b[{n}{}", letter(rng, "ABCDEFG@PXSTd")),
            5 => format!("\x1b[{m}G\x1b[{}{}", n % 3, letter(rng, "JK")),
            6 => format!("\x1b[{}m", rng.choice([0, 31, 42, 39, 49, 94]).unwrap()),
            7 => format!("\r\x1b[{n}{}", letter(rng, "LM")),
            8 => format!(
                "\x1b[{};{}r\x1b[{};1H\n\x1bM\x1bM\x1b[r",
                1 + n % 3,
                4 + m % 3,
                1 + n % 3 + m % 2
            ),
            9 => rng
                .choice([
                    "日本",
                    "e\u{301}",
                    "❤\u{fe0f}",
                    "\u{fe0f}",
                    "\u{fe0e}",
                    "👩\u{200d}💻",
                    "👍🏽",
                    "аб",
                ])
                .unwrap()
                .into(),
            10 => format!(
                "\x1b[?{}{}",
                rng.choice([5, 6, 7, 45, 47, 69, 69, 1047, 1049, 2026]).unwrap(),
                letter(rng, "hl")
            ),
            11 => format!(
                "\x1b[{n};{m}{}",
                rng.choice(["r", "s", "s", "b", "h", " @", "'}", "e", "Z"]).unwrap()
            ),
            12 => rng
                .choice([
                    "\x1b7",
                    "\x1b8",
                    "\x1b(0",
                    "\x1b]8;;x\x07",
                    "\x1b]",
                    "\x08",
                    "\t",
                    "\x1b[4h",
                    "\x1bc",
                ])
                .unwrap()
                .into(),
            _ => {
                out.extend((0..n).map(|_| rng.u8(..)));
                continue;
            }
        };
        out.extend(piece.bytes());
    }
    out
}

#[test]
fn any_split_of_a_stream_gives_the_same_screen() {
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = format!("{}x{}", rng.u8(1..14), rng.u8(1..7));
        let bytes = random_output(&mut rng, false);
        let pieces: Vec<&[u8]> = bytes.chunks(rng.usize(1..9)).collect();
        let (whole, split) = (play(&size, &[&bytes]), play(&size, &pieces));
        assert!(whole.0.emulator.screen() == split.0.emulator.screen(), "seed {seed}");
        assert_eq!(whole.1, split.1, "seed {seed}");
    }
}

#[test]
fn resizing_and_peeking_at_any_moment_keep_the_screen_whole() {
    for seed in 0..1000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut terminals = [0, 1].map(|_| play("8x4", &[]).0);
        for _ in 0..4 {
            let (bytes, size) =
                (random_output(&mut rng, false), Size::new(rng.u16(1..14), rng.u16(1..7)));
            terminals[0].feed(&bytes, |_, _| {});
            for piece in bytes.chunks(37) {
                terminals[1].feed(piece, |_, _| {});
                terminals[1].emulator.peek();
            }
            for terminal in &mut terminals {
                terminal.emulator.resize(size);
                terminal.emulator.commit();
            }
            assert!(
                terminals[0].emulator.screen() == terminals[1].emulator.screen(),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn the_cache_agrees_with_vt100() {
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = Size::new(rng.u16(1..14), rng.u16(1..7));
        let mut terminal = play(&size.to_string(), &[&random_output(&mut rng, false)]).0;
        terminal.emulator.grid.assert_cache_is_valid(seed);
        terminal.emulator.resize(Size::new(rng.u16(1..14), rng.u16(1..7)));
        terminal.feed(&random_output(&mut rng, false), |_, _| {});
        terminal.emulator.grid.assert_cache_is_valid(seed);
    }
}

#[test]
fn a_flood_leaves_the_rest_of_the_screen_alone() {
    let top = "\x1b[44m日本\u{fffd}\x1b[m top\x1b[2;3r\x1b[3H";
    let flood: String = (0..100_000).map(|n| format!("\r\n\x1b[3{}m{n}", n % 8)).collect();
    let mut terminal = play("12x3", &[top.as_bytes(), flood.as_bytes()]).0;
    terminal.emulator.resize(Size::new(11, 3));
    terminal.emulator.commit();
    let expected = screen("11x3", &format!("{top}\x1b[36m99998\r\n\x1b[37m99999"));
    assert!(*terminal.emulator.screen() == expected);
}

#[test]
fn random_sequences_agree_with_a_second_emulator() {
    for seed in 0..3000 {
        let bytes = random_output(&mut fastrand::Rng::with_seed(seed), true);
        let text = str::from_utf8(&bytes).unwrap();
        let mut other = avt::Terminal::new(12, 6).unwrap();
        other.feed(text);
        let ours = screen("12x6", text);
        for row in 0..6 {
            let line = other.screen().row(row as _).unwrap();
            assert_eq!(ours.row_text(row), line.text().trim_end(), "seed {seed}: {text:?}");
            for (cell, theirs) in ours.row(row).iter().zip(line.cells()) {
                let background = match theirs.pen().background() {
                    Some(avt::Color::Indexed(index)) => crate::screen::Color::Indexed(index),
                    _ => crate::screen::Color::Default,
                };
                assert_eq!(cell.style.bg, background, "seed {seed}: {text:?}");
            }
        }
    }
}

#[test]
fn endless_sequences_are_swallowed() {
    let digits = vec![b'1'; 1 << 20];
    let (terminal, notices) = play("9x2", &[b"\x1b]", &digits, b"\x07\x1b[", &digits, b"mok"]);
    assert_eq!(rows(terminal.emulator.screen()), "ok");
    assert_eq!(notices.len(), 1);
}

#[test]
fn a_deferred_screen_equals_an_immediate_one() {
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = format!("{}x{}", rng.u8(1..14), rng.u8(1..7));
        let mut terminals = [0, 1].map(|_| play(&size, &[]).0);
        let mut captures = Vec::new();
        for piece in random_output(&mut rng, false).chunks(23) {
            let (whole, commits) = (rng.bool(), rng.u8(..4) == 0);
            for terminal in &mut terminals {
                if commits {
                    terminal.emulator.commit();
                }
                terminal.feed(piece, |_, _| {});
            }
            let expected = terminals[0].emulator.grid.peek(whole);
            let (cursor, palette) = (expected.cursor, expected.palette.clone());
            captures.push((
                terminals[1].emulator.grid.capture_screen(whole, cursor, palette),
                expected,
            ));
        }
        for (actual, expected) in captures {
            assert!(*actual == expected, "seed {seed}: {:?}, {:?}", actual.text(), expected.text());
            let mut rows = 0..expected.size().rows;
            assert!(
                rows.all(|row| actual.is_wrapped(row) == expected.is_wrapped(row)),
                "seed {seed}"
            );
        }
    }
}
