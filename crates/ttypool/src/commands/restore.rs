//! `ttypool restore`.

use serde::Serialize;
use serde_json::json;
use ttypool_client::Client;
use ttypool_protocol::EndpointId;
use ttypool_protocol::ops::{PlanRestore, Restart, Restoring, Revival};

use super::terminal::describe;
use crate::output::{Outcome, Output, Tint};
use crate::table::Table;

/// After a reboot, bring back the terminals that it ended, with their ids and history
///
/// Agents go on in their own conversations, and shells reopen in their last directory. Any other
/// command is run again only if you agree. All get this command's environment.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ttypool restore\n  ttypool restore --dry-run --json")]
pub struct Args {
    /// Run the other commands again without asking
    #[arg(long, short)]
    yes: bool,
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
    /// Restore this machine's, with its own login environment
    #[arg(long, value_name = "ID")]
    endpoint: Option<EndpointId>,
}

#[derive(Serialize)]
struct Item {
    #[serde(flatten)]
    plan: Restoring,
    restored: bool,
    error: Option<String>,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        let mut plans = client.call(PlanRestore { endpoint: self.endpoint.clone() })?.items;
        // The terminals that the person is asked about come last, so that the others do not wait
        // for the answers.
        plans.sort_by_key(|plan| plan.action == Revival::Rerun);
        let items: Vec<_> =
            plans.into_iter().map(|plan| self.restore(plan, &client, out)).collect();
        if items.is_empty() {
            out.note("no terminal is lost");
        }
        out.result("restore", json!({"dry_run": self.dry_run, "items": items}), || {
            self.table(&items, out)
        })?;
        let is_skipped = |item: &Item| !item.restored && item.error.is_none() && !self.dry_run;
        if items.iter().any(is_skipped) && !client.caller.is_person {
            out.note("there is nobody to ask about the rest; --yes runs them again");
        }
        Ok(items.iter().any(|item| item.error.is_some()).into())
    }

    fn restore(&self, plan: Restoring, client: &Client, out: &Output) -> Item {
        let Restoring { target, command, cwd, action } = plan.clone();
        let is_agreed = || {
            let question = format!("Run `{}` again in {cwd}?", describe::command(&command));
            self.yes || (client.caller.is_person && out.confirm(&question))
        };
        if self.dry_run || (action == Revival::Rerun && !is_agreed()) {
            return Item { plan, restored: false, error: None };
        }
        let restarted = client.call(Restart {
            target,
            command,
            cwd: Some(cwd),
            origin: ttypool_client::origin(),
        });
        for restarted in restarted.iter().filter(|restarted| !restarted.missing_env.is_empty()) {
            let names = restarted.missing_env.join(", ");
            out.note(format!("{} lacks {names}; values of --env are not stored", restarted.target));
        }
        Item {
            plan,
            restored: restarted.is_ok(),
            error: restarted.err().map(|error| error.message),
        }
    }

    fn table(&self, items: &[Item], out: &Output) -> String {
        let mut table = Table::default();
        for Item { plan, restored, error } in items {
            let (done, planned) = match plan.action {
                Revival::Resume => ("resumed", "would resume"),
                Revival::Reopen => ("reopened", "would reopen"),
                Revival::Rerun => ("run again", "would ask"),
            };
            let state = match error {
                Some(_) => ("failed", Tint::Red),
                None if *restored => (done, Tint::Green),
                None if self.dry_run => (planned, Tint::Plain),
                None => ("left", Tint::Yellow),
            };
            let what = format!("{} in {}", describe::command(&plan.command), plan.cwd);
            table.push([
                (&*plan.target, Tint::Plain),
                state,
                (error.as_ref().unwrap_or(&what), Tint::Plain),
            ]);
        }
        table.render(out)
    }
}
