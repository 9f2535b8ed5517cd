//! Any output, among any other events, through the terminal and all checks.

#![no_main]

use frameaudit_analyzers::Size;
use frameaudit_analyzers::checks::Checks;
use frameaudit_analyzers::recording::{ExitStatus, Event, Manifest, Note, Outcome};
use frameaudit_analyzers::screen::Screen;
use frameaudit_analyzers::terminal::{Capabilities, ProfileName, Terminal};
use frameaudit_analyzers::timeline::Timeline;

/// No UTF-8 holds this byte. It ends a read, and the byte after it picks an event.
const SEPARATOR: u8 = 0xff;

fn size(byte: u8) -> Size {
    Size::new([1, 2, 3, 5, 8, 13, 40, 70][usize::from(byte >> 5)], 1 + u16::from(byte >> 3 & 3) * 2)
}

/// One of the real terminals, or the default one.
fn select_capabilities(byte: u8) -> Capabilities {
    let terminal = ProfileName::REAL.get(usize::from(byte & 7)).copied().unwrap_or_default();
    Capabilities { terminal, history_limit: 20, ..Capabilities::default() }
}

fn event(byte: u8) -> Event<'static> {
    match byte & 7 {
        0 => Event::Resize(size(byte)),
        1 => Event::Input(b"t"[..].into()),
        2 => Event::Step("theme t".into()),
        3 => Event::Note(Note::StepEnd(Outcome::default())),
        4 => Event::Note(Note::Rest),
        5 => Event::Note(Note::Exit(ExitStatus::Code { code: 0 })),
        _ => Event::Note(Note::Pause),
    }
}

fn check(size: Size, capabilities: Capabilities, bytes: &[u8]) {
    let mut timeline = Timeline::new(&Manifest { size, capabilities, ..Manifest::default() });
    let mut checks = Checks::default();
    for (time, piece) in (0..).step_by(90_000).zip(bytes.split(|&byte| byte == SEPARATOR)) {
        if let [choice, output @ ..] = piece {
            timeline.apply(time, &event(*choice), &mut checks);
            timeline.apply(time, &Event::Output(output.into()), &mut checks);
        }
    }
    timeline.end(&mut checks);
    checks.verdict();
}

fn play(size: Size, capabilities: Capabilities, bytes: &[u8], read: usize, traced: bool) -> Screen {
    let mut terminal = Terminal::new(size, capabilities);
    if traced {
        terminal.emulator.start_tracing();
    }
    for read in bytes.chunks(read) {
        terminal.feed(read, |_, _| {});
        terminal.emulator.peek();
        terminal.emulator.commit();
    }
    terminal.emulator.add_history(terminal.emulator.screen())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(&first) = bytes.first() else { return };
    let capabilities = select_capabilities(first);
    check(size(first), capabilities, bytes);
    let whole = play(size(first), capabilities, bytes, bytes.len(), false);
    let split = play(size(first), capabilities, bytes, 5 + usize::from(first & 7), true);
    assert!(whole == split, "{}\ndiffers from\n{}", whole.ansi(), split.ansi());
});
