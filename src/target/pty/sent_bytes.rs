//! The latest bytes that were sent to the app, from which a count of unread bytes tells what they are.

use std::collections::VecDeque;

/// The capacity of the kernel's input buffer (`N_TTY_BUF_SIZE`, less one), and so the largest count.
pub const MAX_UNREAD_COUNT: usize = 4095;

/// `None` stands for a byte of a step's input, which may be a secret.
#[derive(Default)]
pub struct SentBytes(VecDeque<Option<u8>>);

impl SentBytes {
    pub fn add_input(&mut self, bytes: &[u8]) {
        self.extend(bytes.iter().map(|_| None));
    }

    pub fn add_answers(&mut self, bytes: &[u8]) {
        self.extend(bytes.iter().copied().map(Some));
    }

    fn extend(&mut self, bytes: impl Iterator<Item = Option<u8>>) {
        self.0.extend(bytes);
        self.0.drain(..self.0.len().saturating_sub(MAX_UNREAD_COUNT));
    }

    fn get_last(&self, count: usize) -> impl Iterator<Item = &Option<u8>> {
        self.0.range(self.0.len().saturating_sub(count)..)
    }

    /// Whether the last `count` bytes include input from a step.
    pub fn has_input(&self, count: usize) -> bool {
        self.get_last(count).any(Option::is_none)
    }

    /// The responses to queries among the last `count` bytes.
    pub fn get_answers(&self, count: usize) -> Vec<u8> {
        self.get_last(count).flatten().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_told_from_input() {
        let mut sent = SentBytes::default();
        sent.add_answers(b"old");
        sent.add_input(b"key");
        sent.add_answers(b"new");
        assert_eq!((sent.has_input(3), sent.has_input(4)), (false, true));
        assert_eq!(sent.get_answers(7), b"dnew");
        sent.add_input(&[0; MAX_UNREAD_COUNT]);
        assert_eq!(sent.get_answers(usize::MAX), b"");
    }
}
