//! The commands in which drawlists differ.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use foldhash::HashSet;
use foldhash::fast::FixedState;
use similar::{Algorithm, DiffTag};

use super::listing::Entry;
use super::{Dump, audit, dumps_in};
use crate::{Finding, Layer, Location, Rule, Verdict, text};

/// Enough to see what changed; `show` lists all the commands.
const MAX_SHOWN: usize = 40;

/// Compares two dumps, or two directories of them.
///
/// Two runs dump different numbers of frames. So directories are compared route by route, a frame with
/// an equal on the other side is no difference, and any other is shown against the most alike.
pub fn compare(a: &Path, b: &Path) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for path in [a, b] {
        verdict.findings.extend(audit(path)?.0.findings);
    }
    if !a.is_dir() && !b.is_dir() {
        verdict.findings.extend(difference([&Dump::read(a)?, &Dump::read(b)?]));
        return Ok(verdict);
    }
    let mut routes = BTreeMap::<Option<String>, [Vec<Digest>; 2]>::new();
    for (side, directory) in [a, b].into_iter().enumerate() {
        let dumps = dumps_in(directory)?;
        ensure!(!dumps.is_empty(), "{} holds no drawlist dumps", directory.display());
        for dump in dumps.iter().filter_map(|path| Dump::read(path).ok()) {
            routes.entry(dump.about.route.clone()).or_default()[side].push(Digest::of(dump));
        }
    }
    for (route, sides) in routes {
        verdict.findings.extend(compare_route(route, &sides, [a, b])?);
    }
    Ok(verdict)
}

/// A dump, reduced to a hash of what it draws.
struct Digest {
    path: PathBuf,
    drawing: u64,
}

impl Digest {
    fn of(dump: Dump) -> Self {
        Self { drawing: FixedState::default().hash_one(drawing(&dump).1), path: dump.path }
    }
}

/// The commands that draw, and their numbers. Which id a string got is no part of the picture.
fn drawing(dump: &Dump) -> (Vec<usize>, Vec<&Entry>) {
    (1..).zip(&dump.list.commands).filter(|(_, command)| !command.opcode.is_resource()).unzip()
}

fn compare_route(
    route: Option<String>,
    sides: &[Vec<Digest>; 2],
    directories: [&Path; 2],
) -> Result<Option<Finding>> {
    if let Some(empty) = sides.iter().position(Vec::is_empty) {
        let name = text::printable(route.as_deref().unwrap_or("(none)"));
        let message = format!("{} has no dump of route `{name}`", directories[empty].display());
        let at = Location { route, ..Location::default() };
        return Ok(Some(Finding::new(Rule::Differs, message).at(at)));
    }
    let drawings = sides.each_ref().map(|side| HashSet::from_iter(side.iter().map(|d| d.drawing)));
    let lone = [0, 1].map(|side| {
        Vec::from_iter(sides[side].iter().filter(|d| !drawings[1 - side].contains(&d.drawing)))
    });
    let Some(side) = lone.iter().position(|lone| !lone.is_empty()) else { return Ok(None) };
    let first = Dump::read(&lone[side][0].path)?;
    let commands = HashSet::from_iter(drawing(&first).1);
    let unlikeness =
        |other: &Dump| commands.symmetric_difference(&HashSet::from_iter(drawing(other).1)).count();
    let others = sides[1 - side].iter().filter_map(|other| Dump::read(&other.path).ok());
    let Some(nearest) = others.min_by_key(unlikeness) else { return Ok(None) };
    let pair = if side == 0 { [&first, &nearest] } else { [&nearest, &first] };
    Ok(difference(pair).map(|finding| {
        let [a, b] = [0, 1].map(|side| format!("{} of {}", lone[side].len(), sides[side].len()));
        let message = format!(
            "{a} drawlists on the first side and {b} on the second have no match on the other; between \
             the first of them and its closest match, {}",
            finding.message
        );
        Finding { message, count: lone[0].len().max(lone[1].len()) as u64, ..finding }
    }))
}

fn difference(dumps: [&Dump; 2]) -> Option<Finding> {
    let [(old_numbers, old), (new_numbers, new)] = dumps.map(drawing);
    let (mut lines, mut differing) = (Vec::new(), 0);
    for change in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
        let (tag, removed, added) = change.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let length = removed.len().max(added.len());
        differing += length;
        // Each command is followed by the one that took its place.
        for offset in (0..length).take(MAX_SHOWN.saturating_sub(differing - length)) {
            let [before, after] = [&removed, &added].map(|range| range.clone().nth(offset));
            lines.extend(before.map(|index| format!("-{:4} {}", old_numbers[index], old[index])));
            lines.extend(after.map(|index| format!("+{:4} {}", new_numbers[index], new[index])));
        }
    }
    if differing == 0 {
        return None;
    }
    lines.extend((differing > MAX_SHOWN).then(|| format!("and {} more", differing - MAX_SHOWN)));
    let [a, b] = dumps.map(Dump::name);
    let message = format!("{differing} of {} drawing commands differ", old.len().max(new.len()));
    let finding = Finding::new(Rule::Differs, message).at(dumps[0].about.location());
    Some(finding.blame(Layer::View).detail(format!("--- {a}\n+++ {b}\n{}", lines.join("\n"))))
}
