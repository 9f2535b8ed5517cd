//! Audits the run that wrote last, reading only from where it starts.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use anyhow::Result;
use memchr::memmem;

use super::reader::{self, CHUNK};
use super::record::{Epoch, Parser, Record};
use super::splitter::SAME_START;
use super::stage::Stage;
use super::{Auditor, Log, Options, audit_stream};

/// A run may write a few records before the one that marks its start.
const PREAMBLE: u64 = 4096;

pub fn audit(mut file: &File, options: &Options) -> Result<Log> {
    let length = file.metadata()?.len();
    if let Some(start) = start_of_latest(file, length)?.filter(|&start| start > 0) {
        let from = |lines| -> Result<(Log, bool)> {
            let mut auditor = Auditor { lines, ..Auditor::new(options) };
            let mut file = file;
            file.seek(SeekFrom::Start(start))?;
            auditor.read(file.take(length - start))?;
            Ok(auditor.finish_with_doubt(options))
        };
        // Line numbers cost a pass over all that comes before, so they wait until one is needed.
        if let Ok((mut log, false)) = from(0) {
            let needs_lines = log.unreadable_tail.is_some()
                || log.verdict.locations().any(|at| at.line.is_some());
            return Ok(if needs_lines { from(lines_before(file, start)?)?.0 } else { log });
        }
    }
    file.rewind()?;
    audit_stream(file, options)
}

fn lines_before(mut file: &File, end: u64) -> io::Result<u64> {
    file.rewind()?;
    let (mut head, mut lines) = (BufReader::with_capacity(CHUNK, file.take(end)), 0);
    loop {
        let chunk = head.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(lines);
        }
        lines += memchr::memchr_iter(b'\n', chunk).count() as u64;
        head.consume(length);
    }
}

/// The offset of a line just before the latest run's start marker, if it has one.
fn start_of_latest(mut file: &File, mut end: u64) -> io::Result<Option<u64>> {
    let markers = [Stage::WorkerSpawn, Stage::EngineReady].map(|stage| stage.to_string());
    let (mut buffer, mut latest) = (vec![0; CHUNK], None::<(Option<i64>, Option<Epoch>)>);
    while end > 0 {
        let Some((start, chunk)) = lines_until(&mut file, end, &mut buffer)? else { break };
        end = start;
        latest = latest.or_else(|| {
            map_last_record(chunk, |record| {
                (!matches!(record.stage, Stage::Other | Stage::Intended))
                    .then(|| (record.pid, record.origin()))
            })
        });
        let Some((pid, origin)) = latest else { continue };
        let starts_latest = |&at: &usize| {
            let from = memchr::memrchr(b'\n', &chunk[..at]).map_or(0, |newline| newline + 1);
            let to = memchr::memchr(b'\n', &chunk[at..]).map_or(chunk.len(), |length| at + length);
            map_last_record(&chunk[from..to], |record| {
                let distance = record.origin().zip(origin).map(|(a, b)| a.abs_diff(b));
                Some(record.starts_run() && record.pid == pid && distance <= Some(SAME_START))
            }) == Some(true)
        };
        let found = markers.iter().flat_map(|marker| memmem::find_iter(chunk, marker));
        if let Some(at) = found.filter(starts_latest).max() {
            let early = (start + at as u64).saturating_sub(PREAMBLE);
            let before = lines_until(&mut file, early, &mut buffer)?;
            return Ok(before.and_then(|(start, lines)| {
                Some(start + memchr::memrchr(b'\n', lines)? as u64 + 1)
            }));
        }
    }
    Ok(None)
}

/// The result of `map` for the last record in `chunk` for which it gives one.
fn map_last_record<T>(chunk: &[u8], map: impl Fn(&Record) -> Option<T>) -> Option<T> {
    let stripped = OnceCell::new();
    let mut lines = Vec::new();
    reader::parse(chunk, &stripped, &mut Parser::default(), &mut lines);
    lines.iter().rev().find_map(|(_, record)| map(record.as_ref().ok()?))
}

/// As much before `end` as fits in `buffer` and begins a line, with its offset.
fn lines_until<'a>(
    file: &mut (impl Read + Seek),
    end: u64,
    buffer: &'a mut [u8],
) -> io::Result<Option<(u64, &'a [u8])>> {
    let start = end.saturating_sub(buffer.len() as u64);
    let chunk = &mut buffer[..(end - start) as usize];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(chunk)?;
    let partial = if start == 0 { Some(0) } else { memchr::memchr(b'\n', chunk).map(|at| at + 1) };
    let partial = partial.filter(|&partial| partial < chunk.len());
    Ok(partial.map(|partial| (start + partial as u64, &chunk[partial..])))
}
