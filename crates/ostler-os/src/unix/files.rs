//! Files and folders that only this user can read.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub use crate::native::Changes;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let found = fs::metadata(path)?;
    if found.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
    }
    if found.mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Options that create a private file if there is none, and open it for reading and writing.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

/// Opens nothing but a regular file: it follows no link, and does not wait as for a named pipe.
pub fn open_regular(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// A write past this size would kill this process.
pub fn size_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Fsize).current.unwrap_or(u64::MAX)
}

pub fn let_all_read(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

/// Tells a file from a copy of it.
pub type Identity = (u64, u64);

pub fn identity(path: &Path) -> io::Result<Identity> {
    fs::metadata(path).map(|found| (found.dev(), found.ino()))
}

pub fn identity_of(file: &File) -> io::Result<Identity> {
    file.metadata().map(|found| (found.dev(), found.ino()))
}

/// Takes a lock that lasts until the file is closed, and that keeps nobody from reading it.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

pub fn is_locked(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// Something that all of a user's programs can lock, with nothing left in their home.
pub fn lock_of_user(home: &Path) -> io::Result<File> {
    File::open(home)
}

/// Readies a new file to take the place of another: the same owner, permissions and attributes.
pub fn make_like(new: &File, model: &File) -> io::Result<()> {
    const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
    let found = model.metadata()?;
    if found.nlink() > 1 {
        return Err(io::Error::other("it has another name too"));
    }
    std::os::unix::fs::fchown(new, Some(found.uid()), Some(found.gid()))?;
    let (mut names, mut value) = (vec![0u8; MAX_ATTRIBUTE_BYTES], vec![0u8; MAX_ATTRIBUTE_BYTES]);
    let length = rustix::fs::flistxattr(model, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let length = rustix::fs::fgetxattr(model, name, &mut value[..])?;
        rustix::fs::fsetxattr(new, name, &value[..length], rustix::fs::XattrFlags::empty())?;
    }
    new.set_permissions(found.permissions())
}
