//! Sharing out the files that the daemon may have open. It cannot raise the hard limit of the command
//! that started it, and connections to keepers must never take the last file from its clients.

use std::sync::LazyLock;

use tokio::sync::{Semaphore, SemaphorePermit};
use ttypool_protocol::{Code, Error};

/// These files are set aside for the registry, the log, the runtime and the listening sockets.
const RESERVED_FILES: usize = 24;
/// This number is used where the system sets no limit.
const UNLIMITED: usize = 1 << 20;

struct Shares {
    limit: usize,
    /// Half of the files are for following journals, which takes one for each running terminal.
    journals: Semaphore,
    /// A quarter is for requests to keepers. The rest is left for clients and history files.
    requests: Semaphore,
}

static SHARES: LazyLock<Shares> = LazyLock::new(|| {
    let limit = ttypool_os::limits::open_files().and_then(|limit| usize::try_from(limit).ok());
    let limit = limit.unwrap_or(UNLIMITED).min(UNLIMITED);
    let requests = (journal_share(limit) / 2).max(2);
    Shares {
        limit,
        journals: Semaphore::new(journal_share(limit)),
        requests: Semaphore::new(requests),
    }
});

fn journal_share(limit: usize) -> usize {
    limit.saturating_sub(RESERVED_FILES) / 2
}

/// The right to one connection to a keeper.
pub(crate) type Share = SemaphorePermit<'static>;

/// Waits until another request has ended, if too many are under way.
pub(crate) async fn for_request() -> Option<Share> {
    SHARES.requests.acquire().await.ok()
}

/// Takes a share for following a journal, or returns `None` if too many are being followed.
pub(crate) fn for_journal() -> Option<Share> {
    SHARES.journals.try_acquire().ok()
}

/// Returns the error for a request that finds no file left to open.
pub fn exhausted() -> Error {
    too_low("and has none left")
}

/// Returns a warning if the limit is too low to follow the journals of `running` terminals.
pub fn problem(running: usize) -> Option<Error> {
    let consequence = format!("so it is slow to notice changes in its {running} running terminals");
    (running > journal_share(SHARES.limit)).then(|| too_low(&consequence))
}

fn too_low(consequence: &str) -> Error {
    let message = format!("the daemon is limited to {} open files, {consequence}", SHARES.limit);
    Error::new(Code::Unreachable, message).hint(
        "run `ttypool daemon restart` in a shell with a higher `ulimit -Hn`; terminals keep running",
    )
}
