//! Running a program for a caller, with a time limit.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::Signal;

use crate::process::signal_group;

/// How long a program has to remove its lock files, once it has been told to end.
const GRACE: Duration = Duration::from_secs(2);

/// Runs `command` with `umask`, in a session of its own so that it outlives this process. Returns
/// `None` if it had to be ended at `limit`.
pub fn run_within(
    mut command: Command,
    umask: Option<u16>,
    limit: Duration,
) -> io::Result<Option<ExitStatus>> {
    let prepare = move || {
        rustix::process::setsid()?;
        crate::signals::reset_all();
        crate::limits::apply(&[], umask);
        Ok(())
    };
    // SAFETY: the closure makes system calls only: it takes no lock and does not allocate.
    let mut child = unsafe { command.pre_exec(prepare) }.spawn()?;
    let group = child.id();
    let (sender, ended) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    if let Ok(status) = ended.recv_timeout(limit) {
        return status.map(Some);
    }
    let _ = signal_group(group, Signal::TERM);
    let _ = ended.recv_timeout(GRACE);
    let _ = signal_group(group, Signal::KILL);
    Ok(None)
}
