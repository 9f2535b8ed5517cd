//! From the words of a step to a locator.
//!
//! `--find` starts a search inside the matches so far. `--nth`, `--row`, `--box` and the style
//! options apply in the order in which they are written.

use anyhow::{Context, Result, ensure};
use frameaudit_analyzers::screen::{Attrs, Locator, Pattern, Selector, StyleFilter};

use super::words::{self, Arguments};

/// Takes all that remains of `arguments`. None if they select nothing.
pub fn parse_locator(arguments: &mut Arguments) -> Result<Option<Locator>> {
    let has_escapes = arguments.flag("escapes");
    let searches = arguments.split_before(&["find"]);
    let mut selectors = Vec::new();
    let first_text = parse_search(arguments, has_escapes, &mut selectors)?;
    // An empty word or a region alone is a mistake, such as a variable that was not set.
    let is_complete = match first_text {
        Some(text) => !text.is_empty(),
        None => {
            !searches.is_empty() || selectors.iter().any(|one| matches!(one, Selector::Runs(_)))
        }
    };
    for mut search in searches {
        parse_search(&mut search, has_escapes, &mut selectors)?;
    }
    Ok((is_complete && !selectors.is_empty()).then_some(Locator(selectors)))
}

/// Appends the selectors of one search, and returns its text if it has any words.
fn parse_search(
    arguments: &mut Arguments,
    has_escapes: bool,
    selectors: &mut Vec<Selector>,
) -> Result<Option<String>> {
    let first_word = arguments.value("find", |word| Ok(word.to_owned()))?;
    let (region, is_regex) = (arguments.value("region", str::parse)?, arguments.flag("regex"));
    let segments = arguments.split_before(&["nth", "row", "box"]);
    let (style, mut later_selectors) = (parse_style(arguments)?, Vec::new());
    for mut segment in segments {
        let number = segment.value("nth", |word| {
            word.parse().ok().with_context(|| {
                format!("`--nth {word}` names no match; count from 1, or from -1 for the last")
            })
        })?;
        later_selectors.extend(number.map(Selector::Nth));
        later_selectors.extend(segment.flag("row").then_some(Selector::Row));
        later_selectors.extend(segment.flag("box").then_some(Selector::Box));
        later_selectors.extend(parse_style(&mut segment)?.map(Selector::Style));
        arguments.append(segment);
    }
    let words = Vec::from_iter(first_word.into_iter().chain(arguments.rest()?));
    let text = if has_escapes { words::unescape(&words.join(" "))? } else { words.join(" ") };

    selectors.extend(region.map(Selector::Region));
    if text.is_empty() {
        ensure!(!is_regex, "`--regex` needs a pattern");
        selectors.extend(style.map(Selector::Runs));
    } else {
        let pattern = if is_regex { Pattern::regex(&text)? } else { Pattern::Text(text.clone()) };
        selectors.extend([Selector::Text(pattern)].into_iter().chain(style.map(Selector::Style)));
    }
    ensure!(
        later_selectors.is_empty() || !selectors.is_empty(),
        "`--nth`, `--row` and `--box` need a text, a style or a region to apply to"
    );
    selectors.extend(later_selectors);
    Ok((!words.is_empty()).then_some(text))
}

fn parse_style(arguments: &mut Arguments) -> Result<Option<StyleFilter>> {
    let named = Attrs::NAMED.into_iter().filter(|(_, name, _)| arguments.flag(name));
    let style = StyleFilter {
        attrs: named.map(|(attr, ..)| attr).collect(),
        fg: arguments.value("fg", str::parse)?,
        bg: arguments.value("bg", str::parse)?,
        is_underlined: arguments.flag("underline"),
        link: arguments.value("link", |target| Ok(target.to_owned()))?,
    };
    Ok((style != StyleFilter::default()).then_some(style))
}
