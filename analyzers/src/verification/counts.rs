//! How many screens were verified, and why the others were not.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::text;

crate::keywords! { "reason",
    /// Why a screen is neither verified nor mismatched.
    pub enum Unverified {
        MissingDrawlist,
        InvalidDrawlist,
        UnknownDrawlist,
        MissingRecord,
        MissingMarker,
        InvalidRecord,
        Secret,
        OtherSize,
        UnmodelledCell,
        Transition,
    }
}

impl Unverified {
    fn describe(self) -> &'static str {
        match self {
            Self::MissingDrawlist => "a drawlist is missing or truncated",
            Self::InvalidDrawlist => "a drawlist is invalid",
            Self::UnknownDrawlist => "a drawlist has an unknown version",
            Self::MissingRecord => "a frame.intended record is missing",
            Self::MissingMarker => "a frame.intended record has no marker",
            Self::InvalidRecord => "a frame.intended record is invalid",
            Self::Secret => "the frame may show a secret",
            Self::OtherSize => "the frame was built for another size",
            Self::UnmodelledCell => "a cell depends on the terminal, such as an emoji",
            Self::Transition => "the app was starting, resizing or printing above its region",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ScreenCounts {
    pub verified: u64,
    pub mismatched: u64,
    /// The sum of `unverified_reasons`.
    pub unverified: u64,
    pub unverified_reasons: BTreeMap<Unverified, u64>,
}

impl ScreenCounts {
    pub fn add_unverified(&mut self, reason: Unverified) {
        self.unverified += 1;
        *self.unverified_reasons.entry(reason).or_default() += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.verified += other.verified;
        self.mismatched += other.mismatched;
        self.unverified += other.unverified;
        for (reason, count) in &other.unverified_reasons {
            *self.unverified_reasons.entry(*reason).or_default() += count;
        }
    }

    pub fn get_total(&self) -> u64 {
        self.verified + self.mismatched + self.unverified
    }

    pub fn is_empty(&self) -> bool {
        self.get_total() == 0
    }
}

/// One line for the totals, and one for each reason.
impl fmt::Display for ScreenCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = text::count(self.get_total(), "screen");
        write!(f, "{} of {total} verified against the app's intended frames", self.verified)?;
        if self.mismatched > 0 {
            write!(f, "\n  {} mismatched", self.mismatched)?;
        }
        let mut reasons = self.unverified_reasons.iter();
        reasons.try_for_each(|(reason, count)| {
            write!(f, "\n  {count} unverified: {}", reason.describe())
        })
    }
}
