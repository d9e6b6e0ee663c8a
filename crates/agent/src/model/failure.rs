//! Why a request failed, and what can be done about it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;
use ttypool_protocol::{Code, Error};

use super::Provider;
use crate::text;

const MAX_MESSAGE_CHARS: usize = 400;
/// These phrases mean that a request is too long. No HTTP status says so, and each server has its
/// own words.
const TOO_LONG: [&str; 10] = [
    "prompt is too long",
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "context limit",
    "exceeds max length",
    "tokens_too_long",
    "request_too_large",
    "exceeds the maximum number of tokens",
];
/// These phrases, from OpenAI, Anthropic and z.ai, mark a 429 that no wait will lift.
const OUT_OF_CREDIT: [&str; 3] = ["insufficient_quota", "enforced_spend_limit_reached", "\"1113\""];
const NO_SUCH_MODEL: [&str; 3] = ["model_not_found", "not a valid model", "unknown model"];
const STALE_THINKING: [&str; 4] =
    ["`thinking`", "thinking block", "signature", "encrypted content"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FailureKind {
    /// Another try may succeed.
    Temporary,
    RateLimited,
    TooLong,
    NoSuchModel,
    /// The server will not take back the thinking that it has signed.
    StaleThinking,
    Permanent,
}

#[derive(Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub error: Error,
    pub retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { kind: FailureKind::Permanent, error, retry_after: None }
    }
}

impl Failure {
    pub fn permanent(message: impl Into<String>, hint: &str) -> Self {
        Error::new(Code::Failed, message).hint(hint).into()
    }

    pub fn temporary(message: impl Into<String>) -> Self {
        Self {
            kind: FailureKind::Temporary,
            ..Self::permanent(message, "the conversation is saved; try again")
        }
    }

    pub(super) fn of_connection(
        error: &(dyn std::error::Error + 'static),
        provider: &Provider,
    ) -> Self {
        // Only the innermost error is shown. The outer ones repeat the URL, which may hold a
        // secret.
        let cause =
            std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        let failure = Self::temporary(format!(
            "the connection to {} failed: {}",
            provider.address(),
            provider.secrets.hide(&cause.to_string())
        ));
        Self {
            error: failure.error.hint("check the network, the server and agent.base_url"),
            ..failure
        }
    }

    /// Classifies an error that the server sent. One that came inside a stream has no `status`.
    pub(super) fn of_answer(status: Option<u16>, body: &str, provider: &Provider) -> Self {
        let lower = body.to_lowercase();
        let body = provider.secrets.hide(body);
        let says_any = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let check_key = match provider.key_variable.as_str() {
            "" => "name the variable that holds its key in agent.api_key_env".to_owned(),
            name => format!("check the key in {name}, and start the agent again"),
        };
        let (kind, hint) = match status {
            Some(401 | 403) => (FailureKind::Permanent, check_key.as_str()),
            _ if status == Some(402) || says_any(&OUT_OF_CREDIT) => {
                (FailureKind::Permanent, "check the account's credit and plan")
            }
            _ if status == Some(429) || says_any(&["rate_limit"]) => {
                (FailureKind::RateLimited, "the conversation is saved; try again later")
            }
            _ if status == Some(413) || says_any(&TOO_LONG) => {
                (FailureKind::TooLong, "shorten the prompt, or use a model with a larger window")
            }
            _ if status == Some(404) || says_any(&NO_SUCH_MODEL) => {
                (FailureKind::NoSuchModel, "check agent.model and agent.base_url")
            }
            Some(400) if says_any(&STALE_THINKING) => {
                (FailureKind::StaleThinking, "/compact or /clear leaves its thinking out")
            }
            None | Some(408 | 409 | 500..) => {
                (FailureKind::Temporary, "the conversation is saved; try again")
            }
            Some(_) => (FailureKind::Permanent, "check agent.model and agent.base_url"),
        };
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let words = [&json["error"]["message"], &json["message"], &json["error"], &json["detail"]];
        let words = words.into_iter().find_map(Value::as_str).unwrap_or(&body);
        let status = status.map_or("with an error".to_owned(), |status| status.to_string());
        let message = format!(
            "{} answered {status}: {}",
            provider.name,
            text::headline(words, MAX_MESSAGE_CHARS)
        );
        Self { kind, ..Self::permanent(message, hint) }
    }
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| Duration::try_from_secs_f64(header(name)?.parse().ok()?).ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        Some(date.duration_since(ttypool_protocol::now()).try_into().unwrap_or_default())
    };
    number("retry-after-ms")
        .map(|ms| ms / 1000)
        .or_else(|| number("retry-after"))
        .or_else(until_date)
}
