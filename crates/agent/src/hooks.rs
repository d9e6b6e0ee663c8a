//! Telling the pool what the agent does, as the hooks of any other agent would.
//! `crates/status/agents/agent/agent.toml` says what each event means.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use ttypool_client::KeeperConnection;
use ttypool_protocol::keeper::{MAX_HOOK_BYTES, Request};
use ttypool_protocol::launch::{KEEPER_SOCKET, PANE_TOKEN};
use ttypool_status::adapter;
use ttypool_status::launch_event::{self, LaunchEvent};

use crate::event::{Entry, Event, Facts};
use crate::options::{Face, Options};
use crate::text;

/// Of the agent's file, its template, and itself as a caller.
pub const NAME: &str = "agent";
/// The option with which a person answers in their own words.
pub const OWN_WORDS: &str = "Something else";
/// What an approval's hook holds beside its proposal.
const ROOM_FOR_QUESTION: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(1);
/// JSON's escapes need room too.
const MAX_TEXT_BYTES: usize = MAX_HOOK_BYTES / 3;

pub struct Reporter {
    socket: PathBuf,
    token: String,
    /// What starts this agent again, less its mode.
    command: Vec<String>,
    facts: Option<Facts>,
    /// The answer so far, which is the reply unless a call follows it.
    said: String,
}

impl Reporter {
    /// `None` outside the pool, and for an agent that another has started, which has no terminal.
    pub fn new(face: &Face, options: &Options) -> Option<Self> {
        let socket = std::env::var_os(KEEPER_SOCKET).filter(|_| std::io::stderr().is_terminal())?;
        let binary = ttypool_os::process::installed_executable().ok()?;
        let mut command = vec![binary.to_string_lossy().into_owned(), "agent".to_owned()];
        command.extend(matches!(face, Face::Repl).then(|| "repl".to_owned()));
        command.extend(options.ignore_approval.then(|| "-I".to_owned()));
        let config = options.config.as_ref().map(|path| path.display().to_string());
        for (flag, value) in [("--model", options.model.clone()), ("--config", config)] {
            command.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
        }
        let token = std::env::var(PANE_TOKEN).unwrap_or_default();
        Some(Self { socket: socket.into(), token, command, facts: None, said: String::new() })
    }

    pub fn observe(&mut self, event: &Event) {
        let cut = |text: &str| text::without_middle(text, MAX_TEXT_BYTES);
        match event {
            Event::Opened(facts, history) => {
                self.announce(facts, !history.is_empty());
                self.hook("ready", json!({}));
            }
            Event::TurnBegan { prompt, .. } => self.hook("prompt", json!({"text": cut(prompt)})),
            Event::Text(more) => self.said += more,
            Event::Retracted => self.said.clear(),
            Event::Show(entry @ (Entry::Call { .. } | Entry::Output { .. })) => {
                let text = format!("{}\n{}", std::mem::take(&mut self.said), entry.text());
                self.hook("tool", json!({"text": cut(&text::shown(text.trim()))}));
            }
            Event::Todos(todos) => self.hook("todos", json!({"todos": todos})),
            Event::Ask(question, _) => {
                let mut options = question.options.clone();
                options.extend(
                    (!question.is_approval && !options.is_empty()).then(|| OWN_WORDS.into()),
                );
                let event = if question.is_approval { "approval" } else { "question" };
                let proposal = question.proposal.as_ref().and_then(as_request);
                let text = cut(&question.text);
                self.hook(event, json!({"text": text, "options": options, "proposal": proposal}));
            }
            Event::Answered => self.hook("answered", json!({})),
            Event::TurnEnded(turn) => {
                self.said.clear();
                let (reply, error) = (turn.reply.as_deref().map(cut), turn.error.as_ref());
                let text = error.map(|error| &error.message);
                self.hook("stop", json!({"outcome": turn.outcome, "reply": reply, "text": text}));
            }
            _ => {}
        }
    }

    fn announce(&mut self, facts: &Facts, is_resumed: bool) {
        if self.facts.replace(facts.clone()).is_some() {
            return;
        }
        // A saved conversation knows its own mode.
        let mut command = self.command.clone();
        command.extend(if is_resumed {
            ["--resume".to_owned(), facts.id.clone()]
        } else {
            ["--agent".to_owned(), facts.mode.name().to_owned()]
        });
        let launch = LaunchEvent {
            agent: NAME.to_owned(),
            pid: std::process::id(),
            command,
            cwd: facts.directory.to_str().map(str::to_owned),
            transcript_root: None,
            directories: Default::default(),
        };
        self.send(launch_event::HOOK_SOURCE.to_owned(), &json!(launch));
    }

    fn hook(&self, event: &str, mut payload: Value) {
        if let Some(facts) = &self.facts {
            (payload["session"], payload["file"]) = (json!(facts.id), json!(facts.file.to_str()));
        }
        self.send(adapter::hook_source(NAME, event), &payload);
    }

    fn send(&self, source: String, payload: &Value) {
        let request =
            Request::Hook { token: self.token.clone(), source, payload: payload.to_string() };
        // The work goes on whether or not the keeper hears of it.
        let _ = KeeperConnection::ask_once(&self.socket, &request, PATIENCE);
    }
}

/// `None` if it is too large for a hook. It is never cut, since a part must not pass for the whole.
fn as_request(proposal: &Entry) -> Option<Value> {
    let Entry::Proposal { text, is_diff } = proposal else { return None };
    let request = if *is_diff { json!({"diff": text}) } else { json!({"text": text}) };
    (request.to_string().len() + ROOM_FOR_QUESTION <= MAX_HOOK_BYTES).then_some(request)
}
