//! Operations for those who show the whole pool, such as the workbench.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AlertCause, InboxItem, Need, OutputWatch};
use crate::TerminalUid;
use crate::agent::{AgentRequest, Outcome, RequestFormat};
use crate::endpoint::Endpoint;
use crate::form::FormQuestion;
use crate::layout::{Change, Layout, View, WindowId};
use crate::pull_request::PullRequest;
use crate::shell::ShellActivity;
use crate::terminal::Item;
use crate::text::{StyledText, visible_with_tabs};

/// The most lines that one [`Page`] has.
pub const MAX_PAGE_LINES: u64 = 5000;

/// Streams the whole pool, and then each change to it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Watch {
    /// The window that watches. Once this ends, scripts no longer move that window's focus.
    #[serde(default)]
    pub window: Option<WindowId>,
}

/// What has changed in the pool since the last item. The first item has everything.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Overview {
    /// The targets that have gone. Apply these before `changed`.
    pub removed: Vec<String>,
    /// The terminals that are new or different.
    pub changed: Vec<Tile>,
    /// The whole layout, if it has changed.
    pub layout: Option<Layout>,
    /// All endpoints, if any has changed.
    #[serde(default)]
    pub endpoints: Option<Vec<Endpoint>>,
    /// The inbox's items that have no terminal, such as an epic that was given up, if any has changed.
    #[serde(default)]
    pub given_up: Option<Vec<InboxItem>>,
}

/// A terminal, with what a person wants to know of it at a glance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    /// The terminal as a list gives it, but without `last_output_at`, which would never hold still.
    pub item: Item,
    /// It tells this terminal from a later one of the same name.
    pub uid: TerminalUid,
    /// Why it is in the inbox, if it is.
    pub need: Option<Need>,
    /// The id of its inbox item.
    #[serde(default)]
    pub item_id: Option<String>,
    /// How the turn ended, if its inbox item is about a turn.
    #[serde(default)]
    pub outcome: Option<Outcome>,
    /// Why that turn did not complete, or why its epic was given up.
    pub reason: Option<String>,
    /// How a program has called the person, if its inbox item is about that.
    #[serde(default)]
    pub alert: Option<AlertCause>,
    /// When the person is told again of an inbox item that they have put off.
    #[serde(default)]
    pub put_off_until: Option<Timestamp>,
    /// What its output is watched for.
    #[serde(default)]
    pub watch: OutputWatch,
    /// What its program is doing, if that is a shell.
    #[serde(default)]
    pub shell: Option<ShellActivity>,
    /// The start of its agent's first prompt, and that of the latest.
    #[serde(default)]
    pub prompts: Vec<String>,
    /// Someone has typed into its program and then left it, so its pane has no more use.
    #[serde(default)]
    pub is_left: bool,
    /// How many requests its agent has reported for the question. A report may come just after its
    /// dialog, and then the [`ReadInboxText`] must be read again.
    #[serde(default)]
    pub request_count: usize,
    /// A turn or the program has ended since the person last looked.
    pub is_unseen: bool,
    /// When its present state or status began.
    pub since: Timestamp,
    /// Where its shell or agent is now.
    pub directory: String,
    /// Its `project` tag, or else the name of its repository or directory.
    pub project: String,
    /// The git branch that is checked out in that directory.
    pub branch: Option<String>,
    /// The pull request of the worktree that it is in.
    #[serde(default)]
    pub pull_request: Option<PullRequest>,
    /// The ports on which programs in that worktree listen.
    #[serde(default)]
    pub listening: Vec<u16>,
    /// Its agent has ended, and has a conversation to go on with.
    pub can_resume: bool,
    /// What its own daemon has told the person of its present need.
    pub notice: Option<Notice>,
    /// Its machine does not answer, so this may be out of date.
    pub is_stale: bool,
}

impl Tile {
    /// A target that means this terminal even after another has taken its name.
    pub fn lasting_target(&self) -> String {
        format!("{}:{}", self.item.endpoint_id, self.uid)
    }
}

/// A notification that a daemon has sent to the person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// When it was sent, by that daemon's clock.
    pub at: Timestamp,
    /// The terminal's name and what has happened, such as `review needs input`.
    pub title: String,
    /// The question or the reason, on one line.
    pub body: String,
}

/// Gives what a person must read to deal with a terminal's inbox item: the question with the
/// agent's request, or the reason for a failure, or the reply. The whole screen is the fallback.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadInboxText {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The item that is meant. If the terminal has another by now, the request is refused.
    #[serde(default)]
    pub item_id: Option<String>,
}

/// What a person must read to deal with an inbox item.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InboxText {
    /// All of these must be read before the question is answered.
    pub lines: Vec<InboxLine>,
    /// The screen, if it may help but is not what is being approved.
    pub context: Vec<InboxLine>,
    /// The question is about one whole request of a tool, so a rule of the policy may allow it.
    #[serde(default)]
    pub is_for_rule: bool,
    /// The questions of its form, if that can be answered as a whole.
    #[serde(default)]
    pub form: Vec<FormQuestion>,
}

/// One line for a person to read. It holds no control character but tabs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InboxLine {
    /// It decides how the line is drawn.
    pub role: LineRole,
    /// The line, without its newline.
    pub text: String,
}

/// What one line of a [`InboxText`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineRole {
    /// It is a part of the question itself.
    Question,
    /// It says what the lines below it are, or what is left out.
    Note,
    /// It is ordinary text, such as a command or a reply.
    Plain,
    /// An edit would add it.
    Added,
    /// An edit would remove it.
    Removed,
    /// It says why something has failed.
    Failure,
}

impl InboxLine {
    /// The lines of `text`, with its control characters spelled out so that they can hide nothing.
    pub fn split(role: LineRole, text: &str) -> Vec<Self> {
        text.split_terminator('\n')
            .map(|line| Self { role, text: visible_with_tabs(line) })
            .collect()
    }

    /// Lays out the questions of a form, each with its numbered options.
    pub fn of_form(form: &[FormQuestion]) -> Vec<Self> {
        let mut lines = Vec::new();
        for question in form {
            lines.extend(Self::split(LineRole::Question, &question.heading()));
            for (index, option) in (1..).zip(&question.options) {
                lines.extend(Self::split(
                    LineRole::Plain,
                    &format!("  {index}. {}", option.in_full()),
                ));
            }
        }
        lines
    }

    /// Lays out an agent's requests, each under a heading that names its tool.
    pub fn of_requests(requests: &[AgentRequest]) -> Vec<Self> {
        let mut lines = Vec::new();
        if requests.len() > 1 {
            let count = requests.len();
            let note = format!("It has {count} requests open. The question is about one of them.");
            lines.extend(Self::split(LineRole::Note, &note));
        }
        for request in requests {
            let heading: Vec<_> = request.tool.iter().chain(&request.details).cloned().collect();
            lines.extend(Self::split(LineRole::Note, &heading.join(" · ")));
            for mut line in Self::split(LineRole::Plain, &request.text) {
                if request.format == RequestFormat::Content {
                    line.text.insert(0, '+');
                }
                let is_change =
                    matches!(request.format, RequestFormat::Diff | RequestFormat::Content);
                match line.text.chars().next() {
                    Some('+') if is_change => line.role = LineRole::Added,
                    Some('-') if is_change => line.role = LineRole::Removed,
                    _ => {}
                }
                lines.push(line);
            }
        }
        lines
    }
}

/// Changes the layout, all or nothing, and gives it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Arrange {
    /// They are made in this order. With none, the layout is only read.
    pub changes: Vec<Change>,
    /// The window that makes them, with its view before them. It becomes the window that was used
    /// last. With `None` they are made in the one that was.
    #[serde(default)]
    pub window: Option<(WindowId, View)>,
}

/// Gives the whole screen as one frame, also of a terminal that has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastFrame {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// Reads a page of a terminal's scroll: its numbered lines and then, under the numbers that follow,
/// a full-screen agent's conversation and the alternate screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadPage {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The number of the first line that is wanted, or `None` for the last page.
    pub from: Option<u64>,
    /// How many lines are wanted, up to [`MAX_PAGE_LINES`].
    pub count: u64,
}

/// Consecutive lines of a terminal's scroll.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Page {
    /// The number of the first of `lines`.
    pub from: u64,
    /// A line that is missing or cut has a mark that says so.
    pub lines: Vec<StyledText>,
    /// The number of the whole scroll's first line.
    pub first: u64,
    /// The number of the whole scroll's last line.
    pub last: u64,
    /// The number of the first line that is still on the screen.
    pub screen_from: u64,
}

/// Gives the number of the nearest line of the scroll that matches, from `from` on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindLine {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The regular expression to look for.
    pub pattern: String,
    /// The number of the line that is tried first.
    pub from: u64,
    /// Search toward the first line.
    pub backward: bool,
}
