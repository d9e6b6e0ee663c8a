//! `ttypool ipc`.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use ttypool_client::KeeperConnection;
use ttypool_protocol::keeper::{Reply, Request};
use ttypool_protocol::launch::{KEEPER_SOCKET, PANE_TOKEN};
use ttypool_protocol::{Code, Error};
use ttypool_status::agent_event::{AgentEvent, HOOK_SOURCE, MAX_BYTES};

use crate::output::Outcome;

/// A hook must never hold its agent up.
const PATIENCE: Duration = Duration::from_secs(1);

/// For programs inside a terminal, to tell the pool what they are doing
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  cat event.json | ttypool ipc agent-event")]
pub enum Command {
    /// Report an agent's status: one event of Agent Status Protocol v1, on standard input
    ///
    /// It needs no daemon. Outside a pool terminal it does nothing.
    #[command(after_help = r#"Example:
  echo '{"version":1,"event":"agent.running"}' | ttypool ipc agent-event"#)]
    AgentEvent,
}

impl Command {
    pub fn run(self) -> Outcome {
        let Self::AgentEvent = self;
        let mut bytes = Vec::new();
        let read = io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
        let Some(socket) = std::env::var_os(KEEPER_SOCKET) else { return Ok(0) };
        read.map_err(|error| Error::failed("read standard input", error))?;
        let payload = AgentEvent::parse(&String::from_utf8_lossy(&bytes))?.to_json();
        let token = std::env::var(PANE_TOKEN).unwrap_or_default();
        let request = Request::Hook { token, source: HOOK_SOURCE.to_owned(), payload };
        match KeeperConnection::ask_once(Path::new(&socket), &request, PATIENCE) {
            Ok(Reply::Refused { error }) => Err(error.into()),
            Ok(_) => Ok(0),
            Err(error) => {
                let message = format!("cannot reach this terminal's keeper: {error}");
                Err(Error::new(Code::Unreachable, message)
                    .hint("the terminal may have ended")
                    .into())
            }
        }
    }
}
