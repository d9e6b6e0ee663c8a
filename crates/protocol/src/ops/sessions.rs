//! Operations that drive the agent, or any interactive program, in a terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::form::FormAnswer;
use crate::session::{Session, Template};
use crate::terminal::Tags;
use crate::{EndpointId, Error, PromptId, QuestionId};

/// The size of the longest prompt that is accepted.
pub const MAX_PROMPT_BYTES: usize = 256 << 10;

/// Returns the error for a prompt above [`MAX_PROMPT_BYTES`].
pub fn prompt_too_large() -> Error {
    Error::usage("the prompt is larger than 256 KiB")
        .hint("write it to a file, and ask the agent to read that")
}

/// Starts an agent or another program, and returns when it is ready and has taken the prompt.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct OpenSession {
    /// The absolute path of the directory to start in.
    pub cwd: String,
    /// Such as `claude-code`, `codex` or `shell`.
    pub template: Option<String>,
    /// The program and its arguments or, with a template, extra arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// A name that is unique in the pool. Later calls can use it as `target`.
    pub name: Option<String>,
    /// Reuse the name of a finished terminal.
    #[serde(default)]
    pub replace: bool,
    /// The first prompt.
    pub prompt: Option<String>,
    /// Start in the git worktree of this name, which is made if need be. Empty for any new one.
    pub worktree: Option<String>,
    /// Labels, such as `{"kind": "task"}`.
    #[serde(default)]
    pub tags: Tags,
    /// The width in characters.
    pub cols: Option<u16>,
    /// The height in lines.
    pub rows: Option<u16>,
    /// The machine to start it on. There, `cwd` starts from the home directory.
    pub endpoint: Option<EndpointId>,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
    /// The caller's environment, which the program gets.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// Sends one prompt, once. It is queued while a turn runs, and never typed into a dialog.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SendPrompt {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The prompt, which may have several lines.
    pub text: String,
    /// A key of your own. A second request with the same key sends nothing.
    pub id: Option<PromptId>,
    /// Also wait for the turn's end, and give its outcome and reply.
    #[serde(default)]
    pub wait: bool,
    /// The text's leading `/` or `!` is meant as a command of the agent's own.
    #[serde(default)]
    pub command: bool,
    /// If a rate limit has stopped the agent, keep the prompt queued until that ends.
    #[serde(default)]
    pub when_ready: bool,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
}

/// Gives the outcome and reply of the last prompt, or with none, waits until the session settles.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct WaitSessions {
    /// Terminals' ids or names, as results gave them.
    pub targets: Vec<String>,
    /// Return when the first is done.
    #[serde(default)]
    pub any: bool,
    /// The prompt that was sent with this key, in place of the last.
    pub id: Option<PromptId>,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
    /// Another name under which the caller may have sent its last prompt.
    #[schemars(skip)]
    pub alias: Option<String>,
}

/// How a wait for sessions has ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sessions {
    /// The one that most needs the caller: with a question, or else incomplete, or else still
    /// running. With `any`, the one that ended the wait.
    #[serde(flatten)]
    pub decisive: Session,
    /// Each of them, if there were several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Session>,
}

/// Answers the question on the screen, with the agent's own keys.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// An option's index, from 1, or its label.
    pub option: Option<String>,
    /// The id of the question meant. If another stands by now, nothing is typed.
    pub question: Option<QuestionId>,
    /// A typed answer, or the words for an option that takes some.
    pub text: Option<String>,
    /// Keys for a menu whose options are not known, such as `Down`, `Space` and `Enter`.
    #[serde(default)]
    pub keys: Vec<String>,
    /// One answer for each question of the `form` in the question's request, in place of the above.
    #[serde(default)]
    pub answers: Vec<FormAnswer>,
}

impl Answer {
    /// Keeps the id of the question, so that a second try cannot answer the next one.
    pub(super) fn continue_after(&mut self, question: &QuestionId) {
        self.question = Some(question.clone());
    }
}

/// Reads the screen, or the scrollback and the conversation.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadSession {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Give the scrollback, or a full-screen agent's conversation, in place of the screen.
    #[serde(default)]
    pub tail: bool,
    /// Only this many lines, from the end. With `tail`, 200 by default.
    pub lines: Option<u64>,
    /// Only what came after an earlier result's `cursor`.
    pub since: Option<String>,
}

/// Stops the turn that is under way.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct InterruptTurn {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Lists the prompts that wait to be typed, in their order.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadQueue {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Takes prompts out of the queue, so that they are never sent.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CancelPrompts {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The ids of the prompts.
    #[serde(default)]
    pub ids: Vec<PromptId>,
    /// Cancel every queued prompt. Only the person can cancel the person's own.
    #[serde(default)]
    pub all: bool,
}

/// Lets the prompts that the person's interrupt has held go on. Only the person may.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ContinueQueue {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// The prompts that wait until a session is ready.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Queue {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The prompts that still wait.
    pub items: Vec<QueuedPrompt>,
    /// The ids of those that this request has cancelled.
    pub cancelled: Vec<PromptId>,
}

/// A prompt that has not been typed yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QueuedPrompt {
    /// The id by which it can be cancelled.
    pub id: PromptId,
    /// The name of the caller who sent it.
    pub sender: String,
    /// All that will be typed.
    pub text: String,
    /// It waits for the person, who has stopped the turn before it.
    pub held: bool,
}

/// Brings an agent that has ended back, in its own conversation, directory and arguments.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Resume {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
    /// The caller's environment, which the program gets.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// Ends an idle agent's processes, to save memory. It keeps its screen, and the next prompt wakes it
/// in its own conversation.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Sleep {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Starts a sleeping agent again, and returns when it is ready.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Wake {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
}

/// Opens a new session that has this one's conversation so far. The two then go on apart.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Fork {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The new session's name.
    pub name: Option<String>,
    /// Give it a new git worktree of this name, with a copy of the work so far. Empty for any name.
    pub worktree: Option<String>,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
    /// The caller's environment, which the program gets.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// Asks the person to look at a session.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Focus {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Ends the session's program. Its history is kept, and an agent can be resumed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Close {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Hands a session to the person. It keeps running, and no agent may touch it again.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Lets agents drive a released session again. Only the person may.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Delegate {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Lists the terminals that hold an agent, or have been driven as sessions.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {
    /// Ask this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
    /// Look on every machine.
    #[serde(default)]
    pub all_endpoints: bool,
}

/// Lists the templates with which a session can be opened.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTemplates {
    /// Ask this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
}

/// The templates with which a session can be opened.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Templates {
    /// The user's own come first.
    pub items: Vec<Template>,
}

/// Says how each terminal that a reboot has ended would be brought back.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PlanRestore {
    /// Ask this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
}

/// How the terminals that a reboot has ended would be brought back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RestorePlan {
    /// There is one for each lost terminal.
    pub items: Vec<Restoring>,
}

/// How one lost terminal would be brought back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restoring {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// What bringing it back means for its kind of program.
    pub action: Revival,
    /// The program and arguments that would be run.
    pub command: Vec<String>,
    /// The directory in which they would start.
    pub cwd: String,
}

/// A way to bring a lost terminal back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revival {
    /// An agent goes on with its conversation.
    Resume,
    /// A shell starts in its last directory.
    Reopen,
    /// Any other command would do its work again, so the person is asked.
    Rerun,
}
