//! Reads a log in chunks of whole lines, parses them on several threads, and keeps their order.

use std::cell::OnceCell;
use std::io::{self, Read};
use std::mem::DropGuard;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

use super::json::Invalid;
use super::prefix;
use super::record::{Parser, Record};
use crate::text::MAX_LINE;

/// With its records, a chunk stays in a core's own cache.
pub const CHUNK: usize = 256 << 10;
/// More threads would wait for the part that runs in order.
const MAX_THREADS: usize = 4;

pub type Parsed<'a> = Result<Record<'a>, Invalid>;

/// Calls `visit` with each line of `source` that is not blank, in order, numbered on from `lines_before`, and gives
/// the number of the last. A last line that was cut short is left out.
pub fn read(
    source: impl Read + Send,
    lines_before: u64,
    mut visit: impl FnMut(u64, &Parsed) + Send,
) -> Result<u64> {
    let chunks = Mutex::new(Chunks { source, rest: Vec::new(), count: 0, ended: None });
    let mut lines = lines_before;
    let turns = Turns::new((&mut lines, &mut visit));
    let work = |mut helpers: Option<&mut dyn FnMut()>| {
        let (mut buffer, mut parser, mut spare) = (Vec::new(), Parser::default(), Vec::new());
        let _alarm = DropGuard::new(&turns, Turns::end_if_panicking);
        loop {
            let chunk = chunks.lock().unwrap_or_else(PoisonError::into_inner).next(&mut buffer);
            let Some(chunk) = chunk else { return };
            if let Some(start) = helpers.take_if(|_| chunk.number > 0) {
                start();
            }
            let stripped = OnceCell::new();
            let mut records = recycled(spare);
            let newlines = parse(&buffer[..chunk.length], &stripped, &mut parser, &mut records);
            turns.take(chunk.number, |(before, visit)| {
                records.iter().for_each(|(line, record)| visit(**before + line, record));
                **before += newlines;
            });
            spare = recycled(records);
        }
    };
    thread::scope(|scope| {
        work(Some(&mut || {
            let threads = thread::available_parallelism().map_or(1, usize::from);
            for _ in 1..threads.min(MAX_THREADS) {
                scope.spawn(|| work(None));
            }
        }));
    });
    let chunks = chunks.into_inner().unwrap_or_else(PoisonError::into_inner);
    match chunks.ended {
        Some(End::LongLine) => bail!("line {} is past the limit of 16 MiB", lines + 1),
        Some(End::Failed(error)) => Err(error.into()),
        _ => Ok(lines),
    }
}

/// Adds the lines of a chunk to `lines`, with their numbers in it, and gives how many line ends it
/// has. From the first line with an escape sequence on, records borrow from `stripped`.
pub fn parse<'a>(
    chunk: &'a [u8],
    stripped: &'a OnceCell<Vec<u8>>,
    parser: &mut Parser,
    lines: &mut Vec<(u64, Parsed<'a>)>,
) -> u64 {
    let (mut rest, mut ended) = (chunk, 0);
    loop {
        // Files that were joined keep their byte order marks.
        let text = rest.trim_prefix("\u{feff}".as_bytes());
        let parsed = parser.record(text);
        let length = match parsed {
            Ok(Record { text, .. }) => {
                lines.push((ended + 1, parsed));
                text.len()
            }
            Err(invalid) => {
                let line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
                if stripped.get().is_none() && line.contains(&prefix::ESC) {
                    rest = stripped.get_or_init(|| prefix::strip_escape_sequences(text));
                    continue;
                }
                let reparsed = match invalid {
                    Invalid::Syntax => prefix::parse_record(line, parser),
                    _ => Err(invalid),
                };
                match reparsed {
                    Err(Invalid::PlainText) if line.trim_ascii().is_empty() => {}
                    Err(Invalid::Syntax) if line.len() == text.len() && is_truncated(line) => {}
                    _ => lines.push((ended + 1, reparsed)),
                }
                line.len()
            }
        };
        if length == text.len() {
            return ended;
        }
        (rest, ended) = (&text[length + 1..], ended + 1);
    }
}

/// Whether a last line without a line feed is the start of one record.
fn is_truncated(line: &[u8]) -> bool {
    prefix::find_object(line.trim_ascii()).is_some_and(|object| {
        // A final `}` may close a nested object.
        let is_open = || serde_json::from_slice::<IgnoredAny>(object).is_err_and(|e| e.is_eof());
        !object.contains(&b'\r') && (!object.ends_with(b"}") || is_open())
    })
}

/// Empties a vector for items of another lifetime, and keeps its memory.
fn recycled<'a>(mut lines: Vec<(u64, Parsed)>) -> Vec<(u64, Parsed<'a>)> {
    lines.clear();
    lines.into_iter().map(|_| (0, Err(Invalid::Syntax))).collect()
}

struct Chunk {
    number: u64,
    length: usize,
}

enum End {
    Reached,
    LongLine,
    Failed(io::Error),
}

struct Chunks<R> {
    source: R,
    /// The start of a line that the last chunk did not finish.
    rest: Vec<u8>,
    count: u64,
    ended: Option<End>,
}

impl<R: Read> Chunks<R> {
    fn next(&mut self, buffer: &mut Vec<u8>) -> Option<Chunk> {
        if self.ended.is_some() {
            return None;
        }
        let length = self.fill(buffer).map_err(|end| self.ended = Some(end)).ok()?;
        let chunk = Chunk { number: self.count, length };
        self.count += 1;
        Some(chunk)
    }

    /// Reads until `buffer` starts with whole lines, and gives their length.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize, End> {
        let mut filled = self.rest.len();
        buffer.resize(filled + CHUNK, 0);
        buffer.shrink_to(2 * CHUNK);
        buffer[..filled].copy_from_slice(&self.rest);
        loop {
            buffer.resize(buffer.len().max(filled + CHUNK), 0);
            let read = self.source.read(&mut buffer[filled..]).map_err(End::Failed)?;
            let new = &buffer[filled..filled + read];
            if filled + memchr::memchr(b'\n', new).unwrap_or(read) > MAX_LINE {
                return Err(End::LongLine);
            }
            if let Some(last) = memchr::memrchr(b'\n', new) {
                new[last + 1..].clone_into(&mut self.rest);
                return Ok(filled + last + 1);
            }
            if read == 0 {
                self.ended = Some(End::Reached);
                return Ok(filled);
            }
            filled += read;
        }
    }
}

/// Lends a value to threads in the order of their numbers.
struct Turns<T> {
    /// Whose turn it is; none once a thread has panicked.
    state: Mutex<(Option<u64>, T)>,
    changed: Condvar,
}

impl<T> Turns<T> {
    fn new(value: T) -> Self {
        Self { state: Mutex::new((Some(0), value)), changed: Condvar::new() }
    }

    fn take(&self, number: u64, work: impl FnOnce(&mut T)) {
        let is_early = |(turn, _): &mut (Option<u64>, T)| turn.is_some_and(|turn| turn < number);
        let state = self.state.lock().and_then(|state| self.changed.wait_while(state, is_early));
        if let Ok(mut state) = state
            && state.0.is_some()
        {
            work(&mut state.1);
            state.0 = Some(number + 1);
        }
        self.changed.notify_all();
    }

    /// Keeps other threads from waiting for one that has panicked.
    fn end_if_panicking(&self) {
        if thread::panicking() {
            self.state.lock().unwrap_or_else(PoisonError::into_inner).0 = None;
            self.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_in_order_with_their_numbers_across_chunks() {
        let line = |n: usize| format!("{{\"frameSeq\":{n},\"x\":\"{}\"}}\n", "x".repeat(n % 700));
        let long = format!("{{\"frameSeq\":9001,\"x\":\"{}\"}}\n", "x".repeat(3 * CHUNK));
        let log = (1..=9000).map(line).collect::<String>() + &long + &line(9002) + "{\"cut";
        let mut next = 1;
        read(log.as_bytes(), 0, |number, record| {
            assert_eq!((number, record.unwrap().seq), (next, Some(next as i64)));
            next += 1;
        })
        .unwrap();
        assert_eq!(next, 9003);
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = read(b"{}\n".chain(std::io::repeat(b'x')), 0, |_, _| {}).unwrap_err();
        assert_eq!(error.to_string(), "line 2 is past the limit of 16 MiB");
    }
}
