//! What the kernel says that an app's threads are doing.

use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
#[cfg_attr(any(not(target_os = "linux"), feature = "portable"), allow(dead_code))]
pub enum Activity {
    /// A thread's wait cannot be read, as with a setuid or 32-bit program, or under seccomp.
    Hidden,
    Running,
    /// At one moment, every thread was blocked, except those of [`Pause::background`].
    Paused(Pause),
}

impl Activity {
    pub fn get_pause(&self) -> Option<&Pause> {
        if let Self::Paused(pause) = self { Some(pause) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pause {
    /// A thread waits for input from the terminal.
    pub reads_terminal: bool,
    /// A thread waits for a socket, a pipe or another file, so something outside may wake it.
    pub awaits_files: bool,
    /// A signal has stopped one of the processes.
    pub is_stopped: bool,
    /// A thread may have a timeout that is missing from `timers`, because the kernel does not show it.
    pub has_hidden_timer: bool,
    /// A thread waits for something outside the app that is none of `channels`, such as a device,
    /// inotify, a listening socket or a lock.
    pub has_external_wait: bool,
    /// A process catches `SIGALRM` or `SIGIO`, or has a POSIX timer. Unlike `has_hidden_timer`, this
    /// includes the programs that catch every signal.
    pub may_receive_signal: bool,
    /// The busy processes that the UI is not waiting for.
    pub background: Vec<BackgroundJob>,
    /// When we first saw the youngest process that the app started.
    pub newest_child: Option<Instant>,
    /// When we first saw the youngest process that the app started and that reads the terminal.
    pub newest_reading_child: Option<Instant>,
    /// When one of its processes last became another program.
    pub newest_exec: Option<Instant>,
    pub timers: Vec<Timer>,
    /// The threads in `read` on the terminal, each with the time that it was first seen in the call.
    pub terminal_reads: Vec<(i32, Instant)>,
    /// The processes that the app started and that wait for a timeout alone, each with the time
    /// that it was first seen.
    pub sleeping_children: Vec<(i32, Instant)>,
    pub channels: Vec<Channel>,
}

impl Pause {
    /// Whether no timer ends within this time from now.
    pub fn sleeps_for(&self, time: Duration) -> bool {
        let then = Instant::now() + time;
        self.timers.iter().all(|timer| timer.due() > then)
    }

    /// Whether nothing but the terminal can wake the app within `time`.
    pub fn is_dormant_for(&self, time: Duration) -> bool {
        self.sleeps_for(time)
            && !self.awaits_files
            && !self.has_hidden_timer
            && self.background.is_empty()
    }

    /// Whether the kernel shows that the app reads the terminal, and that nothing else can wake it
    /// within `time`. A pipe between two blocked threads cannot.
    pub fn is_quiescent_for(&self, time: Duration) -> bool {
        self.reads_terminal
            && self.sleeps_for(time)
            && !self.is_stopped
            && !self.has_hidden_timer
            && !self.has_external_wait
            && !self.may_receive_signal
            && self.background.is_empty()
            && self.channels.iter().all(|channel| !channel.is_external)
    }

    /// Adds a timer for each of `terminal_reads`, whose `timeout` is a setting of the terminal.
    pub fn add_read_timers(&mut self, timeout: Duration) {
        let reads = self.terminal_reads.iter();
        self.timers.extend(reads.map(|&(thread, since)| Timer { thread, since, length: timeout }));
    }

    /// The channels that the app began to wait for at or after `start`. There are none if a child
    /// has taken over the terminal since: its parent then waits for the user, not for a reply.
    pub fn get_new_channels(&self, start: Instant) -> impl Iterator<Item = &Channel> {
        let is_handed_over = self.newest_reading_child >= Some(start);
        self.channels.iter().filter(move |channel| channel.since >= start && !is_handed_over)
    }
}

/// A process, with its descendants, that has been busy since before the last input.
#[derive(Clone, Copy, Debug)]
pub struct BackgroundJob {
    pub pid: i32,
    pub busy_since: Instant,
    /// It has the app's terminal as its stdout, so it may draw.
    pub has_terminal_output: bool,
}

/// A wait that ends by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer {
    pub thread: i32,
    /// When we first saw the thread in this wait.
    pub since: Instant,
    /// The most that is left of it, counted from then.
    pub length: Duration,
}

impl Timer {
    pub fn due(&self) -> Instant {
        self.since + self.length
    }
}

/// A pipe or a connected socket that a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// The first of the consecutive pauses in which a thread waited for it.
    pub since: Instant,
    /// Its other end is outside the app, so the kernel does not show whether a reply will come.
    pub is_external: bool,
}
