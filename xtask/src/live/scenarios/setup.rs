//! After `ttypool setup`, the agent loads the MCP server and reaches its own pool through it.

use serde_json::json;
use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::{AGENT, YES};

pub fn run(live: &Live) -> Result<()> {
    live.check("start after setup");
    live.set_up()?;
    live.open(&[])?;
    // Some agents connect to their servers only once they are ready.
    live.converse("are you there")?;

    live.check("MCP call");
    let create = json!({"name": "made-over-mcp", "command": ["true"]});
    live.model.on("use the pool", [Step::call("create_terminal", create), Step::reply("Used.")]);
    let mut sent = live.send("use the pool")?;
    if sent.code == 3 {
        live.answer(&sent.json, YES)?;
        sent = live.session("wait", &[AGENT])?;
    }
    sent.completes_with("Used.")?;
    live.succeed(&["terminal", "show", "made-over-mcp"]).map(drop)
}
