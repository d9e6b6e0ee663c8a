//! Small helpers for the tasks of the pool and its features.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ttypool_protocol::{Error, Result};

/// Writes a line to the daemon's log, with the terminal and the prompt that the task is working for.
pub fn log(message: impl std::fmt::Display) {
    tracing::info!("{message}");
}

/// Runs work that may block away from the runtime's thread.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::failed("finish a task", error))?
}

/// Runs `work` to its end even if the caller is dropped, as it is when its client goes.
pub async fn uninterrupted<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await.map_err(|error| Error::failed("finish a task", error))?
}

/// Locks `mutex`. A task that has panicked must not take the others with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
