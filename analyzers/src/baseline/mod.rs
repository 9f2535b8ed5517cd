//! A screen that later runs must show again, and the cells in which they need not.

mod align;
mod clock;
mod field;
mod file;
mod history;
mod infer;
mod learn;
#[cfg(test)]
mod noise_tests;
mod number;
mod shift;
mod template;
mod watch;
mod widen;
mod write;

use std::path::Path;

use anyhow::Result;

pub use clock::Clock;
pub use file::{MAGIC, parse};
pub(crate) use history::{ChangeHistory, get_sampling_end};
pub use history::{MAX_SAMPLING_TIME, WINDOW};
pub(crate) use learn::{Frames, Learner};
pub(crate) use shift::shifted;
pub(crate) use watch::{MAX_SCENES, NoiseSampler, is_large, is_same_scene};
pub(crate) use widen::Change;

use self::field::{Field, FieldKind, concat_glyphs};
use crate::screen::{CellSet, Cursor, Difference, Mask, Screen};
use crate::{Pos, Region, text};

/// A clock that is most of a short screen's text still leaves something to check.
const TOLERABLE_NOISE: usize = 64;
/// Keeps the description of a field near one line of a terminal.
const MAX_DESCRIBED_LENGTH: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Baseline {
    /// Blank outside the region.
    pub screen: Screen,
    pub region: Option<Region>,
    /// From the scenario's `mask` steps.
    pub masks: Vec<Mask>,
    /// The cells that were seen to change by themselves, or from one run to the next.
    pub noise: CellSet,
    /// The part of `noise` that accepts anything: the `noise` lines of the file.
    untyped_noise: CellSet,
    /// The rest of `noise`, in reading order. No two overlap.
    fields: Vec<Field>,
    pub any_cursor: bool,
    /// The other states of a cursor that blinks.
    other_cursors: Vec<Option<Cursor>>,
}

impl Baseline {
    /// `region` must lie on the screen.
    pub fn new(screen: &Screen, region: Option<Region>, masks: Vec<Mask>) -> Self {
        let noise = CellSet::new(screen.size());
        Self {
            screen: isolate(screen, region),
            region,
            masks,
            untyped_noise: noise.clone(),
            noise,
            fields: Vec::new(),
            any_cursor: false,
            other_cursors: Vec::new(),
        }
    }

    /// The cells outside its region or under a mask that stays in place.
    pub fn unchecked(&self) -> CellSet {
        let fixed = self.masks.iter().filter(|mask| matches!(mask, Mask::Region(_)));
        let mut cells = Mask::cells(&fixed.cloned().collect::<Vec<_>>(), &[&self.screen]);
        let area = self.area();
        cells.extend(Region::whole(self.screen.size()).cells().filter(|&pos| !area.contains(pos)));
        cells
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path)?, &path.display().to_string())
    }

    /// `name` stands for the file in errors.
    pub fn parse(source: &str, name: &str) -> Result<Self> {
        parse(source, name)
    }

    /// The cells that it holds.
    pub fn area(&self) -> Region {
        self.region.unwrap_or(Region::whole(self.screen.size()))
    }

    /// The baseline's region of `screen`, with the baseline's own cells wherever anything is
    /// accepted, and the set of those cells.
    fn normalize(&self, screen: &Screen, masks: &[Mask]) -> (Screen, CellSet) {
        let mut actual =
            isolate(screen, self.region.filter(|_| screen.size() == self.screen.size()));
        let mut ignored = self.untyped_noise.clone();
        ignored.add(&Mask::cells(masks, &[&self.screen, &actual]));
        ignored.add(&shifted(&self.screen, &actual, &ignored));
        for pos in self.screen.diff(&actual).iter().filter(|&pos| ignored.contains(pos)) {
            actual.row_mut(pos.row)[usize::from(pos.col)] = self.screen.cell(pos).clone();
        }
        (actual, ignored)
    }

    /// The cells of `normalized` whose differences the fields account for.
    fn match_fields(&self, normalized: &Screen) -> CellSet {
        let mut accepted = CellSet::new(self.screen.size());
        for fields in self.fields.chunk_by(|a, b| a.region.first.row == b.region.first.row) {
            let row = fields[0].region.first.row;
            let (expected, actual) = (self.screen.row(row), normalized.row(row));
            let differs = |&column: &usize| expected[column] != actual[column];
            let Some(last) = (0..actual.len()).rfind(differs) else { continue };
            let first = (0..last).find(differs).unwrap_or(last);
            match template::find_mismatch(expected, &Vec::from_iter(fields), actual) {
                None => accepted.insert_span(row, first as u16..last as u16 + 1),
                Some(columns) if columns.clone().any(|column| differs(&column)) => {
                    accepted.insert_span(row, 0..columns.start as u16);
                    let later =
                        fields.iter().filter(|field| field.get_columns().start >= columns.end);
                    later.for_each(|field| accepted.insert_region(field.region));
                }
                Some(_) => {}
            }
        }
        accepted
    }

    /// How `screen` differs outside the noise and `masks`, which may no longer be the baseline's own.
    pub fn check(&self, screen: &Screen, masks: &[Mask], labels: [&str; 2]) -> Option<Difference> {
        let mut expected = self.screen.clone();
        expected.palette = screen.palette.clone();
        let mut actual = isolate(screen, self.region.filter(|_| screen.size() == expected.size()));
        if self.any_cursor || self.other_cursors.contains(&actual.cursor) {
            (expected.cursor, actual.cursor) = (None, None);
        }
        let (normalized, mut ignored) = self.normalize(screen, masks);
        if screen.size() == expected.size() {
            ignored.add(&self.match_fields(&normalized));
        }
        Difference::between(labels, &expected, &actual, &ignored)
    }

    fn accepts(&self, screen: &Screen) -> bool {
        self.check(screen, &self.masks, ["", ""]).is_none()
    }

    /// How another baseline differs, unless the noise of either accounts for it.
    pub fn compare(&self, other: &Self, labels: [&str; 2]) -> Option<Difference> {
        let masks = [&self.masks[..], &other.masks].concat();
        let mut both = Self { region: None, ..self.clone() };
        both.untyped_noise.add(&other.untyped_noise);
        if self.screen.size() == other.screen.size() {
            both.untyped_noise.add(&other.match_fields(&other.normalize(&self.screen, &masks).0));
        }
        both.any_cursor |= other.any_cursor || other.other_cursors.contains(&self.screen.cursor);
        both.check(&other.screen, &masks, labels)
    }

    fn replace_fields(&mut self, row: u16, fields: Vec<Field>) {
        let start = self.fields.partition_point(|field| field.region.first.row < row);
        let end = self.fields.partition_point(|field| field.region.first.row <= row);
        self.fields.splice(start..end, fields);
        self.noise = self.untyped_noise.clone();
        self.fields.iter().for_each(|field| self.noise.insert_region(field.region));
    }

    pub fn has_untyped_noise(&self) -> bool {
        !self.untyped_noise.is_empty()
    }

    /// For each piece of noise: its type, its region, its text and what it accepts.
    pub fn describe_noise(&self) -> Vec<String> {
        let (graphics, texts): (Vec<_>, Vec<_>) =
            self.fields.iter().partition(|field| field.kind == FieldKind::Graphic);
        let describe = |field: &Field| {
            let cells = &self.screen.row(field.region.first.row)[field.get_columns()];
            let shown = text::excerpt(concat_glyphs(cells).trim(), MAX_DESCRIBED_LENGTH);
            let values = text::excerpt(&write::quote_all(&field.values), MAX_DESCRIBED_LENGTH);
            let styles = match field.styles.as_ref().map(Vec::len) {
                None => ", in any style".to_owned(),
                Some(0) => String::new(),
                Some(count) => format!(", also in {}", text::count(count, "other style")),
            };
            format!("{} `{shown}`: {}{values}{styles}", field.region, field.kind)
        };
        // A plot has a field for each row, and no text to show.
        let mut graphic_cells = CellSet::new(self.screen.size());
        graphics.iter().for_each(|field| graphic_cells.insert_region(field.region));
        let graphics =
            graphic_cells.regions().into_iter().map(|region| format!("{region}: graphic"));
        texts.into_iter().map(describe).chain(graphics).collect()
    }

    /// Whether the noise leaves too little for the baseline to prove anything.
    pub fn is_mostly_noise(&self) -> bool {
        let masked = Mask::cells(&self.masks, &[&self.screen]);
        let cells = || self.area().cells().filter(|&pos| !masked.contains(pos));
        let noisy = |pos: &Pos| self.noise.contains(*pos);
        let glyph = |pos: Pos| self.screen.cell(pos).glyph;
        let checked = cells().filter(|pos| !noisy(pos) && !glyph(*pos).is_blank()).count();
        // A gauge or a plot takes many cells to say one thing.
        let noisy_text =
            cells().filter(noisy).filter(|&pos| glyph(pos).base().is_alphanumeric()).count();
        cells().filter(noisy).count() * 2 > cells().count()
            || noisy_text > checked.max(TOLERABLE_NOISE)
            || (checked == 0 && cells().any(|pos| noisy(&pos) && !glyph(pos).is_blank()))
    }
}

/// `screen` with nothing outside `region`.
fn isolate(screen: &Screen, region: Option<Region>) -> Screen {
    let Some(region) = region else { return screen.clone() };
    let (part, mut whole) =
        (screen.crop(region), Screen::blank(screen.size(), screen.palette.clone()));
    for row in region.rows() {
        let cols = usize::from(region.first.col)..=usize::from(region.last.col);
        whole.row_mut(row)[cols].clone_from_slice(part.row(row - region.first.row));
    }
    whole.cursor = screen.cursor.filter(|cursor| region.contains(cursor.pos));
    whole
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    #[test]
    fn a_screen_must_keep_something_to_check() {
        let refused = |output: &str, noise: &str| {
            let mut baseline = Baseline::new(&screen("30x8", output), None, Vec::new());
            baseline.noise.insert_region(noise.parse().unwrap());
            baseline.is_mostly_noise()
        };
        assert!(!refused("up 10:00:00", "4,1-11,1"));
        assert!(refused("   10:00:00", "4,1-11,1"));
        assert!(refused(&"x".repeat(120), "1,2-30,4"));
        assert!(refused("title", "1,2-30,8"));
        assert!(!refused("", "1,1"));
    }
}
