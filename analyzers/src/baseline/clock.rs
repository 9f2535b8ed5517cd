//! Clocks and dates that tick too slowly for a watch: they give themselves away by showing now.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Region;
use crate::recording::{Manifest, Micros};
use crate::screen::{CellSet, Pattern, Screen};

/// `H:MM`, with seconds and `PM` if it has them.
static TIME: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::regex(r"(?i)[0-9]*[0-9]:[0-9]{2}(:[0-9]{2})?( ?[ap]m\b)?").expect("it is valid")
});

/// Unix time: ten digits of seconds, and any fraction, with or without a point.
static UNIX_TIME: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::regex(r"[0-9]{10,}(\.[0-9]+)?").expect("it is valid"));
/// The app may have read its clock this many seconds before the screen is evaluated.
const MAX_UNIX_TIME_AGE: u64 = 60;

/// The wall clock of a run's app.
pub struct Clock {
    started: Micros,
    zone: TimeZone,
}

impl Clock {
    pub fn of(run: &Manifest) -> Self {
        let named = run
            .env
            .get("TZ")
            .and_then(|name| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok());
        Self { started: run.started_epoch_us, zone: named.unwrap_or_else(TimeZone::system) }
    }

    /// The cells that show the time of day or the date, local or UTC, at a time in the run.
    pub fn showing(&self, time: Micros, screen: &Screen) -> CellSet {
        let mut cells = CellSet::new(screen.size());
        let now = (self.started.saturating_add(time) / 1_000_000) as i64;
        // A cast need not say when it was made.
        if let Some(utc) = Timestamp::from_second(now).ok().filter(|_| self.started > 0) {
            let offsets = BTreeSet::from([0, self.zone.to_offset(utc).seconds().into()]);
            offsets.into_iter().for_each(|offset| cells.add(&showing(now + offset, screen)));
        }
        cells
    }
}

/// `now` is in seconds since 1970 on the app's wall clock.
fn showing(now: i64, screen: &Screen) -> CellSet {
    let mut cells = CellSet::new(screen.size());
    let find = |pattern: &Pattern| {
        screen.find(pattern, Region::whole(screen.size())).into_iter().flatten()
    };
    // The app may have read its clock just before the minute turned.
    let minutes = [now, now - 60].map(|time| time.div_euclid(60));
    for span in find(&TIME) {
        let text = screen.crop(span).row_text(0);
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse::<i64>);
        let (Some(Ok(hour @ ..24)), Some(Ok(minute))) = (numbers.next(), numbers.next()) else {
            continue;
        };
        if minutes.iter().any(|now| now % 720 == (hour * 60 + minute) % 720) {
            cells.insert_region(span);
        }
    }
    let today = Timestamp::from_second(now).unwrap_or_default().strftime("%F").to_string();
    find(&Pattern::Text(today)).for_each(|span| cells.insert_region(span));
    for span in find(&UNIX_TIME) {
        let text = screen.crop(span).row_text(0);
        let seconds = text.get(..10).and_then(|digits| digits.parse::<i64>().ok());
        if seconds.is_some_and(|seconds| seconds.abs_diff(now) <= MAX_UNIX_TIME_AGE) {
            cells.insert_region(span);
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::screen;

    #[test]
    fn only_the_present_is_a_clock() {
        let screen = screen("40x2", "17:29 5:28 PM 17:31 117:29\r\n2027-01-05 2027-01-06");
        let cells = showing(1_799_170_144, &screen);
        assert_eq!(crate::text::list(cells.regions()), "1,1-5,1, 7,1-13,1, 1,2-10,2");
    }

    #[test]
    fn the_present_unix_time_is_a_clock() {
        let screen = screen("40x2", "1799170143 1799170144250 1799100000");
        let cells = showing(1_799_170_144, &screen);
        assert_eq!(crate::text::list(cells.regions()), "1,1-10,1, 12,1-24,1");
    }

    #[test]
    fn the_present_is_that_of_the_apps_zone() {
        let env = [("TZ".to_owned(), "JST-9".to_owned())].into();
        let clock = Clock::of(&Manifest {
            env,
            started_epoch_us: 1_799_170_144_000_000,
            ..Manifest::default()
        });
        assert_eq!(
            crate::text::list(clock.showing(0, &screen("40x2", "02:29 03:29")).regions()),
            "1,1-5,1"
        );
    }
}
