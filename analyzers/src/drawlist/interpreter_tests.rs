use super::testing::{define_string, draw_string, encode_command, encode_list, fill_rect};
use super::{Interpreter, Opcode, RefusalKind, Rendering};
use crate::{Pos, Size};

const SIZE: Size = Size::new(10, 2);

fn render(commands: &[Vec<u8>]) -> Rendering {
    let mut interpreter = Interpreter::new(SIZE);
    interpreter.execute(&encode_list(commands)).unwrap();
    interpreter.render()
}

fn push_clip(area: [u32; 4]) -> Vec<u8> {
    encode_command(Opcode::PUSH_CLIP, &area, b"")
}

/// One cell at the origin, from rows of `width` pixels. `#` is white, `.` is black, and a space is
/// transparent.
fn draw_canvas(blitter: u8, width: u32, pixels: &str) -> [Vec<u8>; 2] {
    let to_rgba = |pixel| match pixel {
        '#' => [255; 4],
        '.' => [0, 0, 0, 255],
        _ => [0; 4],
    };
    let (rgba, height) =
        (Vec::from_iter(pixels.chars().flat_map(to_rgba)), pixels.len() as u32 / width);
    [
        encode_command(Opcode::DEF_BLOB, &[1, rgba.len() as u32], &rgba),
        encode_command(
            Opcode::DRAW_CANVAS,
            &[0, 1 << 16 | 1, height << 16 | width, 1, 0],
            &[blitter],
        ),
    ]
}

#[test]
fn clips_intersect_and_a_cut_wide_character_is_replaced() {
    let text = "a日本語";
    let clips = [push_clip([0, 0, 4, 2]), push_clip([1, 0, 9, 1])];
    let draws = [define_string(1, text), draw_string(0, 0, 1, text.len()), draw_string(0, 1, 1, 1)];
    let screen = render(&[&clips[..], &draws].concat()).screen;
    assert_eq!([screen.row_text(0), screen.row_text(1)], [" 日\u{fffd}", ""]);
}

#[test]
fn overwriting_half_of_a_wide_character_blanks_the_other_half() {
    let commands = [define_string(1, "日本x"), draw_string(0, 0, 1, 7), fill_rect([1, 0, 2, 1], 0)];
    assert_eq!(render(&commands).screen.row_text(0), "    x");
}

#[test]
fn tabs_expand_controls_vanish_and_marks_combine() {
    let text = "a\te\u{301}\x1bz";
    let rendering = render(&[define_string(1, text), draw_string(0, 0, 1, text.len())]);
    assert_eq!(rendering.screen.row_text(0), "a   e\u{301}z");
    assert!(rendering.uncertain.is_empty());
}

#[test]
fn the_row_after_an_emoji_is_uncertain() {
    let text = "ab❤\u{fe0f}c";
    let rendering = render(&[define_string(1, text), draw_string(0, 0, 1, text.len())]);
    assert_eq!(rendering.uncertain.bounds(), "3,1-10,1".parse().ok());
    assert_eq!(rendering.screen.cell(Pos::new(4, 0)).glyph.as_str(), "c");
}

#[test]
fn each_blitter_gives_its_glyph_and_colours() {
    for (blitter, width, pixels, glyph, style) in [
        (2, 2, "#   .  #", "⢁", "fg=#ffffff bg=#000055"),
        (3, 2, "#..#..", "🬈", "fg=#ffffff bg=#000000"),
        (3, 2, ".#.#.#", "▌", "fg=#000000 bg=#ffffff"),
        (4, 2, "##  ", "▀", "fg=#ffffff bg=#000066"),
        (5, 1, " .", "▄", "fg=#000000 bg=#000066"),
        (5, 1, "#.", "▀", "fg=#ffffff bg=#000000"),
        (6, 1, "#", " ", "bg=#ffffff"),
        (4, 2, "    ", " ", "bg=#000066"),
    ] {
        let canvas = draw_canvas(blitter, width, pixels);
        let screen = render(&[&[fill_rect([0, 0, 1, 1], 0x66)][..], &canvas].concat()).screen;
        let cell = screen.cell(Pos::default());
        assert_eq!((cell.glyph.as_str(), &*cell.style.to_string()), (glyph, style), "{pixels}");
    }
}

#[test]
fn a_blit_copies_overlapping_cells_in_either_direction() {
    let blit = |source_x, x| encode_command(Opcode::BLIT_RECT, &[source_x, 0, 3, 1, x, 0], b"");
    for (command, expected) in [(blit(0, 1), "aabc"), (blit(1, 0), "bcdd")] {
        let commands = [define_string(1, "abcd"), draw_string(0, 0, 1, 4), command];
        assert_eq!(render(&commands).screen.row_text(0), expected);
    }
}

#[test]
fn cells_strings_and_the_cursor_outlive_their_drawlist() {
    let mut interpreter = Interpreter::new(SIZE);
    let cursor = encode_command(Opcode::SET_CURSOR, &[99, 1], &[2, 1, 0]);
    let first = [define_string(7, "hi"), draw_string(0, 0, 7, 2), cursor];
    interpreter.execute(&encode_list(&first)).unwrap();
    interpreter.execute(&encode_list(&[draw_string(3, 0, 7, 2)])).unwrap();
    let screen = interpreter.render().screen;
    assert_eq!(screen.row_text(0), "hi hi");
    assert_eq!(screen.cursor.map(|cursor| cursor.pos), Some(Pos::new(9, 1)));

    interpreter.skip_drawlist();
    let clear = encode_command(Opcode::CLEAR, &[], b"");
    interpreter.execute(&encode_list(&[clear, draw_string(3, 0, 7, 2)])).unwrap();
    assert_eq!(interpreter.render().uncertain.bounds(), "4,1-10,1".parse().ok());
}

#[test]
fn what_the_engine_refuses_is_refused() {
    use RefusalKind::{Malformed, OutOfBounds, Unsupported};
    let free = encode_command(Opcode::FREE_STRING, &[1], b"");
    let [blob, canvas] = draw_canvas(2, 2, "####");
    let short_blob = encode_command(Opcode::DEF_BLOB, &[1, 4], &[0; 4]);
    let outside = encode_command(Opcode::DRAW_CANVAS, &[10, 1 << 16 | 1, 2 << 16 | 2, 1, 0], &[2]);
    for (index, (commands, kind)) in [
        (vec![define_string(0, "a")], Malformed),
        (vec![draw_string(0, 0, 0, 0)], Malformed),
        (vec![draw_string(0, 0, 5, 1)], Malformed),
        (vec![define_string(1, "a"), draw_string(0, 0, 1, 2)], Malformed),
        (vec![define_string(1, "a"), free, draw_string(0, 0, 1, 1)], Malformed),
        (vec![encode_command(Opcode::CLEAR, &[0], b"")], Malformed),
        (vec![encode_command(Opcode::POP_CLIP, &[], b"")], Malformed),
        (vec![push_clip([0, 0, 1, 1]); 65], Malformed),
        (vec![encode_command(Opcode::SET_CURSOR, &[0, 0], &[3, 1, 0])], Malformed),
        (vec![short_blob, canvas], Malformed),
        (vec![blob, outside], OutOfBounds),
        (vec![encode_command(Opcode::BLIT_RECT, &[0, 0, 2, 2, 9, 0], b"")], OutOfBounds),
        (vec![encode_command(Opcode(15), &[], b"")], Unsupported),
        (vec![fill_rect([0, 0, 10, 2], 0); 1025], Unsupported),
    ]
    .into_iter()
    .enumerate()
    {
        let refusal = Interpreter::new(SIZE).execute(&encode_list(&commands)).err();
        assert_eq!(refusal.map(|refusal| refusal.kind), Some(kind), "case {index}");
    }
    render(&vec![push_clip([0, 0, 1, 1]); 64]);
}
