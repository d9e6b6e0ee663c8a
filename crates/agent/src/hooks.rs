//! Tells the pool what the agent does, as the hooks of any other agent would.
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

use crate::event::{ConversationInfo, Entry, Event, Question, Subject};
use crate::options::{Face, Options};
use crate::text;

/// The name of this agent in the pool: in its status file, as a template, and as a caller.
pub const NAME: &str = "agent";
/// The option with which the user answers in their own words.
pub const OWN_WORDS: &str = "Something else";
/// The bytes that an approval's hook keeps free for everything but its proposal.
const ROOM_FOR_QUESTION: usize = 16 << 10;
const HOOK_TIMEOUT: Duration = Duration::from_secs(1);
/// A text may fill only a third of a hook, because JSON's escapes need room too.
const MAX_TEXT_BYTES: usize = MAX_HOOK_BYTES / 3;

pub struct HookReporter {
    socket: PathBuf,
    token: String,
    /// The command that starts this agent again, without `--agent` or `--resume`.
    command: Vec<String>,
    info: Option<ConversationInfo>,
    /// The answer so far, which is the reply unless a call follows it.
    answer: String,
}

impl HookReporter {
    /// Returns `None` outside the pool. It does so too for an agent that another agent has started,
    /// since that one has no terminal.
    pub fn new(face: &Face, options: &Options) -> Option<Self> {
        if !std::io::stderr().is_terminal() {
            return None;
        }
        let socket = std::env::var_os(KEEPER_SOCKET)?;
        let binary = ttypool_os::process::installed_executable().ok()?;
        let mut command = vec![binary.to_string_lossy().into_owned(), "agent".to_owned()];
        command.extend(matches!(face, Face::Repl).then(|| "repl".to_owned()));
        command.extend(options.ignore_approval.then(|| "-I".to_owned()));
        let config = options.config.as_ref().map(|path| path.display().to_string());
        for (flag, value) in [("--model", options.model.clone()), ("--config", config)] {
            command.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
        }
        // A resume drops what follows `--`, which for other agents is a prompt.
        let acp = shlex::try_join(options.acp_command.iter().map(String::as_str)).ok()?;
        command.extend((!acp.is_empty()).then(|| format!("--acp={acp}")));
        let token = std::env::var(PANE_TOKEN).unwrap_or_default();
        Some(Self { socket: socket.into(), token, command, info: None, answer: String::new() })
    }

    pub fn observe(&mut self, event: &Event) {
        let cut = |text: &str| text::without_middle(text, MAX_TEXT_BYTES);
        match event {
            Event::Opened(info, history) => {
                self.announce(info, history);
                self.hook("ready", json!({}));
            }
            Event::TurnBegan { prompt, .. } => self.hook("prompt", json!({"text": cut(prompt)})),
            Event::Text(more) => self.answer += more,
            Event::Retracted => self.answer.clear(),
            Event::Show(entry @ (Entry::Call { .. } | Entry::Output { .. })) => {
                let text = format!("{}\n{}", std::mem::take(&mut self.answer), entry.text());
                self.hook("tool", json!({"text": cut(&text::printable(text.trim()))}));
            }
            Event::Todos(todos) => self.hook("todos", json!({"todos": todos})),
            Event::Ask(question, _) => {
                let mut options = question.options.clone();
                options.extend(
                    (!question.is_approval && !options.is_empty()).then(|| OWN_WORDS.into()),
                );
                let event = if question.is_approval { "approval" } else { "question" };
                let proposal = as_request(question);
                let tool = question.subject.as_ref().map(|subject| match subject {
                    Subject::Command => "Bash",
                    Subject::ConfinedCommand => ttypool_policy::CONFINED_BASH,
                    Subject::File(_) => "Edit",
                });
                let text = cut(&question.text);
                self.hook(
                    event,
                    json!({"text": text, "options": options, "tool": tool, "proposal": proposal}),
                );
            }
            Event::Answered => self.hook("answered", json!({})),
            Event::TurnEnded(turn) => {
                self.answer.clear();
                let reply = turn.reply.as_deref().map(cut);
                let error = turn.error.as_ref();
                let text = error.map(|error| &error.message);
                self.hook("stop", json!({"outcome": turn.outcome, "reply": reply, "text": text}));
            }
            _ => {}
        }
    }

    fn announce(&mut self, info: &ConversationInfo, history: &[Entry]) {
        let is_first = self.info.replace(info.clone()).is_none();
        match info.mode.filter(|_| is_first) {
            // A saved conversation knows its own mode.
            Some(_) if !history.is_empty() => self.tell_of_launch(&["--resume", &info.id]),
            Some(mode) => self.tell_of_launch(&["--agent", mode.name()]),
            None => {}
        }
    }

    /// Until it hears this, the pool takes the process for a plain program, which is ready once quiet.
    pub fn tell_of_launch(&self, arguments: &[&str]) {
        let mut command = self.command.clone();
        command.extend(arguments.iter().map(|word| (*word).to_owned()));
        let directory = std::env::current_dir().ok();
        let launch = LaunchEvent {
            agent: NAME.to_owned(),
            pid: std::process::id(),
            command,
            cwd: directory.and_then(|directory| directory.to_str().map(str::to_owned)),
            transcript_root: None,
            directories: Default::default(),
        };
        self.send(launch_event::HOOK_SOURCE.to_owned(), &json!(launch));
    }

    fn hook(&self, event: &str, mut payload: Value) {
        if let Some(info) = &self.info {
            payload["session"] = json!(info.id);
            payload["file"] = json!(info.file.as_ref().and_then(|file| file.to_str()));
        }
        self.send(adapter::hook_source(NAME, event), &payload);
    }

    fn send(&self, source: String, payload: &Value) {
        let request =
            Request::Hook { token: self.token.clone(), source, payload: payload.to_string() };
        // The work goes on whether or not the keeper hears of it.
        let _ = KeeperConnection::ask_once(&self.socket, &request, HOOK_TIMEOUT);
    }
}

/// Returns the proposal as a hook carries it, or `None` if it is too large. It is never cut,
/// because the user must not approve a part in the belief that it is the whole.
fn as_request(question: &Question) -> Option<Value> {
    let Some(Entry::Proposal { text, .. }) = &question.proposal else { return None };
    let request = match &question.subject {
        Some(Subject::Command | Subject::ConfinedCommand) => json!({"command": text}),
        Some(Subject::File(path)) => json!({"diff": text, "file_path": path.to_str()}),
        None => json!({"text": text}),
    };
    (request.to_string().len() + ROOM_FOR_QUESTION <= MAX_HOOK_BYTES).then_some(request)
}
