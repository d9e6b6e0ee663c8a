//! What client and daemon know of each operation. All of it comes from the list.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::*;
use crate::endpoint::Endpoint;
use crate::keeper::Frame;
use crate::layout::Layout;
use crate::plan::{Card, EpicItem, Guide, ProjectItem, Worktree};
use crate::session::Session;
use crate::terminal::Item;

/// A request to the daemon. [`with_operations!`](crate::with_operations) implements it.
pub trait Operation: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {
    /// Its name on the socket.
    const NAME: &'static str;
    /// Whether it reads or changes.
    const ACCESS: Access;
    /// It may take long, so it goes on when a dropped link comes back.
    const WAITS: bool = false;
    /// A change that is still wanted after its caller has gone.
    const MAY_ARRIVE_LATE: bool = false;
    /// What it streams before its reply.
    type Item: Serialize + DeserializeOwned + Send + 'static;
    /// What it ends with.
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// Whether this request changes nothing, beyond marking what it reads as seen.
    fn only_reads(&self) -> bool {
        Self::ACCESS == Access::Reads
    }

    /// Whether it does no harm if it is carried out after its caller has given up.
    fn may_arrive_late(&self) -> bool {
        Self::MAY_ARRIVE_LATE || self.only_reads()
    }

    /// The terminals that the request names.
    fn targets_mut(&mut self) -> &mut [String] {
        &mut []
    }

    /// The machine on which those names are to be looked up, if the request names one.
    fn endpoint_of_targets(&self) -> Option<&str> {
        None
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

/// What an operation does to the pool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It changes nothing, beyond marking what it reads as seen.
    Reads,
    /// It may change something.
    Changes,
}

/// An entry of the list, for a test that walks it.
#[derive(Debug, Clone, Copy)]
pub struct ListEntry {
    /// The operation's name on the socket.
    pub name: &'static str,
    /// Whether its request has a field that names terminals.
    pub names_terminals: bool,
}

/// The part of an `impl Operation` that one key of the list stands for.
macro_rules! members {
    (access reads) => {
        const ACCESS: Access = Access::Reads;
    };
    (access changes) => {
        const ACCESS: Access = Access::Changes;
    };
    (access reads_unless $field:ident) => {
        const ACCESS: Access = Access::Reads;

        fn only_reads(&self) -> bool {
            self.$field.is_none()
        }
    };
    (terminals target) => {
        fn targets_mut(&mut self) -> &mut [String] {
            std::slice::from_mut(&mut self.target)
        }
    };
    (terminals targets) => {
        fn targets_mut(&mut self) -> &mut [String] {
            &mut self.targets
        }
    };
    (terminals selection) => {
        fn targets_mut(&mut self) -> &mut [String] {
            &mut self.selection.targets
        }

        fn endpoint_of_targets(&self) -> Option<&str> {
            self.selection.filter.endpoint.as_deref()
        }
    };
    (terminals listed) => {};
    (terminals found_by_handler) => {};
    (terminals none) => {};
    (streams) => {
        type Item = ();
    };
    (streams $item:ty) => {
        type Item = $item;
    };
    (flag waits) => {
        const WAITS: bool = true;
    };
    (flag may_arrive_late) => {
        const MAY_ARRIVE_LATE: bool = true;
    };
    (flag has_timeout) => {
        fn timeout_ms(&mut self) -> Option<&mut u64> {
            self.timeout_ms.as_mut()
        }
    };
    (flag resumes) => {
        fn resume_after(&mut self, item: &Self::Item) -> bool {
            self.continue_after(item);
            true
        }
    };
}

macro_rules! names_terminals {
    (target) => {
        true
    };
    (targets) => {
        true
    };
    (selection) => {
        true
    };
    ($other:ident) => {
        false
    };
}

macro_rules! implement {
    ($($operation:ident $name:literal -> $reply:ty {
        access: $access:ident $(($field:ident))?, terminals: $terminals:ident, machine: $machine:ident,
        $(streams: $item:ty,)? $(flags: [$($flag:ident),*],)?
        $(tool: $($tool:tt)*)?
    })*) => {
        $(impl Operation for $operation {
            const NAME: &'static str = $name;
            type Reply = $reply;
            members!(streams $($item)?);
            members!(access $access $($field)?);
            members!(terminals $terminals);
            $($(members!(flag $flag);)*)?
        })*

        /// Every operation.
        pub const ALL: &[ListEntry] =
            &[$(ListEntry { name: $name, names_terminals: names_terminals!($terminals) }),*];
    };
}
crate::with_operations!(implement);
