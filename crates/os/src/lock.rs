//! Lock files. A daemon or keeper is alive exactly while it holds its own.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

fn open(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Takes the lock, or gives `None` if another process still holds it after `patience`. The lock
/// lasts while any process has the file, or a copy of its descriptor, open.
pub fn acquire(path: &Path, patience: Duration) -> io::Result<Option<File>> {
    acquire_on(open(path)?, patience)
}

/// The same for what is open already, which may be a directory.
pub fn acquire_on(file: File, patience: Duration) -> io::Result<Option<File>> {
    let deadline = Instant::now() + patience;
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

/// True also when it cannot be told, so that nothing is declared dead on doubt.
pub fn is_held(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock_shared().is_err(),
        Err(error) => error.kind() != io::ErrorKind::NotFound,
    }
}
