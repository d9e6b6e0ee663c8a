//! `ttypool session`.

mod explain;
mod open;
pub mod page;
mod report;
mod send;
mod turns;

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AllowAlways, Answer, CancelPrompts, Close, ContinueQueue, Delegate, Explain, Focus, Fork,
    InterruptTurn, ListSessions, ListTemplates, Locate, Move, ReadQueue, ReadSession, Release,
    Resume, Sleep, WaitSessions, Wake,
};
use ttypool_protocol::{Code, EndpointId, Error, PromptId, QuestionId};

use self::page::{Shown, print_session};
use super::terminal::list;
use crate::arguments::duration_ms;
use crate::output::{Outcome, Output};

/// Drive an agent, or any interactive program: open, send, wait, answer, hand back
///
/// A session is a terminal, with the same id. `last` is the one that you opened most recently.
/// Exit 3 means that a question is on the screen, 7 that it is still running, 8 that the user holds
/// it, and 9 that the turn did not complete.
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  ttypool session open ~/shop --template claude-code --prompt 'fix the failing test'
  ttypool session wait last --timeout 5m")]
pub enum Command {
    Open(open::Args),
    Send(send::Args),
    /// Give the last prompt's outcome and reply or, if none was sent, wait until it settles
    ///
    /// The last prompt is your own, if you have sent one. A question in any session ends the wait.
    #[command(after_help = "\
Examples:
  ttypool session wait last --timeout 300
  ttypool session wait shop blog docs --any --json")]
    Wait {
        /// Terminals' ids or names
        #[arg(value_name = "SESSION", required = true)]
        targets: Vec<String>,
        /// Return when the first is done
        #[arg(long)]
        any: bool,
        /// Wait for the prompt that was sent with this key
        #[arg(long, value_name = "KEY")]
        id: Option<PromptId>,
        /// Exit with the code of the shell's command or, of several, the first that is not 0
        #[arg(long)]
        exit_status: bool,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Answer the question on the screen, with that agent's keys
    #[command(after_help = "\
Examples:
  ttypool session answer shop 'Yes, I trust this folder'
  ttypool session answer shop 2 --question q14
  ttypool session answer shop --each 1,3 --each ':after the release'
  ttypool session answer shop --keys Down,Space,Enter")]
    Answer {
        #[command(flatten)]
        session: Target,
        /// An option's index, from 1, or its label
        #[arg(required_unless_present_any = ["text", "keys", "each", "always"])]
        option: Option<String>,
        /// Answer only this question; if it has gone, exit 5
        #[arg(long, value_name = "ID")]
        question: Option<QuestionId>,
        /// A typed answer, or the words for an option that takes some
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// Press these keys, to answer any other menu
        #[arg(long, value_delimiter = ',', conflicts_with_all = ["option", "text"])]
        keys: Vec<String>,
        /// Answer one question of a form: its options with commas between, then any own words after a colon
        #[arg(long, value_name = "OPTIONS[:TEXT]", conflicts_with_all = ["option", "text", "keys"])]
        each: Vec<ttypool_protocol::form::FormAnswer>,
        /// Approve it, and add a rule that allows the same in this project. Only the person can
        #[arg(long, conflicts_with_all = ["option", "text", "keys", "each"])]
        always: bool,
    },
    /// Print the screen or, with --tail, the scrollback or the conversation
    #[command(after_help = "Example:\n  ttypool session read last --tail --lines 120")]
    Read {
        #[command(flatten)]
        session: Target,
        /// The scrollback or, for a full-screen agent, its prompts, tool output and replies
        #[arg(long)]
        tail: bool,
        /// Only the last N lines [default with --tail: 200]
        #[arg(long, value_name = "N")]
        lines: Option<u64>,
        /// Only what came after an earlier result's cursor
        #[arg(long, value_name = "CURSOR")]
        since: Option<String>,
    },
    /// List its turns, each with its prompt and the files that it changed
    #[command(after_help = "Example:\n  ttypool session turns shop --json")]
    Turns(Target),
    Diff(turns::Diff),
    Undo(turns::Undo),
    /// List the prompts that wait to be typed
    #[command(after_help = "Example:\n  ttypool session queue shop")]
    Queue(Target),
    /// Take prompts out of the queue, so that they are never sent
    #[command(after_help = "\
Examples:
  ttypool session cancel shop task-7
  ttypool session cancel shop --all")]
    Cancel {
        #[command(flatten)]
        session: Target,
        /// The prompts' ids, as `queue` lists them
        #[arg(value_name = "ID", required_unless_present = "all")]
        ids: Vec<PromptId>,
        /// Every queued prompt
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
    /// Let the queue go on after your interrupt has held it. Only the person can
    #[command(after_help = "Example:\n  ttypool session continue shop")]
    Continue(Target),
    /// Stop the turn that is under way
    #[command(after_help = "Example:\n  ttypool session interrupt shop")]
    Interrupt(Target),
    /// Bring an agent back in its own conversation, directory and arguments
    #[command(after_help = "Example:\n  ttypool session resume shop")]
    Resume {
        #[command(flatten)]
        session: Target,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// End an idle agent's processes, to save memory. A prompt or a key wakes it
    ///
    /// It keeps its screen, its history and its place in the inbox. One that has a draft, a question or
    /// work in the background is refused, with exit 5.
    #[command(after_help = "Example:\n  ttypool session sleep shop")]
    Sleep(Target),
    /// Start a sleeping agent again, in its own conversation
    #[command(after_help = "Example:\n  ttypool session wake shop")]
    Wake {
        #[command(flatten)]
        session: Target,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Open a new session that has this one's conversation so far
    #[command(after_help = "\
Examples:
  ttypool session fork shop --name shop-b
  ttypool session fork shop --worktree other-way")]
    Fork {
        #[command(flatten)]
        session: Target,
        /// The new session's name
        #[arg(long)]
        name: Option<String>,
        /// Give it a new git worktree, with a copy of the work so far
        #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
        worktree: Option<String>,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Carry an idle session to another machine, with its branch and uncommitted work
    ///
    /// Claude Code and Codex can move. No key and no ignored file travels. If the link is cut, run the
    /// same command again.
    #[command(after_help = "\
Examples:
  ttypool session move shop box
  ttypool session move box:shop local --cwd work/shop")]
    Move {
        #[command(flatten)]
        session: Target,
        /// The endpoint to move it to, or `local`
        #[arg(value_name = "ENDPOINT")]
        to: EndpointId,
        /// The project's directory there, from the home directory [default: the same as here]
        #[arg(long, value_name = "DIR")]
        cwd: Option<String>,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Ask the person to look at it, with a `focus` event
    #[command(after_help = "Example:\n  ttypool session focus shop")]
    Focus(Target),
    /// End its program. Its history is kept, and an agent can be resumed
    #[command(after_help = "Example:\n  ttypool session close shop")]
    Close(Target),
    /// Hand it to the person. It keeps running, and anyone else gets exit 8
    #[command(after_help = "Example:\n  ttypool session release last")]
    Release(Target),
    /// Let agents drive it again. Only the person can, with a typed yes
    #[command(after_help = "Example:\n  ttypool session delegate shop")]
    Delegate(Target),
    /// List the terminals that hold an agent, or have been driven as sessions
    #[command(after_help = "Example:\n  ttypool session list --json")]
    List {
        /// Ask this machine, in place of the local one
        #[arg(long, value_name = "ID")]
        endpoint: Option<EndpointId>,
        /// Look on every machine
        #[arg(long)]
        all_endpoints: bool,
    },
    /// List the templates for `open`
    #[command(after_help = "Example:\n  ttypool session templates")]
    Templates {
        /// Ask this machine, in place of the local one
        #[arg(long, value_name = "ID")]
        endpoint: Option<EndpointId>,
    },
    /// Show each piece of evidence for a terminal's agent status, and which one won
    #[command(after_help = "Example:\n  ttypool session explain local:review --json")]
    Explain(Target),
    Report(report::Args),
}

#[derive(clap::Args)]
pub struct Target {
    /// A terminal's id or name, with or without `local:`, or `last`
    #[arg(value_name = "SESSION")]
    pub target: String,
}

#[derive(clap::Args)]
pub struct Timeout {
    /// Exit 7 after this long, and leave it running [default: wait for ever]
    #[arg(long = "timeout", value_name = "DURATION", value_parser = duration_ms)]
    pub ms: Option<u64>,
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = &Client::from_env()?;
        let session = match self {
            Self::Open(args) => return args.run(client, out),
            Self::Send(args) => return args.run(client, out),
            Self::Turns(Target { target }) => return turns::list(target, client, out),
            Self::Report(args) => return args.run(client, out),
            Self::Diff(args) => return args.run(client, out),
            Self::Undo(args) => return args.run(client, out),
            Self::Wait { targets, any, id, exit_status, timeout } => {
                let alias = client
                    .caller
                    .is_person
                    .then(|| ttypool_client::caller::caller_when_piped().name);
                let sessions = client.call(WaitSessions {
                    targets,
                    any,
                    id,
                    timeout_ms: timeout.ms,
                    alias,
                })?;
                let code = page::print_sessions(&sessions, out)?;
                if !exit_status {
                    return Ok(code);
                }
                // With `any`, or while one needs the caller, the others have not ended.
                let others = if any || code != 0 { &[][..] } else { &sessions.items };
                let all = std::iter::once(&sessions.decisive).chain(others);
                let mut codes = all.map(|session| page::exit_status(session, out));
                return Ok(codes.find(|code| *code != 0).unwrap_or(0));
            }
            Self::Read { session: Target { target }, tail, lines, since } => {
                return print_session(
                    &client.call(ReadSession { target, tail, lines, since })?,
                    Shown::Screen,
                    out,
                );
            }
            Self::List { endpoint, all_endpoints } => {
                let listed = client.call(ListSessions { endpoint, all_endpoints })?;
                out.note_unreachable(&listed.unreachable);
                if listed.items.is_empty() && !out.is_json() {
                    out.note("no sessions; `ttypool session open DIR --template NAME` starts one");
                    return Ok(0);
                }
                return out.result("session_list", &listed, || list::table(&listed.items, out));
            }
            Self::Templates { endpoint } => {
                let templates = client.call(ListTemplates { endpoint })?;
                return out.result("session_templates", &templates, || {
                    page::templates(&templates.items, out)
                });
            }
            Self::Queue(Target { target }) => {
                return page::queue(&client.call(ReadQueue { target })?, out);
            }
            Self::Cancel { session: Target { target }, ids, all } => {
                return page::queue(&client.call(CancelPrompts { target, ids, all })?, out);
            }
            Self::Continue(Target { target }) => {
                return page::queue(&client.call(ContinueQueue { target })?, out);
            }
            Self::Explain(Target { target }) => {
                let explained = client.call(Explain { target })?;
                return out
                    .result("session_explain", &explained, || explain::page(&explained, out));
            }
            Self::Answer { session: Target { target }, question, always: true, .. } => {
                client.call(AllowAlways { target, question })?
            }
            Self::Move { session: Target { target }, to, cwd, timeout } => {
                let origin = ttypool_client::origin();
                let moved =
                    client.call(Move { target, to, cwd, timeout_ms: timeout.ms, origin })?;
                return page::print_moved(&moved, out);
            }
            Self::Sleep(Target { target }) => client.call(Sleep { target })?,
            Self::Wake { session: Target { target }, timeout } => {
                client.call(Wake { target, timeout_ms: timeout.ms })?
            }
            Self::Fork { session: Target { target }, name, worktree, timeout } => {
                client.call(Fork {
                    target,
                    name,
                    worktree,
                    timeout_ms: timeout.ms,
                    origin: ttypool_client::origin(),
                })?
            }
            Self::Answer {
                session: Target { target }, option, question, text, keys, each, ..
            } => client.call(Answer { target, option, question, text, keys, answers: each })?,
            Self::Resume { session: Target { target }, timeout } => client.call(Resume {
                target,
                timeout_ms: timeout.ms,
                origin: ttypool_client::origin(),
            })?,
            Self::Interrupt(Target { target }) => client.call(InterruptTurn { target })?,
            Self::Focus(Target { target }) => client.call(Focus { target })?,
            Self::Close(Target { target }) => client.call(Close { target })?,
            Self::Release(Target { target }) => client.call(Release { target })?,
            Self::Delegate(Target { target }) => {
                let located = client.call(Locate { target, is_peek: true })?;
                let target = &located.target;
                // Anyone else is refused by the daemon.
                if client.caller.is_person
                    && !out.confirm(&format!("Let agents type into {target} again?"))
                {
                    let error = Error::new(Code::Failed, format!("{target} stays as it was"));
                    return Err(error.hint("type yes to delegate it").into());
                }
                client.call(Delegate { target: located.pinned_target() })?
            }
        };
        print_session(&session, Shown::Target, out)
    }
}
