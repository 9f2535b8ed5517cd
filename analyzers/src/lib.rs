//! Everything in frameaudit that reads evidence. It starts no process, reads no clock and prints
//! nothing.
//!
//! A [`recording`] is a stream of timed events. A [`timeline`] plays them through the [`terminal`]
//! into [`screen`]s and frames, which the [`checks`] observe. The app's own [`log`] and its
//! [`drawlist`]s tell what each layer did with a frame. An [`audit`] joins the two into a
//! [`Verdict`] of [`Finding`]s.

#![forbid(unsafe_code)]

pub mod audit;
pub mod baseline;
pub mod checks;
pub mod compare;
mod detection;
pub mod drawlist;
mod finding;
pub mod frames;
mod geometry;
pub mod log;
pub mod pixels;
pub mod recording;
pub mod sandbox;
pub mod screen;
pub mod snapshot;
pub mod source;
pub mod steps;
pub mod terminal;
#[cfg(test)]
mod testing;
pub mod text;
pub mod timeline;
pub mod verification;

pub use finding::{
    Denied, FaultFingerprint, Finding, FindingCursor, Fingerprint, Inconclusive, Layer, Location,
    Policy, Repeated, Reproduction, Rule, Severity, Verdict,
};
pub use geometry::{Pos, Region, Size};

/// A duration, or a time since the start of a run, in microseconds.
pub type Micros = u64;
