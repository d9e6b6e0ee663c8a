use ttypool_client::Client;

use ttypool_protocol::ops::List;
use ttypool_protocol::terminal::{Control, Filter, Item};

use super::describe;
use crate::arguments::FilterArgs;
use crate::output::{Outcome, Output, Tint, age};
use crate::table::Table;

/// List the terminals in the pool, running and finished
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool ls
  ttypool terminal list --tag kind=task --failed --newer 2h --json")]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let filter = Filter::from(self.filter);
        let is_local = filter.endpoint.is_none() && !filter.all_endpoints;
        let listed = client.call(List { filter })?;
        out.note_unreachable(&listed.unreachable);
        if listed.items.is_empty() && !out.is_json() {
            let further =
                if is_local { ", and --all-endpoints looks on other machines" } else { "" };
            out.note(format!("no terminals; `ttypool new -- CMD` starts one{further}"));
            return Ok(0);
        }
        out.result("terminal_list", &listed, || table(&listed.items, out))
    }
}

pub fn table(items: &[Item], out: &Output) -> String {
    // A name is its terminal's id until it is changed.
    let has_names = items.iter().any(|item| item.name != item.terminal_id);
    let has_tags = items.iter().any(|item| !item.tags.is_empty());
    let has_agents = items.iter().any(|item| item.agent.is_some());
    let shown = [true, has_names, true, has_agents, true, true, has_tags, true];
    let mut table = Table::default();
    table.heading(only(
        shown,
        ["TARGET", "NAME", "STATE", "AGENT", "AGE", "SIZE", "TAGS", "COMMAND"],
    ));
    for item in items {
        let state = match describe::state(item.state, item.exit_code) {
            (state, _) if item.recording_error.is_some() => (state + ", not recorded", Tint::Red),
            (state, tint) if item.control == Control::User => (state + ", held", tint),
            _ if item.asleep => ("asleep".to_owned(), Tint::Dim),
            state => state,
        };
        let state = match item.ready_at.filter(|at| *at > ttypool_protocol::now()) {
            Some(at) => (
                format!("{}, can go on in {}", state.0, ttypool_config::duration::until(at)),
                state.1,
            ),
            None => state,
        };
        let state = match (item.queued_prompts, item.held_prompts) {
            (0, _) => state,
            (queued, 0) => (format!("{}, {queued} queued", state.0), state.1),
            (queued, _) => {
                (format!("{}, {queued} queued and waiting for you", state.0), Tint::Yellow)
            }
        };
        let plain = |text: String| (text, Tint::Plain);
        table.push(only(
            shown,
            [
                plain(item.target.clone()),
                plain(item.name.clone()),
                state,
                item.agent.as_ref().map_or(plain(String::new()), describe::agent),
                plain(age(item.created_at)),
                plain(format!("{}x{}", item.cols, item.rows)),
                plain(describe::tags(&item.tags)),
                plain(describe::command(&item.command)),
            ],
        ));
    }
    table.render_to_fit(out)
}

fn only<T, const N: usize>(shown: [bool; N], cells: [T; N]) -> impl Iterator<Item = T> {
    shown.into_iter().zip(cells).filter_map(|(is_shown, cell)| is_shown.then_some(cell))
}
