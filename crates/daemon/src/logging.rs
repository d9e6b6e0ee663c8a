//! The daemon's log. It goes to standard error, which for a detached daemon is a file.
//!
//! No line may hold a prompt's text, a reply, any of a screen, or a variable's value.

use std::{fmt, io};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::prelude::*;

/// Sends this process's `tracing` events to standard error.
pub fn start() {
    let time: fn(&mut Writer<'_>) -> fmt::Result =
        |line| write!(line, "{}", ttypool_protocol::now());
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_timer(time)
        .with_level(false)
        .with_target(false)
        // Reporting a failed write would panic on a full disk.
        .log_internal_errors(false);
    // The events of libraries may hold the bodies of requests.
    let own = Targets::new().with_target("ttypool", Level::INFO);
    let _ = tracing_subscriber::registry().with(lines).with(own).try_init();
}
