//! Text: wrapping, insert mode, wide characters and combining marks.

use unicode_width::UnicodeWidthStr;

use super::Behavior::*;
use super::charset::Charset;
use super::clusters::{get_width, is_storable};
use super::{Emulator, Mode, Notice};
use crate::Pos;
use crate::screen::{Glyph, MAX_GLYPH_BYTES};

const TEXT_STYLE: char = '\u{fe0e}';
const EMOJI_STYLE: char = '\u{fe0f}';
const JOINER: char = '\u{200d}';
const SOFT_HYPHEN: char = '\u{ad}';
/// In a run of format 1, a cluster of this many bytes took no further mark.
const FORMAT_1_CLUSTER_BYTES: usize = 18;

impl Emulator {
    #[inline]
    pub(super) fn print_ascii(&mut self, mut text: &str) {
        if !self.prints_plainly() {
            return text.chars().for_each(|c| self.print_char(c));
        }
        self.last_printed = text.chars().next_back();
        while !text.is_empty() {
            self.make_room(1);
            let (fits, rest) = text.split_at(text.len().min(self.room().into()));
            self.put(fits, fits.len() as u16);
            text = rest;
        }
    }

    pub(super) fn print(&mut self, mut text: &str) {
        while !text.is_empty() {
            // Ordinary characters that fit in the row go to the grid together.
            let room =
                if self.prints_plainly() && !self.cursor.past_edge { self.room() } else { 0 };
            let (mut cells, mut has_wide, mut end) = (0, false, text.len());
            for (at, c) in text.char_indices() {
                let width = get_width(c);
                if width == 0 || cells + width > room || is_printed_alone(c) {
                    end = at;
                    break;
                }
                (cells, has_wide) = (cells + width, has_wide | (width > 1));
            }
            let (run, mut rest) = (&text[..end], text[end..].chars());
            if has_wide {
                self.grid.expect_wide();
            }
            if cells > 0 {
                self.put(run, cells);
                self.last_printed = run.chars().next_back();
            }
            rest.next().into_iter().for_each(|c| self.print_char(c));
            text = rest.as_str();
        }
    }

    #[inline]
    fn prints_plainly(&self) -> bool {
        let charsets = &self.cursor.charsets;
        charsets.active() == Charset::Ascii
            && charsets.single_shift.is_none()
            && self.disputed.is_none()
    }

    fn print_char(&mut self, unmapped: char) {
        let c = self.cursor.charsets.map_next(unmapped);
        let width =
            if c == SOFT_HYPHEN { self.has(SoftHyphenTakesCell).into() } else { get_width(c) };
        if c.is_control() || width > self.size.cols {
            return;
        }
        if width == 0 {
            return self.combine(c);
        }
        self.watch_disputed_width(c);
        if self.has(JoinsEmoji) && self.join_emoji(c) {
            return;
        }
        if width > 1 {
            let is_dropped = !self.modes.has(Mode::Autowrap) && !self.profile.is_format_1;
            if is_dropped && self.room() < width {
                return;
            }
            self.grid.expect_wide();
        }
        self.make_room(width);
        let stored = match is_storable(c) && get_width(c) == width {
            true => c,
            false => self.grid.get_proxy(Glyph::of(c, width > 1), width),
        };
        self.put(stored.encode_utf8(&mut [0; 4]), width);
        self.last_printed = Some(unmapped);
    }

    /// REP. Whole rows past the screen and the history limit would be dropped, so they are left out.
    pub(super) fn repeat(&mut self, count: u16) {
        let Some(c) = self.last_printed else { return };
        let per_row = (self.side_margins.len() / usize::from(get_width(c).max(1))).max(1);
        let has_history = !self.modes.has(Mode::AlternateScreen);
        let history_limit = if has_history { self.capabilities.history_limit as usize } else { 0 };
        let max_count = per_row * (2 * usize::from(self.size.rows) + 1 + history_limit);
        let count = usize::from(count);
        let text = c.to_string().repeat(if count > max_count {
            max_count + count % per_row
        } else {
            count
        });
        if c.is_ascii() { self.print_ascii(&text) } else { self.print(&text) }
    }

    #[inline]
    fn room(&self) -> u16 {
        self.get_right_limit() - self.cursor.pos.col
    }

    #[inline]
    fn make_room(&mut self, width: u16) {
        if self.cursor.past_edge || width > self.room() {
            if self.modes.has(Mode::Autowrap) {
                self.wrap();
            } else {
                self.cursor.pos.col = self.get_right_limit() - width;
                self.cursor.past_edge = false;
            }
        }
    }

    fn wrap(&mut self) {
        let Pos { col, row } = self.cursor.pos;
        if !self.has_side_margins() {
            if !self.cursor.past_edge && self.has(WideWrapErases) {
                self.erase_cols(col..col + 1);
            }
            self.grid.set_wrapped(row, true);
        }
        self.index();
        self.cursor.pos.col = self.side_margins.start;
        self.disputed = None;
    }

    #[inline]
    fn put(&mut self, text: &str, width: u16) {
        if self.modes.has(Mode::Insert) {
            self.shift_cells(width.into());
        }
        let pen = match self.pen_number {
            Some(number) => number,
            None => *self.pen_number.insert(self.grid.style_number(&self.cursor.pen)),
        };
        self.grid.put(self.cursor.pos, pen, text, width);
        self.advance_to(self.cursor.pos.col + width);
    }

    #[inline]
    fn advance_to(&mut self, col: u16) {
        let limit = self.get_right_limit();
        self.cursor.past_edge = col >= limit;
        self.cursor.pos.col = col.min(limit - 1);
        if col >= self.size.cols && self.has(LastColumnUnwraps) {
            self.grid.set_wrapped(self.cursor.pos.row, false);
        }
    }

    fn get_cluster_before_cursor(&mut self) -> Option<(Pos, Glyph)> {
        let col = (self.cursor.pos.col + u16::from(self.cursor.past_edge)).checked_sub(1)?;
        Some(self.grid.get_cluster(Pos::new(col, self.cursor.pos.row)))
    }

    /// Replaces `glyph` at `base` with `cluster`, which takes two cells where they fit.
    fn widen_cluster(&mut self, base: Pos, glyph: Glyph, cluster: &str) {
        let widens = glyph.width() == 1 && base.col + 1 < self.get_right_limit();
        self.grid.put_cluster(base, Glyph::new(cluster, widens || glyph.width() > 1));
        if widens {
            self.advance_to(base.col + 2);
        }
    }

    fn combine(&mut self, mark: char) {
        let Some((base, glyph)) = self.get_cluster_before_cursor() else { return };
        let (text, is_format_1) = (glyph.as_str(), self.profile.is_format_1);
        let is_in_last_column = base.col + 1 == self.size.cols;
        // A variation selector applies to the character before it, and only the first one counts.
        let is_redundant = if is_format_1 {
            is_in_last_column || text.contains([TEXT_STYLE, EMOJI_STYLE])
        } else {
            text.ends_with([TEXT_STYLE, EMOJI_STYLE])
        };
        if mark == EMOJI_STYLE && is_redundant {
            return;
        }
        let max_bytes = if is_format_1 { FORMAT_1_CLUSTER_BYTES } else { MAX_GLYPH_BYTES - 4 };
        let create_cluster = || [text, mark.encode_utf8(&mut [0; 4])].concat();
        let stored = match text.len() < max_bytes {
            true => Glyph::new(&create_cluster(), glyph.width() > 1),
            false => glyph,
        };
        let is_emoji = mark == EMOJI_STYLE && glyph.width() == 1 && stored.as_str().width() > 1;
        if is_emoji && self.has(EmojiStyleWidens) {
            self.widen_cluster(base, glyph, stored.as_str());
        } else {
            self.grid.put_cluster(base, stored);
        }
        let is_joinable = mark == JOINER && (glyph.width() > 1 || text.ends_with(EMOJI_STYLE));
        match &mut self.disputed {
            Some((_, disputed)) if disputed.len() < 64 => disputed.push(mark),
            None if (is_emoji && !is_in_last_column) || is_joinable => {
                self.disputed = Some((base, create_cluster()))
            }
            _ => {}
        }
    }

    /// Adds `c` to the emoji before the cursor if it continues it, and returns whether it did.
    fn join_emoji(&mut self, c: char) -> bool {
        let Some((base, glyph)) = self.get_cluster_before_cursor() else { return false };
        let (text, first) = (glyph.as_str(), glyph.base());
        let continues = match c {
            _ if is_regional_indicator(c) => is_regional_indicator(first) && text.len() == 4,
            _ if is_skin_tone(c) => is_pictograph(first) && !text.ends_with(is_skin_tone),
            _ => is_pictograph(first) && is_pictograph(c) && text.ends_with(JOINER),
        };
        let joins = continues && text.len() + c.len_utf8() <= MAX_GLYPH_BYTES;
        if joins {
            self.widen_cluster(base, glyph, &format!("{text}{c}"));
        }
        joins
    }

    /// Reports text whose column depends on how a terminal measures an earlier cluster.
    fn watch_disputed_width(&mut self, c: char) {
        match self.disputed.take() {
            Some((pos, cluster))
                if (cluster.ends_with(JOINER) || is_skin_tone(c)) && cluster.len() < 64 =>
            {
                self.disputed = Some((pos, format!("{cluster}{c}")));
            }
            disputed @ Some(_) if c == ' ' => self.disputed = disputed,
            Some((pos, cluster)) => self.notices.push(Notice::WidthHazard(pos, cluster)),
            None if is_skin_tone(c) => {
                let before = self
                    .get_cluster_before_cursor()
                    .filter(|(_, glyph)| !glyph.as_str().is_ascii());
                self.disputed = before.map(|(pos, glyph)| (pos, format!("{}{c}", glyph.as_str())));
            }
            None => {}
        }
    }
}

/// Whether `c` may join the cluster before it, or needs the cluster table.
#[inline]
fn is_printed_alone(c: char) -> bool {
    c >= char::REPLACEMENT_CHARACTER
        && (!is_storable(c) || is_skin_tone(c) || is_regional_indicator(c))
}

/// Whether `c` is in one of the blocks that hold the emoji.
fn is_pictograph(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}')
}

#[inline]
fn is_regional_indicator(c: char) -> bool {
    ('\u{1f1e6}'..='\u{1f1ff}').contains(&c)
}

#[inline]
fn is_skin_tone(c: char) -> bool {
    ('\u{1f3fb}'..='\u{1f3ff}').contains(&c)
}
