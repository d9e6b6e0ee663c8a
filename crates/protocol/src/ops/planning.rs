//! Operations on a project: its epics, sessions, skills and instructions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::plan::{Card, Commit, EpicItem, Guide, GuideKind, Lane, ProjectItem};
use crate::{EndpointId, EpicId};

/// Which project is meant, and where the caller is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scope {
    /// A project's name or path. The default is the one around the current directory.
    pub project: Option<String>,
    /// The machine that the project is on. The default is this one.
    pub endpoint: Option<EndpointId>,
    /// The directory that the caller is in. It is empty if the caller is not on this machine.
    #[schemars(skip)]
    pub caller_directory: String,
    /// The caller's environment, for the programs that the request starts.
    #[schemars(skip)]
    pub origin: Option<Origin>,
}

/// A request that is about one project.
pub trait Scoped {
    /// Gives access to its scope, so that a client can fill in where the caller is.
    fn scope(&mut self) -> &mut Scope;
}

/// Declares a request that has a `scope` before its own fields.
macro_rules! scoped {
    ($(#[$about:meta])* $request:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
        pub struct $request {
            /// The project that the request is about.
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

/// A result that is one thing.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct One<T> {
    /// What was asked for, or what was changed.
    pub item: T,
    /// What was left out or undone, and why.
    pub warnings: Vec<String>,
}

/// A result that is a list.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many<T> {
    /// What was asked for, or what was changed.
    pub items: Vec<T>,
    /// What was left out or undone, and why.
    pub warnings: Vec<String>,
}

scoped! {
    /// Registers the directory given as `project`.
    AddProject {
        /// The default is the directory's name.
        pub name: Option<String>,
    }
}

/// Lists the registered projects.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListProjects {
    /// The machine whose projects are listed. The default is this one.
    #[serde(default)]
    pub endpoint: Option<EndpointId>,
}

scoped! {
    /// Forgets a project. Its files stay.
    RemoveProject {}
}

scoped! {
    /// Lets the epics and commands that came with a project's files run, or no longer.
    TrustProject {
        /// Whether they may run from now on. With `None`, nothing changes.
        pub trusted: Option<bool>,
    }
}

/// A project, and what trusting it allows.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Trusted {
    /// The project after the change.
    pub item: ProjectItem,
    /// What its files would have run, each with where it is from.
    pub commands: Vec<String>,
}

scoped! {
    /// Shows a project's sessions, files, and git activity.
    ShowProject {}
}

/// A project's sessions, files and git activity.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ProjectView {
    /// The project itself.
    pub item: ProjectItem,
    /// The worktree that is shown, if it is not the main checkout.
    pub worktree: Option<String>,
    /// The branch that is checked out.
    pub branch: Option<String>,
    /// The agents' sessions in the project.
    pub sessions: Vec<Card>,
    /// The files that git does not ignore. A directory ends in `/`.
    pub files: Vec<String>,
    /// The uncommitted changes, as `git status --short` gives them.
    pub changes: Vec<String>,
    /// The latest commits.
    pub commits: Vec<Commit>,
    /// What was left out, and why.
    pub warnings: Vec<String>,
}

scoped! {
    /// Mirrors a project's skills and agents to where Claude Code and Codex look for them.
    SyncProject {}
}

/// What a sync has changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Synced {
    /// The paths that it has made or updated.
    pub written: Vec<String>,
    /// The paths that it has deleted.
    pub removed: Vec<String>,
    /// Each file that was left alone, and why.
    pub clashes: Vec<String>,
}

scoped! {
    /// Lists a project's skills, agents and instruction files.
    ListGuides {
        /// List only this type.
        #[serde(rename = "type")]
        pub kind: Option<GuideKind>,
    }
}

scoped! {
    /// Gives a skill, an agent or an instruction file. One that is missing is made. `text` replaces
    /// its content.
    EditGuide {
        /// Which of the three it is.
        #[serde(rename = "type")]
        pub kind: GuideKind,
        /// For instructions: CLAUDE.md, AGENTS.md, or the name of a rule.
        pub name: String,
        /// The whole new content.
        pub text: Option<String>,
    }
}

/// A skill, an agent or an instruction file, with its content.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EditedGuide {
    /// Its name and path.
    pub item: Guide,
    /// What it holds now.
    pub text: String,
}

scoped! {
    /// Copies a folder that has a SKILL.md into a project's skills.
    ImportSkill {
        /// The folder to copy.
        pub path: String,
        /// The default is the folder's name.
        pub name: Option<String>,
    }
}

scoped! {
    /// Lists agents' sessions with their todos, the latest first, in the pool or not.
    ShowBoard {
        /// List the sessions of every directory.
        #[serde(default)]
        pub all: bool,
        /// List at most this many.
        pub limit: Option<usize>,
    }
}

scoped! {
    /// Gives the terminal of a session on the board, and resumes the session if it is not running.
    OpenCard {
        /// A session's id from the board.
        pub id: String,
    }
}

scoped! {
    /// Adds an epic to a project's plan.
    CreateEpic {
        /// The work, in one line.
        pub title: String,
        /// Markdown, with the scope and notes.
        #[serde(default)]
        pub body: String,
        /// The ids of epics that must be completed first.
        #[serde(default)]
        pub after: Vec<EpicId>,
        /// A command for `sh`, which must pass before it is completed.
        pub check: Option<String>,
        /// Its agents are stopped once they have cost this many US dollars.
        pub budget_usd: Option<f64>,
    }
}

scoped! {
    /// Changes those fields of an epic that are given.
    EditEpic {
        /// The epic's id, or its start.
        pub id: String,
        /// The work, in one line.
        pub title: Option<String>,
        /// Markdown, with the scope and notes.
        pub body: Option<String>,
        /// The ids of epics that must be completed first.
        pub after: Option<Vec<EpicId>>,
        /// A command for `sh`. An empty one removes the check.
        pub check: Option<String>,
        /// What its agents may cost, in US dollars. 0 removes the budget.
        pub budget_usd: Option<f64>,
    }
}

scoped! {
    /// Lists a project's epics.
    ListEpics {
        /// List only those with this status.
        pub status: Option<Lane>,
    }
}

scoped! {
    /// Shows one epic.
    ShowEpic {
        /// The epic's id, or its start.
        pub id: String,
    }
}

scoped! {
    /// Gives an epic to a session.
    AssignEpic {
        /// The epic's id, or its start.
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
        /// The epic's id, or its start.
        pub id: String,
        /// The lane to move it to.
        pub status: Lane,
        /// Complete it without running its check.
        #[serde(default)]
        #[schemars(skip)]
        pub skip_check: bool,
    }
}

scoped! {
    /// Makes an epic open again, with no owner.
    ReopenEpic {
        /// The epic's id, or its start.
        pub id: String,
    }
}

scoped! {
    /// Stops the work on an epic, and makes it open again. A session that was made for it is closed, and its worktree stays.
    CancelEpic {
        /// The epic's id, or its start.
        pub id: String,
    }
}

scoped! {
    /// Deletes an epic from the plan. Its worktree stays.
    RemoveEpic {
        /// The epic's id, or its start.
        pub id: String,
        /// Even if it is being worked on, or other epics wait for it. Those no longer do.
        #[serde(default)]
        pub force: bool,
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
        /// Two or more templates, each of which tries the epic in a worktree of its own. Landing one discards the rest.
        #[serde(default)]
        pub tries: Vec<String>,
    }
}

/// Waits until epics are completed, or nothing more can happen to them without a person.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitEpics {
    /// The project that the request is about.
    #[serde(flatten)]
    pub scope: Scope,
    /// The default is all that the pool is working on.
    #[serde(default)]
    pub ids: Vec<String>,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
}

impl Scoped for WaitEpics {
    fn scope(&mut self) -> &mut Scope {
        &mut self.scope
    }
}

/// How a wait for epics has ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AwaitedEpics {
    /// What the caller should do next.
    pub result: crate::session::Verdict,
    /// The epics as they are now.
    pub items: Vec<EpicItem>,
}

scoped! {
    /// Has a session take up the epics that are assigned to it, or no longer.
    SetAutoResume {
        /// A terminal's id, or a session's id from the board.
        pub id: String,
        /// False turns it off.
        pub enabled: bool,
    }
}

/// Returns a number that differs from `seen` once a plan or a session has changed, or after 30 s.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitPlans {
    /// The number that the last call gave.
    pub seen: Option<u64>,
    /// The machine that is watched. The default is this one.
    #[serde(default)]
    pub endpoint: Option<EndpointId>,
}
