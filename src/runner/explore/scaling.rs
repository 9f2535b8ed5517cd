//! Adds workers for an app that polls or animates, whose steps mostly wait and use no processor.

use std::sync::{Condvar, Mutex};

/// More apps than these overload two processors while they start.
pub const MAX_WORKER_COUNT: usize = 8;

/// Lets workers start in the order of their indices.
pub struct WorkerGate {
    /// How many workers may start, and whether the search has ended.
    state: Mutex<(usize, bool)>,
    changed: Condvar,
}

impl WorkerGate {
    pub fn new(worker_count: usize) -> Self {
        Self { state: Mutex::new((worker_count, false)), changed: Condvar::new() }
    }

    pub fn add_worker(&self) {
        let (worker_count, is_closed) = &mut *self.state.lock().unwrap();
        *worker_count += usize::from(!*is_closed);
        self.changed.notify_all();
    }

    pub fn close(&self) {
        self.state.lock().unwrap().1 = true;
        self.changed.notify_all();
    }

    /// Blocks until worker `index` may start. Returns false if the gate closes first.
    pub fn wait_for_turn(&self, index: usize) -> bool {
        let is_waiting =
            |(worker_count, is_closed): &mut (usize, bool)| index >= *worker_count && !*is_closed;
        index < self.changed.wait_while(self.state.lock().unwrap(), is_waiting).unwrap().0
    }

    pub fn get_worker_count(&self) -> usize {
        self.state.lock().unwrap().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_workers_added_before_the_end_start() {
        let gate = &WorkerGate::new(1);
        let started = std::thread::scope(|scope| {
            let workers = [0, 1, 2].map(|index| scope.spawn(move || gate.wait_for_turn(index)));
            gate.add_worker();
            gate.close();
            gate.add_worker();
            workers.map(|worker| worker.join().unwrap())
        });
        assert_eq!(started, [true, true, false]);
    }
}
