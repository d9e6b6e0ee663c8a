//! `ttypool policy`.

use ttypool_client::Client;
use ttypool_config::typed;
use ttypool_protocol::EndpointId;
use ttypool_protocol::ops::{ListApprovals, TestPolicy};
use ttypool_protocol::policy::Approval;
use ttypool_protocol::terminal::LOCAL;

use crate::output::{Outcome, Output, Tint, age, lines};
use crate::table::Table;

/// Try your rules for agents' approvals, and see who has answered what
///
/// The rules are the [[policy]] tables of the config, which has none at first.
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  ttypool policy test --tool Bash --command 'cargo test && git push'
  ttypool policy log")]
pub enum Command {
    /// Say whether a request would be allowed, denied or asked, and why. It runs nothing
    #[command(after_help = "\
Examples:
  ttypool policy test --tool Bash --command 'cargo test && git push'
  ttypool policy test --tool Edit --path src/main.rs --agent codex")]
    Test {
        /// The tool's name, such as Bash, Edit or Write
        #[arg(long, default_value = "Bash")]
        tool: String,
        /// The command line, for Bash
        #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
        command: Option<String>,
        /// The file, for a tool that works on one
        #[arg(long, conflicts_with = "command")]
        path: Option<String>,
        /// The agent that asks. With none, a rule for one agent does not fit
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// The directory that it works in [default: this one]
        #[arg(long, value_name = "DIR")]
        cwd: Option<String>,
        /// Try the rules of this machine, in place of the local one
        #[arg(long, value_name = "ID")]
        endpoint: Option<EndpointId>,
    },
    /// List the answers to approvals, with who gave each
    #[command(after_help = "Example:\n  ttypool policy log -n 20")]
    Log {
        /// How many, from the end
        #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
        limit: usize,
        /// Ask this machine, in place of the local one
        #[arg(long, value_name = "ID")]
        endpoint: Option<EndpointId>,
    },
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        match self {
            Self::Test { tool, command, path, agent, cwd, endpoint } => {
                let mut cwd = cwd.unwrap_or_default();
                if endpoint.as_ref().is_none_or(|id| *id == LOCAL) {
                    cwd = typed::start_directory(cwd)?;
                }
                let ruling =
                    client.call(TestPolicy { tool, command, path, agent, cwd, endpoint })?;
                out.result("policy_test", &ruling, || {
                    lines([format!("{}: {}", ruling.decision.name(), ruling.reason)])
                })
            }
            Self::Log { limit, endpoint } => {
                let log = client.call(ListApprovals { limit: Some(limit), endpoint })?;
                if log.items.is_empty() && !out.is_json() {
                    out.note("no approval has been answered");
                    return Ok(0);
                }
                out.result("policy_log", &log, || table(&log.items, out))
            }
        }
    }
}

fn table(items: &[Approval], out: &Output) -> String {
    let mut table = Table::default();
    table.heading(["TARGET", "AGO", "BY", "ANSWER", "REQUEST"]);
    for item in items {
        let answer = item.answer.clone().unwrap_or("(with keys)".to_owned());
        let request = item
            .tool
            .as_ref()
            .map_or(item.request.clone(), |tool| format!("{tool}: {}", item.request));
        table.push(
            [item.target.clone(), age(item.at), item.by.clone(), answer, request]
                .map(|text| (text, Tint::Plain)),
        );
    }
    table.render_to_fit(out)
}
