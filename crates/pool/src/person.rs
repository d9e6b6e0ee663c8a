//! Whether a client that says it is the person can be. A client goes by its standard input being a
//! terminal, and an agent can have that too, by running the command in a terminal of the pool.

use std::time::Duration;

use tokio::time::timeout;
use ttypool_protocol::TerminalUid;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::terminal::Control;

use crate::Pool;
use crate::ops::commands::catch_up;
use crate::record::Record;

/// A keeper that is stopped must not hold up the request.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(1);

/// Whether a command in this terminal was the person's idea.
fn is_started_by_person(record: &Record) -> bool {
    let is_driven_by_person =
        record.is_driven_by_person.unwrap_or(record.opened_by == Caller::person().name);
    (is_driven_by_person || record.control == Control::User) && !record.tracker().has_agent()
}

impl Pool {
    /// Returns who really asks, given who the client says it is and the uid of the terminal that it
    /// runs in.
    pub async fn verified_caller(&self, claimed: Caller, terminal: Option<&TerminalUid>) -> Caller {
        if !claimed.is_person {
            return claimed;
        }
        let Some(terminal) = terminal.and_then(|uid| self.registry.by_uid(uid)) else {
            return claimed;
        };
        // The input that has started the client may not be in the record yet.
        let _ = timeout(CATCH_UP_TIMEOUT, catch_up(self, &terminal)).await;
        if terminal.read(is_started_by_person) {
            return claimed;
        }
        Caller { name: terminal.target(), is_person: false }
    }
}
