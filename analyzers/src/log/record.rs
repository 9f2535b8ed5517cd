//! One line of a log, with the fields that most records have picked out.

use std::borrow::Cow;

use super::json::{self, Invalid, Value};
use super::stage::{Scope, Stage};
use crate::Size;
use crate::drawlist::Hash32;

/// Microseconds since 1970.
pub type Epoch = i64;

/// A log's `ts` shows whole milliseconds.
pub const TS_RESOLUTION: i64 = 1000;
/// No clock is believed past this, some 3,000 years, so that sums of times cannot overflow.
const MAX_TIME: i64 = 100_000_000_000_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    /// Its line, without the line feed.
    pub text: &'a [u8],
    pub scope: Scope,
    pub stage: Stage,
    pub time: Option<Epoch>,
    /// It has a `ts` that is not a time.
    pub bad_time: bool,
    /// Microseconds since the start of the process.
    pub clock: Option<i64>,
    pub pid: Option<i64>,
    pub seq: Option<i64>,
    /// The engine's own `frameId`.
    pub engine_frame_id: Option<u32>,
    pub hash: Option<Hash32>,
    /// It has a `hash32` that is not one.
    pub bad_hash: bool,
    pub bytes: Option<i64>,
    pub commands: Option<i64>,
    pub prefix_hash: Value<'a>,
    pub opcodes: Value<'a>,
    pub viewport: [Value<'a>; 2],
    pub route: Value<'a>,
    /// One of its results is negative.
    pub failed: bool,
    pub invalid_stream: bool,
}

impl<'a> Record<'a> {
    /// The fields with these keys. This reads the line again.
    pub fn fields<const N: usize>(&self, keys: [&str; N]) -> [Value<'a>; N] {
        let mut values = [Value::default(); N];
        // The line was read once already.
        let _ = json::members(self.text, |key, value| {
            if let Some(index) = keys.iter().position(|expected| expected.as_bytes() == key) {
                values[index] = value;
            }
        });
        values
    }

    /// When its process started, by the wall clock.
    pub fn origin(&self) -> Option<Epoch> {
        Some(self.time? - self.clock?)
    }

    pub fn starts_run(&self) -> bool {
        matches!(
            (self.scope, self.stage),
            (_, Stage::WorkerSpawn) | (Scope::BackendInline, Stage::EngineReady)
        )
    }

    /// Why a record that the checks rely on is of no use to them.
    pub fn lack(&self) -> Option<&'static str> {
        if !matches!(self.stage, Stage::Submitted | Stage::Payload | Stage::Built) {
            None
        } else if self.seq.is_none() && self.stage != Stage::Built {
            Some("its frameSeq is missing or not a whole number")
        } else if self.bad_time {
            Some("its ts is not an ISO 8601 time with `Z` or an offset")
        } else if self.bad_hash {
            Some("its hash32 is not 32 bits in hex digits")
        } else {
            None
        }
    }

    /// What an error record gives as its cause.
    pub fn cause(&self) -> Option<Cow<'a, str>> {
        self.fields(["detail", "reason"]).into_iter().find_map(Value::name)
    }

    /// The first of its results that is negative, as `key code`.
    pub fn negative_result(&self) -> Option<String> {
        let mut results = RESULTS.into_iter().zip(self.fields(RESULTS));
        results.find_map(|(key, value)| {
            Some(format!("{key} {}", format_result_code(negative(value)?, key)))
        })
    }

    /// The engine's result in a `fatal` record.
    pub fn get_fatal_code(&self) -> Option<String> {
        let [code] = (self.stage == Stage::Fatal).then(|| self.fields(["code"]))?;
        Some(format_result_code(negative(code)?, "code"))
    }
}

const RESULTS: [&str; 5] =
    ["submitResult", "presentResult", "completedResult", "validationResult", "executionResult"];

/// The negative `code` in the field `key`, with the name that the engine's `zr_result.h` gives it.
fn format_result_code(code: i64, key: &str) -> String {
    let name = match code {
        // In these fields the executor also writes -1 for an exception of its own.
        -1 if matches!(key, "completedResult" | "code") => return code.to_string(),
        -1 => "ZR_ERR_INVALID_ARGUMENT",
        -2 => "ZR_ERR_OOM",
        -3 => "ZR_ERR_LIMIT",
        -4 => "ZR_ERR_UNSUPPORTED",
        -5 => "ZR_ERR_FORMAT",
        -6 => "ZR_ERR_PLATFORM",
        _ => return code.to_string(),
    };
    format!("{code} ({name})")
}

fn negative(value: Value) -> Option<i64> {
    value.integer().filter(|&result| result < 0)
}

/// A hash in hex digits, or as a number.
pub fn hash(value: Value) -> Option<Hash32> {
    match value.is_string() {
        true => Hash32::from_hex(value.unquoted()),
        false => value.integer().map(|number| Hash32(number as u32)),
    }
}

pub fn size([cols, rows]: [Value; 2]) -> Option<Size> {
    let side = |value: Value| u16::try_from(value.integer()?).ok();
    Some(Size::new(side(cols)?, side(rows)?))
}

/// Reads lines that follow one another, and so mostly share their second.
#[derive(Default)]
pub struct Parser {
    second: Option<([u8; 19], Epoch)>,
}

impl Parser {
    /// The record on the first line of `text`.
    #[inline]
    pub fn record<'a>(&mut self, text: &'a [u8]) -> Result<Record<'a>, Invalid> {
        let mut record = Record::default();
        let believable = |time: &i64| (0..MAX_TIME).contains(time);
        let length = json::members(text, |key, value| match key {
            b"ts" => {
                record.time = self.time(value).filter(believable);
                record.bad_time = record.time.is_none();
            }
            b"tUs" => {
                let fractional = || value.number().map(|us| us as i64);
                record.clock = value.integer().or_else(fractional).filter(believable);
            }
            b"tMs" => record.clock = value.thousandths().filter(believable),
            b"pid" => record.pid = value.integer(),
            b"scope" => record.scope = Scope::of(value),
            b"stage" => record.stage = Stage::of(value),
            b"frameSeq" => record.seq = value.integer(),
            b"frameId" => {
                record.engine_frame_id = json::digits(value.unquoted()).map(|id| id as u32);
            }
            b"hash32" => {
                record.hash = hash(value);
                record.bad_hash = record.hash.is_none() && value.is_string();
            }
            b"byteLen" | b"totalBytes" => record.bytes = value.integer(),
            b"cmdCount" => record.commands = value.integer(),
            b"prefixHash32" => record.prefix_hash = value,
            b"opcodeHistogram" => record.opcodes = value,
            b"viewportCols" => record.viewport[0] = value,
            b"viewportRows" => record.viewport[1] = value,
            b"route" => record.route = value,
            b"cmdStreamValid" => record.invalid_stream = value.is_false(),
            b"submitResult" | b"presentResult" | b"completedResult" | b"validationResult"
            | b"executionResult" => record.failed |= negative(value).is_some(),
            _ => {}
        })?;
        record.text = &text[..length];
        Ok(record)
    }

    #[inline]
    pub fn time(&mut self, value: Value) -> Option<Epoch> {
        let parse = || Some(value.string()?.parse::<jiff::Timestamp>().ok()?.as_microsecond());
        let Some((second, [b'.', fraction @ .., b'Z'])) = value.unquoted().split_first_chunk()
        else {
            return parse();
        };
        let Some(millis) = json::digits(fraction).filter(|_| fraction.len() == 3) else {
            return parse();
        };
        let start = match self.second {
            Some((known, start)) if known == *second => start,
            _ => self.second.insert((*second, parse()? - millis * 1000)).1,
        };
        Some(start + millis * 1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_any_offset_and_precision() {
        let mut parser = Parser::default();
        for (ts, time) in [
            ("1970-01-01T00:00:01.250Z", 1_250_000),
            ("1970-01-01T00:00:01.251Z", 1_251_000),
            ("1970-01-01T00:00:02.000007Z", 2_000_007),
            ("1970-01-01T01:00:03+01:00", 3_000_000),
        ] {
            let line = format!("{{\"ts\":\"{ts}\"}}");
            assert_eq!(parser.record(line.as_bytes()).unwrap().time, Some(time));
        }
    }
}
