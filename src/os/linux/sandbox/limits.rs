//! Bounds the processes, memory and disk of a sandbox.
//!
//! Resource limits apply to one process or file, and not to root's process count. Control groups
//! need a delegation. So a thread measures the totals, and kills the sandbox when one is exceeded.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal};

use crate::os::SandboxPolicy;

/// A parallel build on a large machine stays below these two.
const MAX_PROCESS_COUNT: usize = 512;
const MAX_THREAD_COUNT: u64 = 4096;
/// Half the memory of a small CI machine.
const MAX_MEMORY: u64 = 4 << 30;
/// Twice the largest `home` or `fixture`.
const MAX_DISK_USAGE: u64 = 2 << 30;
/// An app allocates or writes a few hundred megabytes in this time at most.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
/// The pause after measuring the disk, as a multiple of the time that it took.
const DISK_PAUSE_FACTOR: u32 = 20;
/// What an empty file counts as, so that their number is bounded too.
const MIN_FILE_SIZE: u64 = 4096;

pub fn set_limits() -> io::Result<()> {
    let limits = [
        (Resource::Nproc, MAX_THREAD_COUNT),
        (Resource::Fsize, MAX_DISK_USAGE),
        (Resource::Core, 0),
    ];
    limits.into_iter().try_for_each(|(resource, limit)| {
        let limit = Some(process::getrlimit(resource).current.map_or(limit, |old| old.min(limit)));
        Ok(process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
    })
}

/// Its thread ends when it is dropped.
pub struct ResourceMonitor {
    _stop: Sender<()>,
}

impl ResourceMonitor {
    /// None if the app has already exited.
    pub fn start(policy: &SandboxPolicy, init: i32, app: Pid) -> Option<Self> {
        let init = process::pidfd_open(Pid::from_raw(init)?, PidfdFlags::empty()).ok()?;
        let processes = File::open(format!("/proc/{}/root/proc", app.as_raw_nonzero())).ok()?;
        let (metered, exceeded_limit) = (policy.metered.clone(), policy.exceeded_limit.clone());
        let (stop, stopped) = mpsc::channel();
        thread::spawn(move || {
            let directory = PathBuf::from(format!("/proc/self/fd/{}", processes.as_raw_fd()));
            let mut next_disk_check = Instant::now();
            while stopped.recv_timeout(SAMPLE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let (mut limit, start) = (check_processes(&directory), Instant::now());
                if limit.is_none() && start >= next_disk_check {
                    limit = check_disk(&metered);
                    next_disk_check = start + start.elapsed() * DISK_PAUSE_FACTOR;
                }
                if let Some(limit) = limit {
                    let _ = exceeded_limit.set(limit);
                    let _ = process::pidfd_send_signal(&init, Signal::KILL);
                    return;
                }
            }
        });
        Some(Self { _stop: stop })
    }
}

/// The limit that the processes in `directory`, the sandbox's `/proc`, exceed.
fn check_processes(directory: &Path) -> Option<String> {
    let entries = fs::read_dir(directory).ok()?.flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    // The guardian, pid 1, is a fork of frameaudit.
    let pids: Vec<u32> = pids.filter(|&pid| pid > 1).take(MAX_PROCESS_COUNT + 1).collect();
    if pids.len() > MAX_PROCESS_COUNT {
        return Some(format!("{MAX_PROCESS_COUNT} processes"));
    }
    let read_memory = |pid: &u32| {
        let status = fs::read(directory.join(format!("{pid}/status"))).ok()?;
        let status = String::from_utf8_lossy_owned(status);
        let read_field =
            |name| status.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
        Some(
            ["\nRssAnon:", "\nRssShmem:", "\nVmSwap:"]
                .into_iter()
                .filter_map(read_field)
                .sum::<u64>()
                << 10,
        )
    };
    let memory: u64 = pids.iter().filter_map(read_memory).sum();
    (memory > MAX_MEMORY).then(|| format!("{} GiB of memory", MAX_MEMORY >> 30))
}

fn check_disk(paths: &[PathBuf]) -> Option<String> {
    let (mut pending, mut usage) = (paths.to_vec(), 0);
    while let Some(path) = pending.pop().filter(|_| usage <= MAX_DISK_USAGE) {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        usage += (metadata.blocks() * 512).max(MIN_FILE_SIZE);
        if metadata.is_dir() {
            pending.extend(
                fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
    }
    (usage > MAX_DISK_USAGE).then(|| format!("{} GiB of disk", MAX_DISK_USAGE >> 30))
}
