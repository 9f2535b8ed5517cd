//! Lists and ranges of sizes, such as `80x24,300x24..68`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use frameaudit_analyzers::Size;

/// Each is a run of its own, and a sweep of one side has a few hundred at most.
const MAX_SIZES: usize = 10_000;

/// Either side is one number or an inclusive range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeRange {
    pub cols: RangeInclusive<u16>,
    pub rows: RangeInclusive<u16>,
}

impl SizeRange {
    pub fn count(&self) -> usize {
        self.cols.len() * self.rows.len()
    }

    pub fn sizes(&self) -> impl Iterator<Item = Size> {
        self.cols.clone().flat_map(|cols| self.rows.clone().map(move |rows| Size::new(cols, rows)))
    }
}

impl From<Size> for SizeRange {
    fn from(Size { cols, rows }: Size) -> Self {
        Self { cols: cols..=cols, rows: rows..=rows }
    }
}

impl fmt::Display for SizeRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cols, rows] = [&self.cols, &self.rows].map(|side| match side.len() {
            1 => side.start().to_string(),
            _ => format!("{}..{}", side.start(), side.end()),
        });
        write!(f, "{cols}x{rows}")
    }
}

impl FromStr for SizeRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let side = |side: &str| {
            let (low, high) = side.split_once("..").unwrap_or((side, side));
            let number =
                |digits: &str| digits.trim().parse::<u16>().ok().filter(|&number| number > 0);
            Some(number(low)?..=number(high)?)
        };
        let sides = text.split_once(['x', 'X']).and_then(|(cols, rows)| side(cols).zip(side(rows)));
        let (cols, rows) = sides.with_context(|| {
            format!("`{text}` is not a size; write COLSxROWS, such as 80x24, or a range, such as 80x20..30")
        })?;
        ensure!(
            !cols.is_empty() && !rows.is_empty(),
            "the range in `{text}` must go from low to high"
        );
        let range = Self { cols, rows };
        ensure!(
            range.count() <= MAX_SIZES,
            "`{text}` is {} sizes, past the limit of {MAX_SIZES}",
            range.count()
        );
        Ok(range)
    }
}
