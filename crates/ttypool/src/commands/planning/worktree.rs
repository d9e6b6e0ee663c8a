//! `ttypool worktree`.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    CreateWorktree, DiffWorktree, LandWorktree, ListWorktrees, RemoveWorktrees, RestoreWorktree,
    UpdateWorktree,
};
use ttypool_protocol::plan::{Worktree, ports_in_words};

use super::{ProjectFlag, many, one, pull_request, warn};
use crate::output::{Outcome, Output, Tint, lines, patch};
use crate::table::Table;

/// Give agents git worktrees of their own, and land their work
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  ttypool worktree create fix-login --engine codex
  ttypool worktree land fix-login --squash")]
pub enum Command {
    /// Make a worktree, set it up, and print its path
    #[command(after_help = "Example:\n  ttypool worktree create fix-login --engine claude")]
    Create {
        #[command(flatten)]
        tree: Named,
        /// claude gives the branch cc/NAME, codex cx/NAME, and another agent tp/NAME
        #[arg(long)]
        engine: Option<String>,
        /// The branch that it starts from and lands on [default: the main checkout's]
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
    },
    /// List the worktrees, each with its state, conflicts, pull request and ports
    #[command(after_help = "Example:\n  ttypool worktree list --json")]
    List {
        /// List the worktrees that were removed in the last 30 days instead
        #[arg(long)]
        removed: bool,
        #[command(flatten)]
        place: ProjectFlag,
    },
    /// Show its committed, uncommitted and untracked work against its base
    #[command(after_help = "Example:\n  ttypool worktree diff fix-login --stat")]
    Diff {
        #[command(flatten)]
        tree: Named,
        /// Only the files, and how much each has changed
        #[arg(long)]
        stat: bool,
    },
    /// Merge its base into it. At a conflict, it changes nothing, asks its agent to resolve that, and exits 5
    #[command(after_help = "Example:\n  ttypool worktree update fix-login")]
    Update(Named),
    /// Merge it with its base, check the result, and land that. At a conflict, it changes nothing and exits 5
    #[command(after_help = "Example:\n  ttypool worktree land fix-login --squash --send")]
    Land {
        #[command(flatten)]
        tree: Named,
        /// Make one commit of it
        #[arg(long)]
        squash: bool,
        /// First commit what is uncommitted
        #[arg(long)]
        commit: bool,
        /// At a conflict, prompt the worktree's agent to resolve it
        #[arg(long)]
        send: bool,
        /// The message of each commit that the landing makes
        #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
    Pr(pull_request::Args),
    /// Remove worktrees that ttypool made, with their branches, unless something would be lost
    #[command(
        after_help = "Examples:\n  ttypool worktree remove fix-login\n  ttypool worktree remove --merged"
    )]
    Remove {
        /// The worktrees' names or branches
        #[arg(value_name = "NAME", required_unless_present = "merged")]
        names: Vec<String>,
        /// All that have landed, squashed ones too
        #[arg(long)]
        merged: bool,
        /// Even with work that has not landed, or ignored files of its own
        #[arg(long, short)]
        force: bool,
        #[command(flatten)]
        place: ProjectFlag,
    },
    /// Bring back a worktree that was removed in the last 30 days, as it was, and print its path
    #[command(
        after_help = "Examples:\n  ttypool worktree restore fix-login\n  ttypool worktree restore fix-login --as old-login"
    )]
    Restore {
        #[command(flatten)]
        tree: Named,
        /// Another name for it, if its own is in use
        #[arg(long = "as", value_name = "NAME")]
        new_name: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Named {
    /// The worktree's name
    pub name: String,
    #[command(flatten)]
    pub place: ProjectFlag,
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        match self {
            Self::Create { tree: Named { name, place }, engine, base } => one(
                out,
                "worktree",
                &client.call(CreateWorktree { scope: place.scope(), name, engine, base })?,
                |tree| lines([&tree.path]),
            ),
            Self::List { removed, place } => many(
                out,
                "worktree_list",
                &client.call(ListWorktrees { scope: place.scope(), removed, around: None })?,
                if removed { "no removed worktree is kept" } else { "no worktrees" },
                if removed { removed_table } else { table },
            ),
            Self::Diff { tree: Named { name, place }, stat } => {
                let difference = client.call(DiffWorktree { scope: place.scope(), name, stat })?;
                if difference.truncated {
                    out.note("it is cut at 16 MiB; --stat lists every file");
                }
                out.result("worktree_diff", &difference, || patch(&difference.text, out))
            }
            Self::Update(Named { name, place }) => one(
                out,
                "worktree",
                &client.call(UpdateWorktree { scope: place.scope(), name })?,
                |tree| {
                    lines([format!(
                        "{} has all of {}",
                        tree.name,
                        tree.base.as_deref().unwrap_or_default()
                    )])
                },
            ),
            Self::Land { tree: Named { name, place }, squash, commit, send, message } => {
                let landed = client.call(LandWorktree {
                    scope: place.scope(),
                    name,
                    squash,
                    commit,
                    send,
                    message,
                    ends_with_client: true,
                })?;
                warn(out, &landed.warnings);
                out.result("worktree_landed", &landed, || lines([landed.summary()]))
            }
            Self::Pr(args) => args.run(&client, out),
            Self::Remove { names, merged, force, place } => {
                let removed =
                    client.call(RemoveWorktrees { scope: place.scope(), names, merged, force })?;
                many(out, "worktree_removed", &removed, "none was removed", |trees| {
                    let mut table = Table::default();
                    trees.iter().for_each(|tree| table.field("removed", &tree.name));
                    table
                })
            }
            Self::Restore { tree: Named { name, place }, new_name } => one(
                out,
                "worktree",
                &client.call(RestoreWorktree { scope: place.scope(), name, new_name })?,
                |tree| lines([&tree.path]),
            ),
        }
    }
}

fn table(trees: &[Worktree]) -> Table {
    let mut table = Table::default();
    table.heading(["NAME", "BRANCH", "STATE", "PORT", "PATH"]);
    for Worktree {
        name, path, branch, state, conflicts_with, port, listening, pull_request, ..
    } in trees
    {
        let mut state = state.name().to_owned();
        state.extend(
            (!conflicts_with.is_empty())
                .then(|| format!(", conflicts with {}", conflicts_with.join(", "))),
        );
        state.extend(pull_request.iter().map(|own| format!(", {}", own.in_words())));
        let mut ports = port.map_or("-".to_owned(), |port| port.to_string());
        ports.extend(
            (!listening.is_empty()).then(|| format!(", listens on {}", ports_in_words(listening))),
        );
        table.push(
            [name, branch.as_deref().unwrap_or("-"), &state, &ports, path]
                .map(|cell| (cell, Tint::Plain)),
        );
    }
    table
}

fn removed_table(trees: &[Worktree]) -> Table {
    let mut table = Table::default();
    table.heading(["NAME", "REMOVED", "KEPT AS"]);
    for (tree, kept) in trees.iter().filter_map(|tree| Some((tree, tree.kept.as_ref()?))) {
        let when = kept.removed_at.strftime("%Y-%m-%d %H:%M UTC").to_string();
        table.push([&tree.name, &when, &kept.reference].map(|cell| (cell.as_str(), Tint::Plain)));
    }
    table
}
