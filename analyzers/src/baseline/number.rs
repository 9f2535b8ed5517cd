//! Number formats, such as `#.0%` or `00:00:00`. `docs/baselines.md` describes the syntax.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

/// An integer with thousands separators, or any run of digits.
static DIGITS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]{1,3}(,[0-9]{3})+\b|[0-9]+").expect("the regex is valid"));
static FRACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"#(\.0+)?").expect("the regex is valid"));
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)#,###|\.\*|[AP]M|[ap]m|.").expect("the regex is valid"));
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[0-9][0-9.,]*([kKMGT]i?B?|B|[nuµm]?s|m|h)?$").expect("the regex is valid")
});

/// `text` without its sign and its numbers: equal for `9.5ms` and `-12ms`.
pub fn get_skeleton(text: &str) -> String {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return text.to_owned();
    }
    let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',');
    let mut chars: Vec<char> = strip_sign(text).chars().collect();
    chars.dedup_by(|a, b| is_numeric(*a) && is_numeric(*b));
    chars.into_iter().map(|c| if is_numeric(c) { '#' } else { c }).collect()
}

fn strip_sign(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// Whether `values` are one quantity: they differ only in digits, or in a unit of size or time.
pub fn is_quantity(values: &[String]) -> bool {
    let skeleton = get_skeleton(&values[0]);
    values.iter().all(|value| QUANTITY.is_match(value))
        || (skeleton.contains('#') && values.iter().all(|value| get_skeleton(value) == skeleton))
}

fn infer_format(value: &str) -> String {
    let value = strip_sign(value);
    let is_decimal = value.matches('.').count() == 1;
    let replace = |found: &Captures| {
        let (digits, before) = (&found[0], &value[..found.get_match().start()]);
        let has_fixed_width = before.ends_with([':', '-', ','])
            || (is_decimal && before.ends_with('.'))
            || (digits.len() > 1 && digits.starts_with('0'));
        match (digits.contains(','), has_fixed_width) {
            (true, _) => "#,###".to_owned(),
            (_, true) => "0".repeat(digits.len()),
            _ => "#".to_owned(),
        }
    };
    DIGITS.replace_all(value, replace).into_owned()
}

/// The fewest formats that accept all `values`.
pub fn infer_formats(values: &[String]) -> Vec<String> {
    let sign = if values.iter().any(|value| value.starts_with(['-', '+'])) { "±" } else { "" };
    let mut candidates: Vec<_> =
        values.iter().map(|value| (format!("{sign}{}", infer_format(value)), value)).collect();
    // Only some values show padding or grouping, and their formats accept the other values.
    candidates.sort_by_key(|(format, _)| !format.contains(',') && format.contains('#'));
    let (mut formats, mut regexes) = (Vec::<String>::new(), Vec::<Regex>::new());
    for (format, value) in candidates {
        if !regexes.iter().any(|regex| regex.is_match(value)) {
            regexes.extend(compile_formats(std::slice::from_ref(&format)));
            formats.push(format);
        }
    }
    // Formats that differ only in precision come from a float that is printed without one.
    let relax = |format: &String| FRACTION.replace(format, "#.*").into_owned();
    match &formats[..] {
        [first, rest @ ..]
            if !rest.is_empty() && rest.iter().all(|format| relax(format) == relax(first)) =>
        {
            vec![relax(first)]
        }
        _ => formats,
    }
}

/// A regex that matches exactly the values of any of `formats`.
pub fn compile_formats(formats: &[String]) -> Result<Regex> {
    let translate = |found: &Captures| match &found[0] {
        "#,###" => "[0-9]{1,3}(,[0-9]{3})*".to_owned(),
        "#" => "(0|[1-9][0-9]*)".to_owned(),
        "0" => "[0-9]".to_owned(),
        ".*" => r"(\.[0-9]+)?".to_owned(),
        "±" => "[-+]?".to_owned(),
        "AM" | "PM" => "[AP]M".to_owned(),
        "am" | "pm" => "[ap]m".to_owned(),
        literal => regex::escape(literal),
    };
    let sources: Vec<_> =
        formats.iter().map(|format| PLACEHOLDER.replace_all(format, translate)).collect();
    Regex::new(&format!("^({})$", sources.join("|"))).context("the number formats are too long")
}

/// Whether `a` and `b` differ only in digits. `123` does not show that `012` is padded.
pub fn has_same_layout(a: &str, b: &str) -> bool {
    let agree = |(x, y): (u8, u8)| x == y || (x.is_ascii_digit() && y.is_ascii_digit());
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(agree)
}
