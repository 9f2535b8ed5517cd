//! The app erased the user's history.

use super::Check;
use crate::terminal::{Emulator, Mode, Notice};
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Repeated, Rule, Verdict};

#[derive(Default)]
pub struct ScrollbackWiped {
    wipes: Repeated,
    from_full_screen: bool,
}

impl Observer for ScrollbackWiped {
    fn notice(&mut self, notice: &Notice, now: &PlaybackState, terminal: &Emulator) {
        if *notice == Notice::HistoryErased {
            self.from_full_screen |= terminal.modes().has(Mode::AlternateScreen);
            let message = "the app sent `CSI 3 J`, which erases the user's scrollback; erase only the rows that the app drew, or draw on the alternate screen";
            self.wipes.hit(|| {
                Finding::new(Rule::ScrollbackWiped, message)
                    .at(now.location_in_frame())
                    .blame(Layer::Renderer)
            });
        }
    }
}

impl Check for ScrollbackWiped {
    fn report(&self, verdict: &mut Verdict) {
        // One wipe on the main screen is what `clear` is for.
        if self.from_full_screen || self.wipes.count() > 1 {
            self.wipes.report(verdict);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    #[test]
    fn one_clear_is_no_wipe() {
        assert_eq!(Script::new().out("\x1b[3J").rules(), []);
        assert_eq!(Script::new().out("\x1b[3J").out("\x1b[3J").rules(), [Rule::ScrollbackWiped]);
        assert_eq!(Script::new().out("\x1b[?1049h\x1b[3J").rules(), [Rule::ScrollbackWiped]);
    }
}
