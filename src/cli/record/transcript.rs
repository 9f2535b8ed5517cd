//! The steps of a recording, as a user would have written them.

use std::time::{Duration, Instant};

use frameaudit_analyzers::screen::Screen;

use super::password::{self, Piece, Stroke};
use crate::scenario::words;
use crate::session::environment::secrets::SecretVariable;

/// As most desktops have it.
const DOUBLE_CLICK: Duration = Duration::from_millis(400);
/// Half of the default timeout.
const SLOW: Duration = Duration::from_secs(5);
/// A held key makes lines of this many.
const KEYS_A_LINE: usize = 10;
const VARIABLE: &str = "PASSWORD";

#[derive(Default)]
pub struct Transcript {
    /// The words of each step, and how often in a row it was done.
    steps: Vec<(Vec<String>, usize)>,
    last_step: Option<Instant>,
    /// The run of text that is being typed.
    strokes: Vec<Stroke>,
    /// One for each variable.
    secrets: Vec<String>,
    snapshots: usize,
}

impl Transcript {
    pub fn step(&mut self, words: Vec<String>, now: Instant) {
        let is_quick = self.last_step.replace(now).is_some_and(|last| now < last + DOUBLE_CLICK);
        self.push(words, is_quick);
    }

    pub fn wait(&mut self, text: &str) {
        self.push_text("wait", text);
    }

    /// Gives the last step, which waits, time to spare if the default would be close.
    pub fn give_time(&mut self, took: Duration) {
        if let Some((words, _)) = self.steps.last_mut().filter(|_| took > SLOW) {
            words.splice(1..1, ["--timeout".to_owned(), format!("{}s", 3 * took.as_secs())]);
        }
    }

    /// Gives the step.
    pub fn snapshot(&mut self) -> String {
        self.snapshots += 1;
        let name = format!("screen-{}", self.snapshots);
        self.push_text("snapshot", &name);
        format!("snapshot {name}")
    }

    pub fn snapshots(&self) -> usize {
        self.snapshots
    }

    pub fn stroke(&mut self, stroke: Stroke) {
        self.strokes.push(stroke);
    }

    pub fn is_in_text(&self) -> bool {
        !self.strokes.is_empty()
    }

    /// Whether the last key of the run of text went to a prompt that hid it.
    pub fn is_in_secret(&self, last: &Screen) -> bool {
        password::hidden(&self.strokes, last).last() == Some(&true)
    }

    /// Writes down the run of text that led to this screen, and gives the secrets that it held.
    pub fn end_text(&mut self, last: &Screen) -> Vec<String> {
        let strokes = std::mem::take(&mut self.strokes);
        let (mut rest, mut secrets) = (&strokes[..], Vec::new());
        for alike in password::hidden(&strokes, last).chunk_by(|a, b| a == b) {
            let part = rest.split_off(..alike.len()).unwrap_or_default();
            let text = password::typed(part);
            match alike[0] {
                true if text.is_empty() => {}
                true => self.push_secret(secrets.push_mut(text)),
                false => self.push_plain(part),
            }
        }
        secrets
    }

    /// The variables that a replay needs.
    pub fn variables(&self) -> Vec<String> {
        (0..self.secrets.len()).map(variable).collect()
    }

    /// The same with their values.
    pub fn list_secret_variables(&self) -> Vec<SecretVariable> {
        let pairs = self.variables().into_iter().zip(self.secrets.iter().cloned());
        pairs.map(|(name, value)| SecretVariable { name, value, is_inherited: false }).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |(step, times): &(Vec<String>, usize)| {
            let more = match (step[0].as_str(), times) {
                (_, 1) => Vec::new(),
                ("key", _) => vec![step[1].clone(); times - 1],
                _ => vec!["--count".to_owned(), times.to_string()],
            };
            words::join(&[&step[..], &more].concat())
        };
        self.steps.iter().map(line).collect()
    }

    fn push_plain(&mut self, strokes: &[Stroke]) {
        let is_character = |stroke: &Stroke| matches!(stroke.piece, Piece::Character(..));
        for part in strokes.chunk_by(|a, b| is_character(a) && is_character(b)) {
            match &part[0].piece {
                _ if part.len() > 1 => self.push_text("type", &password::typed(part)),
                Piece::Paste(text) => self.push_text("paste", text),
                Piece::Character(key, _) | Piece::Edit(key) => {
                    self.push(vec!["key".to_owned(), key.to_string()], false)
                }
            }
        }
    }

    /// A password that is typed twice is one variable.
    fn push_secret(&mut self, secret: &str) {
        let index = self.secrets.iter().position(|known| known == secret).unwrap_or_else(|| {
            self.secrets.push(secret.to_owned());
            self.secrets.len() - 1
        });
        self.push(vec!["type".to_owned(), "--env".to_owned(), variable(index)], false);
    }

    fn push_text(&mut self, verb: &str, text: &str) {
        let words = [Some(verb), text.starts_with("--").then_some("--"), Some(text)];
        self.push(words.into_iter().flatten().map(str::to_owned).collect(), false);
    }

    fn push(&mut self, words: Vec<String>, is_quick: bool) {
        let most = match words[0].as_str() {
            "key" => KEYS_A_LINE,
            "scroll" => u16::MAX.into(),
            "click" if is_quick => 3,
            _ => 1,
        };
        match self.steps.last_mut() {
            Some((last, times)) if *last == words && *times < most => *times += 1,
            _ => self.steps.push((words, 1)),
        }
    }
}

fn variable(index: usize) -> String {
    if index == 0 { VARIABLE.to_owned() } else { format!("{VARIABLE}_{}", index + 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_wait_gets_a_timeout() {
        let mut transcript = Transcript::default();
        for (text, seconds) in [("Soon", 1), ("Late", 11)] {
            transcript.wait(text);
            transcript.give_time(Duration::from_secs(seconds));
        }
        let lines: Vec<_> = transcript.steps.iter().map(|(words, _)| words.join(" ")).collect();
        assert_eq!(lines, ["wait Soon", "wait --timeout 33s Late"]);
    }
}
