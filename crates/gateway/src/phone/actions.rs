//! What the page does. Each action names what the person had before them, so that one which comes
//! late applies to nothing newer.

use serde::Deserialize;
use ttypool_client::Attempt;
use ttypool_protocol::form::FormAnswer;
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{
    Answer, CancelPrompts, Close, ContinueQueue, Delegate, Inbox, InputPart, InterruptTurn,
    ListTemplates, Locate, Operation, Release, Resume, SendInput, SendPrompt, Show, Wake,
};
use ttypool_protocol::session::{Delivery, Session, Verdict};
use ttypool_protocol::terminal::Item;
use ttypool_protocol::{Bytes, Code, Error, PromptId, QuestionId, RequestId, Result};

use super::action_log::Done;
use super::review::ReviewAction;
use super::start::NewWork;
use crate::daemon_client::DaemonClient;

pub const TYPING_TIMEOUT_MS: u64 = 10_000;
/// The page shows a program's start as it goes on, so an action need not wait for its end.
pub const START_TIMEOUT_MS: u64 = 1000;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Answer {
        question: QuestionId,
        option: Option<u32>,
        text: Option<String>,
        #[serde(default)]
        answers: Vec<FormAnswer>,
    },
    Prompt {
        text: String,
    },
    Type {
        parts: Vec<Typed>,
    },
    CancelPrompt {
        prompt: PromptId,
    },
    ContinueQueue,
    Release,
    Delegate,
    Dismiss {
        item: String,
    },
    Interrupt {
        moment: String,
    },
    Close {
        moment: String,
    },
    Wake,
    Resume {
        moment: String,
    },
    Review {
        step: ReviewAction,
    },
    Start {
        work: NewWork,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Typed {
    Text(String),
    Paste(String),
    Key(String),
}

impl From<Typed> for InputPart {
    fn from(typed: Typed) -> Self {
        match typed {
            Typed::Text(text) => Self::Text(Bytes(text.into_bytes())),
            Typed::Paste(text) => Self::Paste(Bytes(text.into_bytes())),
            Typed::Key(name) => Self::Key(name),
        }
    }
}

/// It differs once the program has ended or started again, or its agent has another status.
pub fn moment_of(item: &Item) -> String {
    format!("{:?}", (item.state, item.pid, item.agent.as_ref().map(|agent| agent.since)))
}

pub fn conflict(message: &str) -> Error {
    Error::new(Code::Conflict, message).hint("look at its screen")
}

/// Makes the requests of one action.
pub struct Performer<'a> {
    pub daemon: &'a DaemonClient,
    pub id: RequestId,
    pub attempt: Attempt,
}

impl Performer<'_> {
    /// Makes the request under the action's id, so that it takes effect once.
    pub fn once<Op: Operation>(&self, request: Op) -> Result<Op::Reply> {
        self.daemon.call_once(request, (self.id.clone(), self.attempt))
    }

    /// Refuses an action that was meant for something else than there is now.
    pub fn require_unchanged(&self, is_unchanged: bool, what: &str) -> Result<()> {
        match self.attempt {
            _ if is_unchanged => Ok(()),
            Attempt::First => Err(conflict(&format!("{what} since you looked"))),
            Attempt::Retry => Err(conflict(&format!("{what}, perhaps by an earlier try of this"))),
        }
    }

    fn require_moment(&self, target: &str, moment: &str) -> Result<()> {
        let item = self.daemon.call(Show { target: target.to_owned() })?.item;
        self.require_unchanged(moment_of(&item) == moment, "its status has changed")
    }
}

pub fn delivered(sent: Session) -> Result<Done> {
    match sent.prompt.map(|prompt| prompt.delivery) {
        Some(Delivery::Taken) => Ok(Done::default()),
        Some(Delivery::Queued) => Ok(Done::with_remark("Queued until the agent is ready")),
        Some(Delivery::Typed) => {
            Ok(Done::with_remark("Typed, but nothing shows that the agent has it"))
        }
        _ if sent.question.is_some() => Err(conflict("a question must be answered first")),
        _ => Err(conflict("the agent did not take the prompt")),
    }
}

impl Action {
    pub fn needs_whole_pool(&self) -> bool {
        matches!(self, Self::Start { .. } | Self::Review { step: ReviewAction::Land { .. } })
    }

    /// A request for an absent machine would wait for it, and could not be taken back. So the
    /// machine must first answer one that changes nothing.
    pub fn await_machine(&self, target: &str, daemon: &DaemonClient) -> Result<()> {
        match self {
            Self::Start { .. } => {
                daemon.call(ListTemplates { endpoint: Some(target.into()) }).map(drop)
            }
            // Such an item has no terminal, and is on this machine.
            _ if target.starts_with("epic:") || target.starts_with("worktree:") => Ok(()),
            _ => daemon.call(Locate { target: target.to_owned(), is_peek: true }).map(drop),
        }
    }

    pub fn perform(self, target: String, performer: &Performer<'_>) -> Result<Done> {
        let (daemon, timeout_ms) = (performer.daemon, Some(START_TIMEOUT_MS));
        if let Self::Interrupt { moment } | Self::Close { moment } | Self::Resume { moment } = &self
        {
            performer.require_moment(&target, moment)?;
        }
        match self {
            Self::Answer { question, option, text, answers } => {
                let (question, option) = (Some(question), option.map(|index| index.to_string()));
                let answer = Answer { target, option, question, text, answers, keys: Vec::new() };
                if performer.once(answer)?.result == Verdict::Question {
                    return Err(conflict("the program has not taken it"));
                }
            }
            Self::Prompt { text } => {
                // The shell that an agent has left would run the words as a command.
                let item = daemon.call(Show { target: target.clone() })?.item;
                performer.require_unchanged(item.agent.is_some(), "its agent has gone")?;
                return delivered(daemon.call(SendPrompt {
                    target,
                    command: text.trim_start().starts_with(['/', '!']),
                    text,
                    id: Some(performer.id.clone().into()),
                    timeout_ms: Some(TYPING_TIMEOUT_MS),
                    ..SendPrompt::default()
                })?);
            }
            Self::Type { parts } => {
                let parts = parts.into_iter().map(InputPart::from).collect();
                let input = SendInput { target, parts, patience_ms: TYPING_TIMEOUT_MS };
                if performer.once(input)?.outcome != WriteOutcome::Complete {
                    return Err(conflict("the program did not take all of the input"));
                }
            }
            Self::CancelPrompt { prompt } => {
                daemon.call(CancelPrompts { target, ids: vec![prompt], all: false })?;
            }
            Self::ContinueQueue => drop(daemon.call(ContinueQueue { target })?),
            Self::Release => drop(daemon.call(Release { target })?),
            Self::Delegate => drop(daemon.call(Delegate { target })?),
            Self::Dismiss { item } => drop(daemon.call(Inbox::dismissing(target, Some(item)))?),
            Self::Interrupt { .. } => {
                if performer.once(InterruptTurn { target })?.result == Verdict::StillRunning {
                    return Err(conflict("the agent has not stopped"));
                }
            }
            Self::Close { .. } => drop(performer.once(Close { target })?),
            Self::Wake => drop(performer.once(Wake { target, timeout_ms })?),
            Self::Resume { .. } => {
                performer.once(Resume { target, timeout_ms, origin: daemon.origin()? })?;
            }
            Self::Review { step } => return step.perform(target, performer),
            Self::Start { work } => return work.start(target.into(), performer),
        }
        Ok(Done::default())
    }
}
