//! Decides whether a pause proves that the app is done with a step.

use std::time::Instant;

use crate::os::Pause;

/// Whether something that the kernel does not show may wake the app soon. `input_time` is when the
/// step's input was sent, if it has any.
pub fn is_incomplete(pause: &Pause, input_time: Option<Instant>, last_output: Instant) -> bool {
    let may_await_reply = |input_time| {
        // A request on a connection that was already open leaves no trace, except that the app
        // has not reacted yet.
        let is_connected = pause.channels.iter().any(|channel| channel.is_external);
        let has_background = !pause.background.is_empty();
        pause.get_new_channels(input_time).next().is_some()
            || ((is_connected || has_background) && last_output < input_time)
            // The file may be the PTY or the pidfd of a background job.
            || (has_background && pause.has_external_wait)
    };
    !pause.is_stopped && (pause.has_hidden_timer || input_time.is_some_and(may_await_reply))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::os::Channel;

    #[test]
    fn a_channel_counts_if_it_is_new_or_the_app_is_connected_and_has_not_reacted() {
        let before = Instant::now();
        let (input, after) = (before + Duration::from_secs(1), before + Duration::from_secs(2));
        let create_pause = |since, is_external| Pause {
            channels: vec![Channel { since, is_external }],
            ..Pause::default()
        };
        assert!(is_incomplete(&create_pause(after, false), Some(input), after));
        assert!(is_incomplete(&create_pause(before, true), Some(input), before));
        assert!(!is_incomplete(&create_pause(before, true), Some(input), after));
        assert!(!is_incomplete(&create_pause(before, false), Some(input), before));
        assert!(!is_incomplete(&create_pause(after, true), None, before));
        let handed_over = Pause { newest_reading_child: Some(after), ..create_pause(after, false) };
        assert!(!is_incomplete(&handed_over, Some(input), after));
    }
}
