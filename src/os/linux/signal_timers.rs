//! Detects timers that expire with a signal: `alarm`, `setitimer` and POSIX timers.
//!
//! The kernel shows neither whether such a timer is armed nor when it is due, only that a process
//! is prepared for one.

/// The signal with which glibc and musl implement `SIGEV_THREAD`.
const TIMER_THREAD_SIGNAL: i32 = 32;

fn contains_signal(mask: u64, signal: i32) -> bool {
    mask >> (signal - 1) & 1 == 1
}

/// Whether `mask` is that of a program that handles every fatal signal, as vim, bash and the Go
/// runtime do. Nothing else has a use for `SIGVTALRM` and `SIGXCPU` together.
fn is_catch_all(mask: u64) -> bool {
    contains_signal(mask, libc::SIGVTALRM) && contains_signal(mask, libc::SIGXCPU)
}

/// Whether `mask`, of signals that are caught or waited for, selects `SIGALRM` on purpose.
pub fn expects_alarm(mask: u64) -> bool {
    contains_signal(mask, libc::SIGALRM) && !is_catch_all(mask)
}

/// Whether a timer or a file may send a signal that the process handles. The arguments are those of
/// [`has_signal_timer`], which trades certainty for speed in a program that catches every signal.
pub fn may_receive_signal(caught_signals: u64, timers: &str) -> bool {
    [libc::SIGALRM, libc::SIGIO].into_iter().any(|signal| contains_signal(caught_signals, signal))
        || has_signal_timer(0, timers)
}

/// Whether a signal timer may wake a blocked process. `caught_signals` is the `SigCgt` of its
/// status, and `timers` is the text of `/proc/PID/timers`.
pub fn has_signal_timer(caught_signals: u64, timers: &str) -> bool {
    expects_alarm(caught_signals)
        || timers.split("ID: ").collect::<Vec<_>>().windows(2).any(|pair| {
            // The split also cuts at `ClockID: `, so a timer's clock follows its other fields.
            let Some((_, fields)) = pair[0].split_once("signal: ") else { return false };
            let signal = fields.split('/').next().and_then(|number| number.parse().ok());
            let clock = pair[1].trim().parse().unwrap_or(libc::CLOCK_MONOTONIC);
            // CPU-time clocks have negative ids, and stand still while the process is blocked.
            let can_expire = clock >= 0 && !fields.contains("notify: none");
            // vim keeps a disarmed `SIGEV_THREAD` timer, with which it bounds regex matching.
            let is_watchdog = is_catch_all(caught_signals) && signal == Some(TIMER_THREAD_SIGNAL);
            can_expire && !is_watchdog
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALARM: u64 = 1 << (libc::SIGALRM - 1);

    fn format_timer(signal: i32, notify: &str, clock: i32) -> String {
        format!("ID: 0\nsignal: {signal}/0000000000000000\nnotify: {notify}\nClockID: {clock}\n")
    }

    #[test]
    fn a_sigalrm_handler_counts_unless_every_signal_is_caught() {
        assert!(has_signal_timer(ALARM, ""));
        assert!(!has_signal_timer(!ALARM, ""));
        assert!(!has_signal_timer(u64::MAX, ""));
        assert!(may_receive_signal(u64::MAX, "") && !may_receive_signal(0, ""));
    }

    #[test]
    fn a_posix_timer_counts_if_it_can_wake_a_blocked_process() {
        let (cpu_timer, wall_timer) =
            (format_timer(27, "signal/tid.7", -2), format_timer(34, "signal/pid.7", 1));
        assert!(has_signal_timer(u64::MAX, &wall_timer));
        assert!(has_signal_timer(0, &format!("{cpu_timer}{wall_timer}")));
        assert!(!has_signal_timer(0, &cpu_timer.repeat(2)));
        assert!(!has_signal_timer(0, &format_timer(0, "none/pid.7", 1)));
        let thread_timer = format_timer(TIMER_THREAD_SIGNAL, "signal/tid.8", 1);
        assert!(has_signal_timer(0, &thread_timer));
        assert!(!has_signal_timer(u64::MAX, &thread_timer));
    }
}
