//! `ttypool project`.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AddProject, ListProjects, ProjectView, RemoveProject, Scope, ShowProject, TrustProject,
};
use ttypool_protocol::plan::{GuideKind, ProjectItem};
use ttypool_protocol::{Code, Error};

use super::{ProjectFlag, board, guide, many, one, warn};
use crate::output::{Outcome, Output, Tint, age, lines};
use crate::table::Table;

/// `project show` prints this many entries of each list.
const SHOWN: usize = 10;

/// Name projects, look at one, and manage what guides its agents
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool project add ~/shop")]
pub enum Command {
    /// Register a directory under a name. Any command that changes a project registers it too
    #[command(after_help = "Example:\n  ttypool project add ~/src/webshop --name shop")]
    Add {
        #[command(flatten)]
        which: ProjectArgs,
        /// What --project and the inbox folder call it [default: the directory's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// List the registered projects
    #[command(after_help = "Example:\n  ttypool project list --json")]
    List(ProjectFlag),
    /// Forget a project, and stop work on its epics. Its files stay
    #[command(after_help = "Example:\n  ttypool project remove shop")]
    Remove(ProjectArgs),
    /// Show its sessions, files and git activity
    #[command(after_help = "Example:\n  ttypool project show shop")]
    Show(ProjectArgs),
    /// Let the epics, checks and setup that came with its files run, now and after any pull
    ///
    /// Only the user can, from a terminal, and no agent or script. Epics that were made through
    /// this pool need no trust until a pull or an edit of the file changes them.
    #[command(
        after_help = "Examples:\n  ttypool project trust\n  ttypool project trust shop --revoke"
    )]
    Trust {
        #[command(flatten)]
        which: ProjectArgs,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Mirror its skills and agents to where Claude Code and Codex look for them
    ///
    /// A file that ttypool did not write, or that has been edited since, is left alone. The rest is
    /// done, and it exits 5.
    #[command(after_help = "Example:\n  ttypool project sync")]
    Sync(ProjectArgs),
    /// List the agents in .ttypool/agents, or edit one and mirror it
    #[command(
        after_help = "Examples:\n  ttypool project agents\n  ttypool project agents --edit reviewer"
    )]
    Agents(guide::Args),
    /// List CLAUDE.md, AGENTS.md and the rules in .claude/rules, or edit one
    #[command(
        after_help = "Examples:\n  ttypool project instructions --edit AGENTS.md\n  ttypool project instructions --edit testing"
    )]
    Instructions(guide::Args),
}

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// The same as --project
    #[arg(value_name = "PROJECT", conflicts_with = "project")]
    named: Option<String>,
    #[command(flatten)]
    place: ProjectFlag,
}

impl ProjectArgs {
    fn scope(self) -> Scope {
        ProjectFlag { project: self.named.or(self.place.project), ..self.place }.scope()
    }
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        let name = |item: &ProjectItem| lines([&item.name]);
        match self {
            Self::Add { which, name: own } => one(
                out,
                "project",
                &client.call(AddProject { scope: which.scope(), name: own })?,
                name,
            ),
            Self::List(place) => many(
                out,
                "project_list",
                &client.call(ListProjects { endpoint: place.endpoint })?,
                "no projects; `ttypool project add` registers one",
                table,
            ),
            Self::Remove(which) => one(
                out,
                "project_removed",
                &client.call(RemoveProject { scope: which.scope() })?,
                name,
            ),
            Self::Show(which) => {
                let view = client.call(ShowProject { scope: which.scope() })?;
                warn(out, &view.warnings);
                out.result("project", &view, || page(&view, out))
            }
            Self::Trust { which, yes, revoke } => {
                let scope = which.scope();
                if !yes && !revoke {
                    ask_first(&client, scope.clone(), out)?;
                }
                let reply = client.call(TrustProject { scope, trusted: Some(!revoke) })?;
                out.result("project", &reply, || {
                    lines([format!(
                        "{} is {}trusted",
                        reply.item.name,
                        if revoke { "not " } else { "" }
                    )])
                })
            }
            Self::Sync(which) => guide::sync(which.scope(), out),
            Self::Agents(args) => args.run(GuideKind::Agent, out),
            Self::Instructions(args) => args.run(GuideKind::Instructions, out),
        }
    }
}

fn ask_first(client: &Client, scope: Scope, out: &Output) -> Result<(), Error> {
    let asked = client.call(TrustProject { scope, trusted: None })?;
    asked.commands.iter().for_each(|command| out.note(command));
    let question = format!("Let the files of {} prompt agents and run commands?", asked.item.path);
    if client.caller.is_person && out.confirm(&question) {
        return Ok(());
    }
    Err(Error::new(Code::Failed, format!("{} stays as it was", asked.item.name))
        .hint("the user can type yes in a terminal, or give --yes"))
}

fn table(items: &[ProjectItem]) -> Table {
    let mut table = Table::default();
    table.heading(["NAME", "TRUSTED", "PATH"]);
    for ProjectItem { name, path, trusted, .. } in items {
        table.push(
            [name.as_str(), if *trusted { "yes" } else { "no" }, path]
                .map(|cell| (cell, Tint::Plain)),
        );
    }
    table
}

fn page(view: &ProjectView, out: &Output) -> String {
    let mut facts = Table::default();
    let mut commits = Table::default();
    facts.field("name", &view.item.name);
    facts.field("path", &view.item.path);
    view.worktree.iter().for_each(|path| facts.field("worktree", path));
    view.branch.iter().for_each(|branch| facts.field("branch", branch));
    for commit in view.commits.iter().take(SHOWN) {
        commits.push([
            (&commit.id, Tint::Yellow),
            (&age(commit.at), Tint::Dim),
            (&commit.author, Tint::Dim),
            (&commit.subject, Tint::Plain),
        ]);
    }
    let sessions = &view.sessions[..view.sessions.len().min(SHOWN)];
    let sessions =
        if sessions.is_empty() { String::new() } else { board::table(sessions).render_to_fit(out) };
    let top = view.files.iter().filter(|path| !path.trim_end_matches('/').contains('/'));
    let parts = [
        ("Sessions", sessions),
        ("Changes", lines(&view.changes)),
        ("Commits", commits.render_to_fit(out)),
        ("Files", lines(top)),
    ];
    let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
    parts.fold(facts.render(out), |page, (heading, text)| {
        format!("{page}\n{}\n{text}", out.tinted(Tint::Magenta, heading))
    })
}
