//! What the page does to a terminal. The page sends an action again, with the same id, until it
//! hears back or the person stops it.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{
    Answer, CancelPrompts, ContinueQueue, Delegate, Inbox, InputPart, Locate, Release, SendInput,
    SendPrompt,
};
use ttypool_protocol::session::{Delivery, Verdict};
use ttypool_protocol::{Bytes, Code, Error, PromptId, QuestionId, RequestId, Result};

use super::PhoneServer;
use super::action_log::{ActionState, TrackedAction};
use super::guard::{JsonBody, PairedDevice};
use crate::daemon_client::DaemonClient;
use crate::http::Failure;

const TYPING_TIMEOUT_MS: u64 = 10_000;
const MAX_ID_BYTES: usize = 64;

#[derive(Deserialize)]
pub struct ActionId {
    id: String,
    /// When the page first sent the action, by this machine's clock.
    first_tried_at: Option<Timestamp>,
}

/// One try of an action.
#[derive(Deserialize)]
pub struct ActionTry {
    #[serde(flatten)]
    id: ActionId,
    /// The try does not begin after this time, by this machine's clock.
    expires_at: Option<Timestamp>,
    target: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Action {
    /// It always names its question, so that a late tap answers nothing.
    Answer {
        question: QuestionId,
        option: Option<u32>,
        text: Option<String>,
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
    /// It always names its item, so that a late tap dismisses no newer one.
    Dismiss {
        item: String,
    },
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
    /// Carries out the action, and returns what the person should know, if anything.
    fn perform(
        self,
        target: String,
        id: RequestId,
        daemon: &DaemonClient,
    ) -> Result<Option<&'static str>> {
        let conflict = |message| Error::new(Code::Conflict, message).hint("look at its screen");
        match self {
            Self::Answer { question, option, text } => {
                let question = Some(question);
                let option = option.map(|index| index.to_string());
                let answer = Answer { target, option, question, text, keys: Vec::new() };
                if daemon.call_once(answer, id)?.result == Verdict::Question {
                    return Ok(Some("The program ignored the answer, and is still asking"));
                }
            }
            Self::Prompt { text } => {
                let sent = daemon.call(SendPrompt {
                    target,
                    text,
                    id: Some(id.into()),
                    wait: false,
                    command: true,
                    when_ready: false,
                    timeout_ms: Some(TYPING_TIMEOUT_MS),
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
                if daemon
                    .call_once(SendInput { target, parts, patience_ms: TYPING_TIMEOUT_MS }, id)?
                    .outcome
                    != WriteOutcome::Complete
                {
                    return Err(conflict("the program did not take all of the input"));
                }
            }
            Self::CancelPrompt { prompt } => {
                daemon.call(CancelPrompts { target, ids: vec![prompt], all: false })?;
            }
            Self::ContinueQueue => drop(daemon.call(ContinueQueue { target })?),
            Self::Release => drop(daemon.call(Release { target })?),
            Self::Delegate => drop(daemon.call(Delegate { target })?),
            Self::Dismiss { item } => {
                daemon.call(Inbox::dismissing(target, Some(item)))?;
            }
        }
        Ok(None)
    }
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    state: ActionState,
    /// The page sets its idea of this machine's clock by it.
    now: Timestamp,
}

fn report(state: ActionState) -> Json<Report> {
    Json(Report { state, now: ttypool_protocol::now() })
}

impl ActionId {
    /// Returns the action's record, and an id for it that no other device can use.
    fn find(
        &self,
        server: &PhoneServer,
        device: &PairedDevice,
    ) -> Result<(Arc<TrackedAction>, RequestId)> {
        if device.0.grant.read_only {
            return Err(Error::new(Code::Held, "this device may only watch")
                .hint("pair it without --read-only"));
        }
        if !(1..=MAX_ID_BYTES).contains(&self.id.len()) {
            return Err(Error::usage(format!("an action's id needs 1 to {MAX_ID_BYTES} bytes")));
        }
        let id = format!("{}-{}", device.0.id, self.id);
        Ok((server.action_log.find_or_add(&id, self.first_tried_at), id.into()))
    }
}

impl ActionTry {
    /// Carries out the action, unless the try has expired, or the action has been stopped or has
    /// already run.
    fn run(self, tracked: &TrackedAction, id: RequestId, daemon: &DaemonClient) -> Result<()> {
        // A request for an absent machine would wait for it, and could not be taken back. So the
        // machine must first answer one that changes nothing. An epic is no terminal, and is here.
        if !self.target.starts_with("epic:") {
            daemon.call(Locate { target: self.target.clone(), is_peek: true })?;
        }
        let has_expired = self.expires_at.is_some_and(|at| at < ttypool_protocol::now());
        if has_expired || !tracked.begin() {
            return Ok(());
        }
        let performed = self.action.perform(self.target, id, daemon);
        tracked.finish(match &performed {
            Ok(remark) => ActionState::Done { remark: *remark },
            Err(error) if matches!(error.code, Code::Unreachable | Code::Timeout) => {
                ActionState::Unknown
            }
            Err(error) => ActionState::Refused { message: error.message.clone() },
        });
        performed.map(drop)
    }
}

pub(super) async fn act(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(attempt): JsonBody<ActionTry>,
) -> Result<Json<Report>, Failure> {
    let attempt = ActionTry { target: device.allowed_target(attempt.target)?, ..attempt };
    let (tracked, id) = attempt.id.find(&server, &device)?;
    if !matches!(tracked.settled().await, ActionState::Done { .. }) {
        // The action has a task of its own, so that its result is recorded even if the page hangs
        // up.
        let own_tracked = Arc::clone(&tracked);
        let run = async move {
            server.with_daemon(move |daemon| attempt.run(&own_tracked, id, daemon)).await
        };
        tokio::spawn(run).await.map_err(|error| Error::failed("finish the action", error))??;
    }
    Ok(report(tracked.settled().await))
}

/// Makes sure that the action does not run from now on, and says whether it already has.
pub(super) async fn stop(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(id): JsonBody<ActionId>,
) -> Result<Json<Report>, Failure> {
    let (tracked, _) = id.find(&server, &device)?;
    tracked.stop();
    Ok(report(tracked.settled().await))
}
