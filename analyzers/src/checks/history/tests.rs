use crate::recording::Note;
use crate::terminal::ProfileName;
use crate::testing::Script;
use crate::{Finding, Rule};

const DUPLICATED: [Rule; 1] = [Rule::HistoryDuplicated];
const LOST: [Rule; 1] = [Rule::HistoryLost];

impl Script {
    fn get_history_findings(self) -> Vec<Finding> {
        let mut findings = self.verdict().findings;
        findings
            .retain(|finding| matches!(finding.rule, Rule::HistoryDuplicated | Rule::HistoryLost));
        findings
    }

    fn get_history_rules(self) -> Vec<Rule> {
        self.get_history_findings().iter().map(|finding| finding.rule).collect()
    }
}

/// One synchronized update.
fn update(output: &str) -> String {
    format!("\x1b[?2026h{output}\x1b[?2026l")
}

fn format_lines(prefix: &str, count: usize) -> String {
    (0..count).map(|number| format!("{prefix} {number:02}\r\n")).collect()
}

/// An 80x24 terminal after `count` committed lines.
fn commit_lines(count: usize) -> Script {
    Script::new().out(&format_lines("earlier output", count))
}

/// Three lines, of which the second is `width` wide. The cursor ends on the third.
fn format_prompt(width: usize) -> String {
    format!("session: local\r\n{}\r\n> ", "─".repeat(width))
}

fn redraw_prompt(distance: usize, width: usize) -> String {
    update(&format!("\x1b[{distance}A\r\x1b[J{}", format_prompt(width)))
}

fn draw_prompt(committed_count: usize) -> Script {
    commit_lines(committed_count).out(&format_prompt(79)).key("a").out(&redraw_prompt(2, 79))
}

#[track_caller]
fn get_only_finding(script: Script, rule: Rule) -> Finding {
    let mut findings = script.get_history_findings();
    assert_eq!(findings.iter().map(|finding| finding.rule).collect::<Vec<_>>(), [rule]);
    findings.remove(0)
}

#[track_caller]
fn get_quoted_rows(finding: &Finding) -> Vec<&str> {
    finding.detail.as_ref().unwrap().lines().skip(1).map(str::trim).collect()
}

#[test]
fn a_redraw_by_the_old_row_count_after_narrowing_leaves_a_copy() {
    for committed_count in [0, 5, 40] {
        let script = draw_prompt(committed_count).resize("60x24").out(&redraw_prompt(2, 59));
        let finding = get_only_finding(script, Rule::HistoryDuplicated);
        assert_eq!((finding.at.step, get_quoted_rows(&finding)), (Some(2), vec!["session: local"]));
    }
}

#[test]
fn an_erase_row_by_row_is_one_movement() {
    let erase = "\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[G";
    let script =
        draw_prompt(5).resize("30x24").out(&update(&(erase.to_owned() + &format_prompt(29))));
    let finding = get_only_finding(script, Rule::HistoryDuplicated);
    assert_eq!((finding.count, get_quoted_rows(&finding).len()), (1, 2));
}

#[test]
fn a_redraw_that_counts_rewrapped_rows_passes() {
    // The committed line resembles the live area, so only the origin tells that all is well.
    let script = Script::new().out("session: local\r\n").out(&format_prompt(79));
    let script = script.key("a").out(&redraw_prompt(2, 79));
    assert_eq!(script.resize("60x24").out(&redraw_prompt(3, 59)).get_history_rules(), []);
}

#[test]
fn a_diffing_renderer_that_counts_rewrapped_rows_passes() {
    let question = "? ".repeat(35);
    let script = commit_lines(5).out(&format!("|\r\n{question}\r\n| a\r\n|\r\n"));
    let redraw = update(&format!("\x1b[5A\x1b[B\x1b[J{question}\r\n| ab\r\n|\r\n"));
    let script = script.key("b").out("\x1b[4A\x1b[2B\x1b[2K| ab\r\x1b[2B");
    assert_eq!(script.resize("60x24").out(&redraw).get_history_rules(), []);
}

#[test]
fn a_short_move_that_ends_where_a_partial_redraw_began_leaves_a_copy() {
    let partial_redraw = format!("\x1b[A\r{}\r\n> ", "─".repeat(79));
    let script = commit_lines(5).out(&format_prompt(79)).key("a").out(&partial_redraw);
    assert_eq!(script.resize("60x24").out(&redraw_prompt(2, 59)).get_history_rules(), DUPLICATED);
}

#[test]
fn seeded_random_edits_and_resizes_cause_no_panic() {
    #[rustfmt::skip]
    let outputs = [
        "\r", "\n", "\x1b[A", "\x1b[9A", "\x1b[65535A", "\x1b[65535B", "\x1b[2K", "\x1b[J",
        "\x1b[2J", "\x1b[3J", "\x1b[H", "\x1b[99S", "\x1b[M", "\x1bM", "\x1b[1;2r", "\x1bc",
        "\x1b[?1049h", "\x1b[?1049l", "text", "日本語 and a longer line", " ",
    ];
    let sizes = ["1x1", "2x3", "7x2", "12x5", "30x4"];
    let mut random = blake3::Hasher::new().finalize_xof();
    let mut finding_count = 0;
    for _ in 0..60 {
        let mut choices = [0; 100];
        random.fill(&mut choices);
        let script =
            choices.iter().fold(Script::new().resize("12x5"), |script, &choice| match usize::from(
                choice,
            ) {
                choice @ ..20 => script.resize(sizes[choice % sizes.len()]),
                choice => script.out(outputs[choice % outputs.len()]),
            });
        finding_count += script.get_history_findings().len();
    }
    assert!(finding_count > 0);
}

#[test]
fn a_redraw_from_the_first_row_of_the_live_area_passes() {
    let redraw = |width| update(&format!("\r\x1b[J{}\x1b[2A\r", format_prompt(width)));
    let script = commit_lines(30).out(&redraw(79)).resize("60x18").out(&redraw(59));
    assert_eq!(script.resize("100x30").out(&redraw(99)).get_history_rules(), []);
}

#[test]
fn a_terminal_without_reflow_keeps_no_copy() {
    let script = Script::with_terminal(ProfileName::Xterm).out(&format_prompt(79));
    assert_eq!(script.resize("60x24").out(&redraw_prompt(2, 59)).get_history_rules(), []);
}

#[test]
fn a_copy_that_the_app_removes_before_the_next_input_passes() {
    let script = draw_prompt(5)
        .resize("60x24")
        .out(&redraw_prompt(2, 59))
        .note(Note::StepEnd(Default::default()));
    assert_eq!(script.out(&update("\x1b[3A\x1b[2K\x1b[3B")).get_history_rules(), []);
}

#[test]
fn a_cursor_up_that_stops_at_the_top_leaves_a_copy_for_each_frame() {
    let stream = |height: usize| {
        let frame = update(&"\x1b[1A\x1b[2K".repeat(height));
        let frame = frame + &update(&format_lines("answer", height));
        (0..3).fold(commit_lines(3).out(&format_lines("answer", height)), |script, _| {
            script.out(&frame)
        })
    };
    let finding = get_only_finding(stream(25), Rule::HistoryDuplicated);
    assert_eq!((finding.count, get_quoted_rows(&finding)), (3, vec!["answer 00", "answer 01"]));
    assert_eq!(stream(23).get_history_rules(), []);
}

#[test]
fn one_long_cursor_up_is_a_move_to_the_top() {
    let frame = update(&format!("\x1b[999A\r{}", format_lines("earlier output", 3)));
    assert_eq!(commit_lines(40).out(&frame).key("j").out(&frame).get_history_rules(), []);
}

#[test]
fn a_wrapped_line_that_is_counted_as_one_row_leaves_a_copy() {
    let draw = |distance: usize| {
        let frames = (0..4).map(|_| redraw_prompt(distance, 100));
        frames.fold(commit_lines(5).out(&format_prompt(100)), |script, frame| {
            script.key("a").out(&frame)
        })
    };
    assert_eq!(draw(2).get_history_rules(), DUPLICATED);
    assert_eq!(draw(3).get_history_rules(), []);
}

#[test]
fn a_carriage_return_in_a_wrapped_line_leaves_a_copy() {
    let draw = |width: usize| {
        let frames = (0..4).map(|percent| format!("\rcopying {percent}% {}", "#".repeat(width)));
        frames.fold(commit_lines(5), |script, frame| script.out(&frame)).get_history_rules()
    };
    assert_eq!(draw(90), DUPLICATED);
    assert_eq!(draw(60), []);
}

#[test]
fn a_line_editor_that_forces_a_wrap_passes() {
    let script = Script::new().out(&format!("$ {} \r", "a".repeat(78)));
    assert_eq!(script.key("a").out(&"a".repeat(30)).get_history_rules(), []);
}

#[test]
fn a_shell_that_redraws_its_own_rewrapped_line_passes() {
    let line = format!("$ {}", "echo ".repeat(14));
    let script = Script::new().out(&format!("{line}\r\n{line}")).resize("60x24");
    assert_eq!(script.out(&update(&format!("\r\x1b[K\x1b[A\x1b[K{line}"))).get_history_rules(), []);
}

#[test]
fn frames_from_row_1_that_scroll_leave_copies() {
    let frame = |height| update(&format!("\x1b[H\x1b[J{}", format_lines("answer", height)));
    for terminal in [ProfileName::Default, ProfileName::Tmux] {
        let draw = |height, key| {
            let script = Script::with_terminal(terminal).out(&frame(height));
            script.key(key).out(&frame(height)).get_history_rules()
        };
        assert_eq!(draw(30, "j"), DUPLICATED);
        assert_eq!([draw(20, "j"), draw(30, "\r"), draw(30, "\x0c")], [[]; 3]);
    }
}

#[test]
fn a_transcript_that_is_printed_again_after_a_resize_is_a_copy() {
    let reprint = |clear: &str| {
        let frame = update(&format!("{clear}\x1b[H{}", format_lines("earlier output", 40)));
        commit_lines(40).resize("60x24").out(&frame).get_history_rules()
    };
    assert_eq!(reprint("\x1b[2J"), DUPLICATED);
    assert_eq!(reprint("\x1b[2J\x1b[3J"), LOST);
}

#[test]
fn a_redraw_by_the_old_row_count_after_widening_erases_committed_lines() {
    let draw = |committed_count, distance| {
        let script = commit_lines(committed_count).out(&format_prompt(100));
        let script = script.key("a").out(&redraw_prompt(3, 100));
        script.resize("120x24").out(&redraw_prompt(distance, 100))
    };
    assert_eq!(
        get_quoted_rows(&get_only_finding(draw(5, 3), Rule::HistoryLost)),
        ["earlier output 04"]
    );
    assert_eq!(draw(0, 3).get_history_rules(), LOST);
    assert_eq!([draw(5, 2).get_history_rules(), draw(0, 2).get_history_rules()], [[]; 2]);
}

#[test]
fn a_move_down_that_stops_at_the_bottom_erases_committed_lines() {
    let frame = format!("{}\x1b[4A", format_lines("field", 4));
    let erase = format!("\x1b[4B{}\x1b[2K\r", "\x1b[2K\x1b[A".repeat(4));
    let draw = |size| {
        let script = commit_lines(19).out(&frame).key("j").out(&update(&(erase.clone() + &frame)));
        script.resize(size).out(&update(&(erase.clone() + &frame)))
    };
    let finding = get_only_finding(draw("80x22"), Rule::HistoryLost);
    assert_eq!(get_quoted_rows(&finding), ["earlier output 17", "earlier output 18"]);
    assert_eq!(draw("80x30").get_history_rules(), []);
}

#[test]
fn a_move_above_the_first_row_erases_what_was_there_before() {
    let draw = |start: &str| {
        Script::new().out(start).out("working").out("\x1b[A\r\x1b[Jdone").get_history_rules()
    };
    assert_eq!(draw(""), LOST);
    assert_eq!([draw("\r\n"), draw("\x1b[2J")], [[]; 2]);
}

#[test]
fn a_full_clear_after_a_resize_erases_committed_lines() {
    for clear in ["\x1b[2J\x1b[H", "\x1b[H\x1b[J", "\x1bc"] {
        let frame = format!("{clear}{}", format_prompt(59));
        let finding =
            get_only_finding(draw_prompt(1).resize("60x24").out(&frame), Rule::HistoryLost);
        assert_eq!(get_quoted_rows(&finding)[0], "earlier output 00");
        assert_eq!(draw_prompt(1).resize("60x24").key("\x0c").out(&frame).get_history_rules(), []);
        assert_eq!(draw_prompt(1).resize("60x24").wait(3000).out(&frame).get_history_rules(), []);
        assert_eq!(Script::new().resize("60x24").out(&frame).get_history_rules(), []);
    }
}

#[test]
fn an_app_that_owns_the_screen_may_clear_it() {
    let short_frame = update("\x1b[H\x1b[2Jload average");
    let script = Script::new().out(&short_frame).resize("60x10").out(&short_frame);
    assert_eq!(script.resize("80x24").out(&short_frame).get_history_rules(), []);

    let page = update(&format!("\x1b[H\x1b[2J{}:", format_lines("page", 23)));
    let script = commit_lines(40).resize("60x24").out(&page);
    assert_eq!(script.resize("70x24").out(&short_frame).get_history_rules(), []);

    let script = Script::new().out(&short_frame).key("\r").out(&format_lines("output", 40));
    assert_eq!(script.resize("60x24").out(&short_frame).get_history_rules(), LOST);
}

#[test]
fn a_live_area_that_was_located_by_a_query_may_start_on_row_1() {
    let frame = update("\x1b[H\x1b[Jworking");
    assert_eq!(
        Script::new().out("\x1b[6nworking").resize("60x24").out(&frame).get_history_rules(),
        []
    );
}

#[test]
fn rows_that_scroll_up_removes_are_lost_in_xterm_js() {
    let finding = get_only_finding(commit_lines(5).out("\x1b[2S"), Rule::HistoryLost);
    assert_eq!(get_quoted_rows(&finding), ["earlier output 00", "earlier output 01"]);
    assert_eq!(commit_lines(5).out("\x1b[2;9r\x1b[2S\x1b[r").get_history_rules(), []);
    assert_eq!(Script::new().out("\r\n\r\ntext\x1b[2S").get_history_rules(), []);
    assert_eq!(
        Script::new().out("\x1b[2Ja\r\nb").out("\x1b[S").out("\x1b[S").get_history_rules(),
        []
    );
}

#[test]
fn the_alternate_screen_has_no_history() {
    let script = Script::new().out("\x1b[?1049h").out(&format_prompt(79)).resize("60x24");
    assert_eq!(script.out(&update("\x1b[9A\x1b[2J\x1b[Htext\x1b[S")).get_history_rules(), []);
}
