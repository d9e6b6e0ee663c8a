//! A request and its answer, in no dialect.

use std::time::Duration;

use serde_json::Value;

use crate::wrapping;

#[derive(Default)]
pub struct Request {
    pub items: Vec<Item>,
    pub tools: Vec<Tool>,
    /// The subjects of Claude Code's `TaskCreate` calls so far. Its tasks are numbered in this order.
    pub created_tasks: Vec<String>,
    pub wants_json: bool,
    pub wants_stream: bool,
}

pub enum Item {
    Prompt(String),
    /// One answer of the model's, however many tools it called.
    Answer,
    ToolResult {
        call_id: String,
        text: String,
    },
}

pub struct Tool {
    pub name: String,
    pub namespace: Option<String>,
    pub schema: Value,
}

pub enum Answer {
    Text { text: String, over: Duration },
    Calls(Vec<Call>),
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub namespace: Option<String>,
    /// An object, or for Codex's code mode a string of JavaScript.
    pub input: Value,
}

impl Request {
    /// A title, routing or the like: not part of the user's conversation.
    pub fn is_side(&self) -> bool {
        self.tools.is_empty() || self.wants_json
    }

    pub fn push_user_text(&mut self, text: &str) {
        self.items.extend(wrapping::prompt_in(text).map(|prompt| Item::Prompt(prompt.to_owned())));
    }

    pub fn push_answer(&mut self) {
        if !matches!(self.items.last(), Some(Item::Answer)) {
            self.items.push(Item::Answer);
        }
    }

    pub fn push_tool_result(&mut self, call_id: &Value, text: String) {
        let call_id = call_id.as_str().unwrap_or_default().to_owned();
        self.items.push(Item::ToolResult { call_id, text });
    }

    pub fn push_tool(&mut self, name: &Value, namespace: Option<&str>, schema: &Value) {
        self.tools.extend(name.as_str().map(|name| Tool {
            name: name.to_owned(),
            namespace: namespace.map(str::to_owned),
            schema: schema.clone(),
        }));
    }
}

impl Item {
    pub fn prompt(&self) -> Option<&str> {
        match self {
            Self::Prompt(text) => Some(text),
            _ => None,
        }
    }
}

/// Agents keep ids in their session files, so these differ between runs too.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", fastrand::u64(..))
}
