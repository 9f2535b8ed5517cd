//! Searches a growing log for `wait --log`.
//!
//! The Nth wait for a pattern needs N matching lines, in any order. So the search for a new pattern
//! spreads out from where the last search ended, and its cost does not grow with the log.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use frameaudit_analyzers::screen::Pattern;

/// The bytes that one call searches, rounded to whole lines. It takes well under a millisecond.
const CHUNK_LENGTH: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchResult {
    Found,
    /// Some lines have not been searched yet.
    Incomplete,
    Exhausted,
}

#[derive(Default)]
pub struct LogSearcher {
    /// For each pattern, the whole lines that have been searched. Their matches have been taken.
    searched: HashMap<String, Range<u64>>,
    /// The line boundary at which the next new pattern starts.
    cursor: u64,
}

impl LogSearcher {
    /// Extends the search for `pattern` by one chunk, among the lines that start within `bounds`.
    pub fn search(
        &mut self,
        log: &mut (impl Read + Seek),
        bounds: Range<u64>,
        pattern: &Pattern,
        direction: Direction,
    ) -> io::Result<SearchResult> {
        let searched = self.searched.entry(pattern.to_string()).or_insert_with(|| {
            // The app may have truncated the log.
            let is_valid = self.cursor > bounds.start && is_line_start(log, self.cursor);
            let origin = if is_valid { self.cursor } else { bounds.start };
            origin..origin
        });
        let is_match = |line: &[u8]| pattern.is_in(&String::from_utf8_lossy(line));
        let (result, offset) = match direction {
            Direction::Forward => {
                (search_forward(log, &mut searched.end, bounds.end, is_match)?, searched.end)
            }
            Direction::Backward => {
                (search_backward(log, &mut searched.start, bounds.start, is_match)?, searched.start)
            }
        };
        if result == SearchResult::Found || matches!(direction, Direction::Forward) {
            self.cursor = offset;
        }
        Ok(result)
    }
}

fn is_line_start(log: &mut (impl Read + Seek), offset: u64) -> bool {
    let mut byte = [0];
    log.seek(SeekFrom::Start(offset - 1)).and_then(|_| log.read_exact(&mut byte)).is_ok()
        && byte == *b"\n"
}

/// Advances `offset` past each complete line that it searches.
fn search_forward(
    log: &mut (impl Read + Seek),
    offset: &mut u64,
    end: u64,
    is_match: impl Fn(&[u8]) -> bool,
) -> io::Result<SearchResult> {
    log.seek(SeekFrom::Start(*offset))?;
    let (mut reader, mut line, chunk_end) =
        (BufReader::new(log), Vec::new(), *offset + CHUNK_LENGTH);
    while *offset < chunk_end {
        line.clear();
        if *offset >= end || reader.read_until(b'\n', &mut line)? == 0 || !line.ends_with(b"\n") {
            return Ok(SearchResult::Exhausted);
        }
        *offset += line.len() as u64;
        if is_match(&line) {
            return Ok(SearchResult::Found);
        }
    }
    Ok(SearchResult::Incomplete)
}

/// Moves `offset` back to the start of each line that it searches.
fn search_backward(
    log: &mut (impl Read + Seek),
    offset: &mut u64,
    start: u64,
    is_match: impl Fn(&[u8]) -> bool,
) -> io::Result<SearchResult> {
    let (chunk_end, mut length) = (*offset, CHUNK_LENGTH);
    // A chunk inside one long line has no whole line, so it is doubled until it has.
    while *offset == chunk_end && *offset > start {
        let chunk_start = chunk_end.saturating_sub(length).max(start);
        let mut chunk = vec![0; (chunk_end - chunk_start) as usize];
        log.seek(SeekFrom::Start(chunk_start))?;
        log.read_exact(&mut chunk)?;
        let mut lines = chunk.split_inclusive(|&byte| byte == b'\n');
        if chunk_start > start {
            lines.next();
        }
        for line in lines.rev() {
            *offset -= line.len() as u64;
            if is_match(line) {
                return Ok(SearchResult::Found);
            }
        }
        length *= 2;
    }
    Ok(if *offset > start { SearchResult::Incomplete } else { SearchResult::Exhausted })
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    /// Returns whether `text` was found, and after how many chunks.
    fn take_match(searcher: &mut LogSearcher, log: &str, text: &str) -> (bool, usize) {
        let pattern = Pattern::Text(text.to_owned());
        for chunk_count in 1.. {
            let mut is_incomplete = false;
            for direction in [Direction::Forward, Direction::Backward] {
                match searcher.search(&mut Cursor::new(log), 0..u64::MAX, &pattern, direction) {
                    Ok(SearchResult::Found) => return (true, chunk_count),
                    result => is_incomplete |= matches!(result, Ok(SearchResult::Incomplete)),
                }
            }
            if !is_incomplete {
                return (false, chunk_count);
            }
        }
        unreachable!()
    }

    #[test]
    fn each_matching_line_is_taken_once_wherever_the_search_starts() {
        let long_line = "x".repeat(3 * CHUNK_LENGTH as usize);
        let log = format!("a\n{long_line} a {long_line}\nb\na\nunfinished a");
        let searcher = &mut LogSearcher::default();
        assert!(take_match(searcher, &log, "b").0);
        assert_eq!([(); 4].map(|()| take_match(searcher, &log, "a").0), [true, true, true, false]);
        assert!(take_match(searcher, &(log + "\n"), "a").0);
        assert!(take_match(searcher, "truncated\n", "truncated").0);
    }

    #[test]
    fn a_pattern_near_the_last_match_is_found_in_the_first_chunk() {
        let log: String = (0..400).map(|index| format!("<{index}>{:2000}\n", "")).collect();
        let (searcher, texts) = (&mut LogSearcher::default(), (0..400).map(|it| format!("<{it}>")));
        for text in texts.clone().chain(texts.rev().map(|text| text + " ")) {
            assert_eq!(take_match(searcher, &log, &text), (true, 1), "{text}");
        }
    }
}
