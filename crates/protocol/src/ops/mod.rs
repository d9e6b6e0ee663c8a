//! The daemon's operations. Each is defined once here: its request, what it streams, its reply.
//!
//! A connection carries one operation. The daemon sends a [`Greeting`], the client an
//! [`Envelope`], and the daemon any number of notes and items, and then a reply or an error.

mod agents;
mod devices;
mod endpoints;
mod lifecycle;
mod list;
mod output;
mod planning;
mod pool;
mod sessions;
mod teams;
mod views;
mod waiting;
mod worktrees;

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::agents::*;
pub use self::devices::*;
pub use self::endpoints::*;
pub use self::lifecycle::*;
pub use self::list::*;
pub use self::output::*;
pub use self::planning::*;
pub use self::pool::*;
pub use self::sessions::*;
pub use self::teams::*;
pub use self::views::*;
pub use self::waiting::*;
pub use self::worktrees::*;
use crate::Error;

pub const PROTOCOL: u32 = 1;

pub trait Operation:
    InTheList + Serialize + DeserializeOwned + Clone + Send + Sync + 'static
{
    const NAME: &'static str;
    type Item: Serialize + DeserializeOwned + Send + 'static;
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// It changes nothing, beyond marking what it reads as seen, so it does no harm if it is carried
    /// out after its caller has given up.
    fn only_reads(&self) -> bool {
        false
    }

    /// Changes the request so that sending it again carries on after `item`, or returns false.
    fn resume_after(&mut self, _item: &Self::Item) -> bool {
        false
    }

    /// The time-out, from which a client takes the time gone before it asks again.
    fn timeout_ms(&mut self) -> Option<&mut u64> {
        None
    }
}

/// Declares an operation that has a reply and nothing to resume. `only_reads` may end it.
macro_rules! operation {
    ($request:ty, $name:literal, $reply:ty, streams $item:ty $(, $only_reads:ident)?) => {
        impl $crate::ops::Operation for $request {
            const NAME: &'static str = $name;
            type Item = $item;
            type Reply = $reply;

            $(fn $only_reads(&self) -> bool {
                true
            })?
        }
    };
    ($request:ty, $name:literal, $reply:ty $(, $only_reads:ident)?) => {
        operation!($request, $name, $reply, streams () $(, $only_reads)?);
    };
}
use operation;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Greeting {
    pub ttypool: String,
    pub protocol: u32,
    pub pid: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Envelope<Args> {
    pub op: String,
    /// The same in each try of one request, so that a retry does nothing twice.
    pub request_id: String,
    #[serde(default)]
    pub is_retry: bool,
    /// Another machine's daemon has passed it on, so it goes no further.
    #[serde(default)]
    pub is_relayed: bool,
    /// The caller's `SSH_AUTH_SOCK`, which outlives the one that the daemon began with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ssh_agent: Option<String>,
    /// The client understands [`Response::Note`].
    #[serde(default)]
    pub takes_notes: bool,
    /// The uid of the pool terminal that the client runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal: Option<String>,
    pub caller: Caller,
    pub args: Args,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response<Item, Reply> {
    Note(Note),
    Item(Item),
    Reply(Reply),
    Error(Error),
}

/// What a client must know if it gets no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The target `given` means this terminal. The note comes before the request has any effect,
    /// and a second try names `pinned`, so that it cannot reach a later terminal of that name.
    Resolved { given: String, pinned: String },
    /// The request is on its way to another machine, and can no longer be taken back.
    PassedOn,
}

impl Note {
    /// Changes `request` so that sending it again means the same terminals.
    pub fn apply_to(&self, request: &mut impl Operation) {
        let Self::Resolved { given, pinned } = self else { return };
        for target in request.targets_mut() {
            if target == given {
                target.clone_from(pinned);
            }
        }
    }
}

/// Who asks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub is_person: bool,
}

impl Caller {
    pub fn person() -> Self {
        Self { name: "user".to_owned(), is_person: true }
    }
}

pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
