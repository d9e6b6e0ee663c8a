//! `ttypool ipc` and `ttypool gemini-hook`.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::json;
use ttypool_client::KeeperConnection;
use ttypool_config::Places;
use ttypool_integration::undo_notes::UndoNotes;
use ttypool_protocol::keeper::{MAX_HOOK_BYTES, Reply, Request};
use ttypool_protocol::launch::{KEEPER_SOCKET, PANE_TOKEN};
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::{adapter, agent_event};

use crate::output::Outcome;

/// How long a hook waits for the keeper. It must never hold its agent up.
const KEEPER_TIMEOUT: Duration = Duration::from_secs(1);

/// For programs inside a terminal, to tell the pool what they are doing
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  cat event.json | ttypool ipc agent-event")]
pub enum Command {
    AgentEvent(AgentEvent),
}

/// Report an agent's status: one JSON event on standard input
///
/// It needs no daemon. Outside a pool terminal it does nothing.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"version":1,"event":"agent.running"}' | ttypool ipc agent-event
  ttypool ipc agent-event --adapter=codex SessionStart"#)]
pub struct AgentEvent {
    /// Read the payload of this agent's own hook, not Agent Status Protocol v1; always exits 0
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    /// The hook's name, for payloads that do not hold it
    #[arg(requires = "adapter")]
    event: Option<String>,
}

impl Command {
    pub fn run(self) -> Outcome {
        let Self::AgentEvent(event) = self;
        event.run()
    }
}

impl AgentEvent {
    pub fn gemini() -> Self {
        Self { adapter: Some("gemini".to_owned()), event: None }
    }

    /// The usual line of a hook is read by hand. That is quicker, and no stray word in it can
    /// give exit code 2, which most agents take as an order to stop.
    pub fn from_hook_line(words: &[OsString]) -> Option<Self> {
        let words: Vec<_> = words.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let (adapter, rest) = match words.as_slice() {
            _ if words.contains(&"--help") || words.contains(&"-h") => return None,
            ["gemini-hook", rest @ ..] => ("gemini", rest),
            ["ipc", "agent-event", "--adapter", name, rest @ ..] => (*name, rest),
            ["ipc", "agent-event", flag, rest @ ..] => (flag.strip_prefix("--adapter=")?, rest),
            _ => return None,
        };
        let event = rest.iter().find(|word| !word.starts_with('-')).map(|word| (*word).to_owned());
        Some(Self { adapter: Some(adapter.to_owned()), event })
    }

    pub fn run(self) -> Outcome {
        let mut bytes = Vec::new();
        let read = io::stdin().take(MAX_HOOK_BYTES as u64 + 1).read_to_end(&mut bytes);
        let payload = String::from_utf8_lossy(&bytes);
        if let Some(adapter) = self.adapter {
            if bytes.len() > MAX_HOOK_BYTES {
                // The agent may not expect a broken pipe.
                let _ = io::copy(&mut io::stdin().take(64 << 20), &mut io::sink());
            } else {
                let source = adapter::hook_source(&adapter, &self.event.unwrap_or_default());
                let _ = tell_keeper(source, payload.to_string());
                tell_of_undos(&adapter, &payload);
            }
        } else if std::env::var_os(KEEPER_SOCKET).is_some() {
            read.map_err(|error| Error::failed("read standard input", error))?;
            let payload = agent_event::AgentEvent::parse(&payload)?.to_json();
            tell_keeper(agent_event::HOOK_SOURCE.to_owned(), payload)?;
        }
        Ok(0)
    }
}

/// Answers the hook of a prompt with the undos that the agent has not heard of, if there are any.
fn tell_of_undos(adapter: &str, payload: &str) -> Option<()> {
    let notes = UndoNotes::of_this_terminal().filter(|notes| !notes.untold().is_empty())?;
    let (agents, _) = ttypool_integration::load_agents(&Places::from_env().ok()?);
    let payload: serde_json::Value = serde_json::from_str(payload).ok()?;
    let event = agents.named(adapter)?.context_event();
    if payload["hook_event_name"] != event {
        return None;
    }
    let context = json!({"hookEventName": event, "additionalContext": notes.take_untold()});
    writeln!(io::stdout(), "{}", json!({"hookSpecificOutput": context})).ok()
}

pub fn tell_keeper(source: String, payload: String) -> Result<()> {
    let Some(socket) = std::env::var_os(KEEPER_SOCKET) else { return Ok(()) };
    let token = std::env::var(PANE_TOKEN).unwrap_or_default();
    let request = Request::Hook { token, source, payload };
    match KeeperConnection::ask_once(Path::new(&socket), &request, KEEPER_TIMEOUT) {
        Ok(Reply::Refused { error }) => Err(error),
        Ok(_) => Ok(()),
        Err(error) => {
            let message = format!("cannot reach this terminal's keeper: {error}");
            Err(Error::new(Code::Unreachable, message).hint("the terminal may have ended"))
        }
    }
}
