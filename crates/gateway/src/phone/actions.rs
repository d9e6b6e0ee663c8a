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

use super::Site;
use super::guard::{Paired, Sent};
use super::orders::{Fate, Order};
use crate::http::Failure;
use crate::line::Line;

const PATIENCE_MS: u64 = 10_000;
const MAX_ID_BYTES: usize = 64;

#[derive(Deserialize)]
pub struct OrderId {
    id: String,
    /// When the page first sent the order, by this machine's clock.
    first_tried_at: Option<Timestamp>,
}

/// One try of an order.
#[derive(Deserialize)]
pub struct Try {
    #[serde(flatten)]
    order: OrderId,
    /// It does not begin after this, by this machine's clock.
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
    /// Gives what the person should know, if anything.
    fn perform(self, target: String, id: RequestId, line: &Line) -> Result<Option<&'static str>> {
        let conflict = |message| Error::new(Code::Conflict, message).hint("look at its screen");
        match self {
            Self::Answer { question, option, text } => {
                let (question, option) = (Some(question), option.map(|index| index.to_string()));
                let answer = Answer { target, option, question, text, keys: Vec::new() };
                if line.call_once(answer, id)?.result == Verdict::Question {
                    return Ok(Some("The program ignored the answer, and is still asking"));
                }
            }
            Self::Prompt { text } => {
                let sent = line.call(SendPrompt {
                    target,
                    text,
                    id: Some(id.into()),
                    wait: false,
                    command: true,
                    timeout_ms: Some(PATIENCE_MS),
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
            Self::CancelPrompt { prompt } => {
                line.call(CancelPrompts { target, ids: vec![prompt], all: false })?;
            }
            Self::ContinueQueue => drop(line.call(ContinueQueue { target })?),
            Self::Release => drop(line.call(Release { target })?),
            Self::Delegate => drop(line.call(Delegate { target })?),
            Self::Dismiss { item } => {
                line.call(Inbox::dismissing(target, Some(item)))?;
            }
        }
        Ok(None)
    }
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    fate: Fate,
    /// The page sets its idea of this machine's clock by it.
    now: Timestamp,
}

fn report(fate: Fate) -> Json<Report> {
    Json(Report { fate, now: ttypool_protocol::now() })
}

impl OrderId {
    /// Gives the order, and an id for it that no other device can use.
    fn find(&self, site: &Site, device: &Paired) -> Result<(Arc<Order>, RequestId)> {
        if device.0.grant.read_only {
            return Err(Error::new(Code::Held, "this device may only watch")
                .hint("pair it without --read-only"));
        }
        if !(1..=MAX_ID_BYTES).contains(&self.id.len()) {
            return Err(Error::usage(format!("an action's id needs 1 to {MAX_ID_BYTES} bytes")));
        }
        let id = format!("{}-{}", device.0.id, self.id);
        Ok((site.orders.find_or_add(&id, self.first_tried_at), id.into()))
    }
}

impl Try {
    /// Does nothing if the try has expired, or its order has been stopped or has already run.
    fn run(self, order: &Order, id: RequestId, line: &Line) -> Result<()> {
        // A request for an absent machine would wait for it, and could not be taken back. So the
        // machine must first answer one that changes nothing. An epic is no terminal, and is here.
        if !self.target.starts_with("epic:") {
            line.call(Locate { target: self.target.clone(), is_peek: true })?;
        }
        let has_expired = self.expires_at.is_some_and(|at| at < ttypool_protocol::now());
        if has_expired || !order.begin() {
            return Ok(());
        }
        let performed = self.action.perform(self.target, id, line);
        order.finish(match &performed {
            Ok(remark) => Fate::Done { remark: *remark },
            Err(error) if matches!(error.code, Code::Unreachable | Code::Timeout) => Fate::Unknown,
            Err(error) => Fate::Refused { message: error.message.clone() },
        });
        performed.map(drop)
    }
}

pub(super) async fn act(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
    Sent(attempt): Sent<Try>,
) -> Result<Json<Report>, Failure> {
    let attempt = Try { target: device.aim_at(attempt.target)?, ..attempt };
    let (order, id) = attempt.order.find(&site, &device)?;
    if !matches!(order.settled().await, Fate::Done { .. }) {
        // It has a task of its own, so that its fate is recorded even if the page hangs up.
        let own_order = Arc::clone(&order);
        let run = async move { site.on_line(move |line| attempt.run(&own_order, id, line)).await };
        tokio::spawn(run).await.map_err(|error| Error::failed("finish the action", error))??;
    }
    Ok(report(order.settled().await))
}

/// Makes sure that the order does not run from now on, and says whether it already has.
pub(super) async fn stop(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
    Sent(order): Sent<OrderId>,
) -> Result<Json<Report>, Failure> {
    let (order, _) = order.find(&site, &device)?;
    order.stop();
    Ok(report(order.settled().await))
}
