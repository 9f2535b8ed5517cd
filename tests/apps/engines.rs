//! Each profile holds the same history, screen and cursor as the terminal that it describes.

use std::sync::LazyLock;

use frameaudit_analyzers::Size;
use frameaudit_analyzers::recording::{Event, Recording};
use frameaudit_analyzers::terminal::{Capabilities, ProfileName, Terminal};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_width::UnicodeWidthChar;

use crate::harness::{Ran, Sandbox, fixture};
use crate::support::{app, installed, python};

/// The rest are defects of the engines, which `docs/terminal.md` lists.
const MIN_EQUAL_SHARE: f64 = 0.99;
const RANDOM_CASE_COUNT: u64 = 150;
const SENTENCE: &str = "the quick brown fox jumps over the lazy dog, again and again and again";

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Operation {
    Output(String),
    Resize([u16; 2]),
}

#[derive(Clone, Serialize)]
struct Case {
    size: [u16; 2],
    operations: Vec<Operation>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct State {
    /// History, then the screen.
    rows: Vec<String>,
    cursor: [u16; 2],
}

impl State {
    /// Removes what differs only in how an engine is read: trailing blanks, the normalization
    /// form, and half a wide character in the last column.
    fn normalize(mut self, size: Size, history_cols: u16) -> Self {
        let history_row_count = self.rows.len().saturating_sub(size.rows.into());
        for (index, row) in self.rows.iter_mut().enumerate() {
            let cols = if index < history_row_count { history_cols } else { size.cols };
            let mut width = 0;
            let fitting = row.nfc().take_while(|character| {
                width += character.width().unwrap_or(0);
                width <= cols.into()
            });
            *row = fitting.collect::<String>().trim_end().to_owned();
        }
        while self.rows.pop_if(|row| row.is_empty()).is_some() {}
        self
    }
}

fn generate_line(rng: &mut fastrand::Rng) -> String {
    let word_count = rng.u8(..10);
    let generate_word = |_| {
        let word: String = (0..rng.u8(1..=8)).map(|_| rng.alphanumeric()).collect();
        let word = match rng.u8(..20) {
            0 => "日本語".chars().take(rng.usize(1..=3)).collect(),
            1 => word + "e\u{301}",
            2 => format!("\x1b[3{}m{word}\x1b[m", rng.u8(1..7)),
            _ => word,
        };
        word + if rng.u8(..5) > 0 { " " } else { "" }
    };
    (0..word_count).map(generate_word).collect()
}

/// Lines of text among the erases and cursor movements that inline apps use.
fn generate_output(rng: &mut fastrand::Rng) -> String {
    let mut output = String::new();
    for _ in 0..rng.u8(1..=6) {
        let count = rng.usize(1..=3);
        output += &match rng.u8(..48) {
            0 | 1 => "\r\x1b[K".to_owned(),
            2 | 3 => format!("\r\x1b[{count}A\x1b[J"),
            4 | 5 => "\x1b[2K\x1b[A".repeat(count) + "\x1b[2K\x1b[G",
            6 => ["\x1b[H\x1b[2J", "\x1b[H\x1b[J", "\x1b[2S"][count - 1].to_owned(),
            _ => String::new(),
        };
        output += &generate_line(rng);
        output += if rng.u8(..7) > 0 { "\r\n" } else { "" };
    }
    if rng.u8(..10) == 0 {
        output += &format!("\x1b[{}A", rng.u8(1..=3));
    }
    output
}

/// Every width is a multiple of `col_step`.
fn generate_case(seed: u64, col_step: u16) -> Case {
    let mut rng = fastrand::Rng::with_seed(seed);
    let generate_size =
        |rng: &mut fastrand::Rng| [rng.u16(8..=40).next_multiple_of(col_step), rng.u16(3..=12)];
    let mut size = generate_size(&mut rng);
    let mut case = Case { size, operations: Vec::new() };
    for _ in 0..4 {
        let [cols, rows] = generate_size(&mut rng);
        size = [[cols, rows], [cols, size[1]], [size[0], rows]][rng.usize(..3)];
        case.operations.push(Operation::Output(generate_output(&mut rng)));
        case.operations.push(Operation::Resize(size));
    }
    case
}

/// Records `command` while `text` is typed and `key` is pressed between resizes.
fn record_case(command: &str, ready_text: &str, text: &str, key: &str) -> Case {
    let mut scenario = format!("command {command}\nsize 60x12\n\nwait '{ready_text}'\n");
    for size in ["40x12", "72x16", "32x8", "60x12"] {
        scenario += &format!("type '{text}'\nresize {size}\nsleep 100ms\nkey {key}\n");
    }
    let sandbox = Sandbox::new();
    sandbox.write("app.scenario", scenario);
    let ran = sandbox.run("run app.scenario --out run --format json --timeout 60s");
    let mut operations = Vec::new();
    let mut output = Vec::new();
    for event in Recording::open(&sandbox.path("run")).unwrap() {
        let event = event.unwrap().1;
        if matches!(event, Event::Step(_) | Event::Resize(_)) && !output.is_empty() {
            operations.push(Operation::Output(String::from_utf8_lossy(&output).into_owned()));
            output.clear();
        }
        match event {
            Event::Output(bytes) => output.extend_from_slice(&bytes),
            Event::Resize(size) => operations.push(Operation::Resize([size.cols, size.rows])),
            _ => {}
        }
    }
    let resizes = operations.iter().filter(|operation| matches!(operation, Operation::Resize(_)));
    assert_eq!(resizes.count(), 4, "{command}: {ran}");
    Case { size: [60, 12], operations }
}

static APP_CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let (quoted, lines) = (format!("\"{SENTENCE}\""), format!("seq -f \"%g {SENTENCE}\""));
    vec![
        record_case("bash --norc", "bash-", &format!("echo {SENTENCE}"), "enter"),
        record_case(&format!("{} -q", python()), ">>>", &quoted, "enter"),
        record_case("node", "> ", &quoted, "enter"),
        record_case(&format!("sh -c '{lines} 200 | less -X'"), "fox", "jj", "space"),
        record_case(
            &format!("sh -c '{lines} 9; seq 999 | fzf --height 6'"),
            "999/",
            "1",
            "backspace",
        ),
        record_case("top -d 600", "PID", "1", "space"),
        record_case(&app("ink"), "Welcome", "2n", "1"),
    ]
});

fn replay_in_engine(profile: ProfileName, cases: &[Case]) -> Vec<Vec<State>> {
    let sandbox = Sandbox::new();
    sandbox.write("cases.json", serde_json::to_string(cases).unwrap());
    let mut command =
        sandbox.program(if profile == ProfileName::Xterm { "xvfb-run" } else { "env" });
    if profile == ProfileName::Xterm {
        // The server would restart each time that its only client exits.
        command.args(["-a", "-s", "-noreset"]);
    }
    let engine = if profile == ProfileName::Vscode { "xtermjs" } else { profile.into() };
    command.env("LC_ALL", "C.UTF-8").args(["node", &fixture("engines/replay.mjs"), "cases.json"]);
    command.args([engine, &installed("tmux/bin/tmux")]);
    serde_json::from_value(Ran::of(&mut command).exits(0).json()).unwrap()
}

/// The share of operations after which the profile and its engine hold the same state.
fn measure_agreement(profile: ProfileName, label: &str, cases: &[Case]) -> f64 {
    let (mut equal_count, mut total_count) = (0, 0);
    for (index, (case, states)) in cases.iter().zip(replay_in_engine(profile, cases)).enumerate() {
        let capabilities = Capabilities { terminal: profile, ..Capabilities::default() };
        let mut terminal = Terminal::new(Size::new(case.size[0], case.size[1]), capabilities);
        let (mut min_cols, mut has_differed) = (case.size[0], false);
        assert_eq!(states.len(), case.operations.len());
        for (operation, expected) in case.operations.iter().zip(states) {
            match operation {
                Operation::Output(text) => terminal.feed(text.as_bytes(), |_, _| {}),
                Operation::Resize([cols, rows]) => {
                    terminal.emulator.resize(Size::new(*cols, *rows))
                }
            }
            let emulator = &mut terminal.emulator;
            emulator.commit();
            let (size, pos) = (emulator.size(), emulator.position());
            let text = emulator.add_history(emulator.screen()).text();
            let actual = State {
                rows: text.lines().map(str::to_owned).collect(),
                cursor: [pos.col, pos.row],
            };
            // xterm's printer reads past the end of a history row that is narrower than the screen.
            min_cols = min_cols.min(size.cols);
            let history_cols = if profile == ProfileName::Xterm { min_cols } else { size.cols };
            let [actual, expected] =
                [actual, expected].map(|state| state.normalize(size, history_cols));
            total_count += 1;
            if actual == expected {
                equal_count += 1;
            } else if !std::mem::replace(&mut has_differed, true) {
                println!("{label} case {index}, after {operation:?}:\n{actual:?}\n{expected:?}");
            }
        }
    }
    println!("{profile}, {label}: {equal_count} of {total_count} states are equal");
    f64::from(equal_count) / f64::from(total_count)
}

fn assert_agreement(profile: ProfileName) {
    // xterm allocates rows in multiples of 4 cells, and shows stale cells from that padding.
    let col_step = if profile == ProfileName::Xterm { 4 } else { 1 };
    let random: Vec<_> = (0..RANDOM_CASE_COUNT).map(|seed| generate_case(seed, col_step)).collect();
    let shares = [
        measure_agreement(profile, "apps", &APP_CASES),
        measure_agreement(profile, "random", &random),
    ];
    assert!(shares.iter().all(|&share| share >= MIN_EQUAL_SHARE), "{profile}: {shares:?}");
}

#[test]
fn xterm_agrees_with_its_engine() {
    assert_agreement(ProfileName::Xterm);
}

#[test]
fn tmux_agrees_with_its_engine() {
    assert_agreement(ProfileName::Tmux);
}

#[test]
fn alacritty_agrees_with_its_engine() {
    assert_agreement(ProfileName::Alacritty);
}

#[test]
fn ghostty_agrees_with_its_engine() {
    assert_agreement(ProfileName::Ghostty);
}

#[test]
fn vscode_agrees_with_its_engine() {
    assert_agreement(ProfileName::Vscode);
}
