//! Finds the cells that kept the old theme's colours, by comparing two screens.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::screen::{Attrs, CellSet, Color, Rgb, Screen};
use crate::{Pos, Region};

/// A colour that changes or stays in fewer cells may be a label or an animation.
const MIN_CELLS: usize = 8;
/// "Almost no colour changed" is under one in this many of the cells that show text.
const UNCHANGED_RATIO: usize = 50;
/// So many text roles split by chance between editors' colour schemes. More than the usual do
/// only in schemes that pick from the standard 256 colours.
const USUAL_CHANCE_SPLITS: usize = 1;
const MAX_CHANCE_SPLITS: usize = 3;

/// Cells that kept the old theme.
#[derive(Clone, Debug)]
pub struct OldTheme {
    pub cells: CellSet,
    pub colors: Vec<Rgb>,
    /// Nothing followed the theme, rather than only part of the screen.
    pub everywhere: bool,
    /// Each colour that was kept may belong to a role that has it in both themes.
    pub is_doubtful: bool,
}

/// One of a cell's two colours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    Background(Rgb),
    Text(Rgb),
}

impl Channel {
    fn color(self) -> Rgb {
        let (Self::Background(color) | Self::Text(color)) = self;
        color
    }
}

/// What became of one colour in the cells that had one role.
#[derive(Default)]
struct ColorChange {
    replaced: Vec<Pos>,
    kept: Vec<Pos>,
}

/// Text of one colour has another role if it is on another background, or bold.
type TextRole = (Channel, Option<(Rgb, u8)>);

/// Compares the screens on either side of a change of theme. `repainted` is what the app wrote
/// in between.
pub fn find_old_theme(before: &Screen, after: &Screen, repainted: &CellSet) -> Option<OldTheme> {
    let none = CellSet::new(before.size());
    let (mut same_text, mut changed) = (none.clone(), none.clone());
    let mut changes = BTreeMap::<TextRole, ColorChange>::new();
    let pairs = before.cells().zip(after.cells()).map(|((pos, old), (_, new))| (pos, old, new));
    for (pos, old, new) in pairs.filter(|(_, old, new)| old.glyph == new.glyph) {
        let (old_fg, old_bg) = before.palette.colors(&old.style);
        let (new_fg, new_bg) = after.palette.colors(&new.style);
        same_text.insert(pos);
        let mut follow = |role: TextRole, named: Color, is_kept: bool| {
            // A cell that is drawn again in the terminal's own colour has no theme to lag behind.
            let is_themed = named != Color::Default
                || old.style.attrs.contains(Attrs::INVERSE)
                || !repainted.contains(pos);
            if !is_kept {
                changed.insert(pos);
                changes.entry(role).or_default().replaced.push(pos);
            } else if is_themed {
                changes.entry(role).or_default().kept.push(pos);
            }
        };
        follow((Channel::Background(old_bg), None), old.style.bg, old_bg == new_bg);
        if !old.glyph.is_blank() {
            let role = (Channel::Text(old_fg), Some((old_bg, old.style.attrs.bits())));
            follow(role, old.style.fg, old_fg == new_fg);
        }
    }
    let text_cells = same_text.filter(|pos| !before.cell(pos).glyph.is_blank());
    let everywhere = changed.len()
        < MIN_CELLS.min(text_cells.len()).max(text_cells.len() / UNCHANGED_RATIO).max(1);
    let is_doubtful =
        !everywhere && classify_leftovers(&changes, before, repainted)? == Leftovers::Possible;
    let was_replaced: BTreeSet<Channel> = changes
        .iter()
        .filter(|(_, change)| change.replaced.len() >= MIN_CELLS)
        .map(|((channel, _), _)| *channel)
        .collect();
    changes.retain(|(channel, _), change| {
        !change.kept.is_empty() && (everywhere || was_replaced.contains(channel))
    });
    let mut cells = if everywhere { same_text.without(&changed) } else { none };
    cells.extend(changes.values().flat_map(|change| &change.kept).copied());
    let colors: BTreeSet<Rgb> = changes.keys().map(|(channel, _)| channel.color()).collect();
    Some(OldTheme { cells, colors: colors.into_iter().collect(), everywhere, is_doubtful })
}

#[derive(PartialEq)]
enum Leftovers {
    Possible,
    Certain,
}

/// Whether some role was replaced in one region and kept in another, by mistake.
///
/// An editor does that on purpose, when two roles shared a colour in the old theme and one of them
/// has it in the new theme too. That is told apart by where and how such roles lie, and by whether
/// the themes are likely to have a colour in common.
fn classify_leftovers(
    changes: &BTreeMap<TextRole, ColorChange>,
    before: &Screen,
    repainted: &CellSet,
) -> Option<Leftovers> {
    let is_split = |change: &ColorChange| change.replaced.len().min(change.kept.len()) >= MIN_CELLS;
    let splits: Vec<_> = changes.iter().filter(|(_, change)| is_split(change)).collect();
    let share_colors = changes.iter().any(|((channel, _), change)| {
        matches!(channel, Channel::Text(_))
            && change.replaced.is_empty()
            && change.kept.len() >= MIN_CELLS
    });
    let is_standard =
        |color: Rgb| before.palette.indexed.contains(&color) || color == before.palette.fg;
    // Such as the rows of `~` after the end of a file.
    let is_filler = |cells: &[Pos]| {
        let mut marks = cells
            .iter()
            .map(|&pos| before.cell(pos).glyph)
            .filter(|glyph| !glyph.is_blank())
            .peekable();
        marks.peek().is_some() && marks.all(|glyph| glyph.base().is_ascii_punctuation())
    };
    let may_be_roles = |channel: Channel, change: &ColorChange| {
        let is_chosen =
            change.kept.iter().filter(|&&pos| !repainted.contains(pos)).count() < MIN_CELLS;
        is_chosen
            && (share_colors || is_standard(channel.color()))
            && match channel {
                Channel::Text(_) => !change.is_separated(),
                Channel::Background(_) => is_filler(&change.kept) || is_filler(&change.replaced),
            }
    };
    if !splits.iter().all(|((channel, _), change)| may_be_roles(*channel, change)) {
        return Some(Leftovers::Certain);
    }
    let text_splits = splits.iter().filter(|((channel, _), _)| matches!(channel, Channel::Text(_)));
    let are_standard = splits.iter().all(|((channel, _), _)| is_standard(channel.color()));
    match text_splits.count() {
        ..=USUAL_CHANCE_SPLITS => None,
        ..=MAX_CHANCE_SPLITS if are_standard => Some(Leftovers::Possible),
        _ => Some(Leftovers::Certain),
    }
}

impl ColorChange {
    /// Whether the kept and the replaced cells lie in disjoint rectangles, as two panes do.
    fn is_separated(&self) -> bool {
        let block = |cells: &[Pos]| {
            let bounds = cells.iter().map(|&pos| Region::from(pos)).reduce(Region::join);
            bounds.filter(|region| region.cols().len() >= MIN_CELLS)
        };
        let apart = |a: Range<u16>, b: Range<u16>| a.end <= b.start || b.end <= a.start;
        block(&self.kept).zip(block(&self.replaced)).is_some_and(|(kept, replaced)| {
            apart(kept.rows(), replaced.rows()) || apart(kept.cols(), replaced.cols())
        })
    }
}
