//! The messages of a conversation, kept in an order that every provider accepts.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ttypool_config::agent::Mode;

use crate::text;

const MAX_TITLE_CHARS: usize = 160;
/// A call's title shows the first of these arguments that the call has.
const SUBJECTS: [&str; 9] = [
    "command",
    "file_path",
    "pattern",
    "url",
    "skill",
    "description",
    "prompt",
    "target",
    "targets",
];
const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: u64 = 1600;
const INTERRUPTED: &str =
    "The call was interrupted. It may have run in part, and has not been run again.";
const NOT_BEGUN: &str = "The turn was interrupted before this call, which has not been run.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub directory: PathBuf,
    pub agent: Mode,
    /// The provider and the model that `/model` has chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<(String, String)>,
    /// An estimate of how many tokens the next request will have.
    #[serde(default)]
    pub context_tokens: u64,
    #[serde(default)]
    pub usage: Usage,
    /// `ttypool usage` reads these.
    #[serde(default)]
    pub requests: Vec<ModelRequest>,
    pub messages: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Assistant(AssistantMessage),
    Tool {
        call_id: String,
        text: String,
        is_error: bool,
    },
    /// The model sees this summary in place of all the messages before it.
    Summary {
        text: String,
    },
}

/// One answer of the model, with the tools that it calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AssistantMessage {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// Providers want a model's thinking back with its calls: some as these signed blocks, each in
    /// its own shape, and the others as `reasoning`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thinking: Vec<Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// It names the server, model, instructions and tools for which `thinking` was signed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub bound_to: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// The file, in base64.
    pub data: String,
}

impl Image {
    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// The arguments, as a JSON object. If the model sent anything else, this is that text.
    pub input: Value,
}

/// The tokens that one or more requests used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// This count includes the tokens that were read from the cache, and those written to it.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// One request that a model has answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelRequest {
    pub at: jiff::Timestamp,
    pub model: String,
    pub usage: Usage,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

impl Call {
    /// Describes the call in one line, by its tool and its main argument.
    pub fn title(&self) -> String {
        let Self { name, input, .. } = self;
        let words = |value: &Value| match value {
            Value::Array(words) => {
                words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
            }
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let subject = SUBJECTS.iter().find_map(|key| input.get(key)).map(words).unwrap_or_default();
        text::headline(&format!("{name} {subject}"), MAX_TITLE_CHARS)
    }
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

impl Message {
    pub fn tokens(&self) -> u64 {
        self.images().len() as u64 * TOKENS_PER_IMAGE
            + tokens_in(match self {
                Self::User { text, .. } | Self::Tool { text, .. } | Self::Summary { text } => {
                    text.len()
                }
                Self::Assistant(AssistantMessage { text, calls, .. }) => {
                    text.len()
                        + calls.iter().map(|call| call.input.to_string().len()).sum::<usize>()
                }
            })
    }

    pub fn calls(&self) -> &[Call] {
        match self {
            Self::Assistant(answer) => &answer.calls,
            _ => &[],
        }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } => images,
            _ => &[],
        }
    }

    pub fn prompt(&self) -> Option<&str> {
        match self {
            Self::User { text, .. } => Some(text),
            _ => None,
        }
    }
}

impl Conversation {
    pub fn new(directory: PathBuf, agent: Mode) -> Self {
        let usage = Usage::default();
        let messages = Vec::new();
        Self {
            id: new_id(),
            directory,
            agent,
            model: None,
            context_tokens: 0,
            usage,
            requests: Vec::new(),
            messages,
        }
    }

    pub fn push(&mut self, message: Message) {
        self.context_tokens = self.context_tokens.saturating_add(message.tokens());
        self.messages.push(message);
    }

    /// Returns the messages that the model sees, which start at the latest summary.
    pub fn window(&self) -> &[Message] {
        let summary = self.messages.iter().rposition(|m| matches!(m, Message::Summary { .. }));
        &self.messages[summary.unwrap_or(0)..]
    }

    /// Returns false if there was none.
    pub fn forget_thinking(&mut self) -> bool {
        let signed = self.messages.iter_mut().filter_map(|message| match message {
            Message::Assistant(answer) => Some(std::mem::take(&mut answer.thinking)),
            _ => None,
        });
        signed.flatten().count() > 0
    }

    /// Replaces ids that are empty or already used, because some servers give every call the same
    /// id, or none.
    pub fn give_unique_ids(&self, calls: &mut [Call]) {
        for index in 0..calls.len() {
            let id = &calls[index].id;
            let mut earlier = self.window().iter().flat_map(Message::calls).chain(&calls[..index]);
            if id.is_empty() || earlier.any(|call| call.id == *id) {
                calls[index].id = format!("call_{}", uuid::Uuid::new_v4().simple());
            }
        }
    }

    /// Gives an "interrupted" result to each call of the last answer that has no result.
    pub fn close_unfinished_calls(&mut self) {
        let is_result = |message: &&Message| matches!(message, Message::Tool { .. });
        let results = self.messages.iter().rev().take_while(is_result).count();
        let calls = self.messages.iter().rev().nth(results).map_or(&[][..], Message::calls);
        let open: Vec<_> = calls.iter().skip(results).map(|call| call.id.clone()).collect();
        for (index, call_id) in open.into_iter().enumerate() {
            let text = if index == 0 { INTERRUPTED } else { NOT_BEGUN }.to_owned();
            self.push(Message::Tool { call_id, text, is_error: true });
        }
    }
}
