//! Finds the parts of a secret in drawn text: whole, cut short, or wrapped over several rows.

use std::ops::Range;

use foldhash::HashMap;

/// So many characters of a secret in order are not chance. A shorter secret counts only whole.
pub const PART_LENGTH: usize = 8;
/// While a secret is typed, a field shows growing or scrolled parts of it. Shorter parts than
/// this are too likely to be other text.
pub const PART_LENGTH_WHILE_TYPING: usize = 3;
/// A shorter secret is not looked for across rows, where numbers in a column would spell it.
const MIN_WRAPPED_LENGTH: usize = 4;
/// With other text between the rows, a shorter middle row of a secret would match any word.
const MIN_ROW_LENGTH: usize = 3;
/// A part of this length counts without its neighbours if it does not look like a word.
const MIN_ISOLATED_LENGTH: usize = 4;

/// A character that is drawn.
pub struct Glyph {
    pub character: char,
    /// In the stream.
    pub offset: u64,
    pub is_secret: bool,
    follows_control: bool,
    starts_token: bool,
    /// The cursor movements, borders and quotes up to here. Two rows of a secret have one between.
    separator_count: u32,
}

impl Glyph {
    pub fn new(
        character: char,
        offset: u64,
        follows_move: bool,
        follows_control: bool,
        previous: Option<&Self>,
    ) -> Self {
        let is_border = matches!(character, '|' | '"' | '\'' | '\\' | '\u{2500}'..='\u{259f}');
        let continues_token = character.is_alphanumeric()
            && previous.is_some_and(|previous| previous.character.is_alphanumeric());
        let previous_count = previous.map_or(0, |previous| previous.separator_count);
        Self {
            character,
            offset,
            is_secret: false,
            follows_control,
            starts_token: follows_control || !continues_token,
            separator_count: previous_count.wrapping_add((follows_move || is_border).into()),
        }
    }

    pub(crate) fn end_offset(&self) -> u64 {
        self.offset + self.character.len_utf8() as u64
    }
}

/// One line of a secret.
pub struct Secret {
    pub text: String,
    /// Without whitespace, which word wrapping drops.
    characters: Vec<char>,
    follows_space: Vec<bool>,
    indices: HashMap<char, Vec<usize>>,
}

/// Consecutive characters of a secret, with nothing but padding and borders between them.
#[derive(Clone, Copy)]
struct Part {
    /// The index of its first character in [`Search::significant`].
    start: usize,
    /// The same in [`Secret::characters`].
    secret_start: usize,
    length: usize,
}

impl Part {
    fn slice(self, range: Range<usize>) -> Self {
        let (start, secret_start) = (self.start + range.start, self.secret_start + range.start);
        Self { start, secret_start, length: range.len() }
    }

    fn secret_end(self) -> usize {
        self.secret_start + self.length
    }
}

impl Secret {
    pub fn new(text: &str) -> Self {
        let words = text.split_whitespace();
        let marked = words.flat_map(|word| word.char_indices().map(|(index, c)| (c, index == 0)));
        let (characters, follows_space): (Vec<char>, Vec<bool>) = marked.unzip();
        let mut indices = HashMap::<char, Vec<usize>>::default();
        for (index, &character) in characters.iter().enumerate() {
            indices.entry(character).or_default().push(index);
        }
        Self { text: text.to_owned(), characters, follows_space, indices }
    }

    /// Adds to `found` the indices of the `glyphs` that show this secret. Its rows are at most
    /// `width` glyphs apart. `echo_start` is the first glyph that was drawn while it was typed.
    pub fn find_glyphs(
        &self,
        glyphs: &[Glyph],
        width: usize,
        echo_start: Option<usize>,
        found: &mut Vec<usize>,
    ) {
        let is_significant = |&index: &usize| {
            let character = glyphs[index].character;
            character.is_alphanumeric() || self.indices.contains_key(&character)
        };
        let significant = (0..glyphs.len()).filter(is_significant).collect();
        let search = Search { secret: self, glyphs, significant };
        let (secret_length, mut rows) = (self.characters.len(), Vec::new());
        search.visit_parts(|part| {
            let is_echo = echo_start.is_some_and(|start| search.get_first(part) >= start)
                && (part.length >= PART_LENGTH_WHILE_TYPING
                    || (part.secret_start == 0 && search.ends_write(search.get_last(part))));
            if is_echo || part.length >= secret_length.min(PART_LENGTH) {
                search.add_glyphs(part, found);
            }
            if secret_length >= PART_LENGTH {
                rows.extend(search.trim_to_row(part));
            }
        });
        search.add_rows(rows, width, found);
        // An editor echoes one character, then updates its ruler, and so on.
        let mut expected = self.characters.iter().peekable();
        for (index, glyph) in glyphs.iter().enumerate().skip(echo_start.unwrap_or(glyphs.len())) {
            if search.ends_write(index) && expected.next_if_eq(&&glyph.character).is_some() {
                found.push(index);
            }
        }
    }
}

struct Search<'a> {
    secret: &'a Secret,
    glyphs: &'a [Glyph],
    /// The indices of the glyphs that cannot be padding or a border.
    significant: Vec<usize>,
}

impl Search<'_> {
    fn get_first(&self, part: Part) -> usize {
        self.significant[part.start]
    }

    fn get_last(&self, part: Part) -> usize {
        self.significant[part.start + part.length - 1]
    }

    fn ends_write(&self, glyph_index: usize) -> bool {
        self.glyphs.get(glyph_index + 1).is_none_or(|next| next.follows_control)
    }

    fn has_separator_between(&self, first: usize, second: usize) -> bool {
        self.glyphs[first].separator_count != self.glyphs[second].separator_count
    }

    fn matches_at(&self, index: usize, secret_index: usize) -> bool {
        let character = self.significant.get(index).map(|&index| &self.glyphs[index].character);
        character.is_some() && character == self.secret.characters.get(secret_index)
    }

    /// Whether the gap before `significant[index]` may be a wrap before `secret_index`.
    fn is_joined(&self, index: usize, secret_index: usize) -> bool {
        let (previous, current) = (self.significant[index - 1], self.significant[index]);
        let (gap, secret_length) = (current - previous - 1, self.secret.characters.len());
        if self.secret.follows_space[secret_index] {
            true
        } else if self.has_separator_between(previous, current) {
            let is_secrets_own = gap == 0 && !self.glyphs[current].follows_control;
            secret_length >= MIN_WRAPPED_LENGTH || is_secrets_own
        } else {
            // One character is a space between words, or the colon of a time.
            gap == 0 || (gap > 1 && secret_length >= PART_LENGTH)
        }
    }

    /// Calls `visit` with each part that cannot be extended.
    fn visit_parts(&self, mut visit: impl FnMut(Part)) {
        for (start, &glyph_index) in self.significant.iter().enumerate() {
            let secret_starts = self.secret.indices.get(&self.glyphs[glyph_index].character);
            for &secret_start in secret_starts.into_iter().flatten() {
                if start > 0
                    && secret_start > 0
                    && self.matches_at(start - 1, secret_start - 1)
                    && self.is_joined(start, secret_start)
                {
                    continue;
                }
                let continues = |&step: &usize| {
                    self.matches_at(start + step, secret_start + step)
                        && self.is_joined(start + step, secret_start + step)
                };
                visit(Part {
                    start,
                    secret_start,
                    length: 1 + (1..).take_while(continues).count(),
                });
            }
        }
    }

    /// The piece of `part` that could be a row of the wrapped secret: its cut ends are those of tokens.
    fn trim_to_row(&self, part: Part) -> Option<Part> {
        let secret_length = self.secret.characters.len();
        let first = (0..part.length).find(|step| {
            part.secret_start + step == 0
                || self.glyphs[self.significant[part.start + step]].starts_token
        })?;
        let last = (first..part.length).rfind(|step| {
            let next = self.glyphs.get(self.significant[part.start + step] + 1);
            // A word of the next row may start like the secret's end by chance.
            let token_length = (first..=*step)
                .rev()
                .position(|step| self.glyphs[self.significant[part.start + step]].starts_token)
                .map_or(usize::MAX, |distance| distance + 1);
            (part.secret_start + step + 1 == secret_length && token_length >= MIN_ROW_LENGTH)
                || next.is_none_or(|next| next.starts_token)
        })?;
        let row = part.slice(first..last + 1);
        let is_outer = row.secret_start == 0 || row.secret_end() == secret_length;
        (is_outer || row.length >= MIN_ROW_LENGTH).then_some(row)
    }

    /// Adds the `rows` that continue each other to [`PART_LENGTH`] characters, although other text,
    /// such as another pane's, is between them.
    fn add_rows(&self, mut rows: Vec<Part>, width: usize, found: &mut Vec<usize>) {
        rows.sort_by_key(|row| row.start);
        let mut links = Vec::new();
        for (index, &row) in rows.iter().enumerate() {
            let last = self.get_last(row);
            let later = rows.iter().enumerate().skip(index + 1);
            for (next_index, &next) in
                later.take_while(|(_, next)| self.get_first(**next) <= last + width)
            {
                // They overlap by one if a border happens to be the secret's next character.
                let continues =
                    matches!(row.secret_end().checked_sub(next.secret_start), Some(0 | 1))
                        && next.secret_end() > row.secret_end()
                        && next.secret_start > row.secret_start;
                let first = self.get_first(next);
                if continues && first > last && self.has_separator_between(last, first) {
                    links.push((index, next_index));
                }
            }
        }
        let mut spans: Vec<_> = rows.iter().map(|row| row.secret_start..row.secret_end()).collect();
        for &(index, next_index) in &links {
            spans[next_index].start = spans[next_index].start.min(spans[index].start);
        }
        for &(index, next_index) in links.iter().rev() {
            spans[index].end = spans[index].end.max(spans[next_index].end);
        }
        for (row, span) in rows.into_iter().zip(spans) {
            if span.len() >= PART_LENGTH || self.is_distinctive(row) {
                self.add_glyphs(row, found);
            }
        }
    }

    /// Whether `row` gives the secret away alone, as when the other rows have scrolled out of view.
    fn is_distinctive(&self, row: Part) -> bool {
        let characters = &self.secret.characters[row.secret_start..row.secret_end()];
        let is_unlike_word = characters.array_windows().any(|[first, second]| {
            (first.is_numeric() && second.is_alphabetic())
                || (first.is_alphabetic() && second.is_numeric())
                || (first.is_lowercase() && second.is_uppercase())
        });
        let is_contiguous = self.get_last(row) - self.get_first(row) < row.length;
        row.length >= MIN_ISOLATED_LENGTH && is_unlike_word && is_contiguous
    }

    fn add_glyphs(&self, part: Part, found: &mut Vec<usize>) {
        let indices = &self.significant[part.start..][..part.length];
        found.extend(indices);
        for (step, &[previous, current]) in indices.array_windows().enumerate() {
            if self.secret.follows_space[part.secret_start + step + 1]
                && current - previous == 2
                && self.glyphs[previous + 1].character == ' '
            {
                found.push(previous + 1);
            }
        }
    }
}
