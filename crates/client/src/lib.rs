//! Connecting to a pool: its daemon, which is started on demand, and its keepers. All of it
//! blocks, so that a short command starts no runtime.

pub mod caller;
mod connect;
mod exchange;
mod keeper;
pub mod service;
mod start;

use ttypool_config::Places;
use ttypool_protocol::ops::{Caller, Operation, Origin, Scope};
use ttypool_protocol::{Error, Result};

pub use crate::exchange::{Exchange, Step};
pub use crate::keeper::KeeperConnection;
pub use crate::start::connect_or_start;

/// This process, as the start of a program.
pub fn origin() -> Origin {
    let own_path = ttypool_os::process::installed_executable().ok();
    let cli_bin = own_path.map(|path| path.into_os_string().into());
    Origin { context: ttypool_os::limits::current_context(), cli_bin, ..Origin::default() }
}

/// The project of that name or path or, with none, the one around this process.
pub fn scope(project: Option<String>) -> Scope {
    let directory = std::env::current_dir().unwrap_or_default();
    Scope {
        project,
        caller_directory: directory.to_string_lossy().into_owned(),
        origin: Some(origin()),
    }
}

/// The command that opens a file in the user's editor, whose name may come with arguments.
pub fn editor(path: &str) -> [String; 5] {
    ["sh", "-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"'"#, "editor", path].map(str::to_owned)
}

#[derive(Clone)]
pub struct Client {
    pub places: Places,
    pub caller: Caller,
}

impl Client {
    pub fn from_env() -> Result<Self> {
        Ok(Self { places: Places::from_env()?, caller: caller::identify() })
    }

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

    /// `None` if there is no daemon. None is started.
    pub fn call_if_running<Op: Operation>(&self, request: Op) -> Result<Option<Op::Reply>> {
        let exchange = Exchange::begin_if_running(self, request, None)?;
        exchange.map(|exchange| exchange.finish(|_| Ok::<(), Error>(()))).transpose()
    }
}
