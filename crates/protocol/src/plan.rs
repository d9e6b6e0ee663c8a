//! What planning shows: projects, epics, the board's cards, worktrees, and what guides agents.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Status;
use crate::pull_request::PullRequest;
use crate::{EndpointId, EpicId, RunId};

/// A directory that is registered with the pool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectItem {
    /// Requests can give it as `project`.
    pub name: String,
    /// Its root directory.
    pub path: String,
    /// Epics and commands that came with its files may run.
    pub trusted: bool,
    /// The machine that it is on.
    #[serde(default)]
    pub endpoint_id: EndpointId,
}

/// An epic's status.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
#[allow(missing_docs, reason = "a documented variant would turn a tool's `enum` into a `oneOf`")]
pub enum Lane {
    #[default]
    Open,
    Assigned,
    InProgress,
    Completed,
}

impl Lane {
    /// Every status, in the order of the board's lanes.
    pub const ALL: [Self; 4] = [Self::Open, Self::Assigned, Self::InProgress, Self::Completed];

    /// Returns the status as JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Assigned => "assigned",
            Self::InProgress => "in-progress",
            Self::Completed => "completed",
        }
    }
}

/// A word without what people vary in it: its case, and what stands between its parts.
pub fn folded(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl std::str::FromStr for Lane {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match folded(word).as_str() {
            "open" | "todo" => Ok(Self::Open),
            "assigned" => Ok(Self::Assigned),
            "inprogress" => Ok(Self::InProgress),
            "completed" | "complete" | "done" => Ok(Self::Completed),
            _ => Err(format!("{word:?} is not open, assigned, in-progress or completed")),
        }
    }
}

impl TryFrom<String> for Lane {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        word.parse()
    }
}

/// One piece of planned work for an agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Epic {
    /// It is unique within the project.
    pub id: EpicId,
    /// The work, in one line.
    pub title: String,
    /// How far it has come.
    pub status: Lane,
    /// A terminal's id, or an agent's own id for a session.
    pub owner: Option<String>,
    /// Markdown, with the scope and notes.
    pub body: String,
    /// The epics that must be completed first.
    pub after: Vec<EpicId>,
    /// A command for `sh`, which must pass before it is completed.
    pub check: Option<String>,
    /// Its agents are stopped once they have cost this many US dollars.
    #[serde(default)]
    pub budget_usd: Option<f64>,
    /// What its owner last reported.
    pub summary: Option<String>,
    /// The branch of the worktree that holds its work.
    pub branch: Option<String>,
    /// The commit that brought its work to the base branch.
    pub landed_commit: Option<String>,
    /// Names the one claim that is being worked on.
    pub claim_id: Option<RunId>,
    /// When it was added to the plan.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub created_at: Option<Timestamp>,
}

/// Reads an amount of US dollars as people write it, such as `5`, `2.50` or `$10`.
pub fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim().trim_start_matches('$').trim_start().parse().ok();
    amount
        .filter(|own: &f64| own.is_finite() && *own >= 0.0)
        .ok_or_else(|| format!("{text:?} is not an amount of dollars; write it as 5 or 2.50"))
}

/// An epic, and what the pool is doing about it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EpicItem {
    /// The epic as the plan has it.
    #[serde(flatten)]
    pub epic: Epic,
    /// What it does now, what it waits for, or why it was given up.
    pub activity: Option<String>,
    /// Nothing more happens until a person acts.
    pub stuck: bool,
    /// Its owner's terminal.
    pub target: Option<String>,
    /// The epics that it is after.
    #[serde(default)]
    pub dependencies: Vec<Dependency>,
    /// It is completed, and its work is still only in its worktree.
    #[serde(default)]
    pub is_unlanded: bool,
    /// The pull request of its worktree.
    #[serde(default)]
    pub pull_request: Option<PullRequest>,
    /// The agents that each try it, until the work of one has landed.
    #[serde(default)]
    pub tries: Vec<TryItem>,
}

/// An epic that another is after.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// Its id.
    pub id: EpicId,
    /// Its title, or null if the plan has no such epic.
    pub title: Option<String>,
}

impl std::fmt::Display for Dependency {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let title = self.title.as_deref().unwrap_or("unknown");
        write!(f, "{} ({})", self.id, crate::text::brief(title, 60))
    }
}

/// One agent's try at an epic.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TryItem {
    /// Its agent's template, with a number if another try has the same.
    pub name: String,
    /// The name of its worktree. Landing that discards the other tries.
    pub worktree: String,
    /// Its agent's terminal.
    pub target: Option<String>,
    /// What it does now, or why it was given up.
    pub activity: String,
    /// Whether the epic's check passed when it last ran there. It is null if it has not run.
    pub has_passed_check: Option<bool>,
    /// What its agent last reported.
    pub summary: Option<String>,
    /// The pull request of its worktree.
    pub pull_request: Option<PullRequest>,
}

impl TryItem {
    /// Says how it stands, such as `done, check passed, #12 open`.
    pub fn in_words(&self) -> String {
        let check = self
            .has_passed_check
            .map(|has| format!("check {}", if has { "passed" } else { "failed" }));
        let pull_request = self.pull_request.as_ref().map(PullRequest::in_words);
        Vec::from_iter([Some(self.activity.clone()), check, pull_request].into_iter().flatten())
            .join(", ")
    }
}

/// One session on the board.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    /// The agent's own id for the session or, until that is known, its terminal's.
    pub id: String,
    /// The name of the agent.
    pub engine: String,
    /// What the session is about.
    pub title: String,
    /// The start of its latest reply.
    pub summary: String,
    /// Where the agent works.
    pub directory: String,
    /// The git branch that it works on.
    pub branch: Option<String>,
    /// When the session was last active.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub updated_at: Timestamp,
    /// The agent's own list of steps.
    pub todos: Vec<Todo>,
    /// Its terminal, if the pool has one.
    pub target: Option<String>,
    /// What its agent is doing. It is null unless that runs in the pool.
    pub status: Option<Status>,
    /// It takes up each epic that is assigned to it.
    pub auto_resume: bool,
    /// The pull request of the worktree that it works in.
    #[serde(default)]
    pub pull_request: Option<PullRequest>,
}

impl Card {
    /// Returns how many todos are done, such as `2/3`. With no todos it is empty.
    pub fn progress(&self) -> String {
        let done = self.todos.iter().filter(|todo| todo.status == TodoState::Completed).count();
        if self.todos.is_empty() { String::new() } else { format!("{done}/{}", self.todos.len()) }
    }
}

/// One step in an agent's own list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    /// What is to be done.
    pub text: String,
    /// How far it has come.
    pub status: TodoState,
}

/// How far a todo has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoState {
    /// The agent has not begun it.
    Pending,
    /// The agent is working on it.
    InProgress,
    /// The agent has finished it.
    Completed,
}

/// A git checkout with a branch of its own, for one piece of work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Worktree {
    /// Requests name it by this.
    pub name: String,
    /// Its root directory.
    pub path: String,
    /// The branch that is checked out in it.
    pub branch: Option<String>,
    /// The branch that it lands on. Null unless ttypool made it.
    pub base: Option<String>,
    /// Where its work stands.
    pub state: TreeState,
    /// The files that its checks run and that its landed work has changed.
    #[serde(default)]
    pub changed_check_files: Vec<String>,
    /// Its base, and the other worktrees, whose changes are in conflict with its own. Only a list has this.
    #[serde(default)]
    pub conflicts_with: Vec<String>,
    /// Its last state, once it has been removed.
    #[serde(default)]
    pub kept: Option<Kept>,
    /// The first of its ten ports, which its terminals get as `TTYPOOL_PORT`.
    #[serde(default)]
    pub port: Option<u16>,
    /// The TCP ports on which programs in it listen.
    #[serde(default)]
    pub listening: Vec<u16>,
    /// Its pull request, if one was opened through this pool.
    #[serde(default)]
    pub pull_request: Option<PullRequest>,
    /// The terminal of the agent that works in it, or last did.
    #[serde(default)]
    pub target: Option<String>,
}

impl Worktree {
    /// Describes a checkout of which only this much is known.
    pub fn new(name: String, path: String, branch: Option<String>, state: TreeState) -> Self {
        Self {
            name,
            path,
            branch,
            base: None,
            state,
            changed_check_files: Vec::new(),
            conflicts_with: Vec::new(),
            kept: None,
            port: None,
            listening: Vec::new(),
            pull_request: None,
            target: None,
        }
    }
}

/// Names ports as people write them, such as `:3000 :3001`.
pub fn ports_in_words(ports: &[u16]) -> String {
    Vec::from_iter(ports.iter().map(|port| format!(":{port}"))).join(" ")
}

/// What is kept of a removed worktree, so that it can be restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kept {
    /// A git ref, whose commit has all of its files that were not ignored.
    pub reference: String,
    /// When the worktree was removed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub removed_at: Timestamp,
    /// It can be restored until then.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub until: Timestamp,
}

/// Where a worktree's work stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TreeState {
    /// No work has been done in it.
    Fresh,
    /// It has changes that are not committed.
    Uncommitted,
    /// It has commits that its base lacks.
    Unmerged,
    /// Its base has all of its work.
    Landed,
    /// Its directory has been deleted.
    Missing,
    /// Someone else made it, so ttypool only lists it.
    Foreign,
    /// It can be restored.
    Removed,
}

impl TreeState {
    /// Returns the state as JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Uncommitted => "uncommitted",
            Self::Unmerged => "unmerged",
            Self::Landed => "landed",
            Self::Missing => "missing",
            Self::Foreign => "foreign",
            Self::Removed => "removed",
        }
    }
}

/// A git commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    /// Its hash.
    pub id: String,
    /// Its author's name.
    pub author: String,
    /// When it was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// The first line of its message.
    pub subject: String,
}

/// A file that tells agents how to work in a project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Guide {
    /// Whether it is a skill, an agent or an instruction file.
    #[serde(rename = "type")]
    pub kind: GuideKind,
    /// Requests name it by this.
    pub name: String,
    /// Where its file is.
    pub path: String,
    /// What its file says that it is for.
    pub description: String,
}

/// A kind of file that tells agents how to work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "a documented variant would turn a tool's `enum` into a `oneOf`")]
pub enum GuideKind {
    Skill,
    Agent,
    Instructions,
}

impl GuideKind {
    /// Every kind, in the order in which they are listed.
    pub const ALL: [Self; 3] = [Self::Skill, Self::Agent, Self::Instructions];

    /// Returns the kind as JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Skill => "skill",
            Self::Agent => "agent",
            Self::Instructions => "instructions",
        }
    }
}

/// What an agent says of its epic at the end of a turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// This is the epic's id as the agent wrote it.
    pub epic: String,
    /// The agent says that the work is done. The epic's check has not been run yet.
    pub is_completed: bool,
    /// The agent cannot go on without the person. The summary says why.
    #[serde(default)]
    pub is_blocked: bool,
    /// The agent's account of its work is cut to one line of 2,000 characters.
    pub summary: Option<String>,
}

/// Files that someone has to resolve before a worktree can land.
#[derive(Debug, Clone)]
pub struct Conflict {
    /// Their paths start at the checkout's root.
    pub files: Vec<String>,
    /// They are unresolved in the worktree itself, and not in conflict with its base.
    pub is_in_worktree: bool,
}
