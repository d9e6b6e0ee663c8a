//! The pool over MCP and HTTP, which are views of one table of operations, and as a page for
//! phones. All are clients of the daemon's socket.

#![warn(missing_docs)]

mod arguments;
mod daemon_client;
pub mod http;
pub mod mcp;
mod operations;
pub mod phone;
mod projects;
pub mod results;
mod sessions;
pub mod spellings;
mod terminals;
pub mod tools;
pub mod web;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use ttypool_protocol::{Error, Result};

/// Each call in flight has a thread, and a short one must not queue behind waits.
const MAX_CALLS: usize = 4096;

fn runtime() -> Result<Runtime> {
    Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MAX_CALLS)
        .thread_keep_alive(Duration::from_secs(1))
        .on_thread_stop(ttypool_os::process::release_free_memory)
        .build()
        .map_err(|error| Error::failed("start the runtime", error))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn write_private(path: &std::path::Path, line: &str) -> Result<()> {
    // A new file has mode 600, while one that is replaced keeps its own.
    let _ = std::fs::remove_file(path);
    ttypool_config::write(path, format!("{line}\n").as_bytes(), ttypool_config::PRIVATE)
}
