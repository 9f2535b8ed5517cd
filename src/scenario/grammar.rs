//! From the words of a line to a step.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use frameaudit_analyzers::recording::Verb;
use frameaudit_analyzers::screen::{Mask, Pattern};
use frameaudit_analyzers::text;

use super::locator::parse_locator;
use super::step::{Input, Operation, Spot, Step, Typed};
use super::words::{self, Arguments};
use super::{Expectation, ScreenshotFormat};

use crate::scenario::input::Modifiers;

fn get_usage(verb: Verb) -> &'static str {
    match verb {
        Verb::Key => "key NAME...",
        Verb::Type => "type TEXT, or type --env NAME",
        Verb::Paste => "paste TEXT, or paste --env NAME",
        Verb::Click => "click COL,ROW, or click --text TEXT",
        Verb::Hover => "hover COL,ROW, or hover --text TEXT",
        Verb::Drag => "drag COL,ROW COL,ROW",
        Verb::Scroll => "scroll up|down|left|right [COL,ROW] [COUNT]",
        Verb::Focus => "focus in|out",
        Verb::Theme => "theme KEY",
        Verb::Resize => "resize COLSxROWS",
        Verb::Signal => "signal NAME",
        Verb::Sleep => "sleep DURATION",
        Verb::Wait => "wait TEXT, wait --frames N, or wait --log TEXT",
        Verb::Expect => "expect TEXT",
        Verb::Mask => "mask COL,ROW-COL,ROW, or mask --regex RE",
        Verb::Snapshot => "snapshot NAME",
        Verb::Screenshot => "screenshot FILE",
        Verb::Exit => "exit [CODE]",
    }
}

impl Step {
    /// Files are relative to `base`.
    pub fn from_words(words: &[String], base: &Path) -> Result<Self> {
        let (verb, rest) = words.split_first().context("the step is empty")?;
        let verb: Verb = verb.parse()?;
        let mut arguments = Arguments::new(rest);
        let timeout = arguments.value("timeout", words::duration)?;
        let operation = Parser { verb, arguments }.action(base)?;
        let text = match &operation {
            // An `Action` has the code as its second word.
            Operation::Exit(code) => {
                let timeout = timeout
                    .map(|timeout| format!("--timeout={}", humantime::format_duration(timeout)));
                words::join(&Vec::from_iter(
                    ["exit".into(), code.to_string()].into_iter().chain(timeout),
                ))
            }
            _ => words::join(&[&[verb.to_string()], rest].concat()),
        };
        Ok(Self { action: text.into(), operation, timeout })
    }

    /// The steps of one line: one for each key of `keys`, and otherwise one.
    pub fn parse_words(words: &[String], base: &Path) -> Result<Vec<Self>> {
        match words.split_first() {
            Some((first, names)) if first.eq_ignore_ascii_case("keys") => {
                Self::keys(&names.join(" "))
            }
            _ => Ok(vec![Self::from_words(words, base)?]),
        }
    }

    /// The steps of lines that are not in a scenario file.
    pub fn parse_lines(lines: &[impl AsRef<str>], base: &Path) -> Result<Vec<Self>> {
        let mut steps = Vec::new();
        for line in lines.iter().map(AsRef::as_ref) {
            let parsed = words::split(line).and_then(|words| Self::parse_words(&words, base));
            steps.extend(parsed.with_context(|| format!("step `{line}`"))?);
        }
        Ok(steps)
    }

    /// A step for each of the names, which are separated by blanks and need no quotes.
    pub fn keys(names: &str) -> Result<Vec<Self>> {
        let step =
            |name: &str| Self::from_words(&["key".to_owned(), name.to_owned()], Path::new(""));
        names.split_whitespace().map(step).collect()
    }
}

impl FromStr for Step {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        Self::from_words(&words::split(line)?, Path::new(""))
    }
}

struct Parser {
    verb: Verb,
    arguments: Arguments,
}

impl Parser {
    fn misuse(&self) -> Error {
        anyhow::anyhow!("write this step as: {}", get_usage(self.verb))
    }

    fn exactly<const N: usize>(&mut self) -> Result<[String; N]> {
        self.arguments.rest()?.try_into().map_err(|_| self.misuse())
    }

    fn one<T: FromStr<Err = Error>>(&mut self) -> Result<T> {
        self.exactly().and_then(|[word]| word.parse())
    }

    fn text(&mut self) -> Result<String> {
        Some(self.arguments.text()?).filter(|text| !text.is_empty()).ok_or_else(|| self.misuse())
    }

    fn pattern(&mut self) -> Result<Pattern> {
        if self.arguments.flag("regex") {
            Pattern::regex(&self.text()?)
        } else {
            self.text().map(Pattern::Text)
        }
    }

    fn typed(&mut self) -> Result<Typed> {
        match self.arguments.value("env", |name| Ok(name.to_owned()))? {
            Some(name) => self.exactly().map(|[]| Typed::Secret(name)),
            None => self.text().map(Typed::Text),
        }
    }

    fn modifiers(&mut self) -> Modifiers {
        let given = Modifiers::NAMED.into_iter().filter(|(name, _)| self.arguments.flag(name));
        given.map(|(_, modifier)| modifier).collect()
    }

    fn expectation(&mut self) -> Result<Expectation> {
        Expectation::parse(&mut self.arguments)?.ok_or_else(|| self.misuse())
    }

    fn action(mut self, base: &Path) -> Result<Operation> {
        Ok(match self.verb {
            Verb::Key => {
                let hold = self.arguments.value("hold", words::duration)?;
                let keys = self
                    .arguments
                    .rest()?
                    .iter()
                    .map(|name| name.parse())
                    .collect::<Result<Vec<_>>>()?;
                ensure!(
                    !keys.is_empty(),
                    "{}; `#` starts a comment unless it is quoted",
                    self.misuse()
                );
                Operation::Input(Input::Keys { keys, hold })
            }
            Verb::Type => Operation::Input(Input::Type(self.typed()?)),
            Verb::Paste => Operation::Input(Input::Paste(self.typed()?)),
            Verb::Click | Verb::Drag => Operation::Input(self.button()?),
            Verb::Hover => {
                let modifiers = self.modifiers();
                Operation::Input(Input::Hover { at: self.parse_spot()?, modifiers })
            }
            Verb::Scroll => Operation::Input(self.scroll()?),
            Verb::Focus => match self.exactly()?.map(|word| word.to_ascii_lowercase()) {
                [word] if word == "in" || word == "out" => {
                    Operation::Input(Input::Focus(word == "in"))
                }
                [word] => return Err(text::unknown_word("focus change", &word, ["in", "out"])),
            },
            Verb::Theme => Operation::Theme(self.one()?),
            Verb::Resize => Operation::Input(Input::Resize(self.one()?)),
            Verb::Signal => Operation::Input(Input::Signal(self.one()?)),
            Verb::Sleep => Operation::Sleep(words::duration(&self.text()?)?),
            Verb::Wait => match self.arguments.value("frames", words::number)? {
                Some(count) => self.exactly().map(|[]| Operation::WaitFrames(count))?,
                None if self.arguments.flag("log") => Operation::WaitLog(self.pattern()?),
                None => Operation::Wait(self.expectation()?),
            },
            Verb::Expect => Operation::Expect(self.expectation()?),
            Verb::Mask if self.arguments.flag("regex") => {
                let source = self.text()?;
                Pattern::regex(&source)?;
                Operation::Mask(Mask::Regex(source))
            }
            Verb::Mask => Operation::Mask(Mask::Region(self.one()?)),
            Verb::Snapshot => {
                let region = self.arguments.value("region", str::parse)?;
                let fuzz = self.arguments.value("fuzz", super::settings::percent)?;
                let has_history = self.arguments.flag("history");
                let [name] = self.exactly()?;
                let is_plain = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
                if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
                    bail!(
                        "a snapshot's name is part of a file's name: use letters, digits, `-`, `_` and inner dots, not `{name}`"
                    );
                }
                Operation::Snapshot { name, region, fuzz, has_history }
            }
            Verb::Screenshot => {
                let region = self.arguments.value("region", str::parse)?;
                let has_history = self.arguments.flag("history");
                let file = self.exactly().map(|[file]| base.join(file))?;
                ScreenshotFormat::from_path(&file)?;
                Operation::Screenshot { file, region, has_history }
            }
            Verb::Exit => match &self.arguments.rest()?[..] {
                [] => Operation::Exit(0),
                [code] => Operation::Exit(
                    code.parse::<u8>()
                        .ok()
                        .with_context(|| format!("`{code}` is not an exit code from 0 to 255"))?
                        .into(),
                ),
                _ => return Err(self.misuse()),
            },
        })
    }

    fn button(&mut self) -> Result<Input> {
        let button = self.arguments.value("button", str::parse)?.unwrap_or_default();
        let modifiers = self.modifiers();
        if self.verb == Verb::Drag {
            let [from, to] = self.exactly()?;
            return Ok(Input::Drag { from: from.parse()?, to: to.parse()?, button, modifiers });
        }
        let count = self.arguments.value("count", words::number)?.unwrap_or(1);
        Ok(Input::Click { at: self.parse_spot()?, button, modifiers, count })
    }

    fn parse_spot(&mut self) -> Result<Spot> {
        if self.arguments.flag("text") || self.arguments.has_option("find") {
            parse_locator(&mut self.arguments)?.map(Spot::Text).ok_or_else(|| self.misuse())
        } else {
            self.one().map(Spot::At)
        }
    }

    fn scroll(&mut self) -> Result<Input> {
        let modifiers = self.modifiers();
        let mut count = self.arguments.value("count", words::number)?;
        let mut at = self.arguments.value("at", str::parse)?;
        let rest = self.arguments.rest()?;
        let (direction, rest) = rest.split_first().ok_or_else(|| self.misuse())?;
        for word in rest {
            match word.contains(',') {
                true if at.is_none() => at = Some(word.parse()?),
                false if count.is_none() => count = Some(words::number(word)?),
                _ => return Err(self.misuse()),
            }
        }
        Ok(Input::Scroll {
            direction: direction.parse()?,
            at,
            modifiers,
            count: count.unwrap_or(1),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(line: &str) -> String {
        format!("{:#}", line.parse::<Step>().unwrap_err())
    }

    fn typed(line: &str) -> String {
        match line.parse::<Step>().unwrap().operation {
            Operation::Input(Input::Type(typed)) => typed.text().unwrap(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_step_reads_back_from_its_own_text() {
        let texts = [
            ("TYPE hello  world # greet", "hello world"),
            (r"type 'a\n #b'", r"a\n #b"),
            (r"type --escapes 'a\n\\'", "a\n\\"),
            ("type 'a\\\nb'", "a\\\nb"),
            ("type -- --force", "--force"),
            ("type --", "--"),
            ("type ls -l", "ls -l"),
            (r"type \d+\. \\w a\ b #2 #note", r"\d+\. \w a b #2"),
            (r##"type "\"#1" '\d' # it's"##, r##""#1 \d"##),
        ];
        for (line, text) in texts {
            let again = line.parse::<Step>().unwrap().to_string();
            assert!(!again.contains('\n'));
            assert_eq!((typed(line), typed(&again)), (text.into(), text.into()));
        }
    }

    #[test]
    fn a_colour_starts_no_comment() {
        let step: Step = "expect ok --fg #00ff00 --bg #000000 # green".parse().unwrap();
        assert_eq!(step.to_string(), "expect ok --fg '#00ff00' --bg '#000000'");
    }

    #[test]
    fn mistakes_name_their_cure() {
        assert!(error("wiat x").contains("did you mean `wait`"));
        assert!(error("expect x --blod").contains("did you mean `--bold`"));
        assert!(error("signal TREM").contains("did you mean `TERM`"));
        assert!(error("drag 1,1").contains("drag COL,ROW COL,ROW"));
        assert!(error("wait ''").contains("wait TEXT"));
        assert!(error("sleep soon").contains("500ms"));
        assert!(error("sleep 1e18").contains("limit"));
        assert!(error("snapshot ../up").contains("file's name"));
        assert!(error("type 'open").contains("quote"));
        assert!(error("wait --regex '('").contains("regular expression"));
    }
}
