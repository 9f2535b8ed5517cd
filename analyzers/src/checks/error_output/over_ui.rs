//! A renderer positions the cursor before it draws. Lines at the start of a burst of output, before
//! any such control, come from a logger or a runtime that shares the terminal.

use std::sync::LazyLock;

use regex::{Regex, bytes};

use crate::checks::Check;
use crate::checks::crash_text::{find_crash, quote_lines, strip_controls};
use crate::recording::{Event, Note};
use crate::terminal::{Emulator, Mode};
use crate::timeline::{Frame, Observer, PlaybackState};
use crate::{Finding, Layer, Location, Region, Repeated, Rule, Severity, Verdict};

/// A traceback of about a hundred frames fits.
const MAX_BURST_LENGTH: usize = 16 << 10;
/// curses may end a frame with a label of fewer words, and an LF that moves the cursor down.
const MIN_MESSAGE_WORD_COUNT: usize = 4;

/// The length of the prefix of `output` that has no control but SGR, tab, CR and LF.
fn measure_plain_prefix(output: &[u8]) -> usize {
    static PLAIN: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"(?-u)\A(?:[\t\r\n\x20-\xff]|\x1b\[[0-9;:]*m)*")
            .expect("the pattern is fixed")
    });
    PLAIN.find(output).map_or(0, |prefix| prefix.end())
}

/// Whether `output` starts with text or a relative movement, so that an LF before it was a movement too.
fn continues_from_cursor(output: &[u8]) -> bool {
    static NEW_FRAME: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"\A(?:\x1b\[[0-9;:]*m)*(?:\z|\x1b\[(?:\?|[0-9;]*H))")
            .expect("the pattern is fixed")
    });
    !NEW_FRAME.is_match(output)
}

fn is_log_line(line: &str) -> bool {
    const LEVEL: &str = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL";
    static LOG_LINE: LazyLock<Regex> = LazyLock::new(|| {
        let timestamp = r"[\[ ]*[0-9][0-9:.,/+TZ -]*[\] |-]*";
        let forms = [
            format!(r"(?:{timestamp})?[\[ ]*(?:(?:{LEVEL})[\]: ]|(?i-u:{LEVEL})(?:\(.*\))?[\]:])"),
            // Go's `log` and glog, and any logger that starts with a date and a time.
            r"\[?(?:[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ]|[IWEF][0-9]{4} )[0-9]{2}:[0-9]{2}".into(),
            format!(r#"(?:time=.* )?level=(?i-u:{LEVEL})|\{{.*"level": ?["0-9]"#),
            // The warnings of Node, Python and GLib.
            r"\(node:[0-9]+\) |.*:[0-9]+: [A-Za-z]*Warning: |\(.*\): .*(?:WARNING|CRITICAL) \*\*"
                .into(),
        ];
        Regex::new(&format!("^(?:{})", forms.join("|"))).expect("the pattern is fixed")
    });
    LOG_LINE.is_match(line)
}

/// Output since the last pause, and the terminal's state before it.
struct Burst {
    bytes: Vec<u8>,
    location: Location,
    is_over_ui: bool,
    is_full_screen: bool,
    is_cursor_hidden: bool,
}

#[derive(Default)]
pub struct ErrorOverUi {
    burst: Option<Burst>,
    /// The last frame was drawn in raw mode. The current mode would not do: a crashing app may have
    /// left raw mode by the time that its message is read.
    has_ui: bool,
    last_frame_only_erased: bool,
    /// The app has removed its UI, as an inline app does before it prints a line above it.
    is_ui_erased: bool,
    /// An inline app that never erases has no live area for a line to displace.
    has_erased: bool,
    crashes: Repeated,
    log_lines: Repeated,
    inline_log_lines: Repeated,
}

impl ErrorOverUi {
    fn evaluate_burst(&mut self) {
        let Some(burst) = self.burst.take() else { return };
        let plain = &burst.bytes[..measure_plain_prefix(&burst.bytes)];
        let was_ui_erased = self.is_ui_erased;
        if plain.len() < burst.bytes.len() {
            self.is_ui_erased = self.last_frame_only_erased;
        }
        let Some(end) = memchr::memrchr(b'\n', plain).filter(|_| burst.is_over_ui) else { return };
        let has_bare_line_feed = end > 0 && plain[end - 1] != b'\r';
        // A pager or an editor that shows a log has a visible cursor, and sends CR before LF.
        if was_ui_erased
            || !(burst.is_cursor_hidden || (burst.is_full_screen && has_bare_line_feed))
        {
            return;
        }
        let create_finding = |kind: &str, quote: String| {
            let message = format!(
                "{kind} was written over the UI, which it displaces or garbles until a full repaint; \
                 send stderr and logs to a file while the UI is active"
            );
            let finding = Finding::new(Rule::ErrorOutput, message).at(burst.location.clone());
            finding.blame(Layer::App).detail(quote)
        };
        if let Some(crash) = find_crash(&plain[..=end]) {
            return self.crashes.hit(|| create_finding(crash.kind, crash.quote));
        }
        let text = strip_controls(&plain[..=end]);
        // A renderer does not write a sentence wherever the cursor is, and end it in a bare LF.
        let is_stray_message = burst.is_full_screen
            && has_bare_line_feed
            && !continues_from_cursor(&burst.bytes[end + 1..])
            && text.lines().any(|line| line.split_whitespace().count() >= MIN_MESSAGE_WORD_COUNT);
        if is_stray_message || text.lines().any(is_log_line) {
            let is_certain = burst.is_full_screen || has_bare_line_feed;
            let lines = if is_certain { &mut self.log_lines } else { &mut self.inline_log_lines };
            lines.hit(|| Finding {
                severity: Severity::Warning,
                ..create_finding("a log line", quote_lines(&text))
            });
        }
    }

    /// Whether the burst is whole lines of text, as a traceback is between two of its writes.
    fn may_continue(&self) -> bool {
        self.burst.as_ref().is_some_and(|Burst { bytes, is_over_ui, .. }| {
            *is_over_ui && bytes.ends_with(b"\n") && measure_plain_prefix(bytes) == bytes.len()
        })
    }
}

impl Observer for ErrorOverUi {
    fn event(&mut self, event: &Event, now: &PlaybackState, terminal: &Emulator) {
        match event {
            Event::Output(output) => {
                let burst = self.burst.get_or_insert_with(|| {
                    let row = Region::span(terminal.position().row, 0..terminal.size().cols);
                    Burst {
                        bytes: Vec::new(),
                        location: Location { region: Some(row), ..now.location_in_frame() },
                        is_over_ui: self.has_ui,
                        is_full_screen: terminal.modes().has(Mode::AlternateScreen),
                        is_cursor_hidden: !terminal.modes().has(Mode::CursorVisible),
                    }
                });
                let length = output.len().min(MAX_BURST_LENGTH - burst.bytes.len());
                burst.bytes.extend_from_slice(&output[..length]);
            }
            Event::Note(Note::Pause) if self.may_continue() => {}
            Event::Note(Note::Tty(_) | Note::Answer { .. }) | Event::Step(_) => {}
            Event::Note(Note::StepEnd(_)) if !self.may_continue() => {}
            _ => self.evaluate_burst(),
        }
    }

    fn frame(&mut self, _: &Frame, now: &PlaybackState, terminal: &Emulator) {
        let (damage, _) = terminal.committed();
        // A bare cast does not record raw mode, but the alternate screen implies it.
        let is_raw =
            now.tty.map_or(terminal.modes().has(Mode::AlternateScreen), |tty| !tty.canonical);
        self.has_ui = is_raw && (self.has_ui || damage.written > 0);
        self.last_frame_only_erased = damage.erased && damage.written == 0;
        self.has_erased |= is_raw && damage.erased;
    }

    fn end(&mut self, _: &PlaybackState, _: &Emulator) {
        self.evaluate_burst();
    }
}

impl Check for ErrorOverUi {
    fn report(&self, verdict: &mut Verdict) {
        self.crashes.report(verdict);
        self.log_lines.report(verdict);
        if self.has_erased {
            self.inline_log_lines.report(verdict);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Script;

    const FULL_SCREEN: &str = "\x1b[?1049h\x1b[?25l";
    const TRACEBACK: &str = "Traceback (most recent call last):\r\n";

    fn list_severities(setup: &str, bursts: &[&str]) -> Vec<Severity> {
        let script = Script::new().enter_raw_mode().out(&format!("{setup}menu\r\n")).key("j");
        let verdict = bursts.iter().fold(script, |script, burst| script.out(burst)).verdict();
        let findings = verdict.findings.iter().filter(|found| found.rule == Rule::ErrorOutput);
        findings.map(|finding| finding.severity).collect()
    }

    #[test]
    fn a_crash_is_an_error_and_a_log_line_a_warning() {
        assert_eq!(list_severities(FULL_SCREEN, &[TRACEBACK]), [Severity::Error]);
        let log_then_frame = "\x1b[33mWARN\x1b[m slow\r\n\x1b[Hmenu";
        assert_eq!(list_severities(FULL_SCREEN, &[log_then_frame]), [Severity::Warning]);
        assert_eq!(list_severities("\x1b[?1049h", &["INFO up\n"]), [Severity::Warning]);
    }

    #[test]
    fn a_message_without_a_level_counts_only_with_a_bare_line_feed() {
        let message = "cannot open the display";
        assert_eq!(list_severities(FULL_SCREEN, &[&format!("{message}\n")]), [Severity::Warning]);
        let then_frame = format!("{message}\n\x1b[m\x1b[?25l");
        assert_eq!(list_severities(FULL_SCREEN, &[&then_frame]), [Severity::Warning]);
        assert_eq!(list_severities(FULL_SCREEN, &[&format!("{message}\r\n")]), []);
        assert_eq!(list_severities(FULL_SCREEN, &[&format!("{message}\n\x08more")]), []);
    }

    #[test]
    fn a_traceback_in_several_bursts_is_quoted_whole() {
        let script = Script::new().enter_raw_mode().out(&format!("{FULL_SCREEN}menu"));
        let finding = script.out(TRACEBACK).out("KeyError: 3\r\n").verdict().findings.remove(0);
        assert!(finding.detail.unwrap().ends_with("KeyError: 3"));
    }

    #[test]
    fn an_app_that_displays_a_log_passes() {
        assert_eq!(list_severities("\x1b[?1049h", &[TRACEBACK]), []);
        assert_eq!(list_severities(FULL_SCREEN, &[&format!("\x1b[2;1H{TRACEBACK}")]), []);
        assert_eq!(list_severities(FULL_SCREEN, &["\r\nERROR: the next line"]), []);
        assert_eq!(list_severities(FULL_SCREEN, &["\x1b[H\x1b[J", TRACEBACK]), []);
    }

    #[test]
    fn an_inline_log_line_counts_only_under_a_live_area() {
        let (setup, line) = ("\x1b[?25l", "INFO built\r\n");
        assert_eq!(list_severities(setup, &[line, "\x1b[A\x1b[Jmenu\r\n"]), [Severity::Warning]);
        assert_eq!(list_severities(setup, &["\x1b[A\x1b[J", line, line, "menu\r\n"]), []);
        assert_eq!(list_severities(setup, &[line, line]), []);
    }

    #[test]
    fn log_lines_are_told_from_prose() {
        let log_lines = [
            "[2026-03-01T10:00:00Z WARN  app] slow",
            "12:00:01.5 [error] no route",
            "WARNING:root:slow",
            "2026/03/01 10:00:00 connected",
            "info(page_list): adjusting",
            "time=2026-03-01 level=INFO msg=up",
            r#"{"level":30,"msg":"up"}"#,
            "(node:41) DeprecationWarning: old",
            "/app/main.py:7: UserWarning: old",
        ];
        assert_eq!(log_lines.iter().find(|line| !is_log_line(line)), None);
        let prose = ["Information", "Error count 3", "ERRORS 0", "12:00 lunch", "3 warnings:"];
        assert_eq!(prose.iter().find(|line| is_log_line(line)), None);
    }
}
