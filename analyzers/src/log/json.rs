//! Walks the members of a JSON object without building anything.
//!
//! A log is mostly fields that no check reads, so values are only delimited here and are decoded
//! when asked for. It accepts what `JSON.parse` accepts, up to [`MAX_DEPTH`].

use std::borrow::Cow;

/// Rezi's deepest record has three levels.
pub const MAX_DEPTH: u32 = 64;

/// Why a line is not a JSON object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Invalid {
    #[strum(to_string = "it is not valid JSON")]
    Syntax,
    /// Text with no trace of a record.
    #[strum(to_string = "it is not valid JSON")]
    PlainText,
    #[strum(to_string = "its records end in CR alone; save the file with LF or CRLF")]
    BareCarriageReturn,
    #[strum(to_string = "it is a JSON array, not an object")]
    Array,
    #[strum(to_string = "it is not a JSON object")]
    Scalar,
    #[strum(to_string = "it is nested past the limit of 64 levels")]
    TooDeep,
}

/// A value as it is spelled in the line. The default is a member that is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value<'a>(&'a [u8]);

impl<'a> Value<'a> {
    pub fn spelling(self) -> &'a [u8] {
        self.0
    }

    pub fn is_string(self) -> bool {
        self.0.first() == Some(&b'"')
    }

    /// What is between the quotes of a string, or all of any other value.
    #[inline]
    pub fn unquoted(self) -> &'a [u8] {
        match self.0 {
            [b'"', inner @ .., _] => inner,
            other => other,
        }
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        if !self.is_string() {
            return None;
        }
        if self.0.contains(&b'\\')
            && let Ok(text) = serde_json::from_str(&String::from_utf8_lossy(self.0))
        {
            return Some(Cow::Owned(text));
        }
        Some(String::from_utf8_lossy(self.unquoted()))
    }

    /// A string that is not empty.
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.string().filter(|name| !name.is_empty())
    }

    /// A number, in quotes or not.
    #[inline]
    pub fn number(self) -> Option<f64> {
        if self.0.is_empty() {
            return None;
        }
        str::from_utf8(self.unquoted()).ok()?.parse().ok().filter(|n: &f64| n.is_finite())
    }

    /// A whole number, in quotes or not.
    #[inline]
    pub fn integer(self) -> Option<i64> {
        let whole = || self.number().filter(|n| n.fract() == 0.0).map(|n| n as i64);
        digits(self.0).or_else(whole)
    }

    /// A number times 1000, rounded towards zero.
    #[inline]
    pub fn thousandths(self) -> Option<i64> {
        let plain = || {
            let (whole, fraction) = self.0.split_at(self.0.iter().position(|&byte| byte == b'.')?);
            let is_plain = fraction[1..].iter().all(u8::is_ascii_digit);
            let fraction = digits(fraction.get(1..4).filter(|_| is_plain)?)?;
            digits(whole)?.checked_mul(1000)?.checked_add(fraction)
        };
        plain().or_else(|| self.number().map(|number| (number * 1e3) as i64))
    }

    pub fn is_false(self) -> bool {
        self.unquoted() == b"false"
    }

    /// The members of an object; nothing for any other value.
    pub fn members(self, visit: impl FnMut(&[u8], Value<'a>)) {
        // The value was checked as part of its line.
        let _ = members(self.0, visit);
    }
}

/// The number that a few decimal digits spell.
#[inline]
pub fn digits(text: &[u8]) -> Option<i64> {
    const ALWAYS_FIT: usize = 18;
    if !(1..=ALWAYS_FIT).contains(&text.len()) {
        return None;
    }
    text.iter().try_fold(0, |n, byte| byte.is_ascii_digit().then(|| n * 10 + i64::from(byte & 15)))
}

/// Calls `visit` with the key and value of each member of the object that the first line of `text`
/// is, and gives that line's length.
#[inline]
pub fn members<'a>(text: &'a [u8], visit: impl FnMut(&[u8], Value<'a>)) -> Result<usize, Invalid> {
    let mut scanner = Scanner { line: text, depth: 0, escaped: false };
    let start = scanner.space(0);
    let is_object = scanner.byte(start) == b'{';
    let end = if is_object { scanner.object(start, visit) } else { scanner.value(start) };
    let ends_line = |&end: &usize| matches!(text.get(end), None | Some(b'\n'));
    match end.map(|end| scanner.space(end)).filter(ends_line) {
        Some(end) if is_object => Ok(end),
        Some(_) if scanner.byte(start) == b'[' => Err(Invalid::Array),
        Some(_) => Err(Invalid::Scalar),
        None if scanner.depth >= MAX_DEPTH => Err(Invalid::TooDeep),
        None => Err(Invalid::Syntax),
    }
}

/// Each method takes the index at which something begins and gives the index after it.
struct Scanner<'a> {
    line: &'a [u8],
    depth: u32,
    /// A backslash was seen since this was last cleared.
    escaped: bool,
}

impl<'a> Scanner<'a> {
    /// Past the end this is NUL, which is valid nowhere.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.line.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn space(&self, mut at: usize) -> usize {
        while matches!(self.byte(at), b' ' | b'\t' | b'\r') {
            at += 1;
        }
        at
    }

    /// `mark`, with any space before it.
    #[inline(always)]
    fn mark(&self, at: usize, mark: u8) -> Option<usize> {
        if self.byte(at) == mark {
            return Some(at + 1);
        }
        let at = self.space(at);
        (self.byte(at) == mark).then_some(at + 1)
    }

    #[inline(always)]
    fn object(&mut self, at: usize, mut visit: impl FnMut(&[u8], Value<'a>)) -> Option<usize> {
        let mut at = at + 1;
        if let Some(end) = self.mark(at, b'}') {
            return Some(end);
        }
        loop {
            let key_start = self.mark(at, b'"')?;
            self.escaped = false;
            let key_end = self.rest_of_string(key_start)?;
            let is_escaped = self.escaped;
            let start = self.space(self.mark(key_end, b':')?);
            let end = self.value(start)?;
            let decoded;
            let mut key = &self.line[key_start..key_end - 1];
            if is_escaped {
                decoded = Value(&self.line[key_start - 1..key_end]).string()?;
                key = decoded.as_bytes();
            }
            visit(key, Value(&self.line[start..end]));
            match self.mark(end, b',') {
                Some(next) => at = next,
                None => return self.mark(end, b'}'),
            }
        }
    }

    fn array(&mut self, mut at: usize) -> Option<usize> {
        at += 1;
        if let Some(end) = self.mark(at, b']') {
            return Some(end);
        }
        loop {
            let end = self.value(self.space(at))?;
            match self.mark(end, b',') {
                Some(next) => at = next,
                None => return self.mark(end, b']'),
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, at: usize) -> Option<usize> {
        match self.byte(at) {
            b'"' => self.rest_of_string(at + 1),
            b'0'..=b'9' => self.unsigned(at),
            _ => self.rare_value(at),
        }
    }

    #[inline(never)]
    fn rare_value(&mut self, at: usize) -> Option<usize> {
        let word = |word: &[u8]| self.line[at..].starts_with(word).then_some(at + word.len());
        match self.byte(at) {
            b'-' => self.unsigned(at + 1),
            b't' => word(b"true"),
            b'f' => word(b"false"),
            b'n' => word(b"null"),
            open @ (b'{' | b'[') => {
                self.depth += 1;
                if self.depth >= MAX_DEPTH {
                    return None;
                }
                let end = if open == b'{' { self.object(at, ignore) } else { self.array(at) }?;
                self.depth -= 1;
                Some(end)
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn unsigned(&self, at: usize) -> Option<usize> {
        let mut at = if self.byte(at) == b'0' { at + 1 } else { self.digits(at)? };
        if self.byte(at) == b'.' {
            at = self.digits(at + 1)?;
        }
        if matches!(self.byte(at), b'e' | b'E') {
            at = self.digits(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
        }
        Some(at)
    }

    #[inline(always)]
    fn digits(&self, start: usize) -> Option<usize> {
        let mut at = start;
        while self.byte(at).is_ascii_digit() {
            at += 1;
        }
        (at > start).then_some(at)
    }

    #[inline(always)]
    fn rest_of_string(&mut self, mut at: usize) -> Option<usize> {
        loop {
            at = self.plain_text(at);
            match self.byte(at) {
                b'"' => return Some(at + 1),
                b'\\' => at = self.escape(at + 1)?,
                ..b' ' => return None,
                _ => at += 1,
            }
        }
    }

    /// Skips, eight bytes at a time, to a quote, a backslash, a control or the last few bytes.
    #[inline(always)]
    fn plain_text(&self, mut at: usize) -> usize {
        const EACH: u64 = u64::from_le_bytes([1; 8]);
        let below = |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word;
        while let Some(word) = self.line.get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*word);
            // Flipping bit 1 puts the quote, alone, right after the controls.
            let quote_or_control = below(word ^ (EACH * 2), b' ' + 1);
            let backslash = below(word ^ (EACH * u64::from(b'\\')), 1);
            let found = (quote_or_control | backslash) & (EACH << 7);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at
    }

    #[cold]
    fn escape(&mut self, at: usize) -> Option<usize> {
        self.escaped = true;
        match self.byte(at) {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(at + 1),
            b'u' => (1..=4).all(|n| self.byte(at + n).is_ascii_hexdigit()).then_some(at + 5),
            _ => None,
        }
    }
}

fn ignore(_: &[u8], _: Value) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mutated_lines_are_read_as_serde_json_reads_them() {
        let seed = r#"{"a":"some long text é\n\u00e9","\u0062":-0.5e+3, "c":{"d":[1,{},[]],"e":null},"f" :true,"g":false,"h":120}"#;
        let alphabet: Vec<char> = "\"\\{}[],: \t\x01\x1f!#0123-+.eEutfné".chars().collect();
        let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut line: Vec<char> = seed.chars().collect();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..line.len());
                let new = (0..random.usize(..2)).map(|_| alphabet[random.usize(..alphabet.len())]);
                line.splice(at..at + 1, new.collect::<Vec<_>>());
            }
            let line = String::from_iter(line);
            let mut ours = serde_json::Map::new();
            let scanned = members(line.as_bytes(), |key, value| {
                let value = serde_json::from_slice(value.spelling()).unwrap_or_default();
                ours.insert(String::from_utf8_lossy(key).into(), value);
            });
            match serde_json::from_str::<serde_json::Map<_, _>>(&line) {
                Ok(theirs) => {
                    valid += 1;
                    assert_eq!((scanned, ours), (Ok(line.len()), theirs), "{line}");
                }
                Err(error) if error.to_string().contains("out of range") => {}
                Err(_) => assert!(scanned.is_err(), "{line}"),
            }
        }
        assert!(valid > 1000);
    }

    #[test]
    fn nesting_has_a_limit() {
        let nested = |n: usize| format!("{{\"a\":{}{}}}", "[".repeat(n), "]".repeat(n));
        assert!(members(nested(63).as_bytes(), ignore).is_ok());
        assert_eq!(members(nested(64).as_bytes(), ignore), Err(Invalid::TooDeep));
        assert_eq!(members(nested(1_000_000).as_bytes(), ignore), Err(Invalid::TooDeep));
    }

    #[test]
    fn numbers_may_be_quoted_or_spelled_as_floats() {
        let spellings = ["12", "\"12\"", "12.0", "1.2e1", "-12", "1.5", "null", ""];
        let expected = [Some(12), Some(12), Some(12), Some(12), Some(-12), None, None, None];
        assert_eq!(spellings.map(|text| Value(text.as_bytes()).integer()), expected);
    }
}
