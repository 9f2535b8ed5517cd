//! Numbers for values that cells refer to, reused once no cell does.

/// Unused entries are tolerated up to this many, so that sweeps stay rare.
const SLACK: usize = 1 << 16;

/// Entry 0 is the default value and is never freed.
pub struct Table<T> {
    entries: Vec<T>,
    free: Vec<u32>,
    slack: usize,
    sweep_at: usize,
}

impl<T: Default> Table<T> {
    pub fn new() -> Self {
        Self::with_slack(SLACK)
    }

    /// A table that tolerates `slack` unused entries.
    pub fn with_slack(slack: usize) -> Self {
        Self { entries: vec![T::default()], free: Vec::new(), slack, sweep_at: slack }
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let Some(number) = self.free.pop() else {
            self.entries.push(value);
            return self.entries.len() as u32 - 1;
        };
        self.entries[number as usize] = value;
        number
    }

    #[inline]
    pub fn get(&self, number: u32) -> &T {
        &self.entries[number as usize]
    }

    /// Every value in use, and some that no longer are.
    pub fn all(&self) -> &[T] {
        &self.entries
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.free.is_empty() && self.entries.len() >= self.sweep_at
    }

    /// Frees all entries but `used`, and returns for each number whether it was kept.
    pub fn sweep(&mut self, used: impl Iterator<Item = u32>) -> Vec<bool> {
        let mut kept = vec![false; self.entries.len()];
        let references = used.chain([0]).map(|number| kept[number as usize] = true).count();
        self.free =
            (0..).zip(&kept).filter(|(_, kept)| !**kept).map(|(number, _)| number).collect();
        self.free.iter().for_each(|&number| self.entries[number as usize] = T::default());
        // A sweep reads every cell, so at least as many inserts must come before the next.
        self.sweep_at = self.entries.len() - self.free.len() + self.slack.max(references);
        kept
    }
}
