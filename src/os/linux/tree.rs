//! Finds an app's threads in `/proc`, and tells whether all of them are blocked.

mod background;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use self::background::BusyJobs;
use super::channels::ChannelTable;
use super::signal_timers::{has_signal_timer, may_receive_signal};
use super::wait::{SampleError, Wait};
use crate::os::{Activity, Pause, Timer};

/// Past this many new ids, listing `/proc` is cheaper than trying each.
const MAX_PROBED_IDS: i32 = 1000;

/// Enough to find a generation of new threads, look at them, and see them again.
const MAX_SWEEPS: usize = 5;
/// A thread that has not run for this long is unlikely to run during a sweep.
const DORMANT_TIME: Duration = Duration::from_millis(100);

pub struct Tree {
    guardian: i32,
    terminal: u64,
    threads: Vec<Thread>,
    /// Every id up to this one has been looked at. Not all kernels list a thread's children,
    /// but all hand out ids in rising order.
    last_id: i32,
    /// The newest id at the last `update_threads`.
    last_probed_id: i32,
    /// Kept open, since each sweep reads it.
    loadavg: fs::File,
    channels: ChannelTable,
    signal_timer_processes: HashSet<i32>,
    signal_receivers: HashSet<i32>,
    busy_jobs: BusyJobs,
}

struct Thread {
    id: i32,
    process: i32,
    /// The parent of its process when it was discovered.
    parent: i32,
    discovered: Instant,
    has_read_terminal: bool,
    /// It belongs to a background job, so this sample leaves it out.
    is_excluded: bool,
    /// Set for the first thread of a process that the app started.
    child: Option<Seen>,
    /// Set once it runs another program than at first.
    program: Option<Seen>,
    name: String,
    /// When we last saw that it had run.
    last_ran: Instant,
    blocked: Option<Blocked>,
    has_ended: bool,
}

impl Thread {
    fn get_wait(&self) -> Option<&Wait> {
        self.blocked.as_ref()?.wait.as_ref()
    }
}

/// When a thing first showed in a pause. All output from before it had been read by then, which is
/// not so at the moment that it is found.
type Seen = OnceCell<Instant>;

struct Blocked {
    /// While this count of context switches stays, so does the wait.
    switches: u64,
    /// None if a signal has stopped it.
    wait: Option<Wait>,
}

/// The part of `/proc/ID/status` that matters here.
struct Status {
    name: String,
    state: u8,
    process: i32,
    parent: i32,
    switches: u64,
    caught_signals: u64,
}

impl Status {
    /// None once the thread has gone.
    fn read(id: i32) -> Option<Self> {
        Self::parse(&read_proc(id, "status").ok()?)
    }

    fn parse(text: &str) -> Option<Self> {
        let field = |name: &str| text[text.find(name)? + name.len()..].split_whitespace().next();
        let number = |name: &str| field(name)?.parse::<u64>().ok();
        Some(Self {
            name: text.lines().next()?.to_owned(),
            state: field("\nState:")?.as_bytes()[0],
            process: number("\nTgid:")? as i32,
            parent: number("\nPPid:")? as i32,
            switches: number("\nvoluntary_ctxt_switches:")?
                + number("\nnonvoluntary_ctxt_switches:")?,
            caught_signals: u64::from_str_radix(field("\nSigCgt:")?, 16).ok()?,
        })
    }

    fn has_ended(&self) -> bool {
        matches!(self.state, b'Z' | b'X')
    }

    /// A thread that waits for the disk will go on by itself, so it counts as running.
    fn is_running(&self) -> bool {
        matches!(self.state, b'R' | b'D')
    }
}

pub(super) fn read_proc(id: i32, name: &str) -> io::Result<String> {
    // With room from the start, the whole file comes in one read.
    let mut bytes = Vec::with_capacity(4096);
    fs::File::open(format!("/proc/{id}/{name}"))?.take(1 << 20).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy_owned(bytes))
}

/// Reads the newest thread id from `loadavg`, the open `/proc/loadavg`.
fn read_last_id(loadavg: &fs::File) -> Option<i32> {
    let mut bytes = [0; 128];
    let length = loadavg.read_at(&mut bytes, 0).ok()?;
    str::from_utf8(&bytes[..length]).ok()?.split_whitespace().nth(4)?.parse().ok()
}

pub(super) fn list_numeric_entries(directory: String) -> impl Iterator<Item = i32> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

impl Tree {
    pub(in crate::os) fn new(guardian: i32, terminal: u64) -> Option<Self> {
        let loadavg = fs::File::open("/proc/loadavg").ok()?;
        read_last_id(&loadavg).filter(|&id| id > 0)?;
        Some(Self {
            guardian,
            terminal,
            threads: Vec::new(),
            last_id: guardian,
            last_probed_id: guardian,
            loadavg,
            channels: ChannelTable::default(),
            signal_timer_processes: HashSet::new(),
            signal_receivers: HashSet::new(),
            busy_jobs: BusyJobs::default(),
        })
    }

    /// The descendants of this process, for [`count_running_threads`](Self::count_running_threads).
    pub fn of_current_process() -> Option<Self> {
        Self::new(std::process::id() as i32, 0)
    }

    /// Counts the threads of the tree and of its root process that use or wait for a processor.
    pub fn count_running_threads(&mut self) -> usize {
        self.update_threads();
        let mut running_count = list_numeric_entries(format!("/proc/{}/task", self.guardian))
            .filter(|&id| Status::read(id).is_some_and(|status| status.is_running()))
            .count();
        self.threads.retain(|thread| {
            let status = Status::read(thread.id).filter(|status| !status.has_ended());
            running_count += usize::from(status.as_ref().is_some_and(Status::is_running));
            status.is_some()
        });
        running_count
    }

    /// Adds the threads that are new, without waiting for a pause.
    fn update_threads(&mut self) {
        if let Some(last_id) = read_last_id(&self.loadavg) {
            self.discover(last_id);
            // A thread has its id before it is in `/proc`, so each id is probed twice.
            self.last_id = std::mem::replace(&mut self.last_probed_id, last_id).max(self.last_id);
            if self.last_id > last_id {
                // The ids have wrapped around.
                self.last_id = last_id;
            }
        }
    }

    /// Finds a running process that the app started at or after `start`, and returns its pid.
    pub fn find_running_child(&self, start: Instant) -> Option<i32> {
        let is_new_child = |pid| {
            let mut children = self.threads.iter().filter(|thread| thread.child.is_some());
            children.any(|child| child.id == pid && child.discovered >= start)
        };
        let mut threads = self.threads.iter().filter(|thread| is_new_child(thread.process));
        let is_running = |id| Status::read(id).is_some_and(|status| status.is_running());
        threads.find(|thread| is_running(thread.id)).map(|thread| thread.process)
    }

    /// Whether a process that the app started at or after `start` is alive.
    pub fn has_child_since(&self, start: Instant) -> bool {
        let is_new_child = |thread: &&Thread| thread.child.is_some() && thread.discovered >= start;
        let is_alive = |id| Status::read(id).is_some_and(|status| !status.has_ended());
        self.threads.iter().filter(is_new_child).any(|thread| is_alive(thread.id))
    }

    /// Whether the last sweep found the process `pid` stopped by a signal.
    pub fn is_stopped(&self, pid: i32) -> bool {
        let thread = self.threads.iter().find(|thread| thread.id == pid);
        thread.is_some_and(|thread| thread.blocked.is_some() && thread.get_wait().is_none())
    }

    /// If no thread has run since it was last seen blocked, all were blocked at once when this
    /// sweep began, and none was forking. `is_idle` is asked after that, and can deny the pause.
    pub fn activity(&mut self, is_idle: impl FnOnce() -> bool) -> Activity {
        for _ in 0..MAX_SWEEPS {
            let Some(last_id) = read_last_id(&self.loadavg) else { return Activity::Hidden };
            match self.sweep() {
                Err(SampleError::Running) => return Activity::Running,
                Err(SampleError::Hidden) => return Activity::Hidden,
                Ok(has_run) if has_run || self.discover_foreground(last_id) => continue,
                Ok(_) => {}
            }
            // A child that ended before it was discovered has woken its parent since the sweep.
            let has_new_ids = std::mem::replace(&mut self.last_id, last_id) != last_id;
            if has_new_ids && !matches!(self.sweep(), Ok(false)) {
                continue;
            }
            if !self.threads.is_empty() && is_idle() {
                return Activity::Paused(self.pause());
            }
            break;
        }
        Activity::Running
    }

    /// Notes what each thread waits for, and says whether any has run since the last time.
    fn sweep(&mut self) -> Result<bool, SampleError> {
        // A thread that ticks each millisecond must be seen twice within one, so such threads
        // come first, and the dozens that an app keeps asleep are left until those stand still.
        let now = Instant::now();
        self.threads.sort_by_key(|thread| now.saturating_duration_since(thread.last_ran));
        let mut has_run = false;
        for thread in self.threads.iter_mut().filter(|thread| !thread.is_excluded) {
            if has_run && thread.last_ran + DORMANT_TIME < now {
                break;
            }
            let status = Status::read(thread.id).filter(|status| !status.has_ended());
            let switches =
                status.as_ref().filter(|status| !status.is_running()).map(|status| status.switches);
            if switches.is_some()
                && switches == thread.blocked.as_ref().map(|blocked| blocked.switches)
                && thread.get_wait().is_none_or(|wait| !wait.is_outdated(thread.id))
            {
                continue;
            }
            (thread.last_ran, thread.blocked, has_run) = (Instant::now(), None, true);
            match status {
                None => thread.has_ended = true,
                Some(status) if status.is_running() => return Err(SampleError::Running),
                Some(Status { name, state, process, switches, caught_signals, .. }) => {
                    if process == thread.id && name != thread.name {
                        (thread.name, thread.program) = (name, Some(Seen::new()));
                    }
                    let wait = if state == b'T' {
                        None
                    } else {
                        Some(Wait::read(thread.id, self.terminal)?)
                    };
                    // A kernel without `CONFIG_CHECKPOINT_RESTORE` has no such file.
                    let timers = read_proc(process, "timers").unwrap_or_default();
                    if has_signal_timer(caught_signals, &timers) {
                        self.signal_timer_processes.insert(process);
                    } else {
                        self.signal_timer_processes.remove(&process);
                    }
                    if may_receive_signal(caught_signals, &timers) {
                        self.signal_receivers.insert(process);
                    } else {
                        self.signal_receivers.remove(&process);
                    }
                    thread.has_read_terminal |= wait.as_ref().is_some_and(|it| it.reads_terminal);
                    thread.blocked = Some(Blocked { switches, wait });
                }
            }
        }
        self.threads.retain(|thread| !thread.has_ended);
        Ok(has_run)
    }

    fn pause(&mut self) -> Pause {
        let (mut pause, mut awaited_files, mut processes) = (Pause::default(), vec![], vec![]);
        for thread in &self.threads {
            let seen =
                |seen: &Option<Seen>| seen.as_ref().map(|seen| *seen.get_or_init(Instant::now));
            pause.newest_child = pause.newest_child.max(seen(&thread.child));
            pause.newest_exec = pause.newest_exec.max(seen(&thread.program));
            if thread.is_excluded {
                continue;
            }
            let Some(wait) = thread.get_wait() else {
                pause.is_stopped = true;
                continue;
            };
            if thread.id == thread.process {
                processes.push(thread.id);
            }
            if wait.reads_terminal {
                let process = self.threads.iter().find(|other| other.id == thread.process);
                let started = process.and_then(|process| seen(&process.child));
                pause.newest_reading_child = pause.newest_reading_child.max(started);
            }
            if wait.timeout.is_some() && !wait.awaits_files && !wait.reads_terminal {
                pause.sleeping_children.extend(seen(&thread.child).map(|since| (thread.id, since)));
            }
            awaited_files.extend(&wait.channels);
            pause
                .terminal_reads
                .extend(wait.is_terminal_read.then_some((thread.id, thread.last_ran)));
            pause.has_hidden_timer |= wait.has_hidden_timer;
            pause.has_external_wait |= wait.is_external;
            pause.reads_terminal |= wait.reads_terminal;
            pause.awaits_files |= wait.awaits_files;
            pause.timers.extend(wait.timeout.map(|length| Timer {
                thread: thread.id,
                since: thread.last_ran,
                length,
            }));
        }
        self.signal_timer_processes.retain(|pid| processes.contains(pid));
        pause.has_hidden_timer |= !self.signal_timer_processes.is_empty();
        self.signal_receivers.retain(|pid| processes.contains(pid));
        pause.may_receive_signal = !self.signal_receivers.is_empty();
        pause.channels = self.channels.update(&awaited_files, &processes);
        pause.has_external_wait |= self.channels.has_other_files();
        pause
    }

    /// Adds the threads that are new, and says whether there were any.
    fn discover(&mut self, last_id: i32) -> bool {
        let known = self.threads.len();
        let ids: Vec<i32> = match last_id - self.last_id {
            0..=MAX_PROBED_IDS => (self.last_id + 1..=last_id).collect(),
            _ => list_numeric_entries("/proc".to_owned())
                .flat_map(|pid| list_numeric_entries(format!("/proc/{pid}/task")))
                .collect(),
        };
        for id in ids {
            let is_ours = |id: i32| self.threads.iter().any(|thread| thread.id == id);
            let Some(status) = Some(id).filter(|&id| !is_ours(id)).and_then(Status::read) else {
                continue;
            };
            // A thread has the parent of its process.
            if (status.parent == self.guardian || is_ours(status.parent)) && !status.has_ended() {
                let child =
                    (status.process == id && status.parent != self.guardian).then(Seen::new);
                self.threads.push(Thread {
                    id,
                    process: status.process,
                    parent: status.parent,
                    has_read_terminal: false,
                    is_excluded: false,
                    discovered: Instant::now(),
                    child,
                    program: None,
                    name: status.name,
                    last_ran: Instant::now(),
                    blocked: None,
                    has_ended: false,
                });
            }
        }
        self.threads.len() > known
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_parsed_whatever_the_thread_is_named() {
        let text = "Name:\tTgid: 9 State:\nState:\tD (disk sleep)\nTgid:\t41\nPid:\t43\nPPid:\t7\n\
            SigCgt:\t0000000000002002\nvoluntary_ctxt_switches:\t150\nnonvoluntary_ctxt_switches:\t5\n";
        let status = Status::parse(text).unwrap();
        assert_eq!(
            (status.process, status.parent, status.switches, status.caught_signals),
            (41, 7, 155, 0x2002)
        );
        assert!(status.is_running() && !status.has_ended());
        assert!(Status::parse(&text[..40]).is_none());
    }
}
