//! Operations on a project: its epics, sessions, skills and instructions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::EpicId;
use crate::plan::{Card, Commit, EpicItem, Guide, GuideKind, Lane, ProjectItem};

/// Which project is meant, and where the caller is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scope {
    /// A project's name or path. The default is the one around the current directory.
    pub project: Option<String>,
    /// Empty with no local caller.
    #[schemars(skip)]
    pub caller_directory: String,
    #[schemars(skip)]
    pub origin: Option<Origin>,
}

pub trait Scoped {
    fn scope(&mut self) -> &mut Scope;
}

/// Declares a request that has a `scope` before its own fields.
macro_rules! scoped {
    ($(#[$about:meta])* $request:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
        pub struct $request {
            #[serde(flatten)]
            pub scope: Scope,
            $($fields)*
        }

        impl Scoped for $request {
            fn scope(&mut self) -> &mut Scope {
                &mut self.scope
            }
        }
    };
}
pub(super) use scoped;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One<T> {
    pub item: T,
    /// What was left out or undone, and why.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many<T> {
    pub items: Vec<T>,
    /// What was left out or undone, and why.
    pub warnings: Vec<String>,
}

scoped! {
    /// Registers the directory given as `project`.
    AddProject {
        /// The default is the directory's.
        pub name: Option<String>,
    }
}

/// Lists the registered projects.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListProjects {}

scoped! {
    /// Forgets a project. Its files stay.
    RemoveProject {}
}

scoped! {
    /// Lets the epics and commands that came with a project's files run, or no longer.
    TrustProject {
        /// With none, nothing changes.
        pub trusted: Option<bool>,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Trusted {
    pub item: ProjectItem,
    /// What its files would have run, each with where it is from.
    pub commands: Vec<String>,
}

scoped! {
    /// Shows a project's sessions, files, and git activity.
    ShowProject {}
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ProjectView {
    pub item: ProjectItem,
    /// The worktree that is shown, if it is not the main checkout.
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub sessions: Vec<Card>,
    /// Those that git does not ignore. A directory ends in `/`.
    pub files: Vec<String>,
    /// As `git status --short` gives them.
    pub changes: Vec<String>,
    pub commits: Vec<Commit>,
    pub warnings: Vec<String>,
}

scoped! {
    /// Mirrors a project's skills and agents to where Claude Code and Codex look for them.
    SyncProject {}
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Synced {
    pub written: Vec<String>,
    pub removed: Vec<String>,
    /// Each file that was left alone, and why.
    pub clashes: Vec<String>,
}

scoped! {
    /// Lists a project's skills, agents and instruction files.
    ListGuides {
        #[serde(rename = "type")]
        pub kind: Option<GuideKind>,
    }
}

scoped! {
    /// Gives a skill, an agent or an instruction file. One that is missing is made. `text` replaces
    /// its content.
    EditGuide {
        #[serde(rename = "type")]
        pub kind: GuideKind,
        /// For instructions: CLAUDE.md, AGENTS.md, or the name of a rule.
        pub name: String,
        pub text: Option<String>,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EditedGuide {
    pub item: Guide,
    pub text: String,
}

scoped! {
    /// Copies a folder that has a SKILL.md into a project's skills.
    ImportSkill {
        pub path: String,
        /// The default is the folder's.
        pub name: Option<String>,
    }
}

scoped! {
    /// Lists agents' sessions with their todos, the latest first, in the pool or not.
    ShowBoard {
        /// Those of every directory.
        #[serde(default)]
        pub all: bool,
        pub limit: Option<usize>,
    }
}

scoped! {
    /// Gives the terminal of a session on the board, and resumes the session if it is not running.
    OpenCard {
        pub id: String,
    }
}

scoped! {
    /// Adds an epic to a project's plan.
    CreateEpic {
        pub title: String,
        /// Markdown, with the scope and notes.
        #[serde(default)]
        pub body: String,
        /// The ids of epics that must be completed first.
        #[serde(default)]
        pub after: Vec<EpicId>,
        /// A command for `sh`, which must pass before it is completed.
        pub check: Option<String>,
    }
}

scoped! {
    /// Changes those fields of an epic that are given.
    EditEpic {
        pub id: String,
        pub title: Option<String>,
        pub body: Option<String>,
        pub after: Option<Vec<EpicId>>,
        /// Empty for none.
        pub check: Option<String>,
    }
}

scoped! {
    /// Lists a project's epics.
    ListEpics {
        pub status: Option<Lane>,
    }
}

scoped! {
    /// Shows one epic.
    ShowEpic {
        pub id: String,
    }
}

scoped! {
    /// Gives an epic to a session.
    AssignEpic {
        pub id: String,
        /// A terminal's id, or a session's id from the board.
        pub owner: String,
        /// Also turn on auto-resume for that session.
        #[serde(default)]
        pub auto_resume: bool,
    }
}

scoped! {
    /// Moves an epic to another lane. Before `completed`, its check is run and must pass.
    SetEpicStatus {
        pub id: String,
        pub status: Lane,
        #[serde(default)]
        #[schemars(skip)]
        pub skip_check: bool,
    }
}

scoped! {
    /// Makes an epic open again, with no owner.
    ReopenEpic {
        pub id: String,
    }
}

scoped! {
    /// Starts open epics as they become ready, each with a new agent in a worktree of its own.
    RunEpics {
        /// The default is all that are open.
        #[serde(default)]
        pub ids: Vec<String>,
        /// Such as `claude-code`, `codex` or `agent`.
        pub template: Option<String>,
        /// Extra arguments for the agent.
        #[serde(default)]
        pub arguments: Vec<String>,
        /// Commit and merge each one's work once it is completed.
        #[serde(default)]
        pub land: bool,
    }
}

/// Waits until epics are completed, or nothing more can happen to them without a person.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitEpics {
    #[serde(flatten)]
    pub scope: Scope,
    /// The default is all that the pool is working on.
    #[serde(default)]
    pub ids: Vec<String>,
    pub timeout_ms: Option<u64>,
}

impl Scoped for WaitEpics {
    fn scope(&mut self) -> &mut Scope {
        &mut self.scope
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AwaitedEpics {
    pub result: crate::session::Verdict,
    pub items: Vec<EpicItem>,
}

scoped! {
    /// Has a session take up the epics that are assigned to it, or no longer.
    SetAutoResume {
        /// A terminal's id, or a session's id from the board.
        pub id: String,
        pub enabled: bool,
    }
}

/// Returns a number that differs from `seen` once a plan or a session has changed, or after 30 s.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitPlans {
    pub seen: Option<u64>,
}
