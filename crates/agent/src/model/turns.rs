//! A conversation's messages in the form that every API starts from.

use serde_json::{Value, json};

use super::{Provider, Request};
use crate::conversation::{AssistantMessage, Call, Image, Message};

pub enum Turn<'a> {
    User {
        text: &'a str,
        images: &'a [Image],
    },
    Assistant(Answer<'a>),
    /// The results of all the calls of the answer before it.
    Results(Vec<ToolResult<'a>>),
}

#[derive(Default)]
pub struct Answer<'a> {
    /// It is `None` if it is blank, which Anthropic refuses.
    pub text: Option<&'a str>,
    pub calls: Vec<Call>,
    /// It is empty unless the provider will take it back.
    pub thinking: &'a [Value],
    pub reasoning: &'a str,
}

pub struct ToolResult<'a> {
    pub call_id: &'a str,
    pub name: String,
    pub text: &'a str,
    pub is_error: bool,
}

impl ToolResult<'_> {
    /// For an API that has no field for a failure.
    pub fn marked_text(&self) -> String {
        format!("{}{}", if self.is_error { "Error: " } else { "" }, self.text)
    }
}

/// Providers sign a model's thinking, and refuse it once the model, the instructions or the tools
/// are others. This differs whenever those do.
pub fn binding(request: &Request, provider: &Provider) -> String {
    let tools = request.tools.iter().map(|tool| json!([tool.name, tool.description, tool.schema]));
    let all = json!([provider.address(), request.model, request.system, Value::from_iter(tools)]);
    format!("{:016x}", ttypool_config::fnv1a(all.to_string().as_bytes()))
}

/// Servers refuse the names and ids that some others make, and a conversation may change provider.
pub fn plain(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn answer<'a>(message: &'a AssistantMessage, binding: &str) -> Answer<'a> {
    let call = |Call { id, name, input }: &Call| Call {
        id: id.clone(),
        name: plain(name),
        input: if input.is_object() { input.clone() } else { json!({}) },
    };
    Answer {
        text: Some(message.text.as_str()).filter(|text| !text.trim().is_empty()),
        calls: message.calls.iter().map(call).collect(),
        thinking: if message.bound_to == binding { &message.thinking } else { &[] },
        reasoning: if message.calls.is_empty() { "" } else { &message.reasoning },
    }
}

pub fn of<'a>(messages: &'a [Message], binding: &str) -> Vec<Turn<'a>> {
    let (mut turns, mut calls) = (Vec::new(), [].iter());
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::User { text, .. } | Message::Summary { text } => {
                // Many local models' templates refuse a conversation whose roles do not alternate.
                let filler = match messages[..index].last() {
                    None | Some(Message::Assistant(_)) => None,
                    Some(Message::Summary { .. }) => Some("Understood."),
                    Some(_) => Some("(That turn ended with no answer.)"),
                };
                turns.extend(
                    filler.map(|_| Turn::Assistant(Answer { text: filler, ..Answer::default() })),
                );
                turns.push(Turn::User { text, images: message.images() });
            }
            Message::Assistant(own) => {
                calls = own.calls.iter();
                turns.push(Turn::Assistant(answer(own, binding)));
            }
            Message::Tool { call_id, text, is_error } => {
                let name = calls.next().map(|call| plain(&call.name)).unwrap_or_default();
                let result = ToolResult { call_id, name, text, is_error: *is_error };
                match turns.last_mut() {
                    Some(Turn::Results(results)) => results.push(result),
                    _ => turns.push(Turn::Results(vec![result])),
                }
            }
        }
    }
    turns
}
