//! What a script can tell the model to do.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

/// The answer to one request. If the agent offers no tool for it, the model replies with text that
/// begins `mock model:` and names the tools that it does offer.
#[derive(Clone)]
pub struct Step {
    pub(crate) action: Action,
    pub(crate) delay: Duration,
}

#[derive(Clone)]
pub(crate) enum Action {
    Reply { text: String, over: Duration },
    Use(ToolUse),
    Fail(u16),
    Computed(Arc<dyn Fn(&Turn) -> Step + Send + Sync>),
}

#[derive(Clone, Debug)]
pub(crate) enum ToolUse {
    Shell(String),
    Ask { question: String, options: Vec<String> },
    Todos(Vec<(String, TodoStatus)>),
    Named { name_end: String, input: Value },
    Exactly(Vec<(String, Value)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

/// What a computed step knows.
pub struct Turn {
    pub prompt: String,
    /// The one with which the conversation began.
    pub first_prompt: String,
    /// Those since the prompt, oldest first.
    pub tool_results: Vec<String>,
}

impl Step {
    /// Replies, which ends the turn.
    pub fn reply(text: impl Into<String>) -> Self {
        Self::reply_slowly(text, Duration::ZERO)
    }

    /// Replies word by word, taking `over` in all.
    pub fn reply_slowly(text: impl Into<String>, over: Duration) -> Self {
        Self::now(Action::Reply { text: text.into(), over })
    }

    /// Runs a command with the agent's shell tool.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::now(Action::Use(ToolUse::Shell(command.into())))
    }

    /// Asks the user to choose, with the agent's question tool.
    pub fn ask(question: impl Into<String>, options: &[&str]) -> Self {
        let options = options.iter().map(|&option| option.to_owned()).collect();
        Self::now(Action::Use(ToolUse::Ask { question: question.into(), options }))
    }

    /// Writes the todo list.
    pub fn todos(items: &[(&str, TodoStatus)]) -> Self {
        let items = items.iter().map(|&(title, status)| (title.to_owned(), status)).collect();
        Self::now(Action::Use(ToolUse::Todos(items)))
    }

    /// Calls the tool whose name ends so, since each agent gives MCP tools a prefix of its own.
    pub fn call(name_end: impl Into<String>, input: Value) -> Self {
        Self::now(Action::Use(ToolUse::Named { name_end: name_end.into(), input }))
    }

    /// Makes these calls in one answer, whether or not the agent offers such tools.
    pub fn calls(calls: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let calls = calls.into_iter().map(|(name, input)| (name.to_owned(), input));
        Self::now(Action::Use(ToolUse::Exactly(calls.collect())))
    }

    /// Fails with an HTTP status. The agent's retry gets the next step.
    pub fn fail(status: u16) -> Self {
        assert!((400..600).contains(&status), "{status} is no HTTP error; use 400 to 599");
        Self::now(Action::Fail(status))
    }

    /// Decides when the request comes. `decide` runs under the model's lock, so it must not call it.
    pub fn computed(decide: impl Fn(&Turn) -> Step + Send + Sync + 'static) -> Self {
        Self::now(Action::Computed(Arc::new(decide)))
    }

    /// Waits this long before the first byte.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    fn now(action: Action) -> Self {
        Self { action, delay: Duration::ZERO }
    }
}
