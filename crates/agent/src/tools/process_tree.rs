//! Ends the processes of a command.

use ttypool_os::process;
use ttypool_os::signals::Signal;

/// Ends a command and all that it has started, when dropped.
pub struct ProcessTree {
    pub leader: u32,
    /// Whether the leader has been waited for. Until then its pid is its own, and its orphans are
    /// its children.
    pub is_reaped: bool,
    /// Nothing of a confined command can leave its session, and nothing of it may stay behind.
    pub is_confined: bool,
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // The group is stopped first, so that it starts nothing while its descendants are found.
        let _ = process::signal_group(self.leader, Signal::STOP);
        if self.is_confined {
            kill_all(|| process::in_session(self.leader));
        } else if !self.is_reaped {
            kill_all(|| process::descendants(self.leader));
        }
        let _ = process::signal_group(self.leader, Signal::KILL);
    }
}

/// Kills all that `find` returns. It looks again until it finds no new process, since any may have
/// forked meanwhile.
fn kill_all(find: impl Fn() -> Vec<process::Process>) {
    let mut killed = std::collections::HashSet::new();
    loop {
        let mut found = find();
        found.retain(|process| killed.insert(process.pid));
        if found.is_empty() {
            return;
        }
        found.iter().for_each(|process| drop(process::signal(process.pid, Signal::KILL)));
    }
}
