//! `ttypool review`.

use serde_json::json;
use ttypool_client::Client;
use ttypool_protocol::ops::{AddComment, ListComments, RemoveComment, SendComments};
use ttypool_protocol::review::Comment;

use super::planning::one;
use super::session::page::{Shown, print_session};
use super::session::{Target, Timeout};
use crate::output::{Outcome, Output, Tint, lines};

/// Comment on lines of an agent's work, and send the comments to it
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  ttypool review add shop src/cart.rs:12 'This can overflow'
  ttypool review send shop")]
pub enum Command {
    /// Store a comment on a line or a range. It follows its lines as the file changes
    #[command(
        after_help = "Example:\n  ttypool review add shop src/cart.rs:12-20 'Make this a function'"
    )]
    Add {
        #[command(flatten)]
        session: Target,
        /// PATH:LINE or PATH:FIRST-LAST, with the path from the root of the session's checkout
        #[arg(value_name = "PATH:LINE", value_parser = place)]
        place: Place,
        /// What the comment says
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// List the comments that have not been sent
    #[command(after_help = "Example:\n  ttypool review list shop")]
    List {
        #[command(flatten)]
        session: Target,
        /// Also those that have been sent
        #[arg(long)]
        all: bool,
    },
    /// Delete a comment
    #[command(after_help = "Example:\n  ttypool review remove shop 3")]
    Remove {
        #[command(flatten)]
        session: Target,
        /// The comment's id, as `list` gives it
        id: u64,
    },
    /// Send the comments to the agent as one prompt, with the code that they quote
    #[command(after_help = "Example:\n  ttypool review send shop --wait")]
    Send {
        #[command(flatten)]
        session: Target,
        /// Wait for the turn's end, and print its reply
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        timeout: Timeout,
    },
}

#[derive(Clone)]
pub struct Place {
    path: String,
    line: usize,
    end_line: usize,
}

fn place(text: &str) -> Result<Place, &'static str> {
    let read = || {
        let (path, lines) = text.rsplit_once(':')?;
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some(Place {
            path: path.to_owned(),
            line: first.trim().parse().ok()?,
            end_line: last.trim().parse().ok()?,
        })
    };
    read().ok_or("write it as PATH:LINE or PATH:FIRST-LAST")
}

fn page(comments: &[Comment], out: &Output) -> String {
    let entry = |comment: &Comment| {
        let notes =
            [(comment.is_sent, " (sent)"), (comment.is_outdated, " (its lines have changed)")];
        let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
        let quote = comment
            .quote
            .lines()
            .take(3)
            .map(|line| format!("    > {}", line.replace('\t', "    ")));
        lines([format!("{}  {}{notes}", comment.id, comment.place())])
            + &out.tinted(Tint::Dim, &lines(quote))
            + &lines(comment.text.lines().map(|line| format!("    {line}")))
    };
    comments.iter().map(entry).collect()
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        match self {
            Self::Add {
                session: Target { target },
                place: Place { path, line, end_line },
                text,
            } => {
                let add = AddComment {
                    target,
                    path,
                    line,
                    end_line: Some(end_line),
                    text,
                    ..AddComment::default()
                };
                one(out, "comment", &client.call(add)?, |comment| lines([comment.id.to_string()]))
            }
            Self::List { session: Target { target }, all } => {
                let comments = client.call(ListComments { target, all })?;
                if comments.items.is_empty() && !out.is_json() {
                    out.note("no comments; `ttypool review add` makes one");
                }
                out.result("comment_list", &comments, || page(&comments.items, out))
            }
            Self::Remove { session: Target { target }, id } => {
                client.call(RemoveComment { target, comment: id })?;
                out.result("comment_removed", json!({"id": id}), || lines([id.to_string()]))
            }
            Self::Send { session: Target { target }, wait, timeout } => {
                let session = client.call(SendComments { target, wait, timeout_ms: timeout.ms })?;
                print_session(&session, if wait { Shown::Reply } else { Shown::Nothing }, out)
            }
        }
    }
}
