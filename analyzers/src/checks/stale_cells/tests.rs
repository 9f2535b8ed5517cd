use super::*;
use crate::Size;
use crate::recording::{Event, Note};

const FULL_SCREEN: &str = "\x1b[?1049h\x1b[?25l";
const CLEAR: &str = "\x1b[2J\x1b[H";

/// The probe of a 20x8 recording: `first`, the key `key`, `update`, and resizes that draw `repaint`.
fn record_probe_after(key: &str, first: &str, update: &str, repaint: &str) -> Probe {
    let size = Size::new(20, 8);
    let output = |text: &str| Event::Output(text.as_bytes().to_vec().into());
    let mut events = vec![
        output(first),
        Event::Note(Note::Rest),
        Event::Step("key j".into()),
        Event::Input(key.as_bytes().into()),
        output(update),
        Event::Note(Note::Rest),
        Event::Note(Note::StepEnd(Default::default())),
        Event::Note(Note::ProbeStart),
    ];
    for cols in [21, 20, 21, 20] {
        events.extend([Event::Resize(Size::new(cols, size.rows)), output(repaint)]);
    }
    events.push(Event::Note(Note::ProbeEnd));
    let mut timeline = Timeline::new(&Manifest { size, ..Manifest::default() });
    let mut reader = ProbeReader::default();
    timeline.terminal().start_tracing();
    events.iter().for_each(|event| timeline.apply(0, event, &mut reader));
    reader.probes.remove(0)
}

fn record_full_screen_probe(first: &str, update: &str, repaint: &str) -> Probe {
    record_probe_after("j", &format!("{FULL_SCREEN}{first}"), update, &format!("{CLEAR}{repaint}"))
}

/// `clean`, `inconclusive`, or the region of the suspect.
fn format_outcome(probe: Probe) -> String {
    match probe.evaluate() {
        Outcome::Clean => "clean".to_owned(),
        Outcome::Inconclusive(..) => "inconclusive".to_owned(),
        Outcome::Suspect(cells) => cells.bounds().unwrap().to_string(),
    }
}

#[test]
fn text_that_an_update_did_not_erase_is_stale_once_confirmed() {
    let record = |first| record_full_screen_probe(first, "\rnew", "new");
    let probe = record("old text");
    let Outcome::Suspect(cells) = probe.evaluate() else { panic!("expected a suspect") };
    let confirm = |first| probe.find_confirmed_cells(&record(first), &cells);
    assert!(confirm("old").is_none() && confirm("old line").is_none());
    let finding = build_finding(&probe, confirm("old text").unwrap());
    assert_eq!((finding.rule, finding.at.step), (Rule::StaleCells, Some(1)));
    assert_eq!(finding.at.region.unwrap().to_string(), "5,1-8,1");
}

#[test]
fn only_suspects_and_the_last_probe_are_kept() {
    let size = Size::new(20, 8);
    let draw = |text: &str| Event::Output(format!("{CLEAR}{text}").into_bytes().into());
    let mut events = vec![Event::Output(FULL_SCREEN.as_bytes().into())];
    for (screen, repaint) in
        [("new", Some("new")), ("new text", Some("new")), ("new", None), ("new", Some("new"))]
    {
        events.extend([draw(screen), Event::Note(Note::Rest), Event::Step("key j".into())]);
        events.push(Event::Note(Note::ProbeStart));
        for cols in [21, 20, 21, 20] {
            events.push(Event::Resize(Size::new(cols, size.rows)));
            events.extend(repaint.map(draw));
        }
        events.push(Event::Note(Note::ProbeEnd));
    }
    let mut timeline = Timeline::new(&Manifest { size, ..Manifest::default() });
    let mut reader = ProbeReader::default();
    timeline.terminal().start_tracing();
    events.iter().for_each(|event| timeline.apply(0, event, &mut reader));
    assert_eq!(reader.probes.iter().map(|probe| probe.step).collect::<Vec<_>>(), [2, 4]);
    assert_eq!(reader.inconclusive.iter().map(|&(_, step, _)| step).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_full_screen_app_is_evaluated_by_what_the_step_wrote() {
    for (first, update, repaint, expected) in [
        ("old text", "\rnew\x1b[K", "new", "clean"),
        // A message in the bottom rows passes, and hides no stale text above it.
        ("new", "\x1b[8Hsaved", "new", "clean"),
        ("old text", "\rnew\x1b[8Hsaved", "new", "5,1-8,1"),
        ("\x1b[8Hold text", "\rnew", "\x1b[8Hnew", "5,8-8,8"),
        // The step drew its old state again, or erased text that belongs there.
        ("outdated text", "\routdated text", "CURRENT STATE", "1,1-13,1"),
        ("page", "\r\x1b[K", "page", "1,1-4,1"),
        ("page", "\x1b[3Ha popup of the step", "page", "inconclusive"),
        ("up 1:00:41", "\rup 1:00:41", "up 1:00:42", "clean"),
        ("count 41", "", "count 42", "8,1-8,1"),
        ("\x1b[?25hold text", "\rnew", "new\r\n", "inconclusive"),
    ] {
        let outcome = format_outcome(record_full_screen_probe(first, update, repaint));
        assert_eq!(outcome, expected, "{first:?}, {update:?}, {repaint:?}");
    }
}

#[test]
fn an_entered_command_passes_only_in_the_bottom_rows() {
    for (row, expected) in [(8, "clean"), (3, "inconclusive")] {
        let first = format!("\x1b[?1049hpage\x1b[{row}H:set list");
        let probe = record_probe_after("\r", &first, "\x1b[1;5H", &format!("{CLEAR}page"));
        assert_eq!(format_outcome(probe), expected);
    }
}

#[test]
fn an_inline_app_is_evaluated_by_its_live_area() {
    let first = format!("{}status: waiting\r\n> ", "history\r\n".repeat(9));
    let repaint = "\r\x1b[A\x1b[Jstatus: ok\r\n> ";
    // Each of these repaints starts a row lower, so the screen scrolls.
    let drifting = "\r\x1b[Jstatus: ok\r\n> ";
    let (complete, incomplete) = ("\r\x1b[Astatus: ok\x1b[K\r\n> ", "\r\x1b[Astatus: ok\r\n> ");
    for (update, repaint, expected) in [
        (complete, repaint, "clean"),
        (incomplete, repaint, "11,7-15,7"),
        (complete, drifting, "clean"),
        (incomplete, drifting, "11,7-15,7"),
        (incomplete, incomplete, "inconclusive"),
        (complete, "", "inconclusive"),
    ] {
        let outcome = format_outcome(record_probe_after("j", &first, update, repaint));
        assert_eq!(outcome, expected, "{update:?}, {repaint:?}");
    }
}

#[test]
fn a_live_area_that_grows_above_its_toolbar_is_aligned() {
    let draw_prompt = |row| format!("\x1b[{row}H\x1b[J> input\x1b[8Htoolbar\x1b[{row};8H");
    let first = "history\r\n".repeat(4) + &draw_prompt(5);
    assert_eq!(format_outcome(record_probe_after("j", &first, "", &draw_prompt(3))), "clean");
    let stale = format!("{first} left\x1b[8G");
    assert_eq!(format_outcome(record_probe_after("j", &stale, "", &draw_prompt(3))), "9,5-12,5");
}
