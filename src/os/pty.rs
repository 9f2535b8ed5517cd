//! The pseudo-terminal itself.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use frameaudit_analyzers::Size;
use frameaudit_analyzers::recording::Tty;
use frameaudit_analyzers::terminal::CELL_PIXELS;
use portable_pty::{MasterPty, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::Pid;
use rustix::termios::{
    self, InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex,
};

use super::{Interest, poll};

pub struct Device {
    pty: Box<dyn MasterPty + Send>,
    /// Our own handle, because dropping the library's writer types a newline and Ctrl-D.
    master: File,
    /// Held open to count the input that the app has not read.
    slave: File,
}

fn pty_size(Size { cols, rows }: Size) -> PtySize {
    let (pixel_width, pixel_height) = (cols * CELL_PIXELS.0, rows * CELL_PIXELS.1);
    PtySize { rows, cols, pixel_width, pixel_height }
}

impl Device {
    pub fn open(size: Size) -> Result<Self> {
        let pair = portable_pty::native_pty_system().openpty(pty_size(size))?;
        let (fd, name) =
            pair.master.as_raw_fd().zip(pair.master.tty_name()).context("the PTY has no name")?;
        // SAFETY: `pair.master` keeps the descriptor open.
        let master = File::from(unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?);
        let slave =
            File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(name)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        Ok(Self { pty: pair.master, master, slave })
    }

    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        command
            .stdin(self.slave.try_clone()?)
            .stdout(self.slave.try_clone()?)
            .stderr(self.slave.try_clone()?);
        Ok(())
    }

    pub(super) fn get_number(&self) -> io::Result<u64> {
        Ok(self.slave.metadata()?.rdev())
    }

    pub fn resize(&self, size: Size) -> Result<()> {
        self.pty.resize(pty_size(size))
    }

    pub fn foreground(&self) -> Option<Pid> {
        termios::tcgetpgrp(&self.master).ok()
    }

    pub fn tty(&self) -> Option<Tty> {
        let settings = termios::tcgetattr(&self.master).ok()?;
        let get_character = |index| {
            Some(settings.special_codes[index]).filter(|&byte| byte != libc::_POSIX_VDISABLE)
        };
        Some(Tty {
            canonical: settings.local_modes.contains(LocalModes::ICANON),
            echo: settings.local_modes.contains(LocalModes::ECHO),
            signals: settings.local_modes.contains(LocalModes::ISIG),
            maps_input: settings.input_modes.contains(InputModes::ICRNL),
            maps_output: settings.output_modes.contains(OutputModes::OPOST | OutputModes::ONLCR),
            signal_characters: [
                SpecialCodeIndex::VINTR,
                SpecialCodeIndex::VQUIT,
                SpecialCodeIndex::VSUSP,
            ]
            .map(get_character)
            .into(),
        })
    }

    /// The time after which a `read` without input returns: `VTIME`, in raw mode with `VMIN` 0.
    pub fn get_read_timeout(&self) -> Option<Duration> {
        let settings = termios::tcgetattr(&self.master).ok()?;
        let deciseconds = settings.special_codes[SpecialCodeIndex::VTIME];
        let is_timed = !settings.local_modes.contains(LocalModes::ICANON)
            && settings.special_codes[SpecialCodeIndex::VMIN] == 0;
        (is_timed && deciseconds > 0).then(|| Duration::from_millis(100) * deciseconds.into())
    }

    /// Fills `buffer` with the output that is there, and gives its length.
    pub fn read(&self, buffer: &mut [u8]) -> usize {
        read(&self.master, buffer)
    }

    /// Fills `buffer` on another thread while `work` runs. The kernel holds only a few kilobytes,
    /// so an app that floods would otherwise stand still for that time.
    pub fn read_during<T>(&self, buffer: &mut [u8], work: impl FnOnce() -> T) -> (usize, T) {
        const POLL_INTERVAL: Duration = Duration::from_micros(100);
        let (master, is_done, mut length) = (&self.master, AtomicBool::new(false), 0);
        let result = std::thread::scope(|scope| {
            scope.spawn(|| {
                length = read(master, buffer);
                while length < buffer.len() && !is_done.load(Ordering::Relaxed) {
                    let _ = poll([Interest::read(master)], Instant::now() + POLL_INTERVAL);
                    length += read(master, &mut buffer[length..]);
                }
            });
            // Also set when `work` panics, or the scope would wait for ever.
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            is_done.store(true, Ordering::Relaxed);
            result
        });
        (length, result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    /// How many of the bytes the terminal took.
    pub fn write(&self, bytes: &[u8]) -> usize {
        match (&self.master).write(bytes) {
            Ok(length) => length,
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                0
            }
            // The terminal has been hung up, so nobody will read them.
            Err(_) => bytes.len(),
        }
    }

    pub fn has_output(&self) -> bool {
        is_readable(&self.master)
    }

    /// In canonical mode, only complete lines count.
    pub fn count_unread_input(&self) -> usize {
        // The poll is needed for its side effect.
        is_readable(&self.slave);
        rustix::io::ioctl_fionread(&self.slave).map_or(0, |count| count as usize)
    }

    /// Counts an incomplete line too. It changes the mode meanwhile, so the app must have exited.
    pub fn count_remaining_input(&self) -> io::Result<usize> {
        let settings = termios::tcgetattr(&self.slave)?;
        let mut uncooked = settings.clone();
        uncooked.local_modes -= LocalModes::ICANON;
        termios::tcsetattr(&self.slave, OptionalActions::Now, &uncooked)?;
        let count = self.count_unread_input();
        termios::tcsetattr(&self.slave, OptionalActions::Now, &settings)?;
        Ok(count)
    }
}

pub fn enable_echo(terminal: impl AsFd) -> io::Result<()> {
    let mut settings = termios::tcgetattr(&terminal)?;
    settings.local_modes |= LocalModes::ECHO;
    Ok(termios::tcsetattr(terminal, OptionalActions::Now, &settings)?)
}

fn read(mut master: &File, buffer: &mut [u8]) -> usize {
    let mut length = 0;
    while let Ok(more @ 1..) = master.read(&mut buffer[length..]) {
        length += more;
    }
    length
}

/// Bytes reach the other side of a PTY a moment after the write, but a poll that finds none waits
/// for those on their way (`n_tty_poll`). So a "no" from here can be trusted.
fn is_readable(side: &File) -> bool {
    let mut fds = [PollFd::new(side, PollFlags::IN)];
    rustix::event::poll(&mut fds, Some(&Timespec::default())).is_ok()
        && fds[0].revents().contains(PollFlags::IN)
}

impl AsFd for Device {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}
