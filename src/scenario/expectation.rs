//! What `wait` and `expect` look for.

use anyhow::{Result, ensure};
use frameaudit_analyzers::screen::{Locator, Screen, Selector};
use frameaudit_analyzers::text;

use super::locator::parse_locator;
use super::words::{self, Arguments};

/// Where the text is looked for. Each but the default is an option of that name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    #[default]
    Screen,
    /// The history rows, then the screen.
    History,
    Title,
    Clipboard,
}

#[derive(Clone, Debug)]
pub struct Expectation {
    pub locator: Locator,
    pub subject: Subject,
    /// The exact number of matches; `--gone` is 0. `None` asks for at least one.
    pub count: Option<usize>,
}

impl Expectation {
    /// Takes all of `arguments`. None if they select nothing.
    pub(super) fn parse(arguments: &mut Arguments) -> Result<Option<Self>> {
        let count = arguments
            .value("count", |count| if count == "0" { Ok(0) } else { words::number(count) })?;
        let is_gone = arguments.flag("gone");
        ensure!(!(is_gone && count.is_some()), "`--gone` means `--count 0`; give only one of them");
        let count = count.or(is_gone.then_some(0));
        let mut subjects = [Subject::History, Subject::Title, Subject::Clipboard]
            .into_iter()
            .filter(|subject| arguments.flag(&subject.to_string()));
        let subject = subjects.next().unwrap_or_default();
        ensure!(
            subjects.next().is_none(),
            "give only one of `--history`, `--title` and `--clipboard`"
        );
        let Some(locator) = parse_locator(arguments)? else { return Ok(None) };
        ensure!(
            matches!(subject, Subject::Screen | Subject::History)
                || matches!(locator.0[..], [Selector::Text(_)]),
            "`--{subject}` reads plain text, so it takes no region, style, link or other selector"
        );
        Ok(Some(Self { locator, subject, count }))
    }

    /// Why `content`, the title or the clipboard, does not meet it; none if it does.
    pub fn evaluate_text(&self, content: &str) -> Option<String> {
        let pattern = self.locator.get_plain_pattern().expect("`parse` requires one");
        let (subject, match_count) = (self.subject, pattern.count_matches(content));
        let is_met = self.count.map_or(match_count > 0, |count| count == match_count);
        (!is_met).then(|| {
            let (times, content) = (text::count(match_count, "time"), text::excerpt(content, 200));
            format!("{pattern} occurs {times} in the {subject}, which is \"{content}\"")
        })
    }

    /// Why the screen does not meet it; none if it does.
    pub fn unmet(&self, screen: &Screen) -> Option<String> {
        let matches = match self.locator.find_or_explain(screen) {
            Ok(matches) => matches,
            Err(_) if self.count == Some(0) => return self.locator.check_regions(screen).err(),
            Err(reason) => return Some(reason),
        };
        let expected = self.count.filter(|&expected| expected != matches.len())?;
        let (subject, scope) = self.locator.describe(screen);
        let position =
            matches[0].regions.first().map_or_default(|span| format!(" at {}", span.first));
        Some(match expected {
            0 => format!("{subject} is still {scope},{position}"),
            _ => {
                let times = text::count(matches.len(), "time");
                format!("{subject} occurs {times} {scope}, first{position}; expected {expected}")
            }
        })
    }
}
