//! Tracks the pipes and sockets that an app waits for, and finds where their other ends are.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::time::Instant;

use super::tree::{list_numeric_entries, read_proc};
use crate::os::activity::Channel;

/// The inodes of the files that every app inherits, such as the pipe of a shell's `<(command)`.
static INHERITED_INODES: LazyLock<HashSet<u64>> = LazyLock::new(|| {
    // SAFETY: `F_GETFD` only reads a flag, and fails for a closed `fd`.
    let is_inherited = |&fd: &i32| unsafe { libc::fcntl(fd, libc::F_GETFD) } == 0;
    let fds = list_numeric_entries("/proc/self/fd".to_owned()).filter(is_inherited);
    fds.filter_map(|fd| Some(fs::metadata(format!("/proc/self/fd/{fd}")).ok()?.ino())).collect()
});

/// A pipe or a socket in a thread's wait.
#[derive(Clone, Copy, Debug)]
pub struct AwaitedFile {
    pub thread: i32,
    pub fd: i32,
    pub inode: u64,
}

/// By inode. A listening socket has no channel, since it carries no reply.
#[derive(Default)]
pub struct ChannelTable(HashMap<u64, Option<Channel>>);

impl ChannelTable {
    /// Replaces the table with `files`, and returns their channels. `processes` are the app's pids.
    pub fn update(&mut self, files: &[AwaitedFile], processes: &[i32]) -> Vec<Channel> {
        let previous = std::mem::take(&mut self.0);
        for file in files {
            self.0.entry(file.inode).or_insert_with(|| {
                previous.get(&file.inode).copied().unwrap_or_else(|| classify(file, processes))
            });
        }
        self.0.values().flatten().copied().collect()
    }

    /// Whether a file of the last update is a listening socket, or could not be classified.
    pub fn has_other_files(&self) -> bool {
        self.0.values().any(Option::is_none)
    }
}

/// Whether `target`, a link in `/proc/ID/fd`, is a pipe that only the app holds. Any process can
/// open a FIFO.
pub fn is_internal_pipe(target: &str) -> bool {
    let inode = target.strip_prefix("pipe:[").and_then(|rest| rest.strip_suffix(']')?.parse().ok());
    inode.is_some_and(|inode| !INHERITED_INODES.contains(&inode))
}

fn classify(file: &AwaitedFile, processes: &[i32]) -> Option<Channel> {
    let path = format!("/proc/{}/fd/{}", file.thread, file.fd);
    let create_channel = |is_external| Some(Channel { since: Instant::now(), is_external });
    let target = fs::read_link(&path).ok()?.to_string_lossy().into_owned();
    if !target.starts_with("socket:") {
        return create_channel(!is_internal_pipe(&target));
    }
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(&path, "system.sockprotoname", &mut name).unwrap_or(0);
    let table = match name[..length].split(|&byte| byte == 0).next() {
        Some(b"TCP") => "net/tcp",
        Some(b"TCPv6") => "net/tcp6",
        Some([b'U', b'N', b'I', b'X', ..]) => "net/unix",
        _ => return create_channel(true),
    };
    if table == "net/unix" && has_paired_socket(file.inode, processes) {
        return create_channel(false);
    }
    let text = read_proc(file.thread, table).unwrap_or_default();
    if is_listening(&text, file.inode) { None } else { create_channel(true) }
}

/// `/proc` names no peer, but `socketpair` gives its two sockets consecutive inodes.
fn has_paired_socket(inode: u64, processes: &[i32]) -> bool {
    let entries = processes.iter().filter_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).ok());
    let mut files = entries.flatten().filter_map(|entry| fs::metadata(entry.ok()?.path()).ok());
    files
        .any(|file| file.mode() & libc::S_IFMT == libc::S_IFSOCK && file.ino().abs_diff(inode) == 1)
}

/// Looks `inode` up in `table`, the text of `/proc/net/unix`, `tcp` or `tcp6`.
fn is_listening(table: &str, inode: u64) -> bool {
    const UNIX_ACCEPTS_CONNECTIONS: &str = "00010000";
    const TCP_LISTEN: &str = "0A";
    let inode = inode.to_string();
    table.lines().any(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, UNIX_ACCEPTS_CONNECTIONS, _, _, found, ..]
        | [_, _, _, TCP_LISTEN, _, _, _, _, _, found, ..] => found == inode,
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::{AsFd, AsRawFd};
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    fn describe_file(file: impl AsFd) -> AwaitedFile {
        let inode = rustix::fs::fstat(&file).unwrap().st_ino;
        AwaitedFile { thread: std::process::id() as i32, fd: file.as_fd().as_raw_fd(), inode }
    }

    #[test]
    fn connections_are_external_and_listeners_are_no_channels() {
        let is_external = |file: AwaitedFile| Some(classify(&file, &[file.thread])?.is_external);
        let directory = tempfile::tempdir().unwrap();
        let unix_listener = UnixListener::bind(directory.path().join("socket")).unwrap();

        assert_eq!(classify(&describe_file(&unix_listener), &[]), None);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        assert_eq!(is_external(describe_file(&listener)), None);
        assert_eq!(is_external(describe_file(&client)), Some(true));
        let (reader, _writer) = std::io::pipe().unwrap();
        assert_eq!(is_external(describe_file(&reader)), Some(false));
        let (socket, _peer) = UnixStream::pair().unwrap();
        assert!(classify(&describe_file(&socket), &[]).unwrap().is_external);
    }

    #[test]
    fn a_channel_is_new_again_after_a_pause_without_it() {
        let (reader, _writer) = std::io::pipe().unwrap();
        let (mut table, files) = (ChannelTable::default(), [describe_file(&reader)]);
        let first = table.update(&files, &[]);
        assert_eq!(table.update(&files, &[]), first);
        assert_eq!(table.update(&[], &[]), []);
        assert!(table.update(&files, &[])[0].since > first[0].since);
    }
}
