//! The words of one line: a verb, options, and the rest.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use frameaudit_analyzers::text;

/// Longer than any run should wait, and far from where a clock overflows.
const MAX_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

/// Splits as a shell does, except where a shell would silently drop what was surely meant as text.
pub fn split(line: &str) -> Result<Vec<String>> {
    let (mut guarded, mut quote, mut is_escaped) = (String::new(), None, false);
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        match (c, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            // No shell needs these escaped, so the backslash belongs to `\d` or `\.` or a path.
            ('\\', None)
                if after
                    .starts_with(|next: char| next.is_alphanumeric() || ".+^".contains(next)) =>
            {
                guarded.push('\\')
            }
            ('\\', None | Some('"')) => is_escaped = true,
            ('#', None) if !before.trim().is_empty() && is_number_or_color(after) => {
                guarded.push('\\')
            }
            _ => {}
        }
        guarded.push(c);
    }
    shell_words::split(&guarded).map_err(|_| anyhow!("a quote is not closed"))
}

/// As in `Item #2` and `--fg #ff0000`.
fn is_number_or_color(text: &str) -> bool {
    let word = text.split(char::is_whitespace).next().unwrap_or("");
    word.starts_with(|c: char| c.is_ascii_digit())
        || (word.len() == 6 && word.chars().all(|c| c.is_ascii_hexdigit()))
}

/// `500ms`, `2s`, `1m 30s`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    let duration = duration
        .with_context(|| format!("`{text}` is not a duration; write one such as 500ms or 2s"))?;
    ensure!(duration <= MAX_WAIT, "`{text}` is past the limit of 7 days");
    Ok(duration)
}

pub fn number<N: FromStr + PartialOrd + From<u8>>(text: &str) -> Result<N> {
    let number = text.parse().ok().filter(|number| *number >= N::from(1));
    number.with_context(|| format!("`{text}` is not a count; write a whole number from 1"))
}

/// What follows a step's verb. Each option is taken out as it is asked for.
pub struct Arguments {
    words: Vec<String>,
    /// What came after `--`.
    literal: Vec<String>,
    asked: Vec<String>,
}

impl Arguments {
    pub fn new(words: &[String]) -> Self {
        let end =
            words.iter().position(|word| word == "--" && words.len() > 1).unwrap_or(words.len());
        let literal = words.get(end + 1..).unwrap_or_default().to_vec();
        Self { words: words[..end].to_vec(), literal, asked: Vec::new() }
    }

    pub fn flag(&mut self, name: &str) -> bool {
        let option = format!("--{name}");
        let found = self.words.extract_if(.., |word| word.eq_ignore_ascii_case(&option)).count();
        self.asked.push(option);
        found > 0
    }

    pub fn value<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let option = format!("--{name}");
        let is_option = |word: &String| is_option_named(word, name);
        let Some(at) = self.words.iter().position(is_option) else {
            self.asked.push(option);
            return Ok(None);
        };
        let value = match self.words.remove(at).split_once('=') {
            Some((_, value)) => value.to_owned(),
            None if at < self.words.len() => self.words.remove(at),
            None => bail!("`{option}` needs a value"),
        };
        ensure!(!self.words.iter().any(is_option), "`{option}` is given twice");
        parse(&value).map(Some)
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.words.iter().any(|word| is_option_named(word, name))
    }

    /// Splits the words before each option of `names`, and keeps only those before the first.
    pub fn split_before(&mut self, names: &[&str]) -> Vec<Self> {
        self.asked.extend(names.iter().map(|name| format!("--{name}")));
        let is_start = |word: &String| names.iter().any(|name| is_option_named(word, name));
        let first = self.words.iter().position(is_start).unwrap_or(self.words.len());
        let rest = self.words.split_off(first);
        let build_part = |words: &[String]| Self {
            words: words.to_vec(),
            literal: Vec::new(),
            asked: self.asked.clone(),
        };
        rest.chunk_by(|_, next| !is_start(next)).map(build_part).collect()
    }

    /// Takes back what is left of a part from [`split_before`](Self::split_before).
    pub fn append(&mut self, part: Self) {
        self.words.extend(part.words);
    }

    /// The words that are left, once all options have been asked for.
    pub fn rest(&mut self) -> Result<Vec<String>> {
        let is_option = |word: &&String| {
            word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic))
        };
        if let Some(unknown) = self.words.iter().find(is_option) {
            let error =
                text::unknown_word("option", unknown, self.asked.iter().map(String::as_str));
            bail!("{error} (text that starts with `--` goes after a lone `--`)");
        }
        Ok(self.words.drain(..).chain(self.literal.drain(..)).collect())
    }

    /// The words that are left as one text, in which `--escapes` lets `\n` and its like stand.
    pub fn text(&mut self) -> Result<String> {
        let has_escapes = self.flag("escapes");
        let text = self.rest()?.join(" ");
        if has_escapes { unescape(&text) } else { Ok(text) }
    }
}

/// Whether `word` is `--NAME` or `--NAME=VALUE`.
pub fn is_option_named(word: &str, name: &str) -> bool {
    let option = word.split('=').next().and_then(|option| option.strip_prefix("--"));
    option.is_some_and(|option| option.eq_ignore_ascii_case(name))
}

const ESCAPES: [(char, char); 5] =
    [('\\', '\\'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('e', '\x1b')];

pub fn unescape(text: &str) -> Result<String> {
    let mut characters = text.chars();
    let mut plain = String::new();
    while let Some(c) = characters.next() {
        if c != '\\' {
            plain.push(c);
            continue;
        }
        let letter = characters.next();
        let found = ESCAPES.iter().find(|(known, _)| Some(*known) == letter);
        plain.push(
            found.context(r"a backslash must be followed by n, r, t, e or another backslash")?.1,
        );
    }
    Ok(plain)
}

/// Words as one line that [`split`] gives back, with `--escapes` if they hold a line break.
pub fn join(words: &[String]) -> String {
    let is_escaped = words.iter().any(|word| word == "--escapes");
    let escape =
        |c: char| match ESCAPES.iter().find(|(_, plain)| *plain == c && !(is_escaped && c == '\\'))
        {
            Some((letter, _)) => format!("\\{letter}"),
            None => c.to_string(),
        };
    if !words.iter().any(|word| word.contains(['\n', '\r'])) {
        return shell_words::join(words);
    }
    let mut words: Vec<String> =
        words.iter().map(|word| word.chars().map(escape).collect()).collect();
    if !is_escaped {
        words.insert(1, "--escapes".to_owned());
    }
    shell_words::join(words)
}
