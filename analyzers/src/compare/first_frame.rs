//! A first frame that was laid out for another size on one side only.

use super::checkpoint::Checkpoint;
use crate::screen::{Difference, Screen};
use crate::{Finding, Layer, Location, Region, Rule, Size};

/// Anything smaller is a splash, such as "Loading", which one run may skip.
const SMALLEST_LAYOUT: Size = Size::new(40, 10);

/// How far the text reaches from the top left corner.
fn extent(screen: &Screen) -> Size {
    let inked = screen.cells().filter(|(_, cell)| !cell.glyph.is_blank());
    let bounds = inked.map(|(pos, _)| Region::from(pos)).reduce(Region::join);
    bounds.map_or(Size::new(0, 0), |bounds| Size::new(bounds.cols().end, bounds.rows().end))
}

/// The size of a first frame that is a whole layout, narrower than the one that replaced it.
fn cramped(start: &Checkpoint) -> Option<Size> {
    let (_, first) = start.first_frame.as_ref()?;
    let (size, last) = (extent(first), &start.screen);
    let is_layout = size.cols >= SMALLEST_LAYOUT.cols && size.rows >= SMALLEST_LAYOUT.rows;
    // A frame that came in two parts is only added to.
    let redrawn = first.diff(last).filter(|pos| !first.cell(pos).glyph.is_blank());
    let was_replaced = redrawn.len() * 2 >= usize::from(size.rows);
    (is_layout && was_replaced && size.cols < extent(last).cols).then_some(size)
}

/// What the screens alone say of the sizes, if every run of one side is cramped and none of the other.
fn drawn_for(sides: [&[Checkpoint]; 2], frames: [&Screen; 2]) -> Option<[Size; 2]> {
    let all = |side: usize, is| sides[side].iter().all(|run| cramped(run).is_some() == is);
    (all(0, true) && all(1, false) || all(0, false) && all(1, true)).then(|| frames.map(extent))
}

/// `viewports` are what the logs say. They decide, since two frames can come as one burst.
pub fn finding(
    labels: [&str; 2],
    sides: [&[Checkpoint]; 2],
    viewports: Option<[Size; 2]>,
) -> Option<Finding> {
    let [a, b] = sides.map(|side| side[0].first_frame.as_ref());
    let ((frame_a, a), (frame_b, b)) = a.zip(b).filter(|(a, b)| a.1.size() == b.1.size())?;
    let [one, other] = viewports.or_else(|| drawn_for(sides, [a, b])).filter(|[a, b]| a != b)?;
    let [first, second] = labels;
    let message = format!(
        "the first screen frame is laid out for {one} in {first} and for {other} in {second}"
    );
    let is_faulty = match viewports {
        Some(viewports) => viewports.map(|viewport| viewport != a.size()),
        None => sides.map(|side| cramped(&side[0]).is_some()),
    };
    let (label, frame) =
        if is_faulty == [true, false] { (first, frame_a) } else { (second, frame_b) };
    let variant = Some(label.to_owned());
    let at = Location { variant, frame: Some(*frame), ..Location::default() };
    let layer = if viewports.is_some() { Layer::Backend } else { Layer::App };
    let finding = Finding::new(Rule::Differs, message).at(at).blame(layer);
    Some(match a.diff(b) {
        cells if cells.is_empty() => finding,
        cells => finding.showing(Difference::of(labels, a, b, cells)),
    })
}
