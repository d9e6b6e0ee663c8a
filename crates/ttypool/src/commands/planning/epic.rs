//! `ttypool epic`.

use ttypool_client::Client;
use ttypool_protocol::EpicId;
use ttypool_protocol::ops::{
    AssignEpic, CancelEpic, CreateEpic, EditEpic, ListEpics, One, RemoveEpic, ReopenEpic, RunEpics,
    SetAutoResume, SetEpicStatus, ShowEpic, WaitEpics,
};
use ttypool_protocol::plan::{EpicItem, Lane};
use ttypool_protocol::pull_request::PullRequest;

use super::{ProjectFlag, compare, many, one, text_or_stdin};
use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

/// Plan work as epics, and have agents carry them out
///
/// They are the lines of .ttypool/epics.jsonl, which you may also edit by hand. The start of an id
/// will do for it.
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  ttypool epic create 'Add a cart' --check 'npm test'
  ttypool epic run --template codex")]
pub enum Command {
    /// Add an open epic, and print its id
    #[command(
        after_help = "Example:\n  ttypool epic create 'Add checkout' --body 'Cards only.' --after a3f9c1d0 --check 'npm test'"
    )]
    Create {
        /// What is to be done, in a line
        title: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change an epic's title, body, dependencies, check or budget
    #[command(
        after_help = "Example:\n  ttypool epic edit a3f9c1d0 --check 'cargo test' --after ''"
    )]
    Edit {
        /// The epic's id
        id: String,
        /// What is to be done, in a line
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// List the epics, lane by lane
    #[command(after_help = "Example:\n  ttypool epic list --status in-progress --json")]
    List {
        /// Only those that are open, assigned, in-progress or completed
        #[arg(long)]
        status: Option<Lane>,
        #[command(flatten)]
        place: ProjectFlag,
    },
    /// Show one epic
    #[command(after_help = "Example:\n  ttypool epic show a3f9c1d0")]
    Show(Named),
    /// Give an epic to a session, which takes it up if it has auto-resume
    #[command(after_help = "Example:\n  ttypool epic assign a3f9c1d0 shop --auto-resume")]
    Assign {
        #[command(flatten)]
        epic: Named,
        /// A terminal's id, or a session's id from `ttypool board`
        owner: String,
        /// Also turn on auto-resume for that session
        #[arg(long)]
        auto_resume: bool,
    },
    /// Move an epic to a lane. For `completed`, its check is run first, and must pass
    #[command(after_help = "Example:\n  ttypool epic status a3f9c1d0 completed")]
    Status {
        #[command(flatten)]
        epic: Named,
        /// open, assigned, in-progress or completed
        status: Lane,
        /// Complete it without its check. An agent cannot
        #[arg(long)]
        skip_check: bool,
    },
    /// Make an epic open again, with no owner. The pool stops prompting for it
    #[command(after_help = "Example:\n  ttypool epic reopen a3f9c1d0")]
    Reopen(Named),
    /// Stop the work on an epic, and make it open again. Its worktree stays
    ///
    /// A session that was made for it is closed, and one that it was assigned to is interrupted.
    #[command(after_help = "Example:\n  ttypool epic cancel a3f9c1d0")]
    Cancel(Named),
    /// Delete an epic from the plan. Its worktree stays
    #[command(after_help = "Example:\n  ttypool epic remove a3f9c1d0")]
    Remove {
        #[command(flatten)]
        epic: Named,
        /// Even if it is being worked on, or other epics wait for it
        #[arg(long, short)]
        force: bool,
    },
    /// Show an epic's tries side by side: their checks, and the files that they have changed
    #[command(after_help = "Example:\n  ttypool epic compare a3f9c1d0")]
    Compare(Named),
    /// Start open epics in parallel, each with a new agent in a worktree of its own
    ///
    /// It returns at once. An epic starts when those that it is after have landed. One that was given
    /// up gets a new set of turns if you name it.
    #[command(after_help = "\
Examples:
  ttypool epic run
  ttypool epic run a3f9c1d0 --template claude-code --land -- --permission-mode acceptEdits
  ttypool epic run a3f9c1d0 --try claude-code,codex")]
    Run {
        /// The epics to run [default: all that are open]
        #[arg(value_name = "ID")]
        ids: Vec<String>,
        /// The agent [default: epics.template in the config]
        #[arg(long, visible_alias = "engine", value_name = "NAME")]
        template: Option<String>,
        /// Commit and merge each one's work as soon as its check passes
        #[arg(long)]
        land: bool,
        /// Have each of these agents try it in a worktree of its own. Landing one discards the rest
        #[arg(long = "try", value_name = "NAMES", value_delimiter = ',')]
        tries: Vec<String>,
        #[command(flatten)]
        place: ProjectFlag,
        /// Extra arguments for the agent
        #[arg(last = true, value_name = "ARG")]
        arguments: Vec<String>,
    },
    /// Wait until epics are completed
    ///
    /// It exits 3 at an agent's question, 7 at the time-out, and 9 when nothing more can happen
    /// without you.
    #[command(after_help = "Example:\n  ttypool epic wait --timeout 2h")]
    Wait {
        /// The epics to wait for [default: all that the pool is working on]
        #[arg(value_name = "ID")]
        ids: Vec<String>,
        /// Exit 7 after this long [default: wait for ever]
        #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
        timeout: Option<u64>,
        #[command(flatten)]
        place: ProjectFlag,
    },
    /// Have a session take up the epics that are assigned to it, and resume it for them if need be
    #[command(
        after_help = "Examples:\n  ttypool epic auto-resume shop\n  ttypool epic auto-resume shop --off"
    )]
    AutoResume {
        /// A terminal's id, or a session's id from `ttypool board`
        session: String,
        /// Stop that. A turn that is running goes on
        #[arg(long)]
        off: bool,
        #[command(flatten)]
        place: ProjectFlag,
    },
}

#[derive(clap::Args)]
pub struct Named {
    /// The epic's id
    id: String,
    #[command(flatten)]
    place: ProjectFlag,
}

#[derive(clap::Args)]
pub struct Fields {
    /// The epic's scope and notes, in Markdown; - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// An epic that must be completed first; repeat it for several
    #[arg(long, value_name = "ID")]
    after: Option<Vec<EpicId>>,
    /// A command for sh, which must pass before it counts as completed
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Stop its agents once they have cost this many US dollars; 0 for no budget
    #[arg(long, value_name = "USD", value_parser = ttypool_protocol::plan::dollars)]
    budget: Option<f64>,
    #[command(flatten)]
    place: ProjectFlag,
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        let changed = |reply: One<EpicItem>| {
            one(out, "epic", &reply, |item| {
                rows(std::slice::from_ref(item), Table::default()).render_to_fit(out)
            })
        };
        match self {
            Self::Create { title, fields: Fields { body: text, after, check, budget, place } } => {
                let body = text_or_stdin(text)?.unwrap_or_default();
                let after = after.unwrap_or_default();
                let created = client.call(CreateEpic {
                    scope: place.scope(),
                    title,
                    body,
                    after,
                    check,
                    budget_usd: budget,
                })?;
                one(out, "epic", &created, |item| lines([&item.epic.id]))
            }
            Self::Edit {
                id,
                title,
                fields: Fields { body: text, after, check, budget, place },
            } => changed(client.call(EditEpic {
                scope: place.scope(),
                id,
                title,
                body: text_or_stdin(text)?,
                after,
                check,
                budget_usd: budget,
            })?),
            Self::List { status, place } => {
                let listed = client.call(ListEpics { scope: place.scope(), status })?;
                many(out, "epic_list", &listed, "no epics; `ttypool epic create` adds one", table)
            }
            Self::Show(Named { id, place }) => {
                one(out, "epic", &client.call(ShowEpic { scope: place.scope(), id })?, |item| {
                    page(item, out)
                })
            }
            Self::Assign { epic: Named { id, place }, owner, auto_resume } => {
                changed(client.call(AssignEpic { scope: place.scope(), id, owner, auto_resume })?)
            }
            Self::Status { epic: Named { id, place }, status, skip_check } => {
                changed(client.call(SetEpicStatus {
                    scope: place.scope(),
                    id,
                    status,
                    skip_check,
                })?)
            }
            Self::Reopen(Named { id, place }) => {
                changed(client.call(ReopenEpic { scope: place.scope(), id })?)
            }
            Self::Cancel(Named { id, place }) => {
                changed(client.call(CancelEpic { scope: place.scope(), id })?)
            }
            Self::Remove { epic: Named { id, place }, force } => {
                let removed = client.call(RemoveEpic { scope: place.scope(), id, force })?;
                one(out, "epic_removed", &removed, |item| {
                    lines([format!("removed {}  {}", item.epic.id, item.epic.title)])
                })
            }
            Self::Compare(Named { id, place }) => compare::run(&client, place.scope(), id, out),
            Self::Run { ids, template, land, tries, place, arguments } => {
                let started = client.call(RunEpics {
                    scope: place.scope(),
                    ids,
                    template,
                    arguments,
                    land,
                    tries,
                })?;
                many(out, "epic_list", &started, "no epic is open", table)
            }
            Self::Wait { ids, timeout, place } => {
                let waited =
                    client.call(WaitEpics { scope: place.scope(), ids, timeout_ms: timeout })?;
                let shown = || {
                    if waited.items.is_empty() {
                        String::new()
                    } else {
                        table(&waited.items).render_to_fit(out)
                    }
                };
                out.result("epic_wait", &waited, shown).map(|_| waited.result.exit_code())
            }
            Self::AutoResume { session: id, off, place } => {
                let set = client.call(SetAutoResume { scope: place.scope(), id, enabled: !off })?;
                one(out, "card", &set, |card| {
                    lines([format!(
                        "auto-resume is {} for {}",
                        if off { "off" } else { "on" },
                        card.target.as_ref().unwrap_or(&card.id)
                    )])
                })
            }
        }
    }
}

fn table(items: &[EpicItem]) -> Table {
    let mut table = Table::default();
    table.heading(["ID", "STATUS", "OWNER", "TITLE"]);
    rows(items, table)
}

fn rows(items: &[EpicItem], mut table: Table) -> Table {
    let in_lane = |lane| items.iter().filter(move |item| item.epic.status == lane);
    for EpicItem { epic, activity, stuck, pull_request, tries, .. } in
        Lane::ALL.into_iter().flat_map(in_lane)
    {
        let tint = if epic.status == Lane::Completed { Tint::Green } else { Tint::Plain };
        let owner = epic.owner.as_deref().unwrap_or("-");
        table.push([
            (&*epic.id, Tint::Plain),
            (epic.status.name(), tint),
            (owner, Tint::Plain),
            (&epic.title, Tint::Plain),
        ]);
        let tries = tries.iter().map(|own| format!("{}: {}", own.name, own.in_words()));
        let pull_request = pull_request.as_ref().map(PullRequest::in_words);
        for activity in activity.clone().into_iter().chain(pull_request).chain(tries) {
            table.push(
                ["", "", "", &format!("  {activity}")]
                    .map(|cell| (cell, if *stuck { Tint::Red } else { Tint::Dim })),
            );
        }
    }
    table
}

fn page(item: &EpicItem, out: &Output) -> String {
    let EpicItem { epic, activity, target, dependencies, pull_request, tries, .. } = item;
    let mut table = Table::default();
    let fields = [
        ("id", Some(epic.id.to_string())),
        ("title", Some(epic.title.clone())),
        ("status", Some(epic.status.name().to_owned())),
        ("now", activity.clone()),
        ("owner", epic.owner.clone()),
        ("terminal", target.clone()),
        ("after", Some(lines(dependencies.iter().map(ToString::to_string)))),
        ("check", epic.check.clone()),
        ("budget", epic.budget_usd.map(|budget| format!("${budget:.2}"))),
        ("branch", epic.branch.clone()),
        (
            "tries",
            Some(lines(tries.iter().map(|own| format!("{}: {}", own.worktree, own.in_words())))),
        ),
        (
            "pull request",
            pull_request.as_ref().map(|own| format!("{}\n{}", own.in_words(), own.url)),
        ),
        ("landed", epic.landed_commit.clone()),
        ("created", epic.created_at.map(|time| time.to_string())),
        ("summary", epic.summary.clone()),
    ];
    for (name, value) in fields {
        for (at, line) in value.iter().flat_map(|text| text.lines()).enumerate() {
            table.field(if at == 0 { name } else { "" }, line);
        }
    }
    let gap = if epic.body.is_empty() { "" } else { "\n" };
    table.render(out) + gap + &lines(epic.body.lines())
}
