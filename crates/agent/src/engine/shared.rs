//! What the agent and its subagents have in common.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::OnceCell;
use ttypool_config::Places;
use ttypool_config::agent::{AgentSettings, Mode};
use ttypool_os::confine::Support;

use crate::confinement::Confiner;
use crate::conversation::{Conversation, ModelRequest, Usage};
use crate::event::{Entry, Events};
use crate::model::{Model, ToolSpec};
use crate::project::Project;
use crate::tools::mcp::Servers;
use crate::tools::reads::FilesRead;
use crate::tools::{self, PoolAccess, Role};

pub struct Shared {
    pub settings: AgentSettings,
    pub config_file: PathBuf,
    pub places: Places,
    pub model: Model,
    pub events: Events,
    pub asks_approval: bool,
    pub confiner: Confiner,
    pub pool: PoolAccess,
    /// What the model has read in this conversation. A subagent keeps a record of its own.
    pub reads: Rc<RefCell<FilesRead>>,
    /// The MCP servers are started by the first turn that may use them.
    pub mcp_servers: OnceCell<Servers>,
    /// The user has been told that there are too many tools.
    pub has_told_of_tools: Cell<bool>,
    /// The tokens that the latest turn has used.
    pub usage: Cell<Usage>,
    /// The requests that are in no conversation's count yet.
    pub requests: RefCell<Vec<ModelRequest>>,
}

impl Shared {
    /// Adds the requests that have been made since the last call to the conversation's count.
    pub fn count_requests(&self, conversation: &mut Conversation) {
        for request in self.requests.take() {
            conversation.usage += request.usage;
            conversation.requests.push(request);
        }
    }

    /// Lists the tools that an agent may call, and starts the MCP servers if it may call theirs.
    pub async fn offered_tools(&self, mode: Mode, role: Role, project: &Project) -> Vec<ToolSpec> {
        let start =
            || Servers::start(&self.settings, &self.places, &self.pool.caller, &self.events);
        let confines = self.confiner.support(project).0 != Support::None;
        let mut offered =
            tools::offered(mode, role, confines, self.mcp_servers.get_or_init(start)).await;
        let most = self.model.provider.max_tools();
        let left_out =
            Vec::from_iter(offered.drain(most.min(offered.len())..).map(|tool| tool.name));
        if !left_out.is_empty() && !self.has_told_of_tools.replace(true) {
            let names = ttypool_protocol::text::brief(&left_out.join(", "), 2000);
            let notice =
                format!("This provider takes {most} tools, so these are left out: {names}");
            self.events.show(Entry::Notice(notice));
        }
        offered
    }
}
