//! What the page does to a terminal. The page sends an action again, with the same id, until it
//! hears back.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Deserialize;
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{Answer, Delegate, Inbox, InputPart, Release, SendInput, SendPrompt};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::{Bytes, Code, Error, Result};

use super::Site;
use super::guard::{Paired, Sent};
use crate::http::Failure;
use crate::line::Line;

const PATIENCE_MS: u64 = 10_000;
const MAX_ID_BYTES: usize = 64;

#[derive(Deserialize)]
pub struct Order {
    id: String,
    target: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Action {
    /// It always names its question, so that a late tap answers nothing.
    Answer {
        question: String,
        option: Option<u32>,
        text: Option<String>,
    },
    Prompt {
        text: String,
    },
    Type {
        parts: Vec<Typed>,
    },
    Release,
    Delegate,
    Dismiss,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Typed {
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

impl Action {
    /// Gives what the person should know, if anything.
    fn perform(self, target: String, id: String, line: &Line) -> Result<Option<&'static str>> {
        let conflict = |message| Error::new(Code::Conflict, message).hint("look at its screen");
        match self {
            Self::Answer { question, option, text } => {
                let (question, option) = (Some(question), option.map(|index| index.to_string()));
                line.call_once(Answer { target, option, question, text, keys: Vec::new() }, id)?;
            }
            Self::Prompt { text } => {
                let (id, timeout_ms) = (Some(id), Some(PATIENCE_MS));
                let sent = line.call(SendPrompt {
                    target,
                    text,
                    id,
                    wait: false,
                    command: true,
                    timeout_ms,
                })?;
                return match sent.prompt.map(|prompt| prompt.delivery) {
                    Some(Delivery::Taken) => Ok(None),
                    Some(Delivery::Queued) => Ok(Some("Queued until the agent is ready")),
                    Some(Delivery::Typed) => {
                        Ok(Some("Typed, but nothing shows that the agent has it"))
                    }
                    _ if sent.question.is_some() => {
                        Err(conflict("a question must be answered first"))
                    }
                    _ => Err(conflict("the agent did not take the prompt")),
                };
            }
            Self::Type { parts } => {
                let parts = parts.into_iter().map(InputPart::from).collect();
                if line
                    .call_once(SendInput { target, parts, patience_ms: PATIENCE_MS }, id)?
                    .outcome
                    != WriteOutcome::Complete
                {
                    return Err(conflict("the program did not take all of the input"));
                }
            }
            Self::Release => drop(line.call(Release { target })?),
            Self::Delegate => drop(line.call(Delegate { target })?),
            Self::Dismiss => {
                line.call(Inbox::dismissing(target, None))?;
            }
        }
        Ok(None)
    }
}

pub(super) async fn act(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
    Sent(Order { id, target, action }): Sent<Order>,
) -> Result<Json<Option<&'static str>>, Failure> {
    if device.0.grant.read_only {
        return Err(Error::new(Code::Held, "this device may only watch")
            .hint("pair it without --read-only")
            .into());
    }
    if !(1..=MAX_ID_BYTES).contains(&id.len()) {
        return Err(Error::usage(format!("an action's id needs 1 to {MAX_ID_BYTES} bytes")).into());
    }
    let perform = move |line: &Line| {
        let target = device.aim_at(target)?;
        action.perform(target, format!("{}-{id}", device.0.id), line)
    };
    Ok(Json(site.on_line(perform).await?))
}
