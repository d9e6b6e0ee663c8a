//! Small helpers for the tasks of the pool and its features.

use std::any::Any;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::task::JoinError;
use ttypool_protocol::{Error, Result};

/// Writes a line to the daemon's log, with the terminal and the prompt that the task is working for.
pub fn log(message: impl std::fmt::Display) {
    tracing::info!("{message}");
}

/// A future whose type is hidden, so that the code which awaits it is compiled once.
pub type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Runs work that may block away from the runtime's thread.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // Tokio would compile a whole task for each type of work and of result.
    let work: Box<dyn FnOnce() -> AnyResult + Send> = Box::new(|| Box::new(work()));
    result_of(tokio::task::spawn_blocking(work).await)
}

/// Runs `work` to its end even if the caller is dropped, as it is when its client goes.
pub fn uninterrupted<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> + Send {
    let work: Boxed<'static, Result<T>> = Box::pin(work);
    let work: Boxed<'static, AnyResult> = Box::pin(async { Box::new(work.await) as AnyResult });
    async { result_of(tokio::spawn(work).await) }
}

type AnyResult = Box<dyn Any + Send>;

fn result_of<T: 'static>(ended: Result<AnyResult, JoinError>) -> Result<T> {
    let result = ended.map_err(|error| Error::failed("finish a task", error))?;
    *result.downcast().map_err(|_| Error::failed("finish a task", "its result has another type"))?
}

/// Locks `mutex`. A task that has panicked must not take the others with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
