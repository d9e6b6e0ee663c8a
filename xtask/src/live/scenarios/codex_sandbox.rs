//! Codex's default sandbox keeps `terminal create` from the pool. The hint names a setting, and
//! with that setting the command works.

use serde_json::json;
use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::Live;
use crate::live::session::AGENT;

const SETTING: &str = "sandbox_workspace_write.network_access";

pub fn run(live: &Live) -> Result<()> {
    // Its login shell sets PATH anew.
    let command = json!({"cmd": "$TTYPOOL_CLI_BIN terminal create --name made-by-codex -- true"});
    live.model.on("use the pool", [Step::call("exec_command", command), Step::reply("Tried.")]);
    let show = ["terminal", "show", "made-by-codex"];

    live.check("default sandbox");
    live.open(&[])?;
    live.send("use the pool")?.completes_with("Tried.")?;
    if live.ttypool(&show)?.code == 0 {
        return Ok(());
    }
    let told = live.model.record().tool_results.concat();
    ensure!(told.contains(SETTING), "the command failed, and did not name {SETTING}: {told}");

    live.check("with the setting");
    live.succeed(&["session", "close", AGENT])?;
    live.open(&["--replace", "--", "-c", &format!("{SETTING}=true")])?;
    live.send("use the pool again")?.completes_with("Tried.")?;
    live.succeed(&show).map(drop)
}
