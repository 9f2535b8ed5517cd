//! A run as a stream of timed events, and the files that hold it.

mod action;
mod event;
mod header;
mod manifest;
mod reader;
mod redact;
mod writer;

pub use crate::Micros;
pub use action::{Action, Verb};
pub(crate) use event::ENDING_SIGNALS;
pub use event::{Event, ExitStatus, KeepAliveReason, Note, Outcome, Settled, Tty};
pub use manifest::{Manifest, StepEntry};
pub use reader::Recording;
pub(crate) use redact::REDACTED_ROW;
pub use redact::{InheritedDetector, OutputRedactor, Patches, Secrets};
pub use writer::Writer;

/// The names inside a run directory.
pub mod file {
    pub const MANIFEST: &str = "run.json";
    pub const CAST: &str = "session.cast";
    pub const EVENTS: &str = "events.ndjson";
    pub const AUDIT_LOG: &str = "audit.ndjson";
    pub const APP_LOG: &str = "app.log";
    pub const DUMPS: &str = "dumps";
    pub const PROBE: &str = "probe";
    pub const REPORT: &str = "report.html";
    pub const DIFFERENCES: &str = "differences.json";
    pub const SCENARIO: &str = "session.scenario";
    pub const WINDOW_OUTPUT: &str = "output.log";
    pub const WINDOW_FRAMES: &str = "frames";
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs::{self, File};

    fn read(path: &std::path::Path) -> anyhow::Result<Vec<(Micros, Event<'static>)>> {
        Recording::open(path)?.collect()
    }

    #[test]
    fn a_run_directory_gives_back_the_events_that_were_written() {
        let directory = tempfile::tempdir().unwrap();
        let events = [
            (5, Event::Output(b"caf\xc3\xa9\x1b[m"[..].into())),
            (6, Event::Note(Note::Pause)),
            (1_000_007, Event::Step("key a".into())),
            (1_000_008, Event::Input(b"\x1b[M \xff!"[..].into())),
            (1_000_009, Event::Output(b"not \xff UTF-8"[..].into())),
            (1_000_010, Event::Resize(crate::Size::new(3, 4))),
            (
                9_000_000,
                Event::Note(Note::Exit(ExitStatus::Signal { number: 9, name: "KILL".into() })),
            ),
        ];
        let manifest = Manifest::default();
        let create = |name| File::create(directory.path().join(name)).unwrap();
        serde_json::to_writer(create(file::MANIFEST), &manifest).unwrap();
        let mut writer = Writer::new(create(file::CAST), create(file::EVENTS), &manifest).unwrap();
        events.iter().for_each(|(time, event)| writer.write(*time, event).unwrap());
        writer.flush().unwrap();
        assert_eq!(read(directory.path()).unwrap(), events);
    }

    #[test]
    fn casts_of_both_versions_open_up_to_a_cut() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.cast");
        let v2 = "\u{feff}{\"version\":2,\"width\":9,\"height\":2}\r\n\r\n[1,\"o\",\"a\"]\r\n[1.001,\"o\",\"b\"]\r\n[2,\"o\",\"c";
        let v3 = "{\"version\":3,\"term\":{\"cols\":9,\"rows\":2}}\n# note\n[1,\"o\",\"a\"]\n[0.001,\"o\",\"b\"]\n[0,\"?\",\"\"]\n";
        for text in [v2, v3] {
            fs::write(&path, text).unwrap();
            let expected = [
                (1_000_000, Event::Output(b"a"[..].into())),
                (1_001_000, Event::Output(b"b"[..].into())),
            ];
            assert_eq!(read(&path).unwrap(), expected);
        }
        fs::write(&path, v3.replace("[0.001", "[oops")).unwrap();
        assert!(format!("{:#}", read(&path).unwrap_err()).contains("a.cast:4"));
    }

    #[test]
    fn a_cast_from_a_light_terminal_gets_the_light_palette() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, r##"{"version":3,"term":{"cols":9,"rows":2,"theme":{"bg":"#fdf6e3"}}}"##)
            .unwrap();
        assert_eq!(
            Recording::open(file.path()).unwrap().manifest.capabilities.palette,
            crate::screen::Scheme::Light
        );
    }
}
