//! `ttypool worktree pr`.

use ttypool_client::Client;
use ttypool_protocol::ops::{OpenPullRequest, Reviewed, SendFeedback, ShowPullRequest};
use ttypool_protocol::plan::Worktree;

use super::worktree::Named;
use super::{one, text_or_stdin};
use crate::output::{Outcome, Output, lines};

/// Push its branch, open a pull request with your `gh`, and print the address
///
/// If it has an open one, this only pushes. The pool follows the pull request from then on: a failed
/// check or a review comes to the inbox, and once it is merged, the work counts as landed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool worktree pr fix-login --commit
  ttypool worktree pr fix-login --show
  ttypool worktree pr fix-login --send")]
pub struct Args {
    #[command(flatten)]
    tree: Named,
    /// Its title [default: that of its epic, or of its only commit]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// Its description; - for standard input [default: its epic's summary, and its commits]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Mark it as not ready
    #[arg(long)]
    draft: bool,
    /// First commit what is uncommitted
    #[arg(long)]
    commit: bool,
    /// Only read it anew, and show its failed checks and its reviews
    #[arg(long, conflicts_with_all = ["title", "body", "draft", "commit"])]
    show: bool,
    /// Only send those to the worktree's agent, each once
    #[arg(long, conflicts_with_all = ["title", "body", "draft", "commit", "show"])]
    send: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { tree: Named { name, place }, title, body, draft, commit, show, send } = self;
        let scope = place.scope();
        if show {
            let shown = client.call(ShowPullRequest { scope, name })?;
            return out.result("pull_request", &shown, || page(&shown));
        }
        if send {
            let sent = client.call(SendFeedback { scope, name, item_id: None })?;
            let agent = sent.item.target.as_deref().unwrap_or_default();
            let report =
                sent.feedback.iter().map(|own| format!("sent to {agent}: {}", own.heading));
            return out.result("feedback_sent", &sent, || lines(report));
        }
        let body = text_or_stdin(body)?;
        let opened = client.call(OpenPullRequest { scope, name, title, body, draft, commit })?;
        one(out, "worktree", &opened, |tree: &Worktree| {
            lines(tree.pull_request.iter().map(|own| &own.url))
        })
    }
}

fn page(Reviewed { item, feedback }: &Reviewed) -> String {
    let mut page =
        lines(item.pull_request.iter().flat_map(|own| [own.in_words(), own.url.clone()]));
    for own in feedback {
        let mark = if own.is_sent { "(sent) " } else { "" };
        page += &format!("\n{mark}{}", lines(own.quoted().lines()));
    }
    page
}
