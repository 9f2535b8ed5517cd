use super::history_tests::{format_rows, play, play_in};
use super::*;
use ProfileName::{Alacritty, Default as Majority, Ghostty, Silent, Tmux, Vscode, Xterm};

const FAMILY: &str = "👨\u{200d}👩\u{200d}👧\u{200d}👦";

#[test]
fn the_profile_decides_the_width_of_a_cluster() {
    for (profile, expected) in [
        (Majority, [8, 2, 2, 4, 1]),
        (Xterm, [8, 1, 2, 4, 1]),
        (Tmux, [2, 2, 2, 2, 1]),
        (Alacritty, [8, 1, 2, 4, 0]),
        (Ghostty, [2, 2, 2, 2, 1]),
        (Vscode, [8, 1, 2, 4, 1]),
    ] {
        let widths = [FAMILY, "❤\u{fe0f}", "🇯🇵", "👍🏽", "\u{ad}"].map(|cluster| {
            let emulator = play(profile, "20x1", &format!("a{cluster}")).0;
            assert_eq!(emulator.screen().row_text(0), format!("a{cluster}"), "{profile}");
            emulator.position().col - 1
        });
        assert_eq!(widths, expected, "{profile}");
    }
    assert_eq!(play(Ghostty, "20x1", &format!("\x1b[?2027l{FAMILY}")).0.position().col, 8);
}

#[test]
fn a_width_hazard_is_noticed_in_every_profile() {
    for profile in ProfileName::REAL {
        for cluster in [FAMILY, "❤\u{fe0f}", "👍🏽"] {
            let notices = play(profile, "20x1", &format!("{cluster} |")).1;
            assert_eq!(notices, [Notice::WidthHazard(Pos::default(), cluster.into())], "{profile}");
        }
    }
}

#[test]
fn the_profile_decides_what_enters_history() {
    for (script, savers) in [
        ("\x1b[2J", &[Tmux, Alacritty][..]),
        ("\x1b[H\x1b[J", &[Tmux]),
        ("\x1b[H\x1b[M", &[Xterm, Alacritty]),
        ("\x1b[S", &[Xterm, Tmux, Alacritty, Ghostty]),
        ("\x1b[2;3r\x1b[3H\n", &[Tmux]),
        ("\x1bc", &[Tmux]),
    ] {
        for profile in ProfileName::REAL {
            let emulator = play(profile, "9x3", &format!("a\r\nb{script}")).0;
            assert_eq!(
                !emulator.get_history().is_empty(),
                savers.contains(&profile),
                "{profile} {script:?}"
            );
        }
    }
}

#[test]
fn the_profile_decides_modes_and_responses() {
    for (profile, expected) in [
        (Majority, "\x1b[?2026;1$y\x1b[?2027;0$y\x1b[?1u\x1b[?62;22c"),
        (Tmux, "\x1b[?1;2;4c"),
        (Ghostty, "\x1b[?2026;1$y\x1b[?2027;1$y\x1b[?1u\x1b[?62;22;52c"),
        (Vscode, "\x1b[?2026;1$y\x1b[?2027;0$y\x1b[?1;2c"),
        (Silent, ""),
    ] {
        let script = "\x1b[?2026h\x1b[=1u\x1b[?2026$p\x1b[?2027$p\x1b[?u\x1b[c";
        let (mut emulator, notices) = play(profile, "9x2", script);
        assert_eq!(String::from_utf8(emulator.take_answers()).unwrap(), expected, "{profile}");
        assert_eq!(notices.iter().filter(|notice| matches!(notice, Notice::Query(_))).count(), 4);
    }
    let queries = "\x1b[6n\x1bZ\x1b]11;?\x07\x1bP+q436f\x1b\\\x1bP$qm\x1b\\\x1b[18t";
    let (mut emulator, notices) = play(Silent, "9x2", queries);
    assert!(emulator.take_answers().is_empty() && !notices.contains(&Notice::BackgroundAsked));
}

#[test]
fn format_1_keeps_its_departures_from_xterm() {
    for (script, format_1, present) in [
        ("0123456789\x1b7\x1b[H\x1b8X", "012345678X", "0123456789~X"),
        ("0123456789\x1b[s\x1b[H\x1b[uX", "012345678X", "0123456789~X"),
        ("0123456789\x1b[?1049h\x1b[?1049lX", "012345678X", "0123456789~X"),
        ("a\r\nb\x1b7\r\nc\r\nd<10x3>\x1b8x", "a|#b|cx|d", "a|#bx|c|d"),
        ("a\u{ad}\x1b[4Gb", "a\u{ad}  b", "a\u{ad} b"),
        ("\x1b[?7l012345678日", "01234567日", "012345678"),
        ("\x1b*0\x1bNqq", "qq", "─q"),
        ("\x1b[?45h\x1b[2;3r\x1b[2H\x08a", "         a", "||         a"),
        ("a\x1b[1;1;1;1;1Tb", " b|a", "ab"),
        ("a\x1bktitle\x1b\\b", "atitleb", "ab"),
        ("a\x1b[5ibc\x1b[4id\x1b[i", "abcd", "ad"),
        ("a\r\nb\x1bl\r\nc\r\nd\r\ne\x1bm", "a|#b|c|d|e", "a|c|d|e"),
        ("\x1b[?69h\x1b[3;6s\x1b[1;3Habcdef", "  abcdef", "  abcd|  ef"),
        ("\x1b[10G❤\u{fe0f}", "         ❤", "         ❤\u{fe0f}"),
        ("abcdef<4x4><10x4>", "abcd", "abcdef"),
    ] {
        let terminal = Terminal::with_profile(
            Size::new(10, 4),
            Capabilities::default(),
            Profile::FORMAT_1,
            Arc::default(),
        );
        assert_eq!(format_rows(&play_in(terminal, script).0), format_1, "{script:?}");
        let (emulator, notices) = play(Majority, "10x4", script);
        assert_eq!(format_rows(&emulator), present, "{script:?}");
        assert!(
            !notices.iter().any(|notice| matches!(notice, Notice::Unsupported(_))),
            "{script:?}"
        );
    }
}

#[test]
fn side_margins_confine_movement_and_editing() {
    for (script, expected) in [
        ("\x1b[S", "ahijef|gnopkl|m   qr"),
        ("\x1b[T", "a   ef|gbcdkl|mhijqr"),
        ("\x1b[3;2H\nx", "ahijef|gnopkl|mx  qr"),
        ("\x1b[3;1H\nx", "abcdef|ghijkl|xnopqr"),
        ("\x1b[2;3H\x1b[Lx", "abcdef|gx  kl|mhijqr"),
        ("\x1b[2;3H\x1b[M", "abcdef|gnopkl|m   qr"),
        ("\x1b[2;6H\x1b[M\x1b[P", "abcdef|ghijkl|mnopqr"),
        ("\x1b[1;2H\x1b[@", "a bcef|ghijkl|mnopqr"),
        ("\x1b[1;2H\x1b[P", "acd ef|ghijkl|mnopqr"),
        ("\x1b[1;3H\x1b[9Cx\ry\x1b[9Dz\tw", "azcwef|ghijkl|mnopqr"),
        ("\x1b[1;6H\tx", "abcxef|ghijkl|mnopqr"),
        ("\x1b[?6h\x1b[2;2Hx", "abcdef|ghxjkl|mnopqr"),
        ("\x1b[1;4H日", "abcdef|g日jkl|mnopqr"),
        ("\x1b[?45h\x1b[2;2H\x08x", "abcxef|ghijkl|mnopqr"),
        ("\x1b[?69l\x1b[1;4Hxy", "abcxyf|ghijkl|mnopqr"),
    ] {
        let script = format!("abcdef\r\nghijkl\r\nmnopqr\x1b[?69h\x1b[2;4s{script}");
        assert_eq!(format_rows(&play(Majority, "6x3", &script).0), expected, "{script:?}");
    }
}

#[test]
fn hash_colours_give_the_high_bits() {
    for (spec, expected) in [("#fff", "#f0f0f0"), ("#123456", "#123456"), ("rgb:f/f/f", "#ffffff")]
    {
        let emulator = play(Majority, "4x1", &format!("\x1b]11;{spec}\x07")).0;
        assert_eq!(emulator.screen().palette.bg.to_string(), expected);
    }
}

#[test]
fn the_title_and_the_clipboard_are_kept() {
    let (data, script) =
        ("YWJj".repeat(9000), "\x1b]2;a;b\x07\x1b[22;0t\x1b]0;c\x1b\\\x1b]1;d\x07");
    assert_eq!(play(Majority, "4x1", script).0.get_title(), "c");
    assert_eq!(play(Majority, "4x1", &format!("{script}\x1b[23;0t")).0.get_title(), "a;b");
    assert_eq!(play(Majority, "4x1", script).0.get_clipboard(), None);
    let emulator = play(Majority, "4x1", &format!("\x1b]52;c;{data}\nZA==\x07\x1b]52;c;?\x07")).0;
    assert_eq!(emulator.get_clipboard().unwrap(), "abc".repeat(9000) + "d");
}

#[test]
fn malformed_sequences_are_invalid_and_not_unsupported() {
    for (sequence, is_invalid) in [
        ("[-1;1H", true),
        ("[1;-1H", true),
        ("[1.5A", true),
        ("[1?h", true),
        ("[N", true),
        ("[1;1;2;2$z", false),
    ] {
        let create_notice = if is_invalid { Notice::Invalid } else { Notice::Unsupported };
        let notices = play(Majority, "9x2", &format!("\x1b{sequence}")).1;
        assert_eq!(notices, [create_notice(format!("\\e{sequence}"))]);
    }
}
