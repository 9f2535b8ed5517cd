//! Tells the runs in a log apart, also where they share a pid or interleave.
//!
//! A run is known by its pid and by when its process started, which is `ts` less the record's own
//! clock. Start markers and frame numbers that begin again split what those cannot.

use super::json::Invalid;
use super::malformed::Malformed;
use super::reader::Parsed;
use super::record::{Epoch, Record};
use super::run::Run;
use super::stage::Stage;
use super::tracker::Tracker;
use super::{Options, Select};
use crate::Verdict;

/// The records of one process agree on its start to within 10 ms on a busy machine.
pub const SAME_START: u64 = 20_000;
/// Further off than this is another process, even with a `ts` in whole seconds.
const OTHER_START: u64 = 1_500_000;
/// A record that follows the last this closely on the process's clock is of the same process,
/// whatever was done to the wall clock.
const UNBROKEN: std::ops::Range<i64> = -50_000..1_500_000;
/// With more runs under way than this, the one that has been silent longest has ended.
const MAX_OPEN: usize = 256;

#[derive(Clone)]
pub struct Splitter {
    pub options: Options,
    /// The run that wrote last is at the end.
    open: Vec<Box<Open>>,
    closed: Vec<Closed>,
    malformed: Malformed,
    pub records: u64,
    pub has_intended_records: bool,
    /// The last unreadable line that may have been a record.
    pub last_lost_line: Option<u64>,
    /// The first few pids that `--pid` left out.
    pub other_pids: Vec<i64>,
    /// The pid of the last record, which stands for records that have none.
    pid: Option<i64>,
}

#[derive(Clone)]
struct Open {
    tracker: Tracker,
    lines: Lines,
    origin: Option<Epoch>,
    clock: Option<i64>,
    first_seq: Option<i64>,
    has_marker: bool,
}

/// Where a run lies in the log.
#[derive(Clone, Default)]
pub struct Lines {
    pub first: u64,
    /// Its last record of a known stage; 0 if it has none.
    pub last: u64,
    /// Some of its records might be those of another process with its pid.
    pub doubtful: bool,
    /// The unreadable lines since its first.
    pub malformed: Malformed,
}

#[derive(Clone)]
pub struct Closed {
    pub run: Run,
    pub verdict: Verdict,
    pub lines: Lines,
}

impl Splitter {
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            open: Vec::new(),
            closed: Vec::new(),
            malformed: Malformed::default(),
            records: 0,
            has_intended_records: false,
            last_lost_line: None,
            other_pids: Vec::new(),
            pid: None,
        }
    }

    pub fn line(&mut self, number: u64, record: &Parsed) {
        const PIDS_NAMED: usize = 9;
        let record = match record {
            Ok(record) => record,
            Err(invalid) => {
                if *invalid != Invalid::PlainText {
                    self.last_lost_line = Some(number);
                }
                return self.unreadable(number, invalid);
            }
        };
        self.records += 1;
        // Such a record has no fate, so it belongs to no run. It is verified against a recording.
        if record.stage == Stage::Intended {
            self.has_intended_records = true;
            return;
        }
        self.pid = record.pid.or(self.pid);
        if matches!(self.options.select, Select::Pid(expected) if self.pid != Some(expected)) {
            let is_new =
                |pid: &i64| self.other_pids.len() < PIDS_NAMED && !self.other_pids.contains(pid);
            self.other_pids.extend(self.pid.filter(is_new));
            return;
        }
        let open = self.run_of(record, number);
        if record.stage != Stage::Other {
            open.note(record, number);
        }
        open.tracker.record(record, number);
        if let Some(lack) = record.lack() {
            self.unreadable(number, &lack);
        }
    }

    fn unreadable(&mut self, line: u64, why: &dyn ToString) {
        self.malformed.add(line, why);
        if self.options.select == Select::Latest {
            self.open.iter_mut().for_each(|open| open.lines.malformed.add(line, why));
        }
    }

    fn run_of(&mut self, record: &Record, line: u64) -> &mut Open {
        let distance = |open: &Open| open.distance(record).unwrap_or(0);
        let mut candidates =
            self.open.iter().enumerate().rev().filter(|(_, open)| open.tracker.run.pid == self.pid);
        // The usual record needs no search: it is of the run that wrote last, to the millisecond.
        let latest = candidates.next();
        let nearest = latest.filter(|(_, open)| distance(open) <= 1000).or_else(|| {
            latest.into_iter().chain(candidates).min_by_key(|(_, open)| distance(open))
        });
        match nearest.map(|(index, open)| (index, open.owns(record), distance(open))) {
            Some((index, true, _)) => self.open[index..].rotate_left(1),
            rival => {
                // One process cannot be two runs at once.
                let replaced = rival.filter(|(.., distance)| *distance <= SAME_START);
                let ended = replaced.map(|(index, ..)| index);
                if let Some(index) = ended.or((self.open.len() == MAX_OPEN).then_some(0)) {
                    let open = self.open.remove(index);
                    self.close(*open);
                }
                self.open.push(Box::new(Open::new(self.pid, line, &self.options)));
            }
        }
        self.open.last_mut().expect("a run was found or made")
    }

    fn close(&mut self, open: Open) {
        if open.lines.last > 0 {
            let (run, verdict) = open.tracker.finish(self.options.terminal.history());
            self.closed.push(Closed { run, verdict, lines: open.lines });
        }
    }

    /// The runs in the order of their first lines, and the unreadable lines of the whole log.
    pub fn finish(mut self) -> (Vec<Closed>, Malformed) {
        std::mem::take(&mut self.open).into_iter().for_each(|open| self.close(*open));
        self.closed.sort_unstable_by_key(|closed| closed.lines.first);
        (self.closed, self.malformed)
    }
}

impl Open {
    fn new(pid: Option<i64>, line: u64, options: &Options) -> Self {
        Self {
            tracker: Tracker::new(pid, options),
            lines: Lines { first: line, ..Lines::default() },
            origin: None,
            clock: None,
            first_seq: None,
            has_marker: false,
        }
    }

    fn distance(&self, record: &Record) -> Option<u64> {
        Some(self.origin?.abs_diff(record.origin()?))
    }

    fn owns(&self, record: &Record) -> bool {
        let distance = self.distance(record);
        let is_near = distance.is_none_or(|distance| distance < OTHER_START);
        if record.stage == Stage::Other {
            return true;
        }
        if record.starts_run() {
            let is_repeat = distance == Some(0) && record.clock == self.clock;
            return is_near && (is_repeat || !self.has_marker) && self.first_seq.is_none();
        }
        if record.stage == Stage::Submitted
            && let Some((seq, first)) = record.seq.zip(self.first_seq)
            && seq <= first
        {
            let is_late = seq < first && distance.is_some_and(|distance| distance <= SAME_START);
            return is_late || self.tracker.repeats(record);
        }
        let same_mode = self.tracker.run.mode.zip(record.scope.mode()).is_none_or(|(a, b)| a == b);
        let step = record.clock.zip(self.clock).map(|(now, before)| now - before);
        // A machine may sleep while the app idles. Another process would have marked its start too.
        let goes_on = |step| UNBROKEN.contains(&step) || (self.has_marker && step > 0);
        is_near || (same_mode && step.is_some_and(goes_on))
    }

    fn note(&mut self, record: &Record, line: u64) {
        let distance = self.distance(record);
        self.lines.doubtful |= distance > Some(SAME_START);
        if distance.is_none_or(|distance| distance >= OTHER_START) {
            self.origin = record.origin().or(self.origin);
        }
        self.clock = record.clock.or(self.clock);
        self.lines.last = line;
        self.has_marker |= record.starts_run();
        if record.stage == Stage::Submitted {
            self.first_seq = self.first_seq.or(record.seq);
        }
    }
}
