//! This crate connects to a pool's daemon, which it starts on demand, and to its keepers. Every
//! call blocks, so that a short command starts no runtime.

#![warn(missing_docs)]

mod attempts;
pub mod caller;
mod connect;
mod exchange;
mod keeper;
pub mod service;
mod start;

use ttypool_config::Places;
use ttypool_protocol::ops::{Caller, Operation, Origin, Scope};
use ttypool_protocol::{Error, Result};

pub use self::attempts::Attempt;
pub use crate::exchange::{Exchange, Step};
pub use crate::keeper::{KeeperConnection, KeeperEvent};
pub use crate::start::connect_or_start;

/// Describes this process's environment and binary, for a program that is to start as if from here.
pub fn origin() -> Origin {
    let own_path = ttypool_os::process::installed_executable().ok();
    let cli_bin = own_path.map(|path| path.into_os_string().into());
    Origin { context: ttypool_os::limits::current_context(), cli_bin, ..Origin::default() }
}

/// Selects the project of that name or path or, with none, the one around this process.
pub fn scope(project: Option<String>) -> Scope {
    let directory = std::env::current_dir().unwrap_or_default();
    Scope {
        project,
        endpoint: None,
        caller_directory: directory.to_string_lossy().into_owned(),
        origin: Some(origin()),
    }
}

/// Returns the command that opens a file in the user's editor, whose name may come with arguments.
pub fn editor(path: &str) -> [String; 5] {
    ["sh", "-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$@"'"#, "editor", path].map(str::to_owned)
}

/// A way to send operations to one pool. It holds no connection, since each call makes its own.
#[derive(Clone)]
pub struct Client {
    /// These paths say which pool it is.
    pub places: Places,
    /// Every request is made in this caller's name.
    pub caller: Caller,
}

impl Client {
    /// Finds the pool from this process's variables, and the caller from its terminal and its
    /// ancestors.
    pub fn from_env() -> Result<Self> {
        Ok(Self { places: Places::from_env()?, caller: caller::identify() })
    }

    /// Sends one operation and waits for its reply. A daemon is started if there is none.
    pub fn call<Op: Operation>(&self, request: Op) -> Result<Op::Reply> {
        self.stream(request, |_| Ok::<(), Error>(()))
    }

    /// Gives each item to `on_item`, whose failure ends the call.
    pub fn stream<Op: Operation, E: From<Error>>(
        &self,
        request: Op,
        on_item: impl FnMut(Op::Item) -> Result<(), E>,
    ) -> Result<Op::Reply, E> {
        Exchange::begin(self, request)?.finish(on_item)
    }

    /// Works like [`Self::call`], but starts no daemon. Returns `None` if there is none.
    pub fn call_if_running<Op: Operation>(&self, request: Op) -> Result<Option<Op::Reply>> {
        let exchange = Exchange::begin_if_running(self, request, None)?;
        exchange.map(|exchange| exchange.finish(|_| Ok::<(), Error>(()))).transpose()
    }
}
