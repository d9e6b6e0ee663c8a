//! Starts the daemon when there is none to connect to.

use std::io::{self, BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use ttypool_config::Places;
use ttypool_os::{lock, process};
use ttypool_protocol::launch::TERMINAL_VARIABLES;
use ttypool_protocol::{Code, Error, Result};

use crate::connect::{connect, unreachable};

const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Connects to the daemon, and starts one first if there is none. Returns `None` if that one died
/// as it started.
pub fn connect_or_start(places: &Places) -> Result<Option<UnixStream>> {
    if let Some(stream) = connect(places)? {
        return Ok(Some(stream));
    }
    let as_unreachable = |error: Error| Error { code: Code::Unreachable, ..error };
    let unwritable = |error: Error| {
        let hint = format!("{}; in a sandbox, run `ttypool daemon start` outside it", error.hint);
        as_unreachable(error).hint(hint)
    };
    places.create_directories().map_err(unwritable)?;
    let _turn = lock::acquire(&places.start_lock(), START_TIMEOUT)
        .map_err(|error| unreachable(format_args!("{}: {error}", places.start_lock().display())))
        .map_err(unwritable)?
        .ok_or_else(|| unreachable("another command is starting it, and has not finished"))?;
    if let Some(stream) = connect(places)?.or_else(|| crate::service::start(places)) {
        return Ok(Some(stream));
    }
    start(places)
        .map_err(|error| Error::failed("start the daemon", error))
        .flatten()
        .map_err(as_unreachable)?;
    connect(places)
}

fn start(places: &Places) -> io::Result<Result<()>> {
    // After an upgrade, the new binary is the one to run.
    let installed = process::installed_executable()?;
    let program =
        if installed.exists() { installed.clone() } else { process::running_executable()? };
    let mut command = Command::new(program);
    command.arg0(installed).args(["daemon", "run", "--detach"]).envs(places.variables());
    for name in TERMINAL_VARIABLES {
        command.env_remove(name);
    }
    let (report, theirs) = UnixStream::pair()?;
    report.set_read_timeout(Some(START_TIMEOUT))?;
    command.stdin(Stdio::null()).stdout(std::os::fd::OwnedFd::from(theirs)).stderr(Stdio::null());
    command.status()?;
    drop(command);
    let mut line = String::new();
    BufReader::new(report).read_line(&mut line)?;
    Ok(serde_json::from_str(&line).unwrap_or(Ok(())))
}
