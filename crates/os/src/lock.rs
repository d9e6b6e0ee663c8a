//! Lock files. A daemon or keeper is alive exactly while it holds its own.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

fn open(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Takes the lock, or returns `None` if another process still holds it after `timeout`. The lock
/// lasts while any process has the file, or a copy of its descriptor, open.
pub fn acquire(path: &Path, timeout: Duration) -> io::Result<Option<File>> {
    acquire_on(open(path)?, timeout)
}

/// Works like [`acquire`] on a file that is open already, which may be a directory.
pub fn acquire_on(file: File, timeout: Duration) -> io::Result<Option<File>> {
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            // No call waits for a lock with a time limit.
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// Whether some process holds the lock. This is also true when that cannot be told, so that a live
/// process is never taken for dead.
pub fn is_held(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock_shared().is_err(),
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    }
}
