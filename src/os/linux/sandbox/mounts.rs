//! The app's view of the file system: read-only, with hidden directories and writable exceptions.
//!
//! A read-only mount also refuses changes of mode, owner, times and extended attributes.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use libc::{AT_FDCWD, MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::fs::{CWD, FileType, Mode};

use super::check_result;
use crate::os::SandboxPolicy;

/// The kernel's own limit for one path.
const MAX_LINK_COUNT: usize = 40;
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("ptmx", "pts/ptmx"),
    ("fd", "/proc/self/fd"),
    ("stdin", "fd/0"),
    ("stdout", "fd/1"),
    ("stderr", "fd/2"),
];
const READ_ONLY: u64 = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;
const WRITABLE: u64 = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;

enum Content {
    /// `source` is None for the terminal. `tree` is its detached copy, taken before any is hidden.
    Bind {
        source: Option<CString>,
        attributes: u64,
        is_directory: bool,
        tree: Option<OwnedFd>,
    },
    FileSystem {
        kind: &'static CStr,
        options: &'static CStr,
    },
    Link(CString),
}

struct Mount {
    target: CString,
    /// From the root. They are created if they are inside a hidden directory.
    parents: Vec<CString>,
    content: Content,
    is_writable: bool,
}

pub struct MountPlan {
    /// Each comes after those that contain it.
    mounts: Vec<Mount>,
    working_directory: CString,
}

fn encode_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Resolves `path` like `canonicalize`, and adds each symbolic link that it follows to `links`.
fn resolve_links(
    path: &Path,
    links: &mut Vec<(PathBuf, PathBuf)>,
    depth: usize,
) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if resolved.symlink_metadata().ok()?.is_symlink() {
            let target = resolved.read_link().ok().filter(|_| depth < MAX_LINK_COUNT)?;
            links.push((resolved.clone(), target.clone()));
            resolved = resolve_links(&resolved.parent()?.join(target), links, depth + 1)?;
        }
    }
    Some(resolved)
}

impl MountPlan {
    pub fn new(policy: &SandboxPolicy) -> Result<Self> {
        let mut plan =
            Self { mounts: Vec::new(), working_directory: encode_path(&policy.working_directory)? };
        let mut links = Vec::new();
        let mut resolve = |path: &PathBuf| resolve_links(path, &mut links, 0);
        let mut hidden: Vec<PathBuf> = policy.hidden.iter().filter_map(&mut resolve).collect();
        hidden.retain(|path| path.is_dir() && path.parent().is_some());
        hidden.sort();
        hidden.dedup();
        for path in &hidden {
            plan.add(path, Content::FileSystem { kind: c"tmpfs", options: c"mode=755" }, false)?;
        }
        plan.add_system_directories()?;

        // Each directory that is mounted over, and whether its own contents stay visible.
        let mut covers: Vec<(PathBuf, bool)> =
            hidden.into_iter().map(|path| (path, false)).collect();
        covers.push(("/dev/shm".into(), false));
        let mut writable = Vec::new();
        for path in &policy.writable {
            let missing = || format!("{} does not exist", path.source.display());
            let (source, target) =
                resolve(&path.source).zip(resolve(&path.target)).with_context(missing)?;
            ensure!(
                target.parent().is_some(),
                "`allow-write /` leaves no sandbox; use --no-sandbox"
            );
            covers.push((target.clone(), source == target));
            writable.push((source, target));
        }
        let is_visible = |covers: &[(PathBuf, bool)], path: &Path| {
            let containing = covers.iter().filter(|(cover, _)| path.starts_with(cover));
            containing.max_by_key(|(cover, _)| cover.as_os_str().len()).is_none_or(|cover| cover.1)
        };
        let mut readable: Vec<PathBuf> = policy.readable.iter().filter_map(&mut resolve).collect();
        readable.sort();
        for path in readable {
            if !is_visible(&covers, &path) {
                plan.add_bind(&path, &path, READ_ONLY)?;
                covers.push((path, true));
            }
        }
        for (source, target) in writable {
            plan.add_bind(&source, &target, WRITABLE)?;
        }
        links.sort();
        links.dedup();
        for (link, target) in links.iter().filter(|(link, _)| !is_visible(&covers, link)) {
            plan.add(link, Content::Link(encode_path(target)?), false)?;
        }
        plan.mounts.sort_by_key(|mount| mount.parents.len());
        Ok(plan)
    }

    /// A `/proc` with only the app's processes, and a `/dev` with no disk and no other terminal.
    fn add_system_directories(&mut self) -> Result<()> {
        for (target, kind, options, is_writable) in [
            ("/proc", c"proc", c"", false),
            ("/dev", c"tmpfs", c"mode=755", false),
            ("/dev/pts", c"devpts", c"ptmxmode=666,max=64", true),
            ("/dev/shm", c"tmpfs", c"size=256m,nr_inodes=16k", true),
        ] {
            self.add(target.as_ref(), Content::FileSystem { kind, options }, is_writable)?;
        }
        let directory = Path::new("/dev");
        for device in DEVICES.map(|name| directory.join(name)) {
            self.add_bind(&device, &device, MOUNT_ATTR_RDONLY)?;
        }
        // `ttyname` searches /dev for a terminal that is not in /dev/pts.
        let terminal = Content::Bind {
            source: None,
            attributes: MOUNT_ATTR_RDONLY,
            is_directory: false,
            tree: None,
        };
        self.add(&directory.join("console"), terminal, true)?;
        DEVICE_LINKS.iter().try_for_each(|(name, target)| {
            self.add(&directory.join(name), Content::Link(encode_path(target.as_ref())?), false)
        })
    }

    fn add_bind(&mut self, source: &Path, target: &Path, attributes: u64) -> Result<()> {
        let (is_directory, source) = (source.is_dir(), Some(encode_path(source)?));
        let content = Content::Bind { source, attributes, is_directory, tree: None };
        self.add(target, content, attributes != READ_ONLY)
    }

    fn add(&mut self, target: &Path, content: Content, is_writable: bool) -> Result<()> {
        let mut parents =
            target.ancestors().skip(1).map(encode_path).collect::<Result<Vec<_>>>()?;
        parents.reverse();
        self.mounts.push(Mount { target: encode_path(target)?, parents, content, is_writable });
        Ok(())
    }

    /// The paths under which the app may open a file for writing.
    pub fn list_writable_paths(&self) -> impl Iterator<Item = &CStr> {
        self.mounts.iter().filter(|mount| mount.is_writable).map(|mount| mount.target.as_c_str())
    }

    /// Call it in a new mount namespace.
    pub fn apply(&mut self) -> io::Result<()> {
        mount(c"", c"/", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        let mut buffer = [0; 64];
        rustix::fs::readlinkat_raw(CWD, c"/proc/self/fd/0", &mut buffer[..63])?;
        let terminal = CStr::from_bytes_until_nul(&buffer).unwrap_or_default();
        for entry in &mut self.mounts {
            if let Content::Bind { source, attributes, tree, .. } = &mut entry.content {
                let copy = clone_tree(source.as_deref().unwrap_or(terminal))?;
                let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
                set_attributes(copy.as_raw_fd(), c"", flags, *attributes)?;
                *tree = Some(copy);
            }
        }
        set_attributes(AT_FDCWD, c"/", libc::AT_RECURSIVE, READ_ONLY)?;
        self.mounts.iter_mut().try_for_each(Mount::attach)?;
        for entry in self.mounts.iter().filter(|entry| !entry.is_writable) {
            if let Content::FileSystem { .. } = entry.content {
                set_attributes(AT_FDCWD, &entry.target, 0, READ_ONLY)?;
            }
        }
        // The old working directory may be under a mount, where it would expose hidden files.
        Ok(rustix::process::chdir(&self.working_directory)?)
    }
}

impl Mount {
    fn attach(&mut self) -> io::Result<()> {
        // A mount point usually exists. If one cannot be created, the mount reports the error.
        let (target, mode) = (self.target.as_c_str(), Mode::from_raw_mode(0o755));
        self.parents.iter().for_each(|parent| _ = rustix::fs::mkdir(parent, mode));
        match &mut self.content {
            Content::Link(destination) => Ok(rustix::fs::symlink(&*destination, target)?),
            Content::FileSystem { kind, options } => {
                let _ = rustix::fs::mkdir(target, mode);
                mount(kind, target, libc::MS_NOSUID, options)
            }
            Content::Bind { is_directory, tree, .. } => {
                let _ = match is_directory {
                    true => rustix::fs::mkdir(target, mode),
                    false => rustix::fs::mknodat(CWD, target, FileType::RegularFile, mode, 0),
                };
                move_mount(tree.take().ok_or(io::ErrorKind::NotFound)?, target)
            }
        }
    }
}

fn mount(kind: &CStr, target: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
    let (kind, options) = (kind.as_ptr(), options.as_ptr().cast());
    // SAFETY: all pointers are to C strings.
    check_result(unsafe { libc::mount(kind, target.as_ptr(), kind, flags, options) }).map(drop)
}

fn clone_tree(source: &CStr) -> io::Result<OwnedFd> {
    let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_RECURSIVE as u32;
    // SAFETY: the pointer is to a C string, and the call returns a new descriptor.
    unsafe {
        let fd =
            check_result(libc::syscall(libc::SYS_open_tree, AT_FDCWD, source.as_ptr(), flags))?;
        Ok(OwnedFd::from_raw_fd(fd as RawFd))
    }
}

fn move_mount(tree: OwnedFd, target: &CStr) -> io::Result<()> {
    let (fd, target, flags) = (tree.as_raw_fd(), target.as_ptr(), libc::MOVE_MOUNT_F_EMPTY_PATH);
    // SAFETY: both pointers are to C strings.
    let result =
        unsafe { libc::syscall(libc::SYS_move_mount, fd, c"".as_ptr(), AT_FDCWD, target, flags) };
    check_result(result).map(drop)
}

fn set_attributes(fd: RawFd, path: &CStr, flags: i32, attributes: u64) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (path, size) = (path.as_ptr(), size_of_val(&change));
    // SAFETY: the pointers are to a C string and to `size` bytes.
    let result =
        unsafe { libc::syscall(libc::SYS_mount_setattr, fd, path, flags, &raw const change, size) };
    check_result(result).map(drop)
}
