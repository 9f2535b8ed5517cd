use crate::recording::{Event, Note};
use crate::testing::Script;
use crate::{Rule, Size};

const CLEAR: &str = "\x1b[2J";

/// The rows `rows`, counted from 1, each overwritten in place with a line that names `page`.
fn format_rows(rows: std::ops::RangeInclusive<u16>, page: u8) -> String {
    rows.map(|row| format!("\x1b[{row};1Hpage {page}, request served from cache\x1b[K")).collect()
}

fn synchronize(output: &str) -> String {
    format!("\x1b[?2026h{output}\x1b[?2026l")
}

/// A full-screen app with eight rows, just after a key.
fn start_app() -> Script {
    Script::new().out(&format!("\x1b[?1049h{}", format_rows(1..=8, 1))).key("j")
}

/// The frame and region of each `partial-frame` finding.
fn list_findings(script: Script) -> Vec<String> {
    let findings = script.verdict().findings.into_iter();
    let findings = findings.filter(|finding| finding.rule == Rule::PartialFrame);
    findings.map(|f| format!("{} {}", f.at.frame.unwrap(), f.at.region.unwrap())).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn a_blank_screen_is_reported_when_it_refills_or_a_step_ends() {
    let clear = || start_app().out(&synchronize(CLEAR));
    let expected = ["2 1,1-80,24"];
    assert_eq!(list_findings(clear().wait(900).out("other text")), expected);
    assert_eq!(list_findings(clear().out(&format_rows(1..=8, 2))), expected);
    assert_eq!(list_findings(clear().note(Note::StepEnd(Default::default()))), expected);
    let spaces: String = (1..=8).map(|row| format!("\x1b[{row}H{:80}", "")).collect();
    assert_eq!(list_findings(start_app().out(&spaces).out("other text")), expected);
}

#[test]
fn clearing_to_quit_to_resize_or_for_a_picture_passes() {
    let ended = start_app().out(CLEAR).note(Note::StepEnd(Default::default()));
    assert_eq!(list_findings(ended.out("\x1b[?1049lbye").exit(0)), NONE);
    let resized = start_app().event(Event::Resize(Size::new(70, 20))).out("\x1b[Hpage").wait(500);
    assert_eq!(list_findings(resized.out(CLEAR).out(&format_rows(1..=8, 1))), NONE);
    assert_eq!(list_findings(start_app().key("\x0c").out(CLEAR).out("other text")), NONE);
    let picture = start_app().out("\x1b[2J\x1bPq#0~~\x1b\\").wait(500);
    assert_eq!(list_findings(picture.key("j").out("other text")), NONE);
    let colored = start_app().out("\x1b[2J\x1b[44m\x1b[2K\x1b[m").wait(500);
    assert_eq!(list_findings(colored.out("other text")), NONE);
}

#[test]
fn a_blank_block_must_return_soon_without_input() {
    let erase = || start_app().out(&synchronize("\x1b[7H\x1b[J"));
    let restore = synchronize(&format_rows(7..=8, 2));
    assert_eq!(list_findings(erase().out(&restore)), ["2 1,7-33,8"]);
    assert_eq!(list_findings(erase().out(&synchronize("\x1b[H*")).out(&restore)), ["2 1,7-33,8"]);
    assert_eq!(list_findings(erase().wait(200).out(&restore)), NONE);
    assert_eq!(list_findings(erase().key("j").out(&restore)), NONE);
    assert_eq!(list_findings(erase().out("\x1b[7HAN UNRELATED MESSAGE\r\nOF TWO ROWS")), NONE);
    assert_eq!(list_findings(start_app().out("\x1b[8H\x1b[J").out(&restore)), NONE);
}

#[test]
fn erasing_all_rows_before_drawing_any_is_reported() {
    let erase_row = |row| format!("\x1b[{row}H\x1b[2K");
    let two_passes = (2..=7).map(erase_row).collect::<String>() + &format_rows(2..=7, 2);
    assert_eq!(list_findings(start_app().out(&two_passes)), ["2 1,2-33,7"]);
    assert_eq!(list_findings(start_app().out(&synchronize(&two_passes))), NONE);
    let one_pass: String = (2..=7).map(|row| erase_row(row) + &format_rows(row..=row, 2)).collect();
    assert_eq!(list_findings(start_app().out(&one_pass)), NONE);
    // This is `flicker`.
    assert_eq!(list_findings(start_app().out(&format!("{CLEAR}{}", format_rows(1..=8, 1)))), NONE);
}

#[test]
fn a_flickering_redraw_that_arrives_in_parts_is_only_flicker() {
    let first_part = format!("{CLEAR}{}{}", "\x1b[m".repeat(700), format_rows(1..=4, 1));
    let redraw = |script: Script, _| script.out(&first_part).out(&format_rows(5..=8, 1)).key("j");
    assert_eq!((0..3).fold(start_app(), redraw).rules(), [Rule::Flicker]);
}

#[test]
fn a_redraw_in_two_updates_is_reported() {
    let [top, bottom] = [1..=4, 5..=8].map(|rows| synchronize(&format_rows(rows, 2)));
    assert_eq!(list_findings(start_app().out(&format!("{top}{bottom}"))), ["2 1,1-80,8"]);
    assert_eq!(list_findings(start_app().out(&top).out(&bottom)), NONE);
    assert_eq!(list_findings(start_app().out(&format!("{bottom}{top}"))), NONE);
    assert_eq!(list_findings(start_app().out(&format!("{top}{top}"))), NONE);
    let appended = synchronize(&format_rows(9..=12, 2));
    assert_eq!(list_findings(start_app().out(&format!("{bottom}{appended}"))), NONE);
}
