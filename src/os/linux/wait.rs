//! What a blocked thread waits for, from its system call and that call's arguments.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::channels::{AwaitedFile, is_internal_pipe};
use super::signal_timers::expects_alarm;
use super::tree::read_proc;

/// `/dev/tty`, which stands for the controlling terminal.
pub const OWN_TERMINAL: u64 = libc::makedev(5, 0);
/// A server's thousands of sockets are not worth a look each; the terminal is among the first.
const MAX_FILES: usize = 256;
/// The `fdinfo` keys of the files that only the app makes ready: epoll, eventfd, timerfd, signalfd.
const INTERNAL_FILE_KEYS: [&str; 4] = ["\ntfd:", "\neventfd-count:", "\nit_value:", "\nsigmask:"];
/// Event loops are put inside each other, but not deeply.
const MAX_EPOLL_DEPTH: u8 = 2;
/// Beyond any timeout that matters, and far from where a clock overflows.
const NEVER: Duration = Duration::from_secs(30 * 24 * 3600);

/// Why a thread's wait could not be sampled.
#[derive(Clone, Copy, Debug)]
pub enum SampleError {
    /// The thread is running, or has just ended.
    Running,
    Hidden,
}

#[derive(Clone, Debug, Default)]
pub struct Wait {
    pub reads_terminal: bool,
    /// The call is `read` on the terminal, whose timeout is the terminal's `VTIME`.
    pub is_terminal_read: bool,
    pub awaits_files: bool,
    pub timeout: Option<Duration>,
    /// The wait may end earlier than `timeout` says.
    pub has_hidden_timer: bool,
    /// Something outside the app that is none of `channels` can end the wait.
    pub is_external: bool,
    /// The call waits for a child to exit.
    pub awaits_child: bool,
    pub channels: Vec<AwaitedFile>,
    /// Another thread can arm these timerfds without waking this one.
    disarmed_timerfds: Vec<i32>,
}

struct Call {
    thread: i32,
    terminal: u64,
    wait: Wait,
}

impl Wait {
    pub fn read(thread: i32, terminal: u64) -> Result<Self, SampleError> {
        let text = read_proc(thread, "syscall").map_err(|error| {
            let has_gone = fs::metadata(format!("/proc/{thread}")).is_err()
                || error.raw_os_error() == Some(libc::ESRCH);
            if has_gone && error.kind() != ErrorKind::PermissionDenied {
                SampleError::Running
            } else {
                SampleError::Hidden
            }
        })?;
        let (number, arguments) = parse_syscall(&text)?;
        let mut call = Call { thread, terminal, wait: Self::default() };
        call.decode(number, arguments)?;
        Ok(call.wait)
    }

    /// Whether a timerfd in this wait of `thread` has been armed since the wait was decoded.
    pub fn is_outdated(&self, thread: i32) -> bool {
        self.disarmed_timerfds.iter().any(|fd| {
            read_proc(thread, &format!("fdinfo/{fd}"))
                .is_ok_and(|info| !info.contains("it_value: (0, 0)"))
        })
    }
}

/// Parses `/proc/ID/syscall`: the number, six arguments, the stack pointer and the program counter.
fn parse_syscall(text: &str) -> Result<(libc::c_long, [u64; 6]), SampleError> {
    let mut fields = text.split_whitespace();
    // The word `running` stands here if the thread has woken meanwhile.
    let number =
        fields.next().and_then(|number| number.parse().ok()).ok_or(SampleError::Running)?;
    let mut parse_field =
        || fields.next().and_then(|hex| u64::from_str_radix(hex.strip_prefix("0x")?, 16).ok());
    let arguments = std::array::from_fn(|_| parse_field().unwrap_or(0));
    match (parse_field(), parse_field()) {
        // A 32-bit process has other call numbers and structures, and no address above 4 GiB.
        (Some(stack), Some(counter)) if (stack | counter) > u32::MAX.into() => {
            Ok((number, arguments))
        }
        _ => Err(SampleError::Hidden),
    }
}

fn is_select(number: libc::c_long) -> bool {
    #[cfg(target_arch = "x86_64")]
    if number == libc::SYS_select {
        return true;
    }
    number == libc::SYS_pselect6
}

impl Call {
    fn decode(
        &mut self,
        number: libc::c_long,
        [a, b, c, d, e, _]: [u64; 6],
    ) -> Result<(), SampleError> {
        let milliseconds = |value: u64| u64::try_from(value as i32).ok().map(Duration::from_millis);
        if is_select(number) {
            self.wait.is_external =
                !self.read_fd_set(c, a)?.is_empty() || !self.read_fd_set(d, a)?.is_empty();
        }
        let (fds, timeout) = match number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_splice | libc::SYS_preadv2 => {
                self.add_file(a as i32, 0);
                self.wait.is_terminal_read = self.wait.reads_terminal;
                return Ok(());
            }
            libc::SYS_recvfrom | libc::SYS_recvmsg | libc::SYS_connect => (vec![a as i32], None),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => (self.read_pollfds(a, b)?, milliseconds(c)),
            libc::SYS_ppoll => (self.read_pollfds(a, b)?, self.read_time(c, 1)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => (self.read_fd_set(b, a)?, self.read_time(e, 1000)?),
            libc::SYS_pselect6 => (self.read_fd_set(b, a)?, self.read_time(e, 1)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => (vec![a as i32], milliseconds(d)),
            libc::SYS_epoll_pwait => (vec![a as i32], milliseconds(d)),
            libc::SYS_epoll_pwait2 => (vec![a as i32], self.read_time(d, 1)?),
            _ => match self.decode_without_files(number, [a, b, c, d]) {
                // Only this timeout is missing, so the waits of the other threads still count.
                Err(SampleError::Hidden) => {
                    self.wait.has_hidden_timer = true;
                    return Ok(());
                }
                timeout => (Vec::new(), timeout?),
            },
        };
        fds.into_iter().for_each(|fd| self.add_file(fd, 0));
        self.add_timeout(timeout);
        Ok(())
    }

    /// Returns the timeout of a call that waits for no input from a file.
    fn decode_without_files(
        &mut self,
        number: libc::c_long,
        [a, b, c, d]: [u64; 4],
    ) -> Result<Option<Duration>, SampleError> {
        match number {
            libc::SYS_nanosleep => return self.read_time(a, 1),
            libc::SYS_clock_nanosleep if b as i32 & libc::TIMER_ABSTIME == 0 => {
                return self.read_time(c, 1);
            }
            libc::SYS_clock_nanosleep => return self.read_deadline(c, a as libc::clockid_t),
            libc::SYS_futex if b as i32 & libc::FUTEX_CMD_MASK == libc::FUTEX_WAIT => {
                return self.read_time(d, 1);
            }
            // The other operations that block take an absolute time.
            libc::SYS_futex => {
                let is_realtime = b as i32 & libc::FUTEX_CLOCK_REALTIME != 0
                    || b as i32 & libc::FUTEX_CMD_MASK == libc::FUTEX_LOCK_PI;
                let clock = if is_realtime { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
                return self.read_deadline(d, clock);
            }
            libc::SYS_rt_sigtimedwait => {
                let signals = self.read_memory(a, size_of::<u64>())?;
                let signals = signals.first_chunk().map_or(0, |&bytes| u64::from_ne_bytes(bytes));
                self.wait.has_hidden_timer = expects_alarm(signals);
                return self.read_time(c, 1);
            }
            libc::SYS_wait4 | libc::SYS_waitid => self.wait.awaits_child = true,
            libc::SYS_rt_sigsuspend => {}
            #[cfg(target_arch = "x86_64")]
            libc::SYS_pause => {}
            // These take no timeout, and end when another process acts.
            libc::SYS_accept
            | libc::SYS_accept4
            | libc::SYS_openat
            | libc::SYS_flock
            | libc::SYS_fcntl => (self.wait.awaits_files, self.wait.is_external) = (true, true),
            libc::SYS_write | libc::SYS_writev => {
                let target = fs::read_link(format!("/proc/{}/fd/{}", self.thread, a as i32));
                self.wait.awaits_files = true;
                self.wait.is_external =
                    !target.is_ok_and(|target| is_internal_pipe(&target.to_string_lossy()));
            }
            // A wait that a signal interrupted, or a ring: neither shows what it is for.
            libc::SYS_restart_syscall | libc::SYS_io_uring_enter => {
                (self.wait.reads_terminal, self.wait.has_hidden_timer) = (true, true);
            }
            _ => (self.wait.awaits_files, self.wait.has_hidden_timer) = (true, true),
        }
        Ok(None)
    }

    fn add_timeout(&mut self, timeout: Option<Duration>) {
        self.wait.timeout =
            [self.wait.timeout, timeout.filter(|&time| time < NEVER)].into_iter().flatten().min();
    }

    fn add_file(&mut self, fd: i32, depth: u8) {
        let Ok(file) = fs::metadata(format!("/proc/{}/fd/{fd}", self.thread)) else {
            // `poll` ignores a negative `fd`.
            self.wait.is_external |= fd >= 0;
            return;
        };
        if [self.terminal, OWN_TERMINAL].contains(&file.rdev()) {
            self.wait.reads_terminal = true;
        } else if matches!(file.mode() & libc::S_IFMT, libc::S_IFSOCK | libc::S_IFIFO) {
            self.wait.awaits_files = true;
            self.wait.channels.push(AwaitedFile { thread: self.thread, fd, inode: file.ino() });
        } else if depth > MAX_EPOLL_DEPTH {
            (self.wait.awaits_files, self.wait.has_hidden_timer) = (true, true);
        } else {
            let info = read_proc(self.thread, &format!("fdinfo/{fd}")).unwrap_or_default();
            self.wait.is_external |= !INTERNAL_FILE_KEYS.iter().any(|key| info.contains(key));
            let mut lines = info.lines();
            lines.by_ref().take(MAX_FILES).for_each(|line| _ = self.add_file_info(fd, line, depth));
            self.wait.has_hidden_timer |= lines.any(|line| line.starts_with("tfd:"));
        }
    }

    /// Takes one line of the `fdinfo` of `fd`: an epoll, a timerfd, a signalfd or an io_uring.
    fn add_file_info(&mut self, fd: i32, line: &str, depth: u8) -> Option<()> {
        let mut words = line.split([' ', '\t', '(', ',', ')']).filter(|word| !word.is_empty());
        match words.next()? {
            "tfd:" => {
                let (fd, events) =
                    (words.next()?.parse().ok()?, u32::from_str_radix(words.nth(1)?, 16).ok()?);
                self.wait.is_external |= events & libc::EPOLLIN as u32 == 0;
                (events & libc::EPOLLIN as u32 != 0).then(|| self.add_file(fd, depth + 1))?;
            }
            "it_value:" => {
                match Duration::new(words.next()?.parse().ok()?, words.next()?.parse().ok()?) {
                    Duration::ZERO => self.wait.disarmed_timerfds.push(fd),
                    remaining => self.add_timeout(Some(remaining)),
                }
            }
            "sigmask:" => {
                self.wait.has_hidden_timer |=
                    expects_alarm(u64::from_str_radix(words.next()?, 16).ok()?);
            }
            "SqMask:" => self.wait.has_hidden_timer = true,
            _ => {}
        }
        Some(())
    }

    /// Reads `length` bytes of the thread's memory, or none if `address` is null.
    fn read_memory(&self, address: u64, length: usize) -> Result<Vec<u8>, SampleError> {
        if address == 0 || length == 0 {
            return Ok(Vec::new());
        }
        let mut bytes = vec![0; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: the kernel writes at most `length` bytes to `bytes`, and checks the other address.
        match unsafe { libc::process_vm_readv(self.thread, &local, 1, &remote, 1, 0) } {
            count if count == length as isize => Ok(bytes),
            ..0 if io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH) => {
                Err(SampleError::Running)
            }
            _ => Err(SampleError::Hidden),
        }
    }

    /// Reads a `timespec`, or a `timeval` if `unit` is 1000 ns.
    fn read_time(&self, address: u64, unit: u64) -> Result<Option<Duration>, SampleError> {
        let bytes = self.read_memory(address, 16)?;
        let ([seconds, fraction], _) = bytes.as_chunks::<8>() else { return Ok(None) };
        let fraction = Duration::from_nanos(u64::from_ne_bytes(*fraction).saturating_mul(unit));
        Ok(Duration::from_secs(u64::from_ne_bytes(*seconds)).checked_add(fraction))
    }

    /// Reads an absolute `timespec` on `clock`, and returns the time that remains.
    fn read_deadline(
        &self,
        address: u64,
        clock: libc::clockid_t,
    ) -> Result<Option<Duration>, SampleError> {
        let Some(deadline) = self.read_time(address, 1)? else { return Ok(None) };
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // A CPU-time clock would give our own time, not the app's.
        let is_cpu_clock = clock < 0 || clock == libc::CLOCK_PROCESS_CPUTIME_ID;
        // SAFETY: the pointer is to a local.
        if is_cpu_clock || unsafe { libc::clock_gettime(clock, &mut now) } != 0 {
            return Err(SampleError::Hidden);
        }
        Ok(Some(deadline.saturating_sub(Duration::new(now.tv_sec as u64, now.tv_nsec as u32))))
    }

    /// Reads a `pollfd` array, and returns the files that are watched for input.
    fn read_pollfds(&mut self, address: u64, count: u64) -> Result<Vec<i32>, SampleError> {
        let count = count as u32 as usize;
        self.wait.has_hidden_timer |= count > MAX_FILES;
        let bytes = self.read_memory(address, count.min(MAX_FILES) * size_of::<libc::pollfd>())?;
        let get_watched_fd = |&[a, b, c, d, e, f, ..]: &[u8; 8]| {
            (i16::from_ne_bytes([e, f]) & (libc::POLLIN | libc::POLLRDNORM) != 0)
                .then_some(i32::from_ne_bytes([a, b, c, d]))
        };
        let fds: Vec<i32> = bytes.as_chunks().0.iter().filter_map(get_watched_fd).collect();
        // The others wait for output or a hang-up, as during a `connect`.
        self.wait.is_external |= fds.len() < count;
        Ok(fds)
    }

    /// Reads an `fd_set`, and returns its files below `count`.
    fn read_fd_set(&self, address: u64, count: u64) -> Result<Vec<i32>, SampleError> {
        let count = (count as u32 as usize).min(libc::FD_SETSIZE);
        let bytes = self.read_memory(address, count.div_ceil(8))?;
        let fds = (0..count.min(bytes.len() * 8)).filter(|fd| bytes[fd / 8] >> (fd % 8) & 1 == 1);
        Ok(fds.map(|fd| fd as i32).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_of_a_32_bit_process_is_hidden() {
        let parse = |addresses| parse_syscall(&format!("7 0x1 0x2 0x3 0x0 0x0 0x0 {addresses}\n"));
        assert!(matches!(parse("0xffd3a1c0 0xf7f4e579"), Err(SampleError::Hidden)));
        assert!(matches!(parse("0xc000051e68 0x47a0ce"), Ok((7, [1, 2, 3, 0, 0, 0]))));
        assert!(matches!(
            parse_syscall("-1 0x7ffd2a1b3c40 0x7f1c2a4e579\n"),
            Err(SampleError::Hidden)
        ));
        assert!(matches!(parse_syscall("running\n"), Err(SampleError::Running)));
    }

    #[test]
    fn an_unknown_call_or_a_ring_may_hide_a_timer() {
        let has_hidden_timer = |number| {
            let mut call = Call { thread: 0, terminal: 0, wait: Wait::default() };
            call.decode(number, [0; 6]).unwrap();
            call.wait.has_hidden_timer
        };
        let numbers = [libc::SYS_io_uring_enter, libc::SYS_semtimedop, 9999, libc::SYS_wait4];
        assert_eq!(numbers.map(has_hidden_timer), [true, true, true, false]);
    }

    fn create_call() -> Call {
        Call { thread: std::process::id() as i32, terminal: 0, wait: Wait::default() }
    }

    #[test]
    fn a_timeout_is_decoded_from_the_arguments_of_its_call() {
        let timespec = std::hint::black_box([1_u64, 500_000_000]);
        let address = timespec.as_ptr() as u64;
        for (number, arguments, expected_ms) in [
            (libc::SYS_epoll_pwait, [u64::MAX, 0, 0, 250, 0, 0], Some(250)),
            (libc::SYS_epoll_pwait, [u64::MAX, 0, 0, 0xffff_ffff, 0, 0], None),
            (libc::SYS_ppoll, [0, 0, address, 0, 0, 0], Some(1500)),
            (libc::SYS_futex, [0, 0x80, 0, address, 0, 0], Some(1500)),
            (libc::SYS_futex, [0, 0x189, 0, address, 0, 0], Some(0)),
        ] {
            let mut call = create_call();
            call.decode(number, arguments).unwrap();
            assert_eq!(call.wait.timeout, expected_ms.map(Duration::from_millis), "{arguments:x?}");
        }
    }

    #[test]
    fn fdinfo_gives_the_earliest_timerfd_and_an_awaited_alarm() {
        let mut call = create_call();
        let lines = [
            "it_value: (2, 0)",
            "it_value: (0, 0)",
            "it_value: (0, 40000000)",
            "sigmask:\t0000000008000000",
        ];
        (3..).zip(lines).for_each(|(fd, line)| call.add_file_info(fd, line, 0).unwrap());
        assert_eq!(call.wait.timeout, Some(Duration::from_millis(40)));
        assert_eq!(
            (&call.wait.disarmed_timerfds[..], call.wait.has_hidden_timer),
            (&[4][..], false)
        );
        call.add_file_info(7, "sigmask:\t0000000000002000", 0);
        assert!(call.wait.has_hidden_timer);
    }
}
