//! What the engine lends to a tool call. The tools know nothing else of the engine.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use futures_util::future::LocalBoxFuture;
use ttypool_config::Places;
use ttypool_config::agent::Mode;
use ttypool_gateway::tools::Pool;
use ttypool_protocol::Result;

use super::mcp::Servers;
use super::reads::FilesRead;
use crate::approval::Approver;
use crate::confinement::Confiner;
use crate::event::Events;
use crate::project::Project;
use crate::secrets::Secrets;
use crate::skills::Skill;

/// Everything that one tool call may use.
pub struct ToolContext<'a> {
    pub approver: Approver<'a>,
    pub confiner: &'a Confiner,
    pub project: &'a Project,
    pub skills: &'a BTreeMap<String, Skill>,
    pub reads: &'a RefCell<FilesRead>,
    pub secrets: &'a Secrets,
    pub events: &'a Events,
    pub places: &'a Places,
    pub config_file: &'a Path,
    pub pool: &'a PoolAccess,
    /// This is `None` until the MCP servers have been started.
    pub mcp_servers: Option<&'a Servers>,
    pub subagents: &'a dyn SubagentRunner,
    /// The name of the model that made the call.
    pub model: &'a str,
    /// A result that is longer than this loses its middle before the model sees it.
    pub max_result_bytes: usize,
}

/// The agent's way into the pool, which its subagents share.
pub struct PoolAccess {
    /// The name by which the pool knows this agent and the commands that it runs.
    pub caller: String,
    /// Terminals that are created through this get the same environment as `Bash`.
    pub without_keys: Pool,
    /// Sessions are opened through this, because another agent needs its own key.
    pub with_keys: Pool,
    /// The terminals that this process has opened, which it may read without approval.
    pub opened: RefCell<HashSet<String>>,
}

/// The work that the `Agent` tool gives to a subagent.
pub struct SubagentTask {
    pub prompt: String,
    pub mode: Mode,
    pub model: String,
    pub project: Project,
}

/// The engine implements this, so that the `Agent` tool can start a subagent without importing it.
pub trait SubagentRunner {
    /// Runs a subagent until it is done, and returns its last answer.
    fn run_subagent(&self, task: SubagentTask) -> LocalBoxFuture<'_, Result<String>>;
}
