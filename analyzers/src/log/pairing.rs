//! Pairs the drawlists that the core built with the frames that the backend submitted.
//!
//! The core does not know a frame's number, so the nth of one is the nth of the other. Where two
//! hashes differ, the hashes that follow tell a changed drawlist from a line that is missing.

use std::collections::VecDeque;

use super::frame::{FrameId, Mark};
use super::push_bounded;
use crate::drawlist::Hash32;

/// How many hashes on each side are weighed after a difference.
const LOOK_AHEAD: usize = 8;
/// One side runs this far ahead only when the other does not log.
const MAX_WAITING: usize = 256;
const ONE_OF_EACH: (usize, usize) = (1, 1);

#[derive(Clone, Default)]
pub struct Pairing {
    built: VecDeque<Mark>,
    submitted: VecDeque<(Mark, FrameId)>,
    /// Both sides are known to be at the same frame, as they may not be where a log was cut.
    pub in_step: bool,
    /// The hash of the last pair, if it agreed.
    agreed: Option<Hash32>,
}

impl Pairing {
    pub fn built(&mut self, mark: Mark) {
        push_bounded(&mut self.built, mark, MAX_WAITING);
    }

    pub fn submitted(&mut self, mark: Mark, frame: FrameId) {
        push_bounded(&mut self.submitted, (mark, frame), MAX_WAITING);
    }

    /// The next pair that is known to disagree: what was built, and what was submitted.
    pub fn next_mismatch(&mut self, at_end: bool) -> Option<([Mark; 2], FrameId)> {
        loop {
            let (built, submitted) = (*self.built.front()?, self.submitted.front()?.0);
            let agree = built.hash == submitted.hash;
            if !agree && !at_end && self.built.len().min(self.submitted.len()) < LOOK_AHEAD {
                return None;
            }
            // After equal frames alone, a last pair may be the halves of two frames.
            if !agree
                && !self.in_step
                && self.agreed.is_some()
                && self.built.len().max(self.submitted.len()) == 1
            {
                return None;
            }
            let skip = if agree { ONE_OF_EACH } else { self.best_skip() };
            // Equal frames agree at any offset, so only a change that both sides share proves it.
            let before = std::mem::replace(&mut self.agreed, agree.then_some(built.hash));
            self.in_step |= agree && before.is_some_and(|hash| hash != built.hash);
            self.built.drain(..skip.0);
            let frame = self.submitted.drain(..skip.1).next();
            if !agree && skip == ONE_OF_EACH {
                return frame.map(|(_, frame)| ([built, submitted], frame));
            }
        }
    }

    /// How many to drop on each side so that the most hashes agree; on a tie, the fewest.
    fn best_skip(&self) -> (usize, usize) {
        let agreeing = |&(built, submitted): &(usize, usize)| {
            let pairs = self.built.range(built..).zip(self.submitted.range(submitted..));
            pairs.take(LOOK_AHEAD - 1).filter(|(a, (b, _))| a.hash == b.hash).count()
        };
        let built_only = (1..self.built.len()).map(|count| (count, 0));
        let submitted_only = (1..self.submitted.len()).map(|count| (0, count));
        let best = built_only.chain(submitted_only).rev().max_by_key(agreeing);
        let to_beat = agreeing(&ONE_OF_EACH).saturating_sub(usize::from(!self.in_step));
        best.filter(|skip| agreeing(skip) > to_beat).unwrap_or(ONE_OF_EACH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mismatches(built: &str, submitted: &str) -> Vec<(char, char)> {
        let mut pairing = Pairing { in_step: true, ..Pairing::default() };
        let mark = |hash: u8| Mark { hash: Hash32(hash.into()), line: 0 };
        built.bytes().for_each(|hash| pairing.built(mark(hash)));
        submitted.bytes().for_each(|hash| pairing.submitted(mark(hash), FrameId::default()));
        let letters = |(marks, _): ([Mark; 2], _)| marks.map(|mark| mark.hash.0 as u8 as char);
        std::iter::from_fn(|| pairing.next_mismatch(true))
            .map(|pair| letters(pair).into())
            .collect()
    }

    #[test]
    fn a_changed_hash_is_told_from_a_missing_line() {
        assert_eq!(mismatches("abXde", "abcde"), [('X', 'c')]);
        assert_eq!(mismatches("aXaa", "aaaa"), [('X', 'a')]);
        assert_eq!(mismatches("abX", "abc"), [('X', 'c')]);
        assert_eq!(mismatches("XYZ", "abc").len(), 3);
        assert_eq!(mismatches("abcde", "abde"), []);
        assert_eq!(mismatches("aab", "aaab"), []);
        assert_eq!(mismatches("mnop", "abcdefghijklmnop"), []);
    }
}
