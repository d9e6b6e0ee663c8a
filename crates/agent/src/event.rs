//! The events in which the engine tells a face of its work, and the values that they carry.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};
use ttypool_config::agent::Mode;
use ttypool_protocol::Error;
use ttypool_protocol::agent::Outcome;

use crate::conversation::{Call, Message, Usage};

pub enum Event {
    /// A conversation has begun or been resumed. The entries are what has been said in it so far.
    Opened(ConversationInfo, Vec<Entry>),
    Changed(ConversationInfo),
    TurnBegan {
        prompt: String,
        log: PathBuf,
    },
    /// The next piece of the model's answer has arrived.
    Text(String),
    /// The answer so far has broken off, and is being asked for again.
    Retracted,
    /// The engine has begun to wait for something, which the text names for the spinner.
    Activity(String),
    Show(Entry),
    Wrote(PathBuf),
    Todos(Vec<Todo>),
    /// The user is asked a question. A face that has nobody to ask drops the sender.
    Ask(Question, oneshot::Sender<Answer>),
    Answered,
    TurnEnded(Turn),
    /// The engine is done with the line that it was given.
    Ready,
    Exit,
}

/// One part of a transcript.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Prompt(String),
    /// The model's answer, in Markdown.
    Reply(String),
    Call {
        title: String,
        is_nested: bool,
    },
    Output {
        text: String,
        is_error: bool,
    },
    /// The whole command, diff or arguments that the user is asked to approve.
    Proposal {
        text: String,
        is_diff: bool,
    },
    /// The output of a slash command.
    Report(String),
    Notice(String),
    Failure(Error),
}

/// What a face shows about the open conversation, in its welcome and its dock.
#[derive(Debug, Clone)]
pub struct ConversationInfo {
    pub id: String,
    /// An ACP agent has neither of these two.
    pub file: Option<PathBuf>,
    pub mode: Option<Mode>,
    pub model: String,
    pub directory: PathBuf,
    pub asks_approval: bool,
    pub context_percent: u64,
}

/// The result of one turn, which `agent run --json` prints.
#[derive(Debug, Clone, Serialize)]
pub struct Turn {
    /// How the turn ended.
    pub outcome: Outcome,
    /// The model's last answer, if the turn completed.
    pub reply: Option<String>,
    /// Why the turn failed, if it did.
    pub error: Option<Error>,
    /// The id of the conversation, which `--resume` takes.
    pub conversation: String,
    /// The path of the turn's log.
    pub log: PathBuf,
    /// The tokens that the turn used, with those of its subagents.
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    #[serde(alias = "in-progress")]
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

#[derive(Debug, Clone)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    /// Whether this asks for approval. Any other question may be answered in the user's own words.
    pub is_approval: bool,
    /// The whole of what is to be approved. `text` may hold only its start.
    pub proposal: Option<Entry>,
    /// What the proposal is for, if the pool's policy can judge that.
    pub subject: Option<Subject>,
}

/// What an approval is for.
#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    /// The proposal is a command line.
    Command,
    /// The proposal is a command line that will run confined.
    ConfinedCommand,
    /// The proposal is a diff of this file.
    File(PathBuf),
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    /// The index of the chosen option, counted from 0.
    Option(usize),
    Words(String),
    Declined,
}

/// The sending end of the channel from the engine to the face.
#[derive(Clone)]
pub struct Events(pub mpsc::UnboundedSender<Event>);

impl Events {
    pub fn send(&self, event: Event) {
        // Sending fails only if the face has gone, and then the process is about to exit.
        let _ = self.0.send(event);
    }

    pub fn show(&self, entry: Entry) {
        self.send(Event::Show(entry));
    }

    /// Asks the user and waits for the answer. Returns `None` if there is nobody to ask.
    pub async fn ask(&self, question: Question) -> Option<Answer> {
        let (sender, answer) = oneshot::channel();
        self.send(Event::Ask(question, sender));
        let answer = answer.await.ok();
        self.send(Event::Answered);
        answer
    }
}

impl Entry {
    /// Returns the entry as plain text, which may still hold escape sequences.
    pub fn text(&self) -> String {
        match self {
            Self::Prompt(text) => format!("» {text}"),
            Self::Call { title, is_nested } => {
                format!("{}• {title}", if *is_nested { "  " } else { "" })
            }
            Self::Failure(error) => format!("error: {}\nhint: {}", error.message, error.hint),
            Self::Reply(text)
            | Self::Output { text, .. }
            | Self::Proposal { text, .. }
            | Self::Report(text)
            | Self::Notice(text) => text.trim_end().to_owned(),
        }
    }
}

impl ConversationInfo {
    pub fn mode_name(&self) -> &'static str {
        self.mode.map_or("ACP", |mode| mode.name())
    }

    pub fn welcome(&self) -> String {
        let approval =
            if self.asks_approval { "" } else { "\nApproval is off: every tool runs unasked." };
        format!(
            "ttypool agent · {} · {}\n{}\nConversation {}{approval}\n/help lists the commands.",
            self.mode_name(),
            self.model,
            self.directory.display(),
            self.id,
        )
    }
}

/// Turns saved messages into the entries of a transcript.
pub fn entries(messages: &[Message]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut calls = [].iter();
    for message in messages {
        match message {
            Message::User { text, .. } => entries.push(Entry::Prompt(text.clone())),
            Message::Summary { text } => entries.push(Entry::Notice(text.clone())),
            Message::Assistant(answer) => {
                entries
                    .extend((!answer.text.is_empty()).then(|| Entry::Reply(answer.text.clone())));
                calls = answer.calls.iter();
            }
            Message::Tool { text, is_error, .. } => {
                let title = calls.next().map(Call::title);
                entries.extend(title.map(|title| Entry::Call { title, is_nested: false }));
                entries.push(Entry::Output { text: text.clone(), is_error: *is_error });
            }
        }
    }
    entries
}
