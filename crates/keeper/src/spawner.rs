//! The spawner: a process with one thread that forks a keeper whenever the daemon asks.
//!
//! Forked keepers share the binary's relocated pages, which executed ones would each copy. The
//! spawner is sent descriptors only, so no terminal's environment passes through its memory.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use ttypool_os::process::{self, Forked, Role};
use ttypool_os::signals::{self, Signal};
use ttypool_os::socket;
use ttypool_protocol::launch::{Launch, Launched};
use ttypool_protocol::wire;

use crate::Keeper;

/// Serves the daemon on standard input until it goes away. In a keeper, returns at its end.
pub fn run_spawner() -> io::Result<()> {
    Role::Spawner.assume();
    signals::reset_for_service();
    // The kernel then reaps keepers that end.
    signals::ignore(Signal::CHILD);
    while let Some(descriptors) = socket::receive_descriptors(io::stdin())? {
        let Ok(descriptors) = descriptors.try_into() else { continue };
        match process::fork_into_session() {
            Ok(Forked::Child) => return run_keeper(descriptors),
            Ok(Forked::Parent) => {}
            Err(error) => eprintln!("spawner: cannot fork a keeper: {error}"),
        }
    }
    Ok(())
}

/// The daemon took `lock` and bound `listener` before it asked, so a keeper counts as alive and
/// can be connected to even if the daemon dies this instant.
fn run_keeper([lock, listener, launcher]: [OwnedFd; 3]) -> io::Result<()> {
    Role::Keeper.assume();
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let mut keeper = start(UnixStream::from(launcher), listener)?;
    let ended = keeper.as_mut().map_or(Ok(()), Keeper::run);
    // The daemon looks at the lock when its connection closes, so the lock must be free by then.
    drop(lock);
    // The connections close first, so that nobody waits for the disk.
    if let Some(journal) = keeper.map(|keeper| keeper.journal) {
        journal.sync();
    }
    ended
}

fn start(mut launcher: UnixStream, listener: OwnedFd) -> io::Result<Option<Keeper>> {
    let mut line = Vec::new();
    BufReader::new(&launcher).read_until(b'\n', &mut line)?;
    let launch: Launch = serde_json::from_slice(&line)
        .map_err(|_| io::Error::other("the daemon went away before it said what to start"))?;
    let keeper = Keeper::start(launch, listener.into());
    let launched: Launched = keeper.as_ref().map(drop).map_err(Clone::clone);
    let _ = launcher.write_all(&wire::encode(&launched));
    Ok(keeper.ok())
}
