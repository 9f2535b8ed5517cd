//! Splits output into text, controls and escape sequences, however the reads cut it.

/// A control sequence longer than this is garbage; real ones stay under 100 bytes.
const MAX_SEQUENCE: usize = 1024;
/// How much of an OSC, DCS or APC string is kept. Links fit; images need only their start.
const MAX_STRING: usize = 8192;
/// The same for OSC 52, whose Base64 holds a copied text of 768 KiB.
const MAX_CLIPBOARD_STRING: usize = 1 << 20;
const MAX_PARAMS: usize = 64;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const DEL: u8 = 0x7f;

pub enum Token<'a> {
    /// Printable ASCII.
    Ascii(&'a str),
    /// Text without C0 controls.
    Text(&'a str),
    Control(u8),
    /// `raw` is the whole sequence; `intermediate` is 0 if there is none.
    Escape {
        intermediate: u8,
        action: u8,
        raw: &'a [u8],
    },
    Csi(&'a Csi, &'a [u8]),
    /// `kind` is the byte after ESC: `]`, `P`, `_`, `^`, `X` or `k`.
    String {
        kind: u8,
        payload: &'a [u8],
        ended_by_bell: bool,
    },
    /// A sequence past [`MAX_SEQUENCE`].
    Overlong,
}

/// A parsed control sequence. Absent bytes and parameters are 0.
pub struct Csi {
    pub private: u8,
    pub intermediate: u8,
    pub action: u8,
    params: [u16; MAX_PARAMS],
    length: usize,
    /// Bit n is set if parameter n follows a colon.
    after_colon: u64,
}

impl Csi {
    pub fn params(&self) -> &[u16] {
        &self.params[..self.length]
    }

    pub fn param(&self, index: usize) -> u16 {
        self.params().get(index).copied().unwrap_or(0)
    }

    /// A count or a coordinate, for which 0 means 1.
    pub fn count(&self, index: usize) -> u16 {
        self.param(index).max(1)
    }

    /// How many parameters hang on parameter `index` by colons.
    pub fn subparams(&self, index: usize) -> usize {
        (self.after_colon >> index >> 1).trailing_ones() as usize
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ground,
    String(u8),
    /// Inside an overlong sequence, which ends at the first byte of at least this value.
    Skipping(u8),
}

pub struct Lexer {
    state: State,
    /// The start of a character or sequence that the last read cut.
    unfinished: Vec<u8>,
    string: Vec<u8>,
    csi: Csi,
    /// `ESC k` starts a string.
    has_screen_titles: bool,
}

impl Lexer {
    pub fn new(has_screen_titles: bool) -> Self {
        let csi = Csi {
            private: 0,
            intermediate: 0,
            action: 0,
            params: [0; MAX_PARAMS],
            length: 0,
            after_colon: 0,
        };
        Self {
            state: State::Ground,
            unfinished: Vec::new(),
            string: Vec::new(),
            csi,
            has_screen_titles,
        }
    }

    pub fn feed(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) {
        if self.unfinished.is_empty() {
            let used = self.lex(bytes, emit);
            self.unfinished.extend_from_slice(&bytes[used..]);
        } else {
            let mut joined = std::mem::take(&mut self.unfinished);
            joined.extend_from_slice(bytes);
            let used = self.lex(&joined, emit);
            joined.drain(..used);
            self.unfinished = joined;
        }
    }

    /// Returns how many bytes made whole tokens.
    fn lex(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> usize {
        let mut at = 0;
        while at < bytes.len() {
            let rest = &bytes[at..];
            let used = match (self.state, rest[0]) {
                (State::Ground, ESC) => self.sequence(rest, emit),
                (State::Ground, DEL) => Some(1),
                (State::Ground, control @ ..0x20) => {
                    emit(Token::Control(control));
                    Some(1)
                }
                (State::Ground, _) => text(rest, emit),
                (State::String(kind), _) => Some(self.string(kind, rest, emit)),
                (State::Skipping(least_final), byte) => {
                    if matches!(byte, ESC | CAN | SUB) || byte >= least_final {
                        self.state = State::Ground;
                    }
                    Some(usize::from(byte != ESC))
                }
            };
            let Some(used) = used else { break };
            at += used;
        }
        at
    }

    /// Lexes from an ESC. None if the sequence is not whole yet.
    #[inline]
    fn sequence(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> Option<usize> {
        match *bytes.get(1)? {
            b'[' => self.control_sequence(bytes, emit),
            kind @ (b']' | b'P' | b'_' | b'^' | b'X' | b'k')
                if kind != b'k' || self.has_screen_titles =>
            {
                self.state = State::String(kind);
                self.string.clear();
                Some(2)
            }
            _ => {
                let ends = |byte: &u8| *byte >= 0x30 || matches!(*byte, ESC | CAN | SUB);
                let Some(end) = bytes[1..bytes.len().min(MAX_SEQUENCE)].iter().position(ends)
                else {
                    return self.overlong(bytes, 0x30, emit);
                };
                let (body, action) = (&bytes[1..=end], bytes[end + 1]);
                emit_controls(body, emit);
                if !(0x30..DEL).contains(&action) {
                    return Some(end + 1);
                }
                let intermediate = body.iter().copied().find(|&byte| byte >= 0x20).unwrap_or(0);
                emit(Token::Escape { intermediate, action, raw: &bytes[..end + 2] });
                Some(end + 2)
            }
        }
    }

    #[inline]
    fn control_sequence(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> Option<usize> {
        let csi = &mut self.csi;
        (csi.private, csi.intermediate, csi.after_colon) = (0, 0, 0);
        let (mut index, mut value) = (0, 0u32);
        let (mut valid, mut has_controls) = (true, false);
        for (at, &byte) in bytes[..bytes.len().min(MAX_SEQUENCE)].iter().enumerate().skip(2) {
            match byte {
                b'0'..=b'9' => value = (value * 10 + u32::from(byte - b'0')).min(0xffff),
                b';' | b':' if index + 1 < MAX_PARAMS => {
                    csi.params[index] = value as u16;
                    (index, value) = (index + 1, 0);
                    csi.after_colon |= u64::from(byte == b':') << index;
                }
                b'<'..=b'?' if at == 2 => csi.private = byte,
                0x20..=0x2f if csi.intermediate == 0 => csi.intermediate = byte,
                0x20..=0x3f => valid = false,
                0x40..=0x7e | ESC | CAN | SUB => {
                    csi.params[index] = value as u16;
                    csi.length = index + 1;
                    // No sequence has the action 0, so a broken one counts as unknown.
                    csi.action = if valid { byte } else { 0 };
                    if has_controls {
                        emit_controls(&bytes[2..at], emit);
                    }
                    if byte < 0x40 {
                        return Some(at);
                    }
                    emit(Token::Csi(csi, &bytes[..=at]));
                    return Some(at + 1);
                }
                _ => has_controls = true,
            }
        }
        self.overlong(bytes, 0x40, emit)
    }

    fn overlong(
        &mut self,
        bytes: &[u8],
        least_final: u8,
        emit: &mut impl FnMut(Token),
    ) -> Option<usize> {
        (bytes.len() >= MAX_SEQUENCE).then(|| {
            self.state = State::Skipping(least_final);
            emit(Token::Overlong);
            MAX_SEQUENCE
        })
    }

    fn string(&mut self, kind: u8, bytes: &[u8], emit: &mut impl FnMut(Token)) -> usize {
        let ends = |&byte: &u8| {
            matches!(byte, ESC | CAN | SUB) || (byte == BEL && matches!(kind, b']' | b'k'))
        };
        let end = bytes.iter().position(ends).unwrap_or(bytes.len());
        let is_clipboard = kind == b']' && self.string.iter().chain(bytes).take(3).eq(b"52;");
        let limit = if is_clipboard { MAX_CLIPBOARD_STRING } else { MAX_STRING };
        self.string.extend_from_slice(&bytes[..end.min(limit - self.string.len())]);
        let Some(&terminator) = bytes.get(end) else { return end };
        self.state = State::Ground;
        if matches!(terminator, ESC | BEL) {
            emit(Token::String { kind, payload: &self.string, ended_by_bell: terminator == BEL });
        }
        end + usize::from(terminator != ESC)
    }
}

/// Whether the control sequence `raw` breaks the syntax of ECMA-48, section 5.4: a private marker,
/// parameters, intermediates, then the final byte.
pub fn is_malformed(raw: &[u8]) -> bool {
    let [ESC, b'[', body @ .., action] = raw else { return false };
    let mut body = body.iter().filter(|byte| !byte.is_ascii_control()).peekable();
    body.next_if(|byte| (b'<'..=b'?').contains(byte));
    let mut intermediates = body.skip_while(|byte| (b'0'..=b';').contains(byte));
    // `NaN` as a parameter ends the sequence at its first letter, which no terminal implements.
    *action == b'N' || intermediates.any(|byte| !(0x20..=0x2f).contains(byte))
}

/// Controls inside a sequence act as if they came before it.
fn emit_controls(body: &[u8], emit: &mut impl FnMut(Token)) {
    body.iter().filter(|&&byte| byte < 0x20).for_each(|&byte| emit(Token::Control(byte)));
}

#[inline]
fn text(bytes: &[u8], emit: &mut impl FnMut(Token)) -> Option<usize> {
    let end = bytes.iter().position(|&byte| byte < 0x20 || byte == DEL);
    let run = &bytes[..end.unwrap_or_else(|| bytes.len() - cut_character(bytes))];
    match simdutf8::basic::from_utf8(run) {
        Ok("") => {}
        Ok(text) if text.is_ascii() => emit(Token::Ascii(text)),
        Ok(text) => emit(Token::Text(text)),
        Err(_) => emit(Token::Text(&String::from_utf8_lossy(run))),
    }
    (!run.is_empty()).then_some(run.len())
}

/// How many bytes at the end are the start of a character whose rest has not come yet.
pub fn cut_character(bytes: &[u8]) -> usize {
    let is_cut = |length: &usize| {
        let error = str::from_utf8(&bytes[bytes.len() - length..]).err();
        error.is_some_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_cut).unwrap_or(0)
}
