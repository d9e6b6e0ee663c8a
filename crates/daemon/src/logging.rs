//! The daemon's log. It goes to standard error, which for a detached daemon is a file.
//!
//! No line may hold a prompt's text, a reply, any of a screen, or a variable's value.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use tracing::{Level, Span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::prelude::*;
use ttypool_config::Places;

use crate::registry::Terminal;

const MAX_BYTES: u64 = 1 << 20;

/// Sends this process's `tracing` events to standard error.
pub fn start() {
    let time: fn(&mut Writer<'_>) -> fmt::Result =
        |line| write!(line, "{}", ttypool_protocol::now());
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_timer(time)
        .with_level(false)
        .with_target(false)
        // It would panic on a full disk.
        .log_internal_errors(false);
    // The events of libraries may hold the bodies of requests.
    let own = Targets::new().with_target("ttypool", Level::INFO);
    let _ = tracing_subscriber::registry().with(lines).with(own).try_init();
}

/// The span of a task that works for one terminal.
pub fn span_of(terminal: &Terminal) -> Span {
    tracing::info_span!("terminal", target = terminal.target())
}

/// Makes the log's file standard error. One that has grown too large is moved aside first.
pub fn open_file(places: &Places) -> io::Result<()> {
    let path = places.log();
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        fs::rename(&path, path.with_extension("log.1"))?;
    }
    Ok(rustix::stdio::dup2_stderr(File::options().create(true).append(true).open(path)?)?)
}

/// For a daemon that runs for months. A log that a service manager takes is left to it.
pub fn rotate_if_large(places: &Places) -> io::Result<()> {
    let in_use = File::from(io::stderr().as_fd().try_clone_to_owned()?).metadata()?;
    let is_in_use = |own: fs::Metadata| (own.dev(), own.ino()) == (in_use.dev(), in_use.ino());
    if in_use.len() > MAX_BYTES && fs::metadata(places.log()).is_ok_and(is_in_use) {
        open_file(places)?;
    }
    Ok(())
}
