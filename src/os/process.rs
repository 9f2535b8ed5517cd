//! Starts an app so that none of its processes can outlive ours.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use frameaudit_analyzers::recording::ExitStatus;
use rustix::process::Pid;

use super::platform::{ResourceMonitor, Sandbox};
use super::pty::Device;
use super::{Interest, SandboxPolicy, Signal, Tree, guardian, poll};

/// An app and all that it starts. Dropping it kills them, and so does our own death.
pub struct Process {
    reaper: Child,
    guardian_pid: i32,
    /// The guardian cleans up when this is written to or closed. The read end stays open here too,
    /// so that a write raises no SIGPIPE. Pipes, because sandboxes refuse calls on sockets.
    control_pipe: Option<(PipeReader, PipeWriter)>,
    /// The guardian reports its pid, the app's pid and then the app's status here.
    status_pipe: PipeReader,
    pid: Pid,
    /// The master side of the controlling terminal.
    terminal: Option<File>,
    _monitor: Option<ResourceMonitor>,
}

impl Process {
    /// `terminal` must be the command's stdin, and becomes its controlling terminal.
    pub fn spawn(
        mut command: Command,
        terminal: Option<&Device>,
        policy: Option<&SandboxPolicy>,
    ) -> Result<Self> {
        let mut sandbox = policy.map(Sandbox::new).transpose()?;
        let terminal = terminal.map(|device| device.as_fd().try_clone_to_owned()).transpose()?;
        let (has_terminal, terminal) = (terminal.is_some(), terminal.map(File::from));
        let (control_pipe, (mut status_pipe, status_writer)) = (io::pipe()?, io::pipe()?);
        let (control_fd, status_fd) = (control_pipe.0.as_raw_fd(), status_writer.as_raw_fd());
        // SAFETY: `split` makes only calls that are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                guardian::split(control_fd, status_fd, has_terminal, sandbox.as_mut())
            })
        };
        let program = command.get_program().to_string_lossy().into_owned();
        if let Some(directory) = command.get_current_dir().filter(|directory| !directory.is_dir()) {
            bail!(
                "cannot start `{program}`: its working directory {} does not exist",
                directory.display()
            );
        }
        let reaper = command
            .spawn()
            .map_err(|error| explain_spawn_error(error, &command))
            .with_context(|| format!("cannot start `{program}`"))?;
        drop(status_writer);
        let pids = read_number(&mut status_pipe)
            .zip(read_number(&mut status_pipe).and_then(Pid::from_raw));
        let (guardian_pid, pid) = pids.with_context(|| {
            format!("cannot start `{program}`: it was killed before it reported its pid")
        })?;
        Ok(Self {
            reaper,
            guardian_pid,
            control_pipe: Some(control_pipe),
            status_pipe,
            pid,
            terminal,
            _monitor: policy.and_then(|policy| ResourceMonitor::start(policy, guardian_pid, pid)),
        })
    }

    /// Tracks the app's threads, which may read `terminal`. None if the system does not show them.
    pub fn open_tree(&self, terminal: &Device) -> Option<Tree> {
        Tree::new(self.guardian_pid, terminal.get_number().ok()?)
    }

    /// The app's pid, which is also its process group.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Waits until the guardian reports or exits, at most for `timeout`; returns whether it did.
    /// Output is discarded meanwhile: on macOS a session leader cannot exit while any is unread.
    pub fn wait(&self, timeout: Duration) -> bool {
        let deadline = Instant::now() + timeout;
        loop {
            let output = self.terminal.as_ref().map(Interest::read).unwrap_or_default();
            match poll([Interest::read(self), output], deadline) {
                Ok([true, _]) | Err(_) => return true,
                _ if Instant::now() >= deadline => return false,
                _ => _ = self.terminal.as_ref().map(|mut master| master.read(&mut [0; 4096])),
            }
        }
    }

    /// Kills all processes of the app, and waits for the guardian and the reaper.
    pub fn kill(&mut self) {
        let Some((_reader, mut writer)) = self.control_pipe.take() else { return };
        // Closing would not be enough while a fork on another thread holds a copy of the pipe.
        let _ = writer.write_all(&[0]);
        // Either may have been killed, so only the end of file shows that both have exited.
        while !self.wait(Duration::from_hours(1)) || read_number(&mut self.status_pipe).is_some() {}
        let _ = self.reaper.wait();
    }

    /// Call it once, when [`as_fd`](AsFd::as_fd) is readable.
    pub fn read_exit_status(&mut self) -> ExitStatus {
        let status = std::process::ExitStatus::from_raw(
            read_number(&mut self.status_pipe).unwrap_or(libc::SIGKILL),
        );
        match status.signal() {
            Some(number) => ExitStatus::Signal { number, name: Signal(number).to_string() },
            None => ExitStatus::Code { code: status.code().unwrap_or_default() },
        }
    }
}

impl AsFd for Process {
    /// Readable once the app has ended.
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.status_pipe.as_fd()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_number(pipe: &mut PipeReader) -> Option<i32> {
    let mut bytes = [0; 4];
    pipe.read_exact(&mut bytes).ok().map(|()| i32::from_ne_bytes(bytes))
}

/// The kernel says "no such file" also for a script whose interpreter is missing.
fn explain_spawn_error(error: io::Error, command: &Command) -> anyhow::Error {
    let program = std::path::Path::new(command.get_program());
    let is_path = program.components().count() > 1;
    match error.kind() {
        io::ErrorKind::NotFound if !is_path => anyhow::anyhow!("not found on the PATH"),
        io::ErrorKind::NotFound
            if command.get_current_dir().unwrap_or("".as_ref()).join(program).is_file() =>
        {
            anyhow::anyhow!("the interpreter that its first line names does not exist")
        }
        _ => Sandbox::explain_error(&error).unwrap_or_else(|| error.into()),
    }
}
