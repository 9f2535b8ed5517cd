//! Tells an app that has stopped reading its input from one that is slow, stopped or runs a command.

use super::Pty;
use super::sampling::ActivitySample;
use super::sent_bytes::MAX_UNREAD_COUNT;
use crate::os::Activity;

impl Pty {
    /// Whether the app is in raw mode and has read nothing of a step's input. `max_unread_count` is
    /// the largest count of unread bytes since that input, which this updates.
    pub(super) fn is_input_stalled(
        &self,
        sample: &ActivitySample,
        max_unread_count: &mut usize,
    ) -> bool {
        let is_candidate = sample.has_unread_input
            && self.ownership.raw.is_some()
            && match &sample.activity {
                Activity::Paused(pause) => !pause.is_stopped,
                Activity::Running => true,
                Activity::Hidden => false,
            };
        let Some(tree) = self.tree.as_ref().filter(|_| is_candidate) else { return false };
        let count = self.connection.device.count_unread_input();
        *max_unread_count = count.max(*max_unread_count);
        // A full buffer is refilled as it is read, so its count shows no progress.
        count == *max_unread_count
            && count < MAX_UNREAD_COUNT
            && self.connection.sent_bytes.has_input(count)
            && !tree.has_child_since(self.last_responsive)
    }
}
