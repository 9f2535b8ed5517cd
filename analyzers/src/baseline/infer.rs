//! Infers the fields of one row from samples of it.

use std::hash::Hash;
use std::ops::Range;

use super::align::{Alignment, Mode, is_filler, tokenize};
use super::field::{Field, FieldKind, GAUGE_GLYPHS, concat_glyphs};
use super::number;
use super::template::find_mismatch;
use super::widen::get_glyph_family;
use crate::Region;
use crate::screen::{Cell, CellSet, Style};

/// Common spinners have up to 12 frames. A span with more values is not cycling through a list.
const MAX_STATES: usize = 16;
/// More styles than this are a colour animation, whose steps depend on the frame times.
const MAX_STYLES: usize = 8;
/// A bar has a fill and a track. With more styles, its colour depends on its value.
const MAX_GRAPHIC_STYLES: usize = 2;
/// One other value may be a lost key. A value that is new in two more runs varies from run to run.
const MIN_NEW_VALUES: usize = 2;
const DURATION_UNITS: [&str; 7] = ["ns", "us", "µs", "ms", "s", "sec", "seconds"];

/// What is known about one row.
pub struct RowEvidence<'a> {
    pub row: u16,
    pub reference: &'a [Cell],
    /// Other versions of the row that the first run showed without input.
    pub animation: Vec<&'a [Cell]>,
    /// Its versions in later runs, which may have reached another screen.
    pub reruns: Vec<&'a [Cell]>,
    pub graphics: &'a CellSet,
    pub clocks: &'a CellSet,
}

/// The values of one span.
struct Span<'a> {
    columns: Range<usize>,
    /// The reference's value is first.
    animation: Vec<&'a [Cell]>,
    reruns: Vec<&'a [Cell]>,
}

impl<'a> RowEvidence<'a> {
    /// Fields that accept every sample, or `None` if a rerun differs in more than noise.
    pub fn infer_fields(&self) -> Option<Vec<Field>> {
        [Mode::Moving, Mode::Fixed].into_iter().find_map(|mode| {
            let spans = self.find_spans(mode);
            // Beside a live reading, one that changes too slowly for the watch is likely.
            let has_live_reading = spans.iter().any(|span| {
                span.animation.len() > 1
                    && (self.is_graphic(span) || number::is_quantity(&get_texts(&span.animation)))
            });
            let infer = |span| self.infer_field(span, mode, has_live_reading);
            let fields: Vec<Field> = spans.iter().filter_map(infer).collect();
            let references: Vec<&Field> = fields.iter().collect();
            let mut samples = self.reruns.iter().chain(&self.animation);
            samples
                .all(|sample| find_mismatch(self.reference, &references, sample).is_none())
                .then_some(fields)
        })
    }

    fn find_spans(&self, mode: Mode) -> Vec<Span<'a>> {
        let align = |samples: &[&'a [Cell]]| -> Vec<_> {
            let align = |&sample| (sample, Alignment::new(self.reference, sample, mode));
            samples.iter().map(align).collect()
        };
        let (animation, reruns) = (align(&self.animation), align(&self.reruns));
        let known = self.graphics.spans_in(self.row).chain(self.clocks.spans_in(self.row));
        let mut ranges: Vec<Range<usize>> =
            known.map(|columns| columns.start.into()..columns.end.into()).collect();
        ranges.extend(animation.iter().chain(&reruns).flat_map(|(_, found)| found.changes.clone()));
        let ranges = merge_ranges(ranges, mode == Mode::Fixed);
        let mut tokens = tokenize(self.reference);
        tokens.retain(|token| ranges.iter().any(|range| overlaps(range, token)));
        let get_span = |columns: Range<usize>| {
            let get_value = |(sample, alignment): &(&'a [Cell], Alignment)| {
                &sample[alignment.columns[columns.start]..alignment.columns[columns.end]]
            };
            let own = &self.reference[columns.clone()];
            Span {
                animation: deduplicate([own].into_iter().chain(animation.iter().map(get_value))),
                reruns: reruns.iter().map(get_value).collect(),
                columns,
            }
        };
        merge_ranges([ranges, tokens].concat(), false).into_iter().map(get_span).collect()
    }

    fn touches(&self, cells: &CellSet, row: u16, span: &Span) -> bool {
        span.columns.clone().any(|column| cells.contains(crate::Pos::new(column as u16, row)))
    }

    fn is_graphic(&self, span: &Span) -> bool {
        self.touches(self.graphics, self.row, span)
    }

    fn is_duration(&self, span: &Span) -> bool {
        let rest = concat_glyphs(&self.reference[span.columns.start..]);
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " .,".contains(c));
        let unit = rest.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        DURATION_UNITS.contains(&unit) || concat_glyphs(span.animation[0]).contains(':')
    }

    /// `None` if nothing shows that the span is noise.
    fn infer_field(&self, span: &Span, mode: Mode, has_live_reading: bool) -> Option<Field> {
        let values = deduplicate(span.animation.iter().chain(&span.reruns).copied());
        let texts = get_texts(&values);
        let is_animated = span.animation.len() > 1;
        let animated_count = get_texts(&span.animation).len();
        let new_count = texts.len() - animated_count;
        let varies_by_run = new_count >= MIN_NEW_VALUES;
        let is_unbounded = animated_count > MAX_STATES;
        let glyphs = deduplicate(values.iter().flat_map(|value| value.iter()).map(get_glyph));
        let has_text = glyphs.iter().any(|glyph| glyph.is_alphanumeric());
        let is_graphic = self.is_graphic(span);
        let is_one_token = values.iter().all(|value| {
            let value = if mode == Mode::Moving { &value[get_trimmed_range(value)] } else { value };
            matches!(&tokenize(value)[..], [token] if token.len() == value.len())
        });
        let build = |columns: Range<usize>, kind, arguments, values: &[&[Cell]]| {
            let region = Region::span(self.row, columns.start as u16..columns.end as u16);
            let mut field = Field::new(region, kind, arguments).ok()?;
            // A later run adds a style only to a span that is animated.
            let trusted = if is_animated { values } else { &values[..1] };
            field.styles = get_other_styles(&self.reference[columns], trusted);
            Some(field)
        };
        let build_token = |kind, arguments| {
            let trimmed: Vec<_> =
                values.iter().map(|value| &value[get_trimmed_range(value)]).collect();
            let (start, own) = (span.columns.start, get_trimmed_range(values[0]));
            build(start + own.start..start + own.end, kind, arguments, &trimmed)
        };

        let is_gauge_glyph = |glyph: &char| glyph.is_ascii_digit() || GAUGE_GLYPHS.contains(*glyph);
        let has_digit = |text: &String| text.contains(|c: char| c.is_ascii_digit());
        if is_graphic && texts.iter().all(has_digit) && glyphs.iter().all(is_gauge_glyph) {
            // The bar runs under the reading, and colours it.
            let mut field = build(span.columns.clone(), FieldKind::Gauge, Vec::new(), &values)?;
            field.styles = None;
            return Some(field);
        }
        if !has_text && (is_graphic || is_unbounded || (is_animated && varies_by_run)) {
            let rows = [self.row.wrapping_sub(1), self.row + 1];
            let is_plot = rows.iter().any(|&row| self.touches(self.graphics, row, span));
            // The blanks after a bar are padding, so that a bar that is missing does not match.
            let is_bar = mode == Mode::Moving
                && !is_plot
                && values.iter().all(|value| value.first().is_some_and(|cell| !is_filler(cell)));
            let used = values.iter().flat_map(|value| match is_bar {
                true => &value[get_trimmed_range(value)],
                false => value,
            });
            let glyphs = used.map(get_glyph).chain(is_plot.then_some(' '));
            let arguments = vec![String::from_iter(deduplicate(glyphs.map(get_glyph_family)))];
            let mut field = match is_bar {
                true => build_token(FieldKind::Graphic, arguments),
                false => build(span.columns.clone(), FieldKind::Graphic, arguments, &values),
            }?;
            let drawn =
                values.iter().flat_map(|value| value.iter()).filter(|cell| !is_filler(cell));
            if is_plot || deduplicate(drawn.map(|cell| &cell.style)).len() > MAX_GRAPHIC_STYLES {
                field.styles = None;
            }
            let is_noise = is_animated || is_plot || varies_by_run || has_live_reading;
            return is_noise.then_some(field);
        }
        let is_clock = self.touches(self.clocks, self.row, span);
        if is_one_token && (texts.len() > 1 || is_clock) && number::is_quantity(&texts) {
            let is_noise = is_animated
                || is_clock
                || varies_by_run
                || has_live_reading
                || self.is_duration(span);
            return build_token(FieldKind::Number, number::infer_formats(&texts))
                .filter(|_| is_noise);
        }
        // Three titles of three screens are not an identifier.
        let is_label = |text: &String| text.chars().skip(1).all(char::is_lowercase);
        let is_identifier = new_count >= MIN_NEW_VALUES + usize::from(texts.iter().all(is_label));
        // Nor are the frames of a spinner, which have no digits.
        let is_changing_identifier = animated_count > MIN_NEW_VALUES
            && texts.iter().filter(|text| has_digit(text)).count() > MIN_NEW_VALUES;
        let is_identifier = is_identifier || is_changing_identifier;
        let are_all = |accept: fn(char) -> bool| texts.iter().all(|text| text.chars().all(accept));
        if is_one_token && (is_unbounded || is_identifier) && are_all(char::is_alphanumeric) {
            let is_hex = are_all(|c| c.is_ascii_hexdigit());
            return build_token(if is_hex { FieldKind::Hex } else { FieldKind::Word }, Vec::new());
        }
        if !is_animated {
            return None;
        }
        if is_unbounded || varies_by_run {
            let blanks = values.iter().filter(|value| get_trimmed_range(value).is_empty());
            let blanks = deduplicate(blanks.map(|value| concat_glyphs(value)));
            return build(span.columns.clone(), FieldKind::Text, blanks, &values);
        }
        // The watch may have missed a frame of a spinner, but another word is another screen.
        let is_state = |value: &&[Cell]| {
            !has_text || texts[..animated_count].contains(&concat_glyphs(value).trim().to_owned())
        };
        let states: Vec<&[Cell]> = values.iter().copied().filter(is_state).collect();
        let (prefix, suffix) = count_common_cells(&states);
        let states: Vec<_> =
            states.iter().map(|state| &state[prefix..state.len() - suffix]).collect();
        let arguments = deduplicate(states.iter().map(|state| concat_glyphs(state)));
        let columns = span.columns.start + prefix..span.columns.end - suffix;
        build(columns, FieldKind::States, arguments, &states)
    }
}

fn get_glyph(cell: &Cell) -> char {
    cell.glyph.base()
}

/// The distinct texts of `values`, without blanks at either end.
fn get_texts(values: &[&[Cell]]) -> Vec<String> {
    deduplicate(values.iter().map(|value| concat_glyphs(value).trim().to_owned()))
}

fn get_trimmed_range(cells: &[Cell]) -> Range<usize> {
    let end = cells.iter().rposition(|cell| !is_filler(cell)).map_or(0, |last| last + 1);
    cells.iter().position(|cell| !is_filler(cell)).unwrap_or(0)..end
}

/// The styles in `values` that `own` lacks, or `None` if there are too many to list.
fn get_other_styles(own: &[Cell], values: &[&[Cell]]) -> Option<Vec<Style>> {
    let mut styles =
        deduplicate(values.iter().flat_map(|value| value.iter().map(|cell| &cell.style)));
    styles.retain(|style| own.iter().all(|cell| cell.style != **style));
    (styles.len() <= MAX_STYLES).then(|| styles.into_iter().cloned().collect())
}

/// How many cells all `values` share at the start and at the end. One of the first value remains.
fn count_common_cells(values: &[&[Cell]]) -> (usize, usize) {
    let first = values[0];
    let limit = values.iter().map(|value| value.len()).fold(first.len() - 1, usize::min);
    let prefix =
        (0..limit).take_while(|&i| values.iter().all(|value| value[i] == first[i])).count();
    let is_common =
        |&i: &usize| values.iter().all(|value| value[value.len() - i] == first[first.len() - i]);
    (prefix, (1..=limit - prefix).take_while(is_common).count())
}

fn overlaps(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn merge_ranges(mut ranges: Vec<Range<usize>>, joins_adjacent: bool) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let is_joined = next.start < merged.end + usize::from(joins_adjacent);
        if is_joined {
            merged.end = merged.end.max(next.end);
        }
        is_joined
    });
    ranges
}

/// The distinct items, in the order of their first occurrence.
pub fn deduplicate<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
