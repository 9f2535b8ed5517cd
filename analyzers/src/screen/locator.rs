//! Finds cells by text, style and position, and by what holds them.

use std::fmt;
use std::num::NonZeroIsize;

use super::{Attrs, Cell, Color, Pattern, Screen, Underline};
use crate::{Pos, Region, text};

/// Selectors that are applied in order, starting from the whole screen.
#[derive(Clone, Debug)]
pub struct Locator(pub Vec<Selector>);

#[derive(Clone, Debug)]
pub enum Selector {
    /// The part of each match that is in the region.
    Region(Region),
    /// Each occurrence inside each match.
    Text(Pattern),
    /// Each run of adjacent cells with the style, inside each match.
    Runs(StyleFilter),
    /// The matches that have the style.
    Style(StyleFilter),
    /// One match, counting from 1, or from -1 at the end.
    Nth(NonZeroIsize),
    /// The rows of each match, as wide as the area in which it was found.
    Row,
    /// The innermost box around each match, with its border.
    Box,
}

/// What is not set matches any style.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StyleFilter {
    pub fg: Option<Color>,
    pub bg: Option<Color>,
    pub attrs: Attrs,
    pub is_underlined: bool,
    /// The target of an OSC 8 link.
    pub link: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Match {
    /// Several for text that covers several rows. None for an empty match of a pattern.
    pub regions: Vec<Region>,
    /// The area in which it was found.
    scope: Region,
}

impl Match {
    pub fn get_bounds(&self) -> Option<Region> {
        self.regions.iter().copied().reduce(Region::join)
    }

    /// The middle of its first region.
    pub fn get_center(&self) -> Option<Pos> {
        let Region { first, last } = self.regions.first()?;
        Some(Pos::new(first.col.midpoint(last.col), first.row.midpoint(last.row)))
    }

    /// Rows are right-trimmed and separated by newlines, except at a soft wrap.
    pub fn get_text(&self, screen: &Screen) -> String {
        let spans =
            self.regions.iter().flat_map(|region| region.rows().map(|row| (row, region.cols())));
        let (mut text, mut separator) = (String::new(), "");
        for (row, cols) in spans {
            let cells = &screen.row(row)[usize::from(cols.start)..usize::from(cols.end)];
            let line = String::from_iter(cells.iter().map(|cell| cell.glyph.as_str()));
            let is_wrapped = screen.is_wrapped(row) && cols.end == screen.size().cols;
            text.extend([separator, if is_wrapped { &line } else { line.trim_end_matches(' ') }]);
            separator = if is_wrapped { "" } else { "\n" };
        }
        text
    }

    fn list_cells(&self) -> impl Iterator<Item = Pos> {
        self.regions.iter().flat_map(|region| region.cells())
    }
}

impl StyleFilter {
    fn accepts(&self, cell: &Cell, is_among_words: bool, screen: &Screen) -> bool {
        // A colour that is given by its value also matches the palette entry that has that value.
        let is_color = |expected: Option<Color>, color: Color, default| {
            let resolve = |color| screen.palette.resolve(color, default);
            expected.is_none_or(|expected| {
                expected == color
                    || (matches!(expected, Color::Rgb(_)) && resolve(expected) == resolve(color))
            })
        };
        let style = &cell.style;
        // Apps do not style the blanks between words where that would not show.
        let has_foreground = (cell.glyph.is_blank() && is_among_words)
            || (is_color(self.fg, style.fg, screen.palette.fg)
                && style.attrs.contains(self.attrs)
                && (self.link.is_none() || self.link.as_ref() == style.link.as_deref())
                && (!self.is_underlined || style.underline != Underline::None));
        has_foreground && is_color(self.bg, style.bg, screen.palette.bg)
    }

    /// The first cell of `found` that does not have the style.
    fn find_exception(&self, found: &Match, screen: &Screen) -> Option<Pos> {
        let has_words = found.list_cells().any(|pos| !screen.cell(pos).glyph.is_blank());
        found.list_cells().find(|&pos| !self.accepts(screen.cell(pos), has_words, screen))
    }

    /// A single blank between two runs joins them, as the words of one label.
    fn list_runs(&self, screen: &Screen, within: Region) -> Vec<Vec<Region>> {
        let mut runs: Vec<Region> = Vec::new();
        for pos in within.cells().filter(|&pos| self.accepts(screen.cell(pos), false, screen)) {
            let is_adjacent = |run: &&mut Region| match pos.col.checked_sub(run.last.col) {
                _ if run.last.row != pos.row => false,
                Some(2) => self.accepts(screen.cell(Pos::new(pos.col - 1, pos.row)), true, screen),
                distance => distance == Some(1),
            };
            match runs.last_mut().filter(is_adjacent) {
                Some(run) => run.last = pos,
                None => runs.push(pos.into()),
            }
        }
        runs.into_iter().map(|run| vec![run]).collect()
    }
}

impl fmt::Display for StyleFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attrs = Attrs::NAMED.iter().filter(|(attr, ..)| self.attrs.contains(*attr));
        let words = attrs.map(|(_, name, _)| (*name).to_owned()).chain(
            [
                self.is_underlined.then(|| "underline".to_owned()),
                self.fg.map(|color| format!("fg {color}")),
                self.bg.map(|color| format!("bg {color}")),
                self.link.as_ref().map(|target| format!("link {target}")),
            ]
            .into_iter()
            .flatten(),
        );
        f.write_str(&Vec::from_iter(words).join(" "))
    }
}

impl Selector {
    fn apply(&self, matches: &[Match], screen: &Screen) -> Vec<Match> {
        let search = |find: &dyn Fn(Region) -> Vec<Vec<Region>>| {
            let scopes = matches.iter().flat_map(|found| &found.regions);
            let find_in =
                |&scope| find(scope).into_iter().map(move |regions| Match { regions, scope });
            Vec::from_iter(scopes.flat_map(find_in))
        };
        let widen = |find: &dyn Fn(Region, Region) -> Option<Region>| {
            let regions = matches.iter().filter_map(|found| find(found.get_bounds()?, found.scope));
            Vec::from_iter(regions.map(|region| Match { regions: vec![region], scope: region }))
        };
        let mut selected = match self {
            Self::Style(style) => {
                let is_styled = |found: &&Match| style.find_exception(found, screen).is_none();
                return matches.iter().filter(is_styled).cloned().collect();
            }
            Self::Nth(number) => {
                let index = match number.get() {
                    number @ 1.. => Some(number.unsigned_abs() - 1),
                    number => matches.len().checked_sub(number.unsigned_abs()),
                };
                return index.and_then(|index| matches.get(index)).into_iter().cloned().collect();
            }
            Self::Region(region) => {
                search(&|scope| Vec::from_iter(intersect(scope, *region).map(|part| vec![part])))
            }
            Self::Text(pattern) => search(&|scope| screen.find(pattern, scope)),
            Self::Runs(style) => search(&|scope| style.list_runs(screen, scope)),
            Self::Row => widen(&|Region { first, last }, scope| {
                let (first, last) =
                    (Pos { col: scope.first.col, ..first }, Pos { col: scope.last.col, ..last });
                Some(Region { first, last })
            }),
            Self::Box => widen(&|bounds, _| screen.find_enclosing_box(bounds)),
        };
        // Matches may share their row or box, and boxes may be nested or side by side.
        if matches.len() > 1 {
            selected.sort_by_key(|found| {
                let Region { first, last } = found.regions.first()?;
                Some((first.row, first.col, last.row, last.col))
            });
            selected.dedup_by(|a, b| a.regions == b.regions);
        }
        selected
    }
}

fn intersect(a: Region, b: Region) -> Option<Region> {
    let first = Pos::new(a.first.col.max(b.first.col), a.first.row.max(b.first.row));
    let last = Pos::new(a.last.col.min(b.last.col), a.last.row.min(b.last.row));
    (first.col <= last.col && first.row <= last.row).then_some(Region { first, last })
}

impl Locator {
    /// The matches, in reading order.
    pub fn find(&self, screen: &Screen) -> Vec<Match> {
        self.find_or_explain(screen).unwrap_or_default()
    }

    /// At least one match, or else a sentence about the selector that left none.
    pub fn find_or_explain(&self, screen: &Screen) -> Result<Vec<Match>, String> {
        self.check_regions(screen)?;
        let scope = Region::whole(screen.size());
        let mut matches = vec![Match { regions: vec![scope], scope }];
        for (index, selector) in self.0.iter().enumerate() {
            let selected = selector.apply(&matches, screen);
            if selected.is_empty() {
                return Err(self.explain_selector(index, &matches, screen));
            }
            matches = selected;
        }
        Ok(matches)
    }

    /// Fails if a region is outside the screen. That proves nothing about what is absent.
    pub fn check_regions(&self, screen: &Screen) -> Result<(), String> {
        self.0.iter().try_for_each(|selector| match selector {
            Selector::Region(region) => Region::on_screen(Some(*region), screen.size())
                .map(drop)
                .map_err(|error| error.to_string()),
            _ => Ok(()),
        })
    }

    /// What it selects and where it looks, such as `"Save"` and `in the box around "Menu"`.
    pub fn describe(&self, screen: &Screen) -> (String, String) {
        describe_selectors(&self.0, screen)
    }

    /// The pattern, if it selects text anywhere on the screen, with or without a style.
    pub fn get_plain_pattern(&self) -> Option<&Pattern> {
        match &self.0[..] {
            [Selector::Text(pattern)] | [Selector::Text(pattern), Selector::Style(_)] => {
                Some(pattern)
            }
            _ => None,
        }
    }

    /// `matches` are those before the selector at `index`.
    fn explain_selector(&self, index: usize, matches: &[Match], screen: &Screen) -> String {
        let (subject, scope) = describe_selectors(&self.0[..index], screen);
        match &self.0[index] {
            Selector::Style(style) => {
                let pos = style.find_exception(&matches[0], screen).unwrap_or_default();
                let actual =
                    Some(screen.cell(pos).style.to_string()).filter(|words| !words.is_empty());
                let actual = actual.as_deref().unwrap_or("default");
                format!("{subject} is {scope}, but cell {pos} has the style `{actual}`")
            }
            Selector::Nth(number) => {
                let times = text::count(matches.len(), "time");
                format!("{subject} occurs {times} {scope}, so it has no match {number}")
            }
            Selector::Box => format!("{subject} is {scope}, but not inside a box"),
            _ => {
                let (subject, scope) = describe_selectors(&self.0[..=index], screen);
                format!("{subject} is not {scope}")
            }
        }
    }
}

fn describe_selectors(selectors: &[Selector], screen: &Screen) -> (String, String) {
    let has_history = screen.history_row_count() > 0;
    let mut scope =
        if has_history { "in the history or on the screen" } else { "on the screen" }.to_owned();
    let mut subject = String::new();
    for selector in selectors {
        let is_search =
            matches!(selector, Selector::Region(_) | Selector::Text(_) | Selector::Runs(_));
        if is_search && !subject.is_empty() {
            scope = format!("in {subject}");
        }
        subject = match selector {
            Selector::Region(region) => format!("region {region}"),
            Selector::Text(pattern) => pattern.to_string(),
            Selector::Runs(style) => format!("text with the style `{style}`"),
            Selector::Style(_) => subject,
            Selector::Nth(number) => format!("match {number} of {subject}"),
            Selector::Row => format!("the row of {subject}"),
            Selector::Box => format!("the box around {subject}"),
        };
    }
    (subject, scope)
}
