use super::*;
use crate::screen::Screen;

/// A terminal driven by a script: output, with `<COLSxROWS>` for a resize.
pub(super) fn play(profile: ProfileName, size: &str, script: &str) -> (Emulator, Vec<Notice>) {
    let capabilities = Capabilities { terminal: profile, ..Capabilities::default() };
    play_in(Terminal::new(size.parse().unwrap(), capabilities), script)
}

pub(super) fn play_in(mut terminal: Terminal, script: &str) -> (Emulator, Vec<Notice>) {
    let mut notices = Vec::new();
    for part in script.split(['<', '>']) {
        match part.parse() {
            Ok(size) => terminal.emulator.resize(size),
            Err(_) => terminal.feed(part.as_bytes(), |notice, _| notices.push(notice)),
        }
        terminal.emulator.commit();
    }
    (terminal.emulator, notices)
}

fn get_screen(emulator: &Emulator) -> Screen {
    emulator.add_history(emulator.screen())
}

/// The rows, ended by `~` at a soft wrap and by `|` otherwise, with `#` after history.
pub(super) fn format_rows(emulator: &Emulator) -> String {
    let screen = get_screen(emulator);
    let format_row = |row: u16| {
        let top = if row > 0 && row == screen.history_row_count() { "#" } else { "" };
        format!("{top}{}{}", screen.row_text(row), if screen.is_wrapped(row) { '~' } else { '|' })
    };
    (0..screen.size().rows).map(format_row).collect::<String>().trim_end_matches('|').to_owned()
}

#[test]
fn the_default_profile_follows_the_majority() {
    for (script, expected, cursor) in [
        ("abcdefgh<4x3>", "abcd~efgh", "4,2"),
        ("abcdefgh<4x3>i", "abcd~efgh~i", "2,3"),
        ("a\r\nb\r\nabcdef<4x3>", "a|#b|abcd~ef", "3,3"),
        ("abcdefgh\r\nijklmnop\x1b[H<4x3>", "abcd~#efgh|ijkl~mnop", "1,1"),
        ("ab\x1b[7G<4x3>", "ab~", "3,2"),
        ("ab    \r\nc<4x3>", "ab~|c", "2,3"),
        ("ab\x1b[44m\x1b[K\x1b[m\r\nc<4x3>", "ab|c", "2,2"),
        ("abcdefgh\x1b[3G\x1b[K\r\nc<4x3>", "ab|c", "2,2"),
        ("abc日<4x3>", "abc~日", "3,2"),
        ("abc日<4x3><8x3>", "abc日", "6,1"),
        ("a\r\nb\r\n0123456789ab<20x3>", "a|b|0123456789ab", "13,3"),
        ("a\r\nb\r\nc\x1b[2H<10x1>", "a|#b", "1,1"),
        ("a\r\nb\r\nc\r\nd<10x4>", "a|b|c|d", "2,4"),
        ("a\r\nb\r\nc\r\nd\x1b[A<10x4>", "a|#b|c|d", "2,2"),
        ("a\r\nb\r\nc\x1b[1;2r\x1b[2H\n", "a|#b||c", "1,2"),
        ("a\r\nb\r\nc\x1b[2;3r\x1b[3H\n", "a|c", "1,3"),
        ("a\r\nb\r\nc\x1b[9S", "a|b|c|#", "2,3"),
        ("a\r\nb\x1b[H\x1b[M", "b", "1,1"),
        ("a\x1b[2J\x1b[Hb\x1b[H\x1b[J", "", "1,1"),
        ("\x1b[?1049ha\r\nb\r\nc\r\nd\x1b[?1049l", "", "1,1"),
        ("abcdefgh\x1b[?1049h<4x3>\x1b[?1049li", "abcd~efgh~i", "2,3"),
        ("abcdef\x1b[?1049h<4x3>\x1b[?1049lg", "abcd~efg", "4,2"),
        ("\x1b[?1049habcdef<4x3><10x3>", "abcd", "4,1"),
        ("a\r\nb\r\nc\r\nd\x1bc", "", "1,1"),
        ("a\r\nb\r\nc\r\nd\x1b[3J", "b|c|d", "2,3"),
        ("0123456789a\x1b[H\x1b[2K", "|a", "1,1"),
        ("0123456789a\x1b[1;3H\x1b[K", "01|a", "3,1"),
        ("0123456789a\r\x1b[K", "0123456789", "1,2"),
        ("0123456789a\x1b[Hx", "x123456789~a", "2,1"),
        ("0123456789a\x1b[H9876543210\r\n", "9876543210|a", "1,2"),
        ("a\r\nb\x1b7\r\nc<10x2>\x1b8x", "a|#bx|c", "3,1"),
        ("x\x1b[49b", "xxxxxxxxxx~xxxxxxxxxx~#xxxxxxxxxx~xxxxxxxxxx~xxxxxxxxxx", "10,3"),
    ] {
        let emulator = play(ProfileName::Default, "10x3", script).0;
        let actual = (format_rows(&emulator), emulator.position().to_string());
        assert_eq!(
            (&*actual.0, &*actual.1),
            (expected.trim_end_matches('|'), cursor),
            "{script:?}"
        );
    }
}

#[test]
fn a_resize_to_one_cell_and_back_keeps_text_and_styles() {
    let text = "\x1b[31m日本語\x1b[m e\u{301} ❤\u{fe0f} \x1b]8;;x\x07link\x1b]8;;\x07 and more\r\n";
    for (line_count, prompt) in [(2, "$ "), (9, "日"), (600, "")] {
        let script = text.repeat(line_count) + prompt;
        let before = play(ProfileName::Default, "20x5", &script).0;
        let after = play(ProfileName::Default, "20x5", &format!("{script}<1x1><20x5>")).0;
        assert!(get_screen(&before) == get_screen(&after), "{line_count} lines");
    }
}

#[test]
fn history_is_bounded_and_keeps_the_newest_rows() {
    let flood: String = (0..1000).map(|n| format!("\r\n\x1b[38;5;{}m{n}", n % 256)).collect();
    for (history_limit, expected) in [(0, "998|999"), (2, "996|997|#998|999")] {
        let capabilities = Capabilities { history_limit, ..Capabilities::default() };
        let emulator = play_in(Terminal::new(Size::new(5, 2), capabilities), &flood).0;
        assert_eq!(format_rows(&emulator), expected);
    }
    let capabilities = Capabilities { history_limit: 10, ..Capabilities::default() };
    let script: String =
        (1..40).rev().map(|cols| format!("{}<{cols}x2>", "x".repeat(4000))).collect();
    let emulator = play_in(Terminal::new(Size::new(40, 2), capabilities), &script).0;
    assert!(emulator.get_history().len() <= 10 * 40);
}

#[test]
fn history_keeps_styles_and_clusters_whose_numbers_were_reused() {
    let churn: String = (0..70_000u32)
        .map(|n| {
            let mark = |shift: u32| char::from_u32(0x300 + (n >> shift & 63)).unwrap();
            let [_, r, g, b] = n.to_be_bytes();
            format!("\r\x1b[38;2;{r};{g};{b}mx{}{}{}", mark(0), mark(6), mark(12))
        })
        .collect();
    let script = format!("\x1b[31me\u{301}\r\no\u{308}\r\n{churn}");
    let screen = get_screen(&play(ProfileName::Default, "4x2", &script).0);
    assert_eq!(screen.text(), "e\u{301}\no\u{308}\nx\u{32f}\u{305}\u{311}\n");
    assert_eq!(screen.cell(Pos::default()).style.to_string(), "fg=red");
}

#[test]
fn json_has_history_beside_rows() {
    let json = get_screen(&play(ProfileName::Default, "4x2", "a\r\nb\r\nc").0).json();
    assert_eq!(json["history"], serde_json::json!(["a"]));
    assert_eq!(json["rows"], serde_json::json!(["b", "c"]));
    assert_eq!(json["cursor"]["cell"], "2,3");
}

#[test]
fn a_mark_selects_the_rows_that_entered_after_it() {
    let mut terminal = Terminal::new(Size::new(4, 2), Capabilities::default());
    terminal.feed(b"old1\r\nold2\r\n\r\n", |_, _| {});
    let mark = terminal.emulator.get_history().get_mark();
    terminal.feed("abc日efghij".as_bytes(), |_, _| {});
    assert_eq!(terminal.emulator.get_text_since(mark), "\nabc日efghij\n");
    let mark = terminal.emulator.get_history().get_mark();
    terminal.emulator.resize(Size::new(2, 2));
    let emulator = &terminal.emulator;
    assert_eq!(emulator.add_history_since(&emulator.peek(), mark).text(), "日\nef\ngh\nij\n");
}

#[test]
fn rows_keep_their_ids_and_lines_their_printed_width() {
    let mut terminal = Terminal::new(Size::new(6, 3), Capabilities::default());
    terminal.feed(b"abcdefghi\r\nj", |_, _| {});
    let ids = [0, 1, 2].map(|index| terminal.emulator.get_row(index).unwrap().id);
    terminal.feed(b"\r\n\r\n", |_, _| {});
    let emulator = &mut terminal.emulator;
    let get_texts =
        |emulator: &Emulator| ids.map(|id| emulator.get_row_text(emulator.find_row(id).unwrap()));
    assert_eq!(get_texts(emulator), ["abcdef", "ghi", "j"]);
    emulator.resize(Size::new(4, 3));
    assert_eq!(get_texts(emulator), ["abcd", "efgh", "j"]);
    let line = emulator.get_line(-1).unwrap();
    assert_eq!(line, Line { rows: -3..0, cell_count: 9, printed_cols: 6 });
    assert_eq!(line.get_printed_row_count(), 2);
    emulator.resize(Size::new(12, 3));
    assert_eq!(get_texts(emulator), ["abcdefghi", "abcdefghi", "j"]);
}

#[test]
fn edits_come_before_they_apply_and_only_for_redraws() {
    let list_edits = |output: &str| {
        let (mut terminal, mut edits) =
            (Terminal::new(Size::new(9, 3), Capabilities::default()), Vec::new());
        terminal.feed(output.as_bytes(), |notice, emulator| {
            if let Notice::Edit(Edit { kind, seek }) = notice {
                let text = emulator.get_row_text(emulator.position().row.into());
                edits.push(format!("{kind:?} {} {} {text}", seek.start_row, seek.distance));
            }
        });
        edits
    };
    assert_eq!(list_edits(&"\x1b[31ma\x1b[m\x1b[Kb\r\n".repeat(9)), [""; 0]);
    assert_eq!(list_edits("\x1b[?1049ha\r\x1b[2Kb"), [""; 0]);
    assert_eq!(list_edits("a\r\nb\r\x1b[7A\x1b[Jc"), ["EraseDisplay(0) 1 7 a", "Print 1 7 "]);
    assert_eq!(list_edits("a\r\nb\r\nc\r\n\x1b[2Ad"), ["Print 1 1 b"]);
    assert_eq!(list_edits("10%\r20%"), ["Print 0 0 10%"]);
    assert_eq!(list_edits("a\r\nb\x1b[Hc\x1b[2Hd"), ["Print 0 0 a"]);
}

#[test]
fn tracing_changes_no_result_of_a_resize() {
    for (seed, profile) in
        (0..1400).zip(<ProfileName as strum::VariantArray>::VARIANTS.iter().cycle())
    {
        let mut rng = fastrand::Rng::with_seed(seed);
        let capabilities = Capabilities { terminal: *profile, ..Capabilities::default() };
        let mut terminals = [0, 1].map(|_| Terminal::new(Size::new(8, 4), capabilities));
        terminals[1].emulator.start_tracing();
        for _ in 0..4 {
            let output = super::tests::random_output(&mut rng, false);
            let size = Size::new(rng.u16(1..14), rng.u16(1..7));
            let [plain, traced] = terminals.each_mut().map(|terminal| {
                terminal.feed(&output, |_, _| {});
                terminal.emulator.resize(size);
                terminal.emulator.commit();
                terminal.emulator.grid.assert_cache_is_valid(seed);
                get_screen(&terminal.emulator)
            });
            assert!(plain == traced, "seed {seed}");
        }
    }
}
