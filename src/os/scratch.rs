//! The private directory of one launch.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::files::{OWNER_ONLY, create_private_directory, restrict_to_owner};

/// A younger directory may be one that its process has not locked yet.
const MIN_ORPHAN_AGE: Duration = Duration::from_secs(60);

/// Removed when dropped. If the process is killed, a later process removes it.
pub struct ScratchDirectory {
    pub path: PathBuf,
    _lock: File,
}

impl ScratchDirectory {
    pub fn create() -> Result<Self> {
        static ORPHAN_REMOVAL: Once = Once::new();
        let user = rustix::process::geteuid().as_raw();
        let parent = std::env::temp_dir().join(format!("frameaudit-launch-{user}"));
        let create = || {
            create_private_directory(&parent, true)?;
            let metadata = parent.symlink_metadata()?;
            ensure!(metadata.is_dir() && metadata.uid() == user, "user {user} does not own it");
            restrict_to_owner(&parent)?;
            ORPHAN_REMOVAL.call_once(|| remove_orphans(&parent));
            let path = tempfile::Builder::new().prefix("").tempdir_in(&parent)?.keep();
            let lock = File::open(&path)?;
            lock.lock()?;
            Ok(Self { path: path.canonicalize()?, _lock: lock })
        };
        create().with_context(|| format!("cannot create a directory in {}", parent.display()))
    }

    /// The directory that holds the scratch directories of all this user's launches.
    pub fn get_parent(&self) -> &Path {
        self.path.parent().expect("it was created in a directory")
    }
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        remove_tree(&self.path);
    }
}

fn remove_orphans(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age =
            entry.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
        if age >= Some(MIN_ORPHAN_AGE)
            && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok())
        {
            remove_tree(&entry.path());
        }
    }
}

/// Also removes directories that the app has made read-only.
fn remove_tree(root: &Path) {
    if !fs::remove_dir_all(root).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    {
        return;
    }
    let mut pending = vec![root.to_owned()];
    while let Some(directory) = pending.pop() {
        let _ = fs::set_permissions(&directory, Permissions::from_mode(OWNER_ONLY));
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let directories = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(directories.map(|entry| entry.path()));
    }
    let _ = fs::remove_dir_all(root);
}
