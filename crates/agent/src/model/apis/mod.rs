//! The APIs that providers speak. Each writes a request, and reads the events of its answer.

mod anthropic;
mod chat;
mod chunks;
mod gemini;
mod ollama;
mod responses;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use self::chunks::CallReader;
use super::turns::Turn;
use super::{Provider, Request};
use crate::conversation::{AssistantMessage, Usage};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    /// OpenAI's Responses.
    Responses,
    /// OpenAI's Chat Completions, which most other servers speak.
    Chat,
    Gemini,
    Ollama,
}

impl Api {
    pub(super) fn speaker(self) -> &'static dyn Speaker {
        match self {
            Self::Anthropic => &anthropic::Messages,
            Self::Responses => &responses::Responses,
            Self::Chat => &chat::Chat,
            Self::Gemini => &gemini::Gemini,
            Self::Ollama => &ollama::Ollama,
        }
    }
}

pub struct Outgoing<'a> {
    pub request: &'a Request<'a>,
    pub provider: &'a Provider,
    pub turns: &'a [Turn<'a>],
    pub max_tokens: Option<u32>,
}

/// What the events of an answer have told so far.
#[derive(Default)]
pub struct Streamed {
    pub message: AssistantMessage,
    pub calls: CallReader,
    pub usage: Usage,
    pub ending: Option<Ending>,
    /// The stream has said that nothing follows.
    pub is_closed: bool,
    /// The latest event was a piece of the model's thinking.
    pub is_thinking: bool,
}

pub enum Ending {
    Whole,
    /// A limit or a refusal has stopped the model, for this reason.
    CutOff(String),
    /// The server has failed, and another try may succeed.
    Broken(String),
}

pub trait Speaker {
    /// Returns the path below the API's root, and the body.
    fn write(&self, outgoing: &Outgoing) -> (String, Value);

    fn read(&self, event: &Value, streamed: &mut Streamed);

    fn sign(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.bearer_auth(key)
    }

    /// The path of the list of models.
    fn models_path(&self) -> &'static str {
        "models"
    }

    fn model_names(&self, listed: &Value) -> Vec<String> {
        let usable = list(&listed["data"]).iter().filter(|model| model["lifecycle"] != "retired");
        usable.map(|model| text(&model["id"]).to_owned()).collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Adds to the text in a field.
fn append(field: &mut Value, more: &Value) {
    match field {
        Value::String(own) => own.push_str(text(more)),
        _ => *field = more.clone(),
    }
}

/// Leaves out the fields that are null or empty lists, which several servers refuse.
fn without_blanks(mut object: Value) -> Value {
    let is_blank = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    object.as_object_mut().into_iter().for_each(|own| own.retain(|_, value| !is_blank(value)));
    object
}

/// The tools as Chat Completions and Ollama take them.
fn function_tools(request: &Request) -> Value {
    let described = request.tools.iter().map(|tool| {
        let function =
            json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
        json!({"type": "function", "function": function})
    });
    described.collect()
}
