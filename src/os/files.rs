//! File modes, links, and names as bytes.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
pub use std::os::unix::fs::symlink as create_symlink;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

pub(super) const OWNER_ONLY: u32 = 0o700;

/// With `is_recursive`, parents are created too, and an existing directory is no error.
pub fn create_private_directory(path: &Path, is_recursive: bool) -> io::Result<()> {
    DirBuilder::new().recursive(is_recursive).mode(OWNER_ONLY).create(path)
}

pub fn restrict_to_owner(directory: &Path) -> io::Result<()> {
    fs::set_permissions(directory, Permissions::from_mode(OWNER_ONLY))
}

/// A temporary file with the mode of any new file: 666 less the umask.
pub fn create_temporary_file(directory: impl AsRef<Path>) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)
}

pub fn decode_os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
