//! Files and folders that only this user can read.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle, LockFile,
};

use super::security::Private;
use super::wait::{self, Interest, Source};
use super::{check, is_error, wide};

const CHANGE_PERIOD: Duration = Duration::from_millis(100);

/// It fails for a folder of another user, whose rights are not ours to change.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    // This form of a path may be of any length.
    let (path, private) = (wide(fs::canonicalize(path)?), Private::folder()?);
    // SAFETY: both arguments outlive the call.
    check(unsafe {
        SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, private.attributes().lpSecurityDescriptor)
    })
}

/// Options that create a file if there is none, and open it for reading and writing. Its folder makes it private.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true);
    options
}

/// Opens nothing but a regular file.
pub fn open_regular(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// No process has a limit on the size of its files here.
pub fn size_limit() -> u64 {
    u64::MAX
}

/// Its rights come from its folder.
pub fn let_all_read(_: &File) -> io::Result<()> {
    Ok(())
}

/// Tells a file from a copy of it.
pub type Identity = (u64, u64);

pub fn identity(path: &Path) -> io::Result<Identity> {
    identity_of(&File::open(path)?)
}

pub fn identity_of(file: &File) -> io::Result<Identity> {
    // SAFETY: it consists of numbers.
    let mut found: BY_HANDLE_FILE_INFORMATION = unsafe { std::mem::zeroed() };
    // SAFETY: it only fills in the structure.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    let index = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
    Ok((found.dwVolumeSerialNumber.into(), index))
}

/// Takes a lock that lasts until the file is closed, and that keeps nobody from reading it.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    // Locks bind readers here, so it is on one byte far past the end.
    // SAFETY: it takes only a handle and numbers.
    check(unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) }).map_err(|error| {
        if is_error(&error, ERROR_LOCK_VIOLATION) {
            TryLockError::WouldBlock
        } else {
            TryLockError::Error(error)
        }
    })
}

pub fn is_locked(file: &File) -> bool {
    matches!(try_lock(file), Err(TryLockError::WouldBlock))
}

/// Something that all of a user's programs can lock, with nothing left in their home.
pub fn lock_of_user(_home: &Path) -> io::Result<File> {
    private().open(std::env::temp_dir().join("ostler.lock"))
}

/// Readies a new file to take the place of another. Its rights come from their folder.
pub fn make_like(new: &File, model: &File) -> io::Result<()> {
    new.set_permissions(model.metadata()?.permissions())
}

/// Something to wait for that is ready when a file has been written.
///
/// It looks at the length on a timer: the system tells of a write only once its cache is flushed.
pub struct Changes {
    file: File,
    length: Cell<Option<u64>>,
}

impl Changes {
    pub fn of(path: &Path) -> io::Result<Self> {
        static TICKING: Once = Once::new();
        let tick = || loop {
            std::thread::sleep(CHANGE_PERIOD);
            wait::ring();
        };
        TICKING.call_once(|| drop(std::thread::spawn(tick)));
        Ok(Self { file: File::open(path)?, length: Cell::new(None) })
    }

    fn length(&self) -> Option<u64> {
        self.file.metadata().ok().map(|found| found.len())
    }

    pub fn clear(&self) {
        self.length.set(self.length());
    }
}

impl Source for Changes {
    fn is_ready(&self, _: Interest) -> bool {
        self.length.get() != self.length()
    }
}
