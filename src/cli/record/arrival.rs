//! What a user waited for. A replay that only let the app settle would go on too early.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use frameaudit_analyzers::screen::Screen;
use regex::Regex;

/// Settling waits out what comes sooner after a key.
const LATE: Duration = Duration::from_millis(300);
/// Text that changes this long after some words came shows an app that keeps changing by itself.
const AFTERMATH: Duration = Duration::from_millis(700);

/// Up to four words of letters. Numbers are likely to differ the next time.
static PHRASE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b\p{L}{4,}( \p{L}+){0,3}\b").expect("the pattern is fixed"));

pub struct Arrival {
    /// When the last input was sent, or the app launched.
    since: Instant,
    /// The text on the screen, and what it was just before it became late.
    text: String,
    early: String,
    words: Option<(String, Instant)>,
}

impl Default for Arrival {
    fn default() -> Self {
        Self { since: Instant::now(), text: String::new(), early: String::new(), words: None }
    }
}

impl Arrival {
    pub fn restart(&mut self, now: Instant) {
        (self.since, self.words) = (now, None);
        self.early.clone_from(&self.text);
    }

    pub fn see(&mut self, screen: &Screen, now: Instant) {
        let text = screen.text();
        if now < self.since + LATE {
            self.early.clone_from(&text);
        } else if text != self.text {
            let is_new = |words: &&str| !self.early.contains(words) && !self.text.contains(words);
            let newest = PHRASE.find_iter(&text).map(|found| found.as_str()).filter(is_new).last();
            let recent = self.words.take().filter(|(_, came)| now < *came + AFTERMATH);
            self.words = newest.map(|words| (words.to_owned(), now)).or(recent);
        }
        self.text = text;
    }

    /// Words that came late and are still there, and how long they took.
    pub fn awaited(&mut self, screen: &Screen) -> Option<(String, Duration)> {
        let (words, came) = self.words.take().filter(|(words, _)| screen.text().contains(words))?;
        Some((words, came - self.since))
    }
}

#[cfg(test)]
mod tests {
    use super::super::password::tests::screen;
    use super::*;

    fn awaited(screens: &[(u64, &str)]) -> Option<String> {
        let (mut arrival, start) = (Arrival::default(), Instant::now());
        arrival.restart(start);
        for (ms, text) in screens {
            arrival.see(&screen(text), start + Duration::from_millis(*ms));
        }
        arrival.awaited(&screen(screens.last().unwrap().1)).map(|(words, _)| words)
    }

    #[test]
    fn only_words_that_came_late_and_last_are_waited_for() {
        let loaded = [(9, "Loading"), (900, "Found stars: 20"), (950, "Found stars: 20\r\n>")];
        assert_eq!(awaited(&loaded).unwrap(), "Found stars");
        assert_eq!(awaited(&[(9, "Loading"), (90, "Found")]), None);
        assert_eq!(awaited(&[(9, "Time 10:00"), (1000, "Time 10:01")]), None);
        assert_eq!(awaited(&[(9, "1 init"), (1500, "2 cron"), (3000, "3 cron")]), None);
    }
}
