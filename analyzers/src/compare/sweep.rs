//! One scenario over a range of sizes: the intervals that fail, and the screens at their edges.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::checkpoint::Checkpoints;
use crate::recording::Recording;
use crate::screen::{Difference, Screen};
use crate::{Finding, Size, text};

/// As much of a screen as a message can hold.
const SHOWN: Size = Size::new(70, 8);

/// Sizes in a line, without a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub first: Size,
    pub last: Size,
}

impl Interval {
    pub fn contains(self, size: Size) -> bool {
        (self.first.cols..=self.last.cols).contains(&size.cols)
            && (self.first.rows..=self.last.rows).contains(&size.rows)
    }

    pub fn sizes(self) -> impl Iterator<Item = Size> {
        let Self { first, last } = self;
        (first.cols..=last.cols)
            .flat_map(move |cols| (first.rows..=last.rows).map(move |rows| Size::new(cols, rows)))
    }

    /// Each end with the sizes just beyond it.
    fn edges(self) -> [(Size, Size); 4] {
        let (first, last) = (self.first, self.last);
        [
            (first, Size::new(first.cols, first.rows - 1)),
            (first, Size::new(first.cols - 1, first.rows)),
            (last, Size::new(last.cols, last.rows.saturating_add(1))),
            (last, Size::new(last.cols.saturating_add(1), last.rows)),
        ]
    }
}

/// As `--size` takes it.
impl std::fmt::Display for Interval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let side =
            |low, high| if low == high { format!("{low}") } else { format!("{low}..{high}") };
        let (first, last) = (self.first, self.last);
        write!(f, "{}x{}", side(first.cols, last.cols), side(first.rows, last.rows))
    }
}

/// Joins sizes into ranges of rows, and equal ranges of neighbouring widths into blocks.
pub fn intervals(sizes: impl IntoIterator<Item = Size>) -> Vec<Interval> {
    let sizes: Vec<Size> = sizes.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
    let mut blocks: Vec<Interval> = Vec::new();
    let mut by_rows = BTreeMap::<(u16, u16), usize>::new();
    for line in sizes.chunk_by(|a, b| a.cols == b.cols && b.rows - a.rows == 1) {
        let (first, last) = (line[0], line[line.len() - 1]);
        match by_rows.get(&(first.rows, last.rows)) {
            Some(&left) if first.cols - blocks[left].last.cols == 1 => blocks[left].last = last,
            _ => {
                by_rows.insert((first.rows, last.rows), blocks.len());
                blocks.push(Interval { first, last });
            }
        }
    }
    blocks
}

/// The size that is `cols` columns and `rows` rows from `size`.
fn offset_size(size: Size, (cols, rows): (i16, i16)) -> Option<Size> {
    Some(Size::new(size.cols.checked_add_signed(cols)?, size.rows.checked_add_signed(rows)?))
}

/// The sizes that differ from `size` by one column or one row.
pub fn list_neighbours(size: Size) -> impl Iterator<Item = Size> {
    [(-1, 0), (1, 0), (0, -1), (0, 1)].into_iter().filter_map(move |step| offset_size(size, step))
}

/// The intervals of the `failing` sizes that are not `flaky`. A flaky run ended early and shows
/// nothing about its size, so an interval continues across it.
pub fn bridge_intervals(
    failing: impl IntoIterator<Item = Size>,
    flaky: &BTreeSet<Size>,
) -> Vec<Interval> {
    let failing: BTreeSet<Size> =
        failing.into_iter().filter(|size| !flaky.contains(size)).collect();
    let is_next_failing = |size: Size, step: (i16, i16)| {
        let mut line = std::iter::successors(Some(size), |&size| offset_size(size, step));
        line.find(|size| !flaky.contains(size)).is_some_and(|size| failing.contains(&size))
    };
    let enclosed = flaky.iter().copied().filter(|&size| {
        [(1, 0), (0, 1)].into_iter().any(|(cols, rows)| {
            is_next_failing(size, (cols, rows)) && is_next_failing(size, (-cols, -rows))
        })
    });
    intervals(failing.iter().copied().chain(enclosed))
}

/// Folds the findings of one scenario and variant: a fault at neighbouring sizes is one finding,
/// with the screens on both sides of each edge. `runs` has every size that was tried. What a rule
/// found at the `flaky` sizes is one finding, with no interval.
pub fn fold(
    findings: Vec<Finding>,
    runs: &BTreeMap<Size, &Path>,
    flaky: &BTreeSet<Size>,
) -> Result<Vec<Finding>> {
    let mut at_flaky_sizes = BTreeMap::<_, Finding>::new();
    let mut faults = BTreeMap::<_, BTreeMap<Size, Vec<Finding>>>::new();
    let mut folded = Vec::new();
    for finding in findings {
        let Some(size) = finding.at.size else {
            folded.push(finding);
            continue;
        };
        let fault = faults.entry((finding.at.step, finding.rule)).or_default();
        fault.entry(size).or_default().push(finding);
    }
    for mut by_size in faults.into_values() {
        let healthy: BTreeMap<Size, &Path> = runs
            .iter()
            .filter(|(size, _)| !by_size.contains_key(size) && !flaky.contains(size))
            .map(|(&size, &path)| (size, path))
            .collect();
        for interval in bridge_intervals(by_size.keys().copied(), flaky) {
            let inside = by_size
                .extract_if(interval.first..=interval.last, |&size, _| interval.contains(size));
            let mut inside = inside.map(|(_, findings)| findings);
            let mut firsts = inside.next().unwrap_or_default();
            let Some(first) = firsts.first_mut() else { continue };
            first.count += inside.flatten().map(|finding| finding.count).sum::<u64>();
            if interval.first != interval.last {
                first.message = format!("at {interval}: {}", first.message);
            }
            for (inner, outer) in interval.edges() {
                if let Some((bad, good)) = runs.get(&inner).zip(healthy.get(&outer)) {
                    show_edge(first, [good, bad])?;
                }
            }
            folded.extend(firsts);
        }
        for finding in by_size.into_values().flatten() {
            let count = finding.count;
            let entry = at_flaky_sizes.entry(finding.rule);
            entry.and_modify(|first| first.count += count).or_insert(finding);
        }
    }
    folded.extend(at_flaky_sizes.into_values());
    Ok(folded)
}

/// The screen that a step led to, or the last one.
fn screen_at(run: &Path, step: Option<u32>) -> Result<Option<Screen>> {
    let recording = Recording::open(run)?;
    let mut screen = None;
    if recording.manifest.window {
        return Ok(screen);
    }
    for point in Checkpoints::new(recording) {
        let point = point?;
        if step.is_some_and(|step| point.step > step) {
            break;
        }
        screen = Some(point.screen);
    }
    Ok(screen)
}

fn show_edge(finding: &mut Finding, runs: [&Path; 2]) -> Result<()> {
    let step = finding.at.step;
    let Some((good, bad)) = screen_at(runs[0], step)?.zip(screen_at(runs[1], step)?) else {
        return Ok(());
    };
    let labels = [format!("{}, outside", good.size()), format!("{}, inside", bad.size())];
    let detail = finding.detail.get_or_insert_default();
    detail.truncate(detail.trim_end().len());
    let rows = telling_rows([&good, &bad]);
    for (label, screen) in labels.iter().zip([&good, &bad]) {
        let gap = if detail.is_empty() { "" } else { "\n\n" };
        let _ = write!(detail, "{gap}At {label} the interval:");
        for &row in rows.iter().filter(|&&row| row < screen.size().rows) {
            let _ = write!(detail, "\n{:3}|{}", row + 1, squeezed(screen, row));
        }
    }
    let labels = labels.each_ref().map(String::as_str);
    let difference = || Box::new(Difference::of(labels, &good, &bad, good.diff(&bad)));
    finding.difference.get_or_insert_with(difference);
    Ok(())
}

fn words(screen: &Screen, row: u16) -> Vec<String> {
    let text = screen.row_text(row);
    let words = text.split(|c: char| c.is_whitespace() || ('─'..='▟').contains(&c));
    words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_owned).collect()
}

/// The rows with text, if they are few. Otherwise those with most words that only one screen has.
fn telling_rows(screens: [&Screen; 2]) -> Vec<u16> {
    let rows = screens
        .map(|screen| (0..screen.size().rows).map(|row| words(screen, row)).collect::<Vec<_>>());
    let known = rows.each_ref().map(|rows| rows.iter().flatten().collect::<BTreeSet<_>>());
    let mut scores = BTreeMap::<u16, usize>::new();
    for side in [0, 1] {
        for (row, words) in (0..).zip(&rows[side]).filter(|(_, words)| !words.is_empty()) {
            *scores.entry(row).or_default() +=
                words.iter().filter(|word| !known[1 - side].contains(word)).count();
        }
    }
    let mut best: Vec<u16> = scores.keys().copied().collect();
    best.sort_by_key(|row| Reverse(scores[row]));
    best.truncate(SHOWN.rows.into());
    best.sort();
    best
}

/// A row that is too long loses what repeats, such as blanks and lines, and then its end.
fn squeezed(screen: &Screen, row: u16) -> String {
    let mut chars: Vec<char> = screen.row_text(row).chars().collect();
    if chars.len() > SHOWN.cols.into() {
        chars.dedup_by(|next, kept| next == kept && !kept.is_alphanumeric());
    }
    text::excerpt(&String::from_iter(chars), SHOWN.cols.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_sizes_are_joined_along_either_side() {
        let joined = |sizes: &str| {
            let sizes = sizes.split(' ').map(|size| size.parse().unwrap());
            text::list(intervals(sizes))
        };
        assert_eq!(joined("300x36 300x34 300x35 300x38 300x35"), "300x34..36, 300x38");
        assert_eq!(joined("40x24 41x24 43x24 44x25"), "40..41x24, 43x24, 44x25");
        assert_eq!(joined("9x1 9x2 10x1 10x2 11x1"), "9..10x1..2, 11x1");
    }

    #[test]
    fn an_interval_continues_across_flaky_sizes_but_does_not_end_on_one() {
        let sizes = |rows: &[u16]| BTreeSet::from_iter(rows.iter().map(|&rows| Size::new(9, rows)));
        let bridged = bridge_intervals(sizes(&[2, 5, 6, 8, 9]), &sizes(&[1, 3, 4, 6, 9]));
        assert_eq!(text::list(bridged), "9x2..5, 9x8");
    }
}
