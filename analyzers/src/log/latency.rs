//! Percentiles of durations, in memory that does not grow with their number.

use serde::Serialize;

use crate::Micros;

/// Durations are rounded down to this many leading bits, which is within 1%.
const PRECISION: u32 = 8;

#[derive(Clone, Debug, Default)]
pub struct Histogram {
    /// Rounded durations in rising order, each with its count.
    buckets: Vec<(u32, u32)>,
    worst: Micros,
}

/// Microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    pub median: Micros,
    pub p95: Micros,
    pub worst: Micros,
}

impl Histogram {
    pub fn add(&mut self, duration: Micros) {
        self.worst = self.worst.max(duration);
        let duration = u32::try_from(duration).unwrap_or(u32::MAX);
        let dropped = (u32::BITS - duration.leading_zeros()).saturating_sub(PRECISION);
        let rounded = duration >> dropped << dropped;
        match self.buckets.binary_search_by_key(&rounded, |(duration, _)| *duration) {
            Ok(index) => self.buckets[index].1 = self.buckets[index].1.saturating_add(1),
            Err(index) => self.buckets.insert(index, (rounded, 1)),
        }
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let total: u64 = self.buckets.iter().map(|(_, count)| u64::from(*count)).sum();
        let nearest_rank = |percent: u64| {
            let (rank, mut seen) = ((total * percent).div_ceil(100), 0);
            let (duration, _) = self.buckets.iter().find(|(_, count)| {
                seen += u64::from(*count);
                seen >= rank
            })?;
            Some(if rank == total { self.worst } else { Micros::from(*duration) })
        };
        Some(Percentiles { median: nearest_rank(50)?, p95: nearest_rank(95)?, worst: self.worst })
    }
}

/// Something for each leg of a frame's way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Legs<T> {
    /// From submission until the executor has the drawlist.
    pub queue: T,
    /// The engine takes the drawlist.
    pub submit: T,
    /// The engine diffs it and writes to the terminal.
    pub present: T,
    /// From submission to completion.
    pub total: T,
}

impl<T> Legs<T> {
    pub fn named(&self) -> [(&'static str, &T); 4] {
        let Self { queue, submit, present, total } = self;
        [("queue", queue), ("submit", submit), ("present", present), ("total", total)]
    }
}

impl Legs<Histogram> {
    pub fn add(&mut self, durations: Legs<Option<Micros>>) {
        let Self { queue, submit, present, total } = self;
        for (histogram, (_, duration)) in
            [queue, submit, present, total].into_iter().zip(durations.named())
        {
            duration.iter().for_each(|&duration| histogram.add(duration));
        }
    }

    pub(crate) fn percentiles(&self) -> Legs<Option<Percentiles>> {
        let [queue, submit, present, total] = self.named().map(|(_, leg)| leg.percentiles());
        Legs { queue, submit, present, total }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_one_percent() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.percentiles(), None);
        (1..=100_000).for_each(|duration| histogram.add(duration));
        let Percentiles { median, p95, worst } = histogram.percentiles().unwrap();
        assert!((49_500..=50_000).contains(&median) && (94_050..=95_000).contains(&p95));
        assert_eq!(worst, 100_000);
        assert!(histogram.buckets.len() < 1500);
    }
}
