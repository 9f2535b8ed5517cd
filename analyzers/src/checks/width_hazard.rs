//! Later cells move if a terminal measures a grapheme differently.

use super::Check;
use crate::terminal::{Emulator, Notice};
use crate::timeline::{Observer, PlaybackState};
use crate::{Finding, Layer, Region, Repeated, Rule, Verdict};

#[derive(Default)]
pub struct WidthHazard(Repeated);

impl Observer for WidthHazard {
    fn notice(&mut self, notice: &Notice, now: &PlaybackState, _: &Emulator) {
        let Notice::WidthHazard(pos, cluster) = notice else { return };
        self.0.hit(|| {
            let points: Vec<String> = cluster.chars().map(|c| format!("U+{:04X}", u32::from(c))).collect();
            let message = format!(
                "terminals disagree on the width of {cluster} ({}), so the text after it may shift; \
                 move the cursor to an absolute column after it, or use a plain emoji",
                points.join(" ")
            );
            Finding::new(Rule::WidthHazard, message).at(now.location_in_frame()).region(Region::from(*pos)).blame(Layer::View)
        });
    }
}

impl Check for WidthHazard {
    fn report(&self, verdict: &mut Verdict) {
        self.0.report(verdict);
    }
}

#[cfg(test)]
mod tests {
    use crate::Rule;
    use crate::testing::Script;

    #[test]
    fn only_text_that_follows_a_disputed_cluster_is_at_risk() {
        for output in ["❤\u{fe0f} |", "👩\u{200d}💻|", "👍🏽 |"] {
            assert_eq!(Script::new().out(output).rules(), [Rule::WidthHazard], "{output}");
        }
        for output in ["日本 😀 e\u{301} |", "❤\u{fe0f}\x1b[4G|", "👩\u{200d}💻  \r\nnext"]
        {
            assert_eq!(Script::new().out(output).rules(), [], "{output}");
        }
    }
}
