//! The daemon: it starts the pool and its features, and serves their operations on a socket.

#![warn(missing_docs)]

mod features;
mod logging;
mod operation;
mod request;
mod server;
mod startup;

pub use ttypool_pool::{SPAWNER_ARGUMENT, repair};

pub use crate::startup::{run_detached, run_in_foreground};
