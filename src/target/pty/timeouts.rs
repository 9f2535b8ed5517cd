//! How long settling waits, by the cause of the wait.

use std::time::Duration;

/// Without the process state, silence of this length counts as rest.
pub const QUIET_WINDOW: Duration = Duration::from_millis(150);
/// A timer of up to this length may be a debounce, of which 300 ms is the longest in common use.
pub const SHORT_TIMER: Duration = Duration::from_millis(350);
/// While a step has drawn nothing, a longer timer is waited for. It stays under the second for which
/// vim waits for the next key of a mapping.
pub const SILENT_TIMER: Duration = Duration::from_millis(600);
/// ncurses and vim wait a second to see whether Esc starts a sequence, and dialog 0.9 s to repaint.
pub const SLOW_TIMER: Duration = Duration::from_millis(1100);
/// A ticking app that has drawn nothing in this much idle time has nothing to draw.
pub const NEXT_FRAME: Duration = Duration::from_millis(100);
/// The longest wait between the characters of a text, from when the last one was read.
pub const KEYSTROKE_TIMEOUT: Duration = Duration::from_millis(50);
/// Ticks hide the timer with which an app tells a lone Esc from Alt. Node's is 500 ms.
const ESCAPE_GAP: Duration = Duration::from_millis(550);
/// Scrolling and fading end within this; what goes on for longer is an animation.
const TRANSITION: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// No input: the screen is about to be read.
    Observation,
    /// A character of a text, with more to come.
    Keystroke,
    /// A key or a button went down. Its timers are not waited for, or every click would be a long press.
    Press,
    Input,
    Escape,
    Resize,
}

pub struct Timeouts {
    /// The silence that ends the wait when the process state does not.
    pub quiet_window: Duration,
    /// A timer counts if it is due within its horizon. The three are for a timer that was set before
    /// the input, directly after it, and later.
    pub horizons: [Duration; 3],
    /// A timer that is still being repeated after this is periodic: with at most one burst of
    /// output, and with more. A slow tick that falls into a debounce splits it into two waits.
    pub periodic_after: [Duration; 2],
    /// The idle time after which a ticking app has nothing to draw: if it began to tick with this
    /// input, and so may be polling for a result, and if it ticked before.
    pub max_idle: [Duration; 2],
    /// The idle time before which a ticking app has not settled.
    pub min_idle: Duration,
}

impl Cause {
    /// `has_drawn`: the app has drawn a frame since the input.
    #[rustfmt::skip]
    pub fn get_timeouts(self, has_drawn: bool) -> Timeouts {
        use {NEXT_FRAME as FRAME, SHORT_TIMER as SHORT, SILENT_TIMER as SILENT, SLOW_TIMER as SLOW};
        let (quiet_window, horizons, max_idle) = match (self, has_drawn) {
            (Self::Keystroke | Self::Press, _) => (KEYSTROKE_TIMEOUT / 2, [SHORT; 3],           [FRAME; 2]),
            (Self::Input, false)               => (SHORT,                 [SILENT; 3],          [SILENT, FRAME]),
            (Self::Resize, false)              => (SLOW,                  [SLOW, SLOW, SILENT], [SLOW, SHORT]),
            (Self::Escape, false)              => (SLOW,                  [SHORT, SLOW, SHORT], [FRAME; 2]),
            (Self::Escape, true)               => (QUIET_WINDOW,          [SHORT, SLOW, SHORT], [FRAME; 2]),
            _                                  => (QUIET_WINDOW,          [SHORT; 3],           [FRAME; 2]),
        };
        let periodic_after = if self == Self::Observation { [FRAME; 2] } else { [SHORT, TRANSITION] };
        let min_idle = if self == Self::Escape { ESCAPE_GAP } else { Duration::ZERO };
        Timeouts { quiet_window, horizons, periodic_after, max_idle, min_idle }
    }
}
