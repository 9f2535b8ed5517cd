//! Spells a command or a step so that it replays, with the names of secrets in place of their values.

use std::ffi::OsStr;

use crate::scenario::{Input, Operation, Step, Typed, words};
use crate::session::environment::secrets::{SecretVariable, contains_secret};

/// The options of a step that reads text whose value is the next word.
const VALUE_OPTIONS: [&str; 8] =
    ["--region", "--fg", "--bg", "--timeout", "--button", "--count", "--link", "--nth"];

enum Piece<'a> {
    Text(&'a str),
    Secret(&'a SecretVariable),
}

/// Cuts `text` at each value of `variables`, the longest first.
fn split_at_secrets<'a>(text: &'a str, variables: &'a [SecretVariable]) -> Vec<Piece<'a>> {
    let contained = variables.iter().filter(|variable| contains_secret(text, variable));
    let longest = contained.min_by_key(|variable| std::cmp::Reverse(variable.value.len()));
    let Some(variable) = longest else {
        return if text.is_empty() { Vec::new() } else { vec![Piece::Text(text)] };
    };
    let mut pieces = Vec::new();
    for (index, between) in text.split(&variable.value).enumerate() {
        pieces.extend((index > 0).then_some(Piece::Secret(variable)));
        pieces.extend(split_at_secrets(between, variables));
    }
    pieces
}

/// Whether a scenario can hold `word` as it is.
pub fn is_storable(word: &OsStr, variables: &[SecretVariable]) -> bool {
    word.to_str()
        .is_some_and(|text| !variables.iter().any(|variable| contains_secret(text, variable)))
}

/// `word` for `sh`, which expands the variables and the bytes that are not UTF-8.
pub fn quote_for_shell(word: &OsStr, variables: &[SecretVariable]) -> String {
    let mut quoted = String::new();
    for chunk in word.as_encoded_bytes().utf8_chunks() {
        for piece in split_at_secrets(chunk.valid(), variables) {
            quoted += &match piece {
                Piece::Text(text) => shell_words::quote(text).into_owned(),
                Piece::Secret(variable) => format!("\"${{{}:?}}\"", variable.name),
            };
        }
        quoted.extend(chunk.invalid().iter().map(|byte| format!("\"$(printf '\\{byte:o}')\"")));
    }
    if quoted.is_empty() { "''".to_owned() } else { quoted }
}

/// The lines that do what `step` does without a secret's value. None if it has no such value.
pub fn substitute_step(step: &Step, variables: &[SecretVariable]) -> Option<String> {
    let all_words = words::split(step.action.as_str()).ok()?;
    let (verb, arguments) = all_words.split_first()?;
    match &step.operation {
        Operation::Input(Input::Type(Typed::Text(text)) | Input::Paste(Typed::Text(text))) => {
            let format_line = |piece| {
                let arguments = match piece {
                    Piece::Text(text) => [verb, "--", text],
                    Piece::Secret(variable) => [verb, "--env", variable.name.as_str()],
                };
                words::join(&arguments.map(str::to_owned))
            };
            let lines = split_at_secrets(text, variables).into_iter().map(format_line);
            (!is_storable(text.as_ref(), variables)).then(|| Vec::from_iter(lines).join("\n"))
        }
        Operation::Wait(_)
        | Operation::Expect(_)
        | Operation::WaitLog(_)
        | Operation::Mask(_)
        | Operation::Input(Input::Click { .. } | Input::Hover { .. }) => {
            substitute_pattern(verb, arguments, variables)
        }
        _ => None,
    }
}

/// The step with a regular expression in which any text of the same length stands for a secret.
fn substitute_pattern(
    verb: &str,
    arguments: &[String],
    variables: &[SecretVariable],
) -> Option<String> {
    // The options and the words of the text, for the first search and for each `--find`.
    let mut searches = vec![(Vec::new(), Vec::new())];
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(word) = arguments.next() {
        let last = searches.len() - 1;
        if word == "--" {
            searches[0].1.extend(arguments.by_ref());
        } else if words::is_option_named(word, "find") {
            let text = word.split_once('=').map(|(_, text)| text).or_else(|| arguments.next());
            searches.push((Vec::new(), Vec::from_iter(text)));
        } else if word.starts_with("--") {
            let takes_value = VALUE_OPTIONS.iter().any(|option| word.eq_ignore_ascii_case(option));
            searches[last].0.push(word.to_owned());
            searches[last].0.extend(arguments.by_ref().take(takes_value.into()).map(str::to_owned));
        } else {
            searches[last].1.push(word);
        }
    }
    if searches.iter().all(|(_, words)| is_storable(words.join(" ").as_ref(), variables)) {
        return None;
    }
    let (mut line, mut literal) = (vec![verb.to_owned()], Vec::new());
    for (index, (mut options, words)) in searches.into_iter().enumerate() {
        let mut text = words.join(" ");
        if !is_storable(text.as_ref(), variables) {
            let is_regex = options.iter().any(|word| words::is_option_named(word, "regex"));
            let pieces = split_at_secrets(&text, variables).into_iter().map(|piece| match piece {
                Piece::Text(text) if is_regex => text.to_owned(),
                Piece::Text(text) => regex::escape(text),
                Piece::Secret(variable) => format!(".{{{}}}", variable.value.chars().count()),
            });
            text = pieces.collect();
            options.extend((!is_regex).then(|| "--regex".to_owned()));
        }
        match index {
            0 if text.is_empty() => {}
            0 => literal = vec!["--".to_owned(), text],
            _ => line.push(format!("--find={text}")),
        }
        line.extend(options);
    }
    let line = words::join(&[line, literal].concat());
    Some(if line.parse::<Step>().is_ok() { line } else { format!("# {line}") })
}
