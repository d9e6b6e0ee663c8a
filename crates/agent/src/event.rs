//! What the engine tells a face.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};
use ttypool_config::agent::Mode;
use ttypool_protocol::Error;
use ttypool_protocol::agent::Outcome;

use crate::conversation::{Call, Message, Usage};

pub enum Event {
    /// A conversation has begun or been resumed, with what has been said in it.
    Opened(Facts, Vec<Entry>),
    Changed(Facts),
    TurnBegan {
        prompt: String,
        log: PathBuf,
    },
    /// More of the answer.
    Text(String),
    /// The answer so far has broken off, and is being asked for again.
    Retracted,
    /// What is being waited for.
    Activity(String),
    Show(Entry),
    Wrote(PathBuf),
    Todos(Vec<Todo>),
    /// A face that drops the sender has nobody to ask.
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
    /// Markdown.
    Reply(String),
    Call {
        title: String,
        is_nested: bool,
    },
    Output {
        text: String,
        is_error: bool,
    },
    /// All of what is to be approved.
    Proposal {
        text: String,
        is_diff: bool,
    },
    /// What a slash command says.
    Report(String),
    Notice(String),
    Failure(Error),
}

#[derive(Debug, Clone)]
pub struct Facts {
    pub id: String,
    pub file: PathBuf,
    pub mode: Mode,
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
    /// Any other question may be answered in the person's own words.
    pub is_approval: bool,
    /// All of what is to be approved, of which `text` may be only the start.
    pub proposal: Option<Entry>,
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    /// From 0.
    Option(usize),
    Words(String),
    Declined,
}

#[derive(Clone)]
pub struct Events(pub mpsc::UnboundedSender<Event>);

impl Events {
    pub fn send(&self, event: Event) {
        // With the face gone, the process is on its way out.
        let _ = self.0.send(event);
    }

    pub fn show(&self, entry: Entry) {
        self.send(Event::Show(entry));
    }

    /// `None` if there is nobody to ask.
    pub async fn ask(&self, question: Question) -> Option<Answer> {
        let (sender, answer) = oneshot::channel();
        self.send(Event::Ask(question, sender));
        let answer = answer.await.ok();
        self.send(Event::Answered);
        answer
    }
}

impl Entry {
    /// As plain text, which may still hold escapes.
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

impl Facts {
    pub fn welcome(&self) -> String {
        let approval =
            if self.asks_approval { "" } else { "\nApproval is off: every tool runs unasked." };
        format!(
            "ttypool agent · {} · {}\n{}\nConversation {}{approval}\n/help lists the commands.",
            self.mode.name(),
            self.model,
            self.directory.display(),
            self.id,
        )
    }
}

/// Turns saved messages into the entries of a transcript.
pub fn entries(messages: &[Message]) -> Vec<Entry> {
    let (mut entries, mut calls) = (Vec::new(), [].iter());
    for message in messages {
        match message {
            Message::User { text } => entries.push(Entry::Prompt(text.clone())),
            Message::Summary { text } => entries.push(Entry::Notice(text.clone())),
            Message::Assistant(said) => {
                entries.extend((!said.text.is_empty()).then(|| Entry::Reply(said.text.clone())));
                calls = said.calls.iter();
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
