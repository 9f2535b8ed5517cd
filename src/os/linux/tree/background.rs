//! Finds the busy processes that the UI is not waiting for, and leaves them out of a sample.
//!
//! The UI is the processes that have read the terminal, and their ancestors. Each other child of
//! theirs is a job, together with its descendants. A job is in the background if it has been busy
//! since before the last input, and so is no response to it, and no file connects it to the UI.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

use super::super::wait::{OWN_TERMINAL, Wait};
use super::{Status, Thread, Tree, list_numeric_entries};
use crate::os::{Activity, BackgroundJob};

/// The helpers that an app runs for its first screen, such as `git status`, finish within this.
const MIN_BUSY_TIME: Duration = Duration::from_millis(500);
/// A scan reads every thread, so it is done this seldom, and only while the app does not pause.
const SCAN_INTERVAL: Duration = Duration::from_millis(25);
/// The device major numbers of PTY slaves.
const PTY_MAJORS: std::ops::RangeInclusive<u32> = 136..=143;

#[derive(Default)]
pub(super) struct BusyJobs {
    /// For the root process of each job, since when it has not been seen idle.
    busy_since: HashMap<i32, Instant>,
    last_input: Option<Instant>,
    /// None while the app is paused.
    next_scan: Option<Instant>,
}

impl BusyJobs {
    /// The jobs that are in the background unless they are connected to the UI.
    fn list_candidates(&self) -> Vec<(i32, Instant)> {
        let is_candidate = |&(_, since): &(i32, Instant)| {
            since.elapsed() >= MIN_BUSY_TIME && self.last_input.is_none_or(|input| since < input)
        };
        self.busy_since.iter().map(|(&pid, &since)| (pid, since)).filter(is_candidate).collect()
    }
}

fn stat_file(pid: i32, fd: i32) -> Option<fs::Metadata> {
    fs::metadata(format!("/proc/{pid}/fd/{fd}")).ok()
}

fn list_files(pid: i32) -> impl Iterator<Item = fs::Metadata> {
    list_numeric_entries(format!("/proc/{pid}/fd")).filter_map(move |fd| stat_file(pid, fd))
}

/// Whether the stdin of `pid`, a PTY, is set up for typing, as a pane of tmux is. An editor that
/// only reads a child's output through a PTY turns echo off and keeps canonical mode.
fn is_interactive_pty(pid: i32) -> bool {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = rustix::fs::open(format!("/proc/{pid}/fd/0"), flags, Mode::empty());
    file.and_then(tcgetattr).map_or(true, |settings| {
        settings.local_modes & (LocalModes::ICANON | LocalModes::ECHO) != LocalModes::ICANON
    })
}

impl Tree {
    /// Call it before each input. A job that is idle now, or starts later, may be working on that input.
    pub fn begin_input(&mut self) {
        self.remove_idle_jobs();
        self.busy_jobs.last_input = Some(Instant::now());
    }

    /// As [`activity`](Self::activity), but background jobs do not prevent a pause.
    pub fn sample_foreground(&mut self, is_idle: impl FnOnce() -> bool) -> Activity {
        let mut activity = self.activity(is_idle);
        let candidates = self.busy_jobs.list_candidates();
        let has_excluded = self.threads.iter().any(|thread| thread.is_excluded);
        match &mut activity {
            Activity::Paused(pause) if has_excluded => {
                self.busy_jobs.next_scan = None;
                let is_changed = self.remove_idle_jobs();
                if is_changed || !pause.reads_terminal {
                    return Activity::Running;
                }
                for (pid, busy_since) in candidates {
                    let processes = self.list_job_processes(pid);
                    if self.is_connected_to_ui(pid, &processes) {
                        return Activity::Running;
                    }
                    let has_terminal_output = processes
                        .iter()
                        .any(|&pid| stat_file(pid, 1).is_some_and(|file| self.is_terminal(&file)));
                    pause.background.push(BackgroundJob { pid, busy_since, has_terminal_output });
                }
            }
            Activity::Paused(_) => {
                self.busy_jobs.busy_since.clear();
                self.busy_jobs.next_scan = None;
            }
            Activity::Running => {
                let now = Instant::now();
                if now >= *self.busy_jobs.next_scan.get_or_insert(now + SCAN_INTERVAL) {
                    self.scan_jobs();
                    self.busy_jobs.next_scan = Some(Instant::now() + SCAN_INTERVAL);
                }
            }
            Activity::Hidden => {}
        }
        activity
    }

    /// Adds the threads that are new, and says whether any of them is outside the background jobs.
    pub(super) fn discover_foreground(&mut self, last_id: i32) -> bool {
        let known_count = self.threads.len();
        if !self.discover(last_id) {
            return false;
        }
        for index in known_count..self.threads.len() {
            let Thread { process, parent, .. } = self.threads[index];
            self.threads[index].is_excluded = (self.threads[..index].iter())
                .any(|thread| thread.is_excluded && [process, parent].contains(&thread.id));
        }
        self.threads[known_count..].iter().any(|thread| !thread.is_excluded)
    }

    fn is_terminal(&self, file: &fs::Metadata) -> bool {
        [self.terminal, OWN_TERMINAL].contains(&file.rdev())
    }

    /// The parent of each process.
    fn get_parents(&self) -> HashMap<i32, i32> {
        self.threads.iter().map(|thread| (thread.process, thread.parent)).collect()
    }

    fn list_job_processes(&self, root: i32) -> HashSet<i32> {
        let parents = self.get_parents();
        let is_in_job = |&pid: &i32| list_ancestry(&parents, pid).any(|pid| pid == root);
        parents.keys().copied().filter(is_in_job).collect()
    }

    /// Finds the UI and the jobs, and notes which of those are busy.
    fn scan_jobs(&mut self) {
        self.update_threads();
        if self.threads.iter().all(|thread| thread.process == self.threads[0].process) {
            self.busy_jobs.busy_since.clear();
            return self.update_exclusions();
        }
        let (mut running, terminal) = (HashSet::new(), self.terminal);
        self.threads.retain_mut(|thread| {
            let Some(status) = Status::read(thread.id).filter(|status| !status.has_ended()) else {
                return false;
            };
            if status.is_running() {
                running.insert(thread.process);
            } else if !thread.has_read_terminal {
                thread.has_read_terminal =
                    Wait::read(thread.id, terminal).is_ok_and(|wait| wait.reads_terminal);
            }
            true
        });
        let parents = self.get_parents();
        let readers = self.threads.iter().filter(|thread| thread.has_read_terminal);
        let ui: HashSet<i32> =
            readers.flat_map(|thread| list_ancestry(&parents, thread.process)).collect();
        let get_root =
            |pid| list_ancestry(&parents, pid).take_while(|pid| !ui.contains(pid)).last();
        let jobs = &mut self.busy_jobs.busy_since;
        jobs.retain(|&root, _| get_root(root) == Some(root));
        for root in running.into_iter().filter(|_| !ui.is_empty()).filter_map(get_root) {
            jobs.entry(root).or_insert_with(Instant::now);
        }
        self.remove_idle_jobs();
    }

    /// Returns whether there were any.
    fn remove_idle_jobs(&mut self) -> bool {
        let roots: Vec<i32> = self.busy_jobs.busy_since.keys().copied().collect();
        let job_count = roots.len();
        for root in roots {
            // Between two of its processes a job has no running thread, but its counts change.
            let is_idle = self.read_switch_counts(root).is_some_and(|first| {
                self.update_threads();
                self.read_switch_counts(root) == Some(first)
            });
            if is_idle {
                self.busy_jobs.busy_since.remove(&root);
            }
        }
        self.update_exclusions();
        self.busy_jobs.busy_since.len() < job_count
    }

    /// The context switches of each thread of a job, or `None` if one of them is running.
    fn read_switch_counts(&mut self, root: i32) -> Option<Vec<u64>> {
        let (processes, mut counts) = (self.list_job_processes(root), Some(Vec::new()));
        self.threads.retain(|thread| {
            if !processes.contains(&thread.process) {
                return true;
            }
            let status = Status::read(thread.id).filter(|status| !status.has_ended());
            match (&status, &mut counts) {
                (Some(status), _) if status.is_running() => counts = None,
                (Some(status), Some(counts)) => counts.push(status.switches),
                _ => {}
            }
            status.is_some()
        });
        counts
    }

    fn update_exclusions(&mut self) {
        let candidates = self.busy_jobs.list_candidates().into_iter();
        let excluded: HashSet<i32> =
            candidates.flat_map(|(root, _)| self.list_job_processes(root)).collect();
        for thread in &mut self.threads {
            thread.is_excluded = excluded.contains(&thread.process);
        }
    }

    /// Whether the other threads, which have paused, may be waiting for the job `root` with its
    /// `processes`, or may pass input on to it.
    fn is_connected_to_ui(&self, root: i32, processes: &HashSet<i32>) -> bool {
        let threads = || self.threads.iter().filter(|thread| !thread.is_excluded);
        let waits = || threads().filter_map(|thread| Some((thread.process, thread.get_wait()?)));
        let readers: HashSet<i32> =
            waits().filter(|(_, wait)| wait.reads_terminal).map(|(pid, _)| pid).collect();
        let parent = self.get_parents().get(&root).copied();
        let is_joined = waits()
            .any(|(pid, wait)| wait.awaits_child && Some(pid) == parent && readers.contains(&pid));
        let awaited: Vec<fs::Metadata> = (waits().flat_map(|(_, wait)| &wait.channels))
            .filter_map(|file| stat_file(file.thread, file.fd))
            .collect();
        // `/proc` does not name the peer of a socket, so any two may be connected.
        let may_be_peers = |a: &fs::Metadata, b: &fs::Metadata| match a.file_type() {
            kind if kind.is_socket() => b.file_type().is_socket(),
            kind => kind.is_fifo() && (a.dev(), a.ino()) == (b.dev(), b.ino()),
        };
        let may_reply = |pid| {
            !awaited.is_empty()
                && list_files(pid).any(|file| awaited.iter().any(|it| may_be_peers(it, &file)))
        };
        let may_get_input = |pid| match stat_file(pid, 0) {
            Some(stdin) if PTY_MAJORS.contains(&libc::major(stdin.rdev())) => {
                !self.is_terminal(&stdin) && is_interactive_pty(pid)
            }
            Some(stdin) if !stdin.file_type().is_char_device() => {
                (readers.iter().flat_map(|&pid| list_files(pid)))
                    .any(|it| may_be_peers(&stdin, &it))
            }
            _ => false,
        };
        is_joined || processes.iter().any(|&pid| may_reply(pid) || may_get_input(pid))
    }
}

/// `pid` and its ancestors within the app, nearest first.
fn list_ancestry(parents: &HashMap<i32, i32>, pid: i32) -> impl Iterator<Item = i32> {
    let ancestry = std::iter::successors(Some(pid), |pid| parents.get(pid).copied());
    // A reused pid could form a cycle.
    ancestry.take_while(|pid| parents.contains_key(pid)).take(parents.len())
}
